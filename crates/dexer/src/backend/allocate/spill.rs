//! Groups without a low register: they get a high one, and temporaries where instructions cannot reach that.

use super::coalesce::needs_own_result;
use super::{Allocator, Full, LOW};
use crate::backend::lir::{Lir, NONE, Var};
use crate::backend::quirks::Quirks;
use smallvec::{SmallVec, smallvec};
use std::ops::RangeInclusive;

/// A place where an operation names a group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    leader: Var,
    op: u32,
    /// A position in `Lir::operands`, or `NONE` for the result.
    operand: u32,
}

type Evicted = SmallVec<[Var; 4]>;

impl Allocator {
    /// Also spills the groups that must give way to its temporaries. No group is spilled twice, so this ends.
    pub(super) fn spill(&mut self, lir: &Lir, quirks: Quirks, leader: Var) -> Result<(), Full> {
        if self.mentions.is_empty() {
            self.find_mentions(lir);
        }
        let mut pending: Evicted = smallvec![leader];
        while let Some(leader) = pending.pop() {
            let group = self.groups[leader as usize];
            if group.register == NONE && !group.is_constant {
                let register = self.first_free(leader, LOW..=self.frame - group.words).ok_or(Full)?;
                self.place(leader, register);
            }
            let highest = self.groups[leader as usize].register.saturating_add(group.words - 1);
            let (mut previous, mut last_read) = (NONE, NONE);
            for at in self.mentions.partition_point(|mention| mention.leader < leader)..self.mentions.len() {
                let mention = self.mentions[at];
                if mention.leader != leader {
                    break;
                }
                let (op, is_result) = (&lir.ops[mention.op as usize], mention.operand == NONE);
                // A constant can be loaded straight into a range, or to where it is moved.
                let limit = if is_result { op.result_limit() } else { op.operand_limit() };
                if highest <= limit || limit > 255 && (op.is_range() || !op.is_call() || !group.is_constant) {
                    continue;
                }
                let (read, written) = (2 * mention.op, 2 * mention.op + 1);
                let positions = if needs_own_result(op, quirks) {
                    read..=written
                } else if is_result {
                    written..=written
                } else {
                    read..=read
                };
                if is_result || last_read != mention.op {
                    previous = self.temporary(group.words, positions, previous, &mut pending)?;
                }
                last_read = mention.op;
                *if is_result {
                    &mut self.result_temporaries[mention.op as usize]
                } else {
                    &mut self.operand_temporaries[mention.operand as usize]
                } = previous;
            }
        }
        Ok(())
    }

    fn find_mentions(&mut self, lir: &Lir) {
        for (op, number) in lir.ops.iter().zip(0..) {
            let operands = lir.operands_of(op).iter().copied().zip(op.operands.start..);
            let named = operands.chain((op.result != NONE).then_some((op.result, NONE)));
            self.mentions.extend(named.map(|(var, operand)| Mention {
                leader: self.groups[var as usize].leader,
                op: number,
                operand,
            }));
        }
        self.mentions.sort_unstable();
    }

    /// Takes low registers for a moment: `preferred` if it is free, as it may still hold the value.
    fn temporary(
        &mut self,
        words: u32,
        positions: RangeInclusive<u32>,
        preferred: u32,
        evicted: &mut Evicted,
    ) -> Result<u32, Full> {
        let cells = |start: u32| {
            (start..start + words).flat_map(|register| positions.clone().map(move |position| (register, position)))
        };
        let is_free = |&start: &u32| cells(start).all(|(register, position)| !self.is_taken(register, position));
        let free = (preferred != NONE).then_some(preferred).into_iter().chain(0..=LOW - words).find(is_free);
        let start = match free {
            Some(start) => start,
            None => {
                let occupants = |start: u32| {
                    let taken = cells(start).filter(|&(register, position)| self.is_taken(register, position));
                    let mut groups = taken
                        .map(|(register, position)| self.occupant(register, position))
                        .collect::<Option<Evicted>>()?;
                    groups.sort_unstable();
                    groups.dedup();
                    Some((start, groups))
                };
                let loss = |choice: &(u32, Evicted)| choice.1.iter().map(|&leader| self.gain(leader)).sum::<u32>();
                let (start, groups) = (0..=LOW - words).filter_map(occupants).min_by_key(loss).ok_or(Full)?;
                for leader in groups {
                    self.toggle(leader);
                    let group = &mut self.groups[leader as usize];
                    group.register = if group.arrival == NONE { NONE } else { self.first_argument + group.arrival };
                    evicted.push(leader);
                }
                start
            }
        };
        self.take_positions(start, words, positions);
        Ok(start)
    }

    /// The group that holds a low register at a position, if one does and has another place to go.
    fn occupant(&self, register: u32, position: u32) -> Option<Var> {
        let residents = |start: u32| {
            let listed = |leader: Var| (leader != NONE).then_some(leader);
            let all = std::iter::successors(listed(self.residents[start as usize]), move |&leader| {
                listed(self.groups[leader as usize].next_resident)
            });
            all.filter(move |&leader| {
                self.groups[leader as usize].register == start && start + self.groups[leader as usize].words > register
            })
        };
        let holder = (register.saturating_sub(1)..=register)
            .flat_map(residents)
            .find(|&leader| self.sets.has(self.live[leader as usize], position));
        holder.filter(|&leader| self.frame > LOW || self.groups[leader as usize].is_constant)
    }
}
