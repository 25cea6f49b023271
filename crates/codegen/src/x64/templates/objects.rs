//! Templates for linked constants, fields, allocation and monitors.

use std::mem::offset_of;

use dexel_abi::calls::Service;
use dexel_abi::metadata::{ClassHeader, LINK_VOLATILE};
use dexel_bytecode::Type;

use super::Operand::{A, B};
use super::{Linked, Tier, Work, defer_if, link, link_metadata, non_null_input};
use crate::x64::asm::*;
use crate::x64::sequences::*;

pub(super) fn linked_constant<'a>(t: &mut impl Tier<'a>, ty: Type) {
    let cell = link(t);
    let result = t.output();
    t.mov(register_size(ty), result, metadata(cell, 0));
    t.define(result);
}

/// Where the field with this link is. Uses `rdx`.
fn field_slot<'a>(t: &mut impl Tier<'a>, link: RegOrImm, is_static: bool) -> Mem {
    let place = match link {
        RegOrImm::Imm(link) => RegOrImm::Imm(link & !LINK_VOLATILE as i32),
        RegOrImm::Reg(link) => {
            t.mov(S32, RDX, link);
            t.and_imm(S32, RDX, !LINK_VOLATILE as i32);
            RDX.into()
        }
    };
    if is_static {
        return metadata(place, 0);
    }
    let object = non_null_input(t, B);
    match place {
        RegOrImm::Imm(offset) => field(object, offset as usize),
        RegOrImm::Reg(offset) => field_at(object, offset),
    }
}

pub(super) fn get<'a>(t: &mut impl Tier<'a>, ty: Type, is_static: bool) {
    let link = link(t);
    let slot = field_slot(t, link, is_static);
    let result = t.output();
    t.load_typed(ty, result, slot);
    t.define(result);
}

pub(super) fn put<'a>(t: &mut impl Tier<'a>, ty: Type, is_static: bool) {
    let link = link(t);
    let slot = field_slot(t, link, is_static);
    let value = t.input(A, register_size(ty));
    store(t, ty, slot, value);
    const { assert!((LINK_VOLATILE as i32) < 0) };
    match link {
        RegOrImm::Imm(0..) => {}
        RegOrImm::Imm(_) => t.store_load_fence(),
        RegOrImm::Reg(link) => {
            t.test(S32, link, link);
            defer_if(t, Cond::Sign, Work::Fence);
        }
    }
}

/// Stores into a field or element, with the write barrier for a reference. Uses `r10`.
pub(super) fn store<'a>(t: &mut impl Tier<'a>, ty: Type, slot: Mem, mut value: Reg) {
    match ty {
        Type::Ref => {
            t.compare_card_with_quiet(slot, R10);
            defer_if(t, Cond::NotEqual, Work::WriteBarrier { slot });
        }
        Type::Boolean => {
            t.mov(S32, R10, value);
            t.and_imm(S32, R10, 1);
            value = R10;
        }
        _ => {}
    }
    t.store(memory_size(ty), slot, value);
}

pub(super) fn new<'a>(t: &mut impl Tier<'a>) {
    let (site, known) = (t.site(), t.known_class());
    let class = link_metadata(t, site, known);
    let units = match class {
        Linked::Known(_, class) => RegOrImm::Imm(class.allocation_units.min(i32::MAX as u32) as i32),
        Linked::Loaded => {
            t.mov(S32, RDX, Mem::base(RAX, offset_of!(ClassHeader, allocation_units) as i32));
            RDX.into()
        }
    };
    let (result, slow) = (t.output(), t.new_label());
    t.allocate(result, class.address(), units, RDX, slow);
    t.defer(slow, Work::service_on(Service::NewInstance, class.address(), None).answering_in(result));
    define_new_object(t, result);
}

pub(super) fn define_new_object<'a>(t: &mut impl Tier<'a>, object: Reg) {
    t.passed_safepoint();
    t.define(object);
    t.learn_non_null(A);
}

pub(super) fn monitor<'a>(t: &mut impl Tier<'a>, service: Service) {
    let object = non_null_input(t, A);
    let slow = t.new_label();
    if service == Service::MonitorEnter {
        t.thin_lock(object, RDX, slow);
    } else {
        t.thin_unlock(object, RDX, slow);
    }
    t.defer(slow, Work::service_on(service, object.into(), None));
    t.passed_safepoint();
}
