//! Threads, and how they stop, wait and lock.

mod event;
pub mod java_thread;
pub mod monitor;
pub mod safepoint;
pub mod thread;
