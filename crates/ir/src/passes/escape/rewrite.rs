//! Turns the parts of the chosen objects into SSA values, and describes the objects in frame states.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Candidate, Room, part_used};
use crate::graph::Span;
use crate::passes::Work;
use crate::{BlockId, FieldValue, Graph, NodeId, Op, StateId, Test, Unary, VirtualObject};

// Each object has these two values before those of its parts. The first is `NONE` where the object does not exist.
/// The object itself, on paths that have made it after all; null on the others.
const REAL: usize = 0;
const LOCKS: usize = 1;
const PARTS: usize = 2;

struct Rewriter<'a> {
    graph: &'a mut Graph,
    room: &'a mut Room,
    /// Where each candidate's values start in `now`.
    starts: SmallVec<[usize; 8]>,
    now: Vec<NodeId>,
    null: NodeId,
    /// The last state that was described, and its description, unless `now` has changed since.
    described: Option<(StateId, StateId)>,
}

pub(super) fn run(work: &mut Work) {
    let (graph, room) = (&mut *work.graph, &mut work.room.escape);
    let (mut starts, mut width, null) = (SmallVec::new(), 0, graph.constant(Type::Ref, 0));
    for candidate in &room.candidates {
        starts.push(width);
        width += PARTS + candidate.parts.len();
    }
    room.values.clear();
    room.values.resize(width * graph.block_count(), NodeId::NONE);
    room.held.clear();
    room.held.resize(graph.state_count(), None);
    let first =
        room.candidates.iter().map(|candidate| graph[graph[candidate.node].block].position as usize).min().unwrap_or(0);
    let mut rewriter = Rewriter { graph, room, starts, now: vec![NodeId::NONE; width], null, described: None };
    let mut loop_phis = Vec::new();
    for position in first..rewriter.graph.order.len() {
        let block = rewriter.graph.order[position];
        rewriter.enter(block, &mut loop_phis);
        rewriter.merge_objects(block, &mut loop_phis);
        for node in std::mem::take(&mut rewriter.graph[block].nodes) {
            rewriter.visit(node);
        }
        rewriter.room.values[block.index() * width..][..width].copy_from_slice(&rewriter.now);
    }
    for (phi, index) in loop_phis {
        let latch = graph[graph[phi].block].predecessors[1];
        graph.inputs_mut(phi)[1] = room.values[latch.index() * width + index];
    }
    for candidate in &room.candidates {
        let marker = graph.floating(Op::Virtual(candidate.node.0), Type::Ref);
        graph.replace(candidate.node, marker);
    }
}

impl Rewriter<'_> {
    fn enter(&mut self, block: BlockId, loop_phis: &mut Vec<(NodeId, usize)>) {
        let (graph, width) = (&mut *self.graph, self.now.len());
        let at_end = |from: BlockId| &self.room.values[from.index() * width..][..width];
        let predecessors = graph[block].predecessors.clone();
        let Some(&first) = predecessors.first() else { return };
        self.now.copy_from_slice(at_end(first));
        self.described = None;
        if predecessors.len() == 1 {
            return;
        }
        let found = graph.loops.binary_search_by_key(&graph[block].position, |found| found.start).ok();
        let body = found.map(|index| graph.loops[index]);
        for (candidate, &start) in self.room.candidates.iter().zip(&self.starts) {
            let forward = if body.is_some() { &predecessors[..1] } else { &predecessors[..] };
            if forward.iter().any(|&from| at_end(from)[start + REAL] == NodeId::NONE) {
                self.now[start + REAL] = NodeId::NONE;
            } else if let Some(body) = body {
                for (index, part) in (start + PARTS..).zip(&candidate.parts) {
                    if part.stored_in.0 < body.end && part.stored_in.1 >= body.start {
                        self.now[index] = graph.add_phi(block, &[self.now[index]; 2]);
                        loop_phis.push((self.now[index], index));
                    }
                }
            } else {
                for index in start..start + PARTS + candidate.parts.len() {
                    if forward.iter().any(|&from| at_end(from)[index] != self.now[index]) {
                        let inputs: SmallVec<[NodeId; 4]> = forward.iter().map(|&from| at_end(from)[index]).collect();
                        self.now[index] = graph.add_phi(block, &inputs);
                    }
                }
            }
        }
    }

    /// Gives each candidate among the block's phis the parts of its inputs.
    fn merge_objects(&mut self, block: BlockId, loop_phis: &mut Vec<(NodeId, usize)>) {
        let (graph, room, width) = (&mut *self.graph, &*self.room, self.now.len());
        for place in 0..graph[block].phis.len() {
            let Some(index) = room.candidate(graph[block].phis[place]) else { continue };
            let (candidate, start) = (&room.candidates[index], self.starts[index]);
            let start_of = |&input: &NodeId| self.starts[room.candidate(input).expect("they go together")];
            let sources: SmallVec<[usize; 4]> = graph.inputs(candidate.node).iter().map(start_of).collect();
            (self.now[start + REAL], self.now[start + LOCKS]) = (self.null, graph.constant(Type::Int, 0));
            for part in PARTS..PARTS + candidate.parts.len() {
                let brought = |(from, source): (&BlockId, &usize)| room.values[from.index() * width + source + part];
                let mut values: SmallVec<[NodeId; 4]> =
                    graph[block].predecessors.iter().zip(&sources).map(brought).collect();
                let is_header = graph[block].loop_header == block;
                if is_header {
                    values[1] = values[0];
                }
                self.now[start + part] = graph.add_phi(block, &values);
                loop_phis.extend(is_header.then(|| (self.now[start + part], sources[1] + part)));
            }
        }
    }

    fn visit(&mut self, node: NodeId) {
        self.graph.resolve_inputs(node);
        if let Some(index) = self.room.candidate(node) {
            // Another object may be waiting to be made with this one's state.
            self.make_objects_before(node);
            return self.begin(index);
        }
        if self.graph[node].state != StateId::NONE {
            self.make_objects_before(node);
        }
        for place in 0..self.graph.inputs(node).len() {
            if let Some(index) = self.room.candidate(self.graph.input(node, place)) {
                match self.now[self.starts[index] + REAL] {
                    real if real != self.null => self.graph.inputs_mut(node)[place] = real,
                    _ if matches!(self.graph[node].op.test(), Some(Test::Compare(_))) => self.decide_identity(node),
                    _ => return self.absorb(node, index),
                }
            }
        }
        self.graph[node].state = self.describe(self.graph[node].state);
        let block = self.graph[node].block;
        self.graph[block].nodes.push(node);
    }

    fn begin(&mut self, index: usize) {
        let (candidate, now) = (&self.room.candidates[index], &mut self.now[self.starts[index]..]);
        (now[REAL], now[LOCKS]) = (self.null, self.graph.constant(Type::Int, 0));
        for (value, part) in now[PARTS..].iter_mut().zip(&candidate.parts) {
            *value = self.graph.constant(part.ty.widened(), 0);
        }
        if let Op::Box { .. } = candidate.op {
            now[PARTS] = self.graph.input(candidate.node, 0);
        }
        self.described = None;
    }

    /// An object that nothing else has seen equals only itself.
    fn decide_identity(&mut self, node: NodeId) {
        let differ = self.graph.input(node, 0) != self.graph.input(node, 1);
        let operands = [self.graph.constant(Type::Int, 0), self.graph.constant(Type::Int, differ.into())];
        self.graph.inputs_mut(node)[..2].copy_from_slice(&operands);
    }

    /// Does to the object's values what the node would do to the object.
    fn absorb(&mut self, node: NodeId, index: usize) {
        let (graph, candidate) = (&mut *self.graph, &self.room.candidates[index]);
        let (now, crate::Node { op, block, site, .. }) = (&mut self.now[self.starts[index]..], graph[node]);
        self.described = None;
        if op == Op::KeepAlive {
            for &value in &now[PARTS..][..candidate.parts.len()] {
                if graph[value].ty == Type::Ref && !graph[value].op.is_floating() {
                    graph.append(block, op, Type::Void, &[value], site);
                }
            }
            return;
        }
        let Some((position, ty)) = part_used(graph, node, candidate.length) else {
            let change = if op == Op::MonitorEnter { 1 } else { -1 };
            now[LOCKS] = graph.constant(Type::Int, graph.as_const(now[LOCKS]).expect("locks are balanced") + change);
            return;
        };
        let part = candidate.parts.iter().position(|part| part.position == position).expect("every use was noted");
        if graph[node].ty != Type::Void {
            return graph.replace(node, now[PARTS + part]);
        }
        let mut value = graph.input(node, graph.inputs(node).len() - 1);
        if let Some(index) = self.room.candidate(value) {
            value = self.now[self.starts[index] + REAL];
        }
        if let Some(narrowing) = Unary::narrowing_to(ty) {
            value = graph.append(block, Op::Unary(narrowing), Type::Int, &[value], site);
        }
        self.now[self.starts[index] + PARTS + part] = value;
    }

    fn make_objects_before(&mut self, place: NodeId) {
        for index in 0..self.room.candidates.len() {
            if self.room.candidates[index].made_at.contains(&place) {
                let state = self.describe(self.graph[place].state);
                let now = &mut self.now[self.starts[index]..];
                now[REAL] =
                    make(self.graph, &self.room.candidates[index], &now[PARTS..], self.graph[place].block, state);
                self.described = None;
            }
        }
    }

    /// The candidates that a frame and its parents hold, as bits.
    fn held_by(&mut self, state: StateId) -> u64 {
        let Some(state) = state.some() else { return 0 };
        if let Some(&Some(held)) = self.room.held.get(state.index()) {
            return held;
        }
        let inherited = self.held_by(self.graph.state(state).parent);
        let (graph, room) = (&*self.graph, &*self.room);
        let in_objects = graph.objects(state).iter().flat_map(|object| graph.fields(object)).map(|field| field.value);
        let values = graph.slots(state).iter().map(|slot| slot.value).chain(in_objects);
        let held = values.filter_map(|value| room.candidate(value)).fold(inherited, |held, index| held | 1 << index);
        self.room.held[state.index()] = Some(held);
        held
    }

    /// The state, with what the objects that it holds are like now.
    fn describe(&mut self, state: StateId) -> StateId {
        let held = self.held_by(state);
        if held == 0 {
            return state;
        } else if let Some((_, described)) = self.described.filter(|&(last, _)| last == state) {
            return described;
        }
        let graph = &mut *self.graph;
        let (frame, start) = (*graph.state(state), graph.objects.len() as u32);
        graph.objects.extend_from_within(frame.objects.range());
        for (index, candidate) in self.room.candidates.iter().enumerate().filter(|(index, _)| held >> index & 1 != 0) {
            let (now, first) = (&self.now[self.starts[index]..], graph.fields.len() as u32);
            if now[REAL] != self.null {
                graph.fields.push(FieldValue { position: FieldValue::ITSELF, ty: Type::Ref, value: now[REAL] });
            }
            if now[REAL] == self.null || graph[now[REAL]].op == Op::Phi {
                for (part, &value) in candidate.parts.iter().zip(&now[PARTS..]) {
                    if graph.as_const(value) != Some(0) {
                        graph.fields.push(FieldValue { position: part.position, ty: part.ty, value });
                    }
                }
            }
            let (Op::New(class) | Op::NewArray { class, .. } | Op::Box { class, .. }) = candidate.op else {
                unreachable!("only allocations are candidates")
            };
            graph.objects.push(VirtualObject {
                key: candidate.node.0,
                class,
                length: candidate.length,
                locks: graph.as_const(now[LOCKS]).expect("locks are balanced") as u32,
                is_box: matches!(candidate.op, Op::Box { .. }),
                fields: Span { start: first, len: graph.fields.len() as u32 - first },
            });
        }
        let objects = Span { start, len: graph.objects.len() as u32 - start };
        graph.states.push(crate::State { objects, ..frame });
        let described = StateId(graph.states.len() as u32 - 1);
        self.described = Some((state, described));
        described
    }
}

/// Appends a copy of the allocation, and stores of its parts.
fn make(graph: &mut Graph, candidate: &Candidate, values: &[NodeId], block: BlockId, state: StateId) -> NodeId {
    let (site, length) =
        (graph[candidate.node].site, candidate.length.map(|length| graph.constant(Type::Int, length.into())));
    let input = if let Op::Box { .. } = candidate.op { Some(values[0]) } else { length };
    let object = graph.append(block, candidate.op, Type::Ref, input.as_slice(), site);
    graph[object].state = state;
    for (part, &value) in candidate.parts.iter().zip(values) {
        let Some(store) = part.store.filter(|_| graph.as_const(value) != Some(0)) else { continue };
        let index = candidate.length.map(|_| graph.constant(Type::Int, part.position.into()));
        let inputs: SmallVec<[NodeId; 3]> = [Some(object), index, Some(value)].into_iter().flatten().collect();
        graph.append(block, store, Type::Void, &inputs, site);
    }
    object
}
