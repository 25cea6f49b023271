//! Searching a class and its supertypes for a member (JVMS 5.4.3.2 to 5.4.3.4). Nothing here is a safepoint.

use dexel_classfile::access;
use smallvec::SmallVec;

use crate::{Class, Field, Method, Symbol};

pub fn field(class: &'static Class, name: Symbol, descriptor: Symbol) -> Option<&'static Field> {
    let matches = |field: &&Field| field.name == name && field.descriptor == descriptor && !field.is_injected();
    (class.fields().iter().find(matches))
        .or_else(|| class.interfaces().find_map(|interface| field(interface, name, descriptor)))
        .or_else(|| field(class.superclass()?, name, descriptor))
}

/// What a reference to a method of a class or interface resolves to.
pub fn method(class: &'static Class, name: Symbol, descriptor: Symbol) -> Option<&'static Method> {
    if name.bytes().first() == Some(&b'<') {
        return class.declared_method(name, descriptor);
    }
    let of_object = || {
        let object = class.is_interface().then(|| Class::from_id(class.header.display[0]))?;
        object.declared_method(name, descriptor).filter(|method| method.is(access::PUBLIC) && !method.is_static())
    };
    class.ancestry().find_map(|ancestor| ancestor.declared_method(name, descriptor)).or_else(of_object).or_else(|| {
        let candidates = maximally_specific(class, name, descriptor);
        candidates.iter().find(|method| !method.is(access::ABSTRACT)).or(candidates.first()).copied()
    })
}

/// The superinterface methods of this name and descriptor that no subinterface declares again.
pub(super) fn maximally_specific(class: &Class, name: Symbol, descriptor: Symbol) -> SmallVec<[&'static Method; 4]> {
    let mut found = SmallVec::<[&'static Method; 4]>::new();
    // Subinterfaces come first in this order, so a method never hides one that was found before it.
    for interface in class.all_interfaces().rev() {
        if let Some(method) = interface.declared_method(name, descriptor).filter(|method| method.is_virtual())
            && !found.iter().any(|nearer| nearer.class().is_subtype_of(interface))
        {
            found.push(method);
        }
    }
    found
}
