//! The constant pool: the class's bytes and the offset of each constant in them.

use crate::{FormatError, Reader};

/// The first byte of each kind of constant.
pub mod tag {
    /// Not in the format: what [`ConstantPool::tag`](crate::ConstantPool::tag) gives for an index with no constant.
    pub const UNUSABLE: u8 = 0;
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// What a method handle constant does with its member.
pub mod reference_kind {
    pub const GET_FIELD: u8 = 1;
    pub const GET_STATIC: u8 = 2;
    pub const PUT_FIELD: u8 = 3;
    pub const PUT_STATIC: u8 = 4;
    pub const INVOKE_VIRTUAL: u8 = 5;
    pub const INVOKE_STATIC: u8 = 6;
    pub const INVOKE_SPECIAL: u8 = 7;
    pub const NEW_INVOKE_SPECIAL: u8 = 8;
    pub const INVOKE_INTERFACE: u8 = 9;
}

/// A constant. Its `u16` fields are pool indexes, except `bootstrap`, which indexes `BootstrapMethods`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant<'a> {
    /// Index zero, the index after a `long` or `double`, or one past the pool.
    Unusable,
    Utf8(&'a [u8]),
    Integer(i32),
    /// The bits, so that NaNs keep theirs.
    Float(u32),
    Long(i64),
    /// The bits.
    Double(u64),
    Class {
        name: u16,
    },
    String {
        value: u16,
    },
    Field {
        class: u16,
        name_and_type: u16,
    },
    Method {
        class: u16,
        name_and_type: u16,
    },
    InterfaceMethod {
        class: u16,
        name_and_type: u16,
    },
    NameAndType {
        name: u16,
        descriptor: u16,
    },
    MethodHandle {
        kind: u8,
        member: u16,
    },
    MethodType {
        descriptor: u16,
    },
    Dynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    InvokeDynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    Module {
        name: u16,
    },
    Package {
        name: u16,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct NameAndType<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A reference to a field or method.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct MemberRef<'a> {
    /// [`tag::FIELD`], [`tag::METHOD`] or [`tag::INTERFACE_METHOD`].
    pub tag: u8,
    pub class_index: u16,
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A view of a constant pool. An accessor given the index of another kind of constant answers with empty names.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConstantPool<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
}

/// The offset of an index that holds no constant. No file is that long.
const NO_OFFSET: u32 = u32::MAX;

impl<'a> ConstantPool<'a> {
    /// The pool of the class file `bytes`, given its [`ConstantPool::offsets`].
    #[inline]
    pub fn from_parts(bytes: &'a [u8], offsets: &'a [u32]) -> ConstantPool<'a> {
        ConstantPool { bytes, offsets }
    }

    /// The whole class file.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn offsets(self) -> &'a [u32] {
        self.offsets
    }

    /// One more than the highest index.
    #[inline]
    pub fn count(self) -> u32 {
        self.offsets.len() as u32
    }

    /// The bytes from the constant's tag to the end of the file.
    #[inline]
    fn raw(self, index: u32) -> &'a [u8] {
        self.offsets.get(index as usize).and_then(|&offset| self.bytes.get(offset as usize..)).unwrap_or_default()
    }

    #[inline]
    pub fn tag(self, index: impl Into<u32>) -> u8 {
        self.raw(index.into()).first().copied().unwrap_or(tag::UNUSABLE)
    }

    #[inline]
    pub fn get(self, index: impl Into<u32>) -> Constant<'a> {
        let mut r = Reader::new(self.raw(index.into()));
        match r.u8() {
            tag::UTF8 => {
                let length = r.u16();
                Constant::Utf8(r.take(length.into()))
            }
            tag::INTEGER => Constant::Integer(r.u32() as i32),
            tag::FLOAT => Constant::Float(r.u32()),
            tag::LONG => Constant::Long(r.u64() as i64),
            tag::DOUBLE => Constant::Double(r.u64()),
            tag::CLASS => Constant::Class { name: r.u16() },
            tag::STRING => Constant::String { value: r.u16() },
            tag::FIELD => Constant::Field { class: r.u16(), name_and_type: r.u16() },
            tag::METHOD => Constant::Method { class: r.u16(), name_and_type: r.u16() },
            tag::INTERFACE_METHOD => Constant::InterfaceMethod { class: r.u16(), name_and_type: r.u16() },
            tag::NAME_AND_TYPE => Constant::NameAndType { name: r.u16(), descriptor: r.u16() },
            tag::METHOD_HANDLE => Constant::MethodHandle { kind: r.u8(), member: r.u16() },
            tag::METHOD_TYPE => Constant::MethodType { descriptor: r.u16() },
            tag::DYNAMIC => Constant::Dynamic { bootstrap: r.u16(), name_and_type: r.u16() },
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic { bootstrap: r.u16(), name_and_type: r.u16() },
            tag::MODULE => Constant::Module { name: r.u16() },
            tag::PACKAGE => Constant::Package { name: r.u16() },
            _ => Constant::Unusable,
        }
    }

    #[inline]
    pub fn utf8(self, index: impl Into<u32>) -> &'a [u8] {
        match self.raw(index.into()) {
            [tag::UTF8, high, low, rest @ ..] => rest.get(..word(high, low).into()).unwrap_or_default(),
            _ => &[],
        }
    }

    /// The text that a constant with the tag `wanted` points at.
    #[inline]
    fn text_of(self, index: u32, wanted: u8) -> &'a [u8] {
        match self.raw(index) {
            [tag, high, low, ..] if *tag == wanted => self.utf8(word(high, low)),
            _ => &[],
        }
    }

    /// A name such as `java/lang/Object` or `[I`.
    #[inline]
    pub fn class_name(self, index: impl Into<u32>) -> &'a [u8] {
        self.text_of(index.into(), tag::CLASS)
    }

    #[inline]
    pub fn string(self, index: impl Into<u32>) -> &'a [u8] {
        self.text_of(index.into(), tag::STRING)
    }

    /// The descriptor of a method type constant.
    #[inline]
    pub fn method_type(self, index: impl Into<u32>) -> &'a [u8] {
        self.text_of(index.into(), tag::METHOD_TYPE)
    }

    /// The indexes of the name and the descriptor of a name-and-type, member or dynamic constant, or zeros.
    #[inline]
    pub fn name_and_type_indexes(self, index: impl Into<u32>) -> (u16, u16) {
        let pair = match self.raw(index.into()) {
            [tag::FIELD..=tag::INTERFACE_METHOD | tag::DYNAMIC | tag::INVOKE_DYNAMIC, _, _, high, low, ..] => {
                self.raw(word(high, low).into())
            }
            other => other,
        };
        match pair {
            [tag::NAME_AND_TYPE, a, b, c, d, ..] => (word(a, b), word(c, d)),
            _ => (0, 0),
        }
    }

    /// The name and descriptor of a name-and-type, member or dynamic constant.
    #[inline]
    pub fn name_and_type(self, index: impl Into<u32>) -> NameAndType<'a> {
        let (name, descriptor) = self.name_and_type_indexes(index);
        NameAndType { name: self.utf8(name), descriptor: self.utf8(descriptor) }
    }

    /// The index of the class of a field or method reference, or zero.
    #[inline]
    pub fn member_class(self, index: impl Into<u32>) -> u16 {
        match self.raw(index.into()) {
            [tag::FIELD..=tag::INTERFACE_METHOD, high, low, ..] => word(high, low),
            _ => 0,
        }
    }

    #[inline]
    pub fn member(self, index: impl Into<u32>) -> MemberRef<'a> {
        let [tag @ tag::FIELD..=tag::INTERFACE_METHOD, a, b, c, d, ..] = self.raw(index.into()) else {
            return MemberRef::default();
        };
        let class_index = word(a, b);
        let NameAndType { name, descriptor } = self.name_and_type(word(c, d));
        MemberRef { tag: *tag, class_index, class: self.class_name(class_index), name, descriptor }
    }
}

#[inline]
fn word(high: &u8, low: &u8) -> u16 {
    u16::from_be_bytes([*high, *low])
}

/// Reads the pool's count and finds each constant.
pub(crate) fn scan(reader: &mut Reader<'_>) -> Result<Vec<u32>, FormatError> {
    /// By tag: the size of a constant, not counting a `Utf8`'s text.
    const SIZES: [u8; 21] = [0, 3, 0, 5, 5, 9, 9, 3, 3, 5, 5, 5, 5, 0, 0, 4, 3, 5, 5, 3, 3];
    let count = usize::from(reader.u16());
    let (bytes, start) = (reader.bytes(), reader.position());
    if reader.is_overrun() {
        return Err(FormatError::truncated());
    }
    if count == 0 {
        return Err(FormatError::new("Illegal constant pool size 0 in class file"));
    }
    let mut offsets = vec![NO_OFFSET; count];
    let (mut position, mut index) = (start, 1);
    while index < count {
        let Some(&[tag, high, low]) = bytes.get(position..position + 3) else {
            return Err(FormatError::truncated());
        };
        let size = SIZES.get(usize::from(tag)).copied().unwrap_or(0);
        if size == 0 {
            return Err(FormatError::new(format!("Unknown constant tag {tag} in class file")));
        }
        offsets[index] = position as u32;
        position += usize::from(size) + usize::from(if tag == tag::UTF8 { word(&high, &low) } else { 0 });
        index += 1;
        if size == 9 {
            if index == count {
                return Err(FormatError::new(format!("Invalid constant pool entry {} in class file", index - 1)));
            }
            index += 1;
        }
    }
    reader.skip(position - start);
    Ok(offsets)
}
