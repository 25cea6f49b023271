//! What each stage of a compilation cost and did. It is off unless someone has asked.

use std::time::{Duration, Instant};

pub struct Lap {
    pub stage: &'static str,
    pub time: Duration,
    /// The size of the method's data at the end of the stage.
    pub bytes: usize,
    /// What it did, or why it did not, once for each time.
    pub events: Vec<&'static str>,
}

#[derive(Default)]
pub struct Meter {
    /// The start of the current stage, if it is on.
    started: Option<Instant>,
    events: Vec<&'static str>,
    pub laps: Vec<Lap>,
}

impl Meter {
    pub fn restart(&mut self, is_on: bool) {
        self.started = is_on.then(Instant::now);
        self.laps.clear();
    }

    #[inline]
    pub fn count(&mut self, event: &'static str) {
        if self.started.is_some() {
            self.events.push(event);
        }
    }

    /// Ends a stage.
    #[inline]
    pub fn lap(&mut self, stage: &'static str, bytes: impl FnOnce() -> usize) {
        if let Some(started) = self.started {
            let (time, events) = (started.elapsed(), std::mem::take(&mut self.events));
            self.laps.push(Lap { stage, time, bytes: bytes(), events });
            self.started = Some(Instant::now());
        }
    }
}

/// The bytes that some tables have in use.
#[macro_export]
macro_rules! bytes_of {
    ($($table:expr),*) => { 0 $(+ size_of_val(&$table[..]))* };
}
