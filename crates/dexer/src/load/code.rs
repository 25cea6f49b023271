//! Gives decoded code the meanings that [`program`](crate::program) lists: interned operands, and lines.

use super::Pool;
use crate::job::Job;
use crate::program::NO_LINE;
use crate::{Error, Result};
use dexel_bytecode::{CATCH_ANY, CodeBuf, Insn, Op, PoolKind, Type};
use dexel_classfile::{CodeAttribute, Grammar};
use dexel_dexfile::model::Value;

pub fn intern_operands(job: &Job<'_>, pool: &mut Pool<'_>, code: &mut CodeBuf) -> Result<()> {
    if !job.options.is_release() {
        lock_saved_copies(code);
    }
    for insn in &mut code.insns {
        let index = insn.c as u16;
        insn.c = match (insn.pool_kind(), insn.op) {
            // A polymorphic call checks its own receiver on Android.
            (None, Op::NullCheck) => {
                *insn = Insn::new(Op::Nop, Type::Void, 0, 0, 0);
                continue;
            }
            (None, _) => continue,
            (Some(PoolKind::Class), _) => pool.class(index).0,
            (Some(PoolKind::Field), _) => pool.field(index).0,
            (Some(PoolKind::Method), Op::InvokeStatic | Op::InvokeDirect | Op::InvokeSuper) => {
                pool.undispatched_method(index)?.0
            }
            (Some(PoolKind::Method), _) => pool.method(index)?.0,
            (Some(PoolKind::Dynamic | PoolKind::CallSite), _) => pool.bootstrap(job, index, 0)?,
            (Some(PoolKind::String | PoolKind::MethodType | PoolKind::MethodHandle), _) => match pool.value(index)? {
                Value::String(id) => id.0,
                Value::MethodType(id) => id.0,
                Value::MethodHandle(id) => id.0,
                _ => return Err(Error::new("an instruction loads a constant of the wrong kind")),
            },
        };
    }
    for handler in code.handlers.iter_mut().filter(|handler| handler.class != CATCH_ANY) {
        handler.class = pool.class(handler.class as u16).0;
    }
    let grammar = Grammar::of_version(u16::MAX);
    code.locals.retain(|local| grammar.is_field_descriptor(pool.raw.utf8(local.descriptor)));
    for local in &mut code.locals {
        local.name = pool.string(local.name as u16).0;
        local.descriptor = pool.string(local.descriptor as u16).0;
        local.signature = local.signature.map(|index| pool.string(index as u16).0);
    }
    Ok(())
}

/// Compilers save an object for unlocking and then lock the original. ART wants the same register in both places.
fn lock_saved_copies(code: &mut CodeBuf) {
    for at in 1..code.insns.len() {
        let [save, lock] = [code.insns[at - 1], code.insns[at]];
        if lock.op == Op::MonitorEnter && save.op == Op::Move && save.b == lock.a && !is_target(code, at as u32) {
            code.insns[at].a = save.a;
        }
    }
}

fn is_target(code: &CodeBuf, position: u32) -> bool {
    code.insns.iter().flat_map(|insn| insn.targets(&code.code())).any(|target| target == position)
}

/// Replaces each offset by its line. `table` is room for the line table.
pub fn find_lines(pool: &Pool<'_>, attribute: &CodeAttribute<'_>, code: &mut CodeBuf, table: &mut Vec<(u32, u32)>) {
    table.clear();
    table.push((0, NO_LINE));
    attribute.line_numbers(pool.raw).for_each(|entry| table.push((entry.start.into(), entry.line.into())));
    table.sort_by_key(|entry| entry.0);
    let mut at = 0;
    for offset in &mut code.offsets {
        if *offset < table[at].0 {
            at = table.partition_point(|entry| entry.0 <= *offset) - 1;
        }
        while table.get(at + 1).is_some_and(|next| next.0 <= *offset) {
            at += 1;
        }
        *offset = table[at].1;
    }
}
