//! The options that `HotSpotDiagnosticMXBean` shows: those that mean the same here. None can be changed.

use dexel_vm::{Handle, Java, Thread, Type, class, field, method, vm};

use crate::natives::{NonNull, Table, natives};

const ORIGIN: &str = "com/sun/management/VMOption$Origin";

#[derive(Clone, Copy)]
enum Setting {
    Switch(bool),
    Number(i64),
}

pub(crate) const NATIVES: Table = natives! {
    "com/sun/management/internal/Flag" {
        "initialize" => |_| ();
        "getInternalFlagCount" => |_| all().len() as i32;
        "getAllFlagNames" => |t|
            t.new_array_of(class!("java/lang/String").get(t)?, all().into_iter().map(|(name, _)| t.new_string(name)))?;
        "getFlags" => |t, names: Handle, (NonNull(out)): NonNull| fill(t, names, out)?;
    }
};

fn all() -> Vec<(&'static str, Setting)> {
    use Setting::*;
    let options = &vm().options;
    let direct_memory = options.property("sun.nio.MaxDirectMemorySize").and_then(|size| size.parse().ok());
    vec![
        ("ActiveProcessorCount", Number(options.active_processor_count.map_or(-1, |count| count as i64))),
        ("CompactStrings", Switch(true)),
        ("DisableExplicitGC", Switch(options.heap.disable_explicit)),
        ("ExitOnOutOfMemoryError", Switch(options.exit_on_out_of_memory)),
        ("ExplicitGCInvokesConcurrent", Switch(options.heap.explicit_is_concurrent)),
        ("HeapDumpOnOutOfMemoryError", Switch(options.dump_on_out_of_memory)),
        ("InitialHeapSize", Number(options.heap.initial_size.unwrap_or(0) as i64)),
        ("MaxDirectMemorySize", Number(direct_memory.unwrap_or(0))),
        ("MaxHeapSize", Number(vm().heap.statistics().maximum as i64)),
        ("MaxJavaStackTraceDepth", Number(options.max_stack_trace_depth as i64)),
        ("ObjectAlignmentInBytes", Number(8)),
        ("ShowCodeDetailsInExceptionMessages", Switch(options.helpful_null_pointer_messages)),
        ("ThreadStackSize", Number(options.stack_size as i64 >> 10)),
        ("TieredCompilation", Switch(options.jit.tiered)),
        ("TieredStopAtLevel", Number(options.jit.stop_at_level.into())),
        ("UseCompressedClassPointers", Switch(true)),
        ("UseCompressedOops", Switch(true)),
        ("UseContainerSupport", Switch(true)),
    ]
}

/// Fills `out` with the flags that are named, or with all if `names` is null, and gives their count.
fn fill(thread: &Thread, names: Handle, out: Handle) -> Java<i32> {
    let wanted: Vec<String> = names.elements(thread).map(Handle::to_text).collect();
    let mut flags = all();
    flags.retain(|(name, _)| names.is_null() || wanted.iter().any(|one| one == name));
    flags.truncate(out.length());
    for (index, &(name, setting)) in flags.iter().enumerate() {
        out.set_element(thread, index, new_flag(thread, name, setting)?);
    }
    Ok(flags.len() as i32)
}

fn new_flag(thread: &Thread, name: &str, setting: Setting) -> Java<Handle> {
    let value = match setting {
        Setting::Switch(is_on) => thread.boxed(Type::Boolean, is_on.into()),
        Setting::Number(number) => thread.boxed(Type::Long, number.into()),
    }?;
    let origins = class!(ORIGIN).initialized(thread)?.mirror();
    let is_given =
        vm().options.vm_arguments.iter().any(|argument| argument.starts_with("-XX:") && argument.contains(name));
    let origin =
        origins.get_ref(thread, if is_given { field!(ORIGIN, "VM_CREATION") } else { field!(ORIGIN, "DEFAULT") });
    let constructor = method!(
        "com/sun/management/internal/Flag",
        "<init>",
        "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V"
    );
    constructor
        .construct(thread, &[thread.new_string(name)?.into(), value.into(), false.into(), true.into(), origin.into()])
}
