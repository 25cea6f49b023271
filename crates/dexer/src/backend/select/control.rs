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
            Op::Goto => self.select_goto(block, None),
            Op::If(Test::Compare(condition)) if self.select_boolean_choice(node, condition) => {}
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

    /// Selects `b ? 1 : 0` and `b ? 0 : 1`, where `b` is a `boolean`, without the branch.
    fn select_boolean_choice(&mut self, node: NodeId, condition: Cond) -> bool {
        let (graph, tested) = (self.graph, self.graph.input(node, 0));
        let [taken, other] = [0, 1].map(|side| graph[self.block].successors[side]);
        let only_goto = |side: BlockId| matches!(graph[side].nodes[..], [only] if graph[only].op == Op::Goto);
        if !(only_goto(taken) && only_goto(other) && graph[taken].successors == graph[other].successors) {
            return false;
        }
        let join = graph[taken].successors[0];
        let mut differing = self.phi_inputs(taken, join).zip(self.phi_inputs(other, join)).filter(|(a, b)| a.1 != b.1);
        let (Some(((phi, if_taken), (_, otherwise))), None) = (differing.next(), differing.next()) else {
            return false;
        };
        let is_negation = match (condition, graph.as_const(if_taken), graph.as_const(otherwise)) {
            (Cond::Eq, Some(1), Some(0)) | (Cond::Ne, Some(0), Some(1)) => true,
            (Cond::Eq, Some(0), Some(1)) | (Cond::Ne, Some(1), Some(0)) => false,
            _ => return false,
        };
        let is_boolean = matches!(graph[tested].op, Op::InstanceOf(_) | Op::ArrayLoad(Type::Boolean))
            || self.declared_type(tested) == Some(self.job.names.boolean);
        if !is_boolean || graph[phi].ty != Type::Int || graph.as_const(graph.input(node, 1)) != Some(0) {
            return false;
        }
        // The branch has no value of its own, so it can stand for the negation.
        if is_negation {
            let (operand, result) = (self.operand(tested), self.lir.add_variable(Kind::Narrow, Origin::Single));
            self.emit(Opcode::XOR_INT_LIT8, result, [operand]).literal = 1;
            self.fact(node).var = result;
        }
        self.select_goto(taken, Some((phi, if is_negation { node } else { tested })));
        true
    }

    /// Leaves as the goto of `from` does, but with the `changed` input for one phi.
    fn select_goto(&mut self, from: BlockId, changed: Option<(NodeId, NodeId)>) {
        let (graph, target) = (self.graph, self.graph[from].successors[0]);
        let mut inputs =
            self.phi_inputs(from, target).map(|pair| changed.filter(|changed| changed.0 == pair.0).unwrap_or(pair));
        // A return is no longer than a goto, and needs no copy.
        if let [only] = graph[target].nodes[..]
            && matches!(graph[only].op, Op::Return(_))
            && !self.subject.is_debug
        {
            let through_phi = |&value: &NodeId| inputs.find(|pair| pair.0 == value).map_or(value, |pair| pair.1);
            return self.select_return(graph.inputs(only).first().map(through_phi));
        }
        let first_copy = self.lir.copies.len();
        for (phi, input) in inputs {
            let copy = (self.var(phi), self.copied(input));
            self.lir.copies.push(copy);
        }
        self.lir.blocks[self.label as usize].copies = Span::since(first_copy, &self.lir.copies);
        self.emit(Opcode::GOTO, NONE, []);
        self.end_block(target.0, []);
    }

    fn select_return(&mut self, value: Option<NodeId>) {
        match value {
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
