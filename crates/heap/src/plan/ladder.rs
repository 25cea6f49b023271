//! What makes a mutator collect: a failed allocation, a request, or the stress mode.

use std::sync::atomic::Ordering::Relaxed;

use std::time::{Duration, Instant};

use dexel_abi::thread::LocalHeap;

use super::{Errand, Pause, Whole};
use crate::memory::{BLOCK, MIB};
use crate::mutator::Mutator;
use crate::space::Request;
use crate::space::pool::Reserve;
use crate::{Cause, Heap};

/// A smaller heap is not worth the threads that warm blocks and watch for idleness.
const WORTH_A_THREAD: usize = 16 * MIB;
const AMPLE_ROOM: usize = 16 * MIB;
const SHORTEST_USEFUL_SLEEP: Duration = Duration::from_millis(1);

/// The last time that the ladder found no room.
#[derive(Default)]
pub struct Failure {
    pauses: u64,
    room: usize,
}

impl Heap {
    /// Collects until the request fits, and answers false if it never does. `pauses` is the count from before it
    /// failed.
    pub(crate) fn make_room(&self, request: Request, pauses: u64) -> bool {
        // Threads that run out together wait here for the first, in place of each stopping the world.
        let mut turn = self.allocation_turn.try_lock();
        if turn.is_none() {
            self.runtime.blocking(&mut || turn = Some(self.allocation_turn.lock()));
        }
        let mut failure = turn.expect("the runtime runs the wait");
        if self.pauses.load(Relaxed) != pauses {
            // A thread that has waited through the whole ladder shares its verdict.
            return failure.pauses <= pauses || request.bytes.max(BLOCK) <= failure.room;
        }
        let (fits, room, reserve) = self.pause(|pause| {
            let fits = self.pauses.load(Relaxed) != pauses || pause.climb(request);
            let room = self.limit().saturating_sub(self.spaces.lock().footprint());
            (fits, room, pause.collector.reserve(self))
        });
        if !fits {
            *failure = Failure { pauses: self.pauses.load(Relaxed), room };
        }
        drop(failure);
        self.tidy(reserve);
        fits
    }

    fn tidy(&self, reserve: Reserve) {
        self.trim(reserve);
        let spaces = self.spaces.lock();
        let (worth_a_thread, needs_warming) = (spaces.committed() > WORTH_A_THREAD, spaces.needs_warming());
        drop(spaces);
        if worth_a_thread {
            self.send(Errand::Watch);
            if needs_warming {
                self.wake_warmer();
            }
        }
    }

    /// Tells the heap that the calling mutator is about to sleep for up to `duration`. If another burst of work like
    /// its last would fill eden, the young pause runs now, when the thread will not feel it. Gives the time spent.
    pub fn before_sleep(&self, local: &LocalHeap, duration: Duration) -> Duration {
        let (mutator, allocated) = (Mutator::of(local), self.allocated_bytes(local));
        let burst = (allocated - mutator.allocated_at_last_sleep.replace(allocated)) as usize;
        if !self.plan.has_young_pauses || burst < BLOCK {
            return Duration::ZERO;
        }
        let spaces = self.spaces.lock();
        let burst_of_all = spaces.allocated - mutator.total_at_last_sleep.replace(spaces.allocated);
        let next_fits = spaces.allowance >= (burst + burst / 2) as isize;
        drop(spaces);
        if next_fits || duration < SHORTEST_USEFUL_SLEEP.max(self.totals.lock().expected_pause) {
            return Duration::ZERO;
        }
        let started = Instant::now();
        let reserve = self.pause(|pause| {
            if burst > burst_of_all / 2 {
                pause.collector.young.fit_to_burst(burst_of_all.max(burst), self.limit());
            }
            pause.collect_routinely(false);
            pause.collector.reserve(self)
        });
        self.tidy(reserve);
        started.elapsed()
    }

    /// Collects the whole heap and returns when that is done. The caller is a running mutator.
    pub fn collect(&self, cause: Cause) {
        if cause == Cause::Explicit && self.options.disable_explicit {
            return;
        }
        let unhurried = cause == Cause::Background || cause == Cause::Explicit && self.options.explicit_is_concurrent;
        if unhurried && self.plan.concurrent {
            // A cycle that is already running took its snapshot too early.
            self.runtime.blocking(&mut || self.await_daemon());
            self.pause(|pause| pause.start_cycle(cause));
            return self.runtime.blocking(&mut || self.await_daemon());
        }
        let whole = if cause == Cause::BeforeOutOfMemory { self.most_thorough() } else { self.plan.whole };
        let reserve = self.pause(|pause| {
            pause.collect_whole(cause, whole);
            pause.collector.reserve(self)
        });
        self.trim(reserve);
    }

    fn most_thorough(&self) -> Whole {
        if self.plan.whole == Whole::SemiSpace { Whole::SemiSpace } else { Whole::MarkCompact }
    }

    /// Called at every allocation in stress mode. Goes through all the kinds of collection that the plan has.
    pub(crate) fn stress(&self) {
        let allocations = self.stressed_allocations.fetch_add(1, Relaxed) + 1;
        let interval = u64::from(self.options.stress_interval);
        if allocations.is_multiple_of(interval) {
            self.pause(|pause| match allocations / interval % 64 {
                0 => pause.collect_whole(Cause::Allocation, self.most_thorough()),
                16 | 40 if self.plan.concurrent => pause.start_cycle(Cause::Background),
                32 => pause.finish_cycle(),
                _ if self.plan.has_young_pauses => pause.collect_young(Cause::Allocation, false),
                _ => pause.collect_routinely(true),
            });
        }
    }
}

impl Pause<'_> {
    /// What the plan does when the mutators have used up their allowance. If `urgent`, the old space does not wait.
    fn collect_routinely(&mut self, urgent: bool) {
        let plan = self.heap.plan;
        let due = urgent || self.collector.old.is_due(self.heap.spaces.lock().old_occupancy());
        if plan.concurrent && due && self.collector.cycle.is_none() {
            self.start_cycle(Cause::Background);
        } else if plan.has_young_pauses {
            self.collect_young(Cause::Allocation, false);
            self.assist(self.collector.young.expected_pause());
        } else if !plan.concurrent && due {
            self.collect_whole(Cause::Allocation, plan.whole);
        }
    }

    /// Tries ever dearer collections. The heap has no step for growing: it grows by itself up to its limit.
    fn climb(&mut self, request: Request) -> bool {
        let heap = self.heap;
        let fits = |slack| heap.spaces.lock().has_room(request, slack);
        // With less than this to spare, the cheap steps would come round again at once.
        let ample = (heap.limit() / 64).min(AMPLE_ROOM);
        let (tight, cycle_was_running) = (self.collector.tight, self.collector.cycle.is_some());
        let comfortable = || fits(if tight { 0 } else { ample });
        let rungs: [&dyn Fn(&mut Pause); 4] = [
            &|pause| pause.collect_routinely(!heap.plan.has_young_pauses && !comfortable()),
            &|pause| {
                if cycle_was_running {
                    pause.finish_cycle();
                }
            },
            &|pause| {
                let already_compacted = !heap.plan.concurrent && heap.plan.whole == heap.most_thorough();
                if !already_compacted && !tight {
                    pause.collect_whole(Cause::Allocation, heap.most_thorough());
                }
            },
            &|pause| {
                if !fits(0) {
                    pause.collect_whole(Cause::BeforeOutOfMemory, heap.most_thorough());
                    // Free pages join up, and the frontiers retreat, only once they are given back.
                    heap.trim(Reserve::default());
                }
            },
        ];
        let found = rungs.iter().any(|rung| {
            rung(self);
            comfortable()
        }) || fits(0);
        self.collector.tight |= heap.spaces.lock().footprint() + ample + BLOCK > heap.limit();
        let bytes = request.bytes;
        if !found {
            self.collector.emergency = true;
            self.collector.log.note(&format!("Throwing OutOfMemoryError: no room for an allocation of {bytes} bytes"));
        } else if self.compaction_gain > heap.limit() / 8 && !fits(self.compaction_gain) {
            self.collector
                .log
                .note(&format!("Compacted the heap due to fragmentation, for an allocation of {bytes} bytes"));
        }
        self.collector.renew_allowance(heap);
        found
    }
}
