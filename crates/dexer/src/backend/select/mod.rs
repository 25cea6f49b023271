//! Instruction selection: turns the optimizer's graph into [`Lir`].

mod arithmetic;
mod arrays;
mod calls;
mod casts;
mod control;
mod fields;
mod switches;
mod values;

use super::lir::{Block, Kind, Label, Lir, NONE, Op as LirOp, Origin, Scope, Span, Var};
use super::{Subject, quirks::Quirks};
use crate::job::Job;
use crate::{Error, Result};
use dexel_bytecode::Type;
use dexel_dexfile::Opcode;
use dexel_dexfile::model::TypeId;
use dexel_ir::{BlockId, Graph, NodeId, Op, PoolKind};

/// What is known of one node.
#[derive(Clone, Copy)]
struct Fact {
    var: Var,
    uses: u32,
    /// Its work is done by the instructions of another node.
    absorbed: bool,
    /// Some use needs the verifier to know more of it than that it is an object.
    needs_type: bool,
    /// For a node of an array literal: a position in `Tables::literals`.
    literal: u32,
}

/// The selector's memory, kept from one method to the next.
#[derive(Default)]
pub struct Tables {
    facts: Vec<Fact>,
    /// For each block of the graph: the last operation before which a constant can be loaded for all that follows.
    anchors: Vec<u32>,
    constants: values::Constants,
    /// For each register of the bytecode and each kind: its variable, if a debugger must see it.
    pinned: Vec<[Var; 3]>,
    literals: Vec<arrays::Literal>,
    casts: hashbrown::HashMap<Var, casts::Claim>,
    /// For a final field: a node that has its value, and the block from which on it does.
    finals: hashbrown::HashMap<u32, (NodeId, BlockId)>,
}

struct Selector<'a, 'job> {
    job: &'a Job<'job>,
    subject: &'a Subject<'a>,
    quirks: Quirks,
    graph: &'a Graph,
    tables: &'a mut Tables,
    lir: &'a mut Lir,
    /// What is being selected: a block of the graph, a position in it, and that node's bytecode instruction.
    block: BlockId,
    position: usize,
    source: u32,
    /// The block that operations are added to.
    label: Label,
}

fn kind_of(ty: Type) -> Kind {
    match ty {
        Type::Long | Type::Double => Kind::Wide,
        Type::Ref => Kind::Object,
        _ => Kind::Narrow,
    }
}

/// A type's place in the families of field and array instructions.
fn access_variant(ty: Type) -> u8 {
    match ty {
        Type::Boolean => 3,
        Type::Byte => 4,
        Type::Char => 5,
        Type::Short => 6,
        _ => kind_of(ty) as u8,
    }
}

pub fn select(job: &Job<'_>, subject: &Subject<'_>, graph: &Graph, tables: &mut Tables, lir: &mut Lir) -> Result<()> {
    lir.clear();
    lir.blocks.resize(graph.block_count(), Block::EMPTY);
    tables.facts.clear();
    tables
        .facts
        .resize(graph.node_count(), Fact { var: NONE, uses: 0, absorbed: false, needs_type: false, literal: NONE });
    tables.anchors.resize(graph.block_count(), 0);
    tables.constants.clear();
    tables.literals.clear();
    tables.casts.clear();
    tables.finals.clear();
    let quirks = subject.quirks;
    let mut selector =
        Selector { job, subject, quirks, graph, tables, lir, block: Graph::ENTRY, position: 0, source: 0, label: 0 };
    selector.survey();
    selector.declare_parameters();
    for &block in &graph.order {
        selector.select_block(block)?;
    }
    selector.place_constants();
    selector.declare_scopes();
    Ok(())
}

impl<'a> Selector<'a, '_> {
    fn fact(&mut self, node: NodeId) -> &mut Fact {
        &mut self.tables.facts[node.index()]
    }

    fn uses(&self, node: NodeId) -> u32 {
        self.tables.facts[node.index()].uses
    }

    /// Counts uses, and runs the analyses that the method has a need for.
    fn survey(&mut self) {
        let graph = self.graph;
        let (mut has_arrays, mut has_casts) = (false, false);
        for &block in &graph.order {
            for &node in graph[block].phis.iter().chain(&graph[block].nodes) {
                graph.inputs(node).iter().for_each(|&input| self.fact(input).uses += 1);
                has_arrays |= matches!(graph[node].op, Op::NewArray { .. });
                has_casts |= matches!(graph[node].op, Op::CheckCast(_));
            }
        }
        if !self.subject.is_debug {
            if has_arrays && !graph.irreducible {
                self.find_array_literals();
            }
            if has_casts {
                self.find_typed_uses();
            }
        }
    }

    fn declare_parameters(&mut self) {
        let body = self.subject.body;
        self.tables.pinned.clear();
        self.tables.pinned.resize(self.subject.pinned.len(), [NONE; 3]);
        self.lir.parameter_count = body.parameters.len();
        for (register, &ty) in body.parameters.iter().enumerate() {
            if self.subject.pinned.get(register) == Some(&true) {
                self.pinned(register as u32, kind_of(ty));
            } else {
                self.lir.add_variable(kind_of(ty), Origin::Single);
            }
        }
    }

    fn declare_scopes(&mut self) {
        for &local in &self.subject.body.locals {
            let first = self.job.items.descriptor(TypeId(local.descriptor))[0];
            let kind = kind_of(Type::of_descriptor(first));
            // A table may describe a variable that the code never writes.
            let var = self.tables.pinned.get(local.register as usize).map_or(NONE, |vars| vars[kind as usize]);
            // Only a locked parameter has a scope without being pinned.
            let is_locked = kind == Kind::Object && self.subject.pinned.get(local.register as usize) == Some(&false);
            let var = if is_locked { local.register } else { var };
            self.lir.scopes.extend((var != NONE).then_some(Scope { var, local }));
        }
    }

    fn begin_block(&mut self, label: Label) {
        self.label = label;
        self.lir.order.push(label);
        self.lir.blocks[label as usize].ops.start = self.lir.ops.len() as u32;
    }

    fn select_block(&mut self, block: BlockId) -> Result<()> {
        if block != Graph::ENTRY && self.lir.blocks[block.index()].first_edge == NONE {
            return Ok(());
        }
        let graph = self.graph;
        self.block = block;
        self.begin_block(block.0);
        self.lir.blocks[block.index()].is_loop_header = graph[block].loop_header == block;
        if block == Graph::ENTRY {
            self.emit(Opcode::GOTO, NONE, []);
        }
        let (&terminator, nodes) = graph[block].nodes.split_last().expect("a block has a terminator");
        // A landing block counts as the start of its handler, for lines, scopes and layout.
        let is_landing = matches!(graph[graph[block].nodes[0]].op, Op::Catch { .. });
        let source = |node| graph.site(if is_landing { graph[graph[block].successors[0]].nodes[0] } else { node }).insn;
        let mut last_start = self.lir.ops.len();
        for (position, &node) in nodes.iter().enumerate() {
            (self.position, self.source, last_start) = (position, source(node), self.lir.ops.len());
            if !self.fact(node).absorbed {
                self.select_node(node)?;
            }
        }
        self.source = source(terminator);
        self.select_terminator(terminator, last_start);
        Ok(())
    }

    /// Adds an operation whose operands were pushed since `first_operand`.
    fn finish_op(&mut self, opcode: Opcode, result: Var, first_operand: usize) -> &mut LirOp {
        let operands = Span::since(first_operand, &self.lir.operands);
        self.lir.ops.push(LirOp {
            opcode,
            covered: false,
            result,
            operands,
            index: 0,
            literal: 0,
            source: self.source,
        });
        self.lir.ops.last_mut().expect("one was just added")
    }

    fn emit<const N: usize>(&mut self, opcode: Opcode, result: Var, operands: [Var; N]) -> &mut LirOp {
        let first_operand = self.lir.operands.len();
        self.lir.operands.extend(operands);
        self.finish_op(opcode, result, first_operand)
    }

    /// Adds the operation that computes `node` from `inputs`.
    fn compute<const N: usize>(&mut self, opcode: Opcode, node: NodeId, inputs: [NodeId; N]) -> &mut LirOp {
        let operands = inputs.map(|input| self.operand(input));
        let result = if self.graph[node].ty == Type::Void { NONE } else { self.var(node) };
        self.emit(opcode, result, operands)
    }

    fn select_node(&mut self, node: NodeId) -> Result<()> {
        let graph = self.graph;
        let input = |index| graph.input(node, index);
        match graph[node].op {
            Op::Parameter(number) => self.fact(node).var = number,
            Op::Catch { class } => {
                self.lir.blocks[self.label as usize].catches = Some(class);
                if self.uses(node) > 0 {
                    self.compute(Opcode::MOVE_EXCEPTION, node, []);
                }
            }
            Op::Unary(operation) => self.select_unary(node, operation),
            Op::Binary(operation) => self.select_binary(node, operation),
            Op::GetField(field) | Op::GetStatic(field) => self.select_get(node, field),
            Op::PutField(field) | Op::PutStatic(field) => self.select_put(node, field),
            Op::ArrayLength => _ = self.compute(Opcode::ARRAY_LENGTH, node, [input(0)]),
            Op::ArrayLoad(ty) => _ = self.compute(Opcode::AGET.plus(access_variant(ty)), node, [input(0), input(1)]),
            Op::ArrayStore(ty) => self.select_array_store(node, ty),
            Op::New(class) => {
                let result = self.var(node);
                self.lir.variables[result as usize].stays_put =
                    self.quirks.faulty_string_move && class == self.job.names.string.0;
                self.compute(Opcode::NEW_INSTANCE, node, []).index = class;
            }
            Op::NewArray { class, element } => self.select_new_array(node, class, element),
            Op::NewMultiArray(class) => self.select_new_multi_array(node, TypeId(class)),
            Op::MonitorEnter => _ = self.compute(Opcode::MONITOR_ENTER, node, [input(0)]),
            Op::MonitorExit => _ = self.compute(Opcode::MONITOR_EXIT, node, [input(0)]),
            Op::Call { kind, method, .. } => self.select_call(node, kind, method)?,
            Op::NullCheck => self.call(Opcode::INVOKE_VIRTUAL, NONE, &[input(0)]).index = self.job.names.get_class.0,
            Op::Pool(kind, id) => self.select_pool_constant(node, kind, id)?,
            Op::ReadVariable(register) => self.select_read(node, register),
            Op::WriteVariable(register) => self.select_write(register, input(0)),
            Op::Marker => _ = self.emit(Opcode::NOP, NONE, []),
            Op::CheckCast(class) => self.select_cast(node, TypeId(class)),
            Op::InstanceOf(class) => self.select_type_test(node, class),
            other => unreachable!("{other:?} is not in a graph for the dexer"),
        }
        Ok(())
    }

    fn select_pool_constant(&mut self, node: NodeId, kind: PoolKind, id: u32) -> Result<()> {
        let opcode = match kind {
            PoolKind::String if self.uses(node) == 0 => return Ok(()),
            PoolKind::String => Opcode::CONST_STRING,
            PoolKind::Class => Opcode::CONST_CLASS,
            PoolKind::MethodType | PoolKind::MethodHandle
                if self.throws_below(28, "a method handle or type constant", node) =>
            {
                return Ok(());
            }
            PoolKind::MethodType => Opcode::CONST_METHOD_TYPE,
            PoolKind::MethodHandle => Opcode::CONST_METHOD_HANDLE,
            PoolKind::Dynamic => {
                return Err(Error::new("DEX has no dynamic constants, and this one was not desugared"));
            }
        };
        self.compute(opcode, node, []).index = id;
        Ok(())
    }

    /// If the files for the minimum API level have no instruction for `node`, warns, and throws in its place. Libraries
    /// often hold such code on paths that an old device never takes.
    fn throws_below(&mut self, api: u32, feature: &str, node: NodeId) -> bool {
        let (job, items, method) = (self.job, self.job.items, self.subject.method);
        if job.options.min_api >= api {
            return false;
        }
        let message = format!("{feature} needs --min-api {api} or higher");
        let warning = Error::new(format_args!("{message}, so it will throw a RuntimeException"));
        job.warn(warning.in_class(items.show_class(items.method(method).class)).in_method(items.show_method(method)));
        let constructor = items.method_named("java/lang/RuntimeException", "<init>", "(Ljava/lang/String;)V");
        let [exception, text] = [(); 2].map(|()| self.lir.add_variable(Kind::Object, Origin::Single));
        self.emit(Opcode::NEW_INSTANCE, exception, []).index = items.method(constructor).class.0;
        self.emit(Opcode::CONST_STRING, text, []).index = items.intern_string(message).0;
        self.emit(Opcode::INVOKE_DIRECT, NONE, [exception, text]).index = constructor.0;
        self.emit(Opcode::THROW, NONE, [exception]);
        self.fold(node, 0);
        true
    }

    /// The nodes that run directly after the present one, for as long as nothing branches or joins.
    fn following(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        let graph = self.graph;
        let (mut block, mut position) = (self.block, self.position);
        std::iter::from_fn(move || {
            loop {
                position = position.wrapping_add(1);
                let node = *graph[block].nodes.get(position)?;
                match graph[node].op {
                    Op::Try | Op::Goto if graph[graph[block].successors[0]].predecessors.len() == 1 => {
                        (block, position) = (graph[block].successors[0], usize::MAX);
                    }
                    _ => return Some(node),
                }
            }
        })
    }

    /// The block from which on `node` is known to have completed.
    fn completion(&self, node: NodeId) -> BlockId {
        let block = &self.graph[self.graph[node].block];
        match block.nodes[..] {
            [.., last, end] if last == node && self.graph[end].op == Op::Try => block.successors[0],
            _ => self.graph[node].block,
        }
    }
}
