//! How the heap divides its address range, and the system calls that back it.
//!
//! ```text
//! null guard | images | fixed blocks | fixed large | blocks -->      <-- large objects | side tables
//! ```

use std::ops::Range;

use dexel_abi::memory::{FIXED_OBJECTS_END, GLOBALS, HEAP_BASE, HEAP_SPAN, NULL_GUARD, STUB_CODE, SUMMARY_SHIFT};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const PAGE: usize = 4 * KIB;
pub const HUGE_PAGE: usize = 2 * MIB;
/// Objects are aligned to this, and bitmaps have a bit for each.
pub const GRANULE: usize = 8;
/// A block has one byte of the card summary.
pub const BLOCK: usize = 1 << SUMMARY_SHIFT;

/// Where images are mapped. Objects here may serve as fixed ones.
pub const IMAGE_AREA: Range<usize> = HEAP_BASE + NULL_GUARD..HEAP_BASE + 128 * MIB;
pub const FIXED_BLOCK_AREA: Range<usize> = IMAGE_AREA.end..FIXED_OBJECTS_END - 96 * MIB;
pub const FIXED_LARGE_AREA: Range<usize> = FIXED_BLOCK_AREA.end..FIXED_OBJECTS_END;
/// Stops short of the span, so that the end of any object is still a valid reference.
pub const MOVABLE_AREA: Range<usize> = FIXED_OBJECTS_END..HEAP_BASE + HEAP_SPAN - HUGE_PAGE;

const BITMAP_SIZE: usize = HEAP_SPAN / GRANULE / 8;
pub const STARTS_BITMAP: usize = HEAP_BASE + HEAP_SPAN;
pub const MARKS_BITMAP: usize = STARTS_BITMAP + BITMAP_SIZE;
pub const VERIFIER_BITMAP: usize = MARKS_BITMAP + BITMAP_SIZE;
pub const BLOCK_STATES: usize = VERIFIER_BITMAP + BITMAP_SIZE;
pub const UNSWEPT_FLAGS: usize = BLOCK_STATES + HEAP_SPAN / BLOCK;
const TABLES_END: usize = UNSWEPT_FLAGS + HEAP_SPAN / BLOCK;

const MAPPINGS: [Range<usize>; 2] = [GLOBALS..STUB_CODE.start, IMAGE_AREA.start..TABLES_END];

/// A small program stays in small pages, at either end of the movable area.
const HUGE_AREA: Range<usize> = MOVABLE_AREA.start + HUGE_PAGE..MOVABLE_AREA.end - HUGE_PAGE;

/// Reserves the heap and its tables. Nothing is backed by memory until it is touched.
pub fn reserve() -> Result<(), String> {
    for Range { start, end } in MAPPINGS {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: MAP_FIXED_NOREPLACE leaves existing mappings alone.
        let mapped = unsafe { libc::mmap(start as _, end - start, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if mapped as usize != start {
            let error = std::io::Error::last_os_error();
            return Err(format!(
                "Could not reserve {} MiB of address space for the heap: {error}",
                (end - start) / MIB
            ));
        }
    }
    advise(HUGE_AREA, libc::MADV_HUGEPAGE);
    Ok(())
}

/// Undoes [`reserve`].
///
/// # Safety
/// Nothing may use the heap afterwards.
#[cfg(test)]
pub unsafe fn unreserve() {
    for Range { start, end } in MAPPINGS {
        // SAFETY: the caller is done with the range.
        unsafe { libc::munmap(start as _, end - start) };
    }
}

fn advise(range: Range<usize>, advice: libc::c_int) -> bool {
    // SAFETY: callers pass ranges of the heap's own mappings, and discard only what is free.
    unsafe { libc::madvise(range.start as _, range.len(), advice) == 0 }
}

/// Gives free pages back to the system. They read as zero afterwards.
pub fn discard(range: Range<usize>) {
    // Locked memory cannot be discarded.
    if !advise(range.clone(), libc::MADV_DONTNEED) {
        fill(range, 0);
    }
}

/// Backs pages without changing them.
pub fn populate(range: Range<usize>) {
    advise(range.start / PAGE * PAGE..range.end, libc::MADV_POPULATE_WRITE);
}

/// Backs untouched small pages in one system call, which is cheaper than a fault for each.
pub fn populate_small_pages(range: Range<usize>) {
    if range.len() > 2 * PAGE && !HUGE_AREA.contains(&range.start) {
        populate(range);
    }
}

/// Fills heap or table memory that no other thread is using.
#[inline]
pub fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: callers pass mapped ranges that they own.
    unsafe { std::ptr::write_bytes(range.start as *mut u8, byte, range.len()) }
}

#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address as *const i8, std::arch::x86_64::_MM_HINT_T0)
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
