//! Heap dumps in the HPROF format that VisualVM, Eclipse MAT and IntelliJ read.
//!
//! An identifier is a reference, so it has four bytes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use dexel_abi::Ref;
use dexel_abi::object::ARRAY_DATA_OFFSET;
use dexel_bytecode::Type;
use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::metadata::loader::LoaderKind;
use crate::objects::handle;
use crate::threads::thread::all_threads;
use crate::{Activation, Class, Field, Handle, Thread, class, field, vm};

const STRING: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1c;
const END: u8 = 0x2c;

const ROOT_GLOBAL: u8 = 0x01;
const ROOT_IN_FRAME: u8 = 0x03;
const ROOT_NATIVE_STACK: u8 = 0x04;
const ROOT_CLASS: u8 = 0x05;
const ROOT_THREAD: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;

/// The stack trace of no frames, where every object is said to have been allocated.
const NO_TRACE: u32 = 1;
const SEGMENT_SIZE: usize = 1 << 20;
/// A segment's length has 32 bits, so a longer array is cut short.
const MOST_ARRAY_BYTES: usize = u32::MAX as usize - 32;

/// Whether a full heap is dumped, and where to. The management bean can change both.
pub static ON_FULL_HEAP: LazyLock<Mutex<(bool, String)>> =
    LazyLock::new(|| Mutex::new((vm().options.dump_on_out_of_memory, vm().options.heap_dump_path.clone())));

struct Dump {
    file: BufWriter<File>,
    /// Records of the heap that wait to be written as one segment.
    segment: Vec<u8>,
    names: HashMap<&'static [u8], u32>,
    /// The serial number of each class that has been declared.
    classes: HashMap<u32, u32>,
    frame_count: u32,
}

/// Collects, and writes every live object to a new file that only the user can read. Is a safepoint.
pub fn write(path: &Path) -> io::Result<()> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    let mut dump = Dump {
        file: BufWriter::new(file),
        segment: Vec::new(),
        names: HashMap::new(),
        classes: HashMap::new(),
        frame_count: 0,
    };
    dump.write_header()?;
    let (mut result, mut has_roots) = (Ok(()), false);
    vm().heap.for_each_object(&mut |object| {
        if !std::mem::replace(&mut has_roots, true) {
            result = dump.add_roots();
        }
        if result.is_ok() {
            result = dump.add_object(Handle::of_slot(&object));
        }
    });
    result?;
    dump.end_segment(0)?;
    dump.record(END, &[], &[])?;
    dump.file.flush()
}

/// What `-XX:+HeapDumpOnOutOfMemoryError` does, the first time only.
pub(crate) fn write_for_full_heap() {
    static IS_WRITTEN: AtomicBool = AtomicBool::new(false);
    let (is_wanted, given) = ON_FULL_HEAP.lock().clone();
    if !is_wanted || IS_WRITTEN.swap(true, Ordering::SeqCst) {
        return;
    }
    let process = std::process::id().to_string();
    let given = given.replace("%p", &process);
    let mut path = std::path::PathBuf::from(&given);
    if given.is_empty() || path.is_dir() {
        path.push(format!("java_pid{process}.hprof"));
    }
    println!("java.lang.OutOfMemoryError: Java heap space\nDumping heap to {} ...", path.display());
    let start = Instant::now();
    match write(&path).and_then(|()| path.metadata()) {
        Ok(file) => {
            println!("Heap dump file created [{} bytes in {:.3} secs]", file.len(), start.elapsed().as_secs_f64())
        }
        Err(error) => println!("Unable to create {}: {error}", path.display()),
    }
}

fn type_code(ty: Type) -> u8 {
    match ty {
        Type::Boolean => 4,
        Type::Char => 5,
        Type::Float => 6,
        Type::Double => 7,
        Type::Byte => 8,
        Type::Short => 9,
        Type::Int => 10,
        Type::Long => 11,
        _ => 2,
    }
}

fn id_of(class: Option<&Class>) -> u32 {
    class.map_or(0, |class| class.mirror().raw().0)
}

/// The hidden fields that hold references are shown too, since they keep objects alive.
fn shown_fields(class: &Class, are_static: bool) -> impl Iterator<Item = &'static Field> + Clone + use<> {
    let is_shown =
        move |field: &&Field| field.is_static() == are_static && (!field.is_injected() || field.ty == Type::Ref);
    class.fields().iter().filter(is_shown)
}

/// Appends `count` values from an object, each with its bytes reversed into the file's order.
fn put_values(out: &mut Vec<u8>, object: Handle, offset: usize, ty: Type, count: usize) {
    let (start, size) = (out.len(), 1 << ty.size_shift());
    // SAFETY: the callers name a field or elements of the object, and the world is stopped.
    out.extend_from_slice(unsafe {
        std::slice::from_raw_parts((object.address(0) + offset) as *const u8, count * size)
    });
    out[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
}

impl Dump {
    fn write_header(&mut self) -> io::Result<()> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let id_size = size_of::<Ref>() as u32;
        self.file.write_all(&[&b"JAVA PROFILE 1.0.2\0"[..], &id_size.to_be_bytes(), &now.to_be_bytes()].concat())?;
        self.record(TRACE, &[NO_TRACE, 0, 0], &[])
    }

    fn begin_record(&mut self, tag: u8, length: usize) -> io::Result<()> {
        self.file.write_all(&[tag, 0, 0, 0, 0])?;
        self.file.write_all(&(length as u32).to_be_bytes())
    }

    fn record(&mut self, tag: u8, words: &[u32], bytes: &[u8]) -> io::Result<()> {
        self.begin_record(tag, size_of_val(words) + bytes.len())?;
        words.iter().try_for_each(|word| self.file.write_all(&word.to_be_bytes()))?;
        self.file.write_all(bytes)
    }

    /// Writes the waiting records as a segment, which `more` bytes from the caller will complete.
    fn end_segment(&mut self, more: usize) -> io::Result<()> {
        if !self.segment.is_empty() {
            self.begin_record(SEGMENT, self.segment.len() + more)?;
        }
        self.flush_segment()
    }

    fn flush_segment(&mut self) -> io::Result<()> {
        self.file.write_all(&self.segment)?;
        self.segment.clear();
        Ok(())
    }

    fn put(&mut self, tag: u8, words: &[u32]) {
        self.segment.push(tag);
        self.segment.extend(words.iter().flat_map(|word| word.to_be_bytes()));
    }

    fn name(&mut self, text: &'static [u8]) -> io::Result<u32> {
        let next = self.names.len() as u32 + 1;
        let id = *self.names.entry(text).or_insert(next);
        if id == next {
            self.record(STRING, &[id], text)?;
        }
        Ok(id)
    }

    fn add_roots(&mut self) -> io::Result<()> {
        // Readers expect every class before the first object.
        let all =
            crate::Loader::all().into_iter().filter(|loader| !loader.is_dead()).flat_map(|loader| loader.all_classes());
        let is_real = |class: &&'static Class| {
            !class.is_primitive() && class.mirror().non_null().is_some_and(|mirror| mirror.mirrored() == *class)
        };
        let classes: Vec<&'static Class> = all.filter(is_real).collect();
        for (serial, class) in (1..).zip(&classes) {
            let name = self.name(class.name.bytes())?;
            self.classes.insert(id_of(Some(class)), serial);
            self.record(LOAD_CLASS, &[serial, id_of(Some(class)), NO_TRACE, name], &[])?;
        }
        for (serial, thread) in (1..).zip(all_threads()) {
            self.add_thread(thread, serial)?;
        }
        classes.into_iter().try_for_each(|class| self.add_class(class))?;
        handle::STRONG.lock().visit(&mut |object| self.put(ROOT_GLOBAL, &[object.0, 0]));
        Ok(())
    }

    fn add_thread(&mut self, thread: &Thread, serial: u32) -> io::Result<()> {
        let object = thread.header.carrier.get();
        if object.is_null() {
            return Ok(());
        }
        self.put(ROOT_THREAD, &[object.0, serial, NO_TRACE + serial]);
        thread.visit_own_roots(&mut |root| {
            if !root.is_null() {
                self.put(ROOT_NATIVE_STACK, &[root.0, serial]);
            }
        });
        let mut trace = Vec::new();
        for frame in thread.frames() {
            let depth = trace.len() as u32;
            for activation in Activation::all_in([frame].into_iter()) {
                trace.push(self.add_frame(activation)?);
            }
            frame.visit_references(true, &mut |root| {
                if !root.is_null() {
                    self.put(ROOT_IN_FRAME, &[root.0, serial, depth]);
                }
            });
        }
        self.record(TRACE, &[&[NO_TRACE + serial, serial, trace.len() as u32], &trace[..]].concat(), &[])
    }

    fn add_frame(&mut self, activation: Activation) -> io::Result<u32> {
        const NATIVE_LINE: i32 = -3;
        let (method, class) = (activation.method, activation.method.class());
        let (name, descriptor) = (self.name(method.name.bytes())?, self.name(method.descriptor.bytes())?);
        let file = self.name(class.source_file().unwrap_or(b"Unknown Source"))?;
        let line = activation.position.map_or(NATIVE_LINE, |_| method.line_at(activation.offset()));
        let serial = self.classes.get(&id_of(Some(class))).copied().unwrap_or(0);
        self.frame_count += 1;
        self.record(FRAME, &[self.frame_count, name, descriptor, file, serial, line as u32], &[])?;
        Ok(self.frame_count)
    }

    fn add_class(&mut self, class: &'static Class) -> io::Result<()> {
        const MIRROR: &str = "java/lang/Class";
        let mirror = class.mirror();
        if class.home().kind != LoaderKind::Custom {
            self.put(ROOT_CLASS, &[mirror.raw().0]);
        }
        let object = class!("java/lang/Object").if_loaded().filter(|_| class.is_interface());
        let held = [field!(MIRROR, "classLoader"), field!(MIRROR, "signers"), field!(MIRROR, "protectionDomain")];
        let [loader, signers, domain] = held.map(|offset| mirror.get_raw(offset).0);
        let (parent, size) = (id_of(class.superclass().or(object)), class.header.shape.size);
        self.put(CLASS, &[mirror.raw().0, NO_TRACE, parent, loader, signers, domain, 0, 0, size]);
        self.segment.extend(0u16.to_be_bytes());
        // The format has no place for the fields of a `Class` object, so its references pass for static fields.
        let own =
            shown_fields(mirror.class(), false).filter(|it| it.ty == Type::Ref && !mirror.get_raw(it.offset).is_null());
        let statics: Vec<_> = shown_fields(class, true).chain(own).take(u16::MAX.into()).collect();
        for (fields, has_values) in [(statics, true), (shown_fields(class, false).collect(), false)] {
            self.segment.extend((fields.len() as u16).to_be_bytes());
            for field in fields {
                let name = self.name(field.name.bytes())?;
                self.segment.extend(name.to_be_bytes().into_iter().chain([type_code(field.ty)]));
                put_values(&mut self.segment, mirror, field.offset as usize, field.ty, has_values.into());
            }
        }
        Ok(())
    }

    fn add_object(&mut self, object: Handle) -> io::Result<()> {
        if self.segment.len() >= SEGMENT_SIZE {
            self.end_segment(0)?;
        }
        let (id, class) = (object.raw().0, object.class());
        if let Some(element) = class.component() {
            return self.add_array(object, element.ty);
        }
        if !self.classes.contains_key(&id) {
            let fields = || class.ancestry().flat_map(|class| shown_fields(class, false));
            let size = fields().map(|field| 1 << field.ty.size_shift()).sum();
            self.put(INSTANCE, &[id, NO_TRACE, id_of(Some(class)), size]);
            fields().for_each(|field| put_values(&mut self.segment, object, field.offset as usize, field.ty, 1));
        }
        Ok(())
    }

    fn add_array(&mut self, array: Handle, ty: Type) -> io::Result<()> {
        let (id, shift) = (array.raw().0, ty.size_shift());
        let length = array.length().min(MOST_ARRAY_BYTES >> shift);
        let is_large = length << shift > SEGMENT_SIZE;
        if is_large {
            self.end_segment(0)?;
        }
        if ty == Type::Ref {
            self.put(OBJECT_ARRAY, &[id, NO_TRACE, length as u32, id_of(Some(array.class()))]);
        } else {
            self.put(PRIMITIVE_ARRAY, &[id, NO_TRACE, length as u32]);
            self.segment.push(type_code(ty));
        }
        if is_large {
            self.end_segment(length << shift)?;
        }
        let step = SEGMENT_SIZE >> shift;
        for first in (0..length).step_by(step) {
            put_values(&mut self.segment, array, ARRAY_DATA_OFFSET + (first << shift), ty, step.min(length - first));
            if is_large {
                self.flush_segment()?;
            }
        }
        Ok(())
    }
}
