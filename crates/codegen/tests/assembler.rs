//! Checks the assembler against an independent decoder.

use dexel_codegen::x64::asm::*;
use dexel_codegen::{CpuFeatures, disassemble};
use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

const ADDRESS: usize = 0x1000;
const SIZES: [Size; 4] = [S8, S16, S32, S64];

fn assemble(features: CpuFeatures, emit: impl FnOnce(&mut Assembler)) -> Vec<u8> {
    let mut asm = Assembler::new(features);
    emit(&mut asm);
    asm.into_code_at(ADDRESS)
}

fn text(features: CpuFeatures, emit: impl FnOnce(&mut Assembler)) -> String {
    let listing = disassemble(&assemble(features, emit), ADDRESS);
    listing.lines().map(|line| &line[10..]).collect::<Vec<_>>().join("; ")
}

fn decode(emit: impl FnOnce(&mut Assembler)) -> Instruction {
    let code = assemble(CpuFeatures::default(), emit);
    let instruction = Decoder::with_ip(64, &code, ADDRESS as u64, DecoderOptions::NONE).decode();
    assert!(!instruction.is_invalid() && instruction.len() == code.len(), "{code:02x?}");
    instruction
}

fn registers() -> impl Iterator<Item = Reg> + Clone {
    (0..16).map(Reg)
}

fn named(register: Reg, size: Size) -> Register {
    // The decoder numbers ah, ch, dh and bh between bl and spl.
    let skipped = if size == S8 && register.0 >= 4 { 4 } else { 0 };
    [Register::AL, Register::AX, Register::EAX, Register::RAX][size as usize] + u32::from(register.0 + skipped)
}

macro_rules! assert_forms {
    ($features:expr; $($method:ident($($argument:expr),*) => $expected:literal,)*) => {
        $(assert_eq!(text($features, |asm| asm.$method($($argument),*)), $expected);)*
    };
}

#[test]
fn every_pair_of_registers_in_every_size() {
    for (size, dst, src) in SIZES.into_iter().flat_map(|size| (0..=255).map(move |n| (size, Reg(n / 16), Reg(n % 16))))
    {
        let operands = |instruction: Instruction| (instruction.op0_register(), instruction.op1_register());
        let expected = (named(dst, size), named(src, size));
        assert_eq!(operands(decode(|asm| asm.mov(size, dst, src))), expected);
        assert_eq!(operands(decode(|asm| asm.store(size, dst, src))), expected);
        assert_eq!(operands(decode(|asm| asm.sub(size, dst, src))), expected);
        assert_eq!(operands(decode(|asm| asm.movsx(S64, size, dst, src))), (named(dst, S64), expected.1));
        assert_eq!(decode(|asm| asm.cmp_imm(size, dst, 5)).op0_register(), expected.0);
        assert_eq!(decode(|asm| asm.setcc(Cond::Less, dst)).op0_register(), named(dst, S8));
    }
}

#[test]
fn every_memory_operand_in_both_encodings() {
    let optional = || registers().map(Some).chain([None]);
    let pairs = optional().flat_map(|base| optional().map(move |index| (base, index)));
    for (base, index) in pairs.filter(|&(_, index)| index != Some(RSP)) {
        for (displacement, shift) in [0, 1, 127, 128, i32::MAX, -1, -128, -129].into_iter().zip((0..4).cycle()) {
            let memory = match (base, index) {
                (Some(base), Some(index)) => Mem::indexed(base, index, shift, displacement),
                (Some(base), None) => Mem::base(base, displacement),
                (None, Some(index)) => Mem::scaled(index, shift, displacement),
                (None, None) => Mem::absolute(0).offset(displacement),
            };
            let legacy = decode(|asm| asm.store_imm(S32, memory, -7));
            assert_eq!(legacy.immediate32(), -7i32 as u32);
            let vex = decode(|asm| asm.vex(op::PADDD, VectorLength::V256, Xmm(9), Xmm(14), memory));
            assert_eq!((vex.op0_register(), vex.op1_register()), (Register::YMM9, Register::YMM14));
            for decoded in [legacy, vex] {
                let name = |register: Option<Reg>| register.map_or(Register::None, |register| named(register, S64));
                assert_eq!((decoded.memory_base(), decoded.memory_index()), (name(base), name(index)));
                assert_eq!(decoded.memory_displacement64() as i64, i64::from(displacement));
                assert!(index.is_none() || decoded.memory_index_scale() == 1 << shift);
            }
        }
    }
}

#[test]
fn integer_forms() {
    let memory = Mem::base(R13, 0);
    assert_forms! { CpuFeatures::default();
        mov_imm(R9, 0xffff_ffff) => "mov r9d, 0xffffffff",
        mov_imm(RCX, -2i64 as u64) => "mov rcx, 0xfffffffffffffffe",
        mov_imm(R15, 1 << 40) => "mov r15, 0x10000000000",
        store_imm(S8, memory, 0x7f) => "mov byte ptr [r13], 0x7f",
        store_imm(S16, memory, 0x1234) => "mov word ptr [r13], 0x1234",
        movzx(S8, RAX, RSI) => "movzx eax, sil",
        movzx(S16, R8, memory) => "movzx r8d, word ptr [r13]",
        lea(S32, RAX, Mem::scaled(R12, 3, 16)) => "lea eax, [r12*8+0x10]",
        alu(Alu::Adc, S64, RAX, memory) => "adc rax, [r13]",
        alu_to(Alu::Or, S8, memory, RDI) => "or [r13], dil",
        alu_imm(Alu::Sbb, S32, RBX, 128) => "sbb ebx, 0x80",
        and_imm(S16, RBX, 0x100) => "and bx, 0x100",
        xor_imm(S64, RBX, 1) => "xor rbx, 1",
        test(S64, R8, RDX) => "test r8, rdx",
        test_imm(S8, RSI, 1) => "test sil, 1",
        unary(Unary::Not, S8, RDI) => "not dil",
        unary(Unary::Mul, S64, memory) => "mul qword ptr [r13]",
        unary(Unary::Idiv, S32, R11) => "idiv r11d",
        inc(S32, Mem::absolute(0x4000)) => "inc dword ptr [0x4000]",
        dec(S64, RAX) => "dec rax",
        imul(S32, RAX, R9) => "imul eax, r9d",
        imul_imm(S64, RAX, R9, 3) => "imul rax, r9, 3",
        imul_imm(S32, RAX, R9, 0x300) => "imul eax, r9d, 0x300",
        sign_extend_rax(S32) => "cdq",
        sign_extend_rax(S64) => "cqo",
        shift_imm(Shift::Sar, S32, RDX, 1) => "sar edx, 1",
        shift_imm(Shift::Rol, S16, R10, 8) => "rol r10w, 8",
        shift_cl(Shift::Shr, S64, RSI) => "shr rsi, cl",
        bit_test_imm(BitTest::Btc, S64, RAX, 63) => "btc rax, 0x3f",
        bit_test(BitTest::Bt, S32, RAX, R9) => "bt eax, r9d",
        bit_test(BitTest::Btr, S64, RAX, R9) => "btr rax, r9",
        bit_count(BitCount::Popcnt, S64, R8, RCX) => "popcnt r8, rcx",
        bit_count(BitCount::Lzcnt, S32, R8, RCX) => "lzcnt r8d, ecx",
        bit_count(BitCount::Bsf, S32, RAX, RCX) => "bsf eax, ecx",
        bswap(S32, RCX) => "bswap ecx",
        bswap(S64, R9) => "bswap r9",
        cmov(Cond::Above, S64, RAX, R14) => "cmova rax, r14",
        push(R12) => "push r12",
        pop(RBP) => "pop rbp",
        push_mem(memory) => "push qword ptr [r13]",
        pop_mem(memory) => "pop qword ptr [r13]",
        push_imm(5) => "push 5",
        push_imm(0x500) => "push 0x500",
        xchg(S32, memory, RAX) => "xchg [r13], eax",
        lock_cmpxchg(S8, memory, RSI) => "lock cmpxchg [r13], sil",
        lock_cmpxchg(S64, memory, RDX) => "lock cmpxchg [r13], rdx",
        lock_xadd(S16, memory, RDX) => "lock xadd [r13], dx",
        prefetch_for_write(memory) => "prefetchw [r13]",
        call_indirect(memory) => "call qword ptr [r13]",
        jmp_indirect(R11) => "jmp r11",
        shiftx(Shift::Shl, S32, RAX, RBX, R9) => "shlx eax, ebx, r9d",
        shiftx(Shift::Shr, S64, R8, R12, RCX) => "shrx r8, r12, rcx",
        shiftx(Shift::Sar, S64, RAX, memory, RCX) => "sarx rax, [r13], rcx",
        rorx(S32, RAX, R9, 7) => "rorx eax, r9d, 7",
        mulx(S64, R8, R9, R10) => "mulx r8, r9, r10",
        pdep(S64, RAX, RBX, RCX) => "pdep rax, rbx, rcx",
        pext(S32, RAX, RBX, RCX) => "pext eax, ebx, ecx",
        andn(S32, RAX, R11, RCX) => "andn eax, r11d, ecx",
        blsr(S64, R9, RCX) => "blsr r9, rcx",
    }
}

#[test]
fn scalar_forms_follow_the_features() {
    let memory = Mem::base(RSP, 8);
    assert_forms! { CpuFeatures::default();
        float_load(S32, Xmm(9), memory) => "movss xmm9, [rsp+8]",
        float_store(S64, memory, XMM1) => "movsd [rsp+8], xmm1",
        float_op(FloatOp::Sub, S64, XMM0, XMM1, Xmm(12)) => "movaps xmm0, xmm1; subsd xmm0, xmm12",
        float_op(FloatOp::Convert, S32, XMM0, XMM0, XMM1) => "cvtss2sd xmm0, xmm1",
        float_compare(S64, XMM0, XMM1) => "ucomisd xmm0, xmm1",
        bits_to_float(S64, Xmm(8), RAX) => "movq xmm8, rax",
        float_to_bits(S32, R9, XMM1) => "movd r9d, xmm1",
        int_to_float(S32, S64, XMM1, R9) => "xorps xmm1, xmm1; cvtsi2ss xmm1, r9",
        truncate_float(S32, S64, R9, XMM1) => "cvttsd2si r9d, xmm1",
    }
    assert_forms! { CpuFeatures { avx: true, ..CpuFeatures::default() };
        float_load(S32, Xmm(9), memory) => "vmovss xmm9, [rsp+8]",
        float_op(FloatOp::Div, S32, XMM0, XMM1, Xmm(12)) => "vdivss xmm0, xmm1, xmm12",
        float_compare(S32, XMM0, XMM1) => "vucomiss xmm0, xmm1",
        float_to_bits(S64, R9, XMM1) => "vmovq r9, xmm1",
        int_to_float(S64, S32, XMM1, RAX) => "vxorps xmm1, xmm1, xmm1; vcvtsi2sd xmm1, xmm1, eax",
        truncate_float(S64, S32, RAX, Xmm(15)) => "vcvttss2si rax, xmm15",
    }
}

#[test]
fn each_packed_opcode_decodes_to_its_name() {
    for &(name, opcode) in op::ALL {
        let mnemonic = name.split('_').next().unwrap().to_lowercase();
        // Some have only one of these encodings.
        let encodings = [Some(VectorLength::V256), Some(VectorLength::V128), None].map(|length| {
            text(CpuFeatures::default(), |asm| match length {
                Some(length) => asm.vex_imm(opcode, length, XMM1, XMM0, Xmm(2), 0x90),
                None => asm.sse_imm(opcode, XMM1, Xmm(2), 0x90),
            })
        });
        let is_named = |text: &String| text.trim_start_matches('v').split(' ').next() == Some(&mnemonic);
        assert!(encodings.iter().any(is_named), "{name} is {encodings:?}");
    }
}

#[test]
fn backward_jumps_are_short_while_they_reach() {
    for (padding, length) in [(0, 2), (126, 2), (127, 6)] {
        let code = assemble(CpuFeatures::default(), |asm| {
            let start = asm.here();
            asm.nops(padding);
            asm.jcc(Cond::Less, start);
        });
        let jump = Decoder::with_ip(64, &code, ADDRESS as u64, DecoderOptions::NONE).into_iter().last().unwrap();
        assert_eq!((jump.len(), jump.near_branch_target()), (length, ADDRESS as u64));
    }
}

#[test]
fn labels_and_relocations_reach_their_targets() {
    let listing = text(CpuFeatures::default(), |asm| {
        let end = asm.new_label();
        asm.jmp(end);
        asm.jcc_short(Cond::Sign, end);
        asm.call(end);
        asm.call_address(0x0800_0000);
        asm.jcc_address(Cond::Below, 0x10);
        asm.bind(end);
    });
    assert_eq!(listing, "jmp 0x1017; js 0x1017; call 0x1017; call 0x8000000; jb 0x10");
}

#[test]
fn data_at_a_label_is_found_past_an_immediate() {
    let compare = decode(|asm| {
        let data = asm.new_label();
        asm.cmp_imm(S32, Mem::label(data), 1000);
        asm.bind(data);
    });
    assert_eq!((compare.op0_kind(), compare.ip_rel_memory_address()), (OpKind::Memory, compare.next_ip()));
}

#[test]
#[should_panic(expected = "short jump in range")]
fn a_short_jump_that_does_not_reach_is_refused() {
    assemble(CpuFeatures::default(), |asm| {
        let end = asm.new_label();
        asm.jmp_short(end);
        asm.nops(128);
        asm.bind(end);
    });
}
