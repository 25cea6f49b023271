//! The baseline compiler: the interpreter's templates, laid end to end with their operands filled in.
//!
//! It makes one pass and needs no maps, because the frame is the interpreter's and is up to date after every
//! instruction. Machine registers only remember what is in it.

mod cache;
mod switch;
mod tier;

use std::mem::offset_of;

use dexel_abi::calls::Service;
use dexel_abi::frame::{self, REGISTER_ARGUMENTS};
use dexel_abi::metadata::BodyHeader;
use dexel_bytecode::{Code, Insn, Op};

use super::asm::*;
use super::sequences::*;
use super::templates::{self, SlowPath, Tier, Work};
use crate::Stubs;
use cache::Cache;

/// How much the code records as it runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Recording {
    Nothing,
    /// Calls and loop iterations.
    Counts,
    /// Also branches and classes.
    Profile,
}

/// Valid until the compiler's next use.
pub struct BaselineCode<'a> {
    pub code: &'a [u8],
    pub relocations: &'a [Relocation],
    /// Each `LoopHeader` and `Catch` in order, with the offset at which a complete frame may go on from it.
    pub entries: &'a [(u32, u32)],
}

/// Reuse one to compile many methods without allocating.
pub struct BaselineCompiler {
    asm: Assembler,
    slow_paths: Vec<SlowPath>,
    is_target: Vec<bool>,
    entries: Vec<(u32, u32)>,
}

struct Emitter<'a> {
    asm: &'a mut Assembler,
    slow_paths: &'a mut Vec<SlowPath>,
    stubs: &'a Stubs,
    body: &'a BodyHeader,
    code: Code<'a>,
    recording: Recording,
    /// That of instruction zero; the others follow.
    first_label: Label,
    index: u32,
    insn: Insn,
    cache: Cache,
}

impl BaselineCompiler {
    pub fn new(features: CpuFeatures) -> BaselineCompiler {
        BaselineCompiler {
            asm: Assembler::new(features),
            slow_paths: Vec::new(),
            is_target: Vec::new(),
            entries: Vec::new(),
        }
    }

    /// `body` must be the header, at its lasting address, of `code`.
    pub fn compile(
        &mut self,
        stubs: &Stubs,
        body: &BodyHeader,
        code: Code,
        has_receiver: bool,
        recording: Recording,
    ) -> BaselineCode<'_> {
        let BaselineCompiler { asm, slow_paths, is_target, entries } = self;
        asm.clear();
        entries.clear();
        is_target.clear();
        is_target.resize(code.insns.len(), false);
        code.insns.iter().flat_map(|insn| insn.targets(&code)).for_each(|target| is_target[target as usize] = true);

        let (first_label, cache) = (asm.new_labels(code.insns.len()), Cache::default());
        let mut emitter = Emitter {
            asm,
            slow_paths,
            stubs,
            body,
            code,
            recording,
            first_label,
            index: 0,
            insn: code.insns[0],
            cache,
        };
        let keeps_receiver = has_receiver && code.insns.iter().all(|insn| !matches!(insn.defined(), Some((0, _))));
        emitter.entry(has_receiver);
        for (&insn, index) in code.insns.iter().zip(0..) {
            let is_entry = matches!(insn.op, Op::LoopHeader | Op::Catch);
            if is_entry {
                entries.push((index, emitter.offset()));
            }
            if is_entry || is_target[index as usize] {
                let label = emitter.label(index);
                emitter.bind(label);
                emitter.cache = Cache::default();
                if keeps_receiver {
                    emitter.cache.learn_non_null(0);
                }
            }
            (emitter.index, emitter.insn) = (index, insn);
            emitter.cache.begin_instruction();
            templates::emit(&mut emitter, insn.op, templates::template_type(insn.op, insn.ty));
        }
        slow_paths.drain(..).for_each(|path| path.emit(asm, stubs));
        // Keeps the last return address inside the code.
        asm.int3();
        asm.finish();
        BaselineCode { code: asm.code(), relocations: asm.relocations(), entries }
    }
}

impl Emitter<'_> {
    fn label(&self, index: u32) -> Label {
        Label(self.first_label.0 + index)
    }

    fn slot(&self, register: u32) -> Mem {
        frame_slot(8 * register as isize - self.body.registers_below as isize)
    }

    fn body_address(&self) -> usize {
        std::ptr::from_ref(self.body) as usize
    }

    fn entry(&mut self, has_receiver: bool) {
        let (prologue, body) = (self.stubs.prologue, self.body_address());
        self.asm.lea(S64, R10, Mem::base(RSP, -8 - self.body.frame_size as i32));
        self.cmp(S64, R10, STACK_LIMIT);
        self.jcc_address(Cond::Below, prologue);
        self.enter_frame();
        self.mov(S64, RSP, R10);
        self.store_imm(S32, frame_slot(frame::TAG), body as i32);
        for number in 0..self.code.parameters.len() {
            let source = ARGUMENTS.get(number).copied().unwrap_or_else(|| {
                self.mov(S64, RAX, frame_slot(frame::STACK_ARGUMENTS + 8 * (number - REGISTER_ARGUMENTS) as isize));
                RAX
            });
            let slot = self.slot(number as u32);
            self.store(S64, slot, source);
        }
        if self.counts() {
            let hot = self.new_label();
            templates::spend_budget(self, offset_of!(BodyHeader, call_budget), hot);
            self.defer(hot, Work::service(Service::HotCall));
        }
        if has_receiver {
            self.cache.learn_non_null(0);
        }
    }
}
