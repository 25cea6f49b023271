//! Resolving a reference to a field or method, with its checks (JVMS 5.4.3).

use dexel_classfile::access as flags;

use super::{access, constraints, dispatch, lookup};
use crate::metadata::method::source_signature;
use crate::{Class, Error, Field, Java, Method, Symbol, Thread, version};

/// A member as code names it.
#[derive(Clone, Copy)]
pub struct Named {
    pub class: &'static Class,
    pub name: Symbol,
    pub descriptor: Symbol,
}

impl Named {
    fn signature(&self) -> String {
        source_signature(&format!("{}.", self.class.external_name()), self.name, self.descriptor)
    }
}

/// With no `from`, nothing is checked but that the field exists.
pub fn field(thread: &Thread, from: Option<&'static Class>, named: Named) -> Java<&'static Field> {
    let Some(field) = lookup::field(named.class, named.name, named.descriptor) else {
        return thread
            .throw(Error::NoSuchField, version::missing_field_message(named.class, named.name, named.descriptor));
    };
    if let Some(from) = from {
        let describe = || format!("field {}.{}", field.class().external_name(), field.name);
        access::check_member(thread, from, (named.class, field.class()), field.access, describe)?;
        constraints::require(thread, field.descriptor, [from, field.class()], || format!("resolving {}", describe()))?;
    }
    Ok(field)
}

/// With no `from`, nothing is checked but that the method exists.
pub fn method(thread: &Thread, from: Option<&'static Class>, named: Named) -> Java<&'static Method> {
    let Some(method) = lookup::method(named.class, named.name, named.descriptor) else {
        return thread.throw(Error::NoSuchMethod, format!("'{}'", named.signature()));
    };
    if let Some(from) = from {
        let describe = || format!("method '{method}'");
        access::check_member(thread, from, (named.class, method.class()), method.access, describe)?;
        constraints::require(thread, method.descriptor, [from, method.class()], || {
            format!("resolving {}", describe())
        })?;
    }
    Ok(method)
}

/// Checks that a reference that claims to name an interface, or a class, does.
pub fn check_class_kind(thread: &Thread, class: &'static Class, claims_interface: bool) -> Java<()> {
    let (found, expected) = match (class.is_interface(), claims_interface) {
        (true, false) => ("interface", "class"),
        (false, true) => ("class", "interface"),
        _ => return Ok(()),
    };
    let message = format!("Found {found} {}, but {expected} was expected", class.external_name());
    thread.throw(Error::IncompatibleClassChange, message)
}

pub fn check_static(thread: &Thread, method: &Method, must_be_static: bool) -> Java<()> {
    match (must_be_static, method.is_static()) {
        (true, false) => thread.throw(Error::IncompatibleClassChange, format!("Expected static method '{method}'")),
        (false, true) => {
            thread.throw(Error::IncompatibleClassChange, format!("Expecting non-static method '{method}'"))
        }
        _ => Ok(()),
    }
}

/// The method that `invokespecial` in `from` runs, given what its reference through `named` resolved to.
/// Not a safepoint.
pub fn select_special(from: Option<&'static Class>, named: &'static Class, method: &'static Method) -> &'static Method {
    if method.is_constructor() || method.is(flags::PRIVATE) {
        return method;
    }
    let is_super_call = |parent: &&'static Class| !named.is_interface() && parent.is_subtype_of(named);
    let start = from.and_then(Class::superclass).filter(is_super_call).unwrap_or(named);
    let mut declared = start.ancestry().filter_map(|class| class.declared_method(method.name, method.descriptor));
    match declared.find(|found| !found.is_static()) {
        Some(found) => found,
        None if method.class().is_interface() => dispatch::select_default(start, method),
        None => method,
    }
}
