//! Division. By a constant it is a multiplication by the reciprocal, after Granlund and Montgomery.

use dexel_ir::NodeId;

use crate::optimizing::lowering::Lowering;
use crate::regalloc::{Kind, VReg};
use crate::x64::asm::{Alu, RAX, RDX, Shift, Unary};

impl Lowering<'_> {
    pub(super) fn select_division(&mut self, wants_remainder: bool, node: NodeId, left: NodeId, right: NodeId) {
        let (dst, dividend, kind) = (node.into(), left.into(), self.kind(node));
        let Some(divisor) = self.graph.as_const(right).filter(|divisor| divisor.unsigned_abs() > 1) else {
            return self.widening(Unary::Idiv, dst, if wants_remainder { RDX } else { RAX }, dividend, right.into());
        };
        // The dividend is read several times, so it cannot be folded in.
        self.settle(dividend);
        let magnitude = divisor.unsigned_abs();
        if wants_remainder {
            let multiple = if magnitude.is_power_of_two() {
                let (biased, mask) =
                    (self.biased(dividend, magnitude), self.integer(kind, magnitude.wrapping_neg() as i64));
                self.computed(kind, |this, out| this.alu(Alu::And, out, biased, mask))
            } else {
                let quotient = self.computed(kind, |this, out| this.quotient(out, dividend, magnitude));
                let factor = self.integer(kind, magnitude as i64);
                self.computed(kind, |this, out| this.multiply(out, quotient, factor))
            };
            self.alu(Alu::Sub, dst, dividend, multiple);
        } else if divisor < 0 {
            let quotient = self.computed(kind, |this, out| this.quotient(out, dividend, magnitude));
            self.negate(dst, quotient);
        } else {
            self.quotient(dst, dividend, magnitude);
        }
    }

    fn shifted(&mut self, op: Shift, value: VReg, count: u32) -> VReg {
        self.computed(self.kind(value), |this, out| this.shift_by(op, out, value, count))
    }

    /// A negative dividend plus `power - 1`, so that rounding down rounds towards zero.
    fn biased(&mut self, dividend: VReg, power: u64) -> VReg {
        let bits = u32::from(self.size(dividend).bits());
        let sign = if power == 2 { dividend } else { self.shifted(Shift::Sar, dividend, bits - 1) };
        let bias = self.shifted(Shift::Shr, sign, bits - power.ilog2());
        self.computed(self.kind(dividend), |this, out| this.alu(Alu::Add, out, bias, dividend))
    }

    fn quotient(&mut self, dst: VReg, dividend: VReg, divisor: u64) {
        if divisor.is_power_of_two() {
            let biased = self.biased(dividend, divisor);
            return self.shift_by(Shift::Sar, dst, biased, divisor.ilog2());
        }
        let top_bit = u32::from(self.size(dividend).bits()) - 1;
        let scale = top_bit + divisor.ilog2() + 1;
        let reciprocal = self.integer(Kind::Long, ((1u128 << scale) / u128::from(divisor) + 1) as i64);
        let floor = if self.kind(dividend) == Kind::Int {
            let wide = self.computed(Kind::Long, |this, out| this.sign_extend(out, dividend));
            let product = self.computed(Kind::Long, |this, out| this.multiply(out, wide, reciprocal));
            self.shifted(Shift::Sar, product, scale)
        } else {
            // The reciprocal's top bit is set, so the signed product lacks one dividend.
            let high =
                self.computed(Kind::Long, |this, out| this.widening(Unary::Imul, out, RDX, reciprocal, dividend));
            let whole = self.computed(Kind::Long, |this, out| this.alu(Alu::Add, out, high, dividend));
            self.shifted(Shift::Sar, whole, scale - 64)
        };
        let sign = self.shifted(Shift::Sar, dividend, top_bit);
        self.alu(Alu::Sub, dst, floor, sign);
    }
}
