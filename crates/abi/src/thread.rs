//! The leading fields of a thread. Generated code keeps their address in a register.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use crate::Ref;

/// A thread's share of the heap.
#[derive(Default)]
#[repr(C)]
pub struct LocalHeap {
    /// The reference that the next object gets. Memory from here to `end` is zeroed.
    pub top: Cell<u64>,
    /// The end of the allocation buffer, in the same 8-byte units.
    pub end: Cell<u64>,
    /// The address where the barrier logs the next overwritten reference; the buffer is full at `snapshot_end`.
    pub snapshot_top: Cell<usize>,
    pub snapshot_end: Cell<usize>,
    /// For the collector's own use.
    pub private: Cell<usize>,
}

/// Where to go instead of returning from the runtime: a handler, rebuilt frames, or other code for a running loop.
///
/// When a call into the runtime ends with `pc` nonzero, the stub clears `pc`, sets the stack pointer to `sp`, copies
/// `image_words` words from `image` to there, sets the frame pointer to `fp` and the result register to `value`,
/// and jumps.
#[derive(Default)]
#[repr(C)]
pub struct Resume {
    pub pc: Cell<usize>,
    pub sp: Cell<usize>,
    pub fp: Cell<usize>,
    pub value: Cell<u64>,
    pub image: Cell<usize>,
    pub image_words: Cell<usize>,
}

#[derive(Default)]
#[repr(C)]
pub struct ThreadHeader {
    /// Method entries and loops call the runtime when the stack pointer is below this. Raising it to `usize::MAX`
    /// asks for a safepoint, so one comparison is both the stack check and the poll.
    pub stack_limit: AtomicUsize,
    pub heap: LocalHeap,
    /// The status word of an object that this thread has locked once.
    pub lock_word: Cell<u32>,
    /// What `Thread.currentThread` gives.
    pub current: Cell<Ref>,
    /// What `Thread.currentCarrierThread` gives.
    pub carrier: Cell<Ref>,
    /// The frame pointer of the stub through which Java code last called the runtime, or zero if there is none.
    pub last_frame: Cell<usize>,
    pub resume: Resume,
}

/// Code whose frame is at most this large may compare the stack pointer itself with the limit.
pub const SMALL_FRAME: usize = 4096;
