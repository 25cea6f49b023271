//! Writes sampled stacks in the format of `pprof` (its `profile.proto`).

#![forbid(unsafe_code)]

use std::time::Duration;

use hashbrown::HashMap;
use prost::encoding::{bytes, string, uint64};

// Fields of `Profile`.
const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const LOCATION: u32 = 4;
const FUNCTION: u32 = 5;
const STRING_TABLE: u32 = 6;
const PERIOD_TYPE: u32 = 11;
const PERIOD: u32 = 12;
/// A field of `Location`.
const LINE: u32 = 4;

#[derive(Default)]
pub struct Profile {
    /// All but the first, which is empty.
    strings: Vec<String>,
    last_id: u64,
    /// The encoded functions and locations.
    tables: Vec<u8>,
    stacks: HashMap<Vec<u64>, u64>,
}

/// A message whose fields, numbered from one, are these numbers.
fn numbers(values: &[u64]) -> Vec<u8> {
    let mut message = Vec::new();
    (1..).zip(values).for_each(|(field, value)| uint64::encode(field, value, &mut message));
    message
}

impl Profile {
    fn string(&mut self, text: &str) -> u64 {
        self.strings.push(text.to_owned());
        self.strings.len() as u64
    }

    /// Gives the id of a new function.
    pub fn function(&mut self, name: &str, file: &str) -> u64 {
        self.last_id += 1;
        bytes::encode(FUNCTION, &numbers(&[self.last_id, self.string(name), 0, self.string(file)]), &mut self.tables);
        self.last_id
    }

    /// Gives the id of a new location.
    pub fn location(&mut self, function: u64, line: u64) -> u64 {
        self.last_id += 1;
        let mut location = numbers(&[self.last_id]);
        bytes::encode(LINE, &numbers(&[function, line]), &mut location);
        bytes::encode(LOCATION, &location, &mut self.tables);
        self.last_id
    }

    /// The locations are innermost first.
    pub fn add_samples(&mut self, locations: Vec<u64>, count: u64) {
        *self.stacks.entry(locations).or_default() += count;
    }

    /// Each sample stands for `interval` of CPU time.
    pub fn encode(mut self, interval: Duration) -> Vec<u8> {
        let (period, mut out) = (interval.as_nanos() as u64, std::mem::take(&mut self.tables));
        let time = numbers(&[self.string("cpu"), self.string("nanoseconds")]);
        bytes::encode(SAMPLE_TYPE, &numbers(&[self.string("samples"), self.string("count")]), &mut out);
        bytes::encode(SAMPLE_TYPE, &time, &mut out);
        bytes::encode(PERIOD_TYPE, &time, &mut out);
        uint64::encode(PERIOD, &period, &mut out);
        let mut stacks: Vec<_> = self.stacks.into_iter().collect();
        stacks.sort_unstable();
        for (stack, count) in stacks {
            let mut sample = Vec::new();
            uint64::encode_packed(1, &stack, &mut sample);
            uint64::encode_packed(2, &[count, count * period], &mut sample);
            bytes::encode(SAMPLE, &sample, &mut out);
        }
        string::encode(STRING_TABLE, &String::new(), &mut out);
        string::encode_repeated(STRING_TABLE, &self.strings, &mut out);
        out
    }
}
