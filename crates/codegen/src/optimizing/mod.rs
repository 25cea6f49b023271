//! The optimizing back end: from a finished graph to machine code and what the runtime must know about it.
//!
//! `lowering` walks the graph once while the target selects instructions; the allocator gives them registers;
//! `layout` orders the blocks; the target emits; and `info` writes the stack maps and frame states.

mod bases;
mod binder;
pub mod info;
pub(crate) mod layout;
pub(crate) mod lowering;

use dexel_ir::{Graph, Meter, bytes_of};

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
    /// It is on if the graph's was.
    pub meter: Meter,
}

impl Backend {
    pub fn new(features: CpuFeatures) -> Backend {
        Backend {
            features,
            lir: Lir::default(),
            allocator: Allocator::default(),
            allocation: Allocation::default(),
            layout: layout::Layout::default(),
            emission: Emission::new(features),
            writer: info::Writer::default(),
            meter: Meter::default(),
        }
    }

    pub fn compile(&mut self, graph: &Graph, entry: Entry, binder: &dyn Binder, stubs: &Stubs) -> Compiled<'_> {
        let Backend { features, lir, allocator, allocation, layout, emission, writer, meter } = self;
        meter.restart(!graph.meter.laps.is_empty());
        Lowering::run(graph, entry, binder, *features, lir);
        let function = &lir.function;
        meter.lap("select", || bytes_of!(lir.insts, lir.origins, function.insts, function.operands, function.lists));
        allocator.allocate(&lir.function, &target::MACHINE, allocation);
        meter.lap("allocate registers", || {
            allocator.bytes() + bytes_of!(allocation.locations, allocation.moves, allocation.bindings)
        });
        layout.arrange(lir, allocation);
        let frame_size = emission.run(graph, entry, lir, allocation, layout, stubs);
        meter.lap("emit", || emission.asm.code().len());
        let info = writer.write(graph, binder, lir, allocation, &emission.points, frame_size);
        meter.lap("write frame states", || info.len());
        Compiled { code: emission.asm.code(), relocations: emission.asm.relocations(), info }
    }
}
