//! Bitmaps with a bit for each granule. One word covers one card.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use dexel_abi::memory::HEAP_BASE;

use crate::memory::{self, BLOCK, GRANULE, PAGE};

/// The bytes of heap that one word covers.
pub const WORD_SPAN: usize = 64 * GRANULE;

#[derive(Clone, Copy)]
pub struct Bitmap(usize);

/// The first granule of every object outside the young space. With it, old blocks need not be walkable.
pub const STARTS: Bitmap = Bitmap(memory::STARTS_BITMAP);
/// Every granule of every marked object, so that sweeping and compacting read no dead object. Clear between
/// collections.
pub const MARKS: Bitmap = Bitmap(memory::MARKS_BITMAP);
pub const VERIFIED: Bitmap = Bitmap(memory::VERIFIER_BITMAP);

#[inline(always)]
fn bit_index(address: usize) -> usize {
    (address - HEAP_BASE) / GRANULE % 64
}

/// The bits of the granules before `address` in its word.
#[inline(always)]
pub fn bits_below(address: usize) -> u64 {
    (1 << bit_index(address)) - 1
}

/// The addresses for which `bits`, the word that starts at `base`, has a bit.
#[inline(always)]
pub fn addresses_in(base: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(base + index as usize * GRANULE)
    })
}

impl Bitmap {
    #[inline(always)]
    fn word_address(self, address: usize) -> usize {
        self.0 + (address - HEAP_BASE) / WORD_SPAN * size_of::<u64>()
    }

    #[inline(always)]
    fn cell(self, address: usize) -> &'static AtomicU64 {
        // SAFETY: the bitmap covers the whole heap span and stays mapped.
        unsafe { AtomicU64::from_ptr(self.word_address(address) as *mut u64) }
    }

    #[inline(always)]
    pub fn word(self, address: usize) -> u64 {
        self.cell(address).load(Acquire)
    }

    #[inline(always)]
    pub fn set_word(self, address: usize, bits: u64) {
        self.cell(address).store(bits, Release);
    }

    #[inline(always)]
    pub fn prefetch(self, address: usize) {
        memory::prefetch(self.word_address(address));
    }

    #[inline(always)]
    pub fn get(self, address: usize) -> bool {
        self.word(address) >> bit_index(address) & 1 != 0
    }

    /// Sets bits in the word of `address` and gives its former value. Unless `shared`, no other thread writes the word.
    #[inline(always)]
    fn add(self, address: usize, bits: u64, shared: bool) -> u64 {
        if shared {
            return self.cell(address).fetch_or(bits, Relaxed);
        }
        let before = self.word(address);
        self.set_word(address, before | bits);
        before
    }

    #[inline(always)]
    pub fn set(self, address: usize, shared: bool) {
        self.add(address, 1 << bit_index(address), shared);
    }

    /// Sets the bits of the nonempty range, and tells whether the first was clear.
    #[inline(always)]
    pub fn claim(self, Range { start, end }: Range<usize>, shared: bool) -> bool {
        let first = bit_index(start);
        let count = (end - start) / GRANULE;
        let bits = if count < 64 { (1 << count) - 1 } else { u64::MAX };
        if self.add(start, bits << first, shared) >> first & 1 != 0 {
            return false;
        }
        if first + count > 64 {
            self.set_words(start - first * GRANULE + WORD_SPAN..end, shared);
        }
        true
    }

    /// Sets the bits of a range that starts at a word.
    #[inline]
    fn set_words(self, range: Range<usize>, shared: bool) {
        let last = range.end - range.end % WORD_SPAN;
        for word in 0..(last - range.start) / WORD_SPAN {
            self.set_word(range.start + word * WORD_SPAN, u64::MAX);
        }
        if last < range.end {
            self.add(last, bits_below(range.end), shared);
        }
    }

    /// Sets the bits of the nonempty range, some of which may be set already.
    pub fn set_range(self, range: Range<usize>) {
        let boundary = (range.start + 1).next_multiple_of(WORD_SPAN);
        if range.end < boundary {
            self.add(range.start, bits_below(range.end) & !bits_below(range.start), true);
        } else {
            self.add(range.start, !bits_below(range.start), true);
            self.set_words(boundary..range.end, true);
        }
    }

    /// Clears a range of whole words.
    pub fn clear(self, range: Range<usize>) {
        memory::fill(self.word_address(range.start)..self.word_address(range.end), 0);
    }

    pub fn populate(self, range: Range<usize>) {
        memory::populate(self.word_address(range.start)..self.word_address(range.end));
    }

    /// Gives back the pages that lie wholly within the bits of `range`, which are clear.
    pub fn discard(self, range: Range<usize>) {
        let pages = self.word_address(range.start).next_multiple_of(PAGE)..self.word_address(range.end) / PAGE * PAGE;
        if !pages.is_empty() {
            memory::discard(pages);
        }
    }

    /// The set bits of a range of whole words.
    #[inline]
    pub fn ones(self, range: Range<usize>) -> impl Iterator<Item = usize> {
        range.step_by(WORD_SPAN).flat_map(move |base| addresses_in(base, self.word(base)))
    }

    /// The maximal runs of set bits in a range of whole words.
    #[inline]
    pub fn runs(self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let end = range.end;
        let mut carry = 0;
        let mut edges = range.step_by(WORD_SPAN).flat_map(move |base| {
            let bits = self.word(base);
            addresses_in(base, bits ^ (bits << 1 | std::mem::replace(&mut carry, bits >> 63)))
        });
        std::iter::from_fn(move || Some(edges.next()?..edges.next().unwrap_or(end)))
    }
}

/// The bytes of an object that [`MARKS`] covers: all of them, unless it is too large for any block.
#[inline(always)]
pub fn marked_extent(address: usize, size: usize) -> Range<usize> {
    address..address + size.min(BLOCK)
}
