//! Kinds of input, ways to package, and merging.

use crate::Folder;
use dexel_archive::{Compression, PackedEntry, Zip, ZipWriter};
use dexel_dexfile::model::{Class, Field, Items};
use dexel_dexfile::{Target, Writer, access};

pub const APP: &str = "in/App.class in/App$Point.class";
pub const PRINTED: &str = "3 Point[x=1] part 8\n";

pub fn zip(entries: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Vec::new());
    entries.into_iter().for_each(|(name, bytes)| zip.add(&PackedEntry::new(name, &bytes, Compression::Fast)).unwrap());
    zip.finish().unwrap()
}

/// Writes `NAME.dex`, whose one class takes more than half of a file's fields.
pub fn write_large_class(folder: &Folder, name: &str) {
    let items = Items::default();
    let mut class = Class::new(items.intern_class(name), access::PUBLIC, Some(items.intern_class("java/lang/Object")));
    let field = |number| {
        Field::new(items.intern_field(class.ty, items.intern_string(format!("f{number}")), items.intern_type("I")), 0)
    };
    class.fields = (0..40_000).map(field).collect();
    folder.write(
        &format!("{name}.dex"),
        Writer::new(&items).write(&[&class], Target { version: 35, min_api: 1 }, 0).unwrap(),
    );
}

#[test]
fn the_same_classes_give_the_same_bytes_in_any_container_on_any_threads() {
    let folder = Folder::new();
    let classes = folder.list("in").into_iter().rev().map(|name| (name.clone(), folder.read(&format!("in/{name}"))));
    let extras = ["module-info.class", "META-INF/versions/9/App.class", "notes.txt"]
        .map(|name| (name.to_owned(), b"not a class".to_vec()));
    folder.write(
        "a.jar",
        zip([("App.class".to_owned(), b"a later entry replaces it".to_vec())].into_iter().chain(classes).chain(extras)),
    );
    folder.write("a.aar", zip([("classes.jar".to_owned(), folder.read("a.jar"))]));
    folder.write("arguments", format!("\u{feff}--thread-count\r\n3\r\n\r\nin/{}", folder.list("in").join("\r\nin/")));
    folder.dex("--release --min-api 26 --thread-count 1 --output first in");
    let expected = folder.read("first/classes.dex");
    folder.write("a.apk", zip(["classes.dex", "assets/plugin.dex"].map(|name| (name.to_owned(), expected.clone()))));
    for input in ["in --thread-count 8", "a.jar", "a.aar", "@arguments", "a.apk", "first/classes.dex"] {
        folder.dex(&format!("--release --min-api 26 --output out.zip {input}"));
        assert!(
            Zip::from_bytes(folder.read("out.zip")).unwrap().read("classes.dex").unwrap().unwrap() == expected,
            "{input}"
        );
    }
}

#[test]
fn the_api_level_decides_the_version() {
    let folder = Folder::new();
    for (flag, version) in [
        ("", "035"),
        ("--min-api 23", "035"),
        ("--min-api 24", "037"),
        ("--min-api 26", "038"),
        ("--min-api 35", "039"),
    ] {
        folder.dex(&format!("{flag} in/Part.class"));
        assert_eq!(&folder.read("classes.dex")[4..7], version.as_bytes());
    }
}

#[test]
fn parts_dexed_apart_merge_into_what_one_run_makes() {
    let folder = Folder::new();
    folder.dex(&format!("--min-api 21 --output whole {APP} in/Part.class"));
    assert_eq!(folder.run("whole/classes.dex", "App"), PRINTED);
    for flags in ["", "--intermediate", "--file-per-class", "--file-per-class-file"] {
        folder.dex(&format!("--min-api 21 {flags} --classpath in --output a.zip {APP}"));
        folder.dex(&format!("--min-api 21 {flags} --classpath in --output b.zip in/Part.class"));
        folder.dex("--min-api 21 --output merged b.zip a.zip");
        assert!(folder.read("merged/classes.dex") == folder.read("whole/classes.dex"), "{flags}");
    }
}

#[test]
fn global_synthetics_can_wait_for_the_merge() {
    let folder = Folder::new();
    let has_tag = |file| folder.class_names(file).iter().any(|name| name.ends_with(".RecordTag"));
    folder.dex(&format!("--min-api 21 --intermediate --globals-output globals --output part {APP} in/Part.class"));
    folder.dex("--min-api 21 --globals globals --globals globals --output merged part/classes.dex");
    assert!(!has_tag("part/classes.dex") && has_tag("merged/classes.dex"));
}

#[test]
fn a_class_file_keeps_its_synthetic_classes() {
    let folder = Folder::new();
    folder.dex("--min-api 21 --file-per-class-file --output together in/Part.class");
    folder.dex("--min-api 21 --file-per-class --output apart in/Part.class");
    assert_eq!(folder.list("together"), ["Part.dex"]);
    assert_eq!(folder.class_names("together/Part.dex").len(), 3, "the class, its lambda and a backport");
    assert_eq!(folder.class_names("apart/Part.dex"), ["Part"]);
}

#[test]
fn classes_overflow_into_further_files_and_stale_ones_go() {
    let folder = Folder::new();
    ["A", "B", "C"].into_iter().for_each(|name| write_large_class(&folder, name));
    folder.dex("--min-api 21 --output out C.dex A.dex B.dex");
    assert_eq!(folder.class_names("out/classes3.dex"), ["C"]);
    folder.write("map", "z.Last -> A:\n    int before -> f0\n");
    folder.dex("--min-api 21 --pg-map map --output out A.dex B.dex");
    assert_eq!((folder.list("out").len(), folder.class_names("out/classes2.dex")), (2, vec!["A".to_owned()]));
}

#[test]
fn listed_classes_come_first_with_their_synthetics() {
    let folder = Folder::new();
    folder.write("main", "# start-up\nPart.class\n");
    folder.dex(&format!("--main-dex-list main --main-dex-list-output written --output legacy {APP} in/Part.class"));
    let main = folder.class_names("legacy/classes.dex");
    assert!(main[0] == "Part" && main[1].starts_with("Part$") && !main.contains(&"App".to_owned()), "{main:?}");
    assert_eq!(String::from_utf8(folder.read("written")).unwrap().lines().count(), main.len());

    folder.write("profile", "HSPLPart;->describe()Ljava/lang/String;\nLGone;\n");
    folder.dex(&format!(
        "--min-api 26 --startup-profile profile --art-profile profile rewritten --output new {APP} in/Part.class"
    ));
    assert_eq!(folder.class_names("new/classes.dex"), main[..2]);
    assert_eq!(folder.run("new/classes.dex:new/classes2.dex", "App"), PRINTED);
    let rewritten = String::from_utf8(folder.read("rewritten")).unwrap();
    assert!(
        rewritten.contains(&format!("HSPL{};->getAsInt()I\n", main[1])) && !rewritten.contains("Gone"),
        "{rewritten}"
    );
}
