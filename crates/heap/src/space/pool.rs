//! Free blocks and pages, and the two frontiers that grow towards each other across the movable area.
//!
//! Free memory is either cached (backed, with stale contents) or vacant (unbacked, so zero). It has no start or mark
//! bits.

use std::collections::BTreeSet;
use std::ops::Range;

use super::extents::Extents;
use crate::Placement;
use crate::memory::{BLOCK, FIXED_BLOCK_AREA, FIXED_LARGE_AREA, MOVABLE_AREA};
use crate::tables::blocks::{Block, State};

/// Memory on its way to an allocator.
pub struct Span {
    pub range: Range<usize>,
    pub zeroed: bool,
}

/// The blocks of one area. Old objects get the lowest, which keeps the heap dense.
struct BlockArea {
    cached: BTreeSet<Block>,
    vacant: BTreeSet<Block>,
    /// The part of the area that has ever been used.
    extent: Range<usize>,
}

#[derive(Default)]
struct PageArea {
    cached: Extents,
    vacant: Extents,
}

pub struct Pool {
    blocks: [BlockArea; 2],
    pages: [PageArea; 2],
    /// Large objects have used the movable area from here up.
    page_frontier: usize,
}

fn placement_at(address: usize) -> Placement {
    if address < MOVABLE_AREA.start { Placement::Fixed } else { Placement::Movable }
}

impl Pool {
    pub fn new() -> Pool {
        let area = |start| BlockArea { cached: BTreeSet::new(), vacant: BTreeSet::new(), extent: start..start };
        let mut pages = <[PageArea; 2]>::default();
        pages[Placement::Fixed as usize].vacant.insert(FIXED_LARGE_AREA);
        Pool {
            blocks: [area(MOVABLE_AREA.start), area(FIXED_BLOCK_AREA.start)],
            pages,
            page_frontier: MOVABLE_AREA.end,
        }
    }

    /// The ranges in which blocks have been handed out.
    pub fn block_extents(&self) -> [Range<usize>; 2] {
        [Placement::Movable, Placement::Fixed].map(|placement| self.blocks[placement as usize].extent.clone())
    }

    pub fn cached_block_bytes(&self) -> usize {
        self.blocks[Placement::Movable as usize].cached.len() * BLOCK
    }

    pub fn cached_page_bytes(&self) -> usize {
        self.pages[Placement::Movable as usize].cached.bytes()
    }

    fn untouched(&self, placement: Placement) -> usize {
        let end = if placement == Placement::Fixed { FIXED_BLOCK_AREA.end } else { self.page_frontier };
        end - self.blocks[placement as usize].extent.end
    }

    /// How many bytes of blocks the address range still has.
    pub fn block_room(&self, placement: Placement) -> usize {
        let area = &self.blocks[placement as usize];
        (area.cached.len() + area.vacant.len()) * BLOCK + self.untouched(placement)
    }

    /// Young blocks come from the high end, so that one comparison tells most old objects from young ones.
    pub fn take_block(&mut self, placement: Placement, young: bool) -> Option<Span> {
        let cached = &mut self.blocks[placement as usize].cached;
        match if young { cached.pop_last() } else { cached.pop_first() } {
            Some(block) => Some(Span { range: block.range(), zeroed: false }),
            None => self.take_vacant_block(placement).map(|block| Span { range: block.range(), zeroed: true }),
        }
    }

    pub fn take_vacant_block(&mut self, placement: Placement) -> Option<Block> {
        let untouched = self.untouched(placement);
        let area = &mut self.blocks[placement as usize];
        area.vacant.pop_first().or_else(|| {
            (untouched >= BLOCK).then(|| {
                area.extent.end += BLOCK;
                Block::containing(area.extent.end - BLOCK)
            })
        })
    }

    pub fn put_block(&mut self, block: Block) {
        self.blocks[placement_at(block.start()) as usize].cached.insert(block);
    }

    /// Whether `take_pages` would succeed and leave `reserve` bytes of blocks.
    pub fn has_pages(&self, bytes: usize, placement: Placement, reserve: usize) -> bool {
        let area = &self.pages[placement as usize];
        let growth = bytes.next_multiple_of(BLOCK);
        area.cached.longest().max(area.vacant.longest()) >= bytes
            || placement == Placement::Movable
                && self.untouched(placement) >= growth
                && self.block_room(placement) >= growth + reserve
    }

    pub fn take_pages(&mut self, bytes: usize, placement: Placement) -> Option<Span> {
        let area = &mut self.pages[placement as usize];
        if let Some(range) = area.cached.take(bytes) {
            return Some(Span { range, zeroed: false });
        }
        if placement == Placement::Movable && area.vacant.longest() < bytes {
            let frontier = self.page_frontier - bytes.next_multiple_of(BLOCK);
            area.vacant.merge(frontier..self.page_frontier);
            self.page_frontier = frontier;
        }
        let range = area.vacant.take(bytes)?;
        Block::covering(range.clone()).for_each(|block| block.set_state(State::Large));
        Some(Span { range, zeroed: true })
    }

    pub fn put_pages(&mut self, range: Range<usize>) {
        self.pages[placement_at(range.start) as usize].cached.merge(range);
    }

    /// Withdraws some cached memory beyond what is to be kept. The caller discards it and calls `put_vacant`.
    pub fn take_surplus(&mut self, keep: Reserve) -> Option<Range<usize>> {
        for (area, keep) in self.pages.iter_mut().zip([keep.page_bytes, 0]) {
            if area.cached.bytes() > keep {
                return area.cached.take_whole(0);
            }
        }
        let cached = &mut self.blocks[Placement::Movable as usize].cached;
        let mut range = if cached.len() * BLOCK > keep.block_bytes { cached.pop_last()?.range() } else { return None };
        while cached.len() * BLOCK > keep.block_bytes && cached.last()?.range().end == range.start {
            range.start = cached.pop_last()?.start();
        }
        Some(range)
    }

    /// Takes back discarded memory. A frontier that it touches retreats, so that the other kind can use the addresses.
    pub fn put_vacant(&mut self, range: Range<usize>) {
        let placement = placement_at(range.start);
        let blocks = &mut self.blocks[placement as usize];
        if blocks.extent.contains(&range.start) {
            blocks.vacant.extend(Block::covering(range));
            while blocks.vacant.last().is_some_and(|last| last.range().end == blocks.extent.end) {
                blocks.vacant.pop_last();
                blocks.extent.end -= BLOCK;
            }
            return;
        }
        let vacant = &mut self.pages[placement as usize].vacant;
        vacant.merge(range);
        if let Some(lowest) = vacant.take_at(self.page_frontier) {
            self.page_frontier = lowest.end / BLOCK * BLOCK;
            Block::covering(lowest.start..self.page_frontier).for_each(|block| block.set_state(State::Free));
            vacant.insert(self.page_frontier..lowest.end);
        }
    }
}

/// How much cached memory to keep for the allocations to come.
#[derive(Clone, Copy, Default)]
pub struct Reserve {
    pub block_bytes: usize,
    pub page_bytes: usize,
}
