//! Copying, comparing and hashing arrays.

use dexel_abi::Ref;
use dexel_abi::memory::HEAP_BASE;
use dexel_abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, ShapeKind};
use dexel_ir::Routine;

use super::{answer, bytes, source, target};
use crate::{Handle, Thread, vm};

/// A longer range would hold off a pause, so the method splits it first.
const LONGEST_SORT: i32 = 1 << 16;

/// Moves `size` bytes, which are at least one `T` and at most two.
///
/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
unsafe fn move_ends<T>(from: usize, to: usize, size: usize) {
    let last = size - size_of::<T>();
    // SAFETY: both ends lie within the caller's ranges, and are read before either is written.
    unsafe {
        let ends = ((from as *const T).read_unaligned(), ((from + last) as *const T).read_unaligned());
        (to as *mut T).write_unaligned(ends.0);
        ((to + last) as *mut T).write_unaligned(ends.1);
    }
}

/// Reads single bytes. A short source has often just been written piece by piece, and a load that spans two stores
/// waits for both to retire.
///
/// # Safety
/// The two bytes must be readable.
#[inline(always)]
unsafe fn gather_pair(from: usize) -> u32 {
    // SAFETY: that is the caller's promise.
    unsafe {
        u32::from((from as *const u8).read_volatile()) | u32::from(((from + 1) as *const u8).read_volatile()) << 8
    }
}

/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
unsafe fn move_bytes(from: usize, to: usize, size: usize) {
    // SAFETY: each size is within its function's range.
    unsafe {
        match size {
            33.. => std::ptr::copy(from as *const u8, to as *mut u8, size),
            16.. => move_ends::<u128>(from, to, size),
            9.. => move_ends::<u64>(from, to, size),
            5.. => {
                let (first, last) = (
                    gather_pair(from) | gather_pair(from + 2) << 16,
                    gather_pair(from + size - 4) | gather_pair(from + size - 2) << 16,
                );
                (to as *mut u32).write_unaligned(first);
                ((to + size - 4) as *mut u32).write_unaligned(last);
            }
            2.. => {
                let (first, last) = (gather_pair(from), gather_pair(from + size - 2));
                (to as *mut u16).write_unaligned(first as u16);
                ((to + size - 2) as *mut u16).write_unaligned(last as u16);
            }
            1 => move_ends::<u8>(from, to, 1),
            0 => {}
        }
    }
}

/// Each array is a `byte[]` or null.
pub(super) extern "C" fn copy_bytes(from: Ref, from_start: u32, to: Ref, to_start: u32, count: u32) -> u64 {
    let first = |array: Ref, start: u32| {
        let length = (array.address() + ARRAY_LENGTH_OFFSET) as *const u32;
        // SAFETY: it is an array.
        let fits = !array.is_null() && u64::from(start) + u64::from(count) <= unsafe { *length }.into();
        fits.then_some(array.address() + ARRAY_DATA_OFFSET + start as usize)
    };
    let (Some(from), Some(to)) = (first(from, from_start), first(to, to_start)) else { return Routine::DECLINED };
    // SAFETY: both ranges are inside their arrays.
    unsafe { move_bytes(from, to, count as usize) };
    0
}

/// Most copies are short and between arrays of one class; they take no further call.
pub(super) extern "C" fn copy(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32) -> u64 {
    let (source, target) = (Handle::of_slot(&from), Handle::of_slot(&to));
    if !from.is_null() && !to.is_null() && source.class().id() == target.class().id() {
        let shape = &source.class().header.shape;
        let (first, place, length) = (from_start as u32 as usize, to_start as u32 as usize, count as u32 as usize);
        let needs_no_barrier = shape.kind == ShapeKind::PrimitiveArray
            || shape.kind == ShapeKind::ReferenceArray && vm().heap.is_young(to);
        if needs_no_barrier && first + length <= source.length() && place + length <= target.length() {
            let shift = shape.element_shift;
            let (from, to) = (source.data_address() + (first << shift), target.data_address() + (place << shift));
            // SAFETY: both ranges are inside their arrays.
            unsafe { move_bytes(from, to, length << shift) };
            return 0;
        }
    }
    copy_any(from, from_start, to, to_start, count)
}

#[inline(never)]
extern "C" fn copy_any(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32) -> u64 {
    answer(|| {
        let (source, target) = (Handle::of_slot(&from).non_null()?, Handle::of_slot(&to).non_null()?);
        let (given, wanted) = (source.class(), target.class());
        if (from_start | to_start | count) < 0 || !given.is_array() || !wanted.is_array() {
            return None;
        }
        let (from_start, to_start, count) = (from_start as usize, to_start as usize, count as usize);
        if from_start + count > source.length() || to_start + count > target.length() {
            return None;
        }
        let shift = given.header.shape.element_shift;
        let (from_address, to_address) =
            (source.data_address() + (from_start << shift), target.data_address() + (to_start << shift));
        if given != wanted && !given.is_subtype_of(wanted) {
            return copy_checked(from, from_start, target, to_address, count);
        }
        if given.header.shape.kind == ShapeKind::ReferenceArray {
            vm().heap.before_store_range(&Thread::current()?.header.heap, to_address, count);
        }
        // SAFETY: both ranges are inside their arrays.
        unsafe { std::ptr::copy(from_address as *const u8, to_address as *mut u8, count << shift) };
        Some(0)
    })
}

/// Copies between different arrays up to the first element that does not fit, which the method would copy too.
#[inline(never)]
fn copy_checked(from: Ref, start: usize, target: Handle, to_address: usize, count: usize) -> Option<i32> {
    let (given, wanted) = (Handle::of_slot(&from).class().component()?, target.class().component()?);
    if given.is_primitive() || wanted.is_primitive() {
        return None;
    }
    vm().heap.before_store_range(&Thread::current()?.header.heap, to_address, count);
    for (index, &element) in source::<Ref>(from, start as i32, count as i32)?.iter().enumerate() {
        (element.is_null() || Handle::of_slot(&element).is_instance_of(wanted)).then_some(())?;
        // SAFETY: the caller has checked the range.
        unsafe { (to_address as *mut Ref).add(index).write(element) };
    }
    Some(0)
}

pub(super) extern "C" fn equal(a: Ref, b: Ref) -> u64 {
    let is_same = |a: &[u8], b: &[u8]| {
        // SAFETY: they are whole arrays.
        a.len() == b.len() && if a.len() > 32 { a == b } else { unsafe { common_start(a, b) == a.len() } }
    };
    answer(|| Some((a == b || (!a.is_null() && !b.is_null() && is_same(bytes(a)?, bytes(b)?))).into()))
}

/// As [`common_prefix`], with no loop for the last bytes: an object is padded to whole words.
///
/// # Safety
/// Each slice must start where the elements of an array do.
#[inline]
pub(super) unsafe fn common_start(a: &[u8], b: &[u8]) -> usize {
    let (length, mut same) = (a.len().min(b.len()), 0);
    while same < length {
        // SAFETY: the word starts within both arrays.
        let difference =
            unsafe { *((a.as_ptr() as usize + same) as *const u64) ^ *((b.as_ptr() as usize + same) as *const u64) };
        if difference != 0 {
            return length.min(same + difference.trailing_zeros() as usize / 8);
        }
        same += 8;
    }
    length
}

/// Sorting in parallel is left to the method.
pub(super) extern "C" fn sort<T: Ord>(sorter: Ref, array: Ref, _depth: i32, start: i32, end: i32) -> u64 {
    answer(|| {
        let count = end.checked_sub(start).filter(|&count| count <= LONGEST_SORT && sorter.is_null())?;
        target::<T>(array, start, count, &[])?.sort_unstable();
        Some(0)
    })
}

/// The length of the common start of two slices.
#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut same = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return same + difference.trailing_zeros() as usize / 8;
        }
        same += 8;
    }
    same + a[same..].iter().zip(&b[same..]).take_while(|(a, b)| a == b).count()
}

pub(super) extern "C" fn mismatch(a: Ref, a_offset: usize, b: Ref, b_offset: usize, count: i32, shift: u32) -> u64 {
    let size = (count.max(0) as usize) << shift;
    let view = |base: Ref, offset: usize| {
        let address = if base.address() == HEAP_BASE { offset } else { base.address() + offset };
        // SAFETY: like `Unsafe`, the method trusts its callers, which are all in the JDK.
        unsafe { std::slice::from_raw_parts(address as *const u8, size) }
    };
    let same = if size == 0 { 0 } else { common_prefix(view(a, a_offset), view(b, b_offset)) };
    answer(|| Some(if same == size { -1 } else { (same >> shift) as i32 }))
}

/// Multiplies by 31 and adds, for each element. Eight at a time, the products do not wait for each other.
#[inline]
pub(super) fn polynomial<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
    const POWERS: [i32; 9] = {
        let (mut powers, mut index) = ([1i32; 9], 8);
        while index > 0 {
            powers[index - 1] = powers[index].wrapping_mul(31);
            index -= 1;
        }
        powers
    };
    let (chunks, rest) = elements.as_chunks::<8>();
    let mut hash = start;
    for chunk in chunks {
        let mut terms = 0i32;
        for index in 0..8 {
            terms = terms.wrapping_add(POWERS[index + 1].wrapping_mul(chunk[index].into()));
        }
        hash = hash.wrapping_mul(POWERS[0]).wrapping_add(terms);
    }
    rest.iter().fold(hash, |hash, &element| hash.wrapping_mul(31).wrapping_add(element.into()))
}

/// `kind` is the element's type, numbered as for the `newarray` instruction, with `boolean` for an unsigned byte.
pub(super) extern "C" fn hash(array: Ref, start: i32, count: i32, first: i32, kind: i32) -> u64 {
    answer(|| match kind {
        4 => Some(polynomial::<u8>(first, source(array, start, count)?)),
        5 => Some(polynomial::<u16>(first, source(array, start, count)?)),
        8 => Some(polynomial::<i8>(first, source(array, start, count)?)),
        9 => Some(polynomial::<i16>(first, source(array, start, count)?)),
        10 => Some(polynomial::<i32>(first, source(array, start, count)?)),
        _ => None,
    })
}
