//! What `java.lang.invoke` links: method types and handles, dynamic constants, call sites and polymorphic calls.

use std::sync::atomic::Ordering;

use dexel_abi::memory::{GLOBALS, Globals};
use dexel_bytecode::Type;
use dexel_classfile::attribute::{BootstrapMethod, name};
use dexel_classfile::{Constant, NameAndType, access as flags, descriptor, reference_kind};
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::{access, pool, resolve, spin};
use crate::execution::native::Binding;
use crate::metadata::loader::NULL_CELL;
use crate::{Args, Class, Error, Handle, Java, Method, Ptr, Symbol, Thread, Value, class, field, method, version, vm};

pub const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

/// The signature-polymorphic methods that the VM itself implements.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Linker {
    InvokeBasic,
    Static,
    Special,
    Virtual,
    Interface,
    Native,
}

impl Linker {
    pub fn named(name: &[u8]) -> Option<Linker> {
        Some(match name {
            b"invokeBasic" => Linker::InvokeBasic,
            b"linkToStatic" => Linker::Static,
            b"linkToSpecial" => Linker::Special,
            b"linkToVirtual" => Linker::Virtual,
            b"linkToInterface" => Linker::Interface,
            b"linkToNative" => Linker::Native,
            _ => return None,
        })
    }

    /// Which linker a method is, if any.
    pub fn of(method: &Method) -> Option<Linker> {
        Linker::named(method.name.bytes()).filter(|_| method.member().is_none() && method.class().loader().is_boot())
    }
}

/// The method that a `MemberName` has been resolved to.
pub fn member_method(member: Handle) -> Option<&'static Method> {
    let id = member.get::<i32>(field!("java/lang/invoke/MemberName", "vmTarget"));
    (id != 0).then(|| Method::from_id(id as u32))
}

/// Keeps only what a call's words show: objects, and the four kinds of number.
fn erase(method_descriptor: &[u8]) -> Vec<u8> {
    let basic = |one: &'_ [u8]| -> &'static [u8] {
        match Type::of_descriptor(one[0]).widened() {
            Type::Void => b"V",
            Type::Long => b"J",
            Type::Float => b"F",
            Type::Double => b"D",
            Type::Ref => b"Ljava/lang/Object;",
            _ => b"I",
        }
    };
    let parameters: Vec<u8> = descriptor::parameters(method_descriptor).flat_map(basic).copied().collect();
    [b"(", &parameters[..], b")", basic(descriptor::return_type(method_descriptor))].concat()
}

/// The method that stands for a linker at one shape of call.
pub fn linker_method(thread: &Thread, linker: Linker, name: Symbol, descriptor: &[u8]) -> Java<&'static Method> {
    static MADE: Mutex<Option<HashMap<(Symbol, Symbol), &'static Method>>> = Mutex::new(None);
    // The stubs come here, in place of the target, when the receiver is null.
    fn null_receiver(thread: &Thread, _: Args) -> Java<Value> {
        thread.throw_bare(Error::NullPointer)
    }
    let handle_class = class!("java/lang/invoke/MethodHandle").get(thread)?;
    publish_offsets(thread)?;
    let descriptor = Symbol::intern(erase(descriptor));
    let mut made = MADE.lock();
    Ok(made.get_or_insert_default().entry((name, descriptor)).or_insert_with(|| {
        let receiver = if linker == Linker::InvokeBasic { 0 } else { flags::STATIC };
        let access = flags::NATIVE | flags::SYNTHETIC | flags::FINAL | receiver;
        let method =
            handle_class.loader().changing.put(Method::new(Ptr::new(handle_class), name, descriptor, access, 0));
        let stubs = &vm().stubs;
        let entry = match linker {
            Linker::InvokeBasic => stubs.invoke_basic,
            Linker::Static => stubs.link_to_static,
            Linker::Special => stubs.link_to_special,
            Linker::Virtual | Linker::Interface => stubs.link_to_virtual,
            Linker::Native => return method,
        };
        method.bind(Binding { function: null_receiver, data: 0 });
        method.set_entry(entry);
        method
    }))
}

fn publish_offsets(thread: &Thread) -> Java<()> {
    class!("java/lang/invoke/LambdaForm").get(thread)?;
    class!("java/lang/invoke/MemberName").get(thread)?;
    // SAFETY: the heap maps the page of globals before any thread attaches.
    let globals = unsafe { &*(GLOBALS as *const Globals) };
    globals.handle_form_offset.store(field!("java/lang/invoke/MethodHandle", "form"), Ordering::Relaxed);
    globals.form_entry_offset.store(field!("java/lang/invoke/LambdaForm", "vmentry"), Ordering::Relaxed);
    globals.member_target_offset.store(field!("java/lang/invoke/MemberName", "vmTarget"), Ordering::Relaxed);
    Ok(())
}

fn accessible_type(thread: &Thread, from: &'static Class, descriptor: &[u8]) -> Java<Handle> {
    let class = from.loader().resolve_descriptor(thread, descriptor)?;
    access::check_class(thread, from, class)?;
    Ok(class.mirror())
}

pub fn method_type(thread: &Thread, from: &'static Class, descriptor: &[u8]) -> Java<Handle> {
    let parameters = descriptor::parameters(descriptor).map(|one| accessible_type(thread, from, one));
    let parameters = thread.new_array_of(class!("java/lang/Class").get(thread)?, parameters)?;
    let result = accessible_type(thread, from, descriptor::return_type(descriptor))?;
    let find =
        method!(NATIVES, "findMethodHandleType", "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;");
    Ok(find.call(thread, &[result.into(), parameters.into()])?.object())
}

/// The `MethodType` of a method descriptor, or the `Class` of a field descriptor.
fn type_object(thread: &Thread, from: &'static Class, descriptor: &[u8]) -> Java<Handle> {
    if descriptor[0] == b'(' {
        method_type(thread, from, descriptor)
    } else {
        accessible_type(thread, from, descriptor)
    }
}

pub(super) fn method_handle(thread: &Thread, from: &'static Class, kind: u8, member: u32) -> Java<Handle> {
    let named = pool::named(thread, from, member)?;
    if kind >= reference_kind::INVOKE_VIRTUAL {
        resolve::check_class_kind(thread, named.class, pool::claims_interface(from, member, named.class))?;
    }
    let name = thread.intern_mutf8(named.name.bytes())?;
    let ty = type_object(thread, from, named.descriptor.bytes())?;
    let link = method!(
        NATIVES,
        "linkMethodHandleConstant",
        "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;"
    );
    let arguments = [from.mirror().into(), kind.into(), named.class.mirror().into(), name.into(), ty.into()];
    Ok(link.call(thread, &arguments)?.object())
}

/// The bootstrap entry, and the name and descriptor, of a dynamic constant or call site.
pub(super) fn bootstrap_of(from: &Class, index: u32) -> Option<(BootstrapMethod<'static>, NameAndType<'static>)> {
    let (Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type }) =
        from.pool().get(index)
    else {
        return None;
    };
    let entry = from.attribute(name::BOOTSTRAP_METHODS)?.bootstrap_methods().nth(bootstrap.into())?;
    Some((entry, from.pool().name_and_type(name_and_type)))
}

/// The bootstrap method, name, type and static arguments of a dynamic constant or call site.
fn bootstrap_arguments(thread: &Thread, from: &'static Class, index: u32) -> Java<[Handle; 4]> {
    let Some((entry, target)) = bootstrap_of(from, index) else {
        return thread.throw(Error::ClassFormat, format!("Missing bootstrap method in class file {}", from.name));
    };
    let method = pool::boxed(thread, from, entry.method.into())?;
    let (name, ty) = (thread.intern_mutf8(target.name)?, type_object(thread, from, target.descriptor)?);
    let statics = entry.arguments.map(|argument| pool::boxed(thread, from, argument.into()));
    let statics = thread.new_array_of(class!("java/lang/Object").get(thread)?, statics)?;
    Ok([method, name, ty, if statics.length() == 0 { Handle::NULL } else { statics }])
}

pub(super) fn constant(thread: &Thread, from: &'static Class, index: u32) -> Java<Handle> {
    version::link_dynamic_constant(thread, from, index, bootstrap_arguments(thread, from, index)?)
}

/// The method that a dynamic or polymorphic call runs, and the cell of its extra last argument.
pub(super) type Target = (&'static Method, u32);

fn adapter(thread: &Thread, from: &Class, link: impl FnOnce(Handle) -> Java<Handle>) -> Java<Target> {
    let appendix = thread.new_array(class!("java/lang/Object").get(thread)?.array_class(thread)?, 1)?;
    let member = link(appendix)?;
    let Some(method) = member.non_null().and_then(member_method) else {
        return thread.throw(Error::Linkage, "the call site has no target");
    };
    method.class().initialize(thread)?;
    if method.class().home().is_annex() {
        from.home().new_cell(thread, member)?;
    }
    Ok((method, from.home().new_cell(thread, appendix.element(thread, 0))?))
}

pub(super) fn call_site(thread: &Thread, from: &'static Class, index: u32) -> Java<Target> {
    if let Some(target) = spin::link(thread, from, index) {
        return Ok(target);
    }
    if crate::image::builder::is_building() {
        return thread.throw_bare(Error::UnsupportedOperation);
    }
    let arguments = bootstrap_arguments(thread, from, index)?;
    adapter(thread, from, |appendix| version::link_call_site(thread, from, index, arguments, appendix))
}

pub(super) fn polymorphic_call(thread: &Thread, from: &'static Class, index: u32) -> Java<Target> {
    let named = pool::named(thread, from, index)?;
    if let Some(linker) = Linker::named(named.name.bytes()) {
        let method = linker_method(thread, linker, named.name, named.descriptor.bytes())?;
        access::check_member(thread, from, (named.class, named.class), method.access, || format!("method '{method}'"))?;
        return Ok((method, NULL_CELL));
    }
    let (name, ty) = (thread.intern_mutf8(named.name.bytes())?, method_type(thread, from, named.descriptor.bytes())?);
    let link = method!(
        NATIVES,
        "linkMethod",
        "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;"
    );
    let (caller, kind, owner) =
        (from.mirror().into(), reference_kind::INVOKE_VIRTUAL.into(), named.class.mirror().into());
    adapter(thread, from, |appendix| {
        Ok(link.call(thread, &[caller, kind, owner, name.into(), ty.into(), appendix.into()])?.object())
    })
}
