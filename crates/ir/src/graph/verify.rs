//! Checks the invariants that passes and back ends rely on without looking.

use dexel_bytecode::Type;

use super::{Binary, BlockId, Graph, NodeId, Op, StateId, Test};
use crate::Mode;

const UNLISTED: u32 = u32::MAX;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

struct Verifier<'a> {
    graph: &'a Graph,
    jit: bool,
    /// Each node's index in its block, with zero for all phis.
    places: Vec<u32>,
    /// For each block, the interval that its subtree of the dominator tree takes in a preorder walk.
    subtrees: Vec<(u32, u32)>,
}

impl Graph {
    /// Describes the first broken invariant.
    pub fn verify(&self, mode: Mode) -> Result<(), String> {
        let mut places = vec![UNLISTED; self.node_count()];
        for (position, &id) in (0..).zip(&self.order) {
            let block = &self[id];
            require!(block.position == position, "{id:?} is not at its position");
            require!(position == 0 || self[block.dominator].position < position, "{id:?} is before its dominator");
            for (place, &node) in block.phis.iter().map(|phi| (0, phi)).chain((1..).zip(&block.nodes)) {
                require!(places[node.index()] == UNLISTED, "{node:?} is listed twice");
                require!(self[node].block == id, "{node:?} does not know its block");
                require!((self[node].op == Op::Phi) == (place == 0), "{node:?} is in the wrong list");
                places[node.index()] = place;
            }
        }
        let verifier = Verifier { graph: self, jit: mode == Mode::Jit, places, subtrees: self.dominator_subtrees() };
        self.order.iter().try_for_each(|&block| verifier.block(block))
    }

    fn dominator_subtrees(&self) -> Vec<(u32, u32)> {
        let mut sizes = vec![1; self.block_count()];
        self.order[1..].iter().rev().for_each(|&block| sizes[self[block].dominator.index()] += sizes[block.index()]);
        let mut subtrees = vec![(0, 1); self.block_count()];
        for &block in &self.order[1..] {
            let parent = &mut subtrees[self[block].dominator.index()];
            let start = parent.1;
            parent.1 += sizes[block.index()];
            subtrees[block.index()] = (start, start + 1);
        }
        subtrees
    }
}

impl Verifier<'_> {
    fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let (start, end) = self.subtrees[a.index()];
        (start..end).contains(&self.subtrees[b.index()].0)
    }

    fn block(&self, id: BlockId) -> Result<(), String> {
        let (graph, block) = (self.graph, &self.graph[id]);
        for &from in &block.predecessors {
            require!(graph.order.get(graph[from].position as usize) == Some(&from), "{from:?} is unreachable");
            require!(self.dominates(block.dominator, from), "{id:?} has the wrong dominator");
            require!(graph[from].successors.contains(&id), "{from:?} does not lead to {id:?}");
            let is_plain = block.predecessors.len() == 1 && block.phis.is_empty();
            require!(is_plain || graph[graph.terminator(from)].op == Op::Goto, "{from:?} to {id:?} is critical");
        }
        for &to in &block.successors {
            require!(graph[to].predecessors.contains(&id), "{to:?} does not know of {id:?}");
        }
        for &phi in &block.phis {
            require!(graph.inputs(phi).len() == block.predecessors.len(), "{phi:?} has the wrong number of inputs");
            for (&input, &from) in graph.inputs(phi).iter().zip(&block.predecessors) {
                self.available(input, from, UNLISTED, phi)?;
                require!(graph[input].ty == graph[phi].ty, "{phi:?} merges different types");
            }
        }
        require!(!block.nodes.is_empty(), "{id:?} is empty");
        for (place, &node) in (1..).zip(&block.nodes) {
            require!(graph[node].op.is_terminator() == (place == block.nodes.len() as u32), "{id:?} ends wrongly");
            graph.inputs(node).iter().try_for_each(|&input| self.available(input, id, place, node))?;
            self.node(node)?;
            self.state(node, id, place)?;
        }
        let count = block.successors.len();
        let fits = match graph[graph.terminator(id)].op {
            Op::Goto => count == 1,
            Op::If(_) => count == 2,
            Op::Try => count >= 2 && block.nodes.len() >= 2,
            Op::Switch { .. } => graph.cases(graph.terminator(id)).iter().all(|case| (case.successor as usize) < count),
            Op::Raise(_) => count <= 1,
            Op::Throw { .. } => count == 0 || !self.jit,
            _ => count == 0,
        };
        require!(fits, "{id:?} has the wrong number of successors");
        Ok(())
    }

    fn available(&self, value: NodeId, block: BlockId, place: u32, user: NodeId) -> Result<(), String> {
        require!(value.index() < self.graph.node_count(), "{user:?} uses nothing");
        let (node, defined_at) = (&self.graph[value], self.places[value.index()]);
        require!(node.ty != Type::Void, "{user:?} uses {value:?}, which has no result");
        let is_earlier = if node.block == block { defined_at < place } else { self.dominates(node.block, block) };
        require!(
            node.op.is_floating() || (defined_at != UNLISTED && is_earlier),
            "{value:?} does not dominate {user:?}"
        );
        Ok(())
    }

    fn node(&self, id: NodeId) -> Result<(), String> {
        use Type::{Int, Long, Ref};
        let (graph, node) = (self.graph, &self.graph[id]);
        let types: Vec<Type> = graph.inputs(id).iter().map(|&input| graph[input].ty).collect();
        let fits = match node.op {
            Op::Binary(Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft) => types == [node.ty, Int],
            Op::Binary(Binary::CompareLow | Binary::CompareHigh) => types == [types[0]; 2] && node.ty == Int,
            Op::Binary(_) => types == [node.ty; 2],
            Op::Select(_) => types == [types[0], types[0], node.ty, node.ty],
            Op::GetField(access) => types == [Ref] && node.ty == access.ty.widened(),
            Op::PutField(access) => types == [Ref, access.ty.widened()],
            Op::PutStatic(access) => types == [access.ty.widened()],
            Op::ArrayLoad(element) => types == [Ref, Int] && node.ty == element.widened(),
            Op::ArrayStore(element) => types == [Ref, Int, element.widened()],
            Op::RawLoad { .. } => types == [Ref, Long],
            Op::RawStore { ty, .. } => types == [Ref, Long, ty.widened()],
            Op::ArrayLength | Op::ClassOf | Op::MonitorEnter | Op::MonitorExit | Op::Throw { .. } => types == [Ref],
            Op::Return(ty) => types.first().copied().unwrap_or(Type::Void) == ty.widened(),
            Op::Replaced(_) => false,
            op => match op.test() {
                Some(Test::Compare(_)) => types == [types[0]; 2],
                Some(Test::Instance { .. }) => types == [Ref],
                _ => !op.is_floating(),
            },
        };
        require!(fits, "{id:?} has inputs of the wrong types");
        let is_virtual = |&input: &NodeId| matches!(graph[input].op, Op::Virtual(_));
        require!(!graph.inputs(id).iter().any(is_virtual), "{id:?} uses a virtual object");
        Ok(())
    }

    fn state(&self, id: NodeId, block: BlockId, place: u32) -> Result<(), String> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let needs_one =
            node.op.is_safepoint() || matches!(node.op, Op::Guard { .. } | Op::Deoptimize(_) | Op::Checkpoint);
        require!((node.state != StateId::NONE) == (needs_one && self.jit), "{id:?} lacks a state, or has one too many");
        let mut outcome = Ok(());
        graph.for_each_state_value(node.state, |value| {
            if outcome.is_ok() {
                outcome = self.available(value, block, place, id);
            }
            if outcome.is_ok()
                && let Op::Virtual(key) = graph[value].op
                && !graph.objects(node.state).iter().any(|object| object.key == key)
            {
                outcome = Err(format!("the state of {id:?} does not describe virtual#{key}"));
            }
        });
        outcome
    }
}
