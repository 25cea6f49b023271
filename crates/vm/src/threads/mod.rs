//! Threads, and how they stop, wait and lock.

pub mod continuation;
mod control;
mod event;
mod frozen;
pub mod java_thread;
pub mod monitor;
mod monitor_lock;
pub mod safepoint;
pub mod thread;
mod unmounted;
