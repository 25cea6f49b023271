//! The JDK's classes, fields and methods that Rust code names. Each use finds its target by name once.

use std::sync::atomic::{AtomicU32, Ordering};

use super::arena::Link;
use crate::{Class, Error, Field, Handle, Java, Loader, Method, Symbol, Thread, Value, linking, os};

/// A `&'static KnownClass` for a class of the boot loader.
#[macro_export]
macro_rules! class {
    ($name:expr) => {{
        static KNOWN: $crate::KnownClass = $crate::KnownClass::new($name);
        &KNOWN
    }};
}

/// The offset of a field that a loaded class of the boot loader declares: in an instance or, if static, in the mirror.
#[macro_export]
macro_rules! field {
    ($class:expr, $name:expr) => {{
        static KNOWN: $crate::KnownField = $crate::KnownField::new($class, $name);
        KNOWN.offset()
    }};
}

/// A `&'static KnownMethod` for a method of a class of the boot loader.
#[macro_export]
macro_rules! method {
    ($class:expr, $name:expr, $descriptor:expr) => {{
        static KNOWN: $crate::KnownMethod = $crate::KnownMethod::new($class, $name, $descriptor);
        &KNOWN
    }};
}

pub struct KnownClass {
    name: &'static str,
    class: Link<Class>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> KnownClass {
        KnownClass { name, class: Link::none() }
    }

    /// The class, loaded if need be.
    #[inline]
    pub fn get(&self, thread: &Thread) -> Java<&'static Class> {
        self.class.get().map_or_else(|| self.load(thread), Ok)
    }

    #[cold]
    fn load(&self, thread: &Thread) -> Java<&'static Class> {
        Loader::boot().resolve(thread, self.name.as_bytes()).inspect(|&class| self.class.set(Some(class)))
    }

    pub fn initialized(&self, thread: &Thread) -> Java<&'static Class> {
        let class = self.get(thread)?;
        class.initialize(thread)?;
        Ok(class)
    }

    /// The class if it is loaded. Not a safepoint.
    #[inline]
    pub fn if_loaded(&self) -> Option<&'static Class> {
        self.class.get().or_else(|| {
            Loader::boot().find_loaded(Symbol::find(self.name)?).inspect(|&class| self.class.set(Some(class)))
        })
    }

    /// Whether `object` is an instance. Not a safepoint.
    pub fn has_instance(&self, object: Handle) -> bool {
        self.if_loaded().is_some_and(|class| object.is_instance_of(class))
    }

    /// A new instance on which no constructor has run.
    pub fn allocate(&self, thread: &Thread) -> Java<Handle> {
        thread.new_instance(self.initialized(thread)?)
    }
}

pub struct KnownField {
    class: &'static str,
    name: &'static str,
    offset: AtomicU32,
}

impl KnownField {
    pub const fn new(class: &'static str, name: &'static str) -> KnownField {
        KnownField { class, name, offset: AtomicU32::new(0) }
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        match self.offset.load(Ordering::Relaxed) {
            0 => self.find().offset,
            offset => offset,
        }
    }

    #[cold]
    fn find(&self) -> &'static Field {
        let Some(field) = KnownClass::new(self.class).if_loaded().and_then(|class| class.field_named(self.name)) else {
            os::fatal(&format!("this JDK is not supported: it has no field {}.{}", self.class, self.name));
        };
        self.offset.store(field.offset, Ordering::Relaxed);
        field
    }
}

pub struct KnownMethod {
    class: KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: Link<Method>,
}

impl KnownMethod {
    pub const fn new(class: &'static str, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { class: KnownClass::new(class), name, descriptor, method: Link::none() }
    }

    /// The method, with its class initialized.
    pub fn get(&self, thread: &Thread) -> Java<&'static Method> {
        let class = self.class.initialized(thread)?;
        if let Some(method) = self.method.get() {
            return Ok(method);
        }
        let found = linking::lookup::method(class, Symbol::intern(self.name), Symbol::intern(self.descriptor));
        self.method.set(found);
        found.map_or_else(|| thread.throw(Error::NoSuchMethod, format!("{}.{}", self.class.name, self.name)), Ok)
    }

    /// Calls it without dispatch.
    pub fn call(&self, thread: &Thread, arguments: &[Value]) -> Java<Value> {
        self.get(thread)?.call(thread, arguments)
    }

    pub fn call_virtual(&self, thread: &Thread, arguments: &[Value]) -> Java<Value> {
        self.get(thread)?.call_virtual(thread, arguments)
    }

    /// Makes an instance with this constructor.
    pub fn construct(&self, thread: &Thread, arguments: &[Value]) -> Java<Handle> {
        self.get(thread)?.construct(thread, arguments)
    }
}
