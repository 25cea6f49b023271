//! Builds the graph from bytecode in one walk, simplifying and inlining as it goes.
//!
//! A jump is first only recorded, with its block left unfinished. When the target's turn comes, it carries on in that
//! block if there is just one such edge, or else merges them. So straight code stays in one block, across inlined
//! calls too, and no edge is critical.
//!
//! A function that gives [`Reached`] gives `None` if control never gets past what it built.

mod branches;
mod calls;
mod checks;
mod edges;
mod flow;
mod flows;
mod inlining;
mod instructions;
mod intrinsics;
mod states;
mod whole;

use std::ops::Range;

use dexel_bytecode::{Insn, Type};

use smallvec::SmallVec;

pub use intrinsics::Intrinsic;

use crate::simplify::{Effects, Fact, Simplifier};
use crate::{BlockId, Body, Debugging, NodeId, Op, Options, Site, StateId};
use edges::{Edge, Pending};
use flow::Flow;
use flows::Flows;
use states::{Checkpoint, LivePoints};

type Reached<T = ()> = Option<T>;
type Values = SmallVec<[NodeId; 8]>;
/// Unfinished blocks, each with a value.
type Ends = SmallVec<[(BlockId, NodeId); 4]>;

/// The builder's tables.
#[derive(Default)]
pub(crate) struct Room {
    flows: Flows,
    /// Of all the frames. Each has one more than its code, for the exception on its way to a handler.
    registers: Vec<NodeId>,
    /// For each unit of all the frames.
    pending: Vec<Pending>,
    edges: Vec<Edge>,
    edge_values: Vec<NodeId>,
    /// For each frame.
    live: Vec<LivePoints>,
}

/// A method that is being built: the root, or one that is being inlined.
struct Frame<'a> {
    body: Body<'a>,
    /// It does not count towards the limits on depth and recursion.
    is_forced: bool,
    flow: usize,
    first_register: usize,
    first_pending: usize,
    /// The block that was current when it began, and the first that it made.
    entry: BlockId,
    first_block: BlockId,
    unit: u32,
    /// No unit before this has edges waiting.
    next_unit: u32,
    insn: u32,
    /// The caller's state, once something has needed it.
    parent: StateId,
    /// For each loop that the current unit is in: its last unit, and how often it is entered.
    loops: SmallVec<[(u32, f32); 4]>,
    returns: Ends,
}

struct Builder<'a> {
    out: Simplifier<'a>,
    room: &'a mut Room,
    options: &'a Options,
    inlined_bytes: u64,
    debugging: Option<Debugging<'a>>,
    frames: Vec<Frame<'a>>,
    /// The innermost frame's `first_register`.
    base: usize,
    checkpoint: Option<Checkpoint>,
    /// The last object that was both made and locked here.
    locked: NodeId,
    /// How often the rest of a unit has been built once for each result of a call.
    splits: u32,
}

/// Gives the original size of the code that it has inlined.
pub(crate) fn build<'a>(
    mut out: Simplifier<'a>,
    room: &'a mut Room,
    options: &'a Options,
    body: Body<'a>,
    osr: Option<u32>,
) -> u64 {
    room.flows.restart(out.environment.body_epoch());
    room.edges.clear();
    room.edge_values.clear();
    let entry = out.graph.add_block();
    out.enter(entry, Effects::NONE);
    out.site = Site { body: body.id, insn: osr.unwrap_or(0) };
    let debugging = out.environment.debugging();
    let frames = Vec::with_capacity(8);
    let mut builder = Builder {
        out,
        room,
        options,
        inlined_bytes: 0,
        debugging,
        frames,
        base: 0,
        checkpoint: None,
        locked: NodeId::NONE,
        splits: 0,
    };
    builder.push_frame(body, osr);
    builder.receive_arguments(osr);
    builder.build_frame();
    builder.inlined_bytes
}

impl<'a> Builder<'a> {
    #[inline]
    fn frame(&self) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1]
    }

    #[inline]
    fn frame_mut(&mut self) -> &mut Frame<'a> {
        let innermost = self.frames.len() - 1;
        &mut self.frames[innermost]
    }

    #[inline]
    fn flow(&self) -> &Flow {
        &self.room.flows[self.frame().flow]
    }

    fn push_frame(&mut self, body: Body<'a>, osr: Option<u32>) {
        let Room { flows, registers, pending, live, .. } = &mut *self.room;
        let flow = flows.find(&body, osr, self.out.environment, !self.out.jit);
        live.resize_with(live.len().max(self.frames.len() + 1), LivePoints::default);
        live[self.frames.len()].forget();
        self.base = registers.len();
        self.frames.push(Frame {
            body,
            is_forced: false,
            flow,
            first_register: self.base,
            first_pending: pending.len(),
            entry: self.out.block,
            first_block: BlockId(self.out.graph.block_count() as u32),
            unit: 0,
            next_unit: 0,
            insn: osr.unwrap_or(0),
            parent: StateId::NONE,
            loops: SmallVec::new(),
            returns: SmallVec::new(),
        });
        registers.resize(self.base + body.code.register_count as usize + 1, NodeId::NONE);
        pending.resize(pending.len() + flows[flow].units.len(), Pending::default());
    }

    fn receive_arguments(&mut self, osr: Option<u32>) {
        let (body, environment) = (self.frame().body, self.out.environment);
        let declared = |number: u32, ty| {
            let class =
                if ty == Type::Ref { environment.declared_class(body.method, Some(number)) } else { crate::NO_CLASS };
            let fact = Fact::declared(ty, class, environment);
            if number == 0 && body.has_receiver { Fact { low: 1, ..fact } } else { fact }
        };
        if osr.is_none() {
            for (number, ty) in (0..).zip(body.code.parameters) {
                if !self.is_pinned(number) {
                    let value = self.out.append(Op::Parameter(number), ty.widened(), &[]);
                    self.out.set_fact(value, declared(number, ty.widened()));
                    self.write(number, value);
                }
            }
            return;
        }
        let live: Vec<_> = self.flow().liveness.live_in(self.flow().units[0].block).iter().collect();
        for (register, ty) in live {
            let value = self.out.append(Op::OsrValue(register), ty, &[]);
            let is_assigned =
                || body.code.insns.iter().any(|insn| insn.defined().is_some_and(|(to, _)| to == register));
            if (register as usize) < body.code.parameters.len() && !is_assigned() {
                self.out.set_fact(value, declared(register, ty));
            }
            self.write(register, value);
        }
    }

    /// Builds the innermost frame from the current block on, and pops it. Gives the ends of its returns.
    fn build_frame(&mut self) -> Ends {
        if self.flow().units[0].is_open {
            self.jump_to_unit(self.frames.len() - 1, 0);
        } else {
            self.frame_mut().next_unit = 1;
            self.build_unit(0);
        }
        while (self.frame().next_unit as usize) < self.flow().units.len() {
            let unit = self.frame().next_unit;
            self.frame_mut().next_unit += 1;
            if self.begin_unit(unit).is_some() {
                self.build_unit(unit);
            }
        }
        self.close_loops();
        let frame = self.frames.pop().expect("a frame was pushed");
        self.room.registers.truncate(frame.first_register);
        self.room.pending.truncate(frame.first_pending);
        if let Some(caller) = self.frames.last() {
            self.base = caller.first_register;
            self.out.site = Site { body: caller.body.id, insn: caller.insn };
        }
        frame.returns
    }

    fn build_unit(&mut self, position: u32) -> Reached {
        let unit = self.flow().units[position as usize];
        let block = self.flow().liveness.blocks().all()[unit.block as usize];
        self.frame_mut().unit = position;
        self.build_insns(block.start..block.end, unit.is_loop && self.out.jit)
    }

    /// Builds the rest of the current unit.
    fn build_insns(&mut self, indexes: Range<u32>, mut needs_poll: bool) -> Reached {
        let (body, end) = (self.frame().body, indexes.end);
        for (index, insn) in (indexes.start..).zip(&body.code.insns[indexes.start as usize..end as usize]) {
            self.frame_mut().insn = index;
            self.out.site = Site { body: body.id, insn: index };
            if needs_poll && insn.op != dexel_bytecode::Op::Catch {
                needs_poll = false;
                self.poll();
            }
            if self.debugging.is_some_and(|debugging| debugging.stops[index as usize]) {
                self.out.append(Op::Marker, Type::Void, &[]);
            }
            self.translate(insn)?;
            if insn.op.is_invoke()
                && self.should_keep_results_apart(insn, &body.code.insns[index as usize + 1..end as usize])
            {
                self.splits += 1;
                self.out.graph.meter.count("results kept apart");
                return self.in_each_predecessor(|builder| builder.build_insns(index + 1..end, false));
            }
        }
        self.jump(end)
    }

    #[inline]
    fn is_pinned(&self, register: u32) -> bool {
        self.debugging.is_some_and(|debugging| debugging.pinned.get(register as usize) == Some(&true))
    }

    #[inline]
    fn read(&mut self, register: u32, ty: Type) -> NodeId {
        if self.is_pinned(register) {
            return self.out.append(Op::ReadVariable(register), ty.widened(), &[]);
        }
        self.room.registers[self.base + register as usize]
    }

    #[inline]
    fn write(&mut self, register: u32, value: NodeId) {
        if self.is_pinned(register) {
            self.out.append(Op::WriteVariable(register), Type::Void, &[value]);
        } else {
            self.room.registers[self.base + register as usize] = value;
        }
    }

    fn arguments(&mut self, insn: &Insn) -> Values {
        let code = self.frame().body.code;
        code.arguments(insn.b).map(|argument| self.read(argument.register(), argument.ty())).collect()
    }
}
