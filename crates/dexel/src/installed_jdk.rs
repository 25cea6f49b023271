//! Finds the JDK whose class library Dexel runs on.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

const SUPPORTED_VERSIONS: [u32; 3] = [17, 21, 25];
const ADVICE: &str = "Install OpenJDK 17, 21 or 25, and set JAVA_HOME to its folder.";

pub struct InstalledJdk {
    pub home: PathBuf,
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub feature_version: u32,
}

impl InstalledJdk {
    /// The JDK that `JAVA_HOME` names, else the one that the first `java` on the PATH belongs to.
    pub fn find() -> Result<InstalledJdk> {
        if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            return InstalledJdk::at(Path::new(&home)).map_err(|error| anyhow!("JAVA_HOME: {error:#}.\n{ADVICE}"));
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let java = env::split_paths(&path).map(|folder| folder.join("java")).find(|java| java.is_file());
        let java =
            java.with_context(|| format!("JAVA_HOME is not set, and there is no java on the PATH.\n{ADVICE}"))?;
        let java = java.canonicalize()?;
        InstalledJdk::at(java.ancestors().nth(2).unwrap_or(&java))
            .map_err(|error| anyhow!("the java on the PATH is {}, but {error:#}.\n{ADVICE}", java.display()))
    }

    /// The folder that `dexel jdk` put this program in. A JDK's launchers pay no heed to `JAVA_HOME`.
    #[cfg(feature = "runtime")]
    pub fn around_this_program() -> Result<InstalledJdk> {
        let program = env::current_exe()?;
        InstalledJdk::at(program.ancestors().nth(2).unwrap_or(&program))
            .map_err(|error| anyhow!("{error:#}.\nRun `dexel jdk DIR` to write a JDK folder for Dexel."))
    }

    /// The JDK that a folder of `dexel jdk` links to. Any other JDK gives itself.
    #[cfg(feature = "runtime")]
    pub fn original(self) -> Result<InstalledJdk> {
        if !self.home.join(crate::jdk_folder::MARKER).is_symlink() {
            return Ok(self);
        }
        InstalledJdk::at(&fs::read_link(self.home.join("release"))?.with_file_name(""))
    }

    pub fn at(home: &Path) -> Result<InstalledJdk> {
        let not_a_jdk = |file: &str| format!("{} is not a JDK: it has no `{file}` file", home.display());
        let release = fs::read_to_string(home.join("release")).ok().with_context(|| not_a_jdk("release"))?;
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="));
        let version = version.unwrap_or("unknown").trim().trim_matches('"');
        let feature_version = version.split(|c: char| !c.is_ascii_digit()).next().and_then(|text| text.parse().ok());
        let feature_version = feature_version
            .filter(|version| SUPPORTED_VERSIONS.contains(version))
            .with_context(|| format!("{} has Java version {version}, which is not supported", home.display()))?;
        let jdk = InstalledJdk { home: home.canonicalize()?, feature_version };
        ensure!(jdk.module_image().is_file(), not_a_jdk("lib/modules"));
        Ok(jdk)
    }

    pub fn module_image(&self) -> PathBuf {
        self.home.join("lib/modules")
    }
}
