//! Which methods override which (JVMS 5.4.5), as a vtable.
//!
//! Only methods that classes declare have slots. Those of interfaces go through each class's lookup table, which is
//! filled on demand, so loading a class never searches its interfaces.

use std::sync::atomic::Ordering;

use dexel_abi::metadata::{DISPATCH_DIRECT, DISPATCH_LOOKUP};
use dexel_classfile::access;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::metadata::module::Package;
use crate::{Class, Method, Symbol};

/// Above this many comparisons, an index of the class's methods is quicker than searching them.
const MOST_COMPARISONS: usize = 4096;

pub(super) struct Vtable {
    pub slots: Vec<&'static Method>,
    /// Each inherited method that lost its slot, with the method that took it.
    pub overrides: SmallVec<[(&'static Method, &'static Method); 16]>,
}

pub(super) fn can_override(inherited: &Method, package: &Package) -> bool {
    inherited.is(access::PUBLIC | access::PROTECTED) || std::ptr::eq(inherited.class().package(), package)
}

/// Also sets each method's `dispatch`. The methods' class is not written yet.
pub(super) fn build(
    methods: &'static [Method],
    class_access: u16,
    parent: Option<&Class>,
    package: &Package,
) -> Vtable {
    let mut vtable = Vtable { slots: parent.into_iter().flat_map(Class::vtable).collect(), overrides: SmallVec::new() };
    if class_access & access::INTERFACE != 0 {
        for method in methods.iter().filter(|method| !method.is_static()) {
            method.header.dispatch.store(DISPATCH_LOOKUP, Ordering::Relaxed);
        }
        return vtable;
    }
    let own: SmallVec<[&'static Method; 32]> = methods.iter().filter(|method| method.is_virtual()).collect();
    let index: Option<HashMap<(Symbol, Symbol), &'static Method>> = (own.len() * vtable.slots.len() > MOST_COMPARISONS)
        .then(|| own.iter().map(|&method| ((method.name, method.descriptor), method)).collect());
    let offset_of = |slot: usize| -4 * (slot as i32 + 1);
    for (slot, inherited) in vtable.slots.iter_mut().enumerate() {
        let key = (inherited.name, inherited.descriptor);
        let same = match &index {
            Some(index) => index.get(&key).copied(),
            None => own.iter().copied().find(|method| (method.name, method.descriptor) == key),
        };
        if let Some(method) = same.filter(|_| can_override(inherited, package)) {
            vtable.overrides.push((*inherited, method));
            method.header.dispatch.store(offset_of(slot), Ordering::Relaxed);
            *inherited = method;
        }
    }
    for method in own {
        if (method.access | class_access) & access::FINAL != 0 {
            method.header.dispatch.store(DISPATCH_DIRECT, Ordering::Relaxed);
        } else if method.dispatch() == DISPATCH_DIRECT {
            method.header.dispatch.store(offset_of(vtable.slots.len()), Ordering::Relaxed);
            vtable.slots.push(method);
        }
    }
    vtable
}

/// A final method of a superclass that `method` would override.
pub(super) fn overridden_final(method: &Method, parent: &'static Class, package: &Package) -> Option<&'static Method> {
    let mut same = parent.ancestry().filter_map(|ancestor| ancestor.declared_method(method.name, method.descriptor));
    same.find(|inherited| inherited.is(access::FINAL) && inherited.is_virtual() && can_override(inherited, package))
}
