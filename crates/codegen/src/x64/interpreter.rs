//! The interpreter: one handler for each template, which ends by jumping to the next instruction's.
//!
//! Its state lives in four machine registers, all of which can be reloaded from the frame; that happens after every
//! call. Services preserve them.

use std::mem::offset_of;
use std::ops::{Deref, DerefMut};

use dexel_abi::calls::Service;
use dexel_abi::frame::{self, REGISTER_ARGUMENTS};
use dexel_abi::memory::STUB_CODE;
use dexel_abi::metadata::{BodyHeader, ClassHeader, MethodHeader};
use dexel_bytecode::{Argument, Insn, NO_REGISTER, Op, Type};

use super::asm::*;
use super::sequences::*;
use super::templates::Operand::{self, A, B, C};
use super::templates::{self, Linked, SlowPath, Tier, Work};
use crate::Stubs;

const INSN: Reg = RBX;
const BODY: Reg = R12;
const SITES: Reg = R13;
/// The address of register zero.
const REGISTERS: Reg = R14;
/// What templates get for their operands, in turn.
const OPERAND_REGISTERS: [Reg; 4] = [RSI, RDI, R8, R9];
/// Holds an argument list's address, until it is the last to be loaded with an argument.
const LIST: Reg = ARGUMENTS[REGISTER_ARGUMENTS - 1];

const INSN_SIZE: i32 = size_of::<Insn>() as i32;

/// The table has the address of a handler for each value of an instruction's first two bytes.
const DISPATCH_TABLE: usize = STUB_CODE.start;

const fn table_offset(op: Op, ty: Type) -> usize {
    8 * u16::from_le_bytes([op as u8, ty as u8]) as usize
}

pub(super) fn reserve_dispatch_table(asm: &mut Assembler) {
    const BYTES: usize = table_offset(Op::ALL[Op::ALL.len() - 1], Type::ALL[Type::ALL.len() - 1]) + 8;
    debug_assert_eq!(asm.stub_address(), DISPATCH_TABLE);
    asm.zeros(BYTES);
}

pub(super) fn generate(asm: &mut Assembler, stubs: &mut Stubs) {
    let mut interpreter = Interpreter { asm, stubs, slow_paths: Vec::new(), operands_used: 0, receiver_loaded: false };
    let entry = interpreter.entry();
    let resume = interpreter.asm.begin_stub();
    interpreter.reload_state_and_stack_pointer();
    interpreter.dispatch(0);
    let after_call = interpreter.asm.begin_stub();
    interpreter.reload_state_and_stack_pointer();
    interpreter.store_result();
    interpreter.dispatch(INSN_SIZE);
    let next = interpreter.asm.begin_stub();
    interpreter.reload_state_and_stack_pointer();
    interpreter.dispatch(INSN_SIZE);
    Op::ALL.into_iter().for_each(|op| interpreter.handlers(op));
    for path in interpreter.slow_paths {
        path.emit(asm, stubs);
    }
    (stubs.interpreter_entry, stubs.interpreter_resume, stubs.interpreter_return) = (entry, resume, after_call);
    stubs.interpreter_next = next;
}

struct Interpreter<'a> {
    asm: &'a mut Assembler,
    stubs: &'a Stubs,
    slow_paths: Vec<SlowPath>,
    operands_used: usize,
    /// Whether this handler has already put the argument list in [`LIST`], and the first argument in its register.
    receiver_loaded: bool,
}

const fn operand_field(operand: Operand) -> Mem {
    Mem::base(INSN, operand as i32)
}

const fn register_slot(number: Reg) -> Mem {
    Mem::indexed(REGISTERS, number, 3, 0)
}

const fn body_field(offset: usize) -> Mem {
    Mem::base(BODY, offset as i32)
}

impl Interpreter<'_> {
    fn handlers(&mut self, op: Op) {
        let mut addresses = [0; Type::ALL.len()];
        for ty in Type::ALL {
            let template_type = templates::template_type(op, ty);
            let address = &mut addresses[template_type as usize];
            if *address == 0 {
                self.align(32);
                *address = self.stub_address() as u64;
                (self.operands_used, self.receiver_loaded) = (0, false);
                if templates::emit(self, op, template_type) {
                    self.dispatch(INSN_SIZE);
                }
            }
            self.code_mut()[table_offset(op, ty)..][..8].copy_from_slice(&address.to_le_bytes());
        }
    }

    /// Moves on by `distance` bytes, and runs the instruction there. Keeps `rax`, for a `Catch`.
    fn dispatch(&mut self, distance: i32) {
        self.movzx(S16, RCX, Mem::base(INSN, distance));
        if distance != 0 {
            self.add_imm(S32, INSN, distance);
        }
        self.jmp_indirect(Mem::scaled(RCX, 3, DISPATCH_TABLE as i32));
    }

    /// Runs the instruction whose index is at `target`.
    fn dispatch_to(&mut self, target: Mem) {
        self.mov(S32, INSN, target);
        self.shift_imm(Shift::Shl, S32, INSN, INSN_SIZE.ilog2() as u8);
        self.add(S32, INSN, body_field(offset_of!(BodyHeader, insns)));
        self.dispatch(0);
    }

    /// `dst` = the frame pointer minus a field of the body. Uses `r11`.
    fn below_frame_pointer(&mut self, dst: Reg, field: usize) {
        self.mov(S32, R11, body_field(field));
        self.mov(S64, dst, RBP);
        self.sub(S64, dst, R11);
    }

    fn load_state_from_body(&mut self) {
        self.below_frame_pointer(REGISTERS, offset_of!(BodyHeader, registers_below));
        self.mov(S32, SITES, body_field(offset_of!(BodyHeader, sites)));
    }

    fn reload_state(&mut self) {
        self.mov(S32, INSN, frame_slot(frame::INSN));
        self.mov(S32, BODY, frame_slot(frame::TAG));
        self.load_state_from_body();
    }

    fn reload_state_and_stack_pointer(&mut self) {
        self.reload_state();
        // The stack pointer must never be above the frame's contents, where a signal would overwrite them.
        self.below_frame_pointer(R10, offset_of!(BodyHeader, frame_size));
        self.mov(S64, RSP, R10);
    }

    /// `NO_REGISTER` is register -1, for which the frame has a spare word.
    fn store_result(&mut self) {
        const { assert!(NO_REGISTER as i32 == -1) };
        self.movsx(S64, S32, RCX, operand_field(A));
        self.store(S64, register_slot(RCX), RESULT);
    }

    fn entry(&mut self) -> usize {
        let start = self.begin_stub();
        let (on_stack, hot, prologue) = (self.new_label(), self.new_label(), self.stubs.prologue);
        self.mov(S32, BODY, Mem::base(METHOD, offset_of!(MethodHeader, body) as i32));
        self.mov(S32, R11, body_field(offset_of!(BodyHeader, frame_size)));
        self.lea(S64, R10, Mem::base(RSP, -8));
        self.sub(S64, R10, R11);
        self.cmp(S64, R10, STACK_LIMIT);
        self.jcc_address(Cond::Below, prologue);
        self.enter_frame();
        self.mov(S64, RSP, R10);
        self.store(S32, frame_slot(frame::TAG), BODY);
        self.mov(S32, INSN, body_field(offset_of!(BodyHeader, insns)));
        self.load_state_from_body();
        for (number, register) in (0..).zip(ARGUMENTS) {
            self.store(S64, Mem::base(REGISTERS, 8 * number), register);
        }
        self.cmp_imm(S32, ARGUMENT_COUNT, REGISTER_ARGUMENTS as i32);
        self.jcc_short(Cond::Above, on_stack);
        let copied = self.here();
        templates::spend_budget(self, offset_of!(BodyHeader, call_budget), hot);
        self.defer(hot, Work::service(Service::HotCall));
        self.dispatch(0);

        self.bind(on_stack);
        self.mov(S32, RCX, ARGUMENT_COUNT);
        let copy_next = self.here();
        self.dec(S32, RCX);
        let first_argument = frame::STACK_ARGUMENTS as i32 - 8 * REGISTER_ARGUMENTS as i32;
        self.mov(S64, RDX, Mem::indexed(RBP, RCX, 3, first_argument));
        self.store(S64, register_slot(RCX), RDX);
        self.cmp_imm(S32, RCX, REGISTER_ARGUMENTS as i32);
        self.jcc(Cond::Above, copy_next);
        self.jmp(copied);
        start
    }

    /// The operand's frame slot, and the register that now holds its number.
    fn operand_slot(&mut self, operand: Operand) -> (Mem, Reg) {
        let number = self.output();
        self.mov(S32, number, operand_field(operand));
        (register_slot(number), number)
    }

    /// Puts in [`LIST`] the address of the words that operand `b` names. Uses `r10`.
    fn load_list(&mut self) {
        self.mov(S32, LIST, operand_field(B));
        self.mov(S32, R10, body_field(offset_of!(BodyHeader, extra)));
        self.lea(S32, LIST, Mem::indexed(R10, LIST, 2, 0));
    }

    /// Loads the value of the argument whose word is at `word`.
    fn load_argument(&mut self, dst: Reg, word: Mem) {
        self.mov(S32, dst, word);
        self.shift_imm(Shift::Shr, S32, dst, Argument::REGISTER_SHIFT as u8);
        self.mov(S64, dst, register_slot(dst));
    }

    /// Copies the arguments from the list's last, whose position (from one) is in `position`, down to the one after
    /// `skipped`, which goes to `first_offset` above the stack pointer. There is at least one.
    fn copy_arguments_to_stack(&mut self, position: Reg, temp: Reg, skipped: i32, first_offset: i32) {
        let next = self.here();
        self.load_argument(temp, Mem::indexed(LIST, position, 2, 0));
        self.store(S64, Mem::indexed(RSP, position, 3, first_offset - 8 * (skipped + 1)), temp);
        self.dec(S32, position);
        self.cmp_imm(S32, position, skipped);
        self.jcc(Cond::Above, next);
    }
}

impl Deref for Interpreter<'_> {
    type Target = Assembler;

    fn deref(&self) -> &Assembler {
        self.asm
    }
}

impl DerefMut for Interpreter<'_> {
    fn deref_mut(&mut self) -> &mut Assembler {
        self.asm
    }
}

impl<'a> Tier<'a> for Interpreter<'a> {
    fn stubs(&self) -> &'a Stubs {
        self.stubs
    }

    fn counts(&self) -> bool {
        true
    }

    fn profiles(&self) -> bool {
        true
    }

    fn input(&mut self, operand: Operand, size: Size) -> Reg {
        let (slot, register) = self.operand_slot(operand);
        self.mov(size, register, slot);
        register
    }

    fn input_anywhere(&mut self, operand: Operand) -> Rm {
        self.operand_slot(operand).0.into()
    }

    fn input_to_change(&mut self, operand: Operand, size: Size) -> Reg {
        self.input(operand, size)
    }

    fn output(&mut self) -> Reg {
        self.operands_used += 1;
        OPERAND_REGISTERS[self.operands_used - 1]
    }

    fn define(&mut self, value: Reg) {
        self.mov(S32, RCX, operand_field(A));
        self.store(S64, register_slot(RCX), value);
    }

    fn right_float(&mut self, operand: Operand, size: Size) {
        let slot = self.operand_slot(operand).0;
        self.float_load(size, XMM1, slot);
    }

    fn left_float(&mut self, operand: Operand, size: Size) {
        let slot = self.operand_slot(operand).0;
        self.float_load(size, XMM0, slot);
    }

    fn define_float(&mut self) {
        let slot = self.operand_slot(A).0;
        self.float_store(S64, slot, XMM0);
    }

    fn literal(&mut self, operand: Operand) -> RegOrImm {
        self.mov(S32, RAX, operand_field(operand));
        RAX.into()
    }

    fn load_wide_literal(&mut self, dst: Reg) {
        self.mov(S64, dst, operand_field(B));
    }

    fn site(&mut self) -> Mem {
        self.movzx(S16, RCX, Mem::base(INSN, offset_of!(Insn, site) as i32));
        Mem::indexed(SITES, RCX, 3, 0)
    }

    fn known_link(&self) -> Option<u32> {
        None
    }

    fn known_class(&self) -> Option<Linked<'a, ClassHeader>> {
        None
    }

    fn known_method(&self) -> Option<Linked<'a, MethodHeader>> {
        None
    }

    fn body(&self, offset: usize) -> Mem {
        body_field(offset)
    }

    fn save_insn(&mut self) {
        self.asm.save_insn(INSN.into());
    }

    fn defer(&mut self, entry: Label, work: Work) {
        self.slow_paths.push(SlowPath::new(self.asm, entry, work, INSN.into()));
    }

    fn jump(&mut self) {
        self.dispatch_to(operand_field(C));
    }

    fn switch(&mut self) {
        let (count, case, high, middle) = (RAX, RDX, R10, R11);
        let key = |index| Mem::indexed(LIST, index, 2, 4);
        let [sparse, found, missing] = [(); 3].map(|()| self.new_label());
        let (value, site) = (self.input(A, S32), self.site());
        self.lea(S32, RCX, site);
        self.load_list();
        self.mov(S32, count, Mem::base(LIST, 0));

        // Where the keys are dense, the value's distance from the first key is its case.
        self.test(S32, count, count);
        self.jcc_short(Cond::Equal, missing);
        self.mov(S32, case, value);
        self.sub(S32, case, Mem::base(LIST, 4));
        self.cmp(S32, case, count);
        self.jcc_short(Cond::AboveEqual, sparse);
        self.cmp(S32, value, key(case));
        self.jcc_short(Cond::NotEqual, sparse);
        self.bind(found);
        self.inc(S32, Mem::indexed(RCX, case, 2, 0));
        self.add(S32, case, count);
        self.dispatch_to(key(case));

        self.bind(missing);
        self.inc(S32, Mem::indexed(RCX, count, 2, 0));
        self.jump();

        // Otherwise halve `case..high` until it holds only the last key that is not above the value.
        self.bind(sparse);
        self.cmp(S32, value, Mem::indexed(LIST, count, 2, 0));
        self.jcc(Cond::Greater, missing);
        self.cmp(S32, value, Mem::base(LIST, 4));
        self.jcc(Cond::Less, missing);
        self.zero(case);
        self.mov(S32, high, count);
        let halve = self.here();
        self.lea(S32, middle, Mem::indexed(case, high, 0, 0));
        self.shift_imm(Shift::Shr, S32, middle, 1);
        self.cmp(S32, value, key(middle));
        self.cmov(Cond::Less, S32, high, middle);
        self.cmov(Cond::GreaterEqual, S32, case, middle);
        self.lea(S32, middle, Mem::base(case, 1));
        self.cmp(S32, middle, high);
        self.jcc(Cond::Below, halve);
        self.cmp(S32, value, key(case));
        self.jcc(Cond::Equal, found);
        self.jmp(missing);
    }

    fn receiver(&mut self) -> Reg {
        self.load_list();
        self.load_argument(ARGUMENTS[0], Mem::base(LIST, 4));
        templates::check_null(self, ARGUMENTS[0]);
        self.receiver_loaded = true;
        ARGUMENTS[0]
    }

    fn call_method(&mut self, appendix: bool) {
        let (count, passed, in_registers) = (R10, self.new_label(), self.new_label());
        let register_count = REGISTER_ARGUMENTS as i32;
        self.save_insn();
        if !self.receiver_loaded {
            self.load_list();
        }
        self.mov(S32, count, Mem::base(LIST, 0));
        for (index, register) in (0..).zip(ARGUMENTS).skip(self.receiver_loaded.into()) {
            self.cmp_imm(S32, count, index);
            self.jcc(Cond::Equal, passed);
            if register == LIST {
                // The state is reloaded after the call, so its registers are free.
                self.cmp_imm(S32, count, register_count);
                self.jcc_short(Cond::Equal, in_registers);
                self.mov(S32, SITES, count);
                self.copy_arguments_to_stack(SITES, BODY, register_count, 0);
                self.bind(in_registers);
            }
            self.load_argument(register, Mem::base(LIST, 4 + 4 * index));
        }
        self.bind(passed);
        if appendix {
            let placed = self.new_label();
            for (index, register) in (0..).zip(ARGUMENTS) {
                self.cmp_imm(S32, count, index);
                self.cmov(Cond::Equal, S64, register, R11);
            }
            self.jcc_short(Cond::BelowEqual, placed);
            self.store(S64, Mem::indexed(RSP, count, 3, -8 * register_count), R11);
            self.bind(placed);
        }
        self.call_indirect(METHOD_ENTRY);
        self.reload_state();
        self.store_result();
    }

    fn spread_arguments(&mut self) {
        self.load_list();
        self.mov(S32, R10, Mem::base(LIST, 0));
        self.store(S64, Mem::base(RSP, 0), R10);
        self.copy_arguments_to_stack(R10, R11, 0, 8);
    }
}
