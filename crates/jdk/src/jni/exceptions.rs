//! C code throwing and catching.

use dexel_vm::{Class, Handle, Java, Thread, field, method};

use super::boundary::{Done, Env, Reference, Text};

pub fn throw(thread: &Thread, exception: Handle) -> Java<Done> {
    thread.throw_object(exception).or(Ok(Done))
}

pub fn throw_new(thread: &Thread, class: &'static Class, message: Text) -> Java<Done> {
    let message = message.get().map(|text| thread.new_string_mutf8(text.to_bytes())).transpose()?;
    throw(thread, thread.new_throwable(class, message)?)
}

pub extern "C" fn occurred(env: Env) -> Reference {
    if check(env) { env.run(|thread| Ok(thread.exception())) } else { Reference(0) }
}

/// Needs no change of state: a pause may move the exception, but never makes it null.
pub extern "C" fn check(env: Env) -> bool {
    env.thread().has_exception()
}

pub extern "C" fn clear(env: Env) {
    env.run(|thread| Ok(thread.take_exception().is_some()));
}

pub extern "C" fn describe(env: Env) {
    env.run(|thread| {
        if let Some(exception) = thread.take_exception() {
            let name = thread.object().get_ref(thread, field!("java/lang/Thread", "name")).to_text();
            eprint!("Exception in thread \"{name}\" ");
            let _ = method!("java/lang/Throwable", "printStackTrace", "()V").call_virtual(thread, &[exception.into()]);
            thread.take_exception();
        }
        Ok(())
    });
}

pub fn fatal_error(thread: &Thread, message: Text) -> Java<()> {
    println!("FATAL ERROR in native method: {}", String::from_utf8_lossy(message.bytes()));
    thread.activations().iter().for_each(|frame| println!("\tat {}", crate::management::describe_frame(frame)));
    std::process::abort()
}
