//! Reads a collector log (Dexel's, or a device's logcat from ART or Dalvik) and explains it in one HTML page.

mod chart;
mod diagnosis;
mod log;
mod page;
#[cfg(test)]
mod tests;

pub use diagnosis::{Finding, Problem, diagnose};
pub use log::{Process, parse};
pub use page::render;

const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;

fn bytes_text(bytes: f64) -> String {
    match bytes / MIB {
        10_240.0.. => format!("{:.0} GiB", bytes / MIB / KIB),
        mebibytes @ 10.0.. => format!("{mebibytes:.0} MiB"),
        mebibytes @ 1.0.. => format!("{mebibytes:.1} MiB"),
        _ => format!("{:.0} KiB", bytes / KIB),
    }
}

fn millis_text(millis: f64) -> String {
    match millis {
        1000.0.. => format!("{:.1} s", millis / 1e3),
        10.0.. => format!("{millis:.0} ms"),
        _ => format!("{millis:.2} ms"),
    }
}
