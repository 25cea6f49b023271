//! The real classes that get damaged: those of a JDK, or of the jars in `DEXEL_MUTATE_JARS`.

use dexel_archive::{ModuleImage, Zip};
use dexel_dexer::{Input, Inputs, Mode, Options, Output, Result, dex};
use fastrand::Rng;
use std::path::PathBuf;
use std::{env, num};

/// Larger classes would only take longer.
const MAX_BYTES: usize = 6000;

pub struct Samples {
    classes: Vec<Vec<u8>>,
    /// Where their supertypes and nest mates are.
    library: Vec<Input>,
}

fn jdk_home() -> PathBuf {
    env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let folders = env::var_os("PATH").unwrap();
        let javac = env::split_paths(&folders).find_map(|folder| folder.join("javac").canonicalize().ok());
        javac.expect("the tests need a JDK").ancestors().nth(2).unwrap().to_owned()
    })
}

impl Samples {
    pub fn load() -> Samples {
        let jars: Vec<PathBuf> = env::var_os("DEXEL_MUTATE_JARS").iter().flat_map(env::split_paths).collect();
        let mut classes = Vec::new();
        for zip in jars.iter().map(|jar| Zip::open(jar).unwrap()) {
            let entries = zip.entries().filter(|entry| entry.name().ends_with(".class"));
            classes.extend(entries.map(|entry| entry.read().unwrap().into_owned()));
        }
        if jars.is_empty() {
            let image = ModuleImage::open(jdk_home().join("lib/modules")).unwrap();
            let found = image.resources().filter(|found| found.is_class() && found.size() < MAX_BYTES);
            classes.extend(found.map(|class| class.read().unwrap().into_owned()));
        }
        classes.retain(|class| class.len() < MAX_BYTES);
        Samples { classes, library: jars.into_iter().chain([jdk_home()]).map(Input::from).collect() }
    }

    pub fn pick(&self, random: &mut Rng) -> Vec<u8> {
        // The larger of two, as most classes have little code.
        let both = [(); 2].map(|()| random.choice(&self.classes).unwrap());
        both.into_iter().max_by_key(|class| class.len()).unwrap().clone()
    }

    /// Dexes one file with random options.
    pub fn dex(&self, random: &mut Rng, bytes: &[u8]) -> Result<Output> {
        let program = vec![Input::Bytes { name: "sample".into(), bytes: bytes.into() }];
        let options = Options {
            mode: random.choice([Mode::Debug, Mode::Release]).unwrap(),
            min_api: random.choice([1, 21, 26, 35]).unwrap(),
            desugar: random.u8(..4) != 0,
            threads: num::NonZero::new(1),
            ..Options::default()
        };
        dex(&Inputs { program, library: self.library.clone(), ..Inputs::default() }, &options)
    }
}
