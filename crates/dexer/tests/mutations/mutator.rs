//! Small random damage, aimed where a parser would otherwise refuse the file at once.

use fastrand::Rng;
use std::ops::Range;

const EDGES: [u32; 9] = [0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 0x7fff_ffff, 0xffff_ffff];

/// Changes a few places of `bytes`. Most are in one of `regions`, if there are any.
pub fn mutate(random: &mut Rng, bytes: &mut Vec<u8>, regions: &[Range<usize>]) {
    let aimed = random.choice(regions).filter(|region| !region.is_empty() && random.u8(..4) != 0);
    let region = aimed.cloned().unwrap_or(0..bytes.len());
    for _ in 0..1 + random.u8(..3) * random.u8(..3) {
        let (at, other) = (random.usize(region.clone()), random.usize(region.clone()));
        let length = random.usize(1..=4).min(region.end - at.max(other));
        match random.u8(..8) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = random.u8(..),
            2 | 3 => bytes[at] = bytes[at].wrapping_add_signed(random.i8(-4..=4)),
            4 => bytes.copy_within(other..other + length, at),
            5 => bytes[at..(at + 2 * length).min(region.end)].rotate_left(length),
            6 => bytes[at..][..length].copy_from_slice(&random.choice(EDGES).unwrap().to_le_bytes()[..length]),
            _ => bytes[at..][..length].copy_from_slice(&random.choice(EDGES).unwrap().to_be_bytes()[4 - length..]),
        }
    }
    if random.u8(..64) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
}

/// Where `part`, which borrows from `whole`, lies in it.
pub fn range_in(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}
