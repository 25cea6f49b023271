//! Moves the constants that a class initializer stores first into the fields' static values.

use crate::backend::CLASS_INITIALIZER;
use crate::job::Job;
use dexel_bytecode::{CodeBuf, Insn, Op, Type};
use dexel_dexfile::access;
use dexel_dexfile::model::{Class, FieldId, StringId, Value};
use hashbrown::{HashMap, HashSet};

#[derive(Clone, Copy)]
enum Known {
    Bits(i64),
    String(StringId),
}

/// Walks the initializer for as long as it is straight code that runs no other, so nothing can see a field early.
pub(crate) fn extract(job: &Job<'_>, class: &mut Class<CodeBuf>) {
    let Some(position) = class.methods.iter().position(|method| method.access & CLASS_INITIALIZER == CLASS_INITIALIZER)
    else {
        return;
    };
    let Some(code) = class.methods[position].code.as_mut().filter(|code| code.handlers.is_empty()) else { return };
    let statics = class.fields.iter().enumerate().filter(|(_, field)| field.access & access::STATIC != 0);
    let own: HashMap<FieldId, usize> = statics.map(|(position, field)| (field.id, position)).collect();
    let (mut registers, mut touched) = (vec![None; code.register_count as usize], HashSet::new());
    let mut has_effects = false;
    for insn in &mut code.insns {
        let mut result = None;
        match insn.op {
            Op::Nop => {}
            Op::Const => result = Some(Known::Bits(i64::from(insn.b) | i64::from(insn.c) << 32)),
            Op::ConstString => result = Some(Known::String(StringId(insn.c))),
            Op::Move => result = registers[insn.b as usize],
            Op::NewArray | Op::ArrayStore | Op::ConstClass => has_effects = true,
            Op::GetStatic | Op::PutStatic => {
                let Some(&field) = own.get(&FieldId(insn.c)) else { return };
                let ty = job.items.field(FieldId(insn.c)).ty;
                let value = match registers[insn.a as usize]
                    .filter(|_| insn.op == Op::PutStatic && !touched.contains(&field))
                {
                    Some(Known::Bits(bits)) => Some(Value::from_bits(job.items.descriptor(ty)[0], bits)),
                    Some(Known::String(text)) if ty == job.names.string => Some(Value::String(text)),
                    _ => None,
                };
                if value.is_some() {
                    class.fields[field].value = value;
                    *insn = Insn::new(Op::Nop, Type::Void, 0, 0, 0);
                } else {
                    touched.insert(field);
                    has_effects = true;
                }
            }
            Op::Return if !has_effects => return drop(class.methods.remove(position)),
            _ => return,
        }
        if let Some((register, _)) = insn.defined() {
            registers[register as usize] = result;
        }
    }
}
