//! Moves what a loop does not change in front of it, guards included.
//!
//! A moved guard may fail where the loop would never have reached it. It then resumes the interpreter at the start of
//! the loop, and that loop is compiled again without guards of that kind.
//!
//! Loads have no edge to the checks that make them safe. But all that is known of an object comes from tests of that
//! object, so a load can move unless a test of some unchanging object stays behind and dominates it.

use dexel_bytecode::Type;

use super::counted::Counted;
use super::ranges;
use crate::passes::{Work, frequency};
use crate::simplify::{Effects, is_numbered};
use crate::{Binary, BlockId, Cond, Environment, Graph, Loop, NodeId, Op, Reason, Site, StateId, Test};

/// What runs in less than this share of the iterations stays where it is.
const WORTHWHILE: f32 = 0.1;

/// A loop with more levels inside it is left alone: little is gained that far out, and each level would move all that
/// came from those within.
const TALLEST_NEST: u32 = 4;

/// Makes guards in front of one loop.
pub(super) struct Front<'a> {
    pub graph: &'a mut Graph,
    pub body: Loop,
    pub site: Site,
    environment: &'a dyn Environment,
    poll: Option<NodeId>,
    state: StateId,
}

impl Front<'_> {
    pub fn may_guard(&self, reason: Reason) -> bool {
        self.poll.is_some() && !self.environment.has_failed(self.site, reason)
    }

    /// The poll's state, as it is on entry.
    fn state(&mut self) -> StateId {
        if let (StateId::NONE, Some(poll)) = (self.state, self.poll) {
            let header = self.body.header;
            self.state = self.graph.map_state(self.graph[poll].state, &mut |graph, value| {
                if graph[value].op == Op::Phi && graph[value].block == header { graph.input(value, 0) } else { value }
            });
        }
        self.state
    }

    pub fn add(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.body.add_in_front(self.graph, op, ty, inputs, self.site)
    }

    pub fn guard(&mut self, test: Test, operands: &[NodeId], reason: Reason) {
        let guard = self.add(Op::Guard { test, reason }, Type::Void, operands);
        self.graph[guard].state = self.state();
    }
}

pub(crate) fn run(work: &mut Work) {
    if work.graph.loops.is_empty() || work.graph.irreducible {
        return;
    }
    frequency::estimate(work);
    super::find_effects(work.graph, &mut work.room.effects);
    let (graph, places) = (&mut *work.graph, &mut work.room.places);
    places.clear();
    places.resize(graph.block_count(), Place::default());
    for index in (0..graph.loops.len()).rev() {
        let body = graph.loops[index];
        let height = places[body.header.index()].height;
        if let Some(outer) = graph[body.entry(graph)].loop_header.some() {
            places[outer.index()].height = places[outer.index()].height.max(height + 1);
        }
        if height > TALLEST_NEST {
            graph.meter.count("nest too tall");
            continue;
        }
        let poll = body.poll(graph);
        let site = graph[poll.unwrap_or(graph.terminator(body.header))].site;
        body.spine(graph).for_each(|block| places[block.index()].spine_of = body.header);
        let mut front = Front { graph, body, site, environment: work.environment, poll, state: StateId::NONE };
        hoist(&mut front, places, work.room.effects[body.header.index()]);
        if let Some(counted) = Counted::find(front.graph, body) {
            ranges::remove_checks(&mut front, counted, places);
        } else {
            front.graph.meter.count("loop not counted");
        }
    }
    work.may_simplify = true;
}

/// What is known of a block within the loop at hand.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// The last loop found to pass it in every iteration.
    pub(super) spine_of: BlockId,
    /// A test of an unchanging object has been passed by its end.
    is_tested: bool,
    /// For a header, the levels of loops inside its own.
    height: u32,
}

/// Whether a block is the loop's own and runs often enough for a move to pay.
pub(super) fn is_busy(graph: &Graph, body: Loop, block: BlockId) -> bool {
    graph[block].loop_header == body.header && graph[block].frequency >= WORTHWHILE * graph[body.header].frequency
}

fn tests_unchanging_object(graph: &Graph, body: Loop, node: NodeId) -> bool {
    let is_subject = |&input: &NodeId| graph[input].ty == Type::Ref && !graph[input].op.is_floating();
    graph[node].op.test().is_some_and(|test| test != Test::Storable)
        && graph.inputs(node).iter().all(|&input| body.is_invariant(graph, input))
        && graph.inputs(node).iter().any(is_subject)
}

fn hoist(front: &mut Front, places: &mut [Place], effects: Effects) {
    let body = front.body;
    for position in body.positions() {
        let graph = &*front.graph;
        let (block, dominator) = (graph.order[position], graph[graph.order[position]].dominator);
        // An inner loop's exits are examined like any arm; a merge of two arms has passed no test.
        let follows_test = || {
            graph[block].predecessors.len() == 1 && tests_unchanging_object(graph, body, graph.terminator(dominator))
        };
        let mut is_tested = block != body.header && (places[dominator.index()].is_tested || follows_test());
        let is_busy = is_busy(graph, body, block);
        let reason = if places[block.index()].spine_of == body.header { Reason::LoopCheck } else { Reason::LoopGuess };
        let mut nodes = std::mem::take(&mut front.graph[block].nodes);
        nodes.retain(|&node| {
            if !front.graph.inputs(node).iter().all(|&input| body.is_invariant(front.graph, input)) {
                return true;
            }
            let moved = is_busy && try_to_move(front, node, effects, is_tested, reason);
            if moved {
                front.graph.meter.count("node moved");
            }
            let is_guard = matches!(front.graph[node].op, Op::Guard { .. });
            is_tested |= !moved && is_guard && tests_unchanging_object(front.graph, body, node);
            !moved
        });
        front.graph[block].nodes = nodes;
        places[block.index()].is_tested = is_tested;
    }
}

/// All the node's inputs are invariant.
fn try_to_move(front: &mut Front, node: NodeId, effects: Effects, is_tested: bool, reason: Reason) -> bool {
    let (graph, op) = (&*front.graph, front.graph[node].op);
    let is_unchanged = !effects.overlaps(Effects::read_by(op));
    let can_move = match op {
        Op::Binary(Binary::Div | Binary::Rem) => matches!(graph[node].ty, Type::Float | Type::Double),
        Op::Unary(_) | Op::Binary(_) | Op::MulAdd => true,
        Op::GetStatic(access) => !access.volatile && is_unchanged,
        _ if is_tested => false,
        Op::GetField(access) => !access.volatile && (access.immutable || is_unchanged),
        Op::ArrayLoad(_) => is_unchanged && front.may_guard(reason),
        Op::Guard { .. } => front.may_guard(reason),
        // Zero is no class, and only a test of the word rules that out.
        Op::ClassWord(_) | Op::Initialize(_) | Op::Bool(Test::Subclass) => false,
        _ => is_numbered(op),
    };
    if !can_move {
        return false;
    }
    let inputs = smallvec::SmallVec::<[NodeId; 2]>::from_slice(graph.inputs(node));
    if let Op::Guard { test, .. } = op {
        front.guard(test, &inputs, reason);
        return true;
    } else if let Op::ArrayLoad(_) = op {
        // Its own check may have followed from a test of the loop's counter.
        let length = front.add(Op::ArrayLength, Type::Int, &inputs[..1]);
        front.guard(Test::Compare(Cond::Below), &[inputs[1], length], reason);
    }
    front.body.move_in_front(front.graph, node);
    true
}
