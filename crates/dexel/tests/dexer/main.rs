//! `dexel dex`, through its command line: the code that it makes, its outputs and its errors.

mod assertions;
mod code;
mod desugaring;
mod errors;
mod outputs;
mod random;
#[path = "../support/mod.rs"]
#[allow(dead_code)]
mod support;
mod worker;

use assert_cmd::Command;
use dexel_dexfile::DexFile;
use dexel_dexfile::model::{Class, Importer, Items};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A folder to work in, which starts with the class files of `tests/dexer` in `in`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("in")).unwrap();
        for class in fs::read_dir(support::compiled(&support::java_files("tests/dexer"))).unwrap().flatten() {
            fs::copy(class.path(), folder.path("in").join(class.file_name())).unwrap();
        }
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The sorted names of the files in a subfolder.
    fn list(&self, name: &str) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path(name))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn command(&self, line: &str) -> Command {
        let mut command = support::isolated(env!("CARGO_BIN_EXE_dexel"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    #[track_caller]
    fn dex(&self, arguments: &str) {
        self.command(&format!("dex {arguments}")).assert().success();
    }

    /// The message of a run that must fail.
    #[track_caller]
    fn failure(&self, arguments: &str) -> String {
        let failed = self.command(&format!("dex {arguments}")).assert().code(1).stdout("");
        String::from_utf8_lossy(&failed.get_output().stderr).trim_end().to_owned()
    }

    /// What a program prints on Dexel.
    #[track_caller]
    fn run(&self, class_path: &str, main: &str) -> String {
        let done = support::dexel_run().current_dir(self.0.path()).args(["-cp", class_path, main]).assert().success();
        String::from_utf8_lossy(&done.get_output().stdout).into_owned()
    }

    fn classes(&self, items: &Items, name: &str) -> Vec<Class> {
        let bytes = self.read(name);
        let file = DexFile::parse(&bytes).unwrap();
        let importer = Importer::new(file, items);
        (0..file.class_count()).map(|index| importer.class(index).unwrap()).collect()
    }

    fn class_names(&self, name: &str) -> Vec<String> {
        let items = Items::default();
        self.classes(&items, name).iter().map(|class| items.show_class(class.ty)).collect()
    }
}
