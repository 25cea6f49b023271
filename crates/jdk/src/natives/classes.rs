//! What `Class` and core reflection ask about a class.

use dexel_classfile::attribute::name;
use dexel_classfile::{Attribute, access};
use dexel_vm::linking::{arrays, pool};
use dexel_vm::metadata::class::PRIMITIVES;
use dexel_vm::{Class, Error, Handle, Java, Method, Thread, class, field, vm};

use super::{NonNull, Table, natives};
use crate::reflect::{self, class_array, raw_bytes, signature};

pub(super) const NATIVES: Table = natives! {
    "java/lang/Class" {
        "registerNatives" => |_| ();
        "isInstance" => |_, class: &Class, object: Handle| object.is_instance_of(class);
        "isAssignableFrom" => |_, class: &Class, other: &Class| other.is_subtype_of(class);
        "isInterface" => |_, class: &Class| class.is_interface();
        "isArray" => |_, class: &Class| class.is_array();
        "isPrimitive" => |_, class: &Class| class.is_primitive();
        "isHidden" => |_, class: &Class| class.is_hidden();
        "isRecord0" => |_, class: &Class| class.is_record();
        "getModifiers" => |_, class: &Class| class.modifiers();
        "getClassAccessFlagsRaw0" => |_, class: &Class| class.access();
        "getClassFileVersion0" => |_, class: &Class| file_version(class);
        "getSuperclass" => |_, class: &Class| class.superclass().map_or(Handle::NULL, Class::mirror);
        "getInterfaces0" => |t, class: &Class| class_array(t, class.interfaces().map(Ok))?;
        "initClassName" => |t, class: &Class| class_name(t, class)?;
        "getPrimitiveClass" => |t, (NonNull(name)): NonNull| primitive_class(t, &name.to_text())?;
        "desiredAssertionStatus0" => |_, class: &Class|
            vm().options.assertions.enabled_in(&class.external_name(), class.loader().is_boot());
        "getProtectionDomain0" => |t, this: Handle| this.get_ref(t, field!("java/lang/Class", "protectionDomain"));
        "getSigners" => |t, this: Handle| signers(t, this)?;
        "setSigners" => |t, this: Handle, signers: Handle| set_signers(t, this, signers);

        "getGenericSignature0" => |t, class: &Class| signature(t, class, class.attribute(name::SIGNATURE))?;
        "getRawAnnotations" => |t, class: &Class| raw_bytes(t, class.attribute(name::RUNTIME_VISIBLE_ANNOTATIONS))?;
        "getRawTypeAnnotations" => |t, class: &Class|
            raw_bytes(t, class.attribute(name::RUNTIME_VISIBLE_TYPE_ANNOTATIONS))?;
        "getConstantPool" => |t, class: &Class| super::constant_pool::of_class(t, class)?;
        "getDeclaredFields0" => |t, class: &Class, public_only: bool| declared_fields(t, class, public_only)?;
        "getDeclaredMethods0" => |t, class: &Class, public_only: bool| declared_executables(t, class, public_only, false)?;
        "getDeclaredConstructors0" => |t, class: &Class, public_only: bool|
            declared_executables(t, class, public_only, true)?;
        "getRecordComponents0" => |t, class: &Class| reflect::record_components(t, class)?;

        "getDeclaredClasses0" => |t, class: &Class| member_classes(t, class)?;
        "getDeclaringClass0" => |t, class: &Class| declaring_class(t, class)?;
        "getSimpleBinaryName0" => |t, class: &Class| match class.inner_class_row().filter(|row| row.name_index != 0) {
            Some(row) => t.intern_mutf8(class.pool().utf8(row.name_index))?,
            None => Handle::NULL,
        };
        "getEnclosingMethod0" => |t, class: &Class| enclosing_method(t, class)?;
        "getNestHost0" => |t, class: &Class| class.nest_host(t)?.mirror();
        "getNestMembers0" => |t, class: &Class| nest_members(t, class)?;
        "getPermittedSubclasses0" => |t, class: &Class| match class.attribute(name::PERMITTED_SUBCLASSES) {
            Some(list) => class_array(t, resolvable(t, class, Some(list))?.into_iter().map(Ok))?,
            None => Handle::NULL,
        };
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => |_, class: &Class| class.access();
        "areNestMates" => |t, one: &Class, other: &Class| one.nest_host(t)? == other.nest_host(t)?;
    }
    "java/lang/reflect/Executable" {
        "getParameters0" => |t, this: Handle| reflect::parameters(t, this)?;
        "getTypeAnnotationBytes0" => |t, this: Handle|
            raw_bytes(t, reflect::method_of(this).attribute(name::RUNTIME_VISIBLE_TYPE_ANNOTATIONS))?;
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |t, this: Handle|
            raw_bytes(t, reflect::field_of(this).attribute(name::RUNTIME_VISIBLE_TYPE_ANNOTATIONS))?;
    }
    "jdk/internal/reflect/NativeMethodAccessorImpl" | "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" {
        "invoke0" => |t, method: Handle, receiver: Handle, arguments: Handle| reflect::invoke(t, method, receiver, arguments)?;
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl"
        | "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        "newInstance0" => |t, constructor: Handle, arguments: Handle| reflect::construct(t, constructor, arguments)?;
    }
};

/// What `Class.getName` gives.
pub(super) fn class_name(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let cache = field!("java/lang/Class", "name");
    if class.mirror().get_raw(cache).is_null() {
        class.mirror().set_ref(thread, cache, thread.intern_mutf8(&class.binary_name())?);
    }
    Ok(class.mirror().get_ref(thread, cache))
}

fn file_version(class: &'static Class) -> i32 {
    let class = class.innermost();
    let version = class.version();
    if class.is_primitive() {
        vm().options.feature_version as i32 + 44
    } else {
        i32::from(version.minor) << 16 | i32::from(version.major)
    }
}

fn primitive_class(thread: &Thread, name: &str) -> Java<Handle> {
    let row = PRIMITIVES.iter().find(|row| row.name == name);
    row.map_or_else(|| thread.throw(Error::ClassNotFound, name), |row| Ok(arrays::primitive(row.ty).mirror()))
}

fn signers(thread: &Thread, mirror: Handle) -> Java<Handle> {
    let signers = mirror.get_ref(thread, field!("java/lang/Class", "signers"));
    signers.non_null().map_or(Ok(Handle::NULL), |signers| thread.clone_object(signers))
}

fn set_signers(thread: &Thread, mirror: Handle, signers: Handle) {
    if !mirror.mirrored().is_array() && !mirror.mirrored().is_primitive() {
        mirror.set_ref(thread, field!("java/lang/Class", "signers"), signers);
    }
}

fn declared_fields(thread: &Thread, class: &'static Class, public_only: bool) -> Java<Handle> {
    class.link(thread)?;
    let fields =
        class.fields().iter().filter(|field| !field.is_injected() && (!public_only || field.is(access::PUBLIC)));
    thread.new_array_of(
        class!("java/lang/reflect/Field").get(thread)?,
        fields.map(|field| reflect::new_field(thread, field)),
    )
}

fn declared_executables(thread: &Thread, class: &'static Class, public_only: bool, constructors: bool) -> Java<Handle> {
    class.link(thread)?;
    let element =
        if constructors { class!("java/lang/reflect/Constructor") } else { class!("java/lang/reflect/Method") };
    let is_wanted = |method: &&Method| {
        method.is_constructor() == constructors
            && !method.is_class_initializer()
            && (!public_only || method.is(access::PUBLIC))
    };
    let methods = class.methods().iter().filter(is_wanted);
    thread.new_array_of(element.get(thread)?, methods.map(|method| reflect::new_executable(thread, method)))
}

/// Checks that both classes list `inner` as nested in `outer`.
fn check_agreement(thread: &Thread, outer: &'static Class, inner: &'static Class) -> Java<()> {
    let mut rows = outer.attribute(name::INNER_CLASSES).into_iter().flat_map(|table| table.inner_classes());
    // A shrinker may have dropped the list of members, which Android does not check.
    if inner.is_from_dex() || rows.any(|row| outer.pool().class_name(row.inner_class) == inner.name.bytes()) {
        return Ok(());
    }
    let message = format!("{} and {} disagree on InnerClasses attribute", outer.external_name(), inner.external_name());
    thread.throw(Error::IncompatibleClassChange, message)
}

fn member_classes(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let rows = class.attribute(name::INNER_CLASSES).into_iter().flat_map(|table| table.inner_classes());
    let own = rows.filter(|row| row.outer_class != 0 && class.pool().class_name(row.outer_class) == class.name.bytes());
    class_array(thread, own.map(|row| pool::class(thread, class, row.inner_class.into())))
}

fn declaring_class(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let Some(row) = class.inner_class_row().filter(|row| row.outer_class != 0) else { return Ok(Handle::NULL) };
    let outer = pool::class(thread, class, row.outer_class.into())?;
    check_agreement(thread, outer, class).map(|()| outer.mirror())
}

fn enclosing_method(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let Some(place) = class.attribute(name::ENCLOSING_METHOD).map(|attribute| attribute.enclosing_method()) else {
        return Ok(Handle::NULL);
    };
    let method = class.pool().name_and_type(place.method);
    let text = |bytes| if place.method == 0 { Ok(Handle::NULL) } else { thread.intern_mutf8(bytes) };
    let parts = [
        pool::class(thread, class, place.class.into()).map(Class::mirror)?,
        text(method.name)?,
        text(method.descriptor)?,
    ];
    thread.new_array_of(class!("java/lang/Object").get(thread)?, parts.map(Ok))
}

/// The classes in a list that can be loaded.
fn resolvable(thread: &Thread, class: &'static Class, list: Option<Attribute>) -> Java<Vec<&'static Class>> {
    let mut classes = Vec::new();
    for index in list.into_iter().flat_map(|list| list.classes()) {
        match pool::class(thread, class, index.into()) {
            Ok(listed) => classes.push(listed),
            Err(thrown) if class!("java/lang/VirtualMachineError").has_instance(thread.exception()) => {
                return Err(thrown);
            }
            Err(_) => _ = thread.take_exception(),
        }
    }
    Ok(classes)
}

fn nest_members(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let host = class.nest_host(thread)?;
    let mut members = vec![host];
    for member in resolvable(thread, host, host.attribute(name::NEST_MEMBERS))? {
        if member.nest_host(thread)? == host {
            members.push(member);
        }
    }
    class_array(thread, members.into_iter().map(Ok))
}
