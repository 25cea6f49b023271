//! The order in which blocks are emitted.
//!
//! Empty blocks are jumped over. The others are joined into chains along their most frequent edges, as Pettis and
//! Hansen do, so that likely paths fall through and a loop ends with its test. Rare chains go last.

use super::lowering::Lir;
use crate::regalloc::{Allocation, Function, NONE, refill};

/// A loop is aligned if its back edges run this often for each entry of the method.
const ALIGNED_FREQUENCY: f32 = 8.0;
/// Falling through saves a whole instruction where there is no other way to go.
const JUMP_WEIGHT: f32 = 1.25;
/// A chain that runs less often than this, for each entry of the method, is rare.
const RARE: f32 = 0.02;

#[derive(Clone, Copy)]
struct Edge {
    weight: f32,
    from: u32,
    to: u32,
}

#[derive(Clone, Copy)]
struct Link {
    next: u32,
    has_previous: bool,
    /// For a block at one end of its chain, the block at the other.
    other_end: u32,
}

#[derive(Default)]
pub struct Layout {
    /// The blocks that have code.
    pub order: Vec<u32>,
    /// For each block, the one that a jump to it really goes to.
    pub destinations: Vec<u32>,
    /// For each block, the index of its first move and of its first snapshot.
    pub starts: Vec<(u32, u32)>,
    /// For each block, how much more often it is jumped back to than fallen into.
    repeats: Vec<f32>,
    edges: Vec<Edge>,
    links: Vec<Link>,
    places: Vec<u32>,
}

impl Layout {
    pub fn arrange(&mut self, lir: &Lir, allocation: &Allocation) {
        self.skip_empty_blocks(lir, allocation);
        self.find_edges(&lir.function);
        self.join_chains(lir.function.blocks.len());
        self.order_chains(&lir.function);
        self.find_repeats();
    }

    pub fn starts_hot_loop(&self, block: u32) -> bool {
        self.repeats[block as usize] >= ALIGNED_FREQUENCY
    }

    fn skip_empty_blocks(&mut self, lir: &Lir, allocation: &Allocation) {
        let function = &lir.function;
        self.starts.clear();
        self.destinations.clear();
        let (mut moves, mut snapshots) = (0, 0);
        for (index, block) in function.blocks.iter().enumerate() {
            self.starts.push((moves as u32, snapshots as u32));
            let own_moves = allocation.moves[moves..].iter().take_while(|next| next.before < block.insts.end).count();
            moves += own_moves;
            snapshots +=
                allocation.snapshots[snapshots..].iter().take_while(|next| next.inst < block.insts.end).count();
            let is_skipped = own_moves == 0 && lir.insts[block.insts.start as usize].is_jump() && index != 0;
            self.destinations.push(if is_skipped { function.successors_of(block)[0] } else { index as u32 });
        }
        for start in (0..function.blocks.len()).rev() {
            // A chain of empty blocks ends somewhere, or else goes round.
            let mut end = start;
            for _ in 0..function.blocks.len() {
                if self.destinations[end] as usize == end {
                    break;
                }
                end = self.destinations[end] as usize;
            }
            self.destinations[end] = end as u32;
            self.destinations[start] = end as u32;
        }
    }

    fn find_edges(&mut self, function: &Function) {
        self.edges.clear();
        for (from, block) in
            (0..).zip(&function.blocks).filter(|&(index, _)| self.destinations[index as usize] == index)
        {
            let successors = function.successors_of(block);
            let is_jump = successors.len() == 1
                || successors.last().is_some_and(|&last| function.blocks[last as usize].is_landing);
            for &successor in successors {
                let target = &function.blocks[successor as usize];
                let weight = if is_jump { block.frequency * JUMP_WEIGHT } else { target.frequency };
                if !target.is_landing {
                    self.edges.push(Edge { weight, from, to: self.destinations[successor as usize] });
                }
            }
        }
        // Positive floats are ordered as their bits are.
        self.edges.sort_unstable_by_key(|edge| u64::from(!edge.weight.to_bits()) << 32 | u64::from(edge.to));
    }

    fn join_chains(&mut self, count: usize) {
        let links = &mut self.links;
        links.clear();
        links.extend((0..count as u32).map(|block| Link { next: NONE, has_previous: false, other_end: block }));
        for &Edge { from, to, .. } in &self.edges {
            let (tail, head) = (links[from as usize], links[to as usize]);
            if tail.next == NONE && !head.has_previous && tail.other_end != to {
                links[from as usize].next = to;
                links[to as usize].has_previous = true;
                links[tail.other_end as usize].other_end = head.other_end;
                links[head.other_end as usize].other_end = tail.other_end;
            }
        }
    }

    fn order_chains(&mut self, function: &Function) {
        let links = &self.links;
        let chain = |head: u32| {
            std::iter::successors(Some(head), |&block| Some(links[block as usize].next).filter(|&next| next != NONE))
        };
        self.order.clear();
        for wants_rare in [false, true] {
            for (head, _) in (0..)
                .zip(links)
                .filter(|&(block, link)| !link.has_previous && self.destinations[block as usize] == block)
            {
                if chain(head).all(|block| function.blocks[block as usize].frequency < RARE && block != 0) == wants_rare
                {
                    self.order.extend(chain(head));
                }
            }
        }
    }

    fn find_repeats(&mut self) {
        refill(&mut self.places, self.links.len(), 0);
        refill(&mut self.repeats, self.links.len(), 0.0);
        (0..).zip(&self.order).for_each(|(place, &block)| self.places[block as usize] = place);
        for &Edge { weight, from, to } in &self.edges {
            let (source, target) = (self.places[from as usize], self.places[to as usize]);
            if source >= target {
                self.repeats[to as usize] += weight;
            } else if source + 1 == target {
                // The padding would be executed.
                self.repeats[to as usize] -= 4.0 * weight;
            }
        }
    }
}
