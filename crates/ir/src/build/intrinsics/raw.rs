//! Intrinsics that reach memory by offset.

use dexel_bytecode::Type;

use super::{Kind, Order};
use crate::build::Builder;
use crate::simplify::{Condition, Fact};
use crate::{Access, Atomic, Binary, Cond, Field, NO_CLASS, NodeId, Op, Unary};

impl Builder<'_> {
    /// The arguments are the method's own, so those of `Unsafe` start with its instance.
    pub(super) fn raw_access(&mut self, kind: Kind, arguments: &[NodeId]) -> NodeId {
        match kind {
            Kind::Fence { full } => self.out.emit(Op::Fence { full }, Type::Void, &[]),
            Kind::Get(ty, order) => self.raw_get(ty, order, arguments[1], arguments[2]),
            Kind::Put(ty, order) => self.raw_put(ty, order, &arguments[1..]),
            Kind::Atomic(op, ty) => {
                self.before_escape(arguments);
                let result = if op == Atomic::CompareAndSet { Type::Int } else { ty };
                let old = self.effect(
                    Op::Atomic { op, ty, nullable: self.is_nullable(arguments[1]) },
                    result,
                    &arguments[1..],
                );
                if op == Atomic::CompareAndSet {
                    self.out.set_fact(old, Fact::range(0, 1));
                }
                old
            }
            _ => {
                let index = self.out.unary(Unary::Convert, Type::Long, arguments[1]);
                let scaled = self.out.literal(Binary::Shl, index, 1);
                let offset = self.out.literal(Binary::Add, scaled, self.options.array_data_offset.into());
                let (ty, nullable) = (Type::Char, false);
                match *arguments {
                    [array, _, value] => {
                        self.effect(Op::RawStore { ty, nullable }, Type::Void, &[array, offset, value])
                    }
                    _ => self.out.emit(Op::RawLoad { ty, nullable }, Type::Int, &[arguments[0], offset]),
                }
            }
        }
    }

    fn is_nullable(&self, base: NodeId) -> bool {
        !self.out.graph[base].op.is_floating() && !self.out.fact(base).is_non_null()
    }

    /// The field that an access is sure to reach, with the access's ordering.
    fn field_at(&self, base: NodeId, offset: NodeId, ty: Type, order: Order) -> Option<Field> {
        let (fact, offset) = (self.out.fact(base), u32::try_from(self.out.graph.as_const(offset)?).ok()?);
        if !fact.is_non_null() || fact.class == NO_CLASS {
            return None;
        }
        let field = self.out.environment.field_at(fact.class, offset).filter(|field| field.access.ty == ty)?;
        let immutable = field.access.immutable && order == Order::Plain;
        Some(Field { access: Access { volatile: order == Order::Volatile, immutable, ..field.access }, ..field })
    }

    fn raw_get(&mut self, ty: Type, order: Order, base: NodeId, offset: NodeId) -> NodeId {
        let order = if order == Order::Plain { order } else { Order::Volatile };
        if let Some(field) = self.field_at(base, offset, ty, order) {
            return self.load(Op::GetField(field.access), ty.widened(), &[base], field.class);
        }
        let value = self.out.emit(Op::RawLoad { ty, nullable: self.is_nullable(base) }, ty.widened(), &[base, offset]);
        if order != Order::Plain {
            self.out.emit(Op::Fence { full: false }, Type::Void, &[]);
        }
        let zero = self.out.int(0);
        if ty == Type::Boolean { self.truth(Condition::compare(Cond::Ne, value, zero)) } else { value }
    }

    fn raw_put(&mut self, ty: Type, order: Order, operands: &[NodeId]) -> NodeId {
        let (base, value) = (operands[0], operands[2]);
        self.before_escape(operands);
        let field = self.field_at(base, operands[1], ty, order);
        if order != Order::Plain {
            self.out.emit(Op::Fence { full: false }, Type::Void, &[]);
        }
        match field {
            Some(field) => self.effect(Op::PutField(field.access), Type::Void, &[base, value]),
            None => self.effect(Op::RawStore { ty, nullable: self.is_nullable(base) }, Type::Void, operands),
        };
        if order == Order::Volatile && field.is_none() {
            self.out.emit(Op::Fence { full: true }, Type::Void, &[]);
        }
        NodeId::NONE
    }
}
