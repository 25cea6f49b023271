//! Finding the C function of a native method by its name.

use std::ffi::{CStr, CString, c_void};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use dexel_classfile::{descriptor, mutf8};
use dexel_vm::{Binding, Error, Java, Method, Thread, method, version, vm};
use parking_lot::Mutex;

use super::{invocation, native_call};

static LIBJAVA: OnceLock<usize> = OnceLock::new();
static PREFIXES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// The library's handle, or the dynamic linker's message.
pub fn open_library(path: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: the path is a C string, and so is the message after a failure.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() {
            Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
        } else {
            Ok(library)
        }
    }
}

fn in_libjava(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the library stays open, and the name is a C string.
    let address = unsafe { libc::dlsym(*LIBJAVA.get()? as *mut c_void, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}

/// Loads the one library that the class library does not load itself. The VM must have been created.
pub fn load_boot_libraries() -> Result<(), String> {
    let path = vm().options.java_home.join("lib/libjava.so");
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    let library = open_library(&path).map_err(|message| format!("cannot load the JDK's libjava: {message}"))?;
    LIBJAVA.get_or_init(|| library as usize);
    if let Some(address) = in_libjava("JNI_OnLoad") {
        // SAFETY: JNI gives the function this type.
        let on_load = unsafe { std::mem::transmute::<usize, extern "C" fn(*const c_void, usize) -> i32>(address) };
        dexel_vm::threads::safepoint::blocking(|| on_load((&raw const invocation::MACHINE).cast(), 0));
    }
    Ok(())
}

fn mangle(name: &[u8], out: &mut String) {
    for unit in mutf8::units(name) {
        match u8::try_from(unit) {
            Ok(b'/') => out.push('_'),
            Ok(b'_') => out.push_str("_1"),
            Ok(b';') => out.push_str("_2"),
            Ok(b'[') => out.push_str("_3"),
            Ok(byte) if byte.is_ascii_alphanumeric() => out.push(byte.into()),
            _ => write!(out, "_0{unit:04x}").expect("a string takes any text"),
        }
    }
}

/// The short name of a method's function, and the long one that tells overloads apart.
fn function_names(class: &[u8], method: &[u8], method_descriptor: &[u8]) -> [String; 2] {
    let mut short = "Java_".to_owned();
    mangle(class, &mut short);
    short.push('_');
    mangle(method, &mut short);
    let mut long = format!("{short}__");
    descriptor::parameters(method_descriptor).for_each(|parameter| mangle(parameter, &mut long));
    [short, long]
}

/// Zero if none of the libraries of the method's loader has the function.
fn ask_loader(thread: &Thread, method: &Method, name: &str) -> Java<usize> {
    const LOADER: &str = "java/lang/ClassLoader";
    let class = method.class();
    let (loader, name) = (class.loader().object(thread).into(), thread.new_string(name)?.into());
    let address = if version::feature() < 24 {
        method!(LOADER, "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J").call(thread, &[loader, name])
    } else {
        let java_name = thread.new_string_mutf8(method.name.bytes())?.into();
        method!(LOADER, "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J")
            .call(thread, &[loader, class.mirror().into(), name, java_name])
    };
    Ok(address?.long() as usize)
}

pub(super) fn throw_unsatisfied<T>(thread: &Thread, method: &Method) -> Java<T> {
    thread.throw(Error::UnsatisfiedLink, format!("'{method}'"))
}

/// An agent that wraps a native method puts one of these before the name of the native one.
pub fn add_native_prefixes(prefixes: impl Iterator<Item = Vec<u8>>) {
    let mut known = PREFIXES.lock();
    known.extend(prefixes.filter(|prefix| !prefix.is_empty()));
    known.sort();
    known.dedup();
}

/// A native method's name, then what is left as each agent's prefix is taken off.
pub fn names_of(method: &Method) -> impl Iterator<Item = &'static [u8]> + use<> {
    let unwrap = |name: &&'static [u8]| PREFIXES.lock().iter().find_map(|prefix| name.strip_prefix(&prefix[..]));
    std::iter::successors(Some(method.name.bytes()), unwrap)
}

fn find_function(thread: &Thread, method: &Method, name: &[u8]) -> Java<Option<usize>> {
    let class = method.class();
    let names = function_names(class.name.bytes(), name, method.descriptor.bytes());
    if class.loader().is_boot()
        && let Some(function) = names.iter().find_map(|name| in_libjava(name))
    {
        return Ok(Some(function));
    }
    for name in &names {
        match ask_loader(thread, method, name)? {
            0 => {}
            function => return Ok(Some(function)),
        }
    }
    Ok(None)
}

pub fn find_native(thread: &Thread, method: &'static Method) -> Java<Binding> {
    match names_of(method).find_map(|name| find_function(thread, method, name).transpose()).transpose()? {
        Some(function) => Ok(native_call::binding(method, function)),
        None => throw_unsatisfied(thread, method),
    }
}

#[cfg(test)]
mod tests {
    use super::function_names;

    #[test]
    fn names_escape_what_c_cannot_spell() {
        let [short, long] = function_names(b"p/A$B", "f_é".as_bytes(), b"([ILp/C;)V");
        assert_eq!(short, "Java_p_A_00024B_f_1_000e9");
        assert_eq!(long, format!("{short}___3ILp_C_2"));
    }
}
