//! Static fields. A final one of the method's own class is read once, or not at all after the store that sets it.

use super::{Selector, access_variant};
use dexel_bytecode::Type;
use dexel_dexfile::Opcode;
use dexel_dexfile::model::FieldId;
use dexel_ir::{Access, NodeId};

impl Selector<'_, '_> {
    fn is_set_once(&self, field: Access) -> bool {
        field.ty == Type::Ref
            && !field.volatile
            && self.subject.fields.get(&FieldId(field.field)).is_some_and(|own| own.is_set_once())
    }

    pub(super) fn select_get_static(&mut self, node: NodeId, field: Access) {
        if self.is_set_once(field) {
            let known = self
                .tables
                .statics
                .get(&field.field)
                .copied()
                .filter(|known| self.graph.dominates(known.1, self.block));
            if known.is_some_and(|known| self.alias(node, known.0)) {
                return;
            }
            if !self.subject.is_class_initializer {
                self.tables.statics.insert(field.field, (node, self.completion(node)));
            }
        }
        self.compute(Opcode::SGET.plus(access_variant(field.ty)), node, []).index = field.field;
    }

    pub(super) fn select_put_static(&mut self, node: NodeId, field: Access) {
        let value = self.graph.input(node, 0);
        if self.is_set_once(field) {
            self.tables.statics.insert(field.field, (value, self.completion(node)));
        }
        self.compute(Opcode::SPUT.plus(access_variant(field.ty)), node, [value]).index = field.field;
    }
}
