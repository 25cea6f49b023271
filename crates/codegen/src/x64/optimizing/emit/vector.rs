//! A whole vector loop, in AVX2. It has every vector register to itself: a kernel's vector `n` is in register `n`.

use dexel_abi::object::ARRAY_DATA_OFFSET;
use dexel_ir::{Binary, Cond as Comparison, Kernel, Step, Type, Unary};

use super::Emitter;
use crate::optimizing::lowering::Arg;
use crate::x64::asm::VectorLength::{self, V128, V256};
use crate::x64::asm::{
    Cond, Mem, Opcode, R8, R9, R10, R11, RAX, RCX, RDI, RDX, RSI, Reg, S32, S64, Size, XMM0, Xmm, op,
};
use crate::x64::sequences::field;

/// Each stream's array arrives in one of these, which then holds the address of its first element.
pub const STREAM_REGISTERS: [Reg; Kernel::MOST_STREAMS] = [RAX, RCX, RDX, RSI, RDI, R8];
/// Holds a reduction's first value, and then its result.
pub const RESULT_REGISTER: Reg = R9;
const GATHERED: Xmm = Xmm(13);
const SCRATCH: Xmm = Xmm(15);
const COUNT: Reg = R10;
const DONE: Reg = R11;

const _: () = assert!(Kernel::MOST_VECTORS <= GATHERED.0 as usize);

fn opcode(operation: Binary, ty: Type) -> Opcode {
    use {Binary::*, Type::*};
    match (operation, ty) {
        (And, _) => op::PAND,
        (Or, _) => op::POR,
        (Xor, _) => op::PXOR,
        (Add, Byte) => op::PADDB,
        (Add, Short) => op::PADDW,
        (Add, Int) => op::PADDD,
        (Add, Long) => op::PADDQ,
        (Add, Float) => op::ADDPS,
        (Add, _) => op::ADDPD,
        (Sub, Byte) => op::PSUBB,
        (Sub, Short) => op::PSUBW,
        (Sub, Int) => op::PSUBD,
        (Sub, Long) => op::PSUBQ,
        (Sub, Float) => op::SUBPS,
        (Sub, _) => op::SUBPD,
        (Mul, Short) => op::PMULLW,
        (Mul, Int) => op::PMULLD,
        (Mul, Float) => op::MULPS,
        (Mul, Double) => op::MULPD,
        (Div, Float) => op::DIVPS,
        (Div, Double) => op::DIVPD,
        (Shl, Int) => op::PSLLVD,
        (Shl, Long) => op::PSLLVQ,
        (Ushr, Int) => op::PSRLVD,
        (Ushr, Long) => op::PSRLVQ,
        (Shr, Int) => op::PSRAVD,
        (Min, Int) => op::PMINSD,
        (Max, Int) => op::PMAXSD,
        _ => unreachable!("a kernel has no {operation:?} of {ty:?}"),
    }
}

fn unary_opcode(operation: Unary, from: Type, to: Type) -> Opcode {
    match (operation, from, to) {
        (Unary::Sqrt, Type::Float, _) => op::SQRTPS,
        (Unary::Sqrt, ..) => op::SQRTPD,
        (Unary::Abs, ..) => op::PABSD,
        (Unary::ZeroExtend, ..) => op::PMOVZXDQ,
        (_, Type::Int, Type::Long) => op::PMOVSXDQ,
        (_, Type::Int, Type::Float) => op::CVTDQ2PS,
        (_, Type::Int, _) => op::CVTDQ2PD,
        (_, Type::Float, _) => op::CVTPS2PD,
        _ => op::CVTPD2PS,
    }
}

fn length_of(kernel: &Kernel, ty: Type) -> VectorLength {
    if kernel.lanes << ty.size_shift() == Kernel::BYTES { V256 } else { V128 }
}

fn word_size(ty: Type) -> Size {
    if ty.is_wide() { S64 } else { S32 }
}

/// The steps, each with the register of the vector that it makes, if any.
fn numbered(kernel: &Kernel) -> impl Iterator<Item = (Step, Type, Xmm)> {
    kernel.steps.iter().scan(0, |next, &(step, ty)| {
        let register = Xmm(*next);
        *next += u8::from(step.makes_vector());
        Some((step, ty, register))
    })
}

impl Emitter<'_> {
    /// The instruction's operands are the node's inputs.
    pub(super) fn vector_loop(&mut self, index: u32) {
        let (kernel, end) = (&self.graph.kernels[index as usize], self.asm.new_label());
        let result_type = self.graph[self.node].ty;
        self.fetch(S32, COUNT, self.arg(Arg(0)));
        self.asm.test(S32, COUNT, COUNT);
        self.asm.jcc(Cond::Equal, end);
        for ((number, element), pointer) in (0..).zip(&kernel.streams).zip(STREAM_REGISTERS) {
            self.fetch(S32, R11, self.arg(Arg(2 + 2 * number)));
            self.asm.lea(S64, pointer, field(pointer, ARRAY_DATA_OFFSET));
            self.asm.lea(S64, pointer, Mem::indexed(pointer, R11, element.size_shift(), 0));
        }
        numbered(kernel).for_each(|(step, ty, register)| self.prepare_vector(step, ty, register));
        if let Some((operation, _)) = kernel.reduction {
            self.asm.bits_to_float(word_size(result_type), GATHERED, RESULT_REGISTER);
            if !matches!(operation, Binary::Add | Binary::Xor) {
                self.broadcast(result_type, GATHERED);
            }
        }
        self.asm.zero(DONE);
        self.asm.align(32);
        let top = self.asm.here();
        numbered(kernel).for_each(|(step, ty, register)| self.vector_step(kernel, step, ty, register));
        for (step, _, register) in numbered(kernel) {
            if let Step::Ramp(_, step) = step {
                let gain = self.rm(super::operands::Operand::Bits(step.wrapping_mul(kernel.lanes as i32) as u64));
                self.asm.vex_unary(op::PBROADCASTD, V256, SCRATCH, gain);
                self.asm.vex(op::PADDD, V256, register, register, SCRATCH);
            }
        }
        self.asm.add_imm(S32, DONE, kernel.lanes as i32);
        self.asm.cmp(S32, DONE, COUNT);
        self.asm.jcc(Cond::Below, top);
        if let Some((operation, _)) = kernel.reduction {
            self.fold_lanes(opcode(operation, result_type), result_type, length_of(kernel, result_type));
        }
        self.asm.vzeroupper();
        self.asm.bind(end);
    }

    fn broadcast(&mut self, ty: Type, register: Xmm) {
        let opcode = [op::PBROADCASTB, op::PBROADCASTW, op::PBROADCASTD, op::PBROADCASTQ][ty.size_shift() as usize];
        self.asm.vex_unary(opcode, V256, register, register);
    }

    fn prepare_vector(&mut self, step: Step, ty: Type, register: Xmm) {
        let (Step::Broadcast(input) | Step::Ramp(input, _)) = step else { return };
        self.fetch(word_size(ty), R11, self.arg(Arg(input)));
        self.asm.bits_to_float(word_size(ty), register, R11);
        self.broadcast(ty, register);
        if let Step::Ramp(_, step) = step {
            let (lane_numbers, factor) = (SCRATCH, Xmm(14));
            self.asm.mov_imm(R11, u64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7]));
            self.asm.bits_to_float(S64, lane_numbers, R11);
            self.asm.vex_unary(op::PMOVZXBD, V256, lane_numbers, lane_numbers);
            self.asm.mov_imm(R11, (step as u32).into());
            self.asm.bits_to_float(S32, factor, R11);
            self.broadcast(ty, factor);
            self.asm.vex(op::PMULLD, V256, lane_numbers, lane_numbers, factor);
            self.asm.vex(op::PADDD, V256, register, register, lane_numbers);
        }
    }

    fn vector_step(&mut self, kernel: &Kernel, step: Step, ty: Type, dst: Xmm) {
        let (asm, length) = (&mut *self.asm, length_of(kernel, ty));
        let access = |stream: u8| {
            let element = kernel.streams[usize::from(stream)];
            let memory = Mem::indexed(STREAM_REGISTERS[usize::from(stream)], DONE, element.size_shift(), 0);
            (memory, (element.size_shift() < ty.size_shift()).then_some(element))
        };
        match step {
            Step::Broadcast(_) | Step::Ramp(..) => {}
            Step::Load(stream) => {
                let (memory, narrow) = access(stream);
                let opcode = match narrow {
                    None => op::MOVDQU,
                    Some(Type::Boolean) => op::PMOVZXBD,
                    Some(Type::Byte) => op::PMOVSXBD,
                    Some(Type::Char) => op::PMOVZXWD,
                    Some(_) => op::PMOVSXWD,
                };
                asm.vex_unary(opcode, length, dst, memory);
            }
            Step::Store(stream, value) => {
                let (memory, narrow) = access(stream);
                let Some(element) = narrow else { return asm.vex_unary(op::MOVDQU_STORE, length, Xmm(value), memory) };
                asm.vex_imm(op::EXTRACTI128, V256, Xmm(value), XMM0, SCRATCH, 1);
                asm.vex(op::PACKUSDW, V128, SCRATCH, Xmm(value), SCRATCH);
                if element.size_shift() == 0 {
                    asm.vex(op::PACKUSWB, V128, SCRATCH, SCRATCH, SCRATCH);
                    asm.float_store(S64, memory, SCRATCH);
                } else {
                    asm.vex_unary(op::MOVDQU_STORE, V128, SCRATCH, memory);
                }
            }
            Step::Unary(operation, from, a) => {
                let length = if from.is_wide() { V256 } else { length };
                asm.vex_unary(unary_opcode(operation, from, ty), length, dst, Xmm(a));
            }
            Step::Binary(operation, a, b) => asm.vex(opcode(operation, ty), length, dst, Xmm(a), Xmm(b)),
            Step::WideningMul(a, b) => asm.vex(op::PMULDQ, length, dst, Xmm(a), Xmm(b)),
            Step::Compare(Comparison::Eq, a, b) => asm.vex(op::PCMPEQD, length, dst, Xmm(a), Xmm(b)),
            Step::Compare(_, a, b) => asm.vex(op::PCMPGTD, length, dst, Xmm(a), Xmm(b)),
            Step::Blend(mask, set, clear) => asm.vex_imm(op::PBLENDVB, length, dst, Xmm(clear), Xmm(set), mask << 4),
            Step::Reduce(value) => {
                let (operation, _) = kernel.reduction.expect("a kernel that reduces says how");
                asm.vex(opcode(operation, ty), length, GATHERED, GATHERED, Xmm(value));
            }
        }
    }

    /// Combines the upper half of what has been gathered with the lower, until one lane is left.
    fn fold_lanes(&mut self, opcode: Opcode, ty: Type, length: VectorLength) {
        const SWAP_HALVES: u8 = 0b01_00_11_10;
        const SWAP_NEIGHBOURS: u8 = 0b10_11_00_01;
        if length == V256 {
            self.asm.vex_imm(op::EXTRACTI128, V256, GATHERED, XMM0, SCRATCH, 1);
            self.asm.vex(opcode, V128, GATHERED, GATHERED, SCRATCH);
        }
        for &order in &[SWAP_HALVES, SWAP_NEIGHBOURS][..if ty.is_wide() { 1 } else { 2 }] {
            self.asm.vex_imm(op::PSHUFD, V128, SCRATCH, XMM0, GATHERED, order);
            self.asm.vex(opcode, V128, GATHERED, GATHERED, SCRATCH);
        }
        self.asm.float_to_bits(word_size(ty), RESULT_REGISTER, GATHERED);
    }
}
