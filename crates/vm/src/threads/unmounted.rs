//! Virtual threads that give up their carrier while they wait for a monitor, or in one (JDK 24 and later).
//!
//! The states are those of `java.lang.VirtualThread`, whose `afterYield` finishes what is begun here.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, Ordering::SeqCst};
use std::time::Duration;

use dexel_abi::object::CONTENDED;
use parking_lot::{Condvar, Mutex};

use super::monitor::{Monitor, Waiter};
use crate::{Global, Handle, Thread, field};

const THREAD: &str = "java/lang/VirtualThread";
const RUNNING: i32 = 2;
const BLOCKING: i32 = 12;
const BLOCKED: i32 = 13;
const WAITING: i32 = 15;
const WAIT: i32 = 16;
const TIMED_WAITING: i32 = 17;
const TIMED_WAIT: i32 = 18;

/// A virtual thread's place in a monitor's queues. It leaves a queue by clearing its flag, so that none is searched.
pub(super) struct Ticket {
    thread: Global,
    pub is_queued: AtomicBool,
    pub is_waiting: AtomicBool,
}

/// Why the runtime suspended a virtual thread: it must have this monitor to go on.
pub(super) struct Suspension {
    monitor: &'static Monitor,
    ticket: Arc<Ticket>,
    /// In `Object.wait`, the entries to restore.
    recursions: Option<u32>,
}

/// The threads that the JDK's unblocker is to schedule again.
static TO_UNBLOCK: (Mutex<Vec<Arc<Ticket>>>, Condvar) = (Mutex::new(Vec::new()), Condvar::new());

fn state_of<'a>(thread: Handle) -> &'a AtomicI32 {
    // SAFETY: the field is an aligned `int`, and no caller keeps it across a safepoint.
    unsafe { AtomicI32::from_ptr(thread.address(field!(THREAD, "state")) as *mut i32) }
}

impl Ticket {
    /// The monitor has been released, and it is this thread's turn to try for it.
    pub fn unblock(self: Arc<Ticket>) {
        TO_UNBLOCK.0.lock().push(self);
        TO_UNBLOCK.1.notify_one();
    }

    pub fn notify(self: Arc<Ticket>, monitor: &Monitor) {
        let thread = self.thread.handle();
        thread.set_volatile(field!(THREAD, "notified"), 1u8);
        let _ = state_of(thread)
            .fetch_update(SeqCst, SeqCst, |state| matches!(state, WAIT | TIMED_WAIT).then_some(BLOCKED));
        monitor.enqueue(self);
        monitor.lock.contend();
    }
}

impl Suspension {
    fn new(thread: &Thread, monitor: &'static Monitor, recursions: Option<u32>) -> Option<Box<Suspension>> {
        let object = thread.mounts().next().filter(|mount| mount.owns_its_locks()).map(|_| thread.object())?;
        let is_steady = !object.is_same(thread.carrier_object()) && state_of(object).load(SeqCst) == RUNNING;
        let ticket = is_steady.then(|| Ticket {
            thread: Global::new(object),
            is_queued: AtomicBool::new(false),
            is_waiting: AtomicBool::new(recursions.is_some()),
        })?;
        monitor.users.fetch_add(1, SeqCst);
        Some(Box::new(Suspension { monitor, ticket: Arc::new(ticket), recursions }))
    }

    /// Takes the monitor, or else gets in line for it.
    fn try_acquire(&self, thread: &Thread) -> bool {
        let (lock, word) = (&self.monitor.lock, thread.header.lock_word.get());
        // It may have been woken ahead of others, who count on it to keep the lock contended.
        lock.try_take(word | CONTENDED) || {
            self.monitor.enqueue(self.ticket.clone());
            lock.take_or_contend(word).is_ok()
        }
    }

    /// Suspends the thread in `state`, and gives whether it could. If so, the frozen frames own `self`.
    fn unmount(self: Box<Suspension>, thread: &Thread, state: i32) -> Option<&'static Suspension> {
        if !matches!(thread.suspend(Some(&self)), Ok(None)) {
            // With no room for its frames, the thread waits on its carrier.
            thread.take_exception();
            return None;
        }
        state_of(thread.object()).store(state, SeqCst);
        Some(Box::leak(self))
    }

    /// Whether the thread now has its monitor. If so, this suspension is over, and freed.
    pub fn may_go_on(&self, thread: &Thread) -> bool {
        if !self.try_acquire(thread) {
            state_of(thread.object()).store(BLOCKING, SeqCst);
            return false;
        }
        if let Some(recursions) = self.recursions {
            self.monitor.lock.recursions().store(recursions, SeqCst);
            thread.resumed.set(Some(!self.ticket.is_waiting.load(SeqCst)));
        }
        // SAFETY: `unmount` leaked this box, and the frozen frames that name it are about to be thawed.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(self).cast_mut()) });
        true
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        self.ticket.is_queued.store(false, SeqCst);
        self.ticket.is_waiting.store(false, SeqCst);
        self.monitor.users.fetch_sub(1, SeqCst);
    }
}

impl Thread {
    /// Gives true if a virtual thread now has the monitor, or will have it when the current service returns.
    pub(super) fn acquire_unmounted(&self, monitor: &'static Monitor) -> bool {
        Suspension::new(self, monitor, None)
            .is_some_and(|why| why.try_acquire(self) || why.unmount(self, BLOCKING).is_some())
    }

    /// Gives true if a virtual thread has begun to wait in the monitor. The native method will then run again.
    pub(super) fn wait_unmounted(&self, monitor: &'static Monitor, timeout: Option<Duration>) -> bool {
        let why = Suspension::new(self, monitor, Some(monitor.lock.recursions().load(SeqCst)));
        let Some(why) = why.and_then(|why| why.unmount(self, if timeout.is_some() { TIMED_WAITING } else { WAITING }))
        else {
            return false;
        };
        self.object().set_volatile(field!(THREAD, "notified"), 0u8);
        self.object().set(field!(THREAD, "timeout"), timeout.map_or(0, |timeout| timeout.as_millis() as i64));
        monitor.add_waiter(Waiter::Unmounted(why.ticket.clone()));
        monitor.lock.recursions().store(0, SeqCst);
        monitor.release();
        true
    }

    /// `VirtualThread.takeVirtualThreadListToUnblock`.
    pub fn take_threads_to_unblock(&self) -> Handle {
        let tickets = self.blocking(|| {
            let mut tickets = TO_UNBLOCK.0.lock();
            TO_UNBLOCK.1.wait_while(&mut tickets, |tickets| tickets.is_empty());
            std::mem::take(&mut *tickets)
        });
        let mut first = Handle::NULL;
        for thread in tickets.iter().rev().map(|ticket| self.handle(ticket.thread.handle().raw())) {
            // SAFETY: the field is a `boolean`, and nothing here is a safepoint.
            let is_listed = unsafe { AtomicU8::from_ptr(thread.address(field!(THREAD, "onWaitingList")) as *mut u8) };
            if is_listed.swap(1, SeqCst) == 0 {
                thread.set_ref(self, field!(THREAD, "next"), std::mem::replace(&mut first, thread));
            }
        }
        first
    }
}
