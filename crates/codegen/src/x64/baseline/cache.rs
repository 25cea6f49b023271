//! What is known at one point of straight-line code: which values are in machine registers, and which are not null.

use crate::x64::asm::*;

/// All that templates do not keep for themselves.
const REGISTERS: [Reg; 8] = [RSI, RDI, RBX, R8, R9, R12, R13, R14];

#[derive(Default)]
pub(super) struct Cache {
    /// The bytecode register that each of `REGISTERS` holds a copy of.
    holds: [Option<u32>; REGISTERS.len()],
    /// A bit for each that the current instruction is using.
    busy: u8,
    next: usize,
    /// A bit for each of the first bytecode registers.
    non_null: u64,
}

fn bit(register: u32) -> u64 {
    1u64.checked_shl(register).unwrap_or(0)
}

impl Cache {
    pub fn begin_instruction(&mut self) {
        self.busy = 0;
    }

    /// The machine register that holds it, which is then kept until the instruction ends.
    #[inline]
    pub fn find(&mut self, register: u32) -> Option<Reg> {
        let index = self.holds.iter().position(|&held| held == Some(register))?;
        self.busy |= 1 << index;
        Some(REGISTERS[index])
    }

    /// A machine register that the instruction is not using yet.
    #[inline]
    pub fn take(&mut self) -> Reg {
        while self.busy & 1 << self.next != 0 {
            self.next = (self.next + 1) % REGISTERS.len();
        }
        let index = self.next;
        self.next = (index + 1) % REGISTERS.len();
        self.busy |= 1 << index;
        self.holds[index] = None;
        REGISTERS[index]
    }

    #[inline]
    pub fn remember(&mut self, register: u32, copy: Reg) {
        if let Some(index) = REGISTERS.iter().position(|&own| own == copy) {
            self.holds[index] = Some(register);
        }
    }

    /// The bytecode register has a new value.
    #[inline]
    pub fn overwrite(&mut self, register: u32) {
        self.holds.iter_mut().filter(|held| **held == Some(register)).for_each(|held| *held = None);
        self.non_null &= !bit(register);
    }

    pub fn forget_copies(&mut self) {
        self.holds = Default::default();
    }

    pub fn is_non_null(&self, register: u32) -> bool {
        self.non_null & bit(register) != 0
    }

    pub fn learn_non_null(&mut self, register: u32) {
        self.non_null |= bit(register);
    }
}
