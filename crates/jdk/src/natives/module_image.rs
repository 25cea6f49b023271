//! Shares the VM's mapping of `lib/modules` with the class library, which then needs neither libjimage nor a second one.

use std::path::Path;

use dexel_vm::{Handle, Java, Thread, vm};

use super::{NonNull, Table, natives};

pub(super) const NATIVES: Table = natives! {
    "jdk/internal/jimage/NativeImageBuffer" {
        "getNativeMap" => |t, (NonNull(path)): NonNull| mapping(t, path)?;
    }
};

pub(super) const REPLACEMENTS: Table = natives! {
    // All that it does is load libjimage.
    "jdk/internal/jimage/NativeImageBuffer" {
        "<clinit>" => |_| ();
    }
};

fn mapping(thread: &Thread, path: Handle) -> Java<Handle> {
    if Path::new(&path.to_text()) != vm().options.java_home.join("lib/modules") {
        return Ok(Handle::NULL);
    }
    let bytes = vm().boot_path.image.bytes();
    crate::jni::new_direct_buffer(thread, bytes.as_ptr().cast_mut(), bytes.len() as i64)
}
