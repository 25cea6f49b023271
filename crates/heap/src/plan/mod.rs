//! Plans: which mechanisms run, in what order and when.

mod collections;
mod concurrent;
mod daemon;
mod ladder;
mod sizing;
mod usage;
mod warmer;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use dexel_abi::Ref;
use parking_lot::MutexGuard;

use self::concurrent::Cycle;
#[cfg(test)]
pub use self::concurrent::Progress;
pub use self::daemon::{Daemon, Errand};
pub use self::ladder::Failure;
use self::sizing::{OldSizing, YoungSizing};
pub use self::warmer::Warmer;
use crate::log::{Log, Record};
use crate::mechanism::crew::{Crew, spin_until};
use crate::mechanism::remembered::Remembered;
use crate::mechanism::verify::Verifier;
use crate::memory::{self, BLOCK, MIB};
use crate::space::Spaces;
use crate::space::pool::Reserve;
use crate::tables::bitmap::{MARKS, STARTS};
use crate::{Cause, Heap, HeapOptions, PlanKind};

/// Lent after an `OutOfMemoryError`, so that the program can build and handle it.
const EMERGENCY_ROOM: usize = 2 * BLOCK;

/// A collection of the whole heap in one pause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whole {
    MarkSweep,
    MarkCompact,
    SemiSpace,
}

/// What sets one plan apart from another.
#[derive(Clone, Copy)]
pub struct Plan {
    pub allocates_in_eden: bool,
    pub has_young_pauses: bool,
    /// Whether the old space is routinely collected beside the mutators.
    pub concurrent: bool,
    pub whole: Whole,
}

impl Plan {
    pub fn of(kind: PlanKind) -> Plan {
        let (allocates_in_eden, has_young_pauses, concurrent, whole) = match kind {
            PlanKind::Generational => (true, true, true, Whole::MarkCompact),
            PlanKind::MarkSweep => (false, false, false, Whole::MarkSweep),
            PlanKind::ConcurrentMarkSweep => (false, false, true, Whole::MarkSweep),
            PlanKind::SemiSpace => (true, false, false, Whole::SemiSpace),
            PlanKind::MarkCompact => (false, false, false, Whole::MarkCompact),
        };
        Plan { allocates_in_eden, has_young_pauses, concurrent, whole }
    }

    /// How much of a heap of `maximum` bytes objects may fill.
    pub fn usable(self, maximum: usize) -> usize {
        let addresses = memory::MOVABLE_AREA.len() - 1024 * MIB;
        if self.whole == Whole::SemiSpace { maximum.min(addresses / 3 * 2) / 2 } else { maximum.min(addresses) }
    }
}

/// The state that lasts between collections. Whoever holds its lock is the only one collecting.
pub struct Collector {
    crew: Crew,
    remembered: Remembered,
    cycle: Option<Cycle>,
    young: YoungSizing,
    old: OldSizing,
    log: Log,
    emergency: bool,
    /// The bytes that the last young pause left in survivor blocks.
    survivor_bytes: usize,
    /// Whether even compacting has left the heap all but full. Doing that again would be in vain.
    tight: bool,
}

impl Collector {
    pub fn new(options: &HeapOptions, plan: Plan, limit: usize) -> Result<(Collector, Spaces), String> {
        let young = YoungSizing::new(options, limit);
        let old = OldSizing::first(options, limit);
        let spaces =
            Spaces::new(plan.has_young_pauses, if plan.has_young_pauses { young.eden } else { old.trigger }, limit);
        let (crew, log) = (Crew::new(options.parallel_threads), Log::open(options)?);
        let remembered = Remembered::default();
        Ok((
            Collector {
                crew,
                remembered,
                cycle: None,
                young,
                old,
                log,
                emergency: false,
                survivor_bytes: 0,
                tight: false,
            },
            spaces,
        ))
    }
}

/// The right to collect while the world is stopped.
pub struct Pause<'a> {
    heap: &'a Heap,
    collector: &'a mut Collector,
    /// When the mutators were asked to stop, or when the last collection of this pause ended.
    since: Instant,
    /// The bytes that this pause could free only by moving objects.
    compaction_gain: usize,
}

impl Heap {
    /// Stops the world for `work`.
    pub(crate) fn pause<T>(&self, work: impl FnOnce(&mut Pause) -> T) -> T {
        let since = Instant::now();
        let (mut work, mut result) = (Some(work), None);
        self.runtime.stop_the_world(&mut || {
            let mut collector = self.interrupt_collector();
            // Time spent waiting for another thread's pause is that pause's.
            let since = self.last_pause_end.lock().max(since);
            let mut pause = Pause { heap: self, collector: &mut collector, since, compaction_gain: 0 };
            result = work.take().map(|work| work(&mut pause));
            *self.last_pause_end.lock() = Instant::now();
        });
        result.expect("the runtime runs the pause")
    }

    /// Takes the collector's lock away from concurrent work.
    fn interrupt_collector(&self) -> MutexGuard<'_, Collector> {
        self.collector_wanted.store(true, Relaxed);
        spin_until(|| !self.collector.is_locked());
        let collector = self.collector.lock();
        self.collector_wanted.store(false, Relaxed);
        collector
    }

    fn limit(&self) -> usize {
        self.plan.usable(self.maximum.load(Relaxed))
    }

    /// Gives the system the free memory that the allocations to come will not need.
    fn trim(&self, keep: Reserve) {
        let take_surplus = || self.spaces.lock().pool.take_surplus(keep);
        while let Some(range) = take_surplus() {
            memory::discard(range.clone());
            [STARTS, MARKS].into_iter().for_each(|bitmap| bitmap.discard(range.clone()));
            self.spaces.lock().pool.put_vacant(range);
        }
    }
}

impl Collector {
    /// The most that the old space may occupy.
    fn old_capacity(&self, heap: &Heap) -> usize {
        heap.limit() - if heap.plan.has_young_pauses { self.young.eden.min(heap.limit() / 2) } else { 0 }
    }

    /// The free memory worth keeping: what will be filled before the old space is next collected.
    fn reserve(&self, heap: &Heap) -> Reserve {
        let spaces = heap.spaces.lock();
        let (growth, copy_room) = (self.old.ceiling.saturating_sub(spaces.footprint()), spaces.copy_room);
        let eden = if heap.plan.has_young_pauses { self.young.eden } else { self.old.target };
        Reserve { block_bytes: growth + eden + copy_room + 8 * MIB, page_bytes: (2 * eden).clamp(16 * MIB, 64 * MIB) }
    }

    /// Sets how much the mutators may allocate before the next collection.
    fn renew_allowance(&mut self, heap: &Heap) {
        let mut spaces = heap.spaces.lock();
        let limit = heap.limit();
        self.emergency &= spaces.footprint() + 2 * EMERGENCY_ROOM > limit;
        self.tight &= spaces.footprint() + limit / 16 > limit;
        spaces.limit = limit + if self.emergency { EMERGENCY_ROOM } else { 0 };
        spaces.allowance = match self.cycle {
            _ if heap.plan.has_young_pauses => self.young.eden,
            Some(_) => limit,
            None => self.old.allowance(spaces.old_occupancy()),
        } as isize;
    }

    /// Counts a finished collection and logs it.
    fn report(&mut self, heap: &Heap, record: &Record, young: bool) {
        let total = record.started.elapsed();
        let (used, footprint) = {
            let spaces = heap.spaces.lock();
            (spaces.used(), spaces.footprint())
        };
        let planned = self.old.target + if heap.plan.has_young_pauses { self.young.eden } else { 0 };
        let capacity = planned.min(heap.limit()).max(footprint).max(used);
        {
            let mut totals = heap.totals.lock();
            totals.capacity = capacity;
            totals.expected_pause = self.young.expected_pause();
            let kind = if young { &mut totals.young } else { &mut totals.old };
            kind.count += 1;
            kind.time += record.pauses.iter().sum();
            let collection = crate::Collection {
                is_young: young,
                number: kind.count,
                cause: record.cause,
                started: record.started,
                ended: record.started + total,
                used_before: used + record.freed.bytes + record.freed_large.bytes,
                used_after: used,
                committed: capacity,
            };
            kind.last = Some(collection);
            totals.peak = totals.peak.max(collection.used_before);
            totals.observer.take_if(|observer| observer.send(collection).is_err());
        }
        self.log.write(record, total, used, capacity);
    }

    /// Ends the helper threads. They start again on need.
    pub fn dismiss_helpers(&mut self) {
        self.crew.dismiss();
    }
}

impl Pause<'_> {
    /// Takes back what the threads hold. Every collection starts with this.
    fn gather(&mut self) {
        let heap = self.heap;
        heap.pauses.fetch_add(1, Relaxed);
        heap.runtime.for_each_local_heap(&mut |local| {
            if local.private.get() != 0 {
                heap.retire_buffer_in_pause(local);
                heap.flush_snapshot(local);
            }
        });
        self.verify("before a collection", false);
    }

    fn record(&self, cause: Cause, name: &'static str) -> Record {
        Record::new(cause, name, self.since)
    }

    /// Ends this stretch of the pause, and charges it to `record`.
    fn charge(&mut self, record: &mut Record) {
        let now = Instant::now();
        record.pauses.push(now - std::mem::replace(&mut self.since, now));
    }

    /// Ends a collection that took one pause.
    fn conclude(&mut self, mut record: Record, young: bool) {
        self.verify("after a collection", false);
        self.collector.renew_allowance(self.heap);
        self.charge(&mut record);
        self.collector.report(self.heap, &record, young);
    }

    /// Visits the roots that are references to read, as opposed to slots to update.
    fn for_each_root(&self, mut visit: impl FnMut(Ref)) {
        self.heap.runtime.visit_roots(false, &mut |root| visit(*root));
        self.heap.pinned.lock().iter().copied().for_each(visit);
    }

    fn verify(&self, when: &'static str, marked: bool) {
        if self.heap.options.verify {
            let mut verifier = Verifier::new(when, marked);
            self.for_each_root(|root| verifier.root(root));
            verifier.finish();
        }
    }

    fn enqueue(&self, references: Vec<Ref>) {
        if !references.is_empty() {
            self.heap.runtime.enqueue_references(&references);
        }
    }
}
