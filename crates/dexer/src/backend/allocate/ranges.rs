//! Finds consecutive registers for each long argument list, and has arguments computed straight into them.

use super::assign::MOVE_SIZE;
use super::{Allocator, Full, LOW};
use crate::backend::lir::{Lir, NONE, Var};

/// In a large frame, the search ends after this many places that would do.
const PLACES_TO_COMPARE: usize = 24;

/// In positions.
const SHORT_LIFE: u32 = 8;

impl Allocator {
    pub(super) fn place_ranges(&mut self, lir: &Lir) -> Result<(), Full> {
        // From the last on, as a call's result may be an argument of a later one.
        let mut previous = None;
        for (op, number) in lir.ops.iter().zip(0..lir.ops.len() as u32).rev().filter(|(op, _)| op.is_range()) {
            let (arguments, position) = (lir.operands_of(op), 2 * number);
            let length: u32 = arguments.iter().map(|&var| lir.words(var)).sum();
            let (lowest, highest) =
                (if self.frame > LOW { LOW } else { 0 }, self.frame.checked_sub(length).ok_or(Full)?);
            let implied =
                slots(lir, arguments, 0).filter_map(|(var, offset)| self.group(var).register.checked_sub(offset));
            // Where the last call had its arguments, some may still be in place.
            let implied = previous
                .into_iter()
                .chain(implied)
                .filter(|start| (lowest..=highest).contains(start))
                .take(PLACES_TO_COMPARE);
            let others = (lowest..=highest).map(|start| if self.frame > LOW { start } else { highest - start });
            let cost = |start| Some((self.range_cost(lir, arguments, start, position)?, start));
            let places = implied.filter_map(cost).chain(others.filter_map(cost).take(PLACES_TO_COMPARE));
            let (_, start) = places.min_by_key(|place| place.0).ok_or(Full)?;
            (self.operand_temporaries[op.operands.start as usize], previous) = (start, Some(start));
            for (var, register) in slots(lir, arguments, start) {
                if self.can_live_in(var, register) {
                    self.place(self.group(var).leader, register);
                }
                self.take_positions(register, lir.words(var), position..=position);
            }
        }
        Ok(())
    }

    fn can_live_in(&self, var: Var, register: u32) -> bool {
        let group = self.group(var);
        group.register == NONE
            && !self.live[group.leader as usize].is_empty()
            && (register < LOW || group.weight <= MOVE_SIZE)
            && !(self.keeps_ranges_clear && self.sets.size(self.live[group.leader as usize]) > SHORT_LIFE)
            && self.first_free(group.leader, register..=register).is_some()
    }

    /// How many arguments would have to be moved; none if something else is in the way.
    fn range_cost(&self, lir: &Lir, arguments: &[Var], start: u32, position: u32) -> Option<u32> {
        let mut moves = 0;
        for (var, register) in
            slots(lir, arguments, start).filter(|&(var, register)| self.group(var).register != register)
        {
            if (register..register + lir.words(var)).any(|register| self.is_taken(register, position)) {
                return None;
            }
            moves += u32::from(!self.can_live_in(var, register));
        }
        Some(moves)
    }
}

/// Each argument with its register.
fn slots<'a>(lir: &'a Lir, arguments: &'a [Var], start: u32) -> impl Iterator<Item = (Var, u32)> + 'a {
    arguments.iter().scan(start, |next, &var| Some((var, std::mem::replace(next, *next + lir.words(var)))))
}
