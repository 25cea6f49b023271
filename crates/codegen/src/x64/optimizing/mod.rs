//! The optimizing back end's x86-64 part: its registers, frame, instruction selection and emission.
//!
//! `r10`, `r11` and `xmm15` are never allocated. Within an instruction, `r11` holds an address and `r10` a value.

mod emit;
mod inst;
mod select;

use dexel_abi::frame::ORIGINAL_PC;
use dexel_ir::{Op, Unary};

pub use emit::Emission;
pub use inst::Inst;

use super::asm::{CpuFeatures, R10, R11, R15, RBP, RSP, Xmm};
use crate::regalloc::Machine;

pub const FIRST_FLOAT_REGISTER: u8 = 16;
const FLOAT_SCRATCH: Xmm = Xmm(15);

pub const MACHINE: Machine = Machine {
    allocatable: [
        0xffff & !(1 << RSP.0 | 1 << RBP.0 | 1 << R10.0 | 1 << R11.0 | 1 << R15.0),
        0x7fff << FIRST_FLOAT_REGISTER,
    ],
    scratch: [R10.0, FIRST_FLOAT_REGISTER + FLOAT_SCRATCH.0],
};

/// A slot's offset from the frame pointer.
pub const fn slot_offset(slot: u32) -> i32 {
    ORIGINAL_PC as i32 - 8 - 8 * slot as i32
}

/// Whether a graph may hold this operation. Those that it may not come only from intrinsics and vectorization.
pub fn supports(features: CpuFeatures, op: Op) -> bool {
    match op {
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Rint) => features.sse41,
        Op::Unary(Unary::LeadingZeros) => features.lzcnt,
        Op::Unary(Unary::TrailingZeros) => features.bmi1,
        Op::Unary(Unary::BitCount) => features.popcnt,
        Op::MulAdd => features.fma,
        Op::VectorLoop(_) => features.avx2,
        _ => true,
    }
}
