//! Passes over natural loops. The builder gives each header two predecessors, the entry and then the latch, and
//! starts it with a poll.

mod counted;
mod duplicate;
pub(super) mod hoist;
pub(super) mod polls;
mod ranges;
pub(super) mod stride;
pub(super) mod unswitch;
mod vectorize;

use dexel_bytecode::Type;

use crate::simplify::Effects;
use crate::{BlockId, Graph, Loop, NodeId, Op, Site};

/// Sets, for each loop's header, all that the loop may write.
pub(crate) fn find_effects(graph: &Graph, effects: &mut Vec<Effects>) {
    effects.clear();
    effects.resize(graph.block_count(), Effects::NONE);
    for &block in graph.order.iter().rev() {
        let Some(header) = graph[block].loop_header.some() else { continue };
        let mut written = effects[header.index()];
        graph[block].nodes.iter().for_each(|&node| written |= Effects::written_by(graph[node].op));
        effects[header.index()] = written;
        if block == header
            && let Some(outer) = graph[graph[header].dominator].loop_header.some()
        {
            effects[outer.index()] |= written;
        }
    }
}

impl Loop {
    fn entry(self, graph: &Graph) -> BlockId {
        graph[self.header].predecessors[0]
    }

    fn latch(self, graph: &Graph) -> BlockId {
        graph[self.header].predecessors[1]
    }

    /// Its poll, unless that is gone or the loop is that of a handler.
    fn poll(self, graph: &Graph) -> Option<NodeId> {
        graph[self.header].nodes.first().copied().filter(|&node| graph[node].op == Op::Poll)
    }

    fn is_invariant(self, graph: &Graph, value: NodeId) -> bool {
        !self.holds(graph, graph[value].block)
    }

    fn is_innermost(self, graph: &Graph) -> bool {
        graph.order[self.positions()].iter().all(|&block| graph[block].loop_header == self.header)
    }

    /// The blocks that every iteration passes, last first.
    fn spine(self, graph: &Graph) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(self.latch(graph)), move |&block| {
            (block != self.header).then(|| graph[block].dominator)
        })
    }

    /// Lists a node just before the loop.
    fn move_in_front(self, graph: &mut Graph, node: NodeId) {
        let entry = self.entry(graph);
        graph[node].block = entry;
        let nodes = &mut graph[entry].nodes;
        nodes.insert(nodes.len() - 1, node);
    }

    fn add_in_front(self, graph: &mut Graph, op: Op, ty: Type, inputs: &[NodeId], site: Site) -> NodeId {
        let node = graph.add_node(self.header, op, ty, inputs, site);
        self.move_in_front(graph, node);
        node
    }
}
