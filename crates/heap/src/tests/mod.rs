//! The heap on a mock virtual machine, always under the verifier.

mod behaviour;
mod mock;
mod schedules;

use crate::{HeapOptions, PlanKind};

fn options(flags: &str) -> HeapOptions {
    let mut options = HeapOptions { verify: true, parallel_threads: Some(3), ..HeapOptions::default() };
    flags.split_whitespace().for_each(|flag| assert_eq!(options.parse_flag(flag), Ok(true), "{flag}"));
    options
}

fn for_each_plan(flags: &str, mut test: impl FnMut(HeapOptions)) {
    for (name, plan) in PlanKind::NAMES {
        println!("plan {name}");
        test(HeapOptions { plan, ..options(flags) });
    }
}
