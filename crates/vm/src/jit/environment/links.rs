//! What instructions are linked to, or will be if they run.

use std::sync::atomic::Ordering;

use dexel_bytecode::{Insn, Op, Type};
use dexel_classfile::access as flags;

use crate::image::needs;
use crate::linking::{access, arrays, lookup, pool, resolve, site};
use crate::{Body, Class, Field, Loader, Method, Symbol};

#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The address of a class, field, method or cell.
    pub target: u32,
    /// The address of a cell, or zero.
    pub appendix: u32,
}

pub(super) fn stored(body: &'static Body, insn: &Insn) -> Option<Link> {
    let site = body.link_site(insn);
    let link = Some(site.link.load(Ordering::Acquire)).filter(|&link| link != 0)?;
    Some(match insn.op {
        Op::GetField | Op::PutField | Op::GetStatic | Op::PutStatic => {
            Link { target: pool::peek(body.method().class(), insn.c)?, appendix: 0 }
        }
        Op::InvokeDynamic | Op::InvokePolymorphic => {
            Link { target: link, appendix: site.detail.load(Ordering::Relaxed) }
        }
        _ => Link { target: link, appendix: 0 },
    })
}

/// Whether the constant that an instruction names has been resolved.
pub(super) fn is_resolved(body: &Body, index: u32) -> bool {
    let insn = &body.code().insns[index as usize];
    insn.pool_kind().is_some() && pool::peek(body.method().class(), insn.c).is_some()
}

/// The link that an instruction is sure to get, with no error and no class loaded.
pub(super) fn predicted(body: &'static Body, insn: &Insn) -> Option<Link> {
    let (from, index) = (body.method().class(), insn.c);
    let target = match insn.op {
        Op::InvokeDynamic | Op::InvokePolymorphic => return None,
        Op::GetField | Op::PutField | Op::GetStatic | Op::PutStatic => {
            let field = field(from, index)?;
            let is_right_kind = field.is_static() == matches!(insn.op, Op::GetStatic | Op::PutStatic);
            let is_allowed = matches!(insn.op, Op::GetField | Op::GetStatic) || site::may_write(body.method(), field);
            (is_right_kind && is_allowed).then(|| field.id())?
        }
        Op::New => class(from, index)
            .filter(|class| !class.is(flags::ABSTRACT | flags::INTERFACE) && !class.name.is("java/lang/Class"))?
            .id(),
        Op::NewArray if insn.ty != Type::Ref => arrays::primitive_array(insn.ty).id(),
        Op::NewArray => class(from, index)?.existing_array_class()?.id(),
        Op::NewMultiArray | Op::CheckCast | Op::InstanceOf => class(from, index)?.id(),
        Op::ConstClass => class(from, index)?.mirror_cell(),
        op if op.is_invoke() => {
            let callee = method(from, index).filter(|callee| callee.is_static() == (op == Op::InvokeStatic))?;
            if from.is_from_dex()
                && site::dex_call_error(op, from, class(from, from.pool().member_class(index).into())?, callee)
                    .is_some()
            {
                return None;
            }
            if matches!(op, Op::InvokeDirect | Op::InvokeSuper) {
                let named = class(from, from.pool().member(index).class_index.into())?;
                resolve::select_special(Some(from), named, callee).id()
            } else {
                callee.id()
            }
        }
        _ => pool::peek(from, index)?,
    };
    Some(Link { target, appendix: 0 })
}

/// The class that a name means in code of `from`, if that is settled.
pub(super) fn loaded(from: &'static Class, name: &[u8]) -> Option<&'static Class> {
    let class = from.loader().peek(name).or_else(|| is_of_the_platform(name).then(|| Loader::boot().peek(name))?);
    class.inspect(|&class| crate::jit::precompiled::note_named(class)).inspect(|class| needs::note_name(from, class))
}

/// Whether only the JDK can define the classes that a name or descriptor mentions.
fn is_of_the_platform(text: &[u8]) -> bool {
    if !text.ends_with(b";") && !matches!(text, [b'(' | b'[', ..]) {
        return text.starts_with(b"java/");
    }
    let mut names = text.split(|&byte| byte == b';');
    names.all(|part| part.iter().position(|&byte| byte == b'L').is_none_or(|at| part[at + 1..].starts_with(b"java/")))
}

pub(super) fn class(from: &'static Class, index: u32) -> Option<&'static Class> {
    let find = || loaded(from, from.pool().class_name(index)).filter(|class| access::can_access_class(from, class));
    pool::peek(from, index).map(Class::from_id).or_else(|| pool::is_unresolved(from, index).then(find)?)
}

/// The class, name and descriptor of a member that nothing has tried to resolve.
fn named(from: &'static Class, index: u32) -> Option<resolve::Named> {
    let member = pool::is_unresolved(from, index).then(|| from.pool().member(index))?;
    let class = class(from, member.class_index.into())?;
    Some(resolve::Named { class, name: Symbol::find(member.name)?, descriptor: Symbol::find(member.descriptor)? })
}

/// Whether a use passes the access checks and needs no loader constraint.
fn is_usable(from: &'static Class, named: resolve::Named, owner: &'static Class, member_flags: u16) -> bool {
    access::can_access_member(from, named.class, owner, member_flags)
        && (from.loader() == owner.loader()
            || named.descriptor.bytes().len() == 1
            || is_of_the_platform(named.descriptor.bytes()))
}

fn field(from: &'static Class, index: u32) -> Option<&'static Field> {
    pool::peek(from, index).map(Field::from_id).or_else(|| {
        let named = named(from, index)?;
        let field = lookup::field(named.class, named.name, named.descriptor)?;
        is_usable(from, named, field.class(), field.access).then_some(field)
    })
}

fn method(from: &'static Class, index: u32) -> Option<&'static Method> {
    pool::peek(from, index).map(Method::from_id).or_else(|| {
        let named = named(from, index)?;
        let method = lookup::method(named.class, named.name, named.descriptor)?;
        let is_right_kind = named.class.is_interface() == pool::claims_interface(from, index, named.class);
        (is_right_kind && is_usable(from, named, method.class(), method.access)).then_some(method)
    })
}
