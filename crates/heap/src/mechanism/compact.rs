//! Sliding marked objects towards the low end of the heap, in place and in order.
//!
//! The objects that start on one card move together. An object's new place is then its card's base plus the marked
//! granules before it on the card, so no header is borrowed and references can be updated before anything moves.

use dexel_abi::Ref;

use super::sweep::keep_marked;
use crate::Placement;
use crate::memory::{BLOCK, GRANULE};
use crate::object::{Census, NOT_NULL, Object, Slot, slide_objects};
use crate::space::Spaces;
use crate::tables::bitmap::{MARKS, STARTS, WORD_SPAN, addresses_in, bits_below};
use crate::tables::blocks::Block;

const CARDS: usize = BLOCK / WORD_SPAN;

pub struct Compaction {
    /// In address order.
    blocks: Vec<Block>,
    /// For each block index, one more than its position in `blocks`, or zero if it stays.
    positions: Vec<u32>,
    /// For each card of each of `blocks`, the reference that its first marked granule maps to.
    bases: Vec<u32>,
    /// The end of the objects in each block that has any afterwards.
    tops: Vec<usize>,
    pub live: Census,
    /// How many of `blocks` hold a live object now.
    occupied: usize,
}

fn marked_granules(block: Block) -> usize {
    block.range().step_by(WORD_SPAN).map(|card| MARKS.word(card).count_ones() as usize).sum()
}

/// Whether moving the block's objects would gain too little.
pub fn is_dense(block: Block) -> bool {
    marked_granules(block) * GRANULE > BLOCK - BLOCK / 32
}

impl Compaction {
    /// Chooses new places for the marked objects of `blocks`, which are in address order.
    pub fn plan(blocks: Vec<Block>) -> Compaction {
        let mut compaction = Compaction {
            positions: vec![0; blocks.last().map_or(0, |last| last.index() + 1)],
            bases: vec![0; blocks.len() * CARDS],
            tops: Vec::new(),
            live: Census::default(),
            occupied: 0,
            blocks,
        };
        for position in 0..compaction.blocks.len() {
            compaction.plan_block(position);
        }
        compaction
    }

    fn plan_block(&mut self, position: usize) {
        let block = self.blocks[position];
        self.positions[block.index()] = position as u32 + 1;
        self.live += keep_marked(block);
        // The card of the group being measured, the granules on it that belong to an earlier object, and its own.
        let mut group: Option<(usize, u32)> = None;
        let mut granules = 0;
        for (card, base) in block.range().step_by(WORD_SPAN).enumerate() {
            let (marks, starts) = (MARKS.word(base), STARTS.word(base));
            let earlier = (marks & starts.wrapping_sub(1) & !starts).count_ones();
            granules += earlier;
            if starts != 0 {
                if let Some(finished) = group.replace((position * CARDS + card, earlier)) {
                    self.place(finished, granules);
                }
                granules = marks.count_ones() - earlier;
            }
        }
        if let Some(last) = group {
            self.place(last, granules);
            self.occupied += 1;
        }
    }

    fn place(&mut self, (card, earlier): (usize, u32), granules: u32) {
        let bytes = granules as usize * GRANULE;
        let filled = self.tops.len();
        if self.tops.last().is_none_or(|top| top + bytes > self.blocks[filled - 1].range().end) {
            self.tops.push(self.blocks[filled].start());
        }
        let top = self.tops.last_mut().expect("a block was just opened");
        self.bases[card] = Ref::from_address(*top).0 - earlier;
        *top += bytes;
    }

    /// The bytes of blocks that compacting frees and sweeping would not.
    pub fn gain(&self) -> usize {
        self.occupied.saturating_sub(self.tops.len()) * BLOCK
    }

    /// Where the object will be.
    #[inline]
    pub fn forward(&self, object: Ref) -> Ref {
        let address = object.address();
        match self.positions.get(Block::containing(address).index()) {
            None | Some(0) => object,
            Some(&position) => {
                let base = self.bases[(position as usize - 1) * CARDS + address % BLOCK / WORD_SPAN];
                Ref(base + (MARKS.word(address) & bits_below(address)).count_ones())
            }
        }
    }

    #[inline]
    pub fn update(&self, slot: Slot) {
        let before = slot.load();
        let after = self.forward(before);
        if after != before {
            slot.store(after);
        }
    }

    #[inline]
    pub fn update_object(&self, object: Object) {
        object.for_each_slot(
            NOT_NULL,
            #[inline(always)]
            |slot| self.update(slot),
        );
    }

    /// Updates the slots of a block's marked objects.
    pub fn update_block(&self, block: Block) {
        for card in block.range().step_by(WORD_SPAN) {
            for address in addresses_in(card, STARTS.word(card) & MARKS.word(card)) {
                self.update_object(Object::at(address));
            }
        }
    }

    /// Moves the objects, once every reference has been updated, and frees the blocks that this empties.
    pub fn slide(self, spaces: &mut Spaces) {
        let mut starts = Vec::new();
        for &block in &self.blocks {
            starts.extend(STARTS.ones(block.range()));
            STARTS.clear(block.range());
            for from in starts.drain(..) {
                let to = self.forward(Ref::from_address(from)).address();
                if to != from {
                    slide_objects(from..from + Object::at(from).size(), to);
                }
                STARTS.set(to, false);
            }
            MARKS.clear(block.range());
        }
        for (block, &top) in self.blocks.iter().zip(&self.tops) {
            spaces.holes[Placement::Movable as usize].add_wide(top..block.range().end);
        }
        self.blocks[self.tops.len()..].iter().for_each(|&block| spaces.free_block(block));
    }
}
