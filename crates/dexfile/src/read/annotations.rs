//! Encoded values and annotations.

use super::cursor::{Cursor, u32_at};
use super::{ClassDef, DexFile};
use crate::layout::tag;
use crate::{Error, Result, Visibility};

const MAX_NESTING: u32 = 256;

/// A constant. Floating-point values are their bits; references are indexes.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum EncodedValue {
    Byte(i8),
    Short(i16),
    Char(u16),
    Int(i32),
    Long(i64),
    Float(u32),
    Double(u64),
    MethodType(u32),
    MethodHandle(u32),
    String(u32),
    Type(u32),
    Field(u32),
    Method(u32),
    /// The field of an enum constant.
    Enum(u32),
    Array(Vec<EncodedValue>),
    Annotation(EncodedAnnotation),
    Null,
    Boolean(bool),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct EncodedAnnotation {
    pub ty: u32,
    /// Each element's name and value.
    pub elements: Vec<(u32, EncodedValue)>,
}

#[derive(Clone, Debug)]
pub struct AnnotationItem {
    pub visibility: Visibility,
    pub annotation: EncodedAnnotation,
}

/// Finds the annotations of a class and its members.
#[derive(Clone, Copy, Debug)]
pub struct AnnotationDirectory<'a> {
    file: DexFile<'a>,
    class: u32,
    fields: &'a [[u8; 8]],
    methods: &'a [[u8; 8]],
    parameters: &'a [[u8; 8]],
}

impl<'a> DexFile<'a> {
    pub(super) fn encoded_array(&self, offset: u32) -> Result<Vec<EncodedValue>> {
        array(&mut self.cursor(offset)?, 0)
    }

    pub fn annotations(&self, class: &ClassDef<'_>) -> Result<AnnotationDirectory<'a>> {
        let mut data = if class.annotations == 0 { Cursor(&[0; 16]) } else { self.cursor(class.annotations)? };
        let (class, fields, methods, parameters) = (data.u32()?, data.u32()?, data.u32()?, data.u32()?);
        let (fields, methods, parameters) = (data.records(fields)?, data.records(methods)?, data.records(parameters)?);
        Ok(AnnotationDirectory { file: *self, class, fields, methods, parameters })
    }
}

impl<'a> AnnotationDirectory<'a> {
    pub fn of_class(&self) -> Result<Vec<AnnotationItem>> {
        self.set(self.class)
    }

    pub fn of_field(&self, field: u32) -> Result<Vec<AnnotationItem>> {
        self.set(offset_of(self.fields, field))
    }

    pub fn of_method(&self, method: u32) -> Result<Vec<AnnotationItem>> {
        self.set(offset_of(self.methods, method))
    }

    /// One list for each parameter, or no list at all.
    pub fn of_parameters(&self, method: u32) -> Result<Vec<Vec<AnnotationItem>>> {
        self.offsets(offset_of(self.parameters, method))?.map(|set| self.set(set)).collect()
    }

    fn offsets(&self, list: u32) -> Result<impl Iterator<Item = u32> + use<'a>> {
        let offsets = if list == 0 { &[] } else { self.file.cursor(list)?.counted::<4>()? };
        Ok(offsets.iter().map(|offset| u32_at(offset, 0)))
    }

    fn set(&self, offset: u32) -> Result<Vec<AnnotationItem>> {
        let item = |offset| {
            let data = &mut self.file.cursor(offset)?;
            let visibility = match data.u8()? {
                0 => Visibility::Build,
                1 => Visibility::Runtime,
                2 => Visibility::System,
                _ => return Err(Error::Malformed("unknown annotation visibility")),
            };
            Ok(AnnotationItem { visibility, annotation: annotation(data, 0)? })
        };
        self.offsets(offset)?.map(item).collect()
    }
}

fn offset_of(entries: &[[u8; 8]], member: u32) -> u32 {
    entries.binary_search_by_key(&member, |entry| u32_at(entry, 0)).map_or(0, |found| u32_at(&entries[found], 4))
}

fn array(data: &mut Cursor<'_>, depth: u32) -> Result<Vec<EncodedValue>> {
    let count = data.uleb()?;
    data.repeat(count, |data| value(data, depth))
}

fn annotation(data: &mut Cursor<'_>, depth: u32) -> Result<EncodedAnnotation> {
    let (ty, count) = (data.uleb()?, data.uleb()?);
    Ok(EncodedAnnotation { ty, elements: data.repeat(count, |data| Ok((data.uleb()?, value(data, depth)?)))? })
}

fn value(data: &mut Cursor<'_>, depth: u32) -> Result<EncodedValue> {
    use EncodedValue::*;
    if depth > MAX_NESTING {
        return Err(Error::Malformed("constants are nested more than 256 deep"));
    }
    let head = data.u8()?;
    let (kind, argument) = (head & 31, head >> 5);
    match kind {
        tag::ARRAY => return Ok(Array(array(data, depth + 1)?)),
        tag::ANNOTATION => return Ok(Annotation(annotation(data, depth + 1)?)),
        tag::NULL => return Ok(Null),
        tag::BOOLEAN => return Ok(Boolean(argument != 0)),
        _ => {}
    }
    let size = usize::from(argument) + 1;
    let mut bytes = [0; 8];
    bytes[8 - size..].copy_from_slice(data.take(size)?);
    let (left_aligned, padding) = (u64::from_le_bytes(bytes), 64 - 8 * size);
    let (signed, unsigned) = (left_aligned as i64 >> padding, (left_aligned >> padding) as u32);
    Ok(match (kind, size) {
        (tag::BYTE, 1) => Byte(signed as i8),
        (tag::SHORT, ..=2) => Short(signed as i16),
        (tag::CHAR, ..=2) => Char(unsigned as u16),
        (tag::INT, ..=4) => Int(signed as i32),
        (tag::LONG, _) => Long(signed),
        (tag::FLOAT, ..=4) => Float((left_aligned >> 32) as u32),
        (tag::DOUBLE, _) => Double(left_aligned),
        (tag::METHOD_TYPE, ..=4) => MethodType(unsigned),
        (tag::METHOD_HANDLE, ..=4) => MethodHandle(unsigned),
        (tag::STRING, ..=4) => String(unsigned),
        (tag::TYPE, ..=4) => Type(unsigned),
        (tag::FIELD, ..=4) => Field(unsigned),
        (tag::METHOD, ..=4) => Method(unsigned),
        (tag::ENUM, ..=4) => Enum(unsigned),
        _ => return Err(Error::Malformed("a constant has an unknown type or a wrong size")),
    })
}
