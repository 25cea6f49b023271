//! Locks, wait sets and identity hashes, which share an object's status word.
//!
//! An object gets a `Monitor` when it is contended, waited on, or both locked and hashed. Any thread may inflate
//! by one compare-and-swap. An owner's own swap is not atomic against that and may undo it, so such a monitor is
//! pending until a fence has shown that it stayed. Idle monitors go at each pause.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use dexel_abi::Ref;
use dexel_abi::memory::{GLOBALS, Globals};
use dexel_abi::object::status::{HASHED, INFLATED, RECURSION_MASK, RECURSION_ONE, TAG_BITS, TAG_MASK, THIN};
use dexel_abi::object::{MONITOR_SHIFT, MonitorHeader};
use parking_lot::Mutex;

use super::java_thread::Status;
use super::monitor_lock::MonitorLock;
use super::unmounted::Ticket;
use crate::{Error, Handle, Java, Thread, os};

const SPINS_BEFORE_INFLATING: u32 = 100;
const MOST_MONITORS: usize = 1 << 26;

const _: () = assert!(size_of::<Monitor>() == 1 << MONITOR_SHIFT);

#[repr(C, align(64))]
pub(super) struct Monitor {
    pub lock: MonitorLock,
    hash: AtomicU32,
    /// Threads that are blocked on it or waiting in it, and so need it to survive pauses.
    pub users: AtomicU32,
    object: AtomicU32,
    waiters: Mutex<VecDeque<Waiter>>,
    /// Virtual threads that have given up their carriers until it is released.
    queued: Mutex<VecDeque<Arc<Ticket>>>,
}

pub(super) enum Waiter {
    Mounted(&'static Thread),
    Unmounted(Arc<Ticket>),
}

impl Monitor {
    pub fn release(&self) {
        if self.lock.release() {
            let mut queued = self.queued.lock();
            let mut tickets = std::iter::from_fn(|| queued.pop_front());
            if let Some(next) = tickets.find(|ticket| ticket.is_queued.swap(false, Ordering::SeqCst)) {
                next.unblock();
            }
        }
    }

    pub fn enqueue(&self, ticket: Arc<Ticket>) {
        ticket.is_queued.store(true, Ordering::SeqCst);
        self.queued.lock().push_back(ticket);
    }

    pub fn add_waiter(&self, waiter: Waiter) {
        let mut waiters = self.waiters.lock();
        if waiters.len() == waiters.capacity() {
            waiters
                .retain(|old| !matches!(old, Waiter::Unmounted(ticket) if !ticket.is_waiting.load(Ordering::SeqCst)));
        }
        waiters.push_back(waiter);
    }

    /// Gives false for a waiter that has already left.
    fn notify(&self, waiter: Waiter) -> bool {
        match waiter {
            Waiter::Mounted(thread) => {
                thread.set_status(Status::Blocked);
                thread.notified.store(true, Ordering::Release);
                thread.wake_event.grant();
            }
            Waiter::Unmounted(ticket) if ticket.is_waiting.swap(false, Ordering::SeqCst) => ticket.notify(self),
            Waiter::Unmounted(_) => return false,
        }
        true
    }
}

struct Indexes {
    used: Vec<u32>,
    free: Vec<u32>,
    made: u32,
}

static INDEXES: Mutex<Indexes> = Mutex::new(Indexes { used: Vec::new(), free: Vec::new(), made: 0 });

fn slot(index: u32) -> *mut Monitor {
    static TABLE: OnceLock<usize> = OnceLock::new();
    let table = TABLE.get_or_init(|| {
        let table =
            os::map_anywhere(MOST_MONITORS << MONITOR_SHIFT).unwrap_or_else(|_| os::fatal("no memory for monitors"));
        // SAFETY: the heap maps the page of globals before any thread attaches.
        unsafe { &*(GLOBALS as *const Globals) }.monitors.store(table, Ordering::Release);
        table
    });
    (*table as *mut Monitor).wrapping_add(index as usize)
}

fn monitor_at(index: u32) -> &'static Monitor {
    // SAFETY: indexes come only from `inflate`, which has written the slot.
    unsafe { &*slot(index) }
}

/// The object's status word, once it names no pending monitor.
#[inline]
fn settled_status(object: Handle) -> u32 {
    let status = object.status();
    loop {
        let word = status.load(Ordering::Acquire);
        if word & TAG_MASK != INFLATED
            || !monitor_at(word >> TAG_BITS).lock.0.is_pending.load(Ordering::Acquire)
                && status.load(Ordering::Acquire) == word
        {
            return word;
        }
        std::thread::yield_now();
    }
}

/// The object's monitor, made if need be. Valid until the next safepoint, unless locked or counted in `users`.
fn inflate(object: Handle) -> &'static Monitor {
    loop {
        let word = settled_status(object);
        if word & TAG_MASK == INFLATED {
            return monitor_at(word >> TAG_BITS);
        }
        let is_locked = word & TAG_MASK == THIN && word != 0;
        let is_raced =
            is_locked && Thread::current().is_none_or(|thread| thread.header.lock_word.get() != word & !RECURSION_MASK);
        let monitor = Monitor {
            lock: MonitorLock(MonitorHeader {
                is_pending: AtomicBool::new(is_raced),
                owner: AtomicU32::new(if is_locked { word & !RECURSION_MASK } else { 0 }),
                recursions: AtomicU32::new(if is_locked { (word & RECURSION_MASK) >> TAG_BITS } else { 0 }),
            }),
            hash: AtomicU32::new(if word & TAG_MASK == HASHED { word >> TAG_BITS } else { 0 }),
            users: AtomicU32::new(0),
            object: AtomicU32::new(object.raw().0),
            waiters: Mutex::default(),
            queued: Mutex::default(),
        };
        let mut indexes = INDEXES.lock();
        let index = indexes.free.pop().unwrap_or_else(|| {
            if indexes.made as usize == MOST_MONITORS {
                os::fatal("too many monitors are in use");
            }
            indexes.made += 1;
            indexes.made - 1
        });
        // SAFETY: the slot is in the table and unused; what it held owns no memory (see `retire`).
        unsafe { slot(index).write(monitor) };
        let inflated = index << TAG_BITS | INFLATED;
        let has_stayed = || {
            super::safepoint::fence_all_threads();
            object.status().load(Ordering::Acquire) == inflated
        };
        if swap_status(object, word, inflated) && (!is_raced || has_stayed()) {
            monitor_at(index).lock.0.is_pending.store(false, Ordering::Release);
            indexes.used.push(index);
        } else {
            indexes.free.push(index);
        }
    }
}

#[inline]
fn swap_status(object: Handle, from: u32, to: u32) -> bool {
    object.status().compare_exchange(from, to, Ordering::AcqRel, Ordering::Relaxed).is_ok()
}

/// Keeps the monitors for which `keep` holds. Only during a pause.
fn retire(mut keep: impl FnMut(&Monitor) -> bool) {
    let Indexes { used, free, .. } = &mut *INDEXES.lock();
    used.retain(|&index| {
        let monitor = monitor_at(index);
        let kept = keep(monitor);
        if !kept {
            *monitor.waiters.lock() = VecDeque::new();
            *monitor.queued.lock() = VecDeque::new();
            free.push(index);
        }
        kept
    });
}

pub(super) fn deflate_idle() {
    retire(|monitor| {
        let is_busy = monitor.lock.owner() != 0 || monitor.users.load(Ordering::Relaxed) != 0;
        if !is_busy {
            let object = Ref(monitor.object.load(Ordering::Relaxed));
            let hash = monitor.hash.load(Ordering::Relaxed);
            let word = if hash == 0 { 0 } else { hash << TAG_BITS | HASHED };
            Handle::of_slot(&object).status().store(word, Ordering::Relaxed);
        }
        is_busy
    });
}

pub(crate) fn sweep(survivor: &mut dyn FnMut(Ref) -> Option<Ref>) {
    retire(|monitor| {
        let moved = survivor(Ref(monitor.object.load(Ordering::Relaxed)));
        moved.inspect(|moved| monitor.object.store(moved.0, Ordering::Relaxed)).is_some()
    });
}

/// The lock word of the thread that holds the object's lock, or zero.
pub fn owner_of(object: Handle) -> u32 {
    let word = settled_status(object);
    match word & TAG_MASK {
        THIN => word & !RECURSION_MASK,
        INFLATED => monitor_at(word >> TAG_BITS).lock.owner(),
        _ => 0,
    }
}

fn fresh_hash(thread: &Thread) -> u32 {
    thread_local!(static STATE: Cell<u32> = const { Cell::new(0) });
    loop {
        let mut state = STATE.get();
        if state == 0 {
            state = thread.header.lock_word.get().wrapping_mul(0x9e37_79b9) | 1;
        }
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        STATE.set(state);
        if state >> TAG_BITS != 0 {
            return state >> TAG_BITS;
        }
    }
}

impl Thread {
    /// Not a safepoint.
    pub fn identity_hash(&self, object: Handle) -> i32 {
        loop {
            let word = settled_status(object);
            if word & TAG_MASK == HASHED {
                return (word >> TAG_BITS) as i32;
            } else if word == 0 {
                swap_status(object, 0, fresh_hash(self) << TAG_BITS | HASHED);
            } else {
                let hash = &inflate(object).hash;
                if hash.load(Ordering::Relaxed) == 0 {
                    let _ = hash.compare_exchange(0, fresh_hash(self), Ordering::Relaxed, Ordering::Relaxed);
                }
                return hash.load(Ordering::Relaxed) as i32;
            }
        }
    }

    pub fn holds_lock(&self, object: Handle) -> bool {
        owner_of(object) == self.header.lock_word.get()
    }

    pub fn monitor_enter(&self, object: Handle) {
        if let Some(monitor) = self.enter_unless_held(object) {
            self.acquire(monitor, object);
        }
    }

    /// For `Service::MonitorEnter`, where a virtual thread can wait without its carrier.
    pub(crate) fn monitor_enter_for_code(&self, object: Handle) {
        if self.enter_unless_held(object).is_some_and(|monitor| !self.acquire_unmounted(monitor)) {
            self.monitor_enter(object);
        }
    }

    /// Gives the monitor if another thread has it.
    fn enter_unless_held(&self, object: Handle) -> Option<&'static Monitor> {
        let mine = self.header.lock_word.get();
        for _ in 0..SPINS_BEFORE_INFLATING {
            let word = settled_status(object);
            let is_mine = word & !RECURSION_MASK == mine;
            if word & TAG_MASK != THIN || is_mine && word & RECURSION_MASK == RECURSION_MASK {
                break;
            }
            if word == 0 && swap_status(object, 0, mine) || is_mine && swap_status(object, word, word + RECURSION_ONE) {
                return None;
            }
            std::hint::spin_loop();
        }
        let monitor = inflate(object);
        if monitor.lock.owner() == mine {
            monitor.lock.recursions().fetch_add(1, Ordering::Relaxed);
            return None;
        }
        (!monitor.lock.spin_to_take(mine)).then_some(monitor)
    }

    fn acquire(&self, monitor: &Monitor, object: Handle) {
        let mine = self.header.lock_word.get();
        if !monitor.lock.try_take(mine) {
            monitor.users.fetch_add(1, Ordering::Relaxed);
            self.blocked_on.set(object.raw());
            self.with_status(Status::Blocked, || self.blocking(|| monitor.lock.take(mine)));
            self.blocked_on.set(Ref::NULL);
            monitor.users.fetch_sub(1, Ordering::Relaxed);
        }
    }

    pub fn monitor_exit(&self, object: Handle) -> Java<()> {
        let mine = self.header.lock_word.get();
        let word = settled_status(object);
        if word & !RECURSION_MASK == mine
            && swap_status(object, word, if word == mine { 0 } else { word - RECURSION_ONE })
        {
            return Ok(());
        }
        let monitor = self.owned_monitor(object)?;
        match monitor.lock.recursions().load(Ordering::Relaxed) {
            0 => monitor.release(),
            recursions => monitor.lock.recursions().store(recursions - 1, Ordering::Relaxed),
        }
        Ok(())
    }

    /// Runs `work` while holding the object's lock.
    pub fn synchronized<T>(&self, object: Handle, work: impl FnOnce() -> Java<T>) -> Java<T> {
        self.monitor_enter(object);
        let result = work();
        self.monitor_exit(object)?;
        result
    }

    fn check_owner(&self, object: Handle) -> Java<()> {
        if self.holds_lock(object) {
            Ok(())
        } else {
            self.throw(Error::IllegalMonitorState, "current thread is not owner")
        }
    }

    fn owned_monitor(&self, object: Handle) -> Java<&'static Monitor> {
        self.check_owner(object)?;
        Ok(inflate(object))
    }

    /// `Object.wait`.
    pub fn monitor_wait(&self, object: Handle, timeout: Option<Duration>) -> Java<()> {
        let monitor = self.owned_monitor(object)?;
        let was_notified = self.resumed.take();
        if was_notified != Some(true) && self.take_interrupt() {
            return self.throw_bare(Error::Interrupted);
        }
        if was_notified.is_some() || self.wait_unmounted(monitor, timeout) {
            return Ok(());
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.notified.store(false, Ordering::Relaxed);
        monitor.users.fetch_add(1, Ordering::Relaxed);
        monitor.add_waiter(Waiter::Mounted(self.as_static()));
        let recursions = monitor.lock.recursions().swap(0, Ordering::Relaxed);
        self.blocked_on.set(object.raw());
        self.with_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting }, || {
            monitor.release();
            self.await_wake(deadline, || self.notified.load(Ordering::Acquire));
        });
        self.blocked_on.set(Ref::NULL);
        let blocks = self.blocks.count.get();
        self.acquire(monitor, object);
        if self.notified.load(Ordering::Acquire) {
            // It was blocked from the moment that it was notified, even if the lock was free when it woke.
            self.blocks.count.set(blocks + 1);
        }
        monitor.lock.recursions().store(recursions, Ordering::Relaxed);
        monitor.users.fetch_sub(1, Ordering::Relaxed);
        // Notifying needs the lock, so the answer is final now. A notified thread keeps its interrupt for later.
        if !self.notified.load(Ordering::Acquire) {
            monitor
                .waiters
                .lock()
                .retain(|waiter| !matches!(waiter, Waiter::Mounted(thread) if std::ptr::eq(*thread, self)));
            if self.take_interrupt() {
                return self.throw_bare(Error::Interrupted);
            }
        }
        Ok(())
    }

    /// `Object.notify` and `notifyAll`.
    pub fn monitor_notify(&self, object: Handle, all: bool) -> Java<()> {
        self.check_owner(object)?;
        if settled_status(object) & TAG_MASK == INFLATED {
            let monitor = inflate(object);
            let mut waiters = monitor.waiters.lock();
            while waiters.pop_front().is_some_and(|waiter| !monitor.notify(waiter) || all) {}
        }
        Ok(())
    }
}
