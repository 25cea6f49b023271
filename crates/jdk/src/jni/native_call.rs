//! Calling the C function of a native method.

use dexel_vm::{Args, Binding, Java, Method, Thread, Thrown, Type, Value};

use super::boundary::{Env, is_float, value_of};
use super::sysv::{self, GENERAL_ARGUMENTS, Placer};

/// Where one method's arguments go.
struct Shape {
    function: usize,
    word_count: usize,
    /// For each argument, its index in the call's words and whether it is a reference.
    places: Box<[(u16, bool)]>,
}

pub fn binding(method: &Method, function: usize) -> Binding {
    let mut placer = Placer::default();
    // The environment, and a static method's class.
    for _ in 0..=usize::from(method.is_static()) {
        placer.place(false);
    }
    let places = method.argument_types().map(|ty| (placer.place(is_float(ty)) as u16, ty == Type::Ref)).collect();
    let shape = Box::new(Shape { function, word_count: placer.word_count(), places });
    Binding { function: call, data: Box::into_raw(shape) as usize }
}

fn call(thread: &Thread, args: Args) -> Java<Value> {
    let method = args.method();
    // SAFETY: this function is only bound together with a shape, which is never freed.
    let Some(shape) = (unsafe { (args.data() as *const Shape).as_ref() }) else {
        return super::link::throw_unsatisfied(thread, method);
    };
    let mut words = sysv::zeroed_words(shape.word_count);
    let words = words.as_mut_slice();
    words[0] = Env::of(thread).0 as u64;
    words[1] = method.class().mirror().to_word() as u64;
    for (index, &(place, is_reference)) in shape.places.iter().enumerate() {
        words[usize::from(place)] = if is_reference { args.object(index).to_word() as u64 } else { args.word(index) };
    }
    let frames = thread.jni_frames.borrow().len();
    // SAFETY: the words follow the method's descriptor, as the function must.
    thread.blocking(|| unsafe { sysv::call(shape.function, words.as_mut_ptr(), shape.word_count) });
    thread.jni_frames.borrow_mut().truncate(frames);
    if thread.has_exception() {
        return Err(Thrown);
    }
    let ty = method.return_type;
    Ok(value_of(thread, ty, words[if is_float(ty) { GENERAL_ARGUMENTS } else { 0 }]))
}
