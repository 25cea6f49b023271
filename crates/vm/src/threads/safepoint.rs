//! Stopping every thread.
//!
//! A thread is *running* (in Java or the runtime: it may touch objects) or *safe* (blocked or in native code: it may
//! not). A pause raises every stack limit and waits until no thread is running. A thread announces that it runs
//! before it looks for a pause, and a pause is announced before it looks at the threads, so one always sees the other.
//! Changes of state far outnumber pauses, so where the kernel can, the pause runs the fence for both sides.

use std::sync::atomic::{AtomicU32, Ordering, compiler_fence, fence};

use parking_lot::Mutex;

use super::monitor;
use super::thread::{Thread, all_threads};
use crate::os;

pub(super) const SAFE: u32 = 0;
const RUNNING: u32 = 1;
const SPINS_BEFORE_SLEEP: u32 = 200;

/// Nonzero from the request for a pause to its end.
static PAUSING: AtomicU32 = AtomicU32::new(0);
/// Nonzero while a change of state needs its own fence: during a pause, and unless pauses can fence other threads.
static MUST_FENCE: AtomicU32 = AtomicU32::new(1);
/// Held for a whole pause.
static ONE_PAUSE: Mutex<()> = Mutex::new(());

fn membarrier(command: i32) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Lets pauses fence the other threads. Call it while the process has one thread: later it takes milliseconds.
pub fn use_remote_fences() {
    if membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) {
        MUST_FENCE.store(0, Ordering::SeqCst);
    }
}

/// Returns once every thread has finished the instruction that it was in, and its stores are visible.
pub(super) fn fence_all_threads() {
    const PAGE_SIZE: usize = 4096;
    static PAGE: Mutex<usize> = Mutex::new(0);
    if membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        return;
    }
    // Taking away access to a page in use interrupts each processor that runs this process.
    let mut page = PAGE.lock();
    if *page == 0 {
        *page = os::map_anywhere(PAGE_SIZE).unwrap_or_else(|_| os::fatal("no memory for monitors"));
    }
    // SAFETY: the page serves only this purpose.
    unsafe {
        libc::mprotect(*page as *mut _, PAGE_SIZE, libc::PROT_READ | libc::PROT_WRITE);
        (*page as *mut u8).write_volatile(1);
        libc::mprotect(*page as *mut _, PAGE_SIZE, libc::PROT_NONE);
    }
}

impl Thread {
    /// Announces a state, and tells whether a pause is wanted.
    #[inline]
    fn change_state(&self, state: u32) -> bool {
        self.state.store(state, Ordering::Release);
        compiler_fence(Ordering::SeqCst);
        MUST_FENCE.load(Ordering::Acquire) != 0 && {
            fence(Ordering::SeqCst);
            PAUSING.load(Ordering::SeqCst) != 0
        }
    }

    #[inline]
    pub fn enter_safe_state(&self) {
        if self.change_state(SAFE) {
            os::futex_wake_all(&self.state);
        }
    }

    #[inline]
    pub fn leave_safe_state(&self) {
        if self.change_state(RUNNING) {
            self.sit_out_pause();
        }
    }

    #[cold]
    fn sit_out_pause(&self) {
        while PAUSING.load(Ordering::SeqCst) != 0 {
            self.enter_safe_state();
            os::futex_wait(&PAUSING, 1, None);
            self.state.store(RUNNING, Ordering::SeqCst);
        }
    }

    /// Stops here if a pause is wanted. Objects may move.
    #[inline]
    pub fn poll(&self) {
        if PAUSING.load(Ordering::SeqCst) != 0 {
            self.sit_out_pause();
        }
    }

    /// Runs `work`, which must not touch objects or handles, without holding off pauses. Objects may move.
    #[inline]
    pub fn blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        self.enter_safe_state();
        let result = work();
        self.leave_safe_state();
        result
    }

    pub fn is_running(&self) -> bool {
        self.state.load(Ordering::SeqCst) == RUNNING
    }
}

/// Runs `work` in the safe state if the caller is a running thread, and plainly if it is any other.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Thread::current().filter(|thread| thread.is_running()) {
        Some(thread) => thread.blocking(work),
        None => work(),
    }
}

/// Runs `work` when no pause is under way. The caller must not be running.
pub(super) fn between_pauses(work: impl FnOnce()) {
    let _no_pause = ONE_PAUSE.lock();
    work();
}

/// Runs `work`, which may touch objects, on any thread. It must be brief and reach no safepoint.
pub fn without_pause<T>(work: impl FnOnce() -> T) -> T {
    let _no_pause = Thread::current().is_none_or(|thread| !thread.is_running()).then(|| ONE_PAUSE.lock());
    work()
}

/// Runs `work` while every other thread is stopped. Any thread may call it; for a running one it is a safepoint.
pub fn stop_the_world<T>(work: impl FnOnce() -> T) -> T {
    blocking(|| {
        let _only_pause = ONE_PAUSE.lock();
        let threads = all_threads();
        for thread in &threads {
            thread.header.stack_limit.store(usize::MAX, Ordering::SeqCst);
        }
        PAUSING.store(1, Ordering::SeqCst);
        if MUST_FENCE.fetch_add(1, Ordering::SeqCst) == 0 && !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
            os::fatal("the kernel no longer allows membarrier");
        }
        for thread in &threads {
            wait_until_safe(thread);
        }
        monitor::deflate_idle();
        let result = work();
        for thread in &threads {
            thread.header.stack_limit.store(thread.resting_limit(), Ordering::SeqCst);
        }
        PAUSING.store(0, Ordering::SeqCst);
        MUST_FENCE.fetch_sub(1, Ordering::SeqCst);
        os::futex_wake_all(&PAUSING);
        result
    })
}

fn wait_until_safe(thread: &Thread) {
    let mut spins = 0;
    while thread.is_running() {
        if spins < SPINS_BEFORE_SLEEP {
            spins += 1;
            std::hint::spin_loop();
        } else {
            os::futex_wait(&thread.state, RUNNING, None);
        }
    }
}
