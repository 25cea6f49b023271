//! The index of an image, in its own fixed metadata.

use std::sync::OnceLock;

use dexel_abi::Ref;

use super::class_path::Location;
use super::matched;
use crate::jit::precompiled;
use crate::metadata::arena::{Arena, Ptr, Span};
use crate::metadata::module::Package;
use crate::{Body, Class, Loader, Module, Symbol};

pub(super) static TABLES: OnceLock<&'static Tables> = OnceLock::new();

/// The tables of the image that is mapped.
#[inline]
pub(crate) fn mapped() -> Option<&'static Tables> {
    TABLES.get().copied()
}

pub(crate) struct Tables {
    /// Boot, platform, application.
    pub loaders: [Ptr<Loader>; 3],
    pub symbols: Index,
    pub strings: Index,
    /// Those of one module are together, and `java.base` is first.
    pub members: Span<Member>,
    pub modules: Span<ModuleEntry>,
    /// For each loader, the classes of other loaders that it is an initiating loader of, and the primitive arrays.
    pub initiated: [Span<(Symbol, Ptr<Class>)>; 3],
    pub primitives: Span<Ptr<Class>>,
    pub bodies: Span<Ptr<Body>>,
    pub code: precompiled::Tables,
    pub matched: matched::Tables,
    pub hidden_classes: u32,
}

/// A class, with what start-up needs to know of it, so that its own pages stay untouched.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub class: Ptr<Class>,
    pub mirror: Ref,
    /// None unless a loader finds it by name.
    pub name: Option<Symbol>,
    /// For an array or a spun class, the position of the class that it stands or falls with; else its own.
    pub owner: u32,
    /// Only for a class of the class path.
    pub location: Location,
}

#[derive(Clone, Copy)]
pub(crate) struct ModuleEntry {
    pub module: Ptr<Module>,
    pub members: (u32, u32),
    pub packages: Span<Ptr<Package>>,
}

impl Tables {
    pub fn members_of(&self, entry: &ModuleEntry) -> &'static [Member] {
        &self.members.get()[entry.members.0 as usize..entry.members.1 as usize]
    }
}

/// A hash table of nonzero words that is never changed.
#[derive(Clone, Copy)]
pub(crate) struct Index(Span<(u32, u32)>);

impl Index {
    /// From pairs of a hash and a word.
    pub fn new(arena: &Arena, entries: &[(u32, u32)]) -> Index {
        let mut slots = vec![(0, 0); (entries.len() * 3 / 2 + 1).next_power_of_two()];
        let mask = slots.len() - 1;
        for &entry in entries {
            let free = (entry.0 as usize..).find(|probe| slots[probe & mask].1 == 0).expect("the table has room");
            slots[free & mask] = entry;
        }
        Index(arena.copy(&slots))
    }

    /// The words that have this hash.
    #[inline]
    pub fn matches(self, hash: u32) -> impl Iterator<Item = u32> {
        let slots = self.0.get();
        let probes = (hash as usize..).map(move |probe| slots[probe & (slots.len() - 1)]);
        probes.take_while(|slot| slot.1 != 0).filter(move |slot| slot.0 == hash).map(|slot| slot.1)
    }
}
