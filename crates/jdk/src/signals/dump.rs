//! The thread dump.

use dexel_vm::metadata::symbol::text_of;
use dexel_vm::threads::safepoint::stop_the_world;
use dexel_vm::threads::thread::all_threads;
use dexel_vm::{Activation, Thread, field};

/// A frame as a stack trace shows it. Touches no object.
pub fn describe_frame(frame: &Activation) -> String {
    let (method, class) = (frame.method, frame.method.class());
    let place = match (class.source_file().map(text_of), method.line_at(frame.offset())) {
        (_, -2) => "Native Method".to_owned(),
        (None, _) => "Unknown Source".to_owned(),
        (Some(file), ..0) => file.into_owned(),
        (Some(file), line) => format!("{file}:{line}"),
    };
    format!("{}.{}({place})", class.external_name(), method.name)
}

pub(super) fn print_threads(thread: &Thread) {
    stop_the_world(|| {
        for other in all_threads() {
            let Some(object) = thread.handle(other.header.carrier.get()).non_null() else { continue };
            println!("\n\"{}\"", object.get_ref(thread, field!("java/lang/Thread", "name")).to_text());
            other.activations().iter().for_each(|frame| println!("\tat {}", describe_frame(frame)));
        }
    });
}
