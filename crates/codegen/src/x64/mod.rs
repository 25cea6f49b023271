//! The x86-64 target.

pub mod asm;
mod disassemble;
mod interpreter;
pub(crate) mod optimizing;
pub mod sequences;
mod stubs;
mod templates;

pub use asm::{CpuFeatures, Relocation, relocate};
pub use disassemble::disassemble;
