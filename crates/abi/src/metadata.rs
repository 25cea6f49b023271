//! The leading fields of the runtime's classes, methods and bodies: the part that generated code reads.

use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64};

use crate::object::Shape;

pub const DISPLAY_DEPTH: usize = 8;

/// A class. Its vtable, of method addresses, grows downwards from here in steps of four bytes.
#[repr(C)]
pub struct ClassHeader {
    pub shape: Shape,
    /// An instance's size in 8-byte units, or `u32::MAX` if the runtime must allocate it.
    pub allocation_units: u32,
    /// `S` is a subtype of this class if the word at this offset in `S` is this class. Zero for interfaces, arrays
    /// and deep classes: then ask `S`'s lookup table.
    pub display_offset: u32,
    /// The superclasses from `Object` down to this class, then zeros.
    pub display: [u32; DISPLAY_DEPTH],
    /// The address of a lookup table, filled on demand: a `u32` mask, four bytes of the runtime's, then 8-byte
    /// entries of key and value. A key's home is at `table + 8 + (key & mask)`; the mask's low three bits are zero.
    /// A collision moves on by one entry, wrapping, and key zero ends the search. An interface method maps to the
    /// method selected for this class; a class maps to 1 if it is a supertype and to 0 if not.
    pub lookup: AtomicU32,
    /// An array's component class, or zero.
    pub component: u32,
    /// The reference to the `Class` object, which never moves.
    pub mirror: AtomicU32,
    /// [`INITIALIZED`], or an earlier state of the runtime's.
    pub state: AtomicU32,
    /// The class of arrays of this class, or zero until it is made.
    pub array_class: AtomicU32,
    /// What `Class.getSuperclass` gives, or zero.
    pub superclass: u32,
    /// Access flags as in the class file.
    pub access: u32,
}

pub const INITIALIZED: u32 = 0;

/// A method. Calls go through `entry`, so that replacing code patches nothing.
#[repr(C)]
pub struct MethodHeader {
    pub entry: AtomicU64,
    /// The address of its [`BodyHeader`], or zero before the first call.
    pub body: AtomicU32,
    /// How a virtual or interface call of this method finds its target: [`DISPATCH_DIRECT`], [`DISPATCH_LOOKUP`], or
    /// the negative offset of its vtable entry from the receiver's class.
    pub dispatch: AtomicI32,
    /// Arguments, the receiver included; a `long` or `double` counts once.
    pub argument_count: u32,
}

pub const DISPATCH_DIRECT: i32 = 0;
pub const DISPATCH_LOOKUP: i32 = 1;

/// A method's decoded bytecode, with its links and profile.
#[repr(C)]
pub struct BodyHeader {
    pub method: u32,
    /// The address of the instructions.
    pub insns: u32,
    /// The address of the words of argument lists and switch tables.
    pub extra: u32,
    /// The address of the sites. An instruction's site is at `sites + 8 * insn.site`.
    pub sites: u32,
    /// Register `n` is at `frame pointer - registers_below + 8 * n`.
    pub registers_below: u32,
    /// Frame pointer minus stack pointer: a multiple of 16, with room for outgoing stack arguments.
    pub frame_size: u32,
    /// Counts down on each entry; below zero the code asks for `Service::HotCall`.
    pub call_budget: AtomicI32,
    /// Counts down at each loop header; below zero the code asks for `Service::HotLoop`.
    pub loop_budget: AtomicI32,
}

/// Set in a field's link if the field is volatile.
pub const LINK_VOLATILE: u32 = 1 << 31;

/// The site of an instruction that names a constant.
///
/// | instruction | link |
/// |---|---|
/// | instance field | offset, with [`LINK_VOLATILE`] |
/// | static field | address, with [`LINK_VOLATILE`] |
/// | constant | address of a cell that holds the value: four bytes, or eight for `long` and `double` |
/// | `New`, `CheckCast`, `InstanceOf` | class |
/// | `NewArray`, `NewMultiArray` | array class |
/// | invoke | method |
///
/// A link of zero means: ask `Service::Link`, and use its answer for this execution. The runtime leaves the link
/// zero while the class's initializer is still running.
#[repr(C)]
pub struct LinkSite {
    pub link: AtomicU32,
    /// For `InvokeDynamic` and `InvokePolymorphic`, the address of the cell whose reference is passed as one more,
    /// last argument; it is written before the link. For other invokes, `CheckCast` and `InstanceOf`, how often
    /// profiling code ran the instruction. Otherwise unused.
    pub detail: AtomicU32,
}

/// The site of `InvokeVirtual`, `InvokeInterface`, `CheckCast` and `InstanceOf`: two of the commonest classes.
/// The rows count every execution only if no third class was seen, nor null.
#[repr(C)]
pub struct TypeSite {
    pub site: LinkSite,
    pub rows: [TypeRow; 2],
}

#[repr(C)]
pub struct TypeRow {
    pub class: AtomicU32,
    pub count: AtomicU32,
}

/// The site of a conditional branch. A `Switch` has one `u32` count for each case and then the default's;
/// a `Catch` has one count.
#[repr(C)]
pub struct BranchSite {
    pub taken: AtomicU32,
    pub not_taken: AtomicU32,
}
