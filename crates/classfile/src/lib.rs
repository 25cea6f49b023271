//! Java class files, read in place.
//!
//! [`ClassFile::parse`] finds where the constants, members and attributes are, and nothing more. Every reader after it
//! is lazy and total: an index of the wrong kind gives an empty name, and a table that is cut short ends early.
//! [`ClassFile::check_format`] rejects such files, so call it on any class that is not trusted.
//!
//! Names are byte strings in modified UTF-8; see [`mutf8`].

#![forbid(unsafe_code)]

pub mod access;
pub mod annotation;
pub mod attribute;
mod check;
mod class;
pub mod code;
pub mod descriptor;
mod error;
pub mod mutf8;
mod pool;
mod reader;
pub mod stack_map;

pub use attribute::{Attribute, Attributes};
pub use check::names::Grammar;
pub use class::{ClassFile, Member, Members, Version};
pub use code::CodeAttribute;
pub use error::{FormatError, FormatErrorKind};
pub use pool::{Constant, ConstantPool, MemberRef, NameAndType, reference_kind, tag};
pub use reader::{Entry, Reader, Table};
