//! The constant pool's cross references, names and descriptors.

use super::names::Grammar;
use super::{Checked, Checker, require, since};
use crate::{Constant, FormatError, mutf8, reference_kind as kind, tag};

/// What a text is used as.
#[derive(Clone, Copy)]
enum Role {
    ClassName = 1,
    FieldName = 2,
    MethodName = 4,
    FieldDescriptor = 8,
    MethodDescriptor = 16,
}

impl Checker<'_> {
    #[inline]
    fn is_legal(&mut self, index: u16, role: Role) -> bool {
        let Some(roles) = self.legal_as.get_mut(usize::from(index)) else { return false };
        if *roles & role as u8 != 0 {
            return true;
        }
        // Any failure ends the check, so the role can be noted first.
        *roles |= role as u8;
        let (grammar, text) = (Grammar::of_version(self.major), self.pool.utf8(index));
        match role {
            Role::ClassName => grammar.is_class_name(text),
            Role::FieldName => grammar.is_field_name(text),
            Role::MethodName => grammar.is_method_name(text),
            Role::FieldDescriptor => grammar.is_field_descriptor(text),
            Role::MethodDescriptor => grammar.is_method_descriptor(text),
        }
    }

    /// Checks the name of a field or a local variable.
    pub(super) fn check_field_name(&mut self, name: u16) -> Checked {
        if self.is_legal(name, Role::FieldName) { Ok(()) } else { Err(self.illegal_name("field", name)) }
    }

    pub(super) fn check_field(&mut self, name: u16, descriptor: u16) -> Checked {
        self.check_field_name(name)?;
        if self.is_legal(descriptor, Role::FieldDescriptor) {
            return Ok(());
        }
        Err(self.illegal_descriptor("Field", name, descriptor))
    }

    pub(super) fn check_method(&mut self, name: u16, descriptor: u16) -> Checked {
        if !self.is_legal(name, Role::MethodName) {
            return Err(self.illegal_name("method", name));
        }
        let suits_name = match self.pool.utf8(name) {
            b"<clinit>" if self.major >= since::JAVA_7 => self.pool.utf8(descriptor) == b"()V",
            [b'<', ..] => self.pool.utf8(descriptor).ends_with(b")V"),
            _ => true,
        };
        if suits_name && self.is_legal(descriptor, Role::MethodDescriptor) {
            return Ok(());
        }
        Err(self.illegal_descriptor("Method", name, descriptor))
    }

    #[cold]
    fn illegal_name(&self, kind: &str, name: u16) -> FormatError {
        if !self.is_utf8(name) {
            return self.error(format_args!("Invalid constant pool index {name} for {kind} name"));
        }
        FormatError::new(format!("Illegal {kind} name \"{}\" in class {}", self.text(name), self.name()))
    }

    #[cold]
    fn illegal_descriptor(&self, kind: &str, name: u16, descriptor: u16) -> FormatError {
        if !self.is_utf8(descriptor) {
            return self.error(format_args!("Invalid constant pool index {descriptor} for signature"));
        }
        let (name, class, descriptor) = (self.text(name), self.name(), self.text(descriptor));
        FormatError::new(format!("{kind} \"{name}\" in class {class} has illegal signature \"{descriptor}\""))
    }

    #[inline]
    fn expect(&self, index: u16, tag: u8) -> Checked {
        require!(self, self.pool.tag(index) == tag, "Invalid constant pool index {index}");
        Ok(())
    }

    fn expect_version(&self, index: u16, major: u16) -> Checked {
        require!(
            self,
            self.major >= major,
            "Class file version does not support constant tag {}",
            self.pool.tag(index)
        );
        Ok(())
    }

    /// Checks that a name and type describes the right kind of member. Gives the name.
    #[inline]
    fn expect_member(&self, name_and_type: u16, is_method: bool) -> Checked<u16> {
        self.expect(name_and_type, tag::NAME_AND_TYPE)?;
        let (name, descriptor) = self.pool.name_and_type_indexes(name_and_type);
        if self.pool.utf8(descriptor).starts_with(b"(") != is_method {
            return Err(self.illegal_descriptor(if is_method { "Method" } else { "Field" }, name, descriptor));
        }
        Ok(name)
    }

    pub(super) fn check_constants(&mut self) -> Checked {
        let allow_overlong = self.major < since::JAVA_5 - 1;
        for index in 1..self.pool.count() as u16 {
            match self.pool.get(index) {
                Constant::Utf8(text) => {
                    require!(self, mutf8::is_valid(text, allow_overlong), "Illegal UTF8 string in constant pool");
                }
                Constant::Class { name } => {
                    self.expect(name, tag::UTF8)?;
                    require!(self, self.is_legal(name, Role::ClassName), "Illegal class name \"{}\"", self.text(name));
                }
                Constant::String { value } => self.expect(value, tag::UTF8)?,
                Constant::Field { class, name_and_type } => {
                    self.expect(class, tag::CLASS)?;
                    self.expect_member(name_and_type, false)?;
                }
                Constant::Method { class, name_and_type } => {
                    self.expect(class, tag::CLASS)?;
                    let name = self.expect_member(name_and_type, true)?;
                    require!(
                        self,
                        self.pool.utf8(name) != b"<clinit>",
                        "Bad method name at constant pool index {name}"
                    );
                }
                Constant::InterfaceMethod { class, name_and_type } => {
                    self.expect(class, tag::CLASS)?;
                    self.expect_member(name_and_type, true)?;
                }
                Constant::NameAndType { name, descriptor } if self.pool.utf8(descriptor).starts_with(b"(") => {
                    self.check_method(name, descriptor)?;
                }
                Constant::NameAndType { name, descriptor } => self.check_field(name, descriptor)?,
                Constant::MethodHandle { kind, member } => self.check_method_handle(index, kind, member)?,
                Constant::MethodType { descriptor } => {
                    self.expect_version(index, since::JAVA_7)?;
                    if !self.is_legal(descriptor, Role::MethodDescriptor) {
                        return Err(self.illegal_descriptor("Method", 0, descriptor));
                    }
                }
                Constant::Dynamic { bootstrap, name_and_type }
                | Constant::InvokeDynamic { bootstrap, name_and_type } => {
                    let is_call = self.pool.tag(index) == tag::INVOKE_DYNAMIC;
                    self.expect_version(index, if is_call { since::JAVA_7 } else { since::JAVA_11 })?;
                    self.expect_member(name_and_type, is_call)?;
                    self.bootstrap_methods = self.bootstrap_methods.max(usize::from(bootstrap) + 1);
                }
                Constant::Module { .. } | Constant::Package { .. } => {
                    return Err(self.error(format_args!("Unknown constant tag {}", self.pool.tag(index))));
                }
                Constant::Unusable | Constant::Integer(_) | Constant::Float(_) => {}
                Constant::Long(_) | Constant::Double(_) => {}
            }
        }
        Ok(())
    }

    fn check_method_handle(&self, index: u16, kind: u8, member: u16) -> Checked {
        self.expect_version(index, since::JAVA_7)?;
        let tag = self.pool.tag(member);
        let (fits, wanted) = match kind {
            kind::GET_FIELD..=kind::PUT_STATIC => (tag == tag::FIELD, "a field"),
            kind::INVOKE_VIRTUAL | kind::NEW_INVOKE_SPECIAL => (tag == tag::METHOD, "a method"),
            kind::INVOKE_STATIC | kind::INVOKE_SPECIAL => {
                (tag == tag::METHOD || (tag == tag::INTERFACE_METHOD && self.major >= since::JAVA_8), "a method")
            }
            kind::INVOKE_INTERFACE => (tag == tag::INTERFACE_METHOD, "an interface method"),
            _ => return Err(self.error(format_args!("Bad method handle kind at constant pool index {index}"))),
        };
        require!(self, fits, "Invalid constant pool index {member} (not {wanted})");
        let (name, _) = self.pool.name_and_type_indexes(member);
        let is_constructor = self.pool.utf8(name) == b"<init>";
        if kind == kind::NEW_INVOKE_SPECIAL {
            require!(self, is_constructor, "Bad constructor name at constant pool index {name}");
        } else {
            require!(self, !is_constructor || tag == tag::FIELD, "Bad method name at constant pool index {name}");
        }
        Ok(())
    }
}
