//! Finding a class by name through a loader.

use dexel_bytecode::Type;

use super::boot_path::Found;
use super::define::{self, Definition};
use super::{arrays, constraints};
use crate::image::builder;
use crate::metadata::arena::Ptr;
use crate::metadata::symbol::text_of;
use crate::{Class, Error, Java, Loader, Symbol, Thread, class, field, method, vm};

const MOST_DIMENSIONS: usize = 255;
const LONGEST_NAME: usize = u16::MAX as usize;

impl Loader {
    /// The class for a name in internal form. A class that is missing gives `None` or the loader's own exception.
    pub fn load(&'static self, thread: &Thread, name: &[u8]) -> Java<Option<&'static Class>> {
        if let Some(class) = Symbol::find(name).and_then(|name| self.find_loaded(name)) {
            return Ok(Some(class));
        }
        match name {
            _ if name.len() > LONGEST_NAME => Ok(None),
            [b'[', ..] => self.load_array(thread, name),
            _ if builder::is_building() => thread.scope(|| match builder::load(thread, self, name)? {
                Some(class) => self.record(thread, class).map(Some),
                None => Ok(None),
            }),
            _ if self.is_boot() => thread.scope(|| self.load_from_boot_path(thread, name)),
            _ => thread.scope(|| self.ask_java(thread, name)),
        }
    }

    /// As [`Loader::load`], but a class that is missing is a `NoClassDefFoundError`.
    pub fn resolve(&'static self, thread: &Thread, name: &[u8]) -> Java<&'static Class> {
        match self.load(thread, name) {
            Ok(Some(class)) => Ok(class),
            Ok(None) => thread.throw(Error::NoClassDefFound, text_of(name)),
            Err(_) if class!("java/lang/ClassNotFoundException").has_instance(thread.exception()) => {
                thread.throw_caused(Error::NoClassDefFound, Some(&text_of(name)), thread.take_exception())
            }
            Err(thrown) => Err(thrown),
        }
    }

    /// The class for a field descriptor or `V`.
    pub fn resolve_descriptor(&'static self, thread: &Thread, descriptor: &[u8]) -> Java<&'static Class> {
        match descriptor {
            [b'L', name @ .., b';'] => self.resolve(thread, name),
            [letter] => Ok(arrays::primitive(Type::of_descriptor(*letter))),
            _ => self.resolve(thread, descriptor),
        }
    }

    /// The class for a name if this loader would give it without running code. Any thread may ask.
    pub fn peek(&self, name: &[u8]) -> Option<&'static Class> {
        match name {
            [b'[', b'L', element @ .., b';'] => self.peek(element)?.existing_array_class(),
            [b'[', b'[', ..] => self.peek(&name[1..])?.existing_array_class(),
            _ => self.find_loaded(Symbol::find(name)?),
        }
    }

    fn load_array(&'static self, thread: &Thread, name: &[u8]) -> Java<Option<&'static Class>> {
        let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
        let element = match &name[dimensions..] {
            _ if dimensions > MOST_DIMENSIONS => None,
            [b'L', element @ .., b';'] if element.first() != Some(&b'[') => self.load(thread, element)?,
            [letter] if b"ZBCSIJFD".contains(letter) => Some(arrays::primitive(Type::of_descriptor(*letter))),
            _ => None,
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(thread))).transpose()
    }

    fn load_from_boot_path(&'static self, thread: &Thread, name: &[u8]) -> Java<Option<&'static Class>> {
        let own = || Some(Found { bytes: (vm().hooks.find_own_class)(name)?.into(), entry: Some("dexel".to_owned()) });
        let Some(found) = vm().boot_path.find(name).or_else(own) else { return Ok(None) };
        let definition = Definition {
            is_from_image: found.entry.is_none(),
            is_from_file: found.entry.is_none(),
            may_race: true,
            ..Definition::new(self)
        };
        let source = found.entry.as_deref();
        let class = define::define(thread, Some(name), found.bytes, &Definition { source, ..definition })?;
        if let Some(entry) = source {
            class.package().boot_location.get_or_init(|| Symbol::intern(entry));
        }
        Ok(Some(class))
    }

    fn ask_java(&'static self, thread: &Thread, name: &[u8]) -> Java<Option<&'static Class>> {
        let object = self.object(thread);
        let dotted: Vec<u8> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        let arguments = [object.into(), thread.new_string_mutf8(&dotted)?.into()];
        let load_class = method!("java/lang/ClassLoader", "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");
        let ask = || load_class.call_virtual(thread, &arguments);
        let is_parallel = !object.get_raw(field!("java/lang/ClassLoader", "parallelLockMap")).is_null();
        let answer = if is_parallel { ask() } else { thread.synchronized(object, ask) }?.object();
        match answer.non_null().map(|mirror| mirror.mirrored()) {
            Some(class) if class.name.bytes() == name && !class.is_primitive() => self.record(thread, class).map(Some),
            _ => Ok(None),
        }
    }

    /// Makes this loader an initiating loader of `class`. The first answer for a name stands.
    fn record(&'static self, thread: &Thread, class: &'static Class) -> Java<&'static Class> {
        if let Some(earlier) = self.find_loaded(class.name) {
            return Ok(earlier);
        }
        if class.header.shape.keeps_alive == class.mirror().raw() {
            // A loader that is no ancestor of this one could otherwise die while this one still names its class.
            self.new_cell(thread, class.mirror())?;
        }
        constraints::admit(thread, self, class, || {
            self.classes.lock().entry(class.name).or_insert(Ptr::new(class)).get()
        })
    }
}
