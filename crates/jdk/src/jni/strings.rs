//! C code making and reading strings. What it reads is always a copy.

use std::ffi::c_void;

use dexel_classfile::mutf8;
use dexel_vm::{Error, Handle, Java, Thread};

use super::arrays::{copy_out, region_of};
use super::boundary::{Env, Reference, Text, buffer};

pub fn new(thread: &Thread, units: *mut u16, length: i32) -> Java<Handle> {
    thread.new_string_utf16(buffer(units, length.max(0) as usize))
}

pub fn new_utf(thread: &Thread, text: Text) -> Java<Handle> {
    text.get().map_or(Ok(Handle::NULL), |text| thread.new_string_mutf8(text.to_bytes()))
}

pub fn length(_: &Thread, string: Handle) -> Java<i32> {
    Ok(string.string_length() as i32)
}

pub fn long_utf_length(_: &Thread, string: Handle) -> Java<i64> {
    Ok(string.to_mutf8().len() as i64)
}

pub fn utf_length(thread: &Thread, string: Handle) -> Java<i32> {
    long_utf_length(thread, string).map(|length| length.min(i64::from(i32::MAX - 1)) as i32)
}

pub fn chars(thread: &Thread, string: Handle, is_copy: *mut u8) -> Java<usize> {
    copy_out(thread, &string.to_utf16(), is_copy)
}

pub fn utf_chars(thread: &Thread, string: Handle, is_copy: *mut u8) -> Java<usize> {
    string.non_null().map_or(Ok(0), |string| copy_out(thread, &string.to_mutf8(), is_copy))
}

pub unsafe extern "C" fn release(_: Env, _string: Reference, copy: *mut c_void) {
    // SAFETY: the copy came from `copy_out`.
    unsafe { libc::free(copy) }
}

fn units(thread: &Thread, string: Handle, start: i32, count: i32) -> Java<Vec<u16>> {
    match region_of(start, count, string.string_length()) {
        Some(range) => Ok(string.utf16_range(range)),
        None => thread.throw_bare(Error::StringIndexOutOfBounds),
    }
}

pub fn region(thread: &Thread, string: Handle, start: i32, count: i32, target: *mut u16) -> Java<()> {
    units(thread, string, start, count).map(|units| buffer(target, units.len()).copy_from_slice(&units))
}

pub fn utf_region(thread: &Thread, string: Handle, start: i32, count: i32, target: *mut u8) -> Java<()> {
    let mut bytes = mutf8::from_utf16(&units(thread, string, start, count)?);
    if !target.is_null() {
        bytes.push(0);
        buffer(target, bytes.len()).copy_from_slice(&bytes);
    }
    Ok(())
}
