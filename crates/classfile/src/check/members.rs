//! Fields and methods.

use super::attributes::Place;
use super::{Checked, Checker, Extent, duplicate, require, since};
use crate::access::*;
use crate::attribute::name;
use crate::{FormatError, Members, descriptor, mutf8};

const MAX_ARGUMENT_SLOTS: usize = 255;

fn has_one_visibility_at_most(flags: u16) -> bool {
    (flags & (PUBLIC | PRIVATE | PROTECTED)).count_ones() <= 1
}

impl Checker<'_> {
    /// `flags` if the class is of version `major` or later, and otherwise none.
    fn since(&self, major: u16, flags: u16) -> u16 {
        if self.major >= major { flags } else { 0 }
    }

    pub(super) fn check_fields(&mut self) -> Checked {
        for field in self.class.fields() {
            let flags = field.access;
            let is_legal = if self.class.is_interface() {
                let forbidden = PRIVATE | PROTECTED | VOLATILE | TRANSIENT | self.since(since::JAVA_5, ENUM);
                flags & (PUBLIC | STATIC | FINAL | forbidden) == PUBLIC | STATIC | FINAL
            } else {
                has_one_visibility_at_most(flags) && flags & (FINAL | VOLATILE) != FINAL | VOLATILE
            };
            if !is_legal {
                return Err(FormatError::new(format!("Illegal field modifiers in class {}: 0x{flags:X}", self.name())));
            }
            self.check_field(field.name_index, field.descriptor_index)?;
            let descriptor = field.descriptor(self.pool);
            let place = if field.is_static() { Place::StaticField { descriptor } } else { Place::Field };
            self.check_attributes(field.attributes(), place)?;
        }
        self.check_distinct("field", self.class.fields())
    }

    pub(super) fn check_methods(&mut self) -> Checked {
        for method in self.class.methods() {
            self.check_method(method.name_index, method.descriptor_index)?;
            let (name, flags) = (method.name(self.pool), method.method_access(self.pool));
            if name == b"<clinit>" {
                require!(self, method.is_static() || self.major < since::JAVA_7, "Method <clinit> is not static");
            } else if !self.are_method_flags_legal(flags, name == b"<init>") {
                let (method, class) = (mutf8::to_string(name), self.name());
                let message = format!("Method {method} in class {class} has illegal modifiers: 0x{flags:X}");
                return Err(FormatError::new(message));
            }
            let is_constructor = name == b"<init>";
            require!(
                self,
                !(is_constructor && self.class.is_interface()),
                "Interface cannot have a method named <init>"
            );
            let slots = descriptor::parameter_slots(method.descriptor(self.pool)) + usize::from(flags & STATIC == 0);
            require!(self, slots <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature");
            let has_code = method.attributes().named(self.pool, name::CODE).is_some();
            if self.extent != Extent::Outline && flags & (NATIVE | ABSTRACT) == 0 {
                require!(self, has_code, "Absent Code attribute in method that is not native or abstract");
            } else {
                require!(self, !has_code, "Code attribute in native or abstract methods");
            }
            self.check_attributes(method.attributes(), Place::Method { argument_slots: slots })?;
        }
        self.check_distinct("method", self.class.methods())
    }

    fn are_method_flags_legal(&self, flags: u16, is_constructor: bool) -> bool {
        let has = |mask| flags & mask != 0;
        let strict = if self.major < since::JAVA_17 { STRICT } else { 0 };
        if !self.class.is_interface() {
            let forbidden = if is_constructor {
                STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | self.since(since::JAVA_5, BRIDGE)
            } else if has(ABSTRACT) {
                FINAL | NATIVE | PRIVATE | STATIC | self.since(since::JAVA_5, SYNCHRONIZED | strict)
            } else {
                0
            };
            has_one_visibility_at_most(flags) && !has(forbidden)
        } else if self.major >= since::JAVA_8 {
            let unless_concrete = if has(ABSTRACT) { PRIVATE | STATIC | strict } else { 0 };
            has(PUBLIC) != has(PRIVATE) && !has(NATIVE | PROTECTED | FINAL | SYNCHRONIZED | unless_concrete)
        } else {
            let newer = self.since(since::JAVA_5, PRIVATE | PROTECTED | SYNCHRONIZED | STRICT);
            has(PUBLIC) && has(ABSTRACT) && !has(STATIC | FINAL | NATIVE | newer)
        }
    }

    fn check_distinct(&self, kind: &str, members: Members<'_>) -> Checked {
        if members.len() < 2 {
            return Ok(());
        }
        let mut keys = Vec::with_capacity(members.len());
        keys.extend(members.map(|member| {
            let (name, descriptor) = (member.name(self.pool), member.descriptor(self.pool));
            // The lengths come first so that sorting seldom compares text.
            (name.len() << 16 | descriptor.len(), name, descriptor)
        }));
        let Some((_, name, descriptor)) = duplicate(keys) else { return Ok(()) };
        let (name, descriptor) = (mutf8::to_string(name), mutf8::to_string(descriptor));
        Err(self.error(format_args!("Duplicate {kind} name \"{name}\" with signature \"{descriptor}\"")))
    }
}
