//! The part of instruction selection that every target shares: blocks, phis, frame states and operands.
//!
//! A node's value has the node's number. Two things are put off, in the hope of folding them into a later
//! instruction: a node with one nearby user, and a null check. Either is selected on its own as soon as something
//! needs it, so the target's patterns are free to ignore them.

use dexel_ir::{Binary, BlockId, Graph, NodeId, Op, StateId, Type};

use super::bases::Base;
use super::{Binder, Bound, Entry};
use crate::CpuFeatures;
use crate::regalloc::{self, Block, Constraint, Function, Kind, NONE, Operand, Span, State, Timing, VReg, refill};
use crate::target::optimizing::Inst;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constant {
    /// Zero-extended, if the value has 32 bits.
    Bits(u64),
    /// The 32-bit word at this address.
    Cell(u32),
}

impl From<Bound> for Constant {
    fn from(bound: Bound) -> Constant {
        match bound {
            Bound::Value(value) => Constant::Bits(value.into()),
            Bound::Cell(address) => Constant::Cell(address),
        }
    }
}

impl Constant {
    /// The value of a floating node other than a virtual object.
    pub fn of(graph: &Graph, binder: &dyn Binder, node: NodeId) -> Option<Constant> {
        Some(match graph[node].op {
            Op::Const(bits) if graph[node].ty.is_wide() => Constant::Bits(bits as u64),
            Op::Const(bits) => Constant::Bits((bits as u32).into()),
            Op::Object(object) => binder.object(object).into(),
            Op::Class(class) => binder.class(class).address.into(),
            _ => return None,
        })
    }
}

/// An operand, by its place among its instruction's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Arg(pub u8);

#[derive(Clone, Copy)]
pub struct Origin {
    pub node: NodeId,
    /// The null check that the instruction's access stands for, if any.
    pub trap: NodeId,
}

#[derive(Clone, Copy)]
struct NodeFacts {
    /// Its only user, if that is known to be one; otherwise `NONE`.
    user: NodeId,
    is_used: bool,
    is_deferred: bool,
    /// Some use is other than as an index in its own block.
    has_other_use: bool,
    /// The last block that has used it as an index, where it is therefore not negative.
    indexes_in: BlockId,
    /// Nodes with the same epoch have no effect, guard or block boundary between them.
    epoch: u32,
}

/// A function of machine instructions.
#[derive(Default)]
pub struct Lir {
    pub function: Function,
    /// For each of the function's instructions.
    pub insts: Vec<Inst>,
    pub origins: Vec<Origin>,
    /// For each value that is a constant, once an instruction uses it.
    pub constants: Vec<Constant>,
    /// For each value: a frame state holds it.
    pub is_in_state: Vec<bool>,
    /// The most arguments that any call passes on the stack.
    pub outgoing_words: u32,
    /// In the order of their loops.
    pub(super) bases: Vec<Base>,
    facts: Vec<NodeFacts>,
    is_state_listed: Vec<bool>,
    block_numbers: Vec<u32>,
    order: Vec<BlockId>,
    operands: Vec<Operand>,
}

pub struct Lowering<'a> {
    pub graph: &'a Graph,
    pub binder: &'a dyn Binder,
    pub features: CpuFeatures,
    pub lir: &'a mut Lir,
    pub(super) block: BlockId,
    /// The node being selected.
    pub node: NodeId,
    /// Where the operands of the instruction being built start.
    first_operand: usize,
    /// That instruction's access would trap if the waiting null check failed.
    traps: bool,
    /// A null check that no instruction has made yet.
    pub null_check: NodeId,
    /// The address of the interpreter's registers, in code for a running loop.
    pub osr_buffer: VReg,
}

pub fn kind_of(ty: Type) -> Kind {
    match ty {
        Type::Long => Kind::Long,
        Type::Float => Kind::Float,
        Type::Double => Kind::Double,
        Type::Ref => Kind::Ref,
        _ => Kind::Int,
    }
}

/// It computes or reads, and may be moved past others like it.
fn is_pure(op: Op) -> bool {
    match op {
        Op::GetField(access) | Op::GetStatic(access) => !access.volatile,
        Op::Unary(_) | Op::Binary(_) | Op::MulAdd | Op::Bool(_) | Op::Select(_) => true,
        Op::ArrayLength | Op::ArrayLoad(_) | Op::ClassOf | Op::ClassWord(_) | Op::MirrorClass => true,
        Op::CurrentThread { .. } => true,
        _ => false,
    }
}

fn is_element_access(op: Op) -> bool {
    matches!(op, Op::ArrayLoad(_) | Op::ArrayStore(_))
}

impl From<NodeId> for VReg {
    fn from(node: NodeId) -> VReg {
        VReg(node.0)
    }
}

impl<'a> Lowering<'a> {
    pub fn run(graph: &'a Graph, entry: Entry, binder: &'a dyn Binder, features: CpuFeatures, lir: &'a mut Lir) {
        let (node, null_check, osr_buffer) = (NodeId::NONE, NodeId::NONE, VReg(NONE));
        let mut this = Lowering {
            graph,
            binder,
            features,
            lir,
            block: Graph::ENTRY,
            node,
            first_operand: 0,
            traps: false,
            null_check,
            osr_buffer,
        };
        this.reset();
        this.find_users();
        for index in 0..this.lir.order.len() {
            this.lower_block(index, entry);
        }
    }

    fn reset(&mut self) {
        let (graph, lir) = (self.graph, &mut *self.lir);
        let nodes = || (0..graph.node_count() as u32).map(|index| &graph[NodeId(index)]);
        lir.function.clear();
        lir.function.kinds.extend(nodes().map(|node| kind_of(node.ty)));
        lir.function.is_constant.extend(nodes().map(|node| node.op.is_floating()));
        lir.function.states.resize(graph.state_count(), State { parent: NONE, values: Span::default() });
        lir.insts.clear();
        lir.origins.clear();
        lir.bases.clear();
        lir.outgoing_words = 0;
        refill(&mut lir.constants, graph.node_count(), Constant::Bits(0));
        refill(&mut lir.is_in_state, graph.node_count(), false);
        refill(&mut lir.is_state_listed, graph.state_count(), false);
        let unused = NodeFacts {
            user: NodeId::NONE,
            is_used: false,
            is_deferred: false,
            has_other_use: false,
            indexes_in: BlockId::NONE,
            epoch: 0,
        };
        refill(&mut lir.facts, graph.node_count(), unused);
        self.order_blocks();
    }

    /// Hot blocks and then cold ones, where a block that only cold ones lead to is cold too.
    fn order_blocks(&mut self) {
        let (graph, lir) = (self.graph, &mut *self.lir);
        refill(&mut lir.block_numbers, graph.block_count(), NONE);
        lir.order.clear();
        for takes_all in [false, true] {
            for &id in &graph.order {
                let is_placed = |other: &BlockId| lir.block_numbers[other.index()] != NONE;
                let is_hot = id == Graph::ENTRY || !graph[id].cold && graph[id].predecessors.iter().any(is_placed);
                if !is_placed(&id) && (takes_all || is_hot) {
                    lir.block_numbers[id.index()] = lir.order.len() as u32;
                    lir.order.push(id);
                }
            }
        }
    }

    fn find_users(&mut self) {
        let graph = self.graph;
        let mut epoch = 0;
        for &block in &graph.order {
            for &node in graph[block].phis.iter().chain(&graph[block].nodes) {
                for (place, &input) in graph.inputs(node).iter().enumerate() {
                    let facts = &mut self.lir.facts[input.index()];
                    facts.has_other_use |=
                        place != 1 || !is_element_access(graph[node].op) || graph[input].block != block;
                    facts.user = if std::mem::replace(&mut facts.is_used, true) { NodeId::NONE } else { node };
                }
                self.lir.facts[node.index()].epoch = epoch;
                epoch += u32::from(!is_pure(graph[node].op));
                self.list_state(graph[node].state);
            }
        }
    }

    fn list_state(&mut self, innermost: StateId) {
        let (graph, lir) = (self.graph, &mut *self.lir);
        for frame in graph.frames(innermost) {
            if std::mem::replace(&mut lir.is_state_listed[frame.index()], true) {
                return;
            }
            let fields = graph.objects(frame).iter().flat_map(|object| graph.fields(object)).map(|field| field.value);
            let start = lir.function.lists.len();
            for value in graph.slots(frame).iter().map(|slot| slot.value).chain(fields) {
                if !lir.function.is_constant[value.index()] {
                    lir.is_in_state[value.index()] = true;
                    lir.function.lists.push(value.into());
                }
            }
            let values = Span::since(start, &lir.function.lists);
            lir.function.states[frame.index()] = State { parent: graph.state(frame).parent.0, values };
        }
    }

    fn lower_block(&mut self, index: usize, entry: Entry) {
        let graph = self.graph;
        let id = self.lir.order[index];
        let source = &graph[id];
        let start = self.lir.insts.len();
        if id == Graph::ENTRY {
            self.node = source.nodes[0];
            self.select_entry(entry, &source.nodes);
        }
        self.block = id;
        for &node in &source.nodes {
            self.node = node;
            if is_element_access(graph[node].op) {
                self.lir.facts[graph.input(node, 1).index()].indexes_in = id;
            } else if matches!(graph[node].op, Op::Goto) {
                self.hoist_bases(id, source.successors[0]);
            }
            if self.should_defer(node) {
                self.lir.facts[node.index()].is_deferred = true;
            } else {
                self.select(node);
            }
        }
        let mut arguments = Span::default();
        if let [target] = source.successors[..]
            && !graph[target].phis.is_empty()
        {
            let which = graph[target].predecessors.iter().position(|&other| other == id).expect("edges are mutual");
            let values = || graph[target].phis.iter().map(|&phi| VReg::from(graph.input(phi, which)));
            values().for_each(|value| self.note_constant(value));
            arguments = Span::append(&mut self.lir.function.lists, values());
        }
        let Lir { function, block_numbers, order, insts, .. } = &mut *self.lir;
        let depth = source.loop_depth;
        let is_inside = |other: &&BlockId| {
            let other = &graph[**other];
            other.position > source.position && (other.loop_depth > depth || other.loop_header == id)
        };
        let body =
            if source.loop_header == id { 1 + order[index + 1..].iter().take_while(is_inside).count() } else { 0 };
        function.blocks.push(Block {
            insts: Span::since(start, insts),
            successors: Span::append(
                &mut function.successors,
                source.successors.iter().map(|to| block_numbers[to.index()]),
            ),
            phis: Span::append(&mut function.lists, source.phis.iter().map(|&phi| phi.into())),
            arguments,
            frequency: source.frequency.clamp(1e-9, 1e15),
            loop_end: if body == 0 { 0 } else { (index + body) as u32 },
            is_landing: matches!(graph[source.nodes[0]].op, Op::Catch { .. }),
        });
    }

    fn should_defer(&self, node: NodeId) -> bool {
        let facts = self.lir.facts[node.index()];
        let op = self.graph[node].op;
        let has_near_user = || facts.user != NodeId::NONE && self.lir.facts[facts.user.index()].epoch == facts.epoch;
        // Each access can add a constant for itself, whenever it runs.
        let is_offset_index = op == Op::Binary(Binary::Add)
            && !facts.has_other_use
            && self.graph.as_const(self.graph.input(node, 1)).is_some()
            && self.deferred(self.graph.input(node, 0)).is_none();
        !self.lir.is_in_state[node.index()]
            && (is_offset_index || has_near_user() && is_pure(op) && self.may_fold(node, facts.user))
    }

    pub fn has_been_index(&self, node: NodeId) -> bool {
        self.lir.facts[node.index()].indexes_in == self.block
    }

    /// The operation of a node that waits for its user to fold it in.
    pub fn deferred(&self, value: impl Into<VReg>) -> Option<Op> {
        let index = value.into().0;
        self.lir.facts.get(index as usize).filter(|facts| facts.is_deferred).map(|_| self.graph[NodeId(index)].op)
    }

    /// Selects whole instructions while another's operands are being gathered.
    fn interpose(&mut self, node: NodeId, select: impl FnOnce(&mut Self)) {
        let outer = (self.node, self.first_operand, self.traps);
        (self.node, self.first_operand, self.traps) = (node, self.lir.operands.len(), false);
        select(self);
        (self.node, self.first_operand, self.traps) = outer;
    }

    pub fn make_null_check(&mut self) {
        if let Some(guard) = std::mem::take(&mut self.null_check).some() {
            self.interpose(guard, |this| this.select_guard(guard));
        }
    }

    pub fn awaits_null_check(&self, object: impl Into<VReg>) -> bool {
        self.null_check != NodeId::NONE && self.graph.input(self.null_check, 0).0 == object.into().0
    }

    pub fn temp(&mut self, kind: Kind) -> VReg {
        self.lir.constants.push(Constant::Bits(0));
        self.lir.is_in_state.push(false);
        self.lir.function.new_value(kind, false)
    }

    pub fn new_constant(&mut self, kind: Kind, constant: impl Into<Constant>) -> VReg {
        let value = self.temp(kind);
        self.lir.function.is_constant[value.index()] = true;
        self.lir.constants[value.index()] = constant.into();
        value
    }

    pub fn kind(&self, value: impl Into<VReg>) -> Kind {
        self.lir.function.kind(value.into())
    }

    #[inline]
    fn note_constant(&mut self, value: VReg) {
        if self.lir.function.is_constant[value.index()] && value.index() < self.graph.node_count() {
            let constant = Constant::of(self.graph, self.binder, NodeId(value.0));
            self.lir.constants[value.index()] = constant.expect("a virtual object is only in frame states");
        }
    }

    pub fn constant(&mut self, value: impl Into<VReg>) -> Option<Constant> {
        let value = value.into();
        self.note_constant(value);
        self.lir.function.is_constant[value.index()].then(|| self.lir.constants[value.index()])
    }

    pub fn operand(&mut self, value: VReg, constraint: Constraint) -> Arg {
        self.lir.operands.push(Operand { value, constraint });
        Arg((self.lir.operands.len() - 1 - self.first_operand) as u8)
    }

    /// Selects the node of this value now, if it was put off.
    fn settle(&mut self, value: VReg) {
        if let Some(facts) = self.lir.facts.get_mut(value.index()).filter(|facts| facts.is_deferred) {
            facts.is_deferred = false;
            self.interpose(NodeId(value.0), |this| this.select(NodeId(value.0)));
        }
    }

    pub fn input(&mut self, value: impl Into<VReg>, constraint: Constraint) -> Arg {
        let value = value.into();
        if self.awaits_null_check(value) && !self.traps {
            self.make_null_check();
        }
        self.settle(value);
        self.note_constant(value);
        self.operand(value, constraint)
    }

    /// An object whose first bytes the instruction touches before it changes anything else.
    pub fn accessed(&mut self, object: impl Into<VReg>) -> Arg {
        let object = object.into();
        let state = self.graph[self.node].state;
        // An instruction has one state.
        self.traps |=
            self.awaits_null_check(object) && (state == StateId::NONE || state == self.graph[self.null_check].state);
        self.reg(object)
    }

    pub fn reg(&mut self, value: impl Into<VReg>) -> Arg {
        self.input(value, Constraint::Reg)
    }

    pub fn any(&mut self, value: impl Into<VReg>) -> Arg {
        self.input(value, Constraint::Any)
    }

    pub fn def(&mut self, value: impl Into<VReg>) -> Arg {
        self.operand(value.into(), Constraint::Def)
    }

    /// Adds an instruction with the operands gathered since the last.
    pub fn push(&mut self, inst: Inst, timing: Timing) -> &mut regalloc::Inst {
        let trap = if std::mem::take(&mut self.traps) { std::mem::take(&mut self.null_check) } else { NodeId::NONE };
        if self.null_check != NodeId::NONE && !is_pure(self.graph[self.node].op) {
            self.make_null_check();
        }
        let Lir { function, insts, origins, operands, .. } = &mut *self.lir;
        insts.push(inst);
        origins.push(Origin { node: self.node, trap });
        let pushed = function.push(&operands[self.first_operand..], timing);
        operands.truncate(self.first_operand);
        pushed.state = trap.some().map_or(NONE, |guard| self.graph[guard].state.0);
        pushed
    }

    /// As [`Lowering::push`], with the frame state of the node being selected.
    pub fn push_with_state(&mut self, inst: Inst, timing: Timing) -> &mut regalloc::Inst {
        let state = self.graph[self.node].state.0;
        let pushed = self.push(inst, timing);
        pushed.state = state;
        pushed
    }
}
