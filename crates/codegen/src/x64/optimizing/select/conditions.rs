//! Comparisons and type tests.

use dexel_ir::{Binary, Cond, NodeId, OnNull, Op, Test, Type};

use super::super::inst::{Condition, Inst, Source};
use crate::optimizing::lowering::Lowering;
use crate::regalloc::{Kind, Timing};
use crate::x64::asm::{self, S32};
use crate::x64::sequences::memory_size;

fn integer_condition(cond: Cond) -> asm::Cond {
    match cond {
        Cond::Eq => asm::Cond::Equal,
        Cond::Ne => asm::Cond::NotEqual,
        Cond::Lt => asm::Cond::Less,
        Cond::Ge => asm::Cond::GreaterEqual,
        Cond::Gt => asm::Cond::Greater,
        Cond::Le => asm::Cond::LessEqual,
        Cond::Below => asm::Cond::Below,
        Cond::AboveEq => asm::Cond::AboveEqual,
        Cond::Above => asm::Cond::Above,
        Cond::BelowEq => asm::Cond::BelowEqual,
    }
}

/// Whether comparing a narrow value where it lies is the same as comparing it widened.
fn compares_in_place(ty: Type, cond: Cond, constant: i32) -> bool {
    let is_equality = matches!(cond, Cond::Eq | Cond::Ne);
    match ty {
        Type::Byte => i8::try_from(constant).is_ok(),
        Type::Boolean | Type::Char => is_equality && (0..128).contains(&constant),
        Type::Short => i8::try_from(constant).is_ok(),
        _ => true,
    }
}

impl Lowering<'_> {
    pub(super) fn condition(&mut self, test: Test, inputs: &[NodeId]) -> Condition {
        match test {
            Test::Compare(cond) => self.compare(cond, inputs[0], inputs[1]),
            Test::Instance { class, exact, null } => {
                let binding = self.binder.class(class);
                let object = if null == OnNull::Impossible { self.accessed(inputs[0]) } else { self.reg(inputs[0]) };
                let class = self.new_constant(Kind::Int, binding.address);
                let display_offset = (!exact).then_some(binding.display_offset);
                Condition::Instance { object, class: self.reg_or_imm(class), display_offset, null }
            }
            Test::Subclass => Condition::Subclass { class: self.reg(inputs[0]), superclass: self.reg(inputs[1]) },
            Test::Storable => Condition::Storable { array: self.reg(inputs[0]), value: self.reg(inputs[1]) },
        }
    }

    fn compare(&mut self, cond: Cond, left: NodeId, right: NodeId) -> Condition {
        if self.kind(left).class() == 1 {
            return self.compare_floats(cond, left, right);
        }
        let size = self.size(left);
        let swaps = self.foldable_load(right.into()).is_some() || self.immediate(left).is_some();
        let (cond, left, right) = if swaps { (cond.swapped(), right, left) } else { (cond, left, right) };
        let (constant, machine) = (self.immediate(right), integer_condition(cond));
        if constant == Some(0)
            && matches!(cond, Cond::Eq | Cond::Ne)
            && self.deferred(left) == Some(Op::Binary(Binary::And))
        {
            let (bits, mask) = (self.graph.input(left, 0), self.graph.input(left, 1));
            let right = self.reg_or_imm(mask);
            return Condition::Test { cond: machine, size, left: self.compared(bits), right };
        }
        if let (Some((load, ty)), Some(constant)) = (self.foldable_load(left.into()), constant)
            && compares_in_place(ty, cond, constant)
        {
            let left = Source::Mem(self.address_of(load));
            return Condition::Compare { cond: machine, size: memory_size(ty), left, right: Source::Imm(constant) };
        }
        if self.foldable_load(left.into()).is_some() {
            let right = self.reg_or_imm(right);
            return Condition::Compare { cond: machine, size, left: self.compared(left), right };
        }
        let right = constant.map_or_else(|| Source::Arg(self.any(right)), Source::Imm);
        let left = if constant.is_some() { self.any(left) } else { self.reg(left) };
        Condition::Compare { cond: machine, size, left: Source::Arg(left), right }
    }

    /// A value that is read before anything is written, so that its load may trap.
    fn compared(&mut self, value: NodeId) -> Source {
        match self.foldable_load(value.into()) {
            Some((load, ty)) if ty == ty.widened() => Source::Mem(self.address_of(load)),
            _ => Source::Arg(self.any(value)),
        }
    }

    /// Unordered operands set the carry, so each test is turned to suit that.
    fn compare_floats(&mut self, cond: Cond, left: NodeId, right: NodeId) -> Condition {
        let swaps = matches!(cond, Cond::Lt | Cond::Le | Cond::Above | Cond::AboveEq);
        let (cond, left, right) = if swaps { (cond.swapped(), right, left) } else { (cond, left, right) };
        let cond = match cond {
            Cond::Gt => asm::Cond::Above,
            Cond::Ge => asm::Cond::AboveEqual,
            other => integer_condition(other),
        };
        Condition::Float { cond, size: self.size(left), left: self.reg(left), right: self.source(right) }
    }

    pub(super) fn select_choice(&mut self, node: NodeId, cond: Cond, [left, right, if_true, if_false]: [NodeId; 4]) {
        let size = self.size(node);
        let flag = [if_true, if_false].map(|value| self.immediate(value));
        if size == S32 && matches!(flag, [Some(1), Some(0)] | [Some(0), Some(1)]) {
            let cond = if flag[0] == Some(1) { cond } else { cond.negated(self.graph[left].ty) };
            let inst = Inst::Bool { condition: self.compare(cond, left, right), dst: self.def(node) };
            self.push(inst, Timing::Early);
            return;
        }
        let (if_true, if_false) = (self.any(if_true), self.any(if_false));
        let condition = self.compare(cond, left, right);
        let inst = Inst::Select { size, dst: self.def(node), condition, if_true, if_false };
        self.push(inst, Timing::Commutative);
    }
}
