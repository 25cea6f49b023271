//! Keeps track of synthetic classes from an intermediate run to the final merge.
//!
//! Intermediate output marks each with `@dexel.Synthetic`, whose value is the class that it was made for. Shared
//! classes are known by their names, so that outputs that were never meant to be merged do not clash either.

use super::{Role, Unit, by_type};
use crate::input::Source;
use crate::program::SHARED_PREFIX;
use dexel_dexfile::model::{Annotation, Class, Items, TypeId, Value};
use dexel_dexfile::{Visibility, access};
use hashbrown::HashMap;

const MARK: &str = "Ldexel/Synthetic;";
/// Starts the names of the versions of D8's mark.
const D8_MARK: &str = "Lcom/android/tools/r8/annotations/SynthesizedClass";
const D8_GLOBAL_PREFIX: &str = "Lcom/android/tools/r8/";

impl<'a> Unit<'a> {
    /// A class of a DEX input. Its mark, if it has one, becomes its role.
    pub fn imported(items: &Items, mut class: Class, source: Source<'a>) -> Unit<'a> {
        let role = if class.access & access::SYNTHETIC == 0 { Role::Given } else { take_role(items, &mut class) };
        Unit { shared: Vec::new(), class, role, source }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.role, Role::Helper | Role::Global)
    }
}

fn take_role(items: &Items, class: &mut Class) -> Role {
    let is_mark = |annotation: &mut Annotation| {
        let name = items.descriptor(annotation.ty);
        name == MARK.as_bytes() || name.starts_with(D8_MARK.as_bytes())
    };
    let mark = class.annotations.extract_if(.., is_mark).last();
    let name = items.descriptor(class.ty);
    if name.starts_with(SHARED_PREFIX.as_bytes()) {
        return Role::Helper;
    }
    if name.starts_with(D8_GLOBAL_PREFIX.as_bytes()) && name.ends_with(b"/RecordTag;") {
        return Role::Global;
    }
    if let Some(&(_, Value::Type(context))) = mark.as_ref().and_then(|mark| mark.elements.first()) {
        return Role::Synthetic { context };
    }
    // D8's names start with the context's.
    let name = items.class_name(class.ty);
    match name.windows(2).position(|pair| pair == b"$$" || pair == b"$-").filter(|_| mark.is_some()) {
        Some(end) => Role::Synthetic { context: items.intern_class(&name[..end]) },
        None => Role::Given,
    }
}

pub fn mark(items: &Items, units: &mut [Unit<'_>]) {
    let (ty, value) = (items.intern_type(MARK), items.intern_string("value"));
    for unit in units {
        if let Role::Synthetic { context } = unit.role {
            unit.class.annotations.push(Annotation {
                visibility: Visibility::Build,
                ty,
                elements: vec![(value, Value::Type(context))],
            });
        }
    }
}

/// Groups the classes: each given class, followed by its synthetic classes and the shared ones that it uses. A class
/// that no other is known to need is a family of its own.
pub fn families<'u, 'a>(units: &[&'u Unit<'a>]) -> Vec<Vec<&'u Unit<'a>>> {
    let present = by_type(units);
    let mut dependents = HashMap::<TypeId, Vec<&Unit<'_>>>::new();
    let mut placed = hashbrown::HashSet::new();
    for &unit in units {
        let (head, members): (_, Vec<_>) = match unit.role {
            Role::Synthetic { context } if present.get(&context).is_some_and(|head| head.role == Role::Given) => {
                (context, vec![unit])
            }
            _ => (unit.class.ty, unit.shared.iter().filter_map(|ty| present.get(ty).copied()).collect()),
        };
        placed.extend(members.iter().map(|member| member.class.ty));
        dependents.entry(head).or_default().extend(members);
    }
    let heads = units.iter().filter(|unit| !placed.contains(&unit.class.ty));
    heads
        .map(|&head| [head].into_iter().chain(dependents.remove(&head.class.ty).unwrap_or_default()).collect())
        .collect()
}
