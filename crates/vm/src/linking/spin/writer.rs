//! Writes and defines a small hidden class whose constants are resolved from the start.
//!
//! So it names classes without asking a loader, and nothing checks it: what is written must be right.

use std::sync::atomic::Ordering;

use dexel_bytecode::Type;
use dexel_classfile::{access, descriptor, tag};
use dexel_dexclass::writer::{Parts, Pool, Table, put};

use super::Site;
use crate::image::matched::Waiting;
use crate::linking::define::{self, Definition};
use crate::{Class, Method, class, field};

pub(super) mod opcode {
    pub const SIPUSH: u8 = 0x11;
    pub const LDC_W: u8 = 0x13;
    pub const ILOAD: u8 = 0x15;
    pub const ISTORE: u8 = 0x36;
    pub const AASTORE: u8 = 0x53;
    pub const POP: u8 = 0x57;
    pub const DUP: u8 = 0x59;
    pub const I2L: u8 = 0x85;
    pub const I2F: u8 = 0x86;
    pub const I2D: u8 = 0x87;
    pub const L2F: u8 = 0x89;
    pub const L2D: u8 = 0x8a;
    pub const F2D: u8 = 0x8d;
    pub const IRETURN: u8 = 0xac;
    pub const RETURN: u8 = 0xb1;
    pub const GETFIELD: u8 = 0xb4;
    pub const PUTFIELD: u8 = 0xb5;
    pub const INVOKEVIRTUAL: u8 = 0xb6;
    pub const INVOKESPECIAL: u8 = 0xb7;
    pub const INVOKESTATIC: u8 = 0xb8;
    pub const INVOKEINTERFACE: u8 = 0xb9;
    pub const NEW: u8 = 0xbb;
    pub const ANEWARRAY: u8 = 0xbd;
    pub const CHECKCAST: u8 = 0xc0;
}

/// Enough for any call, with room to work above its arguments.
const STACK_SLOTS: u16 = 272;
/// Leaves room for a few more locals, whose numbers must fit a byte.
pub(super) const MOST_PARAMETER_SLOTS: usize = 240;

#[derive(Default)]
pub(super) struct Writer {
    pool: Pool,
    pub parts: Parts,
    name: Vec<u8>,
    resolved: Vec<(u16, u32)>,
    /// The method that is being written.
    code: Vec<u8>,
}

/// How far an instruction for this type is from the one for `int`.
fn step(ty: Type) -> u8 {
    ty.widened() as u8 - Type::Int as u8
}

impl Writer {
    pub fn new(site: &Site, suffix: &str) -> Option<Writer> {
        let host = site.from.pool().class_name(site.from.source.this_index);
        let mut writer = Writer { name: [host, suffix.as_bytes()].concat(), ..Writer::default() };
        writer.parts.access = access::FINAL | access::SUPER | access::SYNTHETIC;
        writer.parts.this = writer.pool.class(&writer.name).ok()?;
        writer.parts.parent = writer.class(class!("java/lang/Object").if_loaded()?)?;
        Some(writer)
    }

    pub fn class(&mut self, class: &Class) -> Option<u16> {
        let index = self.pool.class(class.name.bytes()).ok()?;
        self.resolved.push((index, class.id()));
        Some(index)
    }

    fn member(&mut self, tag: u8, class: u16, name: &[u8], descriptor: &[u8]) -> Option<u16> {
        let parts = [self.pool.text(name).ok()?, self.pool.text(descriptor).ok()?];
        let name_and_type = self.pool.linked(tag::NAME_AND_TYPE, &parts).ok()?;
        self.pool.linked(tag, &[class, name_and_type]).ok()
    }

    pub fn plain(&mut self, opcode: u8) {
        self.code.push(opcode);
    }

    pub fn indexed(&mut self, opcode: u8, index: u16) {
        self.plain(opcode);
        put(&mut self.code, &[index]);
    }

    pub fn with_class(&mut self, opcode: u8, class: &Class) -> Option<()> {
        self.class(class).map(|index| self.indexed(opcode, index))
    }

    /// An instruction that names a member of the class that is being written.
    pub fn with_own(&mut self, opcode: u8, name: &[u8], descriptor: &[u8]) -> Option<()> {
        let tag = if descriptor[0] == b'(' { tag::METHOD } else { tag::FIELD };
        self.member(tag, self.parts.this, name, descriptor).map(|index| self.indexed(opcode, index))
    }

    /// Calls the method, with dispatch if it has any.
    pub fn call(&mut self, method: &Method) -> Option<()> {
        let (owner, is_of_interface) = (self.class(method.class())?, method.class().is_interface());
        let tag = if is_of_interface { tag::INTERFACE_METHOD } else { tag::METHOD };
        let index = self.member(tag, owner, method.name.bytes(), method.descriptor.bytes())?;
        self.resolved.push((index, method.id()));
        if method.is_static() || method.is_constructor() {
            self.indexed(if method.is_static() { opcode::INVOKESTATIC } else { opcode::INVOKESPECIAL }, index);
        } else if is_of_interface {
            self.indexed(opcode::INVOKEINTERFACE, index);
            self.code.extend([1 + descriptor::parameter_slots(method.descriptor.bytes()) as u8, 0]);
        } else {
            self.indexed(opcode::INVOKEVIRTUAL, index);
        }
        Some(())
    }

    pub fn string(&mut self, text: &[u8]) -> Option<()> {
        let text = self.pool.text(text).ok()?;
        self.pool.linked(tag::STRING, &[text]).ok().map(|index| self.indexed(opcode::LDC_W, index))
    }

    pub fn load(&mut self, ty: Type, slot: u8) {
        self.code.extend([opcode::ILOAD + step(ty), slot]);
    }

    pub fn store(&mut self, ty: Type, slot: u8) {
        self.code.extend([opcode::ISTORE + step(ty), slot]);
    }

    pub fn add_field(&mut self, name: &[u8], descriptor: &[u8]) -> Option<()> {
        let row = [access::PRIVATE | access::FINAL, self.pool.text(name).ok()?, self.pool.text(descriptor).ok()?, 0];
        self.parts.fields.add(&row).ok().map(drop)
    }

    /// Ends the code with a return, and makes it a method.
    pub fn end_method(&mut self, flags: u16, name: &[u8], descriptor: &[u8]) -> Option<()> {
        match Type::of_descriptor(descriptor::return_type(descriptor)[0]) {
            Type::Void => self.plain(opcode::RETURN),
            ty => self.plain(opcode::IRETURN + step(ty)),
        }
        let locals = descriptor::parameter_slots(descriptor) as u16 + 4;
        let mut content = Vec::new();
        put(&mut content, &[STACK_SLOTS, locals, 0, u16::try_from(self.code.len()).ok()?]);
        content.append(&mut self.code);
        put(&mut content, &[0, 0]);
        let mut attributes = Table::default();
        attributes.add_attribute(self.pool.text(b"Code").ok()?, &content).ok()?;
        let row = [flags, self.pool.text(name).ok()?, self.pool.text(descriptor).ok()?];
        attributes.write(self.parts.methods.add(&row).ok()?);
        Some(())
    }

    /// The same class in an image.
    pub fn waiting(&self, site: &Site) -> Option<&'static Waiting> {
        Waiting::find_spun(site.from, site.index, &self.resolved)
    }

    /// The class, initialized, beside the site's own.
    pub fn define(self, site: &Site, nest_host: Option<&'static Class>) -> Option<&'static Class> {
        let Site { thread, from, .. } = *site;
        let how = Definition {
            protection_domain: from.mirror().get_ref(thread, field!("java/lang/Class", "protectionDomain")),
            is_hidden: true,
            nest_host,
            is_from_image: true,
            is_spun: true,
            waiting: self.waiting(site),
            ..Definition::new(from.home())
        };
        let class = define::define(thread, Some(&self.name), self.parts.to_bytes(&self.pool).into(), &how).ok()?;
        for (index, address) in self.resolved {
            class.resolved.get()[usize::from(index)].store(address, Ordering::Release);
        }
        class.initialize(thread).ok()?;
        // In an image no initializer runs, so a class that needs one cannot be linked there.
        class.is_initialized().then_some(class)
    }
}

/// Each type with the number of its local variable, from `first` on.
pub(super) fn numbered(types: impl Iterator<Item = Type>, first: u8) -> impl Iterator<Item = (Type, u8)> {
    types.scan(first, |next, ty| Some((ty, std::mem::replace(next, *next + 1 + u8::from(ty.is_wide())))))
}
