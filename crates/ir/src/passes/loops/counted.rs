//! Recognizes loops that step an `int` towards a limit.

use dexel_bytecode::Type;

use crate::{Binary, Cond, Graph, Loop, NodeId, Op, Reason, Test};

/// Larger steps are not worth the care that their overflow needs.
const LONGEST_STEP: i64 = 1 << 16;

/// A loop that goes round only while `counter cond limit`, or the same of the counter's next value.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub counter: NodeId,
    pub step: i64,
    /// `Lt` or `Le` going up, `Gt` or `Ge` going down, or `Ne` with a step of one.
    pub cond: Cond,
    pub limit: NodeId,
    pub tests_next: bool,
    /// The branch or guard that makes the test.
    pub test: NodeId,
}

/// The constant that a phi of the header gains in each iteration.
pub(super) fn step_of(graph: &Graph, body: Loop, phi: NodeId) -> Option<i64> {
    if graph[phi].op != Op::Phi || graph[phi].block != body.header || graph[phi].ty != Type::Int {
        return None;
    }
    let next = graph.input(phi, 1);
    let is_sum = graph[next].op == Op::Binary(Binary::Add) && graph.input(next, 0) == phi;
    is_sum.then(|| graph.as_const(graph.input(next, 1)))?.filter(|step| (1..=LONGEST_STEP).contains(&step.abs()))
}

impl Counted {
    /// Takes the first test that fits.
    pub fn find(graph: &Graph, body: Loop) -> Option<Counted> {
        let own_blocks = body.spine(graph).filter(|&block| graph[block].loop_header == body.header);
        own_blocks
            .filter_map(|block| graph[block].nodes.iter().find_map(|&node| Counted::from_test(graph, body, node)))
            .last()
    }

    fn from_test(graph: &Graph, body: Loop, test: NodeId) -> Option<Counted> {
        let cond = match graph[test].op {
            // An exit that has not been taken yet.
            Op::Guard { test: Test::Compare(cond), reason: Reason::Unreached } => cond,
            Op::If(Test::Compare(cond)) => {
                match [0, 1].map(|arm| body.holds(graph, graph[graph[test].block].successors[arm])) {
                    [true, false] => cond,
                    [false, true] => cond.negated(Type::Int),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let (a, b) = (graph.input(test, 0), graph.input(test, 1));
        let (tested, cond, limit) = if body.is_invariant(graph, b) { (a, cond, b) } else { (b, cond.swapped(), a) };
        let tests_next = graph[tested].op == Op::Binary(Binary::Add);
        let counter = if tests_next { graph.input(tested, 0) } else { tested };
        let step = step_of(graph, body, counter)?;
        let approaches = match cond {
            Cond::Lt | Cond::Le => step > 0,
            Cond::Gt | Cond::Ge => step < 0,
            _ => cond == Cond::Ne && step.abs() == 1 && !tests_next,
        };
        let fits = approaches && body.is_invariant(graph, limit) && (!tests_next || graph.input(counter, 1) == tested);
        fits.then_some(Counted { counter, step, cond, limit, tests_next, test })
    }

    /// What to add to the limit for the furthest value that passes the test.
    pub fn slack(self) -> i64 {
        if matches!(self.cond, Cond::Le | Cond::Ge) { 0 } else { -self.step.signum() }
    }
}
