//! The sampler's stacks, as a profile for `pprof`.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use dexel_pprof::Profile;
use hashbrown::HashMap;
use parking_lot::Mutex;

use super::sampler::INTERVAL;
use crate::execution::stack::FrameKind;
use crate::{Activation, Thread};

const DEEPEST_STACK: usize = 512;

/// Names are taken when a method is first seen, since its class may be gone by the end.
#[derive(Default)]
struct Samples {
    profile: Profile,
    /// Ids by method, and by method and offset.
    functions: HashMap<u32, u64>,
    locations: HashMap<(u32, u32), u64>,
}

static SAMPLES: LazyLock<Mutex<Samples>> = LazyLock::new(Mutex::default);

impl Samples {
    fn location(&mut self, activation: Activation) -> u64 {
        let (method, offset) = (activation.method, activation.offset());
        *self.locations.entry((method.id(), offset)).or_insert_with(|| {
            let function = *self.functions.entry(method.id()).or_insert_with(|| {
                let file = String::from_utf8_lossy(method.class().source_file().unwrap_or_default());
                self.profile.function(&format!("{}.{}", method.class().external_name(), method.name), &file)
            });
            self.profile.location(function, method.line_at(offset).max(0) as u64)
        })
    }
}

/// The thread must be stopped.
pub(super) fn record(thread: &Thread) {
    let mut samples = SAMPLES.lock();
    let mut stack = Vec::new();
    if let Some(FrameKind::Prologue(args)) = thread.frames().next().map(|frame| frame.kind()) {
        stack.push(samples.location(Activation { method: args.method(), position: None }));
    }
    thread.walk(|activation| {
        stack.push(samples.location(activation));
        if stack.len() < DEEPEST_STACK { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    if !stack.is_empty() {
        samples.profile.add_samples(stack, 1);
    }
}

pub(super) fn write(path: &Path) {
    let encoded = std::mem::take(&mut *SAMPLES.lock()).profile.encode(INTERVAL);
    if let Err(error) = std::fs::write(path, encoded) {
        eprintln!("dexel: cannot write the profile {}: {error}", path.display());
    }
}
