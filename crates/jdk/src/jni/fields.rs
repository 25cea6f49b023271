//! C code reading and writing fields.

use std::sync::atomic::{Ordering, fence};

use dexel_classfile::access;
use dexel_vm::linking::lookup;
use dexel_vm::metadata::symbol::text_of;
use dexel_vm::{Class, Error, Field, Handle, Java, Symbol, Thread, Value};

use super::boundary::{Reference, Returned, Text};

pub fn find<const IS_STATIC: bool>(
    thread: &Thread,
    class: &'static Class,
    name: Text,
    descriptor: Text,
) -> Java<&'static Field> {
    class.initialize(thread)?;
    let found = Symbol::find(name.bytes()).zip(Symbol::find(descriptor.bytes())).and_then(|(name, descriptor)| {
        // A field of the other kind does not hide the one that is asked for.
        let nearest = class.ancestry().filter_map(|ancestor| lookup::field(ancestor, name, descriptor));
        { nearest }.find(|field| field.is_static() == IS_STATIC)
    });
    found.map_or_else(|| thread.throw(Error::NoSuchField, text_of(name.bytes())), Ok)
}

pub fn get<T: Returned>(thread: &Thread, object: Handle, field: &'static Field) -> Java<T> {
    Ok(T::of(object.get_value(thread, field.offset as usize, field.ty)))
}

pub fn set<T: Into<Value>>(thread: &Thread, object: Handle, field: &'static Field, value: T) -> Java<()> {
    object.set_value(thread, field.offset as usize, field.ty, value.into());
    if field.is(access::VOLATILE) {
        fence(Ordering::SeqCst);
    }
    Ok(())
}

pub fn get_static<T: Returned>(thread: &Thread, _class: Reference, field: &'static Field) -> Java<T> {
    get(thread, field.class().mirror(), field)
}

pub fn set_static<T: Into<Value>>(thread: &Thread, _class: Reference, field: &'static Field, value: T) -> Java<()> {
    set(thread, field.class().mirror(), field, value)
}
