//! Reading a profile out of the running program.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use dexel_bytecode::{Insn, Op};
use dexel_classfile::tag;
use hashbrown::{HashMap, HashSet};

use super::profile::{ClassProfile, LoaderProfile, MethodProfile, Origin, Profile, SiteKind, site_key};
use super::search::{self, Checksum};
use super::{adopt, file, origin};
use crate::linking::pool;
use crate::metadata::class::Traits;
use crate::metadata::loader::{LoaderKind, cell_value};
use crate::{Body, Class, Loader, jit, vm};

/// What an instruction's site counts, if anything.
pub(super) fn site_kind(op: Op) -> Option<SiteKind> {
    match op {
        Op::InvokeDynamic | Op::InvokePolymorphic | Op::ConstMethodType | Op::ConstMethodHandle | Op::ConstDynamic => {
            Some(SiteKind::Dynamic)
        }
        Op::Catch => Some(SiteKind::Catch),
        _ if op == Op::Switch || op.is_conditional() => Some(SiteKind::Branch),
        _ => (op.is_invoke() || matches!(op, Op::CheckCast | Op::InstanceOf)).then_some(SiteKind::Call),
    }
}

/// The words of a site that count, which for a call are those after its link.
pub(super) fn counted_words(body: &Body, insn: &Insn, kind: SiteKind) -> &'static [AtomicU32] {
    let words = body.site_words(insn);
    match kind {
        SiteKind::Call => &words[1..],
        SiteKind::Dynamic => &[],
        SiteKind::Branch | SiteKind::Catch => words,
    }
}

/// Whether that word of a call's site is a class.
pub(super) fn is_class_word(kind: SiteKind, index: usize) -> bool {
    kind == SiteKind::Call && index % 2 == 1
}

/// The class that the runtime wrote for a call site.
pub(super) fn spun_class(body: &Body, insn: &Insn) -> Option<&'static Class> {
    let site =
        (insn.op == Op::InvokeDynamic).then(|| body.link_site(insn)).filter(|site| site.link.load(Relaxed) != 0)?;
    let target = crate::Method::from_id(site.link.load(Relaxed)).class();
    let instance = cell_value(site.detail.load(Relaxed)).non_null().map(|instance| instance.class());
    [target].into_iter().chain(instance).find(|class| class.traits.contains(Traits::HIDDEN | Traits::ACCESSOR))
}

/// For each loader that has any, the classes that can only be matched by content.
fn matched_classes() -> Vec<Vec<(&'static Class, Checksum)>> {
    let unloaded: HashSet<Checksum> = origin::unloaded().into_iter().collect();
    let of = |loader: &'static Loader| {
        let classes = loader.all_classes().into_iter().filter(|class| origin::is_found_by_content(class));
        classes.map(|class| (class, search::checksum(class.source.bytes))).collect::<Vec<_>>()
    };
    let lists = Loader::all().into_iter().filter(|loader| !loader.is_dead()).map(of);
    lists.filter(|list| !list.is_empty() && list.iter().all(|(_, checksum)| !unloaded.contains(checksum))).collect()
}

fn loader_profiles(matched: &[Vec<(&'static Class, Checksum)>]) -> Vec<LoaderProfile> {
    let numbers: HashMap<u64, u32> = matched.iter().map(|list| list[0].0.loader().serial).zip(0..).collect();
    let profile = |list: &Vec<(&'static Class, Checksum)>| {
        let (loader, places) = (list[0].0.loader(), list.iter().filter_map(|(class, _)| origin::place_of(class)));
        let others = loader.known_classes().into_iter().map(Class::loader).filter(|other| *other != loader);
        let sees: BTreeSet<u32> = others.filter_map(|other| numbers.get(&other.serial).copied()).collect();
        let places =
            places.collect::<BTreeSet<_>>().into_iter().filter(|path| path.to_str().is_some() && path.exists());
        LoaderProfile { places: places.collect(), sees: sees.into_iter().collect() }
    };
    matched.iter().map(profile).collect()
}

fn bodies_of(class: &Class) -> impl Iterator<Item = &'static Body> {
    class.methods().iter().filter_map(|method| method.body())
}

/// The classes that files gave the JDK's own loaders, the matched ones, and then those spun for them.
fn recorded_classes(matched: &[Vec<(&'static Class, Checksum)>]) -> Vec<(&'static Class, Origin)> {
    let loaders = Loader::all().into_iter().filter(|loader| loader.kind != LoaderKind::Custom);
    let named = adopt::classes().chain(loaders.flat_map(Loader::all_classes)).filter(|class| {
        let element = class.innermost();
        origin::is_found_by_name(element) || element.is_primitive() && class.is_array()
    });
    let origin = |class: &Class| Origin::Named { loader: class.loader().kind as u8, name: class.name.bytes().to_vec() };
    let mut classes: Vec<_> = named.map(|class| (class, origin(class))).collect();
    for (list, loader) in matched.iter().zip(0..) {
        classes.extend(list.iter().map(|&(class, (checksum, _))| (class, Origin::Matched { loader, checksum })));
    }
    for position in 0..classes.len() {
        for (body, method) in bodies_of(classes[position].0).zip(0..) {
            for (insn, &offset) in body.code().insns.iter().zip(body.code().offsets) {
                classes.extend(
                    spun_class(body, insn).map(|spun| (spun, Origin::Site { class: position as u32, method, offset })),
                );
            }
        }
    }
    classes
}

/// The profile of the run so far. The world must be stopped.
pub fn record() -> Profile {
    let matched = matched_classes();
    let classes = recorded_classes(&matched);
    let positions: HashMap<u32, u32> =
        classes.iter().zip(0..).map(|((class, _), position)| (class.id(), position)).collect();
    let mut crossings = HashMap::new();
    let classes = classes.into_iter().map(|(class, origin)| {
        let resolved: Vec<u16> = (1..class.resolved.get().len().min(u16::MAX.into()) as u16)
            .filter(|&index| pool::peek(class, index.into()).is_some())
            .collect();
        for index in resolved.iter().filter(|&&index| class.pool().tag(index) == tag::CLASS) {
            let used = pool::peek(class, (*index).into()).map_or(class, |id| Class::from_id(id).innermost());
            if let Some(&position) = positions.get(&used.id()).filter(|_| {
                used.module() != class.module() && origin::is_found_by_name(used) && origin::is_found_by_name(class)
            }) {
                crossings.insert((class.module().name, std::ptr::from_ref(used.package())), position);
            }
        }
        let methods = bodies_of(class).map(|body| method_profile(body, &positions)).collect();
        ClassProfile { origin, size: class.source.bytes.len() as u32, resolved, methods }
    });
    let classes = classes.collect();
    let modules = Loader::all()
        .into_iter()
        .filter(|loader| loader.kind != LoaderKind::Custom)
        .flat_map(|loader| loader.modules.lock().clone());
    let modules = modules.filter(|module| origin::is_of_the_jdk(module));
    let module_name = |name: Option<crate::Symbol>| name.map_or(String::new(), |name| name.to_string());
    Profile {
        grants: file::grants(&vm().options),
        modules: modules.map(|module| (module_name(module.name), module.loader().kind as u8)).collect(),
        crossings: crossings.into_iter().map(|((user, _), position)| (module_name(user), position)).collect(),
        classes,
        loaders: loader_profiles(&matched),
    }
}

fn method_profile(body: &'static Body, positions: &HashMap<u32, u32>) -> MethodProfile {
    let (code, method, mut sites) = (body.code(), body.method(), Vec::new());
    for (insn, &offset) in code.insns.iter().zip(code.offsets) {
        let Some(kind) = site_kind(insn.op) else { continue };
        let words = counted_words(body, insn, kind);
        let has_run = if kind == SiteKind::Dynamic { &body.site_words(insn)[..1] } else { words };
        if has_run.iter().any(|word| word.load(Relaxed) != 0) {
            sites.extend([site_key(offset, kind), words.len() as u32]);
            sites.extend(words.iter().enumerate().map(|(index, word)| match word.load(Relaxed) {
                class if is_class_word(kind, index) => positions.get(&class).map_or(0, |position| position + 1),
                count => count,
            }));
        }
    }
    let failures =
        body.jit.failures.all().into_iter().map(|(insn, reason)| (code.offsets[insn as usize], format!("{reason:?}")));
    MethodProfile { index: method.index() as u32, is_hot: jit::has_been_hot(body), sites, failures: failures.collect() }
}

/// How much this run has had to do that a better image would spare it: a count of classes and methods.
pub fn novelty() -> usize {
    let loaders = Loader::all().into_iter().filter(|loader| loader.kind != LoaderKind::Custom);
    let classes = loaders.flat_map(Loader::all_classes).filter(|class| class.traits.contains(Traits::FROM_FILE));
    classes.count() + jit::precompiled::withdrawn_count()
}
