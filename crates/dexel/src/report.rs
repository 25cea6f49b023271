//! `dexel report`: an HTML page that explains a collector log.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};

#[derive(clap::Args)]
pub struct Arguments {
    /// The output of -verbose:gc or -Xloggc, or a device's logcat
    log: PathBuf,
    /// Where to write the page [default: LOG with .html added]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// The frame rate whose budget pauses are held against
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..=1000))]
    fps: u32,
}

pub fn main(Arguments { log, output, fps }: Arguments) -> anyhow::Result<()> {
    let bytes = fs::read(&log).with_context(|| format!("cannot read {}", log.display()))?;
    let processes = dexel_report::parse(&encoding_rs::UTF_8.decode(&bytes).0);
    ensure!(
        !processes.is_empty(),
        "{} has no collector lines of Dexel, ART or Dalvik; run with -verbose:gc",
        log.display()
    );

    let output = output.unwrap_or_else(|| log.with_added_extension("html"));
    ensure!(
        fs::canonicalize(&output).ok() != Some(fs::canonicalize(&log).unwrap_or_default()),
        "the page would overwrite the log"
    );
    let page = dexel_report::render(&log.file_name().unwrap_or_default().to_string_lossy(), &processes, fps);
    fs::write(&output, page).with_context(|| format!("cannot write {}", output.display()))?;

    for process in &processes {
        let owner = process.id.map_or(String::new(), |id| format!("Process {id}: "));
        for finding in dexel_report::diagnose(process) {
            println!("{owner}{}. {}", finding.problem.title(), finding.evidence);
        }
    }
    println!("Wrote {}", output.display());
    Ok(())
}
