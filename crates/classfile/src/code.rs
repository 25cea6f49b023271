//! The `Code` attribute and its tables.

use crate::attribute::name;
use crate::reader::row;
use crate::{Attributes, ConstantPool, Reader, Table};

#[derive(Clone, Copy, Debug)]
pub struct CodeAttribute<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    pub handlers: Table<'a, ExceptionHandler>,
    pub attributes: Attributes<'a>,
}

impl<'a> CodeAttribute<'a> {
    #[inline]
    pub(crate) fn new(data: &'a [u8]) -> CodeAttribute<'a> {
        let mut reader = Reader::new(data);
        let (max_stack, max_locals, length) = (reader.u16(), reader.u16(), reader.u32());
        let (bytecode, handlers) = (reader.take(length as usize), reader.table());
        CodeAttribute { max_stack, max_locals, bytecode, handlers, attributes: Table::counted(reader) }
    }

    /// The entries of all its line tables, in the file's order.
    pub fn line_numbers(&self, pool: ConstantPool<'a>) -> impl Iterator<Item = LineNumber> + Clone + use<'a> {
        self.attributes.all_named(pool, name::LINE_NUMBER_TABLE).flat_map(|table| table.line_numbers())
    }

    /// The source line of the instruction at `offset`.
    pub fn line_at(&self, pool: ConstantPool<'a>, offset: u32) -> Option<u16> {
        let mut best: Option<LineNumber> = None;
        for entry in self.line_numbers(pool) {
            if u32::from(entry.start) == offset {
                return Some(entry.line);
            }
            if u32::from(entry.start) < offset && best.is_none_or(|best| entry.start >= best.start) {
                best = Some(entry);
            }
        }
        best.map(|entry| entry.line)
    }

    pub fn local_variables(&self, pool: ConstantPool<'a>) -> impl Iterator<Item = LocalVariable> + Clone + use<'a> {
        self.attributes.all_named(pool, name::LOCAL_VARIABLE_TABLE).flat_map(|table| table.local_variables())
    }

    /// The variables of generic types. Their `descriptor_index` names a signature.
    pub fn local_variable_types(
        &self,
        pool: ConstantPool<'a>,
    ) -> impl Iterator<Item = LocalVariable> + Clone + use<'a> {
        self.attributes.all_named(pool, name::LOCAL_VARIABLE_TYPE_TABLE).flat_map(|table| table.local_variables())
    }
}

row!(
    /// Covers the offsets `start..end`. `class` is a pool index, or zero to catch everything.
    ExceptionHandler { start, end, target, class }
);
row!(LineNumber { start, line });
row!(LocalVariable { start, length, name_index, descriptor_index, slot });
