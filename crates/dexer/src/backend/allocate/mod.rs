//! Register allocation for the smallest code.
//!
//! Most instructions reach only the first 16 registers, and the arguments arrive in the last ones. Variables that
//! should share a register are first joined into groups. Then frames are tried from small to large: in one of 16
//! registers nothing needs a move; in a larger one, the groups that gain most get the low registers, and the others
//! pass through temporaries where an instruction cannot reach them. Unused registers are squeezed out at the end.

mod assign;
mod coalesce;
mod copies;
mod liveness;
mod ranges;
mod sets;
mod spill;

pub use copies::Copy;

use super::lir::{Lir, NONE, Span, Var};
use super::quirks::Quirks;
use crate::{Error, Result};
use sets::{Set, Sets};

/// How many registers every instruction can reach.
const LOW: u32 = 16;
/// In a frame of more than 256, this pair is kept free for loading constants on their way to higher registers.
const CONSTANT_SCRATCH: u32 = 254;

/// Variables that share a register. It is stored at the index of its leader, the first of them.
#[derive(Clone, Copy)]
struct Group {
    leader: Var,
    words: u32,
    /// For a parameter's group: where it arrives, counted from the first argument.
    arrival: u32,
    /// It is one constant, which can do without a register.
    is_constant: bool,
    /// The code units that a low register saves.
    weight: u32,
    register: u32,
    /// Continues the list of the groups that were given the same low register.
    next_resident: Var,
}

#[derive(Default)]
pub struct Allocator {
    liveness: liveness::Liveness,
    sets: Sets,
    /// For each variable, and after coalescing for each group.
    live: Vec<Set>,
    groups: Vec<Group>,
    /// The frame being tried, and in it the first register of the arguments.
    frame: u32,
    first_argument: u32,
    /// No long-lived value stays in a range, so that all the calls can use the same few registers.
    keeps_ranges_clear: bool,
    /// For each register, `stride` words: the positions at which it is taken.
    taken: Vec<u64>,
    stride: usize,
    residents: [Var; LOW as usize],
    /// The leaders in the order in which they get registers.
    queue: Vec<Var>,
    /// Sorted; filled at the first spill.
    mentions: Vec<spill::Mention>,
    /// For each operand: the register that it passes through. For the first of a range: the range's start.
    operand_temporaries: Vec<u32>,
    result_temporaries: Vec<u32>,
    copies: Vec<Copy>,
    /// For each block, its part of `copies`.
    block_copies: Vec<Span>,
    /// For each register of the frame: its number once the unused ones are gone.
    renumbered: Vec<u16>,
}

/// The frame is too small.
struct Full;

impl Allocator {
    /// `keeps_receiver`: nothing else may use the register of the first parameter.
    pub fn allocate(&mut self, lir: &Lir, quirks: Quirks, keeps_receiver: bool) -> Result<()> {
        self.liveness.compute(lir, &mut self.sets, &mut self.live);
        if keeps_receiver {
            self.live[0] = self.sets.range(0, 2 * lir.ops.len() as u32 - 1);
        }
        self.coalesce(lir, quirks);
        self.make_room_for_hoisting(lir);
        self.stride = (2 * lir.ops.len()).div_ceil(64);
        self.mentions.clear();
        let ins = lir.ins();
        let mut frames = [LOW, LOW, 64, 256, 1024, 4096, 0x4000, 0xffff].into_iter().enumerate();
        let fits = frames.any(|(attempt, frame)| {
            self.keeps_ranges_clear = attempt == 1;
            if self.keeps_ranges_clear && !lir.ops.iter().any(|op| op.is_range()) {
                return false;
            }
            let is_plausible =
                if frame == LOW { ins <= LOW } else { ins + LOW <= frame.min(CONSTANT_SCRATCH) || frame > 256 };
            is_plausible && self.try_frame(lir, quirks, frame, ins).is_ok()
        });
        if !fits {
            return Err(Error::new("it needs more than 65535 registers"));
        }
        let mut count = 0;
        self.renumbered.clear();
        for (register, positions) in self.taken.chunks_exact(self.stride).enumerate() {
            self.renumbered.push(count);
            count += u16::from(register as u32 >= self.first_argument || positions.iter().any(|&word| word != 0));
        }
        self.renumbered.push(count);
        Ok(())
    }

    fn group(&self, var: Var) -> &Group {
        &self.groups[self.groups[var as usize].leader as usize]
    }

    pub fn register_count(&self) -> u16 {
        self.renumbered[self.frame as usize]
    }

    /// None for a constant that is loaded wherever it is needed.
    #[inline]
    pub fn register(&self, var: Var) -> Option<u16> {
        self.renumbered.get(self.group(var).register as usize).copied()
    }

    /// For the operand at this position of [`Lir::operands`], if its register may be out of reach.
    pub fn operand_temporary(&self, operand: u32) -> u16 {
        self.renumbered[self.operand_temporaries[operand as usize] as usize]
    }

    pub fn result_temporary(&self, op: usize) -> u16 {
        self.renumbered[self.result_temporaries[op] as usize]
    }

    /// A pair below 256 that is always free. Only a frame of more than 256 registers has it.
    pub fn constant_scratch(&self) -> u16 {
        self.renumbered[CONSTANT_SCRATCH as usize]
    }

    /// A block's copies, in an order in which they can be made one by one.
    pub fn copies(&self, label: u32) -> impl Iterator<Item = Copy> {
        let renumber = |register: u32| self.renumbered.get(register as usize).map_or(NONE, |&number| number.into());
        let copies = self.block_copies.get(label as usize).map_or(&[][..], |span| &self.copies[span.range()]);
        copies.iter().map(move |copy| Copy { to: renumber(copy.to), from: renumber(copy.from), ..*copy })
    }
}
