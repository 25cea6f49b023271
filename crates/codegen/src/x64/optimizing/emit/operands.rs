//! From locations to machine operands, and moves between locations.

use super::super::inst::{Address, Source};
use super::super::{FIRST_FLOAT_REGISTER, FLOAT_SCRATCH, slot_offset};
use super::Emitter;
use crate::optimizing::lowering::{Arg, Constant};
use crate::regalloc::{Kind, Location};
use crate::x64::asm::{Cond, Mem, R11, RBP, RSP, Reg, RegOrImm, Rm, S32, S64, Size, Xmm};
use crate::x64::sequences::{THREAD, field};

/// How many of the latest literals are searched for an equal one.
const SHARED_LITERALS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    General(Reg),
    Float(Xmm),
    Memory(Mem),
    Bits(u64),
}

impl Emitter<'_> {
    #[inline]
    fn at(&self, location: Location) -> Operand {
        match location {
            Location::Reg(reg) if reg.0 < FIRST_FLOAT_REGISTER => Operand::General(Reg(reg.0)),
            Location::Reg(reg) => Operand::Float(Xmm(reg.0 - FIRST_FLOAT_REGISTER)),
            Location::Slot(slot) => Operand::Memory(Mem::base(RBP, slot_offset(slot))),
            Location::Constant(value) => match self.lir.constants[value.index()] {
                Constant::Bits(bits) => Operand::Bits(bits),
                Constant::Cell(address) => Operand::Memory(Mem::absolute(address as usize)),
            },
        }
    }

    #[inline]
    pub(super) fn arg(&self, arg: Arg) -> Operand {
        self.at(self.locations[arg.0 as usize])
    }

    #[inline]
    pub(super) fn gpr(&self, arg: Arg) -> Reg {
        let Location::Reg(reg) = self.locations[arg.0 as usize] else {
            unreachable!("it is constrained to a register")
        };
        Reg(reg.0)
    }

    #[inline]
    pub(super) fn xmm(&self, arg: Arg) -> Xmm {
        Xmm(self.gpr(arg).0 - FIRST_FLOAT_REGISTER)
    }

    pub(super) fn reg_or_imm(&self, source: Source) -> RegOrImm {
        match source {
            Source::Arg(arg) => self.gpr(arg).into(),
            Source::Imm(value) => value.into(),
            Source::Mem(_) => unreachable!("it is constrained to a register"),
        }
    }

    /// May compute an address in `r11`.
    #[inline]
    pub(super) fn source(&mut self, source: Source) -> Operand {
        match source {
            Source::Arg(arg) => self.arg(arg),
            Source::Imm(value) => Operand::Bits(i64::from(value) as u64),
            Source::Mem(address) => Operand::Memory(self.address(address)),
        }
    }

    /// A constant is read from the method's literals.
    #[inline]
    pub(super) fn rm(&mut self, operand: Operand) -> Rm {
        match operand {
            Operand::General(register) => register.into(),
            Operand::Float(register) => register.into(),
            Operand::Memory(memory) => memory.into(),
            Operand::Bits(bits) => self.literal(bits).into(),
        }
    }

    pub(super) fn source_rm(&mut self, source: Source) -> Rm {
        let operand = self.source(source);
        self.rm(operand)
    }

    fn literal(&mut self, bits: u64) -> Mem {
        let known =
            self.literals.iter().rev().take(SHARED_LITERALS).find(|literal| literal.0 == bits).map(|literal| literal.1);
        Mem::label(known.unwrap_or_else(|| {
            let label = self.asm.new_label();
            self.literals.push((bits, label));
            label
        }))
    }

    /// May compute a part of it in `r11`, and change the flags.
    #[inline]
    pub(super) fn address(&mut self, address: Address) -> Mem {
        match address {
            Address::Plain { base, index, shift, displacement } => match (base, index) {
                (None, None) => Mem::absolute(displacement as usize),
                (Some(base), None) => Mem::base(self.gpr(base), displacement),
                (None, Some(index)) => Mem::scaled(self.gpr(index), shift.into(), displacement),
                (Some(base), Some(index)) => Mem::indexed(self.gpr(base), self.gpr(index), shift.into(), displacement),
            },
            Address::Element { array, index, shift, displacement } => {
                self.asm.array_element(self.gpr(array), self.gpr(index), shift.into(), R11).offset(displacement)
            }
            Address::Nullable { object, offset } => {
                let object = self.gpr(object);
                self.asm.lea(S64, R11, field(object, 0));
                self.asm.test(S32, object, object);
                self.asm.cmov(Cond::Equal, S64, R11, object);
                Mem::indexed(R11, self.gpr(offset), 0, 0)
            }
            Address::Thread(offset) => Mem::base(THREAD, offset),
            Address::Frame(offset) => Mem::base(RBP, offset),
            Address::Stack(offset) => Mem::base(RSP, offset),
        }
    }

    /// Keeps the flags. Of a 32-bit value that is in `dst` already, it trusts the upper half to be zero.
    #[inline]
    pub(super) fn fetch(&mut self, size: Size, dst: Reg, src: Operand) {
        match src {
            Operand::General(src) if src == dst => {}
            Operand::General(src) => self.asm.mov(size, dst, src),
            Operand::Float(src) => self.asm.float_to_bits(size, dst, src),
            Operand::Memory(src) => self.asm.mov(size, dst, src),
            Operand::Bits(bits) => self.asm.mov_imm(dst, if size == S64 { bits } else { (bits as u32).into() }),
        }
    }

    /// Changes the flags and, from memory to memory, `r11`.
    pub(super) fn copy(&mut self, size: Size, dst: Operand, src: Operand) {
        match (dst, src) {
            (Operand::General(dst), Operand::Bits(0)) => self.asm.zero(dst),
            (Operand::General(dst), src) => self.fetch(size, dst, src),
            (Operand::Float(dst), Operand::Float(src)) => self.asm.float_move(dst, src),
            (Operand::Float(dst), Operand::General(src)) => self.asm.bits_to_float(size, dst, src),
            (Operand::Float(dst), Operand::Memory(src)) => self.asm.float_load(size, dst, src),
            (Operand::Float(dst), Operand::Bits(0)) => self.asm.float_zero(dst),
            (Operand::Float(dst), Operand::Bits(bits)) => {
                let literal = self.literal(bits);
                self.asm.float_load(size, dst, literal);
            }
            (Operand::Memory(dst), Operand::General(src)) => self.asm.store(size, dst, src),
            (Operand::Memory(dst), Operand::Float(src)) => self.asm.float_store(size, dst, src),
            (Operand::Memory(dst), Operand::Bits(bits)) if size != S64 || i32::try_from(bits as i64).is_ok() => {
                self.asm.store_imm(size, dst, bits as i32);
            }
            (Operand::Memory(dst), src) => {
                self.fetch(size, R11, src);
                self.asm.store(size, dst, R11);
            }
            (Operand::Bits(_), _) => unreachable!("nothing writes a constant"),
        }
    }

    pub(super) fn emit_move(&mut self, kind: Kind, to: Location, from: Location) {
        self.copy(if kind.is_wide() { S64 } else { S32 }, self.at(to), self.at(from));
    }

    /// Runs `compute` on `dst`, or on the scratch register if writing `dst` first would destroy `still_read`.
    pub(super) fn via_float(&mut self, dst: Xmm, still_read: &[Operand], compute: impl FnOnce(&mut Self, Xmm)) {
        let target = if still_read.contains(&Operand::Float(dst)) { FLOAT_SCRATCH } else { dst };
        compute(self, target);
        self.asm.float_move(dst, target);
    }
}
