//! Line tables and local variables.

use super::{CodeItem, DexFile};
use crate::Result;
use crate::layout::debug::*;

/// Names, types and files are string and type indexes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DebugEvent {
    Line(u32),
    StartLocal {
        register: u32,
        name: Option<u32>,
        ty: Option<u32>,
        signature: Option<u32>,
    },
    EndLocal(u32),
    /// The register holds again the variable that it held last.
    RestartLocal(u32),
    PrologueEnd,
    EpilogueBegin,
    File(Option<u32>),
}

#[derive(Clone, Default, Debug)]
pub struct DebugItem {
    /// Without the receiver.
    pub parameter_names: Vec<Option<u32>>,
    /// Each with its address in code units, in rising order.
    pub events: Vec<(u32, DebugEvent)>,
}

impl DexFile<'_> {
    pub fn debug_info(&self, code: &CodeItem<'_>) -> Result<Option<DebugItem>> {
        if code.debug_info == 0 {
            return Ok(None);
        }
        let mut data = self.cursor(code.debug_info)?;
        let (mut line, parameter_count) = (data.uleb()?, data.uleb()?);
        let parameter_names = data.repeat(parameter_count, |data| data.optional_index())?;
        let (mut address, mut events) = (0u32, Vec::new());
        loop {
            let event = match data.u8()? {
                END => return Ok(Some(DebugItem { parameter_names, events })),
                ADVANCE_ADDRESS => {
                    address = address.saturating_add(data.uleb()?);
                    continue;
                }
                ADVANCE_LINE => {
                    line = line.wrapping_add_signed(data.sleb()?);
                    continue;
                }
                opcode @ (START_LOCAL | START_GENERIC_LOCAL) => DebugEvent::StartLocal {
                    register: data.uleb()?,
                    name: data.optional_index()?,
                    ty: data.optional_index()?,
                    signature: if opcode == START_LOCAL { None } else { data.optional_index()? },
                },
                END_LOCAL => DebugEvent::EndLocal(data.uleb()?),
                RESTART_LOCAL => DebugEvent::RestartLocal(data.uleb()?),
                PROLOGUE_END => DebugEvent::PrologueEnd,
                EPILOGUE_BEGIN => DebugEvent::EpilogueBegin,
                SET_FILE => DebugEvent::File(data.optional_index()?),
                special => {
                    let step = u32::from(special - FIRST_SPECIAL);
                    address = address.saturating_add(step / LINE_RANGE);
                    line = line.wrapping_add_signed(LINE_BASE + (step % LINE_RANGE) as i32);
                    DebugEvent::Line(line)
                }
            };
            events.push((address, event));
        }
    }
}
