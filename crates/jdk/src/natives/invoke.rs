//! `MethodHandleNatives`: resolving `MemberName`s, and changing call sites.

use std::sync::atomic::{Ordering, fence};

use dexel_abi::metadata::DISPATCH_DIRECT;
use dexel_classfile::{access, reference_kind as kind};
use dexel_vm::linking::dynamic::{self, Linker};
use dexel_vm::linking::resolve::{self, Named};
use dexel_vm::{Class, Error, Field, Handle, Hints, Java, Method, Symbol, Thread, Type, class, field, jit, version};

use super::{NonNull, Table, natives};
use crate::reflect;

const MEMBER: &str = "java/lang/invoke/MemberName";
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const HIDDEN_MEMBER: i32 = 1 << 22;
const KIND_SHIFT: i32 = 24;
/// The mode of `publicLookup`, which has no class of its own to check against.
const UNCONDITIONAL: i32 = 0x20;

pub(super) const NATIVES: Table = natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives" | "clearCallSiteContext" => |_| ();
        "init" => |t, (NonNull(member)): NonNull, (NonNull(reflected)): NonNull| from_reflection(t, member, reflected);
        "expand" => |t, (NonNull(member)): NonNull| expand(t, member)?;
        "resolve" => |t, (NonNull(member)): NonNull, caller: Handle, mode: i32, is_speculative: bool| {
            let caller = caller.non_null().filter(|_| mode != UNCONDITIONAL).map(Handle::mirrored);
            match resolve_member(t, member, caller) {
                Err(_) if is_speculative => t.take_exception().map_or(Handle::NULL, |_| Handle::NULL),
                result => result.map(|()| member)?,
            }
        };
        "objectFieldOffset" | "staticFieldOffset" => |t, (NonNull(member)): NonNull| i64::from(field_of(t, member)?.offset);
        "staticFieldBase" => |t, (NonNull(member)): NonNull| field_of(t, member)?.class().mirror();
        "getMemberVMInfo" => |t, (NonNull(member)): NonNull| vm_info(t, member)?;
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile" => |t, site: Handle, target: Handle| {
            site.set_ref(t, field!("java/lang/invoke/CallSite", "target"), target);
            fence(Ordering::SeqCst);
            jit::call_site_changed(t, site)
        };
        // It lists constants for the JDK to check against its own; there are none to list.
        "getNamedCon" => |_| 0;
    }
};

fn flags_of(member: Handle) -> i32 {
    member.get(field!(MEMBER, "flags"))
}

fn kind_of(member: Handle) -> u8 {
    (flags_of(member) >> KIND_SHIFT & 15) as u8
}

fn fill(thread: &Thread, member: Handle, class: &Class, target: u32, flags: i32, kind: u8) {
    member.set(field!(MEMBER, "vmTarget"), target as i32);
    member.set(field!(MEMBER, "flags"), flags | i32::from(kind) << KIND_SHIFT);
    member.set_ref(thread, field!(MEMBER, "clazz"), class.mirror());
}

/// A method's modifiers, with the marks that `MemberName` and stack frames keep beside them.
pub(super) fn method_flags(method: &Method) -> i32 {
    let mark = |hint, flag| if method.hints().contains(hint) { flag } else { 0 };
    let hidden = if version::feature() >= 22 { mark(Hints::HIDDEN, HIDDEN_MEMBER) } else { 0 };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    i32::from(method.access) | sort | hidden | mark(Hints::CALLER_SENSITIVE, CALLER_SENSITIVE)
}

/// `dispatches_on` is the class through which a virtual or interface call names the method.
pub(super) fn set_method(thread: &Thread, member: Handle, method: &Method, dispatches_on: Option<&'static Class>) {
    let is_bound = method.dispatch() == DISPATCH_DIRECT || method.is(access::PRIVATE);
    let (kind, class) = match dispatches_on.filter(|_| !is_bound) {
        _ if method.is_static() => (kind::INVOKE_STATIC, method.class()),
        None => (kind::INVOKE_SPECIAL, method.class()),
        Some(_) if !method.class().is_interface() => (kind::INVOKE_VIRTUAL, method.class()),
        Some(named) if named.is_interface() => (kind::INVOKE_INTERFACE, method.class()),
        Some(named) => (kind::INVOKE_VIRTUAL, named),
    };
    fill(thread, member, class, method.id(), method_flags(method), kind);
}

fn set_field(thread: &Thread, member: Handle, field: &Field, is_setter: bool) {
    let getter = if field.is_static() { kind::GET_STATIC } else { kind::GET_FIELD };
    let flags = i32::from(field.access) | IS_FIELD | if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    fill(
        thread,
        member,
        field.class(),
        field.id(),
        flags,
        getter + if is_setter { kind::PUT_FIELD - kind::GET_FIELD } else { 0 },
    );
}

fn field_of(thread: &Thread, member: Handle) -> Java<&'static Field> {
    match member.get::<i32>(field!(MEMBER, "vmTarget")) {
        id if id != 0 && flags_of(member) & IS_FIELD != 0 => Ok(Field::from_id(id as u32)),
        _ => thread.throw(Error::Internal, "a resolved field is required"),
    }
}

/// The body of a signature-polymorphic method, which only reflection can reach.
pub(super) fn refuse_reflective_call(thread: &Thread, args: dexel_vm::Args) -> Java<dexel_vm::Value> {
    let (class, name) = (args.method().class().external_name(), args.method().name);
    let class = class.trim_start_matches("java.lang.invoke.");
    thread.throw(Error::UnsupportedOperation, format!("cannot reflectively invoke {class}.{name}"))
}

pub(super) fn is_signature_polymorphic(method: &Method) -> bool {
    let flags = access::NATIVE | access::VARARGS;
    method.access & flags == flags && method.class().package().name.is("java/lang/invoke")
}

fn from_reflection(thread: &Thread, member: Handle, reflected: Handle) {
    if class!("java/lang/reflect/Field").has_instance(reflected) {
        return set_field(thread, member, reflect::field_of(reflected), false);
    }
    let method = reflect::method_of(reflected);
    // Such a method means nothing without the type of a call. The JDK notices that the class stays unset.
    if !is_signature_polymorphic(method) {
        set_method(thread, member, method, Some(method.class()));
    }
}

/// The descriptor of a `MethodType`, `Class` or descriptor string.
fn descriptor_of(thread: &Thread, ty: Handle) -> Vec<u8> {
    const METHOD_TYPE: &str = "java/lang/invoke/MethodType";
    if class!("java/lang/Class").has_instance(ty) {
        ty.mirrored().descriptor()
    } else if class!(METHOD_TYPE).has_instance(ty) {
        let parameters = ty.get_ref(thread, field!(METHOD_TYPE, "ptypes")).elements(thread);
        let result = ty.get_ref(thread, field!(METHOD_TYPE, "rtype")).mirrored().descriptor();
        [b'(']
            .into_iter()
            .chain(parameters.flat_map(|one| one.mirrored().descriptor()))
            .chain([b')'])
            .chain(result)
            .collect()
    } else {
        ty.to_mutf8()
    }
}

fn resolve_member(thread: &Thread, member: Handle, caller: Option<&'static Class>) -> Java<()> {
    if member.get::<i32>(field!(MEMBER, "vmTarget")) != 0 {
        return Ok(());
    }
    let parts = [field!(MEMBER, "clazz"), field!(MEMBER, "name"), field!(MEMBER, "type")];
    let [Some(class), Some(name), Some(ty)] = parts.map(|offset| member.get_ref(thread, offset).non_null()) else {
        return thread.throw(Error::IllegalArgument, "nothing to resolve");
    };
    let (name, descriptor) = (Symbol::intern(name.to_mutf8()), Symbol::intern(descriptor_of(thread, ty)));
    let (named, kind) = (Named { class: class.mirrored(), name, descriptor }, kind_of(member));
    named.class.link(thread)?;
    if flags_of(member) & IS_FIELD != 0 {
        set_field(thread, member, resolve::field(thread, None, named)?, kind >= kind::PUT_FIELD);
        return Ok(());
    }
    let is_handle_class = class!("java/lang/invoke/MethodHandle").if_loaded() == Some(named.class);
    if let Some(linker) = Linker::named(name.bytes()).filter(|_| is_handle_class) {
        set_method(thread, member, dynamic::linker_method(thread, linker, name, descriptor.bytes())?, None);
        return Ok(());
    }
    let dispatches = matches!(kind, kind::INVOKE_VIRTUAL | kind::INVOKE_INTERFACE);
    if dispatches {
        resolve::check_class_kind(thread, named.class, kind == kind::INVOKE_INTERFACE)?;
    }
    let mut method = resolve::method(thread, caller, named)?;
    if method.is_class_initializer() || method.is_constructor() != (flags_of(member) & IS_CONSTRUCTOR != 0) {
        return thread.throw(Error::NoSuchMethod, format!("'{method}'"));
    }
    resolve::check_static(thread, method, kind == kind::INVOKE_STATIC)?;
    if kind == kind::INVOKE_SPECIAL {
        method = resolve::select_special(caller, named.class, method);
        if method.is(access::ABSTRACT) {
            return thread.throw(Error::AbstractMethod, format!("'{method}'"));
        }
    }
    set_method(thread, member, method, dispatches.then_some(named.class));
    Ok(())
}

/// Fills in the name and type of a member that has only its target.
fn expand(thread: &Thread, member: Handle) -> Java<()> {
    let (name, descriptor, class) = match dynamic::member_method(member).filter(|_| flags_of(member) & IS_FIELD == 0) {
        Some(method) => (method.name, method.descriptor, method.class()),
        None => field_of(thread, member).map(|field| (field.name, field.descriptor, field.class()))?,
    };
    if member.get_raw(field!(MEMBER, "name")).is_null() {
        member.set_ref(thread, field!(MEMBER, "name"), thread.intern_mutf8(name.bytes())?);
    }
    if member.get_raw(field!(MEMBER, "type")).is_null() {
        let ty = match descriptor.bytes() {
            method @ [b'(', ..] => thread.new_string_mutf8(method)?,
            field => class.loader().resolve_descriptor(thread, field)?.mirror(),
        };
        member.set_ref(thread, field!(MEMBER, "type"), ty);
    }
    Ok(())
}

/// What the JDK's assertions check: an index that is negative for a direct call, and the member or its class.
fn vm_info(thread: &Thread, member: Handle) -> Java<Handle> {
    let (index, target) = match kind_of(member) {
        kind::INVOKE_VIRTUAL | kind::INVOKE_INTERFACE => (0, member),
        _ if flags_of(member) & IS_FIELD == 0 => (-1, member),
        _ => field_of(thread, member).map(|field| (i64::from(field.offset), field.class().mirror()))?,
    };
    thread.new_array_of(class!("java/lang/Object").get(thread)?, [thread.boxed(Type::Long, index.into()), Ok(target)])
}
