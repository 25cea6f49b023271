//! Code items and their exception tables.

use super::DexFile;
use super::cursor::{Cursor, u16_at, u32_at};
use crate::{CodeUnits, Result};

#[derive(Clone, Copy, Debug)]
pub struct CodeItem<'a> {
    pub registers: u16,
    /// The arguments are in the last `ins` registers.
    pub ins: u16,
    pub outs: u16,
    pub units: CodeUnits<'a>,
    pub(super) debug_info: u32,
    tries: &'a [[u8; 8]],
    handlers: &'a [u8],
}

/// The code units `start..end`, which share their handlers.
#[derive(Clone, Copy, Debug)]
pub struct TryItem {
    pub start: u32,
    pub end: u32,
    /// Equal in items with the same list of handlers.
    pub handlers_offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct CatchClause {
    /// A type index; none catches everything.
    pub ty: Option<u32>,
    pub address: u32,
}

impl<'a> DexFile<'a> {
    pub fn code(&self, offset: u32) -> Result<CodeItem<'a>> {
        let mut data = self.cursor(offset)?;
        let (registers, ins, outs, try_count) = (data.u16()?, data.u16()?, data.u16()?, data.u16()?);
        let debug_info = data.u32()?;
        let units = CodeUnits(data.counted()?);
        if try_count != 0 && units.len() % 2 == 1 {
            data.u16()?;
        }
        let tries = data.records(try_count.into())?;
        Ok(CodeItem { registers, ins, outs, units, debug_info, tries, handlers: data.0 })
    }
}

impl<'a> CodeItem<'a> {
    /// Addresses are as stored: they are not checked against the code.
    pub fn tries(&self) -> impl ExactSizeIterator<Item = TryItem> + use<'a> {
        self.tries.iter().map(|item| {
            let start = u32_at(item, 0);
            TryItem { start, end: start.saturating_add(u16_at(item, 4)), handlers_offset: u16_at(item, 6) }
        })
    }

    /// In the order in which they are tried.
    pub fn catches(&self, item: TryItem) -> Result<Vec<CatchClause>> {
        let mut data = Cursor::at(self.handlers, item.handlers_offset)?;
        let count = data.sleb()?;
        let typed = |data: &mut Cursor<'_>| Ok(CatchClause { ty: Some(data.uleb()?), address: data.uleb()? });
        let mut clauses = data.repeat(count.unsigned_abs(), typed)?;
        if count <= 0 {
            clauses.push(CatchClause { ty: None, address: data.uleb()? });
        }
        Ok(clauses)
    }
}
