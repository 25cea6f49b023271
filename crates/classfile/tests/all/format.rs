use dexel_classfile::access::*;
use dexel_classfile::{ClassFile, FormatErrorKind, tag};

use crate::builder::{Builder, words};

/// The error for a class of version `major` after `change`, or an empty string.
fn error<T>(major: u16, change: impl FnOnce(&mut Builder) -> T) -> String {
    let mut class = Builder::new(major);
    change(&mut class);
    ClassFile::parse(&class.finish()).unwrap().check_format().err().map(|error| error.to_string()).unwrap_or_default()
}

fn method_error(major: u16, access: u16, name: &str, descriptor: &str) -> String {
    error(major, |class| {
        let code = class.code([0, 300], &[177], &[], &[]);
        class.declare(access, name, descriptor, &[code]);
    })
}

fn code_error(bytecode: &[u8], handlers: &[Vec<u8>], table: impl FnOnce(&mut Builder) -> Vec<Vec<u8>>) -> String {
    error(61, |class| {
        let tables = table(class);
        let code = class.code([0, 1], bytecode, handlers, &tables);
        class.declare(0, "run", "()V", &[code]);
    })
}

#[test]
fn versions() {
    let check = |major, minor: u16, preview| {
        let mut bytes = Builder::new(major).finish();
        bytes[4..6].copy_from_slice(&minor.to_be_bytes());
        ClassFile::parse(&bytes).unwrap().version.check(b"T", 61, preview)
    };
    assert!(check(45, 3, false).is_ok() && check(61, 0, false).is_ok() && check(61, 65535, true).is_ok());
    assert!(check(62, 0, false).unwrap_err().message.contains("more recent version"));
    assert!(check(61, 65535, false).unwrap_err().message.contains("--enable-preview"));
    assert!(check(60, 65535, true).unwrap_err().message.contains("unsupported"));
    assert_eq!(check(61, 1, false).unwrap_err().kind, FormatErrorKind::UnsupportedVersion);
}

#[test]
fn constants() {
    for name in ["", "a.b", "a//b", "/a", "a/", "[V", "[La", "a;"] {
        assert_eq!(error(61, |class| class.class(name)), format!("Illegal class name \"{name}\" in class file Test"));
    }
    assert_eq!(error(61, |class| [class.class("a-b/<c>"), class.class("[[La;")]), "");
    assert!(error(48, |class| class.class("a-b")).starts_with("Illegal class name"));
    assert!(error(61, |class| class.constant(tag::STRING, &[0, 99])).starts_with("Invalid constant pool index 99"));
    assert!(error(61, |class| class.utf8("\0")).starts_with("Illegal UTF8 string"));
    assert!(error(61, |class| class.member(tag::FIELD, "A.f:()V")).contains("illegal signature"));
    assert!(error(61, |class| class.member(tag::METHOD, "A.<clinit>:()V")).starts_with("Bad method name"));
    assert!(error(50, |class| class.constant(tag::METHOD_TYPE, &[0, 2])).contains("does not support constant tag 16"));
}

#[test]
fn flags() {
    assert_eq!(error(61, |class| class.access = INTERFACE), "Illegal class modifiers in class Test: 0x200");
    assert_eq!(error(49, |class| class.access = INTERFACE), "");
    assert!(error(61, |class| class.access = MODULE).contains("ACC_MODULE"));
    assert!(error(61, |class| class.declare(FINAL | VOLATILE, "f", "I", &[])).starts_with("Illegal field modifiers"));
    assert!(method_error(61, PUBLIC | PRIVATE, "run", "()V").ends_with("illegal modifiers: 0x3"));
    assert!(method_error(61, 0, "<clinit>", "()V").starts_with("Method <clinit> is not static"));
    assert_eq!(method_error(50, NATIVE, "<clinit>", "()V"), "");
}

#[test]
fn members() {
    assert_eq!(method_error(61, 0, "<run>", "()V"), "Illegal method name \"<run>\" in class Test");
    assert_eq!(method_error(61, 0, "<init>", "()I"), "Method \"<init>\" in class Test has illegal signature \"()I\"");
    let widest = format!("({}I)V", "J".repeat(127));
    assert_eq!(method_error(61, STATIC, "run", &widest), "");
    assert!(method_error(61, 0, "run", &widest).starts_with("Too many arguments"));
    assert!(method_error(61, NATIVE, "run", "()V").starts_with("Code attribute in native"));
    assert!(error(61, |class| class.declare(0, "run", "()V", &[])).starts_with("Absent Code attribute"));
    let twice = error(61, |class| ["I", "J", "I"].map(|descriptor| class.declare(0, "f", descriptor, &[])));
    assert_eq!(twice, "Duplicate field name \"f\" with signature \"I\" in class file Test");
}

#[test]
fn attributes() {
    let with = |major, name: &str, data: &[u8], count| {
        error(major, |class| {
            class.class("A");
            class.attributes = vec![class.attribute(name, data); count];
        })
    };
    assert_eq!(with(61, "NestHost", &[0, 2], 1), "");
    assert!(with(61, "NestHost", &[0, 2], 2).starts_with("Multiple 'NestHost' attributes"));
    assert!(with(61, "NestHost", &[0, 2, 0], 1).starts_with("Wrong NestHost attribute length 3"));
    assert!(with(61, "NestHost", &[0, 1], 1).starts_with("Invalid constant pool index 1"));
    assert_eq!(with(54, "NestHost", &[], 2), "");
    assert_eq!(with(61, "Unknown", &[1], 2), "");
}

#[test]
fn code() {
    let variables = |slots: &'static [u16]| {
        move |class: &mut Builder| {
            let row = |&slot| words(&[0, 1, class.utf8("x"), class.utf8("I"), slot]);
            let rows: Vec<_> = slots.iter().map(row).collect();
            vec![class.attribute("LocalVariableTable", &crate::builder::counted(&rows))]
        }
    };
    assert_eq!(code_error(&[177], &[], variables(&[0])), "");
    assert!(code_error(&[177], &[], variables(&[1])).starts_with("Invalid index 1 in LocalVariableTable"));
    assert!(code_error(&[177], &[], variables(&[0, 0])).starts_with("Duplicated LocalVariableTable"));
    assert!(code_error(&[], &[], variables(&[])).starts_with("Invalid method Code length 0"));
    assert!(code_error(&[177], &[words(&[0, 2, 0, 0])], variables(&[])).starts_with("Illegal exception table range"));
}
