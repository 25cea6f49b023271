//! Turns a list of instructions into [`Code`], choosing the shortest branches that reach.

use super::{Code, Locals, Reference, Try};
use crate::instruction::{ARRAY_PAYLOAD, PACKED_SWITCH_PAYLOAD, SPARSE_SWITCH_PAYLOAD};
use crate::{Flow, Format, IndexKind, Instruction, Opcode};

/// Data that an instruction points at.
#[derive(Clone, Debug)]
pub enum Payload {
    /// Rising keys with their targets. Consecutive keys make a packed switch.
    Switch(Vec<(i32, u32)>),
    Array {
        element_size: u16,
        bytes: Vec<u8>,
    },
}

/// One method being assembled. Here every address, in the tables too, is a position in `instructions`.
///
/// An instruction's `index` is an item's id. Its `literal` is, in a branch, the target, and where it has a payload, a
/// position in `payloads`. The assembler picks among the `goto`s and between the switches.
#[derive(Default)]
pub struct Assembler {
    pub instructions: Vec<Instruction>,
    pub payloads: Vec<Payload>,
    pub tries: Vec<Try>,
    pub lines: Vec<(u32, u32)>,
    pub locals: Option<Box<Locals>>,
    sizes: Vec<u8>,
    addresses: Vec<u32>,
    units: Vec<u16>,
    references: Vec<Reference>,
}

/// A conditional branch that cannot reach is the opposite branch over a `goto/32`.
const FAR_BRANCH_UNITS: u8 = 5;

fn is_packed(cases: &[(i32, u32)]) -> bool {
    cases.windows(2).all(|pair| pair[0].0.checked_add(1) == Some(pair[1].0))
}

fn halves(word: u32) -> [u16; 2] {
    [word as u16, (word >> 16) as u16]
}

impl Assembler {
    /// Encodes the method, and leaves the assembler empty.
    pub fn finish(&mut self, registers: u16, ins: u16) -> Code {
        self.place();
        self.units.clear();
        self.references.clear();
        let mut outs = 0;
        for position in 0..self.instructions.len() {
            let instruction = &self.instructions[position];
            if matches!(instruction.opcode.index_kind(), IndexKind::Method | IndexKind::CallSite) {
                outs = outs.max(instruction.count.into());
            }
            self.encode(position);
        }
        if !self.payloads.is_empty() {
            self.append_payloads();
        }
        let address = |position: u32| self.addresses[position as usize];
        let mut tries = Vec::with_capacity(self.tries.len());
        for mut item in self.tries.drain(..) {
            item.catches.iter_mut().for_each(|catch| catch.address = address(catch.address));
            // A try item's length has 16 bits.
            while address(item.end) - address(item.start) > 0xffff {
                let cut = self.addresses.partition_point(|&at| at <= address(item.start) + 0xffff) as u32 - 1;
                tries.push(Try { start: address(item.start), end: address(cut), catches: item.catches.clone() });
                item.start = cut;
            }
            tries.push(Try { start: address(item.start), end: address(item.end), ..item });
        }
        let mut locals = self.locals.take();
        locals.iter_mut().flat_map(|locals| &mut locals.events).for_each(|event| event.0 = address(event.0));
        let lines = self.lines.drain(..).map(|(position, line)| (address(position), line)).collect();
        self.instructions.clear();
        self.payloads.clear();
        let (units, references) = (self.units[..].into(), self.references[..].into());
        Code { registers, ins, outs, units, references, tries: tries.into(), lines, locals }
    }

    /// Starts with short branches and lengthens those that do not reach, until all do.
    fn place(&mut self) {
        self.sizes.clear();
        let mut has_branches = false;
        self.sizes.extend(self.instructions.iter().map(|instruction| {
            let flow = instruction.opcode.flow();
            has_branches |= matches!(flow, Flow::Goto | Flow::Branch);
            if flow == Flow::Goto { 1 } else { instruction.opcode.format().units() as u8 }
        }));
        loop {
            self.addresses.clear();
            let mut next = 0;
            self.addresses.extend(self.sizes.iter().map(|&size| {
                next += u32::from(size);
                next - u32::from(size)
            }));
            self.addresses.push(next);
            if !has_branches || !self.lengthen_branches() {
                return;
            }
        }
    }

    fn lengthen_branches(&mut self) -> bool {
        let mut changed = false;
        for (position, instruction) in self.instructions.iter().enumerate() {
            let flow = instruction.opcode.flow();
            if matches!(flow, Flow::Goto | Flow::Branch) {
                // Only `goto/32` may go to itself.
                let needed = match (flow, self.distance(position, instruction.literal as u32)) {
                    (Flow::Goto, 0) => 3,
                    (Flow::Goto, -128..=127) => 1,
                    (_, -32768..=-1 | 1..=32767) => 2,
                    (Flow::Goto, _) => 3,
                    _ => FAR_BRANCH_UNITS,
                };
                changed |= needed > self.sizes[position];
                self.sizes[position] = self.sizes[position].max(needed);
            }
        }
        changed
    }

    fn distance(&self, from: usize, to: u32) -> i64 {
        i64::from(self.addresses[to as usize]) - i64::from(self.addresses[from])
    }

    fn encode(&mut self, position: usize) {
        let mut instruction = self.instructions[position];
        let (opcode, size) = (instruction.opcode, self.sizes[position]);
        match opcode.flow() {
            Flow::Goto => {
                instruction.opcode = Opcode::GOTO.plus(size - 1);
                instruction.literal = self.distance(position, instruction.literal as u32);
            }
            Flow::Branch if size == FAR_BRANCH_UNITS => {
                Instruction { opcode: opcode.negated(), literal: size.into(), ..instruction }.encode(&mut self.units);
                let distance = self.distance(position, instruction.literal as u32) - 2;
                instruction = Instruction::new(Opcode::GOTO_32, []).with_literal(distance);
            }
            Flow::Branch => instruction.literal = self.distance(position, instruction.literal as u32),
            _ => Reference::note(&instruction, self.units.len() as u32, &mut self.references),
        }
        instruction.encode(&mut self.units);
    }

    fn append_payloads(&mut self) {
        for (position, instruction) in self.instructions.iter().enumerate() {
            if instruction.opcode.format() != Format::F31t {
                continue;
            }
            let (units, user) = (&mut self.units, self.addresses[position] as usize);
            units.resize(units.len().next_multiple_of(2), 0);
            let offset = halves((units.len() - user) as u32);
            units[user + 1..user + 3].copy_from_slice(&offset);
            match &self.payloads[instruction.literal as usize] {
                Payload::Switch(cases) => {
                    let (opcode, tag, key_count) = match cases.len() {
                        1.. if is_packed(cases) => (Opcode::PACKED_SWITCH, PACKED_SWITCH_PAYLOAD, 1),
                        count => (Opcode::SPARSE_SWITCH, SPARSE_SWITCH_PAYLOAD, count),
                    };
                    units[user] = units[user] & 0xff00 | u16::from(opcode.0);
                    units.extend([tag, cases.len() as u16]);
                    units.extend(cases[..key_count].iter().flat_map(|case| halves(case.0 as u32)));
                    let offset = |target: u32| self.addresses[target as usize].wrapping_sub(user as u32);
                    units.extend(cases.iter().flat_map(|case| halves(offset(case.1))));
                }
                Payload::Array { element_size, bytes } => {
                    units.extend([ARRAY_PAYLOAD, *element_size]);
                    units.extend(halves((bytes.len() / usize::from(*element_size).max(1)) as u32));
                    units.extend(
                        bytes.chunks(2).map(|pair| u16::from_le_bytes([pair[0], pair.get(1).copied().unwrap_or(0)])),
                    );
                }
            }
        }
    }
}
