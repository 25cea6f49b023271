//! The leaf routines that optimized code calls in place of library methods. [`Routine`] gives their contract.
//!
//! They run between safepoints, so a bare reference stays valid throughout.

mod arrays;
mod base64;
mod crypto;
mod integers;
pub mod math;
mod text;

use dexel_abi::Ref;
use dexel_ir::Routine;

use crate::{Handle, Thread};

pub fn routine_address(routine: Routine) -> usize {
    let function = match routine {
        Routine::FloatRem => float_remainder as *const (),
        Routine::DoubleRem => double_remainder as _,
        Routine::Sin => math::on_bits!(math::sin),
        Routine::Cos => math::on_bits!(math::cos),
        Routine::Tan => math::on_bits!(math::tan),
        Routine::Exp => math::on_bits!(f64::exp),
        Routine::Log => math::on_bits!(f64::ln),
        Routine::Log10 => math::on_bits!(f64::log10),
        Routine::Pow => math::pow_of_bits as _,
        Routine::IsPrimitive => is_primitive as _,
        Routine::IdentityHash => identity_hash as _,
        Routine::ArrayCopy => arrays::copy as _,
        Routine::CopyBytes => arrays::copy_bytes as _,
        Routine::ArraysEqual => arrays::equal as _,
        Routine::Mismatch => arrays::mismatch as _,
        Routine::HashArray => arrays::hash as _,
        Routine::CompareLatin1 => text::compare as _,
        Routine::IndexOfLatin1 => text::index_of as _,
        Routine::IndexOfByte => text::index_of_byte as _,
        Routine::HashLatin1 => text::hash as _,
        Routine::CompareUtf16 => text::compare_wide as _,
        Routine::IndexOfChar => text::index_of_char as _,
        Routine::HashUtf16 => text::hash_wide as _,
        Routine::HasNegatives => text::has_negatives as _,
        Routine::CountPositives => text::count_positives as _,
        Routine::Inflate => text::inflate as _,
        Routine::Compress => text::compress as _,
        Routine::EncodeAscii => text::encode_ascii as _,
        Routine::MultiplyToLength => integers::multiply as _,
        Routine::SquareToLength => integers::square as _,
        Routine::MultiplyAdd => integers::multiply_add as _,
        Routine::MontgomeryMultiply => integers::montgomery_multiply as _,
        Routine::MontgomerySquare => integers::montgomery_square as _,
        Routine::SortInts => arrays::sort::<i32> as _,
        Routine::SortLongs => arrays::sort::<i64> as _,
        Routine::Base64Encode => base64::encode as _,
        Routine::Base64Decode => base64::decode as _,
        Routine::Crc32 => crypto::crc32 as _,
        Routine::Adler32 => crypto::adler32 as _,
        Routine::Sha1 => crypto::sha1 as _,
        Routine::Sha256 => crypto::sha256 as _,
        Routine::Sha512 => crypto::sha512 as _,
        Routine::GaloisHash => crypto::galois_hash as _,
        Routine::AesEncrypt => crypto::aes::<true> as _,
        Routine::AesDecrypt => crypto::aes::<false> as _,
    };
    function as usize
}

/// The word for a routine's `int` result, or for declining.
#[inline]
fn answer(work: impl FnOnce() -> Option<i32>) -> u64 {
    work().map_or(Routine::DECLINED, |result| (result as u32).into())
}

/// Elements `start..start + count` of an array of primitives seen as `T`, if it has them.
#[inline]
fn elements<T>(array: Ref, start: i32, count: i32) -> Option<*mut [T]> {
    let array = Handle::of_slot(&array).non_null()?;
    let length = (array.length() << array.class().header.shape.element_shift) / size_of::<T>();
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    let first = array.data_address() + start * size_of::<T>();
    (start + count <= length).then(|| std::ptr::slice_from_raw_parts_mut(first as *mut T, count))
}

#[inline]
fn source<'a, T>(array: Ref, start: i32, count: i32) -> Option<&'a [T]> {
    // SAFETY: the range is inside the array, which stays put until the routine returns.
    elements(array, start, count).map(|elements| unsafe { &*elements })
}

/// Declines if the array is one of the routine's `sources`.
#[inline]
fn target<'a, T>(array: Ref, start: i32, count: i32, sources: &[Ref]) -> Option<&'a mut [T]> {
    // SAFETY: as in `source`, and no other slice of this array is made.
    elements(array, start, count).filter(|_| !sources.contains(&array)).map(|elements| unsafe { &mut *elements })
}

/// All the bytes of an array of primitives.
#[inline]
fn bytes<'a>(array: Ref) -> Option<&'a [u8]> {
    let handle = Handle::of_slot(&array).non_null()?;
    source(array, 0, (handle.length() << handle.class().header.shape.element_shift).try_into().ok()?)
}

extern "C" fn float_remainder(a: u32, b: u32) -> u64 {
    (f32::from_bits(a) % f32::from_bits(b)).to_bits().into()
}

extern "C" fn double_remainder(a: u64, b: u64) -> u64 {
    (f64::from_bits(a) % f64::from_bits(b)).to_bits()
}

extern "C" fn is_primitive(mirror: Ref) -> u64 {
    Handle::of_slot(&mirror).mirrored().is_primitive().into()
}

extern "C" fn identity_hash(object: Ref) -> u64 {
    answer(|| {
        Handle::of_slot(&object).non_null().map_or(Some(0), |object| Some(Thread::current()?.identity_hash(object)))
    })
}
