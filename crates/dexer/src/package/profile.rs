//! Makes an ART profile match the output: code that desugaring split off is as hot as the code that uses it.

use super::{Role, Unit};
use crate::lists::ProfileRule;
use dexel_classfile::mutf8;
use dexel_dexfile::model::{Items, Method, MethodId, TypeId};
use dexel_dexfile::{IndexKind, access};
use hashbrown::{HashMap, HashSet};

/// Drops the rules for what is not in the output, and adds rules for the synthetic code that the rest calls.
pub fn rewrite(items: &Items, units: &HashMap<TypeId, &Unit<'_>>, rules: &[ProfileRule]) -> Vec<ProfileRule> {
    let rule = |flags: &str, class: TypeId, method: Option<&Method>| ProfileRule {
        flags: flags.to_owned(),
        class: mutf8::to_string(items.descriptor(class)).into_owned(),
        method: method.map(|method| items.show_method(method.id)),
    };
    let (mut rewritten, mut seen) = (Vec::new(), HashSet::new());
    for given in rules {
        let Some(unit) = units.get(&items.intern_type(mutf8::from_str(&given.class))) else { continue };
        let Some(name) = &given.method else {
            rewritten.push(given.clone());
            continue;
        };
        let mut pending: Vec<&Method> =
            unit.class.methods.iter().filter(|method| items.show_method(method.id) == *name).collect();
        while let Some(method) = pending.pop() {
            if !seen.insert((method.id, &given.flags)) {
                continue;
            }
            rewritten.push(rule(&given.flags, items.method(method.id).class, Some(method)));
            let references = method.code.iter().flat_map(|code| &code.references);
            for callee in references
                .filter(|reference| reference.kind == IndexKind::Method)
                .map(|reference| MethodId(reference.id))
            {
                let Some(holder) = units.get(&items.method(callee).class) else { continue };
                let is_synthetic = holder.role != Role::Given;
                // Making a lambda stands for calling it.
                let is_lambda =
                    is_synthetic && holder.class.methods.iter().any(|method| method.access & access::STATIC == 0);
                let is_needed = |method: &&Method| {
                    is_lambda || method.id == callee && (is_synthetic || method.access & access::SYNTHETIC != 0)
                };
                pending.extend(holder.class.methods.iter().filter(is_needed));
                rewritten.extend(is_synthetic.then(|| rule("", holder.class.ty, None)));
            }
        }
    }
    let mut written = HashSet::new();
    rewritten.retain(|rule| written.insert(rule.clone()));
    rewritten
}
