//! Removes branches whose arms do nothing, and turns those that only choose a value into selections.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Work, clean};
use crate::{Binary, BlockId, Cond, Graph, NodeId, Op, Test, Unary};

/// A branch that goes one way less often than this is predicted well enough to keep.
const PREDICTABLE: f32 = 0.12;
/// Nodes of the arms, and selections, that may run in place of a branch.
const MOST_WORK: usize = 5;

pub(crate) fn run(work: &mut Work) {
    let (jit, graph) = (work.is_jit(), &mut *work.graph);
    let mut changed = false;
    for position in (0..graph.order.len()).rev() {
        let block = graph.order[position];
        if let [yes, no] = graph[block].successors[..]
            && let Op::If(test) = graph[graph.terminator(block)].op
            && let [merge] = graph[yes].successors[..]
            && graph[no].successors[..] == [merge]
            && graph[merge].position > graph[block].position
        {
            changed |= convert(graph, block, test, merge, jit);
        }
    }
    if changed {
        clean::reshape(work);
        work.has_dead_code = true;
    }
}

fn is_cheap(graph: &Graph, node: NodeId) -> bool {
    match graph[node].op {
        Op::Binary(op) => !matches!(op, Binary::Div | Binary::Rem | Binary::CompareLow | Binary::CompareHigh),
        Op::Unary(op) => op != Unary::Sqrt && graph[node].ty == graph[graph.input(node, 0)].ty,
        op => matches!(op, Op::Select(_) | Op::Bool(Test::Compare(_))),
    }
}

/// An operation that gives `yes` if the test holds and `no` if not, and whether it is as cheap as a sure branch.
fn selection(
    graph: &Graph,
    test: Test,
    operands: &[NodeId],
    [yes, no]: [NodeId; 2],
) -> Option<(Op, SmallVec<[NodeId; 4]>, bool)> {
    let (ty, constants) = (graph[yes].ty, [yes, no].map(|value| graph.as_const(value)));
    if ty == Type::Int && constants == [Some(1), Some(0)] {
        return Some((Op::Bool(test), operands.into(), true));
    }
    let (Test::Compare(cond), &[a, b]) = (test, operands) else { return None };
    let is_less = matches!(cond, Cond::Lt | Cond::Le);
    Some(match ty {
        Type::Float | Type::Double => return None,
        Type::Int if constants == [Some(0), Some(1)] => {
            (Op::Bool(Test::Compare(cond.negated(graph[a].ty))), operands.into(), true)
        }
        _ if (is_less || matches!(cond, Cond::Gt | Cond::Ge)) && ([yes, no] == [a, b] || [yes, no] == [b, a]) => {
            (Op::Binary(if is_less == (yes == a) { Binary::Min } else { Binary::Max }), operands.into(), true)
        }
        _ => (Op::Select(cond), [a, b, yes, no].into(), false),
    })
}

fn convert(graph: &mut Graph, block: BlockId, test: Test, merge: BlockId, jit: bool) -> bool {
    let (arms, branch) = ([0, 1].map(|index| graph[block].successors[index]), graph.terminator(block));
    let mut cost = graph[arms[0]].nodes.len() + graph[arms[1]].nodes.len() - 2;
    let is_plain = |&node: &NodeId| graph[node].op == Op::Goto || (jit && is_cheap(graph, node));
    if cost > MOST_WORK || !arms.iter().all(|&arm| graph[arm].nodes.iter().all(is_plain)) {
        return false;
    }
    let places =
        arms.map(|arm| graph[merge].predecessors.iter().position(|&from| from == arm).expect("it leads there"));
    let (mut selections, mut is_free) = (SmallVec::<[_; 2]>::new(), cost == 0);
    for &phi in &graph[merge].phis {
        let values = places.map(|place| graph.resolve(graph.input(phi, place)));
        if values[0] != values[1] {
            let Some((op, inputs, is_cheap)) = selection(graph, test, graph.inputs(branch), values).filter(|_| jit)
            else {
                return false;
            };
            (cost, is_free) = (cost + 1, is_free && is_cheap);
            selections.push((phi, op, inputs));
        }
    }
    if cost > MOST_WORK || (!is_free && graph[arms[0]].probability.min(graph[arms[1]].probability) < PREDICTABLE) {
        graph.meter.count("predictable or costly");
        return false;
    }
    graph.meter.count("branch removed");
    graph[block].nodes.pop();
    for arm in arms {
        graph[arm].nodes.pop();
        graph.move_nodes(arm, 0, block);
        graph[arm].successors.clear();
    }
    let site = graph[branch].site;
    for (phi, op, inputs) in selections {
        graph.inputs_mut(phi)[places[0]] = graph.append(block, op, graph[phi].ty, &inputs, site);
    }
    graph[merge].predecessors[places[0]] = block;
    graph.remove_predecessor(merge, arms[1]);
    graph.append(block, Op::Goto, Type::Void, &[], site);
    graph[block].successors = SmallVec::from_slice(&[merge]);
    // So that an enclosing branch finds one block in this arm. Joining more would move a long tail again and again.
    if graph[merge].nodes.len() <= MOST_WORK
        && matches!(graph[merge].successors[..], [next] if graph[next].predecessors.len() > 1)
    {
        super::order::join_successors(graph, block, !jit);
    }
    true
}
