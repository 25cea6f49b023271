//! Sets of positions. A set stores only the words from its first position to its last, so most take one word.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Default)]
pub struct Set {
    /// The number of its first word in a set of all positions.
    first: u32,
    len: u32,
    /// Where its words are in [`Sets`].
    at: u32,
}

impl Set {
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The words that it covers in a set of all positions.
    #[inline]
    pub fn words(self) -> std::ops::Range<usize> {
        self.first as usize..(self.first + self.len) as usize
    }
}

#[derive(Default)]
pub struct Sets(Vec<u64>);

#[inline]
pub fn contains(words: &[u64], position: u32) -> bool {
    words[position as usize / 64] >> (position % 64) & 1 != 0
}

#[inline]
pub fn insert(words: &mut [u64], positions: RangeInclusive<u32>) {
    let (start, end) = positions.into_inner();
    let (first, last) = (start as usize / 64, end as usize / 64);
    let (head, tail) = (u64::MAX << (start % 64), u64::MAX >> (63 - end % 64));
    if first == last {
        words[first] |= head & tail;
    } else {
        words[first] |= head;
        words[first + 1..last].fill(u64::MAX);
        words[last] |= tail;
    }
}

impl Sets {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn get(&self, set: Set) -> &[u64] {
        &self.0[set.at as usize..][..set.len as usize]
    }

    #[inline]
    fn allocate(&mut self, first: u32, end: u32) -> Set {
        let set = Set { first, len: end - first, at: self.0.len() as u32 };
        self.0.resize(self.0.len() + set.len as usize, 0);
        set
    }

    #[inline]
    pub fn range(&mut self, start: u32, end: u32) -> Set {
        if start / 64 == end / 64 {
            self.0.push(u64::MAX << (start % 64) & u64::MAX >> (63 - end % 64));
            return Set { first: start / 64, len: 1, at: self.0.len() as u32 - 1 };
        }
        let set = self.allocate(start / 64, end / 64 + 1);
        insert(&mut self.0[set.at as usize..], start % 64..=end - set.first * 64);
        set
    }

    /// Moves the words that hold `start..=end` out of a set of all positions, which is left empty.
    pub fn take(&mut self, all: &mut [u64], start: u32, end: u32) -> Set {
        let set = Set { first: start / 64, len: end / 64 + 1 - start / 64, at: self.0.len() as u32 };
        self.0.extend(all[set.words()].iter_mut().map(std::mem::take));
        set
    }

    pub fn has(&self, set: Set, position: u32) -> bool {
        set.words().contains(&(position as usize / 64)) && contains(self.get(set), position - set.first * 64)
    }

    pub fn size(&self, set: Set) -> u32 {
        self.get(set).iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn overlap(&self, a: Set, b: Set) -> bool {
        let word = |set: Set, number: u32| self.0[(set.at + number - set.first) as usize];
        (a.first.max(b.first)..(a.first + a.len).min(b.first + b.len))
            .any(|number| word(a, number) & word(b, number) != 0)
    }

    /// Neither operand may be used afterwards.
    pub fn union(&mut self, a: Set, b: Set) -> Set {
        let (larger, smaller) = if a.len >= b.len { (a, b) } else { (b, a) };
        if smaller.is_empty() {
            return larger;
        }
        let (first, end) = (a.first.min(b.first), (a.first + a.len).max(b.first + b.len));
        let result = if end - first == larger.len { larger } else { self.allocate(first, end) };
        for part in [larger, smaller].into_iter().filter(|part| part.at != result.at) {
            for word in 0..part.len {
                self.0[(result.at + part.first - first + word) as usize] |= self.0[(part.at + word) as usize];
            }
        }
        result
    }
}
