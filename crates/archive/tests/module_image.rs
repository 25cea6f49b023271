//! Reads images that the `jlink` on the PATH writes.

use std::path::Path;
use std::process::Command;

use dexel_archive::ModuleImage;

fn link(output: &Path, compression: u8) -> ModuleImage {
    let status = Command::new("jlink")
        .args(["-J-XX:TieredStopAtLevel=1", "--add-modules=java.logging", "--disable-plugin=generate-jli-classes"])
        .arg(format!("--compress={compression}"))
        .arg("--output")
        .arg(output)
        .status();
    assert!(status.expect("jlink is on the PATH").success());
    ModuleImage::open(output.join("lib/modules")).unwrap()
}

#[test]
fn plain_and_compressed_images_hold_the_same_classes() {
    let folder = tempfile::tempdir().unwrap();
    let [plain, shared, zipped] = [0, 1, 2].map(|level| link(&folder.path().join(level.to_string()), level));

    assert_eq!(plain.module_of_package("java/util/logging"), Some("java.logging"));
    assert_eq!(plain.module_of_package("java.util"), Some("java.base"));
    assert_eq!(plain.module_of_package("java"), None);
    assert!(plain.class("java/lang/Object").unwrap().read().unwrap().starts_with(&[0xCA, 0xFE, 0xBA, 0xBE]));
    assert!(plain.find("java.logging", "java/lang/Object.class").is_none());
    assert!((0..1000).all(|number| plain.class(format!("java/lang/Absent{number}")).is_none()));

    let classes: Vec<_> =
        plain.resources().filter(|class| class.is_class() && class.path().starts_with("java/")).collect();
    assert!(classes.len() > 3000);
    for class in classes {
        for image in [&plain, &shared, &zipped] {
            assert!(image.find(class.module(), class.path()) == Some(class.read().unwrap()), "{class} differs");
        }
    }
}

#[test]
fn another_kind_of_file_is_refused() {
    let error = ModuleImage::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")).err().unwrap();
    assert_eq!(error.to_string(), "not a valid module image: its magic number is wrong");
}
