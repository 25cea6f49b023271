//! Calls that some devices get wrong, and that only other calls or the class hierarchy can avoid.

use super::Rewriter;
use super::emit::Editor;
use dexel_bytecode::Op;
use dexel_dexfile::access;
use dexel_dexfile::model::{Items, MethodRef};

/// Each is the first API level without the fault.
const ABSTRACT_SUPER_LEVEL: u32 = 22;
const DISTANT_SUPER_LEVEL: u32 = 24;
const OBJECT_THROUGH_INTERFACE_LEVEL: u32 = 34;
const CLONE_IN_INTERFACE_LEVEL: u32 = 36;

/// The public methods of `Object`.
pub fn object_methods(items: &Items) -> [MethodRef; 9] {
    let methods = [
        ("equals", "(Ljava/lang/Object;)Z"),
        ("hashCode", "()I"),
        ("toString", "()Ljava/lang/String;"),
        ("getClass", "()Ljava/lang/Class;"),
        ("notify", "()V"),
        ("notifyAll", "()V"),
        ("wait", "()V"),
        ("wait", "(J)V"),
        ("wait", "(JI)V"),
    ];
    methods.map(|(name, descriptor)| items.method(items.method_named("java/lang/Object", name, descriptor)))
}

impl Rewriter<'_, '_> {
    #[inline]
    pub(super) fn avoid_device_faults(&mut self, editor: &mut Editor<'_>, op: Op, method: MethodRef) {
        let (items, api) = (self.items, self.job.options.min_api);
        let in_class = |class| items.intern_method(class, method.name, method.proto);
        match op {
            Op::InvokeInterface
                if api < OBJECT_THROUGH_INTERFACE_LEVEL
                    && self
                        .common
                        .object_methods
                        .iter()
                        .any(|own| (own.name, own.proto) == (method.name, method.proto)) =>
            {
                editor.redirect(Op::InvokeVirtual, in_class(self.job.names.object));
            }
            Op::InvokeVirtual if self.is_interface && api < CLONE_IN_INTERFACE_LEVEL => {
                if let ([b'[', element @ ..], b"clone") = (items.descriptor(method.class), items.string(method.name)) {
                    let array =
                        if element.len() == 1 { method.class } else { items.intern_array_of(self.job.names.object) };
                    editor.redirect(Op::InvokeStatic, self.outline(op, in_class(array)));
                }
            }
            Op::InvokeSuper
                if !self.is_interface
                    && api < DISTANT_SUPER_LEVEL
                    && !self.named_interfaces.contains(&method.class) =>
            {
                let Some(superclass) = self.superclass else { return };
                let resolve =
                    || self.superclasses(superclass).find_map(|class| class.method(method.name, method.proto));
                if api < ABSTRACT_SUPER_LEVEL && resolve().is_some_and(|found| found.access & access::ABSTRACT != 0) {
                    editor.replace().throw_new("java/lang/AbstractMethodError");
                } else if method.class != superclass {
                    editor.redirect(op, in_class(superclass));
                }
            }
            _ => {}
        }
    }
}
