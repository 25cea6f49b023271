//! What the compilers tell: a line for each compilation, the map for `perf`, and totals at exit.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use dexel_ir::Reason;

use super::code::Code;
use super::{Statistics, cache, options, pprof};
use crate::Body;
use crate::statistics::Counter;

pub(super) static CACHE_WAS_FULL: Counter = Counter::new();
static START: OnceLock<Instant> = OnceLock::new();

pub(super) fn start() {
    START.get_or_init(Instant::now);
}

pub(super) fn name(body: &Body) -> String {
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

pub(super) fn installed(code: &Code) {
    static PERF_MAP: OnceLock<Option<File>> = OnceLock::new();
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

pub(super) fn woken(code: impl FnOnce() -> Arc<Code>) {
    if options().print_compilation {
        print_line(&code(), "   from the image");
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
        text.push(Statistics::so_far().to_string());
    }
    if let Some(path) = &options().times_file
        && let Err(error) = std::fs::write(path, Statistics::so_far().to_json())
    {
        eprintln!("dexel: cannot write {}: {error}", path.display());
    }
    // As in `print_line`.
    let _ = text.iter().try_for_each(|line| writeln!(std::io::stdout(), "{line}"));
}
