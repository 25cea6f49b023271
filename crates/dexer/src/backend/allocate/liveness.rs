//! Finds the positions at which each variable is live, by walking back from each use to the definitions.

use super::sets::{self, Set, Sets};
use crate::backend::lir::{Label, Lir, NONE, Op, Origin, Var};

/// What the first pass learns of a variable with one definition.
#[derive(Clone, Copy)]
struct Local {
    block: Label,
    definition: u32,
    /// The last use in `block`, or else the definition.
    end: u32,
}

#[derive(Default)]
pub struct Liveness {
    locals: Vec<Local>,
    /// Of the variables that have several: the variable and the position.
    definitions: Vec<(Var, u32)>,
    /// The uses that `locals` does not cover: the variable, the block and the position.
    uses: Vec<(Var, Label, u32)>,
    pending: Vec<(Label, u32)>,
    marked: Vec<u64>,
}

impl Liveness {
    /// Fills `live` with a set for each variable.
    pub fn compute(&mut self, lir: &Lir, sets: &mut Sets, live: &mut Vec<Set>) {
        self.scan(lir);
        sets.clear();
        live.clear();
        live.extend(
            self.locals.iter().map(|local| {
                if local.block == NONE { Set::default() } else { sets.range(local.definition, local.end) }
            }),
        );
        if self.uses.is_empty() && self.definitions.is_empty() {
            return;
        }
        self.marked.resize((2 * lir.ops.len()).div_ceil(64), 0);
        self.definitions.sort_unstable();
        self.uses.sort_unstable_by_key(|found| found.0);
        let (uses, definitions) = (std::mem::take(&mut self.uses), std::mem::take(&mut self.definitions));
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let var = uses[0].0;
            let only = [(var, self.locals[var as usize].definition)];
            let several = &definitions[definitions.partition_point(|found| found.0 < var)..];
            let several = &several[..several.partition_point(|found| found.0 == var)];
            self.pending.extend(uses.iter().map(|&(_, block, position)| (block, position)));
            let (start, end) = self.walk(lir, if several.is_empty() { &only } else { several });
            let walked = sets.take(&mut self.marked, start, end);
            live[var as usize] = sets.union(walked, live[var as usize]);
        }
        // A value that is never read still takes its register when it is written.
        for &(var, position) in &definitions {
            if !sets.has(live[var as usize], position) {
                let written = sets.range(position, position);
                live[var as usize] = sets.union(live[var as usize], written);
            }
        }
        (self.uses, self.definitions) = (uses, definitions);
    }

    fn scan(&mut self, lir: &Lir) {
        self.locals.clear();
        self.locals.resize(lir.variables.len(), Local { block: NONE, definition: NONE, end: 0 });
        self.definitions.clear();
        self.uses.clear();
        (0..lir.parameter_count as Var).for_each(|var| self.define(lir, var, lir.order[0], 1));
        let mut constants = &lir.constants[..];
        for &label in &lir.order {
            let block = &lir.blocks[label as usize];
            for (op, number) in lir.ops[block.ops.range()].iter().zip(block.ops.start..) {
                while let [(loaded_at, var), rest @ ..] = constants
                    && *loaded_at == number
                {
                    self.define(lir, *var, label, 2 * number);
                    constants = rest;
                }
                lir.operands_of(op).iter().for_each(|&var| self.read(lir, var, label, 2 * number));
                if op.result != NONE {
                    self.define(lir, op.result, label, 2 * number + 1);
                }
                // A debugger may read a variable wherever it is in scope. Of such reads in a row, the last covers the rest.
                let next = lir.ops[..block.ops.end as usize].get(number as usize + 1);
                for scope in &lir.scopes {
                    let covers = |op: &Op| (scope.local.start..scope.local.end).contains(&op.source);
                    if number > 0 && covers(op) && (op.result == scope.var || !next.is_some_and(covers)) {
                        self.read(lir, scope.var, label, 2 * number);
                    }
                }
            }
            for &(to, from) in &lir.copies[block.copies.range()] {
                self.read(lir, from, label, 2 * block.ops.end - 2);
                self.define(lir, to, label, 2 * block.ops.end - 1);
            }
        }
    }

    #[inline]
    fn define(&mut self, lir: &Lir, var: Var, block: Label, position: u32) {
        if lir.variable(var).origin == Origin::Several {
            self.definitions.push((var, position));
        } else {
            self.locals[var as usize] = Local { block, definition: position, end: position };
        }
    }

    #[inline]
    fn read(&mut self, lir: &Lir, var: Var, block: Label, position: u32) {
        let local = &mut self.locals[var as usize];
        if local.block == block {
            local.end = position;
        } else if !matches!(lir.variable(var).origin, Origin::Immediate(_)) {
            self.uses.push((var, block, position));
        }
    }

    /// Marks all that leads from one of `definitions` to one of `pending`, and gives the first and last position.
    fn walk(&mut self, lir: &Lir, definitions: &[(Var, u32)]) -> (u32, u32) {
        let (mut first, mut last) = (u32::MAX, 0);
        while let Some((label, position)) = self.pending.pop() {
            if sets::contains(&self.marked, position) {
                continue;
            }
            let block = &lir.blocks[label as usize];
            let reaching = definitions[..definitions.partition_point(|found| found.1 <= position)].last();
            let definition = reaching.map(|found| found.1).filter(|&found| found >= 2 * block.ops.start);
            let start = definition.unwrap_or(2 * block.ops.start);
            let is_new = !sets::contains(&self.marked, start);
            sets::insert(&mut self.marked, start..=position);
            (first, last) = (first.min(start), last.max(position));
            if definition.is_none() && is_new {
                let unwritten = u32::from(block.catches.is_some());
                self.pending.extend(
                    lir.predecessors(label)
                        .map(|before| (before, 2 * lir.blocks[before as usize].ops.end - 1 - unwritten)),
                );
            }
        }
        (first, last)
    }
}
