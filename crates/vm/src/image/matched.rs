//! The classes of an image that wait to be defined: those of custom loaders, of the module path, and from DEX.
//!
//! The builder loads them into a *stand-in* for each loader. When a real loader defines the same bytes over the same
//! supertypes, it gets the image's class, with its layout, bodies and profile. The class is then verified and linked
//! as any other, and its compiled code waits until that has gone as it did in the builder: see `needs`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_abi::Ref;
use dexel_bytecode::Op;
use dexel_classfile::ClassFile;

use parking_lot::Mutex;

use super::record::spun_class;
use super::tables::{Index, mapped};
use crate::linking::define::{Definition, Supertypes};
use crate::linking::mirror;
use crate::metadata::arena::{Arena, Ptr, Span};
use crate::metadata::class::{Traits, state};
use crate::metadata::loader::{LoaderKind, cell_value};
use crate::metadata::module::Package;
use crate::{Class, Handle, Loader, Symbol, Thread};

/// Each stand-in that a loader has taken classes from, with that loader. Neither is in two pairs.
static BOUND: Mutex<Vec<(&'static Loader, &'static Loader)>> = Mutex::new(Vec::new());
static HAS_CHANGED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Waiting {
    class: Ptr<Class>,
    stand_in: Ptr<Loader>,
    /// Of the DEX file that holds its code, or zero.
    dex_digest: u64,
    /// For a spun class, its host and the pool index of its call site.
    site: (u32, u32),
    /// The instance of a spun class that has only one.
    instance: Ref,
}

pub(crate) struct Tables {
    pub stand_ins: Span<Ptr<Loader>>,
    waiting: Span<Waiting>,
    /// One more than a position in `waiting`: by name, or for a spun class by its call site.
    index: Index,
}

fn key(address: u32, pool_index: u32) -> u32 {
    (address ^ pool_index.rotate_right(16)).wrapping_mul(0x9e37_79b1).rotate_left(14)
}

fn name_key(name: Symbol) -> u32 {
    key(name.bytes().as_ptr() as usize as u32, 0)
}

impl Tables {
    /// Also returns the classes to how they were when they had just been defined, but for their bodies and profiles.
    pub fn new(arena: &Arena, stand_ins: &[&'static Loader]) -> Tables {
        let (mut waiting, mut keys) = (Vec::new(), Vec::new());
        for &loader in stand_ins {
            let mut add = |key: u32, class: &'static Class, site: (u32, u32), instance: Ref| {
                let dex_digest = class.source.dex.map_or(0, |dex| dex.file_digest());
                waiting.push(Waiting {
                    class: Ptr::new(class),
                    stand_in: Ptr::new(loader),
                    dex_digest,
                    site,
                    instance,
                });
                keys.push((key, waiting.len() as u32));
            };
            for body in loader.all_bodies() {
                for insn in body.code().insns.iter().filter(|insn| insn.pool_kind().is_some()) {
                    let site = body.link_site(insn);
                    if let Some(spun) = spun_class(body, insn) {
                        let instance = cell_value(site.detail.load(Relaxed)).raw();
                        let host = body.method().class().id();
                        add(key(host, insn.c), spun, (host, insn.c), instance);
                    }
                    if insn.op == Op::InvokeDynamic {
                        site.detail.store(0, Relaxed);
                    }
                    site.link.store(0, Relaxed);
                }
            }
            for class in loader.defined_classes() {
                add(name_key(class.name), class, (0, 0), Ref::NULL);
                class.resolved.get().iter().for_each(|word| word.store(0, Relaxed));
                class.resolved.get()[usize::from(class.source.this_index)].store(class.id(), Relaxed);
                class.nest_host.set(None);
                class.header.state.store(state::LOADED, Relaxed);
                // SAFETY: no other thread runs.
                unsafe { class.change(|class| class.source.dex = None) };
            }
        }
        Tables {
            stand_ins: arena.collect(stand_ins.iter().map(|&loader| Ptr::new(loader))),
            waiting: arena.copy(&waiting),
            index: Index::new(arena, &keys),
        }
    }
}

impl Class {
    /// Whether it is an image's, and no loader of the program has defined it.
    pub(crate) fn is_waiting(&self) -> bool {
        self.loader().kind == LoaderKind::StandIn
    }

    /// # Safety
    /// No other thread may be using the fields that change.
    unsafe fn change(&self, edit: impl FnOnce(&mut Class)) {
        // SAFETY: a class is in writable memory, and the caller vouches for the rest.
        edit(unsafe { &mut *(self.id() as usize as *mut Class) });
    }
}

fn tables() -> Option<&'static Tables> {
    mapped().map(|tables| &tables.matched).filter(|tables| !tables.waiting.get().is_empty())
}

fn with_key(key: u32) -> impl Iterator<Item = &'static Waiting> {
    let of =
        move |tables: &'static Tables| tables.index.matches(key).map(|next| &tables.waiting.get()[next as usize - 1]);
    tables().into_iter().flat_map(of)
}

/// The loader that has taken the place of a class's own, if any has.
pub(super) fn real_loader(class: &Class) -> Option<&'static Loader> {
    let bound = || BOUND.lock().iter().find(|(stand_in, _)| *stand_in == class.loader()).map(|&(_, real)| real);
    if class.is_waiting() { bound() } else { Some(class.loader()) }
}

/// Whether a loader has defined one of its classes from other bytes than the image has.
pub(super) fn has_changed() -> bool {
    HAS_CHANGED.load(Relaxed)
}

impl Waiting {
    fn is_open_to(&self, loader: &Loader, bound: &[(&Loader, &Loader)]) -> bool {
        self.class.is_waiting()
            && bound.iter().all(|&(stand_in, real)| (stand_in == self.stand_in.get()) == (real == loader))
    }

    /// The waiting class that has these bytes, if this loader may have it.
    pub(crate) fn find(expected: Option<&[u8]>, bytes: &[u8], how: &Definition) -> Option<&'static Waiting> {
        tables().filter(|_| !how.is_hidden && !how.is_from_image && !how.loader.is_boot())?;
        let name = expected.map_or_else(|| Symbol::find(ClassFile::parse(bytes).ok()?.name()), Symbol::find)?;
        let (bound, digest) = (BOUND.lock(), how.dex.map_or(0, |dex| dex.file_digest()));
        let is_same = |waiting: &&Waiting| {
            let is_same = waiting.class.source.bytes == bytes && waiting.dex_digest == digest;
            HAS_CHANGED.fetch_or(!is_same && bound.iter().any(|&(_, real)| real == how.loader), Relaxed);
            is_same
        };
        with_key(name_key(name))
            .filter(|waiting| waiting.class.name == name && waiting.is_open_to(how.loader, &bound))
            .find(is_same)
    }

    /// The waiting class that was spun for a call site from the same classes and members.
    pub(crate) fn find_spun(host: &Class, pool_index: u32, resolved: &[(u16, u32)]) -> Option<&'static Waiting> {
        with_key(key(host.id(), pool_index)).find(|waiting| {
            let class = waiting.class.get();
            let has = |&(index, address): &(u16, u32)| {
                class.resolved.get().get(usize::from(index)).is_some_and(|word| word.load(Relaxed) == address)
            };
            waiting.site == (host.id(), pool_index) && class.is_waiting() && resolved.iter().all(has)
        })
    }

    pub(crate) fn bytes(&self) -> &'static [u8] {
        self.class.source.bytes
    }

    /// The one instance that the image has made of `class`, if that is this class.
    pub(crate) fn instance_of(&'static self, class: &Class) -> Option<Handle> {
        Handle::of_slot(&self.instance).non_null().filter(|_| self.class.get() == class)
    }

    /// Makes the class this loader's, unless it would have been laid out otherwise or another thread was first.
    pub(crate) fn claim(
        &self,
        thread: &Thread,
        above: &Supertypes,
        package: &'static Package,
        how: &Definition,
    ) -> Option<&'static Class> {
        let class = self.class.get();
        // A stand-in shares no package with the application's class path, so nothing there overrides its methods.
        let is_neighbour =
            |other: &'static Class| std::ptr::eq(other.package(), package) && other.traits.contains(Traits::FROM_FILE);
        let is_same = class.interfaces().eq(above.interfaces.iter().copied())
            && (class.is_interface() || class.superclass() == above.parent);
        let family = || std::iter::successors(Some(class), |class| class.existing_array_class());
        let mut bound = BOUND.lock();
        if !self.is_open_to(how.loader, &bound) || !is_same || class.ancestry().any(is_neighbour) {
            return None;
        }
        if bound.iter().all(|&(_, real)| real != how.loader) {
            bound.push((self.stand_in.get(), how.loader));
        }
        class.nest_host.set(how.nest_host.or(how.is_hidden.then_some(class)));
        for member in family() {
            let edit = |it: &mut Class| {
                it.source.dex = how.dex.filter(|_| !it.is_array());
                it.package = Ptr::new(package);
                (it.home, it.loader) = (Ptr::new(how.loader), Ptr::new(how.loader));
            };
            // SAFETY: nothing reads these of a class that waits, but to see that it does.
            unsafe { member.change(edit) };
        }
        drop(bound);
        family().for_each(|member| mirror::place(thread, member, how.protection_domain));
        how.loader.made.lock().extend(family());
        Some(class)
    }
}
