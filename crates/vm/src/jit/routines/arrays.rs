//! Copying, comparing and hashing arrays.

use dexel_abi::Ref;
use dexel_abi::memory::HEAP_BASE;
use dexel_abi::object::ShapeKind;

use super::{answer, bytes, source};
use crate::{Handle, Thread, vm};

pub(super) extern "C" fn copy(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32) -> u64 {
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
    answer(|| Some((a == b || (!a.is_null() && !b.is_null() && bytes(a)? == bytes(b)?)).into()))
}

/// The length of the common start of two slices.
#[inline]
pub(super) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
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
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(element.into());
    let (chunks, rest) = elements.as_chunks::<8>();
    let hash = chunks.iter().fold(start, |hash, chunk| {
        let terms =
            (0..8).rev().zip(chunk).map(|(power, &element)| 31i32.wrapping_pow(power).wrapping_mul(element.into()));
        hash.wrapping_mul(31i32.wrapping_pow(8)).wrapping_add(terms.fold(0, i32::wrapping_add))
    });
    rest.iter().fold(hash, step)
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
