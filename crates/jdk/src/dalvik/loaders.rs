//! Android's class loaders, and `DexFile`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dexel_dexclass::Container;
use dexel_vm::{Error, Handle, Java, KnownClass, Loader, Symbol, Thread, class, field, method};

use super::classes::{BASE_LOADER, DEX_FILE};
use super::sources::{self, Source};
use crate::natives::loaders::internal_name;
use crate::natives::{NonNull, Table, natives, required};

const LOADER: &str = "java/lang/ClassLoader";
const URL_LOADER: &str = "java/net/URLClassLoader";
const LOAD_CLASS: &str = "(Ljava/lang/String;)Ljava/lang/Class;";
const FIND_ONE: &str = "(Ljava/lang/String;)Ljava/net/URL;";
const IN_MEMORY: &str = "DEX in memory";

pub(crate) const NATIVES: Table = natives! {
    "dalvik/system/BaseDexClassLoader" | "dalvik/system/DexClassLoader" {
        "open" => |t, this: Handle, (NonNull(path)): NonNull, _: Handle, libraries: Handle| open_path(t, this, path, libraries);
        "findClass" => |t, this: Handle, (NonNull(name)): NonNull| find_class(t, this, name)?;
        "findResource" => |t, this: Handle, name: Handle| find_resource(t, this, name)?;
        "findResources" => |t, this: Handle, name: Handle| {
            let find = method!(URL_LOADER, "findResources", "(Ljava/lang/String;)Ljava/util/Enumeration;");
            find.call(t, &[resources(t, this)?.into(), name.into()])?
        };
        "findLibrary" => |t, this: Handle, (NonNull(name)): NonNull| find_library(t, this, name)?;
        "toString" => |t, this: Handle| t.new_string(&format!("{}[{}]", this.class().external_name(), describe_path(t, this)))?;
    }
    "dalvik/system/PathClassLoader" | "dalvik/system/DelegateLastClassLoader" {
        "open(Ljava/lang/String;Ljava/lang/ClassLoader;" => |t, this: Handle, (NonNull(path)): NonNull| open_path(t, this, path, Handle::NULL);
        "open" => |t, this: Handle, (NonNull(path)): NonNull, libraries: Handle| open_path(t, this, path, libraries);
        "loadClass" => |t, this: Handle, (NonNull(name)): NonNull| load_own_first(t, this, name)?;
        "getResource" => |t, this: Handle, (NonNull(name)): NonNull| match find_resource(t, this, name)?.non_null() {
            Some(own) => own,
            None => method!(LOADER, "getResource", FIND_ONE).call(t, &[this.into(), name.into()])?.object(),
        };
    }
    "dalvik/system/InMemoryDexClassLoader" {
        "open(Ljava/nio/ByteBuffer;" => |t, this: Handle, buffer: Handle| open_buffers(t, this, [buffer], Handle::NULL)?;
        "open([Ljava/nio/ByteBuffer;Ljava/lang/String;" => |t, this: Handle, (NonNull(buffers)): NonNull, libraries: Handle|
            open_buffers(t, this, buffers.elements(t), libraries)?;
        "open" => |t, this: Handle, (NonNull(buffers)): NonNull| open_buffers(t, this, buffers.elements(t), Handle::NULL)?;
    }
    "dalvik/system/DexFile" {
        "open(Ljava/io/File;" => |t, this: Handle, (NonNull(file)): NonNull| open_file(t, this, file.get_ref(t, field!("java/io/File", "path")))?;
        "open" => |t, this: Handle, path: Handle| open_file(t, this, path)?;
        "loadDex" => |t, path: Handle| open_file(t, class!(DEX_FILE).allocate(t)?, path)?;
        "getName" | "toString" => |t, this: Handle| this.get_ref(t, field!(DEX_FILE, "name"));
        "entries" => |t, this: Handle| class_names(t, &*source_of_file(t, this)?)?;
        "loadClass" => |t, this: Handle, (NonNull(name)): NonNull, (NonNull(loader)): NonNull| load_from_file(t, this, name, loader)?;
        "close" => |_, this: Handle| Source::detach(this, field!(DEX_FILE, "source"));
    }
};

fn elements(path: Handle) -> Vec<PathBuf> {
    let path = path.non_null().map(Handle::to_text).unwrap_or_default();
    path.split(':').filter(|element| !element.is_empty()).map(PathBuf::from).collect()
}

/// As on Android, a file that cannot be read is reported only with a class that is not found. A folder has only
/// resources.
fn open_path(thread: &Thread, loader: Handle, path: Handle, libraries: Handle) {
    let files = elements(path);
    let source: Source =
        thread.blocking(|| files.iter().filter(|file| !file.is_dir()).map(|file| Container::open(file)).collect());
    loader.set_ref(thread, field!(BASE_LOADER, "dexPath"), path);
    loader.set_ref(thread, field!(BASE_LOADER, "libraryPath"), libraries);
    source.attach(loader, field!(BASE_LOADER, "source"));
}

fn open_buffers(
    thread: &Thread,
    loader: Handle,
    buffers: impl IntoIterator<Item = Handle>,
    libraries: Handle,
) -> Java<()> {
    let read =
        |buffer| Ok(Container::new(IN_MEMORY.to_owned(), vec![remaining_bytes(thread, required(thread, buffer)?)?]));
    let source = buffers.into_iter().map(read).collect::<Java<Source>>()?;
    loader.set_ref(thread, field!(BASE_LOADER, "libraryPath"), libraries);
    source.attach(loader, field!(BASE_LOADER, "source"));
    Ok(())
}

fn remaining_bytes(thread: &Thread, buffer: Handle) -> Java<Vec<u8>> {
    let position = buffer.get::<i32>(field!("java/nio/Buffer", "position"));
    let length = buffer.get::<i32>(field!("java/nio/Buffer", "limit")) - position;
    let bytes = thread.new_array(class!("[B").get(thread)?, length)?;
    let copy = method!("java/nio/ByteBuffer", "get", "(I[B)Ljava/nio/ByteBuffer;");
    copy.call_virtual(thread, &[buffer.into(), position.into(), bytes.into()])?;
    Ok(bytes.to_vec())
}

fn describe_path(thread: &Thread, loader: Handle) -> String {
    loader.get_ref(thread, field!(BASE_LOADER, "dexPath")).non_null().map_or(IN_MEMORY.to_owned(), Handle::to_text)
}

fn new_exception(thread: &Thread, class: &KnownClass, message: &str) -> Java<Handle> {
    thread.new_throwable(class.initialized(thread)?, Some(thread.new_string(message)?))
}

/// Defines in `loader` a class of the source that `owner` has attached at `offset`.
fn define(thread: &Thread, loader: Handle, name: Handle, (owner, offset): (Handle, u32)) -> Java<Handle> {
    let ticket = sources::ticket(thread, owner, offset)?;
    let arguments = [loader.into(), name.into(), ticket.into(), 0.into(), (ticket.length() as i32).into()];
    Ok(method!(LOADER, "defineClass", "(Ljava/lang/String;[BII)Ljava/lang/Class;").call(thread, &arguments)?.object())
}

fn loaded_class(loader: Handle, name: Handle) -> Option<Handle> {
    Some(Loader::of_object(loader).find_loaded(Symbol::find(internal_name(name))?)?.mirror())
}

fn has_class(source: &Source, name: Handle) -> bool {
    !name.to_mutf8().contains(&b'/') && source.find(&internal_name(name)).is_some()
}

fn find_class(thread: &Thread, loader: Handle, name: Handle) -> Java<Handle> {
    let source = Source::of(loader, field!(BASE_LOADER, "source")).unwrap_or_default();
    if has_class(&source, name) {
        return loaded_class(loader, name)
            .map_or_else(|| define(thread, loader, name, (loader, field!(BASE_LOADER, "source"))), Ok);
    }
    let message = format!("Didn't find class \"{}\" on path: {}", name.to_text(), describe_path(thread, loader));
    let exception = thread.new_error(Error::ClassNotFound, Some(&message))?;
    for problem in &source.problems {
        let arguments = [exception.into(), new_exception(thread, class!("java/io/IOException"), problem)?.into()];
        method!("java/lang/Throwable", "addSuppressed", "(Ljava/lang/Throwable;)V").call(thread, &arguments)?;
    }
    thread.throw_object(exception)
}

/// Searches the JDK, then the loader's own path, and only then its parent.
fn load_own_first(thread: &Thread, loader: Handle, name: Handle) -> Java<Handle> {
    if let Some(loaded) = loaded_class(loader, name) {
        return Ok(loaded);
    }
    let platform = method!("jdk/internal/loader/ClassLoaders", "platformClassLoader", "()Ljava/lang/ClassLoader;");
    let of_jdk = method!("jdk/internal/loader/BuiltinClassLoader", "loadClassOrNull", LOAD_CLASS);
    if let Some(class) = of_jdk.call(thread, &[platform.call(thread, &[])?, name.into()])?.object().non_null() {
        return Ok(class);
    }
    let is_own = Source::of(loader, field!(BASE_LOADER, "source")).is_some_and(|source| has_class(&source, name));
    match loader.get_ref(thread, field!(LOADER, "parent")).non_null().filter(|_| !is_own) {
        Some(parent) => {
            Ok(method!(LOADER, "loadClass", LOAD_CLASS).call_virtual(thread, &[parent.into(), name.into()])?.object())
        }
        None => find_class(thread, loader, name),
    }
}

/// A `URLClassLoader` over the same path, which is only ever asked for resources.
fn resources(thread: &Thread, loader: Handle) -> Java<Handle> {
    let make = || {
        if let Some(known) = loader.get_ref(thread, field!(BASE_LOADER, "resources")).non_null() {
            return Ok(known);
        }
        let to_url = method!("jdk/internal/loader/URLClassPath", "toFileURL", "(Ljava/lang/String;)Ljava/net/URL;");
        let files = elements(loader.get_ref(thread, field!(BASE_LOADER, "dexPath")));
        let urls = files.iter().map(|file| to_url.call(thread, &[thread.new_string(&file.to_string_lossy())?.into()]));
        let urls = urls.map(|url| url.map(|url| url.object())).filter(|url| !url.is_ok_and(Handle::is_null));
        let urls = thread.new_array_of(class!("java/net/URL").get(thread)?, urls)?;
        let new = method!(URL_LOADER, "<init>", "([Ljava/net/URL;Ljava/lang/ClassLoader;)V");
        let made = new.construct(thread, &[urls.into(), Handle::NULL.into()])?;
        loader.set_ref(thread, field!(BASE_LOADER, "resources"), made);
        Ok(made)
    };
    thread.synchronized(loader, make)
}

fn find_resource(thread: &Thread, loader: Handle, name: Handle) -> Java<Handle> {
    Ok(method!(URL_LOADER, "findResource", FIND_ONE)
        .call(thread, &[resources(thread, loader)?.into(), name.into()])?
        .object())
}

fn find_library(thread: &Thread, loader: Handle, name: Handle) -> Java<Handle> {
    let (folders, file) =
        (elements(loader.get_ref(thread, field!(BASE_LOADER, "libraryPath"))), format!("lib{}.so", name.to_text()));
    let found =
        folders.iter().filter_map(|folder| std::path::absolute(folder.join(&file)).ok()).find(|path| path.is_file());
    found.map_or(Ok(Handle::NULL), |path| thread.new_string(&path.to_string_lossy()))
}

fn open_file(thread: &Thread, file: Handle, path: Handle) -> Java<Handle> {
    let text = required(thread, path)?.to_text();
    let source = Source::from_iter([thread.blocking(|| Container::open(Path::new(&text)))]);
    if let Some(problem) = source.problems.first() {
        return thread.throw_object(new_exception(thread, class!("java/io/IOException"), problem)?);
    }
    file.set_ref(thread, field!(DEX_FILE, "name"), path);
    source.attach(file, field!(DEX_FILE, "source"));
    Ok(file)
}

fn source_of_file(thread: &Thread, file: Handle) -> Java<Arc<Source>> {
    Source::of(file, field!(DEX_FILE, "source"))
        .map_or_else(|| thread.throw(Error::IllegalState, "the DexFile is closed"), Ok)
}

/// The name may have dots or slashes. Null if there is no such class.
fn load_from_file(thread: &Thread, file: Handle, name: Handle, loader: Handle) -> Java<Handle> {
    let internal = internal_name(name);
    if source_of_file(thread, file)?.find(&internal).is_none() {
        return Ok(Handle::NULL);
    }
    let name = binary_name(thread, &internal)?;
    loaded_class(loader, name).map_or_else(|| define(thread, loader, name, (file, field!(DEX_FILE, "source"))), Ok)
}

fn binary_name(thread: &Thread, internal: &[u8]) -> Java<Handle> {
    thread.new_string_mutf8(&internal.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect::<Vec<u8>>())
}

fn class_names(thread: &Thread, source: &Source) -> Java<Handle> {
    let names = method!("java/util/Vector", "<init>", "()V").construct(thread, &[])?;
    let add = method!("java/util/Vector", "addElement", "(Ljava/lang/Object;)V");
    for name in source.containers.iter().flat_map(|container| container.class_names()) {
        thread.scope(|| add.call(thread, &[names.into(), binary_name(thread, name)?.into()]).map(drop))?;
    }
    Ok(method!("java/util/Vector", "elements", "()Ljava/util/Enumeration;").call(thread, &[names.into()])?.object())
}
