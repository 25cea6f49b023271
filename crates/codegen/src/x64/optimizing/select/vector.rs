//! The operands of a vector loop.

use dexel_ir::NodeId;

use super::super::MACHINE;
use super::super::emit::vector::{RESULT_REGISTER, STREAM_REGISTERS};
use super::super::inst::Inst;
use crate::optimizing::lowering::Lowering;
use crate::regalloc::Timing;

impl Lowering<'_> {
    pub(super) fn select_vector_loop(&mut self, index: u32, node: NodeId, inputs: &[NodeId]) {
        let kernel = &self.graph.kernels[index as usize];
        for (place, &input) in inputs.iter().enumerate() {
            let is_array = place % 2 == 1 && place / 2 < kernel.streams.len();
            match kernel.reduction {
                _ if is_array => self.fixed(input, STREAM_REGISTERS[place / 2]),
                Some((_, first)) if usize::from(first) == place => self.fixed(input, RESULT_REGISTER),
                _ => self.any(input),
            };
        }
        if kernel.reduction.is_some() {
            self.fixed_def(node, RESULT_REGISTER);
        }
        self.push(Inst::VectorLoop(index), Timing::Early).clobbers |= MACHINE.allocatable[1];
    }
}
