//! A loaded class, array class or primitive type.

use std::sync::atomic::{AtomicU32, Ordering};

use bitflags::bitflags;
use dexel_abi::Ref;
use dexel_abi::metadata::{ClassHeader, INITIALIZED};
use dexel_bytecode::Type;
use dexel_classfile::attribute::{InnerClass, name};
use dexel_classfile::{Attribute, Attributes, ConstantPool, Table, Version, access};

use dexel_dexclass::DexClass;

use super::arena::{Link, Ptr, Span, address_of};
use super::module::{Module, Package};
use crate::{Field, Handle, Loader, Method, Symbol};

/// The values of [`ClassHeader::state`] before [`INITIALIZED`].
pub mod state {
    pub const LOADED: u32 = 1;
    pub const LINKED: u32 = 2;
    pub const INITIALIZING: u32 = 3;
    pub const FAILED: u32 = 4;
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Default)]
    pub struct Traits: u8 {
        const HIDDEN = 1;
        /// Instances must be registered for finalization.
        const FINALIZABLE = 2;
        /// An interface with an instance method that has a body.
        const DECLARES_DEFAULTS = 4;
        /// One of the JDK's reflection accessors, or a class that the runtime wrote: neither is verified or checked.
        const ACCESSOR = 8;
        const NEEDS_VERIFYING = 16;
        /// Its annotations speak to the VM.
        const PRIVILEGED = 32;
        /// One of the JDK's own loaders read it from a file, so it holds nothing of the program's data.
        const FROM_FILE = 64;
    }
}

/// The class file that a class came from. Empty for arrays and primitives.
#[derive(Clone, Copy)]
pub struct Source {
    pub bytes: &'static [u8],
    pub pool_offsets: Span<u32>,
    pub attributes_offset: u32,
    pub this_index: u16,
    /// Set if the file is only the outline of a DEX class.
    pub dex: Option<&'static DexClass>,
}

#[repr(C)]
pub struct Class {
    pub header: ClassHeader,
    /// In internal form. A hidden class has `+` and a number after the name in its class file.
    pub name: Symbol,
    pub(crate) loader: Ptr<Loader>,
    pub(crate) home: Ptr<Loader>,
    pub(crate) package: Ptr<Package>,
    pub traits: Traits,
    /// What a variable of this class holds.
    pub ty: Type,
    pub(crate) depth: u16,
    /// The offset after the last instance field.
    pub(crate) fields_end: u32,
    pub(crate) vtable_length: u32,
    pub(crate) interfaces: Span<Ptr<Class>>,
    /// Every superinterface, each after its own superinterfaces.
    pub(crate) all_interfaces: Span<Ptr<Class>>,
    pub(crate) fields: Span<Field>,
    pub(crate) methods: Span<Method>,
    pub source: Source,
    /// For each pool index, zero or what it resolved to: see `linking::pool`.
    pub(crate) resolved: Span<AtomicU32>,
    pub(crate) nest_host: Link<Class>,
    pub(crate) hierarchy: Hierarchy,
    /// The cell of the error that ended initialization, or zero.
    pub(crate) failure: AtomicU32,
}

/// What is loaded below a class, for the compiler's assumptions.
pub struct Hierarchy {
    pub first_subclass: Link<Class>,
    pub next_sibling: Link<Class>,
    /// For an interface: none, the one class that all its implementors are or extend, or the interface itself.
    pub implementor: Link<Class>,
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Class) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Class {
    /// The class at an address taken from an object, a link or [`Class::id`].
    #[inline]
    pub fn from_id(id: u32) -> &'static Class {
        debug_assert_ne!(id, 0);
        // SAFETY: ids are only ever the addresses of classes, which outlive the objects and code that name them.
        unsafe { &*(id as usize as *const Class) }
    }

    #[inline]
    fn at(id: u32) -> Option<&'static Class> {
        (id != 0).then(|| Class::from_id(id))
    }

    #[inline]
    pub fn id(&self) -> u32 {
        address_of(self)
    }

    /// The `java.lang.Class` object. The handle lasts as long as the class.
    #[inline]
    pub fn mirror(&self) -> Handle {
        // SAFETY: a `Ref` is a `u32`, and this one is set before the class is published and never moves.
        Handle::of_slot(unsafe { &*self.header.mirror.as_ptr().cast::<Ref>() })
    }

    pub fn loader(&self) -> &'static Loader {
        self.loader.get()
    }

    /// What holds the class's memory and cells, and dies with it: its loader, or an annex of that.
    pub fn home(&self) -> &'static Loader {
        self.home.get()
    }

    pub fn package(&self) -> &'static Package {
        self.package.get()
    }

    pub fn module(&self) -> &'static Module {
        self.package().module()
    }

    pub fn access(&self) -> u16 {
        self.header.access as u16
    }

    pub fn is(&self, flags: u16) -> bool {
        self.access() & flags != 0
    }

    pub fn is_interface(&self) -> bool {
        self.is(access::INTERFACE)
    }

    pub fn is_array(&self) -> bool {
        self.header.component != 0
    }

    pub fn is_primitive(&self) -> bool {
        self.ty != Type::Ref
    }

    pub fn is_hidden(&self) -> bool {
        self.traits.contains(Traits::HIDDEN)
    }

    pub fn is_from_dex(&self) -> bool {
        self.source.dex.is_some()
    }

    pub fn is_record(&self) -> bool {
        self.superclass().is_some_and(|parent| parent.name.is("java/lang/Record"))
            && self.is(access::FINAL)
            && self.attribute(name::RECORD).is_some()
    }

    #[inline]
    pub fn state(&self) -> u32 {
        self.header.state.load(Ordering::Acquire)
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state() == INITIALIZED
    }

    /// None for `Object`, interfaces and primitives.
    pub fn superclass(&self) -> Option<&'static Class> {
        Class::at(self.header.superclass)
    }

    /// This class, then its superclasses.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Class> {
        std::iter::successors(Some(self), |class| class.superclass())
    }

    pub fn component(&self) -> Option<&'static Class> {
        Class::at(self.header.component)
    }

    /// The class under all of an array's dimensions, or the class itself.
    pub fn innermost(&'static self) -> &'static Class {
        self.component().map_or(self, Class::innermost)
    }

    /// The class of arrays of this class, if it has been made.
    pub fn existing_array_class(&self) -> Option<&'static Class> {
        Class::at(self.header.array_class.load(Ordering::Acquire))
    }

    /// The direct superinterfaces, in declared order.
    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = &'static Class> + use<> {
        self.interfaces.get().iter().map(|interface| interface.get())
    }

    pub fn all_interfaces(&self) -> impl DoubleEndedIterator<Item = &'static Class> + use<> {
        self.all_interfaces.get().iter().map(|interface| interface.get())
    }

    pub fn hierarchy(&self) -> &Hierarchy {
        &self.hierarchy
    }

    /// The direct subclasses that are loaded.
    pub fn subclasses(&self) -> impl Iterator<Item = &'static Class> + use<> {
        std::iter::successors(self.hierarchy.first_subclass.get(), |class| class.hierarchy.next_sibling.get())
    }

    /// Declared fields in the class file's order, then the hidden ones.
    pub fn fields(&self) -> &'static [Field] {
        self.fields.get()
    }

    /// Declared methods in the class file's order.
    pub fn methods(&self) -> &'static [Method] {
        self.methods.get()
    }

    pub fn declared_method(&self, name: Symbol, descriptor: Symbol) -> Option<&'static Method> {
        self.methods().iter().find(|method| method.name == name && method.descriptor == descriptor)
    }

    /// A declared field, hidden ones included.
    pub fn field_named(&self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name.is(name))
    }

    /// The methods in the vtable, by index.
    pub fn vtable(&self) -> impl ExactSizeIterator<Item = &'static Method> {
        (0..self.vtable_length).map(|index| self.vtable_entry(-4 * (index as i32 + 1)))
    }

    #[inline]
    pub(crate) fn vtable_entry(&self, offset: i32) -> &'static Method {
        debug_assert!((-4 * self.vtable_length as i32..0).contains(&offset));
        // SAFETY: the vtable lies below the class, and a method's dispatch offset is in that of every subclass.
        Method::from_id(unsafe { *(self.id().wrapping_add_signed(offset) as usize as *const u32) })
    }

    pub fn is_subtype_of(&'static self, other: &'static Class) -> bool {
        if self == other {
            true
        } else if other.header.display_offset != 0 {
            self.header.display[usize::from(other.depth)] == other.id()
        } else if other.is_interface() {
            self.all_interfaces().any(|interface| interface == other)
        } else if let Some(wanted) = other.component() {
            self.component().is_some_and(|component| component.is_subtype_of(wanted))
        } else {
            self.ancestry().any(|ancestor| ancestor == other)
        }
    }

    pub fn pool(&self) -> ConstantPool<'static> {
        ConstantPool::from_parts(self.source.bytes, self.source.pool_offsets.get())
    }

    pub fn version(&self) -> Version {
        Version::of(self.source.bytes)
    }

    pub fn attributes(&self) -> Attributes<'static> {
        Table::at(self.source.bytes, self.source.attributes_offset)
    }

    pub fn attribute(&self, name: &[u8]) -> Option<Attribute<'static>> {
        self.attributes().named(self.pool(), name)
    }

    pub fn source_file(&self) -> Option<&'static [u8]> {
        self.attribute(name::SOURCE_FILE).map(|attribute| self.pool().utf8(attribute.index()))
    }

    /// This class's own row in its `InnerClasses` attribute.
    pub fn inner_class_row(&self) -> Option<InnerClass> {
        let mut rows = self.attribute(name::INNER_CLASSES)?.inner_classes();
        rows.find(|row| {
            row.inner_class == self.source.this_index || self.pool().class_name(row.inner_class) == self.name.bytes()
        })
    }

    /// What `Class.getModifiers` gives.
    pub fn modifiers(&'static self) -> u16 {
        if self.is_array() {
            let visibility = access::PUBLIC | access::PRIVATE | access::PROTECTED;
            return self.innermost().modifiers() & visibility | access::ABSTRACT | access::FINAL;
        }
        self.inner_class_row().map_or(self.access(), |row| row.access) & !(access::SUPER | access::MODULE)
    }

    /// What `Class.getName` gives, in modified UTF-8.
    pub fn binary_name(&'static self) -> Vec<u8> {
        let mut name: Vec<u8> = self.name.bytes().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        if self.innermost().is_hidden()
            && let Some(plus) = name.iter().rposition(|&byte| byte == b'+')
        {
            name[plus] = b'/';
        }
        name
    }

    /// What `Class.getName` gives, for messages.
    pub fn external_name(&'static self) -> String {
        super::symbol::text_of(&self.binary_name()).into_owned()
    }

    /// The field descriptor.
    pub fn descriptor(&self) -> Vec<u8> {
        match PRIMITIVES.iter().find(|primitive| primitive.ty == self.ty) {
            Some(primitive) => vec![primitive.letter],
            None if self.is_array() => self.name.bytes().to_vec(),
            None => [b"L", self.name.bytes(), b";"].concat(),
        }
    }
}

pub struct PrimitiveInfo {
    pub ty: Type,
    pub letter: u8,
    pub name: &'static str,
    pub box_class: &'static str,
}

pub const PRIMITIVES: [PrimitiveInfo; 9] = {
    const fn row(letter: u8, name: &'static str, box_class: &'static str) -> PrimitiveInfo {
        PrimitiveInfo { ty: Type::of_descriptor(letter), letter, name, box_class }
    }
    [
        row(b'V', "void", "java/lang/Void"),
        row(b'I', "int", "java/lang/Integer"),
        row(b'J', "long", "java/lang/Long"),
        row(b'F', "float", "java/lang/Float"),
        row(b'D', "double", "java/lang/Double"),
        row(b'Z', "boolean", "java/lang/Boolean"),
        row(b'B', "byte", "java/lang/Byte"),
        row(b'C', "char", "java/lang/Character"),
        row(b'S', "short", "java/lang/Short"),
    ]
};

/// A field descriptor as Java source writes the type.
pub fn source_type_name(descriptor: &[u8]) -> String {
    match descriptor {
        [b'[', component @ ..] => source_type_name(component) + "[]",
        [b'L', name @ .., b';'] => super::symbol::text_of(name).replace('/', "."),
        _ => PRIMITIVES.iter().find(|row| descriptor == [row.letter]).map_or("?", |row| row.name).to_owned(),
    }
}
