//! The x86-64 target.

pub mod asm;
mod disassemble;
pub mod sequences;

pub use asm::{CpuFeatures, Relocation, relocate};
pub use disassemble::disassemble;
