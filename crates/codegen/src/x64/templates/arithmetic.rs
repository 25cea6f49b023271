//! Templates for moves, constants, arithmetic and conversions.

use dexel_abi::calls::Service;
use dexel_bytecode::{Op, Type};

use super::Operand::{A, B, C};
use super::{Tier, Work, defer_if};
use crate::x64::asm::*;
use crate::x64::sequences::register_size;

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

pub(super) fn copy<'a>(t: &mut impl Tier<'a>) {
    let non_null = t.is_non_null(B);
    let value = t.input(B, S64);
    t.define(value);
    if non_null {
        t.learn_non_null(A);
    }
}

pub(super) fn constant<'a>(t: &mut impl Tier<'a>) {
    let result = t.output();
    t.load_wide_literal(result);
    t.define(result);
}

pub(super) fn binary<'a>(t: &mut impl Tier<'a>, op: Op, ty: Type) {
    let size = register_size(ty);
    let right = t.input_anywhere(C);
    let result = t.input_to_change(B, size);
    match op {
        Op::Add => t.add(size, result, right),
        Op::Sub => t.sub(size, result, right),
        Op::And => t.and(size, result, right),
        Op::Or => t.or(size, result, right),
        Op::Xor => t.xor(size, result, right),
        _ => t.imul(size, result, right),
    }
    t.define(result);
}

pub(super) fn with_literal<'a>(t: &mut impl Tier<'a>, op: Op) {
    let literal = t.literal(C);
    let result = t.input_to_change(B, S32);
    match (op, literal) {
        (Op::AddLit, _) => t.alu_value(Alu::Add, S32, result, literal),
        (Op::AndLit, _) => t.alu_value(Alu::And, S32, result, literal),
        (_, RegOrImm::Reg(factor)) => t.imul(S32, result, factor),
        (_, RegOrImm::Imm(factor)) => t.imul_imm(S32, result, result, factor),
    }
    t.define(result);
}

pub(super) fn shift<'a>(t: &mut impl Tier<'a>, op: Op, ty: Type) {
    let size = register_size(ty);
    let count = if matches!(op, Op::Shl | Op::Shr | Op::Ushr) { t.input(C, S32).into() } else { t.literal(C) };
    let kind = match op {
        Op::Shl | Op::ShlLit => Shift::Shl,
        Op::Shr | Op::ShrLit => Shift::Sar,
        _ => Shift::Shr,
    };
    let result = t.input_to_change(B, size);
    match count {
        RegOrImm::Reg(count) if t.features.bmi2 => t.shiftx(kind, size, result, result, count),
        RegOrImm::Reg(count) => {
            t.mov(S32, RCX, count);
            t.shift_cl(kind, size, result);
        }
        RegOrImm::Imm(count) => t.shift_imm(kind, size, result, count as u8 & (size.bits() - 1)),
    }
    t.define(result);
}

pub(super) fn divide<'a>(t: &mut impl Tier<'a>, op: Op, ty: Type) {
    let size = register_size(ty);
    let divisor = t.input(C, size);
    let dividend = t.input_anywhere(B);
    t.mov(size, RAX, dividend);
    t.test(size, divisor, divisor);
    defer_if(t, Cond::Equal, Work::service(Service::ThrowDivideByZero));
    t.divide(size, divisor);
    t.define(if op == Op::Div { RAX } else { RDX });
}

pub(super) fn float_binary<'a>(t: &mut impl Tier<'a>, op: Op, ty: Type) {
    let size = register_size(ty);
    let op = match op {
        Op::Add => FloatOp::Add,
        Op::Sub => FloatOp::Sub,
        Op::Mul => FloatOp::Mul,
        Op::Div => FloatOp::Div,
        _ => return float_remainder(t, size),
    };
    t.right_float(C, size);
    t.left_float(B, size);
    t.float_op(op, size, XMM0, XMM0, XMM1);
    t.define_float();
}

fn float_remainder<'a>(t: &mut impl Tier<'a>, size: Size) {
    for (register, operand) in [(R10, B), (R11, C)] {
        let bits = t.input_anywhere(operand);
        t.mov(size, register, bits);
    }
    let stub = if size == S64 { t.stubs().double_remainder } else { t.stubs().float_remainder };
    t.call_address(stub);
    t.define(R10);
}

pub(super) fn negate<'a>(t: &mut impl Tier<'a>, ty: Type) {
    let size = register_size(ty);
    let result = t.input_to_change(B, size);
    if is_float(ty) {
        t.bit_test_imm(BitTest::Btc, size, result, size.bits() - 1);
    } else {
        t.unary(Unary::Neg, size, result);
    }
    t.define(result);
}

pub(super) fn convert<'a>(t: &mut impl Tier<'a>, from: Type, to: Type) {
    let (from_size, to_size) = (register_size(from), register_size(to));
    match (is_float(from), is_float(to)) {
        _ if from == to => copy(t),
        (false, false) => {
            let value = t.input_anywhere(B);
            let result = t.output();
            if to == Type::Long {
                t.movsx(S64, S32, result, value);
            } else {
                t.load_typed(to, result, value);
            }
            t.define(result);
        }
        (false, true) => {
            let value = t.input_anywhere(B);
            t.int_to_float(to_size, from_size, XMM0, value);
            t.define_float();
        }
        (true, false) => {
            t.left_float(B, from_size);
            let (result, slow) = (t.output(), t.new_label());
            t.float_to_int(to_size, from_size, result, XMM0, slow);
            t.defer(slow, Work::FloatToInt { int_size: to_size, float_size: from_size, dst: result });
            t.define(result);
        }
        (true, true) => {
            t.right_float(B, from_size);
            t.float_zero(XMM0);
            t.float_op(FloatOp::Convert, from_size, XMM0, XMM0, XMM1);
            t.define_float();
        }
    }
}

fn compare_integers<'a>(t: &mut impl Tier<'a>, size: Size) {
    let left = t.input(B, size);
    let right = t.input_anywhere(C);
    t.cmp(size, left, right);
}

pub(super) fn order<'a>(t: &mut impl Tier<'a>, op: Op, ty: Type) {
    let size = register_size(ty);
    let result;
    if is_float(ty) {
        t.right_float(C, size);
        t.left_float(B, size);
        result = t.output();
        t.float_order(size, result, XMM0, XMM1, op == Op::CompareHigh);
    } else {
        compare_integers(t, size);
        result = t.output();
        t.order_from_flags(result, RAX);
    }
    t.define(result);
}
