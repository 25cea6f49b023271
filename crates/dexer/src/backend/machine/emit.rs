//! Makes real instructions of the operations: the shortest form of each, and the moves that the allocation implies.

use super::{Block, Insn, Machine, Registers, registers};
use crate::backend::Subject;
use crate::backend::allocate::Allocator;
use crate::backend::lir::{Kind, Lir, NONE, Op, Span, Var, constant_opcode, range_form};
use crate::backend::quirks::Quirks;
use dexel_dexfile::{Instruction, Opcode};

struct Emitter<'a> {
    lir: &'a Lir,
    allocator: &'a Allocator,
    quirks: Quirks,
    out: &'a mut Vec<Insn>,
    source: u32,
    /// How many constants were loaded and moves made.
    loads: u32,
}

pub(super) fn move_insn(kind: Kind, to: u16, from: u16, source: u32) -> Insn {
    let width = if to > 255 { 2 } else { u8::from(to.max(from) > 15) };
    let instruction = Instruction::new(Opcode::MOVE.plus(3 * kind as u8 + width), [to, from]);
    Insn {
        instruction,
        result: None,
        covered: false,
        source,
        reads: registers(from, kind.words()),
        writes: registers(to, kind.words()),
    }
}

impl Machine {
    /// Tells whether some register may be loaded with what it holds already.
    pub(super) fn emit(&mut self, subject: &Subject<'_>, lir: &Lir, allocator: &Allocator) -> bool {
        self.insns.clear();
        self.targets.clone_from(&lir.targets);
        self.order.clone_from(&lir.order);
        self.blocks.clear();
        self.blocks.extend(lir.blocks.iter().map(|block| {
            let crate::backend::lir::Block { next, targets, catches, .. } = *block;
            Block { insns: Span::default(), next, targets, catches, replacement: NONE, rank: 0, source: 0, entries: 1 }
        }));
        let mut emitter = Emitter { lir, allocator, quirks: subject.quirks, out: &mut self.insns, source: 0, loads: 0 };
        emitter.receive_parameters();
        let (mut constants, mut first) = (&lir.constants[..], 0);
        for (&label, rank) in lir.order.iter().zip(0..) {
            let (selected, mut is_covered) = (&lir.blocks[label as usize], false);
            for (op, number) in lir.ops[selected.ops.range()].iter().zip(selected.ops.start..) {
                emitter.source = op.source;
                while let [(loaded_at, var), rest @ ..] = constants
                    && *loaded_at == number
                {
                    allocator.register(*var).into_iter().for_each(|register| emitter.load(register, *var, None));
                    constants = rest;
                }
                emitter.operation(op, number as usize);
                is_covered |= op.covered;
            }
            for copy in allocator.copies(label) {
                emitter.load(copy.to as u16, copy.var, (copy.from != NONE).then_some(copy.from as u16));
            }
            let block = &mut self.blocks[label as usize];
            let lands = lir.targets[block.targets.range()]
                .first()
                .is_some_and(|&target| lir.blocks[target as usize].catches.is_some());
            if lands && !is_covered {
                block.targets = Span::default();
            }
            if block.catches.is_some()
                && emitter.out.len() == first
                && subject.quirks.faulty_handler_into_loop
                && leads_into_loop(lir, label)
            {
                emitter.push(Instruction::new(Opcode::NOP, []), 0, 0);
            }
            (block.insns, block.rank, block.source) =
                (Span::since(first, emitter.out), rank, lir.ops[selected.ops.start as usize].source);
            first = emitter.out.len();
        }
        emitter.loads > 1
    }
}

/// Whether only gotos lie between a block and a loop's header.
fn leads_into_loop(lir: &Lir, mut label: u32) -> bool {
    for _ in 0..lir.blocks.len() {
        let block = &lir.blocks[label as usize];
        if block.is_loop_header || block.ops.len() > 1 || block.next == NONE || !block.targets.is_empty() {
            return block.is_loop_header;
        }
        label = block.next;
    }
    false
}

impl Emitter<'_> {
    fn push(&mut self, instruction: Instruction, reads: Registers, writes: Registers) -> &mut Insn {
        self.out.push(Insn { instruction, result: None, covered: false, source: self.source, reads, writes });
        self.out.last_mut().expect("one was just added")
    }

    /// Moves the parameters that were given low registers there.
    fn receive_parameters(&mut self) {
        let mut arrival = self.allocator.register_count() - self.lir.ins() as u16;
        for var in 0..self.lir.parameter_count as Var {
            self.load(self.home(var), var, Some(arrival));
            arrival += self.lir.words(var) as u16;
        }
    }

    fn home(&self, var: Var) -> u16 {
        self.allocator.register(var).expect("all but constants have a register")
    }

    /// Puts the value of `var`, which is in `from` unless it is a constant, into `to`.
    #[inline]
    fn load(&mut self, to: u16, var: Var, from: Option<u16>) {
        if from == Some(to) {
            return;
        }
        self.loads += 1;
        let variable = self.lir.variable(var);
        let from = match variable.constant() {
            Some(bits) => {
                let register = if to > 255 { self.allocator.constant_scratch() } else { to };
                let instruction = Instruction::new(constant_opcode(variable.kind, bits, register.into()), [register]);
                self.push(instruction.with_literal(bits), 0, registers(register, variable.kind.words()));
                register
            }
            None => from.expect("all but constants have a register"),
        };
        if from != to {
            self.out.push(move_insn(variable.kind, to, from, self.source));
        }
    }

    /// The register from which the operand at this position of the list is read.
    #[inline]
    fn operand(&mut self, position: u32, limit: u32) -> u16 {
        let var = self.lir.operands[position as usize];
        match self.allocator.register(var) {
            Some(register) if u32::from(register) + self.lir.words(var) - 1 <= limit => register,
            home => {
                let temporary = self.allocator.operand_temporary(position);
                self.load(temporary, var, home);
                temporary
            }
        }
    }

    fn operation(&mut self, op: &Op, number: usize) {
        match op.opcode {
            Opcode::GOTO => return,
            Opcode::MOVE => {
                let from = self.lir.operands_of(op)[0];
                return self.load(self.home(op.result), from, self.allocator.register(from));
            }
            _ => {}
        }
        let (kind, home) = if op.result == NONE {
            (Kind::Narrow, None)
        } else {
            (self.lir.variable(op.result).kind, Some(self.home(op.result)))
        };
        let is_reachable = |&home: &u16| u32::from(home) + kind.words() - 1 <= op.result_limit();
        let result =
            home.map(|home| Some(home).filter(is_reachable).unwrap_or_else(|| self.allocator.result_temporary(number)));
        let mut instruction = Instruction::new(op.opcode, []).with_index(op.index).with_literal(op.literal);
        let reads = if op.is_call() {
            self.arguments(op, &mut instruction)
        } else {
            self.operands(op, result, &mut instruction)
        };
        let is_cast = op.opcode == Opcode::CHECK_CAST;
        let insn = self.push(
            instruction,
            reads,
            if is_cast { reads } else { result.map_or(0, |result| registers(result, kind.words())) },
        );
        insn.covered = op.covered;
        insn.result = result.filter(|_| op.is_call()).map(|result| (kind, result));
        if let (Some(home), true) = (home, home != result) {
            self.load(home, op.result, result);
        } else if is_cast {
            let var = self.lir.operands_of(op)[0];
            self.load(self.home(var), var, Some(instruction.registers[0]));
        }
    }

    fn operands(&mut self, op: &Op, result: Option<u16>, instruction: &mut Instruction) -> Registers {
        let (mut reads, limit) = (0, op.operand_limit());
        (instruction.registers[0], instruction.count) = (result.unwrap_or(0), result.is_some().into());
        for position in op.operands.start..op.operands.end {
            let register = self.operand(position, limit);
            reads |= registers(register, self.lir.words(self.lir.operands[position as usize]));
            instruction.registers[usize::from(instruction.count)] = register;
            instruction.count += 1;
        }
        let [to, left, right, ..] = instruction.registers;
        if op.is_binary()
            && left.max(right) < 16
            && !(op.opcode == Opcode::MUL_INT && self.quirks.faulty_short_multiply)
        {
            let other = if to == left { Some(right) } else { (to == right && op.is_commutative()).then_some(left) };
            if let Some(other) = other {
                *instruction =
                    Instruction::new(op.opcode.plus(Opcode::ADD_INT_2ADDR.0 - Opcode::ADD_INT.0), [to, other]);
            }
        }
        reads
    }

    fn arguments(&mut self, op: &Op, instruction: &mut Instruction) -> Registers {
        let (lir, allocator) = (self.lir, self.allocator);
        let arguments = lir.operands_of(op);
        let start =
            if op.is_range() { Some(allocator.operand_temporary(op.operands.start)) } else { self.high_run(arguments) };
        let mut reads = 0;
        for (&var, position) in arguments.iter().zip(op.operands.start..) {
            let (count, words) = (usize::from(instruction.count), lir.words(var));
            let register = match start {
                Some(start) => {
                    self.load(start + count as u16, var, allocator.register(var));
                    instruction.registers[0] = start;
                    start + count as u16
                }
                None => {
                    let register = self.operand(position, 15);
                    instruction.registers[count] = register;
                    instruction.registers[count + words as usize - 1] = register + words as u16 - 1;
                    register
                }
            };
            reads |= registers(register, words);
            instruction.count += words as u8;
        }
        if start.is_some() && !op.is_range() {
            instruction.opcode = range_form(op.opcode);
        }
        reads
    }

    /// The first register of arguments that happen to be in a row, if some are too high for a list.
    #[inline]
    fn high_run(&self, arguments: &[Var]) -> Option<u16> {
        if self.allocator.register_count() <= 16 {
            return None;
        }
        let start = self.allocator.register(*arguments.first()?)?;
        let follow = |next: u32, &var: &Var| {
            (u32::from(self.allocator.register(var)?) == next).then(|| next + self.lir.words(var))
        };
        (arguments.iter().try_fold(start.into(), follow)? > 16).then_some(start)
    }
}
