//! The virtual machine: classes, objects, threads and the running of code.
//!
//! It knows the class library only as far as the specification does; `dexel-jdk` supplies the library's natives.

pub mod execution;
pub mod failure_commands;
pub mod heap_dump;
pub mod image;
pub mod jit;
pub mod jit_options;
pub mod linking;
mod machine;
pub mod metadata;
pub mod objects;
pub mod options;
pub mod os;
pub mod statistics;
pub mod threads;
pub mod version;

pub use dexel_bytecode::Type;
pub use execution::native::{Args, Binding, NativeFn};
pub use execution::stack::Activation;
pub use machine::{Hooks, Vm, vm};
pub use metadata::arena::Ptr;
pub use metadata::body::Body;
pub use metadata::class::Class;
pub use metadata::field::Field;
pub use metadata::hints::Hints;
pub use metadata::known::{KnownClass, KnownField, KnownMethod};
pub use metadata::loader::Loader;
pub use metadata::method::Method;
pub use metadata::module::Module;
pub use metadata::symbol::Symbol;
pub use objects::error::{Error, Java, Thrown};
pub use objects::handle::{Global, Handle, Weak};
pub use objects::value::Value;
pub use options::VmOptions;
pub use threads::thread::Thread;
