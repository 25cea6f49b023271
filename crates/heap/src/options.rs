//! The heap's settings and the flags that set them.

use std::path::PathBuf;
use std::time::Duration;

use dexel_abi::memory::HEAP_SPAN;
use dexel_flags::{Flag, assign, flag, number, size, switch, within};

use crate::memory::{KIB, MIB};

/// A composition of the collector's mechanisms.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum PlanKind {
    /// A copied young space over an old space that is marked and swept concurrently.
    Generational,
    MarkSweep,
    ConcurrentMarkSweep,
    SemiSpace,
    MarkCompact,
}

impl PlanKind {
    pub const NAMES: [(&str, PlanKind); 5] = [
        ("generational", PlanKind::Generational),
        ("MS", PlanKind::MarkSweep),
        ("CMS", PlanKind::ConcurrentMarkSweep),
        ("SS", PlanKind::SemiSpace),
        ("MC", PlanKind::MarkCompact),
    ];

    fn parse(name: &str) -> Result<PlanKind, String> {
        let found = PlanKind::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|&(_, plan)| plan).ok_or_else(|| {
            format!(
                "Unknown collector plan '{name}': use one of {}",
                PlanKind::NAMES.map(|(known, _)| known).join(", ")
            )
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LogFormat {
    Art,
    Dalvik,
}

#[derive(Clone, Debug)]
pub struct HeapOptions {
    pub plan: PlanKind,
    /// The plan that runs once when the process goes to the background.
    pub background_plan: PlanKind,
    /// The old space is not collected for its size until it has grown this large.
    pub initial_size: Option<usize>,
    /// A quarter of the machine's or container's memory if `None`.
    pub maximum_size: Option<usize>,
    /// The share of memory that is the maximum size if none is given.
    pub maximum_share: f64,
    /// Stands in for the size of the machine's memory.
    pub memory_size: Option<usize>,
    /// A lower maximum that holds until [`crate::Heap::clear_growth_limit`].
    pub growth_limit: Option<usize>,
    /// Fixes the young space's size, which otherwise follows the pause goal.
    pub young_size: Option<usize>,
    /// Bounds on the room left for growth after a collection.
    pub min_free: usize,
    pub max_free: usize,
    /// The share of the heap that should be live after a collection. If `None`, it falls when the collector is busy.
    pub target_utilization: Option<f64>,
    /// Objects of at least this size get pages of their own and never move.
    pub large_object_threshold: usize,
    /// If `None`, three milliseconds, unless the program keeps a core busy and longer pauses would speed it up.
    pub pause_goal: Option<Duration>,
    /// How many threads work in a pause; one for each core if `None`.
    pub parallel_threads: Option<usize>,
    /// The process counts as in the background once it has been idle this long. Zero means never.
    pub idle_delay: Duration,
    pub disable_explicit: bool,
    /// `System.gc` runs a concurrent collection, where the plan has one, in place of a compacting pause.
    pub explicit_is_concurrent: bool,
    pub verbose: bool,
    pub log_format: LogFormat,
    /// Standard output if `None`.
    pub log_file: Option<PathBuf>,
    /// Checks the whole heap before and after each pause.
    pub verify: bool,
    /// If nonzero, every allocation takes the slow path, and each one of this many collects.
    pub stress_interval: u32,
}

impl Default for HeapOptions {
    fn default() -> HeapOptions {
        HeapOptions {
            plan: PlanKind::Generational,
            background_plan: PlanKind::MarkCompact,
            initial_size: None,
            maximum_size: None,
            maximum_share: 0.25,
            memory_size: None,
            growth_limit: None,
            young_size: None,
            min_free: 16 * MIB,
            max_free: HEAP_SPAN,
            target_utilization: None,
            large_object_threshold: 32 * KIB,
            pause_goal: None,
            parallel_threads: None,
            idle_delay: Duration::from_secs(2),
            disable_explicit: false,
            explicit_is_concurrent: false,
            verbose: false,
            log_format: LogFormat::Art,
            log_file: None,
            verify: false,
            stress_interval: 0,
        }
    }
}

const FLAGS: &[Flag<HeapOptions>] = &[
    flag("-Xms", "SIZE", "initial heap size", |o, v| assign(&mut o.initial_size, size(v).map(Some))),
    flag("-Xmx", "SIZE", "maximum heap size", |o, v| assign(&mut o.maximum_size, maximum(v).map(Some))),
    flag("-Xmn", "SIZE", "fixed young space size", |o, v| assign(&mut o.young_size, size(v).map(Some))),
    flag("-XX:InitialHeapSize=", "SIZE", "same as -Xms", |o, v| assign(&mut o.initial_size, size(v).map(Some))),
    flag("-XX:MaxHeapSize=", "SIZE", "same as -Xmx", |o, v| assign(&mut o.maximum_size, maximum(v).map(Some))),
    flag("-XX:MaxRAMPercentage=", "PERCENT", "maximum heap size as a share of memory", |o, v| {
        assign(&mut o.maximum_share, within(v, 0.0, 100.0).map(|percent| percent / 100.0))
    }),
    flag("-XX:MaxRAM=", "SIZE", "the memory to take that share of", |o, v| {
        assign(&mut o.memory_size, size(v).map(Some))
    }),
    flag("-Xgc:", "PLAN", "generational (the default), MS, CMS, SS or MC", |o, v| {
        assign(&mut o.plan, PlanKind::parse(v))
    }),
    flag("-XX:BackgroundGC=", "PLAN", "the plan that runs on going to the background", |o, v| {
        assign(&mut o.background_plan, PlanKind::parse(v))
    }),
    flag("-XX:IdleGCMillis=", "MS", "idle time that counts as the background; 0 for never", |o, v| {
        assign(&mut o.idle_delay, number(v).map(Duration::from_millis))
    }),
    flag("-XX:HeapGrowthLimit=", "SIZE", "maximum until VMRuntime.clearGrowthLimit", |o, v| {
        assign(&mut o.growth_limit, maximum(v).map(Some))
    }),
    flag("-XX:HeapMinFree=", "SIZE", "least room left after a collection", |o, v| assign(&mut o.min_free, size(v))),
    flag("-XX:HeapMaxFree=", "SIZE", "most room left after a collection", |o, v| assign(&mut o.max_free, size(v))),
    flag("-XX:HeapTargetUtilization=", "RATIO", "live share of the heap to aim for", |o, v| {
        assign(&mut o.target_utilization, within(v, 0.1, 0.95).map(Some))
    }),
    flag("-XX:LargeObjectThreshold=", "SIZE", "objects this large never move", |o, v| {
        assign(&mut o.large_object_threshold, size(v))
    }),
    flag("-XX:MaxGCPauseMillis=", "MS", "goal for young pauses", |o, v| {
        assign(&mut o.pause_goal, within(v, 0.01, 1e9).map(|millis| Some(Duration::from_secs_f64(millis / 1e3))))
    }),
    flag("-XX:ParallelGCThreads=", "N", "threads that work in a pause", |o, v| {
        assign(&mut o.parallel_threads, number(v).map(|count: usize| Some(count.max(1))))
    }),
    flag("-XX:+DisableExplicitGC", "", "ignore System.gc", |o, v| switch(&mut o.disable_explicit, v)),
    flag("-XX:+ExplicitGCInvokesConcurrent", "", "System.gc collects concurrently", |o, v| {
        switch(&mut o.explicit_is_concurrent, v)
    }),
    flag("-verbose:gc", "", "print a line for each collection", |o, _| assign(&mut o.verbose, Ok(true))),
    flag("-Xloggc:", "FILE", "write those lines to a file", |o, v| {
        o.verbose = true;
        assign(&mut o.log_file, Ok(Some(v.into())))
    }),
    flag("-XX:GCLogFormat=", "FORMAT", "art (the default) or dalvik", |o, v| {
        let format = match v {
            "art" => Ok(LogFormat::Art),
            "dalvik" => Ok(LogFormat::Dalvik),
            _ => Err("use art or dalvik".into()),
        };
        assign(&mut o.log_format, format)
    }),
    flag("-XX:+VerifyHeap", "", "check the heap around each pause", |o, v| switch(&mut o.verify, v)),
    flag("-XX:GCStress=", "N", "collect at every Nth allocation", |o, v| assign(&mut o.stress_interval, number(v))),
];

impl HeapOptions {
    pub const FLAGS: &[Flag<HeapOptions>] = FLAGS;

    /// Applies `argument` and answers true if it is one of [`HeapOptions::FLAGS`].
    pub fn parse_flag(&mut self, argument: &str) -> Result<bool, String> {
        dexel_flags::apply(FLAGS, self, argument)
    }

    /// The maximum size in bytes, or why the sizes contradict each other.
    pub(crate) fn resolve_maximum(&self) -> Result<usize, String> {
        let initial = self.initial_size.unwrap_or(0);
        let share = || (self.memory_size.unwrap_or_else(memory_limit) as f64 * self.maximum_share) as usize;
        let maximum = self.maximum_size.unwrap_or_else(|| share().max(initial).min(HEAP_SPAN));
        if initial > maximum {
            return Err("Initial heap size set to a larger value than the maximum heap size".into());
        }
        Ok(maximum)
    }
}

fn maximum(text: &str) -> Result<usize, String> {
    match size(text)? {
        bytes if bytes > HEAP_SPAN => Err("references are 32 bits wide, so a heap holds at most 32 GiB".into()),
        bytes if bytes < 2 * MIB => Err("a heap needs at least 2 MiB".into()),
        bytes => Ok(bytes),
    }
}

/// The machine's memory, or the container's if that is less.
pub fn memory_limit() -> usize {
    // SAFETY: sysconf only reads its argument.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let read = |path: PathBuf| std::fs::read_to_string(path).ok()?.trim().parse::<usize>().ok();
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some(("/sys/fs/cgroup", group, "memory.max")),
        [_, "memory", group] => Some(("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")),
        _ => None,
    });
    let limits = limits.flat_map(|(root, group, file)| {
        let ancestors = std::path::Path::new(group.trim_start_matches('/')).ancestors();
        ancestors.filter_map(move |group| read(PathBuf::from(root).join(group).join(file)))
    });
    limits.fold(physical, usize::min)
}
