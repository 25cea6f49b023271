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

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use boot::build_image;
pub use dalvik::public_classes as dalvik_classes;
pub use launch::launch;
pub use natives::system::at_exit;

/// The processors that the program may use, container limits considered.
fn processor_count() -> usize {
    /// The limits can change, but reading them opens several files.
    const TRUSTED_FOR: Duration = Duration::from_millis(20);
    static LAST: Mutex<Option<(Instant, usize)>> = Mutex::new(None);
    let available = || {
        let mut last = LAST.lock();
        last.take_if(|(time, _)| time.elapsed() > TRUSTED_FOR);
        last.get_or_insert_with(|| (Instant::now(), std::thread::available_parallelism().map_or(1, usize::from))).1
    };
    dexel_vm::vm().options.active_processor_count.unwrap_or_else(available)
}
