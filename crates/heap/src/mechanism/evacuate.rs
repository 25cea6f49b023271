//! Copying the live objects out of condemned blocks, depth first, so that objects which refer to each other end up
//! together.
//!
//! A task is a slot that points into the condemned part, flagged if the slot itself will be outside the young space.
//! Updating a slot twice is harmless, which lets one thread scan a card while another promotes into it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use dexel_abi::Ref;
use dexel_abi::memory::card;
use parking_lot::Mutex;

use super::references::Discovery;
use super::trace::{PIECE, Task, Tracer};
use crate::memory::prefetch;
use crate::object::{Census, Header, Object, Slot, Slots, Tail, copy_object, shape_of_class};
use crate::space::Spaces;
use crate::space::holes::{Cursor, HoleAllocator};
use crate::tables::bitmap::{MARKS, STARTS, marked_extent};
use crate::tables::blocks::{Block, State};
use crate::tables::cards::{self, Card, CardObjects};
use crate::tables::is_young;

/// Threads claim this many cards at a time, and fetch them all before they scan the first.
const CARD_BATCH: usize = 16;

/// What the threads of one evacuation share.
pub struct Evacuation<'a> {
    pub spaces: &'a Mutex<Spaces>,
    /// Whether fixed and old large objects are traced too, and marked for sweeping.
    pub whole_heap: bool,
    pub discovery: Discovery,
    /// Whether marking is under way, so that promoted objects must count as marked.
    pub mark_promoted: bool,
    /// No object below this is moved or marked.
    pub lowest: Ref,
    pub cards: Vec<Card>,
    pub next_card: AtomicUsize,
}

/// What an evacuation copied or kept in place.
#[derive(Clone, Copy, Default)]
pub struct Survival {
    pub aged: Census,
    pub promoted: Census,
    /// The promoted bytes that came from survivor blocks.
    pub survived_again: usize,
    /// The old slots that point at young large objects.
    pub slots_to_large: usize,
    pub roots: usize,
}

impl Survival {
    pub fn bytes(&self) -> usize {
        self.aged.bytes + self.promoted.bytes
    }
}

pub struct Evacuator<'a> {
    evacuation: &'a Evacuation<'a>,
    /// Objects in blocks of a lower state are left alone.
    floor: State,
    shared: bool,
    tasks: Vec<Task>,
    survivor_space: Cursor,
    old_space: HoleAllocator,
    discovered: Vec<Ref>,
    survival: Survival,
    /// Forwarded to themselves, with their real headers.
    pinned: Vec<(Ref, Header)>,
}

impl<'a> Evacuator<'a> {
    pub fn new(evacuation: &'a Evacuation<'a>, shared: bool) -> Evacuator<'a> {
        Evacuator {
            evacuation,
            floor: if evacuation.whole_heap { State::Fixed } else { State::Large },
            shared,
            tasks: Vec::with_capacity(1024),
            survivor_space: Cursor::default(),
            old_space: evacuation.spaces.lock().promoters.pop().unwrap_or_default(),
            discovered: Vec::new(),
            survival: Survival::default(),
            pinned: Vec::new(),
        }
    }

    /// Keeps the objects where they are. Their blocks become old. Comes before any other tracing.
    pub fn pin(&mut self, objects: &[Ref]) {
        let mut kept = Vec::new();
        for &reference in objects.iter().filter(|&&object| State::of(object).is_condemned()) {
            let header = Header::of(reference);
            if header.forwarded().is_none() {
                kept.push(Object::of(reference));
                Header::cell(reference.address()).store(Header::forwarding_to(reference).0, Relaxed);
                self.pinned.push((reference, header));
                cards::fill(Block::containing(reference.address()).range(), card::CLEAN);
            }
        }
        // Their headers are not to be read, so a pinned reference object is strong.
        kept.into_iter().for_each(|object| self.scan(object, object.address, true, Discovery::None));
        objects.iter().for_each(|&object| _ = self.trace(object));
    }

    pub fn update_root(&mut self, root: &mut Ref) {
        self.survival.roots += 1;
        *root = self.trace(*root);
    }

    /// Keeps the object alive, and gives its new place.
    #[inline(always)]
    fn trace(&mut self, object: Ref) -> Ref {
        let state = State::of(object);
        if state.is_condemned() {
            return self.forward(object, state);
        }
        if self.decides_in_place(object, state) {
            self.mark_in_place(object);
        }
        object
    }

    /// Frees the condemned blocks, but for those with pinned objects.
    pub fn finish(mut self, condemned: Vec<Block>, poison: bool) -> Survival {
        for &(object, header) in &self.pinned {
            Header::cell(object.address()).store(header.0, Relaxed);
            Block::containing(object.address()).set_state(State::Old);
            let size = Object::of(object).size();
            self.survival.promoted += Census::one(size);
            STARTS.set(object.address(), false);
            if self.evacuation.mark_promoted {
                MARKS.claim(marked_extent(object.address(), size), false);
            }
        }
        let mut spaces = self.evacuation.spaces.lock();
        spaces.promoters.push(self.old_space);
        for block in condemned.into_iter().filter(|block| block.state().is_condemned()) {
            if poison {
                super::verify::poison(block.range());
            }
            spaces.free_block(block);
        }
        self.survival
    }

    #[inline(always)]
    fn decides_in_place(&self, object: Ref, state: State) -> bool {
        (self.floor..=State::Large).contains(&state) && (self.evacuation.whole_heap || is_young(object))
    }

    #[inline(never)]
    fn mark_in_place(&mut self, reference: Ref) {
        if !MARKS.get(reference.address()) {
            let object = Object::of(reference);
            if MARKS.claim(marked_extent(object.address, object.size()), self.shared) {
                self.scan(object, object.address, true, self.evacuation.discovery);
            }
        }
    }

    #[inline(always)]
    fn forward(&mut self, reference: Ref, state: State) -> Ref {
        let header = Header::of(reference);
        if let Some(copy) = header.forwarded() {
            return copy;
        }
        let original = Object { address: reference.address(), shape: shape_of_class(header.class()) };
        let size = original.size();
        let promote = state != State::Ageing;
        let cursor = if promote { &mut self.old_space.current } else { &mut self.survivor_space };
        let address = if cursor.room() >= size { cursor.bump(size) } else { self.allocate_slowly(size, promote) };
        prefetch(address + 512);
        copy_object(original.address, address, size);

        let forwarding = Header::forwarding_to(Ref::from_address(address));
        let cell = Header::cell(original.address);
        if !self.shared {
            cell.store(forwarding.0, Relaxed);
        } else if let Err(winner) = cell.compare_exchange(header.0, forwarding.0, AcqRel, Acquire) {
            // The spare copy has no start bit and nothing points at it.
            return Header(winner).forwarded().expect("only forwarding changes a header in a pause");
        }

        if promote {
            STARTS.set(address, false);
            if self.evacuation.mark_promoted {
                MARKS.claim(address..address + size, false);
            }
            self.survival.promoted += Census::one(size);
            self.survival.survived_again += if state == State::TenuringSurvivor { size } else { 0 };
        } else {
            self.survival.aged += Census::one(size);
        }
        self.scan(original, address, promote, self.evacuation.discovery);
        Ref::from_address(address)
    }

    #[inline(never)]
    fn allocate_slowly(&mut self, size: usize, promote: bool) -> usize {
        if !promote {
            self.survivor_space = self.evacuation.spaces.lock().take_block(State::Survivor).into();
            return self.survivor_space.bump(size);
        }
        loop {
            match self.old_space.cursor_for(size) {
                Some(cursor) => return cursor.bump(size),
                None => self.evacuation.spaces.lock().supply_promoter(&mut self.old_space, size),
            }
        }
    }

    /// Scans the object that is now at `address`. Its fields are read from `original`, since the stores that made the
    /// copy are still in flight.
    #[inline(always)]
    fn scan(&mut self, original: Object, address: usize, tenured: bool, discovery: Discovery) {
        let object = Object { address, ..original };
        if !object.shape.keeps_alive.is_null() && self.evacuation.whole_heap {
            // The shape lies outside the heap, but is only read, since a fixed object stays where it is.
            self.consider(Slot(&raw const object.shape.keeps_alive as usize), false);
        }
        original.for_each_field(
            #[inline(always)]
            |slot| self.consider_target(Slot(slot.0 - original.address + address), slot.load(), tenured),
        );
        match object.tail() {
            Tail::None => {}
            Tail::Slots(slots) if slots.count > PIECE => self.tasks.extend(Task::pieces(slots, tenured)),
            Tail::Slots(slots) => self.consider_all(slots, tenured),
            Tail::Referent(slot) if discovery.defers(object.shape.kind) && self.survivor(slot.load()).is_none() => {
                self.discovered.push(object.reference())
            }
            Tail::Referent(slot) => self.consider(slot, tenured),
        }
    }

    #[inline(always)]
    fn consider(&mut self, slot: Slot, tenured: bool) {
        self.consider_target(slot, slot.load(), tenured);
    }

    #[inline(always)]
    fn consider_target(&mut self, slot: Slot, target: Ref, tenured: bool) {
        if State::of(target) >= self.floor {
            prefetch(target.address());
            self.tasks.push(Task::single(slot.0, tenured));
        }
    }

    #[inline(always)]
    fn consider_all(&mut self, slots: Slots, tenured: bool) {
        slots.for_each_from(
            self.evacuation.lowest,
            #[inline(always)]
            |slot| self.consider(slot, tenured),
        );
    }

    #[inline(always)]
    fn update(&mut self, slot: Slot, tenured: bool) {
        let before = slot.load();
        let after = self.trace(before);
        if after != before {
            slot.store(after);
        }
        if tenured && is_young(after) {
            cards::dirty(slot.0);
            self.survival.slots_to_large += usize::from(State::of(after) == State::Large);
        }
    }

    #[inline(always)]
    fn scan_on_card(&mut self, object: Object, card: Range<usize>) {
        // Fields on other cards do no harm, and are cheaper to look at than to leave out.
        object.for_each_field(
            #[inline(always)]
            |slot| self.consider(slot, true),
        );
        match object.tail() {
            Tail::None => {}
            Tail::Slots(slots) => self.consider_all(slots.within(&card), true),
            Tail::Referent(slot) => self.consider(slot, true),
        }
    }

    #[inline(never)]
    fn scan_more_cards(&mut self) -> bool {
        let evacuation = self.evacuation;
        let rest = evacuation.cards.get(evacuation.next_card.fetch_add(CARD_BATCH, Relaxed)..).unwrap_or_default();
        let batch = &rest[..rest.len().min(CARD_BATCH)];
        batch.iter().for_each(|card| card.prefetch());
        let mut located = [CardObjects::default(); CARD_BATCH];
        located.iter_mut().zip(batch).for_each(|(objects, card)| *objects = card.locate());
        for card in &located[..batch.len()] {
            for object in card.objects() {
                self.scan_on_card(object, card.range());
            }
        }
        !batch.is_empty()
    }
}

impl<'a> Tracer for Evacuator<'a> {
    fn work(&mut self, mut budget: usize) -> bool {
        while budget > 0 {
            match self.tasks.pop().map(|task| (task, task.piece())) {
                Some((task, None)) => {
                    self.update(Slot(task.address()), task.flag());
                    budget -= 1;
                }
                Some((task, Some(slots))) => {
                    self.consider_all(slots, task.flag());
                    budget = budget.saturating_sub(PIECE / 16);
                }
                None if self.scan_more_cards() => budget = budget.saturating_sub(CARD_BATCH * 8),
                None => return false,
            }
        }
        true
    }

    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    fn share(&mut self) -> impl Fn() -> Evacuator<'a> + Sync + use<'a> {
        self.shared = true;
        let evacuation = self.evacuation;
        move || Evacuator::new(evacuation, true)
    }

    fn absorb(&mut self, mut helper: Evacuator<'a>) {
        self.discovered.append(&mut helper.discovered);
        self.survival.aged += helper.survival.aged;
        self.survival.promoted += helper.survival.promoted;
        self.survival.survived_again += helper.survival.survived_again;
        self.survival.slots_to_large += helper.survival.slots_to_large;
        self.evacuation.spaces.lock().promoters.push(helper.old_space);
    }

    fn take_discovered(&mut self) -> Vec<Ref> {
        std::mem::take(&mut self.discovered)
    }

    #[inline]
    fn survivor(&self, object: Ref) -> Option<Ref> {
        let state = State::of(object);
        if state.is_condemned() {
            return Header::of(object).forwarded();
        }
        (!self.decides_in_place(object, state) || MARKS.get(object.address())).then_some(object)
    }

    fn retain(&mut self, slot: Slot) {
        self.update(slot, Block::containing(slot.0).state() != State::Survivor);
    }
}
