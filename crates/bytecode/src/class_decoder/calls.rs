//! The instructions with argument lists.

use dexel_classfile::{descriptor, tag};

use super::translate::BAD_CONSTANT;
use super::{Step, Translator, first_type};
use crate::{Argument, NO_REGISTER, Op, Type, is_signature_polymorphic};

impl Translator<'_> {
    pub(super) fn invoke(&mut self, op: Op, method: u32) -> Step {
        let (name, descriptor) = self.pool.name_and_type_indexes(method);
        let has_receiver = !matches!(op, Op::InvokeStatic | Op::InvokeDynamic);
        let op = self.refine_call(op, method, name)?;
        let list = self.out.extra.len();
        self.out.extra.push(0);
        if has_receiver {
            self.out.extra.push(Argument::new(0, Type::Ref).0);
        }
        let mut parameters = descriptor::parameters(self.pool.utf8(descriptor));
        for parameter in &mut parameters {
            self.out.extra.push(Argument::new(0, first_type(parameter).widened()).0);
        }
        self.pop_arguments(list)?;
        if op == Op::InvokePolymorphic && has_receiver {
            self.emit(Op::NullCheck, Type::Ref, Argument(self.out.extra[list + 1]).register(), 0, 0);
        }
        let ty = first_type(parameters.return_type());
        let result = if ty == Type::Void { NO_REGISTER } else { self.push_result(ty.widened()) };
        self.emit(op, ty, result, list as u32, method);
        Ok(())
    }

    /// Checks the kind of a call's constant, and tells apart the calls that share an opcode.
    #[inline]
    fn refine_call(&self, op: Op, method: u32, name: u16) -> Step<Op> {
        let pool = self.pool;
        match (op, pool.tag(method)) {
            (Op::InvokeInterface, tag::INTERFACE_METHOD)
            | (Op::InvokeDynamic, tag::INVOKE_DYNAMIC)
            | (Op::InvokeStatic, tag::INTERFACE_METHOD) => Ok(op),
            (Op::InvokeVirtual | Op::InvokeStatic, tag::METHOD) => {
                let class = pool.class_name(pool.member_class(method));
                Ok(if is_signature_polymorphic(class, || pool.utf8(name)) { Op::InvokePolymorphic } else { op })
            }
            (Op::InvokeDirect, tag::METHOD | tag::INTERFACE_METHOD) => {
                let is_own = || pool.class_name(pool.member_class(method)) == pool.class_name(self.this_class);
                Ok(if pool.utf8(name) == b"<init>" || is_own() { Op::InvokeDirect } else { Op::InvokeSuper })
            }
            _ => Err(BAD_CONSTANT),
        }
    }

    pub(super) fn new_multi_array(&mut self, class: u32, dimensions: usize) -> Step {
        if !(1..=descriptor::dimensions(self.pool.class_name(class))).contains(&dimensions) {
            return Err("Illegal dimension in multianewarray instruction");
        }
        let list = self.out.extra.len();
        self.out.extra.resize(list + 1 + dimensions, Argument::new(0, Type::Int).0);
        self.pop_arguments(list)?;
        let array = self.push_result(Type::Ref);
        self.emit(Op::NewMultiArray, Type::Ref, array, list as u32, class);
        Ok(())
    }

    /// Fills in the count and the registers of the last list in `extra`, which so far has only the types.
    #[inline]
    fn pop_arguments(&mut self, list: usize) -> Step {
        let count = self.out.extra.len() - list - 1;
        self.out.extra[list] = count as u32;
        let base = self.base_of(count)?;
        for index in 0..count {
            let ty = Argument(self.out.extra[list + 1 + index]).ty();
            self.out.extra[list + 1 + index] = Argument::new(self.register_at(base + index, ty)?, ty).0;
        }
        self.work.stack.truncate(base);
        Ok(())
    }
}
