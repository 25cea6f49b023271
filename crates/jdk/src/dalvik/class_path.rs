//! DEX on a class path: that of the application, or of any `URLClassLoader`.
//!
//! The library opens each element of a path when a search first reaches it. Then a DEX file gets a `DexEntry` in
//! place of the library's own entry, and an archive with `classes.dex` gets one in front of it.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use dexel_archive::Zip;
use dexel_dexclass::Container;
use dexel_vm::{Args, Error, Handle, Java, Method, Thread, class, field, method};

use super::classes::{ENTRY, RESOURCE};
use super::sources::{self, Source};
use crate::natives::{NonNull, Table, natives};

const BASE_ENTRY: &str = "jdk/internal/loader/URLClassPath$Loader";
const JAR_ENTRY: &str = "jdk/internal/loader/URLClassPath$JarLoader";

pub(crate) const REPLACEMENTS: Table = natives! {
    "jdk/internal/loader/URLClassPath" {
        "getLoader(Ljava/net/URL;" => |t, path: Handle, (NonNull(url)): NonNull, args: Args| open_element(t, path, url, args.method())?;
    }
};

pub(crate) const NATIVES: Table = natives! {
    "jdk/internal/loader/DexEntry" {
        "findResource" => |_| Handle::NULL;
        "getResource" => |t, entry: Handle, (NonNull(name)): NonNull| class_resource(t, entry, name)?;
    }
    "jdk/internal/loader/DexResource" {
        "getCodeSourceURL" => |t, resource: Handle| entry_of(t, resource).get_ref(t, field!(BASE_ENTRY, "base"));
        "getManifest" => |t, resource: Handle| match entry_of(t, resource).get_ref(t, field!(ENTRY, "jar")).non_null() {
            Some(jar) => method!("java/util/jar/JarFile", "getManifest", "()Ljava/util/jar/Manifest;").call(t, &[jar.into()])?.object(),
            None => Handle::NULL,
        };
        "getByteBuffer" => |_| Handle::NULL;
        "getBytes" => |t, resource: Handle| sources::ticket(t, entry_of(t, resource), field!(ENTRY, "source"))?;
    }
};

fn entry_of(thread: &Thread, resource: Handle) -> Handle {
    resource.get_ref(thread, field!(RESOURCE, "entry"))
}

fn open_element(thread: &Thread, class_path: Handle, url: Handle, replaced: &'static Method) -> Java<Handle> {
    static ORIGINAL: OnceLock<&'static Method> = OnceLock::new();
    let part = |offset| url.get_ref(thread, offset);
    let file = part(field!("java/net/URL", "file"));
    let is_local = !file.is_null() && part(field!("java/net/URL", "protocol")).to_text() == "file";
    let local_path = || {
        let decode = method!("sun/net/www/ParseUtil", "decode", "(Ljava/lang/String;)Ljava/lang/String;");
        decode.call(thread, &[file.into()]).map(|path| path.object())
    };
    if is_local && file.to_text().ends_with(".dex") {
        let path = local_path()?;
        // A zip may have any name.
        if Path::new(&path.to_text()).is_file() && Zip::probe(path.to_text()).is_err() {
            return new_entry(thread, url, path, Handle::NULL);
        }
    }
    let opened = ORIGINAL.get_or_init(|| replaced.original()).call(thread, &[class_path.into(), url.into()])?.object();
    if is_local && class!(JAR_ENTRY).has_instance(opened) {
        let jar = opened.get_ref(thread, field!(JAR_ENTRY, "jar"));
        if has_entry(thread, jar, thread.new_string("classes.dex")?)? {
            let entries = class_path.get_ref(thread, field!("jdk/internal/loader/URLClassPath", "loaders"));
            let entry = new_entry(thread, url, local_path()?, jar)?;
            method!("java/util/ArrayList", "add", "(Ljava/lang/Object;)Z")
                .call(thread, &[entries.into(), entry.into()])?;
        }
    }
    Ok(opened)
}

fn has_entry(thread: &Thread, jar: Handle, name: Handle) -> Java<bool> {
    let find = method!("java/util/zip/ZipFile", "getEntry", "(Ljava/lang/String;)Ljava/util/zip/ZipEntry;");
    Ok(!jar.is_null() && !find.call(thread, &[jar.into(), name.into()])?.object().is_null())
}

fn new_entry(thread: &Thread, url: Handle, path: Handle, jar: Handle) -> Java<Handle> {
    let entry = class!(ENTRY).allocate(thread)?;
    entry.set_ref(thread, field!(BASE_ENTRY, "base"), url);
    entry.set_ref(thread, field!(ENTRY, "path"), path);
    entry.set_ref(thread, field!(ENTRY, "jar"), jar);
    Ok(entry)
}

/// A jar that works on any other JVM must work here too, whatever its `classes.dex` holds.
fn has_class_files(path: &Path) -> bool {
    let is_class = |name: &str| name.ends_with(".class") && !name.ends_with("module-info.class");
    Zip::open(path).is_ok_and(|zip| zip.entries().any(|entry| is_class(entry.name())))
}

fn source_of(thread: &Thread, entry: Handle) -> Arc<Source> {
    Source::of(entry, field!(ENTRY, "source")).unwrap_or_else(|| {
        let path = entry.get_ref(thread, field!(ENTRY, "path")).to_text();
        let read = || Some(Container::open(path.as_ref())).filter(|it| it.is_ok() || !has_class_files(path.as_ref()));
        thread.blocking(read).into_iter().collect::<Source>().attach(entry, field!(ENTRY, "source"))
    })
}

fn class_resource(thread: &Thread, entry: Handle, file_name: Handle) -> Java<Handle> {
    let text = file_name.to_mutf8();
    let Some(name) = text.strip_suffix(b".class") else { return Ok(Handle::NULL) };
    if has_entry(thread, entry.get_ref(thread, field!(ENTRY, "jar")), file_name)? {
        return Ok(Handle::NULL);
    }
    let source = source_of(thread, entry);
    if let Some(problem) = source.problems.first() {
        // Searching on could find another class of the same name.
        return thread.throw(Error::ClassFormat, problem);
    }
    if source.find(name).is_none() {
        return Ok(Handle::NULL);
    }
    let resource = class!(RESOURCE).allocate(thread)?;
    resource.set_ref(thread, field!(RESOURCE, "entry"), entry);
    Ok(resource)
}
