//! Finding the classes of an image that this run would not load, and cutting every link to them.
//!
//! A stale class stays in memory, but nothing names it and it never has an instance. Its replacement loads as usual.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use dexel_classfile::{ClassFile, access};
use hashbrown::{HashMap, HashSet};

use super::class_path::{ClassPath, PackageFacts, given_entries};
use super::file::Description;
use super::record::spun_class;
use super::tables::{Member, Tables};
use crate::jit::precompiled;
use crate::{Class, vm};

pub(super) struct Review {
    pub stale: HashSet<u32>,
    /// The run's class path.
    pub entries: Vec<PathBuf>,
    /// By a member's position, the entry that it is in now, where the image's own numbering does not hold.
    pub entry_of: HashMap<u32, u32>,
    pub packages: Vec<PackageFacts>,
    pub is_current: bool,
}

pub(super) fn review(tables: &Tables, description: &Description) -> Review {
    let mut stale = HashSet::new();
    let mut class_path_members = (0, &[][..]);
    for entry in &tables.modules.get()[1..] {
        let (members, loader) = (tables.members_of(entry), entry.module.loader());
        let is_taken = |name| {
            tables
                .loaders
                .iter()
                .any(|loader| loader.package_named(name).is_some_and(|other| other.module().name.is_some()))
        };
        let has_lost_package =
            entry.module.name.is_none() && entry.packages.get().iter().any(|package| is_taken(package.name));
        let is_absent = entry.module.name.is_some() && entry.module.location().is_none();
        let has_loaded_some =
            members.iter().filter_map(|member| member.name).any(|name| loader.find_loaded(name).is_some());
        if is_absent || has_lost_package || has_loaded_some {
            stale.extend(members.iter().map(|member| member.class.id()));
        } else if entry.module.name.is_none() {
            class_path_members = (entry.members.0, members);
        }
    }

    let (given, mut entry_of) = (given_entries(&vm().options), HashMap::new());
    let is_unchanged = class_path_members.1.is_empty() || description.survey.holds_for(&given);
    let class_path = (!is_unchanged).then(|| ClassPath::open(given, vm().options.feature_version));
    if let Some(class_path) = &class_path {
        let (first, members) = class_path_members;
        if compare(class_path, members.iter().zip(first..), &mut stale, &mut entry_of).is_none() {
            stale.extend(members.iter().map(|member| member.class.id()));
        }
    }
    if !stale.is_empty() {
        cut_links(tables, &mut stale);
    }
    let packages = match &class_path {
        None if stale.is_empty() => description.packages.clone(),
        _ => packages_in_use(class_path.as_ref(), description, class_path_members, &stale, &entry_of),
    };
    let survey = class_path.as_ref().map_or(&description.survey, |class_path| &class_path.survey);
    let entries = survey.entries.iter().map(|(path, _)| path.clone()).collect();
    Review { is_current: stale.is_empty(), stale, entries, entry_of, packages }
}

/// Marks each class whose file has changed. Fails if one has changed its place in the hierarchy or its package's
/// seal is in doubt, as then what was checked of the others no longer stands.
fn compare<'a>(
    class_path: &ClassPath,
    members: impl Iterator<Item = (&'a Member, u32)>,
    stale: &mut HashSet<u32>,
    entry_of: &mut HashMap<u32, u32>,
) -> Option<()> {
    let mut homes = HashMap::new();
    for (member, position) in members {
        let Some(name) = member.name else { continue };
        let (now, read) = class_path.find(name.bytes())?;
        entry_of.insert(position, now.entry);
        let package = crate::linking::define::package_of(name.bytes());
        let home = *homes.entry(package).or_insert(now.entry);
        let is_sealed = |entry| class_path.package_facts(&String::from_utf8_lossy(package), entry).is_sealed;
        (home == now.entry || !is_sealed(home) && !is_sealed(now.entry)).then_some(())?;
        if (now.checksum, now.size) != (member.location.checksum, member.location.size) {
            has_same_supertypes(&member.class, &ClassFile::parse(&read()?).ok()?).then_some(())?;
            stale.insert(member.class.id());
        }
    }
    Some(())
}

fn has_same_supertypes(old: &Class, new: &ClassFile) -> bool {
    let parent = old.superclass().map_or(&b"java/lang/Object"[..], |parent| parent.name.bytes());
    let interfaces = new.interfaces().map(|index| new.pool().class_name(index));
    new.super_name() == Some(parent)
        && (new.access ^ old.access()) & access::INTERFACE == 0
        && interfaces.eq(old.interfaces().map(|interface| interface.name.bytes()))
}

fn names_any(class: &Class, stale: &HashSet<u32>) -> bool {
    let (lowest, highest) = stale.iter().fold((u32::MAX, 0), |(low, high), &id| (low.min(id), high.max(id)));
    class
        .resolved
        .get()
        .iter()
        .map(|word| word.load(Relaxed))
        .any(|word| (lowest..=highest).contains(&word) && stale.contains(&word))
}

/// Adds what falls with the stale classes, unlinks the code of those that name one, and switches off its compiled form.
fn cut_links(tables: &Tables, stale: &mut HashSet<u32>) {
    let (members, base) = (tables.members.get(), tables.modules.get()[0].members.1 as usize);
    loop {
        let falls = |member: &&Member| {
            let class = member.class.get();
            let mut needed = class
                .superclass()
                .into_iter()
                .chain(class.interfaces())
                .chain([members[member.owner as usize].class.get()]);
            !stale.contains(&class.id())
                && (needed.any(|other| stale.contains(&other.id())) || class.is_hidden() && names_any(class, stale))
        };
        let fallen: Vec<u32> = members[base..].iter().filter(falls).map(|member| member.class.id()).collect();
        if fallen.is_empty() {
            break;
        }
        stale.extend(fallen);
    }

    let mut touched = stale.clone();
    let hosts: HashSet<u32> =
        members[base..].iter().filter(|member| stale.contains(&member.class.id())).map(|member| member.owner).collect();
    for (member, position) in
        members.iter().zip(0..).skip(base).filter(|(member, _)| !stale.contains(&member.class.id()))
    {
        let class = member.class.get();
        let names_stale =
            class.nest_host.get().is_some_and(|host| stale.contains(&host.id())) || names_any(class, stale);
        if names_stale || hosts.contains(&position) {
            unlink(class, stale);
            touched.insert(class.id());
        }
    }
    precompiled::withdraw_naming(&touched);
}

fn unlink(class: &'static Class, stale: &HashSet<u32>) {
    let (pool, words) = (class.pool(), class.resolved.get());
    let is_stale = |index: usize| stale.contains(&words[index].load(Relaxed));
    let is_doomed = |index: usize| is_stale(index) || is_stale(pool.member_class(index as u32).into());
    let doomed: HashSet<usize> = (1..words.len()).filter(|&index| is_doomed(index)).collect();
    doomed.iter().for_each(|&index| words[index].store(0, Relaxed));
    if !class.is_hidden() {
        class.nest_host.set(None);
    }
    for body in class.methods().iter().filter_map(|method| method.body()) {
        for insn in body.code().insns.iter().filter(|insn| insn.pool_kind().is_some()) {
            if spun_class(body, insn).is_some_and(|spun| stale.contains(&spun.id())) {
                body.link_site(insn).detail.store(0, Relaxed);
            } else if !doomed.contains(&(insn.c as usize)) {
                continue;
            }
            body.link_site(insn).link.store(0, Relaxed);
        }
    }
}

/// The packages that still have a class, as the entries that they are in now describe them.
fn packages_in_use(
    class_path: Option<&ClassPath>,
    description: &Description,
    (first, members): (u32, &[Member]),
    stale: &HashSet<u32>,
    entry_of: &HashMap<u32, u32>,
) -> Vec<PackageFacts> {
    let mut seen = HashSet::new();
    let live =
        members.iter().zip(first..).filter(|(member, _)| member.name.is_some() && !stale.contains(&member.class.id()));
    let firsts =
        live.map(|(member, position)| (member.class.package().name, position)).filter(|(name, _)| seen.insert(*name));
    let facts = |(name, position): (crate::Symbol, u32)| match class_path {
        Some(class_path) => Some(class_path.package_facts(&name.text(), *entry_of.get(&position)?)),
        None => description.packages.iter().find(|package| package.name == name.dotted()).cloned(),
    };
    firsts.filter_map(facts).collect()
}
