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
    let is_plain =
        !is_float(method.return_type) && shape.places.iter().all(|place| usize::from(place.0) < GENERAL_ARGUMENTS);
    Binding { function: if is_plain { call::<true> } else { call::<false> }, data: Box::into_raw(shape) as usize }
}

/// A plain function takes and gives only general registers.
fn call<const IS_PLAIN: bool>(thread: &Thread, args: Args) -> Java<Value> {
    let method = args.method();
    // SAFETY: this function is only bound together with a shape, which is never freed.
    let Some(shape) = (unsafe { (args.data() as *const Shape).as_ref() }) else {
        return super::link::throw_unsatisfied(thread, method);
    };
    let fill = |words: &mut [u64]| {
        words[0] = Env::of(thread).0 as u64;
        words[1] = method.class().mirror().to_word() as u64;
        for (index, &(place, is_reference)) in shape.places.iter().enumerate() {
            words[usize::from(place)] =
                if is_reference { args.object(index).to_word() as u64 } else { args.word(index) };
        }
    };
    let (ty, frames) = (method.return_type, thread.jni_frames.borrow().len());
    let result = if IS_PLAIN {
        let mut words = [0; GENERAL_ARGUMENTS];
        fill(&mut words);
        // SAFETY: the words follow the method's descriptor, as the function must.
        thread.blocking(|| unsafe { sysv::call_plain(shape.function, words) })
    } else {
        let mut words = sysv::zeroed_words(shape.word_count);
        fill(&mut words);
        // SAFETY: as above.
        thread.blocking(|| unsafe { sysv::call(shape.function, words.as_mut_ptr(), words.len()) });
        words[if is_float(ty) { GENERAL_ARGUMENTS } else { 0 }]
    };
    thread.jni_frames.borrow_mut().truncate(frames);
    if thread.has_exception() { Err(Thrown) } else { Ok(value_of(thread, ty, result)) }
}
