//! Signals that are answered outside their handler: `jdk.internal.misc.Signal`, the thread dump and a collection.
//!
//! A handler cannot start a thread, so one sleeps from the start. It joins the VM when the first signal comes.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use dexel_heap::Cause;
use dexel_vm::threads::java_thread::spawn_os_thread;
use dexel_vm::{Module, Thread, method, os, vm};
use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, sighandler_t};

use super::{NAMES, set_action};
use crate::boot;
use crate::jni::boundary::Text;

/// How `Signal.handle0` names the handler that dispatches to Java, and a refusal.
const JAVA_HANDLER: sighandler_t = 2;
const REFUSED: sighandler_t = sighandler_t::MAX;

/// How many of each signal wait to be answered.
static WAITING: [AtomicU32; 64] = [const { AtomicU32::new(0) }; 64];
static ARRIVALS: AtomicU32 = AtomicU32::new(0);
/// A bit for each signal that Java code handles.
static CLAIMED: AtomicU64 = AtomicU64::new(0);

extern "C" fn note(signal: i32) {
    WAITING[signal as usize % WAITING.len()].fetch_add(1, Ordering::SeqCst);
    ARRIVALS.fetch_add(1, Ordering::SeqCst);
    os::futex_wake_all(&ARRIVALS);
}

/// Unlike `SIG_IGN`, a handler is not inherited by the programs that this one starts.
extern "C" fn ignore(_: i32) {}

fn noting() -> sighandler_t {
    note as *const () as sighandler_t
}

pub(super) fn install() {
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        set_action(signal, ignore as *const () as sighandler_t, 0);
    }
    if !vm().options.reduce_signal_usage {
        set_action(SIGQUIT, noting(), 0);
        set_action(SIGUSR1, noting(), 0);
        os::unblock_signals(&[libc::SIGHUP, libc::SIGINT, libc::SIGTERM, SIGQUIT]);
        spawn_os_thread(0, serve);
    }
}

fn serve() {
    /// A program that ends sooner does not pay for being listed.
    const LISTED_AFTER: Duration = Duration::from_millis(20);
    os::futex_wait(&ARRIVALS, 0, Some(LISTED_AFTER));
    crate::management::perf_data::publish();
    while ARRIVALS.load(Ordering::SeqCst) == 0 {
        os::futex_wait(&ARRIVALS, 0, None);
    }
    while !Module::is_system_ready() {
        std::thread::sleep(Duration::from_millis(1));
    }
    let Ok(thread) = Thread::reserve() else { os::fatal("no memory is left to answer a signal") };
    thread.attach();
    if thread.scope(|| boot::adopt_thread(thread, Some("Signal Dispatcher"), boot::system_group(thread), true)).is_err()
    {
        os::fatal("no memory is left to answer a signal");
    }
    loop {
        let arrivals = ARRIVALS.load(Ordering::SeqCst);
        for (signal, waiting) in WAITING.iter().enumerate() {
            (0..waiting.swap(0, Ordering::SeqCst)).for_each(|_| thread.scope(|| answer(thread, signal as i32)));
        }
        thread.blocking(|| os::futex_wait(&ARRIVALS, arrivals, None));
    }
}

fn answer(thread: &Thread, signal: i32) {
    match signal {
        SIGQUIT if crate::agents::attach::answer_marker() => {}
        SIGQUIT => print!("{}", crate::management::thread_dump(thread)),
        SIGUSR1 if CLAIMED.load(Ordering::SeqCst) & 1 << SIGUSR1 == 0 => vm().heap.collect(Cause::Requested),
        _ => {
            let _ = method!("jdk/internal/misc/Signal", "dispatch", "(I)V").call(thread, &[signal.into()]);
            if let Some(exception) = thread.take_exception() {
                eprintln!("dexel: {} while dispatching signal {signal}", exception.class().external_name());
            }
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, `sigaction` only fills in the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == SIG_IGN
    }
}

fn is_for_shutdown(signal: i32) -> bool {
    [SIGHUP, SIGINT, SIGTERM].contains(&signal)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RegisterSignal(signal: i32, handler: sighandler_t) -> sighandler_t {
    let is_reserved =
        [libc::SIGSEGV, libc::SIGILL, libc::SIGFPE, SIGQUIT].contains(&signal) || !(1..64).contains(&signal);
    if is_reserved || (is_for_shutdown(signal) && vm().options.reduce_signal_usage) {
        return REFUSED;
    }
    // A program started under `nohup` or in the background must go on ignoring these.
    if is_for_shutdown(signal) && is_ignored(signal) {
        return SIG_IGN;
    }
    let was_claimed = CLAIMED.fetch_or(1 << signal, Ordering::SeqCst) & 1 << signal != 0;
    match set_action(signal, if handler == JAVA_HANDLER { noting() } else { handler }, 0) {
        Some(earlier) if earlier == noting() && was_claimed => JAVA_HANDLER,
        Some(earlier) if earlier == noting() => SIG_DFL,
        earlier => earlier.unwrap_or(REFUSED),
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: i32) -> bool {
    let is_refused = match vm().options.reduce_signal_usage {
        true => is_for_shutdown(signal) || signal == SIGQUIT,
        false => is_for_shutdown(signal) && is_ignored(signal),
    };
    // SAFETY: `raise` has no preconditions.
    !is_refused && unsafe { libc::raise(signal) } == 0
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FindSignal(name: Text) -> i32 {
    NAMES.iter().find(|(known, _)| &known.as_bytes()["SIG".len()..] == name.bytes()).map_or(-1, |&(_, signal)| signal)
}
