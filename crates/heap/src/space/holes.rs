//! Bump allocation into the gaps that sweeping leaves between old objects.
//!
//! A block's narrow holes are chained through their first words and go to one allocator. Wide holes go out singly,
//! and are cut at bitmap words. So no two allocators ever write the same word of a bitmap.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::Ref;

use super::extents::Extents;
use super::pool::Span;
use crate::memory::{self, KIB};
use crate::object::Header;
use crate::tables::bitmap::WORD_SPAN;

/// Smaller gaps wait for a neighbour to die.
pub const NARROWEST_HOLE: usize = 48;
const WIDE_HOLE: usize = 2 * KIB;
/// A larger object that misses the current narrow hole does not go looking through the next ones.
const SMALL_OBJECT: usize = 160;

/// Free memory that is being handed out in address order.
#[derive(Default, Clone, Copy)]
pub struct Cursor {
    pub top: usize,
    pub limit: usize,
    pub zeroed: bool,
}

impl Cursor {
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.limit - self.top
    }

    #[inline(always)]
    pub fn bump(&mut self, bytes: usize) -> usize {
        self.top += bytes;
        self.top - bytes
    }

    /// Takes up to `bytes`.
    pub fn carve(&mut self, bytes: usize) -> Span {
        let start = self.bump(bytes.min(self.room()));
        Span { range: start..self.top, zeroed: self.zeroed }
    }
}

impl From<Span> for Cursor {
    fn from(span: Span) -> Cursor {
        Cursor { top: span.range.start, limit: span.range.end, zeroed: span.zeroed }
    }
}

/// The narrow holes of one block.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    first: Ref,
    bytes: usize,
}

impl Chain {
    /// Links the holes, which are in address order.
    pub fn link(holes: &[Range<usize>]) -> Chain {
        holes.iter().rev().fold(Chain::default(), |next, hole| {
            Header::cell(hole.start).store((hole.len() as u64) << 32 | u64::from(next.first.0), Relaxed);
            Chain { first: Ref::from_address(hole.start), bytes: next.bytes + hole.len() }
        })
    }

    #[inline]
    fn pop(&mut self) -> Option<Cursor> {
        let top = (!self.first.is_null()).then(|| self.first.address())?;
        let link = Header::cell(top).load(Relaxed);
        self.first = Ref(link as u32);
        (0..4).for_each(|line| memory::prefetch(self.first.address() + 64 * line));
        Some(Cursor { top, limit: top + (link >> 32) as usize, zeroed: false })
    }
}

/// The part of a gap that makes a wide hole, if any.
pub fn wide_part(gap: &Range<usize>) -> Option<Range<usize>> {
    let aligned = gap.start.next_multiple_of(WORD_SPAN)..gap.end / WORD_SPAN * WORD_SPAN;
    (aligned.len() >= WIDE_HOLE).then_some(aligned)
}

/// The holes of one area that no allocator has taken.
#[derive(Default)]
pub struct Holes {
    chains: Vec<Chain>,
    chained_bytes: usize,
    wide: Extents,
}

impl Holes {
    pub fn bytes(&self) -> usize {
        self.chained_bytes + self.wide.bytes()
    }

    pub fn widest(&self) -> usize {
        self.wide.longest()
    }

    pub fn add_chain(&mut self, chain: Chain) {
        if chain.bytes > 0 {
            self.chained_bytes += chain.bytes;
            self.chains.push(chain);
        }
    }

    /// Keeps the wide part of the gap, if it has one.
    pub fn add_wide(&mut self, gap: Range<usize>) {
        if let Some(hole) = wide_part(&gap) {
            self.wide.insert(hole);
        }
    }

    /// Finds the allocator more room: a chain if `bytes` is small, or else a hole that fits.
    pub fn supply(&mut self, allocator: &mut HoleAllocator, bytes: usize) -> bool {
        if bytes <= SMALL_OBJECT
            && let Some(chain) = self.chains.pop()
        {
            self.chained_bytes -= chain.bytes;
            allocator.chain = chain;
            return true;
        }
        let Some(range) = self.wide.take_whole(bytes) else { return false };
        self.install(allocator, bytes, Span { range, zeroed: false });
        true
    }

    /// Gives the allocator a span that fits `bytes`, and keeps what is left of the one that it replaces.
    pub fn install(&mut self, allocator: &mut HoleAllocator, bytes: usize, span: Span) {
        let cursor = if bytes <= SMALL_OBJECT { &mut allocator.current } else { &mut allocator.overflow };
        let rest = std::mem::replace(cursor, span.into());
        self.add_wide(rest.top..rest.limit);
    }
}

#[derive(Default)]
pub struct HoleAllocator {
    pub current: Cursor,
    overflow: Cursor,
    chain: Chain,
}

impl HoleAllocator {
    /// A cursor with room for `bytes`, unless the allocator needs to be supplied.
    #[inline]
    pub fn cursor_for(&mut self, bytes: usize) -> Option<&mut Cursor> {
        while self.current.room() < bytes {
            if bytes > SMALL_OBJECT {
                return (self.overflow.room() >= bytes).then_some(&mut self.overflow);
            }
            self.current = self.chain.pop()?;
        }
        Some(&mut self.current)
    }
}
