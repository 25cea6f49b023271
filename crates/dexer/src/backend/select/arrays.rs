//! New arrays, with the stores of their literals folded into `filled-new-array` or `fill-array-data`.

use super::{Selector, access_variant};
use crate::backend::lir::{Kind, NONE, Origin, constant_size};
use dexel_bytecode::Type;
use dexel_dexfile::Opcode;
use dexel_dexfile::model::{Payload, TypeId};
use dexel_ir::{BlockId, NodeId, Op};

/// Each element of a `filled-new-array` takes a register.
const MAX_FILLED: i64 = 200;
/// Past this, constant `int`s go into a table.
const MAX_FILLED_CONSTANTS: usize = 8;
/// The length from which on it matters how long an array lives.
const LARGE: i64 = 4096;
/// The instruction, its table's header, and half a unit of padding rounded up.
const TABLE_OVERHEAD: usize = 8;

/// An array whose elements are stored in order before anything else uses it, so that it can be made last.
pub struct Literal {
    array: NodeId,
    length: usize,
    stores: Vec<NodeId>,
    is_valid: bool,
}

/// A primitive type's descriptor, and the class that wraps it.
const PRIMITIVES: [(Type, u8, &str); 8] = [
    (Type::Boolean, b'Z', "java/lang/Boolean"),
    (Type::Byte, b'B', "java/lang/Byte"),
    (Type::Char, b'C', "java/lang/Character"),
    (Type::Short, b'S', "java/lang/Short"),
    (Type::Int, b'I', "java/lang/Integer"),
    (Type::Long, b'J', "java/lang/Long"),
    (Type::Float, b'F', "java/lang/Float"),
    (Type::Double, b'D', "java/lang/Double"),
];

impl Selector<'_, '_> {
    pub(super) fn array_type(&self, class: u32, element: Type) -> TypeId {
        match PRIMITIVES.iter().find(|primitive| primitive.0 == element) {
            Some(primitive) => self.job.items.intern_type([b'[', primitive.1]),
            None => self.job.items.intern_array_of(TypeId(class)),
        }
    }

    pub(super) fn find_array_literals(&mut self) {
        let graph = self.graph;
        for &block in &graph.order {
            for &node in &graph[block].nodes {
                for (position, &input) in graph.inputs(node).iter().enumerate() {
                    let store = (position == 0 && matches!(graph[node].op, Op::ArrayStore(_))).then_some(node);
                    self.note_array_use(input, block, store);
                }
                if let Op::NewArray { class, element } = graph[node].op
                    && let Some(length @ 1..=MAX_FILLED) = graph.as_const(graph.input(node, 0))
                    && self.can_fill(TypeId(class), element)
                {
                    self.fact(node).literal = self.tables.literals.len() as u32;
                    self.tables.literals.push(Literal {
                        array: node,
                        length: length as usize,
                        stores: Vec::new(),
                        is_valid: true,
                    });
                }
            }
            if let [successor] = graph[block].successors[..] {
                self.phi_inputs(block, successor).for_each(|(_, input)| self.note_array_use(input, block, None));
            }
        }
        for position in 0..self.tables.literals.len() {
            let Literal { array, length, ref stores, is_valid } = self.tables.literals[position];
            let is_table = length > MAX_FILLED_CONSTANTS
                && stores.iter().all(|&store| {
                    graph[store].op == Op::ArrayStore(Type::Int) && graph.as_const(graph.input(store, 2)).is_some()
                });
            if is_valid && stores.len() == length && !is_table {
                let facts = &mut self.tables.facts;
                [array].iter().chain(&stores[..length - 1]).for_each(|node| facts[node.index()].absorbed = true);
                facts[stores[length - 1].index()].literal = position as u32;
            }
        }
    }

    fn can_fill(&self, class: TypeId, element: Type) -> bool {
        match element {
            Type::Ref if class == self.job.names.string => !self.quirks.lacks_filled_string_array,
            Type::Ref => !self.quirks.lacks_filled_object_array,
            _ => element == Type::Int,
        }
    }

    /// Notes a use of what may be a literal. `store` is the user if that stores into it.
    fn note_array_use(&mut self, array: NodeId, block: BlockId, store: Option<NodeId>) {
        let (graph, position) = (self.graph, self.fact(array).literal as usize);
        let Some(literal) = self.tables.literals.get(position).filter(|literal| literal.is_valid) else { return };
        let is_next = |&store: &NodeId| {
            graph.as_const(graph.input(store, 1)) == Some(literal.stores.len() as i64)
                && graph[block].loop_header == graph[graph[array].block].loop_header
                && self.surely_fits(array, graph.input(store, 2))
        };
        let is_complete = literal.stores.len() == literal.length;
        let store = store.filter(|_| !is_complete).filter(is_next);
        let is_after = graph.dominates(self.completion(*literal.stores.last().unwrap_or(&array)), block);
        let literal = &mut self.tables.literals[position];
        literal.is_valid = is_after && (is_complete || store.is_some());
        literal.stores.extend(store);
    }

    /// `filled-new-array` does not check its elements' classes, and below API 35 it mishandles those of a subclass.
    fn surely_fits(&self, array: NodeId, value: NodeId) -> bool {
        let Op::NewArray { class, element: Type::Ref } = self.graph[array].op else { return true };
        value != array
            && (class == self.job.names.object.0
                || self.graph.as_const(value).is_some()
                || self.declared_type(value) == Some(TypeId(class)))
    }

    pub(super) fn select_array_store(&mut self, node: NodeId, ty: Type) {
        let (graph, position) = (self.graph, self.fact(node).literal as usize);
        let Some(literal) = self.tables.literals.get(position) else {
            self.compute(Opcode::APUT.plus(access_variant(ty)), node, [2, 0, 1].map(|index| graph.input(node, index)));
            return;
        };
        let (array, elements): (_, Vec<_>) =
            (literal.array, literal.stores.iter().map(|&store| graph.input(store, 2)).collect());
        let (ty, result) = (self.declared_type(array).expect("a new array has a type"), self.var(array));
        self.source = graph.site(array).insn;
        self.call(Opcode::FILLED_NEW_ARRAY, result, &elements).index = ty.0;
    }

    pub(super) fn select_new_array(&mut self, node: NodeId, class: u32, element: Type) {
        let (length, ty) = (self.graph.input(node, 0), self.array_type(class, element));
        let operand = match self.graph.as_const(length) {
            // The interpreter keeps alive what a dead register holds. A length of its own goes into the array's register,
            // which frees the array of the last round before the next is made.
            Some(length @ LARGE..) if self.graph[self.block].loop_depth > 0 => self.private_constant(length),
            _ => self.operand(length),
        };
        let result = self.var(node);
        self.emit(Opcode::NEW_ARRAY, result, [operand]).index = ty.0;
        if let Some(length) = self.graph.as_const(length).filter(|_| element != Type::Ref) {
            self.fill_from_table(node, element, length);
        }
    }

    /// Replaces the stores of constants that directly follow a new array, if a table is shorter.
    fn fill_from_table(&mut self, array: NodeId, element: Type, length: i64) {
        let graph = self.graph;
        let constant_store = |node: NodeId| {
            let &[target, index, value] = graph.inputs(node) else { return None };
            let index = graph.as_const(index).filter(|index| (0..length).contains(index))?;
            (target == array && matches!(graph[node].op, Op::ArrayStore(_))).then_some((
                node,
                index as usize,
                graph.as_const(value)?,
            ))
        };
        let stores: Vec<_> =
            self.following().filter(|&node| graph[node].op != Op::Marker).map_while(constant_store).collect();
        let (size, kind) = (1 << element.size_shift(), if element.is_wide() { Kind::Wide } else { Kind::Narrow });
        let count = stores.iter().map(|store| store.1 + 1).max().unwrap_or(0);
        // Small indexes are often loaded anyway.
        let separately = |&(_, index, bits): &(NodeId, usize, i64)| {
            2 + 2 * usize::from(index > 7)
                + constant_size(kind, if element.is_wide() { bits } else { (bits as i32).into() })
        };
        if stores.iter().map(separately).sum::<usize>() + stores.len().min(8) / 2
            <= TABLE_OVERHEAD + (count * size).div_ceil(2)
        {
            return;
        }
        let mut bytes = vec![0; count * size];
        for (node, index, bits) in stores {
            let bits = if element == Type::Boolean { bits & 1 } else { bits };
            bytes[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            self.fact(node).absorbed = true;
        }
        let (var, position) = (self.var(array), self.lir.payloads.len());
        self.emit(Opcode::FILL_ARRAY_DATA, NONE, [var]).literal = position as i64;
        self.lir.payloads.push(Payload::Array { element_size: size as u16, bytes });
    }

    /// DEX has no such instruction, so this calls `Array.newInstance`.
    pub(super) fn select_new_multi_array(&mut self, node: NodeId, ty: TypeId) {
        let (items, names, lengths) = (self.job.items, &self.job.names, self.graph.inputs(node));
        if let [length] = *lengths {
            self.compute(Opcode::NEW_ARRAY, node, [length]).index = ty.0;
            return;
        }
        let [list, class] = [(); 2].map(|()| self.lir.add_variable(Kind::Object, Origin::Single));
        self.call(Opcode::FILLED_NEW_ARRAY, list, lengths).index = names.int_array.0;
        let element = items.descriptor(ty).get(lengths.len()..).unwrap_or_default();
        match PRIMITIVES.iter().find(|primitive| element == [primitive.1]) {
            Some(primitive) => {
                let field =
                    items.intern_field(items.intern_class(primitive.2), items.intern_string("TYPE"), names.class);
                self.emit(Opcode::SGET_OBJECT, class, []).index = field.0;
            }
            None => self.emit(Opcode::CONST_CLASS, class, []).index = items.intern_type(element).0,
        }
        let result = self.var(node);
        self.emit(Opcode::INVOKE_STATIC, result, [class, list]).index = names.new_multi_array.0;
        self.emit(Opcode::CHECK_CAST, NONE, [result]).index = ty.0;
    }
}
