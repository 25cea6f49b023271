//! The fixed map of the low address space.
//!
//! Fixed addresses let an instruction name any table, class or static field with a 32-bit displacement, and let an
//! image be mapped without relocation.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// One page holding [`Globals`].
pub const GLOBALS: usize = 0x0300_0000;
/// One byte for each `1 << SUMMARY_SHIFT` bytes of heap: nonzero if one of its cards may be dirty.
pub const CARD_SUMMARY: usize = 0x0380_0000;
/// One byte for each `1 << CARD_SHIFT` bytes of heap, indexed by `(address - HEAP_BASE) >> CARD_SHIFT`.
pub const CARD_TABLE: usize = 0x0400_0000;
/// Stubs and the interpreter.
pub const STUB_CODE: Range<usize> = 0x0800_0000..0x0810_0000;
pub const BASELINE_CODE: Range<usize> = 0x0810_0000..0x1400_0000;
pub const OPTIMIZED_CODE: Range<usize> = 0x1400_0000..0x2000_0000;
/// Metadata that is written once.
pub const FIXED_METADATA: Range<usize> = 0x2000_0000..0x4000_0000;
/// Metadata that changes as the program runs. It ends where Valgrind loads itself.
pub const CHANGING_METADATA: Range<usize> = 0x4000_0000..0x5800_0000;

/// An object is at `HEAP_BASE + reference * 8`. The base rides in the displacement, so it costs nothing.
pub const HEAP_BASE: usize = 0x6000_0000;
pub const HEAP_SPAN: usize = 32 << 30;
/// This much at [`HEAP_BASE`] is never mapped, so that an access through null traps.
pub const NULL_GUARD: usize = 1 << 20;
/// Objects that never move (class mirrors with their static fields, constant cells) lie below this address.
pub const FIXED_OBJECTS_END: usize = 0x8000_0000;

pub const CARD_SHIFT: u32 = 9;
pub const SUMMARY_SHIFT: u32 = 18;

/// Card values, which drive the one write barrier.
///
/// Before storing a reference, code tests the slot's card and does nothing more if it is [`card::QUIET`]. Otherwise
/// the barrier stub sets the summary byte and then, if [`Globals::marking`] is zero, makes the card `QUIET`; if not,
/// it makes the card [`card::DIRTY_WHILE_MARKING`] and logs the slot's old value (unless null) in the thread's
/// snapshot buffer. Stores into an object allocated since the last safepoint or call need no barrier.
pub mod card {
    /// Young, or old and already dirty.
    pub const QUIET: u8 = 0;
    pub const CLEAN: u8 = 1;
    pub const DIRTY_WHILE_MARKING: u8 = 2;
}

/// Process-wide words that generated code reads.
#[repr(C)]
pub struct Globals {
    /// Always zero: the cell of a null constant.
    pub null_cell: u32,
    /// Nonzero while the collector marks concurrently. Changes only at safepoints.
    pub marking: AtomicU32,
    /// Offset of `MethodHandle.form`.
    pub handle_form_offset: AtomicU32,
    /// Offset of `LambdaForm.vmentry`.
    pub form_entry_offset: AtomicU32,
    /// Offset of the hidden field of `MemberName` that holds its method's address.
    pub member_target_offset: AtomicU32,
    /// The address of the monitor table, once any object has a monitor.
    pub monitors: AtomicUsize,
}
