//! Writes classes as DEX files. The bytes depend only on the classes and their order.
//!
//! A file is made in three steps: find and number the items that the classes use, encode the sections (in parallel,
//! with links in place of offsets), and join the sections.

mod annotations;
mod check;
mod classes;
mod debug;
mod ids;
mod indexes;
mod jumbo;
mod section;
mod usage;

use crate::model::{Class, Items, TypeId};
use crate::{Error, Result};
use hashbrown::HashMap;
use indexes::Indexes;
use usage::Usage;

/// The devices that a file is for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Of the format: 35 to 40.
    pub version: u32,
    /// The lowest API level, which decides what a name may hold.
    pub min_api: u32,
}

/// Writes files one after another. Its tables have an entry for each of the job's items, so keep it for the next.
pub struct Writer<'a> {
    usage: Usage<'a>,
}

impl<'a> Writer<'a> {
    /// No item may be added while the writer exists.
    pub fn new(items: &'a Items) -> Writer<'a> {
        Writer { usage: Usage::new(items) }
    }

    /// How many of `classes`, from the first on, fit in one file.
    pub fn fitting(&mut self, classes: &[&Class]) -> usize {
        self.usage.clear();
        if self.usage.cannot_overflow() {
            return classes.len();
        }
        classes
            .iter()
            .take_while(|class| {
                self.usage.add_class(class);
                self.usage.check_limits().is_ok()
            })
            .count()
    }

    /// Why `classes` do not fit in one file, if they do not.
    pub fn check(&mut self, classes: &[&Class]) -> Result<()> {
        self.usage.clear();
        self.usage.add_classes(classes);
        self.usage.check_limits()
    }

    /// Classes keep their order, except that supertypes move to the front. The
    /// code and strings of the first `hot` classes are stored together.
    pub fn write(&mut self, classes: &[&Class], target: Target, hot: usize) -> Result<Vec<u8>> {
        let usage = &mut self.usage;
        usage.clear();
        usage.add_classes(&classes[..hot]);
        let hot_strings = usage.ids(crate::IndexKind::String).len();
        usage.add_classes(&classes[hot..]);
        usage.check_limits()?;
        let indexes = Indexes::number(usage, hot_strings);
        let classes = supertypes_first(classes);

        let data_start = ids::data_start(&indexes, classes.len());
        let (members, (mut constants, tables)) = rayon::join(
            || classes::Members::encode(&indexes, &classes, data_start),
            || {
                let tables = || check::items(indexes.usage, target.min_api).map(|()| ids::Tables::encode(&indexes));
                rayon::join(|| annotations::Constants::encode(&indexes, &classes), tables)
            },
        );
        let (members, mut tables) = (members?, tables?);
        let definitions = classes::definitions(&indexes, &classes, &members, &constants, &mut tables.type_lists);
        let call_sites = constants.call_sites(&indexes);
        let sections = [
            tables.strings,
            tables.types,
            tables.protos,
            tables.fields,
            tables.methods,
            definitions,
            call_sites,
            tables.handles,
            members.code,
            members.debug_info,
            tables.type_lists,
            tables.string_data,
            constants.annotations,
            members.class_data,
            constants.arrays,
            constants.sets,
            constants.set_lists,
            constants.directories,
        ];
        let size = sections.iter().map(|section| section.bytes.len()).sum();
        if size > i32::MAX as usize {
            return Err(Error::Overflow { what: "bytes", count: size, limit: i32::MAX as usize });
        }
        Ok(section::join(sections, target.version, data_start))
    }
}

fn supertypes_first<'c>(classes: &[&'c Class]) -> Vec<&'c Class> {
    let mut waiting: HashMap<TypeId, &Class> = classes.iter().map(|&class| (class.ty, class)).collect();
    let (mut ordered, mut stack) = (Vec::with_capacity(classes.len()), Vec::new());
    for class in classes {
        stack.extend(waiting.remove(&class.ty));
        while let Some(&top) = stack.last() {
            match top.superclass.iter().chain(&top.interfaces).find_map(|supertype| waiting.remove(supertype)) {
                Some(supertype) => stack.push(supertype),
                None => ordered.extend(stack.pop()),
            }
        }
    }
    ordered
}
