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

pub const FAR_JUMP_SIZE: usize = 16;

/// Code that jumps to `address` from anywhere, and changes no register.
pub fn far_jump(address: usize) -> [u8; FAR_JUMP_SIZE] {
    // `jmp [rip + 2]`, two bytes of padding, and the address.
    (u128::from(0xcccc_0000_0002_25ff_u64) | (address as u128) << 64).to_le_bytes()
}
