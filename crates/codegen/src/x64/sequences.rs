//! Instruction sequences for Java operations, shared by the stubs, the templates and the optimizing back end.
//!
//! References and 32-bit values in registers are zero-extended. A sequence changes the flags, and only those
//! registers that it is given or names. Slow paths are labels, so that the caller decides where they go.

use std::mem::offset_of;

use dexel_abi::memory::{CARD_SHIFT, CARD_TABLE, GLOBALS, Globals, HEAP_BASE, card};
use dexel_abi::metadata::{ClassHeader, DISPATCH_DIRECT, DISPATCH_LOOKUP, MethodHeader};
use dexel_abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_OFFSET, STATUS_OFFSET};
use dexel_abi::thread::ThreadHeader;
use dexel_bytecode::Type;

use super::asm::*;
use crate::Stubs;

pub const THREAD: Reg = R15;
/// The callee's method on entry.
pub const METHOD: Reg = RAX;
pub const RESULT: Reg = RAX;
pub const ARGUMENTS: [Reg; dexel_abi::frame::REGISTER_ARGUMENTS] = [RDI, RSI, RDX, RCX, R8, R9];

pub const STACK_LIMIT: Mem = thread_field(offset_of!(ThreadHeader, stack_limit));
pub const LOCK_WORD: Mem = thread_field(offset_of!(ThreadHeader, lock_word));
const HEAP_TOP: Mem = thread_field(offset_of!(ThreadHeader, heap.top));
const HEAP_END: Mem = thread_field(offset_of!(ThreadHeader, heap.end));
pub const MARKING: Mem = Mem::absolute(GLOBALS + offset_of!(Globals, marking));
/// Where a call of the method in [`METHOD`] goes.
pub const METHOD_ENTRY: Mem = Mem::base(METHOD, offset_of!(MethodHeader, entry) as i32);
pub const ARGUMENT_COUNT: Mem = Mem::base(METHOD, offset_of!(MethodHeader, argument_count) as i32);
pub const LAST_FRAME: Mem = thread_field(offset_of!(ThreadHeader, last_frame));
/// The offset of a lookup table's first entry.
pub const LOOKUP_ENTRIES: i32 = 8;

pub const fn frame_slot(offset: isize) -> Mem {
    Mem::base(RBP, offset as i32)
}

pub const fn thread_field(offset: usize) -> Mem {
    Mem::base(THREAD, offset as i32)
}

/// The bytes at `offset` in an object.
#[inline]
pub const fn field(object: Reg, offset: usize) -> Mem {
    Mem::scaled(object, 3, (HEAP_BASE + offset) as i32)
}

/// The bytes at an offset, which is in a register, in an object.
#[inline]
pub const fn field_at(object: Reg, offset: Reg) -> Mem {
    Mem::indexed(offset, object, 3, HEAP_BASE as i32)
}

#[inline]
pub const fn class_of(object: Reg) -> Mem {
    field(object, CLASS_OFFSET)
}

#[inline]
pub const fn array_length(array: Reg) -> Mem {
    field(array, ARRAY_LENGTH_OFFSET)
}

/// The bytes at `offset` in a class, method or other metadata.
#[inline]
pub const fn metadata(address: RegOrImm, offset: usize) -> Mem {
    match address {
        RegOrImm::Reg(register) => Mem::base(register, offset as i32),
        RegOrImm::Imm(address) => Mem::absolute(address as usize + offset),
    }
}

/// The card of an address that has been shifted right by `CARD_SHIFT`.
pub const fn card_of(shifted_address: Reg) -> Mem {
    Mem::base(shifted_address, CARD_TABLE as i32 - (HEAP_BASE >> CARD_SHIFT) as i32)
}

/// The size of operations on a register that holds a `ty`.
#[inline]
pub const fn register_size(ty: Type) -> Size {
    if ty.is_wide() { S64 } else { S32 }
}

/// The size of a `ty` in a field or array.
#[inline]
pub const fn memory_size(ty: Type) -> Size {
    Size::from_shift(ty.size_shift())
}

impl Assembler {
    pub fn enter_frame(&mut self) {
        self.push(RBP);
        self.mov(S64, RBP, RSP);
    }

    /// The address of an element of `1 << shift` bytes. `temp` may be `array` or `index`; bytes do not use it.
    #[inline]
    pub fn array_element(&mut self, array: Reg, index: Reg, shift: u32, temp: Reg) -> Mem {
        if shift == 0 {
            return field_at(array, index).offset(ARRAY_DATA_OFFSET as i32);
        }
        self.lea(S64, temp, Mem::indexed(index, array, 3 - shift, 0));
        Mem::scaled(temp, shift, (HEAP_BASE + ARRAY_DATA_OFFSET) as i32)
    }

    /// Loads or narrows a `ty`, widened as registers hold it.
    #[inline]
    pub fn load_typed(&mut self, ty: Type, dst: Reg, src: impl Into<Rm>) {
        match ty {
            Type::Byte | Type::Short => self.movsx(S32, memory_size(ty), dst, src),
            _ => self.movzx(memory_size(ty), dst, src),
        }
    }

    /// Orders earlier stores before later loads, more cheaply than `mfence`.
    pub fn store_load_fence(&mut self) {
        self.lock();
        self.add_imm(S32, Mem::base(RSP, -64), 0);
    }

    /// The write barrier's test, which comes before the store. `slow` runs [`Assembler::write_barrier_slow`] and
    /// comes back to the store.
    pub fn write_barrier(&mut self, slot: Mem, temp: Reg, slow: Label) {
        self.compare_card_with_quiet(slot, temp);
        self.jcc(Cond::NotEqual, slow);
    }

    pub fn compare_card_with_quiet(&mut self, slot: Mem, temp: Reg) {
        debug_assert!(!slot.uses(temp));
        if let Some((object, displacement)) =
            slot.as_scaled(3).filter(|&(_, displacement)| displacement >= HEAP_BASE as i32)
        {
            // Counting in references makes the code shorter.
            self.lea(S32, temp, Mem::base(object, (displacement - HEAP_BASE as i32) >> 3));
            self.shift_imm(Shift::Shr, S32, temp, CARD_SHIFT as u8 - 3);
            return self.cmp_imm(S8, Mem::base(temp, CARD_TABLE as i32), card::QUIET.into());
        }
        self.lea(S64, temp, slot);
        self.shift_imm(Shift::Shr, S64, temp, CARD_SHIFT as u8);
        self.cmp_imm(S8, card_of(temp), card::QUIET.into());
    }

    /// Changes only `r10`.
    pub fn write_barrier_slow(&mut self, stubs: &Stubs, slot: Mem) {
        self.lea(S64, R10, slot);
        self.call_address(stubs.write_barrier);
    }

    /// Allocates `units` of eight zeroed bytes, and sets their class. `temp` may be `units`; `dst` must differ from
    /// every other register, and is garbage at `slow`.
    pub fn allocate(&mut self, dst: Reg, class: RegOrImm, units: RegOrImm, temp: Reg, slow: Label) {
        self.mov(S64, dst, HEAP_TOP);
        let end = match units {
            RegOrImm::Reg(units) => Mem::indexed(dst, units, 0, 0),
            RegOrImm::Imm(units) => Mem::base(dst, units),
        };
        self.lea(S64, temp, end);
        self.cmp(S64, temp, HEAP_END);
        self.jcc(Cond::Above, slow);
        self.store(S64, HEAP_TOP, temp);
        self.store_value(S32, class_of(dst), class);
    }

    /// Allocates an array of elements of `1 << shift` bytes. A negative length counts as a huge one, and so goes to
    /// `slow`. All the registers must differ.
    pub fn allocate_array(&mut self, dst: Reg, class: RegOrImm, length: RegOrImm, shift: u32, temp: Reg, slow: Label) {
        let rounded_header = ARRAY_DATA_OFFSET + 7;
        let units = match length {
            RegOrImm::Reg(length) => {
                self.lea(S64, temp, Mem::base(length, (rounded_header >> shift) as i32));
                if shift < 3 {
                    self.shift_imm(Shift::Shr, S64, temp, 3 - shift as u8);
                }
                temp.into()
            }
            RegOrImm::Imm(length) => {
                let units = (((length as u32 as usize) << shift) + rounded_header) >> 3;
                RegOrImm::Imm(units.min(i32::MAX as usize) as i32)
            }
        };
        self.allocate(dst, class, units, temp, slow);
        self.store_value(S32, array_length(dst), length);
    }

    /// Looks for `key` at its home in the lookup table of `class`, and gives the address of its value. At `miss`,
    /// call `Stubs::lookup`. `table` may be `class`, if `miss` can do without it.
    pub fn probe_lookup_table(&mut self, class: Reg, key: RegOrImm, table: Reg, temp: Reg, miss: Label) -> Mem {
        self.mov(S32, table, Mem::base(class, offset_of!(ClassHeader, lookup) as i32));
        self.mov_value(temp, key);
        self.and(S32, temp, Mem::base(table, 0));
        let entry = Mem::indexed(table, temp, 0, LOOKUP_ENTRIES);
        self.alu_value(Alu::Cmp, S32, entry, key);
        self.jcc(Cond::NotEqual, miss);
        entry.offset(4)
    }

    /// Puts in [`METHOD`] the method that `class` selects for `method`, through its lookup table. Uses `r10` and `r11`.
    pub fn look_up_method_slow(&mut self, stubs: &Stubs, class: Reg, method: RegOrImm) {
        self.mov_value(R10, class.into());
        self.mov_value(R11, method);
        self.call_address(stubs.lookup);
        self.mov(S32, METHOD, R10);
    }

    /// Replaces the method in [`METHOD`] by the one that `class` selects, as its `dispatch` says. Uses `r10` and `r11`.
    pub fn select_method(&mut self, stubs: &Stubs, class: Reg) {
        const { assert!(DISPATCH_DIRECT == 0 && DISPATCH_LOOKUP > 0) };
        let (in_vtable, miss, done) = (self.new_label(), self.new_label(), self.new_label());
        self.movsx(S64, S32, R10, Mem::base(METHOD, offset_of!(MethodHeader, dispatch) as i32));
        self.test(S32, R10, R10);
        self.jcc_short(Cond::Less, in_vtable);
        self.jcc_short(Cond::Equal, done);
        let selected = self.probe_lookup_table(class, METHOD.into(), R10, R11, miss);
        self.mov(S32, METHOD, selected);
        self.jmp_short(done);
        self.bind(miss);
        self.look_up_method_slow(stubs, class, METHOD.into());
        self.jmp_short(done);
        self.bind(in_vtable);
        self.mov(S32, METHOD, Mem::indexed(class, R10, 0, 0));
        self.bind(done);
    }

    /// Sets `Equal` if `class` is a subtype of the known class `wanted`. If its `display_offset` is zero this uses
    /// `r10` and `r11` (`class` may be `r10` only if `miss` reloads it), and may go to `miss`, which runs
    /// [`Assembler::subtype_check_slow`] and comes back to after this sequence.
    pub fn subtype_check(&mut self, class: Reg, wanted: u32, display_offset: u32, miss: Label) {
        if display_offset != 0 {
            self.cmp_imm(S32, Mem::base(class, display_offset as i32), wanted as i32);
        } else {
            let answer = self.probe_lookup_table(class, RegOrImm::Imm(wanted as i32), R10, R11, miss);
            self.cmp_imm(S32, answer, 1);
        }
    }

    /// Sets `Equal` if `class` is a subtype of `wanted`, for any classes. Uses `r10` and `r11`; `wanted` is not `r10`.
    pub fn subtype_check_slow(&mut self, stubs: &Stubs, class: Reg, wanted: RegOrImm) {
        self.mov_value(R10, class.into());
        self.mov_value(R11, wanted);
        self.call_address(stubs.is_subtype);
    }

    /// Locks an unlocked object, using `rax`. `slow` calls `Service::MonitorEnter`, whose stub handles recursion.
    pub fn thin_lock(&mut self, object: Reg, temp: Reg, slow: Label) {
        // A swap that fails costs as much as one that does not.
        self.zero(RAX);
        self.cmp(S32, RAX, field(object, STATUS_OFFSET));
        self.jcc(Cond::NotEqual, slow);
        self.mov(S32, temp, LOCK_WORD);
        self.lock_cmpxchg(S32, field(object, STATUS_OFFSET), temp);
        self.jcc(Cond::NotEqual, slow);
    }

    /// Unlocks an object that this thread has locked once, using `rax`. `slow` calls `Service::MonitorExit`.
    pub fn thin_unlock(&mut self, object: Reg, temp: Reg, slow: Label) {
        self.mov(S32, RAX, LOCK_WORD);
        self.cmp(S32, RAX, field(object, STATUS_OFFSET));
        self.jcc(Cond::NotEqual, slow);
        self.zero(temp);
        self.cmpxchg(S32, field(object, STATUS_OFFSET), temp);
        self.jcc(Cond::NotEqual, slow);
    }

    /// Java's conversion to `int` or `long`. `slow` runs [`Assembler::float_to_int_slow`] and comes back to after
    /// this sequence.
    pub fn float_to_int(&mut self, int_size: Size, float_size: Size, dst: Reg, src: Xmm, slow: Label) {
        self.truncate_float(int_size, float_size, dst, src);
        // Only the least integer overflows here.
        self.cmp_imm(int_size, dst, 1);
        self.jcc(Cond::Overflow, slow);
    }

    /// Gives zero for NaN, and otherwise the limit with the sign of `src`.
    pub fn float_to_int_slow(&mut self, int_size: Size, float_size: Size, dst: Reg, src: Xmm) {
        let done = self.new_label();
        self.zero(dst);
        self.float_compare(float_size, src, src);
        self.jcc_short(Cond::Parity, done);
        self.float_to_bits(float_size, dst, src);
        self.shift_imm(Shift::Shr, float_size, dst, float_size.bits() - 1);
        self.dec(int_size, dst);
        self.bit_test_imm(BitTest::Btc, int_size, dst, int_size.bits() - 1);
        self.bind(done);
    }

    /// Divides `rax` by a nonzero `divisor`, which is neither `rax` nor `rdx`. Leaves the quotient in `rax` and the
    /// remainder in `rdx`, also for the least integer over -1, where `idiv` would trap.
    pub fn divide(&mut self, size: Size, divisor: Reg) {
        let (ordinary, done) = (self.new_label(), self.new_label());
        self.cmp_imm(size, divisor, -1);
        self.jcc_short(Cond::NotEqual, ordinary);
        self.unary(Unary::Neg, size, RAX);
        self.zero(RDX);
        self.jmp_short(done);
        self.bind(ordinary);
        self.sign_extend_rax(size);
        self.unary(Unary::Idiv, size, divisor);
        self.bind(done);
    }

    /// `dst` = -1, 0 or 1, from the flags of a signed comparison.
    pub fn order_from_flags(&mut self, dst: Reg, temp: Reg) {
        self.setcc(Cond::Greater, dst);
        self.setcc(Cond::Less, temp);
        self.sub(S8, dst, temp);
        self.movsx(S32, S8, dst, dst);
    }

    /// `dst` = -1, 0 or 1 as `left` is below, at or above `right`. If they are unordered: 1 with `unordered_is_high`,
    /// else -1.
    pub fn float_order(&mut self, size: Size, dst: Reg, left: Xmm, right: Xmm, unordered_is_high: bool) {
        let (first, second) = if unordered_is_high { (right, left) } else { (left, right) };
        self.zero(dst);
        self.float_compare(size, first, second);
        self.setcc(Cond::Above, dst);
        self.alu_imm(Alu::Sbb, S32, dst, 0);
        if unordered_is_high {
            self.unary(Unary::Neg, S32, dst);
        }
    }
}
