//! Samples `dexel compile` with perf.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use inferno::collapse::Collapse;

use super::Bench;
use crate::jvm;

const SAMPLES_A_SECOND: u32 = 4000;

#[derive(clap::Args)]
pub struct Arguments {
    /// A jar or DEX file to compile
    input: PathBuf,
}

pub(super) fn main(bench: &Bench, Arguments { input }: Arguments) -> Result<()> {
    let [samples, pprof, flames] = ["perf.data", "compiler.pprof", "compiler.svg"].map(|name| bench.work.join(name));
    let mut record = bench.setup.command("perf")?;
    record.args(["record", "-q", "-e", "cpu-clock", "--call-graph=dwarf", &format!("-F{SAMPLES_A_SECOND}"), "-o"]);
    jvm::output_of(record.arg(&samples).args(bench.compiling(bench.binary(), 1, &input)))?;
    let fields = "comm,tid,time,event,ip,sym,dso";
    let script =
        jvm::output_of(bench.setup.command("perf")?.args(["script", "--no-inline", "-F", fields, "-i"]).arg(&samples))?;
    let mut folded = Vec::new();
    inferno::collapse::perf::Folder::default().collapse(script.as_bytes(), &mut folded)?;
    let folded = String::from_utf8(folded)?;

    let (mut profile, mut locations) = (dexel_pprof::Profile::default(), HashMap::new());
    for line in folded.lines() {
        let (stack, count) = line.rsplit_once(' ').context("a folded stack ends with its count")?;
        let locate = |name| {
            *locations.entry(name).or_insert_with(|| {
                let function = profile.function(name, "");
                profile.location(function, 0)
            })
        };
        let stack = stack.rsplit(';').map(locate).collect();
        profile.add_samples(stack, count.parse()?);
    }
    fs::write(&pprof, profile.encode(Duration::from_secs(1) / SAMPLES_A_SECOND))?;
    inferno::flamegraph::from_lines(&mut Default::default(), folded.lines(), File::create(&flames)?)?;
    println!("{}\n{}", pprof.display(), flames.display());
    Ok(())
}
