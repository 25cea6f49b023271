//! The fact of a loop's phi, once the way round is built.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Fact, Simplifier};
use crate::{Binary, BlockId, NodeId, Op};

/// How many nodes are looked at between a phi and its next value.
const SEARCH: usize = 12;

impl Simplifier<'_> {
    /// The current block is the latch, and `entry` is the header's other predecessor.
    pub fn derive_loop_fact(&mut self, phi: NodeId, entry: BlockId) {
        let (ty, next) = (self.graph[phi].ty, self.graph.input(phi, 1));
        let first = self.fact_in(entry, self.graph.input(phi, 0));
        // What was found of the next value assumed nothing of the phi.
        let mut fact = if next == phi { first } else { first.or(self.fact(next), self.environment) };
        if matches!(ty, Type::Int | Type::Long) {
            if self.moves_one_way(phi, fact, next, true, &mut SmallVec::new()) {
                fact.low = first.low;
            } else if self.moves_one_way(phi, fact, next, false, &mut SmallVec::new()) {
                fact.high = first.high;
            }
        }
        if !super::arithmetic::is_float(ty) {
            self.set_fact(phi, fact);
        }
    }

    /// Whether `value` is the phi plus steps of one sign, none of which wraps round.
    fn moves_one_way(
        &self,
        phi: NodeId,
        range: Fact,
        value: NodeId,
        up: bool,
        seen: &mut SmallVec<[NodeId; SEARCH]>,
    ) -> bool {
        if value == phi || seen.contains(&value) {
            return true;
        } else if seen.len() == SEARCH {
            return false;
        }
        seen.push(value);
        match (self.graph[value].op, self.graph.inputs(value)) {
            // An older phi is outside the loop, and may be unfinished.
            (Op::Phi, inputs) if self.graph[value].block > self.graph[phi].block => {
                inputs.iter().all(|&input| self.moves_one_way(phi, range, input, up, seen))
            }
            (Op::Binary(Binary::Add), &[base, step]) => {
                let (all, step) = (Fact::of(self.graph[phi].ty), self.own_fact(step));
                let stays = if up {
                    step.low >= 0
                        && (self.own_fact(value) != all || (base == phi && range.high <= all.high - step.high))
                } else {
                    step.high <= 0 && (self.own_fact(value) != all || (base == phi && range.low >= all.low - step.low))
                };
                stays && self.moves_one_way(phi, range, base, up, seen)
            }
            _ => false,
        }
    }
}
