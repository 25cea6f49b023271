//! Gives each group a register in a frame of a given size.

use super::sets::{self, Set};
use super::{Allocator, CONSTANT_SCRATCH, Full, LOW};
use crate::backend::lir::{Lir, NONE, Var, constant_size};
use crate::backend::quirks::Quirks;
use dexel_dexfile::Opcode;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// The code units of a move between a low and a high register.
pub const MOVE_SIZE: u32 = 2;

impl Allocator {
    pub(super) fn try_frame(&mut self, lir: &Lir, quirks: Quirks, frame: u32, ins: u32) -> Result<(), Full> {
        (self.frame, self.first_argument) = (frame, frame - ins);
        self.taken.clear();
        self.taken.resize(frame as usize * self.stride, 0);
        self.residents.fill(NONE);
        self.operand_temporaries.resize(lir.operands.len(), NONE);
        self.result_temporaries.resize(lir.ops.len(), NONE);
        self.groups.iter_mut().for_each(|group| group.register = NONE);
        if frame > LOW {
            self.weigh(lir);
        }
        if frame > 256 {
            self.take_positions(CONSTANT_SCRATCH, 2, 0..=2 * lir.ops.len() as u32 - 1);
        }
        for parameter in 0..lir.parameter_count {
            self.place(parameter as Var, self.first_argument + self.groups[parameter].arrival);
        }
        self.place_ranges(lir)?;

        let mut queue = std::mem::take(&mut self.queue);
        queue.clear();
        let is_waiting = |var: &Var| {
            let group = &self.groups[*var as usize];
            !self.live[*var as usize].is_empty() && (group.register == NONE || group.register >= LOW)
        };
        queue.extend((0..self.groups.len() as Var).filter(is_waiting));
        if frame > LOW {
            let density = |var: Var| {
                (u64::from(self.gain(var)) << 20)
                    / u64::from(self.sets.size(self.live[var as usize]) * self.groups[var as usize].words + 8)
            };
            queue.sort_by_cached_key(|&var| Reverse(density(var)));
        } else if !lir.constants.is_empty() {
            queue.sort_by_key(|&var| self.groups[var as usize].is_constant);
        }
        let outcome = queue.iter().try_for_each(|&var| self.assign(lir, quirks, var));
        self.queue = queue;
        outcome.and_then(|()| self.order_copies(lir))
    }

    fn weigh(&mut self, lir: &Lir) {
        self.groups.iter_mut().for_each(|group| group.weight = 0);
        let mut add = |var: Var, weight: u32| {
            let leader = self.groups[var as usize].leader;
            self.groups[leader as usize].weight += weight + (u32::from(lir.variable(var).stays_put) << 16);
        };
        for op in &lir.ops {
            let shorter_form = u32::from(op.is_binary() || op.opcode == Opcode::MOVE);
            for &var in lir.operands_of(op) {
                let variable = lir.variable(var);
                let weight = if op.operand_limit() < LOW { MOVE_SIZE } else { shorter_form };
                add(var, variable.constant().map_or(weight, |bits| constant_size(variable.kind, bits) as u32));
            }
            if op.result != NONE && op.result_limit() < LOW {
                add(op.result, MOVE_SIZE);
            }
        }
        for &(to, from) in &lir.copies {
            if self.groups[to as usize].leader != self.groups[from as usize].leader {
                for var in [to, from] {
                    let leader = self.groups[var as usize].leader;
                    self.groups[leader as usize].weight += 1;
                }
            }
        }
    }

    /// What a low register saves, less the move that gets a parameter there or the load of a constant.
    pub(super) fn gain(&self, leader: Var) -> u32 {
        let group = &self.groups[leader as usize];
        group.weight.saturating_sub(if group.arrival != NONE { MOVE_SIZE } else { group.is_constant.into() })
    }

    fn assign(&mut self, lir: &Lir, quirks: Quirks, leader: Var) -> Result<(), Full> {
        let group = self.groups[leader as usize];
        // What is in a range already would lose as much as it gains.
        let wants_low = group.register == NONE || group.arrival != NONE && self.gain(leader) > 0;
        // From the top down, so that dead parameters' registers are used before the frame grows.
        let low = (0..=LOW - group.words).rev();
        match wants_low.then(|| self.first_free(leader, low)).flatten() {
            Some(register) => {
                self.place(leader, register);
                Ok(())
            }
            None => self.spill(lir, quirks, leader),
        }
    }

    #[inline]
    pub(super) fn first_free(&self, leader: Var, mut candidates: impl Iterator<Item = u32>) -> Option<u32> {
        let (set, words) = (self.live[leader as usize], self.groups[leader as usize].words);
        if let ([wanted], 1) = (self.sets.get(set), words) {
            let column = &self.taken[set.words().start..];
            return candidates.find(|&register| column[register as usize * self.stride] & wanted == 0);
        }
        candidates.find(|&register| self.is_free(register, set) && (words == 1 || self.is_free(register + 1, set)))
    }

    #[inline]
    fn is_free(&self, register: u32, set: Set) -> bool {
        self.taken[register as usize * self.stride..][set.words()]
            .iter()
            .zip(self.sets.get(set))
            .all(|(taken, wanted)| taken & wanted == 0)
    }

    pub(super) fn is_taken(&self, register: u32, position: u32) -> bool {
        sets::contains(&self.taken[register as usize * self.stride..], position)
    }

    pub(super) fn take_positions(&mut self, register: u32, words: u32, positions: RangeInclusive<u32>) {
        for register in register..register + words {
            sets::insert(&mut self.taken[register as usize * self.stride..], positions.clone());
        }
    }

    /// Takes the group's positions in its register if they are free, and frees them if they are taken.
    #[inline]
    pub(super) fn toggle(&mut self, leader: Var) {
        let (set, group) = (self.live[leader as usize], &self.groups[leader as usize]);
        if let ([wanted], 1) = (self.sets.get(set), group.words) {
            return self.taken[group.register as usize * self.stride + set.words().start] ^= wanted;
        }
        for register in group.register..group.register + group.words {
            let taken = &mut self.taken[register as usize * self.stride..][set.words()];
            taken.iter_mut().zip(self.sets.get(set)).for_each(|(taken, wanted)| *taken ^= wanted);
        }
    }

    #[inline]
    pub(super) fn place(&mut self, leader: Var, register: u32) {
        self.groups[leader as usize].register = register;
        self.toggle(leader);
        if let Some(first) = self.residents.get_mut(register as usize) {
            self.groups[leader as usize].next_resident = std::mem::replace(first, leader);
        }
    }
}
