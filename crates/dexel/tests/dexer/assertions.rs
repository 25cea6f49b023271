//! What each flag makes of the assertions in `tests/desugaring/assertions`.

use crate::{Folder, support};
use dexel_dexfile::Opcode;
use dexel_dexfile::model::{Class, Items};

fn dexed(flags: &str) -> Folder {
    let folders = ["", "app", "app/inner", "kotlin"];
    let sources = folders.map(|folder| support::java_files(&format!("tests/desugaring/assertions/{folder}")));
    let folder = Folder::new();
    folder.command(&format!("dex {flags}")).arg(support::compiled(&sources.concat())).assert().success();
    folder
}

fn class(folder: &Folder, items: &Items, name: &str) -> Class {
    folder.classes(items, "classes.dex").into_iter().find(|class| items.show_class(class.ty) == name).unwrap()
}

/// The names of a class's fields and methods.
fn members(folder: &Folder, name: &str) -> String {
    let items = Items::default();
    let class = class(folder, &items, name);
    let names = class.fields.iter().map(|field| items.field(field.id).name);
    let names = names.chain(class.methods.iter().map(|method| items.method(method.id).name));
    names.map(|name| items.show_string(name)).collect::<Vec<_>>().join(" ")
}

fn code_of_next(folder: &Folder) -> Box<[u16]> {
    let items = Items::default();
    let methods = class(folder, &items, "IdGenerator").methods;
    methods.into_iter().find(|method| items.show_method(method.id) == "next()I").unwrap().code.unwrap().units
}

#[test]
fn by_default_nothing_of_an_assertion_is_left() {
    let folder = dexed("--release");
    assert_eq!(code_of_next(&folder).len(), 7);
    assert_eq!(members(&folder, "IdGenerator"), "id <init> next");
    // Neither its lambdas nor the accessor that its nested class would need.
    assert_eq!(members(&folder, "app.A"), "secret <init> check");
    assert!(!folder.class_names("classes.dex").iter().any(|name| name.starts_with("app.A$-")));
    assert_eq!(members(&folder, "app.inner.C"), "rounds <clinit> <init> check");
}

#[test]
fn a_forced_assertion_tests_no_flag_and_throws_last() {
    let folder = dexed("--release --force-enable-assertions");
    let units = code_of_next(&folder);
    assert_eq!((units.len(), units[26] as u8), (27, Opcode::THROW.0));
    assert_eq!(members(&folder, "IdGenerator"), "id <init> next");
}

#[test]
fn a_passed_through_assertion_keeps_its_flag() {
    assert_eq!(members(&dexed("--release --force-pa"), "IdGenerator"), "$assertionsDisabled id <clinit> <init> next");
}

#[test]
fn the_last_matching_scope_decides() {
    let handled =
        "handled:null handled:afalse handled:nested handled:ab handled:inner handled:2 evaluated handled:kotlin";
    for (flags, failures) in [
        ("", "evaluated"),
        ("--force-ea", "IdGenerator A Nested AB C evaluated Kotlin"),
        ("--force-ea --force-pa", "evaluated"),
        ("--force-ea:...", "IdGenerator evaluated"),
        ("--force-ea:app.A", "A Nested evaluated"),
        ("--force-ea:ap... --force-ea:app.A$Nested", "Nested evaluated"),
        ("--force-ea:app... --force-da:app.inner...", "A Nested AB evaluated"),
        ("--force-da:app.inner... --force-ea:app...", "A Nested AB C evaluated Kotlin"),
        ("--force-ea:kotlin._Assertions", "evaluated Kotlin"),
        ("--force-ea:app.inner.LikeKotlin", "evaluated Kotlin"),
        ("--force-ah:Main.handle", handled),
        ("--release --min-api 26 --force-ah:Main.handle", handled),
        (
            "--force-ea:app.A --force-ah:Main.handle:app.inner...",
            "A Nested handled:inner handled:2 evaluated handled:kotlin",
        ),
    ] {
        assert_eq!(dexed(flags).run("classes.dex", "Main").trim_end(), failures, "{flags}");
    }
}
