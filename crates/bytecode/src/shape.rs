//! What can be known of a register without any class hierarchy.

use dexel_classfile::descriptor;

use crate::Type;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    /// Never written, or written with different kinds of value on different paths.
    Unusable,
    /// A DEX constant that is an `int`, a `float` or null, according to how it is used.
    Zero,
    /// A DEX constant that is an `int` or a `float`.
    Narrow,
    /// A DEX constant that is a `long` or a `double`.
    Wide,
    Null,
    /// With no dimensions, a value of a widened type. Otherwise an array, with the type of its innermost elements.
    Of {
        dimensions: u8,
        element: Type,
    },
}

impl Shape {
    pub const OBJECT: Shape = Shape::of(Type::Ref);

    #[inline]
    pub const fn of(ty: Type) -> Shape {
        Shape::Of { dimensions: 0, element: ty.widened() }
    }

    /// The shape for a field descriptor.
    #[inline]
    pub fn described(field: &[u8]) -> Shape {
        let dimensions = descriptor::dimensions(field);
        let element = Type::of_descriptor(field.get(dimensions).copied().unwrap_or(b'V'));
        match u8::try_from(dimensions) {
            Ok(0) => Shape::of(element),
            Ok(dimensions) => Shape::Of { dimensions, element },
            Err(_) => Shape::Unusable,
        }
    }

    /// The type of an array's components.
    #[inline]
    pub fn component_type(self) -> Option<Type> {
        match self {
            Shape::Of { dimensions: 1, element } => Some(element),
            Shape::Of { dimensions: 2.., .. } => Some(Type::Ref),
            _ => None,
        }
    }

    /// What is loaded from an array.
    #[inline]
    pub fn component(self) -> Shape {
        match self {
            Shape::Zero | Shape::Null => Shape::Null,
            Shape::Of { dimensions: 1, element } => Shape::of(element),
            Shape::Of { dimensions: dimensions @ 2.., element } => Shape::Of { dimensions: dimensions - 1, element },
            _ => Shape::Unusable,
        }
    }

    /// Whether it can be read as the widened type `ty`.
    #[inline]
    pub fn fits(self, ty: Type) -> bool {
        match self {
            Shape::Unusable => false,
            Shape::Zero => !ty.is_wide(),
            Shape::Narrow => matches!(ty, Type::Int | Type::Float),
            Shape::Wide => ty.is_wide(),
            Shape::Null | Shape::Of { dimensions: 1.., .. } => ty == Type::Ref,
            Shape::Of { element, .. } => ty == element,
        }
    }

    /// The type that it is read as, unless that depends on the reader.
    #[inline]
    pub fn ty(self) -> Option<Type> {
        match self {
            Shape::Unusable | Shape::Zero | Shape::Narrow | Shape::Wide => None,
            Shape::Null | Shape::Of { dimensions: 1.., .. } => Some(Type::Ref),
            Shape::Of { element, .. } => Some(element),
        }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Shape::Zero | Shape::Null)
    }

    pub fn join(self, other: Shape) -> Shape {
        match (self.ty(), other.ty()) {
            _ if self == other => self,
            (None, None) if self.fits(Type::Int) && other.fits(Type::Int) => Shape::Narrow,
            (Some(ty), None) if other.fits(ty) => self,
            (None, Some(ty)) if self.fits(ty) => other,
            (Some(Type::Ref), Some(Type::Ref)) => match (self.reference_depth(), other.reference_depth()) {
                (None, _) => other,
                (_, None) => self,
                (Some(a), Some(b)) => Shape::Of { dimensions: a.min(b), element: Type::Ref },
            },
            _ => Shape::Unusable,
        }
    }

    /// How many loads in a row give a reference; none for null, where they all do.
    fn reference_depth(self) -> Option<u8> {
        let Shape::Of { dimensions, element } = self else { return None };
        Some(dimensions - u8::from(element != Type::Ref))
    }
}
