//! `dexel jdk`: a folder that stands for a JDK, whose tools are Dexel and whose other files are the installed JDK's.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::installed_jdk::InstalledJdk;
use crate::run::tools;

const EXAMPLES: &str = "\
Example:
  dexel jdk ~/jdks/dexel
  JAVA_HOME=~/jdks/dexel mvn test";

/// The link that marks a folder as ours to update.
pub const MARKER: &str = "bin/dexel";
/// HotSpot's own folders in `lib`.
const LEFT_OUT: [&str; 4] = ["server", "client", "minimal", "zero"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A new or empty folder, or one that this command wrote before
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The JDK to stand on [default: JAVA_HOME, else the one on the PATH]
    #[arg(long, value_name = "JDK")]
    from: Option<PathBuf>,
}

pub fn main(Arguments { folder, from }: Arguments) -> Result<()> {
    let jdk = from.map_or_else(InstalledJdk::find, |home| InstalledJdk::at(&home))?;
    let is_ours = |folder: &Path| folder.join(MARKER).is_symlink();
    let source = jdk.original()?.home;
    let is_empty = fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty || is_ours(&folder), "{} is not empty, and `dexel jdk` did not write it", folder.display());
    write(&source, &folder).with_context(|| format!("could not write {}", folder.display()))
}

fn write(source: &Path, folder: &Path) -> io::Result<()> {
    let bin = folder.join("bin");
    fs::create_dir_all(&bin)?;
    link(Path::new("java"), &folder.join(MARKER))?;
    // A copy, since tools follow a link to `java` to find the JDK. The rename lets a running one be replaced.
    fs::copy(env::current_exe()?, bin.join("java.new"))?;
    fs::rename(bin.join("java.new"), bin.join("java"))?;
    for tool in tools::names().filter(|tool| source.join("bin").join(tool).exists()) {
        link(Path::new("java"), &bin.join(tool))?;
    }
    link_entries(&source.join("lib"), &folder.join("lib"), &LEFT_OUT)?;
    link_entries(source, folder, &["bin", "lib"])
}

fn link_entries(source: &Path, folder: &Path, left_out: &[&str]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(source)? {
        let name = entry?.file_name();
        if !left_out.iter().any(|other| name == *other) {
            link(&source.join(&name), &folder.join(&name))?;
        }
    }
    Ok(())
}

/// Replaces an older link, but never a file that the user put in its place.
fn link(target: &Path, path: &Path) -> io::Result<()> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    if path.exists() { Ok(()) } else { symlink(target, path) }
}
