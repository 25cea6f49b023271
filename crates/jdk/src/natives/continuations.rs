//! Continuations and virtual threads.

use dexel_vm::Handle;

use super::{Table, natives};

pub(super) const NATIVES: Table = natives! {
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0" => |_| true;
    }
    "jdk/internal/vm/Continuation" {
        "registerNatives" => |_| ();
        "enterSpecial" => |t, continuation: Handle, is_started: bool, is_virtual_thread: bool|
            t.run_continuation(continuation, is_started, is_virtual_thread)?;
        "doYield" => |t| t.yield_continuation()?.map_or(0, |pinned| pinned as i32);
        "isPinned0" => |t, scope: Handle| t.pinned_in_scope(scope).map_or(0, |pinned| pinned as i32);
        "pin" => |t| t.change_critical_sections(1)?;
        "unpin" => |t| t.change_critical_sections(-1)?;
    }
    "java/lang/VirtualThread" {
        "takeVirtualThreadListToUnblock" => |t| t.take_threads_to_unblock();
        // These tell native agents and the flight recorder, neither of which can be running.
        "registerNatives" | "notifyJvmtiStart" | "notifyJvmtiEnd" | "notifyJvmtiMount" | "notifyJvmtiUnmount"
            | "notifyJvmtiHideFrames" | "notifyJvmtiDisableSuspend" | "postPinnedEvent" => |_| ();
    }
};
