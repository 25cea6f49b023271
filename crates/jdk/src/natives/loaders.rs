//! Class loaders and modules.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use dexel_vm::linking::define::{self, Definition};
use dexel_vm::metadata::module::{ModuleDescription, Package};
use dexel_vm::metadata::symbol::text_of;
use dexel_vm::{Args, Class, Error, Handle, Java, Loader, Module, Symbol, Thread, class, field, method, vm};

use super::{NonNull, Table, natives, required};

const NESTMATE_CLASS: i32 = 1;
const HIDDEN_CLASS: i32 = 2;
const STRONG_LOADER_LINK: i32 = 4;
const ACCESS_VM_ANNOTATIONS: i32 = 8;

pub(super) const NATIVES: Table = natives! {
    "java/lang/Class" {
        "forName0" => |t, (NonNull(name)): NonNull, initialize: bool, loader: Handle| for_name(t, name, initialize, loader)?;
    }
    "java/lang/ClassLoader" {
        "registerNatives" => |_| ();
        "findLoadedClass0" => |_, this: Handle, name: Handle| mirror_of(name.non_null()
            .and_then(|name| Loader::of_object(this).find_loaded(Symbol::find(internal_name(name))?)));
        "findBootstrapClass" => |t, name: Handle| match name.non_null() {
            Some(name) => mirror_of(Loader::boot().load(t, &internal_name(name))?),
            None => Handle::NULL,
        };
        "defineClass0" => |t, args: Args| define_with_lookup(t, args)?;
        "defineClass1" => |t, loader: Handle, name: Handle, bytes: Handle, from: i32, count: i32, domain: Handle, source: Handle|
            define_plain(t, loader, name, array_part(t, bytes, from, count)?, domain, source)?;
        "defineClass2" => |t, loader: Handle, name: Handle, buffer: Handle, from: i32, count: i32, domain: Handle, source: Handle|
            define_plain(t, loader, name, buffer_part(buffer, from, count), domain, source)?;
        "retrieveDirectives" => |t| assertion_directives(t)?;
    }
    "jdk/internal/misc/Unsafe" {
        "defineClass0" => |t, _: Handle, name: Handle, bytes: Handle, from: i32, count: i32, loader: Handle, domain: Handle|
            define_plain(t, loader, name, array_part(t, bytes, from, count)?, domain, Handle::NULL)?;
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0" => |t, (NonNull(module)): NonNull| Module::set_boot_unnamed(t, module)?;
        "getSystemPackageNames" => |t| {
            let packages = Loader::boot().packages().into_iter().filter(|package| location_of(package).is_some());
            t.new_array_of(class!("java/lang/String").get(t)?, packages.map(|package| t.new_string_mutf8(package.name.bytes())))?
        };
        "getSystemPackageLocation" => |t, (NonNull(name)): NonNull| package_location(t, name)?;
    }
    "java/lang/Module" {
        "defineModule0" => |t, (NonNull(module)): NonNull, is_open: bool, version: Handle, location: Handle, packages: Handle| {
            let symbol = |text: Handle| text.non_null().map(|text| Symbol::intern(text.to_mutf8()));
            let packages: Vec<Vec<u8>> = packages.elements(t).map(internal_name).collect();
            let (version, location) = (symbol(version), symbol(location));
            Module::define(t, module, &ModuleDescription { is_open, version, location, packages: &packages })?
        };
        "addReads0" => |t, (NonNull(from)): NonNull, to: Handle|
            Module::of_object(t, from).add_reads(to.non_null().map(|to| Module::of_object(t, to)));
        "addExports0" => |t, (NonNull(from)): NonNull, (NonNull(name)): NonNull, (NonNull(to)): NonNull|
            export(t, from, name, |package| package.export_to(Some(Module::of_object(t, to))))?;
        "addExportsToAll0" => |t, (NonNull(from)): NonNull, (NonNull(name)): NonNull|
            export(t, from, name, |package| package.export_to(None))?;
        "addExportsToAllUnnamed0" => |t, (NonNull(from)): NonNull, (NonNull(name)): NonNull|
            export(t, from, name, Package::export_to_unnamed)?;
    }
};

fn mirror_of(class: Option<&'static Class>) -> Handle {
    class.map_or(Handle::NULL, Class::mirror)
}

pub(crate) fn internal_name(string: Handle) -> Vec<u8> {
    let mut name = string.to_mutf8();
    name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    name
}

fn for_name(thread: &Thread, name: Handle, initialize: bool, loader: Handle) -> Java<Handle> {
    let (dotted, internal) = (name.to_mutf8(), internal_name(name));
    let plain = internal.iter().skip_while(|&&byte| byte == b'[').copied();
    let is_legal = !dotted.is_empty()
        && !dotted.contains(&b'/')
        && (internal[0] == b'[' || !plain.clone().any(|byte| b";[".contains(&byte)));
    if !is_legal {
        return thread.throw(Error::ClassNotFound, text_of(&dotted));
    }
    let Some(class) = Loader::of_object(loader).load(thread, &internal)? else {
        return thread.throw(Error::ClassNotFound, text_of(&internal));
    };
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class.mirror())
}

fn array_part(thread: &Thread, bytes: Handle, from: i32, count: i32) -> Java<Vec<u8>> {
    let range = usize::try_from(from).ok().zip(usize::try_from(count).ok()).map(|(from, count)| from..from + count);
    let part = required(thread, bytes)?.with_elements(|all: &mut [u8]| all.get(range?).map(<[u8]>::to_vec));
    part.map_or_else(|| thread.throw_bare(Error::ArrayIndexOutOfBounds), Ok)
}

fn buffer_part(buffer: Handle, from: i32, count: i32) -> Vec<u8> {
    let start = buffer.get::<i64>(field!("java/nio/Buffer", "address")) + i64::from(from);
    // SAFETY: `ClassLoader` passes a direct buffer with its own position and remaining count.
    unsafe { std::slice::from_raw_parts(start as *const u8, count as usize) }.to_vec()
}

fn define_named(thread: &Thread, name: Handle, bytes: Vec<u8>, how: &Definition) -> Java<&'static Class> {
    define::define(thread, name.non_null().map(internal_name).as_deref(), bytes.into(), how)
}

/// Whether the bytes come from the JDK's own search of the class path or of a module, and not from the program.
fn is_called_by_built_in_loader(thread: &Thread) -> bool {
    let passes_on = |name: Symbol| name.is("java/lang/ClassLoader") || name.is("java/security/SecureClassLoader");
    let caller = thread.walk(|frame| match frame.method.class().name {
        name if passes_on(name) => ControlFlow::Continue(()),
        name => ControlFlow::Break(name),
    });
    caller.is_some_and(|name| name.is("jdk/internal/loader/BuiltinClassLoader"))
}

fn define_plain(
    thread: &Thread,
    loader: Handle,
    name: Handle,
    bytes: Vec<u8>,
    domain: Handle,
    source: Handle,
) -> Java<Handle> {
    let source = vm().options.verbose_class.then(|| source.to_text());
    let how = Definition {
        protection_domain: domain,
        source: source.as_deref(),
        is_from_file: is_called_by_built_in_loader(thread),
        ..Definition::new(Loader::of_object(loader))
    };
    let from_dex = name.non_null().filter(|_| !how.loader.is_boot());
    let from_dex =
        from_dex.and_then(|name| crate::dalvik::define_by_ticket(thread, &internal_name(name), &bytes, &how));
    from_dex.unwrap_or_else(|| define_named(thread, name, bytes, &how)).map(Class::mirror)
}

fn define_with_lookup(thread: &Thread, args: Args) -> Java<Handle> {
    let lookup = required(thread, args.object(1))?.mirrored();
    let bytes = array_part(thread, args.object(3), args.word(4) as i32, args.word(5) as i32)?;
    let (initialize, flags) = (args.word(7) != 0, args.word(8) as i32);
    let source = vm().options.verbose_class.then(|| lookup.external_name());
    let may_die_alone = flags & (HIDDEN_CLASS | STRONG_LOADER_LINK) == HIDDEN_CLASS
        && (flags & ACCESS_VM_ANNOTATIONS == 0 || !is_shared_form(thread, args.object(9))?);
    let home = if may_die_alone { lookup.loader().new_annex(thread)? } else { lookup.loader() };
    let how = Definition {
        protection_domain: args.object(6),
        class_data: args.object(9),
        source: source.as_deref(),
        is_hidden: flags & HIDDEN_CLASS != 0,
        nest_host: (flags & NESTMATE_CLASS != 0).then(|| lookup.nest_host(thread)).transpose()?,
        is_privileged: flags & ACCESS_VM_ANNOTATIONS != 0,
        ..Definition::new(home)
    };
    let class = define_named(thread, args.object(2), bytes, &how)?;
    if initialize { class.initialize(thread) } else { class.link(thread) }?;
    Ok(class.mirror())
}

/// Whether the class data is that of a `LambdaForm` which serves every method handle of its shape. Those are few and
/// name no application's classes, so they stay loaded, and the code that inlines them need not watch for their death.
fn is_shared_form(thread: &Thread, class_data: Handle) -> Java<bool> {
    const FORM: &str = "java/lang/invoke/LambdaForm";
    let items: Vec<Handle> = if class!("java/util/List").has_instance(class_data) {
        let to_array = method!("java/util/List", "toArray", "()[Ljava/lang/Object;");
        to_array.call_virtual(thread, &[class_data.into()])?.object().elements(thread).collect()
    } else {
        vec![class_data]
    };
    let mut forms = items.into_iter().filter(|&item| class!(FORM).has_instance(item)).peekable();
    Ok(forms.peek().is_some() && forms.all(|form| form.get_raw(field!(FORM, "customized")).is_null()))
}

fn assertion_directives(thread: &Thread) -> Java<Handle> {
    const DIRECTIVES: &str = "java/lang/AssertionStatusDirectives";
    let (directives, rules) = (method!(DIRECTIVES, "<init>", "()V").construct(thread, &[])?, &vm().options.assertions);
    for (rules, names, states) in [
        (&rules.classes, field!(DIRECTIVES, "classes"), field!(DIRECTIVES, "classEnabled")),
        (&rules.packages, field!(DIRECTIVES, "packages"), field!(DIRECTIVES, "packageEnabled")),
    ] {
        let strings = rules.iter().map(|(name, _)| thread.new_string(name));
        directives.set_ref(thread, names, thread.new_array_of(class!("java/lang/String").get(thread)?, strings)?);
        let enabled: Vec<u8> = rules.iter().map(|&(_, enabled)| enabled.into()).collect();
        directives.set_ref(thread, states, thread.new_primitive_array(&enabled)?);
    }
    directives.set(field!(DIRECTIVES, "deflt"), u8::from(rules.application_default));
    Ok(directives)
}

/// Where the boot loader has read a package's classes from. None for one that holds only made classes, such as proxies.
fn location_of(package: &Package) -> Option<Symbol> {
    let location = package.module().location().or(package.boot_location.get().copied());
    location.filter(|_| package.has_classes.load(Ordering::Relaxed))
}

fn package_location(thread: &Thread, name: Handle) -> Java<Handle> {
    let location = Loader::boot().find_package(&name.to_mutf8()).and_then(location_of);
    location.map_or(Ok(Handle::NULL), |location| thread.new_string_mutf8(location.bytes()))
}

fn export(thread: &Thread, from: Handle, name: Handle, change: impl FnOnce(&Package)) -> Java<()> {
    let module = Module::of_object(thread, from);
    match module.loader().find_package(&internal_name(name)).filter(|package| package.module() == module) {
        Some(package) => change(package),
        None if module.name.is_none() => {}
        None => {
            let message = format!("Package {} not found in from_module {}", name.to_text(), module.description());
            return thread.throw(Error::IllegalArgument, message);
        }
    }
    Ok(())
}
