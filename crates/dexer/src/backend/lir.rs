//! DEX instructions on unlimited variables: what instruction selection hands to the register allocator.
//!
//! Each operation has two positions: it reads at the even one and writes at the next. An operation that throws has
//! written nothing, so what only its handlers need is live at the first position alone.

use dexel_dexfile::model::Payload;
use dexel_dexfile::{Format, IndexKind, Opcode};
use std::ops::Range;

pub type Var = u32;
/// A position in [`Lir::blocks`].
pub type Label = u32;

pub const NONE: u32 = u32::MAX;

/// In the order of DEX's families of moves, results and returns.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Narrow,
    Wide,
    Object,
}

impl Kind {
    pub fn words(self) -> u32 {
        if self == Kind::Wide { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    /// The result of one operation, or a parameter.
    Single,
    /// A phi, or a variable of the source that a debugger must see.
    Several,
    /// Loaded just before the operation that [`Lir::constants`] names, or else again at each use.
    Constant(i64),
    /// A constant that has no register: it is loaded straight to where it is copied.
    Immediate(i64),
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub kind: Kind,
    pub origin: Origin,
    /// It should not be moved, so it comes first for a low register.
    pub stays_put: bool,
}

impl Variable {
    pub fn constant(self) -> Option<i64> {
        if let Origin::Constant(bits) | Origin::Immediate(bits) = self.origin { Some(bits) } else { None }
    }
}

/// A run of entries in some list.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From `start` to the present end of `list`.
    pub fn since<T>(start: usize, list: &[T]) -> Span {
        Span { start: start as u32, end: list.len() as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// An instruction in its most general form: `MOVE` is any move, a call includes its `move-result`, and arithmetic has
/// three addresses. `NOP` is a stop for the debugger. `GOTO` makes its block's copies, and may end any block.
#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub opcode: Opcode,
    /// Its block's handlers apply to it.
    pub covered: bool,
    pub result: Var,
    pub operands: Span,
    pub index: u32,
    /// As in [`Assembler`](dexel_dexfile::model::Assembler), but for the targets of branches.
    pub literal: i64,
    /// The bytecode instruction that it came from.
    pub source: u32,
}

impl Op {
    /// Whether its operands are an argument list.
    pub fn is_call(&self) -> bool {
        matches!(self.opcode.format(), Format::F35c | Format::F45cc) || self.is_range()
    }

    pub fn is_range(&self) -> bool {
        self.opcode.format().is_range()
    }

    /// The highest register that an operand can be in without a move.
    pub fn operand_limit(&self) -> u32 {
        match self.opcode.format() {
            _ if self.opcode == Opcode::MOVE || self.is_range() => 0xffff,
            // One argument is also a range.
            Format::F35c | Format::F45cc if self.operands.len() == 1 => 0xffff,
            Format::F12x | Format::F22c | Format::F22t | Format::F22s | Format::F35c | Format::F45cc => 15,
            _ => 255,
        }
    }

    pub fn result_limit(&self) -> u32 {
        if self.is_call() { 255 } else { self.operand_limit() }
    }

    /// Whether it has a two-address form.
    pub fn is_binary(&self) -> bool {
        self.opcode.within(Opcode::ADD_INT, Opcode::REM_DOUBLE)
    }

    pub fn is_commutative(&self) -> bool {
        use Opcode as O;
        matches!(self.opcode, O::ADD_INT | O::MUL_INT | O::AND_INT | O::OR_INT | O::XOR_INT)
            || matches!(self.opcode, O::ADD_LONG | O::MUL_LONG | O::AND_LONG | O::OR_LONG | O::XOR_LONG)
            || matches!(self.opcode, O::ADD_FLOAT | O::MUL_FLOAT | O::ADD_DOUBLE | O::MUL_DOUBLE)
    }
}

/// The form of a call that takes a range of registers.
pub fn range_form(opcode: Opcode) -> Opcode {
    let is_plain = opcode.index_kind() == IndexKind::Method && opcode.format() == Format::F35c;
    opcode.plus(if is_plain { Opcode::INVOKE_VIRTUAL_RANGE.0 - Opcode::INVOKE_VIRTUAL.0 } else { 1 })
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Never empty in a block that is reached.
    pub ops: Span,
    /// Where it goes if its last operation does not branch or throw; `NONE` after a return or a throw.
    pub next: Label,
    /// In [`Lir::targets`]: the targets of its branch or switch, or its landing blocks in the order of trial.
    pub targets: Span,
    /// In [`Lir::copies`]: what its `GOTO` copies, all at once.
    pub copies: Span,
    /// In a landing block, the class that it catches, or `CATCH_ANY`.
    pub catches: Option<u32>,
    pub is_loop_header: bool,
    /// Starts its list in [`Lir::edges`].
    pub first_edge: u32,
}

impl Block {
    pub const EMPTY: Block = Block {
        ops: Span { start: 0, end: 0 },
        next: NONE,
        targets: Span { start: 0, end: 0 },
        copies: Span { start: 0, end: 0 },
        catches: None,
        is_loop_header: false,
        first_edge: NONE,
    };
}

/// A variable of the source, in the bytecode instructions `start..end`.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub var: Var,
    pub local: dexel_bytecode::LocalRange,
}

#[derive(Default)]
pub struct Lir {
    pub variables: Vec<Variable>,
    /// The first one defines the parameters, which are the first variables.
    pub ops: Vec<Op>,
    pub operands: Vec<Var>,
    pub parameter_count: usize,
    pub blocks: Vec<Block>,
    /// The blocks that are reached, in the order of their operations, which is a reverse post-order.
    pub order: Vec<Label>,
    pub targets: Vec<Label>,
    /// Destinations and sources.
    pub copies: Vec<(Var, Var)>,
    /// A predecessor, and the next entry of the same block.
    pub edges: Vec<(Label, u32)>,
    /// Each constant with the operation before which it is loaded, in the order of those.
    pub constants: Vec<(u32, Var)>,
    /// A switch's targets are positions in its block's `targets`.
    pub payloads: Vec<Payload>,
    pub scopes: Vec<Scope>,
}

impl Lir {
    pub fn clear(&mut self) {
        self.variables.clear();
        self.ops.clear();
        self.operands.clear();
        self.blocks.clear();
        self.order.clear();
        self.targets.clear();
        self.copies.clear();
        self.edges.clear();
        self.constants.clear();
        self.payloads.clear();
        self.scopes.clear();
    }

    pub fn add_variable(&mut self, kind: Kind, origin: Origin) -> Var {
        self.variables.push(Variable { kind, origin, stays_put: false });
        self.variables.len() as Var - 1
    }

    pub fn variable(&self, var: Var) -> Variable {
        self.variables[var as usize]
    }

    pub fn words(&self, var: Var) -> u32 {
        self.variable(var).kind.words()
    }

    pub fn operands_of(&self, op: &Op) -> &[Var] {
        &self.operands[op.operands.range()]
    }

    pub fn add_edge(&mut self, from: Label, to: Label) {
        let first = &mut self.blocks[to as usize].first_edge;
        self.edges.push((from, std::mem::replace(first, self.edges.len() as u32)));
    }

    pub fn predecessors(&self, label: Label) -> impl Iterator<Item = Label> {
        let edge = |at: u32| self.edges.get(at as usize);
        std::iter::successors(edge(self.blocks[label as usize].first_edge), move |previous| edge(previous.1))
            .map(|edge| edge.0)
    }

    /// How many registers the arguments take.
    pub fn ins(&self) -> u32 {
        (0..self.parameter_count as Var).map(|var| self.words(var)).sum()
    }
}

/// The shortest instruction that loads a constant into `register`, which is below 256.
pub fn constant_opcode(kind: Kind, bits: i64, register: u32) -> Opcode {
    let fits = |width: u32| bits << (64 - width) >> (64 - width) == bits;
    match kind {
        Kind::Wide if fits(16) => Opcode::CONST_WIDE_16,
        Kind::Wide if bits << 16 == 0 => Opcode::CONST_WIDE_HIGH16,
        Kind::Wide if fits(32) => Opcode::CONST_WIDE_32,
        Kind::Wide => Opcode::CONST_WIDE,
        _ if fits(4) && register < 16 => Opcode::CONST_4,
        _ if fits(16) => Opcode::CONST_16,
        _ if bits as u16 == 0 => Opcode::CONST_HIGH16,
        _ => Opcode::CONST,
    }
}

/// The code units that loading a constant into a low register takes.
pub fn constant_size(kind: Kind, bits: i64) -> usize {
    constant_opcode(kind, bits, 0).format().units()
}
