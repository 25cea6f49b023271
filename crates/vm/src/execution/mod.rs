//! Where generated code and the runtime meet: calls in both directions, frames and exceptions.

mod call;
pub mod fault;
pub mod native;
pub mod null_message;
pub(crate) mod roots;
pub(crate) mod service;
pub mod stack;
pub mod unwind;
