//! The beans of the runtime, class loading and compilation.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use dexel_vm::statistics::{LOADED_CLASSES, UNLOADED_CLASSES};
use dexel_vm::{Error, Handle, Java, Thread, class, heap_dump, jit, vm};

use crate::natives::{NonNull, Table, natives};

const MANAGEMENT: &str = "sun/management/VMManagementImpl";
/// Version 4.0 of the interface between the JDK's management libraries and the VM.
const INTERFACE_VERSION: i32 = 0x2004_0000;

/// The fields that switch on the optional features which the VM has.
const FEATURES: [&str; 9] = [
    "gcNotificationSupport",
    "remoteDiagnosticCommandsSupport",
    "compTimeMonitoringSupport",
    "threadContentionMonitoringSupport",
    "currentThreadCpuTimeSupport",
    "otherThreadCpuTimeSupport",
    "objectMonitorUsageSupport",
    "synchronizerUsageSupport",
    "threadAllocatedMemorySupport",
];

static START: OnceLock<(Instant, SystemTime)> = OnceLock::new();
/// What the program has set. The log itself is chosen on the command line.
static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

pub(crate) const NATIVES: Table = natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => |t| t.new_string("4.0")?;
        "initOptionalSupportFields" => |t| announce_features(t)?;
        "getProcessId" => |_| std::process::id() as i32;
        "getStartupTime" => |_| note_start().1.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
        "getUptime0" => |_| note_start().0.elapsed().as_millis() as i64;
        "getTotalClassCount" => |_| LOADED_CLASSES.get();
        "getUnloadedClassCount" => |_| UNLOADED_CLASSES.get();
        "getVerboseClass" => |_| IS_VERBOSE.load(Relaxed) || vm().options.verbose_class;
        "getTotalCompileTime" => |_| jit::compilation_time().as_millis() as i64;
        // HotSpot's own counters. A negative figure means that there is none.
        "getSafepointCount" | "getTotalSafepointTime" | "getSafepointSyncTime"
        | "getTotalApplicationNonStoppedTime" | "getLoadedClassSize" | "getUnloadedClassSize" | "getClassLoadingTime"
        | "getMethodDataSize" | "getInitializedClassCount" | "getClassInitializationTime"
        | "getClassVerificationTime" => |_| -1i64;
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" => |_, is_on: bool| IS_VERBOSE.store(is_on, Relaxed);
    }
    "sun/management/HotspotThread" {
        "getInternalThreadCount" | "getInternalThreadTimes0" => |_| 0;
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" => |t, _: Handle, (NonNull(path)): NonNull|
            heap_dump::write(path.to_text().as_ref()).or_else(|error| t.throw(Error::Io, error.to_string()))?;
    }
};

/// When the VM started, which is when this was first called.
pub(crate) fn note_start() -> (Instant, SystemTime) {
    *START.get_or_init(|| (Instant::now(), SystemTime::now()))
}

fn announce_features(thread: &Thread) -> Java<()> {
    let class = class!(MANAGEMENT).get(thread)?;
    FEATURES.iter().filter_map(|name| class.field_named(name)).for_each(|field| class.mirror().set(field.offset, 1u8));
    Ok(())
}

/// The JDK's management libraries ask this table for its version as they load. All else that would use it is bound
/// straight to Rust.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement() -> &'static [extern "C" fn() -> i32; 64] {
    const GET_VERSION: usize = 2;
    extern "C" fn version() -> i32 {
        INTERFACE_VERSION
    }
    extern "C" fn unreached() -> i32 {
        panic!("the JDK's management library called a function that this VM does not provide")
    }
    &const {
        let mut table = [unreached as extern "C" fn() -> i32; 64];
        table[GET_VERSION] = version;
        table
    }
}
