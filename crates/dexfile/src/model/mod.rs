//! Classes in memory, independent of any file: they refer to interned [`Items`] and not to indexes.

mod class;
mod code;
mod intern;
mod items;

pub use class::{Annotation, Class, Field, Method, Value};
pub use code::{Catch, Code, LocalEvent, Locals, Reference, Try};
pub use items::{
    CallSite, CallSiteId, FieldId, FieldRef, HandleId, Items, Member, MethodHandle, MethodId, MethodRef, Proto,
    ProtoId, StringId, TypeId, is_field_descriptor,
};
