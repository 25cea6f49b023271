//! Default, static and private methods of interfaces, for devices whose interfaces hold no code.
//!
//! The code moves to static methods of a companion class, `I$-CC`, and each class that inherits a default method gets
//! one that forwards to it. The names are D8's, so libraries that either tool dexed work together. The platform's own
//! interfaces are left alone: a device that has their methods can run them.

mod forwarding;
mod selection;

pub use selection::Superinterfaces;

use super::Rewriter;
use super::emit::{self, Editor};
use crate::Error;
use crate::hierarchy::{ClassInfo, Place};
use dexel_bytecode::{CodeBuf, Insn, Op, Type};
use dexel_dexfile::access;
use dexel_dexfile::model::*;
use selection::Selection;

/// From this API level interfaces hold code.
pub const NATIVE_LEVEL: u32 = 24;

/// Classes of these packages are taken to be the platform's if no library has them.
const PLATFORM_PACKAGES: [&str; 6] = ["java/", "javax/", "android/", "dalvik/", "org/w3c/dom/", "org/xml/sax/"];

impl<'r> Rewriter<'r, '_> {
    pub(super) fn has_companion(&self) -> bool {
        self.is_interface && self.moves_interface_methods
    }

    fn companion(&self, interface: TypeId) -> TypeId {
        self.items.intern_class([self.items.class_name(interface), b"$-CC"].concat())
    }

    /// Where the code of an interface's method with these flags goes.
    pub(super) fn companion_method(&self, id: MethodId, flags: u32) -> MethodId {
        let (items, MethodRef { class, mut name, mut proto }) = (self.items, self.items.method(id));
        if flags & access::STATIC == 0 {
            let (prefix, own) =
                (if flags & access::PRIVATE != 0 { b"$private$" } else { b"$default$" }, items.proto(proto));
            name = items.intern_string([prefix, items.string(name)].concat());
            proto = items.intern_proto(own.return_type, [class].iter().chain(&own.parameters).copied());
        }
        items.intern_method(self.companion(class), name, proto)
    }

    fn has_platform_name(&self, ty: TypeId) -> bool {
        PLATFORM_PACKAGES.iter().any(|package| self.items.class_name(ty).starts_with(package.as_bytes()))
    }

    fn warn_missing(&self, ty: TypeId) {
        let name = self.items.show_class(ty);
        self.job.warn(Error::new(format_args!(
            "{name} was not found: default and static interface methods need it on the classpath or in the library"
        )));
    }

    /// None for one of the platform, and with a warning for one that is missing.
    fn desugared_interface(&self, ty: TypeId) -> Option<&'r ClassInfo> {
        let class = self.job.class_info(ty);
        if class.is_none() && !self.has_platform_name(ty) {
            self.warn_missing(ty);
        }
        class.filter(|class| class.place != Place::Library)
    }

    fn is_platform_interface(&self, ty: TypeId) -> bool {
        self.desugared_interface(ty).is_none() && (self.job.class_info(ty).is_some() || self.has_platform_name(ty))
    }

    /// Rewrites a static call that names an interface.
    pub(super) fn call_interface_static(&mut self, editor: &mut Editor<'_>, id: MethodId) {
        if !self.is_platform_interface(self.items.method(id).class) {
            editor.redirect(Op::InvokeStatic, self.companion_method(id, access::STATIC));
        } else if self.job.options.min_api < 21 {
            // Dalvik rejects the whole class that holds such a call, even if it is never made.
            editor.redirect(Op::InvokeStatic, self.outline(Op::InvokeStatic, id));
        }
    }

    /// Rewrites a call of a private method with these flags. Only a lambda's body and `this` need no null check.
    pub(super) fn call_interface_private(&self, editor: &mut Editor<'_>, insn: Insn, flags: u32) {
        let (moved, arguments) = (self.companion_method(MethodId(insn.c), flags), editor.arguments());
        let out = editor.replace();
        if flags & (access::STATIC | access::SYNTHETIC) == 0 && !(self.has_receiver && arguments[0] == 0) {
            out.emit(Op::NullCheck, Type::Ref, arguments[0], 0, 0);
        }
        out.call_into(insn.a, Op::InvokeStatic, moved, &arguments);
    }

    /// Rewrites `I.super.method()`.
    pub(super) fn call_interface_super(&mut self, editor: &mut Editor<'_>, insn: Insn) {
        let (id, named) = (MethodId(insn.c), self.items.method(MethodId(insn.c)));
        let is_missing = self.job.class_info(named.class).is_none() && !self.has_platform_name(named.class);
        let error = match self.select_default(&self.superinterfaces(&[named.class]), named.name, named.proto) {
            Selection::Default(method) => return editor.redirect(Op::InvokeStatic, self.companion_method(method, 0)),
            Selection::Undeclared if is_missing => {
                return editor.redirect(Op::InvokeStatic, self.companion_method(id, 0));
            }
            Selection::Undeclared if !self.is_interface => return,
            Selection::Undeclared => {
                let (class, method) = (self.items.show_class(named.class), self.items.show_method(id));
                let message =
                    format!("its call of {class}.super.{method} needs API level {NATIVE_LEVEL}, and will throw");
                self.job.warn(Error::new(message).in_class(self.items.show_class(self.ty)));
                "java/lang/NoSuchMethodError"
            }
            Selection::Abstract => "java/lang/AbstractMethodError",
            Selection::Conflict => "java/lang/IncompatibleClassChangeError",
        };
        editor.replace().throw_new(error);
    }

    /// Moves the interface's code to its companion, if it has any.
    pub(super) fn split_interface(&mut self, interface: &mut Class<CodeBuf>) {
        let (items, names) = (self.items, &self.job.names);
        let flags = access::PUBLIC | access::FINAL | access::SYNTHETIC;
        let mut companion = Class::new(self.companion(self.ty), flags, Some(names.object));
        companion.source_file = interface.source_file;
        let mut initializer = None;
        interface.methods.retain_mut(|method| {
            if items.method(method.id).name == names.class_initializer {
                initializer = Some(items.method(method.id).proto);
                return true;
            }
            let Some(mut code) = method.code.take() else { return true };
            for local in code.locals.iter_mut().filter(|local| local.name == names.this.0) {
                local.name = items.intern_string("_this").0;
            }
            let flags = method.access & !(access::PRIVATE | access::BRIDGE) | access::PUBLIC | access::STATIC;
            let mut moved = Method::new(self.companion_method(method.id, method.access), flags, Some(code));
            if method.access & access::STATIC != 0 {
                moved.annotations = std::mem::take(&mut method.annotations);
                moved.parameter_annotations = std::mem::take(&mut method.parameter_annotations);
            }
            companion.methods.push(moved);
            method.access = method.access & !access::STRICT | access::ABSTRACT;
            method.access & (access::STATIC | access::PRIVATE) == 0
        });
        if companion.methods.is_empty() {
            return;
        }
        // Running any of this code would have initialized the interface.
        if let Some(proto) = initializer {
            if interface.fields.iter().all(|field| field.value.is_some()) {
                let id = items.intern_field(self.ty, items.intern_string("$desugar$clinit"), items.intern_type("I"));
                interface.fields.push(Field::new(id, flags | access::STATIC));
            }
            let id = items.intern_method(companion.ty, names.class_initializer, proto);
            companion.methods.push(emit::method(items, id, access::STATIC | access::CONSTRUCTOR, |out, _| {
                let computed = interface.fields.iter().find(|field| field.value.is_none());
                out.get(computed.expect("one was added").id, None);
                out.return_void();
            }));
        }
        self.additions.classes.push(companion);
    }
}
