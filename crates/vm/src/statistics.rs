//! Running totals that the platform's management beans report.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub const fn new() -> Counter {
        Counter(AtomicU64::new(0))
    }

    pub fn get(&self) -> i64 {
        self.0.load(Relaxed) as i64
    }

    pub fn set(&self, value: i64) {
        self.0.store(value as u64, Relaxed);
    }

    /// Gives the new value.
    pub fn add(&self, amount: i64) -> i64 {
        self.0.fetch_add(amount as u64, Relaxed).wrapping_add(amount as u64) as i64
    }

    pub fn raise_to(&self, value: i64) {
        self.0.fetch_max(value as u64, Relaxed);
    }
}

pub static LOADED_CLASSES: Counter = Counter::new();
pub static UNLOADED_CLASSES: Counter = Counter::new();
pub static STARTED_THREADS: Counter = Counter::new();
pub static LIVE_THREADS: Counter = Counter::new();
pub static PEAK_THREADS: Counter = Counter::new();
pub static ALLOCATED_BY_ENDED_THREADS: Counter = Counter::new();

/// Whether stalls are timed as well as counted.
pub static TIMES_STALLS: AtomicBool = AtomicBool::new(false);

/// The times that one thread has blocked, or has waited.
#[derive(Default)]
pub struct Stalls {
    pub count: Counter,
    pub nanos: Counter,
}

impl Stalls {
    pub(crate) fn record(&self, stall: impl FnOnce()) {
        self.count.set(self.count.get() + 1);
        let start = TIMES_STALLS.load(Relaxed).then(Instant::now);
        stall();
        if let Some(start) = start {
            self.nanos.add(start.elapsed().as_nanos() as i64);
        }
    }

    pub(crate) fn clear(&self) {
        self.count.set(0);
        self.nanos.set(0);
    }
}
