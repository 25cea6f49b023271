//! Slow paths that are no safepoints: barriers, lookups, receiver profiles and floating-point remainders.

use std::mem::offset_of;

use dexel_abi::calls::RuntimeFunctions;
use dexel_abi::memory::{CARD_SHIFT, CARD_SUMMARY, HEAP_BASE, SUMMARY_SHIFT, card};
use dexel_abi::metadata::{ClassHeader, TypeRow, TypeSite};
use dexel_abi::thread::ThreadHeader;

use super::runtime_calls::call_leaf_and_return;
use crate::Stubs;
use crate::x64::asm::*;
use crate::x64::sequences::*;

pub(super) fn generate(asm: &mut Assembler, stubs: &mut Stubs, runtime: &RuntimeFunctions) {
    stubs.keep_alive = keep_alive(asm, runtime);
    stubs.write_barrier = write_barrier(asm, stubs.keep_alive);
    stubs.lookup = lookup(asm, runtime);
    stubs.is_subtype = is_subtype(asm, stubs.lookup);
    stubs.profile_type = profile_type(asm);
    stubs.float_remainder = remainder(asm, S32);
    stubs.double_remainder = remainder(asm, S64);
}

fn keep_alive(asm: &mut Assembler, runtime: &RuntimeFunctions) -> usize {
    let top = thread_field(offset_of!(ThreadHeader, heap.snapshot_top));
    let flush = asm.here();
    call_leaf_and_return(asm, runtime.flush_snapshot as usize, false, |asm| asm.mov(S64, RDI, THREAD));

    let start = asm.begin_stub();
    let (has_room, done) = (asm.new_label(), asm.new_label());
    asm.test(S32, R10, R10);
    asm.jcc_short(Cond::Equal, done);
    asm.push(RAX);
    asm.mov(S64, RAX, top);
    asm.cmp(S64, RAX, thread_field(offset_of!(ThreadHeader, heap.snapshot_end)));
    asm.jcc_short(Cond::NotEqual, has_room);
    asm.call(flush);
    asm.mov(S64, RAX, top);
    asm.bind(has_room);
    asm.store(S32, Mem::base(RAX, 0), R10);
    asm.add_imm(S64, RAX, 4);
    asm.store(S64, top, RAX);
    asm.pop(RAX);
    asm.bind(done);
    asm.ret();
    start
}

fn write_barrier(asm: &mut Assembler, keep_alive: usize) -> usize {
    let start = asm.begin_stub();
    let marking = asm.new_label();
    asm.push(RAX);
    asm.mov(S64, RAX, R10);
    asm.shift_imm(Shift::Shr, S64, RAX, SUMMARY_SHIFT as u8);
    asm.store_imm(S8, Mem::base(RAX, (CARD_SUMMARY - (HEAP_BASE >> SUMMARY_SHIFT)) as i32), 1);
    asm.mov(S64, RAX, R10);
    asm.shift_imm(Shift::Shr, S64, RAX, CARD_SHIFT as u8);
    asm.cmp_imm(S32, MARKING, 0);
    asm.jcc_short(Cond::NotEqual, marking);
    asm.store_imm(S8, card_of(RAX), card::QUIET.into());
    asm.pop(RAX);
    asm.ret();
    asm.bind(marking);
    asm.store_imm(S8, card_of(RAX), card::DIRTY_WHILE_MARKING.into());
    asm.pop(RAX);
    asm.mov(S32, R10, Mem::base(R10, 0));
    asm.jmp_address(keep_alive);
    start
}

fn lookup(asm: &mut Assembler, runtime: &RuntimeFunctions) -> usize {
    let start = asm.begin_stub();
    let (table, position) = (RAX, RCX);
    let key = Mem::indexed(table, position, 0, LOOKUP_ENTRIES);
    let found = asm.new_label();
    let missing = asm.new_label();
    asm.push(table);
    asm.push(position);
    asm.mov(S32, table, Mem::base(R10, offset_of!(ClassHeader, lookup) as i32));
    asm.mov(S32, position, R11);
    let probe = asm.here();
    asm.and(S32, position, Mem::base(table, 0));
    asm.cmp(S32, R11, key);
    asm.jcc_short(Cond::Equal, found);
    asm.cmp_imm(S32, key, 0);
    asm.jcc_short(Cond::Equal, missing);
    asm.add_imm(S32, position, 8);
    asm.jmp(probe);
    asm.bind(found);
    asm.mov(S32, R10, key.offset(4));
    asm.pop(position);
    asm.pop(table);
    asm.ret();
    asm.bind(missing);
    asm.pop(position);
    asm.pop(table);
    call_leaf_and_return(asm, runtime.lookup as usize, true, |asm| {
        asm.mov(S32, RDI, R10);
        asm.mov(S32, RSI, R11);
    });
    start
}

fn is_subtype(asm: &mut Assembler, lookup: usize) -> usize {
    let start = asm.begin_stub();
    let (decided, not_in_display) = (asm.new_label(), asm.new_label());
    let display_offset = Mem::base(R11, offset_of!(ClassHeader, display_offset) as i32);
    asm.cmp(S32, R10, R11);
    asm.jcc_short(Cond::Equal, decided);
    asm.cmp_imm(S32, display_offset, 0);
    asm.jcc_short(Cond::Equal, not_in_display);
    asm.add(S32, R10, display_offset);
    asm.cmp(S32, R11, Mem::base(R10, 0));
    asm.bind(decided);
    asm.mov_imm(R10, 0);
    asm.setcc(Cond::Equal, R10);
    asm.ret();
    asm.bind(not_in_display);
    asm.call_address(lookup);
    asm.cmp_imm(S32, R10, 1);
    asm.ret();
    start
}

/// A class that finds no row wears down the weaker one, and in the end takes it. So a class that becomes common
/// late is still found, and no count is ever too high.
fn profile_type(asm: &mut Assembler) -> usize {
    let start = asm.begin_stub();
    let class = Mem::base(R10, offset_of!(TypeSite, rows) as i32);
    let (count, second) = (class.offset(offset_of!(TypeRow, count) as i32), size_of::<TypeRow>() as i32);
    let [missed, chosen, take] = [(); 3].map(|()| asm.new_label());
    asm.cmp(S32, R11, class.offset(second));
    asm.jcc_short(Cond::NotEqual, missed);
    asm.inc(S32, count.offset(second));
    asm.ret();
    asm.bind(missed);
    asm.push(RAX);
    asm.mov(S32, RAX, count);
    asm.cmp(S32, RAX, count.offset(second));
    asm.jcc_short(Cond::BelowEqual, chosen);
    asm.add_imm(S32, R10, second);
    asm.bind(chosen);
    asm.mov(S32, RAX, count);
    asm.sub_imm(S32, RAX, 1);
    asm.jcc_short(Cond::BelowEqual, take);
    asm.store(S32, count, RAX);
    asm.pop(RAX);
    asm.ret();
    asm.bind(take);
    asm.store(S32, class, R11);
    asm.store_imm(S32, count, 1);
    asm.pop(RAX);
    asm.ret();
    start
}

/// The x87 partial remainder is exact, truncates as Java does, and touches no vector register.
fn remainder(asm: &mut Assembler, size: Size) -> usize {
    const FPREM: [u8; 2] = [0xd9, 0xf8];
    const FNSTSW_AX: [u8; 2] = [0xdf, 0xe0];
    const FSTP_ST0: [u8; 2] = [0xdd, 0xd8];
    const INCOMPLETE: i32 = 1 << 10;
    let (load, store_and_pop) = (0, 3);
    let transfer = |asm: &mut Assembler, direction, offset| {
        let opcode = Opcode::primary(if size == S64 { 0xdd } else { 0xd9 });
        asm.encode(opcode, direction, Mem::base(RSP, offset).into(), Immediate::NONE);
    };
    let start = asm.begin_stub();
    asm.push(RAX);
    asm.push(R11);
    asm.push(R10);
    transfer(asm, load, 8);
    transfer(asm, load, 0);
    let reduce = asm.here();
    asm.bytes(&FPREM);
    asm.bytes(&FNSTSW_AX);
    asm.test_imm(S32, RAX, INCOMPLETE);
    asm.jcc(Cond::NotEqual, reduce);
    transfer(asm, store_and_pop, 0);
    asm.bytes(&FSTP_ST0);
    asm.mov(size, R10, Mem::base(RSP, 0));
    asm.add_imm(S64, RSP, 16);
    asm.pop(RAX);
    asm.ret();
    start
}
