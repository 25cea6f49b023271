//! Replaces a check in every iteration of a counted loop by checks of the first and last values, in front of it.
//!
//! The two ends are worked out as `long`, so nothing wraps, and compared as signed numbers, so that a loop that does
//! not run at all usually passes too.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::counted::{Counted, step_of};
use super::hoist::{Front, Place, is_busy};
use crate::{Binary, Cond, Graph, Loop, NodeId, Op, Reason, Test, Unary};

const LARGEST_SCALE: i64 = 1 << 20;
const MOST_TERMS: usize = 4;

/// `scale * factor * phi + terms + constant`, where only the phi changes, by a constant step.
#[derive(Default)]
pub(super) struct Linear {
    pub phi: NodeId,
    pub scale: i64,
    pub factor: Option<NodeId>,
    /// Each with its own scale.
    pub terms: SmallVec<[(NodeId, i64); MOST_TERMS]>,
    pub constant: i64,
}

impl Linear {
    pub fn of(graph: &Graph, body: Loop, value: NodeId) -> Option<Linear> {
        let mut linear = Linear::default();
        linear.add(graph, body, value, 1, 0)?;
        linear.phi.some().map(|_| linear)
    }

    fn add(&mut self, graph: &Graph, body: Loop, value: NodeId, scale: i64, depth: usize) -> Option<()> {
        (scale.abs() <= LARGEST_SCALE && depth <= 2 * MOST_TERMS).then_some(())?;
        let has_phi = self.phi != NodeId::NONE;
        let mut add = |value, scale| self.add(graph, body, value, scale, depth + 1);
        match (graph[value].op, graph.inputs(value)) {
            (Op::Const(constant), _) => self.constant += scale * constant,
            _ if body.is_invariant(graph, value) => {
                (self.terms.len() < MOST_TERMS).then(|| self.terms.push((value, scale)))?
            }
            (Op::Phi, _) if !has_phi => (self.phi, self.scale) = (step_of(graph, body, value).map(|_| value)?, scale),
            (Op::Binary(Binary::Add), &[a, b]) => add(a, scale).and(add(b, scale))?,
            (Op::Binary(Binary::Sub), &[a, b]) => add(a, scale).and(add(b, -scale))?,
            (Op::Binary(Binary::Shl), &[a, b]) => {
                add(a, scale << graph.as_const(b).filter(|count| (0..20).contains(count))?)?
            }
            (Op::Binary(Binary::Mul), &[a, b]) if graph.as_const(b).is_some() => add(a, scale * graph.as_const(b)?)?,
            (Op::Binary(Binary::Mul), &[a, b]) if scale.abs() == 1 => {
                let (phi, factor) = if body.is_invariant(graph, b) { (a, b) } else { (b, a) };
                (graph[phi].op == Op::Phi && body.is_invariant(graph, factor)).then(|| add(phi, scale))??;
                self.factor = Some(factor);
            }
            _ => return None,
        }
        Some(())
    }
}

/// A `long` in front of the loop, and a constant that is still to be added to it.
type Sum = (NodeId, i64);

impl Front<'_> {
    fn widened(&mut self, value: NodeId) -> NodeId {
        self.add(Op::Unary(Unary::Convert), Type::Long, &[value])
    }

    fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        self.add(Op::Binary(op), Type::Long, &[a, b])
    }

    fn literal(&mut self, op: Binary, a: NodeId, b: i64) -> NodeId {
        let b = self.graph.constant(Type::Long, b);
        self.binary(op, a, b)
    }

    fn first_value(&mut self, phi: NodeId) -> NodeId {
        self.widened(self.graph.input(phi, 0))
    }

    fn require_at_most(&mut self, (a, more): Sum, (b, less): Sum, reason: Reason) {
        let a = self.literal(Binary::Add, a, more - less);
        self.guard(Test::Compare(Cond::Le), &[a, b], reason);
    }

    fn require_int(&mut self, value: Sum, is_high: bool, reason: Reason) {
        let end = self.graph.constant(Type::Long, if is_high { i32::MAX } else { i32::MIN }.into());
        if is_high {
            self.require_at_most(value, (end, 0), reason)
        } else {
            self.require_at_most((end, 0), value, reason)
        }
    }

    /// The counter's value in the last iteration that passes the test, with guards that it gets there.
    fn last_count(&mut self, counted: Counted, reason: Reason) -> Sum {
        let (first, limit, step) = (self.first_value(counted.counter), self.widened(counted.limit), counted.step);
        if counted.cond == Cond::Ne {
            let (low, high) = if step > 0 { (first, limit) } else { (limit, first) };
            self.require_at_most((low, 0), (high, 0), reason);
        }
        let mut last = (limit, counted.slack());
        if step.abs() != 1 {
            let distance = self.binary(Binary::Sub, limit, first);
            let rounded_up = self.literal(Binary::Add, distance, counted.slack() + step);
            let iterations = self.literal(Binary::Div, rounded_up, step);
            let moved = self.literal(Binary::Mul, iterations, step);
            last = (self.binary(Binary::Add, first, moved), -step);
        }
        if counted.tests_next {
            let end = self.literal(Binary::Add, last.0, last.1);
            last = (self.binary(if step > 0 { Binary::Max } else { Binary::Min }, end, first), 0);
        }
        self.require_int((last.0, last.1 + step), step > 0, reason);
        last
    }

    /// The value that another stepping phi has when the counter has its last.
    fn last_value(&mut self, phi: NodeId, counted: Counted, last: Sum, reason: Reason) -> Sum {
        if phi == counted.counter {
            return last;
        }
        let step = step_of(self.graph, self.body, phi).expect("it is linear");
        let (start, end) = (self.first_value(counted.counter), self.literal(Binary::Add, last.0, last.1));
        let distance = self.binary(Binary::Sub, end, start);
        let steps = self.literal(Binary::Div, distance, counted.step);
        let (first, moved) = (self.first_value(phi), self.literal(Binary::Mul, steps, step));
        let value = (self.binary(Binary::Add, first, moved), 0);
        self.require_int(value, step > 0, reason);
        value
    }

    fn evaluate(&mut self, linear: &Linear, (mut value, mut constant): Sum) -> Sum {
        if let Some(factor) = linear.factor {
            let (whole, factor) =
                (self.literal(Binary::Add, value, std::mem::take(&mut constant)), self.widened(factor));
            value = self.binary(Binary::Mul, whole, factor);
        }
        value = self.literal(Binary::Mul, value, linear.scale);
        for &(term, scale) in &linear.terms {
            let term = self.widened(term);
            let scaled = self.literal(Binary::Mul, term, scale);
            value = self.binary(Binary::Add, value, scaled);
        }
        (value, constant * linear.scale + linear.constant)
    }

    /// Guards that `linear cond bound` holds in every iteration.
    fn require_throughout(&mut self, linear: &Linear, cond: Cond, bound: NodeId, last: Sum, reason: Reason) {
        let zero = (self.graph.constant(Type::Long, 0), 0);
        if let Some(factor) = linear.factor {
            let factor = self.widened(factor);
            self.require_at_most(zero, (factor, 0), reason);
        }
        let first = self.first_value(linear.phi);
        let ends = (self.evaluate(linear, (first, 0)), self.evaluate(linear, last));
        let rises = step_of(self.graph, self.body, linear.phi).is_some_and(|step| step * linear.scale > 0);
        let ((low, high), bound) = (if rises { ends } else { (ends.1, ends.0) }, self.widened(bound));
        match cond {
            Cond::Below => self.require_at_most(zero, low, reason),
            Cond::Lt | Cond::Le => self.require_int(low, false, reason),
            _ => self.require_at_most((bound, (cond == Cond::Gt).into()), low, reason),
        }
        match cond {
            Cond::Gt | Cond::Ge => self.require_int(high, true, reason),
            _ => self.require_at_most(high, (bound, -i64::from(cond != Cond::Le)), reason),
        }
    }
}

/// A guard as a condition on a linear value, against an invariant bound.
fn as_range_check(graph: &Graph, body: Loop, node: NodeId) -> Option<(Linear, Cond, NodeId)> {
    let Op::Guard { test: Test::Compare(cond), .. } = graph[node].op else { return None };
    let (a, b) = (graph.input(node, 0), graph.input(node, 1));
    let (value, cond, bound) = if body.is_invariant(graph, b) { (a, cond, b) } else { (b, cond.swapped(), a) };
    let is_range = matches!(cond, Cond::Below | Cond::Lt | Cond::Le | Cond::Gt | Cond::Ge);
    (is_range && graph[value].ty == Type::Int && body.is_invariant(graph, bound)).then_some(())?;
    Some((Linear::of(graph, body, value)?, cond, bound))
}

pub(super) fn remove_checks(front: &mut Front, counted: Counted, places: &[Place]) {
    let (body, test_block) = (front.body, front.graph[counted.test].block);
    let mut last_count = None;
    for position in body.positions() {
        let block = front.graph.order[position];
        let is_on_spine = places[block.index()].spine_of == body.header;
        let reason = if is_on_spine { Reason::LoopRange } else { Reason::LoopGuess };
        if !is_busy(front.graph, body, block) || !front.may_guard(Reason::LoopRange) || !front.may_guard(reason) {
            continue;
        }
        let mut is_bounded = counted.tests_next || (block != test_block && front.graph.dominates(test_block, block));
        let mut nodes = std::mem::take(&mut front.graph[block].nodes);
        nodes.retain(|&node| {
            is_bounded |= node == counted.test;
            let check = (is_bounded && node != counted.test).then(|| as_range_check(front.graph, body, node));
            let Some((linear, cond, bound)) = check.flatten() else { return true };
            let count = *last_count.get_or_insert_with(|| front.last_count(counted, Reason::LoopRange));
            let last = front.last_value(linear.phi, counted, count, reason);
            front.require_throughout(&linear, cond, bound, last, reason);
            front.graph.meter.count("range check moved");
            false
        });
        front.graph[block].nodes = nodes;
    }
}
