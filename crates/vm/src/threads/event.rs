//! A permit that one thread waits for and any thread grants.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crate::os;

const EMPTY: u32 = 0;
const GRANTED: u32 = 1;
const AWAITED: u32 = u32::MAX;

#[derive(Default)]
pub struct Event(AtomicU32);

impl Event {
    /// Uses up the permit if it is there.
    pub fn take(&self) -> bool {
        self.0.swap(EMPTY, Ordering::SeqCst) == GRANTED
    }

    /// Waits for the permit and uses it up. May return early.
    pub fn wait(&self, timeout: Option<Duration>) {
        if self.0.fetch_sub(1, Ordering::SeqCst) == GRANTED {
            return;
        }
        os::futex_wait(&self.0, AWAITED, timeout);
        self.take();
    }

    pub fn grant(&self) {
        if self.0.swap(GRANTED, Ordering::SeqCst) == AWAITED {
            os::futex_wake_all(&self.0);
        }
    }
}
