use dexel_bytecode::{DecodeOptions, Liveness, VerifyError, verify_class};
use dexel_classfile::ClassFile;

use crate::assembler::{assemble, decode_first};
use crate::builder::{Builder, Random};
use crate::hierarchy::Classes;

const OLD: u16 = 49;
const NEW: u16 = 61;

fn class(major: u16, header: &str, source: &str) -> Vec<u8> {
    let mut class = Builder::new(major);
    class.superclass = "p/Base";
    class.declare(0, "own", "I", &[]);
    assemble(class, header, source)
}

fn verify(major: u16, header: &str, source: &str) -> (Result<(), VerifyError>, Vec<String>) {
    let (bytes, mut classes) = (class(major, header, source), Classes::default());
    (verify_class(&ClassFile::parse(&bytes).unwrap(), &mut classes), classes.loaded)
}

/// An empty `error` means that the method is legal.
#[track_caller]
fn check(majors: &[u16], header: &str, source: &str, error: &str) {
    for &major in majors {
        let found = verify(major, header, source).0.err().map(|error| error.to_string()).unwrap_or_default();
        assert!(found.contains(error) && found.is_empty() == error.is_empty(), "version {major}: {source}: {found}");
    }
}

#[test]
fn messages_say_where_and_why() {
    let message = |major| verify(major, "f(LOther;)Lp/Base;", "aload_1, areturn").0.unwrap_err().to_string();
    assert_eq!(
        message(NEW),
        "Bad return type\nException Details:\n  Location:\n    Test.f(LOther;)Lp/Base; @1: areturn\n  Reason:\n    \
         Type 'Other' is not assignable to 'p/Base'\n"
    );
    assert_eq!(message(OLD), "(class: Test, method: f signature: (LOther;)Lp/Base;) Bad return type");
}

#[test]
fn values_keep_their_kinds() {
    for (source, error) in [
        ("lload_1, dup2, ladd, pop2, return", ""),
        ("lload_1, pop, return", "Bad type on operand stack"),
        ("iconst_0, istore_2, lload_1, return", "Bad local variable type"),
        ("iconst_0, lconst_0, swap, return", "Bad type on operand stack"),
        ("lconst_0, lstore 7, return", "Illegal local variable number"),
        (&"lconst_0, ".repeat(33), "Operand stack overflow"),
        ("iconst_1, newarray 10, iconst_0, faload, return", "Bad type on operand stack"),
        ("iconst_1, newarray 10, iconst_0, aaload, return", "Bad type on operand stack"),
        ("aload_0, arraylength, return", "in arraylength"),
        ("aload_0, athrow", "Bad type on operand stack"),
        ("iconst_0, ireturn", "Method does not expect a return value"),
        ("aload_0, invokeinterface Interface.g:()V 2 0, return", "Inconsistent args count"),
        ("aload_0, invokespecial Other.g:()V, return", "current class isn't assignable"),
        ("a:, return, b:, frame | Other, return, catch Other a b b", "Catch type is not a subclass of Throwable"),
    ] {
        check(&[OLD, NEW], "f(J)V", source, error);
    }
}

#[test]
fn classes_are_loaded_only_when_they_must_be() {
    for (from, to, is_legal, loaded) in [
        ("LMissing;", "LMissing;", true, &[][..]),
        ("[[LMissing;", "[Ljava/lang/Object;", true, &[]),
        ("[I", "Ljava/lang/Cloneable;", true, &[]),
        ("[I", "[Ljava/lang/Object;", false, &[]),
        ("[I", "LInterface;", false, &[]),
        ("LMissing;", "LInterface;", true, &["Interface"]),
        ("[LSibling;", "[Lp/Base;", true, &["p/Base", "Sibling"]),
        ("LMissing;", "LOther;", false, &["Other", "Missing"]),
    ] {
        let (outcome, actual) = verify(NEW, &format!("static f({from}){to}"), "aload_0, areturn");
        assert_eq!(
            (outcome.is_ok(), actual),
            (is_legal, loaded.iter().map(|name| name.to_string()).collect()),
            "{from}"
        );
    }
}

#[test]
fn objects_are_constructed_once_before_use() {
    for (source, error) in [
        ("aload_0, iconst_0, putfield Test.own:I, aload_0, invokespecial p/Base.<init>:()V, return", ""),
        ("aload_0, iconst_0, putfield Test.inherited:I, return", "Bad type on operand stack"),
        ("return", "Constructor must call super()"),
        ("aload_0, invokespecial java/lang/Object.<init>:()V, return", "Bad <init> method call"),
        ("new Other, invokespecial Sibling.<init>:()V, return", "Call to wrong <init> method"),
        ("new Other, invokevirtual Other.g:()V, return", "Bad type on operand stack"),
        ("new Other, dup, invokespecial Other.<init>:()V, invokespecial Other.<init>:()V", "invoking <init>"),
    ] {
        check(&[OLD, NEW], "<init>()V", source, error);
    }
    let retried = "a:, aload_0, invokespecial p/Base.<init>:()V, b:, return
                   h:, frame this | java/lang/Throwable, aload_0, invokespecial p/Base.<init>:()V, return, catch any a b h";
    check(&[NEW], "<init>()V", retried, "Stack map does not match");
    check(&[OLD], "<init>()V", retried, "Bad local variable type");
}

#[test]
fn protected_members_need_an_instance_of_the_current_class() {
    for (source, error) in [
        ("aload_0, getfield p/Base.guarded:I, return", ""),
        ("aload_1, getfield p/Base.open:I, return", ""),
        ("aload_1, getfield p/Base.guarded:I, return", "Bad access to protected data"),
        ("aload_1, invokevirtual java/lang/Object.clone:()V, return", "Bad access to protected data"),
        ("aload_2, invokevirtual java/lang/Object.clone:()V, return", ""),
    ] {
        check(&[OLD, NEW], "f(LSibling;[I)V", source, error);
    }
}

const JOINING: &str = "aload_0, ifnull a, aload_0, goto b, a:, frame Test Sibling |, aload_1, b:, frame | p/Base
                       s:, getfield p/Base.open:I, e:, tableswitch r r, r:, frame |, return
                       h:, frame | java/lang/Throwable, athrow, catch any s e h";

#[test]
fn joins_follow_the_stack_map_or_are_inferred() {
    check(&[OLD, NEW], "f(LSibling;)V", JOINING, "");
    check(&[OLD], "f(LOther;)V", JOINING, "Bad type on operand stack");
    check(&[NEW], "f(LOther;)V", JOINING, "Inconsistent stackmap frames");
    check(&[NEW], "f()V", "goto a, a:, return", "Expecting a stackmap frame");
    check(&[OLD, 50], "f()V", "goto a, a:, return", "");
}

#[test]
fn subroutines_leave_untouched_locals_alone() {
    let source = "iconst_0, istore_1, jsr s, iload_1, fconst_0, fstore_1, jsr s, fload_1, return, s:, astore_2, ret 2";
    check(&[OLD, 50], "f()V", source, "");
    check(&[NEW], "f()V", source, "Bad instruction");
    check(&[OLD], "f()V", "jsr s, return, s:, astore_1, aload_1, pop, ret 1", "Bad local variable type");
    check(&[OLD], "f()V", "jsr s, return, s:, astore_1, jsr s, ret 1", "Mismatched stack types");
    check(&[OLD], "f()V", "jsr s, return, s:, astore_1, ret 0", "Illegal return from subroutine");
}

#[test]
fn damaged_code_that_verifies_also_decodes() {
    let (mut random, mut accepted) = (Random(2), 0);
    for major in [OLD, NEW] {
        let original = class(major, "f(LSibling;)V", JOINING);
        for _ in 0..20_000 {
            let bytes = random.mutate(&original);
            let Ok(class) = ClassFile::parse(&bytes) else { continue };
            let is_legal = verify_class(&class, &mut Classes::default()).is_ok() && class.check_format().is_ok();
            let decoded = class
                .methods()
                .next()
                .and_then(|method| method.code(class.pool()))
                .map(|_| decode_first(&bytes, DecodeOptions::default()));
            if is_legal && let Some(decoded) = decoded {
                let code = decoded.unwrap().0;
                let liveness = Liveness::new(&code.code());
                assert!(liveness.live_in(0).iter().all(|(register, ty)| code.parameters[register as usize] == ty));
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
