//! C code finding, defining and asking about classes.

use std::ops::ControlFlow;

use dexel_classfile::access;
use dexel_vm::linking::define::{self, Definition};
use dexel_vm::metadata::symbol::text_of;
use dexel_vm::{Class, Error, Field, Handle, Java, Loader, Method, Symbol, Thread, class, field, method};

use super::boundary::{Done, Reference, Text, buffer};
use super::native_call;
use crate::reflect;

const LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";

pub fn define(thread: &Thread, name: Text, loader: Handle, bytes: *mut u8, length: i32) -> Java<Handle> {
    let bytes = buffer(bytes, length.max(0) as usize).to_vec();
    let name = name.get().map(|name| name.to_bytes());
    define::define(thread, name, bytes.into(), &Definition::new(Loader::of_object(loader))).map(Class::mirror)
}

/// The loader of the native method that is running, or of the class whose library is being loaded.
fn context_loader(thread: &Thread) -> Java<&'static Loader> {
    let mut context = thread.walk(|frame| ControlFlow::Break(frame.method.class()));
    if context.is_some_and(|class| class.name.is(LIBRARIES) && class.loader().is_boot()) {
        let from = method!(LIBRARIES, "getFromClass", "()Ljava/lang/Class;").call(thread, &[])?;
        context = from.object().non_null().map(Handle::mirrored);
    }
    if let Some(class) = context {
        return Ok(class.loader());
    }
    let statics = class!("java/lang/ClassLoader").get(thread)?.mirror();
    Ok(Loader::of_object(statics.get_ref(thread, field!("java/lang/ClassLoader", "scl"))))
}

pub fn find(thread: &Thread, name: Text) -> Java<Handle> {
    let name = match name.bytes() {
        [] => return thread.throw(Error::NoClassDefFound, "No class name given"),
        [b'L', name @ .., b';'] | name => name,
    };
    let class = context_loader(thread)?.resolve(thread, name)?;
    class.initialize(thread)?;
    Ok(class.mirror())
}

pub fn from_reflected_method(thread: &Thread, executable: Handle) -> Java<&'static Method> {
    let method = reflect::method_of(executable);
    method.class().initialize(thread).map(|()| method)
}

pub fn from_reflected_field(thread: &Thread, field: Handle) -> Java<&'static Field> {
    let field = reflect::field_of(field);
    field.class().initialize(thread).map(|()| field)
}

pub fn to_reflected_method(thread: &Thread, _class: Reference, method: &'static Method) -> Java<Handle> {
    reflect::new_executable(thread, method)
}

pub fn to_reflected_field(thread: &Thread, _class: Reference, field: &'static Field) -> Java<Handle> {
    reflect::new_field(thread, field)
}

pub fn superclass(_: &Thread, class: &'static Class) -> Java<Handle> {
    Ok(class.superclass().map_or(Handle::NULL, Class::mirror))
}

pub fn is_assignable_from(_: &Thread, class: &'static Class, supertype: &'static Class) -> Java<bool> {
    Ok(class.is_subtype_of(supertype))
}

pub fn of_object(_: &Thread, object: Handle) -> Java<Handle> {
    Ok(object.class().mirror())
}

pub fn is_instance_of(_: &Thread, object: Handle, class: &'static Class) -> Java<bool> {
    Ok(object.is_null() || object.is_instance_of(class))
}

pub fn module(thread: &Thread, class: Handle) -> Java<Handle> {
    if class.is_null() {
        return thread.throw(Error::NullPointer, "class is null");
    }
    if !class!("java/lang/Class").has_instance(class) {
        return thread.throw(Error::IllegalArgument, "Invalid class");
    }
    Ok(class.mirrored().module().object(thread))
}

pub fn is_virtual_thread(_: &Thread, object: Handle) -> Java<bool> {
    Ok(class!("java/lang/BaseVirtualThread").has_instance(object))
}

/// A `JNINativeMethod`.
#[repr(C)]
pub struct Registration {
    name: Text,
    descriptor: Text,
    function: usize,
}

pub fn register_natives(thread: &Thread, class: &'static Class, rows: *mut Registration, count: i32) -> Java<Done> {
    for row in buffer(rows, count.max(0) as usize) {
        let (name, descriptor) = (Symbol::intern(row.name.bytes()), Symbol::intern(row.descriptor.bytes()));
        match class.ancestry().find_map(|ancestor| ancestor.declared_method(name, descriptor)) {
            Some(method) if method.is(access::NATIVE) && row.function == 0 => method.unbind(),
            Some(method) if method.is(access::NATIVE) => method.bind(native_call::binding(method, row.function)),
            Some(method) => {
                return thread.throw(Error::NoSuchMethod, format!("Method '{method}' is not declared as native"));
            }
            None => {
                let method = format!("{}.{name}{}", class.external_name(), text_of(descriptor.bytes()));
                return thread.throw(Error::NoSuchMethod, format!("Method {method} not found"));
            }
        }
    }
    Ok(Done)
}

pub fn unregister_natives(_: &Thread, class: &'static Class) -> Java<Done> {
    class.methods().iter().filter(|method| method.is(access::NATIVE)).for_each(Method::unbind);
    Ok(Done)
}
