//! Fills `classes.dex`, `classes2.dex` and so on. Classes go in the order of their names, which keeps packages together.

use super::{Plan, Role, Unit, synthetics};
use crate::{Error, Options, Result};
use dexel_classfile::mutf8;
use dexel_dexfile::Writer;
use dexel_dexfile::model::{Class, Items, TypeId};
use hashbrown::{HashMap, HashSet};

/// From this API level on, devices load every DEX file of an application by themselves.
const NATIVE_MULTIDEX: u32 = 21;

pub fn plan<'a>(items: &Items, options: &Options, units: &[&'a Unit<'_>]) -> Result<Vec<Plan<'a>>> {
    let named = |name: &String| items.intern_class(mutf8::from_str(name));
    let mut units = units.to_vec();
    if !options.original_names.is_empty() {
        let original: HashMap<TypeId, TypeId> =
            options.original_names.iter().map(|(now, before)| (named(now), named(before))).collect();
        units.sort_by_key(|unit| items.descriptor(*original.get(&unit.class.ty).unwrap_or(&unit.class.ty)));
    }
    let has_multidex = options.min_api >= NATIVE_MULTIDEX || options.intermediate;
    let (first, hot) = match &options.main_dex_classes {
        Some(_) if options.min_api >= NATIVE_MULTIDEX => {
            return Err(Error::new("a main-dex list is only for API levels below 21"));
        }
        Some(main) => {
            // What an earlier run shared is needed by classes that are no longer known.
            let used: HashSet<TypeId> = units.iter().flat_map(|unit| &unit.shared).copied().collect();
            let imported = units
                .iter()
                .filter(|unit| unit.is_shared() && (unit.role == Role::Global || !used.contains(&unit.class.ty)));
            let wanted: Vec<TypeId> = main.iter().map(named).chain(imported.map(|unit| unit.class.ty)).collect();
            (move_to_front(&mut units, &wanted), 0)
        }
        None => {
            let count = move_to_front(&mut units, &options.startup_classes.iter().map(named).collect::<Vec<_>>());
            (count, count)
        }
    };

    let classes: Vec<&Class> = units.iter().map(|unit| &unit.class).collect();
    let (mut writer, mut plans, mut start) = (Writer::new(items), Vec::new(), 0);
    // Start-up classes have files of their own, and so has a debug build's main-dex list.
    let separate = if options.main_dex_classes.is_some() { !options.is_release() } else { has_multidex };
    while start < classes.len() {
        let candidates = &classes[start..if separate && start < first { first } else { classes.len() }];
        let count = writer.fitting(candidates);
        let (required, advice) = match (start, &options.main_dex_classes) {
            (0, Some(_)) if first > 0 => (first, "shorten the main-dex list"),
            (0, None) if !has_multidex => (classes.len(), "raise --min-api to 21, or give a --main-dex-list"),
            _ => (1, "split the class"),
        };
        if count < required
            && let Err(overflow) = writer.check(&candidates[..required])
        {
            let culprit = units[start + count];
            return Err(Error::new(format_args!("{overflow}; {advice}"))
                .in_class(items.show_class(culprit.class.ty))
                .in_origin(culprit.source));
        }
        let name = if plans.is_empty() { "classes.dex".to_owned() } else { format!("classes{}.dex", plans.len() + 1) };
        plans.push(Plan { name, classes: candidates[..count].to_vec(), hot: hot.saturating_sub(start).min(count) });
        start += count;
    }
    Ok(plans)
}

/// Puts the wanted classes first, each with its synthetic classes, and tells how many that makes.
fn move_to_front(units: &mut Vec<&Unit<'_>>, wanted: &[TypeId]) -> usize {
    if wanted.is_empty() {
        return 0;
    }
    let mut families: HashMap<TypeId, Vec<&Unit<'_>>> = units.iter().map(|&unit| (unit.class.ty, vec![unit])).collect();
    families.extend(synthetics::families(units).into_iter().map(|family| (family[0].class.ty, family)));
    let mut moved = HashSet::new();
    let members = wanted.iter().filter_map(|ty| families.remove(ty)).flatten();
    let front: Vec<_> = members.filter(|unit| moved.insert(unit.class.ty)).collect();
    units.retain(|unit| !moved.contains(&unit.class.ty));
    units.splice(0..0, front);
    moved.len()
}
