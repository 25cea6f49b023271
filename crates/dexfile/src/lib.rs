//! DEX files: a zero-copy reader ([`read`]), classes in memory ([`model`]) and a [`Writer`].

#![forbid(unsafe_code)]

pub mod access;
mod error;
mod instruction;
mod layout;
pub mod model;
mod opcode;
pub mod read;
mod write;

pub use error::{Error, Result};
pub use instruction::{ArrayPayload, CodeUnits, Decoded, Instruction, SwitchPayload};
pub use layout::{HandleKind, Visibility};
pub use opcode::{Flow, Format, IndexKind, Opcode};
pub use read::DexFile;
pub use write::{Target, Writer};
