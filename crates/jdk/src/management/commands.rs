//! Diagnostic commands, for `jcmd` and the bean that offers them.

use std::cmp::Reverse;

use dexel_heap::Cause;
use dexel_vm::{Error, Handle, Java, Thread, Value, class, heap_dump, method, version, vm};
use hashbrown::HashMap;

use super::{agent, runtime, thread_dump};
use crate::natives::{NonNull, Table, natives};

const INFO: &str = "com/sun/management/internal/DiagnosticCommandInfo";
const ARGUMENT_INFO: &str = "com/sun/management/internal/DiagnosticCommandArgumentInfo";

pub(crate) const NATIVES: Table = natives! {
    "com/sun/management/internal/DiagnosticCommandImpl" {
        // The list never changes.
        "setNotificationEnabled" => |_| ();
        "getDiagnosticCommands" => |t|
            t.new_array_of(class!("java/lang/String").get(t)?, offered(Caller::Bean).map(|command| t.new_string(command.name)))?;
        "getDiagnosticCommandInfo" => |t, _: Handle, (NonNull(names)): NonNull|
            t.new_array_of(class!(INFO).get(t)?, names.elements(t).map(|name| new_info(t, find(t, Caller::Bean, &name.to_text())?)))?;
        "executeDiagnosticCommand" => |t, _: Handle, (NonNull(line)): NonNull| t.new_string(&run(t, Caller::Bean, &line.to_text())?)?;
    }
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// An attached tool, which belongs to the process's user.
    Tool,
    /// Perhaps a client on another machine.
    Bean,
}

struct Request<'a> {
    thread: &'a Thread,
    caller: Caller,
    arguments: Vec<&'a str>,
}

struct Command {
    name: &'static str,
    description: &'static str,
    /// False if it writes a file or opens a port.
    is_for_beans: bool,
    run: fn(&Request) -> Java<String>,
}

const fn open(name: &'static str, description: &'static str, run: fn(&Request) -> Java<String>) -> Command {
    Command { name, description, is_for_beans: true, run }
}

const fn private(name: &'static str, description: &'static str, run: fn(&Request) -> Java<String>) -> Command {
    Command { name, description, is_for_beans: false, run }
}

const COMMANDS: &[Command] = &[
    open("GC.class_histogram", "Collects, and counts the objects of each class.", |_| Ok(histogram())),
    private("GC.heap_dump", "Writes the live objects to FILE, as HPROF.", |request| Ok(dump_heap(request.file()?))),
    open("GC.heap_info", "Shows the size of the heap.", |_| {
        let heap = vm().heap.statistics();
        Ok(format!(
            "heap total {}K, used {}K, maximum {}K\n",
            heap.committed >> 10,
            heap.used >> 10,
            heap.maximum >> 10
        ))
    }),
    open("GC.run", "Collects the whole heap.", |_| {
        vm().heap.collect(Cause::Requested);
        Ok(String::new())
    }),
    open("GC.run_finalization", "Runs the finalizers that are due.", |request| {
        method!("java/lang/System", "runFinalization", "()V").call(request.thread, &[]).map(|_| String::new())
    }),
    private("ManagementAgent.start_local", "Lets JMX clients on this machine connect.", |request| {
        agent::start_local(request.thread).map(|()| String::new())
    }),
    private("Thread.dump_to_file", "Writes all threads to FILE. Takes -format=json and -overwrite.", dump_threads),
    open("Thread.print", "Shows each platform thread's stack and locks.", |request| Ok(thread_dump(request.thread))),
    open("VM.command_line", "Shows how the VM was started.", |_| {
        let options = &vm().options;
        let [command, path] =
            ["sun.java.command", "java.class.path"].map(|name| options.property(name).unwrap_or_default());
        let flags = options.vm_arguments.join(" ");
        Ok(format!("VM Arguments:\njvm_args: {flags}\njava_command: {command}\njava_class_path (initial): {path}\n"))
    }),
    open("VM.flags", "Shows the flags that mean the same as on HotSpot.", |_| {
        Ok(super::flags::as_command_line() + "\n")
    }),
    open("VM.system_properties", "Shows the system properties.", |request| {
        let serialize = method!("jdk/internal/vm/VMSupport", "serializePropertiesToByteArray", "()[B");
        Ok(text_of(serialize.call(request.thread, &[])?))
    }),
    open("VM.uptime", "Shows how long the VM has run.", |_| {
        Ok(format!("{:.3} s\n", runtime::note_start().0.elapsed().as_secs_f64()))
    }),
    open("VM.version", "Shows the versions of Dexel and the JDK.", |_| {
        Ok(format!("Dexel version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), version::feature()))
    }),
    open("help", "Lists the commands, or describes one.", |request| {
        let line = |command: &Command| format!("{:<28} {}\n", command.name, command.description);
        match request.operand() {
            Some(name) => find(request.thread, request.caller, name).map(line),
            None => Ok(offered(request.caller).map(line).collect()),
        }
    }),
];

fn offered(caller: Caller) -> impl Iterator<Item = &'static Command> {
    COMMANDS.iter().filter(move |command| command.is_for_beans || caller == Caller::Tool)
}

fn find(thread: &Thread, caller: Caller, name: &str) -> Java<&'static Command> {
    let command = offered(caller).find(|command| command.name == name);
    command.map_or_else(|| thread.throw(Error::IllegalArgument, format!("Unknown diagnostic command {name}")), Ok)
}

/// Runs a line of words, of which any may be in double quotes, and gives its output.
pub(crate) fn run(thread: &Thread, caller: Caller, line: &str) -> Java<String> {
    let parts = line.split('"').zip([false, true].into_iter().cycle());
    let mut words = parts
        .flat_map(|(part, is_quoted)| part.split(move |letter: char| !is_quoted && letter.is_whitespace()))
        .filter(|word| !word.is_empty());
    let command = find(thread, caller, words.next().unwrap_or("help"))?;
    (command.run)(&Request { thread, caller, arguments: words.collect() })
}

impl Request<'_> {
    fn operand(&self) -> Option<&str> {
        self.arguments.iter().copied().find(|word| !word.starts_with('-'))
    }

    fn file(&self) -> Java<&str> {
        self.operand().map_or_else(|| self.thread.throw(Error::IllegalArgument, "The command needs a file name"), Ok)
    }
}

fn text_of(bytes: Value) -> String {
    String::from_utf8_lossy(&bytes.object().to_vec()).into_owned()
}

pub(crate) fn dump_heap(path: &str) -> String {
    match heap_dump::write(path.as_ref()) {
        Ok(()) => "Heap dump file created\n".into(),
        Err(error) => format!("Unable to create {path}: {error}\n"),
    }
}

fn dump_threads(request: &Request) -> Java<String> {
    const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
    let thread = request.thread;
    if version::feature() < 21 {
        return thread.throw(Error::UnsupportedOperation, "The command needs JDK 21 or later");
    }
    let has = |option| request.arguments.iter().any(|word| word.trim_end_matches("=true") == option);
    let dump = match has("-format=json") {
        true => method!(DUMPER, "dumpThreadsToJson", "(Ljava/lang/String;Z)[B"),
        false => method!(DUMPER, "dumpThreads", "(Ljava/lang/String;Z)[B"),
    };
    dump.call(thread, &[thread.new_string(request.file()?)?.into(), has("-overwrite").into()]).map(text_of)
}

pub(crate) fn histogram() -> String {
    // Names are taken during the pause, after which a class may be unloaded.
    let mut by_class: HashMap<u32, (String, usize, usize)> = HashMap::new();
    vm().heap.for_each_object(&mut |object| {
        let class = Handle::of_slot(&object).class();
        let (_, count, bytes) = by_class.entry(class.id()).or_insert_with(|| (class.external_name(), 0, 0));
        *count += 1;
        *bytes += dexel_heap::size_of_object(object);
    });
    let mut rows: Vec<_> = by_class.into_values().collect();
    rows.sort_by_key(|&(_, _, bytes)| Reverse(bytes));
    let (count, bytes) = rows.iter().fold((0, 0), |sum, row| (sum.0 + row.1, sum.1 + row.2));
    let lines =
        rows.iter().zip(1..).map(|((name, count, bytes), rank)| format!("{rank:4}: {count:13} {bytes:14}  {name}\n"));
    let (title, lines) = (" num     #instances         #bytes  class name", lines.collect::<String>());
    format!("{title}\n{}\n{lines}Total {count:13} {bytes:14}\n", "-".repeat(title.len()))
}

/// Each command is said to take arguments, since the bean accepts them only then, and clients pass them even if null.
fn new_info(thread: &Thread, command: &Command) -> Java<Handle> {
    let texts =
        |texts: &[&str]| texts.iter().map(|text| Ok(thread.new_string(text)?.into())).collect::<Java<Vec<Value>>>();
    let construct = |class: &'static dexel_vm::Class, arguments: Vec<Value>| {
        let constructor = class.methods().iter().find(|method| method.is_constructor());
        constructor.map_or_else(|| thread.throw_bare(Error::NoSuchMethod), |found| found.construct(thread, &arguments))
    };
    let mut parts = texts(&["arguments", "Options and operands", "STRING", ""])?;
    parts.extend::<[Value; 4]>([false.into(), false.into(), true.into(), 0.into()]);
    let argument = construct(class!(ARGUMENT_INFO).initialized(thread)?, parts)?;
    let list =
        method!("java/util/List", "of", "(Ljava/lang/Object;)Ljava/util/List;").call(thread, &[argument.into()])?;

    let (info, mut parts) =
        (class!(INFO).initialized(thread)?, texts(&[command.name, command.description, "Unknown"])?);
    if info.field_named("permissionClass").is_some() {
        parts.extend(texts(&["java.lang.management.ManagementPermission", "monitor"])?);
        parts.push(Handle::NULL.into());
    }
    parts.extend([true.into(), list]);
    construct(info, parts)
}
