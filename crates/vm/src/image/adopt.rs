//! Joining a mapped image to the running library.
//!
//! `java.base` is there from the first instruction. The rest is published once the library has made its modules and
//! loaders, before any application code runs.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hashbrown::HashSet;

use super::class_path::PackageFacts;
use super::file::{Description, Opened};
use super::stale::{self, Review};
use super::tables::{Member, ModuleEntry, TABLES, Tables, mapped};
use crate::jit::precompiled;
use crate::linking::{arrays, define, mirror};
use crate::metadata::arena::{self, Ptr, Span};
use crate::metadata::loader::LoaderKind;
use crate::statistics::LOADED_CLASSES;
use crate::{Body, Class, Handle, Java, Loader, Module, Symbol, Thread, field, method, vm};

static DESCRIPTION: OnceLock<Description> = OnceLock::new();
static STALE: OnceLock<HashSet<u32>> = OnceLock::new();
static IS_CURRENT: AtomicBool = AtomicBool::new(false);

/// Whether the run is on an image that its classes have not changed from.
pub fn is_current() -> bool {
    IS_CURRENT.load(Relaxed) && !super::matched::has_changed()
}

/// Maps the image, before anything else has been put in the ranges that it takes.
pub(crate) fn map(image: Opened) -> Result<(), String> {
    image.map()?;
    let description = DESCRIPTION.get_or_init(|| image.description);
    let [fixed, changing, objects, code] = description.segments.clone();
    arena::skip_to(fixed.end, changing.end);
    // SAFETY: the builder put these at these addresses, and they have just been mapped.
    let (tables, starts) = unsafe {
        let (address, count) = description.object_starts;
        (
            Ptr::<Tables>::from_address(description.tables).get(),
            Span::<u64>::from_parts(address as usize, count as usize),
        )
    };
    TABLES.get_or_init(|| tables);
    vm().heap.adopt_image(objects, starts.get());
    precompiled::adopt(code.end);
    define::HIDDEN_CLASSES.store(tables.hidden_classes, Relaxed);
    tables.primitives.get().iter().for_each(|class| arrays::set_primitive(class.get()));
    mirror::stop_waiting();
    // SAFETY: nothing has looked at the loaders yet.
    tables.loaders.iter().chain(tables.matched.stand_ins.get()).for_each(|loader| unsafe { Loader::renew(*loader) });

    let base = &tables.modules.get()[0];
    Module::set_java_base(base.module.get());
    add_packages(base);
    publish(base.module.loader(), tables.members_of(base).iter());
    Ok(())
}

/// The image's own loader of this kind.
pub(crate) fn loader(kind: LoaderKind) -> Option<&'static Loader> {
    mapped()?.loaders.get(kind as usize).map(|loader| loader.get())
}

fn add_packages(entry: &ModuleEntry) {
    entry.module.loader().add_packages(entry.packages.get().iter().map(|package| package.get()));
}

/// The image's module of this name, with its packages now in its loader.
pub(crate) fn claim_module(loader: &Loader, name: Symbol) -> Option<&'static Module> {
    let entry = mapped()?
        .modules
        .get()
        .iter()
        .find(|entry| entry.module.name == Some(name) && entry.module.loader() == loader)?;
    add_packages(entry);
    Some(entry.module.get())
}

/// Gives the classes of `java.base` their module.
pub(crate) fn set_base_module(thread: &Thread, object: Handle) {
    for member in mapped().into_iter().flat_map(|tables| tables.members_of(&tables.modules.get()[0])) {
        Handle::of_slot(&member.mirror).set_ref(thread, field!("java/lang/Class", "module"), object);
    }
}

fn publish<'a>(loader: &Loader, members: impl Iterator<Item = &'a Member> + Clone) {
    let mut classes = loader.classes.lock();
    let named = members.filter_map(|member| Some((member.name?, member.class)));
    let count = named.clone().count();
    classes.reserve(count);
    classes.extend(named.clone());
    LOADED_CLASSES.add(count as i64);
    if vm().options.verbose_class {
        named.for_each(|(name, _)| println!("[info][class,load] {} source: image", name.dotted()));
    }
}

fn is_live(class: Ptr<Class>) -> bool {
    STALE.get().is_none_or(|stale| stale.is_empty() || !stale.contains(&class.id()))
}

/// The image's classes that the run can use.
pub(crate) fn classes() -> impl Iterator<Item = &'static Class> {
    let all = mapped().into_iter().flat_map(|tables| tables.members.get());
    all.filter(|member| is_live(member.class)).map(|member| member.class.get())
}

pub(crate) fn bodies() -> impl Iterator<Item = &'static Body> {
    mapped().into_iter().flat_map(|tables| tables.bodies.get()).map(|body| body.get())
}

/// Publishes all that is not in `java.base`. Call it once the system class loader is set up.
pub fn activate(thread: &Thread) -> Java<()> {
    const LOADERS: &str = "jdk/internal/loader/ClassLoaders";
    let (Some(tables), Some(description)) = (mapped(), DESCRIPTION.get()) else { return Ok(()) };
    Loader::of_object(method!(LOADERS, "platformClassLoader", "()Ljava/lang/ClassLoader;").call(thread, &[])?.object());
    Loader::of_object(method!(LOADERS, "appClassLoader", "()Ljava/lang/ClassLoader;").call(thread, &[])?.object());
    let Review { stale, entries, entry_of, packages, is_current } = stale::review(tables, description);
    STALE.get_or_init(|| stale);
    IS_CURRENT.store(is_current, Relaxed);

    let mut places = Places { thread, loader: tables.loaders[2].object(thread), paths: entries, made: Vec::new() };
    places.made.resize(places.paths.len(), None);
    for entry in &tables.modules.get()[1..] {
        let members = tables.members_of(entry).iter().filter(|member| is_live(member.class));
        if members.clone().next().is_none() {
            continue;
        }
        let (module, loader) = (entry.module.object(thread), entry.module.loader().object(thread));
        let shared_domain = match entry.module.location() {
            Some(location) if !loader.is_null() => Some(domain(thread, loader, module_url(thread, location)?)?),
            _ => loader.is_null().then_some(Handle::NULL),
        };
        for member in members.clone() {
            let own_entry = || entry_of.get(&member.owner).copied().unwrap_or(member.location.entry);
            let (mirror, domain) =
                (Handle::of_slot(&member.mirror), shared_domain.map_or_else(|| Ok(places.get(own_entry())?.1), Ok)?);
            mirror.set_ref(thread, field!("java/lang/Class", "module"), module);
            mirror.set_ref(thread, field!("java/lang/Class", "classLoader"), loader);
            mirror.set_ref(thread, field!("java/lang/Class", "protectionDomain"), domain);
        }
        if entry.module.name.is_none() {
            let used: HashSet<_> = if is_current {
                HashSet::new()
            } else {
                members.clone().map(|member| member.class.package().name).collect()
            };
            let live = entry.packages.get().iter().filter(|package| is_current || used.contains(&package.name));
            entry.module.loader().add_packages(live.map(|package| package.get()));
        }
        publish(entry.module.loader(), members);
    }
    for (loader, initiated) in tables.loaders.iter().zip(tables.initiated) {
        loader.classes.lock().extend(initiated.get().iter().copied().filter(|&(_, class)| is_live(class)));
    }
    packages
        .iter()
        .filter(|package| !package.name.is_empty())
        .try_for_each(|package| places.define_package(package))?;
    precompiled::start_promoting();
    Ok(())
}

fn module_url(thread: &Thread, location: Symbol) -> Java<Handle> {
    method!("java/net/URL", "<init>", "(Ljava/lang/String;)V")
        .construct(thread, &[thread.new_string_mutf8(location.bytes())?.into()])
}

fn domain(thread: &Thread, loader: Handle, url: Handle) -> Java<Handle> {
    let source = method!("java/security/CodeSource", "<init>", "(Ljava/net/URL;[Ljava/security/CodeSigner;)V");
    let find = method!(
        "java/security/SecureClassLoader",
        "getProtectionDomain",
        "(Ljava/security/CodeSource;)Ljava/security/ProtectionDomain;"
    );
    Ok(find
        .call(thread, &[loader.into(), source.construct(thread, &[url.into(), Handle::NULL.into()])?.into()])?
        .object())
}

/// The URL and protection domain of each class path entry, made as the loader would make them.
struct Places<'a> {
    thread: &'a Thread,
    loader: Handle,
    paths: Vec<std::path::PathBuf>,
    made: Vec<Option<(Handle, Handle)>>,
}

impl Places<'_> {
    fn get(&mut self, entry: u32) -> Java<(Handle, Handle)> {
        let (thread, entry) = (self.thread, entry as usize);
        if let Some(made) = self.made[entry] {
            return Ok(made);
        }
        let path = thread.new_string(&self.paths[entry].to_string_lossy())?;
        let file = method!("java/io/File", "<init>", "(Ljava/lang/String;)V").construct(thread, &[path.into()])?;
        let url = method!("sun/net/www/ParseUtil", "fileToEncodedURL", "(Ljava/io/File;)Ljava/net/URL;")
            .call(thread, &[file.into()])?
            .object();
        Ok(*self.made[entry].insert((url, domain(thread, self.loader, url)?)))
    }

    fn define_package(&mut self, package: &PackageFacts) -> Java<()> {
        let (thread, url) = (self.thread, self.get(package.entry)?.0);
        let define = method!(
            "java/lang/ClassLoader",
            "definePackage",
            "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;\
             Ljava/lang/String;Ljava/net/URL;)Ljava/lang/Package;"
        );
        thread.scope(|| {
            let mut arguments = vec![self.loader.into(), thread.new_string(&package.name)?.into()];
            for title in &package.titles {
                arguments.push(title.as_ref().map_or(Ok(Handle::NULL), |text| thread.new_string(text))?.into());
            }
            arguments.push(if package.is_sealed { url } else { Handle::NULL }.into());
            // It is refused only if start-up has already defined the package.
            define
                .call(thread, &arguments)
                .map(drop)
                .or_else(|_| thread.take_exception().map(drop).ok_or(crate::Thrown))
        })
    }
}
