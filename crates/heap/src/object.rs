//! Raw access to objects and their reference slots.
//!
//! The whole crate keeps one invariant, on which these accessors rest: they are given only objects that are allocated,
//! have a header, and have not been found dead.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use dexel_abi::Ref;
use dexel_abi::object::{
    ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_OFFSET, MIRROR_REFERENCE_COUNT_OFFSET, MIRROR_SIZE_OFFSET,
    REFERENT_OFFSET, Shape, ShapeKind,
};

use crate::memory::GRANULE;

pub const SLOT: usize = size_of::<Ref>();
const GROUP: usize = 16;
/// The lowest reference to an object.
pub const NOT_NULL: Ref = Ref(1);

#[inline(always)]
fn word_at(address: usize) -> &'static AtomicU32 {
    // SAFETY: by the module's invariant the address is an aligned word of an object or of class metadata.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }
}

/// The address of a reference in an object.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot(pub usize);

impl Slot {
    #[inline(always)]
    pub fn load(self) -> Ref {
        Ref(word_at(self.0).load(Relaxed))
    }

    #[inline(always)]
    pub fn store(self, value: Ref) {
        word_at(self.0).store(value.0, Relaxed);
    }
}

/// Adjacent slots: an array's elements or a mirror's static references.
#[derive(Clone, Copy)]
pub struct Slots {
    pub first: usize,
    pub count: usize,
}

impl Slots {
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Slot> {
        (0..self.count).map(move |index| Slot(self.first + index * SLOT))
    }

    /// Visits the slots, last first, but skips groups that hold nothing as high as `lowest`. The test of a group
    /// compiles to a few vector instructions.
    #[inline(always)]
    pub fn for_each_from(mut self, lowest: Ref, mut visit: impl FnMut(Slot)) {
        while self.count > 0 {
            let count = self.count.min(GROUP);
            self.count -= count;
            let group = Slots { first: self.first + self.count * SLOT, count };
            if count < GROUP || group.reaches(lowest) {
                for slot in group.iter().rev() {
                    visit(slot);
                }
            }
        }
    }

    #[inline(always)]
    fn reaches(self, lowest: Ref) -> bool {
        // SAFETY: the slots lie in an object. Another thread may be storing into one, and then either value will do.
        let group = unsafe { (self.first as *const [u32; GROUP]).read() };
        group.iter().fold(false, |found, &reference| found | (reference >= lowest.0))
    }

    #[inline]
    pub fn within(self, range: &Range<usize>) -> Slots {
        let first = self.first.max(range.start);
        Slots { first, count: (self.first + self.count * SLOT).min(range.end).saturating_sub(first) / SLOT }
    }
}

#[inline(always)]
pub fn shape_of_class(class: u32) -> &'static Shape {
    // SAFETY: a class starts with its shape, and outlives its instances.
    unsafe { &*(class as usize as *const Shape) }
}

/// An object with its shape at hand.
#[derive(Clone, Copy)]
pub struct Object {
    pub address: usize,
    pub shape: &'static Shape,
}

impl Object {
    #[inline(always)]
    pub fn at(address: usize) -> Object {
        Object { address, shape: shape_of_class(word_at(address + CLASS_OFFSET).load(Relaxed)) }
    }

    #[inline(always)]
    pub fn of(reference: Ref) -> Object {
        Object::at(reference.address())
    }

    /// Writes the header into zeroed memory.
    #[inline]
    pub fn initialize(address: usize, class: u32, bytes: usize, length: u32) {
        match shape_of_class(class).kind {
            ShapeKind::Mirror => word_at(address + MIRROR_SIZE_OFFSET).store(bytes as u32, Relaxed),
            ShapeKind::ReferenceArray | ShapeKind::PrimitiveArray => {
                word_at(address + ARRAY_LENGTH_OFFSET).store(length, Relaxed)
            }
            _ => {}
        }
        word_at(address + CLASS_OFFSET).store(class, Relaxed);
    }

    #[inline(always)]
    pub fn reference(self) -> Ref {
        Ref::from_address(self.address)
    }

    #[inline(always)]
    fn word(self, offset: usize) -> usize {
        word_at(self.address + offset).load(Relaxed) as usize
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        match self.shape.kind {
            ShapeKind::ReferenceArray | ShapeKind::PrimitiveArray => {
                let data = self.word(ARRAY_LENGTH_OFFSET) << self.shape.element_shift;
                (ARRAY_DATA_OFFSET + data + GRANULE - 1) & !(GRANULE - 1)
            }
            ShapeKind::Mirror => self.word(MIRROR_SIZE_OFFSET),
            _ => self.shape.size as usize,
        }
    }

    /// Visits the instance fields that hold references, last first, leaving out a reference object's referent.
    #[inline(always)]
    pub fn for_each_field(self, mut visit: impl FnMut(Slot)) {
        if self.shape.more_references != 0 {
            let table = self.shape.more_references as usize;
            for index in 1..=word_at(table).load(Relaxed) as usize {
                visit(Slot(self.address + word_at(table + 4 * index).load(Relaxed) as usize));
            }
        }
        let mut bits = self.shape.reference_bits;
        while bits != 0 {
            let index = bits.ilog2();
            bits ^= 1 << index;
            visit(Slot(self.address + index as usize * SLOT));
        }
    }

    /// The slots that follow the instance fields.
    #[inline(always)]
    pub fn tail(self) -> Tail {
        match self.shape.kind {
            ShapeKind::Instance | ShapeKind::PrimitiveArray => Tail::None,
            ShapeKind::ReferenceArray => {
                Tail::Slots(Slots { first: self.address + ARRAY_DATA_OFFSET, count: self.word(ARRAY_LENGTH_OFFSET) })
            }
            ShapeKind::Mirror => Tail::Slots(Slots {
                first: self.address + self.shape.size as usize,
                count: self.word(MIRROR_REFERENCE_COUNT_OFFSET),
            }),
            _ => Tail::Referent(self.referent()),
        }
    }

    #[inline(always)]
    pub fn referent(self) -> Slot {
        Slot(self.address + REFERENT_OFFSET)
    }

    /// Visits the slots that lie in `range`, the referent included. It may skip those below `lowest`.
    #[inline(always)]
    pub fn for_each_slot_within(self, range: &Range<usize>, lowest: Ref, mut visit: impl FnMut(Slot)) {
        self.for_each_field(|slot| {
            if range.contains(&slot.0) {
                visit(slot);
            }
        });
        match self.tail() {
            Tail::Slots(slots) => slots.within(range).for_each_from(lowest, visit),
            Tail::Referent(slot) if range.contains(&slot.0) => visit(slot),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn for_each_slot(self, lowest: Ref, visit: impl FnMut(Slot)) {
        self.for_each_slot_within(&(0..usize::MAX), lowest, visit);
    }
}

pub enum Tail {
    None,
    Slots(Slots),
    Referent(Slot),
}

/// The addresses of the objects that fill `range` with no gaps.
#[inline]
pub fn packed_objects(range: Range<usize>) -> impl Iterator<Item = usize> {
    let mut next = range.start;
    // In a run of one class, a predicted branch saves waiting for the shape before the next header can be read.
    let (mut fixed_size_class, mut size) = (0, 0);
    std::iter::from_fn(move || {
        let class = (next < range.end).then(|| word_at(next + CLASS_OFFSET).load(Relaxed))?;
        if class != fixed_size_class {
            let object = Object::at(next);
            size = object.size();
            fixed_size_class = if object.shape.kind == ShapeKind::Instance { class } else { 0 };
        }
        next += size;
        Some(next - size)
    })
}

/// An object's first eight bytes: its class and status, or, once it has been copied, where the copy is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header(pub u64);

impl Header {
    const FORWARDED: u64 = 1;

    #[inline(always)]
    pub fn cell(address: usize) -> &'static AtomicU64 {
        // SAFETY: by the module's invariant the address is that of an object, which is 8-byte aligned.
        unsafe { AtomicU64::from_ptr(address as *mut u64) }
    }

    #[inline(always)]
    pub fn of(object: Ref) -> Header {
        Header(Header::cell(object.address()).load(Relaxed))
    }

    #[inline(always)]
    pub fn forwarding_to(copy: Ref) -> Header {
        Header(u64::from(copy.0) << 32 | Header::FORWARDED)
    }

    #[inline(always)]
    pub fn forwarded(self) -> Option<Ref> {
        (self.0 & Header::FORWARDED != 0).then_some(Ref((self.0 >> 32) as u32))
    }

    #[inline(always)]
    pub fn class(self) -> u32 {
        self.0 as u32
    }
}

/// Copies an object to free memory that does not overlap it.
#[inline(always)]
pub fn copy_object(from: usize, to: usize, size: usize) {
    // Two overlapping moves of a fixed size cover a range of sizes without a loop.
    let copy = |offset: usize, bytes: usize| {
        // SAFETY: the piece lies within both the object and the memory allocated for its copy.
        unsafe { std::ptr::copy_nonoverlapping((from + offset) as *const u8, (to + offset) as *mut u8, bytes) }
    };
    match size {
        16..=32 => {
            copy(0, 16);
            copy(size - 16, 16);
        }
        33..=64 => {
            copy(0, 32);
            copy(size - 32, 32);
        }
        _ => copy(0, size),
    }
}

/// Moves adjacent objects down, possibly onto themselves.
pub fn slide_objects(from: Range<usize>, to: usize) {
    // SAFETY: the compactor has found the destination free or already moved.
    unsafe { std::ptr::copy(from.start as *const u8, to as *mut u8, from.len()) }
}

/// The object's size in bytes.
pub fn size_of_object(object: Ref) -> usize {
    Object::of(object).size()
}

/// A number of objects and their total size.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub struct Census {
    pub objects: usize,
    pub bytes: usize,
}

impl Census {
    #[inline(always)]
    pub fn one(bytes: usize) -> Census {
        Census { objects: 1, bytes }
    }
}

impl std::ops::AddAssign for Census {
    #[inline(always)]
    fn add_assign(&mut self, other: Census) {
        self.objects += other.objects;
        self.bytes += other.bytes;
    }
}

impl std::ops::Sub for Census {
    type Output = Census;

    /// Saturates, because young objects are counted only for the log.
    fn sub(self, other: Census) -> Census {
        Census { objects: self.objects.saturating_sub(other.objects), bytes: self.bytes.saturating_sub(other.bytes) }
    }
}
