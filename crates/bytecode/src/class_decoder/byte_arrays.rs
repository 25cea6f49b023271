//! Tells `boolean` arrays from `byte` arrays, which share the JVM's load and store opcodes.
//!
//! The translator calls them all `byte`. If the method can get hold of a `boolean` array at all, this pass follows
//! the arrays of both kinds through the registers.

use dexel_classfile::{ConstantPool, Member, descriptor};

use crate::forward::{Forward, Transfer};
use crate::shape::Shape;
use crate::{CodeBuf, CodeError, Insn, Op, Type};

#[inline]
pub(super) fn is_byte_or_boolean(class: &[u8]) -> bool {
    matches!(class, [b'[', .., b'B' | b'Z'])
}

/// Only arrays of bytes and of booleans are told from other values.
fn shape_of(class: &[u8]) -> Shape {
    if is_byte_or_boolean(class) { Shape::described(class) } else { Shape::Unusable }
}

/// The shape that an instruction gives its register regardless of its operands.
fn declared_shape(pool: ConstantPool<'_>, insn: &Insn) -> Shape {
    match (insn.op, insn.ty) {
        (Op::Const, Type::Ref) => Shape::Null,
        (Op::NewArray, Type::Byte | Type::Boolean) => Shape::Of { dimensions: 1, element: insn.ty },
        (Op::NewArray, Type::Ref) => match shape_of(pool.class_name(insn.c)) {
            Shape::Of { dimensions, element } => Shape::Of { dimensions: dimensions.saturating_add(1), element },
            other => other,
        },
        (Op::NewMultiArray | Op::CheckCast, _) => shape_of(pool.class_name(insn.c)),
        (Op::GetField | Op::GetStatic | Op::ConstDynamic, Type::Ref) => shape_of(pool.name_and_type(insn.c).descriptor),
        (op, Type::Ref) if op.is_invoke() => match pool.name_and_type(insn.c).descriptor {
            method @ [.., b'B' | b'Z'] => shape_of(descriptor::return_type(method)),
            _ => Shape::Unusable,
        },
        _ => Shape::Unusable,
    }
}

fn apply(pool: ConstantPool<'_>, insn: &Insn, registers: &mut [Shape]) {
    let shape = match insn.op {
        Op::Move => registers[insn.b as usize],
        Op::ArrayLoad => registers[insn.b as usize].component(),
        _ => declared_shape(pool, insn),
    };
    if let Some((register, _)) = insn.defined() {
        registers[register as usize] = shape;
    } else if insn.op == Op::CheckCast && shape != Shape::Unusable {
        registers[insn.b as usize] = shape;
    }
}

struct Arrays<'a> {
    pool: ConstantPool<'a>,
    insns: &'a [Insn],
}

impl Transfer for Arrays<'_> {
    type Value = Shape;
    type Error = CodeError;

    fn step(&mut self, index: usize, registers: &mut [Shape]) -> Result<(), CodeError> {
        apply(self.pool, &self.insns[index], registers);
        Ok(())
    }

    fn join(&mut self, known: Shape, incoming: Shape) -> Shape {
        known.join(incoming)
    }
}

pub(super) fn find_boolean_accesses(
    pool: ConstantPool<'_>,
    method: &Member<'_>,
    flow: &mut Forward<Shape>,
    out: &mut CodeBuf,
) -> Result<(), CodeError> {
    flow.registers.clear();
    flow.registers.extend((!method.is_static()).then_some(Shape::Unusable));
    flow.registers.extend(descriptor::parameters(method.descriptor(pool)).map(shape_of));
    let mut sources = flow.registers.iter().copied().chain(out.insns.iter().map(|insn| declared_shape(pool, insn)));
    if !sources.any(|shape| matches!(shape, Shape::Of { element: Type::Boolean, .. })) {
        return Ok(());
    }
    flow.registers.resize(out.register_count as usize, Shape::Unusable);
    flow.solve(&out.code(), &mut Arrays { pool, insns: &out.insns })?;
    for (block, registers) in flow.reached_blocks() {
        for insn in &mut out.insns[block.insns()] {
            if matches!((insn.op, insn.ty), (Op::ArrayLoad | Op::ArrayStore, Type::Byte))
                && registers[insn.b as usize].component_type() == Some(Type::Boolean)
            {
                insn.ty = Type::Boolean;
            }
            apply(pool, insn, registers);
        }
    }
    Ok(())
}
