//! Which types may be used as which. Classes are loaded in the cases, and the order, in which HotSpot loads them.

use super::types::{Kind, Ty, Types};
use super::{Checked, ClassId, Fault, Hierarchy, LoadFailed, rejected_because};

pub(super) struct Relations<'a> {
    pub types: Types<'a>,
    pub hierarchy: &'a mut dyn Hierarchy,
    /// The class that is being verified.
    pub current: Ty,
    /// By the number of its name, each class that has been asked for.
    loaded: Vec<Option<Option<ClassId>>>,
}

impl<'a> Relations<'a> {
    pub fn new(mut types: Types<'a>, name: &'a [u8], hierarchy: &'a mut dyn Hierarchy) -> Relations<'a> {
        Relations { current: types.named(name), types, hierarchy, loaded: Vec::new() }
    }

    fn load(&mut self, class: Ty) -> Result<Option<ClassId>, LoadFailed> {
        if class == self.current {
            return Ok(Some(self.hierarchy.current()));
        }
        let number = class.number() as usize;
        if let Some(&Some(known)) = self.loaded.get(number) {
            return Ok(known);
        }
        let found = self.hierarchy.load(self.types.name(class))?;
        self.loaded.resize(self.loaded.len().max((number + 1).next_multiple_of(64)), None);
        self.loaded[number] = Some(found);
        Ok(found)
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Ty, to: Ty) -> Result<bool, LoadFailed> {
        if from == to || (to == Ty::OBJECT && from.is_initialized()) { Ok(true) } else { self.is_subtype(from, to) }
    }

    /// Fails with `message` unless `from` is assignable to `to`.
    #[inline]
    pub fn expect(&mut self, from: Ty, to: Ty, message: &'static str) -> Checked {
        if self.is_assignable(from, to)? { Ok(()) } else { Err(self.mismatch(from, to, message)) }
    }

    #[cold]
    pub fn mismatch(&self, from: Ty, to: Ty, message: &'static str) -> Fault {
        self.unsuitable(from, &self.types.describe(to), message)
    }

    #[cold]
    pub fn unsuitable(&self, found: Ty, wanted: &str, message: &'static str) -> Fault {
        rejected_because(message, format!("Type {} is not assignable to {wanted}", self.types.describe(found)))
    }

    fn is_subtype(&mut self, from: Ty, to: Ty) -> Result<bool, LoadFailed> {
        if !from.is_initialized() || !(to.is(Kind::Class) || to.is(Kind::Primitives)) {
            return Ok(false);
        }
        if from == Ty::NULL {
            return Ok(true);
        }
        if from.is(Kind::Union) {
            for index in 0..self.types.members(&from).len() {
                if !self.is_assignable(self.types.members(&from)[index], to)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        if to.dimensions() > 0 {
            return match (from.reference_component(), to.reference_component()) {
                (Some(from), Some(to)) => self.is_assignable(from, to),
                _ => Ok(false),
            };
        }
        if from.dimensions() > 0 {
            return Ok(to == Ty::CLONEABLE || to == Ty::SERIALIZABLE);
        }
        // A class that is missing may pass for any other only because nothing but null can pass for it.
        let Some(target) = self.load(to)? else { return Ok(self.load(from)?.is_none()) };
        // Interfaces are checked when their methods are called.
        if self.hierarchy.is_interface(target) {
            return Ok(true);
        }
        Ok(self.load(from)?.is_none_or(|source| self.ancestry(source).any(|class| class == target)))
    }

    /// The class and its superclasses.
    fn ancestry(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    /// Whether `class`, or one of its superclasses below `ancestor`, is in a `java` package.
    pub fn has_platform_class_below(&mut self, class: Ty, ancestor: Ty) -> Result<bool, LoadFailed> {
        let Some(start) = (if class == ancestor { None } else { self.load(class)? }) else { return Ok(false) };
        let names = self.ancestry(start).map(|it| self.hierarchy.name(it));
        Ok(names.take_while(|&name| name != self.types.name(ancestor)).any(|name| name.starts_with(b"java/")))
    }

    /// Whether a member is a protected one of a superclass in another package, so that it may be used only on
    /// instances of the current class.
    pub fn is_protected(&self, class: Ty, name: &[u8], descriptor: &[u8]) -> bool {
        if class == self.current || !class.is(Kind::Class) || class.dimensions() > 0 {
            return false;
        }
        let mut superclasses = self.ancestry(self.hierarchy.current()).skip(1);
        let named = superclasses.find(|&it| self.hierarchy.name(it) == self.types.name(class));
        named.is_some_and(|class| self.hierarchy.is_protected_elsewhere(class, name, descriptor))
    }

    /// Checks the object on which a member that [`is_protected`](Relations::is_protected) is used.
    pub fn expect_own_instance(&mut self, object: Ty, message: &'static str) -> Checked {
        // Any class may pass for an interface, but that must not open up `Object`'s own members.
        if object == Ty::OBJECT {
            return Err(self.mismatch(object, self.current, message));
        }
        self.expect(object, self.current, message)
    }
}
