//! Who owns which memory, and how much is in use. One lock guards it all, and is never held across a safepoint.

mod extents;
pub mod holes;
pub mod large;
pub mod pool;

use std::ops::Range;

use dexel_abi::memory::card;

use self::holes::{Cursor, HoleAllocator, Holes};
use self::large::LargeSpace;
use self::pool::{Pool, Span};
use crate::Placement;
use crate::memory::{BLOCK, IMAGE_AREA, MIB, PAGE};
use crate::object::Census;
use crate::tables::blocks::{Block, State};
use crate::tables::cards;

/// The space that an allocation goes to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Destination {
    Eden,
    Holes(Placement),
    Large { placement: Placement, young: bool, has_references: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub destination: Destination,
    pub bytes: usize,
}

pub struct Spaces {
    has_young_pauses: bool,
    pub pool: Pool,
    pub large: LargeSpace,
    /// In the order of allocation.
    pub eden: Vec<Block>,
    pub survivors: Vec<Block>,
    eden_cursor: Cursor,
    /// By placement.
    pub holes: [Holes; 2],
    allocators: [HoleAllocator; 2],
    /// Allocators for promotion, kept between pauses.
    pub promoters: Vec<HoleAllocator>,
    pub image_end: usize,
    block_bytes: usize,
    pub young: Census,
    /// Of old and fixed blocks.
    pub old: Census,
    pub immune_bytes: usize,
    /// Mutators may take memory while this is positive. Then the plan wants to collect.
    pub allowance: isize,
    /// Free blocks that should be backed by the time of the next pause, beyond those that eden will take.
    pub copy_room: usize,
    pub warmer_dismissed: bool,
    /// Mutators may not grow the footprint past this.
    pub limit: usize,
    /// All that mutators have ever taken.
    pub allocated: usize,
}

impl Spaces {
    pub fn new(has_young_pauses: bool, allowance: usize, limit: usize) -> Spaces {
        Spaces {
            has_young_pauses,
            pool: Pool::new(),
            large: LargeSpace::default(),
            eden: Vec::new(),
            survivors: Vec::new(),
            eden_cursor: Cursor::default(),
            holes: Default::default(),
            allocators: Default::default(),
            promoters: Vec::new(),
            image_end: IMAGE_AREA.start,
            block_bytes: 0,
            young: Census::default(),
            old: Census::default(),
            immune_bytes: 0,
            allowance: allowance as isize,
            copy_room: 0,
            warmer_dismissed: false,
            limit,
            allocated: 0,
        }
    }

    /// Memory that is not free.
    pub fn footprint(&self) -> usize {
        self.block_bytes + self.large.bytes()
    }

    pub fn hole_bytes(&self) -> usize {
        self.holes.iter().map(Holes::bytes).sum()
    }

    /// Memory that it may take a collection of the old space to free. A dead old object can hold an aged large one.
    pub fn old_occupancy(&self) -> usize {
        let young_blocks = if self.has_young_pauses { self.eden.len() + self.survivors.len() } else { 0 };
        self.footprint() - young_blocks * BLOCK - self.large.new_bytes() - self.hole_bytes()
    }

    /// The size of all objects, dead ones included.
    pub fn used(&self) -> usize {
        self.young.bytes + self.old.bytes + self.immune_bytes + self.large.bytes()
    }

    pub fn committed(&self) -> usize {
        self.footprint() + self.pool.cached_block_bytes() + self.pool.cached_page_bytes()
    }

    /// Whether the blocks that will be needed up to the end of the next young pause are not all backed yet.
    pub fn needs_warming(&self) -> bool {
        self.copy_room > 0
            && self.pool.cached_block_bytes() < self.allowance.max(0) as usize + self.copy_room
            && self.committed() + BLOCK <= self.limit
            && self.may_take_block(Placement::Movable, 0)
    }

    /// Every block that is or was in use, in address order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        let [movable, fixed] = self.pool.block_extents();
        [IMAGE_AREA.start..self.image_end, fixed, movable].into_iter().flat_map(Block::covering)
    }

    pub fn blocks_in(&self, states: &[State]) -> Vec<Block> {
        self.blocks().filter(|block| states.contains(&block.state())).collect()
    }

    /// Takes a block whatever the limit: a collection needs room to copy into before it can free anything.
    pub fn take_block(&mut self, state: State) -> Span {
        let placement = if state == State::Fixed { Placement::Fixed } else { Placement::Movable };
        let span =
            self.pool.take_block(placement, state >= State::Eden).expect("mutators leave enough blocks to copy into");
        let block = Block::containing(span.range.start);
        block.set_state(state);
        self.block_bytes += BLOCK;
        match state {
            State::Eden => self.eden.push(block),
            State::Survivor => self.survivors.push(block),
            _ => {}
        }
        cards::fill(block.range(), if state >= State::Eden { card::QUIET } else { card::CLEAN });
        span
    }

    /// Frees a block that has no start or mark bits.
    pub fn free_block(&mut self, block: Block) {
        block.set_state(State::Free);
        self.block_bytes -= BLOCK;
        self.pool.put_block(block);
    }

    /// Gives the allocator a hole or a block for `bytes`, whatever the limit.
    pub fn supply_promoter(&mut self, allocator: &mut HoleAllocator, bytes: usize) {
        let movable = Placement::Movable as usize;
        if !self.holes[movable].supply(allocator, bytes) {
            let block = self.take_block(State::Old);
            self.holes[movable].install(allocator, bytes, block);
        }
    }

    /// Forgets all holes, before sweeping or compacting finds them again.
    pub fn drop_holes(&mut self) {
        self.holes = Default::default();
        self.allocators = Default::default();
        self.promoters.clear();
    }

    /// Empties the lists of young blocks, and gives eden's and the survivors'.
    pub fn take_young_blocks(&mut self) -> (Vec<Block>, Vec<Block>) {
        self.eden_cursor = Cursor::default();
        (std::mem::take(&mut self.eden), std::mem::take(&mut self.survivors))
    }

    /// Addresses that must stay free for copying the young space, with the waste at the ends of blocks.
    fn copy_reserve(&self) -> usize {
        2 * (self.eden.len() + self.survivors.len()) * BLOCK + 16 * MIB
    }

    fn may_take_block(&self, placement: Placement, slack: usize) -> bool {
        let reserve = if placement == Placement::Movable { self.copy_reserve() } else { 0 };
        self.footprint() + BLOCK + slack <= self.limit && self.pool.block_room(placement) >= BLOCK + reserve
    }

    /// Whether the request is sure to fit, with `slack` bytes to spare.
    pub fn has_room(&self, Request { destination, bytes }: Request, slack: usize) -> bool {
        match destination {
            Destination::Eden => self.may_take_block(Placement::Movable, slack),
            Destination::Holes(placement) => {
                let holes = &self.holes[placement as usize];
                holes.widest() >= bytes && holes.bytes() >= slack || self.may_take_block(placement, slack)
            }
            Destination::Large { placement, .. } => {
                let pages = bytes.next_multiple_of(PAGE);
                self.footprint() + pages + slack <= self.limit
                    && self.pool.has_pages(pages, placement, self.copy_reserve())
            }
        }
    }

    /// Gives a mutator at least the bytes of the request and at most `wanted`, unless it is time to collect.
    pub fn allocate(&mut self, request: Request, wanted: usize) -> Option<Span> {
        if self.allowance <= 0 {
            return None;
        }
        let span = match request.destination {
            Destination::Eden => {
                if self.eden_cursor.room() < request.bytes {
                    self.eden_cursor = self.has_room(request, 0).then(|| self.take_block(State::Eden))?.into();
                }
                self.eden_cursor.carve(wanted)
            }
            Destination::Holes(placement) => self.hole_for(request.bytes, placement)?.carve(wanted),
            Destination::Large { placement, young, has_references } => {
                let pages = self.has_room(request, 0).then(|| request.bytes.next_multiple_of(PAGE))?;
                let span = self.pool.take_pages(pages, placement)?;
                self.large.add(span.range.clone(), has_references, young);
                span
            }
        };
        if let Some(census) = self.census_at(&span.range) {
            census.bytes += span.range.len();
        }
        self.allowance -= span.range.len() as isize;
        self.allocated += span.range.len();
        Some(span)
    }

    /// Accounts for a span that a mutator has finished with.
    pub fn retire(&mut self, span: &Range<usize>, filled: Census) {
        if let Some(census) = self.census_at(span) {
            census.objects += filled.objects;
            census.bytes -= span.len() - filled.bytes;
        }
    }

    fn census_at(&mut self, span: &Range<usize>) -> Option<&mut Census> {
        match Block::containing(span.start).state() {
            State::Eden => Some(&mut self.young),
            State::Old | State::Fixed => Some(&mut self.old),
            _ => None,
        }
    }

    fn hole_for(&mut self, bytes: usize, placement: Placement) -> Option<&mut Cursor> {
        let area = placement as usize;
        while self.allocators[area].cursor_for(bytes).is_none() {
            if !self.holes[area].supply(&mut self.allocators[area], bytes) {
                let state = if placement == Placement::Fixed { State::Fixed } else { State::Old };
                let block = self.may_take_block(placement, 0).then(|| self.take_block(state))?;
                self.holes[area].install(&mut self.allocators[area], bytes, block);
            }
        }
        self.allocators[area].cursor_for(bytes)
    }
}
