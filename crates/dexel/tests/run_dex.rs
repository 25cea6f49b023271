//! Running DEX: class paths, Android's class loaders, reflection, and damaged files.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use dexel_archive::{Compression, PackedEntry, ZipWriter};
use tempfile::TempDir;

/// An empty folder in which programs are built and run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn tool(&self, program: impl AsRef<Path>, arguments: &str) -> assert_cmd::Command {
        let mut command = support::isolated(program.as_ref());
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    fn javac(&self, arguments: &str, sources: &[PathBuf]) {
        let flags = format!("-J-XX:TieredStopAtLevel=1 --release 17 -g -parameters -encoding UTF-8 {arguments}");
        self.tool(support::jdk_tool("javac"), &flags).args(sources).assert().success();
    }

    /// The one DEX file that these inputs give.
    fn dex(&self, inputs: &[PathBuf]) -> Vec<u8> {
        self.tool(env!("CARGO_BIN_EXE_dexel"), "dex --min-api 26 --output .").args(inputs).assert().success();
        fs::read(self.path("classes.dex")).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn zip(&self, name: &str, entries: &[(&str, &[u8])]) {
        let mut zip = ZipWriter::new(Vec::new());
        entries
            .iter()
            .for_each(|(name, content)| zip.add(&PackedEntry::new(*name, content, Compression::Fast)).unwrap());
        self.write(name, zip.finish().unwrap());
    }

    /// Whether it succeeded, and its standard output and error.
    fn run(&self, arguments: &str) -> (bool, String) {
        let done = support::dexel_run().current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        (done.status.success(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    }

    fn prints(&self, arguments: &str, expected: &str) {
        assert_eq!(self.run(arguments), (true, expected.to_owned()), "{arguments}");
    }
}

fn source(name: &str) -> PathBuf {
    support::repository().join("tests/dex").join(name)
}

fn expected(name: &str) -> String {
    fs::read_to_string(source(name)).unwrap()
}

/// Has a host program in `host`, and the plug-in as `plugin.dex` and `plugin.apk`.
fn with_plugin(host: &str) -> Folder {
    let folder = Folder::new();
    folder.tool(env!("CARGO_BIN_EXE_dexel"), "dalvik-jar dalvik.jar").assert().success();
    folder.javac("-cp dalvik.jar -d host", &[source(host)]);
    let plugin = support::compiled(&support::java_files("tests/dex/plugin"));
    let [greeter, helper] =
        ["Greeter", "Helper"].map(|name| folder.dex(&[plugin.join(format!("plugin/{name}.class"))]));
    folder.zip("plugin.apk", &[("classes.dex", &greeter), ("classes2.dex", &helper), ("plugin/note.txt", b"note")]);
    folder.write("plugin.dex", folder.dex(&[plugin]));
    folder
}

/// Has `Main`, which prints `Which.name()` and a resource; and three versions of `Which`, as `a`, `b` and `c`.
fn with_versions() -> Folder {
    let folder = Folder::new();
    let main = r#"public class Main { public static void main(String[] a) throws Exception {
        var note = Main.class.getResourceAsStream("note.txt");
        System.out.print(Which.name() + (note == null ? "" : new String(note.readAllBytes())));
        System.out.print(Main.class.getResource("Main.class") == null ? "" : " from a class file"); } }"#;
    folder.write("Main.java", main);
    folder.write("Which.java", r#"class Which { static String name() { return "version?"; } }"#);
    folder.javac("-d .", &["Main.java".into(), "Which.java".into()]);
    folder.write("main.dex", folder.dex(&["Main.class".into()]));
    let template = fs::read(folder.path("Which.class")).unwrap();
    let mark = template.windows(8).position(|text| text == b"version?").unwrap() + 7;
    for version in ['a', 'b', 'c'] {
        folder
            .write(&format!("{version}.class"), [&template[..mark], &[version as u8], &template[mark + 1..]].concat());
        folder.write(&format!("{version}.dex"), folder.dex(&[format!("{version}.class").into()]));
    }
    folder
}

#[test]
fn class_path_mixes_dex_and_jars_in_order() {
    let folder = with_versions();
    let [main, a, b, c] = ["main.dex", "a.dex", "b.class", "c.dex"].map(|name| fs::read(folder.path(name)).unwrap());
    folder.zip("b.jar", &[("Which.class", &b)]);
    folder.zip("c.zip", &[("classes.dex", &c), ("note.txt", b"!")]);
    folder.zip("both.jar", &[("classes.dex", &a), ("Which.class", &b)]);
    folder.zip("zip named.dex", &[("classes.dex", &c)]);
    folder.zip("many.apk", &[("classes.dex", &main), ("classes2.dex", &c), ("classes3.dex", &a)]);
    let manifest = b"Main-Class: Main\nClass-Path: absent.dex zip%20named.dex a.dex\n";
    folder.zip("app.jar", &[("META-INF/MANIFEST.MF", manifest), ("classes.dex", &main), ("note.txt", b"?")]);

    folder.prints("-cp main.dex:a.dex:b.jar:c.zip Main", "versiona!");
    folder.prints("-cp absent.dex:b.jar:a.dex:main.dex Main", "versionb");
    folder.prints("-cp c.zip:b.jar:. Main", "versionc! from a class file");
    folder.prints("-cp both.jar:main.dex Main", "versionb");
    folder.prints("-cp many.apk Main", "versionc");
    folder.prints("-jar app.jar", "versionc?");
}

#[test]
fn a_damaged_file_on_the_class_path_is_named() {
    let folder = with_versions();
    let [whole, class] = ["a.dex", "b.class"].map(|name| fs::read(folder.path(name)).unwrap());
    let changed = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    folder.write("short.dex", &whole[..whole.len() - 1]);
    folder.write("empty.dex", "");
    folder.write("new.dex", changed(5, b'9'));
    folder.zip("bad.apk", &[("classes.dex", &whole), ("classes2.dex", &changed(20, !whole[20]))]);
    for (file, message) in [
        ("short.dex", "short.dex: the DEX file is cut short"),
        ("empty.dex", "empty.dex: not a DEX file"),
        ("new.dex", "new.dex: DEX version 09"),
        ("bad.apk", "bad.apk (classes2.dex): the DEX file's checksum does not match"),
    ] {
        let (succeeded, output) = folder.run(&format!("-cp main.dex:{file}:c.dex Main"));
        assert!(!succeeded && output.contains("java.lang.ClassFormatError") && output.contains(message), "{output}");
    }
    folder.zip("plain.jar", &[("classes.dex", b"only a resource"), ("Which.class", &class)]);
    folder.prints("-cp plain.jar:main.dex Main", "versionb");
}

#[test]
fn androids_loaders_load_plugins() {
    with_plugin("Loaders.java").prints("-Xmx128m -XX:HeapGrowthLimit=64m -cp host Loaders", &expected("Loaders.out"));
}

#[test]
fn damaged_code_and_tables_give_java_errors() {
    let outcomes = "[549755813888, 0.5, s]\n[ClassFormatError, ClassNotFoundException, VerifyError, ran]\n";
    with_plugin("Damaged.java").prints("-Xmx64m -cp host Damaged 1 1500", outcomes);
}

#[test]
fn reflection_and_stack_traces_match_class_files() {
    let folder = Folder::new();
    folder.javac("-nowarn -d classes", &[source("Metadata.java")]);
    folder.dex(&["classes".into()]);
    folder.prints("-cp classes Metadata", &expected("Metadata.out"));
    folder.prints("-cp classes.dex Metadata", &expected("Metadata.out"));
}
