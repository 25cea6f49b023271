//! The JVM's opcodes, each reduced to a [`Form`] and one operand.

use crate::{Op, Type};

/// What an instruction does. Opcodes that differ only in how their operand is written share a form.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    Nop,
    /// Pushes the operand, converted to the type; null with `Ref`.
    Const(Type),
    Ldc {
        wide: bool,
    },
    Load(Type),
    Store(Type),
    /// `Byte` also stands for `Boolean`.
    ArrayLoad(Type),
    ArrayStore(Type),
    Pop {
        slots: u8,
    },
    /// Copies the top `slots` to beneath the `below` under them.
    Dup {
        slots: u8,
        below: u8,
    },
    Swap,
    Binary(Op, Type),
    Shift(Op, Type),
    Compare(Op, Type),
    /// With its operand's type.
    Unary(Op, Type),
    /// Adds `second` to the local.
    Increment,
    /// With the `Lit` operation.
    IfZero(Op, Type),
    If(Op, Type),
    Goto,
    /// Once inlined, only pushes its operand as a return address.
    Jsr,
    /// Once inlined, jumps to its operand, which must be the return address in the local `second`.
    Ret,
    /// The operand indexes the method's switch tables.
    Switch,
    Return(Type),
    Field(Op),
    /// `InvokeDirect` stands for `invokespecial`. `second` is the last two bytes of a five-byte call.
    Invoke(Op),
    New,
    NewPrimitiveArray,
    NewObjectArray,
    /// The high byte of `second` is the number of dimensions.
    NewMultiArray,
    ArrayLength,
    Throw,
    CheckCast,
    InstanceOf,
    Monitor(Op),
    /// Follows the last instruction; it is an error to get there.
    End,
    /// A `ret` outside any subroutine; it is an error to get there.
    StrayRet,
}

impl Form {
    pub fn falls_through(self) -> bool {
        use Form::*;
        !matches!(self, Goto | Ret | Switch | Return(_) | Throw | End | StrayRet)
    }

    /// Whether the operand is a branch target.
    pub fn branches(self) -> bool {
        matches!(self, Form::If(..) | Form::IfZero(..) | Form::Goto)
    }
}

/// The type of the result of a [`Form::Unary`].
#[inline]
pub fn unary_result(op: Op, operand: Type) -> Type {
    match op {
        Op::Neg => operand,
        Op::ToLong => Type::Long,
        Op::ToFloat => Type::Float,
        Op::ToDouble => Type::Double,
        _ => Type::Int,
    }
}

/// The descriptor of the array that `newarray` makes.
pub fn primitive_array(operand: u32) -> Option<&'static [u8; 2]> {
    [b"[Z", b"[C", b"[F", b"[D", b"[B", b"[S", b"[I", b"[J"].get(operand.wrapping_sub(4) as usize).copied()
}

pub const TABLESWITCH: u8 = 170;
pub const LOOKUPSWITCH: u8 = 171;
pub const WIDE: u8 = 196;

/// Facts about an opcode that the scan gathers for a whole method.
pub mod feature {
    pub const STORE: u8 = 1;
    pub const BYTE_ARRAY: u8 = 2;
    pub const SUBROUTINE: u8 = 4;
    /// Its operand is the distance to a target.
    pub const BRANCH: u8 = 8;
    /// Its length varies, or it does not exist.
    pub const IRREGULAR: u8 = 16;
}

/// With the four bytes after the opcode as a signed word, the operand is `(word >> shift & mask) + implied`.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Row {
    pub mask: u32,
    pub form: Form,
    pub length: u8,
    pub shift: u8,
    pub implied: i8,
    pub features: u8,
}

const fn implied(form: Form, implied: i8) -> Row {
    let features = match form {
        Form::Store(_) => feature::STORE,
        Form::ArrayLoad(Type::Byte) | Form::ArrayStore(Type::Byte) => feature::BYTE_ARRAY,
        Form::If(..) | Form::IfZero(..) | Form::Goto => feature::BRANCH,
        Form::Jsr => feature::BRANCH | feature::SUBROUTINE,
        Form::Ret => feature::SUBROUTINE,
        Form::Switch | Form::End | Form::Increment => feature::IRREGULAR,
        _ => 0,
    };
    Row { mask: 0, form, length: 1, shift: 0, implied, features }
}

const fn plain(form: Form) -> Row {
    implied(form, 0)
}

const fn signed(form: Form, bytes: u8) -> Row {
    Row { mask: u32::MAX, length: 1 + bytes, shift: 32 - 8 * bytes, ..plain(form) }
}

const fn unsigned(form: Form, bytes: u8) -> Row {
    Row { mask: (1 << (8 * bytes)) - 1, ..signed(form, bytes) }
}

const fn row(opcode: u8) -> Row {
    use {Form::*, Type::*};
    const KINDS: [Type; 8] = [Int, Long, Float, Double, Ref, Byte, Char, Short];
    const RETURNS: [Type; 6] = [Int, Long, Float, Double, Ref, Void];
    const ARITHMETIC: [Op; 5] = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem];
    const CONVERSIONS: [Op; 4] = [Op::ToInt, Op::ToLong, Op::ToFloat, Op::ToDouble];
    let n = opcode as usize;
    match opcode {
        0 => plain(Nop),
        1 => plain(Const(Ref)),
        2..=8 => implied(Const(Int), opcode as i8 - 3),
        9..=10 => implied(Const(Long), opcode as i8 - 9),
        11..=13 => implied(Const(Float), opcode as i8 - 11),
        14..=15 => implied(Const(Double), opcode as i8 - 14),
        16..=17 => signed(Const(Int), opcode - 15),
        18..=19 => unsigned(Ldc { wide: false }, opcode - 17),
        20 => unsigned(Ldc { wide: true }, 2),
        21..=25 => unsigned(Load(KINDS[n - 21]), 1),
        26..=45 => implied(Load(KINDS[(n - 26) / 4]), (opcode as i8 - 26) % 4),
        46..=53 => plain(ArrayLoad(KINDS[n - 46])),
        54..=58 => unsigned(Store(KINDS[n - 54]), 1),
        59..=78 => implied(Store(KINDS[(n - 59) / 4]), (opcode as i8 - 59) % 4),
        79..=86 => plain(ArrayStore(KINDS[n - 79])),
        87..=88 => plain(Pop { slots: opcode - 86 }),
        89..=94 => plain(Dup { slots: 1 + (opcode - 89) / 3, below: (opcode - 89) % 3 }),
        95 => plain(Swap),
        96..=115 => plain(Binary(ARITHMETIC[(n - 96) / 4], KINDS[n % 4])),
        116..=119 => plain(Unary(Op::Neg, KINDS[n % 4])),
        120..=125 => plain(Shift([Op::Shl, Op::Shr, Op::Ushr][(n - 120) / 2], KINDS[n % 2])),
        126..=131 => plain(Binary([Op::And, Op::Or, Op::Xor][(n - 126) / 2], KINDS[n % 2])),
        132 => Row { length: 3, ..unsigned(Increment, 1) },
        133..=144 => {
            let (from, other) = ((n - 133) / 3, (n - 133) % 3);
            plain(Unary(CONVERSIONS[if other < from { other } else { other + 1 }], KINDS[from]))
        }
        145..=147 => plain(Unary([Op::ToByte, Op::ToChar, Op::ToShort][n - 145], Int)),
        148 => plain(Compare(Op::CompareLow, Long)),
        149..=152 => plain(Compare([Op::CompareLow, Op::CompareHigh][(n - 149) % 2], KINDS[2 + (n - 149) / 2])),
        153..=158 => signed(IfZero(Op::ALL[Op::IfEqLit as usize + n - 153], Int), 2),
        159..=164 => signed(If(Op::ALL[Op::IfEq as usize + n - 159], Int), 2),
        165..=166 => signed(If([Op::IfEq, Op::IfNe][n - 165], Ref), 2),
        167 => signed(Goto, 2),
        168 => signed(Jsr, 2),
        169 => unsigned(Ret, 1),
        TABLESWITCH | LOOKUPSWITCH => plain(Switch),
        172..=177 => plain(Return(RETURNS[n - 172])),
        178..=181 => unsigned(Field([Op::GetStatic, Op::PutStatic, Op::GetField, Op::PutField][n - 178]), 2),
        182..=184 => unsigned(Invoke([Op::InvokeVirtual, Op::InvokeDirect, Op::InvokeStatic][n - 182]), 2),
        185..=186 => Row { length: 5, ..unsigned(Invoke([Op::InvokeInterface, Op::InvokeDynamic][n - 185]), 2) },
        187 => unsigned(New, 2),
        188 => unsigned(NewPrimitiveArray, 1),
        189 => unsigned(NewObjectArray, 2),
        190 => plain(ArrayLength),
        191 => plain(Throw),
        192 => unsigned(CheckCast, 2),
        193 => unsigned(InstanceOf, 2),
        194..=195 => plain(Monitor([Op::MonitorEnter, Op::MonitorExit][n - 194])),
        197 => Row { length: 4, ..unsigned(NewMultiArray, 2) },
        198..=199 => signed(IfZero([Op::IfEqLit, Op::IfNeLit][n - 198], Ref), 2),
        200 => signed(Goto, 4),
        201 => signed(Jsr, 4),
        WIDE | 202.. => plain(End),
    }
}

pub static ROWS: [Row; 256] = {
    let mut rows = [row(0); 256];
    let mut opcode = 0;
    while opcode < rows.len() {
        rows[opcode] = row(opcode as u8);
        opcode += 1;
    }
    rows
};

const NAMES: &str = "\
    nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 lconst_1 fconst_0 \
    fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w iload lload fload dload aload iload_0 iload_1 \
    iload_2 iload_3 lload_0 lload_1 lload_2 lload_3 fload_0 fload_1 fload_2 fload_3 dload_0 dload_1 dload_2 dload_3 \
    aload_0 aload_1 aload_2 aload_3 iaload laload faload daload aaload baload caload saload istore lstore fstore \
    dstore astore istore_0 istore_1 istore_2 istore_3 lstore_0 lstore_1 lstore_2 lstore_3 fstore_0 fstore_1 fstore_2 \
    fstore_3 dstore_0 dstore_1 dstore_2 dstore_3 astore_0 astore_1 astore_2 astore_3 iastore lastore fastore dastore \
    aastore bastore castore sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap iadd ladd fadd dadd isub \
    lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem ineg lneg fneg dneg ishl lshl ishr \
    lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s \
    lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt if_icmpge if_icmpgt \
    if_icmple if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch ireturn lreturn freturn dreturn areturn \
    return getstatic putstatic getfield putfield invokevirtual invokespecial invokestatic invokeinterface \
    invokedynamic new newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide \
    multianewarray ifnull ifnonnull goto_w jsr_w";

/// The mnemonic of a JVM opcode.
pub fn name(opcode: u8) -> Option<&'static str> {
    NAMES.split(' ').nth(opcode.into())
}
