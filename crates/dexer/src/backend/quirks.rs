//! Faults of old devices that the back end must steer around, and what newer ones allow.

/// Each is true if some device at or above the minimum API level has it.
#[derive(Clone, Copy)]
pub struct Quirks {
    /// `not-int` and `not-long` are miscompiled.
    pub faulty_not: bool,
    /// `cmp-long` must not write into one of its operands.
    pub faulty_long_compare: bool,
    /// A switch never finds the key `i32::MAX`.
    pub faulty_highest_key: bool,
    /// An array access on the null constant does not verify.
    pub needs_typed_null: bool,
    pub lacks_filled_string_array: bool,
    /// The register of `this` must hold it to the end.
    pub reads_this_late: bool,
    /// A narrow constant must be loaded, never moved.
    pub faulty_constant_move: bool,
    /// No constant may be loaded between a floating-point comparison and its branch.
    pub fuses_float_compare: bool,
    pub faulty_short_multiply: bool,
    /// `long-to-int` must not write into its operand.
    pub faulty_truncation: bool,
    /// A handler must not go straight to a loop header.
    pub faulty_handler_into_loop: bool,
    /// A long result must not partly overlap an operand.
    pub faulty_long_overlap: bool,
    /// The compiler hangs on a branch target that multiplies longs and then adds the product.
    pub faulty_multiply_add: bool,
    pub lacks_filled_object_array: bool,
    /// `aget-wide` must not write into the array's register.
    pub faulty_wide_load: bool,
    /// A new `String` must reach its constructor in the same register.
    pub faulty_string_move: bool,
    /// The verifier misreads a move directly before `instance-of`.
    pub faulty_move_before_type_test: bool,
    /// Each type of exception needs a `move-exception` of its own.
    pub faulty_shared_catch: bool,
    /// Returning an object of a class that the device lacks, as one of its supertypes, fails hard without a cast.
    pub faulty_unresolved_return: bool,
}

impl Quirks {
    pub fn below(api: u32) -> Quirks {
        Quirks {
            needs_typed_null: api < 16,
            faulty_highest_key: api < 19,
            lacks_filled_string_array: api < 19,
            faulty_not: api < 21,
            faulty_long_compare: api < 21,
            reads_this_late: api < 23,
            faulty_constant_move: api < 23,
            fuses_float_compare: api < 23,
            faulty_short_multiply: api < 23,
            faulty_truncation: api < 23,
            faulty_handler_into_loop: api < 23,
            faulty_long_overlap: api < 24,
            faulty_multiply_add: api < 24,
            lacks_filled_object_array: api < 24,
            faulty_wide_load: api < 28,
            faulty_string_move: api < 29,
            faulty_move_before_type_test: api < 29,
            faulty_shared_catch: api < 29,
            faulty_unresolved_return: api < 33,
        }
    }
}
