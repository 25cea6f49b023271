//! A method's code.
//!
//! Every value, `long` and `double` too, takes one register. The arguments arrive in registers `0..parameters.len()`,
//! the receiver first. Code never runs off its end.

use crate::{Insn, Type};

/// In place of a handler's class: it catches everything.
pub const CATCH_ANY: u32 = u32::MAX;

/// Instructions `start..end` go to `target` when they throw an instance of the pool's `class`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub class: u32,
}

/// A source variable that `register` holds during instructions `start..end`. The names are pool indexes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LocalRange {
    pub start: u32,
    pub end: u32,
    pub register: u32,
    pub name: u32,
    pub descriptor: u32,
    pub signature: Option<u32>,
}

/// One word of an argument list: a register above four bits of type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Argument(pub u32);

impl Argument {
    pub const REGISTER_SHIFT: u32 = 4;

    pub const fn new(register: u32, ty: Type) -> Argument {
        Argument(register << Self::REGISTER_SHIFT | ty as u32)
    }

    pub const fn register(self) -> u32 {
        self.0 >> Self::REGISTER_SHIFT
    }

    pub const fn ty(self) -> Type {
        Type::ALL[(self.0 & 15) as usize]
    }
}

/// A switch's cases. In `extra`: the count, the keys in rising signed order, then their targets.
#[derive(Clone, Copy, Debug)]
pub struct SwitchTable<'a> {
    pub keys: &'a [u32],
    pub targets: &'a [u32],
}

/// A view of a method's code, wherever it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    pub insns: &'a [Insn],
    /// Argument lists (a count, then [`Argument`]s), switch tables and array data.
    pub extra: &'a [u32],
    /// In the order in which they are tried.
    pub handlers: &'a [Handler],
    /// Each instruction's offset in the original code.
    pub offsets: &'a [u32],
    /// The types of the arguments, the receiver included.
    pub parameters: &'a [Type],
    pub register_count: u32,
    /// Registers below this are the source's variables; the rest are temporaries.
    pub variable_count: u32,
}

impl<'a> Code<'a> {
    /// The argument list at `index` in `extra`.
    pub fn arguments(&self, index: u32) -> impl ExactSizeIterator<Item = Argument> + Clone + use<'a> {
        let (count, words) = self.counted(index);
        words[..count].iter().map(|&word| Argument(word))
    }

    pub fn switch_table(&self, index: u32) -> SwitchTable<'a> {
        let (count, words) = self.counted(index);
        SwitchTable { keys: &words[..count], targets: &words[count..2 * count] }
    }

    /// The count at `index` in `extra`, and all the words after it.
    pub fn counted(&self, index: u32) -> (usize, &'a [u32]) {
        (self.extra[index as usize] as usize, &self.extra[index as usize + 1..])
    }
}

/// Code as a decoder writes it. Reuse one to decode many methods without allocating.
#[derive(Clone, Default, Debug)]
pub struct CodeBuf {
    pub insns: Vec<Insn>,
    pub extra: Vec<u32>,
    pub handlers: Vec<Handler>,
    pub offsets: Vec<u32>,
    pub parameters: Vec<Type>,
    pub register_count: u32,
    pub variable_count: u32,
    /// Filled only when the decoder is asked for debug information.
    pub locals: Vec<LocalRange>,
}

impl CodeBuf {
    pub fn code(&self) -> Code<'_> {
        Code {
            insns: &self.insns,
            extra: &self.extra,
            handlers: &self.handlers,
            offsets: &self.offsets,
            parameters: &self.parameters,
            register_count: self.register_count,
            variable_count: self.variable_count,
        }
    }
}

/// Code that cannot be decoded. To Java it is a `VerifyError`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message} at offset {offset}")]
pub struct CodeError {
    /// In the original code.
    pub offset: u32,
    pub message: &'static str,
}
