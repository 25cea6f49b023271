//! Arithmetic and conversions.

use dexel_ir::{Binary, Cond, NodeId, Op, Type, Unary};

use super::super::inst::{Address, Inst, Source};
use crate::optimizing::lowering::{Constant, Lowering};
use crate::regalloc::{Kind, Timing, VReg};
use crate::x64::asm::{self, Alu, BitCount, FloatOp, RAX, RCX, RDX, S32, S64, Shift, op};

// Rounding modes, with the inexact exception masked.
const TO_NEAREST: u8 = 8;
const DOWN: u8 = 9;
const UP: u8 = 10;

pub(super) fn alu_of(op: Binary) -> Option<Alu> {
    Some(match op {
        Binary::Add => Alu::Add,
        Binary::Sub => Alu::Sub,
        Binary::And => Alu::And,
        Binary::Or => Alu::Or,
        Binary::Xor => Alu::Xor,
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn select_unary(&mut self, op: Unary, node: NodeId, input: NodeId) {
        let (size, is_float) = (self.size(input), self.kind(input).class() == 1);
        let sign = 1 << (size.bits() - 1);
        let inst = match op {
            Unary::Convert => return self.convert(node, input),
            Unary::Bits | Unary::ZeroExtend => return self.reinterpret(size, node, input),
            Unary::Neg | Unary::Abs if is_float => {
                let (opcode, mask) = if op == Unary::Neg { (op::XORPS, sign) } else { (op::ANDPS, sign - 1) };
                let mask = self.new_constant(self.kind(input), Constant::Bits(mask));
                Inst::FloatBits { opcode, left: self.reg(input), right: self.reg(mask), dst: self.def(node) }
            }
            Unary::Neg => return self.negate(node.into(), input.into()),
            Unary::Abs => Inst::Abs { size, src: self.reg(input), dst: self.def(node) },
            Unary::ToByte | Unary::ToChar | Unary::ToShort => {
                let ty = match op {
                    Unary::ToByte => Type::Byte,
                    Unary::ToChar => Type::Char,
                    _ => Type::Short,
                };
                Inst::Extend { ty, size: S32, src: Source::Arg(self.any(input)), dst: self.def(node) }
            }
            Unary::Sqrt => return self.float_unary(FloatOp::Sqrt, node, input),
            Unary::Floor => Inst::Round { mode: DOWN, src: self.reg(input), dst: self.def(node) },
            Unary::Ceil => Inst::Round { mode: UP, src: self.reg(input), dst: self.def(node) },
            Unary::Rint => Inst::Round { mode: TO_NEAREST, src: self.reg(input), dst: self.def(node) },
            Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount => {
                let op = match op {
                    Unary::LeadingZeros => BitCount::Lzcnt,
                    Unary::TrailingZeros => BitCount::Tzcnt,
                    _ => BitCount::Popcnt,
                };
                Inst::Count { op, size, src: Source::Arg(self.any(input)), dst: self.def(node) }
            }
            Unary::ReverseBytes => Inst::Swap { size, src: self.any(input), dst: self.def(node) },
        };
        self.push(inst, Timing::Tied);
    }

    fn negate(&mut self, dst: VReg, src: VReg) {
        let inst = Inst::Unary { op: asm::Unary::Neg, size: self.size(src), src: self.any(src), dst: self.def(dst) };
        self.push(inst, Timing::Tied);
    }

    fn float_unary(&mut self, op: FloatOp, node: NodeId, input: NodeId) {
        let left = self.reg(input);
        let inst = Inst::FloatOp { op, size: self.size(input), left, right: Source::Arg(left), dst: self.def(node) };
        self.push(inst, Timing::Tied);
    }

    fn convert(&mut self, node: NodeId, input: NodeId) {
        let (from, to) = (self.size(input), self.size(node));
        let inst = match (self.kind(input).class(), self.kind(node).class()) {
            (0, 0) if from == S32 && to == S64 => return self.sign_extend(node.into(), input.into()),
            (0, 0) => return self.reinterpret(to, node, input),
            (0, _) => Inst::IntToFloat { from, to, src: self.source(input), dst: self.def(node) },
            (_, 0) => Inst::FloatToInt { from, to, src: self.reg(input), dst: self.def(node) },
            _ if from == to => return self.reinterpret(to, node, input),
            _ => return self.float_unary(FloatOp::Convert, node, input),
        };
        self.push(inst, Timing::Early);
    }

    fn sign_extend(&mut self, dst: VReg, src: VReg) {
        let inst = Inst::Extend { ty: Type::Int, size: S64, src: self.source(src), dst: self.def(dst) };
        self.push(inst, Timing::Tied);
    }

    pub(super) fn select_binary(&mut self, op: Binary, node: NodeId, left: NodeId, right: NodeId) {
        let size = self.size(left);
        let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let swaps = commutes
            && self.deferred(left).is_some()
            && self.deferred(right).is_none()
            && self.constant(right).is_none();
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        if self.kind(left).class() == 1 {
            return self.float_binary(op, node, left, right);
        }
        let (dst, a, b) = (node.into(), left.into(), right.into());
        match op {
            Binary::Add if self.add_as_address(node, left, right) => {}
            Binary::Xor if self.immediate(right) == Some(-1) => {
                let inst = Inst::Unary { op: asm::Unary::Not, size, src: self.any(left), dst: self.def(node) };
                self.push(inst, Timing::Tied);
            }
            Binary::And if self.load_unsigned(node, left, right) => {}
            Binary::And if self.graph.as_const(right) == Some(0xffff_ffff) => self.reinterpret(S32, node, left),
            Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor => {
                self.alu(alu_of(op).expect("one of those listed"), dst, a, b);
            }
            Binary::Mul => self.multiply(dst, a, b),
            Binary::Div => self.widening(asm::Unary::Idiv, dst, RAX, a, b),
            Binary::Rem => self.widening(asm::Unary::Idiv, dst, RDX, a, b),
            Binary::Shl => self.shift(Shift::Shl, dst, a, b),
            Binary::Shr => self.shift(Shift::Sar, dst, a, b),
            Binary::Ushr => self.shift(Shift::Shr, dst, a, b),
            Binary::RotateLeft => self.shift(Shift::Rol, dst, a, b),
            Binary::CompareLow | Binary::CompareHigh => {
                let inst = Inst::Order { left: self.reg(left), right: self.any(right), dst: self.def(node) };
                self.push(inst, Timing::Early);
            }
            Binary::Min | Binary::Max => {
                self.select_choice(
                    node,
                    if op == Binary::Min { Cond::Le } else { Cond::Ge },
                    [left, right, left, right],
                );
            }
            Binary::MulHigh => self.widening(asm::Unary::Imul, dst, RDX, a, b),
            Binary::UnsignedMulHigh => self.widening(asm::Unary::Mul, dst, RDX, a, b),
        }
    }

    fn float_binary(&mut self, op: Binary, node: NodeId, left: NodeId, right: NodeId) {
        let size = self.size(left);
        let (op, timing) = match op {
            Binary::Add => (FloatOp::Add, Timing::Commutative),
            Binary::Mul => (FloatOp::Mul, Timing::Commutative),
            Binary::Sub => (FloatOp::Sub, Timing::Tied),
            Binary::Div => (FloatOp::Div, Timing::Tied),
            Binary::CompareLow | Binary::CompareHigh => {
                let (unordered_is_high, left, right) = (op == Binary::CompareHigh, self.reg(left), self.reg(right));
                let inst = Inst::FloatOrder { size, unordered_is_high, left, right, dst: self.def(node) };
                self.push(inst, Timing::Early);
                return;
            }
            Binary::Min | Binary::Max => {
                let (is_max, left, right) = (op == Binary::Max, self.reg(left), self.reg(right));
                let inst = Inst::FloatExtreme { is_max, size, left, right, dst: self.def(node) };
                self.push(inst, Timing::Commutative);
                return;
            }
            _ => unreachable!("{op:?} is not for floats"),
        };
        let inst = Inst::FloatOp { op, size, left: self.reg(left), right: self.source(right), dst: self.def(node) };
        self.push(inst, timing);
    }

    /// The operand and the constant of a waiting node `operand op constant`.
    pub(super) fn deferred_by_constant(&mut self, node: NodeId, op: Binary) -> Option<(NodeId, i32)> {
        self.deferred(node).filter(|&found| found == Op::Binary(op))?;
        Some((self.graph.input(node, 0), self.immediate(self.graph.input(node, 1))?))
    }

    /// Makes one `lea` of a sum that takes in a small shift or another sum.
    fn add_as_address(&mut self, node: NodeId, left: NodeId, right: NodeId) -> bool {
        for (whole, part) in [(left, right), (right, left)] {
            let scaled = self.deferred_by_constant(part, Binary::Shl).filter(|(_, shift)| (1..=3).contains(shift));
            let address = match (scaled, self.deferred_by_constant(part, Binary::Add), self.immediate(whole)) {
                (Some((index, shift)), _, Some(displacement)) => {
                    Address::Plain { base: None, index: Some(self.reg(index)), shift: shift as u8, displacement }
                }
                (Some((index, shift)), _, None) => {
                    let (base, index) = (Some(self.reg(whole)), Some(self.reg(index)));
                    Address::Plain { base, index, shift: shift as u8, displacement: 0 }
                }
                (None, Some((other, displacement)), None) => {
                    Address::Plain { base: Some(self.reg(whole)), index: Some(self.reg(other)), shift: 0, displacement }
                }
                _ => continue,
            };
            let inst = Inst::Lea { size: self.size(node), dst: self.def(node), address };
            self.push(inst, Timing::Commutative);
            return true;
        }
        false
    }

    fn alu(&mut self, op: Alu, dst: VReg, left: VReg, right: VReg) {
        let inst =
            Inst::Alu { op, size: self.size(dst), left: self.any(left), right: self.source(right), dst: self.def(dst) };
        self.push(inst, if op == Alu::Sub { Timing::Tied } else { Timing::Commutative });
    }

    fn multiply(&mut self, dst: VReg, left: VReg, right: VReg) {
        let size = self.size(dst);
        let inst = match self.immediate(right) {
            Some(factor @ 2..) if factor.count_ones() == 1 => {
                return self.shift_by(Shift::Shl, dst, left, factor.ilog2());
            }
            Some(factor @ (3 | 5 | 9)) => {
                let base = Some(self.reg(left));
                let address = Address::Plain { base, index: base, shift: factor.ilog2() as u8, displacement: 0 };
                Inst::Lea { size, dst: self.def(dst), address }
            }
            _ => Inst::Multiply { size, left: self.any(left), right: self.source(right), dst: self.def(dst) },
        };
        self.push(inst, Timing::Commutative);
    }

    fn shift(&mut self, op: Shift, dst: VReg, src: VReg, count: VReg) {
        if let Some(count) = self.immediate(count) {
            return self.shift_by(op, dst, src, count as u32);
        }
        let (size, src) = (self.size(dst), self.any(src));
        let count = if self.features.bmi2 && op != Shift::Rol {
            Some(Source::Arg(self.reg(count)))
        } else {
            self.fixed(count, RCX);
            None
        };
        let inst = Inst::Shift { op, size, dst: self.def(dst), src, count };
        self.push(inst, Timing::Tied);
    }

    fn shift_by(&mut self, op: Shift, dst: VReg, src: VReg, count: u32) {
        let size = self.size(src);
        let count = Some(Source::Imm((count % u32::from(size.bits())) as i32));
        let inst = Inst::Shift { op, size, src: self.any(src), dst: self.def(dst), count };
        self.push(inst, Timing::Tied);
    }

    /// An operation on `rdx:rax`, of which `dst` takes the half in `result`.
    fn widening(&mut self, op: asm::Unary, dst: VReg, result: asm::Reg, left: VReg, right: VReg) {
        self.fixed(left, RAX);
        let inst = Inst::Widening { op, size: self.size(dst), operand: self.any(right) };
        self.fixed_def(dst, result);
        self.push(inst, Timing::Early).clobbers |= 1 << RDX.0;
    }

    /// A new value of this kind, which `compute` defines.
    pub(super) fn computed(&mut self, kind: Kind, compute: impl FnOnce(&mut Self, VReg)) -> VReg {
        let value = self.temp(kind);
        compute(self, value);
        value
    }
}
