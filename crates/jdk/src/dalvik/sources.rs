//! The DEX files that Java objects have opened. An object holds only a number, so it cannot forge a pointer.

use std::sync::Arc;

use dexel_dexclass::{Container, Place};
use dexel_heap::Cause;
use dexel_vm::linking::define::Definition;
use dexel_vm::linking::dex;
use dexel_vm::{Class, Handle, Java, Thread, Weak, vm};
use parking_lot::Mutex;

/// Starts the bytes that stand for a class file, and is followed by a source's number.
const TICKET: &[u8] = b"dex\0";
/// The files are not in the heap, so their growth must ask for collections itself.
const FIRST_COLLECTION_AT: usize = 128 << 20;

/// The files of one path, in order.
#[derive(Default)]
pub(super) struct Source {
    pub containers: Vec<Arc<Container>>,
    /// Why each of the others could not be read.
    pub problems: Vec<String>,
}

struct Registry {
    /// By rising number, each with the object that it lives as long as.
    open: Vec<(i64, Weak, Arc<Source>)>,
    last_number: i64,
    /// The size of the open sources.
    bytes: usize,
    next_collection_at: usize,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { open: Vec::new(), last_number: 0, bytes: 0, next_collection_at: FIRST_COLLECTION_AT });

impl FromIterator<Result<Container, String>> for Source {
    fn from_iter<T: IntoIterator<Item = Result<Container, String>>>(outcomes: T) -> Source {
        let mut source = Source::default();
        for outcome in outcomes {
            match outcome {
                Ok(container) => source.containers.push(Arc::new(container)),
                Err(problem) => source.problems.push(problem),
            }
        }
        source
    }
}

impl Source {
    /// Stores its number in the `long` field of `owner` at `offset`. May be a safepoint.
    pub fn attach(self, owner: Handle, offset: u32) -> Arc<Source> {
        let source = Arc::new(self);
        if REGISTRY.lock().is_due() {
            vm().heap.collect(Cause::Requested);
            let mut registry = REGISTRY.lock();
            registry.remove(|_, owner| owner.is_cleared());
            registry.next_collection_at = FIRST_COLLECTION_AT.max(2 * registry.bytes);
        }
        let mut registry = REGISTRY.lock();
        registry.remove(|_, owner| owner.is_cleared());
        registry.last_number += 1;
        registry.bytes += source.size();
        let number = registry.last_number;
        registry.open.push((number, Weak::new(owner), source.clone()));
        owner.set_volatile(offset, number);
        source
    }

    pub fn of(owner: Handle, offset: u32) -> Option<Arc<Source>> {
        Source::numbered(owner.get_volatile(offset))
    }

    /// Classes that have been defined keep their files.
    pub fn detach(owner: Handle, offset: u32) {
        let own = owner.get_volatile::<i64>(offset);
        REGISTRY.lock().remove(|number, _| number == own);
    }

    fn numbered(number: i64) -> Option<Arc<Source>> {
        let open = &REGISTRY.lock().open;
        open.binary_search_by_key(&number, |(number, ..)| *number).ok().map(|found| open[found].2.clone())
    }

    fn size(&self) -> usize {
        self.containers.iter().map(|container| container.size()).sum()
    }

    /// The name is in internal form.
    pub fn find(&self, name: &[u8]) -> Option<(&Arc<Container>, Place)> {
        self.containers.iter().find_map(|container| Some((container, container.find(name)?)))
    }
}

impl Registry {
    fn is_due(&self) -> bool {
        self.bytes > self.next_collection_at
    }

    fn remove(&mut self, is_over: impl Fn(i64, &Weak) -> bool) {
        let removed = self.open.extract_if(.., |(number, owner, _)| is_over(*number, owner));
        self.bytes -= removed.map(|(.., source)| source.size()).sum::<usize>();
    }
}

/// What to give `defineClass` for a class of the source that `owner` has attached at `offset`.
pub(super) fn ticket(thread: &Thread, owner: Handle, offset: u32) -> Java<Handle> {
    thread.new_byte_array(&[TICKET, &owner.get_volatile::<i64>(offset).to_le_bytes()].concat())
}

/// None if the bytes are not a ticket for a class of that name.
pub(crate) fn define_by_ticket(
    thread: &Thread,
    name: &[u8],
    bytes: &[u8],
    how: &Definition,
) -> Option<Java<&'static Class>> {
    let source = Source::numbered(i64::from_le_bytes(bytes.strip_prefix(TICKET)?.try_into().ok()?))?;
    let (container, place) = source.find(name)?;
    Some(dex::define(thread, name, container.clone(), place, how))
}
