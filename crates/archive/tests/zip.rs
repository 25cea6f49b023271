use dexel_archive::{Compression, Error, Manifest, PackedEntry, Zip, ZipWriter};

fn zip_of<'a>(entries: impl IntoIterator<Item = (&'a str, &'a [u8])>, compression: Compression) -> Vec<u8> {
    let mut writer = ZipWriter::new(Vec::new());
    for (name, content) in entries {
        writer.add(&PackedEntry::new(name, content, compression)).unwrap();
    }
    writer.finish().unwrap()
}

fn read(zip: &Zip, name: &str) -> Vec<u8> {
    zip.read(name).unwrap().unwrap().into_owned()
}

const SCRIPT: &[u8] = b"#!/bin/sh\nexec java -jar \"$0\"\n";

#[test]
fn entries_survive_each_compression() {
    let long = b"0123456789".repeat(20_000);
    for compression in [Compression::None, Compression::Fast, Compression::Default] {
        let zip = Zip::from_bytes(zip_of([("é/A.class", &long[..]), ("empty", b"")], compression)).unwrap();
        assert_eq!(read(&zip, "é/A.class"), long);
        assert_eq!(read(&zip, "empty"), b"");
        assert!(zip.find("A.class").is_none());
    }
}

#[test]
fn the_last_duplicate_wins_and_both_are_listed() {
    let zip = Zip::from_bytes(zip_of([("a", &b"1"[..]), ("a", b"2")], Compression::Fast)).unwrap();
    assert_eq!(read(&zip, "a"), b"2");
    assert!(zip.entry(0).is_replaced() && !zip.entry(1).is_replaced());
    assert_eq!(zip.entries().map(|entry| entry.read().unwrap()[0]).collect::<Vec<_>>(), b"12");
}

#[test]
fn a_script_may_come_first() {
    let zip = Zip::from_bytes([SCRIPT, &zip_of([("a", &b"text"[..])], Compression::Fast)].concat()).unwrap();
    assert_eq!(read(&zip, "a"), b"text");
}

#[test]
fn zip64_holds_more_than_65535_entries() {
    let names: Vec<String> = (0..66_000).map(|number| number.to_string()).collect();
    let bytes = zip_of(names.iter().map(|name| (name.as_str(), name.as_bytes())), Compression::None);
    for prefix in [b"", SCRIPT] {
        let zip = Zip::from_bytes([prefix, &bytes].concat()).unwrap();
        assert_eq!(zip.len(), names.len());
        assert_eq!(read(&zip, "65999"), b"65999");
    }
}

#[test]
fn damage_gives_an_error_or_the_right_content() {
    let content = b"some text, some text, and some more text";
    let good = zip_of([("a", &content[..])], Compression::Default);
    for position in 0..good.len() {
        assert!(Zip::from_bytes(good[..position].to_vec()).is_err());
        for bit in 0..8 {
            let mut bad = good.clone();
            bad[position] ^= 1 << bit;
            let Ok(zip) = Zip::from_bytes(bad) else { continue };
            assert!(zip.entries().filter_map(|entry| entry.read().ok()).all(|read| *read == content[..]));
        }
    }
}

#[test]
fn a_huge_claimed_size_is_refused() {
    let mut bytes = zip_of([("a", &b"text"[..])], Compression::Fast);
    let header = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[header + 27] = 0x7F;
    assert!(matches!(Zip::from_bytes(bytes).unwrap().read("a"), Err(Error::EntryTooLarge { .. })));
}

#[test]
fn manifests_take_any_line_end_and_wrapped_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let text =
            "Manifest-Version: 1.0|Main-Class: a.| b.C|Multi-Release: TRUE|||Name: x|Sealed: true|".replace('|', end);
        let zip = Zip::from_bytes(zip_of([("meta-inf/manifest.mf", text.as_bytes())], Compression::Fast)).unwrap();
        let manifest = zip.manifest().unwrap().unwrap();
        assert_eq!((manifest.get("main-class"), manifest.get("Sealed")), (Some("a.b.C"), None));
        assert!(manifest.is_multi_release());
        assert_eq!(manifest.sections[0].get("Name"), Some("x"));
    }
    assert_eq!(Manifest::parse(b"A: \xC3\n \xA9\n").unwrap().get("A"), Some("é"));
    assert!(matches!(Manifest::parse(b"A: b\nnonsense\n"), Err(Error::Manifest { line: 2 })));
}
