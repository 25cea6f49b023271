//! `ThreadMXBean`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_vm::statistics::*;
use dexel_vm::threads::safepoint::stop_the_world;
use dexel_vm::threads::thread::all_threads;
use dexel_vm::{Handle, Java, Thread, Value, class, method, version, vm};

use super::snapshot::{self, Snapshot, thread_id};
use crate::natives::threads::thread_objects;
use crate::natives::{NonNull, Table, natives, stack_trace};

const INFO: &str = "java/lang/management/ThreadInfo";
const SUSPENDED: i32 = 0x10_0000;
const IN_NATIVE: i32 = 0x40_0000;
const NANOS_IN_MILLI: i64 = 1_000_000;

// Both are measured on demand, so these only remember what the program has set.
static CPU_TIME_IS_ON: AtomicBool = AtomicBool::new(true);
static ALLOCATION_IS_ON: AtomicBool = AtomicBool::new(true);

pub(crate) const NATIVES: Table = natives! {
    "sun/management/VMManagementImpl" {
        "isThreadContentionMonitoringEnabled" => |_| TIMES_STALLS.load(Relaxed);
        "isThreadCpuTimeEnabled" => |_| CPU_TIME_IS_ON.load(Relaxed);
        "isThreadAllocatedMemoryEnabled" => |_| ALLOCATION_IS_ON.load(Relaxed);
        "getTotalThreadCount" => |_| STARTED_THREADS.get();
        "getLiveThreadCount" => |_| LIVE_THREADS.get() as i32;
        "getPeakThreadCount" => |_| PEAK_THREADS.get() as i32;
        "getDaemonThreadCount" => |t| thread_objects(t).into_iter().filter(|&one| version::is_daemon(one)).count() as i32;
    }
    "jdk/internal/vm/ThreadSnapshot" {
        "create" => |t, (NonNull(object)): NonNull| super::dump::library_snapshot(t, object)?;
    }
    "sun/management/ThreadImpl" {
        "getThreads" => |t| thread_array(t, thread_objects(t))?;
        "resetPeakThreadCount0" => |_| PEAK_THREADS.set(LIVE_THREADS.get());
        "setThreadContentionMonitoringEnabled0" => |_, is_on: bool| TIMES_STALLS.store(is_on, Relaxed);
        "setThreadCpuTimeEnabled0" => |_, is_on: bool| CPU_TIME_IS_ON.store(is_on, Relaxed);
        "setThreadAllocatedMemoryEnabled0" => |_, is_on: bool| ALLOCATION_IS_ON.store(is_on, Relaxed);
        "resetContentionTimes0" => |_| for other in all_threads() {
            other.blocks.nanos.set(0);
            other.waits.nanos.set(0);
        };
        "getThreadTotalCpuTime0" => |t, id: i64| measure(t, &[id], cpu_time)[0];
        "getThreadUserCpuTime0" => |t, id: i64| measure(t, &[id], user_time)[0];
        "getThreadAllocatedMemory0" => |t, id: i64| measure(t, &[id], allocated)[0];
        "getThreadTotalCpuTime1" => |t, ids: Handle, out: Handle| measure_into(t, ids, out, cpu_time);
        "getThreadUserCpuTime1" => |t, ids: Handle, out: Handle| measure_into(t, ids, out, user_time);
        "getThreadAllocatedMemory1" => |t, ids: Handle, out: Handle| measure_into(t, ids, out, allocated);
        "getTotalThreadAllocatedMemory" => |_|
            stop_the_world(|| all_threads().into_iter().map(allocated).sum::<i64>() + ALLOCATED_BY_ENDED_THREADS.get());
        "findMonitorDeadlockedThreads0" => |t| deadlocked(t, false)?;
        "findDeadlockedThreads0" => |t| deadlocked(t, true)?;
        "getThreadInfo1" => |t, (NonNull(ids)): NonNull, depth: i32, (NonNull(out)): NonNull| {
            let detail = Detail { depth, monitors: false, synchronizers: false };
            infos(t, ids, &detail)?.into_iter().enumerate().for_each(|(index, info)| out.set_element(t, index, info))
        };
        "dumpThreads0" => |t, ids: Handle, monitors: bool, synchronizers: bool, depth: i32|
            t.new_array_of(class!(INFO).get(t)?, infos(t, ids, &Detail { depth, monitors, synchronizers })?.into_iter().map(Ok))?;
    }
};

fn thread_array(thread: &Thread, objects: Vec<Handle>) -> Java<Handle> {
    thread.new_array_of(class!("java/lang/Thread").get(thread)?, objects.into_iter().map(Ok))
}

/// Linux keeps the kind of a thread's clock in the low bits of its id.
const USER_CLOCK: libc::clockid_t = 1;
const SCHEDULER_CLOCK: libc::clockid_t = 2;

fn read_clock(thread: &Thread, kind: libc::clockid_t) -> i64 {
    if thread.os_thread.get() == 0 {
        return 0;
    }
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: the thread is the caller or is stopped, so its OS thread exists.
    let is_read = unsafe {
        libc::pthread_getcpuclockid(thread.os_thread.get(), &mut clock) == 0
            && libc::clock_gettime(clock & !3 | kind, &mut time) == 0
    };
    if is_read { time.tv_sec * 1_000_000_000 + time.tv_nsec } else { -1 }
}

fn cpu_time(thread: &Thread) -> i64 {
    read_clock(thread, SCHEDULER_CLOCK)
}

fn user_time(thread: &Thread) -> i64 {
    // The user clock moves in whole ticks, and so can get ahead of the exact one.
    read_clock(thread, USER_CLOCK).min(cpu_time(thread))
}

fn allocated(thread: &Thread) -> i64 {
    vm().heap.allocated_bytes(&thread.header.heap) as i64
}

/// A figure for each thread, or -1 if it is not alive. The id zero means the caller.
fn measure(thread: &Thread, ids: &[i64], figure: fn(&Thread) -> i64) -> Vec<i64> {
    if ids == [0] {
        return vec![figure(thread)];
    }
    stop_the_world(|| {
        let id_of = |other: &Thread| Handle::of_slot(&other.header.carrier.get()).non_null().map(thread_id);
        let by_id: hashbrown::HashMap<_, _> = all_threads().into_iter().map(|other| (id_of(other), other)).collect();
        ids.iter().map(|&id| by_id.get(&Some(id)).map_or(-1, |other| figure(other))).collect()
    })
}

fn measure_into(thread: &Thread, ids: Handle, out: Handle, figure: fn(&Thread) -> i64) {
    let figures = measure(thread, &ids.to_vec(), figure);
    out.with_elements(|slots| slots.copy_from_slice(&figures));
}

fn deadlocked(thread: &Thread, with_synchronizers: bool) -> Java<Handle> {
    let all = snapshot::take(thread, |_| false);
    let stuck = snapshot::deadlocks(&all, with_synchronizers).concat();
    if stuck.is_empty() {
        Ok(Handle::NULL)
    } else {
        thread_array(thread, stuck.iter().map(|&index| all[index].object).collect())
    }
}

struct Detail {
    /// The most frames to give; all of them if negative.
    depth: i32,
    monitors: bool,
    synchronizers: bool,
}

/// A `ThreadInfo` or null for each id, or with null ids one for each thread.
fn infos(thread: &Thread, ids: Handle, detail: &Detail) -> Java<Vec<Handle>> {
    let ids = ids.non_null().map(Handle::to_vec::<i64>);
    let synchronizers = if detail.synchronizers { snapshot::owned_synchronizers(thread) } else { Vec::new() };
    let all = snapshot::take(thread, |id| detail.depth != 0 && ids.as_ref().is_none_or(|ids| ids.contains(&id)));
    let info = |id: i64| match all.iter().find(|snapshot| snapshot.id == id) {
        Some(snapshot) => {
            let carried = snapshot.carried.as_ref().map(|carried| carried.0);
            new_info(
                thread,
                snapshot,
                snapshot.owner.map(|owner| all[owner].object).or(carried),
                detail,
                &synchronizers,
            )
        }
        None => Ok(Handle::NULL),
    };
    ids.unwrap_or_else(|| all.iter().map(|snapshot| snapshot.id).collect()).into_iter().map(info).collect()
}

fn new_info(
    thread: &Thread,
    snapshot: &Snapshot,
    owner: Option<Handle>,
    detail: &Detail,
    synchronizers: &[(Handle, Handle)],
) -> Java<Handle> {
    let object_class = class!("java/lang/Object").get(thread)?;
    let stack = &snapshot.stack[..snapshot.stack.len().min(detail.depth as u32 as usize)];
    let shown =
        snapshot.monitors.iter().filter(|held| detail.monitors && held.1.is_none_or(|depth| depth < stack.len()));
    let depths: Vec<i32> = shown.clone().map(|held| held.1.map_or(-1, |depth| depth as i32)).collect();
    let owned = synchronizers.iter().filter(|(_, owner)| owner.is_same(snapshot.object));
    let state = snapshot.status
        | if snapshot.is_in_native { IN_NATIVE } else { 0 }
        | if snapshot.is_suspended { SUSPENDED } else { 0 };
    let mut arguments: Vec<Value> =
        vec![snapshot.object.into(), state.into(), snapshot.awaited.into(), owner.unwrap_or(Handle::NULL).into()];
    for (count, nanos) in snapshot.stalls {
        arguments
            .extend([count, if TIMES_STALLS.load(Relaxed) { nanos / NANOS_IN_MILLI } else { -1 }].map(Value::from));
    }
    let arrays = [
        stack_trace::elements_of(thread, stack)?,
        thread.new_array_of(object_class, shown.map(|held| Ok(held.0)))?,
        thread.new_primitive_array(&depths)?,
        thread.new_array_of(object_class, owned.map(|pair| Ok(pair.0)))?,
    ];
    arguments.extend(arrays.map(Value::from));
    let constructor = method!(
        INFO,
        "<init>",
        "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V"
    );
    constructor.construct(thread, &arguments)
}
