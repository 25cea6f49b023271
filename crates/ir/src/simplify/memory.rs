//! Forwards stores and earlier loads to loads, and folds loads from constants.

use dexel_bytecode::Type;

use super::{Fact, Simplifier};
use crate::graph::Span;
use crate::{Binary, ClassWord, Constant, NodeId, Op};

/// Beyond this, the oldest value is forgotten: keeping it in a register would hardly pay.
const REMEMBERED: usize = 24;

/// A set of kinds of location: one bit for each type of array element, and the rest shared among fields.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Effects(u64);

impl Effects {
    pub const NONE: Effects = Effects(0);
    pub const ALL: Effects = Effects(u64::MAX);
    const ELEMENT_BITS: u32 = Type::ALL.len() as u32;
    const ELEMENTS: Effects = Effects((1 << Self::ELEMENT_BITS) - 1);

    fn field(field: u32) -> Effects {
        let hash = field.wrapping_mul(0x9e37_79b9) >> 16;
        Effects(1 << (Self::ELEMENT_BITS + hash % (u64::BITS - Self::ELEMENT_BITS)))
    }

    /// One instruction serves both byte and boolean arrays.
    fn element(ty: Type) -> Effects {
        Effects(1 << if ty == Type::Boolean { Type::Byte } else { ty } as u32)
    }

    /// What an operation may change, or must not be passed by a later read of.
    pub fn written_by(op: Op) -> Effects {
        match op {
            Op::GetField(access) | Op::GetStatic(access) | Op::PutField(access) | Op::PutStatic(access)
                if access.volatile =>
            {
                Effects::ALL
            }
            Op::PutField(access) | Op::PutStatic(access) => Effects::field(access.field),
            Op::ArrayStore(element) | Op::FillArray { element, .. } => Effects::element(element),
            Op::Leaf(routine) if routine.writes_arrays() => Effects::ELEMENTS,
            Op::VectorLoop(_) => Effects::ELEMENTS,
            Op::Call { .. } | Op::Initialize(_) | Op::MonitorEnter | Op::MonitorExit => Effects::ALL,
            Op::RawStore { .. } | Op::Atomic { .. } | Op::Fence { .. } => Effects::ALL,
            _ => Effects::NONE,
        }
    }

    /// What the result of a load depends on.
    pub fn read_by(op: Op) -> Effects {
        match op {
            Op::GetField(access) | Op::GetStatic(access) => Effects::field(access.field),
            Op::ArrayLoad(element) => Effects::element(element),
            _ => Effects::ALL,
        }
    }

    pub fn overlaps(self, other: Effects) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Effects) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Location {
    /// `NONE` for a static field.
    object: NodeId,
    /// A field's id, or the node of an index.
    key: u32,
    /// The one bit of its [`Effects`].
    kind: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Content {
    location: Location,
    value: NodeId,
}

/// The known contents of memory: now, and as saved at the ends of blocks.
#[derive(Default)]
pub(super) struct Memory {
    now: Vec<Content>,
    saved: Vec<Content>,
    /// A saved run that equals `now`.
    same_as: Option<Span>,
}

impl Memory {
    pub fn clear(&mut self) {
        self.saved.clear();
        self.restore(Span::default());
    }

    pub fn save(&mut self) -> Span {
        *self.same_as.get_or_insert_with(|| Span::append(&mut self.saved, self.now.iter().copied()))
    }

    pub fn restore(&mut self, span: Span) {
        if self.same_as != Some(span) {
            self.now.clear();
            self.now.extend_from_slice(&self.saved[span.range()]);
            self.same_as = Some(span);
        }
    }

    /// Keeps what all the saved runs agree on.
    pub fn merge(&mut self, mut spans: impl Iterator<Item = Span>) {
        self.restore(spans.next().unwrap_or_default());
        for span in spans {
            if self.same_as != Some(span) {
                let other = &self.saved[span.range()];
                self.now.retain(|content| other.contains(content));
                self.same_as = None;
            }
        }
    }

    pub fn kill(&mut self, effects: Effects) {
        if effects != Effects::NONE && !self.now.is_empty() {
            self.now.retain(|content| effects.0 >> content.location.kind & 1 == 0);
            self.same_as = None;
        }
    }

    fn get(&self, location: Location) -> Option<NodeId> {
        self.now.iter().rev().find(|content| content.location == location).map(|content| content.value)
    }

    fn set(&mut self, location: Location, value: NodeId) {
        if self.now.len() == REMEMBERED {
            self.now.remove(0);
        }
        self.now.push(Content { location, value });
        self.same_as = None;
    }
}

/// Where a plain load or store goes, and the type that is kept there.
fn location(op: Op, inputs: &[NodeId]) -> Option<(Location, Type)> {
    let (object, key, ty, kind) = match op {
        Op::GetField(access) | Op::PutField(access) if !access.volatile => {
            (inputs[0], access.field, access.ty, Effects::field(access.field))
        }
        Op::GetStatic(access) | Op::PutStatic(access) if !access.volatile => {
            (NodeId::NONE, access.field, access.ty, Effects::field(access.field))
        }
        Op::ArrayLoad(ty) | Op::ArrayStore(ty) => (inputs[0], inputs[1].0, ty, Effects::element(ty)),
        _ => return None,
    };
    Some((Location { object, key, kind: kind.0.trailing_zeros() as u8 }, ty))
}

fn is_store(op: Op) -> bool {
    matches!(op, Op::PutField(_) | Op::PutStatic(_) | Op::ArrayStore(_))
}

impl Simplifier<'_> {
    /// Whether two different nodes are sure to be different objects.
    pub(super) fn are_distinct(&self, a: NodeId, b: NodeId) -> bool {
        let is_new = |node: NodeId| matches!(self.graph[node].op, Op::New(_) | Op::NewArray { .. } | Op::NewArrayOf);
        let is_constant = |node: NodeId| matches!(self.graph[node].op, Op::Object(_));
        let is_old = |node: NodeId| is_constant(node) || matches!(self.graph[node].op, Op::Parameter(_));
        (is_new(a) && (is_new(b) || is_old(b))) || (is_new(b) && is_old(a)) || (is_constant(a) && is_constant(b))
    }

    fn may_alias(&self, a: Location, b: Location) -> bool {
        let base_and_offset = |index: NodeId| match self.graph.as_const(index) {
            Some(constant) => (NodeId::NONE, constant),
            None => self.as_literal(index, Binary::Add).unwrap_or((index, 0)),
        };
        let keys_differ = a.key != b.key
            && (u32::from(a.kind) >= Effects::ELEMENT_BITS
                || base_and_offset(NodeId(a.key)).0 == base_and_offset(NodeId(b.key)).0
                    && base_and_offset(NodeId(a.key)).1 != base_and_offset(NodeId(b.key)).1);
        // Two pool entries that the dexer cannot resolve are volatile, so different ids are different fields.
        !keys_differ && (a.object == b.object || !self.are_distinct(a.object, b.object))
    }

    pub(super) fn fold_access(&mut self, op: Op, ty: Type, inputs: &[NodeId]) -> Option<NodeId> {
        if let Some(&first) = inputs.first()
            && let Some(folded) = self.fold_known_object(op, ty, first, inputs)
        {
            return Some(folded);
        }
        let (location, kept_as) = location(op, inputs)?;
        let value = self.known.memory.get(location)?;
        if is_store(op) {
            // An array store in dexer mode also checks the value's class.
            return (self.jit && inputs.last() == Some(&value)).then_some(NodeId::NONE);
        }
        match kept_as {
            _ if self.graph[value].ty != ty => None,
            _ if kept_as == ty || self.fact(value).fits(Fact::of(kept_as)) => Some(value),
            Type::Boolean => None,
            _ => self.jit.then(|| self.narrow(value, kept_as)),
        }
    }

    /// Reads from a constant, or from an object whose making is in sight.
    fn fold_known_object(&mut self, op: Op, ty: Type, first: NodeId, inputs: &[NodeId]) -> Option<NodeId> {
        let environment = self.environment;
        let constant = match (op, self.graph[first].op) {
            (Op::GetField(access), Op::Object(object)) => environment.field_value(object, &access)?,
            (Op::GetField(_), Op::Box { ty: boxed, .. }) if boxed.widened() == ty => {
                return Some(self.graph.input(first, 0));
            }
            (Op::ArrayLoad(_), Op::Object(array)) => {
                environment.element_value(array, self.graph.as_const(inputs[1])? as u32)?
            }
            (Op::ArrayLength, Op::Object(array)) => Constant::Bits(environment.array_length(array)?.into()),
            (Op::ArrayLength, Op::NewArray { .. } | Op::NewArrayOf) => {
                let length = *self.graph.inputs(first).last()?;
                self.refine(length, Fact::LENGTH);
                return Some(length);
            }
            (Op::ClassOf, Op::NewArrayOf) => return Some(self.graph.input(first, 0)),
            (Op::ClassOf, _) => {
                let fact = self.fact(first);
                return fact.exact.then(|| self.class(fact.class));
            }
            (Op::MirrorClass, _) => return self.mirrored_class(first),
            (Op::ClassWord(word), Op::Class(class)) => match environment.class_word(class, word)? {
                Constant::Bits(class @ 1..) if word != ClassWord::Access => return Some(self.class(class as u32)),
                constant => constant,
            },
            _ => return None,
        };
        Some(self.constant(ty, constant))
    }

    pub(super) fn record_access(&mut self, node: NodeId) {
        let op = self.graph[node].op;
        let Some((location, _)) = location(op, self.graph.inputs(node)).filter(|_| self.forwards_memory) else {
            // In dexer mode these may run a class's initializer or a bootstrap method.
            let links = !self.jit && matches!(op, Op::New(_) | Op::Pool(crate::PoolKind::Dynamic, _));
            return self.known.memory.kill(if links { Effects::ALL } else { Effects::written_by(op) });
        };
        if !is_store(op) {
            return self.known.memory.set(location, node);
        }
        let mut contents = std::mem::take(&mut self.known.memory.now);
        contents.retain(|old| old.location.kind != location.kind || !self.may_alias(old.location, location));
        self.known.memory.now = contents;
        let value = self.graph.input(node, self.graph.inputs(node).len() - 1);
        self.known.memory.set(location, value);
        if let Op::PutField(access) = op
            && access.immutable
        {
            self.remember_final(location.object, access, value);
        }
    }

    /// The value stored in a final field outlives calls and loops, so it is numbered as the result of a load.
    fn remember_final(&mut self, object: NodeId, access: crate::Access, value: NodeId) {
        let (op, ty) = (Op::GetField(access), access.ty.widened());
        if self.jit && self.fact(value).fits(Fact::of(access.ty)) {
            let load = self.graph.add_node(self.block, op, ty, &[object], self.site);
            self.number(load, value);
        }
    }
}
