//! Decides what becomes of each call and each field access.

use super::Rewriter;
use super::emit::{self, Editor};
use super::nests::Use;
use crate::Result;
use dexel_bytecode::{CodeBuf, Insn, Op};
use dexel_dexfile::access;
use dexel_dexfile::model::{Class, Method, MethodId, MethodRef, TypeId};

impl Rewriter<'_, '_> {
    /// `class` is the one being desugared, or one that was made for it.
    pub(super) fn lower_uses(&mut self, class: &mut Class<CodeBuf>) -> Result<()> {
        let (user, sees_private_fields) = (class.ty, self.nest.is_some() || class.ty != self.ty);
        let is_candidate = |insn: &Insn| match insn.op {
            Op::InvokeStatic | Op::InvokeDirect | Op::InvokeSuper | Op::InvokeVirtual | Op::InvokeInterface => true,
            Op::GetField | Op::PutField | Op::GetStatic | Op::PutStatic => sees_private_fields,
            _ => false,
        };
        for method in &mut class.methods {
            let Some(code) = &mut method.code else { continue };
            self.has_receiver = method.access & access::STATIC == 0;
            Editor::edit(self.items, code, is_candidate, |editor, insn| {
                if insn.op.is_invoke() {
                    self.lower_call(editor, insn, user);
                } else if let Some(used) = Use::of(&insn).filter(|used| self.is_mate(used.class(self.items), user)) {
                    self.reach_private(editor, insn, used);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Whether `class` is another class whose private members `user` may use.
    #[inline]
    fn is_mate(&self, class: TypeId, user: TypeId) -> bool {
        class != user && (class == self.ty || self.nest.as_ref().is_some_and(|nest| nest.mates.contains(&class)))
    }

    #[inline]
    fn lower_call(&mut self, editor: &mut Editor<'_>, insn: Insn, user: TypeId) {
        let (id, method @ MethodRef { class, .. }) = (MethodId(insn.c), self.items.method(MethodId(insn.c)));
        if class == self.ty && self.lower_own_call(editor, insn, user)
            || self.is_mate(class, user) && self.reach_private(editor, insn, Use::Call(id))
            || class != self.ty && self.backport(editor, insn)
        {
            return;
        }
        let is_moved = || self.moves_interface_methods && self.named_interfaces.contains(&class);
        match insn.op {
            Op::InvokeStatic if is_moved() => self.call_interface_static(editor, id),
            Op::InvokeSuper | Op::InvokeDirect if is_moved() => self.call_interface_super(editor, insn),
            op => self.avoid_device_faults(editor, op, method),
        }
    }

    /// In DEX, unlike class files, private instance methods are exactly those that are called directly.
    fn lower_own_call(&mut self, editor: &mut Editor<'_>, insn: Insn, user: TypeId) -> bool {
        let id = MethodId(insn.c);
        if let Some(&flags) = self.private_methods.get(&id) {
            match self.opened_methods.get(&id) {
                Some(&(op, opened)) => editor.redirect(op, opened),
                None if self.has_companion() => self.call_interface_private(editor, insn, flags),
                None if user != self.ty => return false,
                None if insn.op != Op::InvokeStatic => editor.redirect(Op::InvokeDirect, id),
                None => {}
            }
            return true;
        }
        let method = self.items.method(id);
        if insn.op != Op::InvokeDirect || method.name == self.job.names.constructor || self.has_companion() {
            return false;
        }
        match self.job.class_info(self.ty).and_then(|class| class.method(method.name, method.proto)) {
            None => {
                let above = self.superclass.filter(|_| !self.is_interface).unwrap_or(self.ty);
                editor.redirect(Op::InvokeSuper, self.items.intern_method(above, method.name, method.proto));
            }
            Some(own) if own.access & access::ABSTRACT != 0 => {
                editor.replace().throw_new("java/lang/AbstractMethodError")
            }
            Some(own) if own.access & (access::FINAL | access::NATIVE) != 0 => editor.redirect(Op::InvokeVirtual, id),
            Some(_) => {
                self.undispatched_methods.insert(id);
                editor.redirect(Op::InvokeDirect, self.undispatched(id));
            }
        }
        true
    }

    fn undispatched(&self, id: MethodId) -> MethodId {
        let (items, method) = (self.items, self.items.method(id));
        items.intern_method(
            self.ty,
            items.intern_string([b"$invoke$special$", items.string(method.name)].concat()),
            method.proto,
        )
    }

    /// Moves the code of each virtual method that its own class calls without dispatch to a private one.
    pub(super) fn split_undispatched_methods(&self, class: &mut Class<CodeBuf>) {
        let mut private = Vec::new();
        for method in class.methods.iter_mut().filter(|method| self.undispatched_methods.contains(&method.id)) {
            let id = self.undispatched(method.id);
            let forwarder = emit::forwarder(self.items, method.id, method.access, Op::InvokeDirect, id);
            let flags = access::PRIVATE | access::SYNTHETIC | method.access & access::DECLARED_SYNCHRONIZED;
            method.access &= !access::DECLARED_SYNCHRONIZED;
            private.push(Method::new(id, flags, std::mem::replace(&mut method.code, forwarder.code)));
        }
        class.methods.append(&mut private);
    }
}
