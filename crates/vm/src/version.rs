//! Where the runtime's dealings with the class library differ between JDK 17, 21 and 25.

use crate::linking::dynamic::NATIVES;
use crate::metadata::class::source_type_name;
use crate::statistics::Counter;
use crate::{Class, Handle, Java, Symbol, Thread, Value, field, method, vm};

/// The feature version of the class library.
#[inline]
pub fn feature() -> u32 {
    vm().options.feature_version
}

/// Lends `work` the object that holds one of a thread's basic fields, and the field's offset. Gives `None` for a
/// virtual thread, and for one whose constructor has not made that object yet.
macro_rules! with_thread_field {
    ($thread:expr, $name:literal, $work:expr) => {
        if feature() < 19 {
            Some($work($thread, field!("java/lang/Thread", $name)))
        } else {
            let holder = $thread.get_raw(field!("java/lang/Thread", "holder"));
            Handle::of_slot(&holder)
                .non_null()
                .map(|holder| $work(holder, field!("java/lang/Thread$FieldHolder", $name)))
        }
    };
}

pub fn set_thread_status(thread: Handle, status: i32) {
    with_thread_field!(thread, "threadStatus", |holder: Handle, offset| holder.set(offset, status));
}

pub fn thread_status(thread: Handle) -> i32 {
    with_thread_field!(thread, "threadStatus", Handle::get::<i32>).unwrap_or(0)
}

pub fn set_thread_priority(thread: Handle, priority: i32) {
    with_thread_field!(thread, "priority", |holder: Handle, offset| holder.set(offset, priority));
}

pub fn thread_priority(thread: Handle) -> i32 {
    with_thread_field!(thread, "priority", Handle::get::<i32>).unwrap_or(0)
}

pub fn set_daemon(thread: Handle, is_daemon: bool) {
    with_thread_field!(thread, "daemon", |holder: Handle, offset| holder.set(offset, u8::from(is_daemon)));
}

pub fn is_daemon(thread: Handle) -> bool {
    with_thread_field!(thread, "daemon", Handle::get::<u8>) != Some(0)
}

pub(crate) fn requested_stack_size(thread: Handle) -> Option<usize> {
    with_thread_field!(thread, "stackSize", Handle::get::<i64>).filter(|&size| size > 0).map(|size| size as usize)
}

/// Whether a virtual thread may leave its carrier while it holds or waits for a monitor.
pub(crate) fn monitors_follow_virtual_threads() -> bool {
    feature() >= 24
}

/// What follows the host's name in that of a lambda's class.
pub(crate) fn lambda_class_suffix() -> String {
    static COUNT: Counter = Counter::new();
    if feature() < 21 { format!("$$Lambda${}", COUNT.add(1)) } else { "$$Lambda".to_owned() }
}

/// Makes the thread group `main`, which no thread exists yet to be the parent of.
pub fn new_main_group(thread: &Thread, system: Handle) -> Java<Handle> {
    const GROUP: &str = "java/lang/ThreadGroup";
    const HIGHEST_PRIORITY: i32 = 10;
    let (parent, name) = (system.into(), thread.new_string("main")?.into());
    if feature() < 19 {
        let new = method!(GROUP, "<init>", "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
        return new.construct(thread, &[Value::NULL, parent, name]);
    }
    let new = method!(GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;IZ)V");
    new.construct(thread, &[parent, name, HIGHEST_PRIORITY.into(), false.into()])
}

/// Fills the fields of `Class` that took the place of native methods.
pub(crate) fn finish_mirror(mirror: Handle, class: &'static Class) {
    if feature() >= 25 {
        mirror.set(field!("java/lang/Class", "modifiers"), class.modifiers());
        mirror.set(field!("java/lang/Class", "primitive"), u8::from(class.is_primitive()));
    }
}

pub(crate) fn wrong_name_message(expected: &str, actual: &str) -> String {
    if feature() < 21 {
        format!("{actual} (wrong name: {expected})")
    } else {
        format!("{expected} (wrong name: {actual})")
    }
}

pub(crate) fn missing_field_message(class: &'static Class, name: Symbol, descriptor: Symbol) -> String {
    if feature() < 21 {
        return name.to_string();
    }
    format!(
        "Class {} does not have member field '{} {name}'",
        class.external_name(),
        source_type_name(descriptor.bytes())
    )
}

/// The caller, on 17 the constant's index, and then `rest`.
fn bootstrap_call(from: &Class, index: u32, rest: &[Handle]) -> Vec<Value> {
    let index = (feature() < 19).then_some((index as i32).into());
    [from.mirror().into()].into_iter().chain(index).chain(rest.iter().map(|&object| object.into())).collect()
}

pub(crate) fn link_dynamic_constant(thread: &Thread, from: &Class, index: u32, arguments: [Handle; 4]) -> Java<Handle> {
    macro_rules! link {
        ($index:literal) => {
            method!(
                NATIVES,
                "linkDynamicConstant",
                concat!(
                    "(Ljava/lang/Object;",
                    $index,
                    "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;"
                )
            )
        };
    }
    let link = if feature() < 19 { link!("I") } else { link!("") };
    Ok(link.call(thread, &bootstrap_call(from, index, &arguments))?.object())
}

pub(crate) fn link_call_site(
    thread: &Thread,
    from: &Class,
    index: u32,
    [bootstrap, name, ty, statics]: [Handle; 4],
    appendix: Handle,
) -> Java<Handle> {
    macro_rules! link {
        ($index:literal) => {
            method!(
                NATIVES,
                "linkCallSite",
                concat!(
                    "(Ljava/lang/Object;",
                    $index,
                    "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)",
                    "Ljava/lang/invoke/MemberName;"
                )
            )
        };
    }
    let link = if feature() < 19 { link!("I") } else { link!("") };
    Ok(link.call(thread, &bootstrap_call(from, index, &[bootstrap, name, ty, statics, appendix]))?.object())
}
