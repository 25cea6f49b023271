//! Runs each program in `tests/optimizer`, and checks the optimized graph of each method against the `///` lines above
//! it. Every run must also print what the interpreter prints.
//!
//! | line | meaning |
//! |---|---|
//! | `has TEXT`, `has N TEXT`, `lacks TEXT` | some, just N, or no nodes are printed with the text |
//! | `PASS removes TEXT` | none are, but some are when the pass is off |
//! | `PASS adds TEXT` | more are than when the pass is off |
//!
//! A flag that switches something off may stand for a pass. A line may end with `in loops`, `when hot` (which leaves
//! out cold blocks), or `without PASS` (which is then off in both runs).

#[allow(dead_code)]
mod support;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};

struct Program {
    class: String,
    classes: PathBuf,
    /// The methods with claims. No others are optimized, so that none of these is inlined before its turn.
    subjects: String,
    interpreted: String,
    /// What has been printed with each choice of flags.
    listings: HashMap<String, String>,
}

fn main() {
    let sources = support::java_files("tests/optimizer");
    let trial = |source: &PathBuf| {
        let (source, sources, class) = (source.clone(), sources.clone(), source.file_stem()?.to_str()?.to_owned());
        (class != "Hot").then(|| Trial::test(class.clone(), move || check(&source, class, support::compiled(&sources))))
    };
    libtest_mimic::run(&Arguments::from_args(), sources.iter().filter_map(trial).collect()).exit();
}

fn check(source: &Path, class: String, classes: PathBuf) -> Result<(), Failed> {
    let (text, mut claims, mut waiting) = (fs::read_to_string(source)?, Vec::new(), Vec::new());
    for line in text.lines().map(str::trim) {
        match line.strip_prefix("/// ") {
            Some(claim) => waiting.push(claim),
            None => {
                let method = line.split('(').next().and_then(|head| head.rsplit(' ').next()).unwrap_or_default();
                claims.extend(waiting.drain(..).map(|claim| (method, claim)));
            }
        }
    }
    let subjects = claims.iter().map(|(method, _)| format!("{class}.{method}")).collect::<Vec<_>>().join(",");
    let mut program = Program { class, classes, subjects, interpreted: String::new(), listings: HashMap::new() };
    program.interpreted = program.run("-Xint")?;
    let mut failures = String::new();
    for (method, claim) in claims {
        if !program.holds(method, claim)? {
            failures += &format!("{method}: not so that it {claim}\n{}\n", program.graph(method, "")?);
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.into()) }
}

/// The flags that switch these off.
fn switches(names: &[&str]) -> String {
    let (mut flags, passes): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| name.starts_with('-'));
    let list = format!("-XX:DisablePasses={}", passes.join(","));
    flags.extend((!passes.is_empty()).then_some(list.as_str()));
    flags.join(" ")
}

impl Program {
    fn run(&self, flags: &str) -> Result<String, Failed> {
        let mut command = support::dexel_run();
        let done = command.args(flags.split_whitespace()).arg("-cp").arg(&self.classes).arg(&self.class).output()?;
        if !done.status.success() {
            return Err(format!("with {flags}: {}", String::from_utf8_lossy(&done.stderr)).into());
        }
        Ok(String::from_utf8(done.stdout)?)
    }

    /// The last graph made for calls of a method.
    fn graph(&mut self, method: &str, flags: &str) -> Result<&str, Failed> {
        if !self.listings.contains_key(flags) {
            let eagerly = "-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=3000 -XX:-UseOnStackReplacement";
            let chosen = format!("-XX:OptimizeOnly={0} -XX:PrintAssemblyOf={0}", self.subjects);
            let listing = self.run(&format!("{eagerly} {chosen} -XX:+VerifyIR {flags}"))?;
            if !listing.lines().filter(|line| line.parse::<i64>().is_ok()).eq(self.interpreted.lines()) {
                return Err(format!("the output with `{flags}` is not the interpreter's").into());
            }
            self.listings.insert(flags.to_owned(), listing);
        }
        let found = self.listings[flags].rsplit_once(&format!(" {}.{method}(", self.class));
        Ok(found.and_then(|(_, rest)| rest.split("\n\n").next()).ok_or(format!("{method} was not optimized"))?)
    }

    fn count(&mut self, method: &str, off: &[&str], pattern: &str) -> Result<usize, Failed> {
        let (in_loops, when_hot) = (pattern.strip_suffix(" in loops"), pattern.strip_suffix(" when hot"));
        let (mut is_searched, mut count) = (true, 0);
        for line in self.graph(method, &switches(off))?.lines() {
            if line.starts_with(' ') {
                count += usize::from(is_searched && line.contains(in_loops.or(when_hot).unwrap_or(pattern)));
            } else {
                is_searched =
                    (in_loops.is_none() || line.contains("in loop")) && (when_hot.is_none() || !line.contains("cold"));
            }
        }
        Ok(count)
    }

    fn holds(&mut self, method: &str, claim: &str) -> Result<bool, Failed> {
        let (claim, off) =
            claim.split_once(" without ").map_or((claim, Vec::new()), |(claim, pass)| (claim, vec![pass]));
        let (first, rest) = claim.split_once(' ').ok_or("a claim has a pattern")?;
        let (second, pattern) = rest.split_once(' ').unwrap_or((rest, ""));
        Ok(match (first, second.parse::<usize>()) {
            ("has", Ok(wanted)) => self.count(method, &off, pattern)? == wanted,
            ("has", _) => self.count(method, &off, rest)? > 0,
            ("lacks", _) => self.count(method, &off, rest)? == 0,
            ("vectorize", _) if !has_vectors() => true,
            (pass, _) => {
                let (with, without) =
                    (self.count(method, &off, pattern)?, self.count(method, &[&off[..], &[pass]].concat(), pattern)?);
                if second == "adds" { with > without } else { with == 0 && without > 0 }
            }
        })
    }
}

fn has_vectors() -> bool {
    std::arch::is_x86_feature_detected!("avx2")
}
