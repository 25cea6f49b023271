//! The natives behind the platform's management beans, and the thread dump.

pub(crate) mod agent;
mod collections;
pub(crate) mod commands;
mod dump;
mod flags;
mod memory;
pub(crate) mod perf_data;
mod runtime;
mod snapshot;
mod threads;

pub(crate) use dump::{describe_frame, thread_dump};
pub(crate) use flags::{NATIVES as FLAG_NATIVES, print_flags};
pub(crate) use memory::NATIVES as MEMORY_NATIVES;
pub(crate) use runtime::{NATIVES as RUNTIME_NATIVES, note_start};
pub(crate) use threads::NATIVES as THREAD_NATIVES;
