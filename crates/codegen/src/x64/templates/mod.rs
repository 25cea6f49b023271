//! What each instruction does, written once for the interpreter and the baseline compiler.
//!
//! A template asks its [`Tier`] for operands. The interpreter emits code that decodes them from the current
//! instruction; the baseline compiler knows them. Either way a result is in the frame when the template ends.
//!
//! Templates keep their own values in `rax`, `rcx`, `rdx`, `r10` and `r11`; the tier hands out the other registers.
//! A reference in a machine register is stale after a safepoint, so a template links before it reads references.

mod arithmetic;
mod arrays;
mod calls;
mod control;
mod objects;
mod slow_paths;
mod types;

use std::ops::DerefMut;

use dexel_abi::calls::Service;
use dexel_abi::metadata::{ClassHeader, MethodHeader};
use dexel_bytecode::{Op, Type};

pub(super) use self::slow_paths::{SlowPath, Work};
use super::asm::*;
use crate::Stubs;

/// One of an instruction's three operands, by its offset in the instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    A = std::mem::offset_of!(dexel_bytecode::Insn, a) as isize,
    B = std::mem::offset_of!(dexel_bytecode::Insn, b) as isize,
    C = std::mem::offset_of!(dexel_bytecode::Insn, c) as isize,
}

/// What a link stands for.
pub(super) enum Linked<'a, T> {
    /// Metadata at a known address.
    Known(i32, &'a T),
    /// Its address is in `rax` at run time.
    Loaded,
}

impl<T> Clone for Linked<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Linked<'_, T> {}

impl<T> Linked<'_, T> {
    fn address(&self) -> RegOrImm {
        match *self {
            Linked::Known(address, _) => address.into(),
            Linked::Loaded => RAX.into(),
        }
    }
}

/// How one tier reaches the current instruction, its frame and its body.
pub(super) trait Tier<'a>: DerefMut<Target = Assembler> {
    fn stubs(&self) -> &'a Stubs;
    /// Whether the call and loop budgets count down.
    fn counts(&self) -> bool;
    fn profiles(&self) -> bool;

    /// A register that holds the operand, and must not be changed.
    fn input(&mut self, operand: Operand, size: Size) -> Reg;
    /// The operand, in its frame slot or in a register.
    fn input_anywhere(&mut self, operand: Operand) -> Rm;
    /// A register that holds the operand, and may be changed once the other inputs have been asked for.
    fn input_to_change(&mut self, operand: Operand, size: Size) -> Reg;
    /// A register that differs from every input.
    fn output(&mut self) -> Reg;
    /// Makes a zero-extended value the result.
    fn define(&mut self, value: Reg);
    /// Puts the operand in `xmm1`. Comes before [`Tier::left_float`].
    fn right_float(&mut self, operand: Operand, size: Size);
    /// Puts the operand, zero-extended, in `xmm0`.
    fn left_float(&mut self, operand: Operand, size: Size);
    /// Makes the low 64 bits of `xmm0` the result.
    fn define_float(&mut self);

    /// The operand itself. Uses `rax`.
    fn literal(&mut self, operand: Operand) -> RegOrImm;
    /// Loads the operands `b` and `c` as one 64-bit constant.
    fn load_wide_literal(&mut self, dst: Reg);
    /// The instruction's site. Uses `rcx`, which must then be kept.
    fn site(&mut self) -> Mem;
    /// The instruction's link, if it is known now.
    fn known_link(&self) -> Option<u32>;
    /// The link, if it is known now and is a class.
    fn known_class(&self) -> Option<Linked<'a, ClassHeader>>;
    /// The link, if it is known now and is a method.
    fn known_method(&self) -> Option<Linked<'a, MethodHeader>>;
    /// A field of the `BodyHeader`.
    fn body(&self, offset: usize) -> Mem;

    fn is_non_null(&self, _operand: Operand) -> bool {
        false
    }
    fn learn_non_null(&mut self, _operand: Operand) {}
    /// References that are in machine registers now are stale.
    fn passed_safepoint(&mut self) {}

    /// Records the instruction in the frame.
    fn save_insn(&mut self);
    /// Puts `work` out of line at `entry`. Unless it throws, it comes back to here.
    fn defer(&mut self, entry: Label, work: Work);

    /// Goes to the target `c`.
    fn jump(&mut self);
    fn jump_if(&mut self, cond: Cond) {
        let not_taken = self.new_label();
        self.jcc_short(cond.negated(), not_taken);
        self.jump();
        self.bind(not_taken);
    }
    /// The whole of a `Switch`.
    fn switch(&mut self);

    /// A register that holds the first of the argument list, checked not to be null. Keeps `rax` and `rcx`.
    fn receiver(&mut self) -> Reg;
    /// Only the check of [`Tier::receiver`].
    fn check_receiver(&mut self) {
        self.receiver();
    }
    /// Passes the argument list, and then `r11` if there is an `appendix`; calls the method in `rax`, and takes its
    /// result.
    fn call_method(&mut self, appendix: bool);
    /// Writes the argument list's count and then its values, as words from the stack pointer up. Keeps `rax`.
    fn spread_arguments(&mut self);
}

/// The type whose template also serves `ty`, so that the interpreter has no two handlers alike.
pub(super) fn template_type(op: Op, ty: Type) -> Type {
    use Op::*;
    match (op, ty) {
        (Return | ArrayLoad | ArrayStore | GetField | PutField | GetStatic | PutStatic, Type::Float) => Type::Int,
        (Return | ArrayLoad | ArrayStore | GetField | PutField | GetStatic | PutStatic, Type::Double) => Type::Long,
        (Return | ArrayLoad | GetField | GetStatic, Type::Ref) => Type::Int,
        (Return, _) => ty,
        (_, Type::Void) => Type::Int,
        (ArrayLoad | ArrayStore | GetField | PutField | GetStatic | PutStatic, _) => ty,
        (NewArray, _) => [Type::Byte, Type::Short, Type::Int, Type::Long][ty.size_shift() as usize],
        (ConstDynamic, Type::Long | Type::Double) => Type::Long,
        (And | Or | Xor | Shl | Shr | Ushr, Type::Long) => ty,
        (
            Add | Sub | Mul | Div | Rem | Neg | ToInt | ToLong | ToFloat | ToDouble | CompareLow | CompareHigh,
            Type::Long | Type::Float | Type::Double,
        ) => ty,
        _ => Type::Int,
    }
}

/// Emits one instruction. Gives whether control can reach its end.
#[inline]
pub(super) fn emit<'a>(t: &mut impl Tier<'a>, op: Op, ty: Type) -> bool {
    use Op::*;
    match op {
        Nop => {}
        LoopHeader => control::loop_header(t),
        Move => arithmetic::copy(t),
        Const => arithmetic::constant(t),
        ConstString | ConstClass | ConstMethodType | ConstMethodHandle => {
            objects::linked_constant(t, Type::Ref);
            t.learn_non_null(Operand::A);
        }
        ConstDynamic => objects::linked_constant(t, ty),

        Add | Sub | Mul | Div | Rem if matches!(ty, Type::Float | Type::Double) => arithmetic::float_binary(t, op, ty),
        Add | Sub | Mul | And | Or | Xor => arithmetic::binary(t, op, ty),
        Div | Rem => arithmetic::divide(t, op, ty),
        Shl | Shr | Ushr | ShlLit | ShrLit | UshrLit => arithmetic::shift(t, op, ty),
        AddLit | MulLit | AndLit => arithmetic::with_literal(t, op),
        Neg => arithmetic::negate(t, ty),
        ToInt => arithmetic::convert(t, ty, Type::Int),
        ToLong => arithmetic::convert(t, ty, Type::Long),
        ToFloat => arithmetic::convert(t, ty, Type::Float),
        ToDouble => arithmetic::convert(t, ty, Type::Double),
        ToByte => arithmetic::convert(t, ty, Type::Byte),
        ToChar => arithmetic::convert(t, ty, Type::Char),
        ToShort => arithmetic::convert(t, ty, Type::Short),
        CompareLow | CompareHigh => arithmetic::order(t, op, ty),

        IfEq | IfNe | IfLt | IfGe | IfGt | IfLe => control::compare_and_branch(t, op),
        IfEqLit | IfNeLit | IfLtLit | IfGeLit | IfGtLit | IfLeLit => control::compare_literal_and_branch(t, op),
        Goto => t.jump(),
        Switch => t.switch(),
        Return => control::leave(t, ty),
        Throw => control::throw(t),
        Catch => control::catch(t),

        GetField => objects::get(t, ty, false),
        PutField => objects::put(t, ty, false),
        GetStatic => objects::get(t, ty, true),
        PutStatic => objects::put(t, ty, true),
        New => objects::new(t),
        MonitorEnter => objects::monitor(t, Service::MonitorEnter),
        MonitorExit => objects::monitor(t, Service::MonitorExit),
        NullCheck if t.is_non_null(Operand::A) => {}
        NullCheck => _ = non_null_input(t, Operand::A),

        ArrayLength => arrays::length(t),
        ArrayLoad => arrays::load(t, ty),
        ArrayStore => arrays::store(t, ty),
        FillArray => arrays::fill(t),
        NewArray => arrays::new(t, ty),
        NewMultiArray => arrays::new_multi(t),

        CheckCast => types::check_cast(t),
        InstanceOf => types::instance_of(t),

        InvokeStatic => calls::undispatched(t, false),
        InvokeDirect | InvokeSuper => calls::undispatched(t, true),
        InvokeVirtual | InvokeInterface => calls::dispatched(t),
        InvokePolymorphic | InvokeDynamic => calls::with_appendix(t),
    }
    !matches!(op, Goto | Switch | Return | Throw)
}

/// Runs `work` out of line if `cond` holds.
fn defer_if<'a>(t: &mut impl Tier<'a>, cond: Cond, work: Work) {
    let entry = t.new_label();
    t.jcc(cond, entry);
    t.defer(entry, work);
}

pub(super) fn check_null<'a>(t: &mut impl Tier<'a>, object: Reg) {
    t.test(S32, object, object);
    defer_if(t, Cond::Equal, Work::service(Service::ThrowNullPointer));
}

fn non_null_input<'a>(t: &mut impl Tier<'a>, operand: Operand) -> Reg {
    let object = t.input(operand, S32);
    if !t.is_non_null(operand) {
        check_null(t, object);
        t.learn_non_null(operand);
    }
    object
}

/// Loads the link into `rax`, asking the runtime if there is none yet.
fn load_link<'a>(t: &mut impl Tier<'a>, site: Mem) {
    t.mov(S32, RAX, site);
    t.test(S32, RAX, RAX);
    defer_if(t, Cond::Equal, Work::service(Service::Link).answering_in(RAX));
    t.passed_safepoint();
}

/// The link as a constant, or else in `rax`.
fn link<'a>(t: &mut impl Tier<'a>) -> RegOrImm {
    if let Some(link) = t.known_link() {
        return RegOrImm::Imm(link as i32);
    }
    let site = t.site();
    load_link(t, site);
    RAX.into()
}

/// The `known` metadata, or else loads its address from the site.
fn link_metadata<'a, T>(t: &mut impl Tier<'a>, site: Mem, known: Option<Linked<'a, T>>) -> Linked<'a, T> {
    known.unwrap_or_else(|| {
        load_link(t, site);
        Linked::Loaded
    })
}

fn call_service<'a>(t: &mut impl Tier<'a>, service: Service) {
    t.save_insn();
    let stub = t.stubs().service(service);
    t.call_address(stub);
    t.passed_safepoint();
}

/// Adds one to the counter at `offset` in a site, if the tier profiles.
fn count<'a>(t: &mut impl Tier<'a>, site: Mem, offset: usize) {
    if t.profiles() {
        t.inc(S32, site.offset(offset as i32));
    }
}

/// Counts the budget at `offset` in the body down, and goes to `exhausted` below zero.
pub(super) fn spend_budget<'a>(t: &mut impl Tier<'a>, offset: usize, exhausted: Label) {
    let budget = t.body(offset);
    t.dec(S32, budget);
    t.jcc(Cond::Sign, exhausted);
}
