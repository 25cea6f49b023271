//! `java.lang.reflect.Array`.

use dexel_abi::object::ARRAY_DATA_OFFSET;
use dexel_classfile::descriptor;
use dexel_vm::{Args, Class, Error, Handle, Java, Thread, Type, Value};

use super::{NonNull, Table, natives, required};
use crate::reflect::widen;

const MOST_DIMENSIONS: usize = 255;

pub(super) const NATIVES: Table = natives! {
    "java/lang/reflect/Array" {
        "getLength" => |t, array: Handle| element_class(t, array).map(|_| array.length() as i32)?;
        "newArray" => |t, component: &Class, length: i32| t.new_array(array_class(t, component, 1)?, length)?;
        "multiNewArray" => |t, component: &Class, (NonNull(lengths)): NonNull|
            t.new_multi_array(array_class(t, component, lengths.length())?, &lengths.to_vec())?;
        "get" => |t, array: Handle, index: i32| load(t, array, index).and_then(|(ty, value)| t.boxed(ty, value))?;
        "getBoolean" | "getByte" | "getChar" | "getShort" | "getInt" | "getLong" | "getFloat" | "getDouble" =>
            |t, array: Handle, index: i32, args: Args| load_primitive(t, array, index, args.method().return_type)?;
        "set" => |t, array: Handle, index: i32, value: Handle| store_object(t, array, index, value)?;
        "setBoolean" | "setByte" | "setChar" | "setShort" | "setInt" | "setLong" | "setFloat" | "setDouble" =>
            |t, array: Handle, index: i32, args: Args|
                store_primitive(t, array, index, args.method().argument_types().last().zip(Some(Value::Bits(args.word(2)))))?;
    }
};

fn array_class(thread: &Thread, component: &'static Class, dimensions: usize) -> Java<&'static Class> {
    if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
        return thread.throw(Error::IllegalArgument, "Wrong number of dimensions");
    }
    if component.ty == Type::Void || descriptor::dimensions(component.name.bytes()) + dimensions > MOST_DIMENSIONS {
        return thread.throw_bare(Error::IllegalArgument);
    }
    (0..dimensions).try_fold(component, |class, _| class.array_class(thread))
}

fn element_class(thread: &Thread, array: Handle) -> Java<&'static Class> {
    let component = required(thread, array)?.class().component();
    component.map_or_else(|| thread.throw(Error::IllegalArgument, "Argument is not an array"), Ok)
}

fn element_offset(thread: &Thread, array: Handle, index: i32, ty: Type) -> Java<usize> {
    match usize::try_from(index) {
        Ok(index) if index < array.length() => Ok(ARRAY_DATA_OFFSET + (index << ty.size_shift())),
        _ => thread.throw_bare(Error::ArrayIndexOutOfBounds),
    }
}

fn load(thread: &Thread, array: Handle, index: i32) -> Java<(Type, Value)> {
    let ty = element_class(thread, array)?.ty;
    Ok((ty, array.get_value(thread, element_offset(thread, array, index, ty)?, ty)))
}

fn converted(thread: &Thread, typed: Option<(Type, Value)>, to: Type) -> Java<Value> {
    let value = typed.and_then(|(from, value)| widen(from, value, to));
    value.map_or_else(|| thread.throw(Error::IllegalArgument, "argument type mismatch"), Ok)
}

fn load_primitive(thread: &Thread, array: Handle, index: i32, wanted: Type) -> Java<Value> {
    if !element_class(thread, array)?.is_primitive() {
        return thread.throw(Error::IllegalArgument, "Argument is not an array of primitive type");
    }
    converted(thread, Some(load(thread, array, index)?), wanted)
}

fn store_primitive(thread: &Thread, array: Handle, index: i32, typed: Option<(Type, Value)>) -> Java<()> {
    let ty = element_class(thread, array)?.ty;
    let offset = element_offset(thread, array, index, ty)?;
    converted(thread, typed, ty).map(|value| array.set_value(thread, offset, ty, value))
}

fn store_object(thread: &Thread, array: Handle, index: i32, value: Handle) -> Java<()> {
    let element = element_class(thread, array)?;
    if element.is_primitive() {
        return store_primitive(thread, array, index, value.unboxed(thread));
    }
    let offset = element_offset(thread, array, index, Type::Ref)?;
    if !value.is_null() && !value.is_instance_of(element) {
        return thread.throw(Error::IllegalArgument, "array element type mismatch");
    }
    array.set_value(thread, offset, Type::Ref, value.into());
    Ok(())
}
