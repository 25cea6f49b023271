//! Drops the polls of loops that end soon anyway.

use super::counted::Counted;
use super::ranges::Linear;
use crate::passes::Work;
use crate::{Cond, Graph, Loop, NodeId, Op};

const FEW_ITERATIONS: i64 = 1 << 14;
/// A loop over an array may have this many nodes.
const SHORT_BODY: usize = 120;

pub(crate) fn run(work: &mut Work) {
    for index in 0..work.graph.loops.len() {
        let (graph, body) = (&*work.graph, work.graph.loops[index]);
        let is_short = |counted: Counted| {
            let (first, limit) = (
                work.known.own_fact(graph, graph.input(counted.counter, 0)),
                work.known.own_fact(graph, counted.limit),
            );
            let distance = if counted.step > 0 { limit.high - first.low } else { first.high - limit.low };
            // With `!=`, or a limit near the end of the range, the counter might wrap round.
            let stops = counted.cond != Cond::Ne && limit.high.max(-limit.low) < 1 << 30;
            (stops && distance / counted.step.abs() <= FEW_ITERATIONS) || walks_array(graph, body)
        };
        if !graph.irreducible
            && body.poll(graph).is_some()
            && body.is_innermost(graph)
            && Counted::find(graph, body).is_some_and(is_short)
        {
            work.graph[body.header].nodes.remove(0);
            work.graph.meter.count("poll dropped");
            work.has_dead_code = true;
        }
    }
}

/// Whether each iteration reaches a new element of one array, which bounds the loop by that array's length.
fn walks_array(graph: &Graph, body: Loop) -> bool {
    let size: usize = graph.order[body.positions()].iter().map(|&block| graph[block].nodes.len()).sum();
    let is_step = |&node: &NodeId| {
        matches!(graph[node].op, Op::ArrayLoad(_) | Op::ArrayStore(_))
            && body.is_invariant(graph, graph.input(node, 0))
            && Linear::of(graph, body, graph.input(node, 1)).is_some()
    };
    size <= SHORT_BODY && body.spine(graph).any(|block| graph[block].nodes.iter().any(is_step))
}
