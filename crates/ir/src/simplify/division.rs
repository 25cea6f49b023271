//! Division by a constant, as a multiplication by its scaled inverse (Granlund and Montgomery).

use dexel_bytecode::Type;

use super::arithmetic::bit_width;
use super::{Fact, Simplifier};
use crate::Binary::*;
use crate::{Binary, NodeId, Unary};

impl Simplifier<'_> {
    /// The divisor is none of -1, 0 and 1.
    pub(super) fn divide_by_constant(&mut self, op: Binary, ty: Type, a: NodeId, divisor: i64) -> Option<NodeId> {
        if divisor == Fact::of(ty).low {
            return None;
        }
        let (size, fact) = (divisor.abs(), self.fact(a));
        if fact.fits(Fact::range(1 - size, size - 1)) {
            return Some(if op == Rem { a } else { self.graph.constant(ty, 0) });
        }
        if op == Rem && fact.low >= 0 && size.count_ones() == 1 {
            return Some(self.literal(And, a, size - 1));
        }
        let quotient = self.quotient(ty, a, size);
        if op == Div {
            return Some(if divisor < 0 { self.unary(Unary::Neg, ty, quotient) } else { quotient });
        }
        let multiple = self.literal(Mul, quotient, size);
        let remainder = self.binary(Sub, a, multiple);
        self.refine(remainder, Fact::range(if fact.low >= 0 { 0 } else { 1 - size }, size - 1));
        Some(remainder)
    }

    fn quotient(&mut self, ty: Type, a: NodeId, divisor: i64) -> NodeId {
        let width = i64::from(bit_width(ty));
        let log = i64::from((divisor - 1).ilog2()) + 1;
        // All ones for a negative dividend, whose quotient must round up.
        let sign = self.literal(Shr, a, width - 1);
        if divisor.count_ones() == 1 {
            let bias = self.literal(Ushr, if log == 1 { a } else { sign }, width - log);
            let biased = self.binary(Add, a, bias);
            return self.literal(Shr, biased, log);
        }
        let inverse = |shift: i64| (1u128 << shift) / divisor as u128 + 1;
        let floor = if ty == Type::Int {
            let wide = self.unary(Unary::Convert, Type::Long, a);
            let product = self.literal(Mul, wide, inverse(31 + log) as i64);
            let shifted = self.literal(Shr, product, 31 + log);
            self.unary(Unary::Convert, ty, shifted)
        } else if inverse(62 + log) * divisor as u128 - (1 << (62 + log)) <= 1 << (log - 1) {
            // One bit less is precise enough, so the inverse fits a signed word.
            let high = self.literal(MulHigh, a, inverse(62 + log) as i64);
            self.literal(Shr, high, log - 2)
        } else {
            let high = self.literal(MulHigh, a, inverse(63 + log) as i64);
            let sum = self.binary(Add, high, a);
            self.literal(Shr, sum, log - 1)
        };
        self.binary(Sub, floor, sign)
    }
}
