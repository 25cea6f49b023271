//! Machine instructions, before they have registers. Each takes three addresses, and a comparison is part of the
//! instruction that reads it, so the flags are dead between any two.

use dexel_abi::calls::Service;
use dexel_ir::{OnNull, Type};

use crate::optimizing::lowering::Arg;
use crate::x64::asm::{Alu, BitCount, Cond, FloatOp, Opcode, Shift, Size, Unary};

#[derive(Clone, Copy, Debug)]
pub enum Address {
    /// `[base + (index << shift) + displacement]`
    Plain {
        base: Option<Arg>,
        index: Option<Arg>,
        shift: u8,
        displacement: i32,
    },
    /// An element, `displacement` bytes further on.
    Element {
        array: Arg,
        index: Arg,
        shift: u8,
        displacement: i32,
    },
    /// `offset` bytes into an object, or into the address space if that is null.
    Nullable {
        object: Arg,
        offset: Arg,
    },
    Thread(i32),
    /// Relative to the frame pointer.
    Frame(i32),
    /// Relative to the stack pointer.
    Stack(i32),
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Arg(Arg),
    Imm(i32),
    Mem(Address),
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// At most one side is `Mem`, and `left` is not `Imm`.
    Compare {
        cond: Cond,
        size: Size,
        left: Source,
        right: Source,
    },
    /// On `left & right`.
    Test {
        cond: Cond,
        size: Size,
        left: Source,
        right: Source,
    },
    /// With `Equal` or `NotEqual`, unordered counts as not equal.
    Float {
        cond: Cond,
        size: Size,
        left: Arg,
        right: Source,
    },
    /// With `display_offset` at `None`, of exactly this class.
    Instance {
        object: Arg,
        class: Source,
        display_offset: Option<u32>,
        null: OnNull,
    },
    Subclass {
        class: Arg,
        superclass: Arg,
    },
    Storable {
        array: Arg,
        value: Arg,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Inst {
    /// Only its operands matter.
    Nothing,
    /// Copies bits, between any two classes.
    Move {
        size: Size,
        dst: Arg,
        src: Arg,
    },
    /// From the narrow `ty`, or from `Int` with its sign.
    Extend {
        ty: Type,
        size: Size,
        dst: Arg,
        src: Source,
    },
    Alu {
        op: Alu,
        size: Size,
        dst: Arg,
        left: Arg,
        right: Source,
    },
    Multiply {
        size: Size,
        dst: Arg,
        left: Arg,
        right: Source,
    },
    Lea {
        size: Size,
        dst: Arg,
        address: Address,
    },
    /// With no `count`, by `cl`.
    Shift {
        op: Shift,
        size: Size,
        dst: Arg,
        src: Arg,
        count: Option<Source>,
    },
    Unary {
        op: Unary,
        size: Size,
        dst: Arg,
        src: Arg,
    },
    /// On `rax`, into `rdx:rax`.
    Widening {
        op: Unary,
        size: Size,
        operand: Arg,
    },
    Abs {
        size: Size,
        dst: Arg,
        src: Arg,
    },
    Count {
        op: BitCount,
        size: Size,
        dst: Arg,
        src: Source,
    },
    Swap {
        size: Size,
        dst: Arg,
        src: Arg,
    },
    Order {
        dst: Arg,
        left: Arg,
        right: Arg,
    },

    FloatOp {
        op: FloatOp,
        size: Size,
        dst: Arg,
        left: Arg,
        right: Source,
    },
    FloatExtreme {
        is_max: bool,
        size: Size,
        dst: Arg,
        left: Arg,
        right: Arg,
    },
    FloatBits {
        opcode: Opcode,
        dst: Arg,
        left: Arg,
        right: Arg,
    },
    Round {
        mode: u8,
        dst: Arg,
        src: Arg,
    },
    MulAdd {
        size: Size,
        dst: Arg,
        addend: Arg,
        left: Arg,
        right: Arg,
    },
    FloatOrder {
        size: Size,
        unordered_is_high: bool,
        dst: Arg,
        left: Arg,
        right: Arg,
    },
    IntToFloat {
        from: Size,
        to: Size,
        dst: Arg,
        src: Source,
    },
    FloatToInt {
        from: Size,
        to: Size,
        dst: Arg,
        src: Arg,
    },

    Load {
        ty: Type,
        dst: Arg,
        address: Address,
    },
    Store {
        ty: Type,
        address: Address,
        value: Source,
        barrier: bool,
    },
    /// `address op= value`
    Update {
        op: Alu,
        size: Size,
        address: Address,
        value: Source,
    },
    /// Expects `rax`, and leaves there the old value or, with `gives_flag`, whether it stored.
    CompareExchange {
        ty: Type,
        address: Address,
        value: Arg,
        gives_flag: bool,
    },
    Exchange {
        ty: Type,
        adds: bool,
        dst: Arg,
        address: Address,
        value: Arg,
    },
    Fence,
    /// Tells a marking collector of a reference.
    Shade(Arg),
    Lookup {
        dst: Arg,
        class: Arg,
        key: Source,
    },

    Bool {
        dst: Arg,
        condition: Condition,
    },
    Select {
        size: Size,
        dst: Arg,
        condition: Condition,
        if_true: Arg,
        if_false: Arg,
    },
    Guard(Condition),

    New {
        dst: Arg,
        class: Source,
        units: u32,
    },
    NewArray {
        dst: Arg,
        class: Source,
        length: Source,
        shift: u8,
    },
    Initialize {
        class: Source,
    },
    Lock(Arg),
    Unlock(Arg),
    Poll,
    /// Its operands and result are in the stub registers.
    Service {
        service: Service,
        dst: Option<Arg>,
    },
    /// Of the method in its register.
    Call,
    Leaf(usize),
    /// Calls the routine only for an object whose status word is not its hash.
    IdentityHash {
        dst: Arg,
        object: Arg,
        routine: usize,
    },
    /// The graph's kernel of this index.
    VectorLoop(u32),

    Jump,
    Branch(Condition),
    Switch(Arg),
    Return,
    /// Ends a block after a service that never returns.
    Unreachable,
}

const _: () = assert!(size_of::<Inst>() <= 40);

impl Inst {
    pub fn is_jump(&self) -> bool {
        matches!(self, Inst::Jump)
    }
}
