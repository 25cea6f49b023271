//! The verifier's view of the loaded classes.

use dexel_bytecode::{ClassId, Hierarchy, LoadFailed, VerifyError, verify_class};
use dexel_classfile::{ClassFile, access, tag};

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

/// The file with another name for its own class constant. A hidden class is not the one that a descriptor means by
/// the name in its file.
fn renamed<'a>(file: ClassFile<'a>, name: &[u8], copy: &'a mut Vec<u8>) -> Option<ClassFile<'a>> {
    let mut pool_offsets = file.pool_offsets;
    let (constant, index) =
        (pool_offsets[usize::from(file.this_class)] as usize, u16::try_from(pool_offsets.len()).ok()?);
    pool_offsets.push(file.bytes.len() as u32);
    *copy = [file.bytes, &[tag::UTF8], &u16::try_from(name.len()).ok()?.to_be_bytes(), name].concat();
    copy[constant + 1..][..2].copy_from_slice(&index.to_be_bytes());
    Some(ClassFile { bytes: copy, pool_offsets, ..file })
}

pub(super) fn verify(thread: &Thread, class: &'static Class) -> Java<()> {
    // A new version of a class is checked as the class that it will become.
    let mut loaded = Loaded { thread, current: class.mirror().mirrored() };
    let outcome = match class.source.dex {
        Some(dex) => dex.verify(&mut loaded),
        None => {
            let file =
                ClassFile::parse(class.source.bytes).or_else(|it| thread.throw(Error::ClassFormat, it.message))?;
            let mut copy = Vec::new();
            match if class.is_hidden() { renamed(file, class.name.bytes(), &mut copy) } else { Some(file) } {
                Some(file) => verify_class(&file, &mut loaded),
                None => return thread.throw(Error::ClassFormat, "The constant pool has no room for a hidden name"),
            }
        }
    };
    outcome.or_else(|error| match error {
        VerifyError::Rejected(message) => thread.throw(Error::Verify, message),
        VerifyError::Malformed(message) => thread.throw(Error::ClassFormat, message),
        VerifyError::LoadFailed => Err(Thrown),
    })
}
