//! Generates the stubs and the interpreter. Each piece comes after those that it calls.

mod entries;
mod helpers;
mod runtime_calls;

use dexel_abi::calls::RuntimeFunctions;
use dexel_abi::memory::STUB_CODE;

use super::asm::Assembler;
use super::interpreter;
use crate::Stubs;

const EXPECTED_BYTES: usize = 40 << 10;

impl Stubs {
    /// Gives the bytes that belong at `STUB_CODE.start`, and where each stub will then be.
    pub fn generate(runtime: &RuntimeFunctions) -> (Vec<u8>, Stubs) {
        let mut asm = Assembler::default();
        let mut stubs = Stubs::default();
        asm.reserve(EXPECTED_BYTES);
        interpreter::reserve_dispatch_table(&mut asm);
        runtime_calls::generate(&mut asm, &mut stubs, runtime);
        helpers::generate(&mut asm, &mut stubs, runtime);
        entries::generate(&mut asm, &mut stubs);
        interpreter::generate(&mut asm, &mut stubs);
        (asm.into_code_at(STUB_CODE.start), stubs)
    }
}

impl Assembler {
    /// The address that the next instruction of the stub code will have.
    pub(super) fn stub_address(&self) -> usize {
        STUB_CODE.start + self.offset() as usize
    }

    /// Aligns the start of a stub, and gives its address.
    pub(super) fn begin_stub(&mut self) -> usize {
        self.align(16);
        self.stub_address()
    }
}
