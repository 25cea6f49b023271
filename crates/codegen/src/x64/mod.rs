//! The x86-64 target.

pub mod asm;
mod disassemble;
pub(crate) mod optimizing;
pub mod sequences;

pub use asm::{CpuFeatures, Relocation, relocate};
pub use disassemble::disassemble;
