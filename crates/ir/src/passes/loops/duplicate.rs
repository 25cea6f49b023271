//! Makes a second copy of a loop, whose exits join those of the first.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::graph::Span;
use crate::simplify::Simplifier;
use crate::{BlockId, Graph, Loop, NodeId, StateId};

pub(super) struct Duplicate {
    body: Loop,
    /// The copy of the header. The other blocks follow it in the loop's order, and after those come the exits' arms.
    pub header: BlockId,
    /// By node of the loop, its copy.
    copies: Vec<NodeId>,
    /// Which of a value and its copy has reached a block where their paths meet.
    merged: HashMap<(NodeId, BlockId), NodeId>,
}

impl Duplicate {
    /// The copy's first predecessor is still the original's. The graph must be reshaped once that is put right.
    pub fn make(out: &mut Simplifier, body: Loop) -> Duplicate {
        let (header, copies) = (BlockId(out.graph.block_count() as u32), vec![NodeId::NONE; out.graph.node_count()]);
        let mut duplicate = Duplicate { body, header, copies, merged: HashMap::new() };
        body.positions().for_each(|position| duplicate.copy_block(out, out.graph.order[position]));
        let mut states = HashMap::new();
        for position in body.positions() {
            duplicate.connect(out.graph, out.graph.order[position], &mut states);
        }
        for position in body.end as usize..out.graph.order.len() {
            duplicate.merge_values(out.graph, out.graph.order[position]);
        }
        duplicate
    }

    /// The copy of a block of the loop, or any other block itself.
    pub fn block(&self, graph: &Graph, block: BlockId) -> BlockId {
        if self.body.holds(graph, block) {
            BlockId(self.header.0 + graph[block].position - self.body.start)
        } else {
            block
        }
    }

    fn copy_of(&self, value: NodeId) -> Option<NodeId> {
        self.copies.get(value.index())?.some()
    }

    fn copy_block(&mut self, out: &mut Simplifier, original: BlockId) {
        let block = out.graph.add_block();
        let mut contents = out.graph[original].clone();
        for node in contents.phis.iter_mut().chain(&mut contents.nodes) {
            let (copy, fact) = (NodeId(out.graph.node_count() as u32), out.own_fact(*node));
            let inputs = out.graph[*node].inputs;
            let inputs = Span::copy(&mut out.graph.inputs, inputs);
            out.graph.nodes.push(crate::Node { block, inputs, ..out.graph[*node] });
            out.set_fact(copy, fact);
            self.copies[std::mem::replace(node, copy).index()] = copy;
        }
        for other in contents.predecessors.iter_mut().chain(&mut contents.successors) {
            *other = self.block(out.graph, *other);
        }
        out.graph[block] = crate::Block { position: 0, ..contents };
    }

    /// Makes a block's copy use copies, and gives each of its exits an arm from either loop.
    fn connect(&self, graph: &mut Graph, original: BlockId, states: &mut HashMap<StateId, StateId>) {
        let block = self.block(graph, original);
        let nodes: SmallVec<[NodeId; 32]> = graph[block].phis.iter().chain(&graph[block].nodes).copied().collect();
        for node in nodes {
            rename(graph, node, states, &mut |_, value| self.copy_of(value).unwrap_or(value));
        }
        for index in 0..graph[original].successors.len() {
            let exit = graph[original].successors[index];
            if !self.body.holds(graph, exit) {
                graph[exit].predecessors.clear();
                for from in [original, block] {
                    let arm = graph.add_block();
                    (graph[from].successors[index], graph[arm].probability) = (arm, graph[exit].probability);
                    graph[arm].predecessors.push(from);
                    graph.goto(arm, exit, graph[graph.terminator(from)].site);
                }
            }
        }
    }

    /// Makes a later block use whichever loop's values have reached it.
    fn merge_values(&mut self, graph: &mut Graph, block: BlockId) {
        let mut states = HashMap::new();
        for index in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            rename(graph, node, &mut states, &mut |graph, value| self.reaching(graph, value, block));
        }
        if let [next] = graph[block].successors[..] {
            let place = graph[next].predecessors.iter().position(|&from| from == block).expect("edges are mutual");
            for index in 0..graph[next].phis.len() {
                let phi = graph[next].phis[index];
                graph.inputs_mut(phi)[place] = self.reaching(graph, graph.input(phi, place), block);
            }
        }
    }

    /// Paths from the two loops meet only in blocks whose immediate dominator was in the loop.
    fn reaching(&mut self, graph: &mut Graph, value: NodeId, mut block: BlockId) -> NodeId {
        let Some(copy) = self.copy_of(value) else { return value };
        while !self.body.holds(graph, graph[block].dominator) {
            block = graph[block].dominator;
        }
        if let Some(&phi) = self.merged.get(&(value, block)) {
            return phi;
        }
        let predecessors = graph[block].predecessors.clone();
        let inputs: SmallVec<[NodeId; 4]> = if predecessors[0] > self.header {
            SmallVec::from_slice(&[value, copy])
        } else {
            predecessors.iter().map(|&from| self.reaching(graph, value, from)).collect()
        };
        *self.merged.entry((value, block)).or_insert(graph.add_phi(block, &inputs))
    }
}

type Renaming<'a> = dyn FnMut(&mut Graph, NodeId) -> NodeId + 'a;

/// `states` holds those that have been renamed in the same way.
fn rename(graph: &mut Graph, node: NodeId, states: &mut HashMap<StateId, StateId>, new_name: &mut Renaming) {
    for place in 0..graph.inputs(node).len() {
        graph.inputs_mut(node)[place] = new_name(graph, graph.input(node, place));
    }
    graph[node].state = rename_state(graph, graph[node].state, states, new_name);
}

fn rename_state(
    graph: &mut Graph,
    state: StateId,
    states: &mut HashMap<StateId, StateId>,
    new_name: &mut Renaming,
) -> StateId {
    if let Some(&known) = states.get(&state).or((state == StateId::NONE).then_some(&state)) {
        return known;
    }
    let parent = rename_state(graph, graph.state(state).parent, states, new_name);
    let mut differs = parent != graph.state(state).parent;
    let copy = graph.map_state(state, &mut |graph, value| {
        let renamed = new_name(graph, value);
        differs |= renamed != value;
        renamed
    });
    graph.states[copy.index()].parent = parent;
    *states.entry(state).or_insert(if differs { copy } else { state })
}
