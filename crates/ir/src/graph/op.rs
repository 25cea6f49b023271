//! The node set.
//!
//! Below, `(a, b)` lists a node's inputs. "JIT" and "dexer" mark what only one [`Mode`](crate::Mode) produces.
//!
//! In JIT mode no operation checks anything: a guard or branch before it has. In dexer mode operations are Java's
//! own, checks included; class, method and constant ids are then pool indexes, and field ids are the environment's.

use dexel_bytecode::Type;

use crate::{ClassId, FieldId, MethodId, ObjectId, Routine};

/// A comparison of two values of one type. On floats, the first six are Java's operators.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
    /// Unsigned `<`; on floats, `!(a >= b)`. This and the next three are true of NaN, and JIT only.
    Below,
    /// Unsigned `>=`; on floats, `!(a < b)`.
    AboveEq,
    /// Unsigned `>`; on floats, `!(a <= b)`.
    Above,
    /// Unsigned `<=`; on floats, `!(a > b)`.
    BelowEq,
}

impl Cond {
    /// The opposite comparison of operands of type `ty`.
    pub fn negated(self, ty: Type) -> Cond {
        use Cond::*;
        let float = matches!(ty, Type::Float | Type::Double);
        let (on_integers, on_floats) = match self {
            Eq => (Ne, Ne),
            Ne => (Eq, Eq),
            Lt => (Ge, AboveEq),
            Ge => (Lt, Below),
            Gt => (Le, BelowEq),
            Le => (Gt, Above),
            Below => (AboveEq, Ge),
            AboveEq => (Below, Lt),
            Above => (BelowEq, Le),
            BelowEq => (Above, Gt),
        };
        if float { on_floats } else { on_integers }
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            Eq | Ne => self,
            Lt => Gt,
            Ge => Le,
            Gt => Lt,
            Le => Ge,
            Below => Above,
            AboveEq => BelowEq,
            Above => Below,
            BelowEq => AboveEq,
        }
    }
}

/// What a type test makes of null.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum OnNull {
    Impossible,
    Passes,
    Fails,
}

/// A condition. Its operands are the first inputs of the node that holds it. Dexer mode has only `Compare`, on `Int`
/// and `Ref`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Test {
    /// `(a, b)`, of any one type. If just one is a constant, it is `b`.
    Compare(Cond),
    /// `(object)` is an instance of the class; with `exact`, of no subclass. Never negated.
    Instance { class: ClassId, exact: bool, null: OnNull },
    /// `(class, superclass)`: the first is assignable to the second. Both are class words.
    Subclass,
    /// `(array, value)`: the value is null or fits the non-null array's component class.
    Storable,
}

impl Test {
    pub fn operand_count(self) -> usize {
        if matches!(self, Test::Instance { .. }) { 1 } else { 2 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    Neg,
    /// Java's conversion from the input's type to the node's.
    Convert,
    ToByte,
    ToChar,
    ToShort,
    /// `Int` to `Long`, unsigned. This and all below are JIT only.
    ZeroExtend,
    /// The same bits: between `Int` and `Float`, or `Long` and `Double`.
    Bits,
    /// `Math.abs`, of all four types.
    Abs,
    /// Of `Float` or `Double`.
    Sqrt,
    /// Of `Double`, as are the next two.
    Floor,
    Ceil,
    Rint,
    /// Of `Int` or `Long`, giving `Int`, as do the next two.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

impl Unary {
    /// What keeps of an `Int` just the bits that a field of the type holds, if that is not all of them.
    pub fn narrowing_to(ty: Type) -> Option<Unary> {
        match ty {
            Type::Byte => Some(Unary::ToByte),
            Type::Char => Some(Unary::ToChar),
            Type::Short => Some(Unary::ToShort),
            _ => None,
        }
    }
}

/// Java's arithmetic. Shifts and rotations take an `Int` count and mask it. A constant operand of a commutative
/// operation is second.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// In JIT mode the divisor is not zero, but may be -1.
    Div,
    /// As `Div`. In JIT mode, never on floats.
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    /// -1, 0 or 1, of two `Long`, `Float` or `Double`; -1 if unordered.
    CompareLow,
    /// As `CompareLow`, but 1 if unordered.
    CompareHigh,
    /// As `Math.min`, of any number type. This and all below are JIT only.
    Min,
    Max,
    RotateLeft,
    /// The upper half of the 128-bit product of two `Long`.
    MulHigh,
    UnsignedMulHigh,
}

/// Why code gives up and returns to the interpreter. The runtime records it against the node's
/// [`Site`](crate::Site), and [`Environment::has_failed`](crate::Environment::has_failed) reads it back.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Reason {
    /// The instruction was not linked.
    Unlinked,
    /// The profile had never seen this way taken.
    Unreached,
    NullCheck,
    Bounds,
    DivideByZero,
    Cast,
    ArrayStore,
    /// An object was not of the class that the profile or the declared type suggested.
    ClassGuess,
    /// An intrinsic met a case that it leaves to the method.
    Intrinsic,
    /// A check that was moved in front of a loop. The site is the loop's.
    LoopCheck,
    /// The same, of a check that not every iteration reaches.
    LoopGuess,
    /// The same, of a check on the range of the loop's counter.
    LoopRange,
}

impl Reason {
    pub const ALL: [Reason; 12] = {
        use Reason::*;
        [
            Unlinked,
            Unreached,
            NullCheck,
            Bounds,
            DivideByZero,
            Cast,
            ArrayStore,
            ClassGuess,
            Intrinsic,
            LoopCheck,
            LoopGuess,
            LoopRange,
        ]
    };
}

/// An exception that the runtime makes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Failure {
    NullPointer,
    DivideByZero,
    /// `(index, length)`
    IndexOutOfBounds,
    /// `(the object's class, the wanted class)`
    ClassCast,
    /// `(the value's class)`
    ArrayStore,
}

/// JIT mode has `Static` (any call without dispatch, with or without a receiver), `Virtual` and `Interface`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum CallKind {
    Static,
    Direct,
    Super,
    Virtual,
    Interface,
    Polymorphic,
    Dynamic,
}

/// A word of a class's header. All are class words or zero, but for `Mirror` (a `Ref`) and `Access` (flags).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ClassWord {
    Mirror,
    Component,
    Superclass,
    ArrayClass,
    Access,
}

/// A pool constant that only the device can make.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum PoolKind {
    String,
    Class,
    MethodType,
    MethodHandle,
    Dynamic,
}

/// An atomic update, ordered as a volatile read and write.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Atomic {
    /// `(base, offset, expected, new)` gives 1 if it stored, or else 0.
    CompareAndSet,
    /// `(base, offset, expected, new)` gives the old value.
    CompareAndExchange,
    /// `(base, offset, new)` gives the old value.
    Exchange,
    /// `(base, offset, addend)` gives the old value. Not on `Ref`.
    Add,
}

/// How a field is reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    pub field: FieldId,
    /// From the start of the object; for a static field, its address.
    pub offset: u32,
    /// The field's own type, perhaps a narrow one.
    pub ty: Type,
    /// In dexer mode, also set for a field that the environment does not know.
    pub volatile: bool,
    /// It never changes once its object is constructed.
    pub immutable: bool,
}

/// What a node does. A class word is a class's id as an `Int` value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    // Floating: in no block's list, one node for each value, made wherever it is used.
    /// `Int` is sign-extended; floats are their bits, zero-extended; `Ref` is null.
    Const(i64),
    /// JIT: a constant object, never null.
    Object(ObjectId),
    /// JIT: a class word.
    Class(ClassId),
    /// JIT, in frame states only: the [`VirtualObject`](crate::VirtualObject) with this key.
    Virtual(u32),

    /// The argument of this number. These come first in the entry block; unused ones are dropped in JIT mode.
    Parameter(u32),
    /// JIT: this register of the frame that is being replaced. Stands where parameters would.
    OsrValue(u32),
    /// One input for each predecessor, in their order. Only in a block's `phis`.
    Phi,
    /// The exception: first in a landing block, which has one predecessor and no phis. In dexer mode, `class` is the
    /// handler's, or `CATCH_ANY`; in JIT mode always the latter.
    Catch {
        class: u32,
    },

    /// `(a)`
    Unary(Unary),
    /// `(a, b)`
    Binary(Binary),
    /// JIT: `(a, b, c)` gives `a * b + c`, rounded once.
    MulAdd,
    /// JIT: 1 if the test holds, or else 0.
    Bool(Test),
    /// JIT: `(a, b, if true, if false)`. The result is `Int`, `Long` or `Ref`; the operands may be of any type.
    Select(Cond),

    /// `(object)`. Narrow loads give `Int`; narrow stores keep the low bits.
    GetField(Access),
    /// `(object, value)`. For this and the other stores, see [`Node::no_barrier`](crate::Node::no_barrier).
    PutField(Access),
    GetStatic(Access),
    /// `(value)`
    PutStatic(Access),
    /// `(array)`
    ArrayLength,
    /// `(array, index)`, with the element type.
    ArrayLoad(Type),
    /// `(array, index, value)`
    ArrayStore(Type),
    /// JIT: `(base, offset: Long)`, at any alignment. The address is `offset` bytes into the object `base`, or
    /// `offset` itself if `base` is null. Unless `nullable`, `base` is either the null constant or never null.
    RawLoad {
        ty: Type,
        nullable: bool,
    },
    /// JIT: `(base, offset, value)`
    RawStore {
        ty: Type,
        nullable: bool,
    },
    /// JIT: on `Int`, `Long` or `Ref`, addressed as `RawLoad`.
    Atomic {
        op: Atomic,
        ty: Type,
        nullable: bool,
    },
    /// JIT: no access moves across it, but unless it is `full` an earlier store may pass a later load.
    Fence {
        full: bool,
    },
    /// JIT: `(reference object)` gives its referent, which a marking collector is told of if `keep_alive`.
    Referent {
        keep_alive: bool,
    },
    /// JIT: `(object)` gives its class word.
    ClassOf,
    /// JIT: `(class word)`
    ClassWord(ClassWord),
    /// JIT: `(mirror)` gives the class word that it stands for.
    MirrorClass,
    /// JIT: the current thread's object, or its carrier's.
    CurrentThread {
        carrier: bool,
    },
    /// JIT: `(object)` stays reachable until here. No code.
    KeepAlive,

    /// A zeroed instance of an initialized class. This and the other safepoints have a state in JIT mode.
    New(ClassId),
    /// `(length)`, which may be negative. JIT: `class` is the array's. Dexer: the element's, if that is `Ref`.
    NewArray {
        class: ClassId,
        element: Type,
    },
    /// JIT: `(array class word, length)`, an array of references.
    NewArrayOf,
    /// `(lengths...)`, with the array's class.
    NewMultiArray(ClassId),
    /// JIT: initializes the class unless it is initialized already. A safepoint.
    Initialize(ClassId),
    /// `(object)`. A safepoint.
    MonitorEnter,
    /// `(object)`. A safepoint.
    MonitorExit,
    /// JIT: a loop's safepoint.
    Poll,
    /// `(arguments...)`, the receiver first. A safepoint. `result` is the callee's own type, perhaps a narrow one.
    Call {
        kind: CallKind,
        method: MethodId,
        result: Type,
    },
    /// JIT: `(arguments...)`, at most six. Calls an `extern "C"` function that takes and gives 64-bit words, as a Java
    /// method does. Not a safepoint.
    Leaf(Routine),
    /// JIT: runs the [`Kernel`](crate::Kernel) of this index in the graph's list. Not a safepoint.
    VectorLoop(u32),
    /// JIT: deoptimizes to its state unless the test holds. A null check is `Compare(Ne)` with the null constant.
    Guard {
        test: Test,
        reason: Reason,
    },

    /// Dexer: the pool's constant at this index.
    Pool(PoolKind, u32),
    /// Dexer: the value of a [pinned](crate::Debugging) register.
    ReadVariable(u32),
    /// Dexer: `(value)` goes into a pinned register. Never removed.
    WriteVariable(u32),
    /// Dexer: a debugger may stop here. Never removed.
    Marker,
    /// Dexer: `(object)` gives the object as a new value, which the instruction's register then holds.
    CheckCast(ClassId),
    /// Dexer: `(object)`
    InstanceOf(ClassId),
    /// Dexer: `(object)`
    NullCheck,
    /// Dexer: `(array)`, with the data's index in the code's `extra`.
    FillArray {
        element: Type,
        data: u32,
    },

    // Terminators: the last node of each block.
    Goto,
    /// Goes to the first successor if the test holds, or else to the second.
    If(Test),
    /// `(value)`: see [`Graph::cases`](crate::Graph::cases). The first successor is the default.
    Switch {
        first_case: u32,
        case_count: u32,
    },
    /// The node before this one goes to the first successor if it completes, and to one of the others, which are
    /// landing blocks in the order of trial, if it throws. In JIT mode that node is a `Call`, with one landing block.
    Try,
    /// `()` or `(value)`, already narrowed in JIT mode. The type is the method's own.
    Return(Type),
    /// `(exception)`. Dexer: the successors are landing blocks. JIT: a safepoint without successors; with `unwind`,
    /// no handler of this compiled frame applies, so the runtime starts its search at the caller.
    Throw {
        unwind: bool,
    },
    /// JIT: a safepoint that throws. It has no successor, or one landing block.
    Raise(Failure),
    /// JIT: deoptimizes to its state.
    Deoptimize(Reason),

    /// `(primitive)` gives what `valueOf` of the box class gives. Never in a finished graph.
    Box {
        class: ClassId,
        ty: Type,
    },
    /// Holds a state at which an allocation could be made. Never in a finished graph.
    Checkpoint,
    /// A node that was replaced by another. Never in a finished graph.
    Replaced(crate::NodeId),
}

impl Op {
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(_) | Op::Class(_) | Op::Virtual(_))
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Goto | If(_) | Switch { .. } | Try | Return(_) | Throw { .. } | Raise(_) | Deoptimize(_))
    }

    /// Whether the collector may run during it, in JIT mode.
    #[inline]
    pub fn is_safepoint(self) -> bool {
        use Op::*;
        matches!(
            self,
            New(_)
                | NewArray { .. }
                | NewArrayOf
                | NewMultiArray(_)
                | Box { .. }
                | Initialize(_)
                | MonitorEnter
                | MonitorExit
                | Poll
                | Call { .. }
                | Throw { .. }
                | Raise(_)
        )
    }

    /// The condition that it evaluates, if any.
    #[inline]
    pub fn test(self) -> Option<Test> {
        match self {
            Op::If(test) | Op::Bool(test) | Op::Guard { test, .. } => Some(test),
            Op::Select(cond) => Some(Test::Compare(cond)),
            _ => None,
        }
    }
}
