//! Stores into the object that was allocated last: they need no barrier, and zeros need not be stored at all.

use smallvec::SmallVec;

use super::Work;
use crate::simplify::Effects;
use crate::{NodeId, Op, Resume};

pub(crate) fn run(work: &mut Work) {
    let graph = &mut *work.graph;
    // By block: the object allocated since the last safepoint, at its end.
    let newest_after = &mut work.room.nodes;
    newest_after.resize(graph.block_count(), NodeId::NONE);
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let mut incoming = graph[block].predecessors.iter().map(|from| newest_after[from.index()]);
        let mut newest = incoming.next().filter(|&first| incoming.all(|other| other == first)).unwrap_or_default();
        // The offsets of its fields that are no longer zero, while all writes to it are in sight.
        let mut written: Option<SmallVec<[u32; 8]>> = None;
        graph.retain_nodes(block, |graph, node| {
            match graph[node].op {
                // Registering an object for finalization runs code, during which it may grow old.
                Op::New(_) if graph.state(graph[node].state).resume == Resume::After => {
                    (newest, written) = (NodeId::NONE, None)
                }
                Op::New(_) | Op::NewArray { .. } | Op::NewArrayOf => (newest, written) = (node, Some(SmallVec::new())),
                op @ (Op::PutField(_) | Op::ArrayStore(_)) if graph.input(node, 0) == newest => {
                    graph[node].no_barrier = true;
                    graph.meter.count("store into a new object");
                    let (Op::PutField(access), Some(written)) = (op, &mut written) else { return true };
                    if graph.as_const(graph.input(node, 1)) == Some(0) && !written.contains(&access.offset) {
                        return false;
                    }
                    written.push(access.offset);
                    // Nothing else can see the object yet.
                    let is_hidden = graph.input(node, 1) != newest;
                    graph[node].op = Op::PutField(crate::Access { volatile: access.volatile && !is_hidden, ..access });
                }
                op if op.is_safepoint() => (newest, written) = (NodeId::NONE, None),
                op if Effects::written_by(op) != Effects::NONE => written = None,
                _ => {}
            }
            true
        });
        newest_after[block.index()] = newest;
    }
    newest_after.clear();
}
