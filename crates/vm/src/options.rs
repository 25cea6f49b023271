//! Everything that the command line tells the VM.

use std::path::{Path, PathBuf};

use dexel_flags::{Flag, assign, flag, size, switch};
use dexel_heap::HeapOptions;

use crate::image::ImageFile;
use crate::jit_options::JitOptions;

const DEFAULT_STACK_SIZE: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct VmOptions {
    pub java_home: PathBuf,
    /// 17, 21 or 25.
    pub feature_version: u32,
    /// Each name once, in the order given. They include `java.class.path`, `sun.java.command` and `jdk.module.*`, and
    /// override the VM's defaults.
    pub properties: Vec<(String, String)>,
    pub assertions: Assertions,
    /// The bytes of Java stack for a thread that asks for no size of its own.
    pub stack_size: usize,
    /// Jars and folders that the boot loader searches after the JDK's modules.
    pub boot_class_path: Vec<PathBuf>,
    pub verify_application_classes: bool,
    pub verify_boot_classes: bool,
    pub enable_preview: bool,
    pub verbose_class: bool,
    /// Leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone.
    pub reduce_signal_usage: bool,
    pub active_processor_count: Option<usize>,
    pub helpful_null_pointer_messages: bool,
    pub max_stack_trace_depth: usize,
    pub show_hidden_frames: bool,
    pub show_carrier_frames: bool,
    pub exit_on_out_of_memory: bool,
    pub dump_on_out_of_memory: bool,
    /// Shell commands, separated by semicolons.
    pub on_out_of_memory: String,
    pub on_crash: String,
    pub runs_finalizers: bool,
    pub raises_file_limit: bool,
    pub disable_attach: bool,
    pub allows_attached_agents: bool,
    pub print_flags: bool,
    pub is_listed: bool,
    /// A file, a folder, or empty for the working folder. `%p` stands for the process id.
    pub heap_dump_path: String,
    /// Each is `JAR` or `JAR=OPTIONS`.
    pub java_agents: Vec<String>,
    /// The options as `RuntimeMXBean` and `JVM_GetVmArguments` report them.
    pub vm_arguments: Vec<String>,
    pub image: Option<ImageFile>,
    /// Where to write the run's profile when it ends.
    pub profile_file: Option<PathBuf>,
    pub heap: HeapOptions,
    pub jit: JitOptions,
}

/// The `-ea` family. Rules are in the order given, and a later one overrides an earlier one of the same name.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub application_default: bool,
    pub system_default: bool,
    /// Class names with dots.
    pub classes: Vec<(String, bool)>,
    /// Package names with dots. A rule covers subpackages, except the empty name, which is the unnamed package.
    pub packages: Vec<(String, bool)>,
}

impl Assertions {
    /// Whether assertions are on in the class with the dotted name `class`.
    pub fn enabled_in(&self, class: &str, is_system_class: bool) -> bool {
        let rule = |rules: &[(String, bool)], name: &str| rules.iter().rfind(|rule| rule.0 == name).map(|rule| rule.1);
        let mut packages =
            class.rmatch_indices('.').map(|(dot, _)| &class[..dot]).chain((!class.contains('.')).then_some(""));
        rule(&self.classes, class)
            .or_else(|| packages.find_map(|package| rule(&self.packages, package)))
            .unwrap_or(if is_system_class { self.system_default } else { self.application_default })
    }
}

impl VmOptions {
    /// The flags that set one field. The launcher handles those that become properties or assertion rules.
    pub const FLAGS: &[Flag<VmOptions>] = &[
        flag("-Xss", "SIZE", "stack size of a thread", |o, v| o.set_stack_size(size(v)?)),
        flag("-XX:ThreadStackSize=", "KIB", "the same, in KiB", |o, v| o.set_stack_size(size(v)?.saturating_mul(1024))),
        flag("-Xbootclasspath/a:", "PATH", "append to the boot class path", |o, v| {
            o.boot_class_path.extend(std::env::split_paths(v));
            Ok(())
        }),
        flag("-javaagent:", "JAR[=OPTIONS]", "load a Java agent", |o, v| {
            o.java_agents.push(v.to_owned());
            Ok(())
        }),
        flag("--image=", "FILE", "start from an image made by `dexel compile`", |o, v| {
            let on_refusal =
                |path: &Path, why: &str| eprintln!("dexel: running without the image {}: {why}", path.display());
            assign(&mut o.image, Ok(Some(ImageFile { path: v.into(), is_intact: false, on_refusal })))
        }),
        flag("--save-profile=", "FILE", "record a profile for `dexel compile`", |o, v| {
            assign(&mut o.profile_file, Ok(Some(v.into())))
        }),
        flag("--enable-preview", "", "allow preview features", |o, v| switch(&mut o.enable_preview, v)),
        flag("-Xverify:", "none|remote|all", "which classes to verify", |o, v| {
            (o.verify_application_classes, o.verify_boot_classes) = match v {
                "none" => (false, false),
                "remote" => (true, false),
                "all" => (true, true),
                _ => return Err("use none, remote or all".into()),
            };
            Ok(())
        }),
        flag("-XX:+BytecodeVerificationRemote", "", "verify application classes", |o, v| {
            switch(&mut o.verify_application_classes, v)
        }),
        flag("-XX:+BytecodeVerificationLocal", "", "verify boot classes", |o, v| switch(&mut o.verify_boot_classes, v)),
        flag("-verbose:class", "", "print each class as it loads", |o, v| switch(&mut o.verbose_class, v)),
        flag("-XX:+ReduceSignalUsage", "", "leave signals alone (also -Xrs)", |o, v| {
            switch(&mut o.reduce_signal_usage, v)
        }),
        flag("-XX:ActiveProcessorCount=", "N", "the processor count to report", |o, v| {
            let count = dexel_flags::number::<isize>(v)?;
            assign(&mut o.active_processor_count, Ok((count > 0).then_some(count as usize)))
        }),
        flag("-XX:+ShowCodeDetailsInExceptionMessages", "", "say what was null", |o, v| {
            switch(&mut o.helpful_null_pointer_messages, v)
        }),
        flag("-XX:MaxJavaStackTraceDepth=", "N", "most frames in a stack trace; 0 for all", |o, v| {
            let depth = dexel_flags::number::<isize>(v)?;
            assign(&mut o.max_stack_trace_depth, Ok(if depth > 0 { depth as usize } else { usize::MAX }))
        }),
        flag("-XX:+HeapDumpOnOutOfMemoryError", "", "write an HPROF file when the heap is first full", |o, v| {
            switch(&mut o.dump_on_out_of_memory, v)
        }),
        flag("-XX:HeapDumpPath=", "PATH", "its file or folder", |o, v| assign(&mut o.heap_dump_path, Ok(v.to_owned()))),
        flag("-XX:+ShowHiddenFrames", "", "show lambdas and method handles in stack traces", |o, v| {
            switch(&mut o.show_hidden_frames, v)
        }),
        flag("-XX:+ShowCarrierFrames", "", "show a virtual thread's carrier in its exceptions", |o, v| {
            switch(&mut o.show_carrier_frames, v)
        }),
        flag("-XX:+ExitOnOutOfMemoryError", "", "exit with status 3 when the heap is full", |o, v| {
            switch(&mut o.exit_on_out_of_memory, v)
        }),
        flag("-XX:OnOutOfMemoryError=", "COMMANDS", "run when the heap is first full; %p is the process", |o, v| {
            o.on_out_of_memory.extend([v, ";"]);
            Ok(())
        }),
        flag("-XX:OnError=", "COMMANDS", "run after a crash", |o, v| {
            o.on_crash.extend([v, ";"]);
            Ok(())
        }),
        flag("-XX:+MaxFDLimit", "", "raise the limit on open files", |o, v| switch(&mut o.raises_file_limit, v)),
        flag("-XX:+DisableAttachMechanism", "", "let no tool attach", |o, v| switch(&mut o.disable_attach, v)),
        flag("-XX:+EnableDynamicAgentLoading", "", "let attached tools load agents", |o, v| {
            switch(&mut o.allows_attached_agents, v)
        }),
        flag("-XX:+UsePerfData", "", "let jps list the process", |o, v| switch(&mut o.is_listed, v)),
        flag("-XX:+PrintFlagsFinal", "", "print the flags that mean the same as on HotSpot", |o, v| {
            switch(&mut o.print_flags, v)
        }),
        flag("-XX:AutoBoxCacheMax=", "N", "the largest Integer that is cached", |o, v| {
            o.set_property("java.lang.Integer.IntegerCache.high", dexel_flags::number::<i32>(v)?.to_string());
            Ok(())
        }),
        flag("--finalization=", "enabled|disabled", "whether finalize methods run", |o, v| {
            let is_enabled = ["disabled", "enabled"].iter().position(|word| *word == v).map(|index| index == 1);
            assign(
                &mut o.runs_finalizers,
                is_enabled.ok_or_else(|| "Invalid finalization value; use enabled or disabled".into()),
            )
        }),
    ];

    pub fn new(java_home: PathBuf, feature_version: u32) -> VmOptions {
        VmOptions {
            java_home,
            feature_version,
            properties: Vec::new(),
            assertions: Assertions::default(),
            stack_size: DEFAULT_STACK_SIZE,
            boot_class_path: Vec::new(),
            verify_application_classes: true,
            verify_boot_classes: false,
            enable_preview: false,
            verbose_class: false,
            reduce_signal_usage: false,
            active_processor_count: None,
            helpful_null_pointer_messages: true,
            max_stack_trace_depth: 1024,
            show_hidden_frames: false,
            show_carrier_frames: false,
            exit_on_out_of_memory: false,
            dump_on_out_of_memory: false,
            on_out_of_memory: String::new(),
            on_crash: String::new(),
            runs_finalizers: true,
            raises_file_limit: true,
            disable_attach: false,
            allows_attached_agents: true,
            print_flags: false,
            is_listed: true,
            heap_dump_path: String::new(),
            java_agents: Vec::new(),
            vm_arguments: Vec::new(),
            image: None,
            profile_file: None,
            heap: HeapOptions::default(),
            jit: JitOptions::default(),
        }
    }

    /// Applies `argument` and answers true if it is a flag of the VM, the heap or the compilers.
    pub fn parse_flag(&mut self, argument: &str) -> Result<bool, String> {
        Ok(dexel_flags::apply(VmOptions::FLAGS, self, argument)?
            || self.heap.parse_flag(argument)?
            || self.jit.parse_flag(argument)?)
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn set_property(&mut self, name: &str, value: impl Into<String>) {
        match self.properties.iter_mut().find(|(other, _)| other == name) {
            Some((_, old)) => *old = value.into(),
            None => self.properties.push((name.to_owned(), value.into())),
        }
    }

    fn set_stack_size(&mut self, bytes: usize) -> Result<(), String> {
        self.stack_size = match bytes {
            0 => DEFAULT_STACK_SIZE,
            0x2_0000..=0x4000_0000 => bytes,
            _ => return Err("a stack holds from 128k to 1g".into()),
        };
        Ok(())
    }
}
