//! Instructions on general registers.

use super::{
    Assembler, Cond, Immediate, Map, Mem, Opcode, Prefix, Reg, RegOrImm, Rm, S8, S16, S32, S64, Size, VectorLength,
};

/// A two-operand operation, by its opcode extension.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Alu {
    Add,
    Or,
    Adc,
    Sbb,
    And,
    Sub,
    Xor,
    Cmp,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// A one-operand operation. The last four also work on `rdx:rax`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Unary {
    Not = 2,
    Neg,
    Mul,
    Imul,
    Div,
    Idiv,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum BitTest {
    Bt = 4,
    Bts,
    Btr,
    Btc,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BitCount {
    Bsf,
    Bsr,
    Tzcnt,
    Lzcnt,
    Popcnt,
}

macro_rules! fixed_instructions {
    ($($name:ident: $bytes:expr,)*) => {
        $(#[inline]
        pub fn $name(&mut self) {
            self.bytes(&$bytes);
        })*
    };
}

macro_rules! alu_shorthands {
    ($($op:ident: $name:ident $with_immediate:ident,)*) => {
        $(#[inline]
        pub fn $name(&mut self, size: Size, dst: Reg, src: impl Into<Rm>) {
            self.alu(Alu::$op, size, dst, src);
        }

        #[inline]
        pub fn $with_immediate(&mut self, size: Size, dst: impl Into<Rm>, value: i32) {
            self.alu_imm(Alu::$op, size, dst, value);
        })*
    };
}

impl Assembler {
    fixed_instructions! {
        ret: [0xc3],
        leave: [0xc9],
        int3: [0xcc],
        ud2: [0x0f, 0x0b],
        pause: [0xf3, 0x90],
        mfence: [0x0f, 0xae, 0xf0],
        lock: [0xf0],
        rep_movsb: [0xf3, 0xa4],
        rep_movsq: [0xf3, 0x48, 0xa5],
        rep_stosb: [0xf3, 0xaa],
        vzeroupper: [0xc5, 0xf8, 0x77],
    }

    alu_shorthands! {
        Add: add add_imm,
        Or: or or_imm,
        And: and and_imm,
        Sub: sub sub_imm,
        Xor: xor xor_imm,
        Cmp: cmp cmp_imm,
    }

    #[inline]
    fn plain(&mut self, opcode: Opcode, reg: u8, rm: impl Into<Rm>) {
        self.encode(opcode, reg, rm.into(), Immediate::NONE);
    }

    /// An instruction whose register is in the low bits of its last opcode byte.
    #[inline]
    fn register_in_opcode(&mut self, wide: bool, opcode: &[u8], register: Reg, immediate: u64, immediate_bytes: usize) {
        self.instruction(|out| {
            let rex = u8::from(wide) << 3 | register.0 >> 3;
            out.put(u64::from(0x40 | rex), usize::from(rex != 0));
            out.put(opcode[0].into(), opcode.len() - 1);
            out.byte(opcode[opcode.len() - 1] | register.0 & 7);
            out.put(immediate, immediate_bytes);
        });
    }

    /// Copies a register, or loads.
    #[inline]
    pub fn mov(&mut self, size: Size, dst: Reg, src: impl Into<Rm>) {
        self.plain(Opcode::primary(0x8b).sized(size), dst.0, src);
    }

    #[inline]
    pub fn store(&mut self, size: Size, dst: impl Into<Rm>, src: Reg) {
        self.plain(Opcode::primary(0x89).sized(size), src.0, dst);
    }

    /// With `S64` the value is sign-extended.
    #[inline]
    pub fn store_imm(&mut self, size: Size, dst: impl Into<Rm>, value: i32) {
        self.encode(Opcode::primary(0xc7).group_sized(size), 0, dst.into(), Immediate::sized(size, value));
    }

    #[inline]
    pub fn store_value(&mut self, size: Size, dst: impl Into<Rm>, src: RegOrImm) {
        match src {
            RegOrImm::Reg(src) => self.store(size, dst, src),
            RegOrImm::Imm(value) => self.store_imm(size, dst, value),
        }
    }

    /// Sets all 64 bits in the shortest way that keeps the flags.
    pub fn mov_imm(&mut self, dst: Reg, value: u64) {
        if u32::try_from(value).is_ok() {
            self.register_in_opcode(false, &[0xb8], dst, value, 4);
        } else if let Ok(value) = i32::try_from(value as i64) {
            self.store_imm(S64, dst, value);
        } else {
            self.register_in_opcode(true, &[0xb8], dst, value, 8);
        }
    }

    /// Copies 32 bits, unless they are already in `dst`.
    #[inline]
    pub fn mov_value(&mut self, dst: Reg, src: RegOrImm) {
        match src {
            RegOrImm::Reg(src) if src == dst => {}
            RegOrImm::Reg(src) => self.mov(S32, dst, src),
            RegOrImm::Imm(value) => self.mov_imm(dst, u64::from(value as u32)),
        }
    }

    /// Clears a register, and changes the flags.
    #[inline]
    pub fn zero(&mut self, dst: Reg) {
        self.xor(S32, dst, dst);
    }

    /// Zero-extends an operand of size `from` to 64 bits.
    #[inline]
    pub fn movzx(&mut self, from: Size, dst: Reg, src: impl Into<Rm>) {
        match from {
            S8 => self.plain(Opcode::escaped(0xb6).byte_operand(), dst.0, src),
            S16 => self.plain(Opcode::escaped(0xb7), dst.0, src),
            S32 | S64 => self.mov(from, dst, src),
        }
    }

    /// Sign-extends an operand of size `from` to `size`.
    #[inline]
    pub fn movsx(&mut self, size: Size, from: Size, dst: Reg, src: impl Into<Rm>) {
        match (from, size) {
            (S8, _) => self.plain(Opcode::escaped(0xbe).byte_operand().sized(size), dst.0, src),
            (S16, _) => self.plain(Opcode::escaped(0xbf).sized(size), dst.0, src),
            (S32, S64) => self.plain(Opcode::primary(0x63).wide(), dst.0, src),
            _ => self.mov(size, dst, src),
        }
    }

    #[inline]
    pub fn lea(&mut self, size: Size, dst: Reg, src: Mem) {
        self.plain(Opcode::primary(0x8d).sized(size), dst.0, src);
    }

    #[inline]
    pub fn alu(&mut self, op: Alu, size: Size, dst: Reg, src: impl Into<Rm>) {
        self.plain(Opcode::primary((op as u8) << 3 | 3).sized(size), dst.0, src);
    }

    /// The form whose first operand may be memory.
    #[inline]
    pub fn alu_to(&mut self, op: Alu, size: Size, dst: impl Into<Rm>, src: Reg) {
        self.plain(Opcode::primary((op as u8) << 3 | 1).sized(size), src.0, dst);
    }

    #[inline]
    pub fn alu_imm(&mut self, op: Alu, size: Size, dst: impl Into<Rm>, value: i32) {
        let short = size != S8 && i8::try_from(value).is_ok();
        let (byte, immediate_size) = if short { (0x83, S8) } else { (0x81, size) };
        self.encode(
            Opcode::primary(byte).group_sized(size),
            op as u8,
            dst.into(),
            Immediate::sized(immediate_size, value),
        );
    }

    #[inline]
    pub fn alu_value(&mut self, op: Alu, size: Size, dst: impl Into<Rm>, src: RegOrImm) {
        match src {
            RegOrImm::Reg(src) => self.alu_to(op, size, dst, src),
            RegOrImm::Imm(value) => self.alu_imm(op, size, dst, value),
        }
    }

    #[inline]
    pub fn test(&mut self, size: Size, left: impl Into<Rm>, right: Reg) {
        self.plain(Opcode::primary(0x85).sized(size), right.0, left);
    }

    #[inline]
    pub fn test_imm(&mut self, size: Size, left: impl Into<Rm>, mask: i32) {
        self.encode(Opcode::primary(0xf7).group_sized(size), 0, left.into(), Immediate::sized(size, mask));
    }

    #[inline]
    pub fn unary(&mut self, op: Unary, size: Size, operand: impl Into<Rm>) {
        self.plain(Opcode::primary(0xf7).group_sized(size), op as u8, operand);
    }

    #[inline]
    pub fn inc(&mut self, size: Size, operand: impl Into<Rm>) {
        self.plain(Opcode::primary(0xff).group_sized(size), 0, operand);
    }

    #[inline]
    pub fn dec(&mut self, size: Size, operand: impl Into<Rm>) {
        self.plain(Opcode::primary(0xff).group_sized(size), 1, operand);
    }

    #[inline]
    pub fn imul(&mut self, size: Size, dst: Reg, src: impl Into<Rm>) {
        self.plain(Opcode::escaped(0xaf).sized(size), dst.0, src);
    }

    #[inline]
    pub fn imul_imm(&mut self, size: Size, dst: Reg, src: impl Into<Rm>, value: i32) {
        let (byte, immediate_size) = if i8::try_from(value).is_ok() { (0x6b, S8) } else { (0x69, size) };
        self.encode(Opcode::primary(byte).sized(size), dst.0, src.into(), Immediate::sized(immediate_size, value));
    }

    /// `cdq` or `cqo`: fills `rdx` with the sign of `rax`.
    pub fn sign_extend_rax(&mut self, size: Size) {
        self.bytes(if size == S64 { &[0x48, 0x99] } else { &[0x99] });
    }

    #[inline]
    pub fn shift_imm(&mut self, op: Shift, size: Size, operand: impl Into<Rm>, count: u8) {
        let (byte, immediate) = if count == 1 { (0xd1, Immediate::NONE) } else { (0xc1, Immediate::byte(count)) };
        self.encode(Opcode::primary(byte).group_sized(size), op as u8, operand.into(), immediate);
    }

    /// Shifts by `cl`.
    #[inline]
    pub fn shift_cl(&mut self, op: Shift, size: Size, operand: impl Into<Rm>) {
        self.plain(Opcode::primary(0xd3).group_sized(size), op as u8, operand);
    }

    #[inline]
    pub fn bit_test_imm(&mut self, op: BitTest, size: Size, operand: impl Into<Rm>, bit: u8) {
        self.encode(Opcode::escaped(0xba).sized(size), op as u8, operand.into(), Immediate::byte(bit));
    }

    #[inline]
    pub fn bit_test(&mut self, op: BitTest, size: Size, operand: impl Into<Rm>, bit: Reg) {
        self.plain(Opcode::escaped(0x83 | (op as u8) << 3).sized(size), bit.0, operand);
    }

    #[inline]
    pub fn bit_count(&mut self, op: BitCount, size: Size, dst: Reg, src: impl Into<Rm>) {
        let (prefix, byte) = match op {
            BitCount::Bsf => (Prefix::None, 0xbc),
            BitCount::Bsr => (Prefix::None, 0xbd),
            BitCount::Tzcnt => (Prefix::PF3, 0xbc),
            BitCount::Lzcnt => (Prefix::PF3, 0xbd),
            BitCount::Popcnt => (Prefix::PF3, 0xb8),
        };
        self.plain(Opcode::new(prefix, Map::M0F, byte).sized(size), dst.0, src);
    }

    pub fn bswap(&mut self, size: Size, register: Reg) {
        self.register_in_opcode(size == S64, &[0x0f, 0xc8], register, 0, 0);
    }

    /// Writes only the low byte.
    #[inline]
    pub fn setcc(&mut self, cond: Cond, dst: impl Into<Rm>) {
        self.plain(Opcode::escaped(0x90 | cond as u8).byte_operand(), 0, dst);
    }

    #[inline]
    pub fn cmov(&mut self, cond: Cond, size: Size, dst: Reg, src: impl Into<Rm>) {
        self.plain(Opcode::escaped(0x40 | cond as u8).sized(size), dst.0, src);
    }

    pub fn push(&mut self, register: Reg) {
        self.register_in_opcode(false, &[0x50], register, 0, 0);
    }

    pub fn pop(&mut self, register: Reg) {
        self.register_in_opcode(false, &[0x58], register, 0, 0);
    }

    pub fn push_mem(&mut self, src: Mem) {
        self.plain(Opcode::primary(0xff), 6, src);
    }

    pub fn pop_mem(&mut self, dst: Mem) {
        self.plain(Opcode::primary(0x8f), 0, dst);
    }

    /// Pushes the value sign-extended.
    pub fn push_imm(&mut self, value: i32) {
        let (opcode, bytes) = if i8::try_from(value).is_ok() { (0x6a, 2) } else { (0x68, 5) };
        self.instruction(|out| out.put(opcode | (value as u64) << 8, bytes));
    }

    /// Atomic, and a full fence, when `other` is memory.
    #[inline]
    pub fn xchg(&mut self, size: Size, other: impl Into<Rm>, register: Reg) {
        self.plain(Opcode::primary(0x87).sized(size), register.0, other);
    }

    /// Stores `new` if the memory equals `rax`, which gets its old value if not.
    pub fn lock_cmpxchg(&mut self, size: Size, dst: Mem, new: Reg) {
        self.lock();
        self.cmpxchg(size, dst, new);
    }

    /// Atomic against interrupts, but not against other processors.
    pub fn cmpxchg(&mut self, size: Size, dst: Mem, new: Reg) {
        self.plain(Opcode::escaped(0xb1).sized(size), new.0, dst);
    }

    pub fn lock_xadd(&mut self, size: Size, dst: Mem, register: Reg) {
        self.lock();
        self.plain(Opcode::escaped(0xc1).sized(size), register.0, dst);
    }

    pub fn prefetch_for_write(&mut self, address: Mem) {
        self.plain(Opcode::escaped(0x0d), 1, address);
    }

    #[inline]
    fn bmi(&mut self, prefix: Prefix, byte: u8, size: Size, reg: u8, second: Reg, rm: Rm) {
        let opcode = Opcode::new(prefix, Map::M0F38, byte).sized(size);
        self.encode_vex(opcode, VectorLength::V128, reg, second.0, rm, Immediate::NONE);
    }

    /// `shlx`, `shrx` or `sarx`. Needs BMI2.
    #[inline]
    pub fn shiftx(&mut self, op: Shift, size: Size, dst: Reg, src: impl Into<Rm>, count: Reg) {
        let prefix = match op {
            Shift::Shl => Prefix::P66,
            Shift::Shr => Prefix::PF2,
            Shift::Sar => Prefix::PF3,
            Shift::Rol | Shift::Ror => unreachable!("BMI2 rotates only by constants"),
        };
        self.bmi(prefix, 0xf7, size, dst.0, count, src.into());
    }

    /// Needs BMI2.
    pub fn rorx(&mut self, size: Size, dst: Reg, src: impl Into<Rm>, count: u8) {
        let opcode = Opcode::new(Prefix::PF2, Map::M0F3A, 0xf0).sized(size);
        self.encode_vex(opcode, VectorLength::V128, dst.0, 0, src.into(), Immediate::byte(count));
    }

    /// `high:low = rdx * src`, unsigned. Needs BMI2.
    pub fn mulx(&mut self, size: Size, high: Reg, low: Reg, src: impl Into<Rm>) {
        self.bmi(Prefix::PF2, 0xf6, size, high.0, low, src.into());
    }

    /// Needs BMI2.
    pub fn pdep(&mut self, size: Size, dst: Reg, src: Reg, mask: impl Into<Rm>) {
        self.bmi(Prefix::PF2, 0xf5, size, dst.0, src, mask.into());
    }

    /// Needs BMI2.
    pub fn pext(&mut self, size: Size, dst: Reg, src: Reg, mask: impl Into<Rm>) {
        self.bmi(Prefix::PF3, 0xf5, size, dst.0, src, mask.into());
    }

    /// `dst = !inverted & src`. Needs BMI1.
    pub fn andn(&mut self, size: Size, dst: Reg, inverted: Reg, src: impl Into<Rm>) {
        self.bmi(Prefix::None, 0xf2, size, dst.0, inverted, src.into());
    }

    /// `dst = src & (src - 1)`. Needs BMI1.
    pub fn blsr(&mut self, size: Size, dst: Reg, src: impl Into<Rm>) {
        self.bmi(Prefix::None, 0xf3, size, 1, dst, src.into());
    }
}
