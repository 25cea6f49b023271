//! Giving a loaded class new code, for agents.
//!
//! The class keeps its identity, members and layout, and takes the new class file. Frames that are running go on
//! with their old bodies, which are handed to a copy of the class that keeps the old file and its resolved constants.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use dexel_classfile::attribute::name;
use dexel_classfile::{Attribute, ClassFile, ConstantPool, Member, access};

use super::define::{self, Definition, Place};
use super::verify;
use crate::metadata::arena::Ptr;
use crate::metadata::class::Traits;
use crate::{Class, Error, Field, Handle, Hints, Java, Method, Thread, field, jit, vm};

/// Gives other bytes for a class that is about to be defined, if it has any.
pub type Transformer = fn(&Thread, Option<&[u8]>, &[u8], &Definition) -> Option<Vec<u8>>;

/// Set when the first agent is loaded.
pub static TRANSFORMER: OnceLock<Transformer> = OnceLock::new();

struct Change {
    class: &'static Class,
    /// A copy of the class that has the new file.
    successor: &'static Class,
    /// Where the new file declares each field and each method.
    field_offsets: Vec<u32>,
    method_offsets: Vec<u32>,
}

impl Class {
    pub fn is_modifiable(&self) -> bool {
        !(self.is_array() || self.is_primitive() || self.is_hidden() || self.is_from_dex())
    }

    /// A copy that no object or subclass has for its class, but that has the same mirror and rights.
    fn double(&self, adjust: impl FnOnce(&mut Class, Ptr<Class>)) -> &'static Class {
        let place = Place::reserve(self.loader(), self.vtable().len());
        // SAFETY: a class owns nothing, and is never dropped.
        let mut copy = unsafe { std::ptr::read(self) };
        adjust(&mut copy, place.class());
        place.write(copy, &self.vtable().collect::<Vec<_>>())
    }
}

/// Changes all the classes, or throws and changes none.
pub fn redefine(thread: &Thread, versions: &[(&'static Class, Vec<u8>)]) -> Java<()> {
    let changes = versions.iter().map(|(class, bytes)| prepare(thread, class, bytes)).collect::<Java<Vec<_>>>()?;
    let classes: Vec<&'static Class> = changes.iter().map(|change| change.class).collect();
    jit::replace_bodies(thread, &classes, || changes.iter().for_each(apply));
    Ok(())
}

fn prepare(thread: &Thread, class: &'static Class, bytes: &[u8]) -> Java<Change> {
    class.link(thread)?;
    // The old bodies' rights to private members rest on it.
    class.nest_host(thread)?;
    let loader = class.loader();
    let file =
        define::parse(thread, Some(class.name.bytes()), loader.fixed.copy(bytes).get(), &Definition::new(loader))?;
    let (field_offsets, method_offsets) = match_members(class, &file).or_else(|action| {
        thread.throw(Error::UnsupportedOperation, format!("class redefinition failed: attempted to {action}"))
    })?;
    let successor = class.double(|copy, _| copy.take_file(&file, None, class.id()));
    if class.traits.contains(Traits::NEEDS_VERIFYING) || vm().options.verify_application_classes {
        thread.scope(|| verify::verify(thread, successor))?;
    }
    Ok(Change { class, successor, field_offsets, method_offsets })
}

/// The classes that an attribute lists, in no order.
fn listed<'a>(attribute: Option<Attribute<'a>>, pool: ConstantPool<'a>) -> Vec<&'a [u8]> {
    let mut names: Vec<_> =
        attribute.into_iter().flat_map(|list| list.classes()).map(|index| pool.class_name(index)).collect();
    names.sort_unstable();
    names
}

fn has_same_relatives(class: &Class, file: &ClassFile) -> bool {
    let (old, new) = (class.pool(), file.pool());
    let of_file = |name| file.attributes().named(new, name);
    let hosts = [(class.attribute(name::NEST_HOST), old), (of_file(name::NEST_HOST), new)];
    let [old_host, new_host] = hosts.map(|(host, pool)| host.map(|host| pool.class_name(host.index())));
    old_host == new_host
        && class.attribute(name::RECORD).is_some() == of_file(name::RECORD).is_some()
        && [name::NEST_MEMBERS, name::PERMITTED_SUBCLASSES]
            .into_iter()
            .all(|name| listed(class.attribute(name), old) == listed(of_file(name), new))
}

/// The new offsets of the fields and the methods, or the change that is not allowed.
fn match_members(class: &Class, file: &ClassFile) -> Result<(Vec<u32>, Vec<u32>), &'static str> {
    let pool = file.pool();
    let require = |holds: bool, action| if holds { Ok(()) } else { Err(action) };
    let has_same_parent =
        class.is_interface() || class.superclass().map(|parent| parent.name.bytes()) == file.super_name();
    let interfaces = file.interfaces().map(|index| pool.class_name(index));
    let has_same_interfaces = class.interfaces().map(|interface| interface.name.bytes()).eq(interfaces);
    require(has_same_parent && has_same_interfaces, "change superclass or interfaces")?;
    require((class.access() ^ file.access) & !access::SUPER == 0, "change the class modifiers")?;
    require(
        has_same_relatives(class, file),
        "change the class NestHost, NestMembers, Record, or PermittedSubclasses attribute",
    )?;

    let old_fields = class.fields().iter().filter(|field| !field.is_injected());
    let old_fields = old_fields.map(|field| (field.name.bytes(), field.descriptor.bytes(), field.access));
    let new_fields = file.fields().map(|member| (member.name(pool), member.descriptor(pool), member.access));
    require(old_fields.eq(new_fields), "change the schema (add/remove fields)")?;

    let by_name: hashbrown::HashMap<_, Member> =
        file.methods().map(|member| ((member.name(pool), member.descriptor(pool)), member)).collect();
    require(by_name.len() <= class.methods().len(), "add a method")?;
    let offset_of = |method: &Method| {
        let member = by_name.get(&(method.name.bytes(), method.descriptor.bytes())).ok_or("delete a method")?;
        require(member.method_access(pool) == method.access, "change method modifiers").map(|()| member.offset)
    };
    Ok((
        file.fields().map(|member| member.offset).collect(),
        class.methods().iter().map(offset_of).collect::<Result<_, _>>()?,
    ))
}

/// # Safety
/// The world must be stopped, and no compiler be at work.
unsafe fn overwrite<T>(owner: u32, offset: usize, value: T) {
    // SAFETY: the callers name a field of the metadata at `owner`, which nothing else is reading.
    unsafe { ((owner as usize + offset) as *mut T).write_volatile(value) }
}

fn apply(change: &Change) {
    use std::mem::offset_of;
    let Change { class, successor, .. } = *change;
    let obsolete = class.double(|copy, double| {
        copy.methods = class.loader().changing.collect(class.methods().iter().map(|method| {
            // SAFETY: a method owns nothing, and is never dropped.
            let mut old = unsafe { std::ptr::read(method) };
            old.class = double;
            old
        }));
    });
    // SAFETY: `replace_bodies` has stopped every thread and the compilers.
    unsafe {
        for (old, (method, &offset)) in
            obsolete.methods().iter().zip(class.methods().iter().zip(&change.method_offsets))
        {
            if let Some(body) = method.body() {
                overwrite(body.id(), offset_of!(crate::Body, header.method), old.id());
            }
            old.set_hints(method.hints() | Hints::INSPECTED);
            overwrite(method.id(), offset_of!(Method, member_offset), offset);
            if !method.is(access::NATIVE | access::ABSTRACT) {
                method.header.body.store(0, Ordering::Release);
                method.set_entry(vm().stubs.prepare_entry);
            }
        }
        for (field, &offset) in class.fields().iter().zip(&change.field_offsets) {
            overwrite(field.id(), offset_of!(Field, member_offset), offset);
        }
        overwrite(class.id(), offset_of!(Class, source), successor.source);
        overwrite(class.id(), offset_of!(Class, resolved), successor.resolved);
    }
    forget_reflection(class);
}

/// The library drops what it has cached of a class's members when this count changes.
fn forget_reflection(class: &Class) {
    let (mirror, count): (Handle, _) = (class.mirror(), field!("java/lang/Class", "classRedefinedCount"));
    mirror.set(count, mirror.get::<i32>(count).wrapping_add(1));
    class.subclasses().for_each(forget_reflection);
}
