//! Loading native libraries.

use std::ffi::{CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use dexel_vm::{Error, Thread, version, vm};

use crate::jni::boundary::{Env, Text};
use crate::jni::{is_supported_version, open_library};

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadLibrary(path: Text, should_throw: u8) -> *mut c_void {
    let path = path.get().unwrap_or_default();
    open_library(path).unwrap_or_else(|message| {
        // Early updates of JDK 17 pass no second argument, and always throw.
        let should_throw = should_throw != 0 || (version::feature() == 17 && !asks_whether_to_throw());
        if let Some(thread) = Thread::current().filter(|_| should_throw) {
            let message = format!("{}: {message}", path.to_string_lossy());
            Env::of(thread).enter(|thread| thread.throw::<()>(Error::UnsatisfiedLink, message));
        }
        std::ptr::null_mut()
    })
}

fn asks_whether_to_throw() -> bool {
    let libraries = dexel_vm::class!("jdk/internal/loader/NativeLibraries").if_loaded();
    libraries.is_some_and(|class| {
        class.methods().iter().any(|load| load.name.is("load") && load.descriptor.bytes().ends_with(b"ZZZ)Z"))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: *mut c_void) {
    // SAFETY: the handle came from `JVM_LoadLibrary`.
    unsafe { libc::dlclose(library) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the JDK passes an open library and a C string.
    unsafe { libc::dlsym(library, name) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> *mut c_void {
    let path = CString::new(vm().options.java_home.join("lib/libzip.so").as_os_str().as_bytes());
    path.ok().and_then(|path| open_library(&path).ok()).unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    is_supported_version(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}
