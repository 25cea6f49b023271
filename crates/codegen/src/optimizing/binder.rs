//! How code reaches the classes, methods and objects that a graph names only by id.

use dexel_ir::{Access, ClassId, MethodId, ObjectId, Routine};

/// A 32-bit word: a reference, or an address below 2 GiB.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Bound {
    Value(u32),
    /// The word is at this address when the code runs.
    Cell(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct ClassBinding {
    pub address: Bound,
    /// As in the class's header.
    pub display_offset: u32,
    pub allocation_units: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct MethodBinding {
    pub address: Bound,
    /// As in the method's header.
    pub dispatch: i32,
}

/// Must give the same answer each time that one compilation asks.
pub trait Binder {
    fn class(&self, class: ClassId) -> ClassBinding;
    fn method(&self, method: MethodId) -> MethodBinding;
    /// An object that may move must be in a cell that the collector updates.
    fn object(&self, object: ObjectId) -> Bound;
    fn static_address(&self, access: &Access) -> Bound;
    fn routine(&self, routine: Routine) -> usize;
}
