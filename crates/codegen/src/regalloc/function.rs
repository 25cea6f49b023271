//! The allocator's view of a function: operands and control flow, without what the instructions do.
//!
//! The function is in SSA form. Every block but the first comes after one of its predecessors, and no edge goes from
//! a block with several successors to one with several predecessors or with phis. A block's last instruction defines
//! nothing.

use std::ops::Range;

use super::Reg;

/// In place of any index.
pub const NONE: u32 = u32::MAX;

/// A value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct VReg(pub u32);

impl VReg {
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Ref,
    Float,
    Double,
}

impl Kind {
    /// 0 for general registers, 1 for floating-point ones.
    #[inline]
    pub const fn class(self) -> usize {
        matches!(self, Kind::Float | Kind::Double) as usize
    }

    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Kind::Long | Kind::Double)
    }
}

/// A run of items in a flat table.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// What has been pushed on `table` since it was `start` long.
    #[inline]
    pub fn since<T>(start: usize, table: &[T]) -> Span {
        Span { start: start as u32, end: table.len() as u32 }
    }

    pub fn append<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = table.len();
        table.extend(items);
        Span::since(start, table)
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.range()]
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constraint {
    /// Read from a register that the instruction does not clobber.
    Reg,
    /// Read from such a register or a slot, or left a constant.
    Any,
    /// Copied to this register, of either class, which the instruction clobbers.
    Fixed(Reg),
    /// Written to a register that is not among the clobbered ones.
    Def,
    /// Written to this register, which the instruction clobbers.
    FixedDef(Reg),
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub value: VReg,
    pub constraint: Constraint,
}

impl Operand {
    #[inline]
    pub fn is_def(self) -> bool {
        matches!(self.constraint, Constraint::Def | Constraint::FixedDef(_))
    }
}

/// When an instruction reads its inputs, and so which registers its results may take.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Timing {
    /// Inputs and frame state are read before results are written.
    Early,
    /// As `Early`, and it is cheapest if the result takes the first input's register.
    Tied,
    /// As `Tied`, but either of the first two inputs will do.
    Commutative,
    /// Inputs and frame state stay intact throughout.
    Late,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub operands: Span,
    /// With any of these, the frame state stays intact throughout.
    pub clobbers: u64,
    /// The frame state, or [`NONE`].
    pub state: u32,
    pub timing: Timing,
    /// Objects may move here. The instruction is `Late` or a call.
    pub is_safepoint: bool,
    /// It clobbers every register.
    pub is_call: bool,
}

impl Inst {
    #[inline]
    pub(super) fn keeps_state(&self) -> bool {
        self.timing == Timing::Late || self.clobbers != 0
    }
}

/// Values that must be kept, anywhere, for deoptimization. Instructions share states, and states share parents.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub parent: u32,
    /// In [`Function::lists`].
    pub values: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub insts: Span,
    /// In [`Function::successors`].
    pub successors: Span,
    /// In [`Function::lists`].
    pub phis: Span,
    /// What the only successor's phis get, in [`Function::lists`].
    pub arguments: Span,
    pub frequency: f32,
    /// For a loop header, the block after the hot part of its loop. Otherwise zero.
    pub loop_end: u32,
    /// Entered by an exception from the call that precedes its predecessor's last instruction.
    pub is_landing: bool,
}

#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub states: Vec<State>,
    pub successors: Vec<u32>,
    pub lists: Vec<VReg>,
    pub kinds: Vec<Kind>,
    /// Constants have no definition, and never take a slot.
    pub is_constant: Vec<bool>,
}

impl Function {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.states.clear();
        self.successors.clear();
        self.lists.clear();
        self.kinds.clear();
        self.is_constant.clear();
    }

    pub fn new_value(&mut self, kind: Kind, is_constant: bool) -> VReg {
        self.kinds.push(kind);
        self.is_constant.push(is_constant);
        VReg(self.kinds.len() as u32 - 1)
    }

    #[inline]
    pub fn kind(&self, value: VReg) -> Kind {
        self.kinds[value.index()]
    }

    /// Adds an instruction that clobbers its fixed registers and no others.
    #[inline]
    pub fn push(&mut self, operands: &[Operand], timing: Timing) -> &mut Inst {
        let clobbers = operands.iter().fold(0, |mask, operand| match operand.constraint {
            Constraint::Fixed(reg) | Constraint::FixedDef(reg) => mask | reg.bit(),
            _ => mask,
        });
        let operands = Span::append(&mut self.operands, operands.iter().copied());
        let index = self.insts.len();
        self.insts.push(Inst { operands, clobbers, state: NONE, timing, is_safepoint: false, is_call: false });
        &mut self.insts[index]
    }

    #[inline]
    pub fn successors_of(&self, block: &Block) -> &[u32] {
        block.successors.of(&self.successors)
    }
}
