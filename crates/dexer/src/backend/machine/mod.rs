//! Real instructions on real registers, in blocks that have no order yet: the form of the last passes.

mod emit;
mod finish;
mod hoist;
mod layout;
mod locals;
mod reloads;
mod tails;

use super::Subject;
use super::allocate::Allocator;
use super::lir::{Kind, Label, Lir, NONE, Span};
use crate::job::Job;
use dexel_dexfile::model::{Assembler, Code};
use dexel_dexfile::{Flow, Instruction, Opcode};

/// A set of the first 64 registers. No pass moves or removes an instruction that names a higher one.
type Registers = u64;

fn registers(first: u16, words: u32) -> Registers {
    (((1 << words) - 1) as Registers).unbounded_shl(first.into())
}

#[derive(Clone, Copy)]
struct Insn {
    instruction: Instruction,
    /// The `move-result` that follows it.
    result: Option<(Kind, u16)>,
    /// Its block's handlers apply to it.
    covered: bool,
    /// The bytecode instruction that it came from.
    source: u32,
    reads: Registers,
    writes: Registers,
}

impl Insn {
    fn opcode(&self) -> Opcode {
        self.instruction.opcode
    }

    fn is_move(&self) -> bool {
        self.opcode().within(Opcode::MOVE, Opcode::MOVE_OBJECT_16)
    }

    fn is_constant(&self) -> bool {
        self.opcode().within(Opcode::CONST_4, Opcode::CONST_WIDE_HIGH16)
    }

    fn size(&self) -> usize {
        self.opcode().format().units() + usize::from(self.result.is_some())
    }
}

#[derive(Clone, Copy)]
struct Block {
    /// A branch, switch, return or throw comes last; a goto is implied.
    insns: Span,
    /// This and the next two are as in the block of the [`Lir`].
    next: Label,
    targets: Span,
    catches: Option<u32>,
    /// The block that stands for it, or `NONE`.
    replacement: Label,
    /// Its place in a reverse post-order.
    rank: u32,
    /// The bytecode instruction that it starts at.
    source: u32,
    /// How many edges lead to it; zero if it is not reached.
    entries: u32,
}

/// Keep one for each thread.
#[derive(Default)]
pub struct Machine {
    insns: Vec<Insn>,
    blocks: Vec<Block>,
    targets: Vec<Label>,
    /// The blocks that are reached, by rank; after layout, as they are laid out. The entry is first.
    order: Vec<Label>,
    /// Scratch, for one pass at a time.
    labels: Vec<Label>,
    values: Vec<u64>,
    tails: tails::Index,
    placements: Vec<layout::Placement>,
    assembler: Assembler,
}

impl Machine {
    pub fn compile(&mut self, job: &Job<'_>, subject: &Subject<'_>, lir: &mut Lir, allocator: &Allocator) -> Code {
        let may_reload = self.emit(subject, lir, allocator);
        self.assembler.payloads.append(&mut lir.payloads);
        if self.blocks.len() > 1 {
            self.simplify(subject);
            if self.merge_tails(job, subject) {
                self.simplify(subject);
            }
            if !subject.is_debug && self.hoist_loads(subject.quirks) {
                self.simplify(subject);
            }
        }
        if may_reload
            && !subject.is_debug
            && self.remove_reloads(subject.quirks, allocator.register_count())
            && self.blocks.len() > 1
        {
            self.simplify(subject);
        }
        if self.order.len() > 1 {
            self.lay_out();
        }
        self.finish(job, subject, lir, allocator)
    }

    fn insns_of(&self, label: Label) -> &[Insn] {
        &self.insns[self.blocks[label as usize].insns.range()]
    }

    fn targets_of(&self, label: Label) -> &[Label] {
        &self.targets[self.blocks[label as usize].targets.range()]
    }

    fn successors(&self, label: Label) -> impl Iterator<Item = Label> {
        self.targets_of(label)
            .iter()
            .copied()
            .chain(Some(self.blocks[label as usize].next).filter(|&next| next != NONE))
    }

    /// How control leaves the block's last instruction.
    fn flow(&self, label: Label) -> Flow {
        self.insns_of(label).last().map_or(Flow::Next, |last| last.opcode().flow())
    }

    fn resolve(&self, mut label: Label) -> Label {
        while label != NONE && self.blocks[label as usize].replacement != NONE {
            label = self.blocks[label as usize].replacement;
        }
        label
    }

    /// Points the block's edges past replaced blocks. A handler keeps its landing block, which says what it catches.
    fn resolve_edges(&mut self, label: Label) {
        let block = self.blocks[label as usize];
        self.blocks[label as usize].next = self.resolve(block.next);
        if !block.targets.is_empty() && matches!(self.flow(label), Flow::Branch | Flow::Switch) {
            block.targets.range().for_each(|at| self.targets[at] = self.resolve(self.targets[at]));
        }
    }

    /// Skips empty blocks and needless branches, and drops what is no longer reached.
    fn simplify(&mut self, subject: &Subject<'_>) {
        for at in (0..self.order.len()).rev() {
            let label = self.order[at];
            self.resolve_edges(label);
            if self.flow(label) == Flow::Branch
                && self.targets_of(label) == [self.blocks[label as usize].next]
                && !subject.is_debug
            {
                let block = &mut self.blocks[label as usize];
                (block.insns.end, block.targets) = (block.insns.end - 1, Span::default());
            }
            let block = self.blocks[label as usize];
            if block.insns.is_empty() && block.replacement == NONE && block.next != label && at > 0 {
                self.blocks[label as usize].replacement = block.next;
            }
        }
        self.blocks.iter_mut().for_each(|block| block.entries = 0);
        let mut pending = std::mem::take(&mut self.labels);
        pending.clear();
        pending.push(self.order[0]);
        self.blocks[self.order[0] as usize].entries = 1;
        self.order.clear();
        while let Some(label) = pending.pop() {
            self.order.push(label);
            self.resolve_edges(label);
            let block = self.blocks[label as usize];
            for at in block.targets.start..=block.targets.end {
                let successor =
                    if at < block.targets.end { self.resolve(self.targets[at as usize]) } else { block.next };
                if let Some(block) = self.blocks.get_mut(successor as usize) {
                    block.entries += 1;
                    pending.extend((block.entries == 1).then_some(successor));
                }
            }
        }
        self.labels = pending;
        self.order.sort_unstable_by_key(|&label| (self.blocks[label as usize].rank, label));
    }
}
