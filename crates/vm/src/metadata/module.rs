//! Modules and packages, as far as access checks and the boot loader need them. Java code checks its arguments first.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashSet;
use parking_lot::Mutex;

use super::arena::{Link, Ptr, address_of};
use crate::image::{adopt, builder};
use crate::linking::unload::Doomed;
use crate::metadata::loader::{LoaderKind, cell_value};
use crate::{Class, Error, Handle, Java, Loader, Symbol, Thread, field, linking};

pub struct Module {
    /// None for a loader's unnamed module.
    pub name: Option<Symbol>,
    loader: Ptr<Loader>,
    definition: OnceLock<Definition>,
    reads_all_unnamed: AtomicBool,
}

struct Definition {
    cell: u32,
    is_open: bool,
    version: Option<Symbol>,
    location: Option<Symbol>,
}

/// A run-time package: one name in one loader.
pub struct Package {
    pub name: Symbol,
    module: Ptr<Module>,
    exported_to_all: AtomicBool,
    exported_to_unnamed: AtomicBool,
    /// The boot class path entry that gave its first class, for a package outside named modules.
    pub boot_location: OnceLock<Symbol>,
    pub has_classes: AtomicBool,
}

/// Pairs of a module and one that it reads, and of a package and a module that it is exported to.
static RELATIONS: Mutex<Option<HashSet<(u32, u32)>>> = Mutex::new(None);
static JAVA_BASE: Link<Module> = Link::none();

fn relate<A>(from: &A, to: &Module) {
    RELATIONS.lock().get_or_insert_default().insert((address_of(from), address_of(to)));
}

fn are_related<A>(from: &A, to: &Module) -> bool {
    RELATIONS.lock().as_ref().is_some_and(|relations| relations.contains(&(address_of(from), address_of(to))))
}

pub(crate) fn forget(doomed: &Doomed) {
    if let Some(relations) = RELATIONS.lock().as_mut() {
        relations.retain(|&(from, to)| !doomed.contains(from) && !doomed.contains(to));
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Module) -> bool {
        std::ptr::eq(self, other)
    }
}

/// What `Module.defineModule0` is told.
pub struct ModuleDescription<'a> {
    pub is_open: bool,
    pub version: Option<Symbol>,
    pub location: Option<Symbol>,
    /// In internal form.
    pub packages: &'a [Vec<u8>],
}

impl Module {
    pub(crate) fn create(loader: &'static Loader, name: Option<Symbol>) -> &'static Module {
        let (definition, reads_all_unnamed) = Default::default();
        loader.changing.put(Module { name, loader: Ptr::new(loader), definition, reads_all_unnamed })
    }

    /// It exists from the first class on, long before Java code defines it.
    pub fn java_base() -> &'static Module {
        JAVA_BASE.get().unwrap_or_else(|| {
            let module = Module::create(Loader::boot(), Some(Symbol::intern("java.base")));
            JAVA_BASE.set(Some(module));
            module
        })
    }

    /// Whether the module system has started.
    pub fn is_system_ready() -> bool {
        Module::java_base().definition.get().is_some() || builder::is_building()
    }

    pub(crate) fn set_java_base(module: &'static Module) {
        JAVA_BASE.set(Some(module));
    }

    /// The module for a `java.lang.Module`.
    pub fn of_object(thread: &Thread, object: Handle) -> &'static Module {
        match object.get::<i32>(field!("java/lang/Module", "vmModule")) {
            0 => Loader::of_object(object.get_ref(thread, field!("java/lang/Module", "loader"))).unnamed_module(),
            // SAFETY: the hidden field holds the address that `bind` stored.
            address => unsafe { &*(address as usize as *const Module) },
        }
    }

    pub fn define(thread: &Thread, object: Handle, description: &ModuleDescription) -> Java<()> {
        let name = Symbol::intern(object.get_ref(thread, field!("java/lang/Module", "name")).to_mutf8());
        let loader = Loader::of_object(object.get_ref(thread, field!("java/lang/Module", "loader")));
        let is_base = loader.is_boot() && name.is("java.base");
        if loader.modules.lock().iter().any(|module| module.name == Some(name)) {
            return thread.throw(Error::IllegalState, format!("Module {name} is already defined"));
        }
        let is_reserved = |package: &&Vec<u8>| package.split(|&byte| byte == b'/').next() == Some(b"java");
        if !matches!(loader.kind, LoaderKind::Boot | LoaderKind::Platform)
            && let Some(package) = description.packages.iter().find(is_reserved)
        {
            let (loader, package) = (loader.description(thread), Symbol::intern(package).dotted());
            let message = format!("Class loader {loader} tried to define prohibited package name: {package}");
            return thread.throw(Error::IllegalArgument, message);
        }
        let is_the_jdks = description.location.is_some_and(|location| location.bytes().starts_with(b"jrt:"));
        let known = if is_base {
            Some(Module::java_base())
        } else {
            is_the_jdks.then(|| adopt::claim_module(loader, name)).flatten()
        };
        let module = known.unwrap_or_else(|| Module::create(loader, Some(name)));
        for package in description.packages.iter().filter_map(|name| loader.find_package(name)) {
            let place = match package.module().name {
                _ if package.module() == module => continue,
                Some(other) => format!("another module, {other},"),
                None => "the unnamed module".to_owned(),
            };
            let package = package.name.dotted();
            let message =
                format!("Package {package} for module {name} is already in {place} defined to the class loader");
            return thread.throw(Error::IllegalState, message);
        }
        module.bind(thread, object, description)?;
        for package in description.packages {
            loader.package(package, module);
        }
        loader.modules.lock().push(module);
        if is_base {
            linking::mirror::set_early_modules(thread, object);
        }
        Ok(())
    }

    pub fn set_boot_unnamed(thread: &Thread, object: Handle) -> Java<()> {
        let description = ModuleDescription { is_open: true, version: None, location: None, packages: &[] };
        Loader::boot().unnamed_module().bind(thread, object, &description)
    }

    fn bind(&'static self, thread: &Thread, object: Handle, description: &ModuleDescription) -> Java<()> {
        let &ModuleDescription { is_open, version, location, .. } = description;
        let _ =
            self.definition.set(Definition { cell: self.loader.new_cell(thread, object)?, is_open, version, location });
        object.set(field!("java/lang/Module", "vmModule"), address_of(self) as i32);
        Ok(())
    }

    pub fn loader(&self) -> &'static Loader {
        self.loader.get()
    }

    /// The `java.lang.Module`; null early in start-up.
    pub fn object(&self, thread: &Thread) -> Handle {
        match (self.definition.get(), self.loader.object(thread).non_null()) {
            (Some(definition), _) => cell_value(definition.cell),
            (None, Some(loader)) => loader.get_ref(thread, field!("java/lang/ClassLoader", "unnamedModule")),
            (None, None) => Handle::NULL,
        }
    }

    pub fn version(&self) -> Option<Symbol> {
        self.definition.get()?.version
    }

    pub fn location(&self) -> Option<Symbol> {
        self.definition.get()?.location
    }

    /// With none, it reads every unnamed module.
    pub fn add_reads(&self, other: Option<&Module>) {
        other.map_or_else(|| self.reads_all_unnamed.store(true, Ordering::Relaxed), |other| relate(self, other));
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || self == other
            || other == Module::java_base()
            || other.name.is_none() && self.reads_all_unnamed.load(Ordering::Relaxed)
            || are_related(self, other)
    }

    /// How error messages name it.
    pub fn description(&self) -> String {
        self.name.map_or("unnamed module".to_owned(), |name| format!("module {name}"))
    }
}

impl Package {
    pub(super) fn new(name: Symbol, module: &'static Module) -> Package {
        let (exported_to_all, exported_to_unnamed, boot_location, has_classes) = Default::default();
        Package { name, module: Ptr::new(module), exported_to_all, exported_to_unnamed, boot_location, has_classes }
    }

    pub fn module(&self) -> &'static Module {
        self.module.get()
    }

    /// With none, it is exported to every module.
    pub fn export_to(&self, module: Option<&Module>) {
        module.map_or_else(|| self.exported_to_all.store(true, Ordering::Relaxed), |module| relate(self, module));
    }

    pub fn export_to_unnamed(&self) {
        self.exported_to_unnamed.store(true, Ordering::Relaxed);
    }

    pub fn is_exported_to(&self, other: &Module) -> bool {
        let own = self.module();
        self.exported_to_all.load(Ordering::Relaxed)
            || own.name.is_none()
            || own == other
            || own.definition.get().is_some_and(|definition| definition.is_open)
            || other.name.is_none() && self.exported_to_unnamed.load(Ordering::Relaxed)
            || are_related(self, other)
    }
}

/// Where two classes live, as error messages add it in brackets.
pub fn describe_places(thread: &Thread, first: &'static Class, second: &'static Class) -> String {
    let place =
        |class: &Class| format!("{} of loader {}", class.module().description(), class.loader().description(thread));
    let (one, other) = (first.external_name(), second.external_name());
    if first.module() == second.module() {
        format!("{one} and {other} are in {}", place(first))
    } else {
        format!("{one} is in {}; {other} is in {}", place(first), place(second))
    }
}
