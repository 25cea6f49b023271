//! The runtime's side of a thread, and the list of all of them.
//!
//! A `Thread` is never freed, only reused, so a stale pointer to one can at worst cause a spurious wake-up.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use dexel_abi::Ref;
use dexel_abi::object::status;
use dexel_abi::thread::ThreadHeader;
use parking_lot::Mutex;

use super::continuation::Mount;
use super::event::Event;
use super::safepoint;
use crate::metadata::arena::Ptr;
use crate::objects::handle::{HandleMark, HandleStack};
use crate::statistics::{ALLOCATED_BY_ENDED_THREADS, Stalls};
use crate::{Class, Global, Handle, Loader, Symbol, os, vm};

/// Stack kept free below the limit for the runtime, the JDK's C code and rebuilt frames.
pub const STACK_RESERVE: usize = 256 << 10;

#[repr(C)]
pub struct Thread {
    pub header: ThreadHeader,
    /// What a `JNIEnv*` points at: the address of the function table.
    pub jni_functions: Cell<usize>,
    /// Where each open `PushLocalFrame` began.
    pub jni_frames: RefCell<Vec<HandleMark>>,
    /// The objects that C code has locked, once for each time.
    pub jni_monitors: RefCell<Vec<Global>>,
    pub(crate) state: AtomicU32,
    pub(crate) handles: HandleStack,
    pub(crate) pending: Cell<Ref>,
    /// The stack limit when no safepoint is asked for.
    pub(crate) usual_limit: AtomicUsize,
    /// Set from a bus error until its exception is thrown.
    pub(crate) has_failed_access: AtomicBool,
    /// What `Thread.stop` has asked it to throw.
    pub(super) stop_with: Cell<Ref>,
    pub(super) suspended: AtomicU32,
    pub(crate) park_event: Event,
    /// Ends `Object.wait` and `Thread.sleep`.
    pub(crate) wake_event: Event,
    pub(crate) notified: AtomicBool,
    /// The object whose monitor this thread waits to enter, or waits on.
    pub(crate) blocked_on: Cell<Ref>,
    /// References that the JDK keeps with the thread, such as its scoped-value cache.
    pub scoped_values: Cell<Ref>,
    /// The classes whose supertypes this thread is loading.
    pub(crate) defining: RefCell<Vec<(Ptr<Loader>, Symbol)>>,
    /// The classes whose initializers this thread is running.
    pub(crate) initializing: RefCell<Vec<&'static Class>>,
    /// The innermost continuation that it is running.
    pub(super) mount: Cell<Option<NonNull<Mount>>>,
    /// Tells a native method that suspended a continuation that it is running again, and whether it was notified.
    pub(super) resumed: Cell<Option<bool>>,
    /// Backs the image of `header.resume`.
    pub resume_image: RefCell<Vec<u64>>,
    /// Set while an exception of the runtime's own is being made, so that a second failure cannot recurse.
    pub(crate) making_error: Cell<bool>,
    /// Its waits to enter a monitor.
    pub blocks: Stalls,
    /// Its other waits, sleeps and parks.
    pub waits: Stalls,
    /// Zero until the OS thread has begun to run.
    pub os_thread: Cell<libc::pthread_t>,
}

// SAFETY: other threads touch the cells only while this one is stopped at a safepoint.
unsafe impl Sync for Thread {}

struct Threads {
    live: Vec<&'static Thread>,
    spare: Vec<&'static Thread>,
}

/// Changed only by a running thread, so it holds still during a pause.
static THREADS: Mutex<Threads> = Mutex::new(Threads { live: Vec::new(), spare: Vec::new() });

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

/// The last lock word that was handed out, and those that have come back.
static LOCK_WORDS: Mutex<(u32, Vec<u32>)> = Mutex::new((0, Vec::new()));

/// A status word that names one owner of locks.
pub(super) fn new_lock_word() -> Option<u32> {
    let (last, returned) = &mut *LOCK_WORDS.lock();
    returned.pop().or_else(|| last.checked_add(1 << status::OWNER_SHIFT).inspect(|&next| *last = next))
}

pub(super) fn give_back_lock_word(word: u32) {
    LOCK_WORDS.lock().1.push(word);
}

/// The attached threads.
pub fn all_threads() -> Vec<&'static Thread> {
    THREADS.lock().live.clone()
}

impl Thread {
    /// Takes a thread record for an OS thread that is about to start.
    pub fn reserve() -> std::io::Result<&'static Thread> {
        let mut threads = THREADS.lock();
        if let Some(spare) = threads.spare.pop() {
            return Ok(spare);
        }
        let handles = HandleStack::new()?;
        let header = ThreadHeader::default();
        header.lock_word.set(new_lock_word().ok_or(std::io::ErrorKind::OutOfMemory)?);
        Ok(Box::leak(Box::new(Thread {
            header,
            jni_functions: Cell::new(vm().hooks.jni_functions),
            jni_frames: RefCell::default(),
            jni_monitors: RefCell::default(),
            state: AtomicU32::new(safepoint::SAFE),
            handles,
            pending: Cell::default(),
            usual_limit: AtomicUsize::new(0),
            has_failed_access: AtomicBool::new(false),
            stop_with: Cell::default(),
            suspended: AtomicU32::new(0),
            park_event: Event::default(),
            wake_event: Event::default(),
            notified: AtomicBool::new(false),
            blocked_on: Cell::default(),
            scoped_values: Cell::default(),
            defining: RefCell::default(),
            initializing: RefCell::default(),
            mount: Cell::default(),
            resumed: Cell::default(),
            resume_image: RefCell::default(),
            making_error: Cell::new(false),
            blocks: Stalls::default(),
            waits: Stalls::default(),
            os_thread: Cell::new(0),
        })))
    }

    /// Gives back a record that is not attached.
    pub fn release(&'static self) {
        THREADS.lock().spare.push(self);
    }

    /// Binds a reserved record to the calling OS thread, which is then running: it holds off safepoints until it
    /// polls, blocks or detaches.
    pub fn attach(&'static self) {
        // Libraries often block every signal in their threads, where a null check would then end the process.
        os::unblock_signals(&[libc::SIGSEGV, libc::SIGBUS]);
        self.bind_os_thread(|| self.enlist());
    }

    /// Makes a reserved record one of [`all_threads`]. The caller must be running, or between pauses.
    pub(super) fn enlist(&'static self) {
        vm().heap.attach(&self.header.heap);
        THREADS.lock().live.push(self);
    }

    /// Undoes `enlist`, on the same terms.
    pub(super) fn delist(&'static self) {
        ALLOCATED_BY_ENDED_THREADS.add(vm().heap.allocated_bytes(&self.header.heap) as i64);
        vm().heap.detach(&self.header.heap);
        self.os_thread.set(0);
        THREADS.lock().live.retain(|&other| !std::ptr::eq(other, self));
    }

    pub(super) fn bind_os_thread(&'static self, between_pauses: impl FnOnce()) {
        let stack = os::stack_bounds();
        let limit = stack.start + STACK_RESERVE.min(stack.len() / 2);
        CURRENT.set(Some(self));
        safepoint::between_pauses(|| {
            self.usual_limit.store(limit, Ordering::Relaxed);
            self.header.stack_limit.store(self.resting_limit(), Ordering::Relaxed);
            // SAFETY: `pthread_self` has no preconditions.
            self.os_thread.set(unsafe { libc::pthread_self() });
            between_pauses();
        });
        self.leave_safe_state();
    }

    pub fn detach(&'static self) {
        self.handles.clear();
        self.jni_frames.take();
        self.has_failed_access.store(false, Ordering::Relaxed);
        self.suspended.store(0, Ordering::Relaxed);
        self.blocks.clear();
        self.waits.clear();
        for root in [&self.pending, &self.stop_with, &self.scoped_values, &self.header.current, &self.header.carrier] {
            root.set(Ref::NULL);
        }
        self.enter_safe_state();
        safepoint::between_pauses(|| self.delist());
        CURRENT.set(None);
        self.release();
    }

    /// The record of the calling OS thread, if it is attached.
    pub fn current() -> Option<&'static Thread> {
        CURRENT.get()
    }

    #[inline]
    pub fn from_header(header: &ThreadHeader) -> &'static Thread {
        // SAFETY: every header is the first field of a `Thread`, which is never freed.
        unsafe { &*std::ptr::from_ref(header).cast() }
    }

    #[inline]
    pub fn as_static(&self) -> &'static Thread {
        Thread::from_header(&self.header)
    }

    /// The `java.lang.Thread` that is running: a virtual thread if one is mounted.
    pub fn object(&self) -> Handle {
        self.handle(self.header.current.get())
    }

    pub fn carrier_object(&self) -> Handle {
        self.handle(self.header.carrier.get())
    }

    pub fn set_object(&self, object: Handle) {
        self.header.current.set(object.raw());
        self.header.carrier.set(object.raw());
    }

    /// The object whose monitor the thread waits for or on. Meaningful while the thread is stopped.
    pub fn blocked_on(&self) -> Ref {
        self.blocked_on.get()
    }

    /// Lets `work` use part of the reserve, so that the runtime can still call Java when the stack is full.
    pub(crate) fn with_extra_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        let usual = self.usual_limit.load(Ordering::Relaxed);
        let floor = os::stack_bounds().start + STACK_RESERVE / 2;
        self.move_limit(usual, floor.min(usual));
        let result = work();
        self.move_limit(floor.min(usual), usual);
        result
    }

    fn move_limit(&self, from: usize, to: usize) {
        self.usual_limit.store(to, Ordering::Relaxed);
        // A raised limit is a request for a safepoint, and must stay.
        let _ = self.header.stack_limit.compare_exchange(from, to, Ordering::SeqCst, Ordering::Relaxed);
    }

    /// Whether the caller's stack pointer, less `bytes`, is still above the limit.
    pub fn has_stack_for(&self, bytes: usize) -> bool {
        let here = 0u8;
        (&raw const here as usize).saturating_sub(bytes) >= self.usual_limit.load(Ordering::Relaxed)
    }

    pub(crate) fn visit_own_roots(&self, visit: &mut dyn FnMut(&mut Ref)) {
        self.handles.visit(visit);
        for root in [
            &self.pending,
            &self.stop_with,
            &self.blocked_on,
            &self.scoped_values,
            &self.header.current,
            &self.header.carrier,
        ] {
            let mut reference = root.get();
            if !reference.is_null() {
                visit(&mut reference);
                root.set(reference);
            }
        }
    }
}
