//! Writes what the parent module reads.

use dexel_ir::{Graph, NodeId, Op, Resume, Site, StateId, Type};

use super::{
    BITS, COMPUTED, ENTRY_SIZE, EXIT, FIXED_OBJECT, HEADER_SIZE, OBJECT_CELL, SAFEPOINT, UNWINDING, VIRTUAL, WORD_CELL,
};
use crate::optimizing::Binder;
use crate::optimizing::lowering::{Constant, Lir};
use crate::regalloc::{Allocation, Kind, refill};

/// A place where the code can stop.
#[derive(Clone, Copy)]
pub struct Point {
    /// The return address.
    pub pc: u32,
    /// The safepoint, guard or exit.
    pub node: NodeId,
    /// Its index in the allocation.
    pub snapshot: u32,
    /// An offset in the code, or zero.
    pub landing_pad: u32,
}

#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// Where each state's frame is written, or zero.
    frames: Vec<u32>,
}

struct Sources<'a> {
    graph: &'a Graph,
    binder: &'a dyn Binder,
    lir: &'a Lir,
    allocation: &'a Allocation,
}

impl Writer {
    /// The points are in rising order of pc.
    pub fn write(
        &mut self,
        graph: &Graph,
        binder: &dyn Binder,
        lir: &Lir,
        allocation: &Allocation,
        points: &[Point],
        frame_size: u32,
    ) -> &[u8] {
        debug_assert!(points.is_sorted_by(|a, b| a.pc < b.pc));
        let sources = Sources { graph, binder, lir, allocation };
        refill(&mut self.frames, graph.state_count(), 0);
        self.bytes.clear();
        self.word(frame_size);
        self.word(points.len() as u32);
        self.bytes.resize(HEADER_SIZE + points.len() * ENTRY_SIZE, 0);
        for (index, point) in points.iter().enumerate() {
            let record = self.record(&sources, point);
            let entry = u64::from(point.pc) | u64::from(record) << 32;
            self.bytes[HEADER_SIZE + index * ENTRY_SIZE..][..ENTRY_SIZE].copy_from_slice(&entry.to_le_bytes());
        }
        &self.bytes
    }

    fn word(&mut self, value: u32) {
        self.bytes.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn number(&mut self, value: impl Into<u64>) {
        let mut value = value.into();
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    fn site(&mut self, site: Site) {
        self.word(site.body);
        self.number(site.insn);
    }

    fn record(&mut self, sources: &Sources, point: &Point) -> u32 {
        let Sources { graph, lir, allocation, .. } = *sources;
        let node = &graph[point.node];
        let frame = self.frame(sources, node.state);
        let start = self.bytes.len() as u32;
        let snapshot = &allocation.snapshots[point.snapshot as usize];
        let bindings = snapshot.bindings.of(&allocation.bindings);
        let tag = match node.op {
            Op::Guard { reason, .. } | Op::Deoptimize(reason) => EXIT + reason as u8,
            Op::Throw { unwind: true } => UNWINDING,
            _ => SAFEPOINT,
        };
        self.bytes.push(tag);
        self.number(frame);
        if tag >= EXIT {
            self.site(node.site);
        } else {
            let references = bindings.iter().filter(|binding| lir.function.kind(binding.value) == Kind::Ref);
            let slots = snapshot.reference_slots.of(&allocation.reference_slots);
            self.number(point.landing_pad);
            self.number(references.fold(0, |mask, binding| mask | binding.reg.bit()));
            self.number(slots.len() as u32);
            slots.iter().for_each(|&slot| self.number(slot));
        }
        let count = self.bytes.len();
        self.bytes.push(0);
        for binding in bindings.iter().filter(|binding| lir.is_in_state[binding.value.index()]) {
            self.bytes[count] += 1;
            self.bytes.push(binding.reg.0);
            self.number(binding.value.0);
        }
        start
    }

    fn frame(&mut self, sources: &Sources, id: StateId) -> u32 {
        let Some(&written) = self.frames.get(id.index()) else { return 0 };
        if written != 0 {
            return written;
        }
        let graph = sources.graph;
        let state = graph.state(id);
        let parent = self.frame(sources, state.parent);
        let start = self.bytes.len() as u32;
        self.frames[id.index()] = start;
        self.number(parent);
        self.site(state.site);
        self.bytes.push(u8::from(state.resume == Resume::After));
        self.number(graph.slots(id).len() as u32);
        for slot in graph.slots(id) {
            self.number(slot.register);
            self.value(sources, slot.value);
        }
        self.number(graph.objects(id).len() as u32);
        for object in graph.objects(id) {
            self.number(object.key);
            self.word(object.class);
            self.number(object.length.map_or(0, |length| length + 1));
            self.number(object.locks);
            self.bytes.push(object.is_box.into());
            self.number(graph.fields(object).len() as u32);
            for field in graph.fields(object) {
                self.number(field.position);
                self.bytes.push(field.ty as u8);
                self.value(sources, field.value);
            }
        }
        start
    }

    #[inline]
    fn value(&mut self, sources: &Sources, node: NodeId) {
        let Sources { graph, binder, lir, allocation } = *sources;
        if !lir.function.is_constant[node.index()] {
            self.bytes.push(COMPUTED + lir.function.kinds[node.index()] as u8);
            self.number(node.0);
            return self.number(allocation.slot_of[node.index()].wrapping_add(1));
        }
        match (graph[node].op, Constant::of(graph, binder, node)) {
            (Op::Object(_), Some(Constant::Bits(reference))) => {
                self.bytes.push(FIXED_OBJECT);
                self.word(reference as u32);
            }
            (_, Some(Constant::Bits(bits))) => {
                self.bytes.push(BITS);
                self.number(bits);
            }
            (_, Some(Constant::Cell(address))) => {
                self.bytes.push(if graph[node].ty == Type::Ref { OBJECT_CELL } else { WORD_CELL });
                self.word(address);
            }
            (Op::Virtual(key), None) => {
                self.bytes.push(VIRTUAL);
                self.number(key);
            }
            (op, None) => unreachable!("{op:?} does not float"),
        }
    }
}
