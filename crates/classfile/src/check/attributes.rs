//! Attributes. One that is unknown, out of place or too new for its file is ignored.

use super::{Checked, Checker, Extent, duplicate, require, since};
use crate::attribute::{BootstrapMethod, EnclosingMethod, InnerClass, MethodParameter, RecordComponent, name};
use crate::{Attribute, Attributes, CodeAttribute, Entry, Table, access, tag};

/// What a table of attributes belongs to.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Class,
    Field,
    StaticField { descriptor: &'a [u8] },
    Method { argument_slots: usize },
    Code(&'a CodeAttribute<'a>),
    RecordComponent,
}

impl<'a> Checker<'a> {
    pub(super) fn check_class_attributes(&mut self) -> Checked {
        let (attributes, pool) = (self.class.attributes(), self.pool);
        self.check_attributes(attributes, Place::Class)?;
        let has = |name| attributes.named(pool, name).is_some();
        require!(
            self,
            self.bootstrap_methods == 0 || has(name::BOOTSTRAP_METHODS),
            "Missing BootstrapMethods attribute"
        );
        require!(
            self,
            self.major < since::JAVA_11 || !(has(name::NEST_HOST) && has(name::NEST_MEMBERS)),
            "Conflicting NestHost and NestMembers attributes"
        );
        Ok(())
    }

    pub(super) fn check_attributes(&mut self, attributes: Attributes<'a>, place: Place<'_>) -> Checked {
        // Fewer kinds than this are allowed once in any one place.
        let (mut seen, mut seen_count) = ([&[][..]; 20], 0);
        for attribute in attributes {
            let index = attribute.name_index;
            require!(self, self.is_utf8(index), "Invalid attribute name at {index}");
            let name = attribute.name(self.pool);
            if self.check_attribute(attribute, name, place)? {
                require!(self, !seen[..seen_count].contains(&name), "Multiple '{}' attributes", self.text(index));
                seen[seen_count] = name;
                seen_count += 1;
            }
        }
        Ok(())
    }

    /// Gives whether the attribute may appear only once.
    fn check_attribute(&mut self, attribute: Attribute<'a>, name: &[u8], place: Place<'_>) -> Checked<bool> {
        let major = self.major;
        match (place, name) {
            (Place::Code(code), name::LINE_NUMBER_TABLE) => return self.check_lines(attribute, code).map(|()| false),
            (Place::Code(_), name::LOCAL_VARIABLE_TABLE | name::LOCAL_VARIABLE_TYPE_TABLE)
                if self.extent == Extent::ExceptVariables =>
            {
                return Ok(false);
            }
            (Place::Code(code), name::LOCAL_VARIABLE_TABLE) => {
                return self.check_variables(attribute, code, false).map(|()| false);
            }
            (Place::Code(code), name::LOCAL_VARIABLE_TYPE_TABLE) if major >= since::JAVA_5 => {
                return self.check_variables(attribute, code, true).map(|()| false);
            }
            (Place::Code(_), name::STACK_MAP_TABLE) if major >= since::JAVA_6 => {}
            (Place::Code(_), _) => return Ok(false),

            (Place::Method { argument_slots }, name::CODE) => self.check_code(attribute, argument_slots)?,
            (Place::Method { .. }, name::EXCEPTIONS) => return self.check_classes(attribute).map(|()| false),
            (Place::Method { .. }, name::METHOD_PARAMETERS) => {
                self.check_length(attribute, 1 + attribute.method_parameters().len() * size_of::<MethodParameter>())?;
            }
            (
                Place::Method { .. },
                name::RUNTIME_VISIBLE_PARAMETER_ANNOTATIONS
                | name::RUNTIME_INVISIBLE_PARAMETER_ANNOTATIONS
                | name::ANNOTATION_DEFAULT,
            ) if major >= since::JAVA_5 => {}
            (Place::StaticField { descriptor }, name::CONSTANT_VALUE) => {
                self.check_constant_value(attribute, descriptor)?;
            }

            (Place::Class, name::SOURCE_FILE) => self.check_index(attribute, tag::UTF8)?,
            (Place::Class, name::SOURCE_DEBUG_EXTENSION) => {}
            (Place::Class, name::INNER_CLASSES) => self.check_inner_classes(attribute)?,
            (Place::Class, name::ENCLOSING_METHOD) if major >= since::JAVA_5 => {
                self.check_enclosing_method(attribute)?
            }
            (Place::Class, name::BOOTSTRAP_METHODS) if major >= since::JAVA_7 => self.check_bootstraps(attribute)?,
            (Place::Class, name::NEST_HOST) if major >= since::JAVA_11 => self.check_index(attribute, tag::CLASS)?,
            (Place::Class, name::NEST_MEMBERS) if major >= since::JAVA_11 => self.check_classes(attribute)?,
            (Place::Class, name::RECORD) if major >= since::JAVA_16 => self.check_record(attribute)?,
            (Place::Class, name::PERMITTED_SUBCLASSES) if major >= since::JAVA_17 => {
                require!(self, self.class.access & access::FINAL == 0, "PermittedSubclasses attribute in final class");
                self.check_classes(attribute)?;
            }

            (Place::RecordComponent, name::SYNTHETIC | name::DEPRECATED) => return Ok(false),
            (_, name::SYNTHETIC | name::DEPRECATED) => return self.check_length(attribute, 0).map(|()| false),
            (_, name::SIGNATURE) if major >= since::JAVA_5 => self.check_index(attribute, tag::UTF8)?,
            (
                _,
                name::RUNTIME_VISIBLE_ANNOTATIONS
                | name::RUNTIME_INVISIBLE_ANNOTATIONS
                | name::RUNTIME_VISIBLE_TYPE_ANNOTATIONS
                | name::RUNTIME_INVISIBLE_TYPE_ANNOTATIONS,
            ) if major >= since::JAVA_5 => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn check_length(&self, attribute: Attribute<'_>, expected: usize) -> Checked {
        let length = attribute.data.len();
        require!(self, length == expected, "Wrong {} attribute length {length}", self.text(attribute.name_index));
        Ok(())
    }

    /// The table that makes up the whole attribute.
    #[inline]
    pub(super) fn whole_table<T: Entry<'a>>(&self, attribute: Attribute<'a>) -> Checked<Table<'a, T>> {
        let table = Table::at(attribute.data, 0);
        self.check_length(attribute, table.end().position())?;
        Ok(table)
    }

    fn check_reference(&self, attribute: Attribute<'_>, index: u16, is_legal: bool) -> Checked {
        require!(
            self,
            is_legal,
            "Invalid constant pool index {index} in {} attribute",
            self.text(attribute.name_index)
        );
        Ok(())
    }

    fn check_tag(&self, attribute: Attribute<'_>, index: u16, tag: u8) -> Checked {
        self.check_reference(attribute, index, self.pool.tag(index) == tag)
    }

    fn check_optional_tag(&self, attribute: Attribute<'_>, index: u16, tag: u8) -> Checked {
        if index == 0 { Ok(()) } else { self.check_tag(attribute, index, tag) }
    }

    fn check_index(&self, attribute: Attribute<'_>, tag: u8) -> Checked {
        self.check_length(attribute, size_of::<u16>())?;
        self.check_tag(attribute, attribute.index(), tag)
    }

    fn check_classes(&self, attribute: Attribute<'a>) -> Checked {
        self.whole_table(attribute)?.try_for_each(|class| self.check_tag(attribute, class, tag::CLASS))
    }

    fn check_constant_value(&self, attribute: Attribute<'_>, descriptor: &[u8]) -> Checked {
        self.check_length(attribute, size_of::<u16>())?;
        let expected = match descriptor {
            b"J" => tag::LONG,
            b"F" => tag::FLOAT,
            b"D" => tag::DOUBLE,
            [_] => tag::INTEGER,
            b"Ljava/lang/String;" => tag::STRING,
            _ => return Err(self.error(format_args!("Bad string initial value"))),
        };
        require!(self, self.pool.tag(attribute.index()) == expected, "Inconsistent constant value type");
        Ok(())
    }

    fn check_inner_classes(&self, attribute: Attribute<'a>) -> Checked {
        let is_modern = self.major >= since::JAVA_5;
        let entries = if is_modern { self.whole_table(attribute)? } else { attribute.inner_classes() };
        for InnerClass { inner_class, outer_class, name_index, access } in entries {
            self.check_tag(attribute, inner_class, tag::CLASS)?;
            self.check_optional_tag(attribute, outer_class, tag::CLASS)?;
            self.check_optional_tag(attribute, name_index, tag::UTF8)?;
            let is_array = self.pool.class_name(outer_class).starts_with(b"[");
            require!(self, !is_array, "Outer class is an array class in InnerClasses attribute");
            require!(self, inner_class != outer_class, "Class is both outer and inner class");
            self.check_class_flags(access)?;
        }
        let rows = entries.map(|entry| [entry.inner_class, entry.outer_class, entry.name_index, entry.access]);
        require!(self, !is_modern || duplicate(rows.collect()).is_none(), "Duplicate entry in InnerClasses attribute");
        Ok(())
    }

    fn check_enclosing_method(&self, attribute: Attribute<'_>) -> Checked {
        self.check_length(attribute, size_of::<EnclosingMethod>())?;
        let EnclosingMethod { class, method } = attribute.enclosing_method();
        self.check_tag(attribute, class, tag::CLASS)?;
        self.check_optional_tag(attribute, method, tag::NAME_AND_TYPE)
    }

    fn check_bootstraps(&self, attribute: Attribute<'a>) -> Checked {
        let methods = self.whole_table::<BootstrapMethod>(attribute)?;
        require!(self, methods.len() >= self.bootstrap_methods, "Short length on BootstrapMethods");
        for BootstrapMethod { method, arguments } in methods {
            self.check_tag(attribute, method, tag::METHOD_HANDLE)?;
            for argument in arguments {
                let tag = self.pool.tag(argument);
                let is_loadable = matches!(tag, tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC);
                self.check_reference(attribute, argument, is_loadable)?;
            }
        }
        Ok(())
    }

    fn check_record(&mut self, attribute: Attribute<'a>) -> Checked {
        for RecordComponent { name_index, descriptor_index, attributes } in self.whole_table(attribute)? {
            self.check_field(name_index, descriptor_index)?;
            self.check_attributes(attributes, Place::RecordComponent)?;
        }
        Ok(())
    }
}
