//! Whole groups of Base64. The JDK's own code deals with padding and line ends.

use base64_simd::{Base64, Out, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use dexel_abi::Ref;

use super::{answer, source, target};

fn alphabet(is_url: u32) -> &'static Base64 {
    if is_url == 0 { &STANDARD_NO_PAD } else { &URL_SAFE_NO_PAD }
}

pub(super) extern "C" fn encode(from: Ref, start: i32, end: i32, to: Ref, to_start: i32, is_url: u32) -> u64 {
    answer(|| {
        let plain = source::<u8>(from, start, end.checked_sub(start).filter(|count| count % 3 == 0)?)?;
        let text = target::<u8>(to, to_start, (plain.len() / 3 * 4).try_into().ok()?, &[from])?;
        let _ = alphabet(is_url).encode(plain, Out::from_slice(text));
        Some(0)
    })
}

/// Declines if anything but the last group is outside the alphabet.
pub(super) extern "C" fn decode(from: Ref, start: i32, end: i32, to: Ref, to_start: i32, is_url: u32) -> u64 {
    answer(|| {
        let mut text = source::<u8>(from, start, end.checked_sub(start)? & !3)?;
        if text.ends_with(b"=") {
            text = &text[..text.len() - 4];
        }
        // Decoding would write before it found a fault.
        alphabet(is_url).check(text).ok()?;
        let count = (text.len() / 4 * 3) as i32;
        alphabet(is_url).decode(text, Out::from_slice(target(to, to_start, count, &[from])?)).ok().map(|_| count)
    })
}
