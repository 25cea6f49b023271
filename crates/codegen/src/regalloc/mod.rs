//! Register allocation: one linear scan over SSA blocks, which splits a value's lifetime wherever it is evicted.
//!
//! The scan carries the contents of the register file from block to block. It evicts the value whose next use is
//! furthest, and at a loop header it chooses what the loop keeps in registers, so that splits fall outside of loops.
//! A value has at most one slot, and is there whenever it is in no register. So a frame state needs no locations of
//! its own: the register file at a guard and the slot of each value say where everything is.
//!
//! The steps are `liveness`, `scan`, `edges` (moves where paths meet), `slots` (with stack maps) and `resolve`.

#[cfg(test)]
mod checker;
mod edges;
mod entry;
mod function;
mod liveness;
mod parallel;
#[cfg(test)]
mod random;
mod resolve;
mod scan;
mod slots;

pub use function::{Block, Constraint, Function, Inst, Kind, NONE, Operand, Span, State, Timing, VReg};

/// A machine register, numbered across all classes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Reg(pub u8);

pub const MAX_REGISTERS: usize = 64;

impl Reg {
    #[inline]
    pub const fn bit(self) -> u64 {
        1 << self.0
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize % MAX_REGISTERS
    }
}

/// The registers whose bits are set in `mask`.
#[inline]
pub fn registers_in(mut mask: u64) -> impl Iterator<Item = Reg> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| Reg(mask.trailing_zeros() as u8))?;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// A target's registers. Each array is indexed by [`Kind::class`].
#[derive(Clone, Copy, Default)]
pub struct Machine {
    pub allocatable: [u64; 2],
    /// Breaks cycles of moves. A move between two slots must leave it alone.
    pub scratch: [u8; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Location {
    Reg(Reg),
    /// An 8-byte slot of the frame.
    Slot(u32),
    /// Nowhere: the constant is made where it is needed.
    Constant(VReg),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// The instruction that this move precedes.
    pub before: u32,
    pub from: Location,
    pub to: Location,
    pub kind: Kind,
}

/// A value in a register.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Binding {
    pub value: VReg,
    pub reg: Reg,
    /// The scan has not stored the value in its slot on this path.
    dirty: bool,
}

/// The machine's state at an instruction that has a frame state or is a safepoint.
#[derive(Clone, Copy, Debug)]
pub struct Snapshot {
    pub inst: u32,
    /// In [`Allocation::bindings`].
    pub bindings: Span,
    /// At a safepoint, the slots that hold references, in [`Allocation::reference_slots`].
    pub reference_slots: Span,
}

#[derive(Default)]
pub struct Allocation {
    /// For each operand of the function.
    pub locations: Vec<Location>,
    /// In the order in which they run.
    pub moves: Vec<Move>,
    /// In the order of their instructions.
    pub snapshots: Vec<Snapshot>,
    pub bindings: Vec<Binding>,
    pub reference_slots: Vec<u32>,
    /// Each value's slot, or [`NONE`] if it never leaves the registers.
    pub slot_of: Vec<u32>,
    pub slot_count: u32,
}

/// Reuse one for many functions, so that allocating registers hardly allocates memory.
#[derive(Default)]
pub struct Allocator {
    liveness: liveness::Liveness,
    plan: scan::Plan,
    slots: slots::Slots,
    sequencer: parallel::Sequencer,
}

impl Allocator {
    /// What its largest tables took for the last function.
    pub fn bytes(&self) -> usize {
        self.liveness.bytes()
            + dexel_ir::bytes_of!(self.plan.values, self.plan.bindings, self.plan.moves, self.plan.edge_moves)
    }

    pub fn allocate(&mut self, function: &Function, machine: &Machine, out: &mut Allocation) {
        let Allocator { liveness, plan, slots, sequencer } = self;
        liveness.compute(function);
        scan::run(function, machine, liveness, plan, sequencer, out);
        edges::connect(function, liveness, plan);
        slots.assign(function, liveness, plan, out);
        resolve::finish(function, machine, liveness, plan, sequencer, out);
    }
}

/// Makes `table` hold `length` copies of `value`, keeping its memory.
pub(crate) fn refill<T: Clone>(table: &mut Vec<T>, length: usize, value: T) {
    table.clear();
    table.resize(length, value);
}
