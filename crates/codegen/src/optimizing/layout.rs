//! The order in which blocks are emitted: empty ones are jumped over, and loops are turned to end with their test.

use super::lowering::Lir;
use crate::regalloc::{Allocation, Function, NONE, refill};

/// A loop is aligned if it runs this often for each entry of the method.
const ALIGNED_FREQUENCY: f32 = 4.0;

#[derive(Default)]
pub struct Layout {
    /// The blocks that have code.
    pub order: Vec<u32>,
    /// For each block, the one that a jump to it really goes to.
    pub destinations: Vec<u32>,
    /// For each block, how hot a loop starts with it: 0 for none, 1 for one with inner loops, 2 for an innermost.
    pub loop_tops: Vec<u8>,
    /// For each block, the index of its first move and of its first snapshot.
    pub starts: Vec<(u32, u32)>,
}

impl Layout {
    pub fn arrange(&mut self, lir: &Lir, allocation: &Allocation) {
        let function = &lir.function;
        let count = function.blocks.len();
        self.starts.clear();
        self.destinations.clear();
        let (mut moves, mut snapshots) = (0, 0);
        for (index, block) in function.blocks.iter().enumerate() {
            self.starts.push((moves as u32, snapshots as u32));
            let own_moves = allocation.moves[moves..].iter().take_while(|next| next.before < block.insts.end).count();
            moves += own_moves;
            snapshots +=
                allocation.snapshots[snapshots..].iter().take_while(|next| next.inst < block.insts.end).count();
            let is_empty = own_moves == 0 && lir.insts[block.insts.start as usize].is_jump();
            // Every cycle has a block that is kept, since a loop has a header or, if irregular, a poll.
            let is_skipped = is_empty && block.loop_end == 0 && index != 0;
            self.destinations.push(if is_skipped { function.successors_of(block)[0] } else { index as u32 });
        }
        for index in (0..count).rev() {
            self.shorten(index as u32);
        }
        self.order.clear();
        self.order.extend(0..count as u32);
        refill(&mut self.loop_tops, count, 0);
        // Inner loops first: turning one keeps its blocks together and within the outer loop.
        let mut next_header = NONE;
        for (header, block) in function.blocks.iter().enumerate().rev().filter(|(_, block)| block.loop_end != 0) {
            self.rotate(function, header, block.loop_end as usize);
            let has_code = |&&other: &&u32| self.destinations[other as usize] == other;
            let top = self.order[header..].iter().find(has_code).expect("a header has code");
            if block.frequency >= ALIGNED_FREQUENCY {
                let rank = &mut self.loop_tops[*top as usize];
                *rank = (*rank).max(1 + u8::from(next_header >= block.loop_end));
            }
            next_header = header as u32;
        }
        self.order.retain(|&block| self.destinations[block as usize] == block);
    }

    /// Follows a chain of empty blocks to its end, or once round if it has none.
    fn shorten(&mut self, start: u32) {
        let mut end = start;
        for _ in 0..self.destinations.len() {
            if self.destinations[end as usize] == end {
                break;
            }
            end = self.destinations[end as usize];
        }
        self.destinations[end as usize] = end;
        self.destinations[start as usize] = end;
    }

    /// Puts last the block whose exit is taken most, so that each iteration takes one branch and no jump.
    fn rotate(&mut self, function: &Function, header: usize, end: usize) {
        let last = &function.blocks[self.order[end - 1] as usize];
        if header == 0 || function.successors_of(last) != [header as u32] {
            return;
        }
        let mut best = (0.0, end - 1);
        let mut index = header;
        while index < end - 1 {
            let block = &function.blocks[index];
            if index != header && block.loop_end != 0 {
                index = block.loop_end as usize;
                continue;
            }
            if let [first, second] = *function.successors_of(block) {
                let (inside, outside) = (first.min(second) as usize, first.max(second) as usize);
                let frequency = function.blocks[outside].frequency;
                let runs_always = block.frequency >= function.blocks[header].frequency * 0.7;
                if inside == index + 1 && outside >= end && runs_always && frequency >= best.0 {
                    best = (frequency, index);
                }
            }
            index += 1;
        }
        self.order[header..end].rotate_left((best.1 + 1 - header) % (end - header));
    }
}
