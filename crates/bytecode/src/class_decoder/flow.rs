//! The order of translation, and the stack's shape where control flow joins.

use super::{Step, Translator};
use crate::jvm::mark;
use crate::{Op, Type};

const UNSET: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    /// Where the stack's types are in `Labels::types`, or `UNSET` while nothing is known to lead here.
    types: u32,
    depth: u32,
    /// The instruction that jumps go to.
    pub insn: u32,
    /// The `Catch`, if `is_caught`.
    pub catch: u32,
    pub is_caught: bool,
}

#[derive(Default, Debug)]
pub(super) struct Labels {
    /// By source instruction.
    pub all: Vec<Label>,
    types: Vec<Type>,
    /// The labels that something leads to.
    reached: Vec<u32>,
}

impl Translator<'_> {
    pub(super) fn translate_method(&mut self) -> Step {
        self.forget_labels();
        let guess = self.source.handlers.iter().try_for_each(|handler| self.reach_handler(handler.target));
        if guess.and_then(|()| self.sweep()).is_ok() && self.has_reached_every_label() && self.add_handlers() {
            return Ok(());
        }
        self.forget_labels();
        self.explore()?;
        self.sweep()?;
        self.add_handlers();
        Ok(())
    }

    fn forget_labels(&mut self) {
        let labels = &mut self.work.labels;
        labels.all.clear();
        labels.types.clear();
        labels.reached.clear();
    }

    fn has_reached_every_label(&self) -> bool {
        let labels = &self.work.labels;
        labels.reached.iter().all(|&index| labels.all[index as usize].insn != UNSET)
    }

    fn start_output(&mut self) {
        self.out.insns.clear();
        self.out.offsets.clear();
        self.out.extra.clear();
        self.out.register_count = self.first_temporary;
        self.work.stack.clear();
        self.work.jumps.clear();
        self.work.exits.clear();
        (self.at, self.settled, self.tangled, self.line_start) = (0, 0, false, None);
    }

    /// Translates, in order, all the code that is known to be reached by the time the sweep gets to it.
    fn sweep(&mut self) -> Step {
        self.start_output();
        if let Some(lock) = self.lock {
            if self.is_static {
                self.emit(Op::ConstClass, Type::Ref, lock, 0, self.this_class.into());
            } else {
                self.emit(Op::Move, Type::Ref, lock, 0, 0);
            }
            self.emit(Op::MonitorEnter, Type::Ref, lock, 0, 0);
        }
        let mut is_reached = true;
        for (index, instruction) in (0..).zip(&self.source.instructions) {
            if instruction.marks & (mark::JOIN | mark::LINE) != 0 {
                is_reached = self.enter(index, instruction.marks, is_reached)?;
            }
            if is_reached {
                self.at = index;
                is_reached = self.translate(instruction)?;
            }
        }
        Ok(())
    }

    /// Finds all the labels that are reached, by translating in the order of discovery. The output is of no use.
    #[cold]
    fn explore(&mut self) -> Step {
        let instructions = &self.source.instructions;
        let mut unreached_handlers = self.source.handlers.clone();
        self.start_output();
        let mut next = Some(0);
        if instructions[0].marks & mark::JOIN != 0 {
            self.reach(0)?;
            next = self.work.labels.reached.pop();
        }
        while let Some(start) = next {
            self.start_output();
            self.at = start;
            if instructions[start as usize].marks & mark::JOIN != 0 {
                self.restore_stack(start);
            }
            while self.translate(&instructions[self.at as usize])? {
                self.at += 1;
                if instructions[self.at as usize].marks & mark::JOIN != 0 {
                    self.settle(0)?;
                    self.reach(self.at)?;
                    break;
                }
            }
            for index in 0..self.out.insns.len() {
                if self.may_reach_handler(index) {
                    let at = self.out.offsets[index];
                    for handler in unreached_handlers.extract_if(.., |it| (it.start..it.end).contains(&at)) {
                        self.reach_handler(handler.target)?;
                    }
                }
            }
            next = self.work.labels.reached.pop();
        }
        Ok(())
    }

    /// Whether an instruction may throw to this method's handlers, which the unlocking before a return may not.
    pub(super) fn may_reach_handler(&self, index: usize) -> bool {
        self.out.insns[index].can_throw() && self.work.exits.binary_search(&(index as u32)).is_err()
    }

    /// Starts a marked instruction. Gives whether it is reached.
    fn enter(&mut self, index: u32, marks: u8, falls_in: bool) -> Step<bool> {
        if marks & mark::LINE != 0 {
            self.end_line();
        }
        let is_reached = if marks & mark::JOIN != 0 { self.join(index, marks, falls_in)? } else { falls_in };
        if marks & mark::LINE != 0 && is_reached {
            self.line_start = Some((index, self.out.insns.len()));
        }
        Ok(is_reached)
    }

    fn end_line(&mut self) {
        if let Some((start, length)) = self.line_start.take()
            && length == self.out.insns.len()
        {
            self.at = start;
            self.emit(Op::Nop, Type::Void, 0, 0, 0);
        }
        self.settled = self.out.insns.len();
    }

    fn join(&mut self, index: u32, marks: u8, falls_in: bool) -> Step<bool> {
        if falls_in {
            self.settle(0)?;
            self.reach(index)?;
        }
        let Some(label) = self.work.labels.all.get(index as usize).copied().filter(|label| label.types != UNSET) else {
            return Ok(false);
        };
        if falls_in && label.is_caught {
            self.emit_jump(Op::Goto, Type::Void, 0, 0, index)?;
        }
        self.at = index;
        self.restore_stack(index);
        let catch = self.out.insns.len() as u32;
        if label.is_caught {
            self.emit(Op::Catch, Type::Ref, self.first_temporary, 0, 0);
        }
        let insn = self.out.insns.len() as u32;
        self.settled = if falls_in || marks & mark::TARGET != 0 { insn } else { catch } as usize;
        self.work.labels.all[index as usize] = Label { insn, catch, ..label };
        if marks & mark::LOOP != 0 {
            self.emit(Op::LoopHeader, Type::Void, 0, 0, 0);
        }
        Ok(true)
    }

    fn restore_stack(&mut self, index: u32) {
        let label = self.work.labels.all[index as usize];
        self.work.stack.clear();
        self.tangled = false;
        for position in 0..label.depth as usize {
            self.push_result(self.work.labels.types[label.types as usize + position]);
        }
    }

    /// Notes that the current stack, which is settled, flows to a source instruction.
    pub(super) fn reach(&mut self, target: u32) -> Step {
        let (labels, stack) = (&mut self.work.labels, &self.work.stack);
        if labels.all.is_empty() {
            let unset = Label { types: UNSET, depth: 0, insn: UNSET, catch: UNSET, is_caught: false };
            labels.all.resize(self.source.instructions.len(), unset);
        }
        let label = &mut labels.all[target as usize];
        if label.types == UNSET {
            let types = stack.iter().map(|value| value.ty);
            let shared = labels.types.len().saturating_sub(stack.len());
            if !labels.types[shared..].iter().copied().eq(types.clone()) {
                labels.types.extend(types);
            }
            (label.types, label.depth) = ((labels.types.len() - stack.len()) as u32, stack.len() as u32);
            labels.reached.push(target);
        }
        if label.depth as usize == stack.len() { Ok(()) } else { Err("Inconsistent stack height") }
    }

    fn reach_handler(&mut self, target: u32) -> Step {
        self.work.stack.clear();
        self.push_register(self.first_temporary, Type::Ref);
        self.reach(target)?;
        self.work.labels.all[target as usize].is_caught = true;
        Ok(())
    }

    #[inline]
    pub(super) fn emit_jump(&mut self, op: Op, ty: Type, a: u32, b: u32, target: u32) -> Step {
        self.work.jumps.push(self.out.insns.len() as u32);
        self.emit(op, ty, a, b, target);
        self.reach(target)
    }
}
