//! Reading and writing the fields and elements of objects.
//!
//! The caller vouches that the handle is not null and that the offset or element type fits the object's class.

use std::sync::atomic::{AtomicU32, Ordering, fence};

use dexel_abi::Ref;
use dexel_abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_OFFSET, MIRROR_CLASS_OFFSET, STATUS_OFFSET};
use dexel_bytecode::Type;

use crate::{Class, Handle, Thread, Value, vm};

/// A Rust type that a primitive field or element can be read as. A `boolean` is a `u8`.
pub trait Primitive: Copy + 'static {
    const TYPE: Type;
}

macro_rules! primitives {
    ($($rust:ty => $java:ident),*) => { $(impl Primitive for $rust { const TYPE: Type = Type::$java; })* };
}

primitives!(u8 => Boolean, i8 => Byte, u16 => Char, i16 => Short, i32 => Int, i64 => Long, f32 => Float, f64 => Double);

impl Handle {
    /// The address of the byte at `offset`: stale after the next safepoint.
    #[inline]
    pub fn address(self, offset: u32) -> usize {
        debug_assert!(!self.is_null());
        self.raw().address() + offset as usize
    }

    #[inline]
    pub fn get<T: Primitive>(self, offset: u32) -> T {
        // SAFETY: see the module's contract. Volatile, because Java threads may race on the field.
        unsafe { (self.address(offset) as *const T).read_volatile() }
    }

    #[inline]
    pub fn set<T: Primitive>(self, offset: u32, value: T) {
        // SAFETY: as in `get`.
        unsafe { (self.address(offset) as *mut T).write_volatile(value) }
    }

    pub fn get_volatile<T: Primitive>(self, offset: u32) -> T {
        let value = self.get(offset);
        fence(Ordering::Acquire);
        value
    }

    pub fn set_volatile<T: Primitive>(self, offset: u32, value: T) {
        fence(Ordering::Release);
        self.set(offset, value);
        fence(Ordering::SeqCst);
    }

    #[inline]
    pub fn get_raw(self, offset: u32) -> Ref {
        Ref(self.get::<i32>(offset) as u32)
    }

    #[inline]
    pub fn get_ref(self, thread: &Thread, offset: u32) -> Handle {
        thread.handle(self.get_raw(offset))
    }

    #[inline]
    pub fn set_ref(self, thread: &Thread, offset: u32, value: Handle) {
        thread.store_reference(self.address(offset), value);
    }

    /// A field or element of any type.
    pub fn get_value(self, thread: &Thread, offset: usize, ty: Type) -> Value {
        let address = self.address(0) + offset;
        // SAFETY: as in `get`.
        let word = unsafe {
            match ty {
                Type::Boolean => u64::from((address as *const u8).read_volatile()),
                Type::Byte => u64::from((address as *const i8).read_volatile() as u32),
                Type::Char => u64::from((address as *const u16).read_volatile()),
                Type::Short => u64::from((address as *const i16).read_volatile() as u32),
                Type::Long | Type::Double => (address as *const u64).read_volatile(),
                _ => u64::from((address as *const u32).read_volatile()),
            }
        };
        Value::of_word(thread, ty, word)
    }

    pub fn set_value(self, thread: &Thread, offset: usize, ty: Type, value: Value) {
        let (address, word) = (self.address(0) + offset, value.word());
        // SAFETY: as in `get`.
        unsafe {
            match ty {
                Type::Ref => thread.store_reference(address, value.object()),
                Type::Boolean => (address as *mut u8).write_volatile(word as u8 & 1),
                Type::Byte => (address as *mut u8).write_volatile(word as u8),
                Type::Char | Type::Short => (address as *mut u16).write_volatile(word as u16),
                Type::Long | Type::Double => (address as *mut u64).write_volatile(word),
                _ => (address as *mut u32).write_volatile(word as u32),
            }
        }
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        Class::from_id(self.get::<i32>(CLASS_OFFSET as u32) as u32)
    }

    /// False for null.
    pub fn is_instance_of(self, class: &'static Class) -> bool {
        !self.is_null() && self.class().is_subtype_of(class)
    }

    /// The class that this `java.lang.Class` object stands for.
    #[inline]
    pub fn mirrored(self) -> &'static Class {
        Class::from_id(self.get::<i32>(MIRROR_CLASS_OFFSET as u32) as u32)
    }

    #[inline]
    pub(crate) fn status<'a>(self) -> &'a AtomicU32 {
        // SAFETY: every object has an aligned status word.
        unsafe { AtomicU32::from_ptr(self.address(STATUS_OFFSET as u32) as *mut u32) }
    }

    #[inline]
    pub fn length(self) -> usize {
        self.get::<i32>(ARRAY_LENGTH_OFFSET as u32) as usize
    }

    /// The address of an array's first element: stale after the next safepoint.
    #[inline]
    pub fn data_address(self) -> usize {
        self.address(ARRAY_DATA_OFFSET as u32)
    }

    /// Lends a primitive array's elements to `work`, which must not reach a safepoint.
    #[inline]
    pub fn with_elements<T: Primitive, R>(self, work: impl FnOnce(&mut [T]) -> R) -> R {
        debug_assert_eq!(1 << self.class().header.shape.element_shift, size_of::<T>());
        // SAFETY: the array holds `length` elements of this size, and stays put until a safepoint.
        work(unsafe { std::slice::from_raw_parts_mut(self.data_address() as *mut T, self.length()) })
    }

    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.with_elements(|elements: &mut [T]| elements.to_vec())
    }

    pub fn element(self, thread: &Thread, index: usize) -> Handle {
        assert!(index < self.length());
        self.get_value(thread, ARRAY_DATA_OFFSET + 4 * index, Type::Ref).object()
    }

    /// Stores without checking the element's class.
    pub fn set_element(self, thread: &Thread, index: usize, value: Handle) {
        assert!(index < self.length());
        thread.store_reference(self.data_address() + 4 * index, value);
    }

    /// Handles on the elements of an array of references; none if it is null.
    pub fn elements(self, thread: &Thread) -> impl ExactSizeIterator<Item = Handle> {
        (0..self.non_null().map_or(0, Handle::length)).map(move |index| self.element(thread, index))
    }
}

impl Thread {
    /// The write barrier, for a reference slot of the heap that is about to change.
    #[inline]
    pub fn before_store(&self, slot: usize) {
        vm().heap.before_store(&self.header.heap, slot);
    }

    #[inline]
    pub(crate) fn store_reference(&self, slot: usize, value: Handle) {
        self.before_store(slot);
        // SAFETY: the callers pass the address of a reference field or element.
        unsafe { AtomicU32::from_ptr(slot as *mut u32) }.store(value.raw().0, Ordering::Release);
    }
}
