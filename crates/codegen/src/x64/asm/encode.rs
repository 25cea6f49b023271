//! The two general encodings, legacy and VEX, from which every instruction form with an operand is made.

use super::operand::{ABSENT, DIRECT, LABEL};
use super::{Assembler, Fixup, FixupKind, Label, Mem, Rm, Size};

/// Room for the longest instruction, and for the overhang of its last unaligned write.
const INSTRUCTION_ROOM: usize = 32;

/// The mandatory prefix of an opcode, numbered as in VEX.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Prefix {
    None,
    P66,
    PF3,
    PF2,
}

/// The opcode map, numbered as in VEX.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Map {
    Primary,
    M0F,
    M0F38,
    M0F3A,
}

/// All of an instruction but its operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C, align(4))]
pub struct Opcode {
    prefix: Prefix,
    map: Map,
    byte: u8,
    flags: u8,
}

const WIDE: u8 = 8;
const BYTE_REG: u8 = 1;
const BYTE_RM: u8 = 2;
const HALF: u8 = 4;

impl Opcode {
    pub const fn new(prefix: Prefix, map: Map, byte: u8) -> Opcode {
        Opcode { prefix, map, byte, flags: 0 }
    }

    pub const fn primary(byte: u8) -> Opcode {
        Opcode::new(Prefix::None, Map::Primary, byte)
    }

    pub const fn escaped(byte: u8) -> Opcode {
        Opcode::new(Prefix::None, Map::M0F, byte)
    }

    /// With the W bit.
    pub const fn wide(self) -> Opcode {
        Opcode { flags: self.flags | WIDE, ..self }
    }

    /// The form of a 32-bit opcode for another size. The 8-bit form is the opcode with its low bit clear.
    #[inline]
    pub const fn sized(self, size: Size) -> Opcode {
        let flags = self.flags | [BYTE_REG | BYTE_RM, HALF, 0, WIDE][size as usize];
        Opcode { flags, byte: self.byte & !(matches!(size, Size::S8) as u8), ..self }
    }

    /// As [`Opcode::sized`], where the `reg` field extends the opcode and is no register.
    #[inline]
    pub const fn group_sized(self, size: Size) -> Opcode {
        let sized = self.sized(size);
        Opcode { flags: sized.flags & !BYTE_REG, ..sized }
    }

    /// With an 8-bit `rm` operand.
    pub const fn byte_operand(self) -> Opcode {
        Opcode { flags: self.flags | BYTE_RM, ..self }
    }

    pub(super) const fn with_byte(self, byte: u8) -> Opcode {
        Opcode { byte, ..self }
    }
}

/// An instruction's trailing constant.
#[derive(Clone, Copy, Debug)]
pub struct Immediate {
    value: i32,
    bytes: u8,
}

impl Immediate {
    pub const NONE: Immediate = Immediate { value: 0, bytes: 0 };

    pub const fn byte(value: u8) -> Immediate {
        Immediate { value: value as i32, bytes: 1 }
    }

    /// As wide as the operation, but at most four bytes.
    pub const fn sized(size: Size, value: i32) -> Immediate {
        Immediate { value, bytes: [1, 2, 4, 4][size as usize] }
    }
}

/// The width of a VEX instruction's vectors.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum VectorLength {
    V128,
    V256,
}

/// Writes one instruction into spare capacity. Only [`Assembler::instruction`] makes one.
pub(super) struct Cursor {
    start: *mut u8,
    position: usize,
}

impl Cursor {
    /// Appends the low `bytes` bytes of `value`.
    #[inline(always)]
    pub(super) fn put(&mut self, value: u64, bytes: usize) {
        // SAFETY: `instruction` reserved room for the 15 bytes that an instruction can have, and 8 more.
        unsafe { self.start.add(self.position).cast::<[u8; 8]>().write(value.to_le_bytes()) };
        self.position += bytes;
    }

    #[inline(always)]
    pub(super) fn byte(&mut self, byte: u8) {
        self.put(byte.into(), 1);
    }

    #[inline(always)]
    fn operands(&mut self, reg: u8, rm: Mem, immediate: Immediate) {
        let reg = u64::from(reg & 7) << 3;
        let base = u64::from(rm.base & 7);
        let displacement = u64::from(rm.displacement as u32);
        let index = if rm.index == ABSENT { 4 } else { u64::from(rm.index & 7) };
        let scaled_index = u64::from(rm.shift) << 6 | index << 3;
        if rm.index == DIRECT {
            self.put(0xc0 | reg | base, 1);
        } else if rm.base < ABSENT {
            let (mode, bytes) = match rm.displacement {
                0 if base != 5 => (0, 0),
                -128..=127 => (0x40, 1),
                _ => (0x80, 4),
            };
            if rm.index == ABSENT && base != 4 {
                self.put(mode | reg | base | displacement << 8, 1 + bytes);
            } else {
                self.put(mode | reg | 4 | (scaled_index | base) << 8 | displacement << 16, 2 + bytes);
            }
        } else if rm.base == ABSENT {
            self.put(reg | 4 | (scaled_index | 5) << 8 | displacement << 16, 6);
        } else {
            // The fixup adds the distance from the end of this field; the processor counts from after the immediate.
            self.put(reg | 5 | u64::from(-i32::from(immediate.bytes) as u32) << 8, 5);
        }
        self.put(immediate.value as u64, immediate.bytes.into());
    }
}

impl Assembler {
    /// Appends the one instruction that `write` writes.
    #[inline(always)]
    pub(super) fn instruction(&mut self, write: impl FnOnce(&mut Cursor)) {
        self.code.reserve(INSTRUCTION_ROOM);
        let mut cursor = Cursor { start: self.code.as_mut_ptr(), position: self.code.len() };
        write(&mut cursor);
        debug_assert!(cursor.position - self.code.len() <= 15);
        // SAFETY: the cursor initialized every byte up to its position, within the reserved room.
        unsafe { self.code.set_len(cursor.position) };
    }

    #[cold]
    fn refer_to_label(&mut self, rm: Mem, immediate: Immediate) {
        let offset = self.offset() - 4 - u32::from(immediate.bytes);
        self.fixups.push(Fixup { offset, label: Label(rm.displacement as u32), kind: FixupKind::Relative32 });
    }

    /// A legacy-encoded instruction. `reg` is a register's number or an opcode extension.
    pub fn encode(&mut self, opcode: Opcode, reg: u8, Rm(rm): Rm, immediate: Immediate) {
        self.instruction(|out| {
            let mut rex = opcode.flags & WIDE | (reg & 8) >> 1 | (rm.index & 8) >> 2 | (rm.base & 8) >> 3;
            if opcode.flags & !WIDE != 0 {
                out.put(0x66, usize::from(opcode.flags & HALF != 0));
                // Without a REX prefix, byte registers 4 to 7 would be ah, ch, dh and bh.
                let low_reg = opcode.flags & BYTE_REG != 0 && reg >= 4;
                let low_rm = opcode.flags & BYTE_RM != 0 && rm.index == DIRECT && rm.base >= 4;
                rex |= u8::from(low_reg || low_rm) << 6;
            }
            if opcode.prefix != Prefix::None {
                out.byte([0, 0x66, 0xf3, 0xf2][opcode.prefix as usize]);
            }
            out.put(u64::from(0x40 | rex), usize::from(rex != 0));
            match opcode.map {
                Map::Primary => {}
                Map::M0F => out.byte(0x0f),
                Map::M0F38 => out.put(0x380f, 2),
                Map::M0F3A => out.put(0x3a0f, 2),
            }
            out.byte(opcode.byte);
            out.operands(reg, rm, immediate);
        });
        if rm.base == LABEL {
            self.refer_to_label(rm, immediate);
        }
    }

    /// A VEX-encoded instruction. `second` is the register in the `vvvv` field, or zero if the form has none.
    pub fn encode_vex(
        &mut self,
        opcode: Opcode,
        length: VectorLength,
        reg: u8,
        second: u8,
        Rm(rm): Rm,
        immediate: Immediate,
    ) {
        self.instruction(|out| {
            let tail = (!second & 15) << 3 | (length as u8) << 2 | opcode.prefix as u8;
            let inverted_r = (!reg & 8) << 4;
            if opcode.map == Map::M0F && (opcode.flags | rm.index | rm.base) & 8 == 0 {
                out.byte(0xc5);
                out.byte(inverted_r | tail);
            } else {
                out.byte(0xc4);
                out.byte(inverted_r | (!rm.index & 8) << 3 | (!rm.base & 8) << 2 | opcode.map as u8);
                out.byte((opcode.flags & WIDE) << 4 | tail);
            }
            out.byte(opcode.byte);
            out.operands(reg, rm, immediate);
        });
        if rm.base == LABEL {
            self.refer_to_label(rm, immediate);
        }
    }
}
