//! The way from Rust into Java, and the method-handle linkers, which only choose a method and jump to it.

use std::mem::offset_of;

use dexel_abi::frame::{EARLIER_LAST_FRAME, REGISTER_ARGUMENTS, TAG_ENTRY};
use dexel_abi::memory::{GLOBALS, Globals};
use dexel_abi::thread::ThreadHeader;

use crate::Stubs;
use crate::x64::asm::*;
use crate::x64::sequences::*;

const MEMBER_TARGET: usize = offset_of!(Globals, member_target_offset);

pub(super) fn generate(asm: &mut Assembler, stubs: &mut Stubs) {
    stubs.call_java = call_java(asm);

    stubs.invoke_basic = asm.begin_stub();
    load_field_at_global_offset(asm, R10, ARGUMENTS[0], offset_of!(Globals, handle_form_offset));
    load_field_at_global_offset(asm, R10, R10, offset_of!(Globals, form_entry_offset));
    load_field_at_global_offset(asm, METHOD, R10, MEMBER_TARGET);
    asm.jmp_indirect(METHOD_ENTRY);

    stubs.link_to_special = asm.begin_stub();
    check_receiver(asm, stubs);
    stubs.link_to_static = asm.stub_address();
    load_member_target(asm);
    asm.jmp_indirect(METHOD_ENTRY);

    stubs.link_to_virtual = asm.begin_stub();
    check_receiver(asm, stubs);
    load_member_target(asm);
    asm.mov(S32, RBX, class_of(ARGUMENTS[0]));
    asm.select_method(stubs, RBX);
    asm.jmp_indirect(METHOD_ENTRY);
}

fn call_java(asm: &mut Assembler) -> usize {
    const CALLEE_SAVED: [Reg; 5] = [RBX, R12, R13, R14, R15];
    let start = asm.begin_stub();
    let (words, count) = (R10, R11);
    let (on_stack, loaded) = (asm.new_label(), asm.new_label());
    asm.enter_frame();
    asm.push_imm(TAG_ENTRY as i32);
    asm.push_mem(Mem::base(RDI, offset_of!(ThreadHeader, last_frame) as i32));
    CALLEE_SAVED.into_iter().for_each(|register| asm.push(register));
    asm.mov(S64, THREAD, RDI);
    asm.mov(S32, METHOD, RSI);
    asm.mov(S64, words, RDX);
    asm.mov(S64, count, RCX);

    // Pad so that the stack is aligned once the stack arguments are pushed.
    let aligned = asm.new_label();
    asm.and_imm(S64, RSP, -16);
    asm.cmp_imm(S32, count, REGISTER_ARGUMENTS as i32);
    asm.jcc_short(Cond::BelowEqual, on_stack);
    asm.test_imm(S8, count, 1);
    asm.jcc_short(Cond::Equal, aligned);
    asm.push(RAX);
    asm.bind(aligned);
    let push_next = asm.here();
    asm.dec(S32, count);
    asm.push_mem(Mem::indexed(words, count, 3, 0));
    asm.cmp_imm(S32, count, REGISTER_ARGUMENTS as i32);
    asm.jcc(Cond::Above, push_next);
    asm.bind(on_stack);
    for (index, register) in (0..).zip(ARGUMENTS) {
        asm.cmp_imm(S32, count, index);
        asm.jcc_short(Cond::Equal, loaded);
        asm.mov(S64, register, Mem::base(words, 8 * index));
    }
    asm.bind(loaded);
    asm.call_indirect(METHOD_ENTRY);

    let earlier_last_frame = frame_slot(EARLIER_LAST_FRAME);
    asm.mov(S64, RCX, earlier_last_frame);
    asm.store(S64, LAST_FRAME, RCX);
    for (index, register) in (1..).zip(CALLEE_SAVED) {
        asm.mov(S64, register, earlier_last_frame.offset(-8 * index));
    }
    asm.leave();
    asm.ret();
    start
}

/// Loads a 32-bit field whose offset the runtime keeps among the globals. Uses `r11`.
fn load_field_at_global_offset(asm: &mut Assembler, dst: Reg, object: Reg, global: usize) {
    asm.mov(S32, R11, Mem::absolute(GLOBALS + global));
    asm.mov(S32, dst, field_at(object, R11));
}

fn check_receiver(asm: &mut Assembler, stubs: &Stubs) {
    asm.test(S32, ARGUMENTS[0], ARGUMENTS[0]);
    asm.jcc_address(Cond::Equal, stubs.native_entry);
}

/// Replaces the linker in the method register by the method of its last argument, a `MemberName`.
fn load_member_target(asm: &mut Assembler) {
    let (member, count, found) = (R10, R11, asm.new_label());
    asm.mov(S32, count, ARGUMENT_COUNT);
    asm.mov(S32, member, ARGUMENTS[0]);
    for (position, register) in (1..).zip(ARGUMENTS).skip(1) {
        asm.cmp_imm(S32, count, position);
        asm.cmov(Cond::Equal, S32, member, register);
    }
    asm.jcc_short(Cond::BelowEqual, found);
    // The return address lies just below the first stack argument.
    asm.mov(S32, member, Mem::indexed(RSP, count, 3, -8 * REGISTER_ARGUMENTS as i32));
    asm.bind(found);
    load_field_at_global_offset(asm, METHOD, member, MEMBER_TARGET);
}
