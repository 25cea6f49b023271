//! Gives a class a method for each default method that it inherits, unless its superclass has the same one.

use super::selection::{Selection, is_virtual};
use crate::desugar::{Rewriter, emit};
use crate::hierarchy::Place;
use dexel_bytecode::{CodeBuf, Op};
use dexel_dexfile::access;
use dexel_dexfile::model::{Class, TypeId};
use hashbrown::HashSet;

impl Rewriter<'_, '_> {
    pub(in crate::desugar) fn add_forwarding_methods(&mut self, class: &mut Class<CodeBuf>) {
        let (items, own) = (self.items, self.superinterfaces(&class.interfaces));
        if own.is_empty() {
            return;
        }
        let superclasses: Vec<_> = class.superclass.into_iter().flat_map(|ty| self.superclasses(ty)).collect();
        let named: Vec<TypeId> = superclasses.iter().flat_map(|class| &class.interfaces).copied().collect();
        let inherited = self.superinterfaces(&named);
        let new: Vec<_> = own.into_iter().filter(|own| inherited.iter().all(|other| other.ty != own.ty)).collect();
        let all = [&new[..], &inherited].concat();
        if !all
            .iter()
            .any(|class| class.methods.iter().any(|method| is_virtual(method) && self.is_default(class, method)))
        {
            return;
        }

        let declared =
            class.methods.iter().map(|method| items.method(method.id)).map(|method| (method.name, method.proto));
        // A superclass that is dexed already has its own forwarding methods.
        let above = superclasses.iter().flat_map(|class| {
            let is_forwarder = |flags| {
                class.place == Place::Dexed && flags & (access::SYNTHETIC | access::BRIDGE) == access::SYNTHETIC
            };
            class.methods.iter().filter(move |method| is_virtual(method) && !is_forwarder(method.access))
        });
        let mut settled: HashSet<_> = declared.chain(above.map(|method| (method.name, method.proto))).collect();
        let count = class.methods.len();
        for method in new.iter().flat_map(|class| &class.methods).filter(|method| is_virtual(method)) {
            if !settled.insert((method.name, method.proto)) {
                continue;
            }
            let [now, before] =
                [&all, &inherited].map(|interfaces| self.select_default(interfaces, method.name, method.proto));
            let id = items.intern_method(class.ty, method.name, method.proto);
            let flags = access::PUBLIC | access::SYNTHETIC | method.access & access::VARARGS;
            let throwing = |error| emit::method(items, id, flags, |out, _| out.throw_new(error));
            class.methods.push(match (now, before) {
                _ if now == before => continue,
                (Selection::Default(target), _) => {
                    emit::forwarder(items, id, flags, Op::InvokeStatic, self.companion_method(target, 0))
                }
                (Selection::Conflict, _) => throwing("java/lang/IncompatibleClassChangeError"),
                (_, Selection::Undeclared) => continue,
                _ => throwing("java/lang/AbstractMethodError"),
            });
        }
        // A method of a missing superclass would win over those that were just added.
        let missing = superclasses.last().map_or(class.superclass, |top| top.superclass);
        if let Some(missing) = missing.filter(|&ty| ty != self.job.names.object && class.methods.len() > count) {
            self.warn_missing(missing);
        }
    }
}
