//! Searching, comparing and recoding the arrays of strings.

use dexel_abi::Ref;

use super::arrays::{common_start, polynomial};
use super::{answer, bytes, source, target};

/// Units tested at once, which the compiler turns into vector instructions.
const CHUNK: usize = 16;
/// So many bytes are searched a word at a time.
const NEAR: usize = 56;
const ONES: u64 = u64::MAX / 255;

fn position(found: Option<usize>, start: i32) -> i32 {
    found.map_or(-1, |index| start + index as i32)
}

pub(super) extern "C" fn compare(a: Ref, b: Ref) -> u64 {
    answer(|| {
        let (a, b) = (bytes(a)?, bytes(b)?);
        // SAFETY: they are whole arrays.
        let same = unsafe { common_start(a, b) };
        Some(
            a.get(same)
                .zip(b.get(same))
                .map_or(a.len() as i32 - b.len() as i32, |(&a, &b)| i32::from(a) - i32::from(b)),
        )
    })
}

pub(super) extern "C" fn index_of(text: Ref, length: i32, wanted: Ref, wanted_length: i32, start: i32) -> u64 {
    answer(|| {
        let wanted = source::<u8>(wanted, 0, wanted_length).filter(|wanted| !wanted.is_empty())?;
        let text = source::<u8>(text, start.min(length), (length - start).max(0))?;
        Some(position(memchr::memmem::find(text, wanted), start))
    })
}

pub(super) extern "C" fn index_of_byte(text: Ref, wanted: i32, start: i32, end: i32) -> u64 {
    answer(|| {
        let text = if start < end { source(text, start, end.checked_sub(start)?)? } else { &[] };
        // Most searches end within a few words, before a call of the library would have paid.
        let (first, pattern) = (text.as_ptr() as usize, ONES * u64::from(wanted as u8));
        let (mut word, mut skipped) = (first & !7, !(u64::MAX << (8 * (first & 7))));
        while word < first + text.len() && !text.is_empty() {
            if word > first + NEAR {
                return Some(position(
                    memchr::memchr(wanted as u8, &text[word - first..]),
                    start + (word - first) as i32,
                ));
            }
            // SAFETY: the word holds part of the text, and an object is made of whole words.
            let differences = (unsafe { *(word as *const u64) } ^ pattern) | skipped;
            let zeros = differences.wrapping_sub(ONES) & !differences & ONES << 7;
            if zeros != 0 {
                let index = word + zeros.trailing_zeros() as usize / 8 - first;
                return Some(position((index < text.len()).then_some(index), start));
            }
            (word, skipped) = (word + 8, 0);
        }
        Some(-1)
    })
}

pub(super) extern "C" fn hash(text: Ref) -> u64 {
    answer(|| Some(polynomial(0, bytes(text)?)))
}

fn chars<'a>(text: Ref) -> Option<&'a [u16]> {
    source(text, 0, (bytes(text)?.len() / 2) as i32)
}

pub(super) extern "C" fn compare_wide(a: Ref, b: Ref) -> u64 {
    answer(|| {
        // SAFETY: they are whole arrays.
        let (same, a, b) = (unsafe { common_start(bytes(a)?, bytes(b)?) } / 2, chars(a)?, chars(b)?);
        let first_difference = a.get(same).zip(b.get(same)).map(|(&a, &b)| i32::from(a) - i32::from(b));
        Some(first_difference.unwrap_or(a.len() as i32 - b.len() as i32))
    })
}

pub(super) extern "C" fn index_of_char(text: Ref, wanted: i32, start: i32, end: i32) -> u64 {
    answer(|| {
        let (text, wanted) = (source::<u16>(text, start, end.checked_sub(start)?)?, u16::try_from(wanted).ok()?);
        let lacks = |chunk: &&[u16; CHUNK]| !chunk.iter().fold(false, |found, &unit| found | (unit == wanted));
        let skipped = text.as_chunks::<CHUNK>().0.iter().take_while(lacks).count() * CHUNK;
        Some(position(text[skipped..].iter().position(|&unit| unit == wanted), start + skipped as i32))
    })
}

pub(super) extern "C" fn hash_wide(text: Ref) -> u64 {
    answer(|| Some(polynomial(0, chars(text)?)))
}

/// How many units at the start are below `limit`, a power of two.
#[inline]
fn count_below<T: Copy + Into<u16>>(units: &[T], limit: u16) -> usize {
    let fits = |chunk: &&[T; CHUNK]| chunk.iter().fold(0, |all, &unit| all | unit.into()) < limit;
    let whole = units.as_chunks::<CHUNK>().0.iter().take_while(fits).count() * CHUNK;
    whole + units[whole..].iter().take_while(|&&unit| unit.into() < limit).count()
}

pub(super) extern "C" fn has_negatives(text: Ref, start: i32, count: i32) -> u64 {
    answer(|| Some((!source::<u8>(text, start, count)?.is_ascii()).into()))
}

pub(super) extern "C" fn count_positives(text: Ref, start: i32, count: i32) -> u64 {
    answer(|| {
        source::<u8>(text, start, count)
            .map(|text| if text.is_ascii() { count } else { count_below(text, 0x80) as i32 })
    })
}

pub(super) extern "C" fn inflate(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32) -> u64 {
    answer(|| {
        let (narrow, wide) = (source::<u8>(from, from_start, count)?, target::<u16>(to, to_start, count, &[from])?);
        wide.iter_mut().zip(narrow).for_each(|(wide, &narrow)| *wide = narrow.into());
        Some(0)
    })
}

/// Copies the units at the start that are below `limit`, and gives their number.
#[inline]
fn narrow(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32, limit: u16) -> Option<i32> {
    let (wide, narrow) = (source::<u16>(from, from_start, count)?, target::<u8>(to, to_start, count, &[from])?);
    let fitting = count_below(wide, limit);
    narrow.iter_mut().zip(&wide[..fitting]).for_each(|(narrow, &wide)| *narrow = wide as u8);
    Some(fitting as i32)
}

/// JDKs differ in what they give for text that does not fit, so that is left to them.
pub(super) extern "C" fn compress(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32) -> u64 {
    answer(|| narrow(from, from_start, to, to_start, count, 0x100).filter(|&fitting| fitting == count))
}

pub(super) extern "C" fn encode_ascii(from: Ref, from_start: i32, to: Ref, to_start: i32, count: i32) -> u64 {
    answer(|| narrow(from, from_start, to, to_start, count, 0x80))
}
