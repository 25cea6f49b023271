//! Runs every node through the simplifier again, now that loops are known and other passes have had their turn.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Work, clean, loops};
use crate::simplify::{Condition, Decision, Effects, Simplifier};
use crate::{BlockId, NodeId, Op};

pub(crate) fn run(work: &mut Work) {
    if !std::mem::take(&mut work.may_simplify) || work.graph.irreducible {
        return;
    }
    loops::find_effects(work.graph, &mut work.room.effects);
    work.known.forget_flow();
    let mut out = Simplifier::new(work.graph, work.known, work.environment, work.options.mode);
    let mut nodes = std::mem::take(&mut work.room.nodes);
    let mut reshaped = false;
    for position in 0..out.graph.order.len() {
        let block = out.graph.order[position];
        let graph = &*out.graph;
        if position != 0 && graph[block].predecessors.iter().all(|&from| graph[from].position as usize >= position) {
            out.graph.keep_only_successor(block, BlockId::NONE);
            continue;
        }
        let is_header = graph[block].loop_header == block;
        out.enter(block, if is_header { work.room.effects[block.index()] } else { Effects::NONE });
        for index in 0..out.graph[block].phis.len() {
            let phi = out.graph[block].phis[index];
            match out.graph.sole_input(phi) {
                Some(value) => out.graph.replace(phi, value),
                None if !is_header => out.derive_phi_fact(phi),
                None => {}
            }
        }
        std::mem::swap(&mut nodes, &mut out.graph[block].nodes);
        let successors = out.graph[block].successors.len();
        for node in nodes.drain(..) {
            if !visit(&mut out, node) {
                break;
            }
        }
        reshaped |= out.graph[block].successors.len() != successors;
    }
    work.room.nodes = nodes;
    if reshaped { clean::reshape(work) } else { clean::sweep(work.graph) }
}

/// Lists the node again unless it is needless. Answers whether control gets past it.
fn visit(out: &mut Simplifier, node: NodeId) -> bool {
    out.graph.resolve_inputs(node);
    let crate::Node { op, ty, site, .. } = out.graph[node];
    let (block, inputs) = (out.block, SmallVec::<[NodeId; 8]>::from_slice(out.graph.inputs(node)));
    out.site = site;
    let rewrite = |out: &mut Simplifier, op, inputs: &[NodeId]| {
        out.graph[node].op = op;
        out.graph.set_inputs(node, inputs);
        out.graph[block].nodes.push(node);
    };
    match op {
        Op::Guard { test, reason } => match out.decide_as(Condition::of(test, &inputs), true) {
            Decision::Known(true) => out.graph.meter.count("guard removed"),
            Decision::Known(false) => {
                rewrite(out, Op::Deoptimize(reason), &[]);
                out.graph.keep_only_successor(block, BlockId::NONE);
                return false;
            }
            Decision::Ask(simpler, truth) => {
                let condition = if truth { simpler } else { Condition::of(test, &inputs) };
                rewrite(out, Op::Guard { test: condition.test, reason }, &condition.operands());
                out.assume(condition, true);
            }
        },
        Op::If(test) => match out.decide(Condition::of(test, &inputs)) {
            Decision::Known(answer) => {
                out.graph.meter.count("branch decided");
                rewrite(out, Op::Goto, &[]);
                out.graph.keep_only_successor(block, out.graph[block].successors[usize::from(!answer)]);
            }
            Decision::Ask(simpler, truth) => {
                rewrite(out, Op::If(simpler.test), &simpler.operands());
                if !truth {
                    out.graph[block].successors.reverse();
                }
            }
        },
        Op::Switch { .. } if out.graph.as_const(inputs[0]).is_some() => {
            let case = out.graph.cases(node).iter().find(|case| Some(case.key.into()) == out.graph.as_const(inputs[0]));
            let taken = out.graph[block].successors[case.map_or(0, |case| case.successor as usize)];
            rewrite(out, Op::Goto, &[]);
            out.graph.keep_only_successor(block, taken);
        }
        _ => match out.fold(op, ty, &inputs) {
            Some(_) if ty == Type::Void => {}
            Some(value) => {
                out.graph.meter.count("node replaced");
                out.graph.replace(node, value);
            }
            None => {
                out.graph[block].nodes.push(node);
                out.record(node);
            }
        },
    }
    true
}
