//! `StackWalker`. Frames are read a batch at a time, as Java code asks for them.

use dexel_vm::linking::dynamic::member_method;
use dexel_vm::{
    Activation, Args, Class, Error, Handle, Hints, Java, Method, Thread, Value, class, field, method, version,
};

use super::{NonNull, Table, invoke, natives, stack_trace};

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const FRAME: &str = "java/lang/StackFrameInfo";
const CLASS_FRAME: &str = "java/lang/ClassFrameInfo";
const RESOLVED: &str = "java/lang/invoke/ResolvedMethodName";
const CLASSES_ONLY: i32 = 0x2;
const GET_CALLER_CLASS: i32 = 0x4;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;

/// What is left of a walk. The frames stay where they are while the native method that began it runs.
type Frames = Box<dyn Iterator<Item = Activation>>;

pub(super) const NATIVES: Table = natives! {
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes" => |_| true;
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk" => |t, this: Handle, mode: i32, skip: i32, args: Args| walk(t, this, mode, skip, args)?;
        "setContinuation" => |t, _: Handle, anchor: i64, _: Handle, parent: Handle| *listed(anchor) = Box::new(t.suspended_activations(parent).into_iter());
        "fetchStackFrames" => |t, _: Handle, mode: i32, anchor: i64, args: Args| {
            let (start, end) = fill_batch(t, listed(anchor), mode, args)?;
            if has_class_frames() { end - start } else { end }
        };
    }
    "java/lang/StackFrameInfo" {
        "expandStackFrameInfo" => |t, this: Handle| {
            let method = method_of(t, this)?;
            this.set_ref(t, field!(FRAME, "name"), t.intern_mutf8(method.name.bytes())?);
            if this.get_raw(field!(FRAME, "type")).is_null() {
                this.set_ref(t, field!(FRAME, "type"), t.new_string_mutf8(method.descriptor.bytes())?);
            }
        };
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElement" => |t, (NonNull(element)): NonNull, (NonNull(frame)): NonNull|
            stack_trace::describe(t, element, method_of(t, frame)?, frame.get::<i32>(field!(FRAME, "bci")) as u32)?;
    }
};

/// Whether frames are `ClassFrameInfo`s, and batches are counted rather than bounded.
fn has_class_frames() -> bool {
    version::feature() >= 22
}

fn walk(thread: &Thread, walker: Handle, mode: i32, skip: i32, args: Args) -> Java<Value> {
    let base = class!(WALKER).get(thread)?;
    let is_machinery = move |class: &'static Class| class.is_subtype_of(base) || class.name.is("java/lang/StackWalker");
    let all: Frames = match version::feature() {
        ..19 => Box::new(Activation::each_in(thread.frames())),
        _ if args.object(4).is_null() => Box::new(Activation::each_in(thread.frames_in_scope(args.object(3)))),
        _ => Box::new(thread.suspended_activations(args.object(4)).into_iter()),
    };
    let all = all.skip_while(move |frame| is_machinery(frame.method.class()));
    let mut frames: Frames = Box::new(all.skip(skip as usize));
    let (start, end) = fill_batch(thread, &mut frames, mode, args)?;
    let batch = if has_class_frames() { end - start } else { args.word(last_argument(args) - 2) as i32 };
    let anchor = &raw mut frames as i64;
    let arguments = [walker.into(), anchor.into(), skip.into(), batch.into(), start.into(), end.into()];
    method!(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;").call(thread, &arguments)
}

fn listed<'a>(anchor: i64) -> &'a mut Frames {
    // SAFETY: the anchor is the address of the frames in the `walk` that is still running below this call.
    unsafe { &mut *(anchor as *mut Frames) }
}

fn last_argument(args: Args) -> usize {
    args.method().header.argument_count as usize - 1
}

/// Both natives end with a size, the first index to fill, and the buffer. Gives the range that was filled.
fn fill_batch(thread: &Thread, frames: &mut Frames, mode: i32, args: Args) -> Java<(i32, i32)> {
    let last = last_argument(args);
    let (size, start, buffer) = (args.word(last - 2) as usize, args.word(last - 1) as usize, args.object(last));
    let limit = buffer.length().min(if has_class_frames() { size } else { start + size });
    let shows_hidden = mode & SHOW_HIDDEN_FRAMES != 0 && mode & GET_CALLER_CLASS == 0;
    let visible = frames.filter(|frame| shows_hidden || !frame.is_hidden());
    let mut end = start;
    for (index, frame) in (start..limit).zip(visible) {
        if mode & GET_CALLER_CLASS != 0 && index == start && frame.method.hints().contains(Hints::CALLER_SENSITIVE) {
            let message = format!("StackWalker::getCallerClass called from @CallerSensitive '{}' method", frame.method);
            return thread.throw(Error::UnsupportedOperation, message);
        }
        thread.scope(|| fill_frame(thread, buffer, index, frame, mode))?;
        end = index + 1;
    }
    Ok((start as i32, end as i32))
}

fn fill_frame(thread: &Thread, buffer: Handle, index: usize, frame: Activation, mode: i32) -> Java<()> {
    let (info, mirror) = (buffer.element(thread, index), frame.method.class().mirror());
    match (has_class_frames(), mode & CLASSES_ONLY != 0) {
        (false, true) => buffer.set_element(thread, index, mirror),
        (false, false) => {
            invoke::set_method(thread, info.get_ref(thread, field!(FRAME, "memberName")), frame.method, None)
        }
        (true, classes_only) => {
            let flags = field!(CLASS_FRAME, "flags");
            info.set(flags, info.get::<i32>(flags) | invoke::method_flags(frame.method));
            let holder = if classes_only { mirror } else { resolved_method(thread, frame.method)? };
            info.set_ref(thread, field!(CLASS_FRAME, "classOrMemberName"), holder);
        }
    }
    if mode & CLASSES_ONLY == 0 {
        info.set(field!(FRAME, "bci"), frame.offset() as i32);
    }
    Ok(())
}

fn resolved_method(thread: &Thread, method: &Method) -> Java<Handle> {
    let resolved = class!(RESOLVED).allocate(thread)?;
    resolved.set(field!(RESOLVED, "vmTarget"), method.id() as i32);
    resolved.set_ref(thread, field!(RESOLVED, "vmholder"), method.class().mirror());
    Ok(resolved)
}

fn method_of(thread: &Thread, frame: Handle) -> Java<&'static Method> {
    let method = if has_class_frames() {
        let resolved = frame.get_ref(thread, field!(CLASS_FRAME, "classOrMemberName"));
        class!(RESOLVED)
            .has_instance(resolved)
            .then(|| Method::from_id(resolved.get::<i32>(field!(RESOLVED, "vmTarget")) as u32))
    } else {
        member_method(frame.get_ref(thread, field!(FRAME, "memberName")))
    };
    method.map_or_else(|| thread.throw(Error::Internal, "the stack frame has no method"), Ok)
}
