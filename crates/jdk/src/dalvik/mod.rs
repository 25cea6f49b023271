//! Running DEX: on any class path, and through Android's `dalvik.system` classes.
//!
//! A DEX class is defined by the library's own `defineClass`, which takes care of packages and protection domains.
//! In place of a class file it is given a ticket ([`sources`]).

mod class_path;
mod classes;
mod loaders;
mod sources;

use dexel_heap::Cause;
use dexel_vm::{Handle, field, vm};

use crate::natives::{Table, natives};
pub(crate) use class_path::{NATIVES as CLASS_PATH_NATIVES, REPLACEMENTS};
pub(crate) use classes::find_class;
pub use classes::public_classes;
pub(crate) use loaders::NATIVES as LOADER_NATIVES;
pub(crate) use sources::define_by_ticket;

/// The state in which the user would notice a pause.
const JANK_PERCEPTIBLE: i32 = 0;

pub(crate) const RUNTIME_NATIVES: Table = natives! {
    "dalvik/system/VMRuntime" {
        "initialize" => |t| {
            let class = dexel_vm::class!(classes::RUNTIME).get(t)?;
            class.mirror().set_ref(t, field!(classes::RUNTIME, "instance"), t.new_instance(class)?)
        };
        "getRuntime" => |t| dexel_vm::class!(classes::RUNTIME).get(t)?.mirror().get_ref(t, field!(classes::RUNTIME, "instance"));
        "requestGC" => |_| vm().heap.collect(Cause::Explicit);
        "concurrentGC" | "requestConcurrentGC" => |_| vm().heap.collect(Cause::Background);
        "trimHeap" | "requestHeapTrim" => |_| vm().heap.set_background(true);
        "clearGrowthLimit" => |_| vm().heap.clear_growth_limit();
        "updateProcessState" => |_, _: Handle, state: i32| vm().heap.set_background(state != JANK_PERCEPTIBLE);
        "is64Bit" => |_| usize::BITS == 64;
        "vmInstructionSet" => |t| t.new_string(std::env::consts::ARCH)?;
    }
};
