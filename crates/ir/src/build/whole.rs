//! Dexer mode's instructions that may throw. Each stays one node, with an edge to every handler that covers it.

use dexel_bytecode::{Insn, Op as Code, Type};

use super::{Builder, Reached};
use crate::simplify::Fact;
use crate::{Access, BlockId, CallKind, NodeId, Op, PoolKind};

impl Builder<'_> {
    /// Gives `NONE` if it has no result.
    pub(super) fn whole_operation(&mut self, insn: &Insn) -> Reached<NodeId> {
        let (element, ty, void) = (insn.ty, insn.ty.widened(), Type::Void);
        Some(match insn.op {
            Code::ConstString => self.throwing(Op::Pool(PoolKind::String, insn.c), Type::Ref, &[]),
            Code::ConstClass => self.throwing(Op::Pool(PoolKind::Class, insn.c), Type::Ref, &[]),
            Code::ConstMethodType => self.throwing(Op::Pool(PoolKind::MethodType, insn.c), Type::Ref, &[]),
            Code::ConstMethodHandle => self.throwing(Op::Pool(PoolKind::MethodHandle, insn.c), Type::Ref, &[]),
            Code::ConstDynamic => self.throwing(Op::Pool(PoolKind::Dynamic, insn.c), ty, &[]),
            Code::GetField => self.on_object(Op::GetField(self.access(insn)), ty, &[(insn.b, Type::Ref)]),
            Code::PutField => {
                self.on_object(Op::PutField(self.access(insn)), void, &[(insn.b, Type::Ref), (insn.a, ty)])
            }
            Code::GetStatic => {
                let environment = self.out.environment;
                match environment.field(self.out.site, insn).and_then(|field| environment.static_value(&field)) {
                    Some(constant) => self.out.constant(ty, constant),
                    None => self.throwing(Op::GetStatic(self.access(insn)), ty, &[]),
                }
            }
            Code::PutStatic => self.on_value(Op::PutStatic(self.access(insn)), void, insn.a, ty),
            Code::ArrayLength => self.on_object(Op::ArrayLength, Type::Int, &[(insn.b, Type::Ref)]),
            Code::ArrayLoad => self.on_object(Op::ArrayLoad(element), ty, &[(insn.b, Type::Ref), (insn.c, Type::Int)]),
            Code::ArrayStore => {
                self.on_object(Op::ArrayStore(element), void, &[(insn.b, Type::Ref), (insn.c, Type::Int), (insn.a, ty)])
            }
            Code::FillArray => self.on_object(Op::FillArray { element, data: insn.b }, void, &[(insn.a, Type::Ref)]),
            Code::New => self.throwing(Op::New(insn.c), Type::Ref, &[]),
            Code::NewArray => self.on_value(Op::NewArray { class: insn.c, element }, Type::Ref, insn.b, Type::Int),
            Code::NewMultiArray => {
                let lengths = self.arguments(insn);
                self.throwing(Op::NewMultiArray(insn.c), Type::Ref, &lengths)
            }
            Code::CheckCast => {
                let cast = self.on_value(Op::CheckCast(insn.c), Type::Ref, insn.b, Type::Ref);
                self.write(insn.b, cast);
                NodeId::NONE
            }
            Code::InstanceOf => self.on_value(Op::InstanceOf(insn.c), Type::Int, insn.b, Type::Ref),
            Code::MonitorEnter => self.on_object(Op::MonitorEnter, void, &[(insn.a, Type::Ref)]),
            Code::MonitorExit => self.on_object(Op::MonitorExit, void, &[(insn.a, Type::Ref)]),
            Code::NullCheck => self.on_object(Op::NullCheck, void, &[(insn.a, Type::Ref)]),
            Code::Throw => {
                let (exception, from) = (self.read(insn.a, Type::Ref), self.out.block);
                let throw = self.out.append(Op::Throw { unwind: false }, void, &[exception]);
                self.out.graph[throw].may_throw = true;
                self.add_landings(from);
                return None;
            }
            _ => self.whole_call(insn),
        })
    }

    fn access(&self, insn: &Insn) -> Access {
        let unknown = Access { field: insn.c, offset: 0, ty: insn.ty, volatile: true, immutable: false };
        let known = self.out.environment.field(self.out.site, insn);
        // A final field is written by a constructor, which may be called in between.
        known.map_or(unknown, |field| Access { immutable: false, ..field.access })
    }

    fn whole_call(&mut self, insn: &Insn) -> NodeId {
        let kind = match insn.op {
            Code::InvokeStatic => CallKind::Static,
            Code::InvokeDirect => CallKind::Direct,
            Code::InvokeSuper => CallKind::Super,
            Code::InvokeVirtual => CallKind::Virtual,
            Code::InvokeInterface => CallKind::Interface,
            Code::InvokePolymorphic => CallKind::Polymorphic,
            _ => CallKind::Dynamic,
        };
        let arguments = self.arguments(insn);
        let call = self.throwing(Op::Call { kind, method: insn.c, result: insn.ty }, insn.ty.widened(), &arguments);
        if !matches!(kind, CallKind::Static | CallKind::Polymorphic | CallKind::Dynamic) {
            self.out.refine(arguments[0], Fact::NON_NULL);
        }
        call
    }

    fn on_value(&mut self, op: Op, ty: Type, register: u32, operand_type: Type) -> NodeId {
        let operand = self.read(register, operand_type);
        self.throwing(op, ty, &[operand])
    }

    /// An operation that completes only if its first operand is not null.
    fn on_object(&mut self, op: Op, ty: Type, operands: &[(u32, Type)]) -> NodeId {
        let inputs: super::Values = operands.iter().map(|&(register, ty)| self.read(register, ty)).collect();
        if op == Op::NullCheck && self.out.fact(inputs[0]).is_non_null() {
            return NodeId::NONE;
        }
        let result = self.throwing(op, ty, &inputs);
        self.out.refine(inputs[0], Fact::NON_NULL);
        result
    }

    pub(super) fn throwing(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        if let Some(folded) = self.out.fold(op, ty, inputs) {
            return folded;
        }
        let (node, from) = (self.out.append(op, ty, inputs), self.out.block);
        self.out.graph[node].may_throw = true;
        if !self.frame().body.code.handlers.is_empty() && self.has_entered_handler() {
            self.out.append(Op::Try, Type::Void, &[]);
            let normal = self.out.graph.add_arm(from, 1.0);
            self.add_landings(from);
            self.resume(normal);
        }
        self.out.record(node);
        node
    }

    fn add_landings(&mut self, from: BlockId) {
        for covering in self.covering() {
            let landing = self.out.graph.add_arm(from, super::checks::RARELY);
            // The node that threw may have changed anything first.
            self.out.enter(landing, crate::simplify::Effects::ALL);
            let exception = self.out.emit(Op::Catch { class: covering.handler.class }, Type::Ref, &[]);
            // The handler starts a block of its own, even if this is its only edge.
            let edge = self.out.graph.add_arm(landing, 1.0);
            self.out.append(Op::Goto, Type::Void, &[]);
            self.resume(edge);
            self.enter_handler(covering, exception);
        }
        self.out.leave();
    }
}
