//! Jumps, merges and loop headers.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Builder, Reached, Values};
use crate::simplify::{Condition, Effects};
use crate::{BlockId, NodeId, Op};

const END: u32 = u32::MAX;
/// The iterations assumed of a loop while deciding what to inline.
const ITERATIONS: f32 = 8.0;

/// A jump from the end of an unfinished block.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    from: BlockId,
    /// Where the values of the target's carried registers start.
    values: u32,
    older: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Pending {
    newest: u32,
    /// An open unit's first block, once it is built.
    header: BlockId,
}

impl Default for Pending {
    fn default() -> Pending {
        Pending { newest: END, header: BlockId::NONE }
    }
}

type Registers = SmallVec<[u32; 16]>;

impl Builder<'_> {
    /// The registers whose values an edge carries into a unit.
    fn carried(&self, frame: usize, unit: u32) -> Registers {
        let (flow, code) = (&self.room.flows[self.frames[frame].flow], &self.frames[frame].body.code);
        let block = flow.units[unit as usize].block;
        let mut registers = Registers::new();
        for (index, mut word) in (0..).zip(flow.liveness.live_in(block).words()) {
            while word != 0 {
                registers.push(index * u64::BITS + word.trailing_zeros());
                word &= word - 1;
            }
        }
        if self.debugging.is_some() {
            registers.retain(|register| !self.is_pinned(*register));
        }
        if code.insns[flow.liveness.blocks().all()[block as usize].start as usize].op == dexel_bytecode::Op::Catch {
            registers.push(code.register_count);
        }
        registers
    }

    /// The unit that a jump to an instruction of a frame leads to.
    pub(super) fn unit_at(&self, frame: usize, insn: u32) -> u32 {
        let flow = &self.room.flows[self.frames[frame].flow];
        flow.target(self.frames[frame].unit, flow.liveness.blocks().block_of(insn))
    }

    pub(super) fn jump(&mut self, insn: u32) -> Reached {
        self.jump_from(self.out.block, insn);
        self.out.leave();
        None
    }

    pub(super) fn jump_from(&mut self, from: BlockId, insn: u32) {
        let frame = self.frames.len() - 1;
        let unit = self.unit_at(frame, insn);
        // Each loop is left about as often as it is entered, whatever its true number of iterations.
        if let Some(&(_, entered)) = self.frame().loops.iter().find(|&&(last, _)| unit > last) {
            let frequency = &mut self.out.graph[from].frequency;
            *frequency = (*frequency * ITERATIONS * ITERATIONS).clamp(entered / 4.0, entered);
        }
        self.record_edge(from, frame, unit);
    }

    pub(super) fn jump_to_unit(&mut self, frame: usize, unit: u32) {
        self.record_edge(self.out.block, frame, unit);
        self.out.leave();
    }

    fn record_edge(&mut self, from: BlockId, frame: usize, unit: u32) {
        let carried = self.carried(frame, unit);
        let (room, frame) = (&mut *self.room, &mut self.frames[frame]);
        let pending = &mut room.pending[frame.first_pending + unit as usize];
        room.edges.push(Edge { from, values: room.edge_values.len() as u32, older: pending.newest });
        pending.newest = room.edges.len() as u32 - 1;
        room.edge_values
            .extend(carried.iter().map(|&register| room.registers[frame.first_register + register as usize]));
        if pending.header == BlockId::NONE {
            frame.next_unit = frame.next_unit.min(unit);
        }
    }

    /// Carries on after all the edges that wait for a unit, with the registers that they bring.
    fn take_edges(&mut self, unit: u32) -> Reached<Registers> {
        let pending = self.frame().first_pending + unit as usize;
        let mut next = std::mem::replace(&mut self.room.pending[pending].newest, END);
        let mut edges: SmallVec<[Edge; 4]> = SmallVec::new();
        while let Some(&edge) = self.room.edges.get(next as usize) {
            edges.push(edge);
            next = edge.older;
        }
        edges.reverse();
        self.merge(edges.iter().map(|edge| edge.from))?;
        let carried = self.carried(self.frames.len() - 1, unit);
        for (index, &register) in carried.iter().enumerate() {
            let brought = |edge: &Edge| self.room.edge_values[edge.values as usize + index];
            let mut value = brought(&edges[0]);
            if edges.iter().any(|edge| brought(edge) != value) {
                let values: Values = edges.iter().map(brought).collect();
                value = self.phi(&values);
            }
            self.room.registers[self.base + register as usize] = value;
        }
        Some(carried)
    }

    pub(super) fn begin_unit(&mut self, position: u32) -> Reached {
        let pending = self.frame().first_pending + position as usize;
        if self.room.pending[pending].newest == END || self.room.pending[pending].header != BlockId::NONE {
            return None;
        }
        let carried = self.take_edges(position)?;
        let unit = self.flow().units[position as usize];
        self.frame_mut().loops.retain(|(last, _)| *last >= position);
        if !unit.is_open {
            return Some(());
        }
        let (before, exception) = (self.out.block, self.frame().body.code.register_count);
        let header = self.new_block(if self.flow().irreducible { self.frame().entry } else { before });
        let entered = self.out.graph[before].frequency;
        self.out.graph[header].frequency = if unit.is_loop { entered * ITERATIONS } else { entered };
        if unit.is_loop {
            self.frame_mut().loops.push((unit.last, entered));
        }
        self.goto(before, header);
        self.out.enter(header, Effects::ALL);
        self.checkpoint = None;
        self.room.pending[pending].header = header;
        for register in carried {
            if register == exception || self.flow().may_change(&unit, register) {
                let first = self.room.registers[self.base + register as usize];
                self.room.registers[self.base + register as usize] = self.out.graph.add_phi(header, &[first, first]);
            }
        }
        Some(())
    }

    /// Gives each open unit its one later predecessor.
    pub(super) fn close_loops(&mut self) {
        let (first, exception) = (self.frame().first_pending, self.frame().body.code.register_count);
        // Inner loops come first, so that their phis are complete when those of outer loops are examined.
        for position in (0..self.flow().units.len() as u32).rev() {
            let Some(header) = self.room.pending[first + position as usize].header.some() else { continue };
            let unit = self.flow().units[position as usize];
            let Some(carried) = self.take_edges(position) else {
                for index in 0..self.out.graph[header].phis.len() {
                    let phi = self.out.graph[header].phis[index];
                    self.out.graph[phi].inputs.len = 1;
                }
                continue;
            };
            let mut phis = 0;
            for register in carried {
                if register == exception || self.flow().may_change(&unit, register) {
                    let phi = self.out.graph[header].phis[phis];
                    self.out.graph.inputs_mut(phi)[1] = self.room.registers[self.base + register as usize];
                    phis += 1;
                    if !self.flow().irreducible {
                        self.out.derive_loop_fact(phi, self.out.graph[header].predecessors[0]);
                    }
                }
            }
            self.goto(self.out.block, header);
            self.out.leave();
        }
    }

    pub(super) fn new_block(&mut self, dominator: BlockId) -> BlockId {
        let graph = &mut *self.out.graph;
        let block = graph.add_block();
        (graph[block].dominator, graph[block].depth) = (dominator, graph[dominator].depth + 1);
        block
    }

    fn goto(&mut self, from: BlockId, to: BlockId) {
        self.out.graph.goto(from, to, self.out.site);
    }

    /// Ends the block with a test, and gives the blocks for true and for false.
    pub(super) fn split(&mut self, condition: Condition, probability: f32) -> [BlockId; 2] {
        let from = self.out.block;
        self.out.append(Op::If(condition.test), Type::Void, &condition.operands());
        self.out.leave();
        [self.out.graph.add_arm(from, probability), self.out.graph.add_arm(from, 1.0 - probability)]
    }

    /// Carries on in an unfinished block, if there is one.
    pub(super) fn resume(&mut self, block: BlockId) -> Reached {
        self.out.enter(block.some()?, Effects::NONE);
        Some(())
    }

    /// Carries on after all of these unfinished blocks.
    fn merge(&mut self, blocks: impl ExactSizeIterator<Item = BlockId> + Clone) -> Reached {
        let first = blocks.clone().next()?;
        if blocks.len() == 1 {
            return self.resume(first);
        }
        let dominator = blocks.clone().fold(first, |a, b| self.out.graph.common_dominator(a, b));
        let merged = self.new_block(dominator);
        self.out.graph[merged].frequency = blocks.clone().map(|block| self.out.graph[block].frequency).sum();
        for block in blocks {
            // An arm learns of its branch, and takes over its memory, when it is first entered.
            self.resume(block);
            self.goto(block, merged);
        }
        self.resume(merged)
    }

    /// Merges the ends, and gives the value that they bring.
    pub(super) fn join(&mut self, ends: &[(BlockId, NodeId)]) -> Reached<NodeId> {
        self.merge(ends.iter().map(|&(block, _)| block))?;
        let values: Values = ends.iter().map(|&(_, value)| value).collect();
        let differ = values.iter().any(|&value| value != values[0]);
        Some(if differ { self.phi(&values) } else { values[0] })
    }

    /// Notes the current block as one of several ends, if it is reached.
    pub(super) fn end(&mut self, ends: &mut super::Ends, value: Reached<NodeId>) {
        ends.extend(value.map(|value| (self.out.block, value)));
        self.out.leave();
    }

    fn phi(&mut self, values: &[NodeId]) -> NodeId {
        // Among a few phis, two registers that hold the same value can share one.
        let graph = &*self.out.graph;
        if let Some(&same) = graph[self.out.block].phis.iter().rev().take(8).find(|&&phi| graph.inputs(phi) == values) {
            return same;
        }
        let phi = self.out.graph.add_phi(self.out.block, values);
        self.out.derive_phi_fact(phi);
        phi
    }
}
