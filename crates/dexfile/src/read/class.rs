//! Class definitions and their members.

use super::cursor::{Cursor, u32_at};
use super::file::record;
use super::{DexFile, EncodedValue, TypeList};
use crate::Result;
use crate::layout::NO_INDEX;

#[derive(Clone, Copy, Debug)]
pub struct ClassDef<'a> {
    pub ty: u32,
    pub access: u32,
    pub superclass: Option<u32>,
    pub interfaces: TypeList<'a>,
    pub source_file: Option<u32>,
    pub(super) annotations: u32,
    data: u32,
    static_values: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct EncodedField {
    pub field: u32,
    pub access: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct EncodedMethod {
    pub method: u32,
    pub access: u32,
    /// For [`DexFile::code`]; none in an abstract or native method.
    pub code_offset: Option<u32>,
}

#[derive(Clone, Default, Debug)]
pub struct ClassData {
    pub static_fields: Vec<EncodedField>,
    pub instance_fields: Vec<EncodedField>,
    pub direct_methods: Vec<EncodedMethod>,
    pub virtual_methods: Vec<EncodedMethod>,
}

impl<'a> DexFile<'a> {
    pub fn class_count(&self) -> u32 {
        self.classes.len() as u32
    }

    pub fn class(&self, index: u32) -> Result<ClassDef<'a>> {
        let item = record(self.classes, "class", index)?;
        let optional = |at| Some(u32_at(item, at)).filter(|&index| index != NO_INDEX);
        Ok(ClassDef {
            ty: u32_at(item, 0),
            access: u32_at(item, 4),
            superclass: optional(8),
            interfaces: self.type_list(u32_at(item, 12))?,
            source_file: optional(16),
            annotations: u32_at(item, 20),
            data: u32_at(item, 24),
            static_values: u32_at(item, 28),
        })
    }

    pub fn class_data(&self, class: &ClassDef<'_>) -> Result<ClassData> {
        if class.data == 0 {
            return Ok(ClassData::default());
        }
        let data = &mut self.cursor(class.data)?;
        let counts = [data.uleb()?, data.uleb()?, data.uleb()?, data.uleb()?];
        Ok(ClassData {
            static_fields: fields(data, counts[0])?,
            instance_fields: fields(data, counts[1])?,
            direct_methods: methods(data, counts[2])?,
            virtual_methods: methods(data, counts[3])?,
        })
    }

    /// The initial values of the first static fields; the rest start as zero or null.
    pub fn static_values(&self, class: &ClassDef<'_>) -> Result<Vec<EncodedValue>> {
        if class.static_values == 0 { Ok(Vec::new()) } else { self.encoded_array(class.static_values) }
    }
}

fn fields(data: &mut Cursor<'_>, count: u32) -> Result<Vec<EncodedField>> {
    let mut field = 0u32;
    data.repeat(count, |data| {
        field = field.wrapping_add(data.uleb()?);
        Ok(EncodedField { field, access: data.uleb()? })
    })
}

fn methods(data: &mut Cursor<'_>, count: u32) -> Result<Vec<EncodedMethod>> {
    let mut method = 0u32;
    data.repeat(count, |data| {
        method = method.wrapping_add(data.uleb()?);
        Ok(EncodedMethod {
            method,
            access: data.uleb()?,
            code_offset: Some(data.uleb()?).filter(|&offset| offset != 0),
        })
    })
}
