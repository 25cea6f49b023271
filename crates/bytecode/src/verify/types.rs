//! The verifier's types.
//!
//! Class names are interned, so equal types are equal words. Where two classes meet, their join is the set of both
//! rather than a common superclass: that needs no class loaded, and is assignable to exactly the same classes.

use dexel_classfile::{descriptor, mutf8};
use hashbrown::HashMap;

use crate::Type;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[repr(u8)]
pub(super) enum Kind {
    /// Nothing usable.
    Top,
    Int,
    Float,
    Long,
    Double,
    /// With the index of the instruction to return to.
    ReturnAddress,
    UninitializedThis,
    /// With the index of the instruction that made it.
    Uninitialized,
    Null,
    /// With the number of its name.
    Class,
    /// An array whose innermost elements are primitive, with the letter of their descriptor.
    Primitives,
    /// One of several classes or arrays, with the number of the set.
    Union,
}

/// From the lowest bits up: a [`Kind`], the dimensions of an array, and the kind's number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) struct Ty(u64);

/// The names that have the same numbers in every table.
const WELL_KNOWN: [&[u8]; 8] = [
    b"java/lang/Object",
    b"java/lang/String",
    b"java/lang/Class",
    b"java/lang/Throwable",
    b"java/lang/Cloneable",
    b"java/io/Serializable",
    b"java/lang/invoke/MethodType",
    b"java/lang/invoke/MethodHandle",
];

impl Ty {
    pub const TOP: Ty = Ty::new(Kind::Top, 0);
    pub const INT: Ty = Ty::new(Kind::Int, 0);
    pub const FLOAT: Ty = Ty::new(Kind::Float, 0);
    pub const LONG: Ty = Ty::new(Kind::Long, 0);
    pub const DOUBLE: Ty = Ty::new(Kind::Double, 0);
    pub const NULL: Ty = Ty::new(Kind::Null, 0);
    pub const UNINITIALIZED_THIS: Ty = Ty::new(Kind::UninitializedThis, 0);
    pub const OBJECT: Ty = Ty::new(Kind::Class, 0);
    pub const STRING: Ty = Ty::new(Kind::Class, 1);
    pub const CLASS: Ty = Ty::new(Kind::Class, 2);
    pub const THROWABLE: Ty = Ty::new(Kind::Class, 3);
    pub const CLONEABLE: Ty = Ty::new(Kind::Class, 4);
    pub const SERIALIZABLE: Ty = Ty::new(Kind::Class, 5);
    pub const METHOD_TYPE: Ty = Ty::new(Kind::Class, 6);
    pub const METHOD_HANDLE: Ty = Ty::new(Kind::Class, 7);

    const DIMENSION: u64 = 1 << 8;

    #[inline]
    pub const fn new(kind: Kind, number: u32) -> Ty {
        Ty(kind as u64 | (number as u64) << 32)
    }

    /// The type of a primitive value; null for `Ref`.
    #[inline]
    pub fn of(ty: Type) -> Ty {
        const BY_TYPE: [Ty; 10] =
            [Ty::TOP, Ty::INT, Ty::LONG, Ty::FLOAT, Ty::DOUBLE, Ty::NULL, Ty::INT, Ty::INT, Ty::INT, Ty::INT];
        BY_TYPE[ty as usize]
    }

    /// The array of a primitive type.
    #[inline]
    pub fn primitive_array(element: Type) -> Ty {
        Ty::new(Kind::Primitives, b"VIJFDLZBCS"[element as usize].into()).array()
    }

    #[inline]
    pub fn is(self, kind: Kind) -> bool {
        self.0 as u8 == kind as u8
    }

    #[inline]
    pub fn number(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub fn dimensions(self) -> u32 {
        self.0 as u32 >> 8
    }

    #[inline]
    pub fn array(self) -> Ty {
        Ty(self.0 + Ty::DIMENSION)
    }

    /// An array's component, if that is a reference.
    #[inline]
    pub fn reference_component(self) -> Option<Ty> {
        (self.dimensions() > u32::from(self.is(Kind::Primitives))).then(|| Ty(self.0 - Ty::DIMENSION))
    }

    #[inline]
    pub fn is_wide(self) -> bool {
        self == Ty::LONG || self == Ty::DOUBLE
    }

    #[inline]
    pub fn slots(self) -> usize {
        1 + usize::from(self.is_wide())
    }

    /// Whether it is null or an object, constructed or not.
    #[inline]
    pub fn is_reference(self) -> bool {
        self.0 as u8 >= Kind::UninitializedThis as u8
    }

    /// Whether it is null or a constructed object.
    #[inline]
    pub fn is_initialized(self) -> bool {
        self.0 as u8 >= Kind::Null as u8
    }
}

/// The names and sets that the types of one class refer to.
pub(super) struct Types<'a> {
    names: Vec<&'a [u8]>,
    name_numbers: HashMap<&'a [u8], u32>,
    /// Each is sorted.
    unions: Vec<Box<[Ty]>>,
    joins: HashMap<(Ty, Ty), Ty>,
}

impl<'a> Types<'a> {
    pub fn with_capacity(names: usize) -> Types<'a> {
        let capacity = names + WELL_KNOWN.len();
        let (names, name_numbers) = (Vec::with_capacity(capacity), HashMap::with_capacity(capacity));
        let mut types = Types { names, name_numbers, unions: Vec::new(), joins: HashMap::new() };
        for name in WELL_KNOWN {
            types.intern(name);
        }
        types
    }

    fn intern(&mut self, name: &'a [u8]) -> Ty {
        let number = *self.name_numbers.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() as u32 - 1
        });
        Ty::new(Kind::Class, number)
    }

    /// The type with a name such as `java/lang/Object` or `[I`.
    pub fn named(&mut self, name: &'a [u8]) -> Ty {
        if name.starts_with(b"[") { self.described(name) } else { self.intern(name) }
    }

    /// The type of a field descriptor; `Top` for `V`.
    #[inline]
    pub fn described(&mut self, field: &'a [u8]) -> Ty {
        let dimensions = descriptor::dimensions(field).min(u16::MAX.into());
        let element = match field[dimensions..] {
            [b'L', ref name @ .., b';'] => self.intern(name),
            [letter] if dimensions == 0 => Ty::of(Type::of_descriptor(letter)),
            [letter] => Ty::new(Kind::Primitives, letter.into()),
            _ => return Ty::TOP,
        };
        Ty(element.0 + dimensions as u64 * Ty::DIMENSION)
    }

    /// The name of a class, or of an array's innermost class.
    pub fn name(&self, class: Ty) -> &'a [u8] {
        self.names[class.number() as usize]
    }

    /// The members of a union, or else the type itself.
    #[inline]
    pub fn members<'s>(&'s self, ty: &'s Ty) -> &'s [Ty] {
        if ty.is(Kind::Union) { &self.unions[ty.number() as usize] } else { std::slice::from_ref(ty) }
    }

    /// The least type that covers both. It is `known` itself whenever that covers `incoming`.
    #[inline]
    pub fn join(&mut self, known: Ty, incoming: Ty) -> Ty {
        if known == incoming {
            known
        } else if !known.is_initialized() || !incoming.is_initialized() {
            Ty::TOP
        } else if incoming == Ty::NULL || known == Ty::OBJECT {
            known
        } else if known == Ty::NULL || incoming == Ty::OBJECT {
            incoming
        } else {
            self.unite(known, incoming)
        }
    }

    fn unite(&mut self, known: Ty, incoming: Ty) -> Ty {
        if let Some(&joined) = self.joins.get(&(known, incoming)) {
            return joined;
        }
        let mut members = [self.members(&known), self.members(&incoming)].concat();
        members.sort();
        members.dedup();
        let same = [known, incoming].into_iter().find(|ty| self.members(ty).len() == members.len());
        let joined = same.unwrap_or_else(|| {
            self.unions.push(members.into());
            Ty::new(Kind::Union, self.unions.len() as u32 - 1)
        });
        self.joins.insert((known, incoming), joined);
        joined
    }

    /// Whether the type is null, or all its members pass the test.
    #[inline]
    pub fn is_null_or(&self, ty: Ty, test: impl Fn(Ty) -> bool) -> bool {
        ty == Ty::NULL || self.members(&ty).iter().all(|&member| test(member))
    }

    /// What is loaded from an array of references, or `None` if the type is no such array.
    #[inline]
    pub fn reference_component(&mut self, array: Ty) -> Option<Ty> {
        if !array.is(Kind::Union) {
            return if array == Ty::NULL { Some(array) } else { array.reference_component() };
        }
        let components: Option<Vec<Ty>> = self.members(&array).iter().map(|it| it.reference_component()).collect();
        Some(components?.into_iter().fold(Ty::NULL, |known, component| self.join(known, component)))
    }

    /// The type as HotSpot's messages write it.
    pub fn describe(&self, ty: Ty) -> String {
        const SIMPLE: [&str; 9] = [
            "top",
            "integer",
            "float",
            "long",
            "double",
            "returnAddress",
            "uninitializedThis",
            "uninitialized",
            "null",
        ];
        let brackets = "[".repeat(ty.dimensions() as usize);
        if ty.is(Kind::Union) {
            self.members(&ty).iter().map(|&member| self.describe(member)).collect::<Vec<_>>().join(" or ")
        } else if ty.is(Kind::Primitives) {
            format!("'{brackets}{}'", char::from(ty.number() as u8))
        } else if ty.is(Kind::Class) {
            let name = mutf8::to_string(self.name(ty));
            if brackets.is_empty() { format!("'{name}'") } else { format!("'{brackets}L{name};'") }
        } else {
            SIMPLE[usize::from(ty.0 as u8)].to_owned()
        }
    }
}
