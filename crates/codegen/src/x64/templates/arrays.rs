//! Templates for arrays.

use std::mem::offset_of;

use dexel_abi::calls::Service;
use dexel_abi::metadata::ClassHeader;
use dexel_bytecode::Type;

use super::Operand::{A, B, C};
use super::objects::{self, define_new_object};
use super::types::subtype_check;
use super::{Linked, Tier, Work, call_service, defer_if, link, non_null_input};
use crate::x64::asm::*;
use crate::x64::sequences::*;

pub(super) fn length<'a>(t: &mut impl Tier<'a>) {
    let array = non_null_input(t, B);
    let result = t.output();
    t.mov(S32, result, array_length(array));
    t.define(result);
}

/// The array and an index within its bounds.
fn checked_operands<'a>(t: &mut impl Tier<'a>) -> (Reg, Reg) {
    let array = non_null_input(t, B);
    let index = t.input(C, S32);
    t.cmp(S32, index, array_length(array));
    defer_if(t, Cond::AboveEqual, Work::OutOfBounds { array, index });
    (array, index)
}

pub(super) fn load<'a>(t: &mut impl Tier<'a>, ty: Type) {
    let (array, index) = checked_operands(t);
    let element = t.array_element(array, index, ty.size_shift(), RAX);
    let result = t.output();
    t.load_typed(ty, result, element);
    t.define(result);
}

pub(super) fn store<'a>(t: &mut impl Tier<'a>, ty: Type) {
    let (array, index) = checked_operands(t);
    let value = t.input(A, register_size(ty));
    if ty == Type::Ref {
        let storable = t.new_label();
        t.test(S32, value, value);
        t.jcc_short(Cond::Equal, storable);
        t.mov(S32, RAX, class_of(array));
        t.mov(S32, RAX, Mem::base(RAX, offset_of!(ClassHeader, component) as i32));
        t.mov(S32, RDX, class_of(value));
        subtype_check(t, RDX, Linked::Loaded);
        defer_if(t, Cond::NotEqual, Work::service_on(Service::ThrowArrayStore, RDX.into(), None));
        t.bind(storable);
    }
    let element = t.array_element(array, index, ty.size_shift(), RAX);
    objects::store(t, ty, element, value);
}

pub(super) fn fill<'a>(t: &mut impl Tier<'a>) {
    non_null_input(t, A);
    call_service(t, Service::FillArray);
}

pub(super) fn new<'a>(t: &mut impl Tier<'a>, ty: Type) {
    let class = link(t);
    let length = t.input(B, S32).into();
    let (result, slow) = (t.output(), t.new_label());
    t.allocate_array(result, class, length, ty.size_shift(), RDX, slow);
    t.defer(slow, Work::service_on(Service::NewArray, class, Some(length)).answering_in(result));
    define_new_object(t, result);
}

pub(super) fn new_multi<'a>(t: &mut impl Tier<'a>) {
    let class = link(t);
    t.spread_arguments();
    t.mov_value(R10, class);
    t.mov(S64, R11, RSP);
    call_service(t, Service::NewMultiArray);
    define_new_object(t, R10);
}
