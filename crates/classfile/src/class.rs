//! A class file's outline: its header, fields and methods.

use crate::attribute::name;
use crate::{Attributes, CodeAttribute, ConstantPool, Entry, FormatError, Reader, Table, access, pool};

const MAGIC: u32 = 0xcafe_babe;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    /// The version of the class file `bytes`.
    #[inline]
    pub fn of(bytes: &[u8]) -> Version {
        let mut reader = Reader::at(bytes, 4);
        Version { minor: reader.u16(), major: reader.u16() }
    }
}

/// A class file whose tables all lie within its bytes.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub version: Version,
    /// For [`ConstantPool::from_parts`].
    pub pool_offsets: Vec<u32>,
    pub access: u16,
    /// A pool index.
    pub this_class: u16,
    /// A pool index, or zero for `Object`.
    pub super_class: u16,
    /// Where each table's count is, for [`Table::at`].
    pub interfaces_offset: u32,
    pub fields_offset: u32,
    pub methods_offset: u32,
    pub attributes_offset: u32,
}

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<ClassFile<'a>, FormatError> {
        if bytes.len() < 8 {
            return Err(FormatError::truncated());
        }
        if bytes.len() > i32::MAX as usize {
            return Err(FormatError::new("Class file is larger than 2 GiB"));
        }
        let mut reader = Reader::new(bytes);
        let magic = reader.u32();
        if magic != MAGIC {
            return Err(FormatError::new(format!("Incompatible magic value {magic} in class file")));
        }
        reader.skip(4);
        let pool_offsets = pool::scan(&mut reader)?;
        let (access, this_class, super_class) = (reader.u16(), reader.u16(), reader.u16());
        let interfaces_offset = skip_table::<u16>(&mut reader);
        let fields_offset = skip_table::<Member>(&mut reader);
        let methods_offset = skip_table::<Member>(&mut reader);
        let attributes_offset = skip_table::<crate::Attribute>(&mut reader);
        if reader.is_overrun() {
            return Err(FormatError::truncated());
        }
        if !reader.is_at_end() {
            return Err(FormatError::new("Extra bytes at the end of class file"));
        }
        Ok(ClassFile {
            bytes,
            version: Version::of(bytes),
            pool_offsets,
            access,
            this_class,
            super_class,
            interfaces_offset,
            fields_offset,
            methods_offset,
            attributes_offset,
        })
    }

    #[inline]
    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool::from_parts(self.bytes, &self.pool_offsets)
    }

    pub fn name(&self) -> &[u8] {
        self.pool().class_name(self.this_class)
    }

    pub fn super_name(&self) -> Option<&[u8]> {
        (self.super_class != 0).then(|| self.pool().class_name(self.super_class))
    }

    pub fn is_interface(&self) -> bool {
        self.access & access::INTERFACE != 0
    }

    /// The pool indexes of the direct superinterfaces.
    pub fn interfaces(&self) -> Table<'a, u16> {
        Table::at(self.bytes, self.interfaces_offset)
    }

    pub fn fields(&self) -> Members<'a> {
        Table::at(self.bytes, self.fields_offset)
    }

    pub fn methods(&self) -> Members<'a> {
        Table::at(self.bytes, self.methods_offset)
    }

    pub fn attributes(&self) -> Attributes<'a> {
        Table::at(self.bytes, self.attributes_offset)
    }
}

fn skip_table<'a, T: Entry<'a>>(reader: &mut Reader<'a>) -> u32 {
    let offset = reader.position() as u32;
    reader.table::<T>();
    offset
}

pub type Members<'a> = Table<'a, Member<'a>>;

/// A field or a method.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// Where it starts in the class file, for [`Member::at`].
    pub offset: u32,
    pub access: u16,
    pub name_index: u16,
    pub descriptor_index: u16,
    bytes: &'a [u8],
}

impl<'a> Member<'a> {
    const HEADER_SIZE: u32 = 6;

    #[inline]
    pub fn at(bytes: &'a [u8], offset: u32) -> Member<'a> {
        let mut reader = Reader::at(bytes, offset as usize);
        Member { offset, access: reader.u16(), name_index: reader.u16(), descriptor_index: reader.u16(), bytes }
    }

    #[inline]
    pub fn name<'p>(&self, pool: ConstantPool<'p>) -> &'p [u8] {
        pool.utf8(self.name_index)
    }

    #[inline]
    pub fn descriptor<'p>(&self, pool: ConstantPool<'p>) -> &'p [u8] {
        pool.utf8(self.descriptor_index)
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access & access::STATIC != 0
    }

    /// A method's flags as the JVM takes them: a class initializer is static, and nothing else, whatever it says.
    #[inline]
    pub fn method_access(&self, pool: ConstantPool<'_>) -> u16 {
        if self.name(pool) == b"<clinit>" { access::STATIC } else { self.access }
    }

    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        Table::at(self.bytes, self.offset.saturating_add(Self::HEADER_SIZE))
    }

    #[inline]
    pub fn code(&self, pool: ConstantPool<'_>) -> Option<CodeAttribute<'a>> {
        self.attributes().named(pool, name::CODE).map(|attribute| attribute.code())
    }
}

impl<'a> Entry<'a> for Member<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Member<'a> {
        let member = Member::at(reader.bytes(), reader.position() as u32);
        *reader = member.attributes().end();
        member
    }
}
