//! Splits a switch into the shortest sequence of packed tables, one sparse table, and comparisons.

use super::Selector;
use crate::backend::lir::{Block, Kind, Label, NONE, Var, constant_size};
use dexel_dexfile::Opcode;
use dexel_dexfile::model::Payload;
use dexel_ir::NodeId;

/// A key and its target.
type Case = (i32, Label);

/// The instruction, the table's header, and in half of all methods a unit of padding.
const PACKED_OVERHEAD: usize = 8;
const SPARSE_OVERHEAD: usize = 6;
/// Spanning a larger gap costs more than starting another table.
const MAX_GAP: i64 = 5;
/// More tests in a row would be slow in an interpreter.
const MAX_TESTS: usize = 8;

enum Test {
    Equal(Case),
    Table(Vec<Case>),
}

fn span(cases: &[Case]) -> usize {
    (i64::from(cases[cases.len() - 1].0) - i64::from(cases[0].0) + 1) as usize
}

fn comparisons_size(cases: &[Case]) -> usize {
    cases.iter().map(|case| 2 + if case.0 == 0 { 0 } else { constant_size(Kind::Narrow, case.0.into()) }).sum()
}

/// With the default target in its gaps.
fn packed(cases: &[Case], default: Label) -> Test {
    let mut filled: Vec<Case> = (cases[0].0..=cases[cases.len() - 1].0).map(|key| (key, default)).collect();
    cases.iter().for_each(|case| filled[case.0.abs_diff(cases[0].0) as usize] = *case);
    Test::Table(filled)
}

fn plan(cases: &[Case], default: Label) -> Vec<Test> {
    let (mut tests, mut loose, mut size) = (Vec::new(), Vec::new(), 0);
    for run in cases.chunk_by(|a, b| i64::from(b.0) - i64::from(a.0) <= MAX_GAP) {
        let packed_size = PACKED_OVERHEAD + 2 * span(run);
        if packed_size < 4 * run.len() && span(run) <= 0xffff && tests.len() < MAX_TESTS {
            tests.push(packed(run, default));
            size += packed_size;
        } else {
            loose.extend_from_slice(run);
        }
    }
    if loose.len() <= MAX_TESTS && comparisons_size(&loose) <= SPARSE_OVERHEAD + 4 * loose.len() {
        size += comparisons_size(&loose);
        tests.extend(loose.into_iter().map(Test::Equal));
    } else {
        size += SPARSE_OVERHEAD + 4 * loose.len();
        tests.push(Test::Table(loose));
    }
    if cases.len() <= MAX_TESTS && comparisons_size(cases) < size {
        (tests, size) = (cases.iter().copied().map(Test::Equal).collect(), comparisons_size(cases));
    }
    if !cases.is_empty() && span(cases) <= 0xffff && PACKED_OVERHEAD + 2 * span(cases) < size {
        tests = vec![packed(cases, default)];
    }
    tests
}

impl Selector<'_, '_> {
    pub(super) fn select_switch(&mut self, node: NodeId) {
        let (graph, successors) = (self.graph, &self.graph[self.block].successors);
        let default = successors[0].0;
        let cases = graph.cases(node).iter().filter(|case| case.successor != 0);
        let mut cases: Vec<Case> = cases.map(|case| (case.key, successors[case.successor as usize].0)).collect();
        let highest = cases.pop_if(|case| case.0 == i32::MAX && self.quirks.faulty_highest_key);
        let mut tests = plan(&cases, default);
        tests.extend(highest.map(Test::Equal));
        let (value, count) = (self.operand(graph.input(node, 0)), tests.len());
        if count == 0 {
            self.emit(Opcode::GOTO, NONE, []);
            self.end_block(default, []);
        }
        for (test, number) in tests.into_iter().zip(1..) {
            if number == count {
                return self.select_test(test, value, default);
            }
            let next = self.lir.blocks.len() as Label;
            self.lir.blocks.push(Block::EMPTY);
            self.select_test(test, value, next);
            self.begin_block(next);
        }
    }

    fn select_test(&mut self, test: Test, value: Var, next: Label) {
        match test {
            Test::Equal((0, target)) => {
                self.emit(Opcode::IF_EQZ, NONE, [value]);
                self.end_block(next, [target]);
            }
            Test::Equal((key, target)) => {
                let key = self.private_constant(key.into());
                self.emit(Opcode::IF_EQ, NONE, [value, key]);
                self.end_block(next, [target]);
            }
            Test::Table(cases) => {
                let position = self.lir.payloads.len();
                self.emit(Opcode::PACKED_SWITCH, NONE, [value]).literal = position as i64;
                self.lir.payloads.push(Payload::Switch(cases.iter().map(|case| case.0).zip(0..).collect()));
                self.end_block(next, cases.iter().map(|case| case.1));
            }
        }
    }
}
