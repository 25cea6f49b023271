//! Naming what is wrong with a process's use of the heap.

use crate::log::{Cause, Collection, Process};
use crate::{MIB, bytes_text, millis_text};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Problem {
    HeapTooSmall,
    Fragmentation,
    ExplicitCollections,
    Churn,
}

impl Problem {
    pub fn title(self) -> &'static str {
        match self {
            Problem::HeapTooSmall => "Heap too small",
            Problem::Fragmentation => "Fragmentation",
            Problem::ExplicitCollections => "Explicit collections",
            Problem::Churn => "Churn",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Problem::HeapTooSmall => {
                "Raise -Xmx (on Android, set largeHeap) or keep less alive. If the heap after collection only ever \
                 rises, look for a leak."
            }
            Problem::Fragmentation => {
                "Allocate large buffers early and reuse them, or use a collector that compacts, such as the default one."
            }
            Problem::ExplicitCollections => "Remove the calls to System.gc, or run with -XX:+DisableExplicitGC.",
            Problem::Churn => {
                "Allocate less in the hottest loops: reuse buffers, and avoid boxing and temporary strings."
            }
        }
    }
}

pub struct Finding<'a> {
    pub problem: Problem,
    pub evidence: String,
    /// A line of the log that shows it.
    pub example: &'a str,
}

/// A heap with less than this share free after a whole collection is nearly full.
const NEARLY_FULL: f64 = 0.15;
/// A smaller heap is left nearly full by choice, and grows as needed.
const SMALL_HEAP: f64 = 24.0 * MIB;
/// One event may be chance. This many make a pattern.
const PATTERN: usize = 3;

/// The problems that the log shows, the gravest first.
pub fn diagnose(process: &Process) -> Vec<Finding<'_>> {
    let too_small = heap_too_small(process);
    // A full heap collects often whatever the program allocates.
    let churn = churn(process).filter(|_| too_small.is_none());
    [too_small, fragmentation(process), explicit_collections(process), churn].into_iter().flatten().collect()
}

fn caused_by(process: &Process, cause: Cause) -> Vec<&Collection> {
    process.collections.iter().filter(|collection| collection.cause == cause).collect()
}

fn heap_too_small(process: &Process) -> Option<Finding<'_>> {
    let largest = process.collections.iter().map(|collection| collection.capacity).fold(0.0, f64::max);
    let nearly_full: Vec<&Collection> = caused_by(process, Cause::Allocation)
        .into_iter()
        .filter(|collection| {
            !collection.is_young() && largest >= SMALL_HEAP && collection.used > largest * (1.0 - NEARLY_FULL)
        })
        .collect();
    let last_resorts = caused_by(process, Cause::BeforeOutOfMemory);
    let (evidence, example) = if nearly_full.len() >= PATTERN {
        let (count, heap, free) = (nearly_full.len(), bytes_text(largest), NEARLY_FULL * 100.0);
        let evidence =
            format!("{count} collections made an allocation wait, and left under {free:.0}% of the {heap} heap free.");
        (evidence, &nearly_full[count - 1].line)
    } else {
        let last_resort = last_resorts.last().filter(|_| process.fragmentation.is_empty());
        let example = process.exhaustion.last().or(last_resort.map(|collection| &collection.line))?;
        ("The heap reached its limit.".to_owned(), example)
    };
    Some(Finding { problem: Problem::HeapTooSmall, evidence, example })
}

fn fragmentation(process: &Process) -> Option<Finding<'_>> {
    let example = process.fragmentation.last()?;
    let times = match process.fragmentation.len() {
        1 => "Once".to_owned(),
        count => format!("{count} times"),
    };
    let evidence = format!("{times}, enough memory was free for an allocation, but only in pieces too small for it.");
    Some(Finding { problem: Problem::Fragmentation, evidence, example })
}

fn explicit_collections(process: &Process) -> Option<Finding<'_>> {
    let explicit = caused_by(process, Cause::Explicit);
    let paused: f64 = explicit.iter().map(|collection| collection.paused()).sum();
    let matters = paused > process.paused() / 4.0 || explicit.len() > process.collections.len() / 4;
    (explicit.len() >= PATTERN && matters).then(|| Finding {
        problem: Problem::ExplicitCollections,
        evidence: format!(
            "The program asked for {} of the {} collections, and for {} of the {} in pauses.",
            explicit.len(),
            process.collections.len(),
            millis_text(paused),
            millis_text(process.paused()),
        ),
        example: &explicit[0].line,
    })
}

fn churn(process: &Process) -> Option<Finding<'_>> {
    let unasked = || process.collections.iter().filter(|collection| collection.cause != Cause::Explicit);
    let (count, freed) = (unasked().count(), unasked().map(|collection| collection.freed).sum::<f64>());
    let kept = process.collections.iter().map(|collection| collection.used).fold(0.0, f64::max);
    let seconds = process.span().map(|millis| millis / 1e3).filter(|&seconds| seconds > 0.0);
    if count < 10 || freed < 4.0 * kept || seconds.is_some_and(|seconds| (count as f64) < seconds) {
        return None;
    }
    let rate = seconds.map_or(String::new(), |seconds| format!(" ({} a second)", bytes_text(freed / seconds)));
    let (freed, kept) = (bytes_text(freed), bytes_text(kept));
    let evidence = format!(
        "{count} collections freed {freed} of short-lived objects{rate}, and none left more than {kept} in use."
    );
    Some(Finding { problem: Problem::Churn, evidence, example: &unasked().nth(count / 2)?.line })
}
