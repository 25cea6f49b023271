//! `BigInteger`'s inner loops. Its 32-bit digits come most significant first; these work on pairs of them.

use dexel_abi::Ref;
use smallvec::SmallVec;

use super::{answer, bytes, source, target};

/// Least significant first.
type Limbs = SmallVec<[u64; 192]>;

fn limb(pair: &[u32]) -> u64 {
    pair.iter().fold(0, |limb, &digit| limb << 32 | u64::from(digit))
}

fn limbs(digits: &[u32]) -> Limbs {
    digits.rchunks(2).map(limb).collect()
}

fn store(limbs: &[u64], digits: &mut [u32]) {
    let halves = limbs.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]);
    digits.iter_mut().rev().zip(halves).for_each(|(digit, half)| *digit = half);
}

/// Adds `factor` times `limbs` to `sum`, and gives the carry.
#[inline]
fn add_multiple(sum: &mut [u64], limbs: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(limbs).fold(0, |carry, (place, &limb)| {
        let wide = u128::from(limb) * u128::from(factor) + u128::from(*place) + u128::from(carry);
        *place = wide as u64;
        (wide >> 64) as u64
    })
}

pub(super) extern "C" fn multiply(x: Ref, x_length: i32, y: Ref, y_length: i32, z: Ref) -> u64 {
    answer(|| {
        let (a, b) = (limbs(source(x, 0, x_length)?), limbs(source(y, 0, y_length)?));
        let digits =
            target(z, 0, x_length.checked_add(y_length)?, &[x, y]).filter(|_| !a.is_empty() && !b.is_empty())?;
        let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
        let mut product = Limbs::from_elem(0, short.len() + long.len());
        for (index, &factor) in short.iter().enumerate() {
            product[index + long.len()] = add_multiple(&mut product[index..], &long, factor);
        }
        store(&product, digits);
        Some(0)
    })
}

pub(super) extern "C" fn square(x: Ref, length: i32, z: Ref, z_length: i32) -> u64 {
    answer(|| {
        // The method places its result by the length of the whole array.
        let fills = bytes(z)?.len() == 8 * length as usize && z_length == 2 * length;
        let (a, digits) = (limbs(source(x, 0, length)?), target(z, 0, z_length, &[x]).filter(|_| fills)?);
        let mut product = Limbs::from_elem(0, 2 * a.len());
        for (index, &factor) in a.iter().enumerate() {
            product[index + a.len()] = add_multiple(&mut product[2 * index + 1..], &a[index + 1..], factor);
        }
        // Each product of two different limbs counts twice, and then come the squares.
        let mut carry = 0;
        for (pair, &limb) in product.chunks_exact_mut(2).zip(&a) {
            let square = u128::from(limb) * u128::from(limb);
            for (place, half) in pair.iter_mut().zip([square as u64, (square >> 64) as u64]) {
                let wide = 2 * u128::from(*place) + u128::from(half) + carry;
                (*place, carry) = (wide as u64, wide >> 64);
            }
        }
        store(&product, digits);
        Some(0)
    })
}

/// `offset` counts the digits of `sum` that are below the part to add to.
pub(super) extern "C" fn multiply_add(sum: Ref, addend: Ref, offset: i32, length: i32, factor: u32) -> u64 {
    answer(|| {
        let start = ((bytes(sum)?.len() / 4) as i32).checked_sub(offset)?.checked_sub(length)?;
        let (places, digits) = (target::<u32>(sum, start, length, &[addend])?, source::<u32>(addend, 0, length)?);
        let carry = places.rchunks_mut(2).zip(digits.rchunks(2)).fold(0, |carry, (place, pair)| {
            let wide = u128::from(limb(pair)) * u128::from(factor) + u128::from(limb(place)) + carry;
            store(&[wide as u64], place);
            wide >> (32 * place.len())
        });
        Some(carry as i32)
    })
}

/// `a * b / R` modulo `n`, where `R` is one more than the largest number of `length` digits, an even count, and
/// `inverse * n` is -1 modulo 2 to the 64.
pub(super) extern "C" fn montgomery_multiply(a: Ref, b: Ref, n: Ref, length: i32, inverse: u64, product: Ref) -> u64 {
    answer(|| {
        let read = |array: Ref| source(array, 0, length).filter(|_| length > 0 && length % 2 == 0).map(limbs);
        let (a, b, modulus) = (read(a)?, read(b)?, read(n)?);
        let size = modulus.len();
        let mut sum = Limbs::from_elem(0, 2 * size + 1);
        for (index, &factor) in a.iter().enumerate() {
            let row = &mut sum[index..];
            let first_carry = add_multiple(row, &b, factor);
            let second_carry = add_multiple(row, &modulus, row[0].wrapping_mul(inverse));
            let top = u128::from(row[size]) + u128::from(first_carry) + u128::from(second_carry);
            (row[size], row[size + 1]) = (top as u64, (top >> 64) as u64);
        }
        let result = &mut sum[size..];
        while result[size] != 0 || result[..size].iter().rev().ge(modulus.iter().rev()) {
            let mut borrow = false;
            for (place, &limb) in result.iter_mut().zip(modulus.iter().chain(&[0])) {
                (*place, borrow) = place.borrowing_sub(limb, borrow);
            }
        }
        store(result, target(product, 0, length, &[])?);
        Some(0)
    })
}

pub(super) extern "C" fn montgomery_square(a: Ref, n: Ref, length: i32, inverse: u64, product: Ref) -> u64 {
    montgomery_multiply(a, a, n, length, inverse, product)
}
