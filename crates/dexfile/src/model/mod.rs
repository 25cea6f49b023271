//! Classes in memory, independent of any file: they refer to interned [`Items`] and not to indexes.

mod assemble;
mod class;
mod code;
mod import;
mod intern;
mod items;

pub use assemble::{Assembler, Payload};
pub use class::{Annotation, Class, Field, Method, Value};
pub use code::{Catch, Code, LocalEvent, Locals, Reference, Try};
pub use import::Importer;
pub use items::{
    CallSite, CallSiteId, FieldId, FieldRef, HandleId, Items, Member, MethodHandle, MethodId, MethodRef, Proto,
    ProtoId, StringId, TypeId, is_field_descriptor,
};
