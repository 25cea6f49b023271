//! Resolving a class's constants, each once.
//!
//! A resolved entry holds the address of a class, field, method or cell. One that failed with a `LinkageError` holds
//! the error's cell plus one, and fails the same way from then on.

use std::sync::atomic::{AtomicU32, Ordering};

use dexel_bytecode::Type;
use dexel_classfile::{Constant, tag};

use super::resolve::{self, Named};
use super::{access, dynamic};
use crate::metadata::loader::cell_value;
use crate::{Class, Error, Field, Handle, Java, Method, Symbol, Thread, Thrown, Value, class};

const FAILED: u32 = 1;

fn entry(class: &Class, index: u32) -> &'static AtomicU32 {
    &class.resolved.get()[index as usize]
}

/// What the entry has resolved to, if anything. Any thread may ask.
pub fn peek(class: &Class, index: u32) -> Option<u32> {
    Some(entry(class, index).load(Ordering::Acquire)).filter(|&word| word != 0 && word & FAILED == 0)
}

/// Whether no attempt to resolve the entry has ended. Any thread may ask.
pub fn is_unresolved(class: &Class, index: u32) -> bool {
    entry(class, index).load(Ordering::Acquire) == 0
}

/// The word that records the pending exception, if it is one that later attempts must repeat.
pub(super) fn failure_word(thread: &Thread, class: &Class) -> Java<u32> {
    if !class!("java/lang/LinkageError").has_instance(thread.exception()) {
        return Err(Thrown);
    }
    let error = thread.take_exception().ok_or(Thrown)?;
    let cell = class.home().new_cell(thread, error)?;
    let _ = thread.throw_object::<()>(error);
    Ok(cell | FAILED)
}

/// Turns a stored word into a result. `mine` is what this attempt tried to store: its exception may still be pending.
pub(super) fn outcome(thread: &Thread, stored: u32, mine: u32) -> Java<u32> {
    if stored == mine && stored & FAILED != 0 {
        return Err(Thrown);
    }
    thread.take_exception();
    if stored & FAILED == 0 { Ok(stored) } else { thread.throw_like(cell_value(stored & !FAILED)) }
}

fn once(thread: &Thread, class: &Class, index: u32, resolve: impl FnOnce() -> Java<u32>) -> Java<u32> {
    let entry = entry(class, index);
    match entry.load(Ordering::Acquire) {
        0 => thread.scope(|| {
            let mine = resolve().or_else(|_| failure_word(thread, class))?;
            outcome(
                thread,
                entry.compare_exchange(0, mine, Ordering::AcqRel, Ordering::Acquire).err().unwrap_or(mine),
                mine,
            )
        }),
        stored if stored & FAILED == 0 => Ok(stored),
        stored => outcome(thread, stored, 0),
    }
}

pub fn class(thread: &Thread, from: &'static Class, index: u32) -> Java<&'static Class> {
    let resolve = || {
        let class = from.loader().resolve(thread, from.pool().class_name(index))?;
        access::check_class(thread, from, class)?;
        Ok(class.id())
    };
    once(thread, from, index, resolve).map(Class::from_id)
}

/// The class, name and descriptor of a field or method constant.
pub fn named(thread: &Thread, from: &'static Class, index: u32) -> Java<Named> {
    let member = from.pool().member(index);
    let class = class(thread, from, member.class_index.into())?;
    Ok(Named { class, name: Symbol::intern(member.name), descriptor: Symbol::intern(member.descriptor) })
}

pub fn field(thread: &Thread, from: &'static Class, index: u32) -> Java<&'static Field> {
    let resolve = || resolve::field(thread, Some(from), named(thread, from, index)?).map(Field::id);
    once(thread, from, index, resolve).map(Field::from_id)
}

/// Whether a method constant says that `named`, its class, is an interface. Unless it is called as an interface's,
/// one from DEX does not say, and so is right either way.
pub fn claims_interface(from: &Class, index: u32, named: &Class) -> bool {
    from.pool().tag(index) == tag::INTERFACE_METHOD || from.is_from_dex() && named.is_interface()
}

pub fn method(thread: &Thread, from: &'static Class, index: u32) -> Java<&'static Method> {
    let resolve = || {
        let named = named(thread, from, index)?;
        resolve::check_class_kind(thread, named.class, claims_interface(from, index, named.class))?;
        resolve::method(thread, Some(from), named).map(Method::id)
    };
    once(thread, from, index, resolve).map(Method::from_id)
}

/// The type of what a dynamic constant gives, or `Ref` for another constant.
fn cell_type(from: &Class, index: u32) -> Type {
    match from.pool().get(index) {
        Constant::Dynamic { name_and_type, .. } => {
            Type::of_descriptor(from.pool().name_and_type(name_and_type).descriptor[0])
        }
        _ => Type::Ref,
    }
}

/// The address of the value of a string, class, method type, method handle or dynamic constant.
pub fn cell(thread: &Thread, from: &'static Class, index: u32) -> Java<u32> {
    let pool = from.pool();
    if pool.tag(index) == tag::CLASS {
        return Ok(class(thread, from, index)?.mirror_cell());
    }
    once(thread, from, index, || {
        if !thread.has_stack_for(0) {
            // Dynamic constants can name each other in a cycle.
            return thread.throw_stack_overflow();
        }
        let object = match pool.get(index) {
            Constant::String { value } => thread.intern_mutf8(pool.utf8(value))?,
            Constant::MethodType { descriptor } => dynamic::method_type(thread, from, pool.utf8(descriptor))?,
            Constant::MethodHandle { kind, member } => dynamic::method_handle(thread, from, kind, member.into())?,
            Constant::Dynamic { .. } => dynamic::constant(thread, from, index)?,
            _ => match from.source.dex.and_then(|dex| Some((dex, dex.string_constant(index)?))) {
                Some((dex, string)) => super::dex::string(thread, from, dex, string)?,
                None => return thread.throw(Error::Internal, format!("constant {index} cannot be loaded")),
            },
        };
        match (cell_type(from, index), object.unboxed(thread)) {
            (Type::Ref, _) | (_, None) => from.home().new_cell(thread, object),
            (_, Some((_, value))) => Ok(from.home().fixed.copy(&[value.word()]).address()),
        }
    })
}

/// The type and value of any constant that `ldc` could load.
pub fn loadable(thread: &Thread, from: &'static Class, index: u32) -> Java<(Type, Value)> {
    Ok(match from.pool().get(index) {
        Constant::Integer(value) => (Type::Int, value.into()),
        Constant::Long(value) => (Type::Long, value.into()),
        Constant::Float(bits) => (Type::Float, Value::Bits(bits.into())),
        Constant::Double(bits) => (Type::Double, Value::Bits(bits)),
        _ => match (cell_type(from, index), cell(thread, from, index)?) {
            (Type::Ref, cell) => (Type::Ref, cell_value(cell).into()),
            // SAFETY: `cell` gives the address of a word for a constant that is not an object.
            (ty, cell) => (ty, Value::Bits(unsafe { *(cell as usize as *const u64) })),
        },
    })
}

/// A constant as an object.
pub fn boxed(thread: &Thread, from: &'static Class, index: u32) -> Java<Handle> {
    let (ty, value) = loadable(thread, from, index)?;
    thread.boxed(ty, value)
}
