//! What the runtime asks of the operating system.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Ends the process after a failure that no Java program could handle.
pub fn fatal(message: &str) -> ! {
    eprintln!("dexel: {message}");
    exit(1)
}

/// Ends the process without running destructors, which would race with the threads that still run.
pub fn exit(status: i32) -> ! {
    // SAFETY: flushing C's streams and `_exit` have no preconditions.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}

/// Maps zeroed memory at exactly `range`. Pages cost nothing until they are touched.
pub fn map_fixed(range: Range<usize>, protection: i32) -> Result<(), String> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: `MAP_FIXED_NOREPLACE` fails rather than disturb an existing mapping.
    let address = unsafe { libc::mmap(range.start as *mut _, range.len(), protection, flags, -1, 0) };
    if address as usize == range.start {
        Ok(())
    } else {
        Err(format!("cannot reserve the addresses {range:#x?}: {}", io::Error::last_os_error()))
    }
}

/// Maps zeroed memory anywhere, for the life of the process.
pub fn map_anywhere(size: usize) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping disturbs nothing.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address as usize) }
}

/// The addresses of the calling thread's stack.
pub fn stack_bounds() -> Range<usize> {
    // SAFETY: the attribute object is initialized by `pthread_getattr_np` before use, and destroyed after.
    unsafe {
        let mut attributes = std::mem::zeroed();
        let (mut start, mut size) = (std::ptr::null_mut(), 0);
        libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        start as usize..start as usize + size
    }
}

/// Lets the process open as many files as it may. Shells allow 1024, for the sake of `select`, which Java does not use.
pub fn raise_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is valid for the calls.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
        }
    }
}

/// Lets these signals reach the calling thread and those that it starts, whatever mask it inherited.
pub fn unblock_signals(signals: &[i32]) {
    // SAFETY: the set is emptied before use.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

/// Sleeps while `word` holds `expected`. May return early.
pub fn futex_wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|left| libc::timespec {
        tv_sec: left.as_secs().min(i32::MAX as u64) as i64,
        tv_nsec: left.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: both pointers are valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, timeout) };
}

pub fn futex_wake_all(word: &AtomicU32) {
    futex_wake(word, i32::MAX);
}

pub fn futex_wake(word: &AtomicU32, most: i32) {
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, most) };
}
