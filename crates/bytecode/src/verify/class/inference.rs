//! Verification by type inference: the frames where control flow joins are widened until nothing changes.

use std::cmp::Reverse;

use super::Verifier;
use super::frame::SavedFrame;
use crate::jvm::mark;
use crate::verify::types::Ty;
use crate::verify::{Checked, require};

impl Verifier<'_> {
    pub(super) fn infer(&mut self) -> Checked {
        self.merge_into(0, None)?;
        while let Some(Reverse(start)) = self.saved.pending.pop()
            && let Some(index) = self.saved.index_at(start)
        {
            self.saved.frames[index].is_pending = false;
            self.restore(self.saved.frames[index]);
            self.at = start;
            self.find_active_handlers()?;
            while self.execute(self.code.instructions[self.at as usize])? {
                self.at += 1;
                let marks = self.code.instructions[self.at as usize].marks;
                if marks & mark::JOIN != 0 {
                    self.merge_into(self.at, None)?;
                    break;
                }
                if marks & mark::RANGE_EDGE != 0 {
                    self.find_active_handlers()?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn merge_into(&mut self, target: u32, exception: Option<Ty>) -> Checked {
        let Verifier { frame, saved, relations, .. } = self;
        let stack = if exception.is_some() { exception.as_slice() } else { &frame.stack };
        let is_this_uninitialized = frame.is_this_uninitialized;
        let Some(index) = saved.index_at(target) else {
            let (locals, stack) = (saved.store(&frame.locals), saved.store(stack));
            saved.pending.push(Reverse(target));
            let first = SavedFrame { at: target, locals, stack, is_this_uninitialized, is_pending: true };
            return saved.add(first, self.code.instructions.len());
        };
        let known = &mut saved.frames[index];
        require(known.stack.length as usize == stack.len(), "Inconsistent stack height")?;
        let mut changed = is_this_uninitialized && !known.is_this_uninitialized;
        known.is_this_uninitialized |= is_this_uninitialized;
        let mut widen = |known: &mut Ty, incoming: Ty| {
            let joined = relations.types.join(*known, incoming);
            changed |= std::mem::replace(known, joined) != joined;
            joined
        };
        for (slot, known) in saved.types[known.locals.range()].iter_mut().enumerate() {
            widen(known, frame.local(slot));
        }
        for (known, &incoming) in saved.types[known.stack.range()].iter_mut().zip(stack) {
            require(widen(known, incoming) != Ty::TOP, "Mismatched stack types")?;
        }
        if changed && !std::mem::replace(&mut known.is_pending, true) {
            saved.pending.push(Reverse(target));
        }
        Ok(())
    }
}
