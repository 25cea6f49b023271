//! One random program, run by every road and compared with the interpreter.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::Runner;
use crate::expressions::Generator;
use crate::runner::Outcome;

const DRIVER: &str = include_str!("Driver.java");
const JAVAC: [&str; 4] = ["run", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-g"];
const TIERS: [&str; 8] = [
    "-Xmixed",
    "-Xbatch -XX:TieredStopAtLevel=1",
    "-Xbatch -XX:TieredStopAtLevel=2",
    "-Xbatch -XX:TieredStopAtLevel=3",
    "-Xbatch -XX:+VerifyIR",
    "-Xbatch -XX:+VerifyIR -XX:+CompileStress",
    "-Xbatch -XX:+VerifyIR -XX:GCStress=2003 -XX:-TieredCompilation -XX:CompileThreshold=300",
    "-Xcomp -XX:+VerifyIR",
];
/// The dexer's mode and API level.
const DEXINGS: [(&str, &str); 4] = [("--release", "21"), ("--release", "26"), ("--debug", "21"), ("--debug", "26")];

pub struct Trial<'a> {
    pub runner: Runner<'a>,
    pub seed: u64,
    pub methods: usize,
    /// Of each method.
    pub calls: u32,
    /// A `java` to check the interpreter against.
    pub peer: Option<&'a Path>,
}

impl Trial<'_> {
    /// Describes each road that differs. The program stays in the runner's folder.
    pub fn differences(&self) -> Result<Vec<String>> {
        let (runner, calls) = (&self.runner, self.calls.to_string());
        let path = |name: &str| runner.folder.join(name).display().to_string();
        let [driver, source, classes, image] = ["Driver.java", "Fuzz.java", "classes", "speed.image"].map(path);
        fs::create_dir_all(&classes)?;
        fs::write(&driver, DRIVER)?;
        fs::write(&source, Generator::new(self.seed).program(self.methods))?;
        runner.dexel(&[&JAVAC, &["-d", &classes, &driver, &source]])?.successful().context("javac")?;

        let program = ["-cp", &classes, "Driver", &calls];
        let expected = runner.dexel(&[&["run", "-Xint"], &program])?.successful().context("the interpreter")?;
        let mut differences = Vec::new();
        let mut compare = |command: &Path, arguments: &[&[&str]]| -> Result<()> {
            let arguments = arguments.concat();
            let outcome = runner.run(command, &arguments)?;
            if !outcome.agrees_with(&expected) {
                let what = describe(&expected, &outcome);
                differences.push(format!("{} {}\n  {what}", command.display(), arguments.join(" ")));
            }
            Ok(())
        };
        if let Some(peer) = self.peer {
            // With only its first compiler, HotSpot gives every exception a stack trace.
            compare(peer, &[&["-XX:TieredStopAtLevel=1"], &program])?;
        }
        for flags in TIERS {
            compare(runner.dexel, &[&["run"], &flags.split(' ').collect::<Vec<_>>(), &program])?;
        }
        runner
            .dexel(&[&["compile", "--filter", "speed", "-o", &image, &classes]])?
            .successful()
            .context("the image")?;
        compare(runner.dexel, &[&["run", "-Xbatch", "--image", &image], &program])?;
        for (mode, level) in DEXINGS {
            let dex = path(&format!("dex{mode}-{level}.zip"));
            let dexed = runner.dexel(&[&["dex", mode, "--min-api", level, "--output", &dex, &classes]])?;
            dexed.successful().with_context(|| format!("dexing with {mode} --min-api {level}"))?;
            compare(runner.dexel, &[&["run", "-Xbatch", "-XX:+VerifyIR", "-cp", &dex, "Driver", &calls]])?;
        }
        Ok(differences)
    }
}

/// Each line of output is a method's number and its checksum.
fn describe(expected: &Outcome, actual: &Outcome) -> String {
    let pairs = expected.output.lines().zip(actual.output.lines());
    let wrong: Vec<&str> = pairs.filter(|(a, b)| a != b).filter_map(|(line, _)| line.split(' ').next()).collect();
    format!("wrong methods: [{}]; {}", wrong.join(", "), actual.ending())
}
