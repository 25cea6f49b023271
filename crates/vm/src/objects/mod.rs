//! Java objects as Rust code sees them.

pub mod access;
mod allocate;
pub mod backtrace;
mod copy;
pub mod error;
pub mod handle;
pub mod references;
pub mod string;
pub mod value;
