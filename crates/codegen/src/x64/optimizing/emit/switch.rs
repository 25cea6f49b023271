//! Switches: the likeliest key first, then a search that ends in comparisons or in jump tables.

use super::Emitter;
use crate::x64::asm::{Cond, Label, Mem, R10, R11, Reg, S32, S64};

/// This many cases are compared one by one.
const MAX_LISTED_CASES: usize = 3;
/// Fewer cases are searched, since processors predict conditional branches better than indirect ones.
const MIN_TABLE_CASES: usize = 10;
/// A table has at most this many entries for each case.
const MAX_SPARSENESS: i64 = 8;
/// A key that takes this share of what is left is tested on its own.
const DOMINANT: f32 = 0.5;

#[derive(Clone, Copy)]
struct Case {
    key: i32,
    target: Label,
    frequency: f32,
}

impl Emitter<'_> {
    pub(super) fn switch(&mut self, value: Reg) {
        let function = &self.lir.function;
        let successors = function.successors_of(self.block);
        let source = self.graph.cases(self.node);
        let mut key_counts = vec![0.0; successors.len()];
        source.iter().for_each(|case| key_counts[case.successor as usize] += 1.0);
        let convert = |case: &dexel_ir::Case| {
            let which = case.successor as usize;
            let frequency = function.blocks[successors[which] as usize].frequency / key_counts[which];
            Case { key: case.key, target: self.successor(which), frequency }
        };
        let default = self.successor(0);
        let mut cases: Vec<Case> = source.iter().map(convert).filter(|case| case.target != default).collect();
        let mut remaining = self.block.frequency;
        for _ in 0..2 {
            let Some(index) = cases.iter().position(|case| case.frequency > remaining * DOMINANT) else { break };
            let case = cases.remove(index);
            remaining = (remaining - case.frequency).max(self.block.frequency * 0.1);
            self.asm.cmp_imm(S32, value, case.key);
            self.asm.jcc(Cond::Equal, case.target);
        }
        self.search(value, &mut cases, default, true);
    }

    fn search(&mut self, value: Reg, cases: &mut [Case], default: Label, is_last: bool) {
        if cases.len() <= MAX_LISTED_CASES {
            cases.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
            for case in cases {
                self.asm.cmp_imm(S32, value, case.key);
                self.asm.jcc(Cond::Equal, case.target);
            }
            return if is_last { self.jump(default) } else { self.asm.jmp(default) };
        }
        let span = i64::from(cases[cases.len() - 1].key) - i64::from(cases[0].key) + 1;
        if cases.len() >= MIN_TABLE_CASES && span <= cases.len() as i64 * MAX_SPARSENESS {
            return self.table(value, cases, span as usize, default);
        }
        // The pivot halves the frequency, but leaves enough on each side to keep the search shallow.
        let mut below = cases.iter().map(|case| case.frequency).sum::<f32>() / 2.0;
        let middle = cases.iter().position(|case| {
            below -= case.frequency;
            below <= 0.0
        });
        let margin = cases.len() / 4;
        let (low, high) = cases.split_at_mut(middle.unwrap_or(0).clamp(margin, cases.len() - 1 - margin));
        let upper = self.asm.new_label();
        self.asm.cmp_imm(S32, value, high[0].key);
        self.asm.jcc(Cond::Equal, high[0].target);
        self.asm.jcc(Cond::Greater, upper);
        self.search(value, low, default, false);
        self.asm.bind(upper);
        self.search(value, &mut high[1..], default, is_last);
    }

    fn table(&mut self, value: Reg, cases: &[Case], span: usize, default: Label) {
        let (first, table) = (cases[0].key, self.asm.new_label());
        let mut targets = vec![default; span];
        cases.iter().for_each(|case| targets[case.key.wrapping_sub(first) as usize] = case.target);
        self.tables.push((table, targets));
        let index = if first == 0 { value } else { R10 };
        if first != 0 {
            self.asm.lea(S32, R10, Mem::base(value, first.wrapping_neg()));
        }
        self.asm.cmp_imm(S32, index, span as i32);
        self.asm.jcc(Cond::AboveEqual, default);
        self.asm.lea(S64, R11, Mem::label(table));
        self.asm.movsx(S64, S32, R10, Mem::indexed(R11, index, 2, 0));
        self.asm.add(S64, R10, R11);
        self.asm.jmp_indirect(R10);
    }
}
