//! What the compilers tell: a line for each compilation, the map for `perf`, and totals at exit.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use dexel_codegen::optimizing::Backend;
use dexel_ir::{Reason, pass_names};
use parking_lot::Mutex;

use super::code::{Code, OPTIMIZED};
use super::{cache, optimizer, options, pprof};
use crate::Body;
use crate::statistics::Counter;

const SLOWEST_LISTED: usize = 5;

#[derive(Default)]
struct Totals {
    methods: Counter,
    bytecode_bytes: Counter,
    code_bytes: Counter,
    nanos: Counter,
}

/// For baseline and for optimized code.
static TOTALS: [Totals; 2] = [const {
    Totals {
        methods: Counter::new(),
        bytecode_bytes: Counter::new(),
        code_bytes: Counter::new(),
        nanos: Counter::new(),
    }
}; 2];
pub(super) static DEOPTIMIZATIONS: Counter = Counter::new();
pub(super) static CACHE_WAS_FULL: Counter = Counter::new();
static SLOWEST: Mutex<Vec<(Duration, String)>> = Mutex::new(Vec::new());
static START: OnceLock<Instant> = OnceLock::new();

pub(super) fn start() {
    START.get_or_init(Instant::now);
}

fn totals(level: u8) -> &'static Totals {
    &TOTALS[usize::from(level == OPTIMIZED)]
}

fn name(body: &Body) -> String {
    format!("{}::{}", body.method().class().external_name(), body.method().name)
}

fn bytecode_size(body: &Body) -> usize {
    body.method().code_size() as usize
}

fn print_line(code: &Code, remark: &str) {
    let millis = START.get().map_or(0, |start| start.elapsed().as_millis());
    let (mark, at) = match code.osr {
        Some(insn) => ('%', format!(" @ {}", code.body.code().offsets[insn as usize])),
        None => (' ', String::new()),
    };
    let (id, level, size) = (code.id, code.level, bytecode_size(code.body));
    // A closed output is no reason to stop the program.
    let _ = writeln!(
        std::io::stdout(),
        "{millis:7} {id:5} {mark}     {level}       {}{at} ({size} bytes){remark}",
        name(code.body)
    );
}

pub(super) fn spent(level: u8, body: &Body, start: Instant) {
    let time = start.elapsed();
    totals(level).nanos.add(time.as_nanos() as i64);
    if options().print_times {
        totals(level).bytecode_bytes.add(bytecode_size(body) as i64);
        let mut slowest = SLOWEST.lock();
        let place = slowest.partition_point(|other| other.0 > time);
        if place < SLOWEST_LISTED {
            slowest.insert(place, (time, format!("{} at level {level}", name(body))));
            slowest.truncate(SLOWEST_LISTED);
        }
    }
}

pub(super) fn installed(code: &Code) {
    static PERF_MAP: OnceLock<Option<File>> = OnceLock::new();
    totals(code.level).methods.add(1);
    totals(code.level).code_bytes.add(code.addresses.len() as i64);
    if options().print_compilation {
        print_line(code, "");
    }
    if options().perf_map
        && let Some(mut map) =
            PERF_MAP.get_or_init(|| File::create(format!("/tmp/perf-{}.map", std::process::id())).ok()).as_ref()
    {
        let line =
            format!("{:x} {:x} {} [{}]\n", code.addresses.start, code.addresses.len(), name(code.body), code.level);
        // Nor is a full disk.
        let _ = map.write_all(line.as_bytes());
    }
}

/// Words for [`withdrawn`], if it will print them.
pub(super) fn failure(body: &Body, insn: u32, reason: Reason) -> String {
    let offset = body.code().offsets[insn as usize];
    if options().print_compilation { format!("{reason:?} in {} @ {offset}", name(body)) } else { String::new() }
}

pub(super) fn withdrawn(code: &Code, why: &str) {
    if options().print_compilation {
        print_line(code, &format!("   made not entrant: {why}"));
    }
}

/// The time that all compilers have taken.
pub fn compilation_time() -> Duration {
    Duration::from_nanos(TOTALS.iter().map(|totals| totals.nanos.get() as u64).sum())
}

pub fn report_at_exit() {
    if let Some(path) = &options().pprof_file {
        pprof::write(path);
    }
    let mut text = Vec::new();
    if options().print_code_cache {
        let (size, (used, most)) = (cache::capacity() >> 10, cache::usage());
        text.push(format!(
            "CodeCache: size={size}Kb used={}Kb max_used={}Kb free={}Kb",
            used >> 10,
            most >> 10,
            size - (used >> 10)
        ));
        text.push(format!(" full_count={}", CACHE_WAS_FULL.get()));
    }
    if options().print_times {
        describe_times(&mut text);
    }
    // As in `print_line`.
    let _ = text.iter().try_for_each(|line| writeln!(std::io::stdout(), "{line}"));
}

fn describe_times(text: &mut Vec<String>) {
    let optimizers = optimizer::IDLE.lock();
    let inlined: u64 = optimizers.iter().map(|optimizer| optimizer.context.statistics.inlined_bytes).sum();
    for ((title, inlined), totals) in [("baseline", 0), ("optimizer", inlined as i64)].into_iter().zip(&TOTALS) {
        let (seconds, bytes) = (totals.nanos.get() as f64 / 1e9, totals.bytecode_bytes.get() + inlined);
        let (methods, code, rate) = (totals.methods.get(), totals.code_bytes.get(), bytes as f64 / seconds.max(1e-9));
        text.push(format!("{title}: {seconds:.3} s, {methods} methods, {bytes} bytecode bytes, {rate:.0} bytes/s, {code} bytes of code"));
    }
    for (index, stage) in pass_names().chain(Backend::PHASES).enumerate() {
        let times = optimizers
            .iter()
            .filter_map(|each| each.context.statistics.times.iter().chain(&each.backend.times).nth(index));
        text.push(format!("  {stage:24} {:.3} s", times.sum::<Duration>().as_secs_f64()));
    }
    text.push(format!("deoptimized frames: {}", DEOPTIMIZATIONS.get()));
    text.extend(SLOWEST.lock().iter().map(|(time, what)| format!("slow: {:.1} ms, {what}", time.as_secs_f64() * 1e3)));
}
