//! Templates for invokes.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

use dexel_abi::metadata::{DISPATCH_DIRECT, DISPATCH_LOOKUP, LinkSite, MethodHeader};

use super::types::profile_class;
use super::{Linked, Tier, Work, count, link_metadata};
use crate::x64::asm::*;
use crate::x64::sequences::{METHOD, class_of};

const DETAIL: usize = offset_of!(LinkSite, detail);

fn link_method<'a>(t: &mut impl Tier<'a>) -> (Mem, Linked<'a, MethodHeader>) {
    let (site, known) = (t.site(), t.known_method());
    (site, link_metadata(t, site, known))
}

pub(super) fn undispatched<'a>(t: &mut impl Tier<'a>, has_receiver: bool) {
    let (site, method) = link_method(t);
    count(t, site, DETAIL);
    if has_receiver {
        t.check_receiver();
    }
    t.mov_value(METHOD, method.address());
    t.call_method(false);
}

pub(super) fn dispatched<'a>(t: &mut impl Tier<'a>) {
    let (site, method) = link_method(t);
    count(t, site, DETAIL);
    let dispatch = match method {
        Linked::Known(_, header) => Some(header.dispatch.load(Relaxed)),
        Linked::Loaded => None,
    };
    if dispatch == Some(DISPATCH_DIRECT) {
        t.check_receiver();
        t.mov_value(METHOD, method.address());
        return t.call_method(false);
    }
    let receiver = t.receiver();
    t.mov(S32, RDX, class_of(receiver));
    profile_class(t, site, RDX);
    match dispatch {
        Some(DISPATCH_LOOKUP) => {
            let miss = t.new_label();
            let selected = t.probe_lookup_table(RDX, method.address(), RAX, RCX, miss);
            t.mov(S32, METHOD, selected);
            t.defer(miss, Work::LookUpMethod { class: RDX, method: method.address() });
        }
        Some(vtable_offset) => t.mov(S32, METHOD, Mem::base(RDX, vtable_offset)),
        None => {
            let stubs = t.stubs();
            t.select_method(stubs, RDX);
        }
    }
    t.call_method(false);
}

pub(super) fn with_appendix<'a>(t: &mut impl Tier<'a>) {
    let (site, method) = link_method(t);
    let loaded = t.new_label();
    t.mov_value(METHOD, method.address());
    t.mov(S32, R11, site.offset(DETAIL as i32));
    t.test(S32, R11, R11);
    t.jcc_short(Cond::Equal, loaded);
    t.mov(S32, R11, Mem::base(R11, 0));
    t.bind(loaded);
    t.call_method(true);
}
