//! The stubs through which generated code calls the runtime's Rust functions.

use std::mem::offset_of;

use dexel_abi::calls::{RuntimeFunctions, Service};
use dexel_abi::frame::{self, SAVED_ARGUMENTS, SAVED_FLOAT, SAVED_GENERAL, TAG_NATIVE, TAG_PROLOGUE, TAG_SERVICE};
use dexel_abi::memory::{GLOBALS, Globals};
use dexel_abi::object::{CONTENDED, MONITOR_SHIFT, MonitorHeader, STATUS_OFFSET, status};
use dexel_abi::thread::ThreadHeader;

use crate::Stubs;
use crate::x64::asm::*;
use crate::x64::sequences::*;

const RESUME_PC: Mem = thread_field(offset_of!(ThreadHeader, resume.pc));
/// The free word of a service frame, which carries the service's number to the common code.
const SERVICE_NUMBER: Mem = frame_slot(frame::TAG - 8);

pub(super) fn generate(asm: &mut Assembler, stubs: &mut Stubs, runtime: &RuntimeFunctions) {
    let resume = resume(asm);
    services(asm, stubs, runtime, resume);

    stubs.native_entry = asm.begin_stub();
    enter_with_arguments(asm, TAG_NATIVE);
    call_at_safepoint(asm, runtime.native as usize, resume);
    asm.leave();
    asm.ret();

    stubs.prologue = asm.begin_stub();
    enter_with_arguments(asm, TAG_PROLOGUE);
    asm.mov(S64, RSI, R10);
    call_at_safepoint(asm, runtime.prologue as usize, resume);
    stubs.enter_again = asm.stub_address();
    leave_and_enter_method_again(asm);

    stubs.call_routine = asm.begin_stub();
    call_leaf_and_return(asm, apply as *const () as usize, true, |asm| {
        asm.mov(S64, RDI, R10);
        asm.mov(S64, RSI, R11);
    });

    stubs.prepare_entry = asm.begin_stub();
    enter_with_arguments(asm, TAG_PROLOGUE);
    asm.mov(S32, RDI, METHOD);
    call_function(asm, runtime.prepare as usize);
    leave_and_enter_method_again(asm);
}

/// Calls a function that is no safepoint, from a helper whose stack may be unaligned, and returns from that helper.
/// `pass_arguments` runs once every register is saved. If the function `answers`, its `u32` goes to `r10`.
pub(super) fn call_leaf_and_return(
    asm: &mut Assembler,
    function: usize,
    answers: bool,
    pass_arguments: fn(&mut Assembler),
) {
    asm.enter_frame();
    save_registers(asm);
    asm.and_imm(S64, RSP, -16);
    pass_arguments(asm);
    call_function(asm, function);
    if answers {
        asm.mov(S32, RAX, RAX);
        asm.store(S64, saved(R10), RAX);
    }
    restore_registers_and_return(asm);
}

extern "C" fn apply(word: u64, routine: extern "C" fn(u64) -> u64) -> u64 {
    routine(word)
}

fn call_function(asm: &mut Assembler, function: usize) {
    asm.mov_imm(RAX, function as u64);
    asm.call_indirect(RAX);
}

/// Calls a function whose first argument is the thread, and which may ask to go on elsewhere.
fn call_at_safepoint(asm: &mut Assembler, function: usize, resume: Label) {
    asm.store(S64, LAST_FRAME, RBP);
    asm.mov(S64, RDI, THREAD);
    call_function(asm, function);
    asm.cmp_imm(S64, RESUME_PC, 0);
    asm.jcc(Cond::NotEqual, resume);
}

fn resume(asm: &mut Assembler) -> Label {
    let (start, copied) = (asm.here(), asm.new_label());
    asm.mov(S64, RDX, RESUME_PC);
    asm.store_imm(S64, RESUME_PC, 0);
    asm.mov(S64, RSP, thread_field(offset_of!(ThreadHeader, resume.sp)));
    asm.mov(S64, RCX, thread_field(offset_of!(ThreadHeader, resume.image_words)));
    asm.test(S64, RCX, RCX);
    asm.jcc_short(Cond::Equal, copied);
    asm.mov(S64, RSI, thread_field(offset_of!(ThreadHeader, resume.image)));
    asm.mov(S64, RDI, RSP);
    asm.rep_movsq();
    asm.bind(copied);
    asm.mov(S64, RBP, thread_field(offset_of!(ThreadHeader, resume.fp)));
    asm.mov(S64, RESULT, thread_field(offset_of!(ThreadHeader, resume.value)));
    asm.jmp_indirect(RDX);
    start
}

fn services(asm: &mut Assembler, stubs: &mut Stubs, runtime: &RuntimeFunctions, resume: Label) {
    let common = asm.here();
    save_registers(asm);
    asm.mov(S32, RSI, SERVICE_NUMBER);
    asm.mov(S64, RDX, R10);
    asm.mov(S64, RCX, R11);
    call_at_safepoint(asm, runtime.service as usize, resume);
    asm.store(S64, saved(R10), RAX);
    stubs.leave_service = asm.stub_address();
    restore_registers_and_return(asm);

    for service in Service::ALL {
        let start = asm.begin_stub();
        stubs.services[service as usize] = start;
        match service {
            Service::MonitorEnter | Service::MonitorExit => {
                move_recursion_count(asm, service == Service::MonitorEnter);
                use_quiet_monitor(asm, service == Service::MonitorEnter);
            }
            Service::DeoptimizeOnReturn => asm.push_imm(start as i32),
            _ => {}
        }
        asm.enter_frame();
        asm.push_imm(TAG_SERVICE as i32);
        asm.push_imm(service as i32);
        asm.jmp(common);
    }
    stubs.deoptimize_on_return = stubs.service(Service::DeoptimizeOnReturn);
}

/// Returns if the object in `r10` is thinly locked by this thread and its count can move; else falls through.
fn move_recursion_count(asm: &mut Assembler, up: bool) {
    let (word, refused) = (field(R10, STATUS_OFFSET), asm.new_label());
    let mask = status::RECURSION_MASK as i32;
    asm.push(RAX);
    asm.mov(S32, RAX, word);
    asm.mov(S32, R11, RAX);
    asm.sub(S32, R11, LOCK_WORD);
    asm.test_imm(S32, R11, !mask);
    asm.jcc_short(Cond::NotEqual, refused);
    asm.cmp_imm(S32, R11, if up { mask } else { 0 });
    asm.jcc_short(Cond::Equal, refused);
    asm.lea(S32, R11, Mem::base(RAX, status::RECURSION_ONE as i32 * if up { 1 } else { -1 }));
    asm.cmpxchg(S32, word, R11);
    asm.jcc_short(Cond::NotEqual, refused);
    asm.pop(RAX);
    asm.ret();
    asm.bind(refused);
    asm.pop(RAX);
}

/// Returns if the object in `r10` has a monitor that can be entered, or left, with no wait or wake; else falls through.
fn use_quiet_monitor(asm: &mut Assembler, enters: bool) {
    let header = |offset: usize| Mem::base(R11, offset as i32);
    let (word, owner) = (field(R10, STATUS_OFFSET), header(offset_of!(MonitorHeader, owner)));
    let recursions = header(offset_of!(MonitorHeader, recursions));
    let (swap, done, refused) = (asm.new_label(), asm.new_label(), asm.new_label());
    asm.push(RAX);
    asm.push(RCX);
    asm.mov(S32, RAX, word);
    asm.lea(S32, R11, Mem::base(RAX, -(status::INFLATED as i32)));
    asm.test_imm(S32, R11, status::TAG_MASK as i32);
    asm.jcc(Cond::NotEqual, refused);
    asm.shift_imm(Shift::Shl, S64, R11, (MONITOR_SHIFT - status::TAG_BITS) as u8);
    asm.add(S64, R11, Mem::absolute(GLOBALS + offset_of!(Globals, monitors)));
    asm.cmp_imm(S8, header(offset_of!(MonitorHeader, is_pending)), 0);
    asm.jcc(Cond::NotEqual, refused);
    asm.cmp(S32, RAX, word);
    asm.jcc(Cond::NotEqual, refused);

    asm.mov(S32, RCX, LOCK_WORD);
    asm.mov(S32, RAX, owner);
    asm.and_imm(S32, RAX, !CONTENDED as i32);
    if enters {
        asm.jcc(Cond::Equal, swap);
    }
    asm.cmp(S32, RAX, RCX);
    asm.jcc(Cond::NotEqual, refused);
    if !enters {
        asm.zero(RCX);
        asm.cmp(S32, RCX, recursions);
        asm.jcc(Cond::Equal, swap);
    }
    asm.add_imm(S32, recursions, if enters { 1 } else { -1 });
    asm.jmp(done);

    asm.bind(swap);
    asm.lock_cmpxchg(S32, owner, RCX);
    asm.jcc(Cond::NotEqual, refused);
    asm.bind(done);
    asm.pop(RCX);
    asm.pop(RAX);
    asm.ret();
    asm.bind(refused);
    asm.pop(RCX);
    asm.pop(RAX);
}

fn saved(register: Reg) -> Mem {
    frame_slot(SAVED_GENERAL + 8 * isize::from(register.0))
}

fn saved_float(number: u8) -> Mem {
    frame_slot(SAVED_FLOAT + 8 * isize::from(number))
}

/// Not the thread's register: a frame may be moved to another thread while it waits.
fn value_registers() -> impl Iterator<Item = Reg> {
    (0..16).map(Reg).filter(|register| ![RSP, RBP, THREAD].contains(register))
}

fn save_registers(asm: &mut Assembler) {
    asm.lea(S64, RSP, frame_slot(SAVED_FLOAT));
    value_registers().for_each(|register| asm.store(S64, saved(register), register));
    (0..16).for_each(|number| asm.float_store(S64, saved_float(number), Xmm(number)));
}

fn restore_registers_and_return(asm: &mut Assembler) {
    value_registers().for_each(|register| asm.mov(S64, register, saved(register)));
    (0..16).for_each(|number| asm.float_load(S64, Xmm(number), saved_float(number)));
    asm.leave();
    asm.ret();
}

fn saved_arguments() -> impl Iterator<Item = (Reg, Mem)> {
    ARGUMENTS.into_iter().zip((SAVED_ARGUMENTS..).step_by(8).map(frame_slot))
}

fn enter_with_arguments(asm: &mut Assembler, tag: u32) {
    asm.enter_frame();
    asm.add_imm(S64, RSP, SAVED_ARGUMENTS as i32);
    asm.store_imm(S32, frame_slot(frame::TAG), tag as i32);
    asm.store(S32, frame_slot(frame::METHOD), METHOD);
    saved_arguments().for_each(|(register, slot)| asm.store(S64, slot, register));
}

fn leave_and_enter_method_again(asm: &mut Assembler) {
    saved_arguments().for_each(|(register, slot)| asm.mov(S64, register, slot));
    asm.mov(S32, METHOD, frame_slot(frame::METHOD));
    asm.leave();
    asm.jmp_indirect(METHOD_ENTRY);
}
