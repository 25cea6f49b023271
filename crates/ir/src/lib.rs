//! The SSA optimizer that the JIT, the AOT compiler and the dexer share.
//!
//! [`Context::compile`] turns a method's register bytecode into an optimized [`Graph`], asking an [`Environment`]
//! what it may assume.

#![forbid(unsafe_code)]

mod build;
mod context;
mod environment;
mod graph;
mod meter;
mod passes;
mod routine;
mod simplify;

pub use build::Intrinsic;
pub use context::{Bailout, Context, Mode, Options, optional_pass_names, pass_names};
pub use dexel_bytecode::Type;
pub use environment::*;
pub use graph::*;
pub use meter::{Lap, Meter};
pub use routine::Routine;
