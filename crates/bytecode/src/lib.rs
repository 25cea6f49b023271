//! The register bytecode: the one form of a method that the interpreter, the compilers and the dexer see.

#![forbid(unsafe_code)]

mod blocks;
mod class_decoder;
mod code;
mod dex;
mod forward;
mod insn;
mod jvm;
mod liveness;
mod operands;
mod polymorphic;
mod print;
mod reference_map;
mod shape;
mod verify;

pub use blocks::{Block, Blocks};
pub use class_decoder::{ClassDecoder, DecodeOptions};
pub use code::{Argument, CATCH_ANY, Code, CodeBuf, CodeError, Handler, LocalRange, SwitchTable};
pub use dex::{DexConstant, DexDecoder, disassemble as disassemble_dex};
pub use insn::{Insn, NO_REGISTER, Op, Type};
pub use jvm::opcode::name as jvm_mnemonic;
pub use liveness::{LiveBuf, LiveSet, Liveness, Point};
pub use operands::{Operand, PoolKind};
pub use polymorphic::is_signature_polymorphic;
pub use print::PoolNames;
pub use reference_map::ReferenceMaps;
pub use verify::{ClassId, Hierarchy, LoadFailed, VerifyError, verify_class, verify_dex_class};
