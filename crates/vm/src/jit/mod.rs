//! Compiled code: when to make it, where it lives, and how its frames are read and undone.
//!
//! These are the points at which the rest of the runtime calls in.

use std::ops::ControlFlow;

use dexel_abi::Ref;
use dexel_abi::calls::Service;

use crate::execution::stack::Frame;
use crate::{Activation, Body, Class, Handle, Thread, vm};

/// What the compilers keep with each body.
#[derive(Default)]
pub struct BodyState {}

/// Runs once, before the first class is loaded.
pub(crate) fn start() -> Result<(), String> {
    Ok(())
}

/// The call and loop budgets of a new body.
pub(crate) fn first_budgets() -> (i32, i32) {
    (i32::MAX, i32::MAX)
}

pub(crate) fn hot_call(_thread: &Thread, _frame: Frame, body: &'static Body) {
    body.header.call_budget.store(i32::MAX, std::sync::atomic::Ordering::Relaxed);
}

pub(crate) fn hot_loop(_thread: &Thread, _frame: Frame, body: &'static Body) {
    body.header.loop_budget.store(i32::MAX, std::sync::atomic::Ordering::Relaxed);
}

/// Where a template frame goes on at the `Catch` instruction `target`.
pub(crate) fn handler_entry(_body: &Body, _target: u32) -> usize {
    vm().stubs.interpreter_resume
}

/// A class has joined the hierarchy, and has no instance yet. May be a safepoint.
pub(crate) fn class_added(_thread: &Thread, _class: &'static Class) {}

/// A call site's target has just been changed. May be a safepoint.
pub fn call_site_changed(_thread: &Thread, _site: Handle) {}

pub(crate) fn deoptimize(_thread: &Thread, _service: Service) {}

/// Whether an optimized frame takes the pending exception; if so, the thread's `resume` has been set.
pub(crate) fn catch(_thread: &Thread, _frame: Frame) -> bool {
    false
}

pub(crate) fn activations<B>(_frame: Frame, _visit: &mut impl FnMut(Activation) -> ControlFlow<B>) -> ControlFlow<B> {
    ControlFlow::Continue(())
}

pub(crate) fn visit_references(_frame: Frame, _young_only: bool, _visit: &mut dyn FnMut(&mut Ref)) {}

pub(crate) fn visit_roots(_young_only: bool, _visit: &mut dyn FnMut(&mut Ref)) {}

/// Handles a segmentation fault if it is a null check of compiled code, by changing `context`.
pub fn handle_fault(_address: usize, _context: &mut libc::ucontext_t) -> bool {
    false
}
