//! A class loader: the classes that it knows, their packages, and the memory that they live in.
//!
//! A hidden class that may die before its loader lives in an *annex*: a `Loader` that gives only memory and cells.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use dexel_abi::Ref;
use dexel_dexclass::DexClass;
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::arena::{Arena, Link, Ptr, address_of};
use super::module::{Module, Package};
use crate::image::adopt;
use crate::{Body, Class, Global, Handle, Java, Symbol, Thread, Weak, field};

const FIRST_CELLS: usize = 12;
const MOST_CELLS: usize = 1020;
/// The elements of an annex's object: its chain of cells, and the `ClassLoader` that it belongs to.
const ANNEX_CELLS: usize = 0;
const ANNEX_OWNER: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoaderKind {
    Boot,
    Platform,
    Application,
    /// The only kind that can die.
    Custom,
    /// Holds the classes of an image that no loader has defined yet.
    StandIn,
}

pub struct Loader {
    pub kind: LoaderKind,
    /// Larger for a younger loader.
    pub serial: u64,
    /// Every class that it has defined, hidden ones and arrays too.
    pub(crate) made: Mutex<Vec<&'static Class>>,
    pub(crate) bodies: Mutex<Vec<&'static Body>>,
    /// For each class that an agent's retransformers changed, the file that they were given.
    pub original_files: Mutex<HashMap<Symbol, Vec<u8>>>,
    pub(crate) dex_classes: Mutex<Vec<Arc<DexClass>>>,
    /// None for the boot loader.
    object: OnceLock<Weak>,
    /// Set for an annex.
    owner: Link<Loader>,
    /// Every class that this loader has defined or been the initiating loader of.
    pub(crate) classes: Mutex<HashMap<Symbol, Ptr<Class>>>,
    packages: Mutex<HashMap<Symbol, &'static Package>>,
    pub(crate) modules: Mutex<Vec<&'static Module>>,
    unnamed_module: Link<Module>,
    cells: Mutex<Cells>,
    pub(crate) fixed: Arena,
    pub(crate) changing: Arena,
}

/// The newest of a chain of fixed `Object[]`, each of which holds the one before in its first element.
#[derive(Default)]
struct Cells {
    chunk: Ref,
    used: usize,
    capacity: usize,
    /// Keeps the chain alive for a loader that never dies. Other chains hang from their `ClassLoader`.
    _root: Option<Global>,
}

static LOADERS: Mutex<Vec<&'static Loader>> = Mutex::new(Vec::new());

impl PartialEq for Loader {
    fn eq(&self, other: &Loader) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Loader {
    /// A loader that knows no class.
    fn blank(kind: LoaderKind, changing: Arena) -> Loader {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Loader {
            kind,
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            made: Mutex::default(),
            bodies: Mutex::default(),
            dex_classes: Mutex::default(),
            original_files: Mutex::default(),
            object: OnceLock::new(),
            owner: Link::none(),
            classes: Mutex::default(),
            packages: Mutex::default(),
            modules: Mutex::default(),
            unnamed_module: Link::none(),
            cells: Mutex::default(),
            fixed: Arena::fixed(),
            changing,
        }
    }

    pub(crate) fn without_object(kind: LoaderKind) -> &'static Loader {
        let changing = Arena::changing();
        let place = changing.zeroed(size_of::<Loader>()) as *mut Loader;
        let loader = Loader::blank(kind, changing);
        // SAFETY: the place is fresh, aligned and large enough. The loader lives in its own arena until `free`.
        let loader = unsafe {
            place.write(loader);
            &*place
        };
        loader.unnamed_module.set(Some(Module::create(loader, None)));
        loader
    }

    /// Empties a loader of an image, whose tables pointed into the process that built it.
    ///
    /// # Safety
    /// Nothing may be using the loader.
    pub(crate) unsafe fn renew(loader: Ptr<Loader>) {
        let blank = Loader::blank(loader.kind, Arena::changing());
        blank.unnamed_module.set(Some(loader.unnamed_module()));
        // SAFETY: the caller vouches for it, and the old contents own nothing in this process.
        unsafe { (address_of(loader.get()) as usize as *mut Loader).write(blank) };
    }

    pub fn boot() -> &'static Loader {
        static BOOT: OnceLock<&'static Loader> = OnceLock::new();
        BOOT.get_or_init(|| adopt::loader(LoaderKind::Boot).unwrap_or_else(|| Loader::without_object(LoaderKind::Boot)))
    }

    /// The loader for a `ClassLoader` object or null.
    pub fn of_object(object: Handle) -> &'static Loader {
        if object.is_null() {
            return Loader::boot();
        }
        let slot = field!("java/lang/ClassLoader", "vmLoader");
        if object.get_volatile::<i32>(slot) == 0 {
            let mut loaders = LOADERS.lock();
            if object.get::<i32>(slot) == 0 {
                let class = object.class();
                let kind = match class.name.bytes() {
                    _ if !class.loader().is_boot() => LoaderKind::Custom,
                    b"jdk/internal/loader/ClassLoaders$PlatformClassLoader" => LoaderKind::Platform,
                    b"jdk/internal/loader/ClassLoaders$AppClassLoader" => LoaderKind::Application,
                    _ => LoaderKind::Custom,
                };
                let waiting = adopt::loader(kind).filter(|loader| loader.object.get().is_none());
                let loader = waiting.unwrap_or_else(|| Loader::without_object(kind));
                loader.object.get_or_init(|| Weak::new(object));
                loaders.push(loader);
                object.set_volatile(slot, address_of(loader) as i32);
            }
        }
        // SAFETY: the hidden field holds the address stored above.
        unsafe { &*(object.get::<i32>(slot) as usize as *const Loader) }
    }

    /// A new annex. It lasts for the caller's scope of handles, and then for as long as a class in it.
    pub fn new_annex(&'static self, thread: &Thread) -> Java<&'static Loader> {
        let object = thread.new_array(crate::class!("java/lang/Object").get(thread)?.array_class(thread)?, 2)?;
        object.set_element(thread, ANNEX_OWNER, self.object(thread));
        let annex = Loader::without_object(LoaderKind::Custom);
        annex.object.get_or_init(|| Weak::new(object));
        annex.owner.set(Some(self));
        LOADERS.lock().push(annex);
        Ok(annex)
    }

    pub fn is_annex(&self) -> bool {
        self.owner.get().is_some()
    }

    /// The loader that an annex belongs to, or this one.
    pub fn owner(&'static self) -> &'static Loader {
        self.owner.get().unwrap_or(self)
    }

    /// The boot loader, then all others.
    pub fn all() -> Vec<&'static Loader> {
        [Loader::boot()].into_iter().chain(LOADERS.lock().iter().copied()).collect()
    }

    /// Whether its `ClassLoader` has been collected. Only a running thread gets an answer that lasts.
    pub fn is_dead(&self) -> bool {
        self.object.get().is_some_and(Weak::is_cleared)
    }

    pub(crate) fn take_dead() -> Vec<&'static Loader> {
        LOADERS.lock().extract_if(.., |loader| loader.is_dead()).collect()
    }

    /// # Safety
    /// Nothing may name the loader, its classes or their members.
    pub(crate) unsafe fn free(&'static self) {
        // SAFETY: the caller vouches that these are the last uses.
        unsafe {
            let loader = (address_of(self) as usize as *const Loader).read();
            for body in loader.bodies.into_inner() {
                (body.id() as usize as *mut Body).drop_in_place();
            }
            loader.fixed.free();
            loader.changing.free();
        }
    }

    pub(crate) fn all_classes(&self) -> Vec<&'static Class> {
        self.made.lock().clone()
    }

    pub(crate) fn all_bodies(&self) -> Vec<&'static Body> {
        self.bodies.lock().clone()
    }

    pub(crate) fn named_class_count(&self) -> usize {
        self.made.lock().iter().filter(|class| !class.is_array()).count()
    }

    pub fn is_boot(&self) -> bool {
        self.kind == LoaderKind::Boot
    }

    /// The `ClassLoader`, or null for the boot loader.
    pub fn object(&self, thread: &Thread) -> Handle {
        self.object.get().map_or(Handle::NULL, |object| object.get(thread))
    }

    /// How error messages name it.
    pub fn description(&self, thread: &Thread) -> String {
        let Some(object) = self.object(thread).non_null() else { return "'bootstrap'".to_owned() };
        let name = object.get_ref(thread, field!("java/lang/ClassLoader", "nameAndId"));
        name.non_null().map_or_else(|| object.class().external_name(), Handle::to_text)
    }

    /// The class that this loader is recorded as giving for `name`. Any thread may ask.
    pub fn find_loaded(&self, name: Symbol) -> Option<&'static Class> {
        self.classes.lock().get(&name).map(|class| class.get())
    }

    /// The classes that this loader has defined or been the initiating loader of.
    pub fn known_classes(&self) -> Vec<&'static Class> {
        self.classes.lock().values().map(|class| class.get()).collect()
    }

    /// The named classes that this loader has defined.
    pub fn defined_classes(&'static self) -> Vec<&'static Class> {
        self.classes.lock().values().map(|class| class.get()).filter(|class| class.loader() == self).collect()
    }

    pub fn unnamed_module(&self) -> &'static Module {
        self.unnamed_module.get().expect("made with the loader")
    }

    /// A package that has a module or a class. Names are in internal form.
    pub fn find_package(&self, name: &[u8]) -> Option<&'static Package> {
        self.package_named(Symbol::find(name)?)
    }

    pub(crate) fn package_named(&self, name: Symbol) -> Option<&'static Package> {
        self.packages.lock().get(&name).copied()
    }

    pub(crate) fn add_packages(&self, packages: impl Iterator<Item = &'static Package>) {
        self.packages.lock().extend(packages.map(|package| (package.name, package)));
    }

    pub fn packages(&self) -> Vec<&'static Package> {
        self.packages.lock().values().copied().collect()
    }

    /// The package, which is put in `module` if it is new.
    pub(crate) fn package(&self, name: &[u8], module: &'static Module) -> &'static Package {
        let name = Symbol::intern(name);
        self.packages.lock().entry(name).or_insert_with(|| self.changing.put(Package::new(name, module)))
    }

    /// Keeps `value` alive for as long as this loader, in a slot that never moves, and gives the slot's address.
    pub fn new_cell(&self, thread: &Thread, value: Handle) -> Java<u32> {
        loop {
            let capacity = {
                let mut cells = self.cells.lock();
                if cells.used < cells.capacity {
                    let chunk = thread.handle(cells.chunk);
                    chunk.set_element(thread, cells.used, value);
                    cells.used += 1;
                    return Ok((chunk.data_address() + 4 * (cells.used - 1)) as u32);
                }
                (2 * cells.capacity + 4).clamp(FIRST_CELLS, MOST_CELLS)
            };
            let chunk = thread.new_fixed_object_array(capacity)?;
            let mut cells = self.cells.lock();
            if cells.used == cells.capacity {
                chunk.set_element(thread, 0, thread.handle(cells.chunk));
                let root = (self.kind != LoaderKind::Custom).then(|| Global::new(chunk));
                if self.is_annex() {
                    self.object(thread).set_element(thread, ANNEX_CELLS, chunk);
                } else if root.is_none() {
                    self.object(thread).set_ref(thread, field!("java/lang/ClassLoader", "vmCells"), chunk);
                }
                *cells = Cells { chunk: chunk.raw(), used: 1, capacity, _root: root };
            }
        }
    }
}

/// The object in a cell from [`Loader::new_cell`]. The handle lasts as long as the loader.
pub fn cell_value(cell: u32) -> Handle {
    // SAFETY: a cell is an element of a fixed array, which the collector keeps up to date.
    unsafe { Handle::from_word(cell as usize) }
}

/// The address of a cell that always holds null.
pub const NULL_CELL: u32 = dexel_abi::memory::GLOBALS as u32;

impl Class {
    /// The cell that holds this class's mirror.
    pub fn mirror_cell(&self) -> u32 {
        debug_assert_ne!(self.header.mirror.load(Ordering::Relaxed), 0);
        address_of(&self.header.mirror)
    }
}
