//! Makes nodes, unless it can do without them: folding, value numbering, and the flow of facts and memory.
//!
//! The builder and the later passes all append through a [`Simplifier`], visiting each block after its dominator.
//! Whatever is learned is tagged with the block where it became true, and holds wherever that block is on the current
//! path of the dominator tree. So leaving a block undoes nothing, and one comparison tells whether an entry applies.

mod arithmetic;
mod conditions;
mod division;
mod fact;
mod induction;
mod memory;
mod ranges;

use std::hash::BuildHasher;

use dexel_bytecode::Type;
use hashbrown::{DefaultHashBuilder, HashTable};

pub(crate) use conditions::{Condition, Decision};
pub(crate) use fact::Fact;
pub(crate) use memory::Effects;

use crate::graph::Span;
use crate::{Binary, BlockId, Constant, Environment, Graph, Mode, NodeId, Op, Site, Unary};

/// How far a node's list of lessons is searched, which keeps huge methods linear.
const LESSON_SEARCH: usize = 24;
const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Learned {
    /// True wherever the node is available.
    fact: Fact,
    newest_refinement: u32,
    newest_relation: u32,
}

/// An entry of a node's list, true in what `block` dominates.
#[derive(Clone, Copy)]
struct Lesson<T> {
    block: BlockId,
    older: u32,
    content: T,
}

#[derive(Clone, Copy)]
struct Numbered {
    hash: u32,
    /// The node whose operation and inputs are the key.
    node: NodeId,
    value: NodeId,
    /// Where the value is first available: past its own block if it ends that with an exception edge.
    block: BlockId,
}

/// The simplifier's tables.
#[derive(Default)]
pub(crate) struct Knowledge {
    nodes: Vec<Learned>,
    refinements: Vec<Lesson<Fact>>,
    /// Another node, and the outcomes that a test of the two can still have.
    relations: Vec<Lesson<(NodeId, u8)>>,
    numbered: HashTable<Numbered>,
    hasher: DefaultHashBuilder,
    /// The current block's dominators, by depth.
    path: Vec<BlockId>,
    memory: memory::Memory,
    /// For each block that has been entered, the memory when it was last left.
    left: Vec<Option<Span>>,
}

impl Knowledge {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.forget_flow();
    }

    /// What is known of an integer wherever it is available.
    pub fn own_fact(&self, graph: &Graph, node: NodeId) -> Fact {
        let learned = self.nodes.get(node.index()).map_or(Fact::of(graph[node].ty), |learned| learned.fact);
        graph.as_const(node).map_or(learned, |value| Fact::range(value, value))
    }

    /// Keeps only each node's own fact, for another walk over the graph.
    pub fn forget_flow(&mut self) {
        for node in &mut self.nodes {
            (node.newest_refinement, node.newest_relation) = (END, END);
        }
        self.refinements.clear();
        self.relations.clear();
        self.numbered.clear();
        self.path.clear();
        self.memory.clear();
        self.left.clear();
    }
}

pub(crate) struct Simplifier<'a> {
    pub graph: &'a mut Graph,
    pub environment: &'a dyn Environment,
    known: &'a mut Knowledge,
    pub jit: bool,
    pub forwards_memory: bool,
    /// Where nodes go, or `NONE` in unreachable code.
    pub block: BlockId,
    /// Given to new nodes.
    pub site: Site,
}

impl<'a> Simplifier<'a> {
    pub fn new(graph: &'a mut Graph, known: &'a mut Knowledge, environment: &'a dyn Environment, mode: Mode) -> Self {
        let (jit, forwards_memory) = (mode == Mode::Jit, environment.debugging().is_none());
        Simplifier { graph, environment, known, jit, forwards_memory, block: BlockId::NONE, site: Site::default() }
    }

    /// Stops appending to the current block.
    pub fn leave(&mut self) {
        if let Some(block) = std::mem::take(&mut self.block).some() {
            self.known.left[block.index()] = Some(self.known.memory.save());
        }
    }

    /// Appends to `block` from now on. Its dominator is set, and its forward predecessors are complete. If it has
    /// others, `loop_effects` covers all that can happen on the way round.
    pub fn enter(&mut self, block: BlockId, loop_effects: Effects) {
        if self.block == block {
            return;
        }
        self.leave();
        self.block = block;
        self.move_path(block);
        if self.known.left.len() < self.graph.block_count() {
            self.known.left.resize(self.graph.block_count(), None);
        }
        let Knowledge { memory, left, .. } = &mut *self.known;
        if let Some(saved) = left[block.index()] {
            return memory.restore(saved);
        }
        memory.merge(self.graph[block].predecessors.iter().filter_map(|from| left[from.index()]));
        memory.kill(loop_effects);
        if let [from] = self.graph[block].predecessors[..]
            && let branch = self.graph.terminator(from)
            && let Op::If(test) = self.graph[branch].op
        {
            let condition = Condition::of(test, self.graph.inputs(branch));
            self.assume(condition, self.graph[from].successors[0] == block);
        }
    }

    fn move_path(&mut self, mut block: BlockId) {
        let path = &mut self.known.path;
        path.resize(self.graph[block].depth as usize + 1, BlockId::NONE);
        while block != BlockId::NONE && path[self.graph[block].depth as usize] != block {
            path[self.graph[block].depth as usize] = block;
            block = self.graph[block].dominator;
        }
    }

    /// Whether `block` dominates the current one.
    #[inline]
    pub fn is_on_path(&self, block: BlockId) -> bool {
        self.known.path.get(self.graph[block].depth as usize) == Some(&block)
    }

    /// The newest lesson of a list that applies here and that `wanted` accepts.
    #[inline]
    fn recall<T: Copy>(&self, lessons: &[Lesson<T>], mut next: u32, wanted: impl Fn(&T) -> bool) -> Option<T> {
        for _ in 0..LESSON_SEARCH {
            let lesson = lessons.get(next as usize)?;
            if wanted(&lesson.content) && self.is_on_path(lesson.block) {
                return Some(lesson.content);
            }
            next = lesson.older;
        }
        None
    }

    #[inline]
    fn learned(&mut self, node: NodeId) -> &mut Learned {
        while self.known.nodes.len() <= node.index() {
            let fact = self.plain_fact(NodeId(self.known.nodes.len() as u32));
            self.known.nodes.push(Learned { fact, newest_refinement: END, newest_relation: END });
        }
        &mut self.known.nodes[node.index()]
    }

    #[inline]
    fn plain_fact(&self, node: NodeId) -> Fact {
        match self.graph[node].op {
            Op::Const(value) => Fact::range(value, value),
            Op::Object(object) => Fact::instance(self.environment.object_class(object), true),
            _ => Fact::of(self.graph[node].ty),
        }
    }

    /// What is known of a value here.
    #[inline]
    pub fn fact(&self, node: NodeId) -> Fact {
        let Some(learned) = self.known.nodes.get(node.index()) else { return self.plain_fact(node) };
        self.recall(&self.known.refinements, learned.newest_refinement, |_| true).unwrap_or(learned.fact)
    }

    /// What is known of a value wherever it is available.
    pub fn own_fact(&self, node: NodeId) -> Fact {
        self.known.nodes.get(node.index()).map_or_else(|| self.plain_fact(node), |learned| learned.fact)
    }

    /// What is known of a value at the end of a block that has been entered.
    pub fn fact_in(&mut self, block: BlockId, node: NodeId) -> Fact {
        if self.known.nodes.get(node.index()).is_none_or(|learned| learned.newest_refinement == END) {
            return self.own_fact(node);
        }
        self.move_path(block);
        let fact = self.fact(node);
        if self.block != BlockId::NONE {
            self.move_path(self.block);
        }
        fact
    }

    pub fn set_fact(&mut self, node: NodeId, fact: Fact) {
        self.learned(node).fact = fact;
    }

    /// From here on, `fact` holds too.
    pub fn refine(&mut self, node: NodeId, fact: Fact) {
        let before = self.fact(node);
        let content = before.and(fact, self.environment);
        if content != before && !self.graph[node].op.is_floating() {
            let index = self.known.refinements.len() as u32;
            let older = std::mem::replace(&mut self.learned(node).newest_refinement, index);
            self.known.refinements.push(Lesson { block: self.block, older, content });
        }
    }

    #[inline]
    pub fn int(&mut self, value: i32) -> NodeId {
        self.graph.constant(Type::Int, value.into())
    }

    pub fn null(&mut self) -> NodeId {
        self.graph.constant(Type::Ref, 0)
    }

    pub fn class(&mut self, class: crate::ClassId) -> NodeId {
        self.graph.floating(Op::Class(class), Type::Int)
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> NodeId {
        match constant {
            Constant::Bits(bits) => self.graph.constant(ty.widened(), bits),
            Constant::Object(object) => self.graph.floating(Op::Object(object), Type::Ref),
        }
    }

    pub fn unary(&mut self, op: Unary, ty: Type, a: NodeId) -> NodeId {
        self.emit(Op::Unary(op), ty, &[a])
    }

    /// An operation whose result has the type of `a`.
    pub fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        self.emit(Op::Binary(op), self.graph[a].ty, &[a, b])
    }

    /// The same, with a constant.
    pub fn literal(&mut self, op: Binary, a: NodeId, b: i64) -> NodeId {
        let is_count = matches!(op, Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft);
        let b = self.graph.constant(if is_count { Type::Int } else { self.graph[a].ty }, b);
        self.binary(op, a, b)
    }

    /// Gives the operation's value, from a new node only if none will do. `NONE` stands for a needless store.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.fold(op, ty, inputs).unwrap_or_else(|| {
            let node = self.append(op, ty, inputs);
            self.record(node);
            node
        })
    }

    /// Appends a node just as it is. Unless it ends the block, [`Self::record`] must follow.
    #[inline]
    pub fn append(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> NodeId {
        self.graph.append(self.block, op, ty, inputs, self.site)
    }

    /// A cheaper way to the operation's value, if there is one.
    pub fn fold(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> Option<NodeId> {
        let folded = match op {
            Op::Unary(unary) => self.fold_unary(unary, ty, inputs[0]),
            Op::Binary(binary) => self.fold_binary(binary, ty, inputs[0], inputs[1]),
            Op::Bool(test) => self.fold_bool(Condition::of(test, inputs)),
            Op::Select(cond) => self.fold_select(cond, inputs),
            _ => self.fold_access(op, ty, inputs),
        };
        if folded.is_some() || !is_numbered(op) {
            return folded;
        }
        let (hash, graph) = (self.hash(op, inputs), &*self.graph);
        let found = self.known.numbered.find(spread(hash), |entry| same(graph, entry, hash, op, ty, inputs))?;
        self.is_on_path(found.block).then_some(found.value)
    }

    /// Takes note of a node that has just completed.
    pub fn record(&mut self, node: NodeId) {
        if let Some(fact) = self.derive_fact(node) {
            self.set_fact(node, fact);
        }
        if is_numbered(self.graph[node].op) {
            self.number(node, node);
        }
        self.record_access(node);
    }

    /// From here on, `value` is the result of any node like `node`.
    fn number(&mut self, node: NodeId, value: NodeId) {
        let crate::Node { op, ty, .. } = self.graph[node];
        let (graph, inputs) = (&*self.graph, self.graph.inputs(node));
        let hash = self.hash(op, inputs);
        let equal = |entry: &Numbered| same(graph, entry, hash, op, ty, inputs);
        let entry = self.known.numbered.entry(spread(hash), equal, |entry| spread(entry.hash));
        entry.insert(Numbered { hash, node, value, block: self.block });
    }

    #[inline]
    fn hash(&self, op: Op, inputs: &[NodeId]) -> u32 {
        let operands = inputs.iter().fold(0u64, |sum, input| sum.rotate_left(21) ^ u64::from(input.0));
        self.known.hasher.hash_one((op, operands)) as u32
    }
}

/// The table reads both ends of a 64-bit hash.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn same(graph: &Graph, entry: &Numbered, hash: u32, op: Op, ty: Type, inputs: &[NodeId]) -> bool {
    let node = &graph[entry.node];
    entry.hash == hash && node.op == op && node.ty == ty && graph.inputs(entry.node) == inputs
}

/// Whether a second execution with the same inputs is always needless.
#[inline]
pub(crate) fn is_numbered(op: Op) -> bool {
    match op {
        Op::GetField(access) => access.immutable,
        Op::Leaf(routine) => routine.is_pure(),
        // An array class is made on demand, so its word changes.
        Op::ClassWord(word) => word != crate::ClassWord::ArrayClass,
        Op::Unary(_) | Op::Binary(_) | Op::MulAdd | Op::Bool(_) | Op::Select(_) => true,
        Op::ArrayLength | Op::ClassOf | Op::MirrorClass | Op::Initialize(_) | Op::Pool(..) | Op::InstanceOf(_) => true,
        _ => false,
    }
}
