//! The frames of a `StackMapTable`, as they are written: each is a change to the one before.

use crate::{Entry, Reader, Table};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum VerificationType {
    Top,
    Int,
    Float,
    Double,
    Long,
    Null,
    UninitializedThis,
    /// With the pool index of its class.
    Object(u16),
    /// With the offset of the `new` instruction.
    Uninitialized(u16),
    /// A tag that the format does not have.
    Invalid,
}

impl Entry<'_> for VerificationType {
    #[inline]
    fn read(reader: &mut Reader<'_>) -> VerificationType {
        use VerificationType::*;
        match reader.u8() {
            7 => Object(reader.u16()),
            8 => Uninitialized(reader.u16()),
            tag => *[Top, Int, Float, Double, Long, Null, UninitializedThis].get(usize::from(tag)).unwrap_or(&Invalid),
        }
    }
}

pub type VerificationTypes<'a> = Table<'a, VerificationType>;

/// How a frame's locals differ from the previous frame's. A `long` or `double` counts as one.
#[derive(Clone, Copy, Debug)]
pub enum Locals<'a> {
    Same,
    Chop(u8),
    Append(VerificationTypes<'a>),
    Full(VerificationTypes<'a>),
    /// A frame type that the format reserves.
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub struct StackMapFrame<'a> {
    /// The first frame's offset; for the others, one less than the distance from the previous frame.
    pub offset_delta: u16,
    pub locals: Locals<'a>,
    pub stack: VerificationTypes<'a>,
}

impl<'a> Entry<'a> for StackMapFrame<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> StackMapFrame<'a> {
        let kind = reader.u8();
        let offset_delta = if kind < 247 { u16::from(kind & 63) } else { reader.u16() };
        let locals = match kind {
            0..=127 | 247 | 251 => Locals::Same,
            128..=246 => Locals::Invalid,
            248..=250 => Locals::Chop(251 - kind),
            252..=254 => Locals::Append(reader.table_of(u16::from(kind - 251))),
            255 => Locals::Full(reader.table()),
        };
        let stack = match kind {
            64..=127 | 247 => reader.table_of(1),
            255 => reader.table(),
            _ => Table::default(),
        };
        StackMapFrame { offset_delta, locals, stack }
    }
}
