//! The ends of blocks.

use super::{Selector, kind_of};
use crate::backend::lir::{Kind, Label, NONE, Origin, Span};
use dexel_bytecode::Type;
use dexel_dexfile::Opcode;
use dexel_ir::{BlockId, Cond, NodeId, Op, Test};

impl<'a> Selector<'a, '_> {
    /// Each phi of `to` with its input from `from`.
    pub(super) fn phi_inputs(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = (NodeId, NodeId)> + use<'a> {
        let (graph, phis) = (self.graph, &self.graph[to].phis);
        let position =
            if phis.is_empty() { None } else { graph[to].predecessors.iter().position(|&other| other == from) };
        phis.iter().map(move |&phi| (phi, graph.input(phi, position.expect("edges are listed at both ends"))))
    }

    pub(super) fn end_block(&mut self, next: Label, targets: impl IntoIterator<Item = Label>) {
        let (first_target, lir) = (self.lir.targets.len(), &mut *self.lir);
        for target in targets {
            lir.targets.push(target);
            lir.add_edge(self.label, target);
        }
        if next != NONE {
            lir.add_edge(self.label, next);
        }
        let block = &mut lir.blocks[self.label as usize];
        (block.ops.end, block.next, block.targets) =
            (lir.ops.len() as u32, next, Span::since(first_target, &lir.targets));
    }

    /// The operations of the node before the terminator start at `last_start`.
    pub(super) fn select_terminator(&mut self, node: NodeId, last_start: usize) {
        let (graph, block) = (self.graph, self.block);
        let successors = &graph[block].successors;
        let labels = successors.iter().map(|successor| successor.0);
        let mut anchor = self.lir.ops.len();
        match graph[node].op {
            Op::Goto => self.select_goto(successors[0]),
            Op::Try => {
                self.lir.ops[last_start..].iter_mut().for_each(|op| op.covered = true);
                if last_start == self.lir.ops.len() {
                    self.emit(Opcode::GOTO, NONE, []);
                }
                anchor = last_start;
                self.end_block(successors[0].0, labels.skip(1));
            }
            Op::Throw { .. } => {
                self.compute(Opcode::THROW, node, [graph.input(node, 0)]).covered = true;
                self.end_block(NONE, labels);
            }
            Op::Return(_) => self.select_return(graph.inputs(node).first().copied()),
            Op::If(Test::Compare(condition)) => {
                let is_compare = |opcode: Opcode| opcode.within(Opcode::CMPL_FLOAT, Opcode::CMPG_DOUBLE);
                if self.quirks.fuses_float_compare
                    && self.lir.ops[last_start..].last().is_some_and(|op| is_compare(op.opcode))
                {
                    anchor -= 1;
                }
                self.select_branch(node, condition);
                self.end_block(successors[1].0, [successors[0].0]);
            }
            Op::Switch { .. } => self.select_switch(node),
            other => unreachable!("{other:?} is not in a graph for the dexer"),
        }
        self.tables.anchors[block.index()] = anchor as u32;
    }

    fn select_branch(&mut self, node: NodeId, condition: Cond) {
        let (left, right) = (self.graph.input(node, 0), self.graph.input(node, 1));
        let rank = |condition| {
            let rank = [Cond::Eq, Cond::Ne, Cond::Lt, Cond::Ge, Cond::Gt, Cond::Le]
                .iter()
                .position(|&listed| listed == condition);
            rank.expect("the dexer's graph has only signed comparisons") as u8
        };
        let against_zero = match (condition, self.graph.as_const(right)) {
            (_, Some(0)) => Some(condition),
            (Cond::Lt, Some(1)) => Some(Cond::Le),
            (Cond::Ge, Some(1)) => Some(Cond::Gt),
            (Cond::Gt, Some(-1)) => Some(Cond::Ge),
            (Cond::Le, Some(-1)) => Some(Cond::Lt),
            _ => None,
        };
        match against_zero {
            Some(condition) => self.compute(Opcode::IF_EQZ.plus(rank(condition)), node, [left]),
            None => self.compute(Opcode::IF_EQ.plus(rank(condition)), node, [left, right]),
        };
    }

    fn select_goto(&mut self, target: BlockId) {
        let graph = self.graph;
        // A return is no longer than a goto, and needs no copy.
        if let [only] = graph[target].nodes[..]
            && matches!(graph[only].op, Op::Return(_))
            && !self.subject.is_debug
        {
            let through_phi = |&value: &NodeId| {
                self.phi_inputs(self.block, target).find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
            };
            return self.select_return(graph.inputs(only).first().map(through_phi));
        }
        let first_copy = self.lir.copies.len();
        for (phi, input) in self.phi_inputs(self.block, target) {
            let copy = (self.var(phi), self.copied(input));
            self.lir.copies.push(copy);
        }
        self.lir.blocks[self.label as usize].copies = Span::since(first_copy, &self.lir.copies);
        self.emit(Opcode::GOTO, NONE, []);
        self.end_block(target.0, []);
    }

    fn select_return(&mut self, value: Option<NodeId>) {
        match value.filter(|&value| self.graph[value].ty != Type::Void) {
            None => _ = self.emit(Opcode::RETURN_VOID, NONE, []),
            Some(value) => {
                let mut var = self.operand(value);
                if let Some(ty) = self.cast_before_return(value) {
                    let original = std::mem::replace(&mut var, self.lir.add_variable(Kind::Object, Origin::Single));
                    self.emit(Opcode::MOVE, var, [original]);
                    self.emit(Opcode::CHECK_CAST, NONE, [var]).index = ty.0;
                }
                self.emit(Opcode::RETURN.plus(kind_of(self.graph[value].ty) as u8), NONE, [var]);
            }
        }
        self.end_block(NONE, []);
    }
}
