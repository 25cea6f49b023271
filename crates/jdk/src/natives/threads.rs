//! `Thread`, and parking.

use std::ffi::CString;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dexel_vm::threads::safepoint::stop_the_world;
use dexel_vm::threads::thread::all_threads;
use dexel_vm::{Activation, Error, Handle, Hints, Java, Thread, class, version};

use super::{NonNull, Table, natives, stack_trace};

const LONGEST_OS_NAME: usize = 15;

/// The next thread id, which Java code advances through its address. The ids before it are the first thread's.
static NEXT_THREAD_ID: AtomicI64 = AtomicI64::new(0);

pub(super) const NATIVES: Table = natives! {
    "java/lang/Thread" {
        "registerNatives" | "clearInterruptEvent" | "ensureMaterializedForStackWalk" => |_| ();
        "currentThread" => |t| t.object();
        "currentCarrierThread" => |t| t.carrier_object();
        "setCurrentThread" => |t, _: Handle, thread: Handle| t.header.current.set(thread.raw());
        "start0" => |t, this: Handle| t.start_thread(this)?;
        "isAlive" | "isAlive0" => |_, this: Handle| Thread::of_object(this).is_some();
        "yield" | "yield0" => |t| t.blocking(std::thread::yield_now);
        "sleep" => |t, millis: i64| t.sleep(Duration::from_millis(timeout(t, millis)?))?;
        "sleep0" | "sleepNanos0" => |t, nanos: i64| t.sleep(Duration::from_nanos(timeout(t, nanos)?))?;
        "holdsLock" => |t, (NonNull(object)): NonNull| t.holds_lock(object);
        "interrupt0" => |_, this: Handle| Thread::of_object(this).map_or((), Thread::interrupt);
        "setPriority0" => |_, this: Handle, priority: i32| version::set_thread_priority(this, priority);
        "setNativeName" => |t, this: Handle, name: Handle| set_os_name(t, this, name);
        "getThreads" | "getAllThreads" => |t| t.new_array_of(class!("java/lang/Thread").get(t)?, thread_objects(t).into_iter().map(Ok))?;
        "dumpThreads" => |t, (NonNull(threads)): NonNull| {
            let element = class!("java/lang/StackTraceElement").get(t)?.array_class(t)?;
            t.new_array_of(element, traces(t, &threads.elements(t).collect::<Vec<_>>())?.into_iter().map(Ok))?
        };
        "getStackTrace0" => |t, this: Handle| traces(t, &[this])?[0];
        "getNextThreadIdOffset" => |_| {
            NEXT_THREAD_ID.fetch_max(if version::feature() < 24 { 2 } else { 4 }, std::sync::atomic::Ordering::Relaxed);
            NEXT_THREAD_ID.as_ptr() as i64
        };
        "scopedValueCache" => |t| t.handle(t.scoped_values.get());
        "setScopedValueCache" => |t, cache: Handle| t.scoped_values.set(cache.raw());
        "findScopedValueBindings" => |t| super::security::scoped_value_bindings(t);
        "stop0" => |t, this: Handle, (NonNull(exception)): NonNull| t.stop_thread(this, exception)?;
        "suspend0" => |t, this: Handle| t.set_suspended(this, true);
        "resume0" => |t, this: Handle| t.set_suspended(this, false);
    }
    "jdk/internal/misc/Unsafe" {
        "park" => |t, _: Handle, is_absolute: bool, time: i64| t.park(park_timeout(is_absolute, time));
        "unpark" => |_, _: Handle, thread: Handle| thread.non_null().and_then(Thread::of_object).map_or((), Thread::unpark);
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => |_| ();
        "closeScope0" => |t| await_scoped_accesses(t);
    }
};

fn timeout(thread: &Thread, time: i64) -> Java<u64> {
    u64::try_from(time).or_else(|_| thread.throw(Error::IllegalArgument, "timeout value is negative"))
}

fn park_timeout(is_absolute: bool, time: i64) -> Option<Duration> {
    let length = time.max(0) as u64;
    if is_absolute {
        Some(
            Duration::from_millis(length)
                .saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()),
        )
    } else {
        (time != 0).then(|| Duration::from_nanos(length))
    }
}

/// Waits until no thread is between checking that a memory scope is open and using its memory.
fn await_scoped_accesses(thread: &Thread) -> bool {
    let is_accessing =
        |other: &&Thread| other.activations().iter().any(|frame| frame.method.hints().contains(Hints::SCOPED));
    let mut waiting = all_threads();
    while !waiting.is_empty() {
        stop_the_world(|| {
            waiting.iter().flat_map(|other| other.frames()).for_each(dexel_vm::jit::forget_scope_checks);
            waiting.retain(is_accessing);
        });
        thread.blocking(std::thread::yield_now);
    }
    true
}

fn set_os_name(thread: &Thread, object: Handle, name: Handle) {
    let mut name = name.to_mutf8();
    name.truncate(LONGEST_OS_NAME);
    if let (true, Ok(name)) = (object.is_same(thread.carrier_object()), CString::new(name)) {
        // SAFETY: the name is a short C string, and the thread is the caller.
        unsafe { libc::pthread_setname_np(thread.os_thread.get(), name.as_ptr()) };
    }
}

/// The `Thread` objects of all live platform threads.
pub(crate) fn thread_objects(thread: &Thread) -> Vec<Handle> {
    let objects: Vec<Handle> =
        stop_the_world(|| all_threads().iter().map(|other| thread.handle(other.header.carrier.get())).collect());
    objects.into_iter().filter(|&object| !object.is_null() && Thread::of_object(object).is_some()).collect()
}

/// Each thread's `StackTraceElement[]`, or null if it is not alive.
fn traces(thread: &Thread, objects: &[Handle]) -> Java<Vec<Handle>> {
    let stack_of = |object: &Handle| match object.non_null().and_then(Thread::of_object) {
        Some(platform) => Some(Activation::all_in(platform.carrier_frames())),
        None => all_threads()
            .into_iter()
            .find(|carrier| !object.is_null() && carrier.header.current.get() == object.raw())
            .map(Thread::activations),
    };
    let stacks: Vec<_> = stop_the_world(|| objects.iter().map(stack_of).collect());
    stacks
        .iter()
        .map(|stack| stack.as_ref().map_or(Ok(Handle::NULL), |stack| stack_trace::elements_of(thread, stack)))
        .collect()
}
