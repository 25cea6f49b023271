//! The `JavaVM` and its table: threads that C code made, coming and going.

use dexel_vm::metadata::symbol::text_of;
use dexel_vm::{Java, Thread, version};
use jni_sys::*;

use super::boundary::{Done, Env, Reference, Text, store};
use crate::boot;

/// A `JavaVM*`.
type Machine = *const &'static Table;

#[repr(C)]
pub struct Table {
    reserved: [usize; 3],
    destroy: extern "C" fn(Machine) -> i32,
    attach: extern "C" fn(Machine, *mut Env, Option<&AttachArguments>) -> i32,
    detach: extern "C" fn(Machine) -> i32,
    get_env: extern "C" fn(Machine, *mut Env, i32) -> i32,
    attach_daemon: extern "C" fn(Machine, *mut Env, Option<&AttachArguments>) -> i32,
}

pub(super) static MACHINE: &Table =
    &Table { reserved: [0; 3], destroy, attach: attach::<false>, detach, get_env, attach_daemon: attach::<true> };

#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Text,
    group: Reference,
}

/// Each version of JNI with the first JDK that has it.
const VERSIONS: [(i32, u32); 11] = [
    (JNI_VERSION_1_1, 1),
    (JNI_VERSION_1_2, 2),
    (JNI_VERSION_1_4, 4),
    (JNI_VERSION_1_6, 6),
    (JNI_VERSION_1_8, 8),
    (JNI_VERSION_9, 9),
    (JNI_VERSION_10, 10),
    (JNI_VERSION_19, 19),
    (JNI_VERSION_20, 20),
    (JNI_VERSION_21, 21),
    (JNI_VERSION_24, 24),
];

fn supported_versions() -> impl Iterator<Item = i32> {
    VERSIONS.into_iter().filter(|&(_, since)| since <= version::feature()).map(|(version, _)| version)
}

pub fn is_supported_version(version: i32) -> bool {
    supported_versions().any(|supported| supported == version)
}

pub fn version(_: &Thread) -> Java<i32> {
    Ok(supported_versions().fold(0, i32::max))
}

pub fn get_java_vm(_: &Thread, machine: *mut Machine) -> Java<Done> {
    store(machine, &raw const MACHINE);
    Ok(Done)
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(machines: *mut Machine, room: i32, count: *mut i32) -> i32 {
    if room > 0 {
        store(machines, &raw const MACHINE);
    }
    store(count, 1);
    JNI_OK
}

#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    JNI_EEXIST
}

/// The calling OS thread's record, with a new `java.lang.Thread` if it had none. It is left in the safe state.
pub fn attach_current_thread(name: Option<&str>, group: Reference, is_daemon: bool) -> Option<&'static Thread> {
    Thread::current().or_else(|| {
        let thread = Thread::reserve().ok()?;
        thread.attach();
        if thread.scope(|| boot::adopt_thread(thread, name, group.handle(thread), is_daemon)).is_err() {
            thread.detach();
            return None;
        }
        thread.enter_safe_state();
        Some(thread)
    })
}

/// Starts a daemon thread of the VM's own. `body` begins in the safe state.
pub fn spawn_daemon(name: &'static str, body: impl FnOnce(&'static Thread) + Send + 'static) -> std::io::Result<()> {
    const STACK_SIZE: usize = 8 << 20;
    let run = move || {
        if let Some(thread) = attach_current_thread(Some(name), Reference(0), true) {
            body(thread);
            detach(&raw const MACHINE);
        }
    };
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(run).map(drop)
}

extern "C" fn attach<const IS_DAEMON: bool>(_: Machine, env: *mut Env, arguments: Option<&AttachArguments>) -> i32 {
    let arguments = arguments.filter(|given| given.version != JNI_VERSION_1_1 && is_supported_version(given.version));
    let name = arguments.and_then(|given| given.name.get()).map(|name| text_of(name.to_bytes()));
    let group = arguments.map_or(Reference(0), |given| given.group);
    let Some(thread) = attach_current_thread(name.as_deref(), group, IS_DAEMON) else { return JNI_ERR };
    store(env, Env::of(thread));
    JNI_OK
}

fn is_under_java(thread: &Thread) -> bool {
    thread.header.last_frame.get() != 0
}

extern "C" fn detach(_: Machine) -> i32 {
    match Thread::current() {
        Some(thread) if is_under_java(thread) => return JNI_ERR,
        Some(thread) => {
            thread.leave_safe_state();
            thread.end();
        }
        None => {}
    }
    JNI_OK
}

extern "C" fn get_env(_: Machine, env: *mut Env, version: i32) -> i32 {
    let (found, status) = match Thread::current() {
        None => (Env(0), JNI_EDETACHED),
        Some(thread) if is_supported_version(version) => (Env::of(thread), JNI_OK),
        Some(_) => (Env(0), JNI_EVERSION),
    };
    store(env, found);
    status
}

extern "C" fn destroy(_: Machine) -> i32 {
    let thread = attach_current_thread(Some("DestroyJavaVM"), Reference(0), false);
    let Some(thread) = thread.filter(|thread| !is_under_java(thread)) else { return JNI_ERR };
    thread.leave_safe_state();
    boot::destroy(thread);
    Thread::current().into_iter().for_each(Thread::enter_safe_state);
    JNI_OK
}
