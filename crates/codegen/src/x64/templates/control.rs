//! Templates for loops, branches, returns and exceptions.

use std::mem::offset_of;

use dexel_abi::calls::Service;
use dexel_abi::metadata::{BodyHeader, BranchSite};
use dexel_bytecode::{Op, Type};

use super::Operand::{A, B};
use super::{Tier, Work, call_service, count, defer_if, non_null_input, spend_budget};
use crate::x64::asm::*;
use crate::x64::sequences::{RESULT, STACK_LIMIT};

pub(super) fn loop_header<'a>(t: &mut impl Tier<'a>) {
    t.cmp(S64, RSP, STACK_LIMIT);
    defer_if(t, Cond::Below, Work::service(Service::Poll));
    if t.counts() {
        let hot = t.new_label();
        spend_budget(t, offset_of!(BodyHeader, loop_budget), hot);
        t.defer(hot, Work::service(Service::HotLoop));
    }
    t.passed_safepoint();
}

/// The condition under which a conditional branch is taken.
fn condition(op: Op) -> Cond {
    match op {
        Op::IfEq | Op::IfEqLit => Cond::Equal,
        Op::IfNe | Op::IfNeLit => Cond::NotEqual,
        Op::IfLt | Op::IfLtLit => Cond::Less,
        Op::IfGe | Op::IfGeLit => Cond::GreaterEqual,
        Op::IfGt | Op::IfGtLit => Cond::Greater,
        Op::IfLe | Op::IfLeLit => Cond::LessEqual,
        _ => unreachable!("{op:?} is no conditional branch"),
    }
}

pub(super) fn compare_and_branch<'a>(t: &mut impl Tier<'a>, op: Op) {
    let site = t.site();
    let left = t.input(A, S32);
    let right = t.input_anywhere(B);
    t.cmp(S32, left, right);
    branch(t, site, condition(op));
}

pub(super) fn compare_literal_and_branch<'a>(t: &mut impl Tier<'a>, op: Op) {
    let site = t.site();
    let left = t.input(A, S32);
    match t.literal(B) {
        RegOrImm::Imm(0) => t.test(S32, left, left),
        literal => t.alu_value(Alu::Cmp, S32, left, literal),
    }
    branch(t, site, condition(op));
}

fn branch<'a>(t: &mut impl Tier<'a>, site: Mem, cond: Cond) {
    if !t.profiles() {
        return t.jump_if(cond);
    }
    let not_taken = t.new_label();
    t.jcc_short(cond.negated(), not_taken);
    count(t, site, offset_of!(BranchSite, taken));
    t.jump();
    t.bind(not_taken);
    count(t, site, offset_of!(BranchSite, not_taken));
}

pub(super) fn leave<'a>(t: &mut impl Tier<'a>, ty: Type) {
    if ty != Type::Void {
        let value = t.input_anywhere(A);
        t.load_typed(ty, RESULT, value);
        if ty == Type::Boolean {
            t.and_imm(S32, RESULT, 1);
        }
    }
    t.leave();
    t.ret();
}

pub(super) fn throw<'a>(t: &mut impl Tier<'a>) {
    let exception = non_null_input(t, A);
    t.mov(S32, R10, exception);
    call_service(t, Service::Throw);
    // Keeps the return address within this code, even at its very end.
    t.int3();
}

pub(super) fn catch<'a>(t: &mut impl Tier<'a>) {
    t.define(RESULT);
    t.learn_non_null(A);
    let site = t.site();
    count(t, site, 0);
}
