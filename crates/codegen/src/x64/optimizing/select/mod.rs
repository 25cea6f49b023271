//! Instruction selection.

mod arithmetic;
mod calls;
mod conditions;
mod memory;
mod vector;

use dexel_abi::calls::Service;
use dexel_ir::{Binary, Cond, NodeId, Op, Test, Type};

use super::inst::{Inst, Source};
use crate::optimizing::lowering::{Arg, Constant, Lowering};
use crate::regalloc::{Constraint, Kind, Reg, Timing, VReg};
use crate::x64::asm::{self, S32, S64, Size};
use crate::x64::sequences::RESULT;

fn is_load(op: Op) -> bool {
    matches!(
        op,
        Op::GetField(_) | Op::GetStatic(_) | Op::ArrayLength | Op::ArrayLoad(_) | Op::ClassOf | Op::ClassWord(_)
    )
}

impl Lowering<'_> {
    /// Whether the pattern for `user` is likely to take `node` in.
    pub fn may_fold(&self, node: NodeId, user: NodeId) -> bool {
        use Binary::*;
        let graph = self.graph;
        let is_by_constant = || graph.as_const(graph.input(node, 1)).is_some();
        let is_compared = || graph.inputs(user)[..2].contains(&node);
        match (graph[node].op, graph[user].op) {
            (op, Op::Binary(Add | Sub | Mul | And | Or | Xor | Div)) if is_load(op) => true,
            (op, Op::Unary(dexel_ir::Unary::Convert)) if is_load(op) => true,
            (Op::Binary(Shl | Add), Op::Binary(Add)) => is_by_constant(),
            (Op::Binary(Add), Op::RawLoad { .. } | Op::RawStore { .. }) => {
                is_by_constant() && graph.input(user, 1) == node
            }
            (Op::Binary(Add | Sub | And | Or | Xor), Op::PutField(_) | Op::PutStatic(_) | Op::ArrayStore(_)) => {
                self.deferred(graph.input(node, 0)).is_some_and(is_load)
            }
            (op, user) if matches!(user.test(), Some(Test::Compare(_))) => {
                (is_load(op) || op == Op::Binary(And)) && is_compared()
            }
            _ => false,
        }
    }

    pub fn select(&mut self, node: NodeId) {
        let graph = self.graph;
        let inputs = graph.inputs(node);
        match graph[node].op {
            Op::Parameter(_) | Op::Fence { full: false } => {}
            Op::Catch { .. } => {
                self.fixed_def(node, RESULT);
                self.push(Inst::Nothing, Timing::Early);
            }
            Op::KeepAlive => {
                self.any(inputs[0]);
                self.push(Inst::Nothing, Timing::Early);
            }
            Op::Unary(op) => self.select_unary(op, node, inputs[0]),
            Op::Binary(op) => self.select_binary(op, node, inputs[0], inputs[1]),
            Op::MulAdd => {
                let (addend, left, right) = (self.reg(inputs[2]), self.reg(inputs[0]), self.reg(inputs[1]));
                let inst = Inst::MulAdd { size: self.size(node), dst: self.def(node), addend, left, right };
                self.push(inst, Timing::Tied);
            }
            Op::Bool(test) => {
                let inst = Inst::Bool { condition: self.condition(test, inputs), dst: self.def(node) };
                self.push(inst, Timing::Early);
            }
            Op::Select(cond) => self.select_choice(node, cond, [inputs[0], inputs[1], inputs[2], inputs[3]]),
            Op::Guard { test: Test::Compare(Cond::Ne), .. } if self.is_null_check(inputs) => {
                self.make_null_check();
                self.null_check = node;
            }
            Op::Guard { .. } => self.select_guard(node),
            Op::VectorLoop(kernel) => self.select_vector_loop(kernel, node, inputs),
            Op::Fence { full: true } => _ = self.push(Inst::Fence, Timing::Early),
            Op::Goto | Op::Try => _ = self.push(Inst::Jump, Timing::Early),
            Op::If(test) => {
                let condition = self.condition(test, inputs);
                self.push(Inst::Branch(condition), Timing::Early);
            }
            Op::Switch { .. } => {
                let value = self.reg(inputs[0]);
                self.push(Inst::Switch(value), Timing::Early);
            }
            Op::Return(_) => {
                inputs.iter().for_each(|&value| _ = self.fixed(value, RESULT));
                self.push(Inst::Return, Timing::Early);
            }
            Op::Deoptimize(_) => {
                self.push_with_state(Inst::Service { service: Service::Deoptimize, dst: None }, Timing::Early);
                self.push(Inst::Unreachable, Timing::Early);
            }
            op if op.is_safepoint() || matches!(op, Op::Leaf(_)) => self.select_call(op, node, inputs),
            op => self.select_access(op, node, inputs),
        }
    }

    fn is_null_check(&self, inputs: &[NodeId]) -> bool {
        let object = inputs[0];
        self.graph[object].ty == Type::Ref
            && self.graph.as_const(inputs[1]).is_some()
            && self.deferred(object).is_none()
    }

    pub fn select_guard(&mut self, guard: NodeId) {
        let test = self.graph[guard].op.test().expect("a guard has a test");
        let condition = self.condition(test, self.graph.inputs(guard));
        self.push_with_state(Inst::Guard(condition), Timing::Early);
    }

    fn size(&self, value: impl Into<VReg>) -> Size {
        if self.kind(value).is_wide() { S64 } else { S32 }
    }

    fn fixed(&mut self, value: impl Into<VReg>, register: asm::Reg) -> Arg {
        self.input(value, Constraint::Fixed(Reg(register.0)))
    }

    fn fixed_def(&mut self, value: impl Into<VReg>, register: asm::Reg) -> Arg {
        self.operand(value.into(), Constraint::FixedDef(Reg(register.0)))
    }

    /// A constant that an instruction of the value's own size can hold.
    fn immediate(&mut self, value: impl Into<VReg>) -> Option<i32> {
        let value = value.into();
        match self.constant(value)? {
            Constant::Bits(bits) if self.kind(value).is_wide() => i32::try_from(bits as i64).ok(),
            Constant::Bits(bits) => Some(bits as i32),
            Constant::Cell(_) => None,
        }
    }

    fn integer(&mut self, kind: Kind, value: i64) -> VReg {
        self.new_constant(kind, Constant::Bits(if kind.is_wide() { value as u64 } else { (value as u32).into() }))
    }

    fn reg_or_imm(&mut self, value: impl Into<VReg>) -> Source {
        let value = value.into();
        self.immediate(value).map_or_else(|| Source::Arg(self.reg(value)), Source::Imm)
    }

    /// A value from anywhere, for an instruction that may write its result before it reads this.
    fn source(&mut self, value: impl Into<VReg>) -> Source {
        let value = value.into();
        if self.kind(value).class() == 0
            && let Some(immediate) = self.immediate(value)
        {
            return Source::Imm(immediate);
        }
        match self.foldable_load(value) {
            Some((load, ty))
                if ty == ty.widened() && !self.graph.inputs(load).iter().any(|&o| self.awaits_null_check(o)) =>
            {
                Source::Mem(self.address_of(load))
            }
            _ => Source::Arg(self.any(value)),
        }
    }

    /// Copies the bits of `src` into a value of another kind.
    fn reinterpret(&mut self, size: Size, dst: impl Into<VReg>, src: impl Into<VReg>) {
        let inst = Inst::Move { size, src: self.any(src), dst: self.def(dst) };
        self.push(inst, Timing::Tied);
    }
}
