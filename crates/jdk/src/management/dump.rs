//! The thread dump, in the form that tools which read HotSpot's expect.

use std::fmt::{self, Write};

use dexel_vm::metadata::symbol::text_of;
use dexel_vm::threads::java_thread::Status;
use dexel_vm::{Activation, Handle, Java, Thread, class, field, method, version};

use super::snapshot::{self, Snapshot, thread_id};
use crate::natives::stack_trace;

/// For each status, what the thread's first line says and its state.
const STATES: [(Status, &str, &str); 7] = [
    (Status::Runnable, "runnable", "RUNNABLE"),
    (Status::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
    (Status::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
    (Status::TimedWaiting, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
    (Status::Parked, "waiting on condition", "WAITING (parking)"),
    (Status::TimedParked, "waiting on condition", "TIMED_WAITING (parking)"),
    (Status::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
];

/// A frame as a stack trace shows it. Touches no object.
pub(crate) fn describe_frame(frame: &Activation) -> String {
    let (method, class) = (frame.method, frame.method.class());
    let place = match (class.source_file().map(text_of), method.line_at(frame.offset())) {
        (_, -2) => "Native Method".to_owned(),
        (None, _) => "Unknown Source".to_owned(),
        (Some(file), ..0) => file.into_owned(),
        (Some(file), line) => format!("{file}:{line}"),
    };
    format!("{}.{}({place})", class.external_name(), method.name)
}

fn describe_object(object: Handle) -> String {
    format!("<{:#018x}> (a {})", object.address(0), object.class().external_name())
}

fn name_of(thread: &Thread, snapshot: &Snapshot) -> String {
    snapshot.object.get_ref(thread, field!("java/lang/Thread", "name")).to_text()
}

pub(crate) fn thread_dump(thread: &Thread) -> String {
    let mut text = String::new();
    write_dump(thread, &snapshot::take(thread, |_| true), &mut text).expect("a string takes any text");
    text
}

fn write_dump(thread: &Thread, all: &[Snapshot], out: &mut String) -> fmt::Result {
    writeln!(out, "Full thread dump Dexel {}:", env!("CARGO_PKG_VERSION"))?;
    all.iter().try_for_each(|snapshot| write_thread(thread, snapshot, out))?;
    for cycle in snapshot::deadlocks(all, true) {
        writeln!(out, "\nFound one Java-level deadlock:\n=============================")?;
        for (&waiter, &owner) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            writeln!(out, "\"{}\":", name_of(thread, &all[waiter]))?;
            writeln!(out, "  waiting to lock {},", describe_object(all[waiter].awaited))?;
            writeln!(out, "  which is held by \"{}\"", name_of(thread, &all[owner]))?;
        }
    }
    writeln!(out)
}

fn write_thread(thread: &Thread, snapshot: &Snapshot, out: &mut String) -> fmt::Result {
    let known = STATES.iter().find(|row| row.0 as i32 == snapshot.status);
    let (activity, state) = known.map_or(("terminated", "TERMINATED"), |row| (row.1, row.2));
    let daemon = if version::is_daemon(snapshot.object) { " daemon" } else { "" };
    let priority = version::thread_priority(snapshot.object);
    writeln!(out, "\n\"{}\" #{}{daemon} prio={priority} {activity}", name_of(thread, snapshot), snapshot.id)?;
    writeln!(out, "   java.lang.Thread.State: {state}")?;
    for (depth, frame) in snapshot.stack.iter().enumerate() {
        writeln!(out, "\tat {}", describe_frame(frame))?;
        if depth == 0 && !snapshot.awaited.is_null() {
            let verb = ["parking to wait for ", "waiting to lock", "waiting on"][wait_kind(snapshot)];
            writeln!(out, "\t- {verb} {}", describe_object(snapshot.awaited))?;
        }
        for (monitor, _) in snapshot.monitors.iter().filter(|held| held.1 == Some(depth)) {
            writeln!(out, "\t- locked {}", describe_object(*monitor))?;
        }
    }
    if let Some((carried, stack)) = &snapshot.carried {
        writeln!(out, "   Mounted virtual thread #{}", thread_id(*carried))?;
        stack.iter().try_for_each(|frame| writeln!(out, "\tat {}", describe_frame(frame)))?;
    }
    Ok(())
}

const LIBRARY_SNAPSHOT: &str = "jdk/internal/vm/ThreadSnapshot";

/// The `ThreadSnapshot` from which JDK 25 writes its own dumps, or null for a thread that is not alive.
pub(super) fn library_snapshot(thread: &Thread, object: Handle) -> Java<Handle> {
    let made = class!(LIBRARY_SNAPSHOT).allocate(thread)?;
    made.set_ref(thread, field!(LIBRARY_SNAPSHOT, "name"), object.get_ref(thread, field!("java/lang/Thread", "name")));
    let id = thread_id(object);
    let (status, stack) = if class!("java/lang/VirtualThread").has_instance(object) {
        // By the order of `Thread.State`, after `NEW`.
        const STATUSES: [Status; 4] = [Status::Runnable, Status::Blocked, Status::Waiting, Status::TimedWaiting];
        let state =
            method!("java/lang/Thread", "getState", "()Ljava/lang/Thread$State;").call(thread, &[object.into()])?;
        let ordinal = state.object().get::<i32>(field!("java/lang/Enum", "ordinal")) as usize;
        let Some(&status) = STATUSES.get(ordinal.wrapping_sub(1)) else { return Ok(Handle::NULL) };
        let trace = method!("java/lang/Thread", "getStackTrace", "()[Ljava/lang/StackTraceElement;");
        (status as i32, trace.call(thread, &[object.into()])?.object())
    } else {
        let Some(snapshot) = snapshot::take(thread, |other| other == id).into_iter().find(|one| one.id == id) else {
            return Ok(Handle::NULL);
        };
        add_locks(thread, made, &snapshot)?;
        (snapshot.status, stack_trace::elements_of(thread, &snapshot.stack)?)
    };
    made.set(field!(LIBRARY_SNAPSHOT, "threadStatus"), status);
    made.set_ref(thread, field!(LIBRARY_SNAPSHOT, "stackTrace"), stack);
    Ok(made)
}

fn add_locks(thread: &Thread, made: Handle, snapshot: &Snapshot) -> Java<()> {
    const LOCK: &str = "jdk/internal/vm/ThreadSnapshot$ThreadLock";
    let locks = snapshot.monitors.iter().map(|&(monitor, depth)| {
        let lock = class!(LOCK).allocate(thread)?;
        lock.set(field!(LOCK, "depth"), depth.map_or(-1, |depth| depth as i32));
        lock.set_ref(thread, field!(LOCK, "obj"), monitor);
        Ok(lock)
    });
    made.set_ref(thread, field!(LIBRARY_SNAPSHOT, "locks"), thread.new_array_of(class!(LOCK).get(thread)?, locks)?);
    made.set(field!(LIBRARY_SNAPSHOT, "blockerTypeOrdinal"), wait_kind(snapshot) as i32);
    made.set_ref(thread, field!(LIBRARY_SNAPSHOT, "blockerObject"), snapshot.awaited);
    Ok(())
}

/// Zero for parking, one for entering a monitor, and two for waiting in one.
fn wait_kind(snapshot: &Snapshot) -> usize {
    [snapshot.is_parked(), snapshot.is_blocked()].into_iter().take_while(|is_so| !is_so).count()
}
