//! How large the young space is, how much of it is aged, and when the old space is collected.

use std::time::{Duration, Instant};

use super::usage::{Waits, process_time};
use crate::HeapOptions;
use crate::mechanism::evacuate::Survival;
use crate::memory::{BLOCK, KIB, MIB};

const DEFAULT_PAUSE_GOAL: Duration = Duration::from_millis(3);
const FIRST_EDEN: usize = 8 * MIB;
const SMALLEST_EDEN: usize = 2 * MIB;
/// Beyond this, or a quarter of the old space, eden's memory has a price.
const ORDINARY_EDEN: usize = 32 * MIB;
const LARGEST_EDEN: usize = 1024 * MIB;
const FIRST_OLD_TARGET: usize = 32 * MIB;
const UTILIZATION: f64 = 0.7;
const BUSY_UTILIZATION: f64 = 0.4;
/// Up to the ceiling, the collector rests this many times as long as its last cycle took.
const REST_PER_CYCLE: u32 = 10;
/// Eden grows while that can save more than this share of the time.
const TOLERATED_PAUSE_SHARE: f64 = 0.01;
/// Stopping the world, and visiting one root, cost about as much as copying this many bytes.
const PAUSE_OVERHEAD: usize = 64 * KIB;
const ROOT_OVERHEAD: usize = 32;
/// The weight of the newest sample in a moving average.
const SMOOTHING: f64 = 0.4;

/// A young pause, as the sizing policy sees it.
pub struct YoungSample {
    pub started: Instant,
    pub waits: Waits,
    /// The size of the survivor space before the pause.
    pub earlier_survivors: usize,
    pub survival: Survival,
    pub old_bytes: usize,
}

pub struct YoungSizing {
    pub eden: usize,
    /// The newest part of eden is aged for one pause, and the rest promoted at once.
    pub aged_share: f64,
    /// Whether eden has just been fitted to the work that the program does between two sleeps.
    paced: bool,
    /// Whether the last collection of the old space found much of what had been promoted dead.
    pub promotion_was_wasted: bool,
    fixed: bool,
    goal: Duration,
    /// A goal that the user set holds even when it costs throughput.
    goal_is_strict: bool,
    last_end: Instant,
    last_waits: Waits,
    last_process_time: Duration,
    /// What the collector has worked beside the mutators since the last pause. That does not make the program busy.
    pub concurrent_time: Duration,
    /// The share of a pause that goes on objects about to die and on fixed costs, which a larger eden spreads thinner.
    avoidable: f64,
    /// Moving averages, in seconds.
    pause: f64,
    interval: f64,
    busy_time: f64,
}

impl YoungSizing {
    pub fn new(options: &HeapOptions, limit: usize) -> YoungSizing {
        YoungSizing {
            eden: options.young_size.unwrap_or(FIRST_EDEN.min(limit / 4)).clamp(BLOCK, (limit / 2).max(BLOCK)),
            aged_share: 1.0,
            promotion_was_wasted: false,
            paced: false,
            fixed: options.young_size.is_some(),
            goal: options.pause_goal.unwrap_or(DEFAULT_PAUSE_GOAL),
            goal_is_strict: options.pause_goal.is_some(),
            last_end: Instant::now(),
            last_waits: Waits::so_far(),
            last_process_time: Duration::ZERO,
            concurrent_time: Duration::ZERO,
            avoidable: 0.0,
            pause: 0.0,
            interval: 0.0,
            busy_time: 0.0,
        }
    }

    /// Makes eden hold one burst with room to spare, so that each pause is short and falls in a sleep.
    pub fn fit_to_burst(&mut self, bytes: usize, limit: usize) {
        self.paced = 2 * bytes <= (2 * ORDINARY_EDEN).min(limit / 4) && !self.goal_is_strict && !self.fixed;
        if self.paced {
            self.eden = (2 * bytes).max(SMALLEST_EDEN.min(self.eden));
        }
    }

    pub fn expected_pause(&self) -> Duration {
        Duration::from_secs_f64(self.pause)
    }

    /// Whether the next pause is likely to be long enough to call helpers from its start.
    pub fn expects_long_pause(&self) -> bool {
        self.pause > 2e-3
    }

    pub fn observe(&mut self, sample: YoungSample, limit: usize) {
        let (now, process_time) = (Instant::now(), process_time());
        let average = |mean: &mut f64, value: Duration| *mean += (value.as_secs_f64() - *mean) * SMOOTHING;
        average(&mut self.pause, now - sample.started);
        let interval = now - std::mem::replace(&mut self.last_end, now);
        let used = process_time.saturating_sub(self.last_process_time + std::mem::take(&mut self.concurrent_time));
        let never_waited = std::mem::replace(&mut self.last_waits, Waits::so_far()) == sample.waits;
        average(&mut self.interval, interval);
        average(&mut self.busy_time, if never_waited { interval } else { used });
        self.last_process_time = process_time;

        // Ageing pays only if a good part of the survivors then dies.
        let survived_again = sample.survival.survived_again as f64 / sample.earlier_survivors.max(1) as f64;
        if survived_again > 0.7 {
            self.aged_share = (self.aged_share / 2.0).max(1.0 / 16.0);
        } else if survived_again < 0.35 {
            self.aged_share = (self.aged_share * 2.0).min(1.0);
        }

        let died = sample.earlier_survivors.saturating_sub(sample.survival.survived_again);
        let overhead = PAUSE_OVERHEAD + sample.survival.roots * ROOT_OVERHEAD;
        let avoidable = (died + overhead) as f64 / (sample.survival.bytes() + overhead) as f64;
        self.avoidable += (avoidable.min(1.0) - self.avoidable) * SMOOTHING;
        if !std::mem::take(&mut self.paced) && !self.fixed {
            let largest = sample.old_bytes.clamp(4 * ORDINARY_EDEN, LARGEST_EDEN).min(limit / 4).max(BLOCK);
            let before = self.eden as f64;
            self.eden = ((before * self.growth(sample.old_bytes)) as usize).clamp(SMALLEST_EDEN.min(largest), largest);
            // Otherwise the averages would lag, and ask for the same step again.
            self.interval *= self.eden as f64 / before;
            self.busy_time *= self.eden as f64 / before;
        }
    }

    /// A program with time to spare gets short pauses. One that keeps a core busy is after throughput.
    fn growth(&self, old_bytes: usize) -> f64 {
        let pause_share = self.pause / self.interval;
        let saturated = self.busy_time > 0.5 * self.interval && !self.goal_is_strict;
        if saturated {
            // Objects that outlive two edens show up only in the old space.
            let worth_a_try = self.promotion_was_wasted && self.eden < 2 * ORDINARY_EDEN;
            let saving = pause_share * if worth_a_try { 1.0 } else { self.avoidable };
            // The more memory eden has, the more time a further step must save.
            let price = TOLERATED_PAUSE_SHARE * (self.eden as f64 / ORDINARY_EDEN.max(old_bytes / 4) as f64).max(1.0);
            return match saving / price {
                1.0.. => 1.5,
                ..0.1 if self.eden > ORDINARY_EDEN => 0.97,
                _ => 1.0,
            };
        }
        match 0.6 * self.goal.as_secs_f64() / self.pause {
            // Shrinking does not help when the roots alone take longer than the goal.
            headroom @ ..1.0 if pause_share < 0.2 => headroom.max(0.7),
            1.3.. if pause_share > TOLERATED_PAUSE_SHARE && self.eden < ORDINARY_EDEN => 1.2,
            _ => 1.0,
        }
    }

    pub fn reset(&mut self) {
        if !self.fixed {
            self.eden = self.eden.min(FIRST_EDEN);
        }
    }
}

pub struct OldSizing {
    /// The occupancy that the old space should stay under.
    pub target: usize,
    /// The occupancy at which its collection starts.
    pub trigger: usize,
    /// While cycles would follow each other closely, the old space may grow to this in place of `target`.
    pub ceiling: usize,
    late_trigger: usize,
    rested_at: Instant,
}

/// A finished collection of the old space.
pub struct OldSample {
    pub live: usize,
    /// What mutators added while it ran.
    pub growth: usize,
    pub duration: Duration,
}

impl OldSizing {
    pub fn first(options: &HeapOptions, capacity: usize) -> OldSizing {
        let target = options.initial_size.unwrap_or(FIRST_OLD_TARGET).max(BLOCK).min(capacity);
        let trigger = target.min(capacity / 4 * 3);
        OldSizing { target, trigger, ceiling: target, late_trigger: trigger, rested_at: Instant::now() }
    }

    pub fn after(options: &HeapOptions, capacity: usize, OldSample { live, growth, duration }: OldSample) -> OldSizing {
        let size_for = |utilization: f64| {
            let wanted = (live as f64 * (1.0 / options.target_utilization.unwrap_or(utilization) - 1.0)) as usize;
            let room = wanted.max(options.min_free).min(options.max_free).max(BLOCK);
            let target = (live + room).max(options.initial_size.unwrap_or(0)).min(capacity).max(live);
            // The next cycle should end by the target, and must end well before the heap is full.
            let latest = capacity.saturating_sub(2 * growth + capacity / 16).max(live + (target - live) / 4);
            (target, target.saturating_sub(growth).max(live + (target - live) / 2).min(latest))
        };
        let ((target, trigger), (ceiling, late_trigger)) = (size_for(UTILIZATION), size_for(BUSY_UTILIZATION));
        OldSizing { target, trigger, ceiling, late_trigger, rested_at: Instant::now() + duration * REST_PER_CYCLE }
    }

    /// How much may be allocated before `is_due` is asked again.
    pub fn allowance(&self, occupancy: usize) -> usize {
        let step = self.late_trigger.saturating_sub(occupancy).min(self.trigger / 8);
        self.trigger.checked_sub(occupancy).filter(|&room| room > 0).unwrap_or(step).max(BLOCK)
    }

    pub fn is_due(&self, occupancy: usize) -> bool {
        occupancy >= self.late_trigger || occupancy >= self.trigger && Instant::now() >= self.rested_at
    }
}
