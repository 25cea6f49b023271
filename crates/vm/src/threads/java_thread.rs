//! The life of a `java.lang.Thread`: starting, ending, its status, sleeping, parking and interrupts.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::thread::STACK_RESERVE;
use crate::statistics::{LIVE_THREADS, PEAK_THREADS, STARTED_THREADS};
use crate::{Error, Handle, Java, Thread, field, method, os, version, vm};

const SMALLEST_STACK: usize = 64 << 10;
/// Sizes are chosen on HotSpot, whose compiled frames can be half of our interpreter's. Unused pages cost nothing.
const STACK_FACTOR: usize = 2;
const EXIT_ATTEMPTS: usize = 3;

/// The values of `Thread.threadStatus`, which are JVMTI's thread state bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(i32)]
pub enum Status {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

/// Live threads that are not daemons.
static USER_THREADS: AtomicU32 = AtomicU32::new(0);

fn run_started(thread: &'static Thread) {
    thread.bind_os_thread(|| {});
    if !thread.is_stillborn() {
        let _ = method!("java/lang/Thread", "run", "()V").call_virtual(thread, &[thread.object().into()]);
    }
    thread.end();
}

/// Starts a detached OS thread, without the signal stack and the bookkeeping of the standard library's.
pub fn spawn_os_thread<F: FnOnce() + Send + 'static>(stack_size: usize, body: F) -> bool {
    extern "C" fn start<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: the box below is passed to this thread alone.
        (*unsafe { Box::from_raw(body.cast::<F>()) })();
        std::ptr::null_mut()
    }
    let size = stack_size.max(SMALLEST_STACK).saturating_mul(STACK_FACTOR).saturating_add(STACK_RESERVE);
    let body = Box::into_raw(Box::new(body));
    // SAFETY: the attribute object is initialized before use and destroyed after. A thread that did not start has
    // not taken the box.
    unsafe {
        let (mut attributes, mut id) = (std::mem::zeroed(), 0);
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_setstacksize(&mut attributes, size);
        let status = libc::pthread_create(&mut id, &attributes, start::<F>, body.cast());
        libc::pthread_attr_destroy(&mut attributes);
        if status != 0 {
            drop(Box::from_raw(body));
        }
        status == 0
    }
}

/// Waits until every thread that is not a daemon has ended.
pub fn await_user_threads() {
    loop {
        match USER_THREADS.load(Ordering::SeqCst) {
            0 => return,
            count => os::futex_wait(&USER_THREADS, count, None),
        }
    }
}

impl Thread {
    /// The record of a `java.lang.Thread` that is alive.
    pub fn of_object(object: Handle) -> Option<&'static Thread> {
        let address = object.get_volatile::<i64>(field!("java/lang/Thread", "eetop"));
        // SAFETY: the field holds zero or the address of a record, and records are never freed.
        unsafe { (address as *const Thread).as_ref() }
    }

    /// Makes `object` stand for this record.
    pub fn bind_object(&self, object: Handle) {
        object.set_volatile(field!("java/lang/Thread", "eetop"), std::ptr::from_ref(self) as i64);
    }

    /// Marks a constructed thread object as running. A user thread then keeps the VM alive until it ends.
    pub fn announce(object: Handle) {
        STARTED_THREADS.add(1);
        PEAK_THREADS.raise_to(LIVE_THREADS.add(1));
        version::set_thread_status(object, Status::Runnable as i32);
        if !version::is_daemon(object) {
            USER_THREADS.fetch_add(1, Ordering::SeqCst);
        }
    }

    fn withdraw(object: Handle) {
        if !version::is_daemon(object) && USER_THREADS.fetch_sub(1, Ordering::SeqCst) == 1 {
            os::futex_wake_all(&USER_THREADS);
        }
    }

    /// `Thread.start0`.
    pub fn start_thread(&self, object: Handle) -> Java<()> {
        const NO_THREAD: &str =
            "unable to create native thread: possibly out of memory or process/resource limits reached";
        if Thread::of_object(object).is_some() {
            return self.throw_bare(Error::IllegalThreadState);
        }
        let Ok(thread) = Thread::reserve() else { return self.throw(Error::OutOfMemory, NO_THREAD) };
        thread.park_event.take();
        thread.bind_object(object);
        Thread::announce(object);
        let stack_size = version::requested_stack_size(object).unwrap_or(vm().options.stack_size);
        // It is alive when `start` returns, so every list of threads must have it by then.
        thread.set_object(object);
        thread.enlist();
        if spawn_os_thread(stack_size, move || run_started(thread)) {
            return Ok(());
        }
        thread.set_object(Handle::NULL);
        thread.delist();
        object.set_volatile(field!("java/lang/Thread", "eetop"), 0i64);
        version::set_thread_status(object, 0);
        LIVE_THREADS.add(-1);
        Thread::withdraw(object);
        thread.release();
        self.throw(Error::OutOfMemory, NO_THREAD)
    }

    /// Reports an uncaught exception, ends the Java thread, wakes those who join it, and detaches.
    pub fn end(&'static self) {
        let object = self.carrier_object();
        if let Some(exception) = self.take_exception() {
            let dispatch = method!("java/lang/Thread", "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
            if dispatch.call(self, &[object.into(), exception.into()]).is_err()
                && let Some(second) = self.take_exception()
            {
                let name = object.get_ref(self, field!("java/lang/Thread", "name")).to_text();
                let class = second.class().external_name();
                eprintln!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
            }
        }
        // `Thread.stop` may cut it short, and the thread must still leave its group.
        let exit = method!("java/lang/Thread", "exit", "()V");
        let _ = (0..EXIT_ATTEMPTS).any(|_| {
            self.take_exception();
            exit.call(self, &[object.into()]).is_ok()
        });
        for locked in self.jni_monitors.take() {
            let _ = self.monitor_exit(locked.handle());
        }
        self.take_exception();
        LIVE_THREADS.add(-1);
        let _ = self.synchronized(object, || {
            self.set_status(Status::Terminated);
            object.set_volatile(field!("java/lang/Thread", "eetop"), 0i64);
            self.monitor_notify(object, true)
        });
        Thread::withdraw(object);
        self.detach();
    }

    pub(super) fn set_status(&self, status: Status) {
        let object = self.header.carrier.get();
        if !object.is_null() {
            version::set_thread_status(Handle::of_slot(&object), status as i32);
        }
    }

    pub(super) fn with_status(&self, status: Status, work: impl FnOnce()) {
        self.set_status(status);
        if status == Status::Blocked { &self.blocks } else { &self.waits }.record(work);
        self.set_status(Status::Runnable);
    }

    fn is_interrupted(&self) -> bool {
        let object = self.header.carrier.get();
        Handle::of_slot(&object).get_volatile::<u8>(field!("java/lang/Thread", "interrupted")) != 0
    }

    /// Clears the interrupt flag, and tells whether it was set.
    pub(super) fn take_interrupt(&self) -> bool {
        let was_set = self.is_interrupted();
        if was_set {
            self.carrier_object().set_volatile(field!("java/lang/Thread", "interrupted"), 0u8);
        }
        was_set
    }

    /// Wakes the thread after Java code has set its interrupt flag.
    pub fn interrupt(&self) {
        self.wake_event.grant();
        self.park_event.grant();
    }

    /// Blocks until `is_done`, an interrupt or the deadline.
    pub(super) fn await_wake(&self, deadline: Option<Instant>, is_done: impl Fn() -> bool) {
        while !is_done() && !self.is_interrupted() {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                break;
            }
            self.blocking(|| self.wake_event.wait(left));
        }
    }

    /// `Thread.sleep`.
    pub fn sleep(&self, duration: Duration) -> Java<()> {
        if duration.is_zero() {
            self.blocking(std::thread::yield_now);
        } else {
            let deadline = Instant::now().checked_add(duration);
            vm().heap.before_sleep(&self.header.heap, duration);
            self.with_status(Status::Sleeping, || self.await_wake(deadline, || false));
        }
        if self.take_interrupt() { self.throw(Error::Interrupted, "sleep interrupted") } else { Ok(()) }
    }

    /// `Unsafe.park`.
    pub fn park(&self, timeout: Option<Duration>) {
        if self.park_event.take() || self.is_interrupted() || timeout == Some(Duration::ZERO) {
            return;
        }
        let timeout = timeout.map(|timeout| timeout.saturating_sub(vm().heap.before_sleep(&self.header.heap, timeout)));
        let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
        self.with_status(status, || self.blocking(|| self.park_event.wait(timeout)));
    }

    pub fn unpark(&self) {
        self.park_event.grant();
    }
}
