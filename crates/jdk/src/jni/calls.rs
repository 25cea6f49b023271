//! C code calling Java methods and constructors.

use dexel_classfile::access;
use dexel_vm::linking::lookup;
use dexel_vm::metadata::symbol::text_of;
use dexel_vm::{Class, Error, Handle, Java, Method, Symbol, Thread, Type, Value, class};
use smallvec::SmallVec;

use super::boundary::{Argument, Reference, Returned, Text, is_float, value_of};
use super::sysv::VaList;

/// A `va_list`.
pub type List = *mut VaList;
/// An array of `jvalue`.
pub type Array = *mut u64;

/// Where C code has put a call's arguments.
pub trait Source: Argument {
    fn reader(self) -> impl FnMut(Type) -> u64;
}

impl Source for List {
    fn reader(self) -> impl FnMut(Type) -> u64 {
        // SAFETY: C code passed a list. It is copied because the caller may use it again.
        let mut list = unsafe { *self };
        move |ty| {
            // SAFETY: the list matches the method's descriptor.
            let bits = unsafe { list.next(is_float(ty)) };
            // C promotes a variadic float to a double.
            if ty == Type::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
        }
    }
}

impl Source for Array {
    fn reader(mut self) -> impl FnMut(Type) -> u64 {
        move |_| {
            self = self.wrapping_add(1);
            // SAFETY: the array has an element for each parameter.
            unsafe { *self.sub(1) }
        }
    }
}

pub fn find<const IS_STATIC: bool>(
    thread: &Thread,
    class: &'static Class,
    name: Text,
    descriptor: Text,
) -> Java<&'static Method> {
    let name = name.get().map_or(&b"<init>"[..], |name| name.to_bytes());
    class.initialize(thread)?;
    let found = Symbol::find(name).zip(Symbol::find(descriptor.bytes()));
    match found.and_then(|(name, descriptor)| lookup::method(class, name, descriptor)) {
        Some(method) if method.is_static() == IS_STATIC => Ok(method),
        _ if found.is_none() => thread.throw(Error::NoSuchMethod, text_of(name)),
        _ => {
            let kind: &[u8] = if IS_STATIC { b"static " } else { b"" };
            let message = [kind, &class.descriptor(), b".", name, descriptor.bytes()].concat();
            thread.throw(Error::NoSuchMethod, text_of(&message))
        }
    }
}

#[inline(never)]
fn call(thread: &Thread, method: &'static Method, receiver: Handle, source: impl Source) -> Java<Value> {
    // Only Java code checks the stack, and native methods can call each other without any.
    if !thread.has_stack_for(0) {
        return thread.throw_stack_overflow();
    }
    let mut arguments = SmallVec::<[Value; 8]>::new();
    if !method.is_static() {
        if receiver.is_null() {
            return thread.throw_bare(Error::NullPointer);
        }
        arguments.push(receiver.into());
    }
    let mut read = source.reader();
    for ty in method.argument_types().skip(arguments.len()) {
        arguments.push(value_of(thread, ty, read(ty)));
    }
    method.call(thread, &arguments)
}

pub fn call_virtual<R: Returned, S: Source>(
    thread: &Thread,
    receiver: Handle,
    method: &'static Method,
    source: S,
) -> Java<R> {
    let selected = receiver.non_null().map_or(method, |receiver| receiver.class().select(method));
    call(thread, selected, receiver, source).map(R::of)
}

pub fn call_exactly<R: Returned, S: Source>(
    thread: &Thread,
    receiver: Handle,
    _class: Reference,
    method: &'static Method,
    source: S,
) -> Java<R> {
    call(thread, method, receiver, source).map(R::of)
}

pub fn call_static<R: Returned, S: Source>(
    thread: &Thread,
    _class: Reference,
    method: &'static Method,
    source: S,
) -> Java<R> {
    method.class().initialize(thread)?;
    call(thread, method, Handle::NULL, source).map(R::of)
}

pub fn allocate(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let is_concrete = !(class.is(access::ABSTRACT | access::INTERFACE) || class.is_array() || class.is_primitive());
    if !is_concrete || class == class!("java/lang/Class").get(thread)? {
        return thread.throw(Error::InstantiationException, class.external_name());
    }
    class.initialize(thread)?;
    thread.new_instance(class)
}

pub fn construct<R: Returned, S: Source>(
    thread: &Thread,
    class: &'static Class,
    constructor: &'static Method,
    source: S,
) -> Java<R> {
    let object = allocate(thread, class)?;
    call(thread, constructor, object, source).map(|_| R::of(object.into()))
}
