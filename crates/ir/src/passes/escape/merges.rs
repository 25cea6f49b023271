//! Phis of objects. Where each input is a local object that nothing names afterwards, the phi is one more local
//! object, whose parts are phis of theirs. All that are joined in this way go together or stay together.

use smallvec::SmallVec;

use super::{Candidate, Room};
use crate::{BlockId, Graph, NodeId, Op, Type};

/// Adds the phis whose inputs may all be candidates.
pub(super) fn add_candidates(graph: &Graph, room: &mut Room) {
    for &phi in graph.order.iter().flat_map(|&block| &graph[block].phis) {
        let might_be = |&input: &NodeId| graph[input].op == Op::Phi || room.candidate(input).is_some();
        // Some input comes earlier, so it has had its turn.
        let model = || graph.inputs(phi).iter().find_map(|&input| room.candidate(input));
        if graph[phi].ty == Type::Ref
            && graph.inputs(phi).iter().all(might_be)
            && let Some(model) = model().map(|index| &room.candidates[index])
        {
            room.add(graph, Candidate::new(phi, model.op, model.length, model.parts.clone()));
        }
    }
}

/// Each phi among the candidates, with each of its inputs and the block that brings it.
fn edges(graph: &Graph, room: &Room) -> Vec<(usize, Option<usize>, BlockId)> {
    let phis = room.candidates.iter().enumerate().filter(|(_, candidate)| graph[candidate.node].op == Op::Phi);
    let of_phi = |(index, candidate): (usize, &Candidate)| {
        let inputs = graph.inputs(candidate.node).iter().zip(&graph[graph[candidate.node].block].predecessors);
        inputs.map(move |(&input, &from)| (index, room.candidate(input), from))
    };
    phis.flat_map(of_phi).collect()
}

/// Rejects what goes into a phi that is no candidate, and gives those that are joined the same parts.
pub(super) fn join(graph: &Graph, room: &mut Room) {
    for &phi in graph.order.iter().flat_map(|&block| &graph[block].phis) {
        let is_candidate = room.candidate(phi).is_some();
        for (&input, &from) in graph.inputs(phi).iter().zip(&graph[graph[phi].block].predecessors) {
            let Some(candidate) = room.candidate(input).map(|index| &mut room.candidates[index]) else { continue };
            candidate.is_rejected |= !is_candidate || candidate.is_locked || candidate.merged_from.contains(&from);
            candidate.merged_from.push(from);
        }
    }
    let edges = edges(graph, room);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(phi, input, _) in &edges {
            let Some([a, b]) = input.and_then(|input| room.candidates.get_disjoint_mut([phi, input]).ok()) else {
                continue;
            };
            a.is_rejected |= (a.op, a.length) != (b.op, b.length) || a.is_locked;
            changed |= a.adopt_parts(b) | b.adopt_parts(a);
        }
    }
    spread_rejection(graph, room);
}

impl Candidate {
    /// Answers whether it lacked anything.
    fn adopt_parts(&mut self, other: &Candidate) -> bool {
        let mut changed = false;
        for theirs in &other.parts {
            let count = self.parts.len();
            let part = self.part(theirs.position, theirs.ty);
            changed |= part.store.is_none() && theirs.store.is_some();
            part.store = part.store.or(theirs.store);
            changed |= self.parts.len() != count;
        }
        changed
    }
}

pub(super) fn spread_rejection(graph: &Graph, room: &mut Room) {
    let edges = edges(graph, room);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(phi, input, _) in &edges {
            let is_rejected =
                room.candidates[phi].is_rejected || input.is_none_or(|input| room.candidates[input].is_rejected);
            for index in input.into_iter().chain([phi]) {
                changed |= std::mem::replace(&mut room.candidates[index].is_rejected, is_rejected) != is_rejected;
            }
        }
    }
}

/// Marks the blocks that can follow `starts` before the object is made again.
pub(super) fn mark_reachable(graph: &Graph, starts: &[BlockId], home: BlockId, seen: &mut Vec<u32>) {
    seen.clear();
    seen.resize(graph.block_count(), 0);
    let mut waiting: SmallVec<[BlockId; 16]> = SmallVec::from_slice(starts);
    while let Some(block) = waiting.pop() {
        if graph[block].position > graph[home].position && std::mem::replace(&mut seen[block.index()], 1) == 0 {
            waiting.extend_from_slice(&graph[block].successors);
        }
    }
}

/// Whether the object is never named again once it has gone into a phi.
pub(super) fn ends_in_its_phis(graph: &Graph, candidate: &Candidate, seen: &mut Vec<u32>) -> bool {
    let home = graph[candidate.node].block;
    let merges = candidate.merged_from.iter().map(|&from| graph[from].successors[0]);
    let merges: SmallVec<[BlockId; 4]> =
        merges.filter(|&merge| merge != home && graph.dominates(home, merge)).collect();
    if merges.is_empty() {
        return true;
    }
    mark_reachable(graph, &merges, home, seen);
    let is_later = |block: &BlockId| seen[block.index()] != 0;
    let mut is_held = false;
    for &node in graph.order.iter().filter(|block| is_later(block)).flat_map(|&block| &graph[block].nodes) {
        graph.for_each_state_value(graph[node].state, |value| is_held |= value == candidate.node);
    }
    !is_held
        && !candidate.merged_from.iter().any(is_later)
        && !candidate.uses.iter().any(|&user| is_later(&graph[user].block))
}
