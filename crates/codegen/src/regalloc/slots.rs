//! Gives slots to the values that need one, and lists the slots that hold references at each safepoint.
//!
//! Definitions are met in an order that agrees with dominance, so taking any slot that is free at a definition is
//! safe for the value's whole life, and uses no more slots than values are live at once.

use super::liveness::Liveness;
use super::scan::Plan;
use super::{Allocation, Function, Kind, NONE, Span, VReg, refill};

const PHI_LOOKAHEAD: usize = 4;

#[derive(Default)]
pub struct Slots {
    /// One bit for each slot.
    taken: Vec<u64>,
    references: Vec<u64>,
    /// For a phi that is yet to come, the slot of one of its inputs.
    wishes: Vec<u32>,
}

fn word_and_bit(slot: u32) -> (usize, u64) {
    (slot as usize / 64, 1 << (slot % 64))
}

impl Slots {
    pub fn assign(&mut self, function: &Function, liveness: &Liveness, plan: &Plan, out: &mut Allocation) {
        refill(&mut out.slot_of, function.kinds.len(), NONE);
        refill(&mut self.wishes, function.kinds.len(), NONE);
        out.reference_slots.clear();
        out.slot_count = 0;
        let most = plan.values.iter().filter(|value| value.needs_slot).count();
        if most == 0 {
            return;
        }
        for bits in [&mut self.taken, &mut self.references] {
            refill(bits, most / 64 + 1, 0);
        }
        let mut next_snapshot = 0;
        for (index, block) in function.blocks.iter().enumerate() {
            let words = out.slot_count as usize / 64 + 1;
            self.taken[..words].fill(0);
            self.references[..words].fill(0);
            for &value in liveness.live_in(index).iter().filter(|value| out.slot_of[value.index()] != NONE) {
                self.occupy(out.slot_of[value.index()], function.kind(value));
            }
            // Phis whose wish can be met go first, so that the others do not take their slots.
            for is_choosy in [true, false] {
                for &phi in block.phis.of(&function.lists) {
                    let is_waiting = plan.values[phi.index()].needs_slot && out.slot_of[phi.index()] == NONE;
                    if is_waiting && (!is_choosy || self.preferred(phi, liveness, out).is_some()) {
                        self.define(phi, function.kind(phi), liveness, out);
                    }
                }
            }
            for position in block.insts.range() {
                let inst = &function.insts[position];
                self.free(liveness.early_deaths(position), out);
                if out.snapshots.get(next_snapshot).is_some_and(|snapshot| snapshot.inst as usize == position) {
                    if inst.is_safepoint {
                        self.list_references(next_snapshot, plan, out);
                    }
                    next_snapshot += 1;
                }
                self.free(liveness.late_deaths(position), out);
                for operand in inst.operands.of(&function.operands) {
                    if operand.is_def() && plan.values[operand.value.index()].needs_slot {
                        self.define(operand.value, function.kind(operand.value), liveness, out);
                    }
                }
            }
        }
    }

    fn occupy(&mut self, slot: u32, kind: Kind) {
        let (word, bit) = word_and_bit(slot);
        self.taken[word] |= bit;
        if kind == Kind::Ref {
            self.references[word] |= bit;
        }
    }

    fn free(&mut self, values: &[VReg], out: &Allocation) {
        for slot in values.iter().map(|value| out.slot_of[value.index()]).filter(|&slot| slot != NONE) {
            let (word, bit) = word_and_bit(slot);
            self.taken[word] &= !bit;
            self.references[word] &= !bit;
        }
    }

    /// A free slot that would save a move to or from a phi.
    fn preferred(&self, value: VReg, liveness: &Liveness, out: &Allocation) -> Option<u32> {
        let chain = std::iter::successors(Some(value.0), |&at| {
            Some(liveness.values[at as usize].phi).filter(|&phi| phi != NONE)
        });
        let mut slots = chain.take(PHI_LOOKAHEAD).flat_map(|at| [out.slot_of[at as usize], self.wishes[at as usize]]);
        slots.find(|&slot| {
            let (word, bit) = word_and_bit(slot);
            slot != NONE && self.taken[word] & bit == 0
        })
    }

    fn define(&mut self, value: VReg, kind: Kind, liveness: &Liveness, out: &mut Allocation) {
        let slot = self.preferred(value, liveness, out).unwrap_or_else(|| {
            let full = self.taken.iter().take_while(|&&word| word == u64::MAX).count();
            full as u32 * 64 + self.taken[full].trailing_ones()
        });
        self.occupy(slot, kind);
        out.slot_of[value.index()] = slot;
        out.slot_count = out.slot_count.max(slot + 1);
        if let Some(wish) =
            self.wishes.get_mut(liveness.values[value.index()].phi as usize).filter(|wish| **wish == NONE)
        {
            *wish = slot;
        }
    }

    fn list_references(&mut self, snapshot: usize, plan: &Plan, out: &mut Allocation) {
        let start = out.reference_slots.len();
        let bindings = out.snapshots[snapshot].bindings.of(&out.bindings);
        for (word, &bits) in self.references[..out.slot_count as usize / 64 + 1].iter().enumerate() {
            let mut written = bits;
            for binding in bindings.iter().filter(|b| b.dirty && !plan.values[b.value.index()].stored_at_definition) {
                let (its_word, bit) = word_and_bit(out.slot_of[binding.value.index()]);
                written &= if its_word == word { !bit } else { !0 };
            }
            while written != 0 {
                out.reference_slots.push(word as u32 * 64 + written.trailing_zeros());
                written &= written - 1;
            }
        }
        out.snapshots[snapshot].reference_slots = Span::since(start, &out.reference_slots);
    }
}
