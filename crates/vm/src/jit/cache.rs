//! The memory that holds compiled code, and the way from a pc to its code.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use dexel_abi::memory::{BASELINE_CODE, OPTIMIZED_CODE};
use dexel_codegen::optimizing::CODE_ALIGNMENT;
use dexel_codegen::{Relocation, relocate};
use parking_lot::Mutex;

use super::code::{Code, OPTIMIZED};
use super::{cells, options, precompiled};
use crate::os;

const BASELINE_ALIGNMENT: usize = 16;
const DEFAULT_SIZE: usize = 240 << 20;

/// An address range, filled from its start, whose gaps are reused first.
struct Space {
    unused: Range<usize>,
    /// Lengths by address. No two touch.
    gaps: BTreeMap<usize, usize>,
    alignment: usize,
}

impl Space {
    const fn new(unused: Range<usize>, alignment: usize) -> Space {
        Space { unused, gaps: BTreeMap::new(), alignment }
    }

    fn take(&mut self, size: usize) -> Option<usize> {
        let Some((&start, &length)) = self.gaps.iter().find(|gap| *gap.1 >= size) else {
            self.unused.start = Some(self.unused.start + size).filter(|&end| end <= self.unused.end)?;
            return Some(self.unused.start - size);
        };
        self.gaps.remove(&start);
        if length > size {
            self.gaps.insert(start + size, length - size);
        }
        Some(start)
    }

    fn give_back(&mut self, mut range: Range<usize>) {
        range.end += self.gaps.remove(&range.end).unwrap_or(0);
        if let Some((&start, _)) = self.gaps.range(..range.start).next_back().filter(|gap| gap.0 + gap.1 == range.start)
        {
            range.start = start;
        }
        self.gaps.insert(range.start, range.len());
    }
}

static SPACES: Mutex<[Space; 2]> = Mutex::new([
    Space::new(BASELINE_CODE, BASELINE_ALIGNMENT),
    Space::new(OPTIMIZED_CODE.start..cells::AREA.start, CODE_ALIGNMENT),
]);
static USED: AtomicUsize = AtomicUsize::new(0);
static MOST_USED: AtomicUsize = AtomicUsize::new(0);
/// The address of a table with the owner of each [`CODE_ALIGNMENT`] bytes of optimized code.
static OWNERS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn start() -> Result<(), String> {
    let size = OPTIMIZED_CODE.len() / CODE_ALIGNMENT * size_of::<usize>();
    let table = os::map_anywhere(size).map_err(|error| format!("cannot reserve the code cache: {error}"))?;
    OWNERS.store(table, Ordering::Relaxed);
    Ok(())
}

pub fn capacity() -> usize {
    options().code_cache_size.unwrap_or(DEFAULT_SIZE)
}

/// Bytes in use now, and the most that ever were.
pub fn usage() -> (usize, usize) {
    (USED.load(Ordering::Relaxed), MOST_USED.load(Ordering::Relaxed))
}

/// Copies code into the cache, unless that is full.
pub(super) fn place(level: u8, code: &[u8], relocations: &[Relocation]) -> Option<Range<usize>> {
    let mut spaces = SPACES.lock();
    let space = &mut spaces[usize::from(level == OPTIMIZED)];
    let size = code.len().next_multiple_of(space.alignment);
    let used = Some(usage().0 + size).filter(|&used| used <= capacity())?;
    let start = space.take(size)?;
    USED.store(used, Ordering::Relaxed);
    MOST_USED.fetch_max(used, Ordering::Relaxed);
    drop(spaces);
    // SAFETY: the range is mapped, and nothing else uses it until it is given back.
    let memory = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, code.len()) };
    memory.copy_from_slice(code);
    relocate(memory, relocations, start);
    Some(start..start + code.len())
}

/// The address after the last optimized code.
pub(super) fn optimized_end() -> usize {
    SPACES.lock()[1].unused.start
}

/// Leaves what is below `end` to an image.
pub(super) fn skip_optimized_to(end: usize) {
    SPACES.lock()[1].unused.start = end;
}

/// No thread may run in the range, or be able to enter it.
pub(super) fn release(addresses: &Range<usize>) {
    let mut spaces = SPACES.lock();
    let space = &mut spaces[usize::from(OPTIMIZED_CODE.contains(&addresses.start))];
    let size = addresses.len().next_multiple_of(space.alignment);
    space.give_back(addresses.start..addresses.start + size);
    USED.fetch_sub(size, Ordering::Relaxed);
}

fn owner(pc: usize) -> &'static AtomicPtr<Code> {
    assert!(OPTIMIZED_CODE.contains(&pc));
    let table = OWNERS.load(Ordering::Relaxed) as *const AtomicPtr<Code>;
    // SAFETY: the table is zeroed memory with an entry for every such pc, and is never unmapped.
    unsafe { &*table.add((pc - OPTIMIZED_CODE.start) / CODE_ALIGNMENT) }
}

/// Lets [`running_at`] find optimized code, which must then stay where it is until its range is released.
pub(super) fn register(code: &Code) {
    for pc in code.addresses.clone().step_by(CODE_ALIGNMENT) {
        owner(pc).store(std::ptr::from_ref(code).cast_mut(), Ordering::Release);
    }
}

/// The optimized code that some frame runs at `pc`. It lasts for as long as that frame.
#[inline]
pub(super) fn running_at<'a>(pc: usize) -> &'a Code {
    if precompiled::holds(pc) && owner(pc).load(Ordering::Acquire).is_null() {
        precompiled::code_at(pc);
    }
    // SAFETY: code is registered before it runs, and is dropped only after a pause has found no frame in it.
    unsafe { &*owner(pc).load(Ordering::Acquire) }
}

#[cfg(test)]
mod tests {
    use super::Space;

    #[test]
    fn neighbouring_gaps_join_and_are_used_first() {
        let mut space = Space::new(0..100, 1);
        let starts = [30, 30, 30].map(|size| space.take(size));
        assert_eq!((starts, space.take(30)), ([Some(0), Some(30), Some(60)], None));
        [0..30, 60..90, 30..60].into_iter().for_each(|range| space.give_back(range));
        assert_eq!([85, 5, 10, 1].map(|size| space.take(size)), [Some(0), Some(85), Some(90), None]);
    }
}
