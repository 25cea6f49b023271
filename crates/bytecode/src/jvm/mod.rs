//! A class file's stack bytecode, unpacked once into an array that the decoder and the verifier both walk.
//!
//! Unpacking checks the code's structure, turns offsets into instruction indexes, and inlines subroutines. Since the
//! verifier sees the same inlined code as the decoder, what it proves holds for the code that runs.

pub mod opcode;
mod subroutines;

use dexel_classfile::CodeAttribute;

use crate::{CATCH_ANY, CodeError, Handler};
pub use opcode::Form;
use opcode::{ROWS, feature};

/// Why an instruction is special.
pub mod mark {
    pub const TARGET: u8 = 1;
    /// The target of a backward branch.
    pub const LOOP: u8 = 2;
    pub const HANDLER: u8 = 4;
    /// A handler's range starts or ends here.
    pub const RANGE_EDGE: u8 = 8;
    /// A source line starts here. Only the decoder sets this.
    pub const LINE: u8 = 16;
    pub const JOIN: u8 = TARGET | HANDLER;
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub form: Form,
    pub marks: u8,
    /// A constant, a local's slot, a pool index, or a target's index.
    pub operand: u32,
    pub second: u16,
    /// Where it was in the class file's code.
    pub offset: u16,
}

const _: () = assert!(size_of::<Instruction>() == 12);

pub const BAD_HANDLER: &str = "Illegal exception table range or handler";

const END: Instruction = Instruction { form: Form::End, marks: 0, operand: 0, second: 0, offset: 0 };
const NOT_AN_INSTRUCTION: u32 = u32::MAX;
/// So that the four bytes after any opcode can be read at once.
const PADDING: [u8; 4] = [0; 4];

/// One method. Reuse it to avoid allocating.
#[derive(Default, Debug)]
pub struct StackCode {
    /// The last is a [`Form::End`].
    pub instructions: Vec<Instruction>,
    /// For each switch: the count, the keys in rising order, their targets, then the default target.
    pub switches: Vec<u32>,
    pub handlers: Vec<Handler>,
    /// The [`feature`]s of all its opcodes.
    pub features: u8,
    /// Bit `n` is set if slot `n` is stored to; the last bit stands for all the later slots too.
    pub stored_slots: u64,
    /// By offset. Stale once subroutines are inlined.
    index_at: Vec<u32>,
    branches: Vec<u32>,
    padded: Vec<u8>,
}

impl StackCode {
    pub fn unpack(&mut self, code: &CodeAttribute<'_>) -> Result<(), CodeError> {
        if !(1..=usize::from(u16::MAX)).contains(&code.bytecode.len()) {
            return Err(CodeError { offset: 0, message: "Invalid method Code length" });
        }
        self.scan(code.bytecode)?;
        self.resolve_branches()?;
        self.handlers.clear();
        for entry in code.handlers {
            let index = |offset: u16| {
                let error = CodeError { offset: offset.into(), message: BAD_HANDLER };
                self.index_at(offset.into()).filter(|_| entry.start < entry.end).ok_or(error)
            };
            let class = if entry.class == 0 { CATCH_ANY } else { entry.class.into() };
            let (start, end, target) = (index(entry.start)?, index(entry.end)?, index(entry.target)?);
            self.handlers.push(Handler { start, end, target, class });
        }
        if self.has_subroutines() {
            subroutines::inline(self)?;
        }
        for handler in &self.handlers {
            self.instructions[handler.start as usize].marks |= mark::RANGE_EDGE;
            self.instructions[handler.end as usize].marks |= mark::RANGE_EDGE;
            self.instructions[handler.target as usize].marks |= mark::HANDLER;
        }
        Ok(())
    }

    pub fn has_subroutines(&self) -> bool {
        self.features & feature::SUBROUTINE != 0
    }

    /// The index of the instruction at `offset`, or of the end, in code without subroutines.
    #[inline]
    pub fn index_at(&self, offset: u32) -> Option<u32> {
        self.index_at.get(offset as usize).copied().filter(|&index| index != NOT_AN_INSTRUCTION)
    }

    /// Gives `visit` the start and end of each run of instructions that came from the offsets `start..end`.
    pub fn for_each_copy(&self, start: u32, end: u32, mut visit: impl FnMut(u32, u32)) {
        let body = &self.instructions[..self.instructions.len() - 1];
        if !self.has_subroutines() {
            let index = |offset| body.partition_point(|instruction| u32::from(instruction.offset) < offset) as u32;
            return visit(index(start), index(end));
        }
        let inside = |instruction: &Instruction| (start..end).contains(&instruction.offset.into());
        let mut first = 0;
        for run in body.chunk_by(|a, b| inside(a) == inside(b)) {
            if inside(&run[0]) {
                visit(first, first + run.len() as u32);
            }
            first += run.len() as u32;
        }
    }

    /// A switch's keys, and their targets followed by the default one.
    #[inline]
    pub fn switch(&self, operand: u32) -> (&[u32], &[u32]) {
        let count = self.switches[operand as usize] as usize;
        self.switches[operand as usize + 1..][..2 * count + 1].split_at(count)
    }

    /// The targets of a branch or switch.
    pub fn targets<'a>(&'a self, instruction: &'a Instruction) -> &'a [u32] {
        match instruction.form {
            Form::Switch => self.switch(instruction.operand).1,
            form if form.branches() => std::slice::from_ref(&instruction.operand),
            _ => &[],
        }
    }

    fn scan(&mut self, bytecode: &[u8]) -> Result<(), CodeError> {
        let StackCode { instructions, switches, index_at, branches, padded, .. } = self;
        switches.clear();
        branches.clear();
        padded.clear();
        padded.extend_from_slice(bytecode);
        padded.extend_from_slice(&PADDING);
        index_at.clear();
        index_at.resize(bytecode.len() + 1, NOT_AN_INSTRUCTION);
        // Writing through slices, rather than pushing, keeps the loop's state in registers.
        instructions.resize(bytecode.len() + 1, END);
        let (slots, index_at, padded) = (&mut instructions[..], &mut index_at[..], &padded[..]);
        let (mut offset, mut count, mut features, mut stored_slots) = (0, 0, 0, 0);
        while let Some(&[opcode, a, b, c, d]) = padded.get(offset..offset + 5) {
            let row = &ROWS[usize::from(opcode)];
            let word = i32::from_be_bytes([a, b, c, d]);
            let mut operand = ((word >> row.shift) as u32 & row.mask).wrapping_add_signed(row.implied.into());
            let instruction = &mut slots[count];
            *instruction =
                Instruction { form: row.form, marks: 0, operand, second: word as u16, offset: offset as u16 };
            let (mut length, mut own_features) = (usize::from(row.length), row.features);
            if row.features & (feature::BRANCH | feature::IRREGULAR) != 0 {
                if matches!(row.form, Form::Increment) {
                    instruction.second = b as i8 as u16;
                } else if row.features & feature::IRREGULAR != 0 {
                    (length, own_features) = scan_irregular(bytecode, instruction, switches)
                        .map_err(|message| CodeError { offset: offset as u32, message })?;
                    operand = instruction.operand;
                }
                if own_features & feature::BRANCH != 0 {
                    branches.push(count as u32);
                }
            }
            features |= own_features;
            stored_slots |= u64::from(own_features & feature::STORE) << operand.min(63);
            index_at[offset] = count as u32;
            (offset, count) = (offset + length, count + 1);
        }
        instructions.truncate(count);
        if offset != bytecode.len() {
            let offset = instructions.last().map_or(0, |last| last.offset.into());
            return Err(CodeError { offset, message: "Code stops in the middle of an instruction" });
        }
        index_at[offset] = instructions.len() as u32;
        instructions.push(Instruction { offset: offset as u16, ..END });
        (self.features, self.stored_slots) = (features, stored_slots);
        Ok(())
    }

    /// Turns distances into indexes, and marks the targets.
    fn resolve_branches(&mut self) -> Result<(), CodeError> {
        let StackCode { instructions, switches, index_at, branches, .. } = self;
        let index_at = &index_at[..index_at.len() - 1];
        for &source in &*branches {
            let Instruction { form, mut operand, offset, .. } = instructions[source as usize];
            let offset = u32::from(offset);
            let targets = match form {
                Form::Switch => switch_targets(switches, operand),
                _ => std::slice::from_mut(&mut operand),
            };
            for target in targets {
                *target = match index_at.get(offset.wrapping_add(*target) as usize) {
                    Some(&index) if index != NOT_AN_INSTRUCTION => index,
                    _ => return Err(CodeError { offset, message: "Illegal target of jump or branch" }),
                };
                mark_target(instructions, source, *target);
            }
            instructions[source as usize].operand = operand;
        }
        Ok(())
    }
}

fn switch_targets(switches: &mut [u32], operand: u32) -> &mut [u32] {
    let count = switches[operand as usize] as usize;
    &mut switches[operand as usize + 1 + count..][..count + 1]
}

#[inline]
fn mark_target(instructions: &mut [Instruction], source: u32, target: u32) {
    instructions[target as usize].marks |= if target <= source { mark::TARGET | mark::LOOP } else { mark::TARGET };
}

/// Reads a switch or a `wide` instruction. Gives its length and features.
#[inline(never)]
fn scan_irregular(
    bytecode: &[u8],
    instruction: &mut Instruction,
    switches: &mut Vec<u32>,
) -> Result<(usize, u8), &'static str> {
    let offset = usize::from(instruction.offset);
    let mut reader = dexel_classfile::Reader::at(bytecode, offset);
    let opcode = reader.u8();
    let features = match opcode {
        opcode::WIDE => {
            let row = &ROWS[usize::from(reader.u8())];
            if row.length == 1 || !matches!(row.form, Form::Load(_) | Form::Store(_) | Form::Ret | Form::Increment) {
                return Err("Bad wide instruction");
            }
            (instruction.form, instruction.operand) = (row.form, reader.u16().into());
            if row.form == Form::Increment {
                instruction.second = reader.u16();
            }
            row.features
        }
        opcode::TABLESWITCH | opcode::LOOKUPSWITCH => {
            reader.skip(3 - offset % 4);
            instruction.operand = switches.len() as u32;
            let default = reader.u32();
            let fits = |count: i64| usize::try_from(count).ok().filter(|&count| count <= bytecode.len() / 4);
            if opcode == opcode::TABLESWITCH {
                let (low, high) = (reader.u32() as i32, reader.u32() as i32);
                if low > high {
                    return Err("low must be less than or equal to high in tableswitch");
                }
                let count = fits(i64::from(high) - i64::from(low) + 1).ok_or("too many keys in tableswitch")?;
                switches.push(count as u32);
                switches.extend((low..=high).map(|key| key as u32));
                switches.extend((0..count).map(|_| reader.u32()));
            } else {
                let count = fits(reader.u32().into()).ok_or("Bad lookupswitch instruction")?;
                let pairs = reader.take(8 * count).as_chunks::<8>().0.iter().map(|&pair| u64::from_be_bytes(pair));
                let keys = pairs.clone().map(|pair| (pair >> 32) as i32);
                if !keys.clone().is_sorted_by(|a, b| a < b) {
                    return Err("Bad lookupswitch instruction");
                }
                switches.push(count as u32);
                switches.extend(keys.map(|key| key as u32).chain(pairs.map(|pair| pair as u32)));
            }
            switches.push(default);
            feature::BRANCH
        }
        _ => return Err("Bad instruction"),
    };
    Ok((reader.position() - offset, features))
}
