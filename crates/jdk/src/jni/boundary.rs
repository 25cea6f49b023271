//! Crossing from C into the VM: turns a plain Rust function into one that C code can call with a `JNIEnv*`.
//!
//! The function runs in the running state, in its own scope of handles and with no exception pending. One that was
//! pending comes back afterwards, unless the function throws. Pointers are taken to be what JNI says they are.

use std::ffi::{CStr, c_char};
use std::mem::{ManuallyDrop, offset_of};

use dexel_abi::Ref;
use dexel_vm::{Class, Field, Handle, Java, Method, Thread, Type, Value, Weak};

use super::sysv::forward_variadic;

/// A `JNIEnv*`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(pub usize);

impl Env {
    pub fn of(thread: &Thread) -> Env {
        Env(thread.jni_functions.as_ptr() as usize)
    }

    #[inline]
    pub fn thread(self) -> &'static Thread {
        // SAFETY: C code only has what `of` gave it, and a thread's record is never freed.
        unsafe { &*((self.0 - offset_of!(Thread, jni_functions)) as *const Thread) }
    }

    /// Runs `work` in the running state, and leaves a pending exception as it is.
    #[inline]
    pub fn run<R: Answer>(self, work: impl FnOnce(&'static Thread) -> Java<R>) -> R::Raw {
        let thread = self.thread();
        thread.leave_safe_state();
        let kept = thread.scope(|| work(thread).map(R::keep));
        let raw = kept.map_or(R::FAILED, |kept| R::encode(kept, thread));
        thread.enter_safe_state();
        raw
    }

    #[inline]
    pub fn enter<R: Answer>(self, work: impl FnOnce(&'static Thread) -> Java<R>) -> R::Raw {
        self.run(|thread| {
            let earlier = if thread.has_exception() { thread.take_exception() } else { None };
            let result = work(thread);
            if let Some(earlier) = earlier.filter(|_| !thread.has_exception()) {
                let _ = thread.throw_object::<()>(earlier);
            }
            result
        })
    }
}

/// A `jobject` of any kind.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Reference(pub usize);

impl Reference {
    pub const WEAK: usize = 1;
    pub const GLOBAL: usize = 2;

    pub fn is_weak(self) -> bool {
        self.0 & Reference::WEAK != 0
    }

    pub fn is_global(self) -> bool {
        self.0 & Reference::GLOBAL != 0
    }

    pub fn slot(self) -> usize {
        self.0 & !(Reference::WEAK | Reference::GLOBAL)
    }

    /// The object as it is now, without keeping it alive.
    pub fn peek(self) -> Ref {
        // SAFETY: without its tag, a valid reference is null or the address of a slot.
        unsafe { Handle::from_word(self.slot()) }.raw()
    }

    #[inline]
    pub fn handle(self, thread: &Thread) -> Handle {
        // SAFETY: the tag says which kind of slot this is, and the weak one stays its owner's.
        unsafe {
            match self.is_weak() {
                true => ManuallyDrop::new(Weak::from_word(self.slot())).get(thread),
                false => Handle::from_word(self.slot()),
            }
        }
    }
}

/// The value in the low bits of a C register or `jvalue`.
#[inline]
pub fn value_of(thread: &Thread, ty: Type, bits: u64) -> Value {
    match ty {
        Type::Ref => Reference(bits as usize).handle(thread).into(),
        _ => primitive_of(ty, bits),
    }
}

#[inline]
pub fn primitive_of(ty: Type, bits: u64) -> Value {
    match ty {
        Type::Boolean => (bits as u8 != 0).into(),
        Type::Byte => (bits as i8).into(),
        Type::Char => (bits as u16).into(),
        Type::Short => (bits as i16).into(),
        Type::Long | Type::Double => Value::Bits(bits),
        _ => (bits as i32).into(),
    }
}

#[inline]
pub fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

/// Stores through a pointer that C code passed for an answer, unless it is null.
pub fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: see the module's contract.
        unsafe { place.write(value) }
    }
}

/// A buffer that C code passed.
pub fn buffer<'a, T>(start: *mut T, length: usize) -> &'a mut [T] {
    // SAFETY: see the module's contract.
    if length == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, length) } }
}

/// A C string, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get<'a>(self) -> Option<&'a CStr> {
        // SAFETY: see the module's contract.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// Empty for null.
    pub fn bytes<'a>(self) -> &'a [u8] {
        self.get().map_or(&[], CStr::to_bytes)
    }
}

pub trait Argument {
    type Raw;
    fn decode(thread: &Thread, raw: Self::Raw) -> Self;
}

pub trait Answer {
    type Raw;
    /// The form that outlasts the function's handles.
    type Kept;
    /// What C code gets when the function throws.
    const FAILED: Self::Raw;
    fn keep(self) -> Self::Kept;
    fn encode(kept: Self::Kept, thread: &Thread) -> Self::Raw;
}

macro_rules! arguments {
    ($($ty:ty = $raw:ty: |$thread:pat_param, $value:ident| $decoded:expr;)*) => {
        $(impl Argument for $ty {
            type Raw = $raw;

            #[inline]
            fn decode($thread: &Thread, $value: $raw) -> $ty {
                $decoded
            }
        })*
    };
}

arguments! {
    Handle = Reference: |thread, reference| reference.handle(thread);
    &'static Class = Reference: |thread, reference| reference.handle(thread).mirrored();
    &'static Method = usize: |_, id| Method::from_id(id as u32);
    &'static Field = usize: |_, id| Field::from_id(id as u32);
    Text = Text: |_, text| text;
    Reference = Reference: |_, reference| reference;
}

impl<T> Argument for *mut T {
    type Raw = *mut T;

    fn decode(_: &Thread, pointer: *mut T) -> *mut T {
        pointer
    }
}

macro_rules! answers {
    ($($ty:ty = $raw:ty, $failed:expr, |$value:pat_param| $encoded:expr;)*) => {
        $(impl Answer for $ty {
            type Raw = $raw;
            type Kept = $raw;
            const FAILED: $raw = $failed;

            #[inline]
            fn keep(self) -> $raw {
                let $value = self;
                $encoded
            }

            #[inline]
            fn encode(raw: $raw, _: &Thread) -> $raw {
                raw
            }
        })*
    };
}

/// The answer of a function that gives `JNI_OK`, or `JNI_ERR` when it throws.
pub struct Done;

answers! {
    () = u8, 0, |()| 0;
    bool = u8, 0, |value| value.into();
    usize = usize, 0, |address| address;
    Done = i32, jni_sys::JNI_ERR, |Done| jni_sys::JNI_OK;
    &'static Method = usize, 0, |method| method.id() as usize;
    &'static Field = usize, 0, |field| field.id() as usize;
}

/// An object goes to C code as a new local reference.
impl Answer for Handle {
    type Raw = Reference;
    type Kept = Ref;
    const FAILED: Reference = Reference(0);

    #[inline]
    fn keep(self) -> Ref {
        self.raw()
    }

    #[inline]
    fn encode(object: Ref, thread: &Thread) -> Reference {
        Reference(thread.local_reference(object).to_word())
    }
}

/// A type that a Java method can return to C code.
pub trait Returned: Answer + 'static {
    fn of(value: Value) -> Self;
}

impl Returned for () {
    fn of(_: Value) {}
}

impl Returned for Handle {
    fn of(value: Value) -> Handle {
        value.object()
    }
}

macro_rules! numbers {
    ($($ty:ty: $of:expr;)*) => {
        arguments! { $($ty = $ty: |_, number| number;)* }
        answers! { $($ty = $ty, 0 as $ty, |number| number;)* }
        $(impl Returned for $ty {
            #[inline]
            fn of(value: Value) -> $ty {
                $of(value) as $ty
            }
        })*
    };
}

numbers! {
    u8: Value::int;
    i8: Value::int;
    u16: Value::int;
    i16: Value::int;
    i32: Value::int;
    i64: Value::long;
    f32: Value::float;
    f64: Value::double;
}

/// A function item whose first parameter is the thread. `Shape` only tells the implementations apart.
pub trait Function<Shape>: Copy {
    /// The address of its C form.
    fn entry(self) -> usize;
    /// The address of a C form that ends in `...` where the function takes a `*mut VaList`.
    fn variadic_entry(self) -> usize;
}

macro_rules! functions {
    ($($count:literal: ($($value:ident: $ty:ident),*);)*) => {
        $(const _: () = {
            extern "C" fn shim<F, R, $($ty: Argument),*>(env: Env, $($value: $ty::Raw),*) -> R::Raw
            where
                F: Fn(&Thread, $($ty),*) -> Java<R>,
                R: Answer,
            {
                const { assert!(size_of::<F>() == 0) };
                // SAFETY: the type has no bytes, and `entry` was given a value of it.
                let function: F = unsafe { std::mem::zeroed() };
                env.enter(|thread| function(thread, $($ty::decode(thread, $value)),*))
            }

            #[unsafe(naked)]
            extern "C" fn variadic_shim<F: Fn(&Thread, $($ty),*) -> Java<R>, R: Answer, $($ty: Argument),*>() {
                forward_variadic!($count, shim::<F, R, $($ty),*>)
            }

            impl<F, R, $($ty: Argument),*> Function<(R, $($ty),*)> for F
            where
                F: Copy + Fn(&Thread, $($ty),*) -> Java<R>,
                R: Answer,
            {
                fn entry(self) -> usize {
                    shim::<F, R, $($ty),*> as *const () as usize
                }

                fn variadic_entry(self) -> usize {
                    variadic_shim::<F, R, $($ty),*> as *const () as usize
                }
            }
        };)*
    };
}

functions! {
    0: ();
    1: (a: A);
    2: (a: A, b: B);
    3: (a: A, b: B, c: C);
    4: (a: A, b: B, c: C, d: D);
}
