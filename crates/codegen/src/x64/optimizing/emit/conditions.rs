//! Comparisons and type tests, and the branches, guards and choices that read them.

use std::mem::offset_of;

use dexel_abi::metadata::ClassHeader;
use dexel_ir::OnNull;

use super::super::inst::{Condition, Source};
use super::Emitter;
use super::operands::Operand;
use super::runtime::{SlowWork, StubOperand};
use crate::optimizing::lowering::Arg;
use crate::x64::asm::{Alu, Cond, Label, Mem, R10, R11, Reg, RegOrImm, S8, S32, Size};
use crate::x64::sequences::{class_of, metadata};

impl Condition {
    /// It is decided by the flags alone, without jumps.
    fn is_plain(&self) -> bool {
        match *self {
            Condition::Float { cond, .. } => !matches!(cond, Cond::Equal | Cond::NotEqual),
            Condition::Instance { null, .. } => null == OnNull::Impossible,
            Condition::Storable { .. } => false,
            _ => true,
        }
    }
}

impl Emitter<'_> {
    /// Either jumps to one of the labels, or leaves the flags so that the returned condition tells.
    fn test(&mut self, condition: &Condition, holds: Label, fails: Label) -> Cond {
        match *condition {
            Condition::Compare { cond, size, left, right } => {
                self.compare(size, left, right);
                cond
            }
            Condition::Test { cond, size, left, right } => {
                let left = self.source_rm(left);
                self.may_trap();
                match self.reg_or_imm(right) {
                    RegOrImm::Imm(mask @ 0..256) => self.asm.test_imm(S8, left, mask),
                    RegOrImm::Imm(mask) => self.asm.test_imm(size, left, mask),
                    RegOrImm::Reg(mask) => self.asm.test(size, left, mask),
                }
                cond
            }
            Condition::Float { cond, size, left, right } => {
                let right = self.source_rm(right);
                self.asm.float_compare(size, self.xmm(left), right);
                if !condition.is_plain() {
                    self.asm.jcc(Cond::Parity, if cond == Cond::Equal { fails } else { holds });
                }
                cond
            }
            Condition::Instance { object, class, display_offset, null } => {
                let object = self.gpr(object);
                if null != OnNull::Impossible {
                    self.jump_if_null(object, if null == OnNull::Passes { holds } else { fails });
                }
                self.instance_test(object, self.reg_or_imm(class), display_offset);
                Cond::Equal
            }
            Condition::Subclass { class, superclass } => {
                self.asm.mov(S32, R11, self.gpr(superclass));
                self.subclass_test(self.arg(class));
                Cond::Equal
            }
            Condition::Storable { array, value } => {
                self.jump_if_null(self.gpr(value), holds);
                self.asm.mov(S32, R11, class_of(self.gpr(array)));
                self.asm.mov(S32, R11, metadata(R11.into(), offset_of!(ClassHeader, component)));
                self.subclass_test(Operand::Memory(class_of(self.gpr(value))));
                Cond::Equal
            }
        }
    }

    pub(super) fn jump_if_null(&mut self, object: Reg, target: Label) {
        self.asm.test(S32, object, object);
        self.asm.jcc(Cond::Equal, target);
    }

    fn compare(&mut self, size: Size, left: Source, right: Source) {
        let (first, second) = (self.source(left), self.source(right));
        self.may_trap();
        match (first, right, second) {
            (Operand::General(left), Source::Imm(0), _) => self.asm.test(size, left, left),
            (_, Source::Imm(value), _) => {
                let left = self.rm(first);
                self.asm.cmp_imm(size, left, value);
            }
            (Operand::General(left), ..) => {
                let right = self.rm(second);
                self.asm.cmp(size, left, right);
            }
            (_, _, Operand::General(right)) => {
                let left = self.rm(first);
                self.asm.alu_to(Alu::Cmp, size, left, right);
            }
            _ => unreachable!("one side is constrained to a register"),
        }
    }

    fn instance_test(&mut self, object: Reg, class: RegOrImm, display_offset: Option<u32>) {
        self.may_trap();
        let Some(display_offset) = display_offset else {
            return self.asm.alu_value(Alu::Cmp, S32, class_of(object), class);
        };
        self.asm.mov(S32, R10, class_of(object));
        if display_offset != 0 {
            return self.asm.alu_value(Alu::Cmp, S32, Mem::base(R10, display_offset as i32), class);
        }
        let operands = [StubOperand::Load(class_of(object)), StubOperand::Word(class)];
        self.with_slow_path(SlowWork::Stub { address: self.stubs.is_subtype, operands, result: None }, |this, miss| {
            let answer = this.asm.probe_lookup_table(R10, class, R10, R11, miss);
            this.asm.cmp_imm(S32, answer, 1);
        });
    }

    /// Sets `Equal` if `class` is a subtype of the class in `r11`.
    fn subclass_test(&mut self, class: Operand) {
        let operand = match class {
            Operand::General(register) => StubOperand::Word(register.into()),
            Operand::Memory(memory) => StubOperand::Load(memory),
            _ => unreachable!("a class is in a register or an object"),
        };
        let class = self.rm(class);
        self.with_slow_path(SlowWork::helper(self.stubs.is_subtype, operand), |this, slow| {
            this.asm.mov(S32, R10, metadata(R11.into(), offset_of!(ClassHeader, display_offset)));
            this.jump_if_null(R10, slow);
            this.asm.add(S32, R10, class);
            this.asm.cmp(S32, R11, Mem::base(R10, 0));
        });
    }

    pub(super) fn branch(&mut self, condition: &Condition) {
        let (holds, fails) = (self.successor(0), self.successor(1));
        let cond = self.test(condition, holds, fails);
        let frequency = |which: usize| {
            self.lir.function.blocks[self.lir.function.successors_of(self.block)[which] as usize].frequency
        };
        if holds.0 == self.following || fails.0 != self.following && frequency(1) > frequency(0) {
            self.asm.jcc(cond.negated(), fails);
            self.jump(holds);
        } else {
            self.asm.jcc(cond, holds);
            self.jump(fails);
        }
    }

    pub(super) fn guard(&mut self, condition: &Condition) {
        let (holds, exit) = (self.asm.new_label(), self.exit());
        let cond = self.test(condition, holds, exit);
        self.asm.jcc(cond.negated(), exit);
        self.asm.bind(holds);
    }

    /// Sets `dst` to one of two values, by branches.
    fn choose_by_branch(&mut self, size: Size, dst: Reg, condition: &Condition, if_true: Operand, if_false: Operand) {
        let (holds, fails, done) = (self.asm.new_label(), self.asm.new_label(), self.asm.new_label());
        let cond = self.test(condition, holds, fails);
        self.asm.jcc_short(cond.negated(), fails);
        self.asm.bind(holds);
        self.fetch(size, dst, if_true);
        self.asm.jmp_short(done);
        self.asm.bind(fails);
        self.fetch(size, dst, if_false);
        self.asm.bind(done);
    }

    /// The condition of a test that takes no jumps.
    fn plain_test(&mut self, condition: &Condition) -> Cond {
        self.test(condition, Label(u32::MAX), Label(u32::MAX))
    }

    pub(super) fn flag(&mut self, dst: Reg, condition: &Condition) {
        if !condition.is_plain() {
            return self.choose_by_branch(S32, dst, condition, Operand::Bits(1), Operand::Bits(0));
        }
        let cond = self.plain_test(condition);
        self.asm.setcc(cond, dst);
        self.asm.movzx(S8, dst, dst);
    }

    pub(super) fn choose(&mut self, size: Size, dst: Reg, condition: &Condition, if_true: Arg, if_false: Arg) {
        let (if_true, if_false) = (self.arg(if_true), self.arg(if_false));
        if !condition.is_plain() {
            return self.choose_by_branch(size, dst, condition, if_true, if_false);
        }
        let cond = self.plain_test(condition);
        let keeps_true = if_true == Operand::General(dst)
            || matches!(if_true, Operand::Bits(_)) && if_false != Operand::General(dst);
        let (cond, kept, mut moved) =
            if keeps_true { (cond.negated(), if_true, if_false) } else { (cond, if_false, if_true) };
        if matches!(moved, Operand::Bits(_)) {
            self.fetch(size, R10, moved);
            moved = Operand::General(R10);
        }
        self.fetch(size, dst, kept);
        let moved = self.rm(moved);
        self.asm.cmov(cond, size, dst, moved);
    }
}
