//! The table of operations: what each operand means, and how control leaves. Every query and the printer read it.

use crate::{Code, Insn, NO_REGISTER, Op, Type};

/// The kind of constant that an instruction names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum PoolKind {
    String,
    Class,
    Field,
    Method,
    MethodType,
    MethodHandle,
    Dynamic,
    CallSite,
}

/// The meaning of one of an instruction's three words. A register of type `Void` has the instruction's own type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    Unused,
    Write(Type),
    Read(Type),
    Literal,
    Target,
    Pool(PoolKind),
    Arguments,
    Cases,
    Elements,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Flow {
    Continues,
    MayThrow,
    /// Throws only on `Int` and `Long`.
    Divides,
    Branches,
    Leaves,
    Throws,
}

struct Row {
    name: &'static str,
    operands: [Operand; 3],
    flow: Flow,
}

macro_rules! operations {
    ($($($op:ident $name:literal),+ => $operands:tt $flow:ident;)+) => {
        const COUNT: usize = [$($($name),+),+].len();

        impl Op {
            /// Every operation, in the order of their numbers.
            pub const ALL: [Op; COUNT] = [$($(Op::$op),+),+];
        }

        static ROWS: [Row; COUNT] = {
            use {Operand::*, PoolKind::*, Type::{Double, Float, Int, Long, Ref}};
            const OWN: Type = Type::Void;
            [$($(Row { name: $name, operands: $operands, flow: Flow::$flow }),+),+]
        };

        // The match fails to compile if an operation is missing, and the assertions if one is out of place.
        const _: () = {
            let mut index = 0;
            while index < COUNT {
                match Op::ALL[index] {
                    op @ ($($(Op::$op)|+)|+) => assert!(op as usize == index),
                }
                index += 1;
            }
        };
    };
}

operations! {
    Nop "nop", LoopHeader "loop-header" => [Unused, Unused, Unused] Continues;
    Move "move" => [Write(OWN), Read(OWN), Unused] Continues;
    Const "const" => [Write(OWN), Literal, Literal] Continues;
    ConstString "const-string" => [Write(Ref), Unused, Pool(String)] MayThrow;
    ConstClass "const-class" => [Write(Ref), Unused, Pool(Class)] MayThrow;
    ConstMethodType "const-method-type" => [Write(Ref), Unused, Pool(MethodType)] MayThrow;
    ConstMethodHandle "const-method-handle" => [Write(Ref), Unused, Pool(MethodHandle)] MayThrow;
    ConstDynamic "const-dynamic" => [Write(OWN), Unused, Pool(Dynamic)] MayThrow;
    Add "add", Sub "sub", Mul "mul" => [Write(OWN), Read(OWN), Read(OWN)] Continues;
    Div "div", Rem "rem" => [Write(OWN), Read(OWN), Read(OWN)] Divides;
    And "and", Or "or", Xor "xor" => [Write(OWN), Read(OWN), Read(OWN)] Continues;
    Shl "shl", Shr "shr", Ushr "ushr" => [Write(OWN), Read(OWN), Read(Int)] Continues;
    AddLit "add", MulLit "mul", AndLit "and", ShlLit "shl", ShrLit "shr", UshrLit "ushr"
        => [Write(Int), Read(Int), Literal] Continues;
    Neg "neg" => [Write(OWN), Read(OWN), Unused] Continues;
    ToInt "to-int" => [Write(Int), Read(OWN), Unused] Continues;
    ToLong "to-long" => [Write(Long), Read(OWN), Unused] Continues;
    ToFloat "to-float" => [Write(Float), Read(OWN), Unused] Continues;
    ToDouble "to-double" => [Write(Double), Read(OWN), Unused] Continues;
    ToByte "to-byte", ToChar "to-char", ToShort "to-short" => [Write(Int), Read(Int), Unused] Continues;
    CompareLow "compare-low", CompareHigh "compare-high" => [Write(Int), Read(OWN), Read(OWN)] Continues;
    IfEq "if-eq", IfNe "if-ne", IfLt "if-lt", IfGe "if-ge", IfGt "if-gt", IfLe "if-le"
        => [Read(OWN), Read(OWN), Target] Branches;
    IfEqLit "if-eq", IfNeLit "if-ne", IfLtLit "if-lt", IfGeLit "if-ge", IfGtLit "if-gt", IfLeLit "if-le"
        => [Read(OWN), Literal, Target] Branches;
    Goto "goto" => [Unused, Unused, Target] Leaves;
    Switch "switch" => [Read(Int), Cases, Target] Leaves;
    Return "return" => [Read(OWN), Unused, Unused] Leaves;
    Throw "throw" => [Read(Ref), Unused, Unused] Throws;
    Catch "catch" => [Write(Ref), Unused, Unused] Continues;
    GetField "get-field" => [Write(OWN), Read(Ref), Pool(Field)] MayThrow;
    PutField "put-field" => [Read(OWN), Read(Ref), Pool(Field)] MayThrow;
    GetStatic "get-static" => [Write(OWN), Unused, Pool(Field)] MayThrow;
    PutStatic "put-static" => [Read(OWN), Unused, Pool(Field)] MayThrow;
    ArrayLength "array-length" => [Write(Int), Read(Ref), Unused] MayThrow;
    ArrayLoad "array-load" => [Write(OWN), Read(Ref), Read(Int)] MayThrow;
    ArrayStore "array-store" => [Read(OWN), Read(Ref), Read(Int)] MayThrow;
    FillArray "fill-array" => [Read(Ref), Elements, Unused] MayThrow;
    New "new" => [Write(Ref), Unused, Pool(Class)] MayThrow;
    NewArray "new-array" => [Write(Ref), Read(Int), Pool(Class)] MayThrow;
    NewMultiArray "new-multi-array" => [Write(Ref), Arguments, Pool(Class)] MayThrow;
    CheckCast "check-cast" => [Unused, Read(Ref), Pool(Class)] MayThrow;
    InstanceOf "instance-of" => [Write(Int), Read(Ref), Pool(Class)] MayThrow;
    MonitorEnter "monitor-enter", MonitorExit "monitor-exit" => [Read(Ref), Unused, Unused] MayThrow;
    InvokeStatic "invoke-static", InvokeDirect "invoke-direct", InvokeSuper "invoke-super",
    InvokeVirtual "invoke-virtual", InvokeInterface "invoke-interface", InvokePolymorphic "invoke-polymorphic"
        => [Write(OWN), Arguments, Pool(Method)] MayThrow;
    InvokeDynamic "invoke-dynamic" => [Write(OWN), Arguments, Pool(CallSite)] MayThrow;
    NullCheck "null-check" => [Read(Ref), Unused, Unused] MayThrow;
}

impl Op {
    #[inline]
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Its name in listings. A `Lit` form has the name of the plain one.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The meanings of `a`, `b` and `c`.
    #[inline]
    pub fn operands(self) -> [Operand; 3] {
        self.row().operands
    }

    #[inline]
    pub fn is_invoke(self) -> bool {
        (Op::InvokeStatic as u8..=Op::InvokeDynamic as u8).contains(&(self as u8))
    }

    /// Whether it is one of the `If` operations.
    #[inline]
    pub fn is_conditional(self) -> bool {
        self.row().flow == Flow::Branches
    }
}

impl Insn {
    #[inline]
    pub(crate) fn register_type(&self, declared: Type) -> Type {
        if declared == Type::Void { self.ty.widened() } else { declared }
    }

    /// The register that it writes, and the widened type of the value.
    #[inline]
    pub fn defined(&self) -> Option<(u32, Type)> {
        match self.op.row().operands[0] {
            Operand::Write(ty) if self.a != NO_REGISTER => Some((self.a, self.register_type(ty))),
            _ => None,
        }
    }

    /// Gives `visit` each register that it reads, arguments included, with the widened type that it is read as.
    #[inline]
    pub fn for_each_use(&self, code: &Code<'_>, mut visit: impl FnMut(u32, Type)) {
        let [a, b, c] = self.op.row().operands;
        let mut read = |operand, register| {
            if let Operand::Read(ty) = operand
                && self.register_type(ty) != Type::Void
            {
                visit(register, self.register_type(ty));
            }
        };
        read(a, self.a);
        read(b, self.b);
        read(c, self.c);
        if b == Operand::Arguments {
            code.arguments(self.b).for_each(|argument| visit(argument.register(), argument.ty().widened()));
        }
    }

    /// The kind of constant that `c` names, if it names one.
    #[inline]
    pub fn pool_kind(&self) -> Option<PoolKind> {
        match self.op.row().operands[2] {
            Operand::Pool(kind) if self.op != Op::NewArray || self.ty == Type::Ref => Some(kind),
            _ => None,
        }
    }

    /// Whether it may throw, also by failing to resolve its constant.
    #[inline]
    pub fn can_throw(&self) -> bool {
        match self.op.row().flow {
            Flow::MayThrow | Flow::Throws => true,
            Flow::Divides => matches!(self.ty, Type::Int | Type::Long),
            Flow::Continues | Flow::Branches | Flow::Leaves => false,
        }
    }

    /// Whether the next instruction may run after it.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self.op.row().flow, Flow::Leaves | Flow::Throws)
    }

    /// Whether it is a branch, a switch, a return or a throw.
    #[inline]
    pub fn ends_block(&self) -> bool {
        matches!(self.op.row().flow, Flow::Branches | Flow::Leaves | Flow::Throws)
    }

    /// The instructions that it may jump to: a switch's cases in order, then `c`.
    #[inline]
    pub fn targets<'a>(&self, code: &Code<'a>) -> impl Iterator<Item = u32> + Clone + use<'a> {
        let cases = if self.op == Op::Switch { code.switch_table(self.b).targets } else { &[] };
        cases.iter().copied().chain((self.op.row().operands[2] == Operand::Target).then_some(self.c))
    }

    /// Replaces each target of a branch or switch.
    #[inline]
    pub(crate) fn retarget(&mut self, extra: &mut [u32], new_target: impl Fn(u32) -> u32) {
        self.c = new_target(self.c);
        if self.op == Op::Switch {
            let count = extra[self.b as usize] as usize;
            extra[self.b as usize + 1 + count..][..count].iter_mut().for_each(|target| *target = new_target(*target));
        }
    }
}
