//! Hands the ordered blocks to the assembler, with their gotos, try ranges and lines.

use super::locals::Locals;
use super::{Insn, Machine};
use crate::backend::Subject;
use crate::backend::allocate::Allocator;
use crate::backend::lir::{Label, Lir, NONE};
use crate::job::Job;
use crate::program::NO_LINE;
use dexel_bytecode::CATCH_ANY;
use dexel_dexfile::model::{Catch, Code, Payload, Try, TypeId};
use dexel_dexfile::{Flow, Instruction, Opcode};
use smallvec::SmallVec;

struct Finisher<'a> {
    machine: &'a mut Machine,
    subject: &'a Subject<'a>,
    locals: Option<Locals<'a>>,
    /// No instruction has thrown outside the last try range since that began.
    is_in_try: bool,
    /// The last instruction is a `nop` that stands for this line; any instruction of that line can replace it.
    stop: Option<u32>,
}

impl Machine {
    pub(super) fn finish(&mut self, job: &Job<'_>, subject: &Subject<'_>, lir: &Lir, allocator: &Allocator) -> Code {
        let locals = subject.is_debug.then(|| Locals::new(job, subject, lir, allocator));
        let mut positions = std::mem::take(&mut self.labels);
        positions.resize(self.blocks.len(), 0);
        let mut finisher = Finisher { machine: self, subject, locals, is_in_try: false, stop: None };
        for at in 0..finisher.machine.order.len() {
            let (label, following) = (finisher.machine.order[at], finisher.machine.order.get(at + 1).copied());
            positions[label as usize] = finisher.machine.assembler.instructions.len() as u32;
            finisher.block(job, label, following.unwrap_or(NONE));
        }
        self.assembler.locals = finisher.locals.and_then(Locals::finish);

        let assembler = &mut self.assembler;
        if self.blocks.len() > 1 {
            for instruction in &mut assembler.instructions {
                match (instruction.opcode.flow(), assembler.payloads.get_mut(instruction.literal as usize)) {
                    (Flow::Goto | Flow::Branch, _) => {
                        instruction.literal = positions[instruction.literal as usize].into()
                    }
                    (Flow::Switch, Some(Payload::Switch(cases))) => {
                        cases.iter_mut().for_each(|case| case.1 = positions[case.1 as usize])
                    }
                    _ => {}
                }
            }
            assembler
                .tries
                .iter_mut()
                .flat_map(|item| &mut item.catches)
                .for_each(|catch| catch.address = positions[catch.address as usize]);
        }
        self.labels = positions;
        assembler.finish(allocator.register_count(), lir.ins() as u16)
    }
}

impl Finisher<'_> {
    fn block(&mut self, job: &Job<'_>, label: Label, following: Label) {
        let block = self.machine.blocks[label as usize];
        let (mut next, mut source) = (block.next, block.source);
        self.stop = None;
        if self.subject.quirks.faulty_multiply_add {
            self.break_multiply_add(job, label);
        }
        for at in block.insns.range() {
            let mut insn = self.machine.insns[at];
            let instruction = &mut insn.instruction;
            match instruction.opcode.flow() {
                Flow::Branch => {
                    let mut taken = self.machine.targets_of(label)[0];
                    // If a goto is needed anyway, one to a return is free.
                    if taken == following || next != following && self.lone_return(taken).is_some() {
                        (taken, next, instruction.opcode) = (next, taken, instruction.opcode.negated());
                    }
                    instruction.literal = taken.into();
                }
                Flow::Switch => {
                    if let Payload::Switch(cases) = &mut self.machine.assembler.payloads[instruction.literal as usize] {
                        cases
                            .iter_mut()
                            .zip(&self.machine.targets[block.targets.range()])
                            .for_each(|(case, &target)| case.1 = target);
                    }
                }
                _ => {}
            }
            source = insn.source;
            self.push(&insn, label);
        }
        // Some runtimes never poll for suspension in a goto to itself.
        if next == label && self.machine.insns_of(label).iter().all(|insn| insn.opcode() == Opcode::NOP) {
            // A stop would give way to the goto.
            if self.stop.take().is_none() {
                self.machine.assembler.instructions.push(Instruction::new(Opcode::NOP, []));
            }
        }
        if next != following && next != NONE {
            let instruction =
                self.lone_return(next).unwrap_or(Instruction::new(Opcode::GOTO, []).with_literal(next.into()));
            self.push(&Insn { instruction, result: None, covered: false, source, reads: 0, writes: 0 }, label);
        }
    }

    fn lone_return(&self, label: Label) -> Option<Instruction> {
        match self.machine.insns_of(label) {
            [only] if only.opcode().flow() == Flow::Return && !self.subject.is_debug => Some(only.instruction),
            _ => None,
        }
    }

    /// Puts a call before a long multiplication and addition that start a branch target.
    fn break_multiply_add(&mut self, job: &Job<'_>, label: Label) {
        use Opcode as O;
        let [multiply, add, ..] = *self.machine.insns_of(label) else { return };
        if matches!(multiply.opcode(), O::MUL_LONG | O::MUL_LONG_2ADDR)
            && matches!(add.opcode(), O::ADD_LONG | O::ADD_LONG_2ADDR | O::SUB_LONG | O::SUB_LONG_2ADDR)
            && multiply.writes & add.reads != 0
            && !self.subject.has_monitors()
        {
            let mut instruction = Instruction::new(O::INVOKE_STATIC_RANGE, [multiply.instruction.registers[1]]);
            (instruction.count, instruction.index) = (2, job.names.long_signum.0);
            self.push(&Insn { instruction, covered: false, ..multiply }, label);
        }
    }

    #[inline]
    fn push(&mut self, insn: &Insn, label: Label) {
        let (opcode, assembler) = (insn.opcode(), &mut self.machine.assembler);
        if self.subject.is_debug || opcode.can_throw() {
            let line = self.subject.line(insn.source);
            if self.stop.take() == Some(line) {
                assembler.instructions.pop();
            }
            let (position, last) = (assembler.instructions.len() as u32, assembler.lines.last().copied());
            if line != NO_LINE && last.is_none_or(|last| last.1 != line || opcode == Opcode::NOP && last.0 != position)
            {
                assembler.lines.push((position, line));
            }
            self.stop = (opcode == Opcode::NOP).then_some(line);
            if let Some(locals) = &mut self.locals {
                locals.advance(position, insn.source);
            }
        }
        if opcode == Opcode::INSTANCE_OF
            && self.subject.quirks.faulty_move_before_type_test
            && let Some(previous) = assembler.instructions.last()
            && previous.opcode.within(Opcode::MOVE_OBJECT, Opcode::MOVE_OBJECT_16)
            && previous.registers[..2] == [insn.instruction.registers[1], insn.instruction.registers[0]]
        {
            assembler.instructions.push(Instruction::new(Opcode::NOP, []));
        }
        let position = assembler.instructions.len() as u32;
        assembler.instructions.push(insn.instruction);
        if let Some((kind, register)) = insn.result {
            assembler.instructions.push(Instruction::new(Opcode::MOVE_RESULT.plus(kind as u8), [register]));
        }
        if opcode.can_throw() {
            let is_covered = insn.covered && !self.machine.blocks[label as usize].targets.is_empty();
            if is_covered {
                self.cover(position, label);
            }
            self.is_in_try = is_covered;
        }
    }

    fn cover(&mut self, position: u32, label: Label) {
        let machine = &mut *self.machine;
        let mut catches = SmallVec::<[Catch; 2]>::new();
        for &landing in machine.targets_of(label) {
            let ty = machine.blocks[landing as usize].catches.filter(|&class| class != CATCH_ANY).map(TypeId);
            if catches.iter().all(|earlier| earlier.ty != ty && earlier.ty.is_some()) {
                catches.push(Catch { ty, address: machine.resolve(landing) });
            }
        }
        match machine.assembler.tries.last_mut() {
            Some(open) if self.is_in_try && open.catches == catches => open.end = position + 1,
            _ => machine.assembler.tries.push(Try { start: position, end: position + 1, catches }),
        }
    }
}
