//! Where a DEX method's instructions, branch targets and handlers are.

use dexel_dexfile::read::CodeItem;
use dexel_dexfile::{Decoded, Flow, Instruction, Opcode, SwitchPayload};

use super::{Flaw, Step, require};
use crate::{CATCH_ANY, CodeError, Handler};

/// Bounds the cases and the handlers of a method, which may each share one table many times over.
const MAX_TABLE_ENTRIES: usize = 1 << 22;

#[derive(Clone, Copy, Default, Debug)]
pub(super) struct Place {
    pub starts_item: bool,
    /// The target of a branch, of a backward branch, of a handler.
    pub is_target: bool,
    pub is_loop: bool,
    pub is_handler: bool,
    /// The first instruction made for it, the `Catch` if it has one, and the one that branches go to.
    pub first: u32,
    pub catch: u32,
    pub label: u32,
}

#[derive(Default, Debug)]
pub(super) struct Layout {
    /// Each instruction with its address. Payloads and the end of the code are here too, with no instruction.
    pub items: Vec<(u32, Option<Instruction>)>,
    /// By address.
    pub places: Vec<Place>,
    /// With addresses.
    pub handlers: Vec<Handler>,
}

pub(super) fn target(address: u32, distance: i64) -> u32 {
    address.wrapping_add(distance as u32)
}

pub(super) fn switch_payload<'a>(code: &CodeItem<'a>, address: u32, switch: &Instruction) -> Step<SwitchPayload<'a>> {
    match code.units.decode(target(address, switch.literal) as usize)?.0 {
        Decoded::Switch(table) if table.is_packed == (switch.opcode == Opcode::PACKED_SWITCH) => Ok(table),
        _ => Err(Flaw("wrong signature for switch table")),
    }
}

impl Layout {
    pub fn read(&mut self, code: &CodeItem<'_>) -> Result<(), CodeError> {
        let at = |offset: u32| move |Flaw(message)| CodeError { offset, message };
        self.items.clear();
        self.places.clear();
        self.places.resize(code.units.len() + 1, Place::default());
        let mut address = 0;
        while address < code.units.len() {
            let (decoded, length) = code.units.decode(address).map_err(Flaw::from).map_err(at(address as u32))?;
            let instruction = if let Decoded::Instruction(instruction) = decoded { Some(instruction) } else { None };
            self.items.push((address as u32, instruction));
            self.places[address].starts_item = true;
            address += length;
        }
        self.items.push((address as u32, None));
        let mut cases = 0;
        for index in 0..self.items.len() {
            if let (address, Some(instruction)) = self.items[index] {
                cases += self.mark_targets(code, address, &instruction).map_err(at(address))?;
                require(cases <= MAX_TABLE_ENTRIES, "too many switch cases").map_err(at(address))?;
            }
        }
        self.read_handlers(code).map_err(at(0))
    }

    fn place(&mut self, address: u32, message: &'static str) -> Step<&mut Place> {
        self.places.get_mut(address as usize).filter(|place| place.starts_item).ok_or(Flaw(message))
    }

    /// Gives the number of switch cases.
    fn mark_targets(&mut self, code: &CodeItem<'_>, address: u32, instruction: &Instruction) -> Step<usize> {
        let mut mark = |distance: i64| -> Step {
            let place = self.place(target(address, distance), "invalid branch target")?;
            place.is_target = true;
            place.is_loop |= distance <= 0;
            Ok(())
        };
        match instruction.opcode.flow() {
            Flow::Branch | Flow::Goto => mark(instruction.literal).map(|()| 0),
            Flow::Switch => {
                let cases = switch_payload(code, address, instruction)?.cases();
                require(cases.clone().is_sorted_by(|a, b| a.0 < b.0), "switch keys are out of order")?;
                cases.clone().try_for_each(|(_, distance)| mark(distance.into())).map(|()| cases.len())
            }
            _ => Ok(0),
        }
    }

    fn read_handlers(&mut self, code: &CodeItem<'_>) -> Step {
        self.handlers.clear();
        for item in code.tries() {
            self.place(item.start, "try block starts inside an instruction")?;
            require(item.end as usize <= code.units.len(), "try block ends after the code")?;
            let end = self.items[self.items.partition_point(|&(address, _)| address < item.end)].0;
            for clause in code.catches(item)? {
                self.place(clause.address, "exception handler starts at a bad address")?.is_handler = true;
                require(clause.ty != Some(CATCH_ANY), "an index is out of range")?;
                let class = clause.ty.unwrap_or(CATCH_ANY);
                self.handlers.push(Handler { start: item.start, end, target: clause.address, class });
            }
            require(self.handlers.len() <= MAX_TABLE_ENTRIES, "too many exception handlers")?;
        }
        Ok(())
    }
}
