//! `Method.invoke` and `Constructor.newInstance`, before the JDK has made an accessor of its own.

use dexel_vm::{Error, Handle, Java, Method, Thread, Thrown, Type, Value, field, method};

use super::method_of;
use crate::natives::memory::allocate_instance;
use crate::natives::required;

/// Applies a widening primitive conversion, if there is one.
pub(crate) fn widen(from: Type, value: Value, to: Type) -> Option<Value> {
    use Type::*;
    Some(match (from, to) {
        _ if from == to => value,
        (Byte, Short) | (Byte | Char | Short, Int) => value,
        (Byte | Char | Short | Int, Long) => i64::from(value.int()).into(),
        (Byte | Char | Short | Int, Float) => (value.int() as f32).into(),
        (Byte | Char | Short | Int, Double) => f64::from(value.int()).into(),
        (Long, Float) => (value.long() as f32).into(),
        (Long, Double) => (value.long() as f64).into(),
        (Float, Double) => f64::from(value.float()).into(),
        _ => return None,
    })
}

/// The receiver if there is one, then the arguments as the parameter types want them.
fn unpack(thread: &Thread, receiver: Option<Handle>, types: Handle, arguments: Handle) -> Java<Vec<Value>> {
    let (types, arguments) = (types.elements(thread), arguments.elements(thread));
    if types.len() != arguments.len() {
        return thread.throw(Error::IllegalArgument, "wrong number of arguments");
    }
    let converted = types.zip(arguments).map(|(wanted, argument)| {
        let wanted = wanted.mirrored();
        let value = match argument.non_null() {
            None if wanted.is_primitive() => return thread.throw_bare(Error::IllegalArgument),
            Some(_) if wanted.is_primitive() => {
                argument.unboxed(thread).and_then(|(ty, value)| widen(ty, value, wanted.ty))
            }
            _ => (argument.is_null() || argument.is_instance_of(wanted)).then_some(argument.into()),
        };
        value.map_or_else(|| thread.throw(Error::IllegalArgument, "argument type mismatch"), Ok)
    });
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(converted).collect()
}

fn call_wrapping(thread: &Thread, method: &Method, arguments: &[Value]) -> Java<Value> {
    method.call(thread, arguments).or_else(|_| {
        let cause = thread.take_exception().ok_or(Thrown)?;
        let wrap = method!("java/lang/reflect/InvocationTargetException", "<init>", "(Ljava/lang/Throwable;)V");
        thread.throw_object(wrap.construct(thread, &[cause.into()])?)
    })
}

pub(crate) fn invoke(thread: &Thread, object: Handle, receiver: Handle, arguments: Handle) -> Java<Handle> {
    let method = method_of(object);
    method.class().initialize(thread)?;
    let receiver = (!method.is_static()).then(|| required(thread, receiver)).transpose()?;
    if receiver.is_some_and(|receiver| !receiver.is_instance_of(method.class())) {
        return thread.throw(Error::IllegalArgument, "object is not an instance of declaring class");
    }
    let target = receiver.map_or(method, |receiver| receiver.class().select(method));
    let types = object.get_ref(thread, field!("java/lang/reflect/Method", "parameterTypes"));
    let result = call_wrapping(thread, target, &unpack(thread, receiver, types, arguments)?)?;
    thread.boxed(method.return_type, result)
}

pub(crate) fn construct(thread: &Thread, object: Handle, arguments: Handle) -> Java<Handle> {
    let constructor = method_of(object);
    let instance = allocate_instance(thread, constructor.class())?;
    let types = object.get_ref(thread, field!("java/lang/reflect/Constructor", "parameterTypes"));
    call_wrapping(thread, constructor, &unpack(thread, Some(instance), types, arguments)?).map(|_| instance)
}
