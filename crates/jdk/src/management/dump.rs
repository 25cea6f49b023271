//! The thread dump, in the form that tools which read HotSpot's expect.

use std::fmt::{self, Write};

use dexel_vm::metadata::symbol::text_of;
use dexel_vm::threads::java_thread::Status;
use dexel_vm::{Activation, Handle, Thread, field, version};

use super::snapshot::{self, Snapshot};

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
            let verb = match (snapshot.is_parked(), snapshot.is_blocked()) {
                (true, _) => "parking to wait for ",
                (_, true) => "waiting to lock",
                _ => "waiting on",
            };
            writeln!(out, "\t- {verb} {}", describe_object(snapshot.awaited))?;
        }
        for (monitor, _) in snapshot.monitors.iter().filter(|held| held.1 == Some(depth)) {
            writeln!(out, "\t- locked {}", describe_object(*monitor))?;
        }
    }
    Ok(())
}
