//! Instructions on vector registers.
//!
//! The scalar helpers choose the VEX form where the processor has AVX. Packed instructions are an [`op`] given to
//! [`Assembler::sse`] or [`Assembler::vex`].

use super::VectorLength::V128;
use super::{Assembler, Immediate, Map, Mem, Opcode, Prefix, Reg, Rm, S64, Size, VectorLength, XMM0, Xmm};

/// Scalar arithmetic, by its opcode. `Min` and `Max` do not treat NaN and zeros as Java does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum FloatOp {
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other precision; the size is the source's.
    Convert = 0x5a,
    Sub = 0x5c,
    Min = 0x5d,
    Div = 0x5e,
    Max = 0x5f,
}

/// Opcodes of packed instructions. A name's part after `_` tells forms of one mnemonic apart; with `_STORE`, and for
/// extractions, the `rm` operand is the destination.
pub mod op {
    use super::{Map, Opcode, Prefix};

    macro_rules! opcodes {
        ($($prefix:ident $map:ident $($wide:ident)? { $($name:ident $byte:literal)* })*) => {
            $(opcodes!(@group Opcode::new(Prefix::$prefix, Map::$map, 0)$(.$wide())?, $($name $byte)*);)*

            /// Every opcode here, with its name.
            pub const ALL: &[(&str, Opcode)] = &[$($((stringify!($name), $name),)*)*];
        };
        (@group $group:expr, $($name:ident $byte:literal)*) => {
            $(pub const $name: Opcode = $group.with_byte($byte);)*
        };
    }

    opcodes! {
        None M0F {
            MOVUPS 0x10 MOVUPS_STORE 0x11 MOVAPS 0x28 MOVMSKPS 0x50 SQRTPS 0x51 ANDPS 0x54 ANDNPS 0x55 ORPS 0x56
            XORPS 0x57 ADDPS 0x58 MULPS 0x59 CVTPS2PD 0x5a CVTDQ2PS 0x5b SUBPS 0x5c DIVPS 0x5e CMPPS 0xc2 SHUFPS 0xc6
        }
        P66 M0F {
            MOVMSKPD 0x50 SQRTPD 0x51 ADDPD 0x58 MULPD 0x59 CVTPD2PS 0x5a SUBPD 0x5c DIVPD 0x5e PUNPCKLBW 0x60
            PUNPCKLWD 0x61 PUNPCKLDQ 0x62 PACKSSWB 0x63 PCMPGTB 0x64 PCMPGTW 0x65 PCMPGTD 0x66 PACKUSWB 0x67
            PUNPCKHBW 0x68 PUNPCKHWD 0x69 PUNPCKHDQ 0x6a PACKSSDW 0x6b PUNPCKLQDQ 0x6c PUNPCKHQDQ 0x6d PSHUFD 0x70
            PCMPEQB 0x74 PCMPEQW 0x75 PCMPEQD 0x76 CMPPD 0xc2 PSRLW 0xd1 PSRLD 0xd2 PSRLQ 0xd3 PADDQ 0xd4 PMULLW 0xd5
            PMOVMSKB 0xd7 PMINUB 0xda PAND 0xdb PMAXUB 0xde PANDN 0xdf PSRAW 0xe1 PSRAD 0xe2 PMINSW 0xea POR 0xeb
            PMAXSW 0xee PXOR 0xef PSLLW 0xf1 PSLLD 0xf2 PSLLQ 0xf3 PMULUDQ 0xf4 PMADDWD 0xf5 PSADBW 0xf6 PSUBB 0xf8
            PSUBW 0xf9 PSUBD 0xfa PSUBQ 0xfb PADDB 0xfc PADDW 0xfd PADDD 0xfe
        }
        PF3 M0F { MOVDQU 0x6f MOVDQU_STORE 0x7f CVTDQ2PD 0xe6 }
        P66 M0F38 {
            PSHUFB 0x00 PHADDD 0x02 PMADDUBSW 0x04 PTEST 0x17 BROADCASTSS 0x18 BROADCASTSD 0x19 PABSB 0x1c PABSW 0x1d
            PABSD 0x1e PMOVSXBW 0x20 PMOVSXBD 0x21 PMOVSXBQ 0x22 PMOVSXWD 0x23 PMOVSXWQ 0x24 PMOVSXDQ 0x25 PMULDQ 0x28
            PCMPEQQ 0x29 PACKUSDW 0x2b PMOVZXBW 0x30 PMOVZXBD 0x31 PMOVZXBQ 0x32 PMOVZXWD 0x33 PMOVZXWQ 0x34
            PMOVZXDQ 0x35 PERMD 0x36 PCMPGTQ 0x37 PMINSB 0x38 PMINSD 0x39 PMAXSB 0x3c PMAXSD 0x3d PMULLD 0x40
            PSRLVD 0x45 PSRAVD 0x46 PSLLVD 0x47 PBROADCASTD 0x58 PBROADCASTQ 0x59 PBROADCASTB 0x78 PBROADCASTW 0x79
            FMADD213SS 0xa9 FMADD231PS 0xb8 FMADD231SS 0xb9
        }
        P66 M0F38 wide { PSRLVQ 0x45 PSLLVQ 0x47 FMADD213SD 0xa9 FMADD231PD 0xb8 FMADD231SD 0xb9 }
        P66 M0F3A {
            PBLENDD 0x02 ROUNDSS 0x0a ROUNDSD 0x0b PALIGNR 0x0f PEXTRD 0x16 PINSRD 0x22 INSERTI128 0x38
            EXTRACTI128 0x39 PCLMULQDQ 0x44 PERM2I128 0x46 BLENDVPS 0x4a BLENDVPD 0x4b PBLENDVB 0x4c
        }
        P66 M0F3A wide { PERMQ 0x00 PEXTRQ 0x16 PINSRQ 0x22 }
    }
}

fn scalar(size: Size, byte: u8) -> Opcode {
    Opcode::new(if size == S64 { Prefix::PF2 } else { Prefix::PF3 }, Map::M0F, byte)
}

impl Assembler {
    #[inline]
    pub fn sse(&mut self, opcode: Opcode, reg: Xmm, rm: impl Into<Rm>) {
        self.encode(opcode, reg.0, rm.into(), Immediate::NONE);
    }

    #[inline]
    pub fn sse_imm(&mut self, opcode: Opcode, reg: Xmm, rm: impl Into<Rm>, immediate: u8) {
        self.encode(opcode, reg.0, rm.into(), Immediate::byte(immediate));
    }

    /// `dst = left op right`
    #[inline]
    pub fn vex(&mut self, opcode: Opcode, length: VectorLength, dst: Xmm, left: Xmm, right: impl Into<Rm>) {
        self.encode_vex(opcode, length, dst.0, left.0, right.into(), Immediate::NONE);
    }

    /// A VEX form with two operands.
    #[inline]
    pub fn vex_unary(&mut self, opcode: Opcode, length: VectorLength, reg: Xmm, rm: impl Into<Rm>) {
        self.vex(opcode, length, reg, XMM0, rm);
    }

    /// A VEX form with a trailing byte. If it has only two other operands, `left` must be `XMM0`.
    #[inline]
    pub fn vex_imm(
        &mut self,
        opcode: Opcode,
        length: VectorLength,
        reg: Xmm,
        left: Xmm,
        rm: impl Into<Rm>,
        immediate: u8,
    ) {
        self.encode_vex(opcode, length, reg.0, left.0, rm.into(), Immediate::byte(immediate));
    }

    /// A two-operand 128-bit instruction, in the best encoding.
    #[inline]
    pub fn simd_unary(&mut self, opcode: Opcode, reg: Xmm, rm: impl Into<Rm>) {
        if self.features.avx { self.vex_unary(opcode, V128, reg, rm) } else { self.sse(opcode, reg, rm) }
    }

    /// `dst = left op right` on 128 bits, in the best encoding. Without AVX, `right` may be `dst` only if `left` is.
    #[inline]
    pub fn simd(&mut self, opcode: Opcode, dst: Xmm, left: Xmm, right: impl Into<Rm>) {
        if self.features.avx {
            self.vex(opcode, V128, dst, left, right);
        } else {
            self.float_move(dst, left);
            self.sse(opcode, dst, right);
        }
    }

    /// Copies a register, unless to itself.
    pub fn float_move(&mut self, dst: Xmm, src: Xmm) {
        if dst != src {
            self.simd_unary(op::MOVAPS, dst, src);
        }
    }

    pub fn float_zero(&mut self, dst: Xmm) {
        self.simd(op::XORPS, dst, dst, dst);
    }

    pub fn float_load(&mut self, size: Size, dst: Xmm, src: Mem) {
        self.simd_unary(scalar(size, 0x10), dst, src);
    }

    pub fn float_store(&mut self, size: Size, dst: Mem, src: Xmm) {
        self.simd_unary(scalar(size, 0x11), src, dst);
    }

    /// `dst = left op right`, with the limit of [`Assembler::simd`]. `Sqrt` and `Convert` take only `right`, and
    /// copy the upper bits from `left`.
    #[inline]
    pub fn float_op(&mut self, op: FloatOp, size: Size, dst: Xmm, left: Xmm, right: impl Into<Rm>) {
        self.simd(scalar(size, op as u8), dst, left, right);
    }

    /// `ucomiss` or `ucomisd`: sets the flags as an unsigned comparison does; unordered sets zero, parity and carry.
    #[inline]
    pub fn float_compare(&mut self, size: Size, left: Xmm, right: impl Into<Rm>) {
        let prefix = if size == S64 { Prefix::P66 } else { Prefix::None };
        self.simd_unary(Opcode::new(prefix, Map::M0F, 0x2e), left, right);
    }

    /// `movd` or `movq` from a general register or memory; clears the rest of `dst`.
    #[inline]
    pub fn bits_to_float(&mut self, size: Size, dst: Xmm, src: impl Into<Rm>) {
        self.simd_unary(Opcode::new(Prefix::P66, Map::M0F, 0x6e).sized(size), dst, src);
    }

    /// `movd` or `movq` to a general register or memory.
    #[inline]
    pub fn float_to_bits(&mut self, size: Size, dst: impl Into<Rm>, src: Xmm) {
        self.simd_unary(Opcode::new(Prefix::P66, Map::M0F, 0x7e).sized(size), src, dst);
    }

    /// Clears `dst` first, so that the result does not wait for its old value.
    #[inline]
    pub fn int_to_float(&mut self, float_size: Size, int_size: Size, dst: Xmm, src: impl Into<Rm>) {
        self.float_zero(dst);
        self.simd(scalar(float_size, 0x2a).sized(int_size), dst, dst, src);
    }

    /// `cvttss2si` or `cvttsd2si`: gives the least integer for NaN and for values out of range.
    #[inline]
    pub fn truncate_float(&mut self, int_size: Size, float_size: Size, dst: Reg, src: impl Into<Rm>) {
        self.simd_unary(scalar(float_size, 0x2c).sized(int_size), Xmm(dst.0), src);
    }
}
