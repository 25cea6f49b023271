//! C code making, reading and writing arrays and direct buffers.

use std::ops::Range;

use dexel_vm::linking::arrays::primitive_array;
use dexel_vm::metadata::class::source_type_name;
use dexel_vm::objects::access::Primitive;
use dexel_vm::{Class, Error, Handle, Java, Thread, class, field, method, version, vm};

use super::boundary::{buffer, store};

pub(super) fn region_of(start: i32, count: i32, length: usize) -> Option<Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    (start + count <= length).then_some(start..start + count)
}

/// A copy from `malloc`, with a zero after it.
pub(super) fn copy_out<T: Copy + Default>(thread: &Thread, values: &[T], is_copy: *mut u8) -> Java<usize> {
    // SAFETY: `malloc` has no preconditions.
    let copy = unsafe { libc::malloc(size_of_val(values) + size_of::<T>()) }.cast::<T>();
    if copy.is_null() {
        return thread.throw(Error::OutOfMemory, "C heap space");
    }
    buffer(copy, values.len()).copy_from_slice(values);
    store(copy.wrapping_add(values.len()), T::default());
    store(is_copy, 1);
    Ok(copy as usize)
}

/// The bytes of some of a primitive array's elements: stale after the next safepoint.
fn bytes_of<'a>(array: Handle, range: Range<usize>) -> &'a mut [u8] {
    let shift = array.class().header.shape.element_shift;
    buffer((array.data_address() + (range.start << shift)) as *mut u8, range.len() << shift)
}

pub fn length(_: &Thread, array: Handle) -> Java<i32> {
    Ok(array.length() as i32)
}

pub fn new<T: Primitive>(thread: &Thread, length: i32) -> Java<Handle> {
    thread.new_array(primitive_array(T::TYPE), length)
}

pub fn new_of_objects(thread: &Thread, length: i32, element: &'static Class, initial: Handle) -> Java<Handle> {
    element.initialize(thread)?;
    let array = thread.new_array(element.array_class(thread)?, length)?;
    if !initial.is_null() {
        (0..length).try_for_each(|index| set_element(thread, array, index, initial))?;
    }
    Ok(array)
}

fn checked_index(thread: &Thread, array: Handle, index: i32) -> Java<usize> {
    let length = array.length();
    match region_of(index, 1, length) {
        Some(range) => Ok(range.start),
        None => thread.throw(Error::ArrayIndexOutOfBounds, format!("Index {index} out of bounds for length {length}")),
    }
}

pub fn element(thread: &Thread, array: Handle, index: i32) -> Java<Handle> {
    Ok(array.element(thread, checked_index(thread, array, index)?))
}

pub fn set_element(thread: &Thread, array: Handle, index: i32, value: Handle) -> Java<()> {
    let index = checked_index(thread, array, index)?;
    let class = array.class();
    if value.is_null() || class.component().is_some_and(|component| value.is_instance_of(component)) {
        array.set_element(thread, index, value);
        return Ok(());
    }
    let target = source_type_name(&class.descriptor()).replacen("[]", &format!("[{index}]"), 1);
    thread
        .throw(Error::ArrayStore, format!("type mismatch: can not store {} to {target}", value.class().external_name()))
}

pub fn elements(thread: &Thread, array: Handle, is_copy: *mut u8) -> Java<usize> {
    copy_out(thread, bytes_of(array, 0..array.length()), is_copy)
}

pub fn release_elements(_: &Thread, array: Handle, copy: *mut u8, mode: i32) -> Java<()> {
    if mode != jni_sys::JNI_ABORT {
        let bytes = bytes_of(array, 0..array.length());
        bytes.copy_from_slice(buffer(copy, bytes.len()));
    }
    if mode != jni_sys::JNI_COMMIT {
        // SAFETY: the copy came from `copy_out`.
        unsafe { libc::free(copy.cast()) };
    }
    Ok(())
}

fn region<'a>(thread: &Thread, array: Handle, start: i32, count: i32) -> Java<&'a mut [u8]> {
    let (length, end) = (array.length(), i64::from(start) + i64::from(count));
    let message = match region_of(start, count, length) {
        Some(range) => return Ok(bytes_of(array, range)),
        None if count < 0 => format!("Length {count} is negative"),
        None => format!("Array region {start}..{end} out of bounds for length {length}"),
    };
    thread.throw(Error::ArrayIndexOutOfBounds, message)
}

pub fn get_region(thread: &Thread, array: Handle, start: i32, count: i32, target: *mut u8) -> Java<()> {
    region(thread, array, start, count).map(|bytes| buffer(target, bytes.len()).copy_from_slice(bytes))
}

pub fn set_region(thread: &Thread, array: Handle, start: i32, count: i32, source: *mut u8) -> Java<()> {
    region(thread, array, start, count).map(|bytes| bytes.copy_from_slice(buffer(source, bytes.len())))
}

pub fn enter_critical(_: &Thread, array: Handle, is_copy: *mut u8) -> Java<usize> {
    store(is_copy, 0);
    vm().heap.pin(array.raw());
    Ok(array.data_address())
}

pub fn leave_critical(_: &Thread, array: Handle) -> Java<()> {
    vm().heap.unpin(array.raw());
    Ok(())
}

pub fn new_direct_buffer(thread: &Thread, address: *mut u8, capacity: i64) -> Java<Handle> {
    const BUFFER: &str = "java/nio/DirectByteBuffer";
    let address = (address as i64).into();
    if version::feature() < 21 {
        method!(BUFFER, "<init>", "(JI)V").construct(thread, &[address, (capacity as i32).into()])
    } else {
        method!(BUFFER, "<init>", "(JJ)V").construct(thread, &[address, capacity.into()])
    }
}

fn is_direct(buffer: Handle) -> bool {
    class!("sun/nio/ch/DirectBuffer").has_instance(buffer)
}

pub fn direct_buffer_address(_: &Thread, buffer: Handle) -> Java<i64> {
    Ok(if is_direct(buffer) { buffer.get(field!("java/nio/Buffer", "address")) } else { 0 })
}

pub fn direct_buffer_capacity(_: &Thread, buffer: Handle) -> Java<i64> {
    Ok(if is_direct(buffer) { buffer.get::<i32>(field!("java/nio/Buffer", "capacity")).into() } else { -1 })
}
