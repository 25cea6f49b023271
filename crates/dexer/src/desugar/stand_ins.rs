//! Renames the library classes that the language needs and devices lack, wherever a class mentions them.

use super::metadata::RECORD_LEVEL;
use super::shared_classes::{MATCH_EXCEPTION, RECORD, SharedClass};
use super::{Rewriter, is_in_program};
use dexel_bytecode::{CATCH_ANY, CodeBuf, PoolKind};
use dexel_classfile::mutf8;
use dexel_dexfile::model::*;

/// Java 14. Older class files are not searched.
pub const FIRST_CLASS_VERSION: u16 = 58;

pub struct StandIn {
    /// The descriptor of the library's class.
    pub original: &'static str,
    /// The first API level that has it.
    pub level: u32,
    class: &'static SharedClass,
}

pub static STAND_INS: [StandIn; 2] = [
    StandIn { original: "Ljava/lang/Record;", level: RECORD_LEVEL, class: &RECORD },
    StandIn { original: "Ljava/lang/MatchException;", level: u32::MAX, class: &MATCH_EXCEPTION },
];

impl Rewriter<'_, '_> {
    pub(super) fn use_stand_ins(&mut self, class: &mut Class<CodeBuf>) {
        class.superclass = class.superclass.map(|ty| self.renamed_type(ty));
        self.rename_in_annotations(&mut class.annotations);
        for field in &mut class.fields {
            field.id = self.renamed_field(field.id);
            self.rename_in_annotations(&mut field.annotations);
        }
        class.methods.iter_mut().for_each(|method| self.rename_in_method(method));
    }

    pub(super) fn rename_in_method(&mut self, method: &mut Method<CodeBuf>) {
        method.id = self.renamed_method(method.id);
        self.rename_in_annotations(&mut method.annotations);
        let Some(code) = &mut method.code else { return };
        for insn in &mut code.insns {
            insn.c = match insn.pool_kind() {
                Some(PoolKind::Class) => self.renamed_type(TypeId(insn.c)).0,
                Some(PoolKind::Field) => self.renamed_field(FieldId(insn.c)).0,
                Some(PoolKind::Method) => self.renamed_method(MethodId(insn.c)).0,
                Some(PoolKind::MethodType) => self.renamed_proto(ProtoId(insn.c)).0,
                _ => continue,
            };
        }
        for handler in code.handlers.iter_mut().filter(|handler| handler.class != CATCH_ANY) {
            handler.class = self.renamed_type(TypeId(handler.class)).0;
        }
        for local in &mut code.locals {
            local.descriptor = self.renamed_type(TypeId(local.descriptor)).0;
            local.signature = local.signature.map(|signature| self.renamed_signature(StringId(signature)).0);
        }
    }

    fn renamed_signature(&mut self, mut signature: StringId) -> StringId {
        let items = self.items;
        for stand_in in &self.common.stand_ins {
            let text = mutf8::to_string(items.string(signature));
            if text.contains(stand_in.original) {
                let class = self.renamed_type(items.intern_type(stand_in.original));
                let renamed = text.replace(stand_in.original, &mutf8::to_string(items.descriptor(class)));
                signature = items.intern_string(mutf8::from_str(&renamed));
            }
        }
        signature
    }

    fn rename_in_annotations(&mut self, annotations: &mut [Annotation]) {
        for annotation in annotations {
            let is_signature = annotation.ty == self.job.names.signature;
            annotation.elements.iter_mut().for_each(|(_, value)| self.rename_in_value(value, is_signature));
        }
    }

    /// A generic signature is an array of strings, with one for each plain class name.
    fn rename_in_value(&mut self, value: &mut Value, is_signature: bool) {
        match value {
            Value::Type(ty) => *ty = self.renamed_type(*ty),
            Value::String(piece) if is_signature => piece.0 = self.renamed_type(TypeId(piece.0)).0,
            Value::Method(method) => *method = self.renamed_method(*method),
            Value::Array(values) => values.iter_mut().for_each(|value| self.rename_in_value(value, is_signature)),
            Value::Annotation(inner) => self.rename_in_annotations(std::slice::from_mut(inner)),
            _ => {}
        }
    }

    fn renamed_type(&mut self, ty: TypeId) -> TypeId {
        let (items, descriptor) = (self.items, self.items.descriptor(ty));
        let (dimensions, element) = descriptor.split_at(descriptor.iter().take_while(|&&byte| byte == b'[').count());
        let Some(stand_in) = self.common.stand_ins.iter().find(|stand_in| stand_in.original.as_bytes() == element)
        else {
            return ty;
        };
        if is_in_program(self.job, items.intern_type(element)) {
            return ty;
        }
        let class = self.share(stand_in.class);
        items.intern_type([dimensions, items.descriptor(class)].concat())
    }

    fn renamed_proto(&mut self, id: ProtoId) -> ProtoId {
        let (items, proto) = (self.items, self.items.proto(id));
        if proto.parameters.iter().chain([&proto.return_type]).all(|&ty| self.renamed_type(ty) == ty) {
            return id;
        }
        items.intern_proto(
            self.renamed_type(proto.return_type),
            proto.parameters.iter().map(|&ty| self.renamed_type(ty)),
        )
    }

    fn renamed_field(&mut self, id: FieldId) -> FieldId {
        let old = self.items.field(id);
        let ty = self.renamed_type(old.ty);
        if ty == old.ty { id } else { self.items.intern_field(old.class, old.name, ty) }
    }

    fn renamed_method(&mut self, id: MethodId) -> MethodId {
        let old = self.items.method(id);
        let (class, proto) = (self.renamed_type(old.class), self.renamed_proto(old.proto));
        if (class, proto) == (old.class, old.proto) { id } else { self.items.intern_method(class, old.name, proto) }
    }
}
