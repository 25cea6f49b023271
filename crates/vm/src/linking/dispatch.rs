//! Selecting the method that a call runs (JVMS 5.4.6), and each class's table of such answers.
//!
//! Nothing here is a safepoint. Where selection fails, the answer is a method that throws when it is called.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use dexel_abi::metadata::{DISPATCH_DIRECT, DISPATCH_LOOKUP};
use dexel_classfile::access;
use parking_lot::Mutex;

use super::lookup;
use crate::execution::native::Binding;
use crate::metadata::arena::Arena;
use crate::metadata::method::source_signature;
use crate::{Args, Class, Error, Java, Method, Thread, Value};

const FIRST_CAPACITY: usize = 8;
/// A table grows on a collision until it is this many times as large as its contents, so that most keys are at home.
const SPARSEST: usize = 8;

static FILLING: Mutex<()> = Mutex::new(());

/// A lookup table, as [`dexel_abi::metadata::ClassHeader::lookup`] describes it. The spare word counts its keys.
#[derive(Clone, Copy)]
struct Table(usize);

impl Table {
    fn new(arena: &Arena, capacity: usize) -> Table {
        let table = Table(arena.zeroed(8 + 8 * capacity));
        table.word(0).store(8 * (capacity as u64 - 1), Ordering::Relaxed);
        table
    }

    fn word(self, index: usize) -> &'static AtomicU64 {
        // SAFETY: callers stay within the header and the capacity that `new` allocated.
        unsafe { &*(self.0 as *const AtomicU64).add(index) }
    }

    fn capacity(self) -> usize {
        self.word(0).load(Ordering::Relaxed) as u32 as usize / 8 + 1
    }

    fn count(self) -> usize {
        (self.word(0).load(Ordering::Relaxed) >> 32) as usize
    }

    fn entries(self) -> impl Iterator<Item = u64> {
        (1..=self.capacity()).map(move |index| self.word(index).load(Ordering::Relaxed)).filter(|&entry| entry != 0)
    }

    fn home(self, key: u32) -> usize {
        (key as usize / 8) & (self.capacity() - 1)
    }

    /// The entry that holds `key`, or the empty one where it would go.
    fn probe(self, key: u32) -> &'static AtomicU64 {
        let mut index = self.home(key);
        while ![0, key].contains(&(self.word(index + 1).load(Ordering::Acquire) as u32)) {
            index = (index + 1) & (self.capacity() - 1);
        }
        self.word(index + 1)
    }

    fn put(self, entry: u64) {
        self.probe(entry as u32).store(entry, Ordering::Release);
        self.word(0).fetch_add(1 << 32, Ordering::Relaxed);
    }
}

pub(super) fn empty_table() -> u32 {
    static ARENA: Arena = Arena::fixed();
    static EMPTY: OnceLock<u32> = OnceLock::new();
    *EMPTY.get_or_init(|| Table::new(&ARENA, 1).0 as u32)
}

impl Class {
    fn table(&self) -> Table {
        Table(self.header.lookup.load(Ordering::Acquire) as usize)
    }

    /// The table's value for `key`, which `compute` gives if the table lacks it.
    fn look_up(&'static self, key: u32, compute: impl FnOnce() -> u32) -> u32 {
        let find = || Some(self.table().probe(key).load(Ordering::Acquire)).filter(|&entry| entry as u32 == key);
        let entry = find().unwrap_or_else(|| {
            let _filling = FILLING.lock();
            find().unwrap_or_else(|| self.add_entry(u64::from(compute()) << 32 | u64::from(key)))
        });
        (entry >> 32) as u32
    }

    fn add_entry(&self, entry: u64) -> u64 {
        let old = self.table();
        let (count, capacity) = (old.count() + 1, old.capacity());
        let collides = old.word(old.home(entry as u32) + 1).load(Ordering::Relaxed) != 0;
        if 2 * count > capacity || collides && capacity < SPARSEST * count {
            let new = Table::new(&self.home.changing, (2 * capacity).max(FIRST_CAPACITY));
            old.entries().for_each(|entry| new.put(entry));
            self.header.lookup.store(new.0 as u32, Ordering::Release);
        }
        self.table().put(entry);
        entry
    }

    /// Erases the chosen keys and values from the table. Only while no other thread runs.
    pub(crate) fn forget_entries(&self, is_doomed: impl Fn(u32, u32) -> bool) {
        let (table, is_doomed) = (self.table(), |entry: u64| is_doomed(entry as u32, (entry >> 32) as u32));
        if table.entries().any(is_doomed) {
            let kept: Vec<u64> = table.entries().filter(|&entry| !is_doomed(entry)).collect();
            (1..=table.capacity()).for_each(|index| table.word(index).store(0, Ordering::Relaxed));
            table.word(0).fetch_and(u32::MAX.into(), Ordering::Relaxed);
            kept.into_iter().for_each(|entry| table.put(entry));
        }
    }

    /// The method that a virtual or interface call of `method` runs on an instance of this class.
    #[inline]
    pub fn select(&'static self, method: &'static Method) -> &'static Method {
        match method.dispatch() {
            DISPATCH_DIRECT => method,
            DISPATCH_LOOKUP => Method::from_id(self.look_up(method.id(), || select_interface(self, method).id())),
            offset => self.vtable_entry(offset),
        }
    }
}

/// Answers generated code's search of a lookup table.
pub(crate) extern "C" fn fill_lookup(class: u32, key: u32) -> u32 {
    let class = Class::from_id(class);
    if Method::is_id(key) {
        class.select(Method::from_id(key)).id()
    } else {
        class.look_up(key, || class.is_subtype_of(Class::from_id(key)).into())
    }
}

fn select_interface(receiver: &'static Class, method: &'static Method) -> &'static Method {
    if !receiver.is_subtype_of(method.class()) {
        let (class, interface) = (receiver.external_name(), method.class().external_name());
        let message = format!("Class {class} does not implement the requested interface {interface}");
        return thrower(receiver, method, Error::IncompatibleClassChange, &message);
    }
    if method.is(access::PRIVATE) {
        return method;
    }
    let mut declared = receiver.ancestry().filter_map(|class| class.declared_method(method.name, method.descriptor));
    match declared.find(|found| found.is_virtual()) {
        Some(found) if !found.is(access::PUBLIC) => {
            thrower(receiver, method, Error::IllegalAccess, &format!("'{found}'"))
        }
        Some(found) => found,
        None => select_default(receiver, method),
    }
}

/// The one default method that `class` inherits for `method`.
pub(super) fn select_default(class: &'static Class, method: &'static Method) -> &'static Method {
    let mut defaults = lookup::maximally_specific(class, method.name, method.descriptor);
    let nearest = defaults.first().copied().unwrap_or(method);
    defaults.retain(|candidate| !candidate.is(access::ABSTRACT));
    match defaults[..] {
        [] => nearest,
        [only] => only,
        _ => {
            let names: Vec<String> =
                defaults.iter().rev().map(|one| format!("{}.{}", one.class().name, one.name)).collect();
            let message = format!("Conflicting default methods: {}", names.join(" "));
            thrower(class, method, Error::IncompatibleClassChange, &message)
        }
    }
}

struct Failure(Error, &'static [u8]);

/// A method that can be called in place of `like`, and throws.
fn thrower(owner: &'static Class, like: &Method, error: Error, message: &str) -> &'static Method {
    let access = like.access & access::STATIC | access::PUBLIC | access::NATIVE | access::SYNTHETIC;
    let method = owner.home().changing.put(Method::new(crate::Ptr::new(owner), like.name, like.descriptor, access, 0));
    method.bind_failure(error, message);
    method
}

impl Method {
    /// Makes every call of the method throw.
    pub(crate) fn bind_failure(&'static self, error: Error, message: &str) {
        fn fail(thread: &Thread, args: Args) -> Java<Value> {
            // SAFETY: the data is the address of the `Failure` below.
            let Failure(error, message) = unsafe { &*(args.data() as *const Failure) };
            thread.throw(*error, String::from_utf8_lossy(message))
        }
        let arena = &self.class().home().fixed;
        let failure = arena.put(Failure(error, arena.copy(message.as_bytes()).get()));
        self.bind(Binding { function: fail, data: std::ptr::from_ref(failure) as usize });
    }
}

/// The body of every abstract method.
pub(crate) fn throw_abstract(thread: &Thread, args: Args) -> Java<Value> {
    let (method, receiver) = (args.method(), args.object(0).class().external_name());
    let owner = method.class();
    let kind = if owner.is_interface() { "interface" } else { "abstract class" };
    let message = format!(
        "Receiver class {receiver} does not define or inherit an implementation of the resolved method 'abstract {}' \
         of {kind} {}.",
        source_signature("", method.name, method.descriptor),
        owner.external_name()
    );
    thread.throw(Error::AbstractMethod, message)
}
