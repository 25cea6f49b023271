//! Fields. The optimizer forwards loads until the next call; this adds what `final` promises, and dead stores.

use super::{Selector, access_variant};
use dexel_dexfile::Opcode;
use dexel_dexfile::model::FieldId;
use dexel_ir::{Access, NodeId, Op};

/// How many nodes after a store are searched for one that overwrites it.
const STORE_HORIZON: usize = 16;

impl Selector<'_, '_> {
    fn is_this(&self, node: NodeId) -> bool {
        self.subject.has_receiver && self.graph[node].op == Op::Parameter(0)
    }

    /// Whether it is a final field of this class or of `this`, which only one instruction of each initializer sets.
    fn is_set_once(&self, node: NodeId, field: Access) -> bool {
        let is_static = matches!(self.graph[node].op, Op::GetStatic(_) | Op::PutStatic(_));
        !field.volatile
            && !self.subject.is_debug
            && (is_static || self.subject.is_initializer && self.is_this(self.graph.input(node, 0)))
            && self.subject.fields.get(&FieldId(field.field)).is_some_and(|own| own.is_set_once())
    }

    pub(super) fn select_get(&mut self, node: NodeId, field: Access) {
        if self.is_set_once(node, field) {
            let known = self.tables.finals.get(&field.field).copied();
            if known.is_some_and(|(value, block)| self.graph.dominates(block, self.block) && self.alias(node, value)) {
                return;
            }
            // An initializer may read the field before it is set.
            if !self.subject.is_initializer {
                self.tables.finals.insert(field.field, (node, self.completion(node)));
            }
        }
        let op = match *self.graph.inputs(node) {
            [object] => self.compute(Opcode::IGET.plus(access_variant(field.ty)), node, [object]),
            _ => self.compute(Opcode::SGET.plus(access_variant(field.ty)), node, []),
        };
        op.index = field.field;
    }

    pub(super) fn select_put(&mut self, node: NodeId, field: Access) {
        let (variant, inputs) = (access_variant(field.ty), self.graph.inputs(node));
        // A narrow field keeps only some of the value's bits.
        if field.ty == field.ty.widened() && self.is_set_once(node, field) {
            self.tables.finals.insert(field.field, (inputs[inputs.len() - 1], self.completion(node)));
        }
        match *inputs {
            [object, _] if self.is_overwritten(object, field) => {}
            [object, value] => self.compute(Opcode::IPUT.plus(variant), node, [value, object]).index = field.field,
            _ => self.compute(Opcode::SPUT.plus(variant), node, [inputs[0]]).index = field.field,
        }
    }

    /// Whether the field of `this` is set again before anything can read it or throw.
    fn is_overwritten(&self, object: NodeId, field: Access) -> bool {
        let graph = self.graph;
        let is_harmless = |&later: &NodeId| match graph[later].op {
            Op::GetField(other) => !other.volatile && graph.input(later, 0) == object && other.field != field.field,
            Op::PutField(other) => !other.volatile && graph.input(later, 0) == object,
            Op::Unary(_) | Op::Binary(_) => !graph[later].may_throw,
            _ => false,
        };
        let mut stretch = self.following().take(STORE_HORIZON).take_while(is_harmless);
        !field.volatile
            && !self.subject.is_debug
            && self.is_this(object)
            && stretch.any(|later| graph[later].op == Op::PutField(field))
    }
}
