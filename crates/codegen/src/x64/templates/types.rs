//! Templates for type checks, and the profile of the classes that an instruction sees.

use std::mem::offset_of;

use dexel_abi::calls::Service;
use dexel_abi::metadata::{ClassHeader, LinkSite, TypeRow, TypeSite};

use super::Operand::B;
use super::{Linked, Tier, Work, count, defer_if, link_metadata};
use crate::x64::asm::*;
use crate::x64::sequences::class_of;

/// Sets `Equal` if `class` is a subtype of `wanted`. Uses `r10` and `r11`.
pub(super) fn subtype_check<'a>(t: &mut impl Tier<'a>, class: Reg, wanted: Linked<ClassHeader>) {
    let miss = t.new_label();
    match wanted {
        Linked::Known(address, header) => {
            t.subtype_check(class, address as u32, header.display_offset, miss);
            if header.display_offset != 0 {
                return;
            }
        }
        Linked::Loaded => {
            t.mov(S32, R10, Mem::base(RAX, offset_of!(ClassHeader, display_offset) as i32));
            t.test(S32, R10, R10);
            t.jcc(Cond::Equal, miss);
            t.cmp(S32, RAX, Mem::indexed(class, R10, 0, 0));
        }
    }
    t.defer(miss, Work::SubtypeCheck { class, wanted: wanted.address() });
}

/// Counts `class` in a type site, if the tier profiles. Uses `r10` and `r11`.
pub(super) fn profile_class<'a>(t: &mut impl Tier<'a>, site: Mem, class: Reg) {
    if t.profiles() {
        let (first_row, other) = (offset_of!(TypeSite, rows), t.new_label());
        t.cmp(S32, class, site.offset((first_row + offset_of!(TypeRow, class)) as i32));
        t.jcc(Cond::NotEqual, other);
        count(t, site, first_row + offset_of!(TypeRow, count));
        t.defer(other, Work::ProfileType { site, class });
    }
}

/// Goes to `if_null`, or else leaves the object's class in `rdx`, sets `Equal` if it is a subtype of the linked
/// class, and gives that. A null object does not make the class load.
fn test_object<'a>(t: &mut impl Tier<'a>, object: Reg, if_null: Label) -> RegOrImm {
    let (site, known) = (t.site(), t.known_class());
    count(t, site, offset_of!(LinkSite, detail));
    t.test(S32, object, object);
    t.jcc_short(Cond::Equal, if_null);
    t.mov(S32, RDX, class_of(object));
    let wanted = link_metadata(t, site, known);
    profile_class(t, site, RDX);
    subtype_check(t, RDX, wanted);
    wanted.address()
}

pub(super) fn check_cast<'a>(t: &mut impl Tier<'a>) {
    let (object, done) = (t.input(B, S32), t.new_label());
    let wanted = test_object(t, object, done);
    defer_if(t, Cond::NotEqual, Work::service_on(Service::ThrowClassCast, RDX.into(), Some(wanted)));
    t.bind(done);
}

pub(super) fn instance_of<'a>(t: &mut impl Tier<'a>) {
    let (object, done) = (t.input(B, S32), t.new_label());
    let result = t.output();
    t.zero(result);
    test_object(t, object, done);
    t.setcc(Cond::Equal, result);
    t.bind(done);
    t.define(result);
}
