//! Follows backwards the types that each DEX register will be read as, to settle the constants.
//!
//! This is not [`Liveness`](crate::Liveness): here one register may be wanted as several types at once, and a copy of
//! a constant wants its source as whatever its result is wanted as.

use super::{Draft, Note, Types};
use crate::Op;
use crate::forward::Forward;
use crate::shape::Shape;

#[derive(Default, Debug)]
pub(super) struct Demand {
    /// By block, then by register.
    at_entry: Vec<Types>,
    wanted: Vec<Types>,
}

impl Demand {
    pub fn settle(&mut self, draft: &mut Draft, shapes: &Forward<Shape>) {
        if !draft.notes.iter().any(|note| matches!(note, Note::Constant(..))) {
            return;
        }
        let (code, blocks) = (draft.code.code(), &shapes.blocks);
        let Demand { at_entry, wanted } = self;
        let width = code.register_count as usize;
        at_entry.clear();
        at_entry.resize(blocks.all().len() * width, 0);
        wanted.resize(width, 0);
        let join = |wanted: &mut [Types], at_entry: &[Types], block: u32| {
            wanted.iter_mut().zip(&at_entry[block as usize * width..]).for_each(|(types, more)| *types |= more);
        };
        loop {
            let mut changed = false;
            for block in (0..blocks.all().len() as u32).rev().filter(|&block| shapes.is_reached(block)) {
                wanted.fill(0);
                blocks.successors(block).iter().for_each(|&next| join(wanted, at_entry, next));
                for index in blocks.all()[block as usize].insns().rev() {
                    let (insn, note) = (&code.insns[index], &mut draft.notes[index]);
                    let result =
                        insn.defined().map_or(0, |(register, _)| std::mem::take(&mut wanted[register as usize]));
                    if !blocks.handlers(block).is_empty() && insn.can_throw() {
                        blocks.handler_blocks(&code, block).for_each(|handler| join(wanted, at_entry, handler));
                    }
                    if let Note::Constant(_, types) = note {
                        *types = result;
                        if insn.op == Op::Move {
                            wanted[insn.b as usize] |= result;
                            continue;
                        }
                    }
                    insn.for_each_use(&code, |register, ty| wanted[register as usize] |= 1 << ty as u8);
                }
                let stored = &mut at_entry[block as usize * width..][..width];
                changed |= *stored != **wanted;
                stored.copy_from_slice(wanted);
            }
            if !changed || !blocks.has_backward_edge() {
                return;
            }
        }
    }
}
