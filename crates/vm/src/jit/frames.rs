//! Reading optimized frames, and the trap that stands for a null check.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::Ref;
use dexel_abi::calls::Service;
use dexel_abi::frame::{ORIGINAL_PC, RETURN_ADDRESS, SAVED_FLOAT, SAVED_GENERAL};
use dexel_abi::memory::{HEAP_BASE, NULL_GUARD, OPTIMIZED_CODE};
use dexel_codegen::optimizing::info::{Place, Stop};

use super::cache;
use super::code::Code;
use crate::execution::stack::{Frame, FrameKind};
use crate::{Activation, Body, vm};

/// Where the frame stopped, even if its callee's return has been diverted.
#[inline]
pub(super) fn real_pc(frame: Frame) -> usize {
    match frame.pc() {
        // SAFETY: only an optimized frame is diverted, and its pc is kept there when it is.
        pc if pc == vm().stubs.deoptimize_on_return => unsafe { *frame.slot(ORIGINAL_PC) },
        pc => pc,
    }
}

/// The code of an optimized frame, and the point in it. Both last for as long as the frame.
#[inline]
pub(super) fn stop_of<'a>(frame: Frame) -> (&'a Code, Stop<'a>) {
    let pc = real_pc(frame);
    let code = cache::running_at(pc);
    (code, code.info().point((pc - code.addresses.start) as u32).expect("optimized code stops only at its points"))
}

/// Values are in registers only while a service runs, whose frame has saved them all.
pub(super) fn address_of(frame: Frame, place: Place) -> *mut u64 {
    match place {
        Place::General(number) => frame.callee().slot(SAVED_GENERAL + 8 * isize::from(number)),
        Place::Float(number) => frame.callee().slot(SAVED_FLOAT + 8 * isize::from(number)),
        Place::Frame(offset) => frame.slot(offset as isize),
    }
}

/// Makes a frame of invalid code deoptimize when its callee returns. Its thread must be stopped.
pub(super) fn divert_if_invalid(frame: Frame) {
    let pc = frame.pc();
    if OPTIMIZED_CODE.contains(&pc) && cache::running_at(pc).is_invalid() {
        divert(frame);
    }
}

/// Makes a frame read the state of memory scopes again, if its code may have kept that from before a service.
/// After a call it reads again anyway. Its thread must be stopped.
pub fn forget_scope_checks(frame: Frame) {
    let pc = frame.pc();
    if frame.is_in_service && OPTIMIZED_CODE.contains(&pc) && cache::running_at(pc).checks_scopes() {
        divert(frame);
    }
}

/// Makes a frame deoptimize when its callee returns, if it is optimized. Its thread must be stopped, or the caller.
pub(crate) fn divert(frame: Frame) {
    let pc = frame.pc();
    if OPTIMIZED_CODE.contains(&pc) {
        // SAFETY: an optimized frame leaves the first word free, and the second is its callee's return address.
        unsafe {
            *frame.slot(ORIGINAL_PC) = pc;
            *frame.callee().slot(RETURN_ADDRESS) = vm().stubs.deoptimize_on_return;
        }
    }
}

/// The frame, which is stopped in a call, is about to be copied off the stack, where no pause can find it.
pub(crate) fn frame_leaves_stack(frame: Frame) {
    match frame.kind() {
        FrameKind::Optimized => _ = cache::running_at(real_pc(frame)).frozen_frames.fetch_add(1, Relaxed),
        // Its baseline code may be gone when it comes back, and the interpreter's registers will be stale.
        FrameKind::Template(_) => {
            let stubs = &vm().stubs;
            let pc = if frame.is_in_service { stubs.interpreter_next } else { stubs.interpreter_return };
            // SAFETY: the word is the return address of the frame's callee.
            unsafe { *frame.callee().slot(RETURN_ADDRESS) = pc };
        }
        _ => {}
    }
}

/// The frame will be on the stack again before the next safepoint.
pub(crate) fn frame_returns_to_stack(frame: Frame) {
    if matches!(frame.kind(), FrameKind::Optimized) {
        cache::running_at(real_pc(frame)).frozen_frames.fetch_sub(1, Relaxed);
        divert_if_invalid(frame);
    }
}

#[inline]
pub(crate) fn activations<B>(frame: Frame, visit: &mut impl FnMut(Activation) -> ControlFlow<B>) -> ControlFlow<B> {
    let mut frames = stop_of(frame).1.frames();
    frames.try_for_each(|inlined| visit(Activation::at(Body::from_id(inlined.site.body), inlined.site.insn)))
}

pub(crate) fn visit_references(frame: Frame, young_only: bool, visit: &mut dyn FnMut(&mut Ref)) {
    let (code, stop) = stop_of(frame);
    // SAFETY: the stack map lists places that hold a reference in their low half, and the thread is stopped.
    stop.for_each_reference(|place| visit(unsafe { &mut *address_of(frame, place).cast() }));
    if !young_only {
        code.mortal_classes().for_each(|class| visit(&mut { class.header.shape.keeps_alive }));
    }
}

/// Handles a segmentation fault if it is a null check of compiled code, by changing `context` so that the access
/// seems to have called the deoptimization service.
pub fn handle_fault(address: usize, context: &mut libc::ucontext_t) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let (pc, sp) = (registers[libc::REG_RIP as usize] as usize, registers[libc::REG_RSP as usize] as usize);
    if !OPTIMIZED_CODE.contains(&pc) || !(HEAP_BASE..HEAP_BASE + NULL_GUARD).contains(&address) {
        return false;
    }
    let code = cache::running_at(pc);
    if code.info().point((pc + 1 - code.addresses.start) as u32).and_then(Stop::failure).is_none() {
        return false;
    }
    // SAFETY: the word is in the red zone, which the kernel leaves free when it delivers a signal.
    unsafe { *((sp - 8) as *mut usize) = pc + 1 };
    registers[libc::REG_RSP as usize] -= 8;
    registers[libc::REG_RIP as usize] = vm().stubs.service(Service::Deoptimize) as i64;
    true
}
