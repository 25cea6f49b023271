//! The sampler's stacks, in the format of `pprof` (its `profile.proto`).

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use hashbrown::HashMap;
use parking_lot::Mutex;
use prost::encoding::{bytes, string, uint64};

use super::sampler::INTERVAL;
use crate::execution::stack::FrameKind;
use crate::{Activation, Method, Thread};

const DEEPEST_STACK: usize = 512;

/// Names are taken when a method is first seen, since its class may be gone by the end.
#[derive(Default)]
struct Profile {
    strings: Vec<String>,
    /// Ids by method, and by method and offset.
    functions: HashMap<u32, u64>,
    locations: HashMap<(u32, u32), u64>,
    /// The encoded functions and locations.
    tables: Vec<u8>,
    stacks: HashMap<Vec<u64>, u64>,
}

// Fields of `Profile`.
const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const LOCATION: u32 = 4;
const FUNCTION: u32 = 5;
const STRING_TABLE: u32 = 6;
const PERIOD_TYPE: u32 = 11;
const PERIOD: u32 = 12;

static PROFILE: LazyLock<Mutex<Profile>> =
    LazyLock::new(|| Mutex::new(Profile { strings: vec![String::new()], ..Profile::default() }));

/// A message whose fields, numbered from one, are these numbers.
fn numbers(values: &[u64]) -> Vec<u8> {
    let mut message = Vec::new();
    (1..).zip(values).for_each(|(field, value)| uint64::encode(field, value, &mut message));
    message
}

impl Profile {
    fn string(&mut self, text: impl Into<String>) -> u64 {
        self.strings.push(text.into());
        self.strings.len() as u64 - 1
    }

    fn function(&mut self, method: &'static Method) -> u64 {
        let next = self.functions.len() as u64 + 1;
        if *self.functions.entry(method.id()).or_insert(next) == next {
            let name = self.string(format!("{}.{}", method.class().external_name(), method.name));
            let file = self.string(String::from_utf8_lossy(method.class().source_file().unwrap_or_default()));
            bytes::encode(FUNCTION, &numbers(&[next, name, 0, file]), &mut self.tables);
        }
        self.functions[&method.id()]
    }

    fn location(&mut self, activation: Activation) -> u64 {
        const LINE: u32 = 4;
        let (method, offset, next) = (activation.method, activation.offset(), self.locations.len() as u64 + 1);
        let id = *self.locations.entry((method.id(), offset)).or_insert(next);
        if id == next {
            let mut location = numbers(&[id]);
            bytes::encode(
                LINE,
                &numbers(&[self.function(method), method.line_at(offset).max(0) as u64]),
                &mut location,
            );
            bytes::encode(LOCATION, &location, &mut self.tables);
        }
        id
    }

    fn encode(&mut self) -> Vec<u8> {
        let period = INTERVAL.as_nanos() as u64;
        let mut out = self.tables.clone();
        let time = numbers(&[self.string("cpu"), self.string("nanoseconds")]);
        bytes::encode(SAMPLE_TYPE, &numbers(&[self.string("samples"), self.string("count")]), &mut out);
        bytes::encode(SAMPLE_TYPE, &time, &mut out);
        bytes::encode(PERIOD_TYPE, &time, &mut out);
        uint64::encode(PERIOD, &period, &mut out);
        let mut stacks: Vec<_> = self.stacks.iter().collect();
        stacks.sort_unstable();
        for (stack, &count) in stacks {
            let mut sample = Vec::new();
            uint64::encode_packed(1, stack, &mut sample);
            uint64::encode_packed(2, &[count, count * period], &mut sample);
            bytes::encode(SAMPLE, &sample, &mut out);
        }
        string::encode_repeated(STRING_TABLE, &self.strings, &mut out);
        out
    }
}

/// The thread must be stopped.
pub(super) fn record(thread: &Thread) {
    let mut profile = PROFILE.lock();
    let mut stack = Vec::new();
    if let Some(FrameKind::Prologue(args)) = thread.frames().next().map(|frame| frame.kind()) {
        stack.push(profile.location(Activation { method: args.method(), position: None }));
    }
    thread.walk(|activation| {
        stack.push(profile.location(activation));
        if stack.len() < DEEPEST_STACK { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    if !stack.is_empty() {
        *profile.stacks.entry(stack).or_default() += 1;
    }
}

pub(super) fn write(path: &Path) {
    let encoded = PROFILE.lock().encode();
    if let Err(error) = std::fs::write(path, encoded) {
        eprintln!("dexel: cannot write the profile {}: {error}", path.display());
    }
}
