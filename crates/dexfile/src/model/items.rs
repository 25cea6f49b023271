//! The strings, types, prototypes and members that classes refer to, each stored once.
//!
//! An id's number depends on which thread came first, so ids have no order: nothing written may depend on it.

use super::Value;
use super::intern::Interner;
use crate::{HandleKind, IndexKind};
use smallvec::SmallVec;
use std::borrow::Cow;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        $($(#[$doc])* #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)] pub struct $name(pub u32);)*
    };
}

ids! {
    StringId,
    /// Has the number of its descriptor's [`StringId`].
    TypeId,
    ProtoId,
    FieldId,
    MethodId,
    HandleId,
    CallSiteId,
}

/// A method's parameter and return types.
#[derive(Debug)]
pub struct Proto {
    descriptor: Box<[u8]>,
    pub shorty: StringId,
    pub return_type: TypeId,
    pub parameters: SmallVec<[TypeId; 4]>,
}

impl Proto {
    /// As in a class file: `(IJ)V`.
    pub fn descriptor(&self) -> &[u8] {
        &self.descriptor
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FieldRef {
    pub class: TypeId,
    pub name: StringId,
    pub ty: TypeId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MethodRef {
    pub class: TypeId,
    pub name: StringId,
    pub proto: ProtoId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Member {
    Field(FieldId),
    Method(MethodId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MethodHandle {
    pub kind: HandleKind,
    pub member: Member,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct CallSite {
    pub bootstrap: HandleId,
    pub name: StringId,
    pub proto: ProtoId,
    pub arguments: Vec<Value>,
}

/// All the items of one job. Threads share it by reference. Text is modified UTF-8.
#[derive(Default)]
pub struct Items {
    strings: Interner<SmallVec<[u8; 24]>>,
    protos: Interner<Proto>,
    fields: Interner<FieldRef>,
    methods: Interner<MethodRef>,
    handles: Interner<MethodHandle>,
    call_sites: boxcar::Vec<CallSite>,
}

/// The length of the field type that `descriptor` starts with, if it starts with one.
fn field_type_length(descriptor: &[u8]) -> Option<usize> {
    let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
    match descriptor.get(dimensions)? {
        b'L' => Some(
            dimensions + descriptor[dimensions..].iter().position(|&byte| byte == b';').filter(|&end| end > 1)? + 1,
        ),
        b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D' => Some(dimensions + 1),
        _ => None,
    }
}

/// Whether `descriptor` is exactly one field type.
pub fn is_field_descriptor(descriptor: &[u8]) -> bool {
    field_type_length(descriptor) == Some(descriptor.len())
}

/// Splits a method descriptor, which `visit` sees piece by piece: the parameters, then the return type.
fn split_method_descriptor<'a>(descriptor: &'a [u8], mut visit: impl FnMut(&'a [u8])) -> Option<()> {
    let mut rest = descriptor.strip_prefix(b"(")?;
    while *rest.first()? != b')' {
        visit(rest.split_off(..field_type_length(rest)?)?);
    }
    let result = &rest[1..];
    (result == b"V" || is_field_descriptor(result)).then(|| visit(result))
}

impl Items {
    pub fn intern_string(&self, text: impl AsRef<[u8]>) -> StringId {
        let text = text.as_ref();
        StringId(self.strings.intern(text, |found| **found == *text, || SmallVec::from_slice(text)))
    }

    /// From a descriptor: `I`, `[J`, `Ljava/lang/Object;`.
    pub fn intern_type(&self, descriptor: impl AsRef<[u8]>) -> TypeId {
        TypeId(self.intern_string(descriptor).0)
    }

    /// From the name that a class file uses: `java/lang/Object`, or an array's descriptor.
    pub fn intern_class(&self, name: impl AsRef<[u8]>) -> TypeId {
        match name.as_ref() {
            array @ [b'[', ..] => self.intern_type(array),
            name => self.intern_joined(&[b"L", name, b";"]),
        }
    }

    pub fn intern_array_of(&self, element: TypeId) -> TypeId {
        self.intern_joined(&[b"[", self.descriptor(element)])
    }

    fn intern_joined(&self, parts: &[&[u8]]) -> TypeId {
        let mut descriptor = SmallVec::<[u8; 192]>::new();
        parts.iter().for_each(|part| descriptor.extend_from_slice(part));
        self.intern_type(descriptor)
    }

    /// From a method descriptor such as `(IJ)V`; none if it is malformed.
    pub fn parse_proto(&self, descriptor: impl AsRef<[u8]>) -> Option<ProtoId> {
        let descriptor = descriptor.as_ref();
        let make = || {
            let (mut parameters, mut shorty) = (SmallVec::new(), SmallVec::<[u8; 32]>::new());
            let valid = split_method_descriptor(descriptor, |part| {
                parameters.push(self.intern_type(part));
                shorty.push(if part.len() == 1 { part[0] } else { b'L' });
            });
            let return_type = valid.and_then(|()| parameters.pop()).unwrap_or(MALFORMED);
            shorty.rotate_right(usize::from(valid.is_some()));
            Proto { descriptor: descriptor.into(), shorty: self.intern_string(shorty), return_type, parameters }
        };
        const MALFORMED: TypeId = TypeId(u32::MAX);
        let id = self.protos.intern(descriptor, |found| *found.descriptor == *descriptor, make);
        (self.protos.get(id).return_type != MALFORMED).then_some(ProtoId(id))
    }

    /// # Panics
    /// If a type is not a well-formed descriptor, or a parameter is `V`.
    pub fn intern_proto(&self, return_type: TypeId, parameters: impl IntoIterator<Item = TypeId>) -> ProtoId {
        let mut descriptor = SmallVec::<[u8; 256]>::from_slice(b"(");
        parameters.into_iter().for_each(|parameter| descriptor.extend_from_slice(self.descriptor(parameter)));
        descriptor.push(b')');
        descriptor.extend_from_slice(self.descriptor(return_type));
        self.parse_proto(descriptor).expect("the types are well-formed")
    }

    pub fn intern_field(&self, class: TypeId, name: StringId, ty: TypeId) -> FieldId {
        FieldId(self.fields.intern_value(FieldRef { class, name, ty }))
    }

    pub fn intern_method(&self, class: TypeId, name: StringId, proto: ProtoId) -> MethodId {
        MethodId(self.methods.intern_value(MethodRef { class, name, proto }))
    }

    /// A method that the caller spells out: `("java/lang/Object", "equals", "(Ljava/lang/Object;)Z")`.
    ///
    /// # Panics
    /// If the descriptor is malformed.
    pub fn method_named(&self, class: &str, name: &str, descriptor: &str) -> MethodId {
        let proto = self.parse_proto(descriptor).expect("the descriptor is well-formed");
        self.intern_method(self.intern_class(class), self.intern_string(name), proto)
    }

    pub fn intern_handle(&self, kind: HandleKind, member: Member) -> HandleId {
        HandleId(self.handles.intern_value(MethodHandle { kind, member }))
    }

    /// Call sites are linked one by one, so equal ones stay apart.
    pub fn add_call_site(&self, site: CallSite) -> CallSiteId {
        CallSiteId(self.call_sites.push(site) as u32)
    }

    #[inline]
    pub fn string(&self, id: StringId) -> &[u8] {
        self.strings.get(id.0)
    }

    #[inline]
    pub fn descriptor(&self, id: TypeId) -> &[u8] {
        self.strings.get(id.0)
    }

    /// The name that a class file uses: the inverse of [`Items::intern_class`].
    pub fn class_name(&self, id: TypeId) -> &[u8] {
        match self.descriptor(id) {
            [b'L', name @ .., b';'] => name,
            other => other,
        }
    }

    #[inline]
    pub fn proto(&self, id: ProtoId) -> &Proto {
        self.protos.get(id.0)
    }

    #[inline]
    pub fn field(&self, id: FieldId) -> FieldRef {
        *self.fields.get(id.0)
    }

    #[inline]
    pub fn method(&self, id: MethodId) -> MethodRef {
        *self.methods.get(id.0)
    }

    pub fn handle(&self, id: HandleId) -> MethodHandle {
        *self.handles.get(id.0)
    }

    pub fn call_site(&self, id: CallSiteId) -> &CallSite {
        &self.call_sites[id.0 as usize]
    }

    /// For messages.
    pub fn show_string(&self, id: StringId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.string(id))
    }

    /// For messages: `java.lang.Object`.
    pub fn show_class(&self, id: TypeId) -> String {
        String::from_utf8_lossy(self.class_name(id)).replace('/', ".")
    }

    /// For messages: `equals(Ljava/lang/Object;)Z`.
    pub fn show_method(&self, id: MethodId) -> String {
        let method = self.method(id);
        format!("{}{}", self.show_string(method.name), String::from_utf8_lossy(self.proto(method.proto).descriptor()))
    }

    /// How many ids of a kind exist. Once no thread is adding any, every id is below it.
    pub fn count(&self, kind: IndexKind) -> usize {
        match kind {
            IndexKind::None => 0,
            IndexKind::String | IndexKind::Type => self.strings.len(),
            IndexKind::Field => self.fields.len(),
            IndexKind::Method => self.methods.len(),
            IndexKind::Proto => self.protos.len(),
            IndexKind::CallSite => self.call_sites.count(),
            IndexKind::MethodHandle => self.handles.len(),
        }
    }
}
