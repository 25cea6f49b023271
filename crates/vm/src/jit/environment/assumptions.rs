//! What code may take for granted until a class is loaded or a call site changes.

use dexel_abi::metadata::DISPATCH_DIRECT;
use dexel_classfile::access;
use smallvec::SmallVec;

use crate::{Class, Global, Method, field};

/// A search for a method's overriders gives up after this many classes.
const MOST_SUBCLASSES: usize = 64;

pub enum Assumption {
    /// The class has no subclass.
    Leaf(&'static Class),
    /// A call of `method` reaches `target` on every instance of `class`.
    Sole {
        class: &'static Class,
        method: &'static Method,
        target: &'static Method,
    },
    CallSite {
        class: &'static Class,
        site: Global,
        target: Global,
    },
}

impl Assumption {
    /// For a call site, only a running thread may ask.
    pub fn holds(&self) -> bool {
        match self {
            Assumption::Leaf(class) => class.subclasses().next().is_none(),
            Assumption::Sole { class, method, target } => sole_target(class, method) == Some(target),
            Assumption::CallSite { site, target, .. } => {
                site.handle().get_raw(field!("java/lang/invoke/CallSite", "target")) == target.handle().raw()
            }
        }
    }

    /// Only a new subtype of this class can break it, or for a call site a new target.
    pub fn context(&self) -> &'static Class {
        match self {
            Assumption::Leaf(class) | Assumption::Sole { class, .. } | Assumption::CallSite { class, .. } => class,
        }
    }

    pub(super) fn is_same(&self, other: &Assumption) -> bool {
        match (self, other) {
            (Assumption::Leaf(a), Assumption::Leaf(b)) => a == b,
            (Assumption::Sole { class, method, .. }, Assumption::Sole { class: same, method: again, .. }) => {
                (class, method) == (same, again)
            }
            _ => false,
        }
    }
}

/// What a call runs on an instance of just this class, unless that only throws.
fn runnable(class: &'static Class, method: &'static Method) -> Option<&'static Method> {
    Some(class.select(method)).filter(|target| !target.is(access::ABSTRACT) && target.member().is_some())
}

fn sole_target(class: &'static Class, method: &'static Method) -> Option<&'static Method> {
    if !method.class().is_interface()
        && let Some(target) = runnable(class, method)
        && !target.overridden.load(std::sync::atomic::Ordering::Acquire)
    {
        return Some(target);
    }
    let mut waiting: SmallVec<[&'static Class; 16]> = SmallVec::from_slice(&[class]);
    let (mut found, mut visited) = (None, 0);
    while let Some(class) = waiting.pop() {
        if !class.is(access::ABSTRACT) {
            let target = runnable(class, method)?;
            if *found.get_or_insert(target) != target {
                return None;
            }
        }
        waiting.extend(class.subclasses().take(MOST_SUBCLASSES));
        visited += 1;
        if visited + waiting.len() > MOST_SUBCLASSES {
            return None;
        }
    }
    found
}

/// The one method that a call reaches on the instances of `class`, and what must stay true for that.
pub(super) fn select(
    method: &'static Method,
    class: Option<&'static Class>,
    exact: bool,
) -> Option<(&'static Method, Option<Assumption>)> {
    if method.dispatch() == DISPATCH_DIRECT {
        return Some((method, None));
    }
    let class = match class.filter(|class| class.is_subtype_of(method.class())) {
        Some(class) if exact || class.is(access::FINAL) => return Some((runnable(class, method)?, None)),
        Some(class) => class,
        None if method.class().is_interface() => return None,
        None => method.class(),
    };
    // Arrays are not listed among the subclasses of `Object`.
    class.superclass()?;
    let target = sole_target(class, method)?;
    let is_settled = target.is(access::FINAL) && class.is_subtype_of(target.class());
    Some((target, (!is_settled).then_some(Assumption::Sole { class, method, target })))
}
