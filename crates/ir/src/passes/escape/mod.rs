//! Partial escape analysis: an object that stays in sight is replaced by its fields, and one that escapes only on
//! rare paths is allocated there.
//!
//! It works in layers. Being stored in another object counts as escaping, but once the outer object is gone so is the
//! store, and the next round can take the inner one.

mod choose;
mod rewrite;

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Work, clean, frequency, resimplify};
use crate::{Graph, NodeId, Op};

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

/// An allocation that may go.
struct Candidate {
    node: NodeId,
    length: Option<u32>,
    parts: SmallVec<[Part; 4]>,
    is_locked: bool,
    /// Uses that need the object itself, in order.
    escapes: SmallVec<[NodeId; 2]>,
    /// All its uses but for frame states.
    uses: SmallVec<[NodeId; 8]>,
    /// The nodes in front of which it is made after all, with their states.
    made_at: SmallVec<[NodeId; 2]>,
    is_rejected: bool,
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
    if !work.options.eliminate_allocations || work.graph.irreducible {
        return;
    }
    // What a round allocates has already been found to escape.
    let original = work.graph.node_count();
    for _ in 0..MOST_ROUNDS {
        if !choose::find_candidates(work, original) {
            return;
        }
        frequency::estimate(work);
        let has_more_layers = choose::keep_replaceable(work);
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
