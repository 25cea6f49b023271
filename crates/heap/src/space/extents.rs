//! A set of free address ranges, with merging and best fit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct Extents {
    end_by_start: BTreeMap<usize, usize>,
    by_length: BTreeSet<(usize, usize)>,
    bytes: usize,
}

impl Extents {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn longest(&self) -> usize {
        self.by_length.last().map_or(0, |&(length, _)| length)
    }

    /// Adds `range` as an extent of its own.
    pub fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.bytes += range.len();
            self.end_by_start.insert(range.start, range.end);
            self.by_length.insert((range.len(), range.start));
        }
    }

    /// Adds `range`, joined with its neighbours.
    pub fn merge(&mut self, mut range: Range<usize>) {
        if let Some((&start, _)) =
            self.end_by_start.range(..range.start).next_back().filter(|&(_, &end)| end == range.start)
        {
            self.take_at(start);
            range.start = start;
        }
        if let Some(next) = self.take_at(range.end) {
            range.end = next.end;
        }
        self.insert(range);
    }

    pub fn take_at(&mut self, start: usize) -> Option<Range<usize>> {
        let end = self.end_by_start.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        self.bytes -= end - start;
        Some(start..end)
    }

    /// Removes the shortest extent of at least `length` bytes.
    pub fn take_whole(&mut self, length: usize) -> Option<Range<usize>> {
        let &(_, start) = self.by_length.range((length, 0)..).next()?;
        self.take_at(start)
    }

    /// Removes `length` bytes from the end of the shortest extent that has them.
    pub fn take(&mut self, length: usize) -> Option<Range<usize>> {
        let whole = self.take_whole(length)?;
        self.insert(whole.start..whole.end - length);
        Some(whole.end - length..whole.end)
    }
}
