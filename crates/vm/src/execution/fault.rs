//! Faults in memory that Java code has mapped, as when a file shrinks or its disk fills.
//!
//! The access may be in any tier or inside `memcpy`, where nothing can be thrown. So it is skipped, and the thread
//! throws at the next method that it enters. `MappedByteBuffer` allows the error to come late.

use std::sync::atomic::Ordering;

use crate::{Error, Java, Thread};

const LONGEST_INSTRUCTION: usize = 15;

/// Handles a bus error if Java code caused it, by changing `context`.
pub fn skip_failed_access(context: &mut libc::ucontext_t) -> bool {
    let Some(thread) = Thread::current().filter(|thread| thread.is_running()) else { return false };
    let pc = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    // SAFETY: the instruction was running, and neither a library nor the code cache ends with a memory access.
    let code = unsafe { std::slice::from_raw_parts(*pc as *const u8, LONGEST_INSTRUCTION) };
    let Some(length) = dexel_codegen::instruction_length(code) else { return false };
    *pc += length as i64;
    thread.has_failed_access.store(true, Ordering::SeqCst);
    thread.header.stack_limit.store(usize::MAX, Ordering::SeqCst);
    true
}

impl Thread {
    /// The stack limit when no pause is wanted.
    pub(crate) fn resting_limit(&self) -> usize {
        if self.has_failed_access.load(Ordering::SeqCst) || self.has_request() {
            usize::MAX
        } else {
            self.usual_limit.load(Ordering::Relaxed)
        }
    }

    pub(super) fn throw_failed_access(&self) -> Java<()> {
        if !self.has_failed_access.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.has_failed_access.store(false, Ordering::SeqCst);
        // The end of a pause lowers the limit, with no risk of undoing another pause's request.
        crate::threads::safepoint::stop_the_world(|| {});
        self.throw(Error::Internal, "a fault occurred in an unsafe memory access operation")
    }
}
