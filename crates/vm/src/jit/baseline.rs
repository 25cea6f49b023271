use crate::{Body, vm};
pub(crate) fn handler_entry(_body: &Body, _target: u32) -> usize {
    vm().stubs.interpreter_resume
}
pub(super) fn compile(_body: &'static Body, _level: u8) {}
