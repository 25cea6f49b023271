//! `jdk.internal.reflect.ConstantPool`, through which the JDK parses annotations.

use dexel_classfile::{Constant, tag};
use dexel_vm::linking::{pool, resolve};
use dexel_vm::{Args, Class, Error, Handle, Java, Thread, class, field};

use super::{Argument, Table, natives, required};
use crate::reflect;

const POOL: &str = "jdk/internal/reflect/ConstantPool";
const METHODS: &[u8] = &[tag::METHOD, tag::INTERFACE_METHOD];
const MEMBERS: &[u8] = &[tag::FIELD, tag::METHOD, tag::INTERFACE_METHOD];

pub(super) const NATIVES: Table = natives! {
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => |_, _: Handle, class: &Class| class.pool().count() as i32;
        "getTagAt0" => |_, at: Entry| at.class.pool().tag(at.index);
        "getUTF8At0" => |t, at: Entry| t.new_string_mutf8(at.class.pool().utf8(at.of(t, &[tag::UTF8])?))?;
        "getIntAt0" => |t, at: Entry| pool::loadable(t, at.class, at.of(t, &[tag::INTEGER])?)?.1;
        "getLongAt0" => |t, at: Entry| pool::loadable(t, at.class, at.of(t, &[tag::LONG])?)?.1;
        "getFloatAt0" => |t, at: Entry| pool::loadable(t, at.class, at.of(t, &[tag::FLOAT])?)?.1;
        "getDoubleAt0" => |t, at: Entry| pool::loadable(t, at.class, at.of(t, &[tag::DOUBLE])?)?.1;
        "getStringAt0" => |t, at: Entry| pool::loadable(t, at.class, at.of(t, &[tag::STRING])?)?.1;
        "getClassAt0" => |t, at: Entry| pool::loadable(t, at.class, at.of(t, &[tag::CLASS])?)?.1;
        "getClassAtIfLoaded0" => |t, at: Entry|
            at.class.loader().peek(at.class.pool().class_name(at.of(t, &[tag::CLASS])?)).map_or(Handle::NULL, Class::mirror);
        "getFieldAt0" => |t, at: Entry| member(t, at, &[tag::FIELD], true)?;
        "getFieldAtIfLoaded0" => |t, at: Entry| member(t, at, &[tag::FIELD], false)?;
        "getMethodAt0" => |t, at: Entry| member(t, at, METHODS, true)?;
        "getMethodAtIfLoaded0" => |t, at: Entry| member(t, at, METHODS, false)?;
        "getClassRefIndexAt0" => |t, at: Entry| at.class.pool().member(at.of(t, MEMBERS)?).class_index;
        "getNameAndTypeRefIndexAt0" => |t, at: Entry| name_and_type_index(t, at)?;
        "getMemberRefInfoAt0" => |t, at: Entry| {
            let member = at.class.pool().member(at.of(t, MEMBERS)?);
            strings(t, &[member.class, member.name, member.descriptor])?
        };
        "getNameAndTypeRefInfoAt0" => |t, at: Entry| {
            let pair = at.class.pool().name_and_type(at.of(t, &[tag::NAME_AND_TYPE])?);
            strings(t, &[pair.name, pair.descriptor])?
        };
    }
};

pub(super) fn of_class(thread: &Thread, class: &'static Class) -> Java<Handle> {
    if class.is_array() || class.is_primitive() {
        return Ok(Handle::NULL);
    }
    let pool = class!(POOL).allocate(thread)?;
    pool.set_ref(thread, field!(POOL, "constantPoolOop"), class.mirror());
    Ok(pool)
}

/// The pool and index that follow the receiver.
#[derive(Clone, Copy)]
struct Entry {
    class: &'static Class,
    index: u32,
}

impl Argument for Entry {
    fn read(thread: &Thread, args: Args, _: usize) -> Java<Entry> {
        let (class, index) = (required(thread, args.object(1))?.mirrored(), args.word(2) as u32);
        if !(1..class.pool().count()).contains(&index) {
            return thread.throw(Error::IllegalArgument, "Constant pool index out of bounds");
        }
        Ok(Entry { class, index })
    }
}

fn throw_wrong_type<T>(thread: &Thread) -> Java<T> {
    thread.throw(Error::IllegalArgument, "Wrong type at constant pool index")
}

impl Entry {
    /// The index, if the constant has one of these tags.
    fn of(self, thread: &Thread, tags: &[u8]) -> Java<u32> {
        if tags.contains(&self.class.pool().tag(self.index)) { Ok(self.index) } else { throw_wrong_type(thread) }
    }
}

fn member(thread: &Thread, at: Entry, tags: &[u8], may_load: bool) -> Java<Handle> {
    let index = at.of(thread, tags)?;
    if !may_load && at.class.loader().peek(at.class.pool().member(index).class).is_none() {
        return Ok(Handle::NULL);
    }
    let named = pool::named(thread, at.class, index)?;
    if tags == METHODS {
        reflect::new_executable(thread, resolve::method(thread, None, named)?)
    } else {
        reflect::new_field(thread, resolve::field(thread, None, named)?)
    }
}

fn name_and_type_index(thread: &Thread, at: Entry) -> Java<u16> {
    match at.class.pool().get(at.index) {
        Constant::Field { name_and_type, .. }
        | Constant::Method { name_and_type, .. }
        | Constant::InterfaceMethod { name_and_type, .. }
        | Constant::InvokeDynamic { name_and_type, .. } => Ok(name_and_type),
        _ => throw_wrong_type(thread),
    }
}

fn strings(thread: &Thread, texts: &[&[u8]]) -> Java<Handle> {
    thread.new_array_of(class!("java/lang/String").get(thread)?, texts.iter().map(|text| thread.new_string_mutf8(text)))
}
