//! Modified UTF-8, as in class files, DEX and JNI: each UTF-16 unit is encoded alone, and zero takes two bytes.

use std::borrow::Cow;

/// The UTF-16 units of a text. A malformed byte stands for itself.
#[derive(Clone, Debug)]
pub struct Units<'a> {
    rest: &'a [u8],
}

#[inline]
pub fn units(text: &[u8]) -> Units<'_> {
    Units { rest: text }
}

impl Iterator for Units<'_> {
    type Item = u16;

    #[inline]
    fn next(&mut self) -> Option<u16> {
        let first = *self.rest.first()?;
        let (unit, length) = long_unit(self.rest).unwrap_or((first.into(), 1));
        self.rest = &self.rest[length..];
        Some(unit)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.rest.len().div_ceil(3), Some(self.rest.len()))
    }
}

/// The unit of two or three bytes that starts `text`, and its length.
#[inline]
fn long_unit(text: &[u8]) -> Option<(u16, usize)> {
    let low = |byte: u8| u16::from(byte & 0x3f);
    match *text {
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => Some((low(a) << 6 | low(b), 2)),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => Some((low(a) << 12 | low(b) << 6 | low(c), 3)),
        _ => None,
    }
}

pub fn to_utf16(text: &[u8]) -> Vec<u16> {
    units(text).collect()
}

/// The text, with U+FFFD for each lone surrogate.
pub fn to_string(text: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(text) {
        Ok(plain) => Cow::Borrowed(plain),
        Err(_) => Cow::Owned(String::from_utf16_lossy(&to_utf16(text))),
    }
}

/// Appends the encoding of `units` to `out`.
pub fn encode_into(units: impl IntoIterator<Item = u16>, out: &mut Vec<u8>) {
    for unit in units {
        let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
        match unit {
            1..0x80 => out.push(unit as u8),
            0 | 0x80..0x800 => out.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => out.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
}

pub fn from_utf16(units: &[u16]) -> Vec<u8> {
    let mut out = Vec::with_capacity(units.len());
    encode_into(units.iter().copied(), &mut out);
    out
}

pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| (1..0xf0).contains(&byte)) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut out = Vec::with_capacity(text.len() + 8);
    encode_into(text.encode_utf16(), &mut out);
    Cow::Owned(out)
}

/// Whether every byte is in `1..0x80`. Names are short, so the last word overlaps the others rather than leave a tail.
#[inline]
fn is_plain(text: &[u8]) -> bool {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let flags = |word: [u8; 8]| u64::from_le_bytes(word) | u64::from_le_bytes(word).wrapping_sub(ONES);
    let all = match (text.last_chunk::<8>(), text.first_chunk::<4>().zip(text.last_chunk::<4>())) {
        (Some(&last), _) => text.as_chunks::<8>().0.iter().fold(flags(last), |all, &word| all | flags(word)),
        (None, Some((&[a, b, c, d], &[e, f, g, h]))) => flags([a, b, c, d, e, f, g, h]),
        (None, None) => return text.iter().all(|byte| (1..0x80).contains(byte)),
    };
    all & ONES << 7 == 0
}

/// Whether the text is well formed. Class files before version 48 may spend more bytes on a unit than it needs.
#[inline]
pub fn is_valid(text: &[u8], allow_overlong: bool) -> bool {
    if is_plain(text) {
        return true;
    }
    let mut rest = text;
    while let Some(&first) = rest.first() {
        let length = match long_unit(rest) {
            None if (1..0x80).contains(&first) => 1,
            Some((0 | 0x80.., 2)) => 2,
            Some((0x800.., 3)) => 3,
            Some((_, length)) if allow_overlong => length,
            _ => return false,
        };
        rest = &rest[length..];
    }
    true
}
