//! Making `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects.

use dexel_classfile::attribute::name;
use dexel_classfile::{Attribute, descriptor, tag};
use dexel_vm::{Class, Error, Field, Handle, Java, Method, Symbol, Thread, class, field, method};

const FIELD: &str = "java/lang/reflect/Field";
const METHOD: &str = "java/lang/reflect/Method";
const CONSTRUCTOR: &str = "java/lang/reflect/Constructor";
const COMPONENT: &str = "java/lang/reflect/RecordComponent";
const FIELD_MODIFIERS: u16 = 0x50df;
const METHOD_MODIFIERS: u16 = 0x1dff;

pub(crate) fn class_array(thread: &Thread, classes: impl Iterator<Item = Java<&'static Class>>) -> Java<Handle> {
    thread.new_array_of(class!("java/lang/Class").get(thread)?, classes.map(|class| class.map(Class::mirror)))
}

/// An attribute's bytes, or null.
pub(crate) fn raw_bytes(thread: &Thread, attribute: Option<Attribute>) -> Java<Handle> {
    attribute.map_or(Ok(Handle::NULL), |attribute| thread.new_byte_array(attribute.data))
}

/// The text of a `Signature` attribute, or null.
pub(crate) fn signature(thread: &Thread, class: &Class, attribute: Option<Attribute>) -> Java<Handle> {
    attribute.map_or(Ok(Handle::NULL), |attribute| thread.new_string_mutf8(class.pool().utf8(attribute.index())))
}

/// The field that a `Field` object stands for.
pub(crate) fn field_of(object: Handle) -> &'static Field {
    let class = Handle::of_slot(&object.get_raw(field!(FIELD, "clazz"))).mirrored();
    &class.fields()[object.get::<i32>(field!(FIELD, "slot")) as usize]
}

/// The method that a `Method` or `Constructor` object stands for.
pub(crate) fn method_of(object: Handle) -> &'static Method {
    let (class, slot) = if class!(METHOD).has_instance(object) {
        (field!(METHOD, "clazz"), field!(METHOD, "slot"))
    } else {
        (field!(CONSTRUCTOR, "clazz"), field!(CONSTRUCTOR, "slot"))
    };
    &Handle::of_slot(&object.get_raw(class)).mirrored().methods()[object.get::<i32>(slot) as usize]
}

pub(crate) fn new_field(thread: &Thread, field: &'static Field) -> Java<Handle> {
    let (class, object) = (field.class(), class!(FIELD).allocate(thread)?);
    thread.scope(|| {
        let set = |offset, value| object.set_ref(thread, offset, value);
        set(field!(FIELD, "clazz"), class.mirror());
        set(field!(FIELD, "name"), thread.intern_mutf8(field.name.bytes())?);
        set(field!(FIELD, "type"), class.loader().resolve_descriptor(thread, field.descriptor.bytes())?.mirror());
        set(field!(FIELD, "signature"), signature(thread, class, field.attribute(name::SIGNATURE))?);
        set(field!(FIELD, "annotations"), raw_bytes(thread, field.attribute(name::RUNTIME_VISIBLE_ANNOTATIONS))?);
        object.set(field!(FIELD, "modifiers"), i32::from(field.access & FIELD_MODIFIERS));
        object.set(field!(FIELD, "slot"), field.index() as i32);
        object.set(field!(FIELD, "trustedFinal"), u8::from(field.is_trusted_final()));
        Ok(object)
    })
}

/// A `Method`, or a `Constructor`.
pub(crate) fn new_executable(thread: &Thread, method: &'static Method) -> Java<Handle> {
    let class = method.class();
    let resolve = |one| class.loader().resolve_descriptor(thread, one);
    let bytes_of = |attribute| raw_bytes(thread, method.attribute(attribute));
    // The two classes declare these fields apart.
    macro_rules! new_with_shared_fields {
        ($class:expr) => {{
            let object = class!($class).allocate(thread)?;
            thread.scope(|| {
                let set = |offset, value| object.set_ref(thread, offset, value);
                let parameters = descriptor::parameters(method.descriptor.bytes()).map(resolve);
                let thrown = method.attribute(name::EXCEPTIONS).into_iter().flat_map(|list| list.classes());
                let thrown = thrown.map(|index| class.loader().resolve(thread, class.pool().class_name(index)));
                set(field!($class, "clazz"), class.mirror());
                set(field!($class, "parameterTypes"), class_array(thread, parameters)?);
                set(field!($class, "exceptionTypes"), class_array(thread, thrown)?);
                set(field!($class, "signature"), signature(thread, class, method.attribute(name::SIGNATURE))?);
                set(field!($class, "annotations"), bytes_of(name::RUNTIME_VISIBLE_ANNOTATIONS)?);
                set(field!($class, "parameterAnnotations"), bytes_of(name::RUNTIME_VISIBLE_PARAMETER_ANNOTATIONS)?);
                object.set(field!($class, "modifiers"), i32::from(method.access & METHOD_MODIFIERS));
                object.set(field!($class, "slot"), method.index() as i32);
                Ok(object)
            })?
        }};
    }
    if method.is_constructor() {
        return Ok(new_with_shared_fields!(CONSTRUCTOR));
    }
    let object = new_with_shared_fields!(METHOD);
    thread.scope(|| {
        let set = |offset, value| object.set_ref(thread, offset, value);
        set(field!(METHOD, "name"), thread.intern_mutf8(method.name.bytes())?);
        set(field!(METHOD, "returnType"), resolve(descriptor::return_type(method.descriptor.bytes()))?.mirror());
        set(field!(METHOD, "annotationDefault"), bytes_of(name::ANNOTATION_DEFAULT)?);
        Ok(object)
    })
}

/// `Executable.getParameters0`.
pub(crate) fn parameters(thread: &Thread, executable: Handle) -> Java<Handle> {
    const PARAMETER: &str = "java/lang/reflect/Parameter";
    let method = method_of(executable);
    let Some(table) = method.attribute(name::METHOD_PARAMETERS) else { return Ok(Handle::NULL) };
    let pool = method.class().pool();
    let parameters = table.method_parameters().zip(0..).map(|(row, index): (_, i32)| {
        let name = match row.name_index {
            0 => Handle::NULL,
            name if pool.tag(name) == tag::UTF8 => thread.new_string_mutf8(pool.utf8(name))?,
            _ => return thread.throw(Error::IllegalArgument, "Wrong type at constant pool index"),
        };
        let new = method!(PARAMETER, "<init>", "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V");
        new.construct(thread, &[name.into(), row.access.into(), executable.into(), index.into()])
    });
    thread.new_array_of(class!(PARAMETER).get(thread)?, parameters)
}

/// `Class.getRecordComponents0`.
pub(crate) fn record_components(thread: &Thread, class: &'static Class) -> Java<Handle> {
    let Some(record) = class.attribute(name::RECORD) else { return Ok(Handle::NULL) };
    let pool = class.pool();
    let components = record.record_components().map(|component| {
        let (name, descriptor) = (pool.utf8(component.name_index), pool.utf8(component.descriptor_index));
        let attribute = |name| component.attributes.named(pool, name);
        let object = class!(COMPONENT).allocate(thread)?;
        let set = |offset, value| object.set_ref(thread, offset, value);
        set(field!(COMPONENT, "clazz"), class.mirror());
        set(field!(COMPONENT, "name"), thread.intern_mutf8(name)?);
        set(field!(COMPONENT, "type"), class.loader().resolve_descriptor(thread, descriptor)?.mirror());
        set(field!(COMPONENT, "signature"), signature(thread, class, attribute(name::SIGNATURE))?);
        set(field!(COMPONENT, "annotations"), raw_bytes(thread, attribute(name::RUNTIME_VISIBLE_ANNOTATIONS))?);
        set(
            field!(COMPONENT, "typeAnnotations"),
            raw_bytes(thread, attribute(name::RUNTIME_VISIBLE_TYPE_ANNOTATIONS))?,
        );
        if let Some(accessor) =
            class.declared_method(Symbol::intern(name), Symbol::intern([b"()", descriptor].concat()))
        {
            set(field!(COMPONENT, "accessor"), new_executable(thread, accessor)?);
        }
        Ok(object)
    });
    thread.new_array_of(class!(COMPONENT).get(thread)?, components)
}
