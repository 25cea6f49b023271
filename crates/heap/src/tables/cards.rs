//! The card table: which parts of old objects have been written since the last young pause.
//!
//! Cards of young blocks are `QUIET`. Any other card that is not `CLEAN` is dirty, and has its summary byte set.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use dexel_abi::Ref;
use dexel_abi::memory::{CARD_SHIFT, CARD_SUMMARY, CARD_TABLE, GLOBALS, Globals, HEAP_BASE, card};

use super::bitmap::{MARKS, STARTS, WORD_SPAN, addresses_in};
use super::blocks::Block;
use super::byte_at;
use crate::memory::{self, IMAGE_AREA};
use crate::object::{NOT_NULL, Object, Slot};

pub const CARD: usize = 1 << CARD_SHIFT;
const _: () = assert!(CARD == WORD_SPAN);

#[inline(always)]
fn globals() -> &'static Globals {
    // SAFETY: the page is mapped with the heap, and zeros are a valid `Globals`.
    unsafe { &*(GLOBALS as *const Globals) }
}

#[inline(always)]
pub fn is_marking() -> bool {
    globals().marking.load(Relaxed) != 0
}

pub fn set_marking(marking: bool) {
    globals().marking.store(marking.into(), Relaxed);
}

#[inline(always)]
fn entry_address(address: usize) -> usize {
    CARD_TABLE + (address - HEAP_BASE) / CARD
}

#[inline(always)]
fn summary(block: Block) -> &'static AtomicU8 {
    byte_at(CARD_SUMMARY + block.index())
}

#[inline(always)]
pub fn value(address: usize) -> u8 {
    byte_at(entry_address(address)).load(Relaxed)
}

#[inline]
pub fn is_summarized(block: Block) -> bool {
    summary(block).load(Relaxed) != 0
}

pub fn clear_summary(block: Block) {
    summary(block).store(0, Relaxed);
}

#[inline]
pub fn dirty(address: usize) {
    summary(Block::containing(address)).store(1, Relaxed);
    byte_at(entry_address(address)).store(if is_marking() { card::DIRTY_WHILE_MARKING } else { card::QUIET }, Relaxed);
}

/// The start of each card that overlaps `range`.
pub fn covering(range: Range<usize>) -> impl Iterator<Item = usize> {
    (range.start / CARD * CARD..range.end).step_by(CARD)
}

/// Sets the cards of a range of whole cards that no mutator is using.
pub fn fill(range: Range<usize>, value: u8) {
    memory::fill(entry_address(range.start)..entry_address(range.end), value);
}

/// Cleans the dirty cards of a range of whole pages, and gives the start of each.
#[inline]
pub fn take_dirty(range: Range<usize>, mut found: impl FnMut(usize)) {
    const ALL_CLEAN: u64 = u64::from_ne_bytes([card::CLEAN; 8]);
    for group in range.step_by(8 * CARD) {
        // SAFETY: a page has eight cards, so the address is aligned; the table stays mapped.
        let cell = unsafe { AtomicU64::from_ptr(entry_address(group) as *mut u64) };
        let mut differences = cell.load(Relaxed).to_le() ^ ALL_CLEAN;
        if differences != 0 {
            cell.store(ALL_CLEAN, Relaxed);
        }
        while differences != 0 {
            let index = differences.trailing_zeros() as usize / 8;
            differences &= !(0xff << (8 * index));
            found(group + index * CARD);
        }
    }
}

/// A card whose slots are roots of a collection.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Card {
    start: u32,
    /// The large object that it belongs to, or zero for a card of a block.
    owner: u32,
}

impl Card {
    pub fn new(start: usize, owner: Ref) -> Card {
        Card { start: Ref::from_address(start).0, owner: owner.0 }
    }

    #[inline]
    pub fn prefetch(self) {
        let start = Ref(self.start).address();
        STARTS.prefetch(start);
        for line in 0..CARD / 64 {
            memory::prefetch(start + 64 * line);
        }
    }

    /// Finds the card's objects, and starts to fetch the header that lies before it.
    #[inline]
    pub fn locate(self) -> CardObjects {
        let start = Ref(self.start).address();
        let (reaching_in, starts) =
            if self.owner == 0 { objects_on(start) } else { (Some(Ref(self.owner).address()), 0) };
        memory::prefetch(reaching_in.unwrap_or(start));
        CardObjects { start, reaching_in, starts }
    }

    pub fn for_each_slot(self, mut visit: impl FnMut(Slot)) {
        let found = self.locate();
        found.objects().for_each(|object| object.for_each_slot_within(&found.range(), NOT_NULL, &mut visit));
    }
}

/// The objects with a part on one card, but for those known to be dead.
#[derive(Clone, Copy, Default)]
pub struct CardObjects {
    start: usize,
    reaching_in: Option<usize>,
    starts: u64,
}

impl CardObjects {
    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + CARD
    }

    #[inline(always)]
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.reaching_in.into_iter().chain(addresses_in(self.start, self.starts)).map(Object::at)
    }
}

/// The last object that starts before the card, if it may reach into it, and the start bits of the card itself.
#[inline]
fn objects_on(card: usize) -> (Option<usize>, u64) {
    let block = Block::containing(card);
    let unswept = block.is_unswept();
    let starts = |address| STARTS.word(address) & if unswept { MARKS.word(address) } else { u64::MAX };
    let own = starts(card);
    // Only the objects of an image cross from one block into the next.
    let floor = if IMAGE_AREA.contains(&card) { IMAGE_AREA.start } else { block.start() };
    let mut address = card;
    while own & 1 == 0 && address > floor {
        address -= CARD;
        if let Some(last) = starts(address).checked_ilog2() {
            return (Some(address + last as usize * memory::GRANULE), own);
        }
    }
    (None, own)
}
