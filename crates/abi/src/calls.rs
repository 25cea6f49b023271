//! Calls between Java methods, and from generated code into the runtime.
//!
//! All tiers share one convention. Every argument is one 64-bit word, floats as their bits; a 32-bit value is
//! zero-extended (after widening to `int`). The first six go in general registers and the rest on the stack, so the
//! interpreter and method handles never look at a signature. A callee ignores surplus arguments. No register
//! survives a call but the thread's and the frame pointer.
//!
//! On x86-64 the arguments are `rdi rsi rdx rcx r8 r9`; `rax` holds the callee's method address on entry, and the
//! result or the caught exception afterwards; `r15` is the thread. The stack is 16-byte aligned at each call. Services
//! and stubs take operands in `r10` and `r11`, answer in `r10`, and preserve every other register.

use crate::thread::ThreadHeader;

/// Work that generated code asks of the runtime. Each is a safepoint and may throw.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
pub enum Service {
    /// The stack limit was raised.
    Poll,
    /// Resolves the current instruction of an interpreter or baseline frame, and gives its link.
    Link,
    /// Runs the current `FillArray` instruction of such a frame.
    FillArray,
    /// The call budget ran out. The frame is complete and at its first instruction.
    HotCall,
    /// The loop budget ran out. The frame is at a `LoopHeader`.
    HotLoop,
    /// (class)
    Initialize,
    /// (class) gives the object.
    NewInstance,
    /// (array class, length) gives the array. The length may be negative.
    NewArray,
    /// (array class, address of 64-bit words: a count, then that many lengths) gives the array.
    NewMultiArray,
    /// (non-null object)
    MonitorEnter,
    /// (non-null object)
    MonitorExit,
    /// (non-null exception)
    Throw,
    ThrowNullPointer,
    ThrowDivideByZero,
    /// (index, length)
    ThrowIndexOutOfBounds,
    /// (the object's class, the wanted class)
    ThrowClassCast,
    /// (the value's class)
    ThrowArrayStore,
    /// A guard failed. The return address names the safepoint.
    Deoptimize,
    /// A call returned into a frame whose code is no longer valid. The stub is entered by that return, and makes
    /// itself the return address of its own frame.
    DeoptimizeOnReturn,
}

impl Service {
    pub const ALL: [Service; 19] = {
        use Service::*;
        [
            Poll,
            Link,
            FillArray,
            HotCall,
            HotLoop,
            Initialize,
            NewInstance,
            NewArray,
            NewMultiArray,
            MonitorEnter,
            MonitorExit,
            Throw,
            ThrowNullPointer,
            ThrowDivideByZero,
            ThrowIndexOutOfBounds,
            ThrowClassCast,
            ThrowArrayStore,
            Deoptimize,
            DeoptimizeOnReturn,
        ]
    };
}

/// The runtime's functions that stubs call.
#[derive(Clone, Copy)]
pub struct RuntimeFunctions {
    /// Called under a `TAG_SERVICE` frame. May set the thread's `resume`.
    pub service: extern "C" fn(&ThreadHeader, Service, u64, u64) -> u64,
    /// Called under a `TAG_NATIVE` frame; gives the method's result. May set `resume`.
    pub native: extern "C" fn(&ThreadHeader) -> u64,
    /// Called under a `TAG_PROLOGUE` frame, with the lowest stack address that the method needs. Unless it sets
    /// `resume`, the stub reloads the arguments and goes through the method's `entry` again.
    pub prologue: extern "C" fn(&ThreadHeader, usize),
    /// (method) Gives it a body and a new `entry`, through which the stub then goes. Not a safepoint.
    pub prepare: extern "C" fn(u32),
    /// (class, key) The value for a key that the class's lookup table lacks. Not a safepoint: where selection
    /// fails, the value is a method that throws.
    pub lookup: extern "C" fn(u32, u32) -> u32,
    /// Makes room in the thread's snapshot buffer. Not a safepoint.
    pub flush_snapshot: extern "C" fn(&ThreadHeader),
}

/// Calls a method with the given argument words, under a `TAG_ENTRY` frame.
pub type CallJava =
    unsafe extern "C" fn(thread: &ThreadHeader, method: u32, arguments: *const u64, count: usize) -> u64;
