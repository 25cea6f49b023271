//! What compiling has cost, by tier and by pass, for `-XX:+CITime` and `dexel compile --stats`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use dexel_ir::Lap;
use parking_lot::Mutex;
use serde::Serialize;

use super::code::OPTIMIZED;
use super::{options, report};
use crate::Body;
use crate::statistics::Counter;

const SLOWEST_LISTED: usize = 5;

static NANOS: Counter = Counter::new();
static STATISTICS: Mutex<Option<Statistics>> = Mutex::new(None);

/// Its JSON form is described in docs/compile-speed.md.
#[derive(Clone, Default, Serialize)]
pub struct Statistics {
    /// Of making an image.
    phases: Vec<Phase>,
    /// By level.
    tiers: BTreeMap<u8, Tier>,
    passes: Vec<Pass>,
    slowest: Vec<Slow>,
    /// Methods that were too large for the optimizer.
    refused_methods: u64,
    deoptimized_frames: u64,
}

#[derive(Clone, Serialize)]
struct Phase {
    name: &'static str,
    seconds: f64,
}

#[derive(Clone, Default, Serialize)]
struct Tier {
    methods: u64,
    cpu_seconds: f64,
    /// With those inlined.
    bytecode_bytes: u64,
    bytes_per_second: f64,
    code_bytes: u64,
    frame_state_bytes: u64,
}

#[derive(Clone, Default, Serialize)]
struct Pass {
    name: &'static str,
    seconds: f64,
    peak_bytes: usize,
    counts: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Serialize)]
struct Slow {
    method: String,
    level: u8,
    cpu_seconds: f64,
}

/// What one compilation has made.
#[derive(Default)]
pub(super) struct Output<'a> {
    pub inlined_bytes: u64,
    pub code_bytes: usize,
    pub frame_state_bytes: usize,
    /// Of the graph's passes, and of the back end.
    pub laps: [&'a [Lap]; 2],
}

pub(super) struct Stopwatch {
    started: Instant,
    /// The thread's CPU time then, if statistics are kept.
    cpu: Option<Duration>,
}

fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn update(change: impl FnOnce(&mut Statistics)) {
    if options().keeps_statistics() {
        change(STATISTICS.lock().get_or_insert_default());
    }
}

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch { started: Instant::now(), cpu: options().keeps_statistics().then(thread_cpu_time) }
    }

    pub fn stop(self, level: u8, body: &Body, output: Output) {
        NANOS.add(self.started.elapsed().as_nanos() as i64);
        let Some(cpu_seconds) = self.cpu.map(|then| (thread_cpu_time() - then).as_secs_f64()) else { return };
        update(|statistics| {
            let tier = statistics.tiers.entry(level).or_default();
            tier.methods += 1;
            tier.cpu_seconds += cpu_seconds;
            tier.bytecode_bytes += u64::from(body.method().code_size()) + output.inlined_bytes;
            tier.bytes_per_second = (tier.bytecode_bytes as f64 / tier.cpu_seconds).round();
            tier.code_bytes += output.code_bytes as u64;
            tier.frame_state_bytes += output.frame_state_bytes as u64;
            output.laps.into_iter().flatten().for_each(|lap| statistics.add_lap(lap));
            let place = statistics.slowest.partition_point(|other| other.cpu_seconds > cpu_seconds);
            if place < SLOWEST_LISTED {
                statistics.slowest.insert(place, Slow { method: report::name(body), level, cpu_seconds });
                statistics.slowest.truncate(SLOWEST_LISTED);
            }
        });
    }
}

/// Ends a phase of making an image, which began at `since`, and begins the next.
pub(crate) fn end_phase(name: &'static str, since: &mut Instant) {
    let seconds = std::mem::replace(since, Instant::now()).elapsed().as_secs_f64();
    update(|statistics| statistics.phases.push(Phase { name, seconds }));
}

pub(super) fn count_refusal() {
    update(|statistics| statistics.refused_methods += 1);
}

pub(super) fn count_deoptimization() {
    update(|statistics| statistics.deoptimized_frames += 1);
}

/// The time that all compilers have taken.
pub fn compilation_time() -> Duration {
    Duration::from_nanos(NANOS.get() as u64)
}

impl Statistics {
    /// Empty unless the options ask for them.
    pub fn so_far() -> Statistics {
        STATISTICS.lock().clone().unwrap_or_default()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are numbers and strings")
    }

    fn add_lap(&mut self, lap: &Lap) {
        let index = self.passes.iter().position(|pass| pass.name == lap.stage).unwrap_or_else(|| {
            self.passes.push(Pass { name: lap.stage, ..Pass::default() });
            self.passes.len() - 1
        });
        let pass = &mut self.passes[index];
        pass.seconds += lap.time.as_secs_f64();
        pass.peak_bytes = pass.peak_bytes.max(lap.bytes);
        lap.events.iter().for_each(|event| *pass.counts.entry(event).or_default() += 1);
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Phase { name, seconds } in &self.phases {
            writeln!(f, "{name}: {seconds:.3} s")?;
        }
        for (&level, tier) in &self.tiers {
            let Tier { methods, cpu_seconds, bytecode_bytes, bytes_per_second, code_bytes, frame_state_bytes } = tier;
            write!(
                f,
                "level {level}: {methods} methods, {cpu_seconds:.3} s of CPU, {bytecode_bytes} bytecode bytes, "
            )?;
            write!(f, "{bytes_per_second} bytes/s, {code_bytes} bytes of code")?;
            if level == OPTIMIZED { writeln!(f, ", {frame_state_bytes} of frame states") } else { writeln!(f) }?;
        }
        let total: f64 = self.passes.iter().map(|pass| pass.seconds).sum();
        for Pass { name, seconds, peak_bytes, counts } in &self.passes {
            writeln!(
                f,
                "  {name:20}{seconds:8.3} s{:6.1}%{:8} KiB at most",
                100.0 * seconds / total,
                peak_bytes >> 10
            )?;
            counts.iter().try_for_each(|(event, count)| writeln!(f, "    {count:8} {event}"))?;
        }
        for Slow { method, level, cpu_seconds } in &self.slowest {
            writeln!(f, "slow: {:.1} ms, {method} at level {level}", cpu_seconds * 1e3)?;
        }
        write!(f, "too large to optimize: {}\ndeoptimized frames: {}", self.refused_methods, self.deoptimized_frames)
    }
}
