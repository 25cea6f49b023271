//! A suspended continuation's frames, kept in two plain arrays so that the collector need know nothing of frames.
//!
//! The `long[]` has a header, the stack words from the innermost stub's up to the outermost frame pointer, and then
//! two `u32` to a word: for each reference, which stack word it belongs in. The `Object[]` has the references.

use dexel_abi::Ref;
use dexel_abi::frame::{SAVED_ARGUMENTS, SAVED_FLOAT};
use dexel_bytecode::Type;
use smallvec::SmallVec;

use super::unmounted::Suspension;
use crate::execution::stack::{Frame, FrameKind};
use crate::linking::arrays;
use crate::{Activation, Class, Handle, Java, Thread, class, field, jit, vm};

const CHUNK: &str = "jdk/internal/vm/StackChunk";

/// Where the outermost frame pointer was.
const OLD_END: usize = 0;
/// The count of stack words, and above it that of references.
const COUNTS: usize = 1;
/// The address of a `Suspension`, or zero after a plain yield.
const SUSPENSION: usize = 2;
/// Nonzero if the innermost stub is a service's.
const IN_SERVICE: usize = 3;
const HEADER: usize = 4;
/// In place of a stack word, for a reference that only keeps a class loaded.
const NOWHERE: u32 = u32::MAX;

/// A `StackChunk`, or null for a continuation that has never been suspended.
#[derive(Clone, Copy)]
pub(super) struct Frozen(Handle);

/// The stack words, ready to be put at some address.
struct Image {
    words: Vec<u64>,
    /// The index of the innermost stub's frame pointer.
    stub: usize,
    is_in_service: bool,
}

fn words_below_frame_pointer(is_service: bool) -> usize {
    (if is_service { SAVED_FLOAT } else { SAVED_ARGUMENTS }).unsigned_abs() / 8
}

/// The frames inside `entry`.
fn frames_inside(thread: &Thread, entry: Frame) -> impl Iterator<Item = Frame> {
    thread.frames().take_while(move |frame| frame.fp != entry.fp)
}

impl Frozen {
    pub fn of(thread: &Thread, continuation: Handle) -> Frozen {
        Frozen(continuation.get_ref(thread, field!("jdk/internal/vm/Continuation", "tail")))
    }

    fn words(self, thread: &Thread) -> Handle {
        self.0.get_ref(thread, field!(CHUNK, "vmWords"))
    }

    fn references(self, thread: &Thread) -> Handle {
        self.0.get_ref(thread, field!(CHUNK, "vmReferences"))
    }

    /// The JDK takes a chunk to be empty when `sp` equals `bottom`, which stays zero.
    fn set_filled(self, is_filled: bool) {
        self.0.set(field!(CHUNK, "sp"), i32::from(is_filled));
    }

    fn reserve(self, thread: &Thread, offset: u32, array_class: &Class, length: usize) -> Java<()> {
        if self.0.get_ref(thread, offset).non_null().is_none_or(|array| array.length() < length) {
            self.0.set_ref(thread, offset, thread.new_array(array_class, length as i32)?);
        }
        Ok(())
    }

    /// Copies the frames inside `entry`. The caller must leave them before the next safepoint.
    pub fn freeze(thread: &Thread, continuation: Handle, entry: Frame, why: Option<&Suspension>) -> Java<()> {
        let stub = Frame::innermost(thread.header.last_frame.get());
        let is_service = matches!(stub.kind(), FrameKind::Service);
        let stack = stub.fp - 8 * words_below_frame_pointer(is_service)..entry.callee_fp;
        let mut slots = SmallVec::<[(u32, Ref); 64]>::new();
        for frame in frames_inside(thread, entry) {
            frame.visit_references(false, &mut |slot| match std::ptr::from_mut(slot) as usize {
                _ if slot.is_null() => {}
                address if stack.contains(&address) => slots.push((((address - stack.start) / 8) as u32, Ref::NULL)),
                _ => slots.push((NOWHERE, *slot)),
            });
        }

        let mut chunk = Frozen::of(thread, continuation);
        if chunk.0.is_null() {
            chunk = Frozen(class!(CHUNK).allocate(thread)?);
        }
        let count = stack.len() / 8;
        let objects = class!("java/lang/Object").get(thread)?.array_class(thread)?;
        chunk.reserve(
            thread,
            field!(CHUNK, "vmWords"),
            arrays::primitive_array(Type::Long),
            HEADER + count + slots.len().div_ceil(2),
        )?;
        chunk.reserve(thread, field!(CHUNK, "vmReferences"), objects, slots.len())?;
        continuation.set_ref(thread, field!("jdk/internal/vm/Continuation", "tail"), chunk.0);

        frames_inside(thread, entry).for_each(jit::frame_leaves_stack);
        // SAFETY: the range is the part of this thread's stack that holds those frames.
        let live = unsafe { std::slice::from_raw_parts(stack.start as *const i64, count) };
        chunk.words(thread).with_elements(|words: &mut [i64]| {
            words[OLD_END] = stack.end as i64;
            words[COUNTS] = (slots.len() << 32 | count) as i64;
            words[SUSPENSION] = why.map_or(0, |why| std::ptr::from_ref(why) as i64);
            words[IN_SERVICE] = is_service.into();
            words[HEADER..][..count].copy_from_slice(live);
            for (word, pair) in words[HEADER + count..].iter_mut().zip(slots.chunks(2)) {
                *word = i64::from(pair[0].0) | i64::from(pair.get(1).map_or(0, |slot| slot.0)) << 32;
            }
        });
        let references = chunk.references(thread);
        for (index, &(place, mirror)) in slots.iter().enumerate() {
            let reference = if place == NOWHERE { mirror } else { Ref(live[place as usize] as u32) };
            references.set_element(thread, index, Handle::of_slot(&reference));
        }
        chunk.set_filled(true);
        Ok(())
    }

    /// What the continuation waits for, if the runtime suspended it.
    pub fn suspension<'a>(self, thread: &Thread) -> Option<&'a Suspension> {
        let address = self.words(thread).with_elements(|words: &mut [i64]| words[SUSPENSION]);
        // SAFETY: a suspension stays allocated until it lets its continuation go on.
        unsafe { (address as *const Suspension).as_ref() }
    }

    /// The words as they must be to end at the address that `end_of` gives. There is a spare frame link after them.
    fn image(self, thread: &Thread, mut words: Vec<u64>, end_of: impl FnOnce(&[u64]) -> usize) -> Image {
        let references = self.references(thread);
        self.words(thread).with_elements(|stored: &mut [i64]| {
            let (count, reference_count) = (stored[COUNTS] as u32 as usize, (stored[COUNTS] >> 32) as usize);
            words.clear();
            words.extend(stored[HEADER..][..count].iter().map(|&word| word as u64).chain([0, 0]));
            references.with_elements(|references: &mut [i32]| {
                for (index, &reference) in references[..reference_count].iter().enumerate() {
                    let place = (stored[HEADER + count + index / 2] >> (32 * (index % 2))) as u32;
                    if let Some(word) = words.get_mut(place as usize) {
                        *word = (reference as u32).into();
                    }
                }
            });
            let is_in_service = stored[IN_SERVICE] != 0;
            let (stub, old_end, end) =
                (words_below_frame_pointer(is_in_service), stored[OLD_END] as u64, end_of(&words[..count]));
            let mut link = stub;
            while link < count {
                let below_end = old_end - words[link];
                words[link] = end as u64 - below_end;
                link = count - below_end as usize / 8;
            }
            Image { words, stub, is_in_service }
        })
    }

    /// Makes the current call into the runtime end by putting the frames where `place` is.
    pub fn thaw(self, thread: &Thread, place: Frame) -> Java<()> {
        if !thread.has_stack_for(8 * self.words(thread).length()) {
            return thread.throw_stack_overflow();
        }
        // The compiler's fix-ups need frames that can be walked, so those are made in the buffer and then moved.
        let mut image = self.image(thread, thread.resume_image.take(), |words| words.as_ptr_range().end as usize);
        image.frames().for_each(jit::frame_returns_to_stack);
        let count = image.words.len() - 2;
        let start = place.fp - 8 * count;
        let links: SmallVec<[usize; 32]> =
            image.frames().map(|frame| (frame.fp - image.words.as_ptr() as usize) / 8).collect();
        for pair in links.windows(2) {
            image.words[pair[0]] = (start + 8 * pair[1]) as u64;
        }

        let references = self.references(thread);
        (0..references.length()).for_each(|index| references.set_element(thread, index, Handle::NULL));
        self.set_filled(false);
        let (resume, stubs) = (&thread.header.resume, &vm().stubs);
        resume.sp.set(start);
        resume.fp.set(start + 8 * image.stub);
        resume.image.set(image.words.as_ptr() as usize);
        resume.image_words.set(count);
        resume.pc.set(if image.is_in_service { stubs.leave_service } else { stubs.enter_again });
        if !image.is_in_service && thread.resumed.get().is_none() {
            thread.resumed.set(Some(false));
        }
        thread.resume_image.replace(image.words);
        Ok(())
    }

    pub fn activations(self, thread: &Thread) -> Vec<Activation> {
        if self.0.is_null() || self.0.get::<i32>(field!(CHUNK, "sp")) == 0 {
            return Vec::new();
        }
        let image = self.image(thread, Vec::new(), |words| words.as_ptr_range().end as usize);
        let mut all = Activation::all_in(image.frames());
        all.retain(|frame| !frame.method.name.is("doYield"));
        all
    }
}

impl Image {
    /// Only for an image that was made for its own address.
    fn frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let (start, end) =
            (self.words.as_ptr() as usize, self.words[..self.words.len() - 2].as_ptr_range().end as usize);
        std::iter::successors(Some(Frame::innermost(start + 8 * self.stub)), move |frame| {
            (frame.fp != end).then(|| frame.caller())
        })
    }
}
