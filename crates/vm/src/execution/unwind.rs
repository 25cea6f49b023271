//! Finding the handler for an exception.

use dexel_abi::frame::INSN;
use dexel_bytecode::{CATCH_ANY, Handler};

use super::stack::{Frame, FrameKind};
use crate::linking::pool;
use crate::{Body, Class, Thread, jit};

/// Makes the current call into the runtime end in the pending exception's handler, or in the Rust code that called
/// Java. Gives the word for that call to return, which nothing reads.
#[cold]
pub fn unwind(thread: &Thread) -> u64 {
    // A handler can cover its own throw, which makes a loop with no header.
    thread.poll();
    unwind_from(thread, thread.calling_frame());
    0
}

/// As [`unwind`], but searching `frame` first.
pub fn unwind_from(thread: &Thread, mut frame: Frame) {
    debug_assert!(thread.has_exception());
    loop {
        match frame.kind() {
            FrameKind::Entry => return thread.resume_in(frame, frame.pc(), 0),
            FrameKind::Template(body) => {
                if let Some(target) = find_handler(thread, body, frame.insn_index(body)) {
                    // SAFETY: a template frame keeps its current instruction here.
                    unsafe { *frame.slot(INSN) = body.insn_address(target) };
                    let exception = thread.pending.take();
                    return thread.resume_in(frame, jit::handler_entry(body, target), exception.0.into());
                }
            }
            FrameKind::Optimized if jit::catch(thread, frame) => return,
            _ => {}
        }
        frame = frame.caller();
    }
}

/// The `Catch` instruction that takes the pending exception at instruction `index`. May be a safepoint.
pub fn find_handler(thread: &Thread, body: &Body, index: u32) -> Option<u32> {
    let mut covering = body.code().handlers.iter().filter(|handler| (handler.start..handler.end).contains(&index));
    covering.find(|handler| catches(thread, body.method().class(), handler)).map(|handler| handler.target)
}

fn catches(thread: &Thread, from: &'static Class, handler: &Handler) -> bool {
    if handler.class == CATCH_ANY {
        return true;
    }
    let exception = thread.exception();
    if let Some(class) = pool::peek(from, handler.class) {
        return exception.is_instance_of(Class::from_id(class));
    }
    // Resolving runs a class loader, with the stack perhaps full, so it waits until a name matches.
    let name = from.pool().class_name(handler.class);
    if !exception.class().ancestry().any(|class| class.name.bytes() == name) {
        return false;
    }
    thread.take_exception();
    let Ok(class) = thread.with_extra_stack(|| pool::class(thread, from, handler.class)) else { return false };
    thread.pending.set(exception.raw());
    exception.is_instance_of(class)
}
