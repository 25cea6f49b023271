//! An x86-64 assembler that writes into a reusable buffer.
//!
//! Operands are in Intel order. The code is position-independent except for its [`Relocation`]s, which are calls and
//! jumps to fixed addresses. Jumps to bound labels are as short as they can be; forward ones are long unless the
//! caller asks for the short form.

mod encode;
mod features;
mod integer;
mod operand;
mod vector;

pub use encode::{Immediate, Map, Opcode, Prefix, VectorLength};
pub use features::CpuFeatures;
pub use integer::{Alu, BitCount, BitTest, Shift, Unary};
pub use operand::Size::{S8, S16, S32, S64};
pub use operand::*;
pub use vector::{FloatOp, op};

/// A place in the code, which may be named before it is bound.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Label(pub u32);

/// The four bytes at `offset` must become the distance from their end to the address `target`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub target: u32,
}

/// Fits a copy of some code to the address at which it will run.
pub fn relocate(code: &mut [u8], relocations: &[Relocation], address: usize) {
    for &Relocation { offset, target } in relocations {
        let distance = target.wrapping_sub(address as u32 + offset + 4);
        code[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
    }
}

#[derive(Clone, Copy)]
enum FixupKind {
    Relative8,
    /// Adds to the four bytes the distance from their end to the label.
    Relative32,
}

#[derive(Clone, Copy)]
struct Fixup {
    offset: u32,
    label: Label,
    kind: FixupKind,
}

const UNBOUND: u32 = u32::MAX;

pub struct Assembler {
    code: Vec<u8>,
    labels: Vec<u32>,
    fixups: Vec<Fixup>,
    relocations: Vec<Relocation>,
    pub features: CpuFeatures,
}

impl Default for Assembler {
    fn default() -> Assembler {
        Assembler::new(CpuFeatures::host())
    }
}

impl Assembler {
    pub fn new(features: CpuFeatures) -> Assembler {
        Assembler { code: Vec::new(), labels: Vec::new(), fixups: Vec::new(), relocations: Vec::new(), features }
    }

    /// Starts new code, keeping the buffers.
    pub fn clear(&mut self) {
        self.code.clear();
        self.labels.clear();
        self.fixups.clear();
        self.relocations.clear();
    }

    /// Makes room for this many more bytes of code.
    pub fn reserve(&mut self, bytes: usize) {
        self.code.reserve(bytes);
    }

    /// Resolves every use of a label.
    pub fn finish(&mut self) {
        for Fixup { offset, label, kind } in self.fixups.drain(..) {
            let target = self.labels[label.0 as usize];
            assert!(target != UNBOUND, "{label:?} is used but not bound");
            let distance = target.wrapping_sub(offset) as i32;
            let field = &mut self.code[offset as usize..];
            match kind {
                FixupKind::Relative8 => field[0] = i8::try_from(distance - 1).expect("short jump in range") as u8,
                FixupKind::Relative32 => {
                    let field = field.first_chunk_mut().expect("a fixup lies within the code");
                    *field = (i32::from_le_bytes(*field) + distance - 4).to_le_bytes();
                }
            }
        }
    }

    /// The code so far. Its labels are resolved once [`Assembler::finish`] has run.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    pub fn code_mut(&mut self) -> &mut [u8] {
        &mut self.code
    }

    pub fn relocations(&self) -> &[Relocation] {
        &self.relocations
    }

    /// The finished code, fitted to run at `address`.
    pub fn into_code_at(mut self, address: usize) -> Vec<u8> {
        self.finish();
        relocate(&mut self.code, &self.relocations, address);
        self.code
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        self.code.len() as u32
    }

    #[inline]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    /// Makes `count` labels with consecutive numbers, and gives the first.
    pub fn new_labels(&mut self, count: usize) -> Label {
        let first = self.labels.len();
        self.labels.resize(first + count, UNBOUND);
        Label(first as u32)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        debug_assert!(self.label_offset(label).is_none(), "{label:?} is bound twice");
        self.labels[label.0 as usize] = self.offset();
    }

    /// A new label, bound here.
    #[inline]
    pub fn here(&mut self) -> Label {
        self.labels.push(self.offset());
        Label(self.labels.len() as u32 - 1)
    }

    #[inline]
    pub fn label_offset(&self, label: Label) -> Option<u32> {
        Some(self.labels[label.0 as usize]).filter(|&offset| offset != UNBOUND)
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub fn zeros(&mut self, bytes: usize) {
        self.code.resize(self.code.len() + bytes, 0);
    }

    /// A jump table's entry: the signed 32-bit distance from the bound label `table` to `target`.
    pub fn table_entry(&mut self, table: Label, target: Label) {
        let table = self.label_offset(table).expect("a table is bound before its entries");
        self.bytes(&(self.offset() + 4 - table).to_le_bytes());
        self.use_label(target, FixupKind::Relative32);
    }

    /// Pads with as few no-ops as possible, to a multiple of the power of two `alignment`.
    pub fn align(&mut self, alignment: u32) {
        self.nops(self.offset().wrapping_neg() & (alignment - 1));
    }

    pub fn nops(&mut self, mut bytes: u32) {
        const NOPS: [&[u8]; 9] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0x00],
            &[0x0f, 0x1f, 0x40, 0x00],
            &[0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
            &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
            &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
            &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
        ];
        while bytes > 0 {
            let length = bytes.min(NOPS.len() as u32);
            self.bytes(NOPS[length as usize - 1]);
            bytes -= length;
        }
    }

    /// Notes that the code so far ends with a field that refers to `label`.
    #[inline]
    fn use_label(&mut self, label: Label, kind: FixupKind) {
        let bytes = if matches!(kind, FixupKind::Relative8) { 1 } else { 4 };
        self.fixups.push(Fixup { offset: self.offset() - bytes, label, kind });
    }

    #[inline]
    fn jump_to_label(&mut self, short_opcode: u8, long_opcode: u64, long_bytes: usize, label: Label) {
        let backward = self.label_offset(label).map(|target| target as i32 - (self.offset() as i32 + 2));
        if let Some(distance @ -128..) = backward {
            self.bytes(&[short_opcode, distance as u8]);
        } else {
            self.instruction(|out| out.put(long_opcode, long_bytes + 4));
            self.use_label(label, FixupKind::Relative32);
        }
    }

    #[inline]
    fn jump_to_address(&mut self, opcode: u64, opcode_bytes: usize, address: usize) {
        debug_assert!(address != 0 && address <= i32::MAX as usize);
        self.instruction(|out| out.put(opcode, opcode_bytes + 4));
        self.relocations.push(Relocation { offset: self.offset() - 4, target: address as u32 });
    }

    pub fn jmp(&mut self, label: Label) {
        self.jump_to_label(0xeb, 0xe9, 1, label);
    }

    pub fn jcc(&mut self, cond: Cond, label: Label) {
        self.jump_to_label(0x70 | cond as u8, 0x800f | (cond as u64) << 8, 2, label);
    }

    /// A jump that the caller knows to span at most 127 bytes.
    pub fn jmp_short(&mut self, label: Label) {
        self.bytes(&[0xeb, 0]);
        self.use_label(label, FixupKind::Relative8);
    }

    pub fn jcc_short(&mut self, cond: Cond, label: Label) {
        self.bytes(&[0x70 | cond as u8, 0]);
        self.use_label(label, FixupKind::Relative8);
    }

    pub fn call(&mut self, label: Label) {
        self.bytes(&[0xe8, 0, 0, 0, 0]);
        self.use_label(label, FixupKind::Relative32);
    }

    /// Calls an address below 2 GiB.
    pub fn call_address(&mut self, address: usize) {
        self.jump_to_address(0xe8, 1, address);
    }

    pub fn jmp_address(&mut self, address: usize) {
        self.jump_to_address(0xe9, 1, address);
    }

    pub fn jcc_address(&mut self, cond: Cond, address: usize) {
        self.jump_to_address(0x800f | (cond as u64) << 8, 2, address);
    }

    #[inline]
    pub fn call_indirect(&mut self, target: impl Into<Rm>) {
        self.encode(Opcode::primary(0xff), 2, target.into(), Immediate::NONE);
    }

    #[inline]
    pub fn jmp_indirect(&mut self, target: impl Into<Rm>) {
        self.encode(Opcode::primary(0xff), 4, target.into(), Immediate::NONE);
    }
}
