//! The Java heap: spaces, collector mechanisms and the plans composed of them.
//!
//! It knows objects only by their [`dexel_abi::object::Shape`], and the virtual machine only as a [`Runtime`].

mod barrier;
mod heap;
mod log;
mod mechanism;
mod memory;
mod mutator;
mod object;
mod options;
mod plan;
mod runtime;
mod space;
mod tables;
#[cfg(test)]
mod tests;

pub use heap::{Cause, Collection, CollectionTotals, Heap, Placement, Statistics};
pub use memory::IMAGE_AREA;
pub use object::size_of_object;
pub use options::{HeapOptions, LogFormat, PlanKind, memory_limit};
pub use runtime::{ReferenceLayout, Runtime};
