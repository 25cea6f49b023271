//! Lets blocks that end alike and go to the same place share their common end.
//!
//! Throwing instructions count as alike only on the same line, so that stack traces stay true. A debug build merges
//! only landing blocks.

use super::{Block, Insn, Machine};
use crate::backend::Subject;
use crate::backend::lir::{Label, NONE, Span};
use crate::job::Job;
use dexel_dexfile::model::{FieldId, MethodId};
use dexel_dexfile::{Flow, IndexKind, Instruction, Opcode};
use hashbrown::HashMap;

/// A block's last instruction, that one's line if it matters, and the next block.
type Ending = (Instruction, u32, Label);

/// For each ending, a block that has it.
pub type Index = HashMap<Ending, Label>;

struct Merger<'a, 'job> {
    machine: &'a mut Machine,
    job: &'a Job<'job>,
    subject: &'a Subject<'a>,
}

impl Machine {
    /// Tells whether anything changed.
    pub(super) fn merge_tails(&mut self, job: &Job<'_>, subject: &Subject<'_>) -> bool {
        self.tails.clear();
        let (mut merger, mut changed) = (Merger { machine: self, job, subject }, false);
        // Backwards, so that a block's successors are merged before it is compared.
        for at in (1..merger.machine.order.len()).rev() {
            let label = merger.machine.order[at];
            if !subject.is_debug || merger.machine.blocks[label as usize].catches.is_some() {
                while merger.merge(label) {
                    changed = true;
                }
            }
        }
        changed
    }
}

impl Merger<'_, '_> {
    fn line(&self, insn: &Insn) -> u32 {
        if insn.opcode().can_throw() { self.subject.line(insn.source) } else { 0 }
    }

    fn ending(&self, label: Label) -> Option<Ending> {
        let (machine, block) = (&*self.machine, &self.machine.blocks[label as usize]);
        let last = machine.insns_of(label).last().filter(|_| block.replacement == NONE)?;
        let is_shared_exit = block.next == NONE || machine.blocks[block.next as usize].entries > 1;
        let is_moved_exception = last.opcode() == Opcode::MOVE_EXCEPTION && self.subject.quirks.faulty_shared_catch;
        let line = if is_moved_exception { block.catches.unwrap_or(0) } else { self.line(last) };
        (is_shared_exit && !matches!(last.opcode().flow(), Flow::Branch | Flow::Switch)).then_some((
            last.instruction,
            line,
            block.next,
        ))
    }

    /// Tells whether the block lost its end, so that what is left of it may merge again.
    fn merge(&mut self, label: Label) -> bool {
        self.machine.resolve_edges(label);
        let Some(ending) = self.ending(label) else { return false };
        let other = *self.machine.tails.entry(ending).or_insert(label);
        let count = if other == label { 0 } else { self.common_end(label, other) };
        let (block, kept) = (self.machine.blocks[label as usize], self.machine.blocks[other as usize]);
        let size: usize = self.machine.insns_of(label).iter().rev().take(count).map(Insn::size).sum();
        // Sharing just a return gains nothing by itself, but may let a load be hoisted; it is undone otherwise.
        let is_return = self.machine.flow(label) == Flow::Return;
        let is_whole = count == block.insns.len();
        if count == 0 || !is_whole && (self.subject.is_debug || size == 1 && block.next == NONE && !is_return) {
            return false;
        }
        let shared = if count == kept.insns.len() { other } else { self.split(other, count, ending) };
        let machine = &mut *self.machine;
        machine.blocks[shared as usize].entries += block.entries + 1;
        let block = &mut machine.blocks[label as usize];
        (block.insns.end, block.next, block.targets) = (block.insns.end - count as u32, shared, Span::default());
        if is_whole {
            block.replacement = shared;
        }
        if shared != other
            && let Some(ending) = self.ending(other)
        {
            self.machine.tails.insert(ending, other);
        }
        true
    }

    /// Makes a block of the last `count` instructions.
    fn split(&mut self, label: Label, count: usize, ending: Ending) -> Label {
        let (tail, head) = (self.machine.blocks.len() as Label, &mut self.machine.blocks[label as usize]);
        let insns = Span { start: head.insns.end - count as u32, end: head.insns.end };
        let block = Block { insns, catches: None, entries: 1, ..*head };
        (head.insns.end, head.next, head.targets) = (insns.start, tail, Span::default());
        self.machine.blocks.push(block);
        self.machine.tails.insert(ending, tail);
        tail
    }

    fn common_end(&self, a: Label, b: Label) -> usize {
        let machine = &*self.machine;
        let handler = |&landing: &Label| (machine.blocks[landing as usize].catches, machine.resolve(landing));
        if !machine.targets_of(a).iter().map(handler).eq(machine.targets_of(b).iter().map(handler)) {
            return 0;
        }
        let catches_alike = !self.subject.quirks.faulty_shared_catch
            || machine.blocks[a as usize].catches == machine.blocks[b as usize].catches;
        let is_alike = |(a, b): &(&Insn, &Insn)| {
            (a.instruction, a.result, a.covered, self.line(a)) == (b.instruction, b.result, b.covered, self.line(b))
                && (a.opcode() != Opcode::MOVE_EXCEPTION || catches_alike)
                && self.verifies_when_merged(a)
        };
        let count = machine.insns_of(a).iter().rev().zip(machine.insns_of(b).iter().rev()).take_while(is_alike).count();
        // The handlers go with the shared part, so all that they cover must be in it.
        let leaves_covered = |label| machine.insns_of(label).iter().rev().skip(count).any(|insn| insn.covered);
        if leaves_covered(a) || leaves_covered(b) { 0 } else { count }
    }

    /// Where paths meet, the verifier joins the types in each register. That loses too much of arrays, objects under
    /// construction, and locks.
    fn verifies_when_merged(&self, insn: &Insn) -> bool {
        let (items, opcode, index) = (self.job.items, insn.opcode(), insn.instruction.index);
        let has_array = |descriptor: &[u8]| descriptor.windows(2).any(|pair| pair == b"[L");
        let proto_has_array = |method: MethodId| has_array(items.proto(items.method(method).proto).descriptor());
        match opcode.index_kind() {
            IndexKind::Method => {
                let method = items.method(MethodId(index));
                opcode < Opcode::INVOKE_POLYMORPHIC
                    && method.name != self.job.names.constructor
                    && items.descriptor(method.class)[0] != b'['
                    && !proto_has_array(MethodId(index))
            }
            IndexKind::Field => !has_array(items.descriptor(items.field(FieldId(index)).ty)),
            IndexKind::CallSite => false,
            _ => match opcode {
                Opcode::RETURN_OBJECT => {
                    !has_array(items.descriptor(items.proto(items.method(self.subject.method).proto).return_type))
                }
                Opcode::MONITOR_ENTER | Opcode::MONITOR_EXIT | Opcode::ARRAY_LENGTH => false,
                _ => {
                    !opcode.within(Opcode::FILLED_NEW_ARRAY, Opcode::FILL_ARRAY_DATA)
                        && !opcode.within(Opcode::AGET, Opcode::APUT_SHORT)
                }
            },
        }
    }
}
