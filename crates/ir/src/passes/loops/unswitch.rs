//! Takes a branch that a loop does not affect out of it, by giving each way a loop of its own.
//!
//! Such branches mostly come from profiles that all callers share: of a string's coder, or of a lambda's class. The
//! branch is cheap, but nothing behind it can be hoisted.

use dexel_bytecode::Type;

use super::duplicate::Duplicate;
use super::hoist::{self, is_busy};
use crate::passes::{Work, clean, frequency};
use crate::simplify::Simplifier;
use crate::{BlockId, Graph, Loop, NodeId, OnNull, Op, Test};

const MOST_COPIES: usize = 4;
/// In nodes.
const LARGEST_LOOP: usize = 200;
const LARGEST_GRAPH: usize = 4000;
/// For each entry of the loop and of the method. A loop with no profile is taken to run fewer.
const LEAST_ITERATIONS: f32 = 12.0;

pub(crate) fn run(work: &mut Work) {
    for _ in 0..MOST_COPIES {
        if work.graph.loops.is_empty() || work.graph.irreducible || work.graph.node_count() > LARGEST_GRAPH {
            return;
        }
        frequency::estimate(work);
        let graph = &*work.graph;
        let choices = graph.loops.iter().filter_map(|&body| Some((body, invariant_branch(graph, body)?)));
        let Some((body, block)) = choices.max_by(|a, b| graph[a.1].frequency.total_cmp(&graph[b.1].frequency)) else {
            return;
        };
        unswitch(&mut Simplifier::new(work.graph, work.known, work.environment, work.options.mode), body, block);
        work.graph.meter.count("loop copied");
        clean::reshape(work);
        work.may_simplify = true;
        hoist::run(work);
    }
}

/// The first block that ends in such a branch, if the loop is worth copying.
fn invariant_branch(graph: &Graph, body: Loop) -> Option<BlockId> {
    let (blocks, header) = (&graph.order[body.positions()], &graph[body.header]);
    let is_hot = !header.cold && header.frequency >= LEAST_ITERATIONS * graph[body.entry(graph)].frequency.max(1.0);
    (is_hot && blocks.len() <= LARGEST_LOOP && body.is_innermost(graph)).then_some(())?;
    let is_invariant = |node: NodeId| {
        matches!(graph[node].op, Op::If(Test::Compare(_) | Test::Instance { .. }))
            && graph.inputs(node).iter().all(|&input| body.is_invariant(graph, input))
    };
    let found = blocks.iter().find(|&&block| is_busy(graph, body, block) && is_invariant(graph.terminator(block)))?;
    // A landing block cannot be shared, and beside a call little would be gained or hoisted.
    let is_obstacle = |&node: &NodeId| match graph[node].op {
        Op::Try | Op::Raise(_) => true,
        op => matches!(op, Op::Call { .. }) && graph[graph[node].block].frequency > header.frequency / 2.0,
    };
    let mut nodes = blocks.iter().flat_map(|&block| &graph[block].nodes);
    (nodes.clone().count() <= LARGEST_LOOP && !nodes.any(is_obstacle)).then_some(*found)
}

fn unswitch(out: &mut Simplifier, body: Loop, block: BlockId) {
    let duplicate = Duplicate::make(out, body);
    let graph = &mut *out.graph;
    let (entry, branch) = (body.entry(graph), graph.terminator(block));
    let (site, operands) = (graph[branch].site, graph.inputs(branch).to_vec());
    let op = match graph[branch].op {
        // The check of null may still be in the loop.
        Op::If(Test::Instance { class, exact, null: OnNull::Impossible }) => {
            Op::If(Test::Instance { class, exact, null: OnNull::Fails })
        }
        op => op,
    };
    graph[entry].nodes.pop();
    graph[entry].successors.clear();
    graph.append(entry, op, Type::Void, &operands, site);
    let loops = [(body.header, block), (duplicate.header, duplicate.block(graph, block))];
    for (way, (header, block)) in loops.into_iter().enumerate() {
        let taken = graph[block].successors[way];
        let arm = graph.add_arm(entry, graph[taken].probability);
        graph.append(arm, Op::Goto, Type::Void, &[], site);
        graph[arm].successors.push(header);
        graph[header].predecessors[0] = arm;
        graph[block].nodes.pop();
        graph.append(block, Op::Goto, Type::Void, &[], site);
        graph.keep_only_successor(block, taken);
    }
}
