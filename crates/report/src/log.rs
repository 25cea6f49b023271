//! Finding the collector's lines in a log, whatever else it holds.

use regex_lite::{Captures, Regex};

use crate::{KIB, MIB};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    Allocation,
    Background,
    Explicit,
    BeforeOutOfMemory,
    Other,
}

impl Cause {
    fn named(name: &str) -> Cause {
        match name {
            "Alloc" | "GC_FOR_ALLOC" | "GC_FOR_MALLOC" => Cause::Allocation,
            "Background" | "GC_CONCURRENT" => Cause::Background,
            "Explicit" | "GC_EXPLICIT" => Cause::Explicit,
            "BeforeOOM" | "GC_BEFORE_OOM" => Cause::BeforeOutOfMemory,
            _ => Cause::Other,
        }
    }
}

/// Sizes are in bytes and times in milliseconds.
#[derive(Debug)]
pub struct Collection {
    /// Since the process's first collection, if the log has times.
    pub time: Option<f64>,
    pub cause: Cause,
    /// The cause and collector as the log names them.
    pub label: String,
    pub freed: f64,
    pub used: f64,
    pub capacity: f64,
    pub pauses: Vec<f64>,
    pub line: String,
}

impl Collection {
    /// Whether it looked only at recently allocated objects.
    pub fn is_young(&self) -> bool {
        self.label.contains("young") || self.label.contains("sticky")
    }

    pub fn longest_pause(&self) -> f64 {
        self.pauses.iter().copied().fold(0.0, f64::max)
    }

    pub fn paused(&self) -> f64 {
        self.pauses.iter().sum()
    }
}

/// All that a log says about one process.
#[derive(Default, Debug)]
pub struct Process {
    /// `None` if the log names no process.
    pub id: Option<u32>,
    pub collections: Vec<Collection>,
    /// Lines that tell of an allocation that failed although enough memory was free.
    pub fragmentation: Vec<String>,
    /// Other lines that tell of a full heap.
    pub exhaustion: Vec<String>,
    clock: Clock,
}

impl Process {
    /// The milliseconds from the first collection to the last.
    pub fn span(&self) -> Option<f64> {
        self.collections.iter().all(|collection| collection.time.is_some()).then(|| self.collections.last()?.time)?
    }

    pub fn paused(&self) -> f64 {
        self.collections.iter().map(Collection::paused).sum()
    }
}

/// Turns stamps into time that never runs backwards.
#[derive(Default, Debug)]
struct Clock {
    last_stamp: Option<f64>,
    elapsed: f64,
}

impl Clock {
    const DAY: f64 = 86_400_000.0;

    /// A stamp is the time of day, or the time since the process began.
    fn advance(&mut self, stamp: f64) -> f64 {
        let step = stamp - self.last_stamp.replace(stamp).unwrap_or(stamp);
        self.elapsed += if step < -Clock::DAY / 2.0 { step.rem_euclid(Clock::DAY) } else { step.max(0.0) };
        self.elapsed
    }
}

struct Patterns {
    art: Regex,
    dalvik: Regex,
    growth: Regex,
    uptime: Regex,
    time_of_day: Regex,
    process: Regex,
    duration: Regex,
}

impl Patterns {
    fn new() -> Patterns {
        let regex = |pattern: &str| Regex::new(&pattern.replace("SIZE", r"\d+[KMG]?B")).expect("the pattern is valid");
        Patterns {
            art: regex(concat!(
                r"(?<label>(?<cause>[A-Z]\w*)(?: [a-z+][a-z+ ]*)?) GC freed (?:\d+\()?(?<freed>SIZE)\)? AllocSpace \w+, ",
                r"(?:\d+\((?<large>SIZE)\) LOS objects, )?\d+% free, ?(?<used>SIZE)(?:\([^)]*\))?/(?<capacity>SIZE), ",
                r"paused (?<pauses>.*?),? total",
            )),
            dalvik: regex(concat!(
                r"(?<label>(?<cause>GC_[A-Z_]+)) freed <?(?<freed>\d+K)[^,]*, \d+% free (?<used>\d+K)/(?<capacity>\d+K),",
                r".*?paused (?<pauses>[\dms+]+)",
            )),
            growth: regex(r"Grow heap \(frag case\) to .* for (\d+)-byte"),
            uptime: regex(r"\[(\d+\.\d+)s\]|^\s*(\d+\.\d+)\s+\d+\s"),
            time_of_day: regex(r"(\d\d):(\d\d):(\d\d\.\d+)"),
            process: regex(r"\(\s*(\d+)(?::\s*\w+)?\):?\s|\s(\d+)(?:-\d+[\s/]|\s+\d+\s+[VDIWEF]\s)"),
            duration: regex(r"(\d+(?:\.\d+)?)(ns|us|ms|s)"),
        }
    }

    fn stamp(&self, prefix: &str) -> Option<f64> {
        let seconds = match self.uptime.captures(prefix) {
            Some(uptime) => first_group(&uptime)?.parse().ok()?,
            None => {
                let parts = self.time_of_day.captures(prefix)?;
                (1..=3).try_fold(0.0, |total, index| Some(total * 60.0 + parts[index].parse::<f64>().ok()?))?
            }
        };
        Some(seconds * 1e3)
    }

    fn collection(&self, line: &str, clock: &mut Clock) -> Option<Collection> {
        let found = self.art.captures(line).or_else(|| self.dalvik.captures(line))?;
        let size = |name| found.name(name).map_or(0.0, |size| bytes(size.as_str()));
        let pauses = self.duration.captures_iter(&found["pauses"]).map(|pause| millis(&pause[1], &pause[2]));
        Some(Collection {
            time: self.stamp(&line[..found.get(0)?.start()]).map(|stamp| clock.advance(stamp)),
            cause: Cause::named(&found["cause"]),
            label: found["label"].to_owned(),
            freed: size("freed") + size("large"),
            used: size("used"),
            capacity: size("capacity"),
            pauses: pauses.collect(),
            line: line.to_owned(),
        })
    }

    /// Dalvik calls any growth for one object the "frag case". It is one only if the heap had the bytes free.
    fn grew_needlessly(&self, line: &str, process: &Process) -> bool {
        let wanted = self.growth.captures(line).map(|found| bytes(&found[1]));
        wanted.zip(process.collections.last()).is_some_and(|(wanted, last)| last.capacity - last.used > wanted)
    }
}

fn first_group<'a>(captures: &Captures<'a>) -> Option<&'a str> {
    captures.iter().skip(1).flatten().next().map(|group| group.as_str())
}

fn bytes(text: &str) -> f64 {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let scale = match unit.as_bytes().first() {
        Some(b'K') => KIB,
        Some(b'M') => MIB,
        Some(b'G') => MIB * KIB,
        _ => 1.0,
    };
    digits.parse::<u64>().map_or(0.0, |count| count as f64 * scale)
}

fn millis(number: &str, unit: &str) -> f64 {
    let scale = match unit {
        "ns" => 1e-6,
        "us" => 1e-3,
        "ms" => 1.0,
        _ => 1e3,
    };
    number.parse::<f32>().ok().filter(|number| number.is_finite()).map_or(0.0, |number| f64::from(number) * scale)
}

const FRAGMENTATION: &str = "due to fragmentation";
const EXHAUSTION: [&str; 4] =
    ["Throwing OutOfMemoryError", "Out of memory on a", "Forcing collection of SoftReferences", "Clamp target GC heap"];

/// The processes that collected, the one with the most time in pauses first.
pub fn parse(log: &str) -> Vec<Process> {
    let patterns = Patterns::new();
    let mut processes = std::collections::BTreeMap::<Option<u32>, Process>::new();
    let tells_of_exhaustion = |line: &str| EXHAUSTION.iter().any(|words| line.contains(words));
    for line in log.split(['\n', '\r']) {
        if !([" freed ", "frag"].iter().any(|word| line.contains(word)) || tells_of_exhaustion(line)) {
            continue;
        }
        let id = patterns.process.captures(line).and_then(|found| first_group(&found)?.parse().ok());
        let process = processes.entry(id).or_insert_with(|| Process { id, ..Process::default() });
        if let Some(collection) = patterns.collection(line, &mut process.clock) {
            process.collections.push(collection);
        } else if line.contains(FRAGMENTATION) || patterns.grew_needlessly(line, process) {
            process.fragmentation.push(line.to_owned());
        } else if tells_of_exhaustion(line) {
            process.exhaustion.push(line.to_owned());
        }
    }
    let mut processes: Vec<Process> =
        processes.into_values().filter(|process| !process.collections.is_empty()).collect();
    processes.sort_by(|a, b| b.paused().total_cmp(&a.paused()));
    processes
}
