//! Spreads the finished classes over files, and writes those.

mod indexed;
mod profile;
mod synthetics;

use crate::error::first_error;
use crate::input::{GLOBAL_EXTENSION, Source};
use crate::{Error, Options, Output, OutputFile, Packaging, Result};
use dexel_classfile::mutf8;
use dexel_dexfile::model::{Class, Items, Method, TypeId};
use dexel_dexfile::{Target, Writer};
use hashbrown::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;

/// Where a class comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Given,
    Synthetic { context: TypeId },
    Helper,
    Global,
}

/// A finished class.
pub(crate) struct Unit<'a> {
    pub class: Class,
    pub role: Role,
    pub source: Source<'a>,
    /// The helpers and global classes that it and its synthetic classes use.
    pub shared: Vec<TypeId>,
}

/// A file to write.
struct Plan<'a> {
    name: String,
    classes: Vec<&'a Class>,
    /// How many of the classes start-up loads.
    hot: usize,
}

pub(crate) fn package(
    items: &Items,
    options: &Options,
    input_version: u32,
    mut units: Vec<Unit<'_>>,
) -> Result<Output> {
    if options.is_intermediate() {
        synthetics::mark(items, &mut units);
    }
    let mut sorted: Vec<(&[u8], &Unit<'_>)> =
        units.iter().map(|unit| (items.descriptor(unit.class.ty), unit)).collect();
    sorted.par_sort_by_key(|entry| entry.0);
    let (mut globals, mut classes, mut clashes) = (Vec::new(), Vec::with_capacity(sorted.len()), Vec::new());
    for same_name in sorted.chunk_by(|a, b| a.1.class.ty == b.1.class.ty) {
        let unit = same_name[0].1;
        let other = same_name[1..].iter().find(|other| !(unit.is_shared() && other.1.is_shared()));
        clashes.extend(other.map(|other| (unit, other.1)));
        if unit.role == Role::Global && options.separate_globals { &mut globals } else { &mut classes }.push(unit);
    }
    // Synthetic classes clash because the classes that they were made for do, and users know only those.
    if let Some((unit, other)) = clashes.iter().min_by_key(|clash| clash.0.role != Role::Given) {
        let error = Error::new(format_args!("it is also defined in {}", other.source));
        return Err(error.in_class(items.show_class(unit.class.ty)).in_origin(unit.source));
    }

    let own_file = |unit: &&'_ Unit<'_>, extension: &str| {
        format!("{}{extension}", mutf8::to_string(items.class_name(unit.class.ty)))
    };
    let mut plans = match options.packaging {
        Packaging::Indexed => indexed::plan(items, options, &classes)?,
        Packaging::FilePerClass => classes
            .iter()
            .map(|unit| Plan { name: own_file(unit, ".dex"), classes: vec![&unit.class], hot: 0 })
            .collect(),
        Packaging::FilePerClassFile => {
            let families = synthetics::families(&classes).into_iter();
            families
                .map(|family| Plan {
                    name: own_file(&family[0], ".dex"),
                    classes: family.iter().map(|unit| &unit.class).collect(),
                    hot: 0,
                })
                .collect()
        }
    };
    let file_count = plans.len();
    plans.extend(globals.iter().map(|unit| Plan {
        name: own_file(unit, GLOBAL_EXTENSION),
        classes: vec![&unit.class],
        hot: 0,
    }));
    let target = Target { version: options.dex_version().max(input_version), min_api: options.min_api };
    let mut files = write(items, target, &plans).map_err(|error| culprit(items, target, &units).unwrap_or(error))?;
    let globals = files.split_off(file_count);
    let main_dex_classes = match plans.first().filter(|_| options.main_dex_classes.is_some()) {
        Some(main) => {
            main.classes.iter().map(|class| mutf8::to_string(items.class_name(class.ty)).into_owned()).collect()
        }
        None => Vec::new(),
    };
    let art_profiles =
        options.art_profiles.iter().map(|rules| profile::rewrite(items, &by_type(&classes), rules)).collect();
    let classes: Vec<Class> = units.into_iter().map(|unit| unit.class).collect();
    rayon::spawn(move || drop(classes));
    Ok(Output { files, globals, main_dex_classes, art_profiles, packaging: options.packaging, warnings: Vec::new() })
}

fn write(items: &Items, target: Target, plans: &[Plan<'_>]) -> Result<Vec<OutputFile>> {
    let idle = Mutex::new(Vec::new());
    let write = |plan: &Plan<'_>| {
        let writer = idle.lock().pop();
        let mut writer = writer.unwrap_or_else(|| Writer::new(items));
        let bytes =
            writer.write(&plan.classes, target, plan.hot).map_err(|error| Error::new(error).in_origin(&plan.name))?;
        idle.lock().push(writer);
        Ok(OutputFile { name: plan.name.clone(), bytes })
    };
    first_error(plans.par_iter().map(write).collect())
}

/// Finds the first class that cannot be written even by itself, and in it the method.
#[cold]
fn culprit(items: &Items, target: Target, units: &[Unit<'_>]) -> Option<Error> {
    let mut writer = Writer::new(items);
    let mut fault = |class: &Class| writer.write(&[class], target, 0).err();
    let (unit, cause) = units.iter().find_map(|unit| Some((unit, fault(&unit.class)?)))?;
    let alone = |methods: &[Method]| Class::<()>::new(unit.class.ty, 0, None).with_methods(methods.to_vec());
    let candidates = if fault(&alone(&[])).is_none() { &unit.class.methods[..] } else { &[] };
    let method = candidates.chunks(1).find(|method| fault(&alone(method)).as_ref() == Some(&cause));
    let error =
        method.into_iter().fold(Error::new(&cause), |error, method| error.in_method(items.show_method(method[0].id)));
    Some(error.in_class(items.show_class(unit.class.ty)).in_origin(unit.source))
}

/// Finds each class by its type.
fn by_type<'u, 'a>(units: &[&'u Unit<'a>]) -> HashMap<TypeId, &'u Unit<'a>> {
    units.iter().map(|&unit| (unit.class.ty, unit)).collect()
}
