//! Runs hand-built bytecode in the interpreter and at every baseline level, against a mock runtime.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod arithmetic;
mod calls;
mod control;
mod machine;
mod objects;
mod runtime;
