//! Interns the constants of a class file, each at its first use.

use crate::job::Job;
use crate::program::{Bootstrap, BootstrapArgument};
use crate::{Error, Result};
use dexel_classfile::attribute::{BootstrapMethod, name};
use dexel_classfile::{ClassFile, Constant, ConstantPool, Member as FileMember, mutf8, reference_kind, tag};
use dexel_dexfile::HandleKind;
use dexel_dexfile::model::*;

const MAX_CONSTANT_NESTING: u32 = 256;

/// For each pool index: its id plus one, or zero. A text has a second id, as a prototype.
pub type PoolIds = Vec<[u32; 2]>;

pub struct Pool<'a> {
    pub items: &'a Items,
    pub raw: ConstantPool<'a>,
    file: &'a ClassFile<'a>,
    ids: &'a mut PoolIds,
    bootstrap_methods: Vec<BootstrapMethod<'a>>,
    pub named_interfaces: Vec<TypeId>,
}

impl<'a> Pool<'a> {
    pub fn new(items: &'a Items, file: &'a ClassFile<'a>, ids: &'a mut PoolIds) -> Pool<'a> {
        ids.clear();
        ids.resize(file.pool_offsets.len(), [0; 2]);
        Pool { items, raw: file.pool(), file, ids, bootstrap_methods: Vec::new(), named_interfaces: Vec::new() }
    }

    #[inline]
    fn cached<E>(
        &mut self,
        index: u16,
        role: usize,
        make: impl FnOnce(&mut Self) -> std::result::Result<u32, E>,
    ) -> std::result::Result<u32, E> {
        // An index past the pool reads as index zero does: as an empty name.
        let slot = if usize::from(index) < self.ids.len() { index.into() } else { 0 };
        if self.ids[slot][role] == 0 {
            self.ids[slot][role] = make(self)? + 1;
        }
        Ok(self.ids[slot][role] - 1)
    }

    #[inline]
    fn always(&mut self, index: u16, role: usize, make: impl FnOnce(&mut Self) -> u32) -> u32 {
        let Ok(id) = self.cached::<std::convert::Infallible>(index, role, |pool| Ok(make(pool)));
        id
    }

    /// Of a `Utf8` constant. Annotations and variables are unchecked, and any other that they name is empty.
    pub fn string(&mut self, index: u16) -> StringId {
        let index = if self.raw.tag(index) == tag::UTF8 { index } else { 0 };
        StringId(self.always(index, 0, |pool| match pool.raw.utf8(index) {
            // Old class files may spell a character with too many bytes, which DEX forbids.
            text if pool.file.version.major < 48 && !text.is_ascii() => {
                pool.items.intern_string(mutf8::from_utf16(&mutf8::to_utf16(text))).0
            }
            text => pool.items.intern_string(text).0,
        }))
    }

    /// Of a `Utf8` constant.
    pub fn descriptor(&mut self, index: u16) -> TypeId {
        TypeId(self.string(index).0)
    }

    /// Of a `Utf8` constant.
    pub fn proto(&mut self, index: u16) -> Result<ProtoId> {
        let parse = |pool: &mut Self| match pool.items.parse_proto(pool.raw.utf8(index)) {
            Some(proto) => Ok(proto.0),
            None => {
                Err(Error::new(format_args!("`{}` is not a method descriptor", mutf8::to_string(pool.raw.utf8(index)))))
            }
        };
        self.cached(index, 1, parse).map(ProtoId)
    }

    pub fn class(&mut self, index: u16) -> TypeId {
        let index = if self.raw.tag(index) == tag::CLASS { index } else { 0 };
        TypeId(
            self.always(index, usize::from(index == 0), |pool| pool.items.intern_class(pool.raw.class_name(index)).0),
        )
    }

    pub fn classes(&mut self, indexes: impl Iterator<Item = u16>) -> Vec<TypeId> {
        indexes.map(|index| self.class(index)).collect()
    }

    pub fn declared_field(&mut self, class: TypeId, field: &FileMember<'_>) -> FieldId {
        self.items.intern_field(class, self.string(field.name_index), self.descriptor(field.descriptor_index))
    }

    fn member_parts(&mut self, index: u16) -> (TypeId, StringId, u16) {
        let class = match self.raw.get(index) {
            Constant::Field { class, .. }
            | Constant::Method { class, .. }
            | Constant::InterfaceMethod { class, .. } => class,
            _ => 0,
        };
        let (name, descriptor) = self.raw.name_and_type_indexes(index);
        (self.class(class), self.string(name), descriptor)
    }

    pub fn field(&mut self, index: u16) -> FieldId {
        FieldId(self.always(index, 0, |pool| {
            let (class, name, descriptor) = pool.member_parts(index);
            pool.items.intern_field(class, name, pool.descriptor(descriptor)).0
        }))
    }

    pub fn method(&mut self, index: u16) -> Result<MethodId> {
        let intern = |pool: &mut Self| {
            let (class, name, descriptor) = pool.member_parts(index);
            Ok(pool.items.intern_method(class, name, pool.proto(descriptor)?).0)
        };
        self.cached(index, 0, intern).map(MethodId)
    }

    /// As `method`, where the instruction or handle does not say whether the class is an interface.
    pub fn undispatched_method(&mut self, index: u16) -> Result<MethodId> {
        let method = self.method(index)?;
        if self.raw.tag(index) == tag::INTERFACE_METHOD {
            let class = self.items.method(method).class;
            if !self.named_interfaces.contains(&class) {
                self.named_interfaces.push(class);
            }
        }
        Ok(method)
    }

    pub fn handle(&mut self, index: u16) -> Result<MethodHandle> {
        let Constant::MethodHandle { kind, member } = self.raw.get(index) else { return Err(wrong_kind(index)) };
        let kind = match kind {
            reference_kind::GET_FIELD => HandleKind::InstanceGet,
            reference_kind::GET_STATIC => HandleKind::StaticGet,
            reference_kind::PUT_FIELD => HandleKind::InstancePut,
            reference_kind::PUT_STATIC => HandleKind::StaticPut,
            reference_kind::INVOKE_VIRTUAL => HandleKind::InvokeInstance,
            reference_kind::INVOKE_STATIC => HandleKind::InvokeStatic,
            reference_kind::INVOKE_SPECIAL => HandleKind::InvokeDirect,
            reference_kind::NEW_INVOKE_SPECIAL => HandleKind::InvokeConstructor,
            _ => HandleKind::InvokeInterface,
        };
        let member = if kind.is_field() {
            Member::Field(self.field(member))
        } else {
            Member::Method(self.undispatched_method(member)?)
        };
        Ok(MethodHandle { kind, member })
    }

    /// Any constant that `ldc` can load, but a dynamic one.
    pub fn value(&mut self, index: u16) -> Result<Value> {
        Ok(match self.raw.get(index) {
            Constant::Integer(value) => Value::Int(value),
            Constant::Float(bits) => Value::Float(bits),
            Constant::Long(value) => Value::Long(value),
            Constant::Double(bits) => Value::Double(bits),
            Constant::String { value } => Value::String(self.string(value)),
            Constant::Class { .. } => Value::Type(self.class(index)),
            Constant::MethodType { descriptor } => Value::MethodType(self.proto(descriptor)?),
            Constant::MethodHandle { .. } => {
                let MethodHandle { kind, member } = self.handle(index)?;
                Value::MethodHandle(self.items.intern_handle(kind, member))
            }
            _ => return Err(wrong_kind(index)),
        })
    }

    /// The number at `index`, as a value of the primitive type whose descriptor is `ty`.
    pub fn primitive(&self, index: u16, ty: u8) -> Result<Value> {
        let bits = match (self.raw.get(index), ty) {
            (Constant::Integer(value), b'Z') => (value != 0).into(),
            (Constant::Integer(value), b'B' | b'C' | b'S' | b'I') => value.into(),
            (Constant::Float(bits), b'F') => bits.into(),
            (Constant::Long(value), b'J') => value,
            (Constant::Double(bits), b'D') => bits as i64,
            _ => return Err(wrong_kind(index)),
        };
        Ok(Value::from_bits(ty, bits))
    }

    /// The job's number for a call site or a dynamic constant.
    pub fn bootstrap(&mut self, job: &Job<'_>, index: u16, depth: u32) -> Result<u32> {
        if depth > MAX_CONSTANT_NESTING {
            return Err(Error::new("a dynamic constant depends on itself, or is nested more than 256 deep"));
        }
        self.cached(index, 0, |pool| {
            let (name, descriptor) = pool.raw.name_and_type_indexes(index);
            let (position, proto) = match pool.raw.get(index) {
                Constant::InvokeDynamic { bootstrap, .. } => (bootstrap, Some(pool.proto(descriptor)?)),
                Constant::Dynamic { bootstrap, .. } => {
                    (bootstrap, pool.items.parse_proto([b"()", pool.raw.utf8(descriptor)].concat()))
                }
                _ => (0, None),
            };
            if pool.bootstrap_methods.is_empty() {
                let table = pool.file.attributes().named(pool.raw, name::BOOTSTRAP_METHODS);
                pool.bootstrap_methods.extend(table.iter().flat_map(|table| table.bootstrap_methods()));
            }
            let (Some(proto), Some(&entry)) = (proto, pool.bootstrap_methods.get(usize::from(position))) else {
                return Err(wrong_kind(index));
            };
            let arguments = entry.arguments.map(|argument| match pool.raw.tag(argument) {
                tag::DYNAMIC => pool.bootstrap(job, argument, depth + 1).map(BootstrapArgument::Dynamic),
                _ => pool.value(argument).map(BootstrapArgument::Value),
            });
            let arguments = arguments.collect::<Result<_>>()?;
            Ok(job.add_bootstrap(Bootstrap {
                method: pool.handle(entry.method)?,
                name: pool.string(name),
                proto,
                arguments,
            }))
        })
    }
}

fn wrong_kind(index: u16) -> Error {
    Error::new(format_args!("constant {index} is of the wrong kind"))
}
