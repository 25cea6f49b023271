//! The optimizing back end: from a finished graph to machine code and what the runtime must know about it.
//!
//! `lowering` walks the graph once while the target selects instructions; the allocator gives them registers;
//! `layout` orders the blocks; the target emits; and `info` writes the stack maps and frame states.

mod bases;
mod binder;
pub mod info;
pub(crate) mod layout;
pub(crate) mod lowering;

use std::time::{Duration, Instant};

use dexel_ir::Graph;

use crate::regalloc::{Allocation, Allocator};
pub use crate::target::optimizing::supports;
use crate::target::optimizing::{self as target, Emission};
use crate::{CpuFeatures, Relocation, Stubs};
pub use binder::{Binder, Bound, ClassBinding, MethodBinding};
use lowering::{Lir, Lowering};

/// Code must be placed at a multiple of this.
pub const CODE_ALIGNMENT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Entry {
    Call,
    /// As after a call, with the result register pointing at the interpreter's registers. The stack is not checked.
    Loop,
}

/// The entry is the first byte.
pub struct Compiled<'a> {
    pub code: &'a [u8],
    pub relocations: &'a [Relocation],
    /// For [`info::CodeInfo::new`].
    pub info: &'a [u8],
}

/// Keep one for each compiling thread: its memory is reused.
pub struct Backend {
    features: CpuFeatures,
    lir: Lir,
    allocator: Allocator,
    allocation: Allocation,
    layout: layout::Layout,
    emission: Emission,
    writer: info::Writer,
    /// The time spent so far in each of [`Backend::PHASES`].
    pub times: [Duration; 4],
}

impl Backend {
    pub const PHASES: [&str; 4] = ["select", "allocate registers", "emit", "write frame states"];

    pub fn new(features: CpuFeatures) -> Backend {
        Backend {
            features,
            lir: Lir::default(),
            allocator: Allocator::default(),
            allocation: Allocation::default(),
            layout: layout::Layout::default(),
            emission: Emission::new(features),
            writer: info::Writer::default(),
            times: Default::default(),
        }
    }

    pub fn compile(&mut self, graph: &Graph, entry: Entry, binder: &dyn Binder, stubs: &Stubs) -> Compiled<'_> {
        let Backend { features, lir, allocator, allocation, layout, emission, writer, times } = self;
        let mut start = Instant::now();
        let mut lap = |phase: usize| times[phase] += std::mem::replace(&mut start, Instant::now()).elapsed();
        Lowering::run(graph, entry, binder, *features, lir);
        lap(0);
        allocator.allocate(&lir.function, &target::MACHINE, allocation);
        lap(1);
        layout.arrange(lir, allocation);
        let frame_size = emission.run(graph, entry, lir, allocation, layout, stubs);
        lap(2);
        let info = writer.write(graph, binder, lir, allocation, &emission.points, frame_size);
        lap(3);
        Compiled { code: emission.asm.code(), relocations: emission.asm.relocations(), info }
    }
}
