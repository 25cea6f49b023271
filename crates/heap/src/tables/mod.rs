//! Side tables, indexed by heap address and mapped at fixed addresses of their own.

pub mod bitmap;
pub mod blocks;
pub mod cards;

use std::sync::atomic::AtomicU8;

use dexel_abi::Ref;

use self::bitmap::STARTS;
use self::blocks::State;

#[inline(always)]
fn byte_at(address: usize) -> &'static AtomicU8 {
    // SAFETY: callers index a table that covers the whole heap span and stays mapped.
    unsafe { AtomicU8::from_ptr(address as *mut u8) }
}

/// Whether a young pause may move or free the object. A large object is young until it has a start bit.
#[inline(always)]
pub fn is_young(object: Ref) -> bool {
    match State::of(object) {
        State::Eden | State::Survivor => true,
        State::Large => !STARTS.get(object.address()),
        _ => false,
    }
}

/// Whether marking decides the object's fate.
#[inline(always)]
pub fn is_old(object: Ref) -> bool {
    match State::of(object) {
        State::Old | State::Fixed => true,
        State::Large => STARTS.get(object.address()),
        _ => false,
    }
}
