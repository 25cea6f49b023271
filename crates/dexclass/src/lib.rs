//! DEX classes in the shape of class files, so that the runtime needs to know only one format.
//!
//! A [`Container`] finds a class by name. Its [`Outline`] is a class file with everything but the code: the members,
//! the annotations, and a constant for whatever the code names. [`DexClass`] then decodes each method straight from
//! the DEX file, with operands that index that file's pool.

#![forbid(unsafe_code)]

mod annotations;
mod class;
mod constants;
mod container;
mod nesting;
mod outline;
pub mod writer;

pub use class::{DexClass, InitialValue, Variables};
pub use container::{Container, Place};
pub use outline::Outline;

/// Why a class cannot be read. To Java it is a `ClassFormatError`.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Dex(#[from] dexel_dexfile::Error),
    #[error("{0}")]
    TooLarge(&'static str),
}

pub type Result<T> = std::result::Result<T, Error>;

fn malformed(message: &'static str) -> Error {
    Error::Dex(dexel_dexfile::Error::Malformed(message))
}

fn require(condition: bool, message: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(malformed(message)) }
}
