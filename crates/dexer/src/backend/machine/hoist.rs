//! Removes a block that only loads registers, and with it a goto, by loading them before the branch that leads there.
//!
//! This makes `r = c ? a : 0` into `r = 0; if (c) r = a`.

use super::{Insn, Machine, Registers};
use crate::backend::lir::{Label, NONE, Span};
use crate::backend::quirks::Quirks;
use dexel_dexfile::{Flow, Opcode};

/// How many blocks may lie between the first branch and the last.
const MAX_CHAIN: usize = 16;

impl Machine {
    /// Tells whether anything changed.
    pub(super) fn hoist_loads(&mut self, quirks: Quirks) -> bool {
        let (mut changed, mut is_analyzed) = (false, false);
        for at in 0..self.order.len() {
            let label = self.order[at];
            if self.flow(label) != Flow::Branch {
                continue;
            }
            let sides = [self.targets_of(label)[0], self.blocks[label as usize].next];
            for (loads, other) in [(sides[0], sides[1]), (sides[1], sides[0])] {
                if !self.only_loads(loads) || loads == other {
                    continue;
                }
                if !std::mem::replace(&mut is_analyzed, true) {
                    self.find_live_registers();
                }
                if self.hoist(quirks, label, loads, other) {
                    changed = true;
                    break;
                }
            }
        }
        changed
    }

    fn only_loads(&self, label: Label) -> bool {
        let is_tracked = |insn: &Insn| insn.instruction.registers[..2].iter().all(|&register| register < 63);
        let (block, insns) = (&self.blocks[label as usize], self.insns_of(label));
        block.next != NONE
            && block.next != label
            && block.replacement == NONE
            && (1..=2).contains(&insns.len())
            && insns.iter().all(|insn| (insn.is_move() || insn.is_constant()) && is_tracked(insn))
    }

    /// Leaves in `values`, for each block, the registers that are live at its start.
    fn find_live_registers(&mut self) {
        self.values.clear();
        self.values.resize(self.blocks.len(), 0);
        let mut is_stable = false;
        while !std::mem::replace(&mut is_stable, true) {
            for &label in self.order.iter().rev() {
                let after = self
                    .successors(label)
                    .fold(0, |live, successor| live | self.values[self.resolve(successor) as usize]);
                // What a handler needs is live before the instruction that writes it.
                let step =
                    |live: Registers, insn: &Insn| if insn.covered { live } else { live & !insn.writes } | insn.reads;
                let before = self.insns_of(label).iter().rev().fold(after, step);
                is_stable &= std::mem::replace(&mut self.values[label as usize], before) == before;
            }
        }
    }

    /// Hoists into `branch` if every way to `loads` starts there: directly, or along a chain of blocks from `other` on.
    fn hoist(&mut self, quirks: Quirks, branch: Label, loads: Label, other: Label) -> bool {
        let (reads, writes) = self
            .insns_of(loads)
            .iter()
            .fold((0, 0), |(reads, writes), insn| (reads | insn.reads, writes | insn.writes));
        let own = self.insns_of(branch);
        let test = own[own.len() - 1];
        let follows_compare =
            own.len() > 1 && own[own.len() - 2].opcode().within(Opcode::CMPL_FLOAT, Opcode::CMPG_DOUBLE);
        if writes & (test.reads | self.values[other as usize]) != 0 || follows_compare && quirks.fuses_float_compare {
            return false;
        }
        let (mut chain, mut missing) =
            (smallvec::SmallVec::<[Label; MAX_CHAIN]>::new(), self.blocks[loads as usize].entries - 1);
        let mut label = other;
        while missing > 0 {
            let Some(block) =
                self.blocks.get(label as usize).filter(|block| block.entries == 1 && block.replacement == NONE)
            else {
                return false;
            };
            if chain.len() == MAX_CHAIN || self.insns_of(label).iter().any(|insn| insn.writes & (reads | writes) != 0) {
                return false;
            }
            chain.push(label);
            let sides = [block.next, if self.flow(label) == Flow::Branch { self.targets_of(label)[0] } else { NONE }];
            missing -= sides.iter().filter(|&&side| side == loads).count() as u32;
            label = if sides[0] == loads { sides[1] } else { sides[0] };
        }

        let (first, block) = (self.insns.len(), self.blocks[branch as usize]);
        self.insns.extend_from_within(block.insns.start as usize..block.insns.end as usize - 1);
        self.insns.extend_from_within(self.blocks[loads as usize].insns.range());
        self.insns.push(test);
        self.blocks[branch as usize].insns = Span::since(first, &self.insns);
        let emptied = &mut self.blocks[loads as usize];
        (emptied.insns, emptied.replacement) = (Span::default(), emptied.next);
        self.values[loads as usize] |= writes;
        chain.into_iter().for_each(|label| self.values[label as usize] |= writes);
        true
    }
}
