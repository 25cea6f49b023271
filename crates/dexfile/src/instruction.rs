//! Instructions and payloads, to and from code units.

use crate::{Error, Format, IndexKind, Opcode, Result};

pub(crate) const PACKED_SWITCH_PAYLOAD: u16 = 0x0100;
pub(crate) const SPARSE_SWITCH_PAYLOAD: u16 = 0x0200;
pub(crate) const ARRAY_PAYLOAD: u16 = 0x0300;

/// One instruction with its operands unpacked. Operands that its format lacks are zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    /// How many registers it names. In a call, a wide argument counts twice.
    pub count: u8,
    /// In assembly order. A range has only its first register here.
    pub registers: [u16; 5],
    pub index: u32,
    /// The sign-extended literal (already shifted in `/high16`), the branch or payload offset in code units, or the
    /// prototype index of `invoke-polymorphic`.
    pub literal: i64,
}

impl Instruction {
    #[inline]
    pub fn new<const N: usize>(opcode: Opcode, named: [u16; N]) -> Instruction {
        let mut registers = [0; 5];
        registers[..N].copy_from_slice(&named);
        Instruction { opcode, count: N as u8, registers, index: 0, literal: 0 }
    }

    #[inline]
    pub fn with_index(self, index: u32) -> Instruction {
        Instruction { index, ..self }
    }

    #[inline]
    pub fn with_literal(self, literal: i64) -> Instruction {
        Instruction { literal, ..self }
    }

    /// Every register it names, with ranges spelled out.
    #[inline]
    pub fn operands(&self) -> impl ExactSizeIterator<Item = u32> + Clone + use<> {
        let (registers, is_range) = (self.registers, self.opcode.format().is_range());
        (0..u32::from(self.count))
            .map(move |i| if is_range { u32::from(registers[0]) + i } else { u32::from(registers[i as usize]) })
    }

    #[inline]
    fn decode(units: [u16; 5]) -> Result<Instruction> {
        use Format::*;
        let [first, second, third, fourth, fifth] = units;
        let opcode = Opcode(first as u8);
        let (aa, a, b) = (first >> 8, first >> 8 & 15, first >> 12);
        let short = i64::from(second as i16);
        let word = u32::from(second) | u32::from(third) << 16;
        Ok(match opcode.format() {
            F10x => Self::new(opcode, []),
            F12x => Self::new(opcode, [a, b]),
            F11n => Self::new(opcode, [a]).with_literal(i64::from(first as i16 >> 12)),
            F11x => Self::new(opcode, [aa]),
            F10t => Self::new(opcode, []).with_literal(i64::from(aa as i8)),
            F20t => Self::new(opcode, []).with_literal(short),
            F22x => Self::new(opcode, [aa, second]),
            F21t | F21s => Self::new(opcode, [aa]).with_literal(short),
            F21h => Self::new(opcode, [aa]).with_literal(short << high_shift(opcode)),
            F21c => Self::new(opcode, [aa]).with_index(second.into()),
            F23x => Self::new(opcode, [aa, second & 255, second >> 8]),
            F22b => Self::new(opcode, [aa, second & 255]).with_literal(short >> 8),
            F22t | F22s => Self::new(opcode, [a, b]).with_literal(short),
            F22c => Self::new(opcode, [a, b]).with_index(second.into()),
            F30t => Self::new(opcode, []).with_literal(i64::from(word as i32)),
            F32x => Self::new(opcode, [second, third]),
            F31i | F31t => Self::new(opcode, [aa]).with_literal(i64::from(word as i32)),
            F31c => Self::new(opcode, [aa]).with_index(word),
            F35c | F45cc if b > 5 => return Err(Error::Malformed("an instruction lists more than five registers")),
            F35c | F45cc => {
                let mut registers = [third & 15, third >> 4 & 15, third >> 8 & 15, third >> 12, a];
                registers[b as usize..].fill(0);
                Instruction { opcode, count: b as u8, registers, index: second.into(), literal: fourth.into() }
            }
            F3rc | F4rcc => {
                let registers = [third, 0, 0, 0, 0];
                Instruction { opcode, count: aa as u8, registers, index: second.into(), literal: fourth.into() }
            }
            F51l => {
                Self::new(opcode, [aa]).with_literal(i64::from(word) | i64::from(fourth) << 32 | i64::from(fifth) << 48)
            }
        })
    }

    /// Appends its code units. The operands must fit the format.
    pub fn encode(&self, out: &mut Vec<u16>) {
        use Format::*;
        let [a, b, c, d, e] = self.registers;
        let (literal, index, count) = (self.literal, self.index as u16, u16::from(self.count));
        let (low, high) = (literal as u16, (literal >> 16) as u16);
        let byte = |value: u16| {
            debug_assert!(value < 256, "{self:?}");
            u16::from(self.opcode.0) | value << 8
        };
        let nibbles = |low: u16, high: u16| {
            debug_assert!(low < 16 && high < 16, "{self:?}");
            low | high << 4
        };
        let list = || nibbles(a, b) | nibbles(c, d) << 8;
        match self.opcode.format() {
            F10x => out.push(byte(0)),
            F12x => out.push(byte(nibbles(a, b))),
            F11n => out.push(byte(nibbles(a, low & 15))),
            F11x => out.push(byte(a)),
            F10t => out.push(byte(low & 255)),
            F20t => out.extend([byte(0), low]),
            F22x => out.extend([byte(a), b]),
            F21t | F21s => out.extend([byte(a), low]),
            F21h => out.extend([byte(a), (literal >> high_shift(self.opcode)) as u16]),
            F21c => out.extend([byte(a), index]),
            F23x => out.extend([byte(a), b | c << 8]),
            F22b => out.extend([byte(a), b | low << 8]),
            F22t | F22s => out.extend([byte(nibbles(a, b)), low]),
            F22c => out.extend([byte(nibbles(a, b)), index]),
            F30t => out.extend([byte(0), low, high]),
            F32x => out.extend([byte(0), a, b]),
            F31i | F31t => out.extend([byte(a), low, high]),
            F31c => out.extend([byte(a), index, (self.index >> 16) as u16]),
            F35c => out.extend([byte(nibbles(e, count)), index, list()]),
            F3rc => out.extend([byte(count), index, a]),
            F45cc => out.extend([byte(nibbles(e, count)), index, list(), low]),
            F4rcc => out.extend([byte(count), index, a, low]),
            F51l => out.extend([byte(a), low, high, (literal >> 32) as u16, (literal >> 48) as u16]),
        }
    }
}

fn high_shift(opcode: Opcode) -> u32 {
    if opcode == Opcode::CONST_HIGH16 { 16 } else { 48 }
}

/// A switch's table.
#[derive(Clone, Copy, Debug)]
pub struct SwitchPayload<'a> {
    first_key: i32,
    /// Empty in a packed table.
    keys: &'a [[u8; 4]],
    targets: &'a [[u8; 4]],
    pub is_packed: bool,
}

impl<'a> SwitchPayload<'a> {
    /// Each key, with its target's offset from the switch instruction.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, i32)> + Clone + use<'a> {
        self.targets.iter().enumerate().map(move |(i, target)| {
            let key = self.keys.get(i).map_or(self.first_key.wrapping_add(i as i32), |key| i32::from_le_bytes(*key));
            (key, i32::from_le_bytes(*target))
        })
    }
}

/// The elements of a `fill-array-data`, little-endian.
#[derive(Clone, Copy, Debug)]
pub struct ArrayPayload<'a> {
    pub element_size: u16,
    pub count: u32,
    pub bytes: &'a [u8],
}

/// What the code holds at some address.
#[derive(Clone, Copy, Debug)]
pub enum Decoded<'a> {
    Instruction(Instruction),
    Switch(SwitchPayload<'a>),
    Array(ArrayPayload<'a>),
}

/// A method's code units, as stored.
#[derive(Clone, Copy, Debug)]
pub struct CodeUnits<'a>(pub &'a [[u8; 2]]);

impl<'a> CodeUnits<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// What is at `address`, and its length in code units. Unused opcodes decode, with [`Flow::Unused`](crate::Flow).
    #[inline]
    pub fn decode(self, address: usize) -> Result<(Decoded<'a>, usize)> {
        let units = |start: usize, count: usize| {
            let rest = self.0.get(address..).and_then(|rest| rest.get(start..));
            rest.and_then(|rest| rest.get(..count))
                .ok_or(Error::Malformed("an instruction runs past the end of its method"))
        };
        let unit = |at| units(at, 1).map(|found| u16::from_le_bytes(found[0]));
        let words = |start, count: usize| units(start, 2 * count).map(|found| found.as_flattened().as_chunks::<4>().0);
        Ok(match unit(0)? {
            PACKED_SWITCH_PAYLOAD => {
                let (count, first_key) = (usize::from(unit(1)?), i32::from_le_bytes(words(2, 1)?[0]));
                let table = SwitchPayload { first_key, keys: &[], targets: words(4, count)?, is_packed: true };
                (Decoded::Switch(table), 4 + 2 * count)
            }
            SPARSE_SWITCH_PAYLOAD => {
                let count = usize::from(unit(1)?);
                let (keys, targets) = words(2, 2 * count)?.split_at(count);
                (Decoded::Switch(SwitchPayload { first_key: 0, keys, targets, is_packed: false }), 2 + 4 * count)
            }
            ARRAY_PAYLOAD => {
                let (element_size, count) = (unit(1)?, u32::from_le_bytes(words(2, 1)?[0]));
                let size = usize::from(element_size).saturating_mul(count as usize);
                let bytes = &units(4, size.div_ceil(2))?.as_flattened()[..size];
                (Decoded::Array(ArrayPayload { element_size, count, bytes }), 4 + size.div_ceil(2))
            }
            first => {
                let length = Opcode(first as u8).format().units();
                let mut padded = [0; 5];
                for (to, from) in padded.iter_mut().zip(units(0, length)?) {
                    *to = u16::from_le_bytes(*from);
                }
                (Decoded::Instruction(Instruction::decode(padded)?), length)
            }
        })
    }

    /// The instructions that have an index, up to the first error. Faster than decoding them all.
    pub fn references(self) -> impl Iterator<Item = Instruction> + use<'a> {
        let mut address = 0;
        std::iter::from_fn(move || {
            loop {
                // A payload starts as a `nop` does.
                let opcode = Opcode(self.0.get(address)?[0]);
                if opcode != Opcode::NOP && opcode.index_kind() == IndexKind::None {
                    address += opcode.format().units();
                    continue;
                }
                let (decoded, length) = self.decode(address).ok()?;
                address += length;
                match decoded {
                    Decoded::Instruction(instruction) if opcode != Opcode::NOP => return Some(instruction),
                    _ => {}
                }
            }
        })
    }

    /// Everything in the code with its address, up to and including the first error.
    pub fn iter(self) -> impl Iterator<Item = Result<(usize, Decoded<'a>)>> + use<'a> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let address = next;
            (address < self.len()).then(|| {
                next = usize::MAX;
                let (decoded, length) = self.decode(address)?;
                next = address + length;
                Ok((address, decoded))
            })
        })
    }
}
