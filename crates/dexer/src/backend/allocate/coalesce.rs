//! Joins variables that are never live at once, wherever sharing a register saves a move or an operand.

use super::{Allocator, Group};
use crate::backend::lir::{Lir, NONE, Op, Origin, Var};
use crate::backend::quirks::Quirks;
use dexel_dexfile::{Flow, Opcode};

/// Whether some device needs this operation's result kept apart from its operands, unless it is exactly one of them.
pub fn needs_own_result(op: &Op, quirks: Quirks) -> bool {
    match op.opcode {
        Opcode::AGET_WIDE => quirks.faulty_wide_load,
        Opcode::LONG_TO_INT => quirks.faulty_truncation,
        Opcode::CMP_LONG => quirks.faulty_long_compare,
        Opcode::NEG_LONG | Opcode::NOT_LONG => quirks.faulty_long_overlap,
        opcode => quirks.faulty_long_overlap && opcode.within(Opcode::ADD_LONG, Opcode::USHR_LONG),
    }
}

impl Allocator {
    pub(super) fn coalesce(&mut self, lir: &Lir, quirks: Quirks) {
        self.groups.clear();
        let mut next_arrival = 0;
        self.groups.extend(lir.variables.iter().zip(0..).map(|(variable, leader)| {
            let words = variable.kind.words();
            let arrival = if (leader as usize) < lir.parameter_count { next_arrival } else { NONE };
            next_arrival += words;
            let is_constant = matches!(variable.origin, Origin::Constant(_));
            Group { leader, words, arrival, is_constant, weight: 0, register: NONE, next_resident: NONE }
        }));
        let mut has_joined = false;
        for &(to, from) in &lir.copies {
            has_joined |= self.join(to, from);
        }
        let has_constant_length =
            |op: &Op| op.opcode == Opcode::NEW_ARRAY && lir.variable(lir.operands_of(op)[0]).constant().is_some();
        for op in lir.ops.iter().filter(|op| op.opcode == Opcode::MOVE || has_constant_length(op)) {
            has_joined |= self.join(op.result, lir.operands_of(op)[0]);
        }
        for op in lir
            .ops
            .iter()
            .filter(|op| op.is_binary() && !(op.opcode == Opcode::MUL_INT && quirks.faulty_short_multiply))
        {
            let operands = lir.operands_of(op);
            has_joined |= self.join(op.result, operands[0]) || op.is_commutative() && self.join(op.result, operands[1]);
        }
        if has_joined {
            // A leader comes before its followers, so one pass makes every path direct.
            for var in 0..self.groups.len() {
                self.groups[var].leader = self.groups[self.groups[var].leader as usize].leader;
            }
        }
        for (op, number) in lir.ops.iter().zip(0..).filter(|(op, _)| needs_own_result(op, quirks)) {
            let operands = lir.operands_of(op);
            // An index may share the result's register.
            let count = if op.opcode == Opcode::AGET_WIDE { 1 } else { operands.len() };
            for &operand in &operands[..count] {
                let (leader, written) =
                    (self.group(operand).leader as usize, self.sets.range(2 * number + 1, 2 * number + 1));
                self.live[leader] = self.sets.union(self.live[leader], written);
            }
        }
    }

    /// Where one side of a branch only loads constants, keeps their registers free at the branch. The loads can then
    /// be made before it, which saves a goto.
    pub(super) fn make_room_for_hoisting(&mut self, lir: &Lir) {
        for &label in &lir.order {
            let block = &lir.blocks[label as usize];
            if block.ops.len() != 1 || block.copies.is_empty() {
                continue;
            }
            let Some(branch) = lir.predecessors(label).next().map(|before| lir.blocks[before as usize].ops.end - 1)
            else {
                continue;
            };
            if lir.ops[branch as usize].opcode.flow() != Flow::Branch {
                continue;
            }
            for &(to, _) in
                lir.copies[block.copies.range()].iter().filter(|copy| lir.variable(copy.1).constant().is_some())
            {
                let (leader, positions) = (self.group(to).leader as usize, self.sets.range(2 * branch, 2 * branch + 1));
                self.live[leader] = self.sets.union(self.live[leader], positions);
            }
        }
    }

    fn leader(&mut self, mut var: Var) -> usize {
        while self.groups[var as usize].leader != var {
            let above = self.group(var).leader;
            (self.groups[var as usize].leader, var) = (above, above);
        }
        var as usize
    }

    /// Tells whether the two share a register now.
    fn join(&mut self, a: Var, b: Var) -> bool {
        let (a, b) = (self.leader(a), self.leader(b));
        let (first, second) = (a.min(b), a.max(b));
        // Parameters come first, so only `first` may be one.
        let is_possible = self.groups[second].arrival == NONE
            && self.groups[a].words == self.groups[b].words
            && !self.live[a].is_empty()
            && !self.live[b].is_empty()
            && !self.sets.overlap(self.live[a], self.live[b]);
        if is_possible {
            self.live[first] = self.sets.union(self.live[a], self.live[b]);
            self.live[second] = Default::default();
            self.groups[second].leader = first as Var;
            self.groups[first].is_constant = false;
        }
        is_possible || a == b
    }
}
