//! Removes loads of what a register holds already, and copies a long constant from a register that has it.

use super::emit::move_insn;
use super::{Insn, Machine};
use crate::backend::lir::{Kind, NONE};
use crate::backend::quirks::Quirks;
use dexel_dexfile::{Flow, Opcode};

/// What a register holds: a word of a constant with a tag, or a number that stands for some other value.
type Value = u64;

const UNKNOWN: Value = 0;
const NARROW: Value = 1 << 32;
const LOW_HALF: Value = 2 << 32;
const HIGH_HALF: Value = 3 << 32;

impl Machine {
    /// Tells whether a block became empty.
    pub(super) fn remove_reloads(&mut self, quirks: Quirks, register_count: u16) -> bool {
        let width = usize::from(register_count.min(64));
        // For each block: what all the edges so far agree on, and how many those are.
        let (mut states, mut arrivals) = (std::mem::take(&mut self.values), std::mem::take(&mut self.labels));
        states.resize(self.blocks.len() * width, UNKNOWN);
        arrivals.clear();
        arrivals.resize(self.blocks.len(), 0);
        let (mut tracker, mut has_emptied) = (Tracker { held: [UNKNOWN; 64], width, last_number: 0, quirks }, false);
        for &label in &self.order {
            let block = self.blocks[label as usize];
            match arrivals[label as usize] == block.entries {
                true => tracker.held[..width].copy_from_slice(&states[label as usize * width..][..width]),
                false => tracker.held[..width].fill(UNKNOWN),
            }
            let mut end = block.insns.start as usize;
            for at in block.insns.range() {
                if let Some(insn) = tracker.visit(self.insns[at]) {
                    self.insns[end] = insn;
                    end += 1;
                }
            }
            self.blocks[label as usize].insns.end = end as u32;
            has_emptied |= end == block.insns.start as usize && !block.insns.is_empty();
            let branches =
                if matches!(self.flow(label), Flow::Branch | Flow::Switch) { self.targets_of(label) } else { &[] };
            for &successor in branches.iter().chain((block.next != NONE).then_some(&block.next)) {
                let state = &mut states[successor as usize * width..][..width];
                arrivals[successor as usize] += 1;
                if arrivals[successor as usize] == 1 {
                    state.copy_from_slice(&tracker.held[..width]);
                } else {
                    state
                        .iter_mut()
                        .zip(&tracker.held)
                        .filter(|(known, held)| known != held)
                        .for_each(|(known, _)| *known = UNKNOWN);
                }
            }
        }
        (self.values, self.labels) = (states, arrivals);
        has_emptied
    }
}

struct Tracker {
    held: [Value; 64],
    width: usize,
    last_number: Value,
    quirks: Quirks,
}

impl Tracker {
    /// What remains of the instruction.
    #[inline]
    fn visit(&mut self, insn: Insn) -> Option<Insn> {
        let [to, from, ..] = insn.instruction.registers.map(usize::from);
        if !(insn.is_move() || insn.is_constant()) || to.max(from) > 62 {
            let mut written = insn.writes;
            while written != 0 {
                self.held[written.trailing_zeros() as usize] = UNKNOWN;
                written &= written - 1;
            }
            return Some(insn);
        }
        let (words, bits) = (insn.writes.count_ones() as usize, insn.instruction.literal as u64);
        let value = if insn.is_move() {
            for held in self.held[from..from + words].iter_mut().filter(|held| **held == UNKNOWN) {
                self.last_number += 1;
                *held = self.last_number;
            }
            [self.held[from], self.held[from + 1]]
        } else if insn.opcode() >= Opcode::CONST_WIDE_16 {
            [LOW_HALF | bits & 0xffff_ffff, HIGH_HALF | bits >> 32]
        } else {
            [NARROW | bits & 0xffff_ffff, UNKNOWN]
        };
        let value = &value[..words];
        if self.held[to..to + words] == *value {
            return None;
        }
        let may_move = insn.is_constant() && insn.size() > 1 && (words == 2 || !self.quirks.faulty_constant_move);
        let holder = may_move.then(|| self.held[..self.width].windows(words).position(|held| held == value)).flatten();
        self.held[to..to + words].copy_from_slice(value);
        let copy = holder.map(|from| {
            move_insn(if words == 2 { Kind::Wide } else { Kind::Narrow }, to as u16, from as u16, insn.source)
        });
        // Zero may stand for null, which needs another kind of move.
        Some(copy.filter(|copy| copy.size() < insn.size() && (words == 2 || bits != 0)).unwrap_or(insn))
    }
}
