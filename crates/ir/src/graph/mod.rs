//! The graph: basic blocks of SSA nodes, in flat arrays with 32-bit ids.
//!
//! A finished graph keeps these invariants, which the verifier checks:
//! - [`Graph::order`] lists exactly the reachable blocks. Other blocks, and nodes in no list, are garbage.
//! - No edge is critical: a successor of a block that has several has no other predecessor, and no phis.
//! - Every node's inputs and state values dominate it, or are floating.
//!
//! There are no use lists. A pass marks a node as replaced, and one sweep rewrites all uses.

mod edit;
pub(crate) mod kernel;
mod op;
mod print;
mod state;
mod verify;

use std::ops::{Index, IndexMut, Range};

use dexel_bytecode::Type;
use hashbrown::HashMap;
use smallvec::SmallVec;

pub use kernel::{Kernel, Step};
pub use op::{Access, Atomic, Binary, CallKind, ClassWord, Cond, Failure, OnNull, Op, PoolKind, Reason, Test, Unary};
pub use state::{FieldValue, Resume, Site, Slot, State, VirtualObject};

macro_rules! id {
    ($name:ident, $prefix:literal) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub const NONE: $name = $name(u32::MAX);

            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// Itself, unless it is `NONE`.
            #[inline]
            pub fn some(self) -> Option<$name> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::NONE
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
}

id!(NodeId, "v");
id!(BlockId, "b");
id!(StateId, "s");

/// A run of entries in one of the graph's pools.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    pub fn copy<T: Copy>(pool: &mut Vec<T>, span: Span) -> Span {
        pool.extend_from_within(span.range());
        Span { start: pool.len() as u32 - span.len, ..span }
    }

    #[inline]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = pool.len();
        pool.extend(items);
        Span { start: start as u32, len: (pool.len() - start) as u32 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    /// The result's type: `Void`, `Int`, `Long`, `Float`, `Double` or `Ref`.
    pub ty: Type,
    /// A store of a reference that needs no write barrier, as its object was allocated since the last safepoint.
    pub no_barrier: bool,
    /// Dexer mode: it may throw, so it must be covered by its block's handlers and by no others.
    pub may_throw: bool,
    /// The entry block for a floating node.
    pub block: BlockId,
    /// [`StateId::NONE`] unless it is a safepoint, a guard or an exit.
    pub state: StateId,
    pub(crate) inputs: Span,
    pub site: Site,
}

const _: () = assert!(size_of::<Node>() <= 48);

/// One key of a switch, and the index of its successor. Several keys may share one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Case {
    pub key: i32,
    pub successor: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<NodeId>,
    /// In order of execution. The last is the terminator.
    pub nodes: Vec<NodeId>,
    pub predecessors: SmallVec<[BlockId; 4]>,
    pub successors: SmallVec<[BlockId; 4]>,
    /// The immediate dominator, or `NONE` for the entry.
    pub dominator: BlockId,
    /// Its depth in the dominator tree.
    pub depth: u32,
    /// Its index in [`Graph::order`].
    pub position: u32,
    /// The header of the innermost natural loop that holds it (itself, for a header), or `NONE`.
    pub loop_header: BlockId,
    pub loop_depth: u32,
    /// For a successor of a block that has several, the chance of coming here from there.
    pub probability: f32,
    /// Expected executions for each entry of the method.
    pub frequency: f32,
    /// Rarely run, so best placed out of line. What a cold block dominates is cold.
    pub cold: bool,
}

/// A natural loop, whose blocks are at `start..end` in [`Graph::order`].
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub start: u32,
    pub end: u32,
}

impl Loop {
    pub fn positions(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn holds(self, graph: &Graph, block: BlockId) -> bool {
        (self.start..self.end).contains(&graph[block].position)
    }
}

#[derive(Default)]
pub struct Graph {
    /// The reachable blocks in reverse post-order, with each natural loop contiguous and its header first.
    pub order: Vec<BlockId>,
    /// Some cycle is no natural loop: it has several entries.
    pub irreducible: bool,
    /// In the order of their headers, so each before those that it holds.
    pub loops: Vec<Loop>,
    pub kernels: Vec<Kernel>,
    pub meter: crate::Meter,
    /// Some use may still name a replaced node.
    pub(crate) has_replacements: bool,
    /// It may have a `MonitorEnter`.
    pub(crate) has_locks: bool,
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<NodeId>,
    /// Those past `block_count` are spare, and keep their capacity.
    blocks: Vec<Block>,
    block_count: usize,
    pub(crate) cases: Vec<Case>,
    pub(crate) states: Vec<State>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) objects: Vec<VirtualObject>,
    pub(crate) fields: Vec<FieldValue>,
    floating: HashMap<(i64, u8), NodeId>,
}

impl Graph {
    /// Has no predecessors.
    pub const ENTRY: BlockId = BlockId(0);

    /// Empties the graph and keeps its memory.
    pub fn clear(&mut self) {
        self.order.clear();
        self.loops.clear();
        self.kernels.clear();
        (self.irreducible, self.has_replacements, self.has_locks) = (false, false, false);
        self.nodes.clear();
        self.inputs.clear();
        self.block_count = 0;
        self.cases.clear();
        self.states.clear();
        self.slots.clear();
        self.objects.clear();
        self.fields.clear();
        self.floating.clear();
    }

    #[inline]
    pub(crate) fn end_stage(&mut self, stage: &'static str) {
        let Graph { nodes, inputs, blocks, block_count, states, slots, objects, fields, meter, .. } = self;
        meter.lap(stage, || crate::bytes_of!(nodes, inputs, blocks[..*block_count], states, slots, objects, fields));
    }

    /// One more than the highest node id: the size for a side table.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.block_count
    }

    /// The order for machine code: [`Graph::order`] with the cold blocks last.
    pub fn layout(&self) -> impl Iterator<Item = BlockId> + '_ {
        let with = move |cold| self.order.iter().copied().filter(move |&block| self[block].cold == cold);
        with(false).chain(with(true))
    }

    #[inline]
    pub fn inputs(&self, node: NodeId) -> &[NodeId] {
        &self.inputs[self[node].inputs.range()]
    }

    #[inline]
    pub fn inputs_mut(&mut self, node: NodeId) -> &mut [NodeId] {
        let range = self[node].inputs.range();
        &mut self.inputs[range]
    }

    #[inline]
    pub fn input(&self, node: NodeId, index: usize) -> NodeId {
        self.inputs[self[node].inputs.start as usize + index]
    }

    /// The instruction that the node came from.
    #[inline]
    pub fn site(&self, node: NodeId) -> Site {
        self[node].site
    }

    /// The value of an `Op::Const`.
    #[inline]
    pub fn as_const(&self, node: NodeId) -> Option<i64> {
        if let Op::Const(value) = self[node].op { Some(value) } else { None }
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> NodeId {
        *self[block].nodes.last().expect("a finished block has a terminator")
    }

    /// A switch's cases, by rising key. Empty for any other node.
    pub fn cases(&self, node: NodeId) -> &[Case] {
        match self[node].op {
            Op::Switch { first_case, case_count } => &self.cases[first_case as usize..][..case_count as usize],
            _ => &[],
        }
    }

    /// The operation of a switch over these cases.
    pub fn add_cases(&mut self, cases: impl IntoIterator<Item = Case>) -> Op {
        let span = Span::append(&mut self.cases, cases);
        Op::Switch { first_case: span.start, case_count: span.len }
    }

    pub fn add_block(&mut self) -> BlockId {
        if self.block_count == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        let block = &mut self.blocks[self.block_count];
        block.phis.clear();
        block.nodes.clear();
        block.predecessors.clear();
        block.successors.clear();
        (block.dominator, block.loop_header) = (BlockId::NONE, BlockId::NONE);
        (block.depth, block.position, block.loop_depth) = (0, 0, 0);
        (block.probability, block.frequency, block.cold) = (1.0, 1.0, false);
        self.block_count += 1;
        BlockId(self.block_count as u32 - 1)
    }

    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    /// Makes a node for `block`, but does not list it there.
    #[inline]
    pub fn add_node(&mut self, block: BlockId, op: Op, ty: Type, inputs: &[NodeId], site: Site) -> NodeId {
        let inputs = Span::append(&mut self.inputs, inputs.iter().copied());
        let state = StateId::NONE;
        self.nodes.push(Node { op, ty, no_barrier: false, may_throw: false, block, state, inputs, site });
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Makes a node at the end of `block`.
    #[inline]
    pub fn append(&mut self, block: BlockId, op: Op, ty: Type, inputs: &[NodeId], site: Site) -> NodeId {
        let node = self.add_node(block, op, ty, inputs, site);
        self[block].nodes.push(node);
        node
    }

    pub fn set_inputs(&mut self, node: NodeId, inputs: &[NodeId]) {
        if inputs.len() <= self[node].inputs.len as usize {
            self[node].inputs.len = inputs.len() as u32;
            self.inputs_mut(node).copy_from_slice(inputs);
        } else {
            self[node].inputs = Span::append(&mut self.inputs, inputs.iter().copied());
        }
    }

    /// The one node of a floating operation.
    pub fn floating(&mut self, op: Op, ty: Type) -> NodeId {
        let key = match op {
            Op::Const(value) => (value, ty as u8),
            Op::Object(id) => (id.into(), 16),
            Op::Class(id) => (id.into(), 17),
            Op::Virtual(key) => (key.into(), 18),
            _ => unreachable!("{op:?} does not float"),
        };
        let next = NodeId(self.nodes.len() as u32);
        let node = *self.floating.entry(key).or_insert(next);
        if node == next {
            self.add_node(Graph::ENTRY, op, ty, &[], Site::default());
        }
        node
    }

    /// A constant, from as many low bits of `value` as its type has.
    #[inline]
    pub fn constant(&mut self, ty: Type, value: i64) -> NodeId {
        let value = match ty {
            Type::Int => (value as i32).into(),
            Type::Float => (value as u32).into(),
            _ => value,
        };
        self.floating(Op::Const(value), ty)
    }

    /// Makes every use of `node` mean `by`, from the next clean-up on.
    #[inline]
    pub fn replace(&mut self, node: NodeId, by: NodeId) {
        self[node].op = Op::Replaced(by);
        self.has_replacements = true;
    }

    /// What stands for `node` after all replacements.
    #[inline]
    pub fn resolve(&self, mut node: NodeId) -> NodeId {
        while let Op::Replaced(by) = self[node].op {
            node = by;
        }
        node
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let deeper = if self[a].depth > self[b].depth { &mut a } else { &mut b };
            *deeper = self[*deeper].dominator;
        }
        a
    }

    pub fn dominates(&self, dominator: BlockId, mut block: BlockId) -> bool {
        while self[block].depth > self[dominator].depth {
            block = self[block].dominator;
        }
        block == dominator
    }
}

macro_rules! table {
    ($id:ident, $entry:ident, $table:ident) => {
        impl Index<$id> for Graph {
            type Output = $entry;

            #[inline]
            fn index(&self, id: $id) -> &$entry {
                &self.$table[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self.$table[id.index()]
            }
        }
    };
}

table!(NodeId, Node, nodes);
table!(BlockId, Block, blocks);
