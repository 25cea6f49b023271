//! Basic blocks.
//!
//! A block ends at a branch and at each edge of a handler's range, so all its instructions have the same handlers.
//! It does not end at an instruction that may throw.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{CATCH_ANY, Code, Handler};

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub start: u32,
    pub end: u32,
    /// In `Blocks::edges`, the successors are at `edges[0]..edges[1]` and the handlers at `edges[1]..edges[2]`.
    edges: [u32; 3],
}

impl Block {
    #[inline]
    pub fn insns(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A method's blocks, numbered in code order. Reuse one to avoid allocating.
#[derive(Default, Debug)]
pub struct Blocks {
    blocks: Vec<Block>,
    block_of: Vec<u32>,
    edges: Vec<u32>,
    has_backward_edge: bool,
}

impl Blocks {
    pub fn compute(&mut self, code: &Code<'_>) {
        self.split(code);
        self.connect(code);
    }

    fn split(&mut self, code: &Code<'_>) {
        // Until it is numbered, `block_of` marks the instructions that start a block.
        let starts = &mut self.block_of;
        starts.clear();
        starts.resize(code.insns.len() + 1, 0);
        starts[code.insns.len()] = 1;
        for (index, insn) in code.insns.iter().enumerate().filter(|(_, insn)| insn.ends_block()) {
            starts[index + 1] = 1;
            insn.targets(code).for_each(|target| starts[target as usize] = 1);
        }
        for edge in code.handlers.iter().flat_map(|handler| [handler.start, handler.end, handler.target]) {
            starts[edge as usize] = 1;
        }
        self.blocks.clear();
        let mut start = 0;
        for end in 1..starts.len() as u32 {
            starts[end as usize - 1] = self.blocks.len() as u32;
            if starts[end as usize] != 0 {
                self.blocks.push(Block { start, end, edges: [0; 3] });
                start = end;
            }
        }
    }

    fn connect(&mut self, code: &Code<'_>) {
        self.edges.clear();
        self.has_backward_edge = false;
        // Where there are many handlers, whole runs of them are passed over by the range that they span.
        const RUN: usize = 32;
        let span = |run: &[Handler]| {
            run.iter().fold(run[0].start..run[0].end, |all, one| all.start.min(one.start)..all.end.max(one.end))
        };
        let spans: SmallVec<[Range<u32>; 4]> = code.handlers.chunks(RUN).map(span).collect();
        for (number, block) in (0..).zip(&mut self.blocks) {
            let insns = &code.insns[block.insns()];
            let last = insns[insns.len() - 1];
            block.edges[0] = self.edges.len() as u32;
            if last.falls_through() {
                self.edges.push(number + 1);
            }
            for target in last.targets(code) {
                self.has_backward_edge |= target < block.end;
                self.edges.push(self.block_of[target as usize]);
            }
            block.edges[1] = self.edges.len() as u32;
            if !code.handlers.is_empty() && insns.iter().any(|insn| insn.can_throw()) {
                let runs = (0..)
                    .step_by(RUN)
                    .zip(code.handlers.chunks(RUN))
                    .zip(&spans)
                    .filter(|(_, span)| span.contains(&block.start));
                for (index, handler) in runs.flat_map(|((first, run), _)| (first..).zip(run)) {
                    if (handler.start..handler.end).contains(&block.start) {
                        self.has_backward_edge |= handler.target < block.end;
                        self.edges.push(index);
                        if handler.class == CATCH_ANY {
                            break;
                        }
                    }
                }
            }
            block.edges[2] = self.edges.len() as u32;
        }
    }

    #[inline]
    pub fn all(&self) -> &[Block] {
        &self.blocks
    }

    /// The number of the block that holds an instruction.
    #[inline]
    pub fn block_of(&self, insn: u32) -> u32 {
        self.block_of[insn as usize]
    }

    /// The blocks that follow when nothing is thrown: the next one if control falls through, then those of the last
    /// instruction's [`targets`](crate::Insn::targets). A block may appear twice.
    #[inline]
    pub fn successors(&self, block: u32) -> &[u32] {
        let [start, end, _] = self.blocks[block as usize].edges;
        &self.edges[start as usize..end as usize]
    }

    /// The indexes in [`Code::handlers`] of those that the block can reach, in the order in which they are tried.
    #[inline]
    pub fn handlers(&self, block: u32) -> &[u32] {
        let [_, start, end] = self.blocks[block as usize].edges;
        &self.edges[start as usize..end as usize]
    }

    /// The blocks that start the block's [`handlers`](Blocks::handlers).
    #[inline]
    pub fn handler_blocks(&self, code: &Code<'_>, block: u32) -> impl Iterator<Item = u32> + Clone {
        self.handlers(block).iter().map(|&index| self.block_of(code.handlers[index as usize].target))
    }

    /// Whether a branch or an exception may lead to the same block or an earlier one.
    #[inline]
    pub fn has_backward_edge(&self) -> bool {
        self.has_backward_edge
    }
}
