//! Remembered cards: the roots that lie in the parts of the heap that a collection does not trace.

use std::collections::BTreeSet;

use dexel_abi::Ref;

use crate::space::Spaces;
use crate::space::large::LargeObject;
use crate::tables::blocks::{Block, State};
use crate::tables::cards::{self, Card};

#[derive(Default)]
pub struct Remembered {
    /// Every card of an immune space that has ever been written. Only these can point out of it.
    immune: BTreeSet<Card>,
}

impl Remembered {
    /// Cleans all dirty cards and gives them.
    pub fn take_dirty(&mut self, spaces: &Spaces) -> Vec<Card> {
        let mut dirty = Vec::new();
        for block in spaces.blocks().filter(|&block| cards::is_summarized(block)) {
            cards::clear_summary(block);
            let first = dirty.len();
            if matches!(block.state(), State::Immune | State::Old | State::Fixed) {
                cards::take_dirty(block.range(), |card| dirty.push(Card::new(card, Ref::NULL)));
            }
            if block.state() == State::Immune {
                self.immune.extend(&dirty[first..]);
            }
        }
        // Large objects can share a summary byte, so those are cleared last.
        let mut summarized = Vec::new();
        take_dirty_of(&spaces.large.old, &mut dirty, &mut summarized);
        let first = dirty.len();
        take_dirty_of(&spaces.large.immune, &mut dirty, &mut summarized);
        self.immune.extend(&dirty[first..]);
        summarized.into_iter().for_each(cards::clear_summary);
        dirty
    }

    /// Complete only right after `take_dirty`.
    pub fn immune_cards(&self) -> Vec<Card> {
        self.immune.iter().copied().collect()
    }
}

fn take_dirty_of(objects: &[LargeObject], dirty: &mut Vec<Card>, summarized: &mut Vec<Block>) {
    for object in objects.iter().filter(|object| object.has_references) {
        for block in Block::covering(object.pages.clone()).filter(|&block| cards::is_summarized(block)) {
            let pages = object.pages.start.max(block.start())..object.pages.end.min(block.range().end);
            cards::take_dirty(pages, |card| dirty.push(Card::new(card, object.reference())));
            summarized.push(block);
        }
    }
}
