//! What the compiled code of a waiting class took for granted, and must find true before it may run.
//!
//! A loader of the program's own sees every class that is asked of it, so its code waits until the program has asked.
//! The JDK's loaders give a program no such view, and are asked at once.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use dexel_bytecode::{Insn, Op};
use dexel_classfile::{access as flags, tag};

use super::{builder, matched};
use crate::linking::{access, pool, site};
use crate::metadata::loader::{LoaderKind, cell_value};
use crate::{Body, Class, Field, Java, Loader, Method, Thread, field};

/// Classes and bodies are named by their ids. The kinds are checked in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// The loader of `from` gives `class` for its name.
    Name { from: u32, class: u32 },
    /// The constant resolves to `word`; for a string, which is interned, that is zero.
    Constant { from: u32, index: u32, word: u32 },
    /// The builder initialized it, as that runs no code.
    Initialized(u32),
    /// The call site goes to `method`, with this object or null as its last argument.
    CallSite { body: u32, insn: u32, method: u32, appendix: u32 },
}

pub(crate) enum Unmet {
    Yet,
    ForGood,
}

thread_local! {
    static NOTED: RefCell<Vec<Need>> = const { RefCell::new(Vec::new()) };
}

/// What this thread's compilation has needed.
pub(crate) fn take() -> Vec<Need> {
    let mut needs = NOTED.take();
    needs.sort_unstable();
    needs.dedup();
    needs
}

fn note(need: Need) {
    NOTED.with_borrow_mut(|noted| noted.push(need));
}

fn is_noting(from: &Class) -> bool {
    builder::is_building() && from.is_waiting()
}

/// The compiler relies on the loader of `from` giving `class`.
pub(crate) fn note_name(from: &Class, class: &'static Class) {
    let class = class.innermost();
    if is_noting(from) && !class.is_primitive() && !class.name.bytes().starts_with(b"java/") {
        note(Need::Name { from: from.id(), class: class.id() });
    }
}

/// The compiler relies on a constant. Gives false if the builder has not resolved it.
pub(crate) fn note_constant(from: &'static Class, index: u32) -> bool {
    if !is_noting(from) {
        return true;
    }
    let Some(word) = pool::peek(from, index) else { return false };
    let named = match from.pool().tag(index) {
        tag::CLASS => Some(word),
        tag::FIELD | tag::METHOD | tag::INTERFACE_METHOD => pool::peek(from, from.pool().member_class(index).into()),
        _ => None,
    };
    // A spun class is taken only if its constants are the same, but it too must have been taken.
    let element = named.map(|named| Class::from_id(named).innermost()).filter(|class| !class.is_primitive());
    element
        .filter(|_| !from.is_hidden())
        .into_iter()
        .for_each(|class| note(Need::Name { from: from.id(), class: class.id() }));
    if !from.is_hidden() {
        note(Need::Constant { from: from.id(), index, word: if named.is_some() { word } else { 0 } });
    }
    true
}

/// The compiler relies on an instruction's link. Gives false if it may not.
pub(crate) fn note_link(body: &'static Body, index: u32, insn: &Insn) -> bool {
    let from = body.method().class();
    if !is_noting(from) || insn.pool_kind().is_none() {
        return true;
    }
    if insn.op == Op::InvokeDynamic {
        let site = body.link_site(insn);
        let appendix = cell_value(site.detail.load(Relaxed)).raw().0;
        note(Need::CallSite { body: body.id(), insn: index, method: site.link.load(Relaxed), appendix });
        return true;
    }
    let ready = pool::peek(from, insn.c).and_then(|word| match insn.op {
        Op::New => Some(Class::from_id(word)),
        Op::GetStatic | Op::PutStatic => Some(Field::from_id(word).class()),
        Op::InvokeStatic => Some(Method::from_id(word).class()),
        _ => None,
    });
    if let Some(class) = ready.filter(|class| class.is_waiting() && !class.is_hidden() && class.is_initialized()) {
        note(Need::Initialized(class.id()));
    }
    note_constant(from, insn.c)
}

/// Whether asking it for a class runs only the JDK's code.
fn is_of_the_jdk(thread: &Thread, loader: &Loader) -> bool {
    let parent = field!("java/lang/ClassLoader", "parent");
    let mut chain = std::iter::successors(loader.object(thread).non_null(), |it| it.get_ref(thread, parent).non_null());
    chain.all(|object| {
        let (class, kind) = (object.class(), Loader::of_object(object).kind);
        let is_plain = class.name.is("java/net/URLClassLoader") || class.name.bytes().starts_with(b"dalvik/system/");
        kind != LoaderKind::Custom || class.loader().is_boot() && is_plain
    })
}

fn require(holds: bool, otherwise: Unmet) -> Result<(), Unmet> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// The program will meet the same failure if it comes to the same instruction.
fn quietly<T>(thread: &Thread, outcome: Java<T>) -> Result<T, Unmet> {
    outcome.map_err(|_| {
        thread.take_exception();
        Unmet::ForGood
    })
}

impl Need {
    /// Loads and links what it can without the program seeing it. May be a safepoint.
    pub(crate) fn meet(self, thread: &Thread) -> Result<(), Unmet> {
        let may_ask = |class: &Class| matched::real_loader(class).is_some_and(|loader| is_of_the_jdk(thread, loader));
        match self {
            Need::Name { from, class } => {
                let (from, class) = (Class::from_id(from), Class::from_id(class));
                let loader = matched::real_loader(from).ok_or(Unmet::Yet)?;
                let found = match loader.find_loaded(class.name) {
                    None if may_ask(from) => quietly(thread, loader.load(thread, class.name.bytes()))?,
                    found => Some(found.ok_or(Unmet::Yet)?),
                };
                require(found == Some(class), Unmet::ForGood)
            }
            Need::Constant { from, index, word } => {
                let from = Class::from_id(from);
                if from.is_waiting() {
                    Need::Name { from: from.id(), class: from.id() }.meet(thread)?;
                }
                let resolved =
                    pool::peek(from, index).map_or_else(|| resolve(thread, from, index, word, may_ask(from)), Ok)?;
                require(word == 0 || resolved == word, Unmet::ForGood)
            }
            Need::Initialized(class) => {
                let class = Class::from_id(class);
                // Verifying it loads other classes.
                require(class.is_initialized() || !class.is_waiting() && may_ask(class), Unmet::Yet)?;
                quietly(thread, class.initialize(thread))
            }
            Need::CallSite { body, insn, method, appendix } => {
                let body = Body::from_id(body);
                let (from, insn) = (body.method().class(), &body.code().insns[insn as usize]);
                let site = body.link_site(insn);
                if site.link.load(Relaxed) == 0 {
                    require(!from.is_waiting() && may_ask(from), Unmet::Yet)?;
                    site::link_by_spinning(thread, body, insn);
                }
                let is_linked = site.link.load(Relaxed) == method;
                require(is_linked && cell_value(site.detail.load(Relaxed)).raw().0 == appendix, Unmet::ForGood)
            }
        }
    }
}

/// Resolves a constant whose class is loaded, unless that would fail in a way that later events could mend.
fn resolve(thread: &Thread, from: &'static Class, index: u32, expected: u32, may_ask: bool) -> Result<u32, Unmet> {
    let (sort, pool) = (from.pool().tag(index), from.pool());
    if expected == 0 {
        return quietly(thread, pool::cell(thread, from, index));
    }
    let class_index = if sort == tag::CLASS { index } else { pool.member_class(index).into() };
    let named = quietly(thread, from.loader().resolve(thread, pool.class_name(class_index)))?;
    require(access::can_access_class(from, named), Unmet::Yet)?;
    // Access to a private member loads the host of the nest.
    let is_settled = |owner: &'static Class, bits: u16| {
        require(
            bits & flags::PRIVATE == 0 || may_ask || access::can_access_member(from, named, owner, bits),
            Unmet::Yet,
        )
    };
    let resolved = match sort {
        tag::CLASS => pool::class(thread, from, index).map(Class::id),
        tag::FIELD => {
            is_settled(Field::from_id(expected).class(), Field::from_id(expected).access)?;
            pool::field(thread, from, index).map(Field::id)
        }
        _ => {
            is_settled(Method::from_id(expected).class(), Method::from_id(expected).access)?;
            pool::method(thread, from, index).map(Method::id)
        }
    };
    quietly(thread, resolved)
}
