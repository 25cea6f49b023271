//! Follows what each DEX register holds, to settle the open types and to reject misuse.

use super::translate::suits;
use super::{Draft, Flaw, Note, Step, require};
use crate::forward::{Forward, Transfer};
use crate::shape::Shape;
use crate::{Code, CodeError, Insn, Op, Type};

const NOT_AN_ARRAY: &str = "a register is used as an array of a type that it is not";

pub(super) fn settle(draft: &mut Draft, shapes: &mut Forward<Shape>) -> Result<(), CodeError> {
    shapes.registers.clear();
    shapes.registers.resize(draft.code.register_count as usize, Shape::Unusable);
    draft.parameters.iter().for_each(|&(register, shape)| shapes.registers[register as usize] = shape);
    let code = draft.code.code();
    shapes.solve(&code, &mut Kinds { code, draft })?;
    for (block, registers) in shapes.reached_blocks() {
        for index in block.insns() {
            let (insn, note) = (&mut draft.code.insns[index], &mut draft.notes[index]);
            if *note == Note::Open {
                // The same shapes have been through this before, so it cannot fail.
                (insn.ty, *note) = resolve(insn, registers).unwrap_or((insn.ty, *note));
            }
            apply(insn, *note, registers);
        }
    }
    Ok(())
}

struct Kinds<'a> {
    code: Code<'a>,
    draft: &'a Draft,
}

impl Kinds<'_> {
    #[inline]
    fn check(&self, index: usize, registers: &mut [Shape]) -> Step {
        let (mut insn, mut note) = (self.code.insns[index], self.draft.notes[index]);
        match note {
            Note::Open => (insn.ty, note) = resolve(&insn, registers)?,
            Note::Trap(trap) => return Err(Flaw(self.draft.traps[trap as usize])),
            _ => {}
        }
        if insn.op != Op::Move {
            let mut all_fit = true;
            insn.for_each_use(&self.code, |register, ty| all_fit &= registers[register as usize].fits(ty));
            require(all_fit, "a register is read as a type that it does not hold")?;
        }
        let is_cut = insn.defined().is_some_and(|(low, ty)| ty.is_wide() && low + 1 == self.code.variable_count);
        require(!is_cut, "wide register index out of range")?;
        apply(&insn, note, registers);
        Ok(())
    }
}

impl Transfer for Kinds<'_> {
    type Value = Shape;
    type Error = CodeError;

    #[inline]
    fn step(&mut self, index: usize, registers: &mut [Shape]) -> Result<(), CodeError> {
        self.check(index, registers).map_err(|Flaw(message)| CodeError { offset: self.code.offsets[index], message })
    }

    fn join(&mut self, known: Shape, incoming: Shape) -> Shape {
        known.join(incoming)
    }

    fn narrow(&mut self, index: usize, value: Shape) -> Result<Shape, CodeError> {
        Ok(match self.draft.notes[index] {
            Note::Declares(tested) if value.fits(Type::Ref) && value.join(tested) != tested => tested,
            _ => value,
        })
    }
}

/// The type of an open instruction, and what is then to be noted of it.
fn resolve(insn: &Insn, registers: &[Shape]) -> Step<(Type, Note)> {
    let shape = |register: u32| registers[register as usize];
    let ty = match insn.op {
        Op::Move => {
            let source = shape(insn.b);
            let is_legal = source.ty().map_or(source.fits(insn.ty), |ty| suits(insn.ty, ty));
            require(is_legal || source == Shape::Unusable, "a move does not suit the register that it copies")?;
            return Ok(source.ty().map_or((insn.ty, Note::Constant(source, 0)), |ty| (ty, Note::Declares(source))));
        }
        Op::ArrayLength => {
            require(shape(insn.b).is_null() || shape(insn.b).component_type().is_some(), NOT_AN_ARRAY)?;
            insn.ty
        }
        Op::FillArray if shape(insn.a).is_null() => insn.ty,
        Op::FillArray => {
            let fits = |ty: &Type| !matches!(ty, Type::Ref | Type::Void) && ty.size_shift() == insn.ty.size_shift();
            shape(insn.a).component_type().filter(fits).ok_or(Flaw(NOT_AN_ARRAY))?
        }
        // The access throws, so whatever follows may take its result for any type of the right width.
        Op::ArrayLoad if shape(insn.b).is_null() => {
            let note = match insn.ty {
                Type::Ref => Note::Declares(Shape::Null),
                Type::Int => Note::Constant(Shape::Narrow, 0),
                Type::Long => Note::Constant(Shape::Wide, 0),
                _ => Note::Typed,
            };
            return Ok((insn.ty, note));
        }
        Op::ArrayStore if shape(insn.b).is_null() => {
            shape(insn.a).ty().filter(|&ty| suits(insn.ty, ty)).unwrap_or(insn.ty)
        }
        Op::ArrayLoad | Op::ArrayStore => {
            let ty = shape(insn.b).component_type().filter(|&ty| suits(insn.ty, ty)).ok_or(Flaw(NOT_AN_ARRAY))?;
            return Ok((ty, Note::Declares(shape(insn.b).component())));
        }
        Op::IfEq | Op::IfNe if shape(insn.b).ty() == Some(Type::Ref) => Type::Ref,
        _ if shape(insn.a).ty() == Some(Type::Ref) => Type::Ref,
        _ => Type::Int,
    };
    Ok((ty, Note::Typed))
}

/// Records the result of an instruction whose type is settled.
#[inline]
fn apply(insn: &Insn, note: Note, registers: &mut [Shape]) {
    let Some((register, ty)) = insn.defined() else {
        if let (Op::CheckCast, Note::Declares(shape)) = (insn.op, note) {
            registers[insn.b as usize] = shape;
        }
        return;
    };
    let register = register as usize;
    registers[register] = match note {
        Note::Declares(shape) | Note::Constant(shape, _) if insn.op != Op::InstanceOf => shape,
        _ => Shape::of(ty),
    };
    // A wide value is known by its low register alone, and is lost when its high one is written.
    if ty.is_wide() {
        registers[register + 1] = Shape::Unusable;
    }
    if let Some(below) = register.checked_sub(1).map(|below| &mut registers[below])
        && (below.fits(Type::Long) || below.fits(Type::Double))
    {
        *below = Shape::Unusable;
    }
}
