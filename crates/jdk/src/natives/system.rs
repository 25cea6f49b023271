//! Clocks, properties, the heap's figures and the end of the process.

use std::time::{SystemTime, UNIX_EPOCH};

use dexel_heap::Cause;
use dexel_vm::threads::safepoint::stop_the_world;
use dexel_vm::{Handle, Java, Thread, class, method, os, vm};
use parking_lot::Mutex;

use super::{Table, natives};

pub(super) const NATIVES: Table = natives! {
    "java/lang/System" {
        "registerNatives" => |_| ();
        "currentTimeMillis" => |_| wall_nanos().div_euclid(1_000_000) as i64;
        "nanoTime" => |_| nano_time();
    }
    "java/lang/Runtime" {
        "availableProcessors" => |_| crate::processor_count() as i32;
        "gc" => |_| vm().heap.collect(Cause::Explicit);
        "maxMemory" => |_| vm().heap.statistics().maximum as i64;
        "totalMemory" => |_| vm().heap.statistics().committed as i64;
        "freeMemory" => |_| {
            let heap = vm().heap.statistics();
            heap.committed.saturating_sub(heap.used) as i64
        };
    }
    "java/lang/Shutdown" {
        "beforeHalt" => |_| ();
        "halt0" => |_, status: i32| halt::<()>(status);
    }
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" => |t| {
            let texts = crate::properties::all().into_iter().flat_map(|(name, value)| [name, value]);
            t.new_array_of(class!("java/lang/String").get(t)?, texts.map(|text| t.new_string(&text)).chain([Ok(Handle::NULL); 2]))?
        };
    }
    "jdk/internal/misc/VM" {
        "initialize" => |_| ();
        "getNanoTimeAdjustment" => |_, seconds: i64| nano_adjustment(seconds);
        "getRuntimeArguments" => |t|
            t.new_array_of(class!("java/lang/String").get(t)?, vm().options.vm_arguments.iter().map(|text| t.new_string(text)))?;
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => |_| vm().options.enable_preview;
    }
    // No archive of HotSpot's is in use or being made.
    "jdk/internal/misc/CDS" {
        "isDumpingClassList0" | "isDumpingArchive0" | "isSharingEnabled0" | "needsClassInitBarrier0" => |_| false;
        "getCDSConfigStatus" | "getRandomSeedForDumping" => |_| 0;
        "initializeFromArchive" => |_| ();
    }
    // The JDK's counters live in ordinary memory, where no tool reads them.
    "jdk/internal/perf/Perf" {
        "registerNatives" => |_| ();
        "highResCounter" => |_| nano_time();
        "highResFrequency" => |_| 1_000_000_000i64;
        "createLong" => |t, _: Handle, _: Handle, _: i32, _: i32, value: i64| counter(t, &value.to_ne_bytes(), 8)?;
        "createByteArray" => |t, _: Handle, _: Handle, _: i32, _: i32, value: Handle, size: i32|
            counter(t, &value.non_null().map(Handle::to_vec).unwrap_or_default(), size.max(0) as usize)?;
    }
    // With no vector intrinsics, the Vector API runs its own scalar code.
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => |_| 0;
        "getMaxLaneCount" => |_| -1;
        "getCPUFeatures" => |t| t.new_string("")?;
    }
};

fn wall_nanos() -> i128 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or_else(|early| -(early.duration().as_nanos() as i128), |late| late.as_nanos() as i128)
}

pub(crate) fn nano_time() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

/// Nanoseconds from `seconds` to now, or -1 if that is more than 2^32 seconds either way.
fn nano_adjustment(seconds: i64) -> i64 {
    let difference = wall_nanos() - i128::from(seconds) * 1_000_000_000;
    if difference.div_euclid(1_000_000_000).abs() >= 1 << 32 { -1 } else { difference as i64 }
}

fn counter(thread: &Thread, value: &[u8], size: usize) -> Java<Handle> {
    let mut bytes = value.to_vec();
    bytes.resize(size, 0);
    let wrap = method!("java/nio/ByteBuffer", "wrap", "([B)Ljava/nio/ByteBuffer;");
    Ok(wrap.call(thread, &[thread.new_byte_array(&bytes)?.into()])?.object())
}

static AT_EXIT: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());

/// Has `work` run when the program ends, while every Java thread is stopped.
pub fn at_exit(work: impl FnOnce() + Send + 'static) {
    AT_EXIT.lock().push(Box::new(work));
}

/// Ends the process, with no other thread in the middle of Java code.
pub(crate) fn halt<T>(status: i32) -> T {
    crate::agents::attach::remove_socket();
    crate::management::perf_data::withdraw();
    dexel_vm::jit::report_at_exit();
    stop_the_world(|| {
        std::mem::take(&mut *AT_EXIT.lock()).into_iter().for_each(|work| work());
        os::exit(status)
    })
}
