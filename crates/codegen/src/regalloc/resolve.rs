//! Puts the moves in their final order and gives them their real slots.

use smallvec::SmallVec;

use super::liveness::Liveness;
use super::parallel::Sequencer;
use super::scan::Plan;
use super::{Allocation, Function, Location, Machine, Move, VReg};

pub fn finish(
    function: &Function,
    machine: &Machine,
    liveness: &Liveness,
    plan: &Plan,
    sequencer: &mut Sequencer,
    out: &mut Allocation,
) {
    let Allocation { locations, moves, slot_of, .. } = out;
    let real = |location: Location| match location {
        Location::Slot(value) => Location::Slot(slot_of[value as usize]),
        other => other,
    };
    let finished = |planned: &Move| match planned.to {
        Location::Slot(value) if plan.values[value as usize].stored_at_definition => None,
        _ => Some(Move { from: real(planned.from), to: real(planned.to), ..*planned }),
    };
    let store = |moves: &mut Vec<Move>, value: VReg, from: Location, before: usize| {
        if plan.values[value.index()].stored_at_definition {
            let to = Location::Slot(slot_of[value.index()]);
            moves.push(Move { before: before as u32, from, to, kind: function.kind(value) });
        }
    };
    moves.clear();
    let mut planned = plan.moves.iter().peekable();
    for (index, (block, block_plan)) in function.blocks.iter().zip(&plan.blocks).enumerate() {
        for binding in block_plan.entry.of(&plan.bindings) {
            if liveness.values[binding.value.index()].block == index as u32 {
                store(moves, binding.value, Location::Reg(binding.reg), block.insts.start as usize);
            }
        }
        for position in block.insts.range() {
            while let Some(next) = planned.next_if(|next| next.before as usize == position) {
                moves.extend(finished(next));
            }
            for at in function.insts[position].operands.range() {
                locations[at] = real(locations[at]);
                if function.operands[at].is_def() {
                    store(moves, function.operands[at].value, locations[at], position + 1);
                }
            }
        }
        if !block_plan.edge.is_empty() {
            let edge: SmallVec<[Move; 16]> = block_plan.edge.of(&plan.edge_moves).iter().filter_map(finished).collect();
            sequencer.sequence(&edge, machine, moves);
        }
    }
}
