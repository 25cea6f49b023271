//! Changes to the control flow of a built graph.

use dexel_bytecode::Type;

use super::{BlockId, Graph, NodeId, Op};

impl Graph {
    /// Forgets that `from` leads to `to`, on the side of `to`.
    pub(crate) fn remove_predecessor(&mut self, to: BlockId, from: BlockId) {
        let Some(index) = self[to].predecessors.iter().position(|&block| block == from) else { return };
        self[to].predecessors.remove(index);
        for position in 0..self[to].phis.len() {
            let phi = self[to].phis[position];
            self.inputs_mut(phi).copy_within(index + 1.., index);
            self[phi].inputs.len -= 1;
        }
    }

    /// Removes every edge out of a block but the one to `kept`.
    pub(crate) fn keep_only_successor(&mut self, block: BlockId, kept: BlockId) {
        for successor in std::mem::take(&mut self[block].successors) {
            if successor == kept {
                self[block].successors.push(kept);
                self[kept].probability = 1.0;
            } else {
                self.remove_predecessor(successor, block);
            }
        }
    }

    /// Gives `to` the edges out of `from`.
    pub(crate) fn move_successors(&mut self, from: BlockId, to: BlockId) {
        let successors = std::mem::take(&mut self[from].successors);
        for &successor in &successors {
            self[successor].predecessors.iter_mut().filter(|block| **block == from).for_each(|block| *block = to);
        }
        self[to].successors = successors;
    }

    /// Moves the nodes of `from`, starting at `index`, to the end of `to`.
    pub(crate) fn move_nodes(&mut self, from: BlockId, index: usize, to: BlockId) {
        let mut nodes = std::mem::take(&mut self[from].nodes);
        for node in nodes.drain(index..) {
            self[node].block = to;
            self[to].nodes.push(node);
        }
        self[from].nodes = nodes;
    }

    /// Moves a block's nodes from `index` on, and its edges out, to a new block that nothing leads to yet.
    pub(crate) fn split_off(&mut self, block: BlockId, index: usize) -> BlockId {
        let tail = self.add_block();
        self.move_nodes(block, index, tail);
        self.move_successors(block, tail);
        tail
    }

    /// Adds a successor to a block that has several.
    pub(crate) fn add_arm(&mut self, from: BlockId, probability: f32) -> BlockId {
        let arm = self.add_block();
        self.add_edge(from, arm);
        let (depth, frequency) = (self[from].depth + 1, self[from].frequency * probability);
        let block = &mut self[arm];
        (block.dominator, block.depth, block.probability, block.frequency) = (from, depth, probability, frequency);
        arm
    }

    pub(crate) fn goto(&mut self, from: BlockId, to: BlockId, site: crate::Site) {
        self.append(from, Op::Goto, Type::Void, &[], site);
        self.add_edge(from, to);
    }

    pub(crate) fn add_phi(&mut self, block: BlockId, values: &[NodeId]) -> NodeId {
        let phi = self.add_node(block, Op::Phi, self[values[0]].ty, values, self[values[0]].site);
        self[block].phis.push(phi);
        phi
    }

    /// Makes a node's inputs name what now stands for them.
    #[inline]
    pub(crate) fn resolve_inputs(&mut self, node: NodeId) {
        for index in self[node].inputs.range() {
            self.inputs[index] = self.resolve(self.inputs[index]);
        }
    }

    /// Runs `keep` on each node of a block, and unlists those that it refuses.
    #[inline]
    pub(crate) fn retain_nodes(&mut self, block: BlockId, mut keep: impl FnMut(&mut Graph, NodeId) -> bool) {
        let mut nodes = std::mem::take(&mut self[block].nodes);
        nodes.retain(|&node| keep(self, node));
        self[block].nodes = nodes;
    }

    #[inline]
    pub(crate) fn retain_phis(&mut self, block: BlockId, mut keep: impl FnMut(&mut Graph, NodeId) -> bool) {
        if !self[block].phis.is_empty() {
            let mut phis = std::mem::take(&mut self[block].phis);
            phis.retain(|&phi| keep(self, phi));
            self[block].phis = phis;
        }
    }

    /// The one value other than itself that a phi merges, if it has no more.
    pub(crate) fn sole_input(&self, phi: NodeId) -> Option<NodeId> {
        let mut others = self.inputs(phi).iter().map(|&input| self.resolve(input)).filter(|&input| input != phi);
        let first = others.next()?;
        others.all(|other| other == first).then_some(first)
    }
}
