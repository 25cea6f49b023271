//! How busy the process is, as the system sees it.

use std::thread::{self, ThreadId};
use std::time::Duration;

/// Processor time that all threads of the process have used.
pub fn process_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Two of these are equal if one thread took both and did not wait for anything in between. On a crowded machine that
/// shows a busy thread, where its share of the processor does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Waits(ThreadId, libc::c_long);

impl Waits {
    pub fn so_far() -> Waits {
        // SAFETY: rusage is plain integers, and is valid for writing.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        Waits(thread::current().id(), usage.ru_nvcsw)
    }
}
