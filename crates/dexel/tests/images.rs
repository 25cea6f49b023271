//! Images change speed and nothing else: `dexel compile`, the automatic cache, packages and zygotes.

mod support;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{process, thread};

use assert_cmd::Command;
use dexel_archive::{Compression, Manifest, PackedEntry, ZipWriter};
use tempfile::TempDir;

const DEXEL: &str = env!("CARGO_BIN_EXE_dexel");
const FROM_IMAGE: &str = "app.App$Square source: image";

/// A folder with `app.jar`, and room for a cache.
struct Project(TempDir);

fn expected(sum: i32, arguments: &str, rest: &str) -> String {
    format!("sum {sum}, [{arguments}]\n{rest}\napp.jar 1.5 true module java.sql\n")
}

fn plain() -> String {
    expected(450_000, "", "initialized\nnull null false")
}

fn output(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.write_jar(3);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_jar(&self, side: u8) {
        let manifest = b"Main-Class: app.App\nImplementation-Version: 1.5\n";
        self.pack("app.jar", ("tests/images", "app/"), side, &[(Manifest::PATH, manifest)]);
    }

    fn write_plugin(&self, bonus: u8) {
        self.pack("plugin.jar", ("tests/images/plugin", "plugin/"), bonus, &[]);
        let nested = fs::read(self.path("plugin.jar")).unwrap();
        self.pack("host.jar", ("tests/images/host", ""), 0, &[("lib/plugin.jar", &nested)]);
    }

    /// Rewrites a jar in place, with `number` for a constant of 3, and always the same size and modification time.
    fn pack(&self, name: &str, (sources, package): (&str, &str), number: u8, others: &[(&str, &[u8])]) {
        let classes = support::compiled(&support::java_files(sources)).join(package);
        let file = File::create(self.path(name)).unwrap();
        let mut jar = ZipWriter::new(&file);
        others.iter().for_each(|(name, bytes)| jar.add(&PackedEntry::new(*name, bytes, Compression::None)).unwrap());
        for class in fs::read_dir(classes).unwrap().map(Result::unwrap) {
            let (name, mut bytes) = (class.file_name().into_string().unwrap(), fs::read(class.path()).unwrap());
            if name == "Rules.class" || name == "Part.class" {
                const ICONST_0: u8 = 3;
                let constant = bytes.windows(2).rposition(|pair| pair == [ICONST_0 + 3, 0xac]).unwrap();
                bytes[constant] = ICONST_0 + number;
            }
            jar.add(&PackedEntry::new(format!("{package}{name}"), &bytes, Compression::None)).unwrap();
        }
        jar.finish().unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    fn dexel(&self, line: &str) -> Command {
        let mut command = support::isolated(DEXEL);
        command.current_dir(&self.0).args(line.split(' '));
        command
    }

    fn cached(&self, line: &str) -> Command {
        let mut command = self.dexel(line);
        command.env("DEXEL_CACHE", self.path("cache"));
        command
    }

    fn with_image() -> Project {
        let project = Project::new();
        assert_eq!(output(&mut project.dexel("run --save-profile profile -jar app.jar")), plain());
        project.dexel("compile --profile profile -o image app.jar").assert().success();
        project
    }

    fn warm_cache(&self, line: &str) {
        for step in [line, line, "cache wait"] {
            self.cached(step).env("SEEN", "canary").assert().success();
        }
    }

    fn cache_files(&self) -> Vec<PathBuf> {
        let inside = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path());
        inside(&self.path("cache")).flat_map(|entry| inside(&entry)).collect()
    }

    /// What the run from the image prints beyond what a run without it does, when asked to log.
    fn log_of_same_run(&self, line: &str) -> String {
        let expected = output(&mut self.dexel(&format!("run {line}")));
        for flags in ["-Xbatch", "-XX:+VerifyHeap -XX:GCStress=499"] {
            self.dexel(&format!("run --image image {flags} {line}"))
                .assert()
                .success()
                .stdout(expected.clone())
                .stderr("");
        }
        output(&mut self.dexel(&format!("run --image image -verbose:class -XX:+PrintCompilation {line}")))
    }

    fn with_plugin_image(line: &str, inputs: &str) -> Project {
        let project = Project::new();
        project.write_plugin(3);
        project.dexel(&format!("run --save-profile profile {line}")).assert().success();
        project.dexel(format!("compile --profile profile -o image {inputs}").trim_end()).assert().success();
        project
    }

    fn uses_cached_image(&self) -> bool {
        output(&mut self.cached("run -verbose:class -jar app.jar")).contains(FROM_IMAGE)
    }
}

#[test]
fn a_run_from_an_image_has_its_own_state_and_classes() {
    let project = Project::with_image();
    assert!(output(&mut project.dexel("run --image image -verbose:class -jar app.jar")).contains(FROM_IMAGE));
    assert_eq!(output(&mut project.dexel("run --image image -jar app.jar")), plain());
    for heap in ["-XX:+VerifyHeap -XX:GCStress=499", "-Xgc:MC -XX:+VerifyHeap -XX:GCStress=4999"] {
        let mut other = project.dexel(&format!("run --image image {heap} -ea -Dseen=a -jar app.jar late"));
        assert_eq!(output(other.env("SEEN", "b")), expected(500_000, "late", "-100\ninitialized\na b true"));
    }
}

#[test]
fn every_filter_works_without_a_profile() {
    let project = Project::new();
    for filter in ["verify", "speed"] {
        project.dexel(&format!("compile --filter {filter} -j 2 -o image app.jar")).assert().success();
        assert!(output(&mut project.dexel("run --image image -verbose:class -jar app.jar")).contains(FROM_IMAGE));
        let late = expected(500_000, "late", "-100\ninitialized\nnull null false");
        assert_eq!(output(&mut project.dexel("run --image image -jar app.jar late")), late);
    }
}

#[test]
fn an_edited_class_is_noticed_and_the_rest_is_kept() {
    let project = Project::with_image();
    project.write_jar(2);
    assert_eq!(output(&mut project.dexel("run --image image -jar app.jar")), plain().replace("450000", "200000"));
    let log = output(&mut project.dexel("run --image image -verbose:class -jar app.jar"));
    assert!(log.contains(FROM_IMAGE) && !log.contains("app.Rules source: image"));
}

#[test]
fn an_image_of_another_class_path_hides_nothing() {
    let project = Project::with_image();
    let missing = project.dexel("run --image image -cp nothing app.App").assert().code(1);
    assert!(String::from_utf8_lossy(&missing.get_output().stderr).contains("ClassNotFoundException: app.App"));
}

/// How often the plug-in's class came from the image, and how often the code of its hot loop did.
fn taken_from_image(log: &str) -> [usize; 2] {
    let woken = |name: &str| log.lines().filter(|line| line.contains(name) && line.ends_with("from the image")).count();
    [log.matches("plugin.Plugin source: image").count(), woken("Plugin::round").max(woken("Plugin::getAsInt"))]
}

#[test]
fn the_classes_of_custom_loaders_are_matched_by_content() {
    for loader in ["plain", "nested"] {
        let project = Project::with_plugin_image(&format!("-cp host.jar Host {loader}"), "host.jar");
        for loaders in [loader, "nested plain nested"] {
            let log = project.log_of_same_run(&format!("-cp host.jar Host {loaders}"));
            assert_eq!(taken_from_image(&log), [1, 1], "{loaders}");
        }
        project.write_plugin(2);
        let log = project.log_of_same_run(&format!("-cp host.jar Host {loader}"));
        assert_eq!(taken_from_image(&log), [1, 0]);
    }
}

#[test]
fn each_of_two_loaders_gets_its_own_copy() {
    let line = "-cp host.jar Host plain plain";
    assert_eq!(taken_from_image(&Project::with_plugin_image(line, "host.jar").log_of_same_run(line)), [2, 2]);
}

#[test]
fn a_loader_that_dies_is_left_out() {
    let line = "-cp host.jar Host dropped plain";
    assert!(Project::with_plugin_image(line, "host.jar").log_of_same_run(line).contains("unloaded: true"));
}

#[test]
fn generated_classes_stay_out_of_the_cache() {
    let project = Project::new();
    project.write_plugin(3);
    project.warm_cache("run -cp host.jar Host generated plain");
    assert_eq!(
        taken_from_image(&output(
            &mut project.cached("run -verbose:class -XX:+PrintCompilation -cp host.jar Host plain")
        )),
        [1, 1]
    );
    assert!(project.cache_files().iter().all(|file| !fs::read(file).unwrap().windows(6).any(|part| part == b"canary")));
}

#[test]
fn modules_and_dex_are_compiled_too() {
    let line = "-p plugin.jar -m plugin/plugin.Plugin";
    let project = Project::with_plugin_image(line, "");
    assert_eq!(taken_from_image(&project.log_of_same_run(line)), [1, 1]);
    let dex = || _ = project.dexel("dex --release --min-api 26 plugin.jar").assert().success();
    dex();
    project.dexel("compile -o image classes.dex").assert().success();
    assert_eq!(taken_from_image(&project.log_of_same_run("-cp classes.dex plugin.Plugin")), [1, 1]);
    project.write_plugin(2);
    dex();
    assert_eq!(taken_from_image(&project.log_of_same_run("-cp classes.dex plugin.Plugin")), [0, 0]);
}

#[test]
fn a_damaged_image_or_profile_is_refused() {
    let project = Project::with_image();
    let whole = fs::read(project.path("image")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..whole.len() - 4096], &flipped, b"short"] {
        fs::write(project.path("image"), damaged).unwrap();
        let done = project.dexel("run --image image -jar app.jar").assert().success().stdout(plain());
        assert!(String::from_utf8_lossy(&done.get_output().stderr).contains("running without the image"));
    }
    fs::write(project.path("profile"), &fs::read(project.path("profile")).unwrap()[..100]).unwrap();
    let refused = project.dexel("compile --profile profile -o image app.jar").assert().code(1);
    assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains("it is damaged"));
}

#[test]
fn the_cache_builds_after_two_runs_settles_and_keeps_no_data() {
    let project = Project::new();
    for step in ["run -jar app.jar", "cache wait"] {
        project.cached(step).assert().success();
    }
    assert!(project.cache_files().iter().all(|file| !file.ends_with("image")));
    project.warm_cache("run -Dseen=canary -jar app.jar canary");
    let before = project.cache_files();
    assert!(project.uses_cached_image());
    assert_eq!(output(&mut project.cached("run -jar app.jar")), plain());
    assert_eq!(project.cache_files(), before);
    assert!(before.iter().all(|file| !fs::read(file).unwrap().windows(6).any(|part| part == b"canary")));
    assert!(output(&mut project.cached("cache list")).contains("app.jar"));
    project.cached("cache clear").assert().success();
    assert!(project.cache_files().is_empty());
}

#[test]
fn the_cache_survives_damage_and_distrusts_a_shared_folder() {
    let project = Project::new();
    project.warm_cache("run -jar app.jar");
    let set_mode = |mode| fs::set_permissions(project.path("cache"), fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o777);
    assert!(!project.uses_cached_image());
    set_mode(0o700);
    for image in project.cache_files().iter().filter(|file| file.ends_with("image")) {
        let mut bytes = fs::read(image).unwrap();
        bytes[4096..].fill(0xcc);
        fs::write(image, bytes).unwrap();
    }
    project.cached("run -jar app.jar").assert().success().stdout(plain()).stderr("");
    project.warm_cache("run -jar app.jar");
    assert!(project.uses_cached_image());
}

#[test]
fn a_package_runs_where_there_is_no_jdk() {
    let project = Project::new();
    project.dexel("package -o made --java-option -Dseen=packed app.jar").assert().success();
    fs::rename(project.path("made"), project.path("moved")).unwrap();
    assert!(!project.path("moved/lib/server").exists());
    let launcher = || {
        let mut launcher = Command::new(project.path("moved/bin/app"));
        launcher.env_clear();
        launcher
    };
    assert_eq!(output(launcher().arg("-x")), expected(500_000, "-x", "initialized\npacked null false"));
    assert!(output(launcher().env("JAVA_TOOL_OPTIONS", "-verbose:class")).contains(FROM_IMAGE));
}

struct Zygote(process::Child);

impl Drop for Zygote {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_zygote_runs_each_caller_as_itself() {
    let project = Project::new();
    let mut parent = process::Command::new(DEXEL);
    let parent = parent.current_dir(&project.0).args("zygote --socket socket -- -Xss2m -cp app.jar".split(' '));
    let mut zygote = Zygote(parent.env("SEEN", "parent").spawn().unwrap());
    while !project.path("socket").exists() {
        assert!(zygote.0.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(output(&mut project.dexel("run --zygote socket -Xss2m app.App")), plain());
    assert!(
        output(project.dexel("run --zygote socket -Xss2m app.App").env("JAVA_TOOL_OPTIONS", "-verbose:class"))
            .contains(FROM_IMAGE)
    );
    let mut own = project.dexel("run --zygote socket -Xss2m -ea -Dseen=a -jar app.jar fail");
    own.env("SEEN", "b").assert().code(7).stdout(expected(500_000, "fail", "initialized\na b true"));
    let refused = project.dexel("run --zygote socket -Xmx1g app.App").assert().code(1);
    assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains("the zygote's VM options are"));
}
