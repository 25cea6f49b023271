//! Finds the allocations that can go, and the places where the others among them must be made after all.

use smallvec::SmallVec;

use super::{Candidate, Room, merges, part_used};
use crate::passes::Work;
use crate::{BlockId, Graph, NodeId, Op, Resume, Test};

/// As many as a word has bits.
const MOST_CANDIDATES: usize = 64;
const LONGEST_ARRAY: i64 = 32;
const MOST_ESCAPES: usize = 8;
/// Blocks times parts, which bounds the memory of one round.
const MOST_VALUES: usize = 1 << 20;
/// An allocation moves only if the places that need it run at most this share as often.
const WORTHWHILE: f32 = 0.6;

/// Looks at every use of every allocation. Answers whether any might go.
pub(super) fn find_candidates(work: &mut Work, original: usize) -> bool {
    let (graph, room) = (&*work.graph, &mut work.room.escape);
    room.candidates.clear();
    room.index.clear();
    let all_nodes = || graph.order.iter().flat_map(|&block| &graph[block].nodes).copied();
    for node in all_nodes().filter(|node| node.index() < original) {
        let (class, length) = match graph[node].op {
            Op::New(class) | Op::Box { class, .. } => (class, None),
            Op::NewArray { class, .. } => match graph.as_const(graph.input(node, 0)) {
                Some(length @ 0..=LONGEST_ARRAY) => (class, Some(length as u32)),
                _ => continue,
            },
            _ => continue,
        };
        if work.environment.class_info(class).is_plain {
            let mut candidate = Candidate::new(node, graph[node].op, length, SmallVec::new());
            if let Op::Box { ty, .. } = candidate.op {
                candidate.part(work.environment.box_info(class).expect("the builder was given it").value.offset, ty);
            }
            room.add(graph, candidate);
        }
    }
    if room.candidates.is_empty() {
        return false;
    }
    merges::add_candidates(graph, room);
    all_nodes().for_each(|node| note_uses(graph, room, node, work.options.eliminate_locks));
    merges::join(graph, room);
    room.candidates.iter().any(|candidate| !candidate.is_rejected)
}

fn note_uses(graph: &Graph, room: &mut Room, user: NodeId, elides_locks: bool) {
    for (place, &input) in graph.inputs(user).iter().enumerate() {
        let Some(candidate) = room.candidate(input).map(|index| &mut room.candidates[index]) else { continue };
        if candidate.is_rejected {
            continue;
        }
        candidate.uses.push(user);
        // A box may be a shared one, so its identity and its lock are not its own.
        let (op, is_own) = (graph[user].op, !matches!(candidate.op, Op::Box { .. }));
        if let Some((position, ty)) = part_used(graph, user, candidate.length).filter(|_| place == 0) {
            let (part, here) = (candidate.part(position, ty), graph[graph[user].block].position);
            if matches!(op, Op::PutField(_) | Op::ArrayStore(_)) {
                (part.store, part.stored_in) = (Some(op), (part.stored_in.0.min(here), here));
            }
        } else if matches!(op, Op::MonitorEnter | Op::MonitorExit) && elides_locks && is_own {
            candidate.is_locked = true;
        } else if op != Op::KeepAlive && !(is_own && place < 2 && matches!(op.test(), Some(Test::Compare(_)))) {
            candidate.escapes.push(user);
            candidate.is_rejected = graph[user].block == graph[input].block || candidate.escapes.len() > MOST_ESCAPES;
        }
    }
}

/// Leaves just the candidates that will go. Answers whether that may free others.
pub(super) fn keep_replaceable(work: &mut Work) -> bool {
    let (graph, room) = (&*work.graph, &mut work.room.escape);
    let (mut count, mut values) = (0, 0);
    for candidate in &mut room.candidates {
        let size = (candidate.parts.len() + 2) * graph.block_count();
        candidate.is_rejected = candidate.is_rejected
            || count == MOST_CANDIDATES
            || values + size > MOST_VALUES
            || (candidate.is_locked
                && !(candidate.escapes.is_empty() && has_balanced_locks(graph, candidate, &mut room.marks)))
            || !place_allocations(graph, candidate, &mut room.marks)
            || !merges::ends_in_its_phis(graph, candidate, &mut room.marks);
        if !candidate.is_rejected {
            (count, values) = (count + 1, values + size);
        }
    }
    merges::spread_rejection(graph, room);
    let holds_candidate = |&user: &NodeId| {
        let is_store = matches!(graph[user].op, Op::PutField(_) | Op::ArrayStore(_));
        is_store && graph.inputs(user).last().is_some_and(|&value| room.candidate(value).is_some())
    };
    let mut chosen = room.candidates.iter().filter(|candidate| !candidate.is_rejected);
    let has_more_layers =
        count == MOST_CANDIDATES || chosen.any(|candidate| candidate.uses.iter().any(holds_candidate));
    room.candidates.iter().for_each(|candidate| room.index[candidate.node.index()] = 0);
    room.candidates.retain(|candidate| !candidate.is_rejected);
    (1..).zip(&room.candidates).for_each(|(index, candidate)| room.index[candidate.node.index()] = index);
    has_more_layers
}

/// Whether every path brings the same count of the object's locks to each block.
fn has_balanced_locks(graph: &Graph, candidate: &Candidate, depths: &mut Vec<u32>) -> bool {
    const UNSET: u32 = u32::MAX;
    let home = graph[candidate.node].block;
    depths.clear();
    depths.resize(graph.block_count(), UNSET);
    depths[home.index()] = 0;
    let mut uses = candidate.uses.iter().peekable();
    for &block in &graph.order[graph[home].position as usize..] {
        let mut depth = depths[block.index()];
        while let Some(&user) = uses.next_if(|&&user| graph[user].block == block) {
            match graph[user].op {
                Op::MonitorEnter => depth += 1,
                Op::MonitorExit if depth == 0 => return false,
                Op::MonitorExit => depth -= 1,
                _ => {}
            }
        }
        let is_inside = |&&next: &&BlockId| depth != UNSET && next != home && graph.dominates(home, next);
        for next in graph[block].successors.iter().filter(is_inside) {
            if ![UNSET, depth].contains(&std::mem::replace(&mut depths[next.index()], depth)) {
                return false;
            }
        }
    }
    true
}

/// The last node before `user` in its block that has a state for an allocation to use. A guard's will not do: it may
/// be that of another instruction, which would be wrong for an `OutOfMemoryError`.
fn resumable_before(graph: &Graph, user: NodeId) -> Option<NodeId> {
    let is_resumable = |&node: &NodeId| {
        let crate::Node { op, state, .. } = graph[node];
        (op.is_safepoint() || op == Op::Checkpoint) && graph.state(state).resume == Resume::Before
    };
    graph[graph[user].block].nodes.iter().copied().take_while(|&node| node != user).filter(is_resumable).last()
}

/// Finds a rare place to make the object before each escape. After paths with and without it have met, only frame
/// states may name it.
fn place_allocations(graph: &Graph, candidate: &mut Candidate, seen: &mut Vec<u32>) -> bool {
    let home = graph[candidate.node].block;
    let mut frequency = 0.0;
    for &escape in &candidate.escapes {
        let block = graph[escape].block;
        if candidate.made_at.iter().any(|&place| graph.dominates(graph[place].block, block)) {
            continue;
        }
        frequency += graph[block].frequency;
        match resumable_before(graph, escape) {
            Some(place) if frequency <= WORTHWHILE * graph[home].frequency => candidate.made_at.push(place),
            _ => return false,
        }
    }
    candidate.made_at.iter().all(|&place| {
        let start = graph[place].block;
        merges::mark_reachable(graph, &graph[start].successors, home, seen);
        let is_clear = |block: BlockId| seen[block.index()] == 0 || (block != start && graph.dominates(start, block));
        candidate.uses.iter().all(|&user| is_clear(graph[user].block))
            && candidate.merged_from.iter().all(|&from| from != start && seen[from.index()] == 0)
    })
}
