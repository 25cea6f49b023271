//! Attributes. Find one by its [`name`], then read it with the method for that name.

use crate::annotation::{Annotation, ElementValue, TypeAnnotation};
use crate::code::{LineNumber, LocalVariable};
use crate::reader::row;
use crate::stack_map::StackMapFrame;
use crate::{CodeAttribute, ConstantPool, Entry, Reader, Table};

/// The names of the standard attributes.
pub mod name {
    pub const ANNOTATION_DEFAULT: &[u8] = b"AnnotationDefault";
    pub const BOOTSTRAP_METHODS: &[u8] = b"BootstrapMethods";
    pub const CODE: &[u8] = b"Code";
    pub const CONSTANT_VALUE: &[u8] = b"ConstantValue";
    pub const DEPRECATED: &[u8] = b"Deprecated";
    pub const ENCLOSING_METHOD: &[u8] = b"EnclosingMethod";
    pub const EXCEPTIONS: &[u8] = b"Exceptions";
    pub const INNER_CLASSES: &[u8] = b"InnerClasses";
    pub const LINE_NUMBER_TABLE: &[u8] = b"LineNumberTable";
    pub const LOCAL_VARIABLE_TABLE: &[u8] = b"LocalVariableTable";
    pub const LOCAL_VARIABLE_TYPE_TABLE: &[u8] = b"LocalVariableTypeTable";
    pub const METHOD_PARAMETERS: &[u8] = b"MethodParameters";
    pub const NEST_HOST: &[u8] = b"NestHost";
    pub const NEST_MEMBERS: &[u8] = b"NestMembers";
    pub const PERMITTED_SUBCLASSES: &[u8] = b"PermittedSubclasses";
    pub const RECORD: &[u8] = b"Record";
    pub const RUNTIME_INVISIBLE_ANNOTATIONS: &[u8] = b"RuntimeInvisibleAnnotations";
    pub const RUNTIME_INVISIBLE_PARAMETER_ANNOTATIONS: &[u8] = b"RuntimeInvisibleParameterAnnotations";
    pub const RUNTIME_INVISIBLE_TYPE_ANNOTATIONS: &[u8] = b"RuntimeInvisibleTypeAnnotations";
    pub const RUNTIME_VISIBLE_ANNOTATIONS: &[u8] = b"RuntimeVisibleAnnotations";
    pub const RUNTIME_VISIBLE_PARAMETER_ANNOTATIONS: &[u8] = b"RuntimeVisibleParameterAnnotations";
    pub const RUNTIME_VISIBLE_TYPE_ANNOTATIONS: &[u8] = b"RuntimeVisibleTypeAnnotations";
    pub const SIGNATURE: &[u8] = b"Signature";
    pub const SOURCE_DEBUG_EXTENSION: &[u8] = b"SourceDebugExtension";
    pub const SOURCE_FILE: &[u8] = b"SourceFile";
    pub const STACK_MAP_TABLE: &[u8] = b"StackMapTable";
    pub const SYNTHETIC: &[u8] = b"Synthetic";
}

pub type Attributes<'a> = Table<'a, Attribute<'a>>;

impl<'a> Attributes<'a> {
    /// The first attribute called `name`.
    #[inline]
    pub fn named(mut self, pool: ConstantPool<'_>, name: &[u8]) -> Option<Attribute<'a>> {
        self.find(|attribute| attribute.name(pool) == name)
    }

    /// All the attributes called `name`: line and variable tables may come in several pieces.
    pub fn all_named(self, pool: ConstantPool<'a>, name: &'a [u8]) -> impl Iterator<Item = Attribute<'a>> + Clone {
        self.filter(move |attribute| attribute.name(pool) == name)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name_index: u16,
    /// What follows the name and the length.
    pub data: &'a [u8],
}

impl<'a> Entry<'a> for Attribute<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Attribute<'a> {
        let (name_index, length) = (reader.u16(), reader.u32());
        Attribute { name_index, data: reader.take(length as usize) }
    }
}

impl<'a> Attribute<'a> {
    #[inline]
    pub fn name<'p>(&self, pool: ConstantPool<'p>) -> &'p [u8] {
        pool.utf8(self.name_index)
    }

    fn read_as<T: Entry<'a>>(&self) -> T {
        T::read(&mut Reader::new(self.data))
    }

    fn table<T: Entry<'a>>(&self) -> Table<'a, T> {
        Table::at(self.data, 0)
    }

    fn table_with_byte_count<T: Entry<'a>>(&self) -> Table<'a, T> {
        let mut reader = Reader::new(self.data);
        let count = reader.u8();
        Table::with_count(reader, count.into())
    }

    /// The pool index in a `ConstantValue`, `Signature`, `SourceFile` or `NestHost`.
    pub fn index(&self) -> u16 {
        self.read_as()
    }

    /// The pool indexes of the classes in an `Exceptions`, `NestMembers` or `PermittedSubclasses`.
    pub fn classes(&self) -> Table<'a, u16> {
        self.table()
    }

    #[inline]
    pub fn code(&self) -> CodeAttribute<'a> {
        CodeAttribute::new(self.data)
    }

    pub fn line_numbers(&self) -> Table<'a, LineNumber> {
        self.table()
    }

    /// A `LocalVariableTable` or `LocalVariableTypeTable`.
    pub fn local_variables(&self) -> Table<'a, LocalVariable> {
        self.table()
    }

    pub fn stack_map(&self) -> Table<'a, StackMapFrame<'a>> {
        self.table()
    }

    pub fn bootstrap_methods(&self) -> Table<'a, BootstrapMethod<'a>> {
        self.table()
    }

    pub fn inner_classes(&self) -> Table<'a, InnerClass> {
        self.table()
    }

    pub fn enclosing_method(&self) -> EnclosingMethod {
        self.read_as()
    }

    pub fn record_components(&self) -> Table<'a, RecordComponent<'a>> {
        self.table()
    }

    pub fn method_parameters(&self) -> Table<'a, MethodParameter> {
        self.table_with_byte_count()
    }

    pub fn annotations(&self) -> Table<'a, Annotation<'a>> {
        self.table()
    }

    /// The annotations of each parameter.
    pub fn parameter_annotations(&self) -> Table<'a, Table<'a, Annotation<'a>>> {
        self.table_with_byte_count()
    }

    pub fn type_annotations(&self) -> Table<'a, TypeAnnotation<'a>> {
        self.table()
    }

    pub fn annotation_default(&self) -> ElementValue<'a> {
        self.read_as()
    }
}

impl<'a, T: Entry<'a>> Entry<'a> for Table<'a, T> {
    fn read(reader: &mut Reader<'a>) -> Self {
        reader.table()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct BootstrapMethod<'a> {
    /// The pool index of a method handle.
    pub method: u16,
    /// Pool indexes.
    pub arguments: Table<'a, u16>,
}

impl<'a> Entry<'a> for BootstrapMethod<'a> {
    fn read(reader: &mut Reader<'a>) -> Self {
        BootstrapMethod { method: reader.u16(), arguments: reader.table() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name_index: u16,
    pub descriptor_index: u16,
    pub attributes: Attributes<'a>,
}

impl<'a> Entry<'a> for RecordComponent<'a> {
    fn read(reader: &mut Reader<'a>) -> Self {
        RecordComponent { name_index: reader.u16(), descriptor_index: reader.u16(), attributes: reader.table() }
    }
}

row!(
    /// `outer_class` is zero unless the class is a member, and `name_index` is zero if it is anonymous.
    InnerClass { inner_class, outer_class, name_index, access }
);
row!(
    /// `method` is the pool index of a name and type, or zero outside any method.
    EnclosingMethod { class, method }
);
row!(
    /// `name_index` is zero if the parameter has no name.
    MethodParameter { name_index, access }
);
