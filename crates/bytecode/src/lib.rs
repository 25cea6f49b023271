//! The register bytecode: the one form of a method that the interpreter, the compilers and the dexer see.

mod code;
mod insn;

pub use code::{Argument, CATCH_ANY, Code, CodeBuf, Handler, LocalRange, SwitchTable};
pub use insn::{Insn, NO_REGISTER, Op, Type};
