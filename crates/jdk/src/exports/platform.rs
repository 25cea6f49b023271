//! What the JDK's C code asks about the machine and the process.

use std::ffi::c_char;
use std::path::Path;

use dexel_vm::{class, vm};
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::jni::boundary::{Env, Reference};

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    crate::processor_count() as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    true
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    ["/.dockerenv", "/run/.containerenv"].iter().any(|marker| Path::new(marker).exists())
        || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(env: Env) -> Reference {
    env.enter(|thread| thread.new_string("/tmp"))
}

/// No attach mechanism is running, so there are no properties to add.
#[unsafe(no_mangle)]
extern "C" fn JVM_InitAgentProperties(_: Env, properties: Reference) -> Reference {
    properties
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    crate::natives::system::nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetVmArguments(env: Env) -> Reference {
    env.enter(|thread| {
        let arguments = vm().options.vm_arguments.iter().map(|argument| thread.new_string(argument));
        thread.new_array_of(class!("java/lang/String").get(thread)?, arguments)
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetAllThreads(env: Env) -> Reference {
    env.enter(|thread| {
        let objects = crate::natives::threads::thread_objects(thread);
        thread.new_array_of(class!("java/lang/Thread").get(thread)?, objects.into_iter().map(Ok))
    })
}

/// RMI asks for a full collection when this many milliseconds have passed without one. Collections are not timed
/// here, so the age counts from when the number of them was last seen to change.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    static SEEN: parking_lot::Mutex<Option<(u64, std::time::Instant)>> = parking_lot::Mutex::new(None);
    let count = vm().heap.statistics().old.count;
    let mut seen = SEEN.lock();
    seen.take_if(|(earlier, _)| *earlier != count);
    seen.get_or_insert_with(|| (count, std::time::Instant::now())).1.elapsed().as_millis() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_monitor: Box<RawMutex>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller entered it.
    unsafe { monitor.unlock() }
}
