//! References and the layout of objects.

use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::memory::HEAP_BASE;

/// A 32-bit reference, in fields, registers and frames alike. It is stale after the next safepoint.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[repr(transparent)]
pub struct Ref(pub u32);

impl Ref {
    pub const NULL: Ref = Ref(0);

    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn address(self) -> usize {
        HEAP_BASE + ((self.0 as usize) << 3)
    }

    #[inline]
    pub const fn from_address(address: usize) -> Ref {
        Ref(((address - HEAP_BASE) >> 3) as u32)
    }
}

/// The address of the object's class. Its low three bits are the collector's during a pause, and zero otherwise.
pub const CLASS_OFFSET: usize = 0;
/// See [`status`].
pub const STATUS_OFFSET: usize = 4;
pub const HEADER_SIZE: usize = 8;
pub const ARRAY_LENGTH_OFFSET: usize = 8;
/// The same for every element type, so that byte arrays can be viewed as aligned longs.
pub const ARRAY_DATA_OFFSET: usize = 16;
/// A mirror's whole size in bytes, static fields included.
pub const MIRROR_SIZE_OFFSET: usize = 8;
/// How many static references a mirror holds. They start at its shape's `size`.
pub const MIRROR_REFERENCE_COUNT_OFFSET: usize = 12;
/// The address of the class that a mirror stands for.
pub const MIRROR_CLASS_OFFSET: usize = 16;
/// `Reference.referent`, which its shape does not list.
pub const REFERENT_OFFSET: usize = 8;

/// The header word that holds an object's lock or identity hash. Zero means unlocked and unhashed.
///
/// Code locks by a compare-and-swap from zero to the thread's `lock_word`, and unlocks by the reverse one. A thin
/// word of this thread may also be moved by `RECURSION_ONE` with a compare-and-swap. The owner's swaps need only be
/// atomic against interrupts: a thread that changes another's thin word fences all threads, and then looks again.
/// An inflated word leads to a [`MonitorHeader`]. All else is the runtime's.
pub mod status {
    pub const TAG_MASK: u32 = 3;
    pub const TAG_BITS: u32 = 2;
    pub const THIN: u32 = 0;
    /// The upper 30 bits are the identity hash.
    pub const HASHED: u32 = 1;
    /// The upper 30 bits index the monitor table.
    pub const INFLATED: u32 = 2;
    pub const RECURSION_ONE: u32 = 1 << TAG_BITS;
    pub const RECURSION_MASK: u32 = 0x3f << TAG_BITS;
    pub const OWNER_SHIFT: u32 = 8;
}

/// The start of each entry of the monitor table. Code may swap `owner` between zero and its lock word, and the owner
/// may move `recursions`, once it has seen that the monitor is not pending and that the object still names it.
#[derive(Default)]
#[repr(C)]
pub struct MonitorHeader {
    /// The owner's lock word, perhaps with [`CONTENDED`], or zero.
    pub owner: AtomicU32,
    /// Entries beyond the first.
    pub recursions: AtomicU32,
    pub is_pending: AtomicBool,
}

/// Some thread may have to be woken when the monitor is released.
pub const CONTENDED: u32 = 1;
/// The logarithm of an entry's size in the monitor table.
pub const MONITOR_SHIFT: u32 = 7;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum ShapeKind {
    Instance,
    /// An instance of `Class`, followed by the static fields of the class that it stands for.
    Mirror,
    SoftReference,
    WeakReference,
    FinalReference,
    PhantomReference,
    ReferenceArray,
    PrimitiveArray,
}

/// All that the collector knows of a class. An object's class word points at one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shape {
    /// Bit `n` is set if the four bytes at offset `4 * n` hold a reference.
    pub reference_bits: u64,
    /// Zero, or the address of a `u32` count followed by that many offsets of references past the first 256 bytes.
    pub more_references: u32,
    /// An instance's size in bytes, a multiple of eight. Unused for arrays.
    pub size: u32,
    /// A fixed object that every instance keeps alive (the mirror of a class that can be unloaded), or null.
    pub keeps_alive: Ref,
    pub kind: ShapeKind,
    /// Log2 of an array element's size.
    pub element_shift: u8,
}
