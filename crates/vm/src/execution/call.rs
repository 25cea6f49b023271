//! Calling Java from Rust.

use dexel_abi::calls::CallJava;
use smallvec::SmallVec;

use crate::{Error, Handle, Java, Method, Thread, Thrown, Value, vm};

impl Method {
    /// Calls exactly this method, whose class must be initialized. The arguments must fit its descriptor.
    pub fn call(&self, thread: &Thread, arguments: &[Value]) -> Java<Value> {
        debug_assert!(!thread.has_exception() && thread.is_running());
        assert_eq!(arguments.len(), self.header.argument_count as usize, "arguments for {self}");
        let words: SmallVec<[u64; 8]> = arguments.iter().map(|value| value.word()).collect();
        // SAFETY: the stub has this type, and nothing between reading the words and the call is a safepoint.
        let word = unsafe {
            let call_java = std::mem::transmute::<usize, CallJava>(vm().stubs.call_java);
            call_java(&thread.header, self.id(), words.as_ptr(), words.len())
        };
        if thread.has_exception() { Err(Thrown) } else { Ok(Value::of_word(thread, self.return_type, word)) }
    }

    /// Calls the method that the first argument's class selects.
    pub fn call_virtual(&'static self, thread: &Thread, arguments: &[Value]) -> Java<Value> {
        match arguments[0].object().non_null() {
            Some(receiver) => receiver.class().select(self).call(thread, arguments),
            None => thread.throw_bare(Error::NullPointer),
        }
    }

    /// Makes an instance with this constructor.
    pub fn construct(&self, thread: &Thread, arguments: &[Value]) -> Java<Handle> {
        let object = thread.new_instance(self.class())?;
        let all: SmallVec<[Value; 8]> = [object.into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call(thread, &all).map(|_| object)
    }
}
