//! The symbols that the JDK's native libraries import from `libjvm.so`, for which this executable stands.
//!
//! Natives that only forward to the VM are bound straight to Rust, so few of these are ever called.

mod libraries;
mod platform;
mod printing;
mod unreached;
