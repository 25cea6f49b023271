//! `dexel package`: an application in a folder that needs no JDK, with a launcher and an image.
//!
//! The folder is a `jlink`ed runtime without HotSpot. `bin/NAME` is this program, which finds `app/NAME.args`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use dexel_archive::{ModuleImage, Zip};
use dexel_classfile::{ClassFile, Constant};

use crate::compile::read_profile;
use crate::installed_jdk::InstalledJdk;

pub const APPLICATION_FOLDER: &str = "app";

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  dexel run --save-profile tool.profile -jar tool.jar typical-input
  dexel package --profile tool.profile -o dist tool.jar
  dist/bin/tool input")]
pub struct Arguments {
    /// The folder to make; it must not exist
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The launcher's name [default: that of the first jar]
    #[arg(long)]
    name: Option<String>,
    /// [default: the first jar's Main-Class]
    #[arg(long, value_name = "CLASS")]
    main_class: Option<String>,
    /// A profile from `dexel run --save-profile`; without one every method is compiled
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// Modules that the jars neither name nor were seen to use, such as jdk.localedata
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    add_modules: Vec<String>,
    /// An option for every run, such as -Xmx1g
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    java_option: Vec<String>,
    /// The class path, in order
    #[arg(required = true)]
    jars: Vec<PathBuf>,
}

/// Adds the JDK modules of the classes that a jar names: in its code, or in strings that reflection may be given.
fn add_named_modules(jar: &Zip, jdk: &ModuleImage, modules: &mut BTreeSet<String>) -> Result<()> {
    for entry in jar.entries().filter(|entry| entry.name().ends_with(".class")) {
        let bytes = entry.read()?;
        let Ok(class) = ClassFile::parse(&bytes) else { continue };
        let texts = (1..class.pool().count()).filter_map(|index| match class.pool().get(index) {
            Constant::Utf8(text) => Some(String::from_utf8_lossy(text).replace('.', "/")),
            _ => None,
        });
        for text in texts.filter(|text| text.contains('/')) {
            let in_descriptors = text.split(';').filter_map(|part| Some(part.split_once('L')?.1));
            modules.extend(
                in_descriptors
                    .chain([&*text])
                    .filter_map(|name| jdk.class(name))
                    .map(|class| class.module().to_owned()),
            );
        }
    }
    Ok(())
}

fn run(what: &str, command: &mut Command) -> Result<()> {
    let done = command.env("DEXEL_CACHE", "off").output()?;
    ensure!(done.status.success(), "{what} failed: {}", String::from_utf8_lossy(&[done.stdout, done.stderr].concat()));
    Ok(())
}

pub fn main(arguments: Arguments) -> Result<()> {
    let Arguments { output, name, main_class, profile, add_modules, java_option, jars } = arguments;
    ensure!(!output.exists(), "{} already exists", output.display());
    let (jdk, dexel) = (InstalledJdk::find()?, env::current_exe()?);
    let open = |jar: &PathBuf| Zip::open(jar).with_context(|| format!("cannot read {}", jar.display()));
    let archives = jars.iter().map(open).collect::<Result<Vec<_>>>()?;
    let declared_main = archives[0].manifest()?.and_then(|manifest| manifest.get("Main-Class").map(str::to_owned));
    let main_class = main_class.or(declared_main).context("the first jar names no Main-Class: give --main-class")?;
    let name = name.or_else(|| Some(jars[0].file_stem()?.to_str()?.to_owned())).context("give --name")?;
    ensure!(
        Path::new(&name).file_name() == Some(OsStr::new(&name)) && name != "dexel",
        "{name} cannot be a launcher's name"
    );

    let (library, mut modules) = (ModuleImage::open(jdk.module_image())?, BTreeSet::from_iter(add_modules));
    modules.insert("java.base".to_owned());
    archives.iter().try_for_each(|jar| add_named_modules(jar, &library, &mut modules))?;
    for path in &profile {
        modules.extend(
            read_profile(path)?
                .class_names()
                .filter_map(|name| library.class(name))
                .map(|class| class.module().to_owned()),
        );
    }

    let unfinished =
        tempfile::tempdir_in(std::path::absolute(&output)?.parent().context("the output needs a parent folder")?)?;
    let root = unfinished.path().join("package");
    let mut jlink = Command::new(&dexel);
    jlink.args(["run", "-m", "jdk.jlink/jdk.tools.jlink.internal.Main", "--no-header-files", "--no-man-pages"]);
    jlink.args(["--strip-native-commands", "--add-modules", &Vec::from_iter(modules).join(","), "--output"]);
    run("jlink", jlink.arg(&root))?;
    fs::remove_dir_all(root.join("lib/server"))?;

    let application = root.join(APPLICATION_FOLDER);
    [&application, &root.join("bin")].into_iter().try_for_each(fs::create_dir_all)?;
    let (mut copies, mut lines) = (Vec::new(), vec![main_class]);
    for jar in &jars {
        let file_name = jar.file_name().and_then(OsStr::to_str).context("a jar's name is not text")?;
        ensure!(!copies.contains(&application.join(file_name)), "two jars are named {file_name}");
        copies.push(application.join(file_name));
        fs::copy(jar, application.join(file_name))?;
        lines.push(file_name.to_owned());
    }
    lines.extend([String::new()].into_iter().chain(java_option));
    ensure!(lines.iter().all(|line| !line.contains('\n')), "a name or option has a line break in it");
    fs::write(application.join(format!("{name}.args")), lines.join("\n") + "\n")?;
    fs::copy(&dexel, root.join("bin").join(&name))?;

    let mut compile = Command::new(&dexel);
    compile
        .env("JAVA_HOME", &root)
        .arg("compile")
        .args(profile.iter().flat_map(|path| [OsStr::new("--profile"), path.as_os_str()]));
    run("compiling", compile.arg("-o").arg(application.join(format!("{name}.image"))).args(&copies))?;
    Ok(fs::rename(&root, &output)?)
}

/// If this program is a package's launcher, its image and `java`'s arguments up to the main class.
///
/// The `.args` file has the main class, the jars, an empty line, and then the options: one to a line.
pub fn own_launch() -> Option<(PathBuf, Vec<std::ffi::OsString>)> {
    let program = env::current_exe().ok()?;
    let (application, name) = (program.ancestors().nth(2)?.join(APPLICATION_FOLDER), program.file_name()?.to_str()?);
    let text = fs::read_to_string(application.join(format!("{name}.args"))).ok()?;
    let mut lines = text.lines();
    let main_class = lines.next()?;
    let class_path =
        env::join_paths(lines.by_ref().take_while(|line| !line.is_empty()).map(|jar| application.join(jar))).ok()?;
    let arguments = lines.map(Into::into).chain(["-cp".into(), class_path, main_class.into()]);
    Some((application.join(format!("{name}.image")), arguments.collect()))
}
