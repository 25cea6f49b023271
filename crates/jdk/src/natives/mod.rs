//! The class library's native methods that only speak to the VM, bound straight to Rust.
//!
//! The JDK's C code for these would just forward to a `JVM_*` function, at the cost of two changes of thread state.
//! All other natives are found in the JDK's libraries through JNI.

mod arrays;
mod classes;
mod constant_pool;
mod continuations;
mod invoke;
pub(crate) mod loaders;
pub(crate) mod memory;
mod module_image;
mod objects;
mod security;
pub(crate) mod stack_trace;
mod stack_walker;
pub(crate) mod system;
pub(crate) mod threads;

use dexel_vm::{Args, Binding, Class, Error, Handle, Java, Method, NativeFn, Thread};

/// For each class, its methods by name. A name may go on with the start of a descriptor, to pick an overload.
pub(crate) type Table = &'static [(Names, &'static [(Names, NativeFn)])];
type Names = &'static [&'static str];

/// Builds a [`Table`]. Each body takes the thread and the leading arguments, the receiver first, and may use `?`.
macro_rules! natives {
    ($($($class:literal)|+ {
        $($($name:literal)|+ => |$thread:tt $(, $argument:tt: $ty:ty)*| $body:expr;)*
    })*) => {
        &[$((&[$($class),+], &[$((&[$($name),+], |thread, args| {
            let mut _reader = $crate::natives::Reader::new(thread, args);
            #[allow(unused_parens, reason = "a pattern needs them to be one token tree")]
            let ($thread, $($argument,)*) = (thread, $(_reader.next::<$ty>()?,)*);
            Ok(($body).into())
        }),)*]),)*]
    };
}
pub(crate) use natives;

const TABLES: &[Table] = &[
    objects::NATIVES,
    memory::NATIVES,
    classes::NATIVES,
    threads::NATIVES,
    system::NATIVES,
    loaders::NATIVES,
    invoke::NATIVES,
    arrays::NATIVES,
    stack_trace::NATIVES,
    stack_walker::NATIVES,
    security::NATIVES,
    constant_pool::NATIVES,
    continuations::NATIVES,
    module_image::NATIVES,
    crate::agents::NATIVES,
    crate::dalvik::CLASS_PATH_NATIVES,
    crate::dalvik::LOADER_NATIVES,
    crate::dalvik::RUNTIME_NATIVES,
    crate::foreign::NATIVES,
    crate::management::commands::NATIVES,
    crate::management::perf_data::NATIVES,
    crate::management::FLAG_NATIVES,
    crate::management::MEMORY_NATIVES,
    crate::management::RUNTIME_NATIVES,
    crate::management::THREAD_NATIVES,
];

/// Methods that have code, but that only the VM can do right.
const REPLACEMENTS: &[Table] = &[module_image::REPLACEMENTS, objects::REPLACEMENTS, crate::dalvik::REPLACEMENTS];

fn find(tables: &[Table], method: &Method, name: &[u8]) -> Option<NativeFn> {
    let descriptor = method.descriptor.bytes();
    let is_key = |key: &&str| key.as_bytes().strip_prefix(name).is_some_and(|rest| descriptor.starts_with(rest));
    let classes =
        tables.iter().copied().flatten().filter(|(names, _)| names.iter().any(|name| method.class().name.is(name)));
    classes.flat_map(|(_, methods)| *methods).find(|(keys, _)| keys.iter().any(is_key)).map(|(_, function)| *function)
}

pub(crate) fn find_native(thread: &Thread, method: &'static Method) -> Java<Binding> {
    match method
        .class()
        .loader()
        .is_boot()
        .then(|| crate::jni::names_of(method).find_map(|name| find(TABLES, method, name)))
        .flatten()
    {
        Some(function) => Ok(Binding { function, data: 0 }),
        None if invoke::is_signature_polymorphic(method) => {
            Ok(Binding { function: invoke::refuse_reflective_call, data: 0 })
        }
        None => crate::jni::find_native(thread, method),
    }
}

pub(crate) fn find_replacement(method: &Method) -> Option<NativeFn> {
    find(REPLACEMENTS, method, method.name.bytes())
}

/// An argument that is not null: reading a null one throws `NullPointerException`.
#[derive(Clone, Copy)]
pub(crate) struct NonNull(pub Handle);

/// A type that a native method's argument can be read as.
pub(crate) trait Argument: Sized {
    fn read(thread: &Thread, args: Args, index: usize) -> Java<Self>;
}

macro_rules! arguments {
    ($($ty:ty: |$thread:tt, $args:ident, $index:tt| $read:expr;)*) => {
        $(impl Argument for $ty {
            #[inline]
            fn read($thread: &Thread, $args: Args, $index: usize) -> Java<Self> {
                Ok($read)
            }
        })*
    };
}

arguments! {
    bool: |_, args, index| args.word(index) as u8 != 0;
    i32: |_, args, index| args.word(index) as i32;
    i64: |_, args, index| args.word(index) as i64;
    f64: |_, args, index| f64::from_bits(args.word(index));
    Handle: |_, args, index| args.object(index);
    NonNull: |thread, args, index| NonNull(required(thread, args.object(index))?);
    &'static Class: |thread, args, index| required(thread, args.object(index))?.mirrored();
    // All the arguments, for a body that reads the rest itself.
    Args: |_, args, _| args;
}

#[inline]
pub(crate) fn required(thread: &Thread, object: Handle) -> Java<Handle> {
    object.non_null().map_or_else(|| thread.throw_bare(Error::NullPointer), Ok)
}

pub(crate) struct Reader<'a> {
    thread: &'a Thread,
    args: Args,
    index: usize,
}

impl Reader<'_> {
    #[inline]
    pub fn new(thread: &Thread, args: Args) -> Reader<'_> {
        Reader { thread, args, index: 0 }
    }

    #[inline]
    pub fn next<T: Argument>(&mut self) -> Java<T> {
        self.index += 1;
        T::read(self.thread, self.args, self.index - 1)
    }
}
