//! Checksums, digests and ciphers.

use dexel_abi::Ref;
use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::{answer, source, target};
use crate::{Handle, field};

pub(super) extern "C" fn crc32(crc: u32, data: Ref, start: i32, count: i32) -> u64 {
    answer(|| {
        let mut sum = crc32fast::Hasher::new_with_initial(crc);
        sum.update(source(data, start, count)?);
        Some(sum.finalize() as i32)
    })
}

pub(super) extern "C" fn adler32(adler: u32, data: Ref, start: i32, count: i32) -> u64 {
    answer(|| {
        let mut sum = simd_adler32::Adler32::from_checksum(adler);
        sum.write(source(data, start, count)?);
        Some(sum.finish() as i32)
    })
}

/// Adds one block to the state that a digest keeps at this offset.
#[inline]
fn digest<T, const WORDS: usize, const BYTES: usize>(
    (this, state_offset): (Ref, u32),
    data: Ref,
    start: i32,
    compress: fn(&mut [T; WORDS], &[[u8; BYTES]]),
) -> u64 {
    answer(|| {
        let state = target(Handle::of_slot(&this).get_raw(state_offset), 0, WORDS as i32, &[data])?;
        compress(state.first_chunk_mut()?, source(data, start, BYTES as i32)?.as_chunks().0);
        Some(0)
    })
}

pub(super) extern "C" fn sha1(this: Ref, data: Ref, start: i32) -> u64 {
    digest((this, field!("sun/security/provider/SHA", "state")), data, start, sha1::block_api::compress)
}

pub(super) extern "C" fn sha256(this: Ref, data: Ref, start: i32) -> u64 {
    digest((this, field!("sun/security/provider/SHA2", "state")), data, start, sha2::block_api::compress256)
}

pub(super) extern "C" fn sha512(this: Ref, data: Ref, start: i32) -> u64 {
    digest((this, field!("sun/security/provider/SHA5", "state")), data, start, sha2::block_api::compress512)
}

/// The state and the key are each two `long`s, the high one first.
pub(super) extern "C" fn galois_hash(data: Ref, start: i32, block_count: i32, state: Ref, key: Ref) -> u64 {
    let joined = |halves: &[u64]| u128::from(halves[0]) << 64 | u128::from(halves[1]);
    answer(|| {
        let (blocks, _) = ghash::Block::slice_as_chunks(source(data, start, block_count.checked_mul(16)?)?);
        let Some((first, rest)) = blocks.split_first() else { return Some(0) };
        let mut hash = GHash::new(&joined(source(key, 0, 2)?).to_be_bytes().into());
        let state = target::<u64>(state, 0, 2, &[data, key])?;
        hash.update(&[(u128::from_be_bytes((*first).into()) ^ joined(state)).to_be_bytes().into()]);
        hash.update(rest);
        let sum = u128::from_be_bytes(hash.finalize().into());
        state.copy_from_slice(&[(sum >> 64) as u64, sum as u64]);
        Some(0)
    })
}

/// The JDK keeps only the expanded key, so this runs the rounds itself.
pub(super) extern "C" fn aes<const ENCRYPTS: bool>(
    this: Ref,
    from: Ref,
    from_start: i32,
    to: Ref,
    to_start: i32,
) -> u64 {
    answer(|| {
        let keys = Handle::of_slot(&this).get_raw(field!("com/sun/crypto/provider/AESCrypt", "K"));
        let keys = source::<u32>(keys, 0, Handle::of_slot(&keys).non_null()?.length() as i32)?.as_chunks().0;
        let block = *source::<u8>(from, from_start, 16)?.first_chunk()?;
        let result = rounds::run::<ENCRYPTS>(keys, block)?;
        target(to, to_start, 16, &[])?.copy_from_slice(&result);
        Some(0)
    })
}

#[cfg(target_arch = "x86_64")]
mod rounds {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    pub fn run<const ENCRYPTS: bool>(keys: &[[u32; 4]], block: [u8; 16]) -> Option<[u8; 16]> {
        let is_supported = is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3");
        // SAFETY: the processor has the features.
        is_supported.then(|| unsafe { with_instructions::<ENCRYPTS>(keys, block) })?
    }

    /// The keys are big-endian words. For decrypting, the last one to be used comes first.
    #[target_feature(enable = "aes,ssse3")]
    fn with_instructions<const ENCRYPTS: bool>(keys: &[[u32; 4]], block: [u8; 16]) -> Option<[u8; 16]> {
        let order = _mm_set_epi64x(0x0c0d_0e0f_0809_0a0b, 0x0405_0607_0001_0203);
        let load = |key: &[u32; 4]| {
            _mm_shuffle_epi8(_mm_set_epi32(key[3] as i32, key[2] as i32, key[1] as i32, key[0] as i32), order)
        };
        let (last, others) = if ENCRYPTS { keys.split_last()? } else { keys.split_first()? };
        let (first, middle) = others.split_first()?;
        // SAFETY: both types are sixteen plain bytes.
        let mut state = _mm_xor_si128(unsafe { transmute::<[u8; 16], __m128i>(block) }, load(first));
        for key in middle {
            state = if ENCRYPTS { _mm_aesenc_si128(state, load(key)) } else { _mm_aesdec_si128(state, load(key)) };
        }
        state =
            if ENCRYPTS { _mm_aesenclast_si128(state, load(last)) } else { _mm_aesdeclast_si128(state, load(last)) };
        // SAFETY: as above.
        Some(unsafe { transmute::<__m128i, [u8; 16]>(state) })
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod rounds {
    pub fn run<const ENCRYPTS: bool>(_keys: &[[u32; 4]], _block: [u8; 16]) -> Option<[u8; 16]> {
        None
    }
}
