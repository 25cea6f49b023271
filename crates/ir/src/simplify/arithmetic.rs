//! Constant folding and algebra. In dexer mode no rule adds a node or makes an operation that DEX lacks.

use dexel_bytecode::Type;

use super::{Fact, Simplifier};
use crate::{Binary, NodeId, Op, Unary};

fn float(ty: Type, bits: i64) -> f64 {
    if ty == Type::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// A NaN's bits are left to the machine, so that every tier gives the same.
fn float_bits(ty: Type, value: f64) -> Option<i64> {
    (!value.is_nan()).then(|| if ty == Type::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
}

pub(super) fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

pub(super) fn order_of_floats(ty: Type, a: i64, b: i64) -> Option<std::cmp::Ordering> {
    float(ty, a).partial_cmp(&float(ty, b))
}

pub(super) fn bit_width(ty: Type) -> u32 {
    if ty.is_wide() { 64 } else { 32 }
}

fn unsigned(ty: Type, value: i64) -> u64 {
    if ty.is_wide() { value as u64 } else { (value as u32).into() }
}

fn evaluate_unary(op: Unary, from: Type, to: Type, a: i64) -> Option<i64> {
    let spare = 64 - bit_width(from);
    Some(match op {
        Unary::Bits => a,
        _ if is_float(from) => {
            let a = float(from, a);
            match (op, to) {
                (Unary::Convert, Type::Int) => (a as i32).into(),
                (Unary::Convert, Type::Long) => a as i64,
                (Unary::Neg, _) => float_bits(to, -a)?,
                (Unary::Abs, _) => float_bits(to, a.abs())?,
                (Unary::Sqrt, _) => float_bits(to, a.sqrt())?,
                (Unary::Floor, _) => float_bits(to, a.floor())?,
                (Unary::Ceil, _) => float_bits(to, a.ceil())?,
                (Unary::Rint, _) => float_bits(to, a.round_ties_even())?,
                _ => float_bits(to, a)?,
            }
        }
        Unary::Convert if to == Type::Float => (a as f32).to_bits().into(),
        Unary::Convert if to == Type::Double => (a as f64).to_bits() as i64,
        Unary::Convert => a,
        Unary::Neg => a.wrapping_neg(),
        Unary::Abs => a.wrapping_abs(),
        Unary::ToByte => (a as i8).into(),
        Unary::ToChar => (a as u16).into(),
        Unary::ToShort => (a as i16).into(),
        Unary::ZeroExtend => (a as u32).into(),
        Unary::LeadingZeros => (unsigned(from, a).leading_zeros() - spare).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(bit_width(from)).into(),
        Unary::BitCount => unsigned(from, a).count_ones().into(),
        Unary::ReverseBytes => a.swap_bytes() >> spare,
        Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => return None,
    })
}

/// `ty` is the type of `a`.
fn evaluate_binary(op: Binary, ty: Type, a: i64, b: i64) -> Option<i64> {
    if is_float(ty) {
        // A double holds the exact result of these on two floats closely enough that rounding twice is harmless.
        let (x, y) = (float(ty, a), float(ty, b));
        return match op {
            Binary::Add => float_bits(ty, x + y),
            Binary::Sub => float_bits(ty, x - y),
            Binary::Mul => float_bits(ty, x * y),
            Binary::Div => float_bits(ty, x / y),
            Binary::Rem => float_bits(ty, x % y),
            Binary::CompareLow => Some(x.partial_cmp(&y).map_or(-1, |order| order as i64)),
            Binary::CompareHigh => Some(x.partial_cmp(&y).map_or(1, |order| order as i64)),
            _ => None,
        };
    }
    let count = b as u32 & (bit_width(ty) - 1);
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div | Binary::Rem if b == 0 => return None,
        Binary::Div => a.wrapping_div(b),
        Binary::Rem => a.wrapping_rem(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => a >> count,
        Binary::Ushr => (unsigned(ty, a) >> count) as i64,
        Binary::CompareLow | Binary::CompareHigh => a.cmp(&b) as i64,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::RotateLeft if ty == Type::Int => (a as i32).rotate_left(count).into(),
        Binary::RotateLeft => a.rotate_left(count),
        Binary::MulHigh => ((i128::from(a) * i128::from(b)) >> 64) as i64,
        Binary::UnsignedMulHigh => ((u128::from(a as u64) * u128::from(b as u64)) >> 64) as i64,
    })
}

impl Simplifier<'_> {
    /// The operands of `node`, if it is this operation.
    #[inline]
    pub fn as_binary(&self, node: NodeId, op: Binary) -> Option<(NodeId, NodeId)> {
        (self.graph[node].op == Op::Binary(op)).then(|| (self.graph.input(node, 0), self.graph.input(node, 1)))
    }

    /// The same, if the second is a constant.
    #[inline]
    pub fn as_literal(&self, node: NodeId, op: Binary) -> Option<(NodeId, i64)> {
        let (a, b) = self.as_binary(node, op)?;
        Some((a, self.graph.as_const(b)?))
    }

    #[inline]
    pub fn as_unary(&self, node: NodeId, op: Unary) -> Option<NodeId> {
        (self.graph[node].op == Op::Unary(op)).then(|| self.graph.input(node, 0))
    }

    /// The `Int` that a `Long` was widened from.
    pub fn as_widened(&self, node: NodeId) -> Option<NodeId> {
        let inner = self.as_unary(node, Unary::Convert)?;
        (self.graph[node].ty == Type::Long && self.graph[inner].ty == Type::Int).then_some(inner)
    }

    /// The value as a field or result of the type holds it.
    pub fn narrow(&mut self, value: NodeId, ty: Type) -> NodeId {
        match Unary::narrowing_to(ty) {
            Some(narrowing) => self.unary(narrowing, Type::Int, value),
            None if ty == Type::Boolean => self.literal(Binary::And, value, 1),
            None => value,
        }
    }

    pub(super) fn fold_unary(&mut self, op: Unary, ty: Type, a: NodeId) -> Option<NodeId> {
        let from = self.graph[a].ty;
        if let Some(value) = self.graph.as_const(a) {
            return evaluate_unary(op, from, ty, value).map(|value| self.graph.constant(ty, value));
        }
        match op {
            Unary::Neg | Unary::Bits | Unary::ReverseBytes => self.as_unary(a, op),
            _ if !self.jit => None,
            Unary::ToByte if self.fact(a).fits(Fact::of(Type::Byte)) => Some(a),
            Unary::ToChar if self.fact(a).fits(Fact::of(Type::Char)) => Some(a),
            Unary::ToShort if self.fact(a).fits(Fact::of(Type::Short)) => Some(a),
            Unary::Abs if !is_float(ty) && self.fact(a).low >= 0 => Some(a),
            Unary::Convert if (from, ty) == (Type::Long, Type::Int) => {
                self.as_widened(a).or_else(|| self.as_unary(a, Unary::ZeroExtend))
            }
            Unary::Convert if (from, ty) == (Type::Int, Type::Long) => {
                let long = self.as_unary(a, Unary::Convert).filter(|&long| self.graph[long].ty == Type::Long)?;
                self.fact(long).fits(Fact::of(Type::Int)).then_some(long)
            }
            Unary::Convert if (from, ty) == (Type::Double, Type::Float) => {
                let operand = self.as_unary(self.as_unary(a, Unary::Sqrt)?, Unary::Convert)?;
                (self.graph[operand].ty == Type::Float).then(|| self.unary(Unary::Sqrt, ty, operand))
            }
            _ => None,
        }
    }

    pub(super) fn fold_binary(&mut self, op: Binary, ty: Type, a: NodeId, b: NodeId) -> Option<NodeId> {
        use Binary::*;
        let operand_type = self.graph[a].ty;
        match (self.graph.as_const(a), self.graph.as_const(b)) {
            (Some(a), Some(b)) => evaluate_binary(op, operand_type, a, b).map(|value| self.graph.constant(ty, value)),
            (Some(_), None) if matches!(op, Add | Mul | And | Or | Xor | Min | Max) => Some(self.binary(op, b, a)),
            (_, Some(bits)) if is_float(operand_type) => {
                // Dividing by a power of two is exactly multiplying by its inverse.
                let divisor = float(ty, bits);
                let exact = divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs());
                let inverse = float_bits(ty, 1.0 / divisor).filter(|_| self.jit && op == Div && exact)?;
                Some(self.literal(Mul, a, inverse))
            }
            _ if is_float(operand_type) => None,
            (_, Some(literal)) => self.fold_literal(op, ty, a, literal),
            (Some(0), _) if op == Sub => Some(self.unary(Unary::Neg, ty, b)),
            (Some(0), _) if matches!(op, Shl | Shr | Ushr) => Some(a),
            _ => self.fold_variables(op, ty, a, b),
        }
    }

    fn fold_literal(&mut self, op: Binary, ty: Type, a: NodeId, literal: i64) -> Option<NodeId> {
        use Binary::*;
        let width = i64::from(bit_width(ty));
        match (op, literal) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => return Some(a),
            (Mul | And, 0) | (Rem, 1 | -1) => return Some(self.graph.constant(ty, 0)),
            (Or, -1) => return Some(self.graph.constant(ty, -1)),
            (Mul | Div, -1) => return Some(self.unary(Unary::Neg, ty, a)),
            (Sub, _) if self.jit || ty == Type::Int => return Some(self.literal(Add, a, literal.wrapping_neg())),
            _ if !self.jit => return None,
            (Shl | Shr | Ushr | RotateLeft, _) if !(0..width).contains(&literal) => {
                return Some(self.literal(op, a, literal & (width - 1)));
            }
            _ => {}
        }
        if let Some((inner, first)) = self.as_literal(a, op) {
            match op {
                Add | Mul | And | Or | Xor => {
                    return Some(self.literal(op, inner, evaluate_binary(op, ty, first, literal)?));
                }
                Shl | Shr | Ushr if first + literal < width => return Some(self.literal(op, inner, first + literal)),
                _ => {}
            }
        }
        let fact = self.fact(a);
        match op {
            Mul if literal > 0 && literal.count_ones() == 1 => Some(self.literal(Shl, a, literal.ilog2().into())),
            And if literal > 0 && literal & literal.wrapping_add(1) == 0 && fact.fits(Fact::range(0, literal)) => {
                Some(a)
            }
            And if literal == 0xffff_ffff => Some(self.unary(Unary::ZeroExtend, ty, self.as_widened(a)?)),
            Shr | Ushr if fact.low >= 0 && fact.high >> literal == 0 => Some(self.graph.constant(ty, 0)),
            Shr | Ushr => {
                let (inner, count) = self.as_literal(a, Shl)?;
                let inner_fact = self.fact(inner);
                let undone = count == literal && inner_fact.fits(Fact::range(0, Fact::of(ty).high >> count));
                undone.then_some(inner)
            }
            Min if fact.high <= literal => Some(a),
            Max if fact.low >= literal => Some(a),
            Div | Rem if literal != 0 => self.divide_by_constant(op, ty, a, literal),
            _ => None,
        }
    }

    fn fold_variables(&mut self, op: Binary, ty: Type, a: NodeId, b: NodeId) -> Option<NodeId> {
        use Binary::*;
        match op {
            Sub | Xor | CompareLow | CompareHigh if a == b => Some(self.graph.constant(ty, 0)),
            And | Or | Min | Max if a == b => Some(a),
            _ if !self.jit => None,
            Sub => {
                if let Some((x, y)) = self.as_binary(a, Add).filter(|&(x, y)| x == b || y == b) {
                    return Some(if x == b { y } else { x });
                }
                Some(self.binary(Add, a, self.as_unary(b, Unary::Neg)?))
            }
            Add => {
                let undoes = |difference, other| self.as_binary(difference, Sub).filter(|&(_, y)| y == other);
                if let Some((x, _)) = undoes(a, b).or_else(|| undoes(b, a)) {
                    return Some(x);
                }
                Some(self.binary(Sub, a, self.as_unary(b, Unary::Neg)?))
            }
            Or | Xor => self.fold_rotation(op, ty, a, b).or_else(|| self.fold_rotation(op, ty, b, a)),
            Shl | Shr | Ushr | RotateLeft => {
                let used = i64::from(bit_width(ty)) - 1;
                let (count, _) = self.as_literal(b, And).filter(|&(_, mask)| mask & used == used)?;
                Some(self.binary(op, a, count))
            }
            Div | Rem if ty == Type::Long => {
                // A 32-bit division is several times quicker.
                let small = Fact::range(0, i32::MAX.into());
                (self.fact(a).fits(small) && self.fact(b).fits(small)).then(|| {
                    let (a, b) = (self.unary(Unary::Convert, Type::Int, a), self.unary(Unary::Convert, Type::Int, b));
                    let result = self.binary(op, a, b);
                    self.unary(Unary::Convert, ty, result)
                })
            }
            _ => None,
        }
    }

    /// `x << n | x >>> -n`
    fn fold_rotation(&mut self, op: Binary, ty: Type, left: NodeId, right: NodeId) -> Option<NodeId> {
        let ((value, up), (same, down)) = (self.as_binary(left, Binary::Shl)?, self.as_binary(right, Binary::Ushr)?);
        let width = i64::from(bit_width(ty));
        let negates = |negative, count| {
            let from_width = |(x, y)| y == count && self.graph.as_const(x) == Some(width);
            self.as_unary(negative, Unary::Neg) == Some(count)
                || self.as_binary(negative, Binary::Sub).is_some_and(from_width)
        };
        let opposite = match (self.graph.as_const(up), self.graph.as_const(down)) {
            (Some(up), Some(down)) => up + down == width,
            // With a count of zero, only `|` leaves the value as it was.
            _ => op == Binary::Or && (negates(up, down) || negates(down, up)),
        };
        (value == same && opposite).then(|| self.binary(Binary::RotateLeft, value, up))
    }
}
