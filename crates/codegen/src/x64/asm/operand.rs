//! Registers, memory operands, operand sizes and conditions.

use super::Label;

/// A general register, by its hardware number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Reg(pub u8);

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);

/// A vector register, by its hardware number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Xmm(pub u8);

pub const XMM0: Xmm = Xmm(0);
pub const XMM1: Xmm = Xmm(1);

/// The width of an integer operation. Floating-point helpers take `S32` for `float` and `S64` for `double`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Size {
    S8,
    S16,
    S32,
    S64,
}

impl Size {
    /// The size of `1 << shift` bytes.
    pub const fn from_shift(shift: u32) -> Size {
        [Size::S8, Size::S16, Size::S32, Size::S64][shift as usize]
    }

    pub const fn bits(self) -> u8 {
        8 << self as u8
    }
}

// Values of `Mem::base` and `Mem::index` that are no register. Bit 3 is clear, so they ask for no REX bit.
pub(super) const ABSENT: u8 = 0x10;
pub(super) const LABEL: u8 = 0x20;
pub(super) const DIRECT: u8 = 0x30;

/// `[base + (index << shift) + displacement]`, where base and index are both optional.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(C, align(8))]
pub struct Mem {
    pub(super) displacement: i32,
    pub(super) base: u8,
    pub(super) index: u8,
    pub(super) shift: u8,
}

impl Mem {
    #[inline]
    pub const fn base(base: Reg, displacement: i32) -> Mem {
        Mem { displacement, base: base.0, index: ABSENT, shift: 0 }
    }

    #[inline]
    pub const fn indexed(base: Reg, index: Reg, shift: u32, displacement: i32) -> Mem {
        debug_assert!(index.0 != RSP.0 && shift < 4);
        Mem { displacement, base: base.0, index: index.0, shift: shift as u8 }
    }

    /// `[(index << shift) + displacement]`
    #[inline]
    pub const fn scaled(index: Reg, shift: u32, displacement: i32) -> Mem {
        Mem::indexed(Reg(ABSENT), index, shift, displacement)
    }

    /// An address below 2 GiB.
    #[inline]
    pub const fn absolute(address: usize) -> Mem {
        debug_assert!(address <= i32::MAX as usize);
        Mem::base(Reg(ABSENT), address as i32)
    }

    /// The data at a label, reached relative to the instruction pointer.
    #[inline]
    pub const fn label(label: Label) -> Mem {
        Mem::base(Reg(LABEL), label.0 as i32)
    }

    #[inline]
    pub const fn offset(self, bytes: i32) -> Mem {
        debug_assert!(self.base != LABEL);
        Mem { displacement: self.displacement + bytes, ..self }
    }

    /// The index and displacement, if it is [`Mem::scaled`] by this shift.
    pub const fn as_scaled(self, shift: u32) -> Option<(Reg, i32)> {
        let is_scaled = self.base == ABSENT && self.index != ABSENT && self.shift as u32 == shift;
        if is_scaled { Some((Reg(self.index), self.displacement)) } else { None }
    }

    pub const fn uses(self, register: Reg) -> bool {
        self.base == register.0 || self.index == register.0
    }
}

/// A register of either kind, or memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Rm(pub(super) Mem);

impl Rm {
    /// The hardware number, if this is a register.
    #[inline]
    pub const fn register(self) -> Option<u8> {
        if self.0.index == DIRECT { Some(self.0.base) } else { None }
    }
}

impl From<Mem> for Rm {
    #[inline]
    fn from(memory: Mem) -> Rm {
        Rm(memory)
    }
}

impl From<Reg> for Rm {
    #[inline]
    fn from(register: Reg) -> Rm {
        Rm(Mem { displacement: 0, base: register.0, index: DIRECT, shift: 0 })
    }
}

impl From<Xmm> for Rm {
    #[inline]
    fn from(register: Xmm) -> Rm {
        Reg(register.0).into()
    }
}

/// A register, or a constant known when the code is generated.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RegOrImm {
    Reg(Reg),
    Imm(i32),
}

impl From<Reg> for RegOrImm {
    #[inline]
    fn from(register: Reg) -> RegOrImm {
        RegOrImm::Reg(register)
    }
}

impl From<i32> for RegOrImm {
    #[inline]
    fn from(value: i32) -> RegOrImm {
        RegOrImm::Imm(value)
    }
}

/// A condition code, by its hardware number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Cond {
    Overflow,
    NoOverflow,
    Below,
    AboveEqual,
    Equal,
    NotEqual,
    BelowEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterEqual,
    LessEqual,
    Greater,
}

impl Cond {
    pub const ALL: [Cond; 16] = {
        use Cond::*;
        [
            Overflow,
            NoOverflow,
            Below,
            AboveEqual,
            Equal,
            NotEqual,
            BelowEqual,
            Above,
            Sign,
            NoSign,
            Parity,
            NoParity,
            Less,
            GreaterEqual,
            LessEqual,
            Greater,
        ]
    };

    #[inline]
    pub const fn negated(self) -> Cond {
        Cond::ALL[self as usize ^ 1]
    }

    /// The condition that holds after comparing the same operands in the other order.
    pub const fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            Below => Above,
            Above => Below,
            BelowEqual => AboveEqual,
            AboveEqual => BelowEqual,
            Less => Greater,
            Greater => Less,
            LessEqual => GreaterEqual,
            GreaterEqual => LessEqual,
            other => other,
        }
    }
}
