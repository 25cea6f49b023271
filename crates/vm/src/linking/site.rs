//! Linking one instruction, when it first runs.

use std::sync::atomic::{AtomicU64, Ordering};

use dexel_abi::metadata::LINK_VOLATILE;
use dexel_bytecode::{Insn, Op, Type};
use dexel_classfile::access;

use super::{arrays, dynamic, pool, resolve, spin};
use crate::{Body, Class, Error, Field, Java, Method, Thread};

/// Gives the instruction's link, and stores it unless a class initializer has yet to end.
pub fn link(thread: &Thread, body: &'static Body, insn: &Insn) -> Java<u32> {
    let (method, index) = (body.method(), insn.c);
    let from = method.class();
    let (link, must_be_ready) = match insn.op {
        Op::InvokeDynamic | Op::InvokePolymorphic => return link_dynamic(thread, body, insn),
        Op::GetField | Op::PutField | Op::GetStatic | Op::PutStatic => {
            let field = pool::field(thread, from, index)?;
            check_field_use(thread, method, field, insn.op)?;
            (field_link(field), field.is_static().then(|| field.class()))
        }
        Op::New => {
            let class = pool::class(thread, from, index)?;
            if class.is(access::ABSTRACT | access::INTERFACE) {
                return thread.throw(Error::Instantiation, class.external_name());
            }
            if class.name.is("java/lang/Class") {
                return thread.throw(Error::IllegalAccess, class.external_name());
            }
            (class.id(), Some(class))
        }
        Op::NewArray if insn.ty != Type::Ref => (arrays::primitive_array(insn.ty).id(), None),
        Op::NewArray => (pool::class(thread, from, index)?.array_class(thread)?.id(), None),
        Op::NewMultiArray | Op::CheckCast | Op::InstanceOf => (pool::class(thread, from, index)?.id(), None),
        Op::InvokeStatic | Op::InvokeDirect | Op::InvokeSuper | Op::InvokeVirtual | Op::InvokeInterface => {
            let mut callee = pool::method(thread, from, index)?;
            resolve::check_static(thread, callee, insn.op == Op::InvokeStatic)?;
            if from.is_from_dex() {
                let named = pool::class(thread, from, from.pool().member_class(index).into())?;
                if let Some(error) = dex_call_error(insn.op, from, named, callee) {
                    let (op, from) = (insn.op.name(), from.external_name());
                    return thread.throw(error, format!("Method '{callee}' cannot be called with {op} from {from}"));
                }
            }
            if matches!(insn.op, Op::InvokeDirect | Op::InvokeSuper) {
                let named = pool::class(thread, from, from.pool().member(index).class_index.into())?;
                callee = resolve::select_special(Some(from), named, callee);
            }
            (callee.id(), callee.is_static().then(|| callee.class()))
        }
        _ => (pool::cell(thread, from, index)?, None),
    };
    if let Some(class) = must_be_ready {
        class.initialize(thread)?;
    }
    if must_be_ready.is_none_or(Class::is_initialized) {
        body.link_site(insn).link.store(link, Ordering::Release);
    }
    Ok(link)
}

/// The rules of DEX that the constants of an outline cannot express.
pub fn dex_call_error(op: Op, from: &'static Class, named: &'static Class, callee: &Method) -> Option<Error> {
    match op {
        Op::InvokeVirtual if named.is_interface() => Some(Error::IncompatibleClassChange),
        Op::InvokeDirect if callee.is_virtual() => Some(Error::IncompatibleClassChange),
        Op::InvokeSuper if !from.is_subtype_of(named) && named.is_interface() => Some(Error::IncompatibleClassChange),
        Op::InvokeSuper if !from.is_subtype_of(named) => Some(Error::NoSuchMethod),
        _ => None,
    }
}

pub fn field_link(field: &Field) -> u32 {
    let place = if field.is_static() { field.static_address() } else { field.offset };
    place | if field.is(access::VOLATILE) { LINK_VOLATILE } else { 0 }
}

/// Whether `user` may store into a field. Not a safepoint.
pub fn may_write(user: &Method, field: &Field) -> bool {
    // By mirror, which the old code of a redefined class shares with it.
    let is_own = || field.class().mirror().is_same(user.class().mirror());
    let is_initializer = if field.is_static() { user.is_class_initializer() } else { user.is_constructor() };
    !field.is(access::FINAL)
        || is_own() && (is_initializer || user.class().version().major < 53 || user.class().is_from_dex())
}

fn check_field_use(thread: &Thread, user: &Method, field: &Field, op: Op) -> Java<()> {
    let wants_static = matches!(op, Op::GetStatic | Op::PutStatic);
    let kind = if wants_static { "static" } else { "non-static" };
    let name = || format!("{}.{}", field.class().external_name(), field.name);
    if wants_static != field.is_static() {
        return thread.throw(Error::IncompatibleClassChange, format!("Expected {kind} field {}", name()));
    }
    if matches!(op, Op::PutField | Op::PutStatic) && !may_write(user, field) {
        let place = if field.class() == user.class() {
            let initializer = if wants_static { "<clinit>" } else { "<init>" };
            format!("method ({}) than the initializer method {initializer} ", user.name)
        } else {
            format!("class ({}) than the field's declaring class", user.class().external_name())
        };
        let message = format!("Update to {kind} final field {} attempted from a different {place}", name());
        return thread.throw(Error::IllegalAccess, message);
    }
    Ok(())
}

fn dynamic_site(body: &Body, insn: &Insn) -> &'static AtomicU64 {
    // SAFETY: a site is eight aligned bytes: the link, then the detail.
    unsafe { AtomicU64::from_ptr(body.site_address(insn) as *mut u64) }
}

fn site_word((method, appendix): dynamic::Target) -> u64 {
    u64::from(appendix) << 32 | u64::from(method.id())
}

/// Links a call site if that takes no bootstrap method, and leaves no trace of a failure.
pub(crate) fn link_by_spinning(thread: &Thread, body: &'static Body, insn: &Insn) {
    if let Some(target) = spin::link(thread, body.method().class(), insn.c) {
        let _ = dynamic_site(body, insn).compare_exchange(0, site_word(target), Ordering::AcqRel, Ordering::Acquire);
    }
}

/// The first thread to finish decides the site. A failure is kept in its detail word, with no link.
fn link_dynamic(thread: &Thread, body: &'static Body, insn: &Insn) -> Java<u32> {
    let (from, site) = (body.method().class(), dynamic_site(body, insn));
    let (mut stored, mut mine) = (site.load(Ordering::Acquire), 0);
    if stored == 0 {
        let link = if insn.op == Op::InvokeDynamic { dynamic::call_site } else { dynamic::polymorphic_call };
        mine = match link(thread, from, insn.c) {
            Ok(target) => site_word(target),
            Err(_) => u64::from(pool::failure_word(thread, from)?) << 32,
        };
        stored = site.compare_exchange(0, mine, Ordering::AcqRel, Ordering::Acquire).err().unwrap_or(mine);
    }
    pool::outcome(thread, (stored >> 32) as u32, (mine >> 32) as u32).map(|_| stored as u32)
}
