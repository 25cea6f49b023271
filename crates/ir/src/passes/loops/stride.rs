//! Runs most iterations of a simple counted loop several at a time, in front of it. The loop itself does the rest.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::counted::{Counted, step_of};
use super::vectorize;
use crate::passes::{Work, clean, frequency};
use crate::{Binary, BlockId, Cond, Graph, Loop, NodeId, Op, Site, Test, Unary};

/// Bodies of at most this many nodes are repeated four times, and those of twice as many twice.
const TINY_BODY: usize = 7;
/// The iterations for each entry, per copy or lane, below which the extra loop costs more than it saves.
const WORTHWHILE: f32 = 2.0;

/// A loop that tests its counter, and then does straight work that cannot leave it.
pub(super) struct Simple<'a> {
    pub graph: &'a mut Graph,
    pub body: Loop,
    pub counted: Counted,
    pub nodes: SmallVec<[NodeId; 32]>,
    site: Site,
}

impl<'a> Simple<'a> {
    fn find(graph: &'a mut Graph, body: Loop, may_poll: bool) -> Option<Simple<'a>> {
        let counted = (body.end - body.start <= 2).then(|| Counted::find(graph, body))??;
        let all = graph.order[body.positions()].iter().flat_map(|&block| &graph[block].nodes).copied();
        let mut all = all.skip(usize::from(may_poll && body.poll(graph).is_some()));
        (all.next() == Some(counted.test) && !counted.tests_next && counted.step.abs().count_ones() == 1)
            .then_some(())?;
        let nodes: SmallVec<[NodeId; 32]> = all.filter(|&node| graph[node].op != Op::Goto).collect();
        let is_plain = |&node: &NodeId| {
            let op = graph[node].op;
            matches!(op, Op::ArrayStore(_) | Op::PutField(_) | Op::PutStatic(_))
                || (clean::is_removable(op) && !op.is_safepoint())
        };
        let site = graph[counted.test].site;
        nodes.iter().all(is_plain).then_some(Simple { graph, body, counted, nodes, site })
    }

    pub fn is_worth(&self, width: u32) -> bool {
        let (header, entry) = (&self.graph[self.body.header], &self.graph[self.body.entry(self.graph)]);
        !header.cold && header.frequency >= entry.frequency * WORTHWHILE * width.min(8) as f32
    }

    pub fn add(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.body.add_in_front(self.graph, op, ty, inputs, self.site)
    }

    pub fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        self.add(Op::Binary(op), self.graph[a].ty, &[a, b])
    }

    pub fn literal(&mut self, op: Binary, a: NodeId, b: i64) -> NodeId {
        if matches!((op, b), (Binary::Add | Binary::Ushr, 0) | (Binary::Mul, 1)) {
            return a;
        }
        let b = self.graph.constant(if op == Binary::Ushr { Type::Int } else { self.graph[a].ty }, b);
        self.binary(op, a, b)
    }

    /// How many iterations are sure to run, rounded down to a multiple of `width`. A loop that walks an array ends
    /// long before its counter could wrap round.
    pub fn iterations(&mut self, width: u32) -> NodeId {
        let Counted { counter, limit, step, .. } = self.counted;
        let [first, limit] =
            [self.graph.input(counter, 0), limit].map(|end| self.add(Op::Unary(Unary::Convert), Type::Long, &[end]));
        let distance =
            if step > 0 { self.binary(Binary::Sub, limit, first) } else { self.binary(Binary::Sub, first, limit) };
        let distance = self.literal(Binary::Add, distance, (self.counted.slack() == 0).into());
        let distance = self.literal(Binary::Max, distance, 0);
        let distance = self.literal(Binary::Min, distance, i32::MAX.into());
        let distance = self.add(Op::Unary(Unary::Convert), Type::Int, &[distance]);
        let count = self.literal(Binary::Ushr, distance, step.abs().ilog2().into());
        self.literal(Binary::And, count, -i64::from(width))
    }

    /// A stepping phi's value after so many iterations.
    pub fn after(&mut self, phi: NodeId, iterations: NodeId) -> NodeId {
        let moved = self.literal(Binary::Mul, iterations, step_of(self.graph, self.body, phi).expect("it steps"));
        let first = self.graph.input(phi, 0);
        if self.graph.as_const(first) == Some(0) { moved } else { self.binary(Binary::Add, first, moved) }
    }

    /// A loop that only steps its variables starts at their last values.
    fn skip_ahead(&mut self) -> bool {
        let (graph, body) = (&*self.graph, self.body);
        let only_steps = graph[body.header].phis.iter().all(|&phi| step_of(graph, body, phi).is_some());
        if !only_steps || !self.nodes.iter().all(|&node| matches!(graph[node].op, Op::Binary(Binary::Add))) {
            return false;
        }
        let iterations = self.iterations(1);
        for phi in self.graph[body.header].phis.clone() {
            self.graph.inputs_mut(phi)[0] = self.after(phi, iterations);
        }
        self.leave_few_iterations(1);
        true
    }

    fn unroll(&mut self) -> bool {
        let copies = if self.nodes.len() <= TINY_BODY { 4 } else { 2 };
        if self.nodes.len() > 2 * TINY_BODY || !self.is_worth(copies) {
            return false;
        }
        let iterations = self.iterations(copies);
        let end = self.after(self.counted.counter, iterations);
        let (graph, old, site) = (&mut *self.graph, self.body.header, self.site);
        let entry = self.body.entry(graph);
        let (header, passes) = (graph.add_block(), graph[old].frequency / graph[entry].frequency / copies as f32);
        graph[entry].successors.clear();
        graph.add_edge(entry, header);
        let phis = graph[old].phis.clone();
        let new_phis: Vec<NodeId> = phis.iter().map(|&phi| graph.add_phi(header, &[graph.input(phi, 0); 2])).collect();
        let counter = new_phis[phis.iter().position(|&phi| phi == self.counted.counter).expect("it is the header's")];
        graph.append(header, Op::If(Test::Compare(Cond::Ne)), Type::Void, &[counter, end], site);
        let (work, done) =
            (graph.add_arm(header, passes / (passes + 1.0)), graph.add_arm(header, 1.0 / (passes + 1.0)));
        let mut values = new_phis.clone();
        for _ in 0..copies {
            let mut copied: Vec<(NodeId, NodeId)> = phis.iter().copied().zip(values).collect();
            let copy_of = |copied: &[(NodeId, NodeId)], value| {
                copied.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
            };
            for &node in &self.nodes {
                let inputs: SmallVec<[NodeId; 4]> =
                    graph.inputs(node).iter().map(|&input| copy_of(&copied, input)).collect();
                copied.push((node, copy(graph, work, node, inputs)));
            }
            values = phis.iter().map(|&phi| copy_of(&copied, graph.input(phi, 1))).collect();
        }
        graph.goto(work, header, site);
        graph.append(done, Op::Goto, Type::Void, &[], site);
        graph[done].successors.push(old);
        graph[old].predecessors[0] = done;
        for ((old_phi, new_phi), next) in phis.into_iter().zip(new_phis).zip(values) {
            (graph.inputs_mut(old_phi)[0], graph.inputs_mut(new_phi)[1]) = (new_phi, next);
        }
        self.leave_few_iterations(copies);
        true
    }

    pub fn leave_few_iterations(&mut self, width: u32) {
        if let [a, b] = self.graph[self.body.header].successors[..] {
            let (stays, leaves) = if self.body.holds(self.graph, a) { (a, b) } else { (b, a) };
            let chance = 2.0 / (width as f32 + 1.0);
            (self.graph[stays].probability, self.graph[leaves].probability) = (1.0 - chance.min(0.4), chance.min(0.4));
        }
    }
}

/// Appends a copy of a node. Constants added one after the other are summed, so that they can go into addresses.
fn copy(graph: &mut Graph, block: BlockId, node: NodeId, mut inputs: SmallVec<[NodeId; 4]>) -> NodeId {
    let crate::Node { op, ty, site, .. } = graph[node];
    let addend = |graph: &Graph, op, inputs: &[NodeId]| {
        (op == Op::Binary(Binary::Add) && ty == Type::Int).then(|| graph.as_const(inputs[1]))?
    };
    if let Some(second) = addend(graph, op, &inputs)
        && let Some(first) = addend(graph, graph[inputs[0]].op, graph.inputs(inputs[0]))
    {
        (inputs[0], inputs[1]) = (graph.input(inputs[0], 0), graph.constant(ty, first + second));
    }
    graph.append(block, op, ty, &inputs, site)
}

fn for_each_simple_loop(work: &mut Work, may_poll: bool, mut change: impl FnMut(&mut Simple) -> bool) {
    if work.graph.loops.is_empty() || work.graph.irreducible {
        return;
    }
    frequency::estimate(work);
    let mut changed = false;
    for index in 0..work.graph.loops.len() {
        let body = work.graph.loops[index];
        let outcome = Simple::find(work.graph, body, may_poll).map(|mut simple| change(&mut simple));
        work.graph.meter.count(match outcome {
            Some(true) => "loop changed",
            Some(false) => "body unsuitable, or few iterations",
            None => "loop not simple",
        });
        changed |= outcome == Some(true);
    }
    if changed {
        clean::reshape(work);
        work.has_dead_code = true;
    }
}

pub(crate) fn skip_empty(work: &mut Work) {
    for_each_simple_loop(work, true, |simple| simple.skip_ahead());
}

pub(crate) fn vectorize(work: &mut Work) {
    if work.environment.supports(Op::VectorLoop(0)) {
        for_each_simple_loop(work, false, vectorize::attempt);
    }
}

pub(crate) fn unroll(work: &mut Work) {
    let follows_vectors = |simple: &Simple| {
        let mut before = simple.graph[simple.body.entry(simple.graph)].nodes.iter();
        before.any(|&node| matches!(simple.graph[node].op, Op::VectorLoop(_)))
    };
    for_each_simple_loop(work, false, |simple| !follows_vectors(simple) && simple.unroll());
}
