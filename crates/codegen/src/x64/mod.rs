//! The x86-64 target.

pub mod asm;
mod baseline;
mod disassemble;
mod interpreter;
pub(crate) mod optimizing;
pub mod sequences;
mod stubs;
mod templates;

pub use asm::{CpuFeatures, Relocation, relocate};
pub use baseline::{BaselineCode, BaselineCompiler, Recording};
pub use disassemble::{disassemble, instruction_length};
