//! One random program by every road. `cargo xtask fuzz` runs many more.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use dexel_fuzz::{Runner, Trial};

#[test]
fn every_road_agrees_with_the_interpreter() {
    let folder = tempfile::tempdir().unwrap();
    let runner = Runner {
        dexel: Path::new(env!("CARGO_BIN_EXE_dexel")),
        command: &|program| Ok(Command::new(program)),
        folder: folder.path().to_owned(),
        timeout: Duration::from_secs(180),
    };
    let differences = Trial { runner, seed: 1, methods: 40, calls: 1000, peer: None }.differences().unwrap();
    assert!(differences.is_empty(), "repeat with `cargo xtask fuzz --methods 40`\n{}", differences.join("\n"));
}
