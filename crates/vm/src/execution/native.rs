//! Calling Rust from Java: native methods.

use dexel_abi::Ref;
use dexel_abi::frame::{METHOD, REGISTER_ARGUMENTS, SAVED_ARGUMENTS, STACK_ARGUMENTS};
use dexel_abi::thread::ThreadHeader;
use dexel_classfile::access;

use super::unwind;
use crate::linking::dispatch;
use crate::{Error, Handle, Java, Method, Thread, Value, vm};

/// Runs in the running state, in its own scope of handles.
pub type NativeFn = fn(&Thread, Args) -> Java<Value>;

#[derive(Clone, Copy)]
pub struct Binding {
    pub function: NativeFn,
    /// What [`Args::data`] gives the function.
    pub data: usize,
}

/// The arguments in the frame of a native method, or of one stopped at its entry. The receiver is argument zero.
#[derive(Clone, Copy)]
pub struct Args {
    pub(super) fp: usize,
}

impl Args {
    #[inline]
    pub fn method(self) -> &'static Method {
        // SAFETY: such a frame holds its method here.
        Method::from_id(unsafe { *(self.fp.wrapping_add_signed(METHOD) as *const u32) })
    }

    #[inline]
    pub fn data(self) -> usize {
        self.method().binding.get().map_or(0, |binding| binding.data)
    }

    #[inline]
    pub(super) fn slot(self, index: usize) -> *mut u64 {
        debug_assert!(index < self.method().header.argument_count as usize);
        let address = match index.checked_sub(REGISTER_ARGUMENTS) {
            None => self.fp.wrapping_add_signed(SAVED_ARGUMENTS) + 8 * index,
            Some(rest) => self.fp.wrapping_add_signed(STACK_ARGUMENTS) + 8 * rest,
        };
        address as *mut u64
    }

    /// A primitive argument.
    #[inline]
    pub fn word(self, index: usize) -> u64 {
        // SAFETY: the slot is in the frame.
        unsafe { *self.slot(index) }
    }

    /// An argument that is a reference. The handle lasts until the method returns.
    #[inline]
    pub fn object(self, index: usize) -> Handle {
        // SAFETY: the slot is in the frame, and the collector visits it.
        Handle::of_slot(unsafe { &*self.slot(index).cast::<Ref>() })
    }
}

impl Method {
    /// Makes calls of the method run `binding`.
    pub fn bind(&self, binding: Binding) {
        self.binding.set(Some(self.class().home().changing.put(binding)));
        self.set_entry(vm().stubs.native_entry);
    }

    /// Makes the next call of a native method look for its code again.
    pub fn unbind(&self) {
        self.binding.set(None);
    }

    pub fn binding(&self) -> Option<&'static Binding> {
        self.binding.get()
    }
}

#[cold]
fn find_function(thread: &Thread, method: &'static Method) -> Java<NativeFn> {
    if method.is(access::ABSTRACT) {
        return Ok(dispatch::throw_abstract);
    }
    let binding = (vm().hooks.find_native)(thread, method)?;
    method.bind(binding);
    Ok(binding.function)
}

#[inline]
fn run(thread: &Thread, args: Args) -> Java<Value> {
    let method = args.method();
    let function =
        method.binding.get().map_or_else(|| find_function(thread, method), |binding| Ok(binding.function))?;
    if method.is(access::SYNCHRONIZED) {
        let lock = if method.is_static() { method.class().mirror() } else { args.object(0) };
        return thread.synchronized(lock, || function(thread, args));
    }
    function(thread, args)
}

pub(crate) extern "C" fn call_native(header: &ThreadHeader) -> u64 {
    let thread = Thread::from_header(header);
    thread.scope(|| match run(thread, Args { fp: header.last_frame.get() }) {
        Ok(value) => value.word(),
        Err(_) => unwind::unwind(thread),
    })
}

/// Gives a method its first real entry.
pub(crate) extern "C" fn prepare(method: u32) {
    let method = Method::from_id(method);
    if method.class().loader().is_boot()
        && let Some(function) = (vm().hooks.find_replacement)(method)
    {
        return method.bind(Binding { function, data: 0 });
    }
    match method.decoded_body() {
        Ok(_) => {
            let (from, to) = (vm().stubs.prepare_entry as u64, vm().stubs.interpreter_entry as u64);
            let order = std::sync::atomic::Ordering::SeqCst;
            // The compiler may have installed code meanwhile.
            let _ = method.header.entry.compare_exchange(from, to, order, order);
        }
        Err(problem) => method.bind_failure(Error::Verify, &format!("{problem} in '{method}'")),
    }
}
