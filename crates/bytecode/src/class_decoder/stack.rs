//! The simulated operand stack.
//!
//! An entry is a constant, or names the register that holds its value: a variable, or a temporary. Position `n` has
//! its own temporary, where its value must be when control flow joins. Normally an entry names a temporary only if
//! that is its own, or that of a lower entry which also names it, so a result can go to its own temporary unchecked.
//! The `dup_x` and `swap` instructions break this rule rather than move values. The stack is then *tangled*, and
//! results take unused temporaries until it is next empty or settled.

use super::{Step, Translator};
use crate::{NO_REGISTER, Op, Type};

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";
pub(super) const UNDERFLOW: &str = "Operand stack underflow";

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    /// [`NO_REGISTER`] for a constant.
    pub register: u32,
    pub ty: Type,
    pub bits: u64,
}

impl Value {
    #[inline]
    pub fn is_constant(&self) -> bool {
        self.register == NO_REGISTER
    }
}

impl Translator<'_> {
    #[inline]
    pub(super) fn push_register(&mut self, register: u32, ty: Type) {
        self.work.stack.push(Value { register, ty, bits: 0 });
    }

    #[inline]
    pub(super) fn push_constant(&mut self, ty: Type, bits: u64) {
        self.work.stack.push(Value { register: NO_REGISTER, ty, bits });
    }

    /// Pushes a result, and gives the register to compute it in.
    #[inline]
    pub(super) fn push_result(&mut self, ty: Type) -> u32 {
        let register = self.temporary_for(self.work.stack.len());
        self.push_register(register, ty);
        register
    }

    #[inline]
    pub(super) fn own_temporary(&mut self, position: usize) -> u32 {
        let register = self.first_temporary + position as u32;
        self.out.register_count = self.out.register_count.max(register + 1);
        register
    }

    /// A temporary that no other entry names.
    #[inline]
    fn temporary_for(&mut self, position: usize) -> u32 {
        if self.tangled { self.unused_temporary(position) } else { self.own_temporary(position) }
    }

    #[cold]
    fn unused_temporary(&mut self, lowest: usize) -> u32 {
        self.tangled = !self.work.stack.is_empty();
        let named = self.work.stack.iter().filter(|value| !value.is_constant());
        let past_named = named.map(|value| (value.register + 1).saturating_sub(self.first_temporary)).max();
        self.own_temporary(lowest.max(past_named.unwrap_or(0) as usize))
    }

    #[inline]
    pub(super) fn emit_copy(&mut self, register: u32, value: Value) {
        if value.is_constant() {
            self.emit(Op::Const, value.ty, register, value.bits as u32, (value.bits >> 32) as u32);
        } else {
            self.emit(Op::Move, value.ty, register, value.register, 0);
        }
    }

    fn move_entry(&mut self, position: usize, register: u32) {
        self.emit_copy(register, self.work.stack[position]);
        self.work.stack[position].register = register;
    }

    /// Copies an entry to a temporary of its own.
    pub(super) fn isolate(&mut self, position: usize) -> u32 {
        let register = self.temporary_for(position);
        if register != self.work.stack[position].register {
            self.move_entry(position, register);
        }
        register
    }

    /// The register of an entry that must be of type `ty`. A constant is loaded first.
    #[inline(always)]
    pub(super) fn register_at(&mut self, position: usize, ty: Type) -> Step<u32> {
        let value = &self.work.stack[position];
        if value.ty != ty {
            return Err(BAD_OPERAND);
        }
        Ok(if value.is_constant() { self.isolate(position) } else { value.register })
    }

    /// The position of the lowest of the top `count` entries.
    #[inline]
    pub(super) fn base_of(&self, count: usize) -> Step<usize> {
        self.work.stack.len().checked_sub(count).ok_or(UNDERFLOW)
    }

    /// Pops operands of the given types, the last one from the top, and gives their registers.
    #[inline(always)]
    pub(super) fn pop_registers<const N: usize>(&mut self, types: [Type; N]) -> Step<[u32; N]> {
        let base = self.base_of(N)?;
        let mut registers = [0; N];
        for (index, register) in registers.iter_mut().enumerate() {
            *register = self.register_at(base + index, types[index])?;
        }
        self.work.stack.truncate(base);
        Ok(registers)
    }

    /// If the top entry is a constant of type `ty`, pops it and gives its low word.
    #[inline]
    pub(super) fn pop_literal(&mut self, ty: Type) -> Option<u32> {
        self.work.stack.pop_if(|top| top.is_constant() && top.ty == ty).map(|top| top.bits as u32)
    }

    /// If the entry under the top one is a constant of type `ty`, removes it and gives its low word. The top entry
    /// then sits too low for its temporary, so the caller must pop it before anything is pushed.
    #[inline]
    pub(super) fn take_literal_below(&mut self, ty: Type) -> Option<u32> {
        let stack = &mut self.work.stack;
        let position = stack.len().checked_sub(2)?;
        (stack[position].is_constant() && stack[position].ty == ty).then(|| stack.swap_remove(position).bits as u32)
    }

    /// Saves the entries that name a variable which is about to change.
    #[inline]
    pub(super) fn release_variable(&mut self, variable: u32, entries: usize) {
        for position in 0..entries {
            if self.work.stack[position].register == variable {
                self.isolate(position);
            }
        }
    }

    /// Whether `register` is a temporary that the last instruction wrote, and can still be told to write another.
    #[inline]
    fn is_fresh_result(&self, register: u32) -> bool {
        register >= self.first_temporary
            && self.out.insns.len() > self.settled
            && self.out.insns.last().and_then(|last| last.defined()).is_some_and(|(defined, _)| defined == register)
    }

    pub(super) fn store(&mut self, variable: u32, ty: Type) -> Step {
        let top = self.base_of(1)?;
        let value = self.work.stack[top];
        if value.ty != ty {
            return Err(BAD_OPERAND);
        }
        if self.is_fresh_result(value.register) && self.work.stack.iter().all(|entry| entry.register != variable) {
            let last = self.out.insns.len() - 1;
            self.out.insns[last].a = variable;
            let copies = self.work.stack.iter_mut().filter(|entry| entry.register == value.register);
            copies.for_each(|entry| entry.register = variable);
        } else if value.register != variable || self.options.debug {
            self.release_variable(variable, top);
            self.emit_copy(variable, value);
        }
        self.work.stack.truncate(top);
        Ok(())
    }

    /// The position that is `slots` JVM slots below position `end`.
    fn position_below(&self, mut end: usize, mut slots: u8) -> Step<usize> {
        while slots > 0 {
            end = end.checked_sub(1).ok_or(UNDERFLOW)?;
            slots = slots.checked_sub(1 + u8::from(self.work.stack[end].ty.is_wide())).ok_or(BAD_OPERAND)?;
        }
        Ok(end)
    }

    pub(super) fn discard(&mut self, slots: u8) -> Step {
        let base = self.position_below(self.work.stack.len(), slots)?;
        let register = self.work.stack[self.work.stack.len() - 1].register;
        self.work.stack.truncate(base);
        if self.is_fresh_result(register)
            && self.work.stack.iter().all(|entry| entry.register != register)
            && let Some(call) = self.out.insns.last_mut().filter(|last| last.op.is_invoke())
        {
            call.a = NO_REGISTER;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn duplicate(&mut self, slots: u8, below: u8) -> Step {
        let end = self.work.stack.len();
        let start = self.position_below(end, slots)?;
        for position in start..end {
            // Field by field, as it was just written: one wide load would stall.
            let Value { register, ty, bits } = self.work.stack[position];
            self.work.stack.push(Value { register, ty, bits });
        }
        if below > 0 {
            let destination = self.position_below(start, below)?;
            self.work.stack[destination..].rotate_right(end - start);
            self.tangled = true;
        }
        Ok(())
    }

    pub(super) fn swap(&mut self) -> Step {
        let upper = self.position_below(self.work.stack.len(), 1)?;
        let lower = self.position_below(upper, 1)?;
        self.work.stack.swap(lower, upper);
        self.tangled = true;
        Ok(())
    }

    /// Moves all but the top `operands` entries to their own temporaries, ready for a jump. The operands stay valid,
    /// and can then be loaded and popped.
    #[inline]
    pub(super) fn settle(&mut self, operands: usize) -> Step {
        let count = self.base_of(operands)?;
        if self.tangled {
            self.untangle(count);
        }
        for position in 0..count {
            let register = self.own_temporary(position);
            if self.work.stack[position].register != register {
                self.move_entry(position, register);
            }
        }
        Ok(())
    }

    /// Moves out of the way each value that is in the temporary of another of the lowest `count` entries.
    #[cold]
    fn untangle(&mut self, count: usize) {
        for position in 0..self.work.stack.len() {
            let register = self.work.stack[position].register;
            let owner = register.wrapping_sub(self.first_temporary) as usize;
            if owner < count && self.work.stack[owner].register != register {
                let spare = self.unused_temporary(self.work.stack.len());
                self.move_entry(position, spare);
            }
        }
    }
}
