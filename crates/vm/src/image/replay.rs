//! Doing in the builder what a profile says that a run did: loading, linking, and counting.

use std::sync::atomic::Ordering::Relaxed;

use dexel_bytecode::{Insn, Op, Type};
use dexel_classfile::{access, tag};
use dexel_ir::Reason;
use hashbrown::{HashMap, HashSet};

use super::builder::Sources;
use super::profile::{ClassProfile, MethodProfile, Origin, Profile, SiteKind, site_key};
use super::record::{counted_words, is_class_word, site_kind, spun_class};
use crate::linking::{pool, site};
use crate::metadata::class::state;
use crate::{Body, Class, Java, Loader, Thread, vm};

/// The bodies that the image will have.
pub(super) struct Replay<'a> {
    pub thread: &'a Thread,
    pub sources: &'a Sources,
    /// In the order first seen, which is near the order of first use.
    pub hot: Vec<&'static Body>,
    /// Those that ran something which only `java.lang.invoke` can link.
    pub unfit: HashSet<u32>,
}

impl Replay<'_> {
    /// Whatever fails is left for the run to meet.
    pub fn attempt<T>(&self, work: impl FnOnce() -> Java<T>) -> Option<T> {
        self.thread.scope(|| work().inspect_err(|_| _ = self.thread.take_exception()).ok())
    }

    pub fn load(&self, loader: u8, name: &[u8]) -> Option<&'static Class> {
        self.load_by(self.sources.loaders.get(usize::from(loader))?, name)
    }

    pub fn load_by(&self, loader: &'static Loader, name: &[u8]) -> Option<&'static Class> {
        self.attempt(|| loader.load(self.thread, name))?
    }

    /// `number` is the profile's position among those of the image.
    pub fn replay(&mut self, number: usize, profile: &Profile) {
        let named = |class: &ClassProfile| match &class.origin {
            &Origin::Matched { loader, checksum } => {
                let (loader, name) = self.sources.stand_ins.locate(number, loader, (checksum, class.size))?;
                self.load_by(loader, name)
            }
            Origin::Named { loader, name } => self.load(*loader, name),
            Origin::Site { .. } => None,
        };
        let mut classes: Vec<Option<&'static Class>> = profile.classes.iter().map(named).collect();
        for (user, position) in &profile.crossings {
            let user = self
                .sources
                .modules
                .get(user)
                .copied()
                .or(user.is_empty().then(|| self.sources.loaders[2].unnamed_module()));
            if let (Some(user), Some(Some(used))) = (user, classes.get(*position as usize)) {
                user.add_reads(Some(used.module()));
                used.package().export_to(Some(user));
            }
        }
        // Statics are linked only to classes that are initialized, so that comes first.
        classes.iter().flatten().for_each(|class| self.prepare(class));

        let mut bodies: Vec<Vec<Option<&'static Body>>> = Vec::new();
        for (position, recorded) in profile.classes.iter().enumerate() {
            if let Origin::Site { class, method, offset } = recorded.origin {
                let host = bodies.get(class as usize).and_then(|bodies| *bodies.get(method as usize)?);
                classes[position] = host.and_then(|host| spun_at(host, offset));
            }
            let is_same = |class: &&Class| class.is_hidden() || class.source.bytes.len() == recorded.size as usize;
            let class = classes[position].filter(is_same).filter(|class| class.state() != state::LOADED);
            bodies.push(class.map_or(Vec::new(), |class| self.link(class, recorded)));
        }
        for (recorded, bodies) in profile.classes.iter().zip(bodies) {
            for (method, body) in recorded.methods.iter().zip(bodies).filter_map(|(method, body)| Some((method, body?)))
            {
                add_counts(body, method, &classes);
                if method.is_hot {
                    self.hot.push(body);
                }
            }
        }
    }

    /// Verifies a class, and initializes it if that runs no code.
    pub fn prepare(&self, class: &'static Class) {
        self.attempt(|| class.initialize(self.thread));
    }

    pub fn resolve(&self, class: &'static Class, index: u32) {
        match class.pool().tag(index) {
            tag::CLASS => self.attempt(|| pool::class(self.thread, class, index).map(|named| self.prepare(named))),
            tag::FIELD => self.attempt(|| pool::field(self.thread, class, index).map(drop)),
            tag::METHOD | tag::INTERFACE_METHOD => self.attempt(|| pool::method(self.thread, class, index).map(drop)),
            sort if sort == tag::STRING || class.source.dex.is_some_and(|dex| dex.string_constant(index).is_some()) => {
                self.attempt(|| pool::cell(self.thread, class, index).map(drop))
            }
            _ => None,
        };
    }

    fn link(&mut self, class: &'static Class, recorded: &ClassProfile) -> Vec<Option<&'static Body>> {
        recorded.resolved.iter().for_each(|&index| self.resolve(class, index.into()));
        let body_of = |recorded: &MethodProfile| {
            let method = class.methods().get(recorded.index as usize)?;
            let body = decoded(method)?;
            let dynamic: HashSet<u32> =
                recorded.sites().map(|(key, _)| key).filter(|key| key & 3 == SiteKind::Dynamic as u32).collect();
            if !self.link_sites(body, |offset| dynamic.contains(&site_key(offset, SiteKind::Dynamic))) {
                self.unfit.insert(body.id());
            }
            Some(body)
        };
        recorded.methods.iter().map(body_of).collect()
    }

    /// Links each instruction whose constant is resolved. Gives whether the wanted dynamic ones could be linked too.
    pub fn link_sites(&self, body: &'static Body, is_wanted: impl Fn(u32) -> bool) -> bool {
        let (class, code, mut is_complete) = (body.method().class(), body.code(), true);
        let link = |insn: &Insn| self.attempt(|| site::link(self.thread, body, insn)).is_some();
        for (insn, &offset) in code.insns.iter().zip(code.offsets) {
            if site_kind(insn.op) == Some(SiteKind::Dynamic) {
                is_complete &= !is_wanted(offset) || insn.op == Op::InvokeDynamic && link(insn);
            } else if insn.op == Op::NewArray && insn.ty != Type::Ref
                || insn.pool_kind().is_some() && pool::peek(class, insn.c).is_some()
            {
                link(insn);
            }
        }
        is_complete
    }
}

/// The body of a method that has code which the runtime does not replace.
pub(super) fn decoded(method: &'static crate::Method) -> Option<&'static Body> {
    let is_replaced = method.class().loader().is_boot() && (vm().hooks.find_replacement)(method).is_some();
    let has_code = !method.is(access::NATIVE | access::ABSTRACT) && !is_replaced;
    let body = has_code.then(|| method.decoded_body().ok())??;
    method.set_entry(vm().stubs.interpreter_entry);
    Some(body)
}

fn spun_at(host: &Body, offset: u32) -> Option<&'static Class> {
    let mut insns = host.code().insns.iter().zip(host.code().offsets);
    insns.find_map(|(insn, &at)| (at == offset).then(|| spun_class(host, insn))?)
}

/// A later profile may include an earlier one, so each count is the largest that any has.
fn add_counts(body: &'static Body, recorded: &MethodProfile, classes: &[Option<&'static Class>]) {
    let (code, sites) = (body.code(), recorded.sites().collect::<HashMap<u32, &[u32]>>());
    for (insn, &offset) in code.insns.iter().zip(code.offsets) {
        let Some((kind, counts)) =
            site_kind(insn.op).and_then(|kind| Some((kind, *sites.get(&site_key(offset, kind))?)))
        else {
            continue;
        };
        let words = counted_words(body, insn, kind);
        let plain = if kind == SiteKind::Call { 1 } else { counts.len() };
        words.iter().zip(counts).take(plain).for_each(|(word, &count)| _ = word.fetch_max(count, Relaxed));
        for (_, pair) in
            counts.windows(2).enumerate().filter(|&(index, _)| is_class_word(kind, index) && index < words.len())
        {
            let Some(class) = pair[0].checked_sub(1).and_then(|position| *classes.get(position as usize)?) else {
                continue;
            };
            let mut rows = words[1..].chunks_exact(2);
            if let Some(row) = rows.find(|row| [0, class.id()].contains(&row[0].load(Relaxed))) {
                row[0].store(class.id(), Relaxed);
                row[1].fetch_max(pair[1], Relaxed);
                fill_lookup_table(body, insn, class);
            }
        }
    }
    for (offset, name) in &recorded.failures {
        let reason = Reason::ALL.into_iter().find(|reason| format!("{reason:?}") == *name);
        let insns = code.offsets.iter().zip(0..).filter(|(at, _)| *at == offset);
        insns
            .zip(reason.into_iter().cycle())
            .for_each(|((_, insn), reason)| _ = body.jit.failures.record(insn, reason));
    }
}

fn fill_lookup_table(body: &Body, insn: &Insn, receiver: &'static Class) {
    let link = body.link_site(insn).link.load(Relaxed);
    let needs_table = || match insn.op {
        Op::CheckCast | Op::InstanceOf => Class::from_id(link).header.display_offset == 0,
        _ => crate::Method::from_id(link).class().is_interface(),
    };
    if link != 0 && needs_table() {
        crate::linking::dispatch::fill_lookup(receiver.id(), link);
    }
}
