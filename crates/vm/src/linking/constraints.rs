//! Loader constraints (JVMS 5.3.4): loaders that share a member must agree on the classes in its descriptor.

use dexel_classfile::descriptor;
use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::{Class, Error, Java, Loader, Symbol, Thread};

/// For each name, the groups of loaders that must give one class for it.
type Groups = HashMap<Symbol, Vec<Vec<&'static Loader>>>;

static GROUPS: Mutex<Option<Groups>> = Mutex::new(None);

fn class_in(group: &[&'static Loader], name: Symbol) -> Option<&'static Class> {
    group.iter().filter(|loader| !loader.is_dead()).find_map(|loader| loader.find_loaded(name))
}

/// Runs `publish`, which records `class` in `loader`, unless that would break a constraint.
pub(super) fn admit<T>(
    thread: &Thread,
    loader: &'static Loader,
    class: &'static Class,
    publish: impl FnOnce() -> T,
) -> Java<T> {
    let other = {
        let groups = GROUPS.lock();
        let for_name = groups.as_ref().and_then(|groups| groups.get(&class.name));
        let group = for_name.and_then(|groups| groups.iter().find(|group| group.contains(&loader)));
        match group.and_then(|group| class_in(group, class.name)) {
            Some(other) if other != class && other.loader() != loader => other,
            _ => return Ok(publish()),
        }
    };
    let message = format!(
        "loader constraint violation: loader {} wants to load class {}. A different class with the same name was \
         previously loaded by {}.",
        loader.description(thread),
        class.external_name(),
        other.loader().description(thread)
    );
    thread.throw(Error::Linkage, message)
}

pub(super) fn forget_dead_loaders() {
    if let Some(all) = GROUPS.lock().as_mut() {
        all.retain(|_, groups| {
            groups.iter_mut().for_each(|group| group.retain(|loader| !loader.is_dead()));
            groups.retain(|group| group.len() > 1);
            !groups.is_empty()
        });
    }
}

fn join(name: Symbol, loaders: [&'static Loader; 2]) -> bool {
    let mut all = GROUPS.lock();
    if let [Some(first), Some(second)] = loaders.map(|loader| loader.find_loaded(name)) {
        return first == second;
    }
    let groups = all.get_or_insert_default().entry(name).or_default();
    let [first, second] = loaders.map(|loader| {
        groups.iter().position(|group| group.contains(&loader)).unwrap_or_else(|| {
            groups.push(vec![loader]);
            groups.len() - 1
        })
    });
    if first == second {
        return true;
    }
    if let (Some(one), Some(other)) = (class_in(&groups[first], name), class_in(&groups[second], name))
        && one != other
    {
        return false;
    }
    let joined = groups.swap_remove(first.max(second));
    groups[first.min(second)].extend(joined);
    true
}

/// Makes the loaders of two classes agree on a field or method descriptor. `action` says what needs it.
pub(super) fn require(
    thread: &Thread,
    descriptor: Symbol,
    classes: [&'static Class; 2],
    action: impl FnOnce() -> String,
) -> Java<()> {
    let loaders = classes.map(Class::loader);
    if loaders[0] == loaders[1] {
        return Ok(());
    }
    let bytes = descriptor.bytes();
    let is_method = bytes[0] == b'(';
    let parameters = is_method.then(|| descriptor::parameters(bytes)).into_iter().flatten();
    for one in parameters.chain([if is_method { descriptor::return_type(bytes) } else { bytes }]) {
        // Only the JDK's own loaders may define `java.*`, so all agree on those.
        let [b'L', name @ .., b';'] = &one[descriptor::dimensions(one)..] else { continue };
        if !name.starts_with(b"java/") && !join(Symbol::intern(name), loaders) {
            let [first, second] =
                classes.map(|class| format!("{} of {}", class.loader().description(thread), class.external_name()));
            let message = format!(
                "loader constraint violation: when {} the class loader {first}, and the class loader {second}, have \
                 different Class objects for the type {} used in the signature",
                action(),
                Symbol::intern(name).dotted()
            );
            return thread.throw(Error::Linkage, message);
        }
    }
    Ok(())
}
