//! What is known of one value.

use dexel_bytecode::Type;

use crate::{ClassId, Environment, NO_CLASS};

/// A range for an integer, and a class for a reference. A reference counts as 0 if null and 1 if not, so that
/// nullness is a range too.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Fact {
    pub low: i64,
    pub high: i64,
    /// No interface.
    pub class: ClassId,
    pub exact: bool,
}

impl Fact {
    pub const NULL: Fact = Fact::range(0, 0);
    pub const NON_NULL: Fact = Fact::range(1, 1);
    /// No array is longer, which leaves room to add a little to an index.
    pub const LENGTH: Fact = Fact::range(0, i32::MAX as i64 - 2);

    pub const fn range(low: i64, high: i64) -> Fact {
        Fact { low, high, class: NO_CLASS, exact: false }
    }

    /// What is true of every value of the type.
    pub const fn of(ty: Type) -> Fact {
        match ty {
            Type::Int => Fact::range(i32::MIN as i64, i32::MAX as i64),
            Type::Ref => Fact::range(0, 1),
            // Unsafe and JNI can store any byte in a boolean.
            Type::Boolean => Fact::range(0, 255),
            Type::Byte => Fact::range(-128, 127),
            Type::Char => Fact::range(0, 65535),
            Type::Short => Fact::range(-32768, 32767),
            _ => Fact::range(i64::MIN, i64::MAX),
        }
    }

    /// The range, unless it overflows the type.
    pub fn within(ty: Type, low: i128, high: i128) -> Fact {
        let all = Fact::of(ty);
        if low >= all.low.into() && high <= all.high.into() { Fact::range(low as i64, high as i64) } else { all }
    }

    pub const fn instance(class: ClassId, exact: bool) -> Fact {
        Fact { low: 1, high: 1, class, exact: exact && class != NO_CLASS }
    }

    /// A value of the type which, if it is a reference, is null or an instance of `class`.
    pub fn declared(ty: Type, class: ClassId, environment: &dyn Environment) -> Fact {
        let exact = class != NO_CLASS && environment.class_info(class).is_final;
        Fact { class, exact, ..Fact::of(ty) }
    }

    pub fn is_null(self) -> bool {
        self.high == 0
    }

    pub fn is_non_null(self) -> bool {
        self.low == 1
    }

    pub fn fits(self, other: Fact) -> bool {
        self.low >= other.low && self.high <= other.high
    }

    /// Both hold. If they contradict each other the code is unreachable, and any answer will do.
    pub fn and(self, other: Fact, environment: &dyn Environment) -> Fact {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        let (low, high) = if low <= high { (low, high) } else { (other.low, other.high) };
        let keep = other.class == NO_CLASS
            || self.exact
            || (self.class != NO_CLASS && !other.exact && environment.is_subclass(self.class, other.class));
        Fact { low, high, ..if keep { self } else { other } }
    }

    /// One of the two holds.
    pub fn or(self, other: Fact, environment: &dyn Environment) -> Fact {
        let (class, exact) = if self.class == other.class {
            (self.class, self.exact && other.exact)
        } else if self.is_null() {
            (other.class, other.exact)
        } else if other.is_null() {
            (self.class, self.exact)
        } else if self.class == NO_CLASS || other.class == NO_CLASS {
            (NO_CLASS, false)
        } else if environment.is_subclass(self.class, other.class) {
            (other.class, false)
        } else if environment.is_subclass(other.class, self.class) {
            (self.class, false)
        } else {
            (NO_CLASS, false)
        };
        Fact { low: self.low.min(other.low), high: self.high.max(other.high), class, exact }
    }
}
