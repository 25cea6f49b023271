//! Lock coarsening: a lock that is taken again at once is not released in between.

use super::Work;
use crate::{NodeId, Op, StateId};

pub(crate) fn coarsen(work: &mut Work) {
    let graph = &mut *work.graph;
    if !graph.has_locks || !work.options.eliminate_locks {
        return;
    }
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let mut released: Option<usize> = None;
        let mut found = false;
        for index in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            let exit = released.filter(|&exit| {
                graph[node].op == Op::MonitorEnter && graph.inputs(graph[block].nodes[exit]) == graph.inputs(node)
            });
            if let Some(exit) = exit {
                graph.meter.count("lock kept");
                (graph[block].nodes[exit], graph[block].nodes[index], found) = (NodeId::NONE, NodeId::NONE, true);
            }
            // A state in between would tell the interpreter that the lock is free.
            if graph[node].state != StateId::NONE {
                released = (graph[node].op == Op::MonitorExit).then_some(index);
            }
        }
        if found {
            graph[block].nodes.retain(|&node| node != NodeId::NONE);
        }
    }
}
