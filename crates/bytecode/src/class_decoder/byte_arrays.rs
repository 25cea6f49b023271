//! Tells `boolean` arrays from `byte` arrays, which share the JVM's load and store opcodes.
//!
//! The translator calls them all `byte`. If the method can get hold of a `boolean` array at all, this pass follows
//! the arrays of both kinds through the registers.

use dexel_classfile::{ConstantPool, Member, descriptor};

use crate::{Blocks, Code, CodeBuf, CodeError, Insn, Op, Type};

/// Twice the dimensions of an array of bytes, or one more than that for booleans.
type Shape = u16;
/// Null, or nothing yet.
const UNKNOWN: Shape = 0;
const OTHER: Shape = 1;
const BOOLEAN_ARRAY: Shape = 3;
const DIMENSION: Shape = 2;

/// Bounds the blocks times the registers.
const MAX_STATE: usize = 1 << 26;

#[inline]
pub(super) fn is_byte_or_boolean(class: &[u8]) -> bool {
    matches!(class, [b'[', .., b'B' | b'Z'])
}

fn shape_of(class: &[u8]) -> Shape {
    if !is_byte_or_boolean(class) {
        return OTHER;
    }
    descriptor::dimensions(class).min(255) as Shape * DIMENSION + Shape::from(class.ends_with(b"Z"))
}

fn is_boolean(shape: Shape) -> bool {
    shape >= BOOLEAN_ARRAY && shape % DIMENSION == 1
}

/// The shape that an instruction gives its register regardless of its operands.
fn declared_shape(pool: ConstantPool<'_>, insn: &Insn) -> Shape {
    match (insn.op, insn.ty) {
        (Op::Const, Type::Ref) => UNKNOWN,
        (Op::NewArray, Type::Byte) => shape_of(b"[B"),
        (Op::NewArray, Type::Boolean) => BOOLEAN_ARRAY,
        (Op::NewArray, Type::Ref) => match shape_of(pool.class_name(insn.c)) {
            OTHER => OTHER,
            element => element + DIMENSION,
        },
        (Op::NewMultiArray | Op::CheckCast, _) => shape_of(pool.class_name(insn.c)),
        (Op::GetField | Op::GetStatic | Op::ConstDynamic, Type::Ref) => shape_of(pool.name_and_type(insn.c).descriptor),
        (op, Type::Ref) if op.is_invoke() => match pool.name_and_type(insn.c).descriptor {
            method @ [.., b'B' | b'Z'] => shape_of(descriptor::return_type(method)),
            _ => OTHER,
        },
        _ => OTHER,
    }
}

fn step(pool: ConstantPool<'_>, insn: &Insn, shapes: &mut [Shape]) {
    let shape = match insn.op {
        Op::Move => shapes[insn.b as usize],
        Op::ArrayLoad => match shapes[insn.b as usize] {
            UNKNOWN => UNKNOWN,
            ..=BOOLEAN_ARRAY => OTHER,
            nested => nested - DIMENSION,
        },
        _ => declared_shape(pool, insn),
    };
    if let Some((register, _)) = insn.defined() {
        shapes[register as usize] = shape;
    } else if insn.op == Op::CheckCast && shape != OTHER {
        shapes[insn.b as usize] = shape;
    }
}

#[derive(Default, Debug)]
pub(super) struct Inference {
    blocks: Blocks,
    /// Each block's registers at its start.
    at_entry: Vec<Shape>,
    current: Vec<Shape>,
    reached: Vec<bool>,
    pending: Vec<bool>,
}

impl Inference {
    pub(super) fn find_boolean_accesses(
        &mut self,
        pool: ConstantPool<'_>,
        method: &Member<'_>,
        out: &mut CodeBuf,
    ) -> Result<(), CodeError> {
        self.current.clear();
        self.current.extend((!method.is_static()).then_some(OTHER));
        self.current.extend(descriptor::parameters(method.descriptor(pool)).map(shape_of));
        let declared = out.insns.iter().map(|insn| declared_shape(pool, insn));
        if !self.current.iter().copied().chain(declared).any(is_boolean) {
            return Ok(());
        }
        let width = out.register_count as usize;
        self.current.resize(width, UNKNOWN);
        self.blocks.compute(&out.code());
        if self.blocks.all().len() * width > MAX_STATE {
            return Err(CodeError { offset: 0, message: "Method has too many branches and variables" });
        }
        self.solve(pool, &out.code());
        for (block, shapes) in self.blocks.all().iter().zip(self.at_entry.chunks_mut(width)) {
            for insn in &mut out.insns[block.insns()] {
                if matches!((insn.op, insn.ty), (Op::ArrayLoad | Op::ArrayStore, Type::Byte))
                    && shapes[insn.b as usize] == BOOLEAN_ARRAY
                {
                    insn.ty = Type::Boolean;
                }
                step(pool, insn, shapes);
            }
        }
        Ok(())
    }

    fn solve(&mut self, pool: ConstantPool<'_>, code: &Code<'_>) {
        let Inference { blocks, at_entry, current, reached, pending } = self;
        let (count, width) = (blocks.all().len(), current.len());
        at_entry.clone_from(current);
        at_entry.resize(count * width, UNKNOWN);
        reached.clear();
        reached.resize(count, false);
        reached[0] = true;
        pending.clone_from(reached);
        while pending.contains(&true) {
            for (number, block) in (0..).zip(blocks.all()) {
                if !std::mem::take(&mut pending[number as usize]) {
                    continue;
                }
                current.copy_from_slice(&at_entry[number as usize * width..][..width]);
                let mut flow_to = |next: u32, shapes: &[Shape]| {
                    let next = next as usize;
                    pending[next] |= join(&mut at_entry[next * width..][..width], shapes) | !reached[next];
                    reached[next] = true;
                };
                for insn in &code.insns[block.insns()] {
                    if insn.can_throw() {
                        blocks.handler_blocks(code, number).for_each(|handler| flow_to(handler, current));
                    }
                    step(pool, insn, current);
                }
                blocks.successors(number).iter().for_each(|&next| flow_to(next, current));
            }
        }
    }
}

/// Gives whether `shapes` changed.
fn join(shapes: &mut [Shape], incoming: &[Shape]) -> bool {
    shapes.iter_mut().zip(incoming).fold(false, |changed, (shape, &incoming)| {
        let before = *shape;
        if incoming != UNKNOWN && incoming != before {
            *shape = if before == UNKNOWN { incoming } else { OTHER };
        }
        changed | (*shape != before)
    })
}
