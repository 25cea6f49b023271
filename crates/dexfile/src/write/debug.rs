//! Line tables and local variables, as programs for the format's state machine.

use super::indexes::Indexes;
use super::section::{Link, Put, Section};
use crate::layout::debug::*;
use crate::model::*;

pub fn item(indexes: &Indexes<'_>, method: MethodId, code: &Code, items: &mut Section) -> Link {
    if code.lines.is_empty() && code.locals.is_none() {
        return Link::NONE;
    }
    let (names, events) =
        code.locals.as_ref().map_or((&[][..], &[][..]), |locals| (&locals.parameter_names, &locals.events));
    let parameter_count = indexes.items.proto(indexes.items.method(method).proto).parameters.len();
    items.share(|item| {
        let line = code.lines.first().map_or(0, |first| first.1);
        let mut machine = Machine { indexes, out: &mut item.bytes, address: 0, line };
        machine.out.uleb(line);
        machine.out.uleb(parameter_count as u32);
        (0..parameter_count).for_each(|parameter| machine.string(names.get(parameter).copied().flatten()));
        let mut lines = code.lines.iter().peekable();
        for &(address, event) in events {
            while let Some(&(start, line)) = lines.next_if(|line| line.0 < address) {
                machine.line(start, line);
            }
            // A line at the same address advances the address for nothing, but these two describe the next line.
            if !matches!(event, LocalEvent::File(_) | LocalEvent::PrologueEnd | LocalEvent::EpilogueBegin) {
                lines
                    .next_if(|line| line.0 == address)
                    .into_iter()
                    .for_each(|&(start, line)| machine.line(start, line));
            }
            machine.advance(address);
            machine.event(event);
        }
        lines.for_each(|&(start, line)| machine.line(start, line));
        machine.out.push(END);
    })
}

struct Machine<'a> {
    indexes: &'a Indexes<'a>,
    out: &'a mut Vec<u8>,
    address: u32,
    line: u32,
}

impl Machine<'_> {
    fn string(&mut self, id: Option<StringId>) {
        self.out.uleb(id.map_or(0, |id| self.indexes.string(id) + 1));
    }

    fn advance(&mut self, address: u32) {
        if address > self.address {
            self.out.push(ADVANCE_ADDRESS);
            self.out.uleb(address - self.address);
            self.address = address;
        }
    }

    fn line(&mut self, address: u32, line: u32) {
        let mut step = line.wrapping_sub(self.line) as i32;
        if !(LINE_BASE..LINE_BASE + LINE_RANGE as i32).contains(&step) {
            self.out.push(ADVANCE_LINE);
            self.out.sleb(step);
            step = 0;
        }
        let base = u32::from(FIRST_SPECIAL) + (step - LINE_BASE) as u32;
        if address - self.address > (255 - base) / LINE_RANGE {
            self.advance(address);
        }
        self.out.push((base + (address - self.address) * LINE_RANGE) as u8);
        (self.address, self.line) = (address, line);
    }

    fn event(&mut self, event: LocalEvent) {
        match event {
            LocalEvent::Start { register, name, ty, signature } => {
                self.out.push(if signature.is_some() { START_GENERIC_LOCAL } else { START_LOCAL });
                self.out.uleb(register);
                self.string(name);
                self.out.uleb(ty.map_or(0, |ty| self.indexes.ty(ty) + 1));
                if signature.is_some() {
                    self.string(signature);
                }
            }
            LocalEvent::End(register) | LocalEvent::Restart(register) => {
                self.out.push(if event == LocalEvent::End(register) { END_LOCAL } else { RESTART_LOCAL });
                self.out.uleb(register);
            }
            LocalEvent::PrologueEnd => self.out.push(PROLOGUE_END),
            LocalEvent::EpilogueBegin => self.out.push(EPILOGUE_BEGIN),
            LocalEvent::File(name) => {
                self.out.push(SET_FILE);
                self.string(name);
            }
        }
    }
}
