//! Restores the graph's invariants after a pass, and removes dead code.

use super::{Work, order};
use crate::{Graph, NodeId, Op, PoolKind, StateId};

/// Run after a pass that has changed the control flow.
pub(crate) fn reshape(work: &mut Work) {
    let keeps_landings = !work.is_jit();
    for block in (0..work.graph.block_count() as u32).map(crate::BlockId) {
        order::join_successors(work.graph, block, keeps_landings);
    }
    work.has_frequencies = false;
    order::analyze(work.graph, &mut work.room.order);
    sweep(work.graph);
}

/// Removes the phis that merge one value, and rewrites every use of a replaced node.
pub(crate) fn sweep(graph: &mut Graph) {
    loop {
        let mut removed = false;
        for position in 0..graph.order.len() {
            graph.retain_phis(graph.order[position], |graph, phi| {
                if graph[phi].op == Op::Phi
                    && let Some(value) = graph.sole_input(phi)
                {
                    graph.replace(phi, value);
                    removed = true;
                }
                graph[phi].op == Op::Phi
            });
        }
        // Only a cycle can carry a change back to an earlier phi.
        if !removed || (graph.loops.is_empty() && !graph.irreducible) {
            break;
        }
    }
    if !std::mem::take(&mut graph.has_replacements) {
        return;
    }
    for index in 0..graph.inputs.len() {
        graph.inputs[index] = graph.resolve(graph.inputs[index]);
    }
    for index in 0..graph.slots.len() {
        graph.slots[index].value = graph.resolve(graph.slots[index].value);
    }
    for index in 0..graph.fields.len() {
        graph.fields[index].value = graph.resolve(graph.fields[index].value);
    }
}

#[derive(Default)]
pub(crate) struct Room {
    live: Vec<bool>,
    live_states: Vec<bool>,
    work: Vec<NodeId>,
}

/// Whether a node can go if nothing uses its value, supposing that it cannot throw.
pub(crate) fn is_removable(op: Op) -> bool {
    match op {
        Op::GetField(access) | Op::GetStatic(access) => !access.volatile,
        Op::Leaf(routine) => routine.is_pure(),
        Op::Unary(_) | Op::Binary(_) | Op::MulAdd | Op::Bool(_) | Op::Select(_) | Op::Phi | Op::Box { .. } => true,
        Op::ArrayLength | Op::ArrayLoad(_) | Op::RawLoad { .. } | Op::Referent { .. } | Op::ReadVariable(_) => true,
        Op::ClassOf | Op::ClassWord(_) | Op::MirrorClass | Op::CurrentThread { .. } | Op::OsrValue(_) => true,
        _ => false,
    }
}

pub(crate) fn remove_dead_code(work: &mut Work) {
    if !std::mem::take(&mut work.has_dead_code) {
        return;
    }
    let jit = work.is_jit();
    let (graph, Room { live, live_states, work }) = (&mut *work.graph, &mut work.room.clean);
    live.clear();
    live.resize(graph.node_count(), false);
    live_states.clear();
    live_states.resize(graph.state_count(), false);
    for &block in &graph.order {
        let nodes = &graph[block].nodes;
        for (index, &id) in nodes.iter().enumerate() {
            let node = &graph[id];
            let is_needed = match node.op {
                Op::Parameter(_) => !jit,
                Op::Checkpoint => false,
                Op::Pool(PoolKind::String, _) => graph[nodes[index + 1]].op == Op::Try,
                op => node.may_throw || !is_removable(op),
            };
            if is_needed {
                live[id.index()] = true;
                work.push(id);
            }
        }
    }
    while let Some(node) = work.pop() {
        let mut mark = |value: NodeId| {
            if !std::mem::replace(&mut live[value.index()], true) {
                work.push(value);
            }
        };
        graph.inputs(node).iter().copied().for_each(&mut mark);
        let mut state = graph[node].state;
        while state != StateId::NONE && !std::mem::replace(&mut live_states[state.index()], true) {
            graph.slots(state).iter().for_each(|slot| mark(slot.value));
            graph.objects(state).iter().flat_map(|object| graph.fields(object)).for_each(|field| mark(field.value));
            state = graph.state(state).parent;
        }
    }
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        graph[block].phis.retain(|phi| live[phi.index()]);
        graph.retain_nodes(block, |graph, node| {
            if !live[node.index()] {
                graph.meter.count("node removed");
            }
            live[node.index()]
        });
    }
}
