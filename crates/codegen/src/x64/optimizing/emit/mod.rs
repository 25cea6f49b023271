//! Emission: the blocks in their layout, then the slow paths and exits, then tables and constants.

mod arithmetic;
mod conditions;
mod memory;
mod operands;
mod runtime;
mod switch;
pub(super) mod vector;

use dexel_abi::thread::SMALL_FRAME;
use dexel_ir::{Graph, NodeId};

use super::Inst;
use crate::Stubs;
use crate::optimizing::Entry;
use crate::optimizing::info::Point;
use crate::optimizing::layout::Layout;
use crate::optimizing::lowering::Lir;
use crate::regalloc::{Allocation, Block, Location, NONE};
use crate::x64::asm::{Assembler, Cond, CpuFeatures, Label, Mem, R10, RBP, RSP, S64};
use crate::x64::sequences::STACK_LIMIT;
use runtime::SlowPath;

/// A method that calls no other, and whose frame is at most this large, fits in the slack below the stack limit.
const UNCHECKED_FRAME: u32 = 256;
const LOOP_ALIGNMENT: u32 = 32;

/// The emitter's memory and results.
pub struct Emission {
    pub asm: Assembler,
    pub points: Vec<Point>,
    slow_paths: Vec<SlowPath>,
    literals: Vec<(u64, Label)>,
    tables: Vec<(Label, Vec<Label>)>,
}

struct Emitter<'a> {
    graph: &'a Graph,
    lir: &'a Lir,
    allocation: &'a Allocation,
    layout: &'a Layout,
    stubs: &'a Stubs,
    asm: &'a mut Assembler,
    points: &'a mut Vec<Point>,
    slow_paths: &'a mut Vec<SlowPath>,
    literals: &'a mut Vec<(u64, Label)>,
    tables: &'a mut Vec<(Label, Vec<Label>)>,
    has_frame: bool,
    block: &'a Block,
    /// The block that is emitted next.
    following: u32,
    // Of the current instruction:
    locations: &'a [Location],
    node: NodeId,
    trap: NodeId,
    snapshot: u32,
}

impl Emission {
    pub fn new(features: CpuFeatures) -> Emission {
        let asm = Assembler::new(features);
        Emission { asm, points: Vec::new(), slow_paths: Vec::new(), literals: Vec::new(), tables: Vec::new() }
    }

    /// Gives the size of the frame.
    pub fn run(
        &mut self,
        graph: &Graph,
        entry: Entry,
        lir: &Lir,
        allocation: &Allocation,
        layout: &Layout,
        stubs: &Stubs,
    ) -> u32 {
        let Emission { asm, points, slow_paths, literals, tables } = self;
        asm.clear();
        points.clear();
        // A block's label has the block's number.
        asm.new_labels(lir.function.blocks.len());
        let frame_size = (8 * (1 + allocation.slot_count + lir.outgoing_words)).next_multiple_of(16);
        let has_frame =
            allocation.slot_count > 0 || !allocation.snapshots.is_empty() || lir.insts.iter().any(needs_frame);
        let mut emitter = Emitter {
            graph,
            lir,
            allocation,
            layout,
            stubs,
            asm,
            points,
            slow_paths,
            literals,
            tables,
            has_frame,
            block: &lir.function.blocks[0],
            following: NONE,
            locations: &[],
            node: NodeId::NONE,
            trap: NodeId::NONE,
            snapshot: 0,
        };
        let is_leaf = frame_size <= UNCHECKED_FRAME && !lir.insts.iter().any(|inst| matches!(inst, Inst::Call));
        emitter.method(frame_size, entry == Entry::Call && !is_leaf);
        frame_size
    }
}

/// Whether it reads the frame pointer or may call a stub, even without a frame state.
fn needs_frame(inst: &Inst) -> bool {
    use super::inst::{Address, Condition};
    match inst {
        Inst::Load { address, .. } => matches!(address, Address::Frame(_)),
        Inst::Store { barrier, .. } => *barrier,
        Inst::Branch(condition) | Inst::Bool { condition, .. } => {
            !matches!(condition, Condition::Compare { .. } | Condition::Test { .. } | Condition::Float { .. })
        }
        Inst::CompareExchange { .. } | Inst::Exchange { .. } | Inst::Shade(_) | Inst::Leaf(_) => true,
        Inst::IdentityHash { .. } => true,
        _ => false,
    }
}

impl<'a> Emitter<'a> {
    fn method(&mut self, frame_size: u32, checks_stack: bool) {
        let lowest = Mem::base(RSP, -(frame_size as i32) - 8);
        let overflow = self.asm.new_label();
        if checks_stack {
            let is_small = frame_size as usize <= SMALL_FRAME;
            if !is_small {
                self.asm.lea(S64, R10, lowest);
            }
            self.asm.cmp(S64, if is_small { RSP } else { R10 }, STACK_LIMIT);
            self.asm.jcc(Cond::Below, overflow);
        }
        if self.has_frame {
            self.asm.push(RBP);
            self.asm.mov(S64, RBP, RSP);
            self.asm.sub_imm(S64, RSP, frame_size as i32);
        }
        for (place, &block) in self.layout.order.iter().enumerate() {
            self.following = self.layout.order.get(place + 1).copied().unwrap_or(NONE);
            self.emit_block(block);
        }
        if checks_stack {
            self.asm.bind(overflow);
            self.asm.lea(S64, R10, lowest);
            self.asm.jmp_address(self.stubs.prologue);
        }
        self.emit_slow_paths();
        self.emit_data();
        self.asm.finish();
        for point in self.points.iter_mut().filter(|point| point.landing_pad != 0) {
            point.landing_pad = self.asm.label_offset(Label(point.landing_pad)).expect("a landing block has code");
        }
    }

    fn emit_data(&mut self) {
        if !self.literals.is_empty() || !self.tables.is_empty() {
            self.asm.align(8);
        }
        for (bits, label) in self.literals.drain(..) {
            self.asm.bind(label);
            self.asm.bytes(&bits.to_le_bytes());
        }
        for (table, targets) in self.tables.drain(..) {
            self.asm.bind(table);
            targets.into_iter().for_each(|target| self.asm.table_entry(table, target));
        }
    }

    fn emit_block(&mut self, index: u32) {
        let (lir, allocation) = (self.lir, self.allocation);
        self.block = &lir.function.blocks[index as usize];
        if self.layout.starts_hot_loop(index) {
            self.asm.align(LOOP_ALIGNMENT);
        }
        self.asm.bind(Label(index));
        let (first_move, first_snapshot) = self.layout.starts[index as usize];
        let mut moves = &allocation.moves[first_move as usize..];
        self.snapshot = first_snapshot;
        for position in self.block.insts.range() {
            while let Some(next) = moves.first().filter(|next| next.before as usize == position) {
                self.emit_move(next.kind, next.to, next.from);
                moves = &moves[1..];
            }
            let (inst, origin) = (&lir.function.insts[position], lir.origins[position]);
            (self.locations, self.node, self.trap) =
                (inst.operands.of(&allocation.locations), origin.node, origin.trap);
            self.instruction(&lir.insts[position]);
            debug_assert!(self.trap == NodeId::NONE, "{:?} makes no access that traps", lir.insts[position]);
            self.snapshot += u32::from(inst.state != NONE || inst.is_safepoint);
        }
    }

    fn successor(&self, which: usize) -> Label {
        Label(self.layout.destinations[self.lir.function.successors_of(self.block)[which] as usize])
    }

    fn jump(&mut self, target: Label) {
        if target.0 == self.following {
            return;
        }
        let first = self.lir.function.blocks[target.0 as usize].insts.start;
        let first_move = self.allocation.moves.get(self.layout.starts[target.0 as usize].0 as usize);
        if matches!(self.lir.insts[first as usize], Inst::Return) && first_move.is_none_or(|next| next.before != first)
        {
            self.leave();
        } else {
            self.asm.jmp(target);
        }
    }

    fn leave(&mut self) {
        if self.has_frame {
            self.asm.leave();
        }
        self.asm.ret();
    }

    fn instruction(&mut self, inst: &Inst) {
        match *inst {
            Inst::Nothing | Inst::Unreachable => {}
            Inst::Jump => self.jump(self.successor(0)),
            Inst::Branch(ref condition) => self.branch(condition),
            Inst::Switch(value) => self.switch(self.gpr(value)),
            Inst::Return => self.leave(),
            Inst::VectorLoop(kernel) => self.vector_loop(kernel),
            Inst::Guard(ref condition) => self.guard(condition),
            Inst::Bool { dst, ref condition } => self.flag(self.gpr(dst), condition),
            Inst::Select { size, dst, ref condition, if_true, if_false } => {
                self.choose(size, self.gpr(dst), condition, if_true, if_false);
            }
            Inst::Load { .. }
            | Inst::Store { .. }
            | Inst::Update { .. }
            | Inst::CompareExchange { .. }
            | Inst::Exchange { .. }
            | Inst::Fence
            | Inst::Shade(_) => self.access(inst),
            Inst::Lookup { .. }
            | Inst::New { .. }
            | Inst::NewArray { .. }
            | Inst::Initialize { .. }
            | Inst::Lock(_)
            | Inst::Unlock(_)
            | Inst::Poll
            | Inst::Service { .. }
            | Inst::Call
            | Inst::IdentityHash { .. }
            | Inst::Leaf(_) => self.runtime(inst),
            _ => self.arithmetic(inst),
        }
    }
}
