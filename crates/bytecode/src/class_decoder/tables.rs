//! What goes with the instructions: handlers, jump targets, offsets and debug information.

use std::collections::HashMap;

use dexel_classfile::{CodeAttribute, ConstantPool};

use super::Translator;
use crate::jvm::{StackCode, mark};
use crate::{CATCH_ANY, Handler, LocalRange, NO_REGISTER, Op, Type};

/// The instructions that lock a synchronized method.
const LOCKING_INSNS: usize = 2;

pub(super) fn mark_lines(source: &mut StackCode, code: &CodeAttribute<'_>, pool: ConstantPool<'_>) {
    let mut starts = vec![false; code.bytecode.len()];
    for line in code.line_numbers(pool) {
        if let Some(start) = starts.get_mut(usize::from(line.start)) {
            *start = true;
        }
    }
    for instruction in &mut source.instructions {
        if starts.get(usize::from(instruction.offset)) == Some(&true) {
            instruction.marks |= mark::LINE;
        }
    }
}

impl Translator<'_> {
    fn body_start(&self) -> usize {
        if self.lock.is_some() { LOCKING_INSNS } else { 0 }
    }

    /// The first instruction that came from the source instruction `index` or a later one.
    fn first_insn_from(&self, index: u32) -> u32 {
        let start = self.body_start();
        (start + self.out.offsets[start..].partition_point(|&at| at < index)) as u32
    }

    /// Translates the handlers. Gives whether all the code that was taken for a handler's can be reached.
    pub(super) fn add_handlers(&mut self) -> bool {
        self.out.handlers.clear();
        let mut dropped = Vec::new();
        for handler in &self.source.handlers {
            let Some(label) = self.work.labels.all.get(handler.target as usize).filter(|label| label.is_caught) else {
                continue;
            };
            let (start, end) = (self.first_insn_from(handler.start), self.first_insn_from(handler.end));
            let target = label.catch;
            if !self.add_handler(Handler { start, end, target, class: handler.class }) {
                dropped.push(target);
            }
        }
        dropped.iter().all(|&target| self.out.handlers.iter().any(|handler| handler.target == target))
    }

    /// Adds the parts of the handler's range that lie between a synchronized method's exits and may throw.
    fn add_handler(&mut self, handler: Handler) -> bool {
        let count = self.out.handlers.len();
        let exits = &self.work.exits[self.work.exits.partition_point(|&exit| exit < handler.start)..];
        let mut start = handler.start;
        for end in exits.iter().copied().take_while(|&exit| exit < handler.end).chain([handler.end]) {
            if (start..end).any(|index| self.out.insns[index as usize].can_throw()) {
                self.out.handlers.push(Handler { start, end, ..handler });
            }
            start = end + 1;
        }
        self.out.handlers.len() > count
    }

    pub(super) fn add_local_ranges(&mut self, code: &CodeAttribute<'_>) {
        let generic = code.local_variable_types(self.pool);
        let signatures: HashMap<_, _> = generic.map(|it| ((it.start, it.slot), it.descriptor_index.into())).collect();
        for variable in code.local_variables(self.pool) {
            let register = self.work.variables.get(usize::from(variable.slot)).copied().unwrap_or(NO_REGISTER);
            let signature = signatures.get(&(variable.start, variable.slot)).copied();
            let (name, descriptor) = (variable.name_index.into(), variable.descriptor_index.into());
            let offset = u32::from(variable.start);
            self.source.for_each_copy(offset, offset + u32::from(variable.length), |start, end| {
                let (start, end) =
                    (if start == 0 { 0 } else { self.first_insn_from(start) }, self.first_insn_from(end));
                if start < end && register != NO_REGISTER {
                    self.out.locals.push(LocalRange { start, end, register, name, descriptor, signature });
                }
            });
        }
    }

    pub(super) fn finish(&mut self) {
        if let Some(lock) = self.lock {
            self.add_unlocking_handler(lock);
        }
        let insn_of = |index: u32| self.work.labels.all[index as usize].insn;
        for &jump in &self.work.jumps {
            self.out.insns[jump as usize].retarget(&mut self.out.extra, insn_of);
        }
        for at in &mut self.out.offsets {
            *at = self.source.instructions[*at as usize].offset.into();
        }
    }

    fn add_unlocking_handler(&mut self, lock: u32) {
        let end = self.out.insns.len() as u32;
        if self.add_handler(Handler { start: LOCKING_INSNS as u32, end, target: end, class: CATCH_ANY }) {
            let exception = self.own_temporary(0);
            self.emit(Op::Catch, Type::Ref, exception, 0, 0);
            self.emit(Op::MonitorExit, Type::Ref, lock, 0, 0);
            self.emit(Op::Throw, Type::Ref, exception, 0, 0);
        }
    }
}
