//! Instructions.

/// The type of a value in a register, field or array. Registers hold the four narrow types as `Int`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    Boolean,
    Byte,
    Char,
    Short,
}

impl Type {
    pub const ALL: [Type; 10] = {
        use Type::*;
        [Void, Int, Long, Float, Double, Ref, Boolean, Byte, Char, Short]
    };

    /// The type of a descriptor that starts with `first`.
    #[inline]
    pub const fn of_descriptor(first: u8) -> Type {
        match first {
            b'V' => Type::Void,
            b'I' => Type::Int,
            b'J' => Type::Long,
            b'F' => Type::Float,
            b'D' => Type::Double,
            b'Z' => Type::Boolean,
            b'B' => Type::Byte,
            b'C' => Type::Char,
            b'S' => Type::Short,
            _ => Type::Ref,
        }
    }

    /// The type that a register holds this one as.
    #[inline]
    pub const fn widened(self) -> Type {
        match self {
            Type::Boolean | Type::Byte | Type::Char | Type::Short => Type::Int,
            other => other,
        }
    }

    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Type::Long | Type::Double)
    }

    /// Log2 of its size in a field or array.
    pub const fn size_shift(self) -> u32 {
        match self {
            Type::Void | Type::Boolean | Type::Byte => 0,
            Type::Char | Type::Short => 1,
            Type::Int | Type::Float | Type::Ref => 2,
            Type::Long | Type::Double => 3,
        }
    }
}

/// In place of the result register of a call whose result is void or unused.
pub const NO_REGISTER: u32 = u32::MAX;

/// An operation. Below, `a`, `b` and `c` are registers unless marked: `#` a literal, `@` an instruction index,
/// `$` an index in the constant pool of the method's file, `*` an index in [`Code::extra`](crate::Code::extra).
///
/// An instruction that throws has written no register. A result may share its register with an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Op {
    Nop,
    /// The target of every backward branch: where loops are counted, polled and replaced.
    LoopHeader,
    /// `a = b`
    Move,
    /// `a = #b | #c << 32`; `c` is zero for 32-bit types. With `Ref`, null.
    Const,
    /// `a = $c`
    ConstString,
    ConstClass,
    ConstMethodType,
    ConstMethodHandle,
    ConstDynamic,

    /// `a = b op c`. A shift's count is an `Int`.
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    /// `a = b op #c`, on `Int` only.
    AddLit,
    MulLit,
    AndLit,
    ShlLit,
    ShrLit,
    UshrLit,
    /// `a = op b`. A conversion's type is that of `b`.
    Neg,
    ToInt,
    ToLong,
    ToFloat,
    ToDouble,
    ToByte,
    ToChar,
    ToShort,
    /// `a` = -1, 0 or 1 as `b` is below, at or above `c`; -1 if unordered. Also compares `Long`.
    CompareLow,
    /// As `CompareLow`, but 1 if unordered.
    CompareHigh,

    /// `if a op b goto @c`, on `Int`; the first two also on `Ref`.
    IfEq,
    IfNe,
    IfLt,
    IfGe,
    IfGt,
    IfLe,
    /// `if a op #b goto @c`; on `Ref` the literal is null.
    IfEqLit,
    IfNeLit,
    IfLtLit,
    IfGeLit,
    IfGtLit,
    IfLeLit,
    /// `goto @c`
    Goto,
    /// Goes to the target for `a` in the table `*b`, or else to `@c`.
    Switch,
    /// Returns `a`, narrowed to the type; nothing with `Void`.
    Return,
    /// Throws `a`.
    Throw,
    /// `a` = the exception. Starts every handler, and is reached in no other way.
    Catch,

    /// `a = b.$c`. Field and array instructions have the type of the field or element.
    GetField,
    /// `b.$c = a`
    PutField,
    /// `a = $c`
    GetStatic,
    /// `$c = a`
    PutStatic,
    /// `a = b.length`
    ArrayLength,
    /// `a = b[c]`
    ArrayLoad,
    /// `b[c] = a`
    ArrayStore,
    /// Copies `*b` (a count, then packed little-endian elements) to the start of the array `a`.
    FillArray,
    /// `a = new $c`, not yet constructed.
    New,
    /// `a` = an array of `b` elements of the type; for `Ref`, of the element class `$c`.
    NewArray,
    /// `a` = an array of the array class `$c`, with the argument list `*b` as its lengths.
    NewMultiArray,
    /// Throws unless `b` is null or a `$c`.
    CheckCast,
    /// `a = b instanceof $c`
    InstanceOf,
    /// Locks `a`. A synchronized method's code has its own monitor instructions and catch-all.
    MonitorEnter,
    MonitorExit,

    /// `a = $c(*b)`, where the type is the result's and the argument list starts with the receiver.
    InvokeStatic,
    /// A constructor, or a method named in the current class, without dispatch.
    InvokeDirect,
    /// A method of a supertype, without dispatch.
    InvokeSuper,
    InvokeVirtual,
    InvokeInterface,
    /// A signature-polymorphic method of `MethodHandle` or `VarHandle`, the static `linkTo` ones included. A receiver
    /// is not null-checked by the instruction: the decoder puts a `NullCheck` before it.
    InvokePolymorphic,
    InvokeDynamic,
    /// Throws if `a` is null.
    NullCheck,
}

/// One instruction. The interpreter dispatches on its first two bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C)]
pub struct Insn {
    pub op: Op,
    /// `Void` for `Nop`, `LoopHeader` and `Goto`; `Int` for `Switch`; `Ref` where the operand can only be an object.
    pub ty: Type,
    /// Where the runtime keeps this instruction's link and profile. Decoders leave it zero.
    pub site: u16,
    pub a: u32,
    pub b: u32,
    pub c: u32,
}

impl Insn {
    #[inline]
    pub const fn new(op: Op, ty: Type, a: u32, b: u32, c: u32) -> Insn {
        Insn { op, ty, site: 0, a, b, c }
    }
}

const _: () = assert!(size_of::<Insn>() == 16);
