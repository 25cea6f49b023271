//! Throwing from Rust.
//!
//! A failing function leaves the exception pending in its thread and returns [`Thrown`].

use std::sync::atomic::{AtomicBool, Ordering};

use dexel_abi::Ref;
use parking_lot::Mutex;

use crate::{Class, Global, Handle, KnownClass, Symbol, Thread, field, method, os, vm};

/// An exception is pending.
#[derive(Clone, Copy, Debug)]
pub struct Thrown;

pub type Java<T> = Result<T, Thrown>;

macro_rules! errors {
    ($($variant:ident = $class:literal,)*) => {
        /// The throwables that the runtime makes.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Error { $($variant),* }

        static CLASSES: [KnownClass; [$($class),*].len()] = [$(KnownClass::new($class)),*];
    };
}

errors! {
    AbstractMethod = "java/lang/AbstractMethodError",
    Arithmetic = "java/lang/ArithmeticException",
    ArrayIndexOutOfBounds = "java/lang/ArrayIndexOutOfBoundsException",
    ArrayStore = "java/lang/ArrayStoreException",
    ClassCast = "java/lang/ClassCastException",
    ClassCircularity = "java/lang/ClassCircularityError",
    ClassFormat = "java/lang/ClassFormatError",
    ClassNotFound = "java/lang/ClassNotFoundException",
    CloneNotSupported = "java/lang/CloneNotSupportedException",
    ExceptionInInitializer = "java/lang/ExceptionInInitializerError",
    IllegalAccess = "java/lang/IllegalAccessError",
    IllegalArgument = "java/lang/IllegalArgumentException",
    IllegalMonitorState = "java/lang/IllegalMonitorStateException",
    IllegalState = "java/lang/IllegalStateException",
    IllegalThreadState = "java/lang/IllegalThreadStateException",
    IncompatibleClassChange = "java/lang/IncompatibleClassChangeError",
    IndexOutOfBounds = "java/lang/IndexOutOfBoundsException",
    Instantiation = "java/lang/InstantiationError",
    InstantiationException = "java/lang/InstantiationException",
    Internal = "java/lang/InternalError",
    Interrupted = "java/lang/InterruptedException",
    Io = "java/io/IOException",
    Linkage = "java/lang/LinkageError",
    NegativeArraySize = "java/lang/NegativeArraySizeException",
    NoClassDefFound = "java/lang/NoClassDefFoundError",
    NoSuchField = "java/lang/NoSuchFieldError",
    NoSuchMethod = "java/lang/NoSuchMethodError",
    NullPointer = "java/lang/NullPointerException",
    OutOfMemory = "java/lang/OutOfMemoryError",
    Security = "java/lang/SecurityException",
    StackOverflow = "java/lang/StackOverflowError",
    StringIndexOutOfBounds = "java/lang/StringIndexOutOfBoundsException",
    UnsatisfiedLink = "java/lang/UnsatisfiedLinkError",
    UnsupportedClassVersion = "java/lang/UnsupportedClassVersionError",
    UnsupportedOperation = "java/lang/UnsupportedOperationException",
    Verify = "java/lang/VerifyError",
}

impl Error {
    pub fn class(self) -> &'static KnownClass {
        &CLASSES[self as usize]
    }
}

/// Errors made at start-up for a full heap. All but the last have room for a stack trace, and are used once.
static OUT_OF_MEMORY: Mutex<Vec<Global>> = Mutex::new(Vec::new());
const OUT_OF_MEMORY_SPARES: usize = 4;
const OUT_OF_MEMORY_FRAMES: usize = 64;

pub(crate) fn prepare_for_full_heap(thread: &Thread) -> Java<()> {
    Error::StackOverflow.class().initialized(thread)?;
    for index in 0..=OUT_OF_MEMORY_SPARES {
        let error = Error::OutOfMemory.class().allocate(thread)?;
        error.set_ref(thread, field!("java/lang/Throwable", "detailMessage"), thread.intern_mutf8(b"Java heap space")?);
        if index > 0 {
            error.reserve_backtrace(thread, OUT_OF_MEMORY_FRAMES)?;
        }
        OUT_OF_MEMORY.lock().push(Global::new(error));
    }
    Ok(())
}

impl Thread {
    #[inline]
    pub fn has_exception(&self) -> bool {
        !self.pending.get().is_null()
    }

    /// The pending exception, or null.
    pub fn exception(&self) -> Handle {
        self.handle(self.pending.get())
    }

    pub fn take_exception(&self) -> Option<Handle> {
        self.handle(self.pending.replace(Ref::NULL)).non_null()
    }

    pub fn throw_object<T>(&self, exception: Handle) -> Java<T> {
        self.pending.set(exception.raw());
        Err(Thrown)
    }

    /// An instance of any throwable class, from its constructor of a message or of nothing.
    pub fn new_throwable(&self, class: &'static Class, message: Option<Handle>) -> Java<Handle> {
        self.take_exception();
        class.initialize(self)?;
        let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
        match class.declared_method(Symbol::intern("<init>"), Symbol::intern(descriptor)) {
            Some(constructor) => constructor.construct(self, message.map(Into::into).as_slice()),
            None => self.throw(Error::NoSuchMethod, format!("{}.<init>{descriptor}", class.external_name())),
        }
    }

    pub fn new_error(&self, error: Error, message: Option<&str>) -> Java<Handle> {
        self.take_exception();
        if crate::image::builder::is_building() {
            // No constructor can run, and the builder only needs to know that something failed.
            return self.throw_object(crate::class!("java/lang/Object").get(self)?.mirror());
        }
        if self.header.carrier.get().is_null() {
            os::fatal(&format!("the JDK failed to start: {error:?}: {}", message.unwrap_or_default()));
        }
        self.new_throwable(error.class().get(self)?, message.map(|text| self.new_string(text)).transpose()?)
    }

    #[cold]
    pub fn throw<T>(&self, error: Error, message: impl AsRef<str>) -> Java<T> {
        self.throw_caused(error, Some(message.as_ref()), None)
    }

    /// Throws with no message.
    #[cold]
    pub fn throw_bare<T>(&self, error: Error) -> Java<T> {
        self.throw_caused(error, None, None)
    }

    #[cold]
    pub fn throw_caused<T>(&self, error: Error, message: Option<&str>, cause: Option<Handle>) -> Java<T> {
        Err(self.raise(self.new_error(error, message), cause))
    }

    /// Throws a new throwable with the class, message and cause of an earlier one.
    #[cold]
    pub(crate) fn throw_like<T>(&self, earlier: Handle) -> Java<T> {
        let message = earlier.get_ref(self, field!("java/lang/Throwable", "detailMessage")).non_null();
        let cause = earlier.get_ref(self, field!("java/lang/Throwable", "cause")).non_null();
        match self.new_throwable(earlier.class(), message) {
            Ok(again) => Err(self.raise(Ok(again), cause.filter(|cause| !cause.is_same(earlier)))),
            Err(_) => self.throw_object(earlier),
        }
    }

    fn raise(&self, exception: Java<Handle>, cause: Option<Handle>) -> Thrown {
        if let Ok(exception) = exception {
            if let Some(cause) = cause {
                exception.set_ref(self, field!("java/lang/Throwable", "cause"), cause);
            }
            self.pending.set(exception.raw());
        }
        Thrown
    }

    #[cold]
    pub fn throw_stack_overflow<T>(&self) -> Java<T> {
        if self.making_error.replace(true) {
            return self.throw_object(Error::StackOverflow.class().allocate(self)?);
        }
        let error =
            self.with_extra_stack(|| method!("java/lang/StackOverflowError", "<init>", "()V").construct(self, &[]));
        self.making_error.set(false);
        self.throw_object(error?)
    }

    /// Throws without allocating.
    #[cold]
    pub fn throw_out_of_memory<T>(&self) -> Java<T> {
        crate::heap_dump::write_for_full_heap();
        static HAS_BEEN_FULL: AtomicBool = AtomicBool::new(false);
        let commands = &vm().options.on_out_of_memory;
        if !commands.is_empty() && !HAS_BEEN_FULL.swap(true, Ordering::Relaxed) {
            println!("#\n# java.lang.OutOfMemoryError: Java heap space");
            self.blocking(|| crate::failure_commands::run(commands));
        }
        if vm().options.exit_on_out_of_memory {
            println!("Terminating due to java.lang.OutOfMemoryError: Java heap space");
            os::exit(3);
        }
        let mut spares = OUT_OF_MEMORY.lock();
        let Some(spare) = spares.last() else { os::fatal("the heap is too small for the JDK to start: raise -Xmx") };
        let error = self.handle(spare.handle().raw());
        if spares.len() > 1 {
            spares.pop();
            error.fill_reserved_backtrace(self);
        }
        self.throw_object(error)
    }
}
