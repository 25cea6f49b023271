//! The types in the locals and on the stack.
//!
//! A `long` or `double` is one stack entry. Among the locals it takes two slots, the second of them `Top`.

use super::Verifier;
use crate::verify::types::Ty;
use crate::verify::{Checked, rejected, require};

pub(super) const OVERFLOW: &str = "Operand stack overflow";
pub(super) const UNDERFLOW: &str = "Operand stack underflow";
pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";
pub(super) const BAD_LOCAL_NUMBER: &str = "Illegal local variable number";

/// Bounds the types kept for one method.
const MAX_SAVED_TYPES: usize = 1 << 25;

#[derive(Default)]
pub(super) struct Frame {
    /// The slots after these are `Top`.
    pub locals: Vec<Ty>,
    pub stack: Vec<Ty>,
    pub stack_slots: usize,
    /// In a constructor, whether no other constructor has yet been called on `this`.
    pub is_this_uninitialized: bool,
    pub max_locals: usize,
    pub max_stack: usize,
}

/// Appends a local.
#[inline]
pub(super) fn declare(locals: &mut Vec<Ty>, ty: Ty) {
    locals.push(ty);
    if ty.is_wide() {
        locals.push(Ty::TOP);
    }
}

impl Frame {
    pub fn reset(&mut self, max_locals: usize, max_stack: usize) {
        self.locals.clear();
        self.stack.clear();
        (self.stack_slots, self.is_this_uninitialized) = (0, false);
        (self.max_locals, self.max_stack) = (max_locals, max_stack);
    }

    #[inline]
    pub fn push(&mut self, ty: Ty) -> Checked {
        self.stack.push(ty);
        self.stack_slots += ty.slots();
        require(self.stack_slots <= self.max_stack, OVERFLOW)
    }

    #[inline]
    pub fn pop(&mut self) -> Checked<Ty> {
        let ty = self.stack.pop().ok_or_else(|| rejected(UNDERFLOW))?;
        self.stack_slots -= ty.slots();
        Ok(ty)
    }

    #[inline]
    pub fn local(&self, slot: usize) -> Ty {
        self.locals.get(slot).copied().unwrap_or(Ty::TOP)
    }

    #[inline]
    pub fn set_local(&mut self, slot: usize, ty: Ty) -> Checked {
        let end = slot + ty.slots();
        require(end <= self.max_locals, BAD_LOCAL_NUMBER)?;
        if self.locals.len() < end {
            self.locals.resize(end, Ty::TOP);
        }
        self.locals[end - 1] = Ty::TOP;
        self.locals[slot] = ty;
        if slot > 0 && self.locals[slot - 1].is_wide() {
            self.locals[slot - 1] = Ty::TOP;
        }
        Ok(())
    }

    pub fn replace(&mut self, old: Ty, new: Ty) {
        self.locals.iter_mut().chain(&mut self.stack).filter(|ty| **ty == old).for_each(|ty| *ty = new);
    }

    /// The stack position that is `slots` below position `end`, passing only whole, usable values.
    #[inline]
    pub fn position_below(&self, mut end: usize, slots: u8) -> Checked<usize> {
        let mut slots = usize::from(slots);
        while slots > 0 {
            end = end.checked_sub(1).ok_or_else(|| rejected(UNDERFLOW))?;
            require(self.stack[end] != Ty::TOP && self.stack[end].slots() <= slots, BAD_OPERAND)?;
            slots -= self.stack[end].slots();
        }
        Ok(end)
    }
}

/// A run of `SavedFrames::types`.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub start: u32,
    pub length: u32,
}

impl Run {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct SavedFrame {
    pub at: u32,
    pub locals: Run,
    pub stack: Run,
    pub is_this_uninitialized: bool,
    /// In inference, whether it has changed since its code was last interpreted.
    pub is_pending: bool,
}

/// The frames at the instructions where control flow joins.
#[derive(Default)]
pub(super) struct SavedFrames {
    pub types: Vec<Ty>,
    pub frames: Vec<SavedFrame>,
    /// By instruction, one more than the index of its frame, or zero.
    numbers: Vec<u32>,
    /// In inference, the instructions whose frames are pending, earliest first.
    pub pending: std::collections::BinaryHeap<std::cmp::Reverse<u32>>,
}

impl SavedFrames {
    pub fn clear(&mut self) {
        self.types.clear();
        self.frames.clear();
        self.numbers.clear();
        self.pending.clear();
    }

    /// The types from `start` to the end.
    #[inline]
    pub fn run_from(&self, start: usize) -> Run {
        Run { start: start as u32, length: (self.types.len() - start) as u32 }
    }

    pub fn store(&mut self, types: &[Ty]) -> Run {
        self.types.extend_from_slice(types);
        self.run_from(self.types.len() - types.len())
    }

    pub fn add(&mut self, frame: SavedFrame, instruction_count: usize) -> Checked {
        self.numbers.resize(instruction_count, 0);
        self.frames.push(frame);
        self.numbers[frame.at as usize] = self.frames.len() as u32;
        require(self.types.len() <= MAX_SAVED_TYPES, "Method has too many branches and variables")
    }

    #[inline]
    pub fn index_at(&self, instruction: u32) -> Option<usize> {
        (*self.numbers.get(instruction as usize)? as usize).checked_sub(1)
    }
}

impl Verifier<'_> {
    pub(super) fn restore(&mut self, saved: SavedFrame) {
        let frame = &mut self.frame;
        self.saved.types[saved.locals.range()].clone_into(&mut frame.locals);
        self.saved.types[saved.stack.range()].clone_into(&mut frame.stack);
        frame.stack_slots = frame.stack.iter().map(|ty| ty.slots()).sum();
        frame.is_this_uninitialized = saved.is_this_uninitialized;
        self.handlers_are_stale = true;
    }

    /// Pops a value that must be assignable to `wanted`, and gives its own type.
    #[inline]
    pub(super) fn pop_as(&mut self, wanted: Ty) -> Checked<Ty> {
        let found = self.frame.pop()?;
        self.relations.expect(found, wanted, BAD_OPERAND).map(|()| found)
    }

    /// Pops null or an object, constructed or not.
    #[inline]
    pub(super) fn pop_reference(&mut self) -> Checked<Ty> {
        let found = self.frame.pop()?;
        if found.is_reference() {
            Ok(found)
        } else {
            Err(self.relations.unsuitable(found, "reference type", BAD_OPERAND))
        }
    }
}
