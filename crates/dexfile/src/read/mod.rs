//! Reads a DEX file in place. Only the header is parsed up front, every access is checked, and nothing panics.
//!
//! Items refer to each other by their `u32` indexes in the file. Strings are modified UTF-8, as in class files.

mod annotations;
mod class;
mod code;
mod cursor;
mod debug;
mod file;

pub use annotations::{AnnotationDirectory, AnnotationItem, EncodedAnnotation, EncodedValue};
pub use class::{ClassData, ClassDef, EncodedField, EncodedMethod};
pub use code::{CatchClause, CodeItem, TryItem};
pub use debug::{DebugEvent, DebugItem};
pub use file::{CallSiteItem, DexFile, FieldItem, HandleItem, MethodItem, ProtoItem, TypeList};
