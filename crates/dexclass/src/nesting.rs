//! The attributes that only a class has: where it is nested, its nest, its permitted subclasses and its components.

use dexel_classfile::attribute::name;
use dexel_classfile::{access, descriptor};
use dexel_dexfile::read::{AnnotationItem, ClassDef, EncodedAnnotation, EncodedValue};

use crate::Result;
use crate::annotations::{array, flags, sole_value, type_index, wrong_kind};
use crate::constants::Constants;
use crate::writer::{Table, put};

/// How `dalvik.annotation.Record` marks a component's annotation that reflection shows.
const RUNTIME_VISIBILITY: EncodedValue = EncodedValue::Byte(1);

impl Constants<'_> {
    pub fn class_attributes(&mut self, class: &ClassDef<'_>, items: &[AnnotationItem]) -> Result<Table> {
        let mut attributes = self.common_attributes(items)?;
        if let Some(file) = class.source_file {
            let file = self.text(file)?;
            self.add_attribute(&mut attributes, name::SOURCE_FILE, &file.to_be_bytes())?;
        }
        self.add_inner_classes(&mut attributes, class.ty, items)?;
        if let Some(host) = self.system(items, "NestHost") {
            let host = self.class(type_index(sole_value(host))?)?;
            self.add_attribute(&mut attributes, name::NEST_HOST, &host.to_be_bytes())?;
        }
        self.add_class_list(&mut attributes, items, ("NestMembers", name::NEST_MEMBERS))?;
        self.add_class_list(&mut attributes, items, ("PermittedSubclasses", name::PERMITTED_SUBCLASSES))?;
        if let Some(record) = self.system(items, "Record") {
            let components = self.components(record)?;
            self.add_attribute(&mut attributes, name::RECORD, &components.to_bytes())?;
        }
        Ok(attributes)
    }

    fn add_inner_classes(&mut self, attributes: &mut Table, ty: u32, items: &[AnnotationItem]) -> Result<()> {
        let (this, mut rows) = (self.class(ty)?, Table::default());
        if let Some(inner) = self.system(items, "InnerClass") {
            let simple_name = self.element(inner, "name");
            let mut outer = 0;
            match self.enclosure(items)? {
                Some((class, 0)) if self.is_member(ty, class, simple_name)? => outer = self.class(class)?,
                Some((class, method)) => {
                    let mut content = Vec::new();
                    put(&mut content, &[self.class(class)?, method]);
                    self.add_attribute(attributes, name::ENCLOSING_METHOD, &content)?;
                }
                None => {}
            }
            let mut access = flags(self.element(inner, "accessFlags"))? & !access::SUPER;
            if access & access::INTERFACE != 0 {
                access |= access::ABSTRACT;
            }
            rows.add(&[this, outer, self.optional_text(simple_name)?, access])?;
        }
        if let Some(members) = self.system(items, "MemberClasses") {
            // Reflection takes a member's name and flags from its own file.
            for member in array(sole_value(members))? {
                rows.add(&[self.class(type_index(Some(member))?)?, this, 0, 0])?;
            }
        }
        if rows.is_empty() { Ok(()) } else { self.add_attribute(attributes, name::INNER_CLASSES, &rows.to_bytes()) }
    }

    /// The type index of the enclosing class, and the constant of the enclosing method or zero.
    fn enclosure(&mut self, items: &[AnnotationItem]) -> Result<Option<(u32, u16)>> {
        if let Some(place) = self.system(items, "EnclosingMethod") {
            let Some(&EncodedValue::Method(method)) = sole_value(place) else { return Err(wrong_kind()) };
            let method = self.dex.method(method)?;
            let descriptor = self.method_descriptor(method.proto)?;
            return Ok(Some((method.class, self.name_and_type(method.name, descriptor)?)));
        }
        self.system(items, "EnclosingClass").map(|place| Ok((type_index(sole_value(place))?, 0))).transpose()
    }

    /// DEX describes a member just as it does a class that is local to an initializer. Only that has a number in its
    /// binary name (JLS 13.1).
    fn is_member(&self, ty: u32, outer: u32, simple_name: Option<&EncodedValue>) -> Result<bool> {
        let Some(&EncodedValue::String(simple_name)) = simple_name else { return Ok(false) };
        let name_of = |ty| self.dex.type_descriptor(ty).map(|it| descriptor::class_name(it).unwrap_or_default());
        let simple_name = self.dex.string(simple_name)?;
        let infix = name_of(ty)?.strip_prefix(name_of(outer)?).and_then(|rest| rest.strip_suffix(simple_name));
        Ok(!matches!(infix, Some([b'$', b'0'..=b'9', ..])))
    }

    fn components(&mut self, record: &EncodedAnnotation) -> Result<Table> {
        let column = |name| array(self.element(record, name));
        let (names, types) = (column("componentNames")?, column("componentTypes")?);
        let [signatures, annotations, visibilities] =
            ["componentSignatures", "componentAnnotations", "componentAnnotationVisibilities"]
                .map(|name| column(name).unwrap_or_default());
        let mut components = Table::default();
        for (position, name) in names.iter().enumerate() {
            let mut attributes = Table::default();
            if let Some(EncodedValue::Annotation(signature)) = signatures.get(position) {
                self.add_signature(&mut attributes, signature)?;
            }
            let [own, visibilities] =
                [annotations, visibilities].map(|all| array(all.get(position)).unwrap_or_default());
            let mut visible = Table::default();
            for (annotation, _) in own.iter().zip(visibilities).filter(|(_, it)| **it == RUNTIME_VISIBILITY) {
                let EncodedValue::Annotation(annotation) = annotation else { return Err(wrong_kind()) };
                self.write_annotation(annotation, visible.add(&[])?)?;
            }
            if !visible.is_empty() {
                self.add_attribute(&mut attributes, name::RUNTIME_VISIBLE_ANNOTATIONS, &visible.to_bytes())?;
            }
            let head = [self.optional_text(Some(name))?, self.type_descriptor(type_index(types.get(position))?)?];
            attributes.write(components.add(&head)?);
        }
        Ok(components)
    }
}
