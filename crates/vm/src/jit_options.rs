//! The compilers' settings and the flags that set them.

use std::path::PathBuf;

use dexel_flags::{Flag, ON, assign, flag, number, size, switch, within};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ExecutionMode {
    Interpreted,
    Mixed,
    /// Each method is compiled before its first call.
    Compiled,
}

impl ExecutionMode {
    /// The mode as `java.vm.info` and `-version` report it.
    pub fn description(self) -> &'static str {
        match self {
            ExecutionMode::Interpreted => "interpreted mode",
            ExecutionMode::Mixed => "mixed mode",
            ExecutionMode::Compiled => "compiled mode",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum HotCodeDetection {
    Counters,
    Sampler,
}

#[derive(Clone, Debug)]
pub struct JitOptions {
    pub mode: ExecutionMode,
    /// The baseline compiler works alone.
    pub client: bool,
    /// If false, the optimizer works alone.
    pub tiered: bool,
    /// 0 is the interpreter, 1 to 3 baseline code with more and more profiling, 4 optimized code.
    pub stop_at_level: u8,
    pub compile_threshold: Option<u32>,
    pub on_stack_replace_percentage: Option<u32>,
    pub interpreter_profile_percentage: u32,
    pub on_stack_replacement: bool,
    /// If false, a thread waits for the compilation that it asked for.
    pub background_compilation: bool,
    pub detection: HotCodeDetection,
    pub code_cache_size: Option<usize>,
    pub inline: bool,
    pub escape_analysis: bool,
    pub eliminate_allocations: bool,
    pub eliminate_locks: bool,
    pub disabled_passes: Vec<String>,
    /// If there are any, only methods whose `package/Class.name` contains one of them are optimized.
    pub optimize_only: Vec<String>,
    /// Only this many optimizing compilations are started, so that a wrong one can be found by bisection.
    pub optimize_limit: Option<u32>,
    pub print_compilation: bool,
    pub print_inlining: bool,
    /// Methods whose graph and optimized code are printed, named as in `optimize_only`.
    pub print_assembly: Vec<String>,
    pub print_code_cache: bool,
    pub print_times: bool,
    /// Where the same goes as JSON.
    pub times_file: Option<PathBuf>,
    pub perf_map: bool,
    pub pprof_file: Option<PathBuf>,
    pub verify_ir: bool,
    /// Methods reach each tier after very few calls, and optimized code is thrown away now and then.
    pub stress: bool,
}

impl Default for JitOptions {
    fn default() -> JitOptions {
        JitOptions {
            mode: ExecutionMode::Mixed,
            client: false,
            tiered: true,
            stop_at_level: 4,
            compile_threshold: None,
            on_stack_replace_percentage: None,
            interpreter_profile_percentage: 33,
            on_stack_replacement: true,
            background_compilation: true,
            detection: HotCodeDetection::Counters,
            code_cache_size: None,
            inline: true,
            escape_analysis: true,
            eliminate_allocations: true,
            eliminate_locks: true,
            disabled_passes: Vec::new(),
            optimize_only: Vec::new(),
            optimize_limit: None,
            print_compilation: false,
            print_inlining: false,
            print_assembly: Vec::new(),
            print_code_cache: false,
            print_times: false,
            times_file: None,
            perf_map: false,
            pprof_file: None,
            verify_ir: false,
            stress: false,
        }
    }
}

fn list(text: &str) -> Result<Vec<String>, String> {
    Ok(text.split(',').map(str::to_owned).collect())
}

impl JitOptions {
    pub const FLAGS: &[Flag<JitOptions>] = &[
        flag("-Xint", "", "only interpret", |o, _| assign(&mut o.mode, Ok(ExecutionMode::Interpreted))),
        flag("-Xmixed", "", "compile hot code (the default)", |o, _| assign(&mut o.mode, Ok(ExecutionMode::Mixed))),
        flag("-Xcomp", "", "compile every method before it runs", |o, _| {
            o.background_compilation = false;
            assign(&mut o.mode, Ok(ExecutionMode::Compiled))
        }),
        flag("-client", "", "use only the baseline compiler", |o, _| assign(&mut o.client, Ok(true))),
        flag("-server", "", "use the optimizer too (the default)", |o, _| assign(&mut o.client, Ok(false))),
        flag("-XX:+TieredCompilation", "", "if off, use only the optimizer", |o, v| switch(&mut o.tiered, v)),
        flag("-XX:TieredStopAtLevel=", "N", "0 interpreter, 1-3 baseline, 4 optimizer", |o, v| {
            assign(&mut o.stop_at_level, within(v, 0, 4))
        }),
        flag("-XX:CompileThreshold=", "N", "with one compiler: calls and back edges before it runs", |o, v| {
            assign(&mut o.compile_threshold, number(v).map(Some))
        }),
        flag("-XX:OnStackReplacePercentage=", "N", "a loop's threshold, as a share of that", |o, v| {
            assign(&mut o.on_stack_replace_percentage, number(v).map(Some))
        }),
        flag("-XX:InterpreterProfilePercentage=", "N", "the share of it at which profiling starts", |o, v| {
            assign(&mut o.interpreter_profile_percentage, within(v, 0, 100))
        }),
        flag("-XX:+UseOnStackReplacement", "", "enter compiled code in mid-loop", |o, v| {
            switch(&mut o.on_stack_replacement, v)
        }),
        flag("-XX:+BackgroundCompilation", "", "keep running while a method compiles", |o, v| {
            switch(&mut o.background_compilation, v)
        }),
        flag("-Xbatch", "", "wait for each compilation", |o, _| assign(&mut o.background_compilation, Ok(false))),
        flag("-XX:+SampleHotCode", "", "find hot code with a sampler, not counters", |o, v| {
            assign(&mut o.detection, Ok(if v == ON { HotCodeDetection::Sampler } else { HotCodeDetection::Counters }))
        }),
        flag("-XX:ReservedCodeCacheSize=", "SIZE", "most memory for compiled code", |o, v| {
            assign(&mut o.code_cache_size, size(v).map(Some))
        }),
        flag("-XX:+Inline", "", "inline calls", |o, v| switch(&mut o.inline, v)),
        flag("-XX:+DoEscapeAnalysis", "", "find objects that stay local", |o, v| switch(&mut o.escape_analysis, v)),
        flag("-XX:+EliminateAllocations", "", "do not allocate them", |o, v| switch(&mut o.eliminate_allocations, v)),
        flag("-XX:+EliminateLocks", "", "elide and coarsen locks", |o, v| switch(&mut o.eliminate_locks, v)),
        flag("-XX:DisablePasses=", "A,B", "skip these optimizer passes", |o, v| {
            assign(&mut o.disabled_passes, list(v))
        }),
        flag("-XX:OptimizeOnly=", "A,B", "optimize only methods whose name contains one", |o, v| {
            assign(&mut o.optimize_only, list(v))
        }),
        flag("-XX:OptimizeLimit=", "N", "optimize only the first N methods", |o, v| {
            assign(&mut o.optimize_limit, number(v).map(Some))
        }),
        flag("-XX:+PrintCompilation", "", "print each compilation", |o, v| switch(&mut o.print_compilation, v)),
        flag("-XX:+PrintInlining", "", "print each inlining decision", |o, v| switch(&mut o.print_inlining, v)),
        flag("-XX:PrintAssemblyOf=", "A,B", "print the optimized code of methods whose name contains one", |o, v| {
            assign(&mut o.print_assembly, list(v))
        }),
        flag("-XX:+PrintCodeCache", "", "print its use at exit", |o, v| switch(&mut o.print_code_cache, v)),
        flag("-XX:+CITime", "", "print the compilers' times at exit", |o, v| switch(&mut o.print_times, v)),
        flag("-XX:CITimeFile=", "FILE", "write the same as JSON", |o, v| assign(&mut o.times_file, Ok(Some(v.into())))),
        flag("-XX:+PerfMap", "", "name compiled frames for perf", |o, v| switch(&mut o.perf_map, v)),
        flag("--pprof=", "FILE", "write a profile of the Java code", |o, v| {
            assign(&mut o.pprof_file, Ok(Some(v.into())))
        }),
        flag("-XX:+VerifyIR", "", "check the IR after each pass", |o, v| switch(&mut o.verify_ir, v)),
        flag("-XX:+CompileStress", "", "compile early and deoptimize often", |o, v| switch(&mut o.stress, v)),
    ];

    /// Applies `argument` and answers true if it is one of [`JitOptions::FLAGS`].
    pub fn parse_flag(&mut self, argument: &str) -> Result<bool, String> {
        dexel_flags::apply(JitOptions::FLAGS, self, argument)
    }

    pub fn keeps_statistics(&self) -> bool {
        self.print_times || self.times_file.is_some()
    }

    /// The highest level that any method may reach.
    pub fn highest_level(&self) -> u8 {
        match self.mode {
            ExecutionMode::Interpreted => 0,
            _ if self.client => self.stop_at_level.min(1),
            _ => self.stop_at_level,
        }
    }

    /// With one compiler alone: the calls plus back edges after which a method is compiled.
    pub fn method_threshold(&self) -> u32 {
        self.compile_threshold.unwrap_or(if self.client { 1_500 } else { 10_000 })
    }

    /// With one compiler alone: the back edges after which a running loop is compiled.
    pub fn loop_threshold(&self) -> u32 {
        let percentage = match self.on_stack_replace_percentage {
            percentage if self.client => percentage.unwrap_or(933),
            percentage => percentage.unwrap_or(140).saturating_sub(self.interpreter_profile_percentage),
        };
        (u64::from(self.method_threshold()) * u64::from(percentage) / 100).try_into().unwrap_or(u32::MAX)
    }
}
