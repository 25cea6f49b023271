//! The Java Native Interface: C code calling the VM, and the VM calling C code.
//!
//! A `JNIEnv*` is the address of `Thread::jni_functions`. A `jobject` is the address of a root slot, with a low bit
//! set if it is global or weak. A `jmethodID` or `jfieldID` is the member's id. C code runs in the safe state.

mod arrays;
pub(crate) mod boundary;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod invocation;
mod link;
mod native_call;
mod references;
mod strings;
pub(crate) mod sysv;
mod table;

pub use arrays::new_direct_buffer;
pub use invocation::{attach_current_thread, is_supported_version, spawn_daemon};
pub use link::{add_native_prefixes, find_native, load_boot_libraries, names_of, open_library};
pub use table::functions;
