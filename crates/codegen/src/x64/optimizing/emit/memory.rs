//! Loads, stores and atomic updates, with the write barrier.

use dexel_ir::Type;

use super::super::inst::{Inst, Source};
use super::Emitter;
use super::operands::Operand;
use super::runtime::{SlowWork, StubOperand};
use crate::x64::asm::{Cond, Mem, R10, RAX, S8, S32};
use crate::x64::sequences::{MARKING, memory_size};

impl Emitter<'_> {
    pub(super) fn access(&mut self, inst: &Inst) {
        match *inst {
            Inst::Load { ty, dst, address } => {
                let address = self.address(address);
                self.may_trap();
                match self.arg(dst) {
                    Operand::Float(dst) => self.asm.float_load(memory_size(ty), dst, address),
                    _ => self.asm.load_typed(ty, self.gpr(dst), address),
                }
            }
            Inst::Store { ty, address, value, barrier } => {
                let address = self.address(address);
                if barrier {
                    self.barrier(address);
                }
                self.may_trap();
                match value {
                    Source::Imm(value) => self.asm.store_imm(memory_size(ty), address, value),
                    _ => {
                        let value = self.source(value);
                        self.copy(memory_size(ty), Operand::Memory(address), value);
                    }
                }
            }
            Inst::Update { op, size, address, value } => {
                let address = self.address(address);
                self.may_trap();
                self.asm.alu_value(op, size, address, self.reg_or_imm(value));
            }
            Inst::CompareExchange { ty, address, value, gives_flag } => {
                let address = self.address(address);
                if ty == Type::Ref {
                    self.barrier(address);
                }
                self.may_trap();
                self.asm.lock_cmpxchg(memory_size(ty), address, self.gpr(value));
                if gives_flag {
                    self.asm.setcc(Cond::Equal, RAX);
                    self.asm.movzx(S8, RAX, RAX);
                }
            }
            Inst::Exchange { ty, adds, dst, address, value } => {
                let (address, size) = (self.address(address), memory_size(ty));
                if ty == Type::Ref {
                    self.barrier(address);
                }
                self.asm.mov(size, R10, self.gpr(value));
                self.may_trap();
                if adds {
                    self.asm.lock_xadd(size, address, R10)
                } else {
                    self.asm.xchg(size, address, R10)
                }
                self.asm.mov(size, self.gpr(dst), R10);
            }
            Inst::Fence => self.asm.store_load_fence(),
            Inst::Shade(reference) => {
                let work = SlowWork::helper(self.stubs.keep_alive, StubOperand::Word(self.gpr(reference).into()));
                self.with_slow_path(work, |this, slow| {
                    this.asm.cmp_imm(S32, MARKING, 0);
                    this.asm.jcc(Cond::NotEqual, slow);
                });
            }
            _ => unreachable!("{inst:?} is no access"),
        }
    }

    /// The cards of the null guard are always quiet, so a store through null gets as far as its trap.
    fn barrier(&mut self, slot: Mem) {
        let work = SlowWork::helper(self.stubs.write_barrier, StubOperand::Address(slot));
        self.with_slow_path(work, |this, slow| this.asm.write_barrier(slot, R10, slow));
    }
}
