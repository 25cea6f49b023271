//! Gives values their variables.
//!
//! All the uses of a constant share one variable, which is loaded in the deepest block that dominates them all. Zero,
//! `0.0f` and null are one constant, as they are to the verifier.

use super::{Selector, kind_of};
use crate::backend::lir::{Kind, NONE, Origin, Var};
use dexel_dexfile::Opcode;
use dexel_ir::{BlockId, NodeId, Op};
use hashbrown::HashMap;

/// How far a read of a debugger's variable is followed to find all its uses.
const READ_HORIZON: usize = 32;

struct Shared {
    var: Var,
    block: BlockId,
    /// The operation before which it is loaded.
    op: u32,
}

#[derive(Default)]
pub struct Constants {
    shared: Vec<Shared>,
    /// By bits and by whether it is wide: a position in `shared`.
    positions: HashMap<(i64, bool), usize>,
}

impl Constants {
    pub fn clear(&mut self) {
        self.shared.clear();
        self.positions.clear();
    }
}

impl Selector<'_, '_> {
    /// The variable of a node that is no constant.
    pub(super) fn var(&mut self, node: NodeId) -> Var {
        if self.fact(node).var == NONE {
            let origin = if self.graph[node].op == Op::Phi { Origin::Several } else { Origin::Single };
            self.fact(node).var = self.lir.add_variable(kind_of(self.graph[node].ty), origin);
        }
        self.fact(node).var
    }

    /// A constant's kind and bits, as DEX loads it.
    fn constant(&mut self, node: NodeId) -> Option<(Kind, i64)> {
        let bits = match self.graph[node].op {
            Op::Const(bits) => bits,
            // Some node that was found to be a constant only here.
            _ => {
                return self
                    .lir
                    .variables
                    .get(self.tables.facts[node.index()].var as usize)
                    .and_then(|variable| Some((variable.kind, variable.constant()?)));
            }
        };
        Some(if self.graph[node].ty.is_wide() { (Kind::Wide, bits) } else { (Kind::Narrow, (bits as i32).into()) })
    }

    /// The variable from which the next operation reads `node`.
    #[inline]
    pub(super) fn operand(&mut self, node: NodeId) -> Var {
        match self.constant(node) {
            Some((kind, bits)) => self.shared_constant(kind, bits),
            None => self.var(node),
        }
    }

    /// As `operand`, where the value is only copied.
    pub(super) fn copied(&mut self, node: NodeId) -> Var {
        match self.constant(node) {
            Some((kind, bits)) => self.lir.add_variable(kind, Origin::Immediate(bits)),
            None => self.var(node),
        }
    }

    /// Makes `node` stand for a constant.
    pub(super) fn fold(&mut self, node: NodeId, bits: i64) {
        let kind = if self.graph[node].ty.is_wide() { Kind::Wide } else { Kind::Narrow };
        self.fact(node).var = self.lir.add_variable(kind, Origin::Immediate(bits));
    }

    /// A constant for the next operation alone.
    pub(super) fn private_constant(&mut self, bits: i64) -> Var {
        let var = self.lir.add_variable(Kind::Narrow, Origin::Constant(bits));
        self.lir.constants.push((self.lir.ops.len() as u32, var));
        var
    }

    fn shared_constant(&mut self, kind: Kind, bits: i64) -> Var {
        let (graph, constants) = (self.graph, &mut self.tables.constants);
        let position = *constants.positions.entry((bits, kind == Kind::Wide)).or_insert(constants.shared.len());
        if position == constants.shared.len() {
            let var = self.lir.add_variable(kind, Origin::Constant(bits));
            constants.shared.push(Shared { var, block: self.block, op: self.lir.ops.len() as u32 });
        }
        let shared = &mut constants.shared[position];
        let (mut old, mut new) = (shared.block, self.block);
        while old != new {
            let deeper = if graph[old].depth >= graph[new].depth { &mut old } else { &mut new };
            *deeper = graph[*deeper].dominator;
        }
        if old != shared.block {
            (shared.block, shared.op) = (old, self.tables.anchors[old.index()]);
        }
        shared.var
    }

    pub(super) fn place_constants(&mut self) {
        self.lir.constants.extend(self.tables.constants.shared.iter().map(|shared| (shared.op, shared.var)));
        self.lir.constants.sort_unstable();
    }

    /// The variable of a register that a debugger must see.
    pub(super) fn pinned(&mut self, register: u32, kind: Kind) -> Var {
        let var = &mut self.tables.pinned[register as usize][kind as usize];
        if *var == NONE {
            *var = self.lir.add_variable(kind, Origin::Several);
        }
        *var
    }

    /// Lets the uses read the variable itself, unless it is written before the last of them.
    pub(super) fn select_read(&mut self, node: NodeId, register: u32) {
        let (graph, var) = (self.graph, self.pinned(register, kind_of(self.graph[node].ty)));
        let mut remaining = self.uses(node) as usize;
        for &later in graph[self.block].nodes[self.position..].iter().take(READ_HORIZON) {
            remaining -= graph.inputs(later).iter().filter(|&&input| input == node).count();
            if remaining == 0 {
                self.fact(node).var = var;
                return;
            }
            if graph[later].op == Op::WriteVariable(register) {
                break;
            }
        }
        let copy = self.var(node);
        self.emit(Opcode::MOVE, copy, [var]);
    }

    /// Lets the operation before compute straight into the variable, if nothing else needs its result.
    pub(super) fn select_write(&mut self, register: u32, value: NodeId) {
        let (var, source) = (self.pinned(register, kind_of(self.graph[value].ty)), self.copied(value));
        let is_only_use = self.uses(value) == 1 && self.lir.variable(source).origin == Origin::Single;
        let block_start = self.lir.blocks[self.label as usize].ops.start as usize;
        match self.lir.ops[block_start..].last_mut() {
            Some(previous) if is_only_use && previous.result == source => previous.result = var,
            _ => _ = self.emit(Opcode::MOVE, var, [source]),
        }
    }
}
