//! The fact that follows from a node's operation and inputs.

use dexel_bytecode::Type;

use super::arithmetic::{bit_width, is_float};
use super::{Fact, Simplifier};
use crate::{Binary, ClassWord, KnownClass, NO_CLASS, NodeId, Op, PoolKind, Unary};

/// The least mask of low bits that covers a value which is not negative.
fn covering_mask(value: i64) -> i64 {
    (u64::MAX >> 1 >> (value.leading_zeros() - 1)) as i64
}

impl Simplifier<'_> {
    /// `None` keeps what the node's maker has said of it.
    pub(super) fn derive_fact(&self, node: NodeId) -> Option<Fact> {
        let crate::Node { op, ty, .. } = self.graph[node];
        let input = |index| self.fact(self.graph.input(node, index));
        Some(match op {
            _ if is_float(ty) || ty == Type::Void => return None,
            Op::Unary(unary) => unary_range(unary, self.graph[self.graph.input(node, 0)].ty, ty, input(0)),
            Op::Binary(Binary::CompareLow | Binary::CompareHigh) => Fact::range(-1, 1),
            Op::Binary(Binary::Sub) if self.is_at_most(self.graph.input(node, 1), self.graph.input(node, 0)) => {
                let (a, b) = (input(0), input(1));
                Fact::within(ty, 0, (i128::from(a.high) - i128::from(b.low)).max(0))
            }
            Op::Binary(binary) => binary_range(binary, ty, input(0), input(1)),
            Op::Bool(_) | Op::InstanceOf(_) => Fact::range(0, 1),
            Op::Select(_) => input(2).or(input(3), self.environment),
            Op::ArrayLength => Fact::LENGTH,
            Op::ArrayLoad(Type::Ref) => Fact::declared(ty, self.element_class(input(0)), self.environment),
            Op::GetField(access) | Op::GetStatic(access) if access.ty == Type::Boolean && self.jit => Fact::range(0, 1),
            Op::GetField(access) | Op::GetStatic(access) if ty == Type::Int => Fact::of(access.ty),
            Op::ArrayLoad(narrow) | Op::RawLoad { ty: narrow, .. } if ty == Type::Int => Fact::of(narrow),
            Op::Call { result: Type::Boolean, .. } if self.jit => Fact::range(0, 1),
            Op::Call { result, .. } if ty == Type::Int => Fact::of(result),
            Op::New(class) | Op::NewArray { class, .. } | Op::NewMultiArray(class) | Op::Box { class, .. } => {
                Fact::instance(if self.jit { class } else { NO_CLASS }, true)
            }
            Op::ClassWord(ClassWord::Mirror) => {
                Fact::instance(self.environment.known_class(KnownClass::Class).unwrap_or(NO_CLASS), true)
            }
            Op::Pool(PoolKind::Dynamic, _) => return None,
            Op::Catch { .. } | Op::Pool(..) => Fact::NON_NULL,
            Op::CheckCast(_) => input(0),
            _ => return None,
        })
    }

    /// Gives a phi of the current block what holds of each input in its predecessor.
    pub fn derive_phi_fact(&mut self, phi: NodeId) {
        let (ty, block) = (self.graph[phi].ty, self.block);
        let mut joined: Option<Fact> = None;
        for index in 0..self.graph[block].predecessors.len() {
            let fact =
                self.fact_in(self.graph[block].predecessors[index], self.graph.resolve(self.graph.input(phi, index)));
            joined = Some(joined.map_or(fact, |joined| joined.or(fact, self.environment)));
        }
        self.set_fact(phi, joined.filter(|_| !is_float(ty)).unwrap_or(Fact::of(ty)));
    }

    /// The class that the elements of an array are sure to have.
    fn element_class(&self, array: Fact) -> crate::ClassId {
        if array.class == NO_CLASS {
            return NO_CLASS;
        }
        match self.environment.class_info(array.class).component {
            NO_CLASS => NO_CLASS,
            component if self.environment.class_info(component).is_interface => NO_CLASS,
            component => component,
        }
    }
}

fn unary_range(op: Unary, from: Type, to: Type, a: Fact) -> Fact {
    match op {
        _ if is_float(from) => Fact::of(to),
        Unary::Convert => Fact::within(to, a.low.into(), a.high.into()),
        Unary::Neg => Fact::within(to, -i128::from(a.high), -i128::from(a.low)),
        Unary::Abs => Fact::within(to, 0, i128::from(a.low).abs().max(a.high.into())),
        Unary::ToByte => Fact::of(Type::Byte),
        Unary::ToChar => Fact::of(Type::Char),
        Unary::ToShort => Fact::of(Type::Short),
        Unary::ZeroExtend if a.low >= 0 => a,
        Unary::ZeroExtend => Fact::range(0, u32::MAX.into()),
        Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount => Fact::range(0, bit_width(from).into()),
        _ => Fact::of(to),
    }
}

fn binary_range(op: Binary, ty: Type, a: Fact, b: Fact) -> Fact {
    let [a_low, a_high, b_low, b_high] = [a.low, a.high, b.low, b.high].map(i128::from);
    let count = (b.low == b.high).then_some(b.low as u32 & (bit_width(ty) - 1));
    match (op, count) {
        (Binary::Add, _) => Fact::within(ty, a_low + b_low, a_high + b_high),
        (Binary::Sub, _) => Fact::within(ty, a_low - b_high, a_high - b_low),
        (Binary::Mul, _) => {
            let [p, q, r, s] = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
            Fact::within(ty, p.min(q).min(r).min(s), p.max(q).max(r).max(s))
        }
        (Binary::Div, _) if b.low >= 0 => Fact::range(a.low.min(0), a.high.max(0)),
        (Binary::Rem, _) => {
            let most = (b_low.abs().max(b_high.abs()) - 1).max(0);
            Fact::within(ty, a_low.clamp(-most, 0), a_high.clamp(0, most))
        }
        (Binary::And, _) if a.low >= 0 && b.low >= 0 => Fact::range(0, a.high.min(b.high)),
        (Binary::And, _) if a.low >= 0 => Fact::range(0, a.high),
        (Binary::And, _) if b.low >= 0 => Fact::range(0, b.high),
        (Binary::Or | Binary::Xor, _) if a.low >= 0 && b.low >= 0 => Fact::range(0, covering_mask(a.high | b.high)),
        (Binary::Shl, Some(count)) => Fact::within(ty, a_low << count, a_high << count),
        (Binary::Shr, Some(count)) => Fact::range(a.low >> count, a.high >> count),
        (Binary::Ushr, Some(count)) if a.low >= 0 => Fact::range(a.low >> count, a.high >> count),
        (Binary::Ushr, Some(count @ 1..)) => Fact::range(0, Fact::of(ty).high >> (count - 1)),
        (Binary::Shr, None) => Fact::range(a.low.min(0), a.high.max(0)),
        (Binary::Ushr, None) if a.low >= 0 => Fact::range(0, a.high),
        (Binary::Min, _) => Fact::range(a.low.min(b.low), a.high.min(b.high)),
        (Binary::Max, _) => Fact::range(a.low.max(b.low), a.high.max(b.high)),
        _ => Fact::of(ty),
    }
}
