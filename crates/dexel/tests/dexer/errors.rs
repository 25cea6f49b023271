//! Bad input gives one message that names the place, and leaves the output as it was.

use crate::Folder;
use crate::outputs::{APP, PRINTED, write_large_class, zip};
use dexel_classfile::ClassFile;
use dexel_classfile::attribute::name;

#[test]
fn bad_flags_are_named() {
    let folder = Folder::new();
    for (arguments, message) in [
        ("--fast in", "unknown option --fast; `dexel dex --help` lists the options"),
        ("--debug --release in", "--release: --debug and --release cannot both be given"),
        ("--output a --output b in", "--output: it is given twice"),
        ("in --output", "--output must be followed by PATH"),
        ("--min-api x in", "--min-api: `x` is not a positive number"),
        ("--desugared-lib x.json in", "--desugared-lib is not supported"),
        ("--main-dex-rules x in", "--main-dex-rules is not supported"),
        ("--force-ah:Handler in", "--force-ah: it must be followed by a colon and CLASS.METHOD"),
        ("--globals-output g in", "--globals-output needs --intermediate"),
        ("--release", "no inputs; `dexel dex --help` describes the command"),
    ] {
        assert_eq!(folder.failure(arguments), format!("error: {message}"));
    }
}

#[test]
fn bad_inputs_are_named_and_nothing_is_written() {
    let folder = Folder::new();
    let class = folder.read("in/Part.class");
    let jar = |name, bytes| folder.write(name, zip([("Part.class".to_owned(), bytes)]));
    jar("cut.jar", class[..200].to_vec());
    jar("new.jar", [&class[..7], &[70], &class[8..]].concat());
    let letter = class.windows(8).position(|text| text == b"describe").unwrap() + 4;
    jar("name.jar", [&class[..letter], b" ", &class[letter + 1..]].concat());
    jar("copy.jar", class.clone());
    ["A", "B"].into_iter().for_each(|name| write_large_class(&folder, name));
    folder.dex("--min-api 28 --output out in");
    let before = folder.read("out/classes.dex");
    folder.write("new.dex", &before);
    folder.write("flipped.dex", [&before[..200], &[!before[200]], &before[201..]].concat());
    folder.write("main", "A.class\nB.class\n");
    for (arguments, start) in [
        ("gone.jar", "gone.jar: No such file"),
        ("main", "main: not a valid zip file"),
        ("cut.jar", "cut.jar:Part.class: Truncated class file"),
        ("new.jar", "new.jar:Part.class: class Part: class file version 70 is not supported"),
        ("in/Part.class copy.jar", "in/Part.class: class Part: it is also defined in copy.jar:Part.class"),
        ("flipped.dex", "flipped.dex: the DEX file's checksum does not match"),
        ("--min-api 21 new.dex", "new.dex: DEX version 039 is too new for API level 21"),
        (
            "--map-diagnostics warning error in/Polymorphic.class",
            "class Polymorphic: method call(Ljava/lang/invoke/MethodHandle;)J: a call through",
        ),
        (
            "name.jar",
            "name.jar:Part.class: class Part: method desc ibe()Ljava/lang/String;: DEX does not allow the name `desc ibe` below API level 30",
        ),
        (
            "A.dex B.dex",
            "B.dex: class B: 80000 fields do not fit in one DEX file, which holds at most 65536; raise --min-api",
        ),
        (
            "--main-dex-list main A.dex B.dex",
            "B.dex: class B: 80000 fields do not fit in one DEX file, which holds at most 65536; shorten",
        ),
        ("--main-dex-list main --min-api 21 A.dex", "a main-dex list is only for API levels below 21"),
        ("--startup-profile main A.dex", "main: line 1 is not a rule"),
        ("--intermediate --globals-output main/file A.dex", "main/file: cannot write it"),
    ] {
        let message = folder.failure(&format!("--output out {arguments}"));
        assert!(message.starts_with(&format!("error: {start}")) && message.lines().count() == 1, "{message}");
        assert!(folder.list("out") == ["classes.dex"] && folder.read("out/classes.dex") == before);
    }
}

#[test]
fn what_old_devices_cannot_load_throws_where_it_is_used() {
    let folder = Folder::new();
    let warned = folder.command("dex --min-api 21 in/Polymorphic.class").assert().success();
    assert!(warned.get_output().stderr.starts_with(b"warning: class Polymorphic: method call"));
    assert_eq!(
        folder.run("classes.dex", "Polymorphic"),
        "a call through a method or variable handle needs --min-api 26 or higher\n"
    );
    folder.command("dex --min-api 26 in/Polymorphic.class").assert().success().stderr("");
    assert_eq!(folder.run("classes.dex", "Polymorphic"), "2\n");
}

#[test]
fn a_wrong_table_of_variables_is_no_error() {
    let folder = Folder::new();
    let mut bytes = folder.read("in/Part.class");
    let class = ClassFile::parse(&bytes).unwrap();
    let mut attributes = class.methods().filter_map(|method| Some(method.code(class.pool())?.attributes));
    let table = attributes.find_map(|all| all.named(class.pool(), name::LOCAL_VARIABLE_TABLE)).unwrap();
    let first_length = table.data.as_ptr().addr() - bytes.as_ptr().addr() + 4;
    bytes[first_length] = 0xff;
    folder.write("in/Part.class", bytes);
    folder.dex(&format!("--debug {APP} in/Part.class"));
    assert_eq!(folder.run("classes.dex", "App"), PRINTED);
}
