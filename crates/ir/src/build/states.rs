//! Frame states, made only when a node needs one.

use dexel_bytecode::{Point, Type};

use super::Builder;
use crate::{BlockId, NodeId, Op, Resume, Site, Slot, StateId};

/// After this many nodes a checkpoint is not reused, because it keeps old values alive.
const CHECKPOINT_REACH: usize = 24;

/// A state that guards can go back to, because nothing visible has happened since.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    state: StateId,
    block: BlockId,
    depth: usize,
    node_count: usize,
}

/// The live registers before and during each instruction of one block.
#[derive(Default)]
pub(super) struct LivePoints {
    block: Option<u32>,
    words: Vec<u64>,
}

impl LivePoints {
    pub fn forget(&mut self) {
        self.block = None;
    }
}

impl Builder<'_> {
    /// The state at the current instruction.
    pub(super) fn state(&mut self, resume: Resume) -> StateId {
        self.state_of(self.frames.len() - 1, resume)
    }

    fn state_of(&mut self, depth: usize, resume: Resume) -> StateId {
        if depth > 0 && self.frames[depth].parent == StateId::NONE {
            self.frames[depth].parent = self.state_of(depth - 1, Resume::After);
        }
        let (frame, room) = (&self.frames[depth], &mut *self.room);
        let (flow, live) = (&room.flows[frame.flow], &mut room.live[depth]);
        let number = flow.units[frame.unit as usize].block;
        let block = flow.liveness.blocks().all()[number as usize];
        let width = (frame.body.code.register_count as usize).div_ceil(64);
        let place = |insn: u32, during: bool| ((insn - block.start) as usize * 2 + usize::from(during)) * width;
        if live.block.replace(number) != Some(number) {
            live.words.resize(place(block.end, false), 0);
            flow.liveness.for_each_point(&frame.body.code, number, |insn, point, set| {
                if point != Point::After {
                    let words = &mut live.words[place(insn, point == Point::During)..];
                    words.iter_mut().zip(set.words()).for_each(|(word, bits)| *word = bits);
                }
            });
        }
        let (graph, registers) = (&mut *self.out.graph, &room.registers[frame.first_register..]);
        let state = graph.add_state(Site { body: frame.body.id, insn: frame.insn }, resume, frame.parent, []);
        for (index, &word) in (0..).zip(&live.words[place(frame.insn, resume == Resume::After)..][..width]) {
            let mut word = word;
            while word != 0 {
                let register = index * u64::BITS + word.trailing_zeros();
                graph.slots.push(Slot { register, value: registers[register as usize] });
                word &= word - 1;
            }
        }
        let slots = &mut graph.states[state.index()].slots;
        slots.len = graph.slots.len() as u32 - slots.start;
        state
    }

    /// The state before the current instruction, which later guards may share.
    pub(super) fn new_checkpoint(&mut self) -> StateId {
        let state = self.state(Resume::Before);
        let (block, depth, node_count) = (self.out.block, self.frames.len(), self.out.graph.node_count());
        self.checkpoint = Some(Checkpoint { state, block, depth, node_count });
        state
    }

    /// A state from which the interpreter would reach the current instruction without a visible effect.
    pub(super) fn checkpoint(&mut self) -> StateId {
        match self.checkpoint {
            Some(Checkpoint { state, block, depth, node_count })
                if depth <= self.frames.len()
                    && self.out.graph.node_count() - node_count < CHECKPOINT_REACH
                    && self.out.is_on_path(block) =>
            {
                state
            }
            _ => self.new_checkpoint(),
        }
    }

    /// Emits an operation that must not be executed again.
    pub(super) fn effect(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.checkpoint = None;
        self.out.emit(op, ty, inputs)
    }

    /// Emits a safepoint that the interpreter can execute again.
    pub(super) fn repeatable(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.out.fold(op, ty, inputs).unwrap_or_else(|| {
            let state = self.new_checkpoint();
            self.with_state(op, ty, inputs, state)
        })
    }

    pub(super) fn with_state(&mut self, op: Op, ty: Type, inputs: &[NodeId], state: StateId) -> NodeId {
        let node = self.out.append(op, ty, inputs);
        self.out.graph[node].state = state;
        self.out.record(node);
        node
    }

    pub(super) fn poll(&mut self) {
        self.repeatable(Op::Poll, Type::Void, &[]);
    }

    /// If an object that was made on a more frequent path is about to escape, it could as well be made here.
    pub(super) fn before_escape(&mut self, values: &[NodeId]) {
        let graph = &*self.out.graph;
        let is_made = |value: NodeId| matches!(graph[value].op, Op::New(_) | Op::NewArray { .. } | Op::Box { .. });
        let could_wait = |&value: &NodeId| {
            let first = if graph[value].op == Op::Phi { graph.input(value, 0) } else { value };
            is_made(first) && graph[value].block != self.out.block
        };
        if values.iter().any(could_wait) {
            self.repeatable(Op::Checkpoint, Type::Void, &[]);
        }
    }
}
