//! The shape of the control flow: order, dominators and loops.

use crate::{BlockId, Graph, Loop, Op};

const UNSEEN: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Room {
    /// A block, and how many of its successors have been visited.
    stack: Vec<(BlockId, u32)>,
    work: Vec<BlockId>,
    /// By header.
    loops: Vec<Nest>,
}

#[derive(Clone, Copy, Default)]
struct Nest {
    parent: BlockId,
    /// An enclosing loop, as far out as has been found.
    outermost: BlockId,
    size: u32,
    /// The position that its next block gets.
    cursor: u32,
}

/// Drops unreachable blocks, and fills in `order`, `loops` and each block's place in them.
pub(crate) fn analyze(graph: &mut Graph, room: &mut Room) {
    let has_cycle = reverse_post_order(graph, room);
    find_dominators(graph, has_cycle);
    graph.loops.clear();
    graph.irreducible = false;
    if has_cycle {
        find_loops(graph, room);
        gather_loops(graph, room);
    }
}

/// The successor to visit after `visited` others. The last to be visited comes first in the order.
fn next_successor(graph: &Graph, block: BlockId, visited: usize) -> Option<BlockId> {
    match graph[block].successors[..] {
        [a, b] if graph[a].probability <= graph[b].probability => [a, b].get(visited).copied(),
        ref all => all.len().checked_sub(visited + 1).map(|index| all[index]),
    }
}

/// Answers whether there is a cycle.
fn reverse_post_order(graph: &mut Graph, room: &mut Room) -> bool {
    const OPEN: u32 = 0;
    const CLOSED: u32 = 1;
    let all = (0..graph.block_count() as u32).map(BlockId);
    all.clone().for_each(|block| graph[block].position = UNSEEN);
    graph.order.clear();
    graph[Graph::ENTRY].position = OPEN;
    room.stack.push((Graph::ENTRY, 0));
    let mut has_cycle = false;
    while let Some((block, visited)) = room.stack.last_mut() {
        let Some(next) = next_successor(graph, *block, *visited as usize) else {
            graph[*block].position = CLOSED;
            graph.order.push(*block);
            room.stack.pop();
            continue;
        };
        *visited += 1;
        has_cycle |= graph[next].position == OPEN;
        if graph[next].position == UNSEEN {
            graph[next].position = OPEN;
            room.stack.push((next, 0));
        }
    }
    graph.order.reverse();
    for block in all {
        if graph[block].position == UNSEEN && !graph[block].successors.is_empty() {
            graph.keep_only_successor(block, BlockId::NONE);
        }
    }
    for position in 0..graph.order.len() {
        let block = graph.order[position];
        let block = &mut graph[block];
        (block.position, block.loop_depth) = (position as u32, 0);
        (block.dominator, block.loop_header) = (BlockId::NONE, BlockId::NONE);
    }
    has_cycle
}

fn find_dominators(graph: &mut Graph, has_cycle: bool) {
    graph[Graph::ENTRY].depth = 0;
    loop {
        let mut changed = false;
        for position in 1..graph.order.len() {
            let block = graph.order[position];
            let is_known = |&from: &BlockId| from == Graph::ENTRY || graph[from].dominator != BlockId::NONE;
            let common = graph[block].predecessors.iter().copied().filter(is_known).reduce(|mut a, mut b| {
                while a != b {
                    let later = if graph[a].position > graph[b].position { &mut a } else { &mut b };
                    *later = graph[*later].dominator;
                }
                a
            });
            let dominator = common.expect("a predecessor comes earlier");
            changed |= graph[block].dominator != dominator;
            (graph[block].dominator, graph[block].depth) = (dominator, graph[dominator].depth + 1);
        }
        if !changed || !has_cycle {
            break;
        }
    }
}

/// Walks back from each loop's latches, inner loops first, passing over a finished loop in one step.
fn find_loops(graph: &mut Graph, room: &mut Room) {
    let Room { work, loops, .. } = room;
    loops.clear();
    loops.resize(graph.block_count(), Nest::default());
    for position in (0..graph.order.len()).rev() {
        let header = graph.order[position];
        for index in 0..graph[header].predecessors.len() {
            let from = graph[header].predecessors[index];
            if (graph[from].position as usize) < position {
                continue;
            } else if graph.dominates(header, from) {
                work.push(from);
            } else {
                graph.irreducible = true;
            }
        }
        if work.is_empty() {
            continue;
        }
        graph[header].loop_header = header;
        let mut size = 1;
        while let Some(block) = work.pop() {
            let Some(inner) = graph[block].loop_header.some() else {
                graph[block].loop_header = header;
                size += 1;
                work.extend(&graph[block].predecessors);
                continue;
            };
            let mut outer = inner;
            while let Some(next) = loops[outer.index()].outermost.some() {
                outer = next;
            }
            if outer != header {
                (loops[outer.index()].parent, loops[outer.index()].outermost) = (header, header);
                size += loops[outer.index()].size;
                work.extend(&graph[outer].predecessors);
            }
            if inner != header {
                loops[inner.index()].outermost = header;
            }
        }
        loops[header.index()].size = size;
    }
}

/// Moves the blocks of each loop up behind its header.
fn gather_loops(graph: &mut Graph, room: &mut Room) {
    let Room { work, loops, .. } = room;
    work.extend(&graph.order);
    let mut outside = 0;
    for block in work.drain(..) {
        let is_header = graph[block].loop_header == block;
        let nest = loops[block.index()];
        let (parent, size) = if is_header { (nest.parent, nest.size) } else { (graph[block].loop_header, 1) };
        let cursor = parent.some().map_or(&mut outside, |parent| &mut loops[parent.index()].cursor);
        let position = std::mem::replace(cursor, *cursor + size);
        graph[block].position = position;
        graph[block].loop_depth = parent.some().map_or(0, |parent| graph[parent].loop_depth) + u32::from(is_header);
        graph.order[position as usize] = block;
        if is_header {
            loops[block.index()].cursor = position + 1;
            graph.loops.push(Loop { header: block, start: position, end: position + size });
        }
    }
    graph.loops.sort_unstable_by_key(|found| found.start);
}

/// While a block ends in a plain jump to one that nothing else reaches, joins the two.
pub(crate) fn join_successors(graph: &mut Graph, block: BlockId, keeps_landings: bool) {
    while let [next] = graph[block].successors[..]
        && graph[next].predecessors.len() == 1
        && next != block
        && graph[graph.terminator(block)].op == Op::Goto
    {
        let is_landing = matches!(graph[graph[block].nodes[0]].op, Op::Catch { .. });
        if keeps_landings && is_landing && graph[graph[next].nodes[0]].op != Op::Goto {
            break;
        }
        graph.retain_phis(next, |graph, phi| {
            if graph[phi].op == Op::Phi {
                graph.replace(phi, graph.input(phi, 0));
            }
            false
        });
        graph[block].nodes.pop();
        graph[next].predecessors.clear();
        graph.move_nodes(next, 0, block);
        graph.move_successors(next, block);
    }
}
