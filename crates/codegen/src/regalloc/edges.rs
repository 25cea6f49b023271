//! The moves that make every path into a block agree with its registers, and the choice of where to store values.

use super::liveness::Liveness;
use super::scan::Plan;
use super::{Binding, Function, Location, Move, NONE, Span, VReg};

pub fn connect(function: &Function, liveness: &Liveness, plan: &mut Plan) {
    plan.edge_moves.clear();
    plan.values.iter_mut().for_each(|value| value.stamp = NONE);
    for (index, block) in function.blocks.iter().enumerate() {
        let predecessors = liveness.predecessors(index);
        if predecessors.len() > 1 || !block.phis.is_empty() {
            for value in liveness.live_in(index) {
                plan.values[value.index()].stamp = index as u32;
            }
            for &predecessor in predecessors {
                connect_edge(function, liveness, plan, predecessor as usize, index);
            }
        }
    }
    for (value, facts) in plan.values.iter_mut().zip(&liveness.values).filter(|(value, _)| value.store_cost > 0.0) {
        value.stored_at_definition = function.blocks[facts.block as usize].frequency <= value.store_cost * 1.05;
    }
}

fn connect_edge(function: &Function, liveness: &Liveness, plan: &mut Plan, from: usize, to: usize) {
    let Plan { values, blocks, bindings, edge_moves, .. } = plan;
    let (source, target) = (&function.blocks[from], &function.blocks[to]);
    let (exit, entry) = (blocks[from].exit.of(bindings), blocks[to].entry.of(bindings));
    let find = |registers: &[Binding], value: VReg| registers.iter().copied().find(|binding| binding.value == value);
    let locate = |registers: &[Binding], value: VReg| match find(registers, value) {
        Some(binding) => Location::Reg(binding.reg),
        None if function.is_constant[value.index()] => Location::Constant(value),
        None => Location::Slot(value.0),
    };
    let start = edge_moves.len();
    let mut add = |value: VReg, from: Location, to: Location| {
        if from != to {
            edge_moves.push(Move { before: source.insts.end - 1, from, to, kind: function.kind(value) });
        }
    };
    for binding in exit.iter().filter(|binding| binding.dirty) {
        let value = &mut values[binding.value.index()];
        if value.stamp == to as u32 && find(entry, binding.value).is_none_or(|expected| !expected.dirty) {
            add(binding.value, Location::Reg(binding.reg), Location::Slot(binding.value.0));
            value.needs_slot = true;
            value.store_cost += source.frequency;
        }
    }
    for binding in entry.iter().filter(|binding| values[binding.value.index()].stamp == to as u32) {
        add(binding.value, locate(exit, binding.value), Location::Reg(binding.reg));
    }
    for (&phi, &argument) in target.phis.of(&function.lists).iter().zip(source.arguments.of(&function.lists)) {
        if !liveness.is_dead_phi(phi) {
            add(phi, locate(exit, argument), locate(entry, phi));
        }
    }
    blocks[from].edge = Span::since(start, edge_moves);
}
