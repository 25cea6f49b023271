//! Classes, their members and their annotations.

use super::{Code, FieldId, HandleId, MethodId, ProtoId, StringId, TypeId};
use crate::Visibility;

/// A class whose methods have bodies of type `C`. Members may be in any order.
#[derive(Clone, Debug)]
pub struct Class<C = Code> {
    pub ty: TypeId,
    pub access: u32,
    pub superclass: Option<TypeId>,
    pub interfaces: Vec<TypeId>,
    pub source_file: Option<StringId>,
    pub annotations: Vec<Annotation>,
    pub fields: Vec<Field>,
    pub methods: Vec<Method<C>>,
}

impl<C> Class<C> {
    /// A class without members.
    pub fn new(ty: TypeId, access: u32, superclass: Option<TypeId>) -> Class<C> {
        let (interfaces, annotations, fields, methods) = Default::default();
        Class { ty, access, superclass, interfaces, source_file: None, annotations, fields, methods }
    }

    /// The same class with other methods.
    pub fn with_methods<D>(self, methods: Vec<Method<D>>) -> Class<D> {
        let Class { ty, access, superclass, interfaces, source_file, annotations, fields, methods: _ } = self;
        Class { ty, access, superclass, interfaces, source_file, annotations, fields, methods }
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub id: FieldId,
    pub access: u32,
    /// A static field's initial value, of exactly the field's type.
    pub value: Option<Value>,
    pub annotations: Vec<Annotation>,
}

impl Field {
    pub fn new(id: FieldId, access: u32) -> Field {
        Field { id, access, value: None, annotations: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Method<C = Code> {
    pub id: MethodId,
    pub access: u32,
    pub annotations: Vec<Annotation>,
    /// One list for each parameter, or none at all.
    pub parameter_annotations: Vec<Vec<Annotation>>,
    pub code: Option<C>,
}

impl<C> Method<C> {
    pub fn new(id: MethodId, access: u32, code: Option<C>) -> Method<C> {
        Method { id, access, annotations: Vec::new(), parameter_annotations: Vec::new(), code }
    }

    /// The same method with another body.
    pub fn with_code<D>(self, code: Option<D>) -> Method<D> {
        let Method { id, access, annotations, parameter_annotations, code: _ } = self;
        Method { id, access, annotations, parameter_annotations, code }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Annotation {
    /// Unused in an annotation that is another's element.
    pub visibility: Visibility,
    pub ty: TypeId,
    /// Names and values, in any order.
    pub elements: Vec<(StringId, Value)>,
}

/// A constant. Floating-point values are their bits.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Value {
    Byte(i8),
    Short(i16),
    Char(u16),
    Int(i32),
    Long(i64),
    Float(u32),
    Double(u64),
    MethodType(ProtoId),
    MethodHandle(HandleId),
    String(StringId),
    Type(TypeId),
    Field(FieldId),
    Method(MethodId),
    Enum(FieldId),
    Array(Box<[Value]>),
    Annotation(Box<Annotation>),
    Null,
    Boolean(bool),
}

impl Value {
    /// The value with `bits` in a field whose descriptor starts with `first`; null for a reference.
    pub fn from_bits(first: u8, bits: i64) -> Value {
        match first {
            b'Z' => Value::Boolean(bits & 1 != 0),
            b'B' => Value::Byte(bits as i8),
            b'S' => Value::Short(bits as i16),
            b'C' => Value::Char(bits as u16),
            b'I' => Value::Int(bits as i32),
            b'J' => Value::Long(bits),
            b'F' => Value::Float(bits as u32),
            b'D' => Value::Double(bits as u64),
            _ => Value::Null,
        }
    }

    /// Whether a field has this value without being given it.
    pub fn is_default(&self) -> bool {
        use Value::*;
        matches!(self, Byte(0) | Short(0) | Char(0) | Int(0) | Long(0) | Float(0) | Double(0) | Null | Boolean(false))
    }
}
