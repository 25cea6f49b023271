//! The collections that run in one pause, each a short composition of mechanisms.

use dexel_abi::Ref;
use parking_lot::Mutex;

use super::sizing::{OldSample, OldSizing, YoungSample};
use super::usage::Waits;
use super::{Pause, Whole};
use crate::Cause;
use crate::log::Record;
use crate::mechanism::compact::{self, Compaction};
use crate::mechanism::evacuate::{Evacuation, Evacuator, Survival};
use crate::mechanism::mark::Marker;
use crate::mechanism::references::{self, Discovery};
use crate::mechanism::sweep;
use crate::mechanism::trace::{self, Tracer};
use crate::memory::{MIB, MOVABLE_AREA};
use crate::object::{Census, NOT_NULL, Object};
use crate::tables::bitmap::STARTS;
use crate::tables::blocks::{Block, State};
use crate::tables::cards::{self, Card};

/// Large objects are promoted once keeping them young means rescanning more slots than this.
const MOST_SLOTS_TO_LARGE: usize = 1024;

/// What a young pause leaves in the young space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tenure {
    /// Survivors of the newest part of eden, and large primitive arrays.
    Age,
    Nothing,
    /// Also turns the snapshot barrier on.
    NothingBeforeMarking,
}

impl Pause<'_> {
    /// A young pause, which also starts a concurrent cycle if `start_cycle`.
    pub(super) fn collect_young(&mut self, cause: Cause, start_cycle: bool) {
        self.gather();
        let mut record = self.record(cause, "young copying");
        let (earlier_survivors, waits) = (self.collector.survivor_bytes, Waits::so_far());
        let tenure = if start_cycle { Tenure::NothingBeforeMarking } else { Tenure::Age };
        let survival = self.evacuate_young(tenure, Discovery::KeepSoft, &mut record);
        if cause == Cause::Allocation {
            let old_bytes = self.heap.spaces.lock().old_occupancy();
            let sample = YoungSample { started: self.since, waits, earlier_survivors, survival, old_bytes };
            self.collector.young.observe(sample, self.heap.limit());
            self.heap.spaces.lock().copy_room = (survival.bytes() / 2 * 3 + MIB).min(32 * MIB);
        }
        self.conclude(record, true);
    }

    /// Collects everything, abandoning any concurrent cycle.
    pub(super) fn collect_whole(&mut self, cause: Cause, whole: Whole) {
        self.abandon_cycle();
        self.gather();
        let thorough = cause == Cause::BeforeOutOfMemory;
        let discovery = if thorough { Discovery::All } else { Discovery::KeepSoft };
        let name = match whole {
            Whole::MarkSweep => "mark sweep",
            Whole::MarkCompact => "mark compact",
            Whole::SemiSpace => "semispace",
        };
        let mut record = self.record(cause, name);
        if whole == Whole::SemiSpace {
            self.evacuate_everything(discovery, &mut record);
        } else {
            if self.heap.plan.allocates_in_eden {
                self.evacuate_young(Tenure::Nothing, Discovery::None, &mut record);
            }
            let mut marker = self.start_marking(discovery, false);
            let pending = self.finish_marking(&mut marker);
            self.enqueue(pending);
            let (before, mut blocks) = self.start_sweeping(&mut record);
            let mut live =
                if whole == Whole::MarkCompact { self.compact(&mut blocks, thorough) } else { Census::default() };
            live += self.sweep(&blocks);
            record.freed += before - live;
            self.heap.spaces.lock().old = live;
        }
        let live = self.heap.spaces.lock().old_occupancy();
        let sample = OldSample { live, growth: 0, duration: record.started.elapsed() };
        self.collector.old = OldSizing::after(&self.heap.options, self.collector.old_capacity(self.heap), sample);

        self.conclude(record, false);
    }

    fn evacuate_young(&mut self, tenure: Tenure, discovery: Discovery, record: &mut Record) -> Survival {
        let mut spaces = self.heap.spaces.lock();
        let cards = self.collector.remembered.take_dirty(&spaces);
        let (eden, survivors) = spaces.take_young_blocks();
        drop(spaces);
        let aged_share = if tenure == Tenure::Age { self.collector.young.aged_share } else { 0.0 };
        let first_aged = eden.len() - (eden.len() as f64 * aged_share).ceil() as usize;
        eden[..first_aged].iter().for_each(|block| block.set_state(State::Tenuring));
        eden[first_aged..].iter().for_each(|block| block.set_state(State::Ageing));
        survivors.iter().for_each(|block| block.set_state(State::TenuringSurvivor));

        let condemned = [eden, survivors].concat();
        // Young large objects lie above all blocks.
        let lowest = condemned.iter().min().map_or(MOVABLE_AREA.start, |block| block.start());
        let evacuation = Evacuation { lowest: Ref::from_address(lowest), ..self.evacuation(false, discovery, cards) };
        if tenure == Tenure::NothingBeforeMarking {
            // From here on, a card that is made dirty must not silence the barrier.
            cards::set_marking(true);
        }
        let (survival, pending) = self.evacuate(&evacuation, condemned, tenure, record);
        self.enqueue(pending);
        survival
    }

    fn evacuate_everything(&mut self, discovery: Discovery, record: &mut Record) {
        let mut spaces = self.heap.spaces.lock();
        self.collector.remembered.take_dirty(&spaces);
        spaces.take_young_blocks();
        spaces.drop_holes();
        let condemned = spaces.blocks_in(&[State::Old, State::Eden, State::Survivor]);
        let old = std::mem::take(&mut spaces.old);
        spaces.young += old;
        drop(spaces);
        for block in &condemned {
            if block.state() == State::Old {
                STARTS.clear(block.range());
            }
            block.set_state(State::Tenuring);
        }
        let evacuation = self.evacuation(true, discovery, self.collector.remembered.immune_cards());
        let (_, pending) = self.evacuate(&evacuation, condemned, Tenure::Nothing, record);

        let fixed = {
            let spaces = &mut *self.heap.spaces.lock();
            record.freed_large += spaces.large.sweep_old(&mut spaces.pool);
            spaces.blocks_in(&[State::Fixed])
        };
        let live_fixed = self.sweep(&fixed);
        record.freed = record.freed - live_fixed;
        self.heap.spaces.lock().old += live_fixed;
        self.enqueue(pending);
    }

    fn evacuation<'a>(&self, whole_heap: bool, discovery: Discovery, cards: Vec<Card>) -> Evacuation<'a>
    where
        Self: 'a,
    {
        let mark_promoted = cards::is_marking();
        Evacuation {
            spaces: &self.heap.spaces,
            whole_heap,
            discovery,
            mark_promoted,
            lowest: NOT_NULL,
            cards,
            next_card: 0.into(),
        }
    }

    /// Empties the condemned blocks. Also gives the references to enqueue.
    fn evacuate(
        &mut self,
        evacuation: &Evacuation,
        condemned: Vec<Block>,
        tenure: Tenure,
        record: &mut Record,
    ) -> (Survival, Vec<Ref>) {
        let (heap, young_only) = (self.heap, !evacuation.whole_heap);
        heap.spaces.lock().large.begin_evacuation();
        let mut evacuator = Evacuator::new(evacuation, false);
        evacuator.pin(&heap.pinned.lock());
        heap.runtime.visit_roots(young_only, &mut |root| evacuator.update_root(root));
        trace::drain(&mut evacuator, &mut self.collector.crew, self.collector.young.expects_long_pause());
        let pending = references::process(&mut evacuator, &mut self.collector.crew, heap.runtime);
        heap.runtime.sweep_weak_roots(young_only, &mut |object| evacuator.survivor(object));
        let survival = evacuator.finish(condemned, heap.options.verify);

        let spaces = &mut *heap.spaces.lock();
        let keep_marks = evacuation.mark_promoted || evacuation.whole_heap;
        let promote_all = tenure != Tenure::Age || survival.slots_to_large > MOST_SLOTS_TO_LARGE;
        record.freed_large += spaces.large.sweep_young(&mut spaces.pool, promote_all, keep_marks);
        record.freed += std::mem::replace(&mut spaces.young, survival.aged) - survival.aged - survival.promoted;
        spaces.old += survival.promoted;
        self.collector.survivor_bytes = survival.aged.bytes;
        (survival, pending)
    }

    /// Shades the roots. The young space must hold no references.
    pub(super) fn start_marking(&mut self, discovery: Discovery, concurrent: bool) -> Marker {
        if !(concurrent && self.heap.plan.has_young_pauses) {
            self.collector.remembered.take_dirty(&self.heap.spaces.lock());
        }
        let mut marker = Marker::new(discovery, concurrent && !self.heap.plan.allocates_in_eden);
        self.for_each_root(|root| marker.shade(root));
        for card in self.collector.remembered.immune_cards() {
            card.for_each_slot(|slot| marker.retain(slot));
        }
        marker
    }

    /// Marks to the end, and decides references and weak roots. Gives the references to enqueue.
    pub(super) fn finish_marking(&mut self, marker: &mut Marker) -> Vec<Ref> {
        let pending = references::process(marker, &mut self.collector.crew, self.heap.runtime);
        cards::set_marking(false);
        self.heap.runtime.sweep_weak_roots(false, &mut |object| marker.survivor(object));
        self.verify("after marking", true);
        pending
    }

    /// Frees the dead large objects. Gives the blocks to sweep, fixed ones first, and what they held.
    pub(super) fn start_sweeping(&mut self, record: &mut Record) -> (Census, Vec<Block>) {
        let spaces = &mut *self.heap.spaces.lock();
        record.freed_large += spaces.large.sweep_old(&mut spaces.pool);
        spaces.drop_holes();
        (spaces.old, spaces.blocks_in(&[State::Fixed, State::Old]))
    }

    pub(super) fn sweep(&mut self, blocks: &[Block]) -> Census {
        let (live, spaces) = (Mutex::new(Census::default()), &self.heap.spaces);
        self.collector.crew.for_each(blocks, |&block| {
            let found = sweep::sweep(block, spaces);
            *live.lock() += found;
        });
        live.into_inner()
    }

    /// Compacts those of the marked `blocks` that may move and are worth it, and leaves the others in the list.
    fn compact(&mut self, blocks: &mut Vec<Block>, thorough: bool) -> Census {
        let heap = self.heap;
        let all = blocks.clone();
        let pinned: Vec<Block> = heap.pinned.lock().iter().map(|object| Block::containing(object.address())).collect();
        let moves = |block: &mut Block| {
            block.state() == State::Old && !pinned.contains(block) && (thorough || !compact::is_dense(*block))
        };
        let compaction = Compaction::plan(blocks.extract_if(.., moves).collect());

        heap.runtime.visit_roots(false, &mut |root| *root = compaction.forward(*root));
        heap.runtime.sweep_weak_roots(false, &mut |object| Some(compaction.forward(object)));
        self.collector.crew.for_each(&all, |&block| compaction.update_block(block));
        let mut spaces = heap.spaces.lock();
        self.collector
            .crew
            .for_each(&spaces.large.old, |large| compaction.update_object(Object::of(large.reference())));
        self.collector.remembered.take_dirty(&spaces);
        for card in self.collector.remembered.immune_cards() {
            card.for_each_slot(|slot| compaction.update(slot));
        }
        let live = compaction.live;
        self.compaction_gain += compaction.gain();
        compaction.slide(&mut spaces);
        live
    }

    /// Turns every object into part of the zygote space.
    pub fn make_immune(&mut self) {
        self.collect_whole(Cause::Background, Whole::MarkCompact);
        let mut spaces = self.heap.spaces.lock();
        spaces.drop_holes();
        spaces.blocks_in(&[State::Old, State::Fixed]).iter().for_each(|block| block.set_state(State::Immune));
        spaces.large.make_immune();
        spaces.immune_bytes += std::mem::take(&mut spaces.old).bytes;
    }

    /// Collects, and visits all that is left.
    pub fn for_each_object(&mut self, visit: &mut dyn FnMut(Ref)) {
        self.collect_whole(Cause::Requested, self.heap.plan.whole);
        let spaces = self.heap.spaces.lock();
        let blocks = spaces.blocks_in(&[State::Immune, State::Fixed, State::Old]);
        let large: Vec<Ref> =
            spaces.large.old.iter().chain(&spaces.large.immune).map(|large| large.reference()).collect();
        drop(spaces);
        blocks
            .into_iter()
            .flat_map(|block| STARTS.ones(block.range()))
            .map(Ref::from_address)
            .chain(large)
            .for_each(visit);
    }
}
