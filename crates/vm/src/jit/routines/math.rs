//! The functions of `Math` that the C library computes faster than `StrictMath`, and within Java's bounds of error.
//!
//! Every tier must use these, or a result would change when its method is compiled.

/// Past this, glibc's reduction of an angle loses bits near the multiples of a right angle.
const LARGEST_ANGLE: f64 = 1e8;

pub fn sin(angle: f64) -> f64 {
    if angle.abs() <= LARGEST_ANGLE { angle.sin() } else { libm::sin(angle) }
}

pub fn cos(angle: f64) -> f64 {
    if angle.abs() <= LARGEST_ANGLE { angle.cos() } else { libm::cos(angle) }
}

pub fn tan(angle: f64) -> f64 {
    if angle.abs() <= LARGEST_ANGLE { angle.tan() } else { libm::tan(angle) }
}

/// C gives 1 where Java has no answer.
pub fn pow(base: f64, exponent: f64) -> f64 {
    match exponent {
        2.0 => base * base,
        _ if exponent.is_nan() || exponent.is_infinite() && base.abs() == 1.0 => f64::NAN,
        _ => base.powf(exponent),
    }
}

pub(super) extern "C" fn pow_of_bits(base: u64, exponent: u64) -> u64 {
    pow(f64::from_bits(base), f64::from_bits(exponent)).to_bits()
}

/// The address of a routine that applies a function of `f64` to a word.
macro_rules! on_bits {
    ($function:path) => {{
        extern "C" fn routine(bits: u64) -> u64 {
            $function(f64::from_bits(bits)).to_bits()
        }
        routine as *const ()
    }};
}
pub(super) use on_bits;
