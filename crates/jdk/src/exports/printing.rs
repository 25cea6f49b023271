//! The JDK's wrappers of `printf`.

use std::ffi::c_char;

use crate::jni::sysv::{VaList, forward_variadic};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, room: usize, format: *const c_char, list: *mut VaList) -> i32;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, list: *mut VaList) -> i32;
}

/// Gives -1 if the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(buffer: *mut c_char, room: isize, format: *const c_char, list: *mut VaList) -> i32 {
    if room <= 0 {
        return -1;
    }
    // SAFETY: the caller's contract is that of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, room as usize, format, list) };
    if length as isize >= room { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, list: *mut VaList) -> i32 {
    // SAFETY: the caller's contract is that of `vfprintf`.
    unsafe { vfprintf(file, format, list) }
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_snprintf() {
    forward_variadic!(3, jio_vsnprintf)
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_fprintf() {
    forward_variadic!(2, jio_vfprintf)
}
