//! Which default method the JVM would choose.
//!
//! Interfaces of the platform are left out: none of them can override a method of the program's.

use crate::desugar::Rewriter;
use crate::hierarchy::{ClassInfo, MethodInfo, Place};
use dexel_dexfile::access;
use dexel_dexfile::model::{MethodId, ProtoId, StringId, TypeId};
use hashbrown::{HashMap, HashSet};
use parking_lot::RwLock;
use std::sync::Arc;

/// For each interface: itself and all that it extends.
#[derive(Default)]
pub struct Superinterfaces(RwLock<HashMap<TypeId, Arc<[TypeId]>>>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    Undeclared,
    Abstract,
    Default(MethodId),
    Conflict,
}

pub fn is_virtual(method: &MethodInfo) -> bool {
    method.access & (access::STATIC | access::PRIVATE) == 0
}

impl<'r> Rewriter<'r, '_> {
    fn closure(&self, interface: TypeId) -> Arc<[TypeId]> {
        let cache = &self.common.superinterfaces.0;
        if let Some(known) = cache.read().get(&interface) {
            return Arc::clone(known);
        }
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![interface], HashSet::new());
        while let Some(ty) = pending.pop() {
            if let Some(class) = seen.insert(ty).then(|| self.desugared_interface(ty)).flatten() {
                found.push(ty);
                pending.extend(&class.interfaces);
            }
        }
        Arc::clone(cache.write().entry(interface).or_insert(found.into()))
    }

    /// These interfaces and all that they extend, each once.
    pub(super) fn superinterfaces(&self, direct: &[TypeId]) -> Vec<&'r ClassInfo> {
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        for &interface in direct {
            let closure = self.closure(interface);
            let new = closure.iter().filter(|&&ty| direct.len() == 1 || seen.insert(ty));
            all.extend(new.filter_map(|&ty| self.job.class_info(ty)));
        }
        all
    }

    pub(super) fn select_default(&self, interfaces: &[&ClassInfo], name: StringId, proto: ProtoId) -> Selection {
        let declarations = interfaces.iter().filter_map(|class| Some((*class, class.method(name, proto)?)));
        let declarations: Vec<_> = declarations.filter(|(_, method)| is_virtual(method)).collect();
        let is_overridden =
            |ty| declarations.iter().any(|other| other.0.ty != ty && self.closure(other.0.ty).contains(&ty));
        let mut defaults =
            declarations.iter().filter(|(class, method)| self.is_default(class, method) && !is_overridden(class.ty));
        match (defaults.next(), defaults.next()) {
            (Some((_, method)), None) => Selection::Default(method.id),
            (Some(_), Some(_)) => Selection::Conflict,
            (None, _) if declarations.is_empty() => Selection::Undeclared,
            (None, _) => Selection::Abstract,
        }
    }

    /// In an interface that is dexed already, only the companion still shows which methods had code.
    pub(super) fn is_default(&self, class: &ClassInfo, method: &MethodInfo) -> bool {
        if method.access & access::ABSTRACT == 0 || class.place != Place::Dexed {
            return method.access & access::ABSTRACT == 0;
        }
        let moved = self.companion_method(method.id, 0);
        let companion = self.job.class_info(self.items.method(moved).class);
        companion.is_some_and(|companion| companion.methods.iter().any(|method| method.id == moved))
    }
}
