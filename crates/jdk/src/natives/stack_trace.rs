//! Throwables and `StackTraceElement`s.

use dexel_vm::objects::backtrace;
use dexel_vm::{Activation, Args, Handle, Hints, Java, Method, Symbol, Thread, class, field, version};

use super::classes::class_name;
use super::{NonNull, Table, natives};

const ELEMENT: &str = "java/lang/StackTraceElement";

pub(super) const NATIVES: Table = natives! {
    "java/lang/Throwable" {
        "fillInStackTrace" => |t, this: Handle| this.fill_backtrace(t).map(|()| this)?;
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage" => |_| Handle::NULL;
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
    let elements = stack.iter().filter(|frame| !frame.method.hints().contains(Hints::HIDDEN)).map(|frame| {
        let element = class!(ELEMENT).allocate(thread)?;
        thread.scope(|| describe(thread, element, frame.method, frame.offset())).map(|()| element)
    });
    thread.new_array_of(class!(ELEMENT).get(thread)?, elements)
}
