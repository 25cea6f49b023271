//! Loads, stores and atomic updates.

use std::mem::offset_of;

use dexel_abi::memory::{HEAP_BASE, NULL_GUARD};
use dexel_abi::metadata::ClassHeader;
use dexel_abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_OFFSET, MIRROR_CLASS_OFFSET, REFERENT_OFFSET};
use dexel_abi::thread::ThreadHeader;
use dexel_ir::{Atomic, Binary, ClassWord, NodeId, Op, Type};

use super::super::inst::{Address, Inst, Source};
use super::arithmetic::alu_of;
use super::is_load;
use crate::optimizing::Bound;
use crate::optimizing::lowering::{Constant, Lowering};
use crate::regalloc::{Kind, Timing, VReg};
use crate::x64::asm::{RAX, S64};
use crate::x64::sequences::memory_size;

/// Larger constants are not folded into a displacement, which must also hold the heap's base.
const MAX_FOLDED: i32 = 1 << 24;

fn absolute(address: usize) -> Address {
    Address::Plain { base: None, index: None, shift: 0, displacement: address as i32 }
}

fn class_word_offset(word: ClassWord) -> usize {
    match word {
        ClassWord::Mirror => offset_of!(ClassHeader, mirror),
        ClassWord::Component => offset_of!(ClassHeader, component),
        ClassWord::Superclass => offset_of!(ClassHeader, superclass),
        ClassWord::ArrayClass => offset_of!(ClassHeader, array_class),
        ClassWord::Access => offset_of!(ClassHeader, access),
    }
}

impl Lowering<'_> {
    /// The type in memory of what a node loads or stores.
    fn accessed_type(&self, node: NodeId) -> Type {
        match self.graph[node].op {
            Op::GetField(access) | Op::PutField(access) | Op::GetStatic(access) | Op::PutStatic(access) => access.ty,
            Op::ArrayLoad(ty) | Op::ArrayStore(ty) | Op::RawLoad { ty, .. } | Op::RawStore { ty, .. } => ty,
            _ => self.graph[node].ty,
        }
    }

    pub(super) fn foldable_load(&self, value: VReg) -> Option<(NodeId, Type)> {
        self.deferred(value).filter(|&op| is_load(op)).map(|_| (NodeId(value.0), self.accessed_type(NodeId(value.0))))
    }

    pub(super) fn field(&mut self, object: NodeId, offset: usize) -> Address {
        if let Some(Constant::Bits(reference)) = self.constant(object) {
            let address = HEAP_BASE + reference as usize * 8 + offset;
            if reference != 0 && address <= i32::MAX as usize {
                return absolute(address);
            }
        }
        let index = Some(if offset < NULL_GUARD { self.accessed(object) } else { self.reg(object) });
        Address::Plain { base: None, index, shift: 3, displacement: (HEAP_BASE + offset) as i32 }
    }

    pub(super) fn metadata(&mut self, address: VReg, offset: i32) -> Address {
        match self.immediate(address) {
            Some(address) => absolute((address + offset) as usize),
            None => Address::Plain { base: Some(self.reg(address)), index: None, shift: 0, displacement: offset },
        }
    }

    fn element(&mut self, array: NodeId, index: NodeId, ty: Type) -> Address {
        let shift = ty.size_shift();
        if let Some(index @ 0..MAX_FOLDED) = self.immediate(index) {
            return self.field(array, ARRAY_DATA_OFFSET + ((index as usize) << shift));
        }
        // The sum is in bounds, so the index is right as an unsigned number unless it may be negative.
        let sum = self.deferred_by_constant(index, Binary::Add).filter(|&(index, addend)| {
            (-MAX_FOLDED..if self.has_been_index(index) { MAX_FOLDED } else { 0 }).contains(&addend)
        });
        let (index, addend) = sum.unwrap_or((index, 0));
        let (shift, displacement) = (shift as u8, addend << shift);
        match self.base_of(array).filter(|_| !self.awaits_null_check(array)) {
            Some(base) => {
                Address::Plain { base: Some(self.reg(base)), index: Some(self.reg(index)), shift, displacement }
            }
            None => Address::Element { array: self.reg(array), index: self.reg(index), shift, displacement },
        }
    }

    pub fn select_array_base(&mut self, array: NodeId) -> VReg {
        let (index, displacement) = (Some(self.reg(array)), (HEAP_BASE + ARRAY_DATA_OFFSET) as i32);
        let (base, address) = (self.temp(Kind::Long), Address::Plain { base: None, index, shift: 3, displacement });
        let inst = Inst::Lea { size: S64, dst: self.def(base), address };
        self.push(inst, Timing::Early);
        base
    }

    fn raw(&mut self, object: NodeId, offset: NodeId, nullable: bool) -> Address {
        let is_null = self.graph.as_const(object).is_some();
        if nullable && !is_null {
            return Address::Nullable { object: self.reg(object), offset: self.reg(offset) };
        }
        if let (false, Some(offset @ 0..MAX_FOLDED)) = (is_null, self.immediate(offset)) {
            return self.field(object, offset as usize);
        }
        let sum = self
            .deferred_by_constant(offset, Binary::Add)
            .filter(|(_, addend)| (-MAX_FOLDED..MAX_FOLDED).contains(addend));
        let (offset, displacement) = sum.unwrap_or((offset, 0));
        let base = Some(self.reg(offset));
        if is_null {
            return Address::Plain { base, index: None, shift: 0, displacement };
        }
        Address::Plain { base, index: Some(self.reg(object)), shift: 3, displacement: displacement + HEAP_BASE as i32 }
    }

    /// What a node that touches memory touches.
    pub(super) fn address_of(&mut self, node: NodeId) -> Address {
        let inputs = self.graph.inputs(node);
        match self.graph[node].op {
            Op::GetField(access) | Op::PutField(access) => self.field(inputs[0], access.offset as usize),
            Op::GetStatic(access) | Op::PutStatic(access) => match self.binder.static_address(&access) {
                Bound::Value(address) => absolute(address as usize),
                cell => {
                    let address = self.new_constant(Kind::Int, cell);
                    self.metadata(address, 0)
                }
            },
            Op::ArrayLength => self.field(inputs[0], ARRAY_LENGTH_OFFSET),
            Op::ClassOf => self.field(inputs[0], CLASS_OFFSET),
            Op::MirrorClass => self.field(inputs[0], MIRROR_CLASS_OFFSET),
            Op::Referent { .. } => self.field(inputs[0], REFERENT_OFFSET),
            Op::ArrayLoad(ty) | Op::ArrayStore(ty) => self.element(inputs[0], inputs[1], ty),
            Op::RawLoad { nullable, .. } | Op::RawStore { nullable, .. } | Op::Atomic { nullable, .. } => {
                self.raw(inputs[0], inputs[1], nullable)
            }
            Op::ClassWord(word) => self.metadata(inputs[0].into(), class_word_offset(word) as i32),
            Op::CurrentThread { carrier: true } => Address::Thread(offset_of!(ThreadHeader, carrier) as i32),
            Op::CurrentThread { carrier: false } => Address::Thread(offset_of!(ThreadHeader, current) as i32),
            Op::OsrValue(register) => self.metadata(self.osr_buffer, 8 * register as i32),
            op => unreachable!("{op:?} is not in a finished graph for machine code"),
        }
    }

    pub(super) fn load(&mut self, ty: Type, dst: impl Into<VReg>, address: Address) {
        let inst = Inst::Load { ty, dst: self.def(dst), address };
        self.push(inst, Timing::Early);
    }

    /// Makes one load of a narrow signed one whose extension `mask` clears.
    pub(super) fn load_unsigned(&mut self, node: NodeId, value: NodeId, mask: NodeId) -> bool {
        let (load, ty) = match (self.foldable_load(value.into()), self.immediate(mask)) {
            (Some((load, Type::Byte)), Some(0xff)) => (load, Type::Boolean),
            (Some((load, Type::Short)), Some(0xffff)) => (load, Type::Char),
            _ => return false,
        };
        let address = self.address_of(load);
        self.load(ty, node, address);
        true
    }

    pub(super) fn select_access(&mut self, op: Op, node: NodeId, inputs: &[NodeId]) {
        match op {
            Op::PutField(access) | Op::PutStatic(access) => {
                self.store(node, inputs[inputs.len() - 1], access.volatile);
                if access.volatile {
                    self.push(Inst::Fence, Timing::Early);
                }
            }
            Op::ArrayStore(_) | Op::RawStore { .. } => self.store(node, inputs[2], false),
            Op::Atomic { op, ty, .. } => self.atomic(op, ty, node, inputs),
            _ => {
                let address = self.address_of(node);
                self.load(self.accessed_type(node), node, address);
                if op == (Op::Referent { keep_alive: true }) {
                    let referent = self.reg(node);
                    self.push(Inst::Shade(referent), Timing::Early);
                }
            }
        }
    }

    /// Whether a load reads what a store writes.
    fn is_same_place(&self, load: NodeId, store: NodeId) -> bool {
        let (read, written) = (self.graph.inputs(load), self.graph.inputs(store));
        read == &written[..written.len() - 1]
            && match (self.graph[load].op, self.graph[store].op) {
                (Op::GetField(a), Op::PutField(b)) | (Op::GetStatic(a), Op::PutStatic(b)) => a == b,
                (Op::ArrayLoad(a), Op::ArrayStore(b)) => a == b,
                _ => false,
            }
    }

    fn store(&mut self, node: NodeId, value: NodeId, is_volatile: bool) {
        let ty = self.accessed_type(node);
        if let Some(Op::Binary(op)) = self.deferred(value)
            && let (Some(op), &[old, change]) = (alu_of(op), self.graph.inputs(value))
            && !is_volatile
            && self.kind(value).class() == 0
            && self.deferred(old).is_some()
            && self.is_same_place(old, node)
        {
            let (value, address) = (self.reg_or_imm(change), self.address_of(node));
            self.push(Inst::Update { op, size: memory_size(ty), address, value }, Timing::Early);
            return;
        }
        let address = self.address_of(node);
        let barrier = ty == Type::Ref && !self.graph[node].no_barrier;
        let inst = Inst::Store { ty, address, value: self.reg_or_imm(value), barrier };
        self.push(inst, Timing::Early);
    }

    fn atomic(&mut self, op: Atomic, ty: Type, node: NodeId, inputs: &[NodeId]) {
        let address = self.address_of(node);
        let inst = if matches!(op, Atomic::Exchange | Atomic::Add) {
            Inst::Exchange { ty, adds: op == Atomic::Add, address, value: self.reg(inputs[2]), dst: self.def(node) }
        } else {
            self.fixed(inputs[2], RAX);
            let value = self.reg(inputs[3]);
            self.fixed_def(node, RAX);
            Inst::CompareExchange { ty, address, value, gives_flag: op == Atomic::CompareAndSet }
        };
        self.push(inst, Timing::Early);
    }

    /// Stores an argument word, zero-extended.
    pub(super) fn store_word(&mut self, index: usize, value: VReg) {
        self.lir.outgoing_words = self.lir.outgoing_words.max(index as u32 + 1);
        let value = match (self.immediate(value), self.kind(value)) {
            (Some(small @ 0..), _) => Source::Imm(small),
            (_, Kind::Float) => {
                let bits = self.computed(Kind::Int, |this, out| this.reinterpret(memory_size(Type::Int), out, value));
                Source::Arg(self.reg(bits))
            }
            _ => Source::Arg(self.reg(value)),
        };
        let address = Address::Stack(8 * index as i32);
        self.push(Inst::Store { ty: Type::Long, address, value, barrier: false }, Timing::Early);
    }
}
