//! Baseline compilation, which is quick enough for the thread that wants the code to do it.

use std::cell::RefCell;

use dexel_codegen::{BaselineCompiler, CpuFeatures, Recording};

use super::code::{Code, Details};
use super::statistics::{Output, Stopwatch};
use super::{cache, registry};
use crate::{Body, vm};

thread_local! {
    static COMPILER: RefCell<BaselineCompiler> = RefCell::new(BaselineCompiler::new(CpuFeatures::host()));
}

/// Where a template frame goes on at the `Catch` instruction `target`.
pub(crate) fn handler_entry(body: &Body, target: u32) -> usize {
    let versions = body.jit.versions.lock();
    versions.baseline.as_ref().and_then(|code| code.address_of(target)).unwrap_or(vm().stubs.interpreter_resume)
}

/// May be a safepoint.
pub(super) fn compile(body: &'static Body, level: u8) {
    let (stopwatch, generation) = (Stopwatch::start(), registry::generation());
    let recording = [Recording::Nothing, Recording::Counts, Recording::Profile][usize::from(level - 1)];
    let code = COMPILER.with_borrow_mut(|compiler| {
        let compiled = compiler.compile(&vm().stubs, &body.header, body.code(), !body.method().is_static(), recording);
        let addresses = cache::place(level, compiled.code, compiled.relocations)?;
        Some(Code::new(body, level, None, addresses, Details::Baseline { entries: compiled.entries.into() }))
    });
    let code_bytes = code.as_ref().map_or(0, |code| code.addresses.len());
    stopwatch.stop(level, body, Output { code_bytes, ..Output::default() });
    code.map_or_else(registry::make_room, |code| registry::install(code, generation));
}
