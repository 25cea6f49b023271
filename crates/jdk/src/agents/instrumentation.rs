//! The natives of `Instrumentation`.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use dexel_vm::linking::lookup;
use dexel_vm::{Args, Class, Error, Handle, Java, Loader, Symbol, Thread, class, field, method, vm};

use super::load::{self, Entry};
use super::transform::{self, Agent, Request};
use crate::natives::{Argument, NonNull, Table, natives, required};

impl Argument for &'static Agent {
    fn read(_: &Thread, args: Args, index: usize) -> Java<Self> {
        // SAFETY: the library passes back the address that its object was made with, and agents are never freed.
        Ok(unsafe { &*(args.word(index) as *const Agent) })
    }
}

pub(crate) const NATIVES: Table = natives! {
    "sun/instrument/InstrumentationImpl" {
        "jarFile" => |t, _: Handle, agent: &Agent| t.new_string(&agent.jar)?;
        "isModifiableClass0" => |_, _: Handle, _: i64, class: &Class| class.is_modifiable();
        "isRetransformClassesSupported0" => |_, _: Handle, agent: &Agent| agent.can_retransform;
        "setHasTransformers" => |_, _: Handle, agent: &Agent, has: bool| agent.has_transformers[0].store(has, Relaxed);
        "setHasRetransformableTransformers" => |_, _: Handle, agent: &Agent, has: bool| agent.has_transformers[1].store(has, Relaxed);
        "retransformClasses0" => |t, _: Handle, _: i64, (NonNull(classes)): NonNull| {
            let requests = classes.elements(t).map(|class| Ok((required(t, class)?.mirrored(), None)));
            transform::change_classes(t, requests.collect::<Java<_>>()?)?
        };
        "redefineClasses0" => |t, _: Handle, _: i64, (NonNull(definitions)): NonNull|
            transform::change_classes(t, definitions.elements(t).map(|one| request_of(t, one)).collect())?;
        "getAllLoadedClasses0" => |t| {
            let is_alive = |loader: &&Loader| loader.is_boot() || !loader.object(t).is_null();
            class_array(t, Loader::all().into_iter().filter(is_alive).flat_map(Loader::defined_classes))?
        };
        "getInitiatedClasses0" => |t, _: Handle, _: i64, loader: Handle| class_array(t, Loader::of_object(loader).known_classes())?;
        "getObjectSize0" => |_, _: Handle, _: i64, (NonNull(object)): NonNull| dexel_heap::size_of_object(object.raw()) as i64;
        "appendToClassLoaderSearch0" => |t, _: Handle, _: i64, (NonNull(jar)): NonNull, is_boot: bool|
            if is_boot { vm().boot_path.append(Path::new(&jar.to_text())) } else { append_to_class_path(t, jar)? };
        "setNativeMethodPrefixes" => |t, _: Handle, _: i64, prefixes: Handle|
            crate::jni::add_native_prefixes(prefixes.elements(t).filter_map(Handle::non_null).map(Handle::to_mutf8));
        "loadAgent0" => |t, (NonNull(jar)): NonNull| load::start(t, &jar.to_text(), Some(""), Entry::Launcher).or_else(|_| {
            // The launcher says only that the agent failed.
            load::print_exception(t);
            t.throw(dexel_vm::Error::Internal, "the agent did not start")
        })?;
    }
};

fn request_of(thread: &Thread, definition: Handle) -> Request {
    const DEFINITION: &str = "java/lang/instrument/ClassDefinition";
    let bytes = definition.get_ref(thread, field!(DEFINITION, "mClassFile")).to_vec();
    (definition.get_ref(thread, field!(DEFINITION, "mClass")).mirrored(), Some(bytes))
}

/// A `Class[]` of these classes and of the arrays that have been made of them.
fn class_array(thread: &Thread, classes: impl IntoIterator<Item = &'static Class>) -> Java<Handle> {
    let with_arrays = |class| std::iter::successors(Some(class), |class: &&'static Class| class.existing_array_class());
    let all = classes.into_iter().filter(|class| !class.is_array()).flat_map(with_arrays);
    thread.new_array_of(class!("java/lang/Class").get(thread)?, all.map(|class| Ok(class.mirror())))
}

pub(super) fn append_to_class_path(thread: &Thread, jar: Handle) -> Java<()> {
    let loader =
        method!("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;").call(thread, &[])?;
    let (name, descriptor) =
        (Symbol::intern("appendToClassPathForInstrumentation"), Symbol::intern("(Ljava/lang/String;)V"));
    match lookup::method(loader.object().class(), name, descriptor).filter(|method| !method.is_static()) {
        Some(append) => append.call(thread, &[loader, jar.into()]).map(drop),
        None => thread.throw(Error::UnsupportedOperation, format!("the system class loader has no method {name}")),
    }
}
