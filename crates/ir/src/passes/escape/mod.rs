//! Partial escape analysis: an object that stays in sight is replaced by its fields, and one that escapes only on
//! rare paths is allocated there.
//!
//! It works in layers. Being stored in another object counts as escaping, but once the outer object is gone so is the
//! store, and the next round can take the inner one.

mod choose;
mod merges;
mod rewrite;

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Work, clean, frequency, resimplify};
use crate::{BlockId, Graph, NodeId, Op};

const MOST_ROUNDS: usize = 5;

/// A field or element that the code uses.
#[derive(Clone, Copy)]
struct Part {
    /// As in a frame state.
    position: u32,
    ty: Type,
    /// Any store into it, as a pattern for others.
    store: Option<Op>,
    /// The positions of the first and last blocks that store into it.
    stored_in: (u32, u32),
}

/// An allocation that may go, or a phi of such.
struct Candidate {
    node: NodeId,
    /// What makes such an object.
    op: Op,
    length: Option<u32>,
    /// By position.
    parts: SmallVec<[Part; 4]>,
    is_locked: bool,
    /// Uses that need the object itself, in order.
    escapes: SmallVec<[NodeId; 2]>,
    /// All its uses but for frame states.
    uses: SmallVec<[NodeId; 8]>,
    /// The nodes in front of which it is made after all, with their states.
    made_at: SmallVec<[NodeId; 2]>,
    /// The blocks at whose ends it goes into a phi.
    merged_from: SmallVec<[BlockId; 2]>,
    is_rejected: bool,
}

impl Candidate {
    fn new(node: NodeId, op: Op, length: Option<u32>, parts: SmallVec<[Part; 4]>) -> Candidate {
        let (escapes, uses, made_at, merged_from) = Default::default();
        Candidate { node, op, length, parts, is_locked: false, escapes, uses, made_at, merged_from, is_rejected: false }
    }

    /// Adds the part if it is new.
    fn part(&mut self, position: u32, ty: Type) -> &mut Part {
        let index = self.parts.binary_search_by_key(&position, |part| part.position).unwrap_or_else(|index| {
            self.parts.insert(index, Part { position, ty, store: None, stored_in: (u32::MAX, 0) });
            index
        });
        self.is_rejected |= self.parts[index].ty != ty;
        &mut self.parts[index]
    }
}

#[derive(Default)]
pub(crate) struct Room {
    candidates: Vec<Candidate>,
    /// By node: its index among the candidates, plus one.
    index: Vec<u8>,
    /// By block.
    marks: Vec<u32>,
    /// For each block, the values of all the candidates' parts at its end.
    values: Vec<NodeId>,
    /// By state: the candidates that it and its parents hold.
    held: Vec<Option<u64>>,
}

impl Room {
    fn add(&mut self, graph: &Graph, candidate: Candidate) {
        if let Ok(number) = u8::try_from(self.candidates.len() + 1) {
            self.index.resize(graph.node_count(), 0);
            self.index[candidate.node.index()] = number;
            self.candidates.push(candidate);
        }
    }

    #[inline]
    fn candidate(&self, node: NodeId) -> Option<usize> {
        usize::from(*self.index.get(node.index())?).checked_sub(1)
    }
}

/// The part of its first input that a node loads or stores.
fn part_used(graph: &Graph, node: NodeId, length: Option<u32>) -> Option<(u32, Type)> {
    match (graph[node].op, length) {
        (Op::GetField(access) | Op::PutField(access), None) => Some((access.offset, access.ty)),
        (Op::ArrayLoad(ty) | Op::ArrayStore(ty), Some(length)) => {
            let index = u32::try_from(graph.as_const(graph.input(node, 1))?).ok()?;
            (index < length).then_some((index, ty))
        }
        _ => None,
    }
}

pub(crate) fn run(work: &mut Work) {
    if !work.options.escape_analysis || !work.options.eliminate_allocations || work.graph.irreducible {
        return;
    }
    // What a round allocates has already been found to escape.
    let original = work.graph.node_count();
    for _ in 0..MOST_ROUNDS {
        let mut found = choose::find_candidates(work, original);
        // The builder knew nothing of a loop's phi when it made the checks of it.
        if work.may_simplify
            && work.room.escape.candidates.iter().any(|candidate| work.graph[candidate.node].op == Op::Phi)
        {
            resimplify::run(work);
            found = choose::find_candidates(work, original);
        }
        if !found {
            work.room.escape.candidates.iter().for_each(|_| work.graph.meter.count("object escapes"));
            return;
        }
        frequency::estimate(work);
        let considered = work.room.escape.candidates.len();
        let has_more_layers = choose::keep_replaceable(work);
        (work.room.escape.candidates.len()..considered).for_each(|_| work.graph.meter.count("object escapes"));
        for candidate in &work.room.escape.candidates {
            work.graph.meter.count(if candidate.made_at.is_empty() {
                "object replaced"
            } else {
                "allocation moved to a rare path"
            });
        }
        if work.room.escape.candidates.is_empty() {
            return;
        }
        rewrite::run(work);
        clean::sweep(work.graph);
        work.may_simplify = true;
        if !has_more_layers {
            return;
        }
        resimplify::run(work);
    }
}
