//! What generated code, the collector and the runtime agree on: addresses, object layout, frames and calls.
//!
//! Everything here is plain data. Classes, methods and bodies live below 2 GiB, so a `u32` is their address.

pub mod calls;
pub mod frame;
pub mod memory;
pub mod metadata;
pub mod object;
pub mod thread;

pub use object::Ref;
