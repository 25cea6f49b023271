//! Library methods that old devices lack or get wrong.
//!
//! Their bodies are text in `library/`. A short one takes the place of the call; any other becomes a static method in
//! a shared class of its own, so an app holds only those that it uses, and each once.

mod catalog;
mod compile;
mod syntax;

use super::Rewriter;
use super::emit::{self, Editor, Emitter, Typed};
use super::shared_classes::{SUPPLIED_THREAD_LOCAL, helper_class, helper_for};
use crate::Options;
use crate::program::Sharing;
use catalog::{Catalog, Function};
use dexel_bytecode::{CodeBuf, Insn, Op};
use dexel_dexfile::model::{Class, Items, MethodId, StringId};
use hashbrown::HashMap;
use std::sync::OnceLock;

/// From this API level there are suppressed exceptions and `AutoCloseable`.
pub const RESOURCES_LEVEL: u32 = 19;

struct Helper {
    class: Class<CodeBuf>,
    /// The backports whose helpers it calls.
    callees: Vec<MethodId>,
}

pub struct Backports {
    catalog: Catalog,
    /// Those that the API level needs.
    active: HashMap<MethodId, (Function, OnceLock<Box<Helper>>)>,
    /// All that a body can call.
    by_name: OnceLock<HashMap<StringId, Vec<Function>>>,
    with_initial: MethodId,
}

impl Backports {
    pub fn new(items: &Items, options: &Options) -> Backports {
        let (catalog, is_on) = (Catalog::new(items), options.desugar && !options.android_platform_build);
        let functions = catalog.backports(items, |level| is_on && options.min_api < level);
        Backports {
            active: functions.into_iter().map(|function| (function.id, (function, OnceLock::new()))).collect(),
            catalog,
            by_name: OnceLock::new(),
            with_initial: items.method_named(
                "java/lang/ThreadLocal",
                "withInitial",
                "(Ljava/util/function/Supplier;)Ljava/lang/ThreadLocal;",
            ),
        }
    }

    fn functions_named(&self, items: &Items, name: &str) -> impl Iterator<Item = &Function> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for function in self.catalog.platform(items).into_iter().chain(self.catalog.backports(items, |_| true)) {
                by_name.entry(items.method(function.id).name).or_default().push(function);
            }
            by_name
        });
        by_name.get(&items.intern_string(name)).into_iter().flatten()
    }

    /// `helpers` gets the backports whose classes the code needs.
    fn emit_call(
        &self,
        function: &Function,
        arguments: &[u32],
        out: &mut Emitter<'_>,
        helpers: &mut Vec<MethodId>,
    ) -> Typed {
        if function.body.starts_with('=') {
            return compile::compile(self, function, arguments, out, helpers).expect("an expression has a value");
        }
        helpers.push(function.id);
        out.call(Op::InvokeStatic, helper_for(out.items, function.id, function.is_static()), arguments)
    }

    fn helper(&self, items: &Items, id: MethodId) -> &Helper {
        let (function, helper) = &self.active[&id];
        helper.get_or_init(|| {
            let mut callees = Vec::new();
            let class = helper_class(items, helper_for(items, id, function.is_static()), |out, arguments| {
                compile::compile(self, function, &emit::registers(arguments), out, &mut callees);
            });
            Box::new(Helper { class, callees })
        })
    }
}

impl Rewriter<'_, '_> {
    /// Replaces the call if its method has a backport that the API level needs.
    #[inline]
    pub(super) fn backport(&mut self, editor: &mut Editor<'_>, insn: Insn) -> bool {
        let (backports, mut id) = (&self.common.backports, MethodId(insn.c));
        if self.job.options.min_api < RESOURCES_LEVEL {
            id = self.resource_method(id).unwrap_or(id);
        }
        let Some((function, _)) = backports.active.get(&id).filter(|found| found.0.op == insn.op) else { return false };
        if id == backports.with_initial {
            self.share(&SUPPLIED_THREAD_LOCAL);
        }
        let (arguments, out, mut helpers) = (editor.arguments(), editor.replace(), Vec::new());
        let result = backports.emit_call(function, &arguments, out, &mut helpers);
        out.copy(insn.ty, insn.a, result.register);
        while let Some(id) = helpers.pop() {
            let helper = backports.helper(self.items, id);
            self.additions.share(self.job, helper.class.ty, Sharing::Helper, || helper.class.clone());
            helpers.extend(&helper.callees);
        }
        true
    }

    /// The name in the library of a method that try-with-resources calls under another class's name.
    fn resource_method(&self, id: MethodId) -> Option<MethodId> {
        let (items, method) = (self.items, self.items.method(id));
        let throwable = || self.common.backports.catalog.named("Throwable");
        let is_inherited = || {
            let mut classes = self.superclasses(method.class);
            classes.any(|class| class.superclass == Some(throwable()))
                || items.class_name(method.class).starts_with(b"java/")
        };
        let name = items.string(method.name);
        (name.ends_with(b"Suppressed") && is_inherited())
            .then(|| items.intern_method(throwable(), method.name, method.proto))
    }

    /// javac 9 and 10 put this method in each class with resources. It names `AutoCloseable`, so a backport takes over.
    pub(super) fn replace_close_resource(&mut self, class: &mut Class<CodeBuf>) {
        let items = self.items;
        let is_closer = |id: &MethodId| items.string(items.method(*id).name) == b"$closeResource";
        let Some(own) = class.methods.iter().map(|method| method.id).find(is_closer) else { return };
        let backport = items.method_named(
            "dexel/synthetic/Backports",
            "closeResource",
            "(Ljava/lang/Throwable;Ljava/lang/Object;)V",
        );
        if self.common.backports.active.contains_key(&backport)
            && items.string(items.proto(items.method(own).proto).shorty) == b"VLL"
        {
            class.methods.retain(|method| method.id != own);
            let insns = class.methods.iter_mut().flat_map(|method| &mut method.code).flat_map(|code| &mut code.insns);
            insns.filter(|insn| insn.op == Op::InvokeStatic && insn.c == own.0).for_each(|insn| insn.c = backport.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use dexel_dexfile::access;

    #[test]
    fn every_body_compiles_at_every_level_and_ends() {
        for min_api in [1, 19, 24, 26, 30, 31, 33, 34] {
            let items = &Items::default();
            let backports = Backports::new(items, &Options { min_api, ..Options::default() });
            assert!(backports.active.len() > 20);
            for (&id, (function, _)) in &backports.active {
                let mut helpers = Vec::new();
                let caller = emit::method(
                    items,
                    helper_for(items, id, function.is_static()),
                    access::STATIC,
                    |out, arguments| {
                        let result = backports.emit_call(function, &emit::registers(arguments), out, &mut helpers);
                        out.return_value(result);
                    },
                );
                for method in helpers.iter().map(|&id| &backports.helper(items, id).class.methods[0]).chain([&caller]) {
                    let code = method.code.as_ref().unwrap().code();
                    assert!(!code.insns.last().unwrap().falls_through(), "{}", items.show_method(id));
                    let mut targets = code.insns.iter().flat_map(|insn| insn.targets(&code));
                    assert!(targets.all(|target| (target as usize) < code.insns.len()), "{}", items.show_method(id));
                }
            }
        }
    }
}
