//! Frames. All are chained by frame pointer: the caller's is at `fp`, the return address at `fp + 8`, and stack
//! arguments from `fp + 16` up, eight bytes each. The callee's maps cover its stack arguments.
//!
//! A frame is optimized if its pc lies in `OPTIMIZED_CODE` or is the lazy-deoptimization stub. Any other frame has
//! a `u32` at [`TAG`]: a stub's tag, or the address of the body that the interpreter or baseline code is running.

pub const RETURN_ADDRESS: isize = 8;
pub const STACK_ARGUMENTS: isize = 16;
pub const TAG: isize = -8;

/// In an interpreter or baseline frame, the address of the current instruction, stored before every call.
pub const INSN: isize = -4;
/// Bytes between the frame pointer and the end of the registers of such a frame.
pub const TEMPLATE_HEADER: u32 = 8;

/// An optimized frame leaves this word free. The runtime keeps the real pc there when it redirects the frame's
/// return to the lazy-deoptimization stub.
pub const ORIGINAL_PC: isize = -8;

/// A call from Rust into Java. The thread's earlier `last_frame` is at [`EARLIER_LAST_FRAME`], and is put back on
/// return. The stub restores its stack pointer from its frame pointer.
pub const TAG_ENTRY: u32 = 1;
pub const EARLIER_LAST_FRAME: isize = -16;

/// A call of a `Service`. Every register is saved, and reloaded afterwards.
pub const TAG_SERVICE: u32 = 2;
/// General register `n`, by its hardware number, is at `SAVED_GENERAL + 8 * n`.
pub const SAVED_GENERAL: isize = -16 - 16 * 8;
/// The low 64 bits of floating-point register `n` are at `SAVED_FLOAT + 8 * n`.
pub const SAVED_FLOAT: isize = SAVED_GENERAL - 16 * 8;

/// A native method that is running. The method's address is the `u32` at [`METHOD`], and argument `n` below
/// [`REGISTER_ARGUMENTS`] is at `SAVED_ARGUMENTS + 8 * n`.
pub const TAG_NATIVE: u32 = 3;
/// A method stopped at its entry, for a safepoint or for lack of stack. Laid out as [`TAG_NATIVE`].
pub const TAG_PROLOGUE: u32 = 4;
pub const METHOD: isize = -4;
pub const SAVED_ARGUMENTS: isize = -16 - 8 * REGISTER_ARGUMENTS as isize;

pub const REGISTER_ARGUMENTS: usize = 6;
