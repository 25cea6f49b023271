//! A Java value of any type, for calls and reflection.

use dexel_abi::Ref;
use dexel_bytecode::Type;

use crate::{Handle, Thread};

#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// A primitive as the calling convention passes it: see [`dexel_abi::calls`].
    Bits(u64),
    Object(Handle),
}

impl Value {
    pub const VOID: Value = Value::Bits(0);
    pub const NULL: Value = Value::Object(Handle::NULL);

    #[inline]
    pub fn of_word(thread: &Thread, ty: Type, word: u64) -> Value {
        if ty == Type::Ref { Value::Object(thread.handle(Ref(word as u32))) } else { Value::Bits(word) }
    }

    /// The argument word. For an object it is stale after the next safepoint.
    #[inline]
    pub fn word(self) -> u64 {
        match self {
            Value::Bits(bits) => bits,
            Value::Object(handle) => handle.raw().0.into(),
        }
    }

    #[inline]
    pub fn object(self) -> Handle {
        match self {
            Value::Object(handle) => handle,
            Value::Bits(_) => Handle::NULL,
        }
    }

    pub fn int(self) -> i32 {
        self.word() as i32
    }

    pub fn long(self) -> i64 {
        self.word() as i64
    }

    pub fn boolean(self) -> bool {
        self.word() as u8 != 0
    }

    pub fn float(self) -> f32 {
        f32::from_bits(self.word() as u32)
    }

    pub fn double(self) -> f64 {
        f64::from_bits(self.word())
    }
}

macro_rules! values {
    ($($ty:ty: |$value:pat_param| $result:expr;)*) => {
        $(impl From<$ty> for Value {
            #[inline]
            fn from($value: $ty) -> Value {
                $result
            }
        })*
    };
}

values! {
    (): |()| Value::VOID;
    Handle: |handle| Value::Object(handle);
    bool: |value| Value::Bits(value.into());
    u8: |value| Value::Bits(value.into());
    u16: |value| Value::Bits(value.into());
    i8: |value| Value::from(i32::from(value));
    i16: |value| Value::from(i32::from(value));
    i32: |value| Value::Bits((value as u32).into());
    i64: |value| Value::Bits(value as u64);
    f32: |value| Value::Bits(value.to_bits().into());
    f64: |value| Value::Bits(value.to_bits());
}
