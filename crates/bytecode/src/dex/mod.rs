//! Turns DEX code into register bytecode.
//!
//! DEX does not say whether a constant, a move, an array access or a comparison is of an `int`, a `float` or a
//! reference. So the code is first translated with those types left open ([`translate`]). Then what each register
//! holds is followed forwards, which settles most of them and rejects code that misuses a register ([`kinds`]), and
//! how it will be read is followed backwards, which settles the constants ([`demand`]). Last, the registers are
//! renumbered and the unreachable code is dropped ([`assemble`]).

mod assemble;
mod calls;
mod constant;
mod demand;
mod kinds;
mod layout;
mod listing;
mod translate;

use dexel_dexfile::read::{DebugEvent, EncodedMethod};
use dexel_dexfile::{DexFile, Error};

use crate::forward::Forward;
use crate::shape::Shape;
use crate::{Code, CodeBuf, CodeError, Type};
pub use constant::DexConstant;
pub use listing::disassemble;

/// Reuse one to decode many methods without allocating.
#[derive(Default, Debug)]
pub struct DexDecoder {
    layout: layout::Layout,
    draft: Draft,
    shapes: Forward<Shape>,
    demand: demand::Demand,
    assembly: assemble::Assembly,
}

/// Code that still has the DEX method's registers, followed by a gap and then the temporaries.
#[derive(Default, Debug)]
struct Draft {
    code: CodeBuf,
    /// By instruction.
    notes: Vec<Note>,
    /// The register and shape of each parameter.
    parameters: Vec<(u32, Shape)>,
    /// Most flaws count only in code that can be reached.
    traps: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Note {
    /// The instruction's type says all.
    Typed,
    /// The shape of its result, or of the class that it tests for.
    Declares(Shape),
    /// Its type gives only the width, until [`kinds`] settles it.
    Open,
    /// It gives a constant of this shape, which is made once for each type that it is read as.
    Constant(Shape, Types),
    /// Reaching it is the error with this index in `traps`.
    Trap(u32),
}

/// Bit `n` stands for the [`Type`] numbered `n`.
type Types = u8;

fn types_in(set: Types) -> impl Iterator<Item = Type> {
    Type::ALL[..=Type::Ref as usize].iter().copied().filter(move |&ty| set >> ty as u8 & 1 != 0)
}

/// The message of a [`CodeError`] at the current instruction.
struct Flaw(&'static str);

type Step<T = ()> = Result<T, Flaw>;

impl From<Error> for Flaw {
    fn from(error: Error) -> Flaw {
        Flaw(match error {
            Error::Malformed(message) => message,
            Error::Index { .. } => "an index is out of range",
            _ => "the DEX file is damaged",
        })
    }
}

#[inline]
fn require(condition: bool, message: &'static str) -> Step {
    if condition { Ok(()) } else { Err(Flaw(message)) }
}

/// The registers that debug information ever names as local variables, sorted.
fn named_registers(dex: &DexFile<'_>, method: &EncodedMethod) -> Vec<u32> {
    let debug = method.code_offset.and_then(|offset| dex.debug_info(&dex.code(offset).ok()?).ok()?);
    let named = debug.iter().flat_map(|debug| &debug.events).filter_map(|(_, event)| match *event {
        DebugEvent::StartLocal { register, .. } => Some(register),
        _ => None,
    });
    let mut named: Vec<u32> = named.collect();
    named.sort_unstable();
    named
}

impl DexDecoder {
    /// Replaces `out` with the code of `method`. Offsets are in code units, a handler's class is a type index, and
    /// [`DexConstant::of`] gives the meaning of a pool operand.
    ///
    /// Code that decodes uses every primitive and array as it should; [`verify_dex_class`](crate::verify_dex_class)
    /// checks the classes.
    pub fn decode(&mut self, dex: &DexFile<'_>, method: &EncodedMethod, out: &mut CodeBuf) -> Result<(), CodeError> {
        translate::translate(dex, method, &mut self.layout, &mut self.draft)?;
        kinds::settle(&mut self.draft, &mut self.shapes)?;
        self.demand.settle(&mut self.draft, &self.shapes);
        self.assembly.assemble(&self.draft, &self.shapes, &named_registers(dex, method), out);
        Ok(())
    }

    /// Goes only as far as verification needs. The code keeps the DEX registers and what cannot be reached, and a zero
    /// is always null. Also gives the register of each parameter.
    pub(crate) fn sketch(
        &mut self,
        dex: &DexFile<'_>,
        method: &EncodedMethod,
    ) -> Result<(Code<'_>, impl Iterator<Item = u32> + Clone), CodeError> {
        translate::translate(dex, method, &mut self.layout, &mut self.draft)?;
        kinds::settle(&mut self.draft, &mut self.shapes)?;
        for (insn, note) in self.draft.code.insns.iter_mut().zip(&self.draft.notes) {
            if let Note::Constant(Shape::Zero, _) = note {
                insn.ty = Type::Ref;
            }
        }
        Ok((self.draft.code.code(), self.draft.parameters.iter().map(|&(register, _)| register)))
    }

    /// The DEX register that a register of the last decoded code stands for, unless it is a temporary.
    pub fn dex_register_of(&self, register: u32) -> Option<u32> {
        self.assembly.origin_of(register).filter(|&origin| origin < self.draft.code.variable_count)
    }
}
