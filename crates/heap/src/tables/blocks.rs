//! What each block of the address range is used for.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::Ref;
use dexel_abi::memory::HEAP_BASE;

use super::byte_at;
use crate::memory::{BLOCK, BLOCK_STATES, UNSWEPT_FLAGS};

/// The order matters: a copying collection looks only at objects whose state is at least some floor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[repr(u8)]
pub enum State {
    /// Also the block of null.
    Free,
    /// Image or zygote objects: never marked, moved or freed.
    Immune,
    Old,
    Fixed,
    /// Pages of large objects, and the gaps between them.
    Large,
    Eden,
    Survivor,
    /// Being evacuated into survivor blocks.
    Ageing,
    /// Being evacuated into the old space.
    Tenuring,
    /// The same, for a block that has been through `Ageing`.
    TenuringSurvivor,
}

impl State {
    #[inline(always)]
    pub fn of(object: Ref) -> State {
        Block::containing(object.address()).state()
    }

    #[inline(always)]
    pub fn is_condemned(self) -> bool {
        self >= State::Ageing
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Block(u32);

impl Block {
    #[inline(always)]
    pub fn containing(address: usize) -> Block {
        Block(((address - HEAP_BASE) / BLOCK) as u32)
    }

    /// The blocks that overlap `range`.
    pub fn covering(range: Range<usize>) -> impl DoubleEndedIterator<Item = Block> {
        (Block::containing(range.start).0..Block::containing(range.end + BLOCK - 1).0).map(Block)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        HEAP_BASE + self.index() * BLOCK
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start()..self.start() + BLOCK
    }

    #[inline(always)]
    pub fn state(self) -> State {
        // SAFETY: the table starts as zeros, which is `Free`, and only `set_state` writes it.
        unsafe { std::mem::transmute(byte_at(BLOCK_STATES + self.index()).load(Relaxed)) }
    }

    pub fn set_state(self, state: State) {
        byte_at(BLOCK_STATES + self.index()).store(state as u8, Relaxed);
    }

    /// Between marking and sweeping, a block's unmarked objects are dead but still have start bits.
    #[inline]
    pub fn is_unswept(self) -> bool {
        byte_at(UNSWEPT_FLAGS + self.index()).load(Relaxed) != 0
    }

    pub fn set_unswept(self, unswept: bool) {
        byte_at(UNSWEPT_FLAGS + self.index()).store(unswept.into(), Relaxed);
    }
}
