//! Drops the locks of objects that no other thread can reach, though they cannot be replaced by their fields.
//!
//! References that may be equal are put in one set, and all that a set's objects hold in another (Steensgaard). A set
//! is confined unless it is joined to the one that stands for the rest of the world.

use dexel_bytecode::Type;

use super::Work;
use crate::graph::Span;
use crate::{BlockId, ClassId, FieldValue, Graph, KnownClass, NodeId, Op, Routine, StateId, VirtualObject};

const WORLD: u32 = 0;
const NO_SET: u32 = u32::MAX;
/// Each takes a walk over the graph.
const MOST_OBJECTS: usize = 16;

/// A node's own set has the node's number plus one.
struct Sets {
    parents: Vec<u32>,
    contents: Vec<u32>,
}

pub(crate) fn run(work: &mut Work) {
    let graph = &*work.graph;
    if !graph.has_locks || !work.options.eliminate_locks || !work.options.escape_analysis || graph.irreducible {
        return;
    }
    let nodes = || graph.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
    let count = graph.node_count() + 1;
    let mut sets = Sets { parents: (0..count as u32).collect(), contents: vec![NO_SET; count] };
    sets.contents[WORLD as usize] = WORLD;
    nodes().for_each(|node| sets.note(work, node));
    let locked = nodes().filter(|&node| graph[node].op == Op::MonitorEnter).map(|node| graph.input(node, 0));
    let mut confined: Vec<NodeId> =
        locked.filter(|&object| sets.of(graph, object).is_some_and(|set| set != WORLD)).collect();
    confined.sort_unstable();
    confined.dedup();
    let Some(class) = work.environment.known_class(KnownClass::Object) else { return };
    for object in confined.into_iter().take(MOST_OBJECTS) {
        if let Some(depths) = lock_depths(work.graph, object) {
            drop_locks(work.graph, object, class, &depths);
            work.graph.meter.count("locks of an object dropped");
            work.may_simplify = true;
        } else {
            work.graph.meter.count("locks not balanced");
        }
    }
}

impl Sets {
    fn find(&mut self, mut set: u32) -> u32 {
        while self.parents[set as usize] != set {
            self.parents[set as usize] = self.parents[self.parents[set as usize] as usize];
            set = self.parents[set as usize];
        }
        set
    }

    /// `None` for null, and for what is no reference.
    fn of(&mut self, graph: &Graph, value: NodeId) -> Option<u32> {
        match graph[value].op {
            _ if graph[value].ty != Type::Ref => None,
            Op::Const(_) => None,
            Op::Object(_) => Some(WORLD),
            _ => Some(self.find(value.0 + 1)),
        }
    }

    fn held_by(&mut self, graph: &Graph, object: NodeId) -> Option<u32> {
        let set = self.of(graph, object)? as usize;
        if self.contents[set] == NO_SET {
            self.contents[set] = self.parents.len() as u32;
            self.parents.push(self.contents[set]);
            self.contents.push(NO_SET);
        }
        Some(self.contents[set])
    }

    fn join(&mut self, a: Option<u32>, b: Option<u32>) {
        let Some((mut a, mut b)) = a.zip(b) else { return };
        while a != NO_SET && b != NO_SET && self.find(a) != self.find(b) {
            let (kept, joined) = (self.find(a).min(self.find(b)) as usize, self.find(a).max(self.find(b)) as usize);
            self.parents[joined] = kept as u32;
            (a, b) = (self.contents[kept], self.contents[joined]);
            self.contents[kept] = a.min(b);
        }
    }

    fn note(&mut self, work: &Work, node: NodeId) {
        let graph = &*work.graph;
        let (inputs, own) = (graph.inputs(node), self.of(graph, node));
        let (set, members) = match graph[node].op {
            Op::Phi => (own, inputs),
            Op::Select(_) => (own, &inputs[2..]),
            Op::GetField(_) | Op::ArrayLoad(_) => (self.held_by(graph, inputs[0]), std::slice::from_ref(&node)),
            Op::PutField(_) | Op::ArrayStore(_) => (self.held_by(graph, inputs[0]), &inputs[1..]),
            Op::Leaf(Routine::ArrayCopy) => {
                let (from, to) = (self.held_by(graph, inputs[0]), self.held_by(graph, inputs[2]));
                return self.join(from, to);
            }
            Op::New(class) if work.environment.class_info(class).is_plain => return,
            Op::NewArray { .. } | Op::NewArrayOf | Op::ArrayLength | Op::ClassOf | Op::Leaf(_) => return,
            Op::MonitorEnter | Op::MonitorExit | Op::Guard { .. } | Op::If(_) | Op::Bool(_) => return,
            _ => {
                self.join(own, Some(WORLD));
                (Some(WORLD), inputs)
            }
        };
        for &member in members {
            let other = self.of(graph, member);
            self.join(set, other);
        }
    }
}

/// What a node adds to the number of times that the object is locked.
fn change(graph: &Graph, node: NodeId, object: NodeId) -> i32 {
    match graph[node].op {
        Op::MonitorEnter if graph.input(node, 0) == object => 1,
        Op::MonitorExit if graph.input(node, 0) == object => -1,
        _ => 0,
    }
}

/// How often the object is locked through this value at the start of each block, if all paths agree.
fn lock_depths(graph: &Graph, object: NodeId) -> Option<Vec<Option<u32>>> {
    let home = graph[object].block;
    let mut depths = vec![None; graph.block_count()];
    depths[Graph::ENTRY.index()] = Some(0);
    for &block in &graph.order {
        let add = |depth: u32, &node: &NodeId| depth.checked_add_signed(change(graph, node, object));
        let depth = graph[block].nodes.iter().try_fold(depths[block.index()]?, add)?;
        let agrees = |next: &BlockId| *depths[next.index()].get_or_insert(depth) == depth;
        graph[block].successors.iter().all(agrees).then_some(())?;
    }
    (depths[home.index()] == Some(0)).then_some(depths)
}

/// Where the lock would be held, frame states say so, and deoptimization takes it.
fn drop_locks(graph: &mut Graph, object: NodeId, class: ClassId, depths: &[Option<u32>]) {
    let fields =
        Span::append(&mut graph.fields, [FieldValue { position: FieldValue::ITSELF, ty: Type::Ref, value: object }]);
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let mut locks = depths[block.index()].unwrap_or(0);
        graph.retain_nodes(block, |graph, node| {
            let change = change(graph, node, object);
            locks = locks.wrapping_add_signed(change);
            if change == 0 && locks > 0 && graph[node].state != StateId::NONE {
                let mut state = *graph.state(graph[node].state);
                state.objects = Span::copy(&mut graph.objects, state.objects);
                state.objects.len += 1;
                graph.objects.push(VirtualObject { key: object.0, class, length: None, locks, is_box: false, fields });
                graph[node].state = StateId(graph.states.len() as u32);
                graph.states.push(state);
            }
            change == 0
        });
    }
}
