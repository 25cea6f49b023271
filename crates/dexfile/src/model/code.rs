//! Encoded code that still lacks its indexes. Addresses count code units.

use super::{StringId, TypeId};
use crate::{Format, IndexKind, Instruction};
use smallvec::SmallVec;

#[derive(Clone, Default, Debug)]
pub struct Code {
    pub registers: u16,
    pub ins: u16,
    pub outs: u16,
    pub units: Box<[u16]>,
    /// In rising order of address.
    pub references: Box<[Reference]>,
    /// In rising order, without overlap.
    pub tries: Box<[Try]>,
    /// Each address where a line starts, and the line, in rising order of address.
    pub lines: Box<[(u32, u32)]>,
    pub locals: Option<Box<Locals>>,
}

/// A code unit that the writer fills with the index of the item `id`.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub address: u32,
    pub kind: IndexKind,
    pub id: u32,
}

impl Reference {
    /// Appends those of an instruction at `address`, whose indexes are ids.
    pub(super) fn note(instruction: &Instruction, address: u32, references: &mut Vec<Reference>) {
        let kind = instruction.opcode.index_kind();
        if kind != IndexKind::None {
            references.push(Reference { address: address + 1, kind, id: instruction.index });
            if matches!(instruction.opcode.format(), Format::F45cc | Format::F4rcc) {
                references.push(Reference {
                    address: address + 3,
                    kind: IndexKind::Proto,
                    id: instruction.literal as u32,
                });
            }
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Try {
    pub start: u32,
    pub end: u32,
    /// In the order in which they are tried. Only the last may catch everything.
    pub catches: SmallVec<[Catch; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Catch {
    /// None catches everything.
    pub ty: Option<TypeId>,
    pub address: u32,
}

/// What only a debugger reads.
#[derive(Clone, Default, Debug)]
pub struct Locals {
    /// Without the receiver.
    pub parameter_names: Vec<Option<StringId>>,
    /// Each with its address, in rising order.
    pub events: Vec<(u32, LocalEvent)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LocalEvent {
    Start {
        register: u32,
        name: Option<StringId>,
        ty: Option<TypeId>,
        signature: Option<StringId>,
    },
    End(u32),
    /// The register holds again the variable that it held last.
    Restart(u32),
    PrologueEnd,
    EpilogueBegin,
    File(Option<StringId>),
}
