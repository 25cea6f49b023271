//! Writes the reachable part of a settled [`Draft`], with the parameters first and no unused register.
//!
//! A DEX register becomes one register, unless it ever holds a constant that is read as two types. Then it becomes
//! one for each type.

use super::{Draft, Note, types_in};
use crate::forward::Forward;
use crate::shape::Shape;
use crate::{Argument, CodeBuf, Handler, Insn, NO_REGISTER, Op, Operand, Type};

#[derive(Clone, Copy, Debug)]
struct Register {
    is_split: bool,
    /// By type if it is split, and otherwise the first alone.
    numbers: [u32; Type::Ref as usize + 1],
}

#[derive(Default, Debug)]
pub(super) struct Assembly {
    registers: Vec<Register>,
    count: u32,
    /// By the draft's instructions, and its end.
    new_index: Vec<u32>,
}

impl Assembly {
    /// The draft's register that became `number`.
    pub fn origin_of(&self, number: u32) -> Option<u32> {
        self.registers.iter().position(|register| register.numbers.contains(&number)).map(|index| index as u32)
    }

    #[inline]
    fn number(&mut self, register: u32, ty: Type) -> u32 {
        let register = &mut self.registers[register as usize];
        let number = &mut register.numbers[if register.is_split { ty as usize } else { 0 }];
        if *number == NO_REGISTER {
            *number = self.count;
            self.count += 1;
        }
        *number
    }

    /// A variable keeps its object alive after its last use, which a temporary must not. So the variables are the
    /// parameters and the `named` registers. With none named, they end at the first parameter that is overwritten.
    pub fn assemble(&mut self, draft: &Draft, shapes: &Forward<Shape>, named: &[u32], out: &mut CodeBuf) {
        self.registers.clear();
        self.registers
            .resize(draft.code.register_count as usize, Register { is_split: false, numbers: [NO_REGISTER; _] });
        self.count = 0;
        self.copy_reached(draft, shapes, out);

        out.parameters.clear();
        for &(register, shape) in &draft.parameters {
            out.parameters.extend(shape.ty());
            self.number(register, shape.ty().unwrap_or(Type::Void));
        }
        let mut untouched = self.count;
        for (register, ty) in out.insns.iter().filter_map(Insn::defined) {
            if named.is_empty() {
                untouched = self.registers[register as usize].numbers.into_iter().fold(untouched, u32::min);
            } else if named.binary_search(&register).is_ok() {
                self.number(register, ty);
            }
        }
        out.variable_count = if named.is_empty() { untouched } else { self.count };
        out.extra.clone_from(&draft.code.extra);
        out.insns.iter_mut().for_each(|insn| self.renumber(insn, &mut out.extra));
        out.register_count = self.count;

        out.locals.clear();
        out.handlers.clear();
        for handler in draft.code.handlers.iter().filter(|it| shapes.is_reached(shapes.blocks.block_of(it.target))) {
            let [start, end, target] =
                [handler.start, handler.end, handler.target].map(|it| self.new_index[it as usize]);
            if start < end {
                out.handlers.push(Handler { start, end, target, class: handler.class });
            }
        }
    }

    fn copy_reached(&mut self, draft: &Draft, shapes: &Forward<Shape>, out: &mut CodeBuf) {
        out.insns.clear();
        out.offsets.clear();
        self.new_index.clear();
        for (number, block) in (0..).zip(shapes.blocks.all()) {
            for index in block.insns() {
                self.new_index.push(out.insns.len() as u32);
                if !shapes.is_reached(number) {
                    continue;
                }
                let insn = draft.code.insns[index];
                match draft.notes[index] {
                    // Its source may hold nothing, but it must still make the register let go of an object.
                    Note::Constant(_, 0) if insn.op == Op::Move => {
                        out.insns.push(Insn::new(Op::Const, Type::Int, insn.a, 0, 0))
                    }
                    Note::Constant(_, types @ 1..) => {
                        self.registers[insn.a as usize].is_split |= types.count_ones() > 1;
                        out.insns.extend(types_in(types).map(|ty| Insn { ty, ..insn }));
                    }
                    _ => out.insns.push(insn),
                }
                out.offsets.resize(out.insns.len(), draft.code.offsets[index]);
            }
        }
        self.new_index.push(out.insns.len() as u32);
    }

    #[inline]
    fn renumber(&mut self, insn: &mut Insn, extra: &mut [u32]) {
        let original = *insn;
        for (operand, word) in insn.op.operands().into_iter().zip([&mut insn.a, &mut insn.b, &mut insn.c]) {
            match operand {
                Operand::Read(ty) | Operand::Write(ty) if *word != NO_REGISTER => match original.register_type(ty) {
                    Type::Void => {}
                    ty => *word = self.number(*word, ty),
                },
                Operand::Arguments => {
                    let count = extra[*word as usize] as usize;
                    for word in &mut extra[*word as usize + 1..][..count] {
                        let argument = Argument(*word);
                        *word = Argument::new(self.number(argument.register(), argument.ty()), argument.ty()).0;
                    }
                }
                _ => {}
            }
        }
        if insn.op.operands()[2] == Operand::Target {
            insn.retarget(extra, |target| self.new_index[target as usize]);
        }
    }
}
