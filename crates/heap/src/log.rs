//! The line that `-verbose:gc` prints for each collection, in ART's form or Dalvik's.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use crate::memory::{KIB, MIB};
use crate::object::Census;
use crate::{Cause, HeapOptions, LogFormat};

/// One collection, from its first pause to its end.
pub struct Record {
    pub cause: Cause,
    pub name: &'static str,
    pub started: Instant,
    pub pauses: Vec<Duration>,
    pub freed: Census,
    pub freed_large: Census,
}

impl Record {
    pub fn new(cause: Cause, name: &'static str, started: Instant) -> Record {
        Record { cause, name, started, pauses: Vec::new(), freed: Census::default(), freed_large: Census::default() }
    }

    fn line(&self, format: LogFormat, total: Duration, used: usize, capacity: usize) -> String {
        let free = 100 - (used * 100).div_ceil(capacity.max(1));
        let (art_cause, dalvik_cause) = match self.cause {
            Cause::Allocation => ("Alloc", "GC_FOR_ALLOC"),
            Cause::Background => ("Background", "GC_CONCURRENT"),
            Cause::Explicit | Cause::Requested => ("Explicit", "GC_EXPLICIT"),
            Cause::BeforeOutOfMemory => ("BeforeOOM", "GC_BEFORE_OOM"),
        };
        let Record { name, freed, freed_large, pauses, .. } = self;
        match format {
            LogFormat::Art => format!(
                "{art_cause} {name} GC freed {}({}) AllocSpace objects, {}({}) LOS objects, {free}% free, {}/{}, paused {} total {}",
                freed.objects,
                size(freed.bytes),
                freed_large.objects,
                size(freed_large.bytes),
                size(used),
                size(capacity),
                pauses.iter().map(|&pause| time(pause)).collect::<Vec<_>>().join(","),
                time(total),
            ),
            LogFormat::Dalvik => format!(
                "{dalvik_cause} freed {}K, {free}% free {}K/{}K, paused {}, total {}ms",
                (freed.bytes + freed_large.bytes) / KIB,
                used / KIB,
                capacity / KIB,
                pauses.iter().map(|pause| format!("{}ms", pause.as_millis())).collect::<Vec<_>>().join("+"),
                total.as_millis(),
            ),
        }
    }
}

fn size(bytes: usize) -> String {
    match bytes {
        _ if bytes >= 10 * MIB => format!("{}MB", bytes / MIB),
        _ if bytes >= 10 * KIB => format!("{}KB", bytes / KIB),
        _ => format!("{bytes}B"),
    }
}

fn time(duration: Duration) -> String {
    match duration.as_micros() {
        micros @ ..1000 => format!("{micros}us"),
        ..1_000_000 => format!("{:.3}ms", duration.as_secs_f64() * 1e3),
        _ => format!("{:.3}s", duration.as_secs_f64()),
    }
}

pub struct Log {
    sink: Option<Box<dyn Write + Send>>,
    format: LogFormat,
    opened: Instant,
}

impl Log {
    pub fn open(options: &HeapOptions) -> Result<Log, String> {
        let sink: Option<Box<dyn Write + Send>> = match &options.log_file {
            Some(path) => Some(Box::new(
                File::create(path).map_err(|error| format!("Cannot open the GC log {}: {error}", path.display()))?,
            )),
            None => options.verbose.then(|| Box::new(std::io::stdout()) as _),
        };
        Ok(Log { sink, format: options.log_format, opened: Instant::now() })
    }

    pub fn write(&mut self, record: &Record, total: Duration, used: usize, capacity: usize) {
        if self.sink.is_some() {
            self.note(&record.line(self.format, total, used, capacity));
        }
    }

    pub fn note(&mut self, line: &str) {
        if let Some(sink) = &mut self.sink {
            // A full disk or a closed pipe must not stop the program.
            _ = sink.write_all(format!("[{:.3}s] {line}\n", self.opened.elapsed().as_secs_f64()).as_bytes());
        }
    }
}
