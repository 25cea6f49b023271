//! The addresses of arrays, computed before a loop instead of at each access in it.
//!
//! The collector does not know such an address, so only a loop without safepoints may keep one.

use dexel_ir::{BlockId, NodeId, Op};

use super::lowering::Lowering;
use crate::regalloc::VReg;

/// More would take the registers that the loop computes in.
const MOST_BASES: usize = 5;
/// The loop must run this often for each entry.
const LEAST_TRIPS: f32 = 3.0;

#[derive(Clone, Copy)]
pub struct Base {
    /// The position of the loop's header in the graph's order.
    position: u32,
    array: NodeId,
    address: VReg,
}

impl Lowering<'_> {
    /// Call before selecting the jump from `block` to `header`.
    pub(super) fn hoist_bases(&mut self, block: BlockId, header: BlockId) {
        let (graph, top) = (self.graph, &self.graph[header]);
        if top.loop_header != header
            || top.dominator != block
            || top.cold
            || top.frequency < graph[block].frequency * LEAST_TRIPS
        {
            return;
        }
        let is_inside =
            |other: &&BlockId| graph[**other].loop_header == header || graph[**other].loop_depth > top.loop_depth;
        let body = graph.order[top.position as usize..].iter().take_while(is_inside);
        let nodes = body.flat_map(|&inside| &graph[inside].nodes);
        if nodes.clone().any(|&node| graph[node].op.is_safepoint() || graph[graph[node].block].loop_header != header) {
            return;
        }
        let first = self.lir.bases.len();
        for &node in nodes {
            let (Op::ArrayLoad(ty) | Op::ArrayStore(ty)) = graph[node].op else { continue };
            let (array, known) = (graph.input(node, 0), &self.lir.bases[first..]);
            // Bytes are reached from the reference at no cost.
            let gains = ty.size_shift() > 0 || graph[array].op.is_floating();
            let is_frequent = graph[graph[node].block].frequency >= top.frequency / 2.0;
            let is_invariant = graph[graph[array].block].position < top.position;
            if gains
                && is_frequent
                && is_invariant
                && known.len() < MOST_BASES
                && known.iter().all(|base| base.array != array)
            {
                let address = self.select_array_base(array);
                self.lir.bases.push(Base { position: top.position, array, address });
            }
        }
    }

    /// The address of the array's first element, if the current block has it.
    pub fn base_of(&self, array: NodeId) -> Option<VReg> {
        let position = self.graph[self.graph[self.block].loop_header.some()?].position;
        let own = &self.lir.bases[self.lir.bases.partition_point(|base| base.position < position)..];
        own.iter()
            .take_while(|base| base.position == position)
            .find(|base| base.array == array)
            .map(|base| base.address)
    }
}
