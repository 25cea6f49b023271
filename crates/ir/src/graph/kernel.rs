//! The body of a vector loop: one iteration's work, done for several iterations at once.

use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::{Binary, Cond, Unary};

/// A vector, numbered from zero in the order of the steps that make them.
pub type Lanes = u8;
/// An index among the node's inputs.
pub type Input = u8;

/// The inputs of its node are the number of iterations (a multiple of `lanes`, perhaps zero), then the array and first
/// index of each stream, then scalars. All accesses are within bounds. A float scalar comes as its bits.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Kernel {
    /// As many as 32 bytes hold of the widest type.
    pub lanes: u32,
    /// Each stream's element type.
    pub streams: SmallVec<[Type; 4]>,
    /// With the type of each lane: the scalar's own, or a narrow one if the whole loop has only that.
    pub steps: SmallVec<[(Step, Type); 16]>,
    /// How the node's result is gathered, and the input that it starts from.
    pub reduction: Option<(Binary, Input)>,
}

impl Kernel {
    pub const BYTES: u32 = 32;
    pub const MOST_STREAMS: usize = 6;
    pub const MOST_VECTORS: usize = 13;
}

/// Integers have `Add`, `Sub`, `And`, `Or` and `Xor`; `Short` and `Int` have `Mul`; `Int` has all three shifts, `Min`
/// and `Max`; `Long` has `Shl` and `Ushr`. Floats have the four operations, `And` and `Xor`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Step {
    /// The scalar in every lane.
    Broadcast(Input),
    /// An `Int` that starts at the input, and gains this much in each iteration.
    Ramp(Input, i32),
    /// From the stream of this number.
    Load(u8),
    /// Makes no vector. A narrow element's value is already zero-extended.
    Store(u8, Lanes),
    /// `Sqrt`, `ZeroExtend`, `Abs` of `Int`, or `Convert` from the given type, to none that is narrower but `Float`.
    Unary(Unary, Type, Lanes),
    /// A shift's count has the type of its value, and is within range.
    Binary(Binary, Lanes, Lanes),
    /// The product of two `Long` that fit an `Int`.
    WideningMul(Lanes, Lanes),
    /// All ones where two `Int` are `Eq` or `Gt`.
    Compare(Cond, Lanes, Lanes),
    /// `(mask, where set, where clear)`, on `Int`.
    Blend(Lanes, Lanes, Lanes),
    /// Makes no vector, but gathers one into the result.
    Reduce(Lanes),
}

impl Step {
    pub fn makes_vector(self) -> bool {
        !matches!(self, Step::Store(..) | Step::Reduce(_))
    }
}
