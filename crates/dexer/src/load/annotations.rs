//! Annotations, and the attributes that DEX stores as annotations.

use super::Pool;
use crate::names::Names;
use crate::{Error, Result};
use dexel_classfile::annotation::{self as file, ElementValue};
use dexel_classfile::attribute::name;
use dexel_classfile::{Attribute, mutf8};
use dexel_dexfile::model::*;
use dexel_dexfile::{Visibility, access};
use smallvec::SmallVec;

pub fn system(ty: TypeId, elements: impl Into<Vec<(StringId, Value)>>) -> Annotation {
    Annotation { visibility: Visibility::System, ty, elements: elements.into() }
}

pub fn type_array(types: impl IntoIterator<Item = TypeId>) -> Value {
    Value::Array(types.into_iter().map(Value::Type).collect())
}

/// Cuts a generic signature before and after each class name, so that the pieces are shared with other strings.
fn signature_pieces(items: &Items, mut rest: &[u8]) -> Value {
    let mut pieces = SmallVec::<[Value; 16]>::new();
    while let Some(&first) = rest.first() {
        let length = match first {
            b'L' => rest.iter().position(|&byte| matches!(byte, b';' | b'<')).map(|end| end + 1),
            _ => rest.iter().position(|&byte| byte == b'L'),
        };
        let (piece, after) = rest.split_at(length.unwrap_or(rest.len()));
        pieces.push(Value::String(items.intern_string(piece)));
        rest = after;
    }
    Value::Array(pieces.into_boxed_slice())
}

impl Pool<'_> {
    /// Reads an attribute that a class, a field, a method or a record component may have.
    pub fn common_attribute(
        &mut self,
        names: &Names,
        attribute: Attribute<'_>,
        flags: &mut u32,
        out: &mut Vec<Annotation>,
    ) -> Result<()> {
        match attribute.name(self.raw) {
            name::SIGNATURE => {
                out.push(system(
                    names.signature,
                    [(names.value, signature_pieces(self.items, self.raw.utf8(attribute.index())))],
                ));
            }
            name::RUNTIME_VISIBLE_ANNOTATIONS => self.annotations(attribute.annotations(), Visibility::Runtime, out)?,
            name::RUNTIME_INVISIBLE_ANNOTATIONS => self.annotations(attribute.annotations(), Visibility::Build, out)?,
            name::SYNTHETIC => *flags |= access::SYNTHETIC,
            _ => {}
        }
        Ok(())
    }

    fn annotations<'f>(
        &mut self,
        list: impl Iterator<Item = file::Annotation<'f>>,
        visibility: Visibility,
        out: &mut Vec<Annotation>,
    ) -> Result<()> {
        for annotation in list {
            out.push(self.annotation(annotation, visibility)?);
        }
        Ok(())
    }

    pub fn parameter_annotations(
        &mut self,
        attribute: Attribute<'_>,
        visibility: Visibility,
        out: &mut Vec<Vec<Annotation>>,
    ) -> Result<()> {
        let lists = attribute.parameter_annotations();
        out.resize_with(out.len().max(lists.len()), Vec::new);
        lists.zip(out).try_for_each(|(list, out)| self.annotations(list, visibility, out))
    }

    fn annotation(&mut self, annotation: file::Annotation<'_>, visibility: Visibility) -> Result<Annotation> {
        let ty = self.checked_type(annotation.type_index)?;
        let elements =
            annotation.elements.map(|element| Ok((self.string(element.name_index), self.element(element.value)?)));
        Ok(Annotation { visibility, ty, elements: elements.collect::<Result<_>>()? })
    }

    /// The format check does not look inside annotations.
    fn checked_type(&mut self, index: u16) -> Result<TypeId> {
        match self.raw.utf8(index) {
            text if text == b"V" || is_field_descriptor(text) => Ok(self.descriptor(index)),
            text => {
                Err(Error::new(format_args!("an annotation names the malformed type `{}`", mutf8::to_string(text))))
            }
        }
    }

    pub fn element(&mut self, value: ElementValue<'_>) -> Result<Value> {
        Ok(match value {
            ElementValue::Primitive { tag, index } => self.primitive(index, tag)?,
            ElementValue::String(index) => Value::String(self.string(index)),
            ElementValue::Enum { type_index, name_index } => {
                let ty = self.checked_type(type_index)?;
                Value::Enum(self.items.intern_field(ty, self.string(name_index), ty))
            }
            ElementValue::Class(index) => Value::Type(self.checked_type(index)?),
            ElementValue::Annotation(nested) => {
                Value::Annotation(Box::new(self.annotation(nested, Visibility::Build)?))
            }
            ElementValue::Array(values) => {
                Value::Array(values.map(|value| self.element(value)).collect::<Result<_>>()?)
            }
            ElementValue::Invalid => return Err(Error::new("an annotation is damaged, or nested more than 256 deep")),
        })
    }

    fn optional_name(&mut self, index: u16) -> Value {
        if index == 0 { Value::Null } else { Value::String(self.string(index)) }
    }

    pub fn method_parameters(&mut self, names: &Names, attribute: Attribute<'_>) -> Annotation {
        let parameters = attribute.method_parameters();
        let flags = Value::Array(parameters.map(|parameter| Value::Int(parameter.access.into())).collect());
        let given = Value::Array(parameters.map(|parameter| self.optional_name(parameter.name_index)).collect());
        system(names.method_parameters, [(names.access_flags, flags), (names.names, given)])
    }

    /// From a class's `InnerClasses` and `EnclosingMethod`. An inner class that names no outer one becomes top-level.
    pub fn nesting(
        &mut self,
        names: &Names,
        this: TypeId,
        inner_classes: Attribute<'_>,
        enclosing: Option<Attribute<'_>>,
        out: &mut Vec<Annotation>,
    ) -> Result<()> {
        let own_name = self.items.class_name(this);
        let mut members = Vec::new();
        for entry in inner_classes.inner_classes() {
            if self.raw.class_name(entry.inner_class) != own_name {
                if entry.name_index != 0 && self.raw.class_name(entry.outer_class) == own_name {
                    members.push(self.class(entry.inner_class));
                }
                continue;
            }
            let (ty, outer) = match enclosing.map(|attribute| attribute.enclosing_method()) {
                Some(place) if place.method != 0 => {
                    let (name, descriptor) = self.raw.name_and_type_indexes(place.method);
                    let method =
                        self.items.intern_method(self.class(place.class), self.string(name), self.proto(descriptor)?);
                    (names.enclosing_method, Value::Method(method))
                }
                Some(place) => (names.enclosing_class, Value::Type(self.class(place.class))),
                None if entry.outer_class != 0 => (names.enclosing_class, Value::Type(self.class(entry.outer_class))),
                None => continue,
            };
            out.push(system(ty, [(names.value, outer)]));
            let flags = Value::Int(i32::from(entry.access & !dexel_classfile::access::SUPER));
            out.push(system(
                names.inner_class,
                [(names.access_flags, flags), (names.name, self.optional_name(entry.name_index))],
            ));
        }
        if !members.is_empty() {
            out.push(system(names.member_classes, [(names.value, type_array(members))]));
        }
        Ok(())
    }
}
