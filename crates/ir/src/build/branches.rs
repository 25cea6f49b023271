//! Conditional branches and switches.

use dexel_bytecode::{Insn, Type};
use smallvec::SmallVec;

use super::checks::RARELY;
use super::{Builder, Reached, Values};
use crate::simplify::{Condition, Decision};
use crate::{Case, Cond, NodeId, Op, Reason};

/// A way that was not taken in this many executions is left out.
const EVIDENCE: u64 = 24;

/// What a profile says of a branch.
#[derive(Clone, Copy)]
enum Bias {
    Always(bool),
    Chance(f32),
}

fn chance(count: u64, total: u64) -> f32 {
    (count as f32 + RARELY) / (total as f32 + 2.0 * RARELY)
}

impl Builder<'_> {
    pub(super) fn conditional(&mut self, insn: &Insn, cond: Cond, has_literal: bool) -> Reached {
        let bias = match self.out.environment.branch_counts(self.out.site).map(|counts| counts.map(u64::from)) {
            Some([taken, skipped]) if taken + skipped >= EVIDENCE => {
                let is_sure = taken.min(skipped) == 0 && !self.has_failed(Reason::Unreached);
                if is_sure { Bias::Always(skipped == 0) } else { Bias::Chance(chance(taken, taken + skipped)) }
            }
            Some([taken, skipped]) => Bias::Chance(chance(taken + 1, taken + skipped + 2)),
            None if self.ends_in_throw(insn.c) != self.ends_in_throw(self.frame().insn + 1) => {
                Bias::Chance(if self.ends_in_throw(insn.c) { RARELY } else { 1.0 - RARELY })
            }
            None if insn.c <= self.frame().insn => Bias::Chance(0.9),
            None if self.leaves_loop(insn.c) => Bias::Chance(0.1),
            None => Bias::Chance(0.5),
        };
        self.branch(insn, cond, has_literal, bias, false)
    }

    /// Whether the block of this instruction does. The dexer keeps to the order of the source.
    pub(super) fn ends_in_throw(&self, insn: u32) -> bool {
        let blocks = self.flow().liveness.blocks();
        let last = || blocks.all()[blocks.block_of(insn) as usize].end as usize - 1;
        self.out.jit && self.frame().body.code.insns[last()].op == dexel_bytecode::Op::Throw
    }

    fn leaves_loop(&self, target: u32) -> bool {
        self.frame().loops.last().is_some_and(|&(last, _)| self.unit_at(self.frames.len() - 1, target) > last)
    }

    fn branch(&mut self, insn: &Insn, cond: Cond, has_literal: bool, bias: Bias, is_copy: bool) -> Reached {
        let a = self.read(insn.a, insn.ty);
        let b = if has_literal {
            self.out.graph.constant(insn.ty.widened(), insn.b.into())
        } else {
            self.read(insn.b, insn.ty)
        };
        if self.is_settled_by_predecessors(a, b) {
            return self.in_each_predecessor(|builder| builder.branch(insn, cond, has_literal, bias, true));
        }
        let (condition, next) = (Condition::compare(cond, a, b), self.frame().insn + 1);
        let target = |taken| if taken { insn.c } else { next };
        match bias {
            _ if insn.c == next => self.jump(next),
            Bias::Always(taken) => {
                // What is known of this use of a method outweighs the profile of all its uses.
                if !is_copy && let Decision::Known(answer) = self.out.decide(condition) {
                    return self.jump(target(answer));
                }
                self.guard(condition, taken, Reason::Unreached)?;
                self.jump(target(taken))
            }
            Bias::Chance(probability) => {
                for (arm, taken) in self.fork(condition, probability).into_iter().zip([true, false]) {
                    if let Some(arm) = arm.some() {
                        self.jump_from(arm, target(taken));
                    }
                }
                self.out.leave();
                None
            }
        }
    }

    /// Whether paths have only just merged, and nearly all of them know how `a` compares with the constant `b`.
    fn is_settled_by_predecessors(&mut self, a: NodeId, b: NodeId) -> bool {
        if self.out.graph.as_const(b).is_none() || !self.has_just_merged(a) {
            return false;
        }
        let (block, count) = (self.out.block, self.out.graph.inputs(a).len());
        let settled = (0..count).filter(|&index| {
            let fact = self.out.fact_in(self.out.graph[block].predecessors[index], self.out.graph.input(a, index));
            fact.low == fact.high
        });
        let settled = settled.count();
        settled > 0 && count - settled <= 2
    }

    /// Whether the value is a phi of the current block, whose merge can still be undone.
    pub(super) fn has_just_merged(&self, value: NodeId) -> bool {
        let (graph, block) = (&*self.out.graph, self.out.block);
        // The phis of an older block may be in the registers of other frames.
        let is_fresh = graph[value].op == Op::Phi && graph[value].block == block && block >= self.frame().first_block;
        self.out.jit && is_fresh && graph[block].predecessors.len() >= 2 && graph[block].nodes.is_empty()
    }

    /// Undoes the merge that made the current, empty block.
    pub(super) fn in_each_predecessor(&mut self, mut build: impl FnMut(&mut Self) -> Reached) -> Reached {
        let merged = self.out.block;
        let registers: Values = self.room.registers[self.base..].into();
        let predecessors = std::mem::take(&mut self.out.graph[merged].predecessors);
        for (index, from) in predecessors.into_iter().enumerate() {
            let graph = &mut *self.out.graph;
            graph[from].nodes.pop();
            graph[from].successors.clear();
            for (register, &value) in self.room.registers[self.base..].iter_mut().zip(&registers) {
                let is_phi = value != NodeId::NONE && graph[value].op == Op::Phi && graph[value].block == merged;
                *register = if is_phi { graph.input(value, index) } else { value };
            }
            self.resume(from);
            build(self);
        }
        None
    }

    pub(super) fn switch(&mut self, insn: &Insn) -> Reached {
        let (value, table) = (self.read(insn.a, Type::Int), self.frame().body.code.switch_table(insn.b));
        let (fact, site, environment) = (self.out.fact(value), self.out.site, self.out.environment);
        if fact.low == fact.high {
            let case = table.keys.iter().position(|&key| i64::from(key as i32) == fact.low);
            return self.jump(case.map_or(insn.c, |case| table.targets[case]));
        }
        let count = |case: usize| environment.case_count(site, case as u32).map_or(1, u64::from);
        let mut cases: SmallVec<[(u32, i32, u64); 16]> = SmallVec::new();
        // Each way's target and count, the default first.
        let mut ways: SmallVec<[(u32, u64); 16]> = SmallVec::from_slice(&[(insn.c, count(table.keys.len()))]);
        for (case, (&key, &target)) in table.keys.iter().zip(table.targets).enumerate() {
            if target == insn.c {
                ways[0].1 += count(case);
            } else if (fact.low..=fact.high).contains(&(key as i32).into()) {
                cases.push((target, key as i32, count(case)));
            }
        }
        if cases.is_empty() {
            return self.jump(insn.c);
        }
        cases.sort_unstable();
        let total = ways[0].1 + cases.iter().map(|case| case.2).sum::<u64>();
        let prunes = total >= EVIDENCE && !self.has_failed(Reason::Unreached);
        let mut keyed: SmallVec<[Case; 16]> = SmallVec::new();
        let mut unreached = (ways[0].1 == 0).then_some(0);
        for group in cases.chunk_by(|a, b| a.0 == b.0) {
            let (count, fresh) = (group.iter().map(|case| case.2).sum(), ways.len() as u32);
            let successor = if prunes && count == 0 { *unreached.get_or_insert(fresh) } else { fresh };
            if successor == fresh {
                ways.push((group[0].0, count));
            }
            keyed.extend(group.iter().filter(|_| successor != 0).map(|case| Case { key: case.1, successor }));
        }
        keyed.sort_unstable_by_key(|case| case.key);
        let (from, way_count) = (self.out.block, ways.len() as u64);
        let op = self.out.graph.add_cases(keyed);
        self.out.append(op, Type::Void, &[value]);
        self.out.leave();
        for (target, count) in ways {
            let arm = self.out.graph.add_arm(
                from,
                chance(count + u64::from(total < EVIDENCE), total + if total < EVIDENCE { way_count } else { 0 }),
            );
            if prunes && count == 0 {
                self.resume(arm).and_then(|()| self.deoptimize::<()>(Reason::Unreached));
            } else {
                self.jump_from(arm, target);
            }
        }
        None
    }
}
