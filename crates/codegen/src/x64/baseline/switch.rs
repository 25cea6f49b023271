//! A `Switch`: a table where the keys are dense, and comparisons that halve them where they are not.

use super::Emitter;
use crate::x64::asm::*;
use crate::x64::templates::{Operand, Tier};

const FEWEST_IN_TABLE: usize = 4;
/// A table may have this many entries for each case.
const SPARSEST_TABLE: i64 = 3;

impl Emitter<'_> {
    pub(super) fn emit_switch(&mut self) {
        let (table, site, value) = (self.code.switch_table(self.insn.b), self.site(), self.input(Operand::A, S32));
        let targets = table.targets.iter().copied().chain([self.insn.c]);
        // To be counted, each case goes through a step of its own.
        let counters = self.profiles().then(|| self.new_labels(table.keys.len() + 1));
        let label_of = |(target, case)| counters.map_or(self.label(target), |first| Label(first.0 + case));
        let labels: Vec<Label> = targets.clone().zip(0..).map(label_of).collect();
        self.choose(value, table.keys, &labels[..table.keys.len()], labels[table.keys.len()]);
        if counters.is_some() {
            for ((target, label), case) in targets.zip(labels).zip(0..) {
                let target = self.label(target);
                self.bind(label);
                self.inc(S32, site.offset(4 * case));
                self.jmp(target);
            }
        }
    }

    fn choose(&mut self, value: Reg, keys: &[u32], labels: &[Label], default: Label) {
        if keys.len() < FEWEST_IN_TABLE {
            for (&key, &label) in keys.iter().zip(labels) {
                self.cmp_imm(S32, value, key as i32);
                self.jcc(Cond::Equal, label);
            }
            return self.jmp(default);
        }
        let span = i64::from(keys[keys.len() - 1] as i32) - i64::from(keys[0] as i32) + 1;
        if span <= SPARSEST_TABLE * keys.len() as i64 {
            return self.jump_through_table(value, keys, labels, default, span as u32);
        }
        let (middle, upper) = (keys.len() / 2, self.new_label());
        self.cmp_imm(S32, value, keys[middle] as i32);
        self.jcc(Cond::GreaterEqual, upper);
        self.choose(value, &keys[..middle], &labels[..middle], default);
        self.bind(upper);
        self.choose(value, &keys[middle..], &labels[middle..], default);
    }

    fn jump_through_table(&mut self, value: Reg, keys: &[u32], labels: &[Label], default: Label, span: u32) {
        let table = self.new_label();
        self.lea(S32, RAX, Mem::base(value, (keys[0] as i32).wrapping_neg()));
        self.cmp_imm(S32, RAX, span as i32);
        self.jcc(Cond::AboveEqual, default);
        self.lea(S64, RDX, Mem::label(table));
        self.movsx(S64, S32, RAX, Mem::indexed(RDX, RAX, 2, 0));
        self.add(S64, RAX, RDX);
        self.jmp_indirect(RAX);
        self.int3();
        self.bind(table);
        let mut cases = keys.iter().zip(labels).peekable();
        for key in (0..span).map(|distance| keys[0].wrapping_add(distance)) {
            self.table_entry(table, cases.next_if(|case| *case.0 == key).map_or(default, |case| *case.1));
        }
    }
}
