//! The verifier's view of the loaded classes.

use dexel_bytecode::{ClassId, Hierarchy, LoadFailed, VerifyError, verify_class};
use dexel_classfile::{ClassFile, access};

use super::lookup;
use crate::{Class, Error, Java, Symbol, Thread, Thrown, class};

struct Loaded<'a> {
    thread: &'a Thread,
    current: &'static Class,
}

fn class_of(id: ClassId) -> &'static Class {
    Class::from_id(id.0)
}

impl Hierarchy for Loaded<'_> {
    fn current(&self) -> ClassId {
        ClassId(self.current.id())
    }

    fn load(&mut self, name: &[u8]) -> Result<Option<ClassId>, LoadFailed> {
        match self.current.loader().resolve(self.thread, name) {
            Ok(class) => Ok(Some(ClassId(class.id()))),
            Err(_)
                if self.current.is_from_dex()
                    && class!("java/lang/LinkageError").has_instance(self.thread.exception()) =>
            {
                self.thread.take_exception();
                Ok(None)
            }
            Err(_) => Err(LoadFailed),
        }
    }

    fn name(&self, class: ClassId) -> &[u8] {
        class_of(class).name.bytes()
    }

    fn superclass(&self, class: ClassId) -> Option<ClassId> {
        class_of(class).superclass().map(|parent| ClassId(parent.id()))
    }

    fn is_interface(&self, class: ClassId) -> bool {
        class_of(class).is_interface()
    }

    fn is_protected_elsewhere(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> bool {
        let member =
            Symbol::find(name).zip(Symbol::find(descriptor)).and_then(|(name, descriptor)| match descriptor.bytes() {
                [b'(', ..] => {
                    lookup::method(class_of(class), name, descriptor).map(|method| (method.access, method.class()))
                }
                _ => lookup::field(class_of(class), name, descriptor).map(|field| (field.access, field.class())),
            });
        member.is_some_and(|(flags, owner)| {
            flags & access::PROTECTED != 0 && !std::ptr::eq(owner.package(), self.current.package())
        })
    }
}

pub(super) fn verify(thread: &Thread, class: &'static Class) -> Java<()> {
    // A new version of a class is checked as the class that it will become.
    let mut loaded = Loaded { thread, current: class.mirror().mirrored() };
    let outcome = match class.source.dex {
        Some(dex) => dex.verify(&mut loaded),
        None => {
            let file = ClassFile::parse(class.source.bytes);
            verify_class(&file.or_else(|error| thread.throw(Error::ClassFormat, error.message))?, &mut loaded)
        }
    };
    outcome.or_else(|error| match error {
        VerifyError::Rejected(message) => thread.throw(Error::Verify, message),
        VerifyError::Malformed(message) => thread.throw(Error::ClassFormat, message),
        VerifyError::LoadFailed => Err(Thrown),
    })
}
