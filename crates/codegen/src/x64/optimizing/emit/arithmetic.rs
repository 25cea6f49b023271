//! Arithmetic. A result may have the register of any input, so each form minds which it reads last.

use dexel_ir::Type;

use super::super::FLOAT_SCRATCH;
use super::super::inst::{Inst, Source};
use super::Emitter;
use super::operands::Operand;
use super::runtime::SlowWork;
use crate::optimizing::lowering::Arg;
use crate::x64::asm::VectorLength::V128;
use crate::x64::asm::{Alu, Cond, FloatOp, Mem, R10, R11, Reg, S32, S64, Shift, Size, Unary, op};

fn reads(operand: Operand, register: Reg) -> bool {
    match operand {
        Operand::General(other) => other == register,
        Operand::Memory(memory) => memory.uses(register),
        _ => false,
    }
}

impl Emitter<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) {
        match *inst {
            Inst::Move { size, dst, src } => match (self.arg(dst), self.arg(src)) {
                // Even within one register, this clears the upper half.
                (Operand::General(dst), Operand::General(src)) if size == S32 => self.asm.mov(S32, dst, src),
                (dst, src) => self.copy(size, dst, src),
            },
            Inst::Extend { ty, size, dst, src } => {
                let (dst, src) = (self.gpr(dst), self.source_rm(src));
                if ty == Type::Int { self.asm.movsx(size, S32, dst, src) } else { self.asm.load_typed(ty, dst, src) }
            }
            Inst::Alu { op, size, dst, left, right } => self.alu(op, size, self.gpr(dst), self.arg(left), right),
            Inst::Multiply { size, dst, left, right: Source::Imm(factor) } => {
                let left = self.source_rm(Source::Arg(left));
                self.asm.imul_imm(size, self.gpr(dst), left, factor);
            }
            Inst::Multiply { size, dst, left, right } => {
                let right = self.source(right);
                self.two_address(size, self.gpr(dst), [self.arg(left), right], true, |this, dst, right| {
                    let right = this.rm(right);
                    this.asm.imul(size, dst, right);
                });
            }
            Inst::Lea { size, dst, address } => {
                let address = self.address(address);
                self.asm.lea(size, self.gpr(dst), address);
            }
            Inst::Shift { op, size, dst, src, count } => self.shift(op, size, self.gpr(dst), self.arg(src), count),
            Inst::Unary { op, size, dst, src } => {
                self.fetch(size, self.gpr(dst), self.arg(src));
                self.asm.unary(op, size, self.gpr(dst));
            }
            Inst::Widening { op: Unary::Idiv, size, operand } => {
                let divisor = if let Operand::General(register) = self.arg(operand) { register } else { R10 };
                self.fetch(size, divisor, self.arg(operand));
                self.asm.divide(size, divisor);
            }
            Inst::Widening { op, size, operand } => {
                let operand = self.source_rm(Source::Arg(operand));
                self.asm.unary(op, size, operand);
            }
            Inst::Abs { size, dst, src } => {
                let dst = self.gpr(dst);
                self.asm.mov(size, R10, self.gpr(src));
                self.fetch(size, dst, self.arg(src));
                self.asm.unary(Unary::Neg, size, R10);
                self.asm.cmov(Cond::NoSign, size, dst, R10);
            }
            Inst::Count { op, size, dst, src } => {
                let src = self.source_rm(src);
                self.asm.bit_count(op, size, self.gpr(dst), src);
            }
            Inst::Swap { size, dst, src } => {
                self.fetch(size, self.gpr(dst), self.arg(src));
                self.asm.bswap(size, self.gpr(dst));
            }
            Inst::Order { dst, left, right } => {
                let right = self.source_rm(Source::Arg(right));
                self.asm.cmp(S64, self.gpr(left), right);
                self.asm.order_from_flags(self.gpr(dst), R11);
            }
            _ => self.float_arithmetic(inst),
        }
    }

    /// `dst = left op right`, given the instruction for `dst op= right`.
    #[inline]
    fn two_address(
        &mut self,
        size: Size,
        dst: Reg,
        [left, right]: [Operand; 2],
        commutes: bool,
        apply: impl FnOnce(&mut Self, Reg, Operand),
    ) {
        let (target, first, second) = match () {
            _ if left == Operand::General(dst) || !reads(right, dst) => (dst, left, right),
            _ if commutes => (dst, right, left),
            _ => (R10, left, right),
        };
        self.fetch(size, target, first);
        apply(self, target, second);
        self.fetch(size, dst, Operand::General(target));
    }

    fn alu(&mut self, op: Alu, size: Size, dst: Reg, left: Operand, source: Source) {
        let right = self.source(source);
        match (op, left, source, right) {
            (Alu::Add, Operand::General(left), Source::Imm(addend), _) if left != dst => {
                self.asm.lea(size, dst, Mem::base(left, addend));
            }
            (Alu::Add, Operand::General(left), _, Operand::General(right)) if left != dst && right != dst => {
                self.asm.lea(size, dst, Mem::indexed(left, right, 0, 0));
            }
            (Alu::And, Operand::General(_) | Operand::Memory(_), Source::Imm(mask @ (0xff | 0xffff)), _) => {
                let left = self.rm(left);
                self.asm.movzx(Size::from_shift(u32::from(mask == 0xffff)), dst, left);
            }
            (_, _, Source::Imm(value), _) => {
                self.fetch(size, dst, left);
                self.asm.alu_imm(op, size, dst, value);
            }
            _ => self.two_address(size, dst, [left, right], op != Alu::Sub, |this, dst, right| {
                let right = this.rm(right);
                this.asm.alu(op, size, dst, right);
            }),
        }
    }

    fn shift(&mut self, op: Shift, size: Size, dst: Reg, src: Operand, count: Option<Source>) {
        match (count, src) {
            (Some(Source::Arg(count)), _) => {
                let src = self.rm(src);
                self.asm.shiftx(op, size, dst, src, self.gpr(count));
            }
            (Some(Source::Imm(1)), Operand::General(src)) if op == Shift::Shl => {
                self.asm.lea(size, dst, Mem::indexed(src, src, 0, 0));
            }
            (Some(Source::Imm(count)), _) if op == Shift::Rol && self.asm.features.bmi2 => {
                let src = self.rm(src);
                self.asm.rorx(size, dst, src, (size.bits() - count as u8) % size.bits());
            }
            (Some(Source::Imm(count)), _) => {
                self.fetch(size, dst, src);
                self.asm.shift_imm(op, size, dst, count as u8);
            }
            _ => {
                self.fetch(size, dst, src);
                self.asm.shift_cl(op, size, dst);
            }
        }
    }

    /// Without AVX an instruction overwrites `left` before it reads `right`.
    fn overwritten(&self, dst: Arg, left: Arg, right: Operand) -> Option<Operand> {
        (!self.asm.features.avx && self.arg(dst) != self.arg(left)).then_some(right)
    }

    fn float_arithmetic(&mut self, inst: &Inst) {
        match *inst {
            Inst::FloatOp { op, size, dst, left, right } => {
                let right = self.source(right);
                let is_unary = matches!(op, FloatOp::Sqrt | FloatOp::Convert);
                let hazard = self.overwritten(dst, left, right).filter(|_| !is_unary);
                let (left, right) = (self.xmm(left), self.rm(right));
                self.via_float(self.xmm(dst), hazard.as_slice(), |this, dst| {
                    this.asm.float_op(op, size, dst, left, right)
                });
            }
            Inst::FloatExtreme { is_max, size, dst, left, right } => {
                let (dst, left, right) = (self.xmm(dst), self.xmm(left), self.xmm(right));
                self.with_slow_path(SlowWork::FirstNan { size, dst, left, right }, |this, unordered| {
                    // The instruction gives its second operand of two zeros, so both orders are merged.
                    let (op, merge) = if is_max { (FloatOp::Max, op::ANDPS) } else { (FloatOp::Min, op::ORPS) };
                    let (first, second) = if dst == right { (right, left) } else { (left, right) };
                    this.asm.float_compare(size, left, right);
                    this.asm.jcc(Cond::Parity, unordered);
                    this.asm.float_op(op, size, FLOAT_SCRATCH, second, first);
                    this.asm.float_op(op, size, dst, first, second);
                    this.asm.simd(merge, dst, dst, FLOAT_SCRATCH);
                });
            }
            Inst::FloatBits { opcode, dst, left, right } => {
                let hazard = self.overwritten(dst, left, self.arg(right));
                let (left, right) = (self.xmm(left), self.xmm(right));
                self.via_float(self.xmm(dst), hazard.as_slice(), |this, dst| this.asm.simd(opcode, dst, left, right));
            }
            Inst::Round { mode, dst, src } => {
                let (dst, src) = (self.xmm(dst), self.xmm(src));
                if self.asm.features.avx {
                    self.asm.vex_imm(op::ROUNDSD, V128, dst, src, src, mode);
                } else {
                    self.asm.sse_imm(op::ROUNDSD, dst, src, mode);
                }
            }
            Inst::MulAdd { size, dst, addend, left, right } => {
                let opcode = if size == S64 { op::FMADD231SD } else { op::FMADD231SS };
                let factors = [self.arg(left), self.arg(right)];
                let hazards = if self.arg(dst) == self.arg(addend) { &[][..] } else { &factors };
                self.via_float(self.xmm(dst), hazards, |this, dst| {
                    this.asm.float_move(dst, this.xmm(addend));
                    this.asm.vex(opcode, V128, dst, this.xmm(left), this.xmm(right));
                });
            }
            Inst::FloatOrder { size, unordered_is_high, dst, left, right } => {
                self.asm.float_order(size, self.gpr(dst), self.xmm(left), self.xmm(right), unordered_is_high);
            }
            Inst::IntToFloat { from, to, dst, src } => {
                let src = self.source_rm(src);
                self.asm.int_to_float(to, from, self.xmm(dst), src);
            }
            Inst::FloatToInt { from, to, dst, src } => {
                let (dst, src) = (self.gpr(dst), self.xmm(src));
                self.with_slow_path(SlowWork::Saturate { from, to, dst, src }, |this, slow| {
                    this.asm.float_to_int(to, from, dst, src, slow);
                });
            }
            _ => unreachable!("{inst:?} is not arithmetic"),
        }
    }
}
