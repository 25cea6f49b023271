//! Throwables and `StackTraceElement`s.

use dexel_vm::execution::null_message;
use dexel_vm::objects::backtrace;
use dexel_vm::{Activation, Args, Handle, Java, Method, Symbol, Thread, class, field, version, vm};

use super::classes::class_name;
use super::{NonNull, Table, natives};

const ELEMENT: &str = "java/lang/StackTraceElement";

pub(super) const NATIVES: Table = natives! {
    "java/lang/Throwable" {
        "fillInStackTrace" => |t, this: Handle| fill(t, this)?;
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => |t, this: Handle| {
            let top = this.backtrace_frames(t).into_iter().next().filter(|_| vm().options.helpful_null_pointer_messages);
            top.and_then(|(method, offset)| null_message::explain(method, offset)).map_or(Ok(Handle::NULL), |text| t.new_string(&text))?
        };
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => |t, (NonNull(elements)): NonNull, (NonNull(source)): NonNull, args: Args| {
            let frames = match version::feature() {
                ..19 => source.backtrace_frames(t),
                _ => backtrace::frames_of(t, source, args.word(2) as usize),
            };
            let mut pairs = (0..elements.length()).zip(frames);
            pairs.try_for_each(|(index, (method, offset))| t.scope(|| describe(t, elements.element(t, index), method, offset)))?
        };
    }
};

fn fill(thread: &Thread, throwable: Handle) -> Java<Handle> {
    const NULL_POINTER: &str = "java/lang/NullPointerException";
    const MESSAGE_IS_FINAL: i32 = 2;
    // The first visible frame did not meet the null, so there is nothing in it to explain.
    if throwable.fill_backtrace(thread)?.starts_hidden && class!(NULL_POINTER).has_instance(throwable) {
        throwable.set(field!(NULL_POINTER, "extendedMessageState"), MESSAGE_IS_FINAL);
    }
    Ok(throwable)
}

/// Fills a `StackTraceElement`.
pub(super) fn describe(thread: &Thread, element: Handle, method: &Method, offset: u32) -> Java<()> {
    let class = method.class();
    let set = |offset, value| element.set_ref(thread, offset, value);
    let text = |text: Option<&[u8]>| text.map_or(Ok(Handle::NULL), |text| thread.intern_mutf8(text));
    set(field!(ELEMENT, "declaringClassObject"), class.mirror());
    set(field!(ELEMENT, "declaringClass"), class_name(thread, class)?);
    set(field!(ELEMENT, "methodName"), text(Some(method.name.bytes()))?);
    set(field!(ELEMENT, "fileName"), text(class.source_file())?);
    set(field!(ELEMENT, "moduleName"), text(class.module().name.map(Symbol::bytes))?);
    set(field!(ELEMENT, "moduleVersion"), text(class.module().version().map(Symbol::bytes))?);
    if let Some(loader) = class.loader().object(thread).non_null() {
        set(field!(ELEMENT, "classLoaderName"), loader.get_ref(thread, field!("java/lang/ClassLoader", "name")));
    }
    element.set(field!(ELEMENT, "lineNumber"), method.line_at(offset));
    Ok(())
}

/// A `StackTraceElement[]` of the activations that are not hidden.
pub(crate) fn elements_of(thread: &Thread, stack: &[Activation]) -> Java<Handle> {
    let elements = stack.iter().filter(|frame| !frame.is_hidden()).map(|frame| {
        let element = class!(ELEMENT).allocate(thread)?;
        thread.scope(|| describe(thread, element, frame.method, frame.offset())).map(|()| element)
    });
    thread.new_array_of(class!(ELEMENT).get(thread)?, elements)
}
