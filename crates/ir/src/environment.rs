//! All that the optimizer may learn of the world outside the method.

use dexel_bytecode::{Code, Insn};

use crate::{Access, Reason, Site};

pub type ClassId = u32;
pub type MethodId = u32;
pub type BodyId = u32;
pub type FieldId = u32;
/// Equal ids mean the same object, and different ids different objects.
pub type ObjectId = u32;

/// In place of a class that is not known.
pub const NO_CLASS: ClassId = u32::MAX;

/// A method's code. The id names it in sites and frame states.
#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    pub id: BodyId,
    pub method: MethodId,
    pub code: Code<'a>,
    /// Argument zero is `this`.
    pub has_receiver: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant {
    /// A primitive's bits, or zero for null.
    Bits(i64),
    Object(ObjectId),
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its id must be the same through whichever class the field is named.
    pub access: Access,
    /// The class to initialize before a static access, or [`NO_CLASS`] if that is done.
    pub uninitialized: ClassId,
    /// A class that all of its values are instances of, or [`NO_CLASS`].
    pub class: ClassId,
    /// It is `@Stable`: a value other than zero is final, as are the elements of its arrays.
    pub stable: bool,
}

impl Field {
    /// A field of which only the access is known.
    pub fn plain(access: Access) -> Field {
        Field { access, uninitialized: NO_CLASS, class: NO_CLASS, stable: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Debugging<'a> {
    /// For each register: it is not renamed, but read and written by nodes. A pinned parameter has no node.
    pub pinned: &'a [bool],
    /// For each instruction: an `Op::Marker` goes before it.
    pub stops: &'a [bool],
}

/// Every answer defaults to "not known", so the dexer implements almost nothing.
///
/// An answer that could stop being true is recorded by the environment as an assumption of the code.
pub trait Environment {
    /// The field that an instruction names. In dexer mode, answer only if a static access cannot start a class's
    /// initialization; an unknown field is taken to be volatile, and its id is its pool index.
    fn field(&self, _site: Site, _insn: &Insn) -> Option<Field> {
        None
    }

    /// The value that a static field will always have. In dexer mode the read is then dropped.
    fn static_value(&self, _field: &Field) -> Option<Constant> {
        None
    }

    /// Dexer: what a debugger must see. If given, no load or store is forwarded.
    fn debugging(&self) -> Option<Debugging<'_>> {
        None
    }

    /// Whether code has deoptimized at this site for this reason.
    fn has_failed(&self, _site: Site, _reason: Reason) -> bool {
        false
    }
}
