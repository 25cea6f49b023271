//! The ways in which the test programs are dexed, and which programs make sense in each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::support;

pub struct DexMode {
    pub name: &'static str,
    pub run_flags: &'static str,
    is_debug: bool,
    api: u32,
    output: OnceLock<PathBuf>,
}

/// At this level nothing is desugared, so the DEX has nests, records, sealed classes and call sites.
const UNDESUGARED: u32 = 35;

pub static DEX_MODES: [DexMode; 5] = [
    DexMode::new("dex_debug_21", "", true, 21),
    DexMode::new("dex_release_21", "-Xbatch -XX:+VerifyIR", false, 21),
    DexMode::new("dex_debug_26", "-Xint", true, 26),
    DexMode::new("dex_release_26", "-Xcomp -XX:+VerifyIR", false, 26),
    DexMode::new("dex_undesugared", "", true, UNDESUGARED),
];

impl DexMode {
    const fn new(name: &'static str, run_flags: &'static str, is_debug: bool, api: u32) -> DexMode {
        DexMode { name, run_flags, is_debug, api, output: OnceLock::new() }
    }

    pub fn suits(&self, program: &str) -> bool {
        match program {
            // They read or change their own class files.
            "Agents" | "ClassUnloading" | "HiddenClasses" | "HiddenUnloading" => false,
            // DEX has neither type annotations nor an order of members.
            "Reflection" => false,
            // They need method handles, or interfaces with code.
            "Atomics" | "ClassInitialization" | "Deoptimization" | "Handles" => self.api >= 26,
            // They would see the classes that desugaring adds, and the attributes that it drops.
            "LanguageFeatures" | "StackTraces" => self.api == UNDESUGARED,
            "ExceptionMessages" => self.is_debug,
            // A debug build may leave a dead object in a register that is a variable elsewhere.
            "ClassLoaders" | "References" => !self.is_debug,
            _ => true,
        }
    }

    /// A zip of the classes as DEX, made once for each run of the tests.
    pub fn dexed(&self, classes: &Path) -> &Path {
        self.output.get_or_init(|| {
            let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(self.name).with_extension("zip");
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            support::isolated(env!("CARGO_BIN_EXE_dexel"))
                .current_dir(&folder)
                .args(["dex", if self.is_debug { "--debug" } else { "--release" }, "--force-passthrough-assertions"])
                .args(["--output", "new.zip", "--min-api", &self.api.to_string()])
                .args((self.api == UNDESUGARED).then_some("--no-desugaring"))
                .arg(classes)
                .assert()
                .success();
            fs::rename(folder.path().join("new.zip"), &output).unwrap();
            output
        })
    }
}
