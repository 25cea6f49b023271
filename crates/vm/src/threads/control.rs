//! `Thread.stop`, `suspend` and `resume`, which JDK 17 still has.
//!
//! A request is left during a pause, whose end keeps the thread's stack limit raised. The thread obeys when it next
//! enters a method or goes round a loop.

use std::sync::atomic::Ordering::SeqCst;

use dexel_abi::Ref;

use super::safepoint::stop_the_world;
use crate::execution::stack::{Frame, FrameKind};
use crate::{Handle, Java, Thread, field, jit, os, version};

const THREAD: &str = "java/lang/Thread";

impl Thread {
    /// Makes the thread of `object` throw `exception`. One that has not started will end without running.
    pub fn stop_thread(&self, object: Handle, exception: Handle) -> Java<()> {
        if object.is_same(self.carrier_object()) {
            return self.throw_object(exception);
        }
        stop_the_world(|| match Thread::of_object(object) {
            Some(other) => {
                other.stop_with.set(exception.raw());
                // Inlined calls have no entry to stop at.
                other.frames().filter(|frame| frame.callee_fp != 0).for_each(jit::divert);
                object.set_volatile(field!(THREAD, "interrupted"), 1u8);
                other.interrupt();
            }
            None => object.set(field!(THREAD, "stillborn"), 1u8),
        });
        Ok(())
    }

    /// Whether the thread was stopped before it started.
    pub(super) fn is_stillborn(&self) -> bool {
        version::feature() < 19 && self.carrier_object().get::<u8>(field!(THREAD, "stillborn")) != 0
    }

    pub fn set_suspended(&self, object: Handle, is_suspended: bool) {
        stop_the_world(|| {
            if let Some(other) = Thread::of_object(object) {
                other.suspended.store(is_suspended.into(), SeqCst);
                os::futex_wake_all(&other.suspended);
            }
        });
        self.await_resumption();
    }

    pub fn is_suspended(&self) -> bool {
        self.suspended.load(SeqCst) != 0
    }

    pub(crate) fn has_request(&self) -> bool {
        self.is_suspended() || !self.stop_with.get().is_null()
    }

    fn await_resumption(&self) {
        while self.is_suspended() {
            self.blocking(|| os::futex_wait(&self.suspended, 1, None));
        }
    }

    /// Call at the entry of a method.
    pub(crate) fn obey_requests(&self) -> Java<()> {
        self.await_resumption();
        let Some(exception) = self.handle(self.stop_with.replace(Ref::NULL)).non_null() else { return Ok(()) };
        // The end of a pause lowers the limit.
        stop_the_world(|| {});
        self.throw_object(exception)
    }

    /// Call from the poll of a loop.
    pub(crate) fn obey_requests_in_loop(&self) -> Java<()> {
        self.await_resumption();
        if self.stop_with.get().is_null() {
            return Ok(());
        }
        let frame = self.calling_frame();
        jit::divert(frame);
        if can_throw_in(frame) { self.obey_requests() } else { Ok(()) }
    }
}

/// No code expects a poll to throw, so a handler may count on references that the frame does not have yet.
fn can_throw_in(frame: Frame) -> bool {
    let FrameKind::Template(body) = frame.kind() else { return false };
    let (index, maps) = (frame.insn_index(body), body.reference_maps());
    let covering = body.code().handlers.iter().filter(|handler| (handler.start..handler.end).contains(&index));
    let mut needed = covering.flat_map(|handler| maps.at(handler.target, false));
    needed.all(|register| maps.at(index, false).any(|held| held == register))
}
