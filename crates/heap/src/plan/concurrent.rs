//! The concurrent cycle: a pause takes a snapshot of the roots, marking runs beside the mutators, a pause ends it, and
//! sweeping runs beside the mutators.
//!
//! All that was reachable at the snapshot gets marked, because the barrier logs each reference that is overwritten.
//! All that enters the old space during the cycle is marked as it enters. So the last pause rescans nothing.

use std::time::{Duration, Instant};

use super::sizing::{OldSample, OldSizing};
use super::{Collector, Errand, Pause};
use crate::log::Record;
use crate::mechanism::mark::Marker;
use crate::mechanism::references::Discovery;
use crate::mechanism::sweep::sweep;
use crate::mechanism::trace::Tracer;
use crate::memory::MIB;
use crate::object::Census;
use crate::tables::bitmap::MARKS;
use crate::tables::blocks::{Block, State};
use crate::tables::cards;
use crate::{Cause, Heap};

/// The tasks in one step: a pause waits for at most this many.
const MARKING_STEP: usize = 512;
/// A last pause that finds more marking than this to do gives it back to the concurrent thread, a few times.
const FINAL_MARKING_BUDGET: Duration = Duration::from_micros(200);
const MOST_FINAL_PAUSES: usize = 5;

pub struct Cycle {
    record: Record,
    /// The size of the old objects when the cycle began.
    old_bytes: usize,
    final_pauses: usize,
    phase: Phase,
}

enum Phase {
    Marking(Marker),
    Sweeping { unswept: Vec<Block>, before: Census, live: Census },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Progress {
    More,
    NeedsPause,
    Idle,
}

fn old_bytes(heap: &Heap) -> usize {
    let spaces = heap.spaces.lock();
    spaces.old.bytes + spaces.large.old_bytes
}

/// Moves the barrier's log to the marker, and tells whether there was any.
fn take_overwritten(heap: &Heap, marker: &mut Marker) -> bool {
    let overwritten = std::mem::take(&mut *heap.overwritten.lock());
    overwritten.iter().for_each(|&object| marker.shade(object));
    !overwritten.is_empty()
}

impl Collector {
    /// Does a few microseconds of concurrent work.
    pub(crate) fn step(&mut self, heap: &Heap) -> Progress {
        let Some(cycle) = &mut self.cycle else { return Progress::Idle };
        match &mut cycle.phase {
            Phase::Marking(marker) => {
                if marker.work(MARKING_STEP) || take_overwritten(heap, marker) {
                    return Progress::More;
                }
                marker.preclean_references();
                Progress::NeedsPause
            }
            Phase::Sweeping { unswept, live, .. } => match unswept.pop() {
                Some(block) => {
                    *live += sweep(block, &heap.spaces);
                    Progress::More
                }
                None => {
                    self.end_cycle(heap);
                    Progress::Idle
                }
            },
        }
    }

    pub(super) fn is_on_schedule(&self, heap: &Heap) -> bool {
        self.cycle.is_none() || heap.spaces.lock().old_occupancy() < self.old.ceiling
    }

    fn end_cycle(&mut self, heap: &Heap) {
        let Some(Cycle { mut record, old_bytes: at_start, phase: Phase::Sweeping { before, live, .. }, .. }) =
            self.cycle.take()
        else {
            unreachable!("a cycle ends after sweeping")
        };
        record.freed = before - live;
        let occupancy = {
            let mut spaces = heap.spaces.lock();
            spaces.old = spaces.old - record.freed;
            spaces.old_occupancy()
        };
        let growth = (old_bytes(heap) + record.freed.bytes + record.freed_large.bytes).saturating_sub(at_start);
        self.young.promotion_was_wasted = record.freed.bytes + record.freed_large.bytes > at_start / 8;
        // If little had died, what came since is likely to be alive too.
        let live = if self.young.promotion_was_wasted { occupancy.saturating_sub(growth) } else { occupancy };
        let sample = OldSample { live, growth, duration: record.started.elapsed() };
        self.old = OldSizing::after(&heap.options, self.old_capacity(heap), sample);
        if !heap.plan.has_young_pauses {
            self.renew_allowance(heap);
        }
        self.report(heap, &record, false);
    }
}

impl Pause<'_> {
    pub(crate) fn start_cycle(&mut self, cause: Cause) {
        if self.collector.cycle.is_some() {
            return;
        }
        if self.heap.plan.has_young_pauses {
            self.collect_young(if cause == Cause::Background { Cause::Allocation } else { cause }, true);
        } else {
            self.gather();
        }
        let marker = self.start_marking(Discovery::KeepSoft, true);
        cards::set_marking(true);
        let mut record = self.record(cause, "concurrent mark sweep");
        self.charge(&mut record);
        self.collector.cycle =
            Some(Cycle { record, old_bytes: old_bytes(self.heap), final_pauses: 0, phase: Phase::Marking(marker) });
        self.collector.renew_allowance(self.heap);
        self.heap.send(Errand::FinishCycle);
    }

    /// The pause that ends marking. If `may_yield`, it stays short at the price of having to come again.
    pub(crate) fn end_marking(&mut self, may_yield: bool) {
        let Some(mut cycle) = self.collector.cycle.take() else { return };
        if let Phase::Marking(marker) = &mut cycle.phase {
            self.gather();
            take_overwritten(self.heap, marker);
            cycle.final_pauses += 1;
            let may_yield = may_yield && cycle.final_pauses < MOST_FINAL_PAUSES;
            let deadline = Instant::now() + FINAL_MARKING_BUDGET;
            let unfinished = may_yield
                && std::iter::repeat_with(|| marker.work(MARKING_STEP))
                    .take_while(|&more| more)
                    .any(|_| Instant::now() > deadline);
            if !unfinished {
                let pending = self.finish_marking(marker);
                self.enqueue(pending);
                let (before, mut unswept) = self.start_sweeping(&mut cycle.record);
                unswept.iter().for_each(|block| block.set_unswept(true));
                unswept.reverse();
                cycle.phase = Phase::Sweeping { unswept, before, live: Census::default() };
            }
            self.charge(&mut cycle.record);
        }
        self.collector.cycle = Some(cycle);
    }

    /// Works for `duration` on a cycle that has fallen far behind, so that a starved collector thread cannot let the
    /// heap grow without bound.
    pub(super) fn assist(&mut self, duration: Duration) {
        let ceiling = self.collector.old.ceiling;
        let tolerated = (2 * ceiling + 128 * MIB).min(ceiling.midpoint(self.heap.limit()));
        if self.collector.cycle.is_none() || self.heap.spaces.lock().old_occupancy() < tolerated {
            return;
        }
        let deadline = Instant::now() + duration;
        let mut progress = Progress::More;
        while progress == Progress::More && Instant::now() < deadline {
            progress = self.collector.step(self.heap);
        }
        if progress == Progress::NeedsPause {
            self.end_marking(true);
        } else if let Some(mut cycle) = self.collector.cycle.take() {
            self.charge(&mut cycle.record);
            self.collector.cycle = Some(cycle);
        }
    }

    /// Does the rest of a running cycle in this pause, with every core.
    pub(super) fn finish_cycle(&mut self) {
        self.end_marking(false);
        let Some(mut cycle) = self.collector.cycle.take() else { return };
        if let Phase::Sweeping { unswept, live, .. } = &mut cycle.phase {
            *live += self.sweep(unswept);
        }
        self.charge(&mut cycle.record);
        // Ending marking and sweeping were one pause.
        let pauses = &mut cycle.record.pauses;
        if let [.., _, marking, sweeping] = pauses[..] {
            pauses.truncate(pauses.len() - 2);
            pauses.push(marking + sweeping);
        }
        self.collector.cycle = Some(cycle);
        self.collector.end_cycle(self.heap);
    }

    /// Leaves no cycle running and no marks.
    pub(super) fn abandon_cycle(&mut self) {
        if self.collector.cycle.take_if(|cycle| matches!(cycle.phase, Phase::Marking(_))).is_none() {
            return self.finish_cycle();
        }
        cards::set_marking(false);
        self.heap.overwritten.lock().clear();
        let spaces = self.heap.spaces.lock();
        spaces.blocks_in(&[State::Fixed, State::Old]).iter().for_each(|block| MARKS.clear(block.range()));
        spaces.large.old.iter().for_each(|object| _ = object.unmark());
    }
}
