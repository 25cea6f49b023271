//! Annotations. All `u16` fields are pool indexes.
//!
//! A value with an unknown tag, or nested deeper than [`MAX_DEPTH`], ends its table as the end of the data does.

use crate::{Entry, Reader, Table};

/// Bounds the recursion of code that walks a value.
pub const MAX_DEPTH: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Annotation<'a> {
    /// Names a field descriptor.
    pub type_index: u16,
    pub elements: Table<'a, Element<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    pub name_index: u16,
    pub value: ElementValue<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum ElementValue<'a> {
    /// `tag` is one of `BCDFIJSZ`, and `index` names a number.
    Primitive {
        tag: u8,
        index: u16,
    },
    /// Names the text itself, not a string constant.
    String(u16),
    Enum {
        type_index: u16,
        name_index: u16,
    },
    /// Names a return descriptor.
    Class(u16),
    Annotation(Annotation<'a>),
    Array(Table<'a, ElementValue<'a>>),
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeAnnotation<'a> {
    pub target_type: u8,
    pub target_info: &'a [u8],
    /// Two bytes for each step.
    pub type_path: &'a [u8],
    pub annotation: Annotation<'a>,
}

impl<'a> Annotation<'a> {
    fn at(mut reader: Reader<'a>) -> Annotation<'a> {
        Annotation { type_index: reader.u16(), elements: Table::counted(reader) }
    }
}

impl<'a> Entry<'a> for Annotation<'a> {
    fn read(reader: &mut Reader<'a>) -> Self {
        let annotation = Annotation::at(*reader);
        reader.skip(2);
        skip_values(reader, NAME_SIZE, 0);
        annotation
    }
}

impl<'a> Entry<'a> for Element<'a> {
    fn read(reader: &mut Reader<'a>) -> Self {
        Element { name_index: reader.u16(), value: ElementValue::read(reader) }
    }
}

impl<'a> Entry<'a> for ElementValue<'a> {
    fn read(reader: &mut Reader<'a>) -> Self {
        let mut start = *reader;
        skip_value(reader, 0);
        match start.u8() {
            _ if reader.is_overrun() => ElementValue::Invalid,
            b's' => ElementValue::String(start.u16()),
            b'e' => ElementValue::Enum { type_index: start.u16(), name_index: start.u16() },
            b'c' => ElementValue::Class(start.u16()),
            b'@' => ElementValue::Annotation(Annotation::at(start)),
            b'[' => ElementValue::Array(Table::counted(start)),
            tag => ElementValue::Primitive { tag, index: start.u16() },
        }
    }
}

impl<'a> Entry<'a> for TypeAnnotation<'a> {
    fn read(reader: &mut Reader<'a>) -> Self {
        let target_type = reader.u8();
        let target_size = match target_type {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 | 0x42..=0x46 => 2,
            0x47..=0x4b => 3,
            0x40 | 0x41 => 2 + 6 * usize::from({ *reader }.u16()),
            _ => usize::MAX,
        };
        let target_info = reader.take(target_size);
        let steps = usize::from(reader.u8());
        let type_path = reader.take(2 * steps);
        TypeAnnotation { target_type, target_info, type_path, annotation: Annotation::read(reader) }
    }
}

const NAME_SIZE: usize = 2;

/// Skips a counted list of values, each after `prefix` bytes.
fn skip_values(reader: &mut Reader<'_>, prefix: usize, depth: u32) {
    for _ in 0..reader.u16() {
        if reader.is_overrun() {
            return;
        }
        reader.skip(prefix);
        skip_value(reader, depth + 1);
    }
}

fn skip_value(reader: &mut Reader<'_>, depth: u32) {
    match reader.u8() {
        b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => reader.skip(2),
        b'e' => reader.skip(4),
        b'@' if depth < MAX_DEPTH => {
            reader.skip(2);
            skip_values(reader, NAME_SIZE, depth);
        }
        b'[' if depth < MAX_DEPTH => skip_values(reader, 0, depth),
        _ => reader.skip(usize::MAX),
    }
}
