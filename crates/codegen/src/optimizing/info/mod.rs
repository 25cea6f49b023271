//! What the runtime knows about optimized code: for each point where it can stop, the references in its frame, its
//! landing pad, and the interpreter's frames.
//!
//! It is one run of bytes without pointers: the frame's size, the number of points, a pair of words (pc, record) for
//! each, then records and frames in variable-length numbers. A frame is written once, however many points and inlined
//! frames share it. It names each value with its slot, and a point lists the values that are in registers instead.

mod write;

use dexel_ir::{ClassId, Reason, Resume, Site, Type};
use smallvec::SmallVec;

pub(crate) use write::{Point, Writer};

use crate::regalloc::registers_in;
use crate::target::optimizing::{FIRST_FLOAT_REGISTER, slot_offset};

const HEADER_SIZE: usize = 8;
const ENTRY_SIZE: usize = 8;

// A record's first byte. An exit has `EXIT` plus its reason.
const SAFEPOINT: u8 = 0;
const UNWINDING: u8 = 1;
const EXIT: u8 = 2;

// A value's first byte. A computed value has `COMPUTED` plus its kind.
const BITS: u8 = 0;
const FIXED_OBJECT: u8 = 1;
const OBJECT_CELL: u8 = 2;
const WORD_CELL: u8 = 3;
const VIRTUAL: u8 = 4;
const COMPUTED: u8 = 5;

#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Reader<'_> {
    #[inline]
    fn byte(&mut self) -> u8 {
        self.position += 1;
        self.bytes[self.position - 1]
    }

    #[inline]
    fn word(&mut self) -> u32 {
        self.position += 4;
        u32::from_le_bytes(*self.bytes[self.position - 4..].first_chunk().expect("a whole word"))
    }

    #[inline]
    fn long(&mut self) -> u64 {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.byte();
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
    }

    #[inline]
    fn number(&mut self) -> u32 {
        self.long() as u32
    }

    fn at(self, position: u32) -> Self {
        Reader { position: position as usize, ..self }
    }

    fn site(&mut self) -> Site {
        Site { body: self.word(), insn: self.number() }
    }
}

/// Where a value is while the code is stopped.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    /// By its hardware number.
    General(u8),
    Float(u8),
    /// At this offset from the frame pointer.
    Frame(i32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Value {
    /// A primitive, or null.
    Bits(u64),
    /// An object that never moves.
    FixedObject(u32),
    /// The reference at this address.
    ObjectCell(u32),
    /// The `int` at this address.
    WordCell(u32),
    /// The virtual object with this key.
    Virtual(u32),
    /// Only the low 32 bits count.
    Narrow(Place),
    Wide(Place),
    Reference(Place),
}

/// An object that deoptimization must make.
pub struct VirtualObject {
    pub key: u32,
    pub class: ClassId,
    pub length: Option<u32>,
    pub locks: u32,
    pub is_box: bool,
    /// Offset or index, type and value.
    pub fields: Vec<(u32, Type, Value)>,
}

#[derive(Clone, Copy)]
pub struct CodeInfo<'a>(Reader<'a>);

impl<'a> CodeInfo<'a> {
    pub fn new(bytes: &'a [u8]) -> CodeInfo<'a> {
        CodeInfo(Reader { bytes, position: 0 })
    }

    /// Frame pointer minus stack pointer.
    pub fn frame_size(self) -> usize {
        self.0.at(0).word() as usize
    }

    /// The point with this return address, as an offset in the code. An access that traps on null counts as a call
    /// that returns to its second byte.
    pub fn point(self, pc: u32) -> Option<Stop<'a>> {
        let count = self.0.at(4).word() as usize;
        let (entries, _) = self.0.bytes[HEADER_SIZE..][..count * ENTRY_SIZE].as_chunks::<ENTRY_SIZE>();
        let found = entries.binary_search_by_key(&pc, |entry| u64::from_le_bytes(*entry) as u32).ok()?;
        let mut record = self.0.at((u64::from_le_bytes(entries[found]) >> 32) as u32);
        Some(Stop { tag: record.byte(), frame: record.number(), rest: record })
    }
}

/// A point at which code has stopped.
#[derive(Clone, Copy)]
pub struct Stop<'a> {
    tag: u8,
    frame: u32,
    rest: Reader<'a>,
}

impl<'a> Stop<'a> {
    /// The frames, innermost first.
    pub fn frames(self) -> impl Iterator<Item = Frame<'a>> {
        let read = move |position: u32| {
            let mut reader = (position != 0).then(|| self.rest.at(position))?;
            let (parent, site) = (reader.number(), reader.site());
            let resume = if reader.byte() == 0 { Resume::Before } else { Resume::After };
            Some(Frame { site, resume, parent, values: reader })
        };
        std::iter::successors(read(self.frame), move |frame| read(frame.parent))
    }

    /// For a failed guard or an exit: where and why.
    pub fn failure(mut self) -> Option<(Site, Reason)> {
        let reason = Reason::ALL[self.tag.checked_sub(EXIT)? as usize];
        Some((self.rest.site(), reason))
    }

    /// No handler of this compiled frame applies to what is thrown here.
    pub fn is_unwinding(self) -> bool {
        self.tag == UNWINDING
    }

    /// The offset of the code that takes an exception thrown here, in the result register.
    pub fn landing_pad(mut self) -> Option<u32> {
        (self.tag < EXIT).then(|| self.rest.number()).filter(|&pad| pad != 0)
    }

    /// Visits once each place that holds a live reference.
    pub fn for_each_reference(mut self, mut visit: impl FnMut(Place)) {
        if self.tag < EXIT {
            self.rest.number();
            registers_in(self.rest.long()).for_each(|reg| visit(Place::General(reg.0)));
            return (0..self.rest.number()).for_each(|_| visit(Place::Frame(slot_offset(self.rest.number()))));
        }
        // An exit has no stack map, since nothing outlives it but its frames' values.
        let mut seen = SmallVec::<[Place; 16]>::new();
        let mut offer = |value: Value| match value {
            Value::Reference(place) if !seen.contains(&place) => seen.push(place),
            _ => {}
        };
        self.frames().for_each(|frame| self.registers(frame).for_each(|(_, value)| offer(value)));
        self.virtual_objects().iter().flat_map(|object| &object.fields).for_each(|field| offer(field.2));
        seen.into_iter().for_each(visit);
    }

    /// The list of values that are in machine registers.
    fn bindings(mut self) -> Reader<'a> {
        if self.tag < EXIT {
            self.rest.number();
            self.rest.long();
            (0..self.rest.number()).for_each(|_| _ = self.rest.number());
        } else {
            self.rest.site();
        }
        self.rest
    }

    /// One frame's live registers, with their values.
    pub fn registers(self, frame: Frame<'a>) -> impl Iterator<Item = (u32, Value)> {
        let (mut reader, bindings) = (frame.values, self.bindings());
        (0..reader.number()).map(move |_| (reader.number(), read_value(&mut reader, bindings)))
    }

    pub fn virtual_objects(self) -> Vec<VirtualObject> {
        let Some(Frame { values: mut reader, .. }) = self.frames().next() else { return Vec::new() };
        let bindings = self.bindings();
        for _ in 0..reader.number() {
            reader.number();
            read_value(&mut reader, bindings);
        }
        let read_object = |reader: &mut Reader| VirtualObject {
            key: reader.number(),
            class: reader.word(),
            length: reader.number().checked_sub(1),
            locks: reader.number(),
            is_box: reader.byte() != 0,
            fields: (0..reader.number())
                .map(|_| (reader.number(), Type::ALL[reader.byte() as usize], read_value(reader, bindings)))
                .collect(),
        };
        (0..reader.number()).map(|_| read_object(&mut reader)).collect()
    }
}

/// One of the interpreter's frames.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub site: Site,
    pub resume: Resume,
    parent: u32,
    values: Reader<'a>,
}

fn read_value(reader: &mut Reader, mut bindings: Reader) -> Value {
    use crate::regalloc::Kind;
    let kind = match reader.byte() {
        BITS => return Value::Bits(reader.long()),
        FIXED_OBJECT => return Value::FixedObject(reader.word()),
        OBJECT_CELL => return Value::ObjectCell(reader.word()),
        WORD_CELL => return Value::WordCell(reader.word()),
        VIRTUAL => return Value::Virtual(reader.number()),
        computed => computed - COMPUTED,
    };
    let (value, slot) = (reader.number(), reader.number());
    let register =
        (0..bindings.byte()).map(|_| (bindings.byte(), bindings.number())).find(|binding| binding.1 == value);
    let place = match register {
        Some((reg, _)) if reg < FIRST_FLOAT_REGISTER => Place::General(reg),
        Some((reg, _)) => Place::Float(reg - FIRST_FLOAT_REGISTER),
        None => Place::Frame(slot_offset(slot.checked_sub(1).expect("a value in no register has a slot"))),
    };
    match kind {
        _ if kind == Kind::Ref as u8 => Value::Reference(place),
        _ if kind == Kind::Long as u8 || kind == Kind::Double as u8 => Value::Wide(place),
        _ => Value::Narrow(place),
    }
}
