//! The VM as OpenJDK's class library sees it: start-up, native methods, JNI, and the symbols of `libjvm.so`.

mod agents;
mod boot;
mod dalvik;
mod exports;
mod foreign;
mod jni;
mod launch;
pub mod launch_options;
mod listing;
mod management;
mod natives;
mod properties;
mod reflect;
mod signals;

pub use boot::build_image;
pub use dalvik::public_classes as dalvik_classes;
pub use launch::launch;
pub use natives::system::at_exit;

/// The processors that the program may use, container limits considered.
fn processor_count() -> usize {
    let available = || std::thread::available_parallelism().map_or(1, usize::from);
    dexel_vm::vm().options.active_processor_count.unwrap_or_else(available)
}
