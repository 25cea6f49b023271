//! Orders the copies that a block makes all at once, so that none overwrites what another has yet to read.

use super::{Allocator, Full};
use crate::backend::lir::{Lir, Span, Var};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Copy {
    pub to: u32,
    /// `NONE` for a constant.
    pub from: u32,
    /// What is copied.
    pub var: Var,
}

impl Allocator {
    pub(super) fn order_copies(&mut self, lir: &Lir) -> Result<(), Full> {
        self.copies.clear();
        self.block_copies.clear();
        if lir.copies.is_empty() {
            return Ok(());
        }
        for block in &lir.blocks {
            let first = self.copies.len();
            let copies = lir.copies[block.copies.range()].iter();
            let copies =
                copies.map(|&(to, var)| Copy { to: self.group(to).register, from: self.group(var).register, var });
            let mut waiting: SmallVec<[Copy; 8]> = copies.filter(|copy| copy.to != copy.from).collect();
            while !waiting.is_empty() {
                self.order_next(lir, &mut waiting, 2 * block.ops.end - 2)?;
            }
            self.block_copies.push(Span::since(first, &self.copies));
        }
        Ok(())
    }

    /// Makes one of the copies, or if they wait for each other, moves a source out of the way.
    fn order_next(&mut self, lir: &Lir, waiting: &mut SmallVec<[Copy; 8]>, position: u32) -> Result<(), Full> {
        let blocker = |at: usize| {
            let (to, end) = (waiting[at].to, waiting[at].to + lir.words(waiting[at].var));
            let reads = |other: &Copy| other.from < end && to < other.from + lir.words(other.var);
            (0..waiting.len()).find(|&other| other != at && reads(&waiting[other]))
        };
        if let Some(ready) = (0..waiting.len()).find(|&at| blocker(at).is_none()) {
            self.copies.push(waiting.remove(ready));
            return Ok(());
        }
        let saved = waiting[blocker(0).expect("every copy is blocked")];
        let words = lir.words(saved.var);
        let is_free = |register: u32| !self.is_taken(register, position) && !self.is_taken(register, position + 1);
        let scratch = (0..=self.frame - words).find(|&start| (start..start + words).all(is_free)).ok_or(Full)?;
        self.take_positions(scratch, words, position..=position);
        self.copies.push(Copy { to: scratch, ..saved });
        waiting.iter_mut().filter(|copy| copy.from == saved.from).for_each(|copy| copy.from = scratch);
        Ok(())
    }
}
