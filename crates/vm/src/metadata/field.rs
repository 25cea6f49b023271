//! A field.

use dexel_bytecode::Type;
use dexel_classfile::{Attribute, Member, access};

use super::arena::{Ptr, address_of};
use super::hints::{self, Hints};
use crate::{Class, Symbol};

#[repr(C)]
pub struct Field {
    pub(crate) class: Ptr<Class>,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// In an instance, or for a static field in the class's mirror.
    pub offset: u32,
    /// Where the class file declares it; zero for a hidden field of the runtime's.
    pub(crate) member_offset: u32,
    pub access: u16,
    pub ty: Type,
}

impl Field {
    /// The field at an address from [`Field::id`].
    pub fn from_id(id: u32) -> &'static Field {
        // SAFETY: ids are only ever the addresses of fields.
        unsafe { &*(id as usize as *const Field) }
    }

    pub fn id(&self) -> u32 {
        address_of(self)
    }

    pub fn class(&self) -> &'static Class {
        self.class.get()
    }

    /// Its position in [`Class::fields`].
    pub fn index(&self) -> usize {
        (self.id() - self.class.fields.address()) as usize / size_of::<Field>()
    }

    pub fn is(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    pub fn is_static(&self) -> bool {
        self.is(access::STATIC)
    }

    pub fn is_injected(&self) -> bool {
        self.member_offset == 0
    }

    /// Whether not even reflection may change it.
    pub fn is_trusted_final(&self) -> bool {
        self.is(access::FINAL) && (self.is_static() || self.class.is_hidden() || self.class.is_record())
    }

    /// Where a static field is. Mirrors never move, and lie below 2 GiB.
    pub fn static_address(&self) -> u32 {
        self.class.mirror().address(self.offset) as u32
    }

    pub fn attribute(&self, name: &[u8]) -> Option<Attribute<'static>> {
        let member = (!self.is_injected()).then(|| Member::at(self.class.source.bytes, self.member_offset))?;
        member.attributes().named(self.class.pool(), name)
    }

    pub fn hints(&self) -> Hints {
        hints::read(self.class(), |name| self.attribute(name))
    }
}
