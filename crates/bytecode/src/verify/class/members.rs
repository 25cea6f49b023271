//! Field accesses and calls.

use dexel_classfile::{ConstantPool, descriptor, tag};

use super::frame::BAD_OPERAND;
use super::{BAD_CONSTANT, Verifier};
use crate::Op;
use crate::verify::types::{Kind, Ty};
use crate::verify::{Checked, require};

/// The first version with static and private methods in interfaces.
const INTERFACE_CODE_VERSION: u16 = 52;

/// The parameter types and then the result type, in `Signatures::types`.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    start: u32,
    parameter_count: u32,
}

/// The types of the pool's classes and descriptors, each worked out once.
pub(super) struct Signatures {
    /// By pool index: the type of a class or field, or `Top` until it is needed.
    by_constant: Vec<Ty>,
    /// By the pool index of a method descriptor.
    by_descriptor: Vec<Option<Signature>>,
    /// By the pool index of a member.
    is_protected: Vec<Option<bool>>,
    types: Vec<Ty>,
}

impl Signatures {
    pub fn new(pool: ConstantPool<'_>) -> Signatures {
        let count = pool.count() as usize;
        Signatures {
            by_constant: vec![Ty::TOP; count],
            by_descriptor: vec![None; count],
            is_protected: vec![None; count],
            types: Vec::with_capacity(count / 2),
        }
    }

    #[inline]
    pub fn cached(&mut self, constant: u32, compute: impl FnOnce() -> Ty) -> Ty {
        let known = &mut self.by_constant[constant as usize];
        if *known == Ty::TOP {
            *known = compute();
        }
        *known
    }

    #[inline]
    pub fn parameters(&self, signature: Signature) -> &[Ty] {
        &self.types[signature.start as usize..][..signature.parameter_count as usize]
    }

    /// `Top` for void.
    #[inline]
    pub fn result(&self, signature: Signature) -> Ty {
        self.types[(signature.start + signature.parameter_count) as usize]
    }
}

impl Verifier<'_> {
    #[inline]
    pub(super) fn signature(&mut self, descriptor: u16) -> Signature {
        match self.signatures.by_descriptor.get(usize::from(descriptor)) {
            Some(&Some(known)) => known,
            _ => self.parse_signature(descriptor),
        }
    }

    fn parse_signature(&mut self, descriptor: u16) -> Signature {
        let (types, list) = (&mut self.relations.types, &mut self.signatures.types);
        let start = list.len() as u32;
        let mut parameters = descriptor::parameters(self.pool.utf8(descriptor));
        list.extend(parameters.by_ref().map(|parameter| types.described(parameter)));
        let signature = Signature { start, parameter_count: list.len() as u32 - start };
        list.push(types.described(parameters.return_type()));
        if let Some(known) = self.signatures.by_descriptor.get_mut(usize::from(descriptor)) {
            *known = Some(signature);
        }
        signature
    }

    /// The type of a field or a dynamic constant.
    #[inline]
    pub(super) fn value_type(&mut self, index: u32) -> Ty {
        self.signatures.cached(index, || self.relations.types.described(self.pool.name_and_type(index).descriptor))
    }

    #[inline]
    fn is_protected(&mut self, class: Ty, member: u32) -> bool {
        *self.signatures.is_protected[member as usize].get_or_insert_with(|| {
            let member = self.pool.name_and_type(member);
            self.relations.is_protected(class, member.name, member.descriptor)
        })
    }

    pub(super) fn access_field(&mut self, op: Op, field: u32) -> Checked {
        self.expect_tag(field, tag::FIELD)?;
        let (class, ty) = (self.class_type(self.pool.member_class(field).into())?, self.value_type(field));
        require(class.dimensions() == 0, "Expecting reference to class")?;
        if matches!(op, Op::PutField | Op::PutStatic) {
            self.pop_as(ty)?;
        }
        if matches!(op, Op::GetField | Op::PutField) {
            let (object, current) = (self.frame.pop()?, self.relations.current);
            let is_early_store = object == Ty::UNINITIALIZED_THIS && op == Op::PutField && class == current;
            if !(is_early_store && self.declares_field(field)) {
                self.relations.expect(object, class, BAD_OPERAND)?;
                if object != current && self.is_protected(class, field) {
                    self.relations.expect_own_instance(object, "Bad access to protected data")?;
                }
            }
        }
        if matches!(op, Op::GetField | Op::GetStatic) { self.frame.push(ty) } else { Ok(()) }
    }

    fn declares_field(&self, field: u32) -> bool {
        let (pool, wanted) = (self.pool, self.pool.name_and_type(field));
        self.class.fields().any(|it| it.name(pool) == wanted.name && it.descriptor(pool) == wanted.descriptor)
    }

    /// `trailer` is the last two bytes of a five-byte call.
    pub(super) fn invoke(&mut self, op: Op, method: u32, trailer: u16) -> Checked {
        let is_legal = match (op, self.pool.tag(method)) {
            (Op::InvokeVirtual | Op::InvokeStatic | Op::InvokeDirect, tag::METHOD) => true,
            (Op::InvokeInterface, tag::INTERFACE_METHOD) | (Op::InvokeDynamic, tag::INVOKE_DYNAMIC) => true,
            (Op::InvokeStatic | Op::InvokeDirect, tag::INTERFACE_METHOD) => {
                self.class.version.major >= INTERFACE_CODE_VERSION
            }
            _ => false,
        };
        require(is_legal, BAD_CONSTANT)?;
        let (name, descriptor) = self.pool.name_and_type_indexes(method);
        let (name, signature) = (self.pool.utf8(name), self.signature(descriptor));
        let is_constructor = name.starts_with(b"<");
        require(!is_constructor || (op == Op::InvokeDirect && name == b"<init>"), "Illegal call to internal method")?;
        let slots_before = self.frame.stack_slots;
        for index in (0..signature.parameter_count as usize).rev() {
            self.pop_as(self.signatures.parameters(signature)[index])?;
        }
        match op {
            Op::InvokeStatic => {}
            Op::InvokeDynamic => require(trailer == 0, "Third and fourth operand bytes of invokedynamic must be zero")?,
            _ => {
                let class = self.class_type(self.pool.member_class(method).into())?;
                match op {
                    Op::InvokeVirtual => self.pop_virtual_receiver(class, method, name)?,
                    Op::InvokeInterface => {
                        self.pop_as(class)?;
                        let is_consistent = usize::from(trailer) == (slots_before - self.frame.stack_slots) << 8;
                        require(is_consistent, "Inconsistent args count operand in invokeinterface")?;
                    }
                    _ if is_constructor => self.construct(class, method)?,
                    _ => self.pop_special_receiver(class, method)?,
                }
            }
        }
        match self.signatures.result(signature) {
            Ty::TOP => Ok(()),
            result => self.frame.push(result),
        }
    }

    #[inline]
    fn pop_virtual_receiver(&mut self, class: Ty, method: u32, name: &[u8]) -> Checked {
        let object = self.pop_as(class)?;
        if object == self.relations.current || !self.is_protected(class, method) {
            return Ok(());
        }
        // An array's `clone` is public.
        if name == b"clone" && self.relations.types.is_null_or(object, |object| object.dimensions() > 0) {
            return Ok(());
        }
        self.relations.expect_own_instance(object, "Bad access to protected data in invokevirtual")
    }

    fn is_superclass(&self, class: Ty) -> bool {
        class.dimensions() == 0 && self.class.super_name() == Some(self.relations.types.name(class))
    }

    fn pop_special_receiver(&mut self, class: Ty, method: u32) -> Checked {
        let current = self.relations.current;
        let is_direct_interface = || {
            let name = self.pool.class_name(self.pool.member_class(method));
            self.class.interfaces().any(|interface| self.pool.class_name(interface) == name)
        };
        if class != current && !self.is_superclass(class) && !is_direct_interface() {
            require(
                self.relations.is_assignable(current, class)?,
                "Bad invokespecial instruction: current class isn't assignable to reference class.",
            )?;
            require(
                self.pool.tag(method) != tag::INTERFACE_METHOD,
                "Bad invokespecial instruction: interface method reference is in an indirect superinterface.",
            )?;
        }
        self.pop_as(current).map(drop)
    }

    fn construct(&mut self, class: Ty, method: u32) -> Checked {
        let object = self.frame.pop()?;
        let constructed = if object == Ty::UNINITIALIZED_THIS {
            require(class == self.relations.current || self.is_superclass(class), "Bad <init> method call")?;
            self.relations.current
        } else {
            if !object.is(Kind::Uninitialized) {
                return Err(self.relations.unsuitable(
                    object,
                    "uninitialized",
                    "Bad operand type when invoking <init>",
                ));
            }
            let allocated = self.class_type(self.code.instructions[object.number() as usize].operand)?;
            require(allocated == class, "Call to wrong <init> method")?;
            require(!self.is_protected(class, method), "Bad access to protected <init> method")?;
            class
        };
        // The constructor may throw at any point, so a handler can rely on the object being in neither state.
        self.frame.replace(object, constructed);
        self.flow_to_handlers()?;
        self.frame.is_this_uninitialized &= object != Ty::UNINITIALIZED_THIS;
        Ok(())
    }
}
