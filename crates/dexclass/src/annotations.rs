//! DEX annotations as the attributes of a class file.

use dexel_classfile::attribute::name;
use dexel_dexfile::Visibility;
use dexel_dexfile::read::{AnnotationItem, EncodedAnnotation, EncodedValue};

use crate::constants::Constants;
use crate::writer::{Table, put};
use crate::{Error, Result, malformed};

/// Annotations in this package stand for the attributes of class files.
const SYSTEM_PACKAGE: &[u8] = b"Ldalvik/annotation/";

pub(crate) fn wrong_kind() -> Error {
    malformed("a system annotation has a missing element, or one of the wrong kind")
}

pub(crate) fn array(value: Option<&EncodedValue>) -> Result<&[EncodedValue]> {
    if let Some(EncodedValue::Array(values)) = value { Ok(values) } else { Err(wrong_kind()) }
}

pub(crate) fn type_index(value: Option<&EncodedValue>) -> Result<u32> {
    if let Some(&EncodedValue::Type(ty)) = value { Ok(ty) } else { Err(wrong_kind()) }
}

pub(crate) fn flags(value: Option<&EncodedValue>) -> Result<u16> {
    if let Some(&EncodedValue::Int(flags)) = value { Ok(flags as u16) } else { Err(wrong_kind()) }
}

/// The value of an annotation that has only one. Tools differ in what they call it.
pub(crate) fn sole_value(annotation: &EncodedAnnotation) -> Option<&EncodedValue> {
    annotation.elements.first().map(|(_, value)| value)
}

/// Whether the Java language has such a value.
fn is_expressible(value: &EncodedValue) -> bool {
    use EncodedValue::*;
    match value {
        Null | Field(_) | Method(_) | MethodType(_) | MethodHandle(_) => false,
        Array(values) => values.iter().all(is_expressible),
        _ => true,
    }
}

impl Constants<'_> {
    /// The system annotation with this simple name.
    pub fn system<'i>(&self, items: &'i [AnnotationItem], name: &str) -> Option<&'i EncodedAnnotation> {
        let is_named = |descriptor: &[u8]| {
            descriptor.strip_prefix(SYSTEM_PACKAGE).and_then(|rest| rest.strip_suffix(b";")) == Some(name.as_bytes())
        };
        let mut hidden =
            items.iter().filter(|item| item.visibility != Visibility::Runtime).map(|item| &item.annotation);
        hidden.find(|annotation| self.dex.type_descriptor(annotation.ty).is_ok_and(is_named))
    }

    pub fn element<'i>(&self, annotation: &'i EncodedAnnotation, name: &str) -> Option<&'i EncodedValue> {
        let mut elements = annotation.elements.iter();
        elements.find(|(key, _)| self.dex.string(*key) == Ok(name.as_bytes())).map(|(_, value)| value)
    }

    /// Zero for null.
    pub fn optional_text(&mut self, value: Option<&EncodedValue>) -> Result<u16> {
        match value {
            Some(&EncodedValue::String(string)) => self.text(string),
            Some(EncodedValue::Null) => Ok(0),
            _ => Err(wrong_kind()),
        }
    }

    /// The attributes that a class, a field and a method have in common.
    pub fn common_attributes(&mut self, items: &[AnnotationItem]) -> Result<Table> {
        let mut attributes = Table::default();
        if let Some(signature) = self.system(items, "Signature") {
            self.add_signature(&mut attributes, signature)?;
        }
        let visible = self.visible_annotations(items)?;
        if !visible.is_empty() {
            self.add_attribute(&mut attributes, name::RUNTIME_VISIBLE_ANNOTATIONS, &visible.to_bytes())?;
        }
        Ok(attributes)
    }

    pub fn add_signature(&mut self, attributes: &mut Table, signature: &EncodedAnnotation) -> Result<()> {
        let mut text = Vec::new();
        for piece in array(sole_value(signature))? {
            let &EncodedValue::String(piece) = piece else { return Err(wrong_kind()) };
            text.extend_from_slice(self.dex.string(piece)?);
            if text.len() > u16::MAX.into() {
                break;
            }
        }
        let text = self.pool.text(&text)?;
        self.add_attribute(attributes, name::SIGNATURE, &text.to_be_bytes())
    }

    /// Adds an attribute that lists classes, if there is the system annotation that stands for it.
    pub fn add_class_list(
        &mut self,
        attributes: &mut Table,
        items: &[AnnotationItem],
        (annotation, attribute): (&str, &'static [u8]),
    ) -> Result<()> {
        let Some(list) = self.system(items, annotation) else { return Ok(()) };
        let classes = Table::of_indexes(array(sole_value(list))?.iter().map(|ty| self.class(type_index(Some(ty))?)))?;
        self.add_attribute(attributes, attribute, &classes.to_bytes())
    }

    pub fn method_attributes(
        &mut self,
        items: &[AnnotationItem],
        parameters: &[Vec<AnnotationItem>],
        default: Option<&EncodedValue>,
    ) -> Result<Table> {
        let mut attributes = self.common_attributes(items)?;
        self.add_class_list(&mut attributes, items, ("Throws", name::EXCEPTIONS))?;
        if let Some(declared) = self.system(items, "MethodParameters") {
            let (names, access) =
                (array(self.element(declared, "names"))?, array(self.element(declared, "accessFlags"))?);
            let mut content = vec![parameter_count(names.len())?];
            for (position, name) in names.iter().enumerate() {
                put(&mut content, &[self.optional_text(Some(name))?, flags(access.get(position))?]);
            }
            self.add_attribute(&mut attributes, name::METHOD_PARAMETERS, &content)?;
        }
        if parameters.iter().flatten().any(|item| item.visibility == Visibility::Runtime) {
            let mut content = vec![parameter_count(parameters.len())?];
            for items in parameters {
                self.visible_annotations(items)?.write(&mut content);
            }
            self.add_attribute(&mut attributes, name::RUNTIME_VISIBLE_PARAMETER_ANNOTATIONS, &content)?;
        }
        if let Some(default) = default.filter(|value| is_expressible(value)) {
            let mut content = Vec::new();
            self.write_value(default, &mut content)?;
            self.add_attribute(&mut attributes, name::ANNOTATION_DEFAULT, &content)?;
        }
        Ok(attributes)
    }

    fn visible_annotations(&mut self, items: &[AnnotationItem]) -> Result<Table> {
        let mut table = Table::default();
        for item in items.iter().filter(|item| item.visibility == Visibility::Runtime) {
            self.write_annotation(&item.annotation, table.add(&[])?)?;
        }
        Ok(table)
    }

    pub fn write_annotation(&mut self, annotation: &EncodedAnnotation, out: &mut Vec<u8>) -> Result<()> {
        let mut elements = Table::default();
        for (name, value) in annotation.elements.iter().filter(|(_, value)| is_expressible(value)) {
            let name = self.text(*name)?;
            self.write_value(value, elements.add(&[name])?)?;
        }
        put(out, &[self.type_descriptor(annotation.ty)?]);
        elements.write(out);
        Ok(())
    }

    fn write_value(&mut self, value: &EncodedValue, out: &mut Vec<u8>) -> Result<()> {
        use EncodedValue::*;
        out.push(match value {
            Boolean(_) => b'Z',
            Byte(_) => b'B',
            Short(_) => b'S',
            Char(_) => b'C',
            Long(_) => b'J',
            Float(_) => b'F',
            Double(_) => b'D',
            String(_) => b's',
            Type(_) => b'c',
            Enum(_) => b'e',
            Annotation(_) => b'@',
            Array(_) => b'[',
            _ => b'I',
        });
        match value {
            &String(string) => put(out, &[self.text(string)?]),
            &Type(ty) => put(out, &[self.type_descriptor(ty)?]),
            &Enum(field) => {
                let field = self.dex.field(field)?;
                put(out, &[self.type_descriptor(field.class)?, self.text(field.name)?]);
            }
            Annotation(nested) => self.write_annotation(nested, out)?,
            Array(values) => {
                let mut table = Table::default();
                values.iter().try_for_each(|value| self.write_value(value, table.add(&[])?))?;
                table.write(out);
            }
            number => put(out, &[self.loadable(number)?]),
        }
        Ok(())
    }
}

fn parameter_count(count: usize) -> Result<u8> {
    u8::try_from(count).or(Err(malformed("annotations describe more than 255 parameters")))
}
