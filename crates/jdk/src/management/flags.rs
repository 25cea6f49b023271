//! The options that `HotSpotDiagnosticMXBean` shows: those that mean the same here.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dexel_vm::heap_dump::ON_FULL_HEAP;
use dexel_vm::{Handle, Java, Thread, Type, class, field, method, vm};

use crate::natives::{NonNull, Table, natives};

const ORIGIN: &str = "com/sun/management/VMOption$Origin";

enum Setting {
    Switch(bool),
    Number(i64),
    Text(String),
}

/// The options that can be set, and whether each has been.
static WRITABLE: [(&str, AtomicBool); 2] =
    [("HeapDumpOnOutOfMemoryError", AtomicBool::new(false)), ("HeapDumpPath", AtomicBool::new(false))];

pub(crate) const NATIVES: Table = natives! {
    "com/sun/management/internal/Flag" {
        "initialize" => |_| ();
        "getInternalFlagCount" => |_| all().len() as i32;
        "getAllFlagNames" => |t|
            t.new_array_of(class!("java/lang/String").get(t)?, all().into_iter().map(|(name, _)| t.new_string(name)))?;
        "getFlags" => |t, names: Handle, (NonNull(out)): NonNull| fill(t, names, out)?;
        // The JDK calls these only for a writable option of that type.
        "setBooleanValue" => |_, _: Handle, is_on: bool| {
            ON_FULL_HEAP.lock().0 = is_on;
            WRITABLE[0].1.store(true, Relaxed)
        };
        "setStringValue" => |_, _: Handle, (NonNull(path)): NonNull| {
            ON_FULL_HEAP.lock().1 = path.to_text();
            WRITABLE[1].1.store(true, Relaxed)
        };
    }
};

fn all() -> Vec<(&'static str, Setting)> {
    use Setting::*;
    let options = &vm().options;
    let direct_memory = options.property("sun.nio.MaxDirectMemorySize").and_then(|size| size.parse().ok());
    let (dumps_heap, dump_path) = ON_FULL_HEAP.lock().clone();
    vec![
        ("ActiveProcessorCount", Number(options.active_processor_count.map_or(-1, |count| count as i64))),
        ("CompactStrings", Switch(true)),
        ("DisableExplicitGC", Switch(options.heap.disable_explicit)),
        ("ExitOnOutOfMemoryError", Switch(options.exit_on_out_of_memory)),
        ("ExplicitGCInvokesConcurrent", Switch(options.heap.explicit_is_concurrent)),
        ("HeapDumpOnOutOfMemoryError", Switch(dumps_heap)),
        ("HeapDumpPath", Text(dump_path)),
        ("InitialHeapSize", Number(options.heap.initial_size.unwrap_or(0) as i64)),
        // The mode in which a virtual thread can give up its carrier while it holds a monitor.
        ("LockingMode", Number(2)),
        ("MaxDirectMemorySize", Number(direct_memory.unwrap_or(0))),
        ("MaxHeapSize", Number(vm().heap.statistics().maximum as i64)),
        ("MaxJavaStackTraceDepth", Number(options.max_stack_trace_depth as i64)),
        ("ObjectAlignmentInBytes", Number(8)),
        ("OnError", Text(options.on_crash.trim_end_matches(';').to_owned())),
        ("OnOutOfMemoryError", Text(options.on_out_of_memory.trim_end_matches(';').to_owned())),
        ("ShowCodeDetailsInExceptionMessages", Switch(options.helpful_null_pointer_messages)),
        ("ThreadStackSize", Number(options.stack_size as i64 >> 10)),
        ("TieredCompilation", Switch(options.jit.tiered)),
        ("TieredStopAtLevel", Number(options.jit.stop_at_level.into())),
        ("UseCompactObjectHeaders", Switch(true)),
        ("UseCompressedClassPointers", Switch(true)),
        ("UseCompressedOops", Switch(true)),
        ("UseContainerSupport", Switch(true)),
        ("UseG1GC", Switch(false)),
        ("UseParallelGC", Switch(false)),
        ("UseSerialGC", Switch(false)),
        ("UseShenandoahGC", Switch(false)),
        ("UseZGC", Switch(false)),
    ]
}

pub(super) fn as_command_line() -> String {
    let flag = |(name, setting)| match setting {
        Setting::Switch(is_on) => format!("-XX:{}{name}", if is_on { '+' } else { '-' }),
        Setting::Number(number) => format!("-XX:{name}={number}"),
        Setting::Text(text) => format!("-XX:{name}={text}"),
    };
    all().into_iter().map(flag).collect::<Vec<_>>().join(" ")
}

/// In HotSpot's layout, from which launch scripts read the size of the heap.
pub(crate) fn print_flags() {
    println!("[Global flags]");
    for (name, setting) in all() {
        let (ty, value) = match setting {
            Setting::Switch(is_on) => ("bool", is_on.to_string()),
            Setting::Number(number) => ("intx", number.to_string()),
            Setting::Text(text) => ("ccstr", text),
        };
        let origin = if is_given(name) { "command line" } else { "default" };
        println!("{ty:>9} {name:<40} = {value:<41} {{product}} {{{origin}}}");
    }
}

fn is_given(name: &str) -> bool {
    vm().options.vm_arguments.iter().any(|argument| argument.starts_with("-XX:") && argument.contains(name))
}

/// Fills `out` with the flags that are named, or with all if `names` is null, and gives their count.
fn fill(thread: &Thread, names: Handle, out: Handle) -> Java<i32> {
    let wanted: Vec<String> = names.elements(thread).map(Handle::to_text).collect();
    let mut flags = all();
    flags.retain(|(name, _)| names.is_null() || wanted.iter().any(|one| one == name));
    flags.truncate(out.length());
    for (index, (name, setting)) in flags.iter().enumerate() {
        out.set_element(thread, index, new_flag(thread, name, setting)?);
    }
    Ok(flags.len() as i32)
}

fn new_flag(thread: &Thread, name: &str, setting: &Setting) -> Java<Handle> {
    let value = match *setting {
        Setting::Switch(is_on) => thread.boxed(Type::Boolean, is_on.into()),
        Setting::Number(number) => thread.boxed(Type::Long, number.into()),
        Setting::Text(ref text) => thread.new_string(text),
    }?;
    let origins = class!(ORIGIN).initialized(thread)?.mirror();
    let was_set = WRITABLE.iter().find(|row| row.0 == name).map(|row| row.1.load(Relaxed));
    let origin = origins.get_ref(
        thread,
        match was_set {
            Some(true) => field!(ORIGIN, "MANAGEMENT"),
            _ if is_given(name) => field!(ORIGIN, "VM_CREATION"),
            _ => field!(ORIGIN, "DEFAULT"),
        },
    );
    let constructor = method!(
        "com/sun/management/internal/Flag",
        "<init>",
        "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V"
    );
    constructor.construct(
        thread,
        &[thread.new_string(name)?.into(), value.into(), was_set.is_some().into(), true.into(), origin.into()],
    )
}
