//! Samples the threads that are running, to find hot code without counters and to profile a program.
//!
//! A sample is a brief pause, so it sees each thread at its next safepoint.

use std::time::Duration;

use super::{options, policy, pprof};
use crate::execution::stack::FrameKind;
use crate::jit_options::HotCodeDetection;
use crate::threads::safepoint::stop_the_world;
use crate::threads::thread::all_threads;

pub(super) const INTERVAL: Duration = Duration::from_millis(2);
/// A callee that polls nowhere is seen as its caller, so some callers share in each sample.
const CREDITED_FRAMES: usize = 3;

pub(super) fn start() -> Result<(), String> {
    if options().detection == HotCodeDetection::Sampler || options().pprof_file.is_some() {
        let started = std::thread::Builder::new().name("Sampler".into()).spawn(run);
        started.map_err(|error| format!("cannot start the sampler: {error}"))?;
    }
    Ok(())
}

fn run() {
    loop {
        std::thread::sleep(INTERVAL);
        let mut running = all_threads();
        running.retain(|thread| thread.is_running());
        if running.is_empty() {
            continue;
        }
        stop_the_world(|| {
            // One of them may have ended before the pause began.
            for thread in
                all_threads().into_iter().filter(|thread| running.iter().any(|seen| std::ptr::eq(*seen, *thread)))
            {
                if options().pprof_file.is_some() {
                    pprof::record(thread);
                }
                if options().detection == HotCodeDetection::Sampler {
                    let bodies = thread.frames().filter_map(|frame| match frame.kind() {
                        FrameKind::Template(body) => Some(Some(body)),
                        FrameKind::Prologue(args) => Some(args.method().body()),
                        FrameKind::Optimized => Some(None),
                        _ => None,
                    });
                    bodies.take(CREDITED_FRAMES).flatten().for_each(policy::sampled);
                }
            }
        });
    }
}
