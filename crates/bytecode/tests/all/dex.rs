use dexel_bytecode::{CodeBuf, DexDecoder, Liveness, disassemble_dex, verify_dex_class};
use dexel_dexfile::DexFile;
use dexel_dexfile::read::EncodedMethod;

use crate::assembler::condense;
use crate::builder::Random;
use crate::dex_builder::assemble;
use crate::hierarchy::Classes;

fn only_method(dex: &DexFile<'_>) -> Option<EncodedMethod> {
    dex.class_data(&dex.class(0).ok()?).ok()?.direct_methods.pop()
}

#[track_caller]
fn check(header: &str, source: &str, expected: &str) {
    let (bytes, mut out) = (assemble(header, source), CodeBuf::default());
    let dex = DexFile::parse(&bytes).unwrap();
    DexDecoder::default().decode(&dex, &only_method(&dex).unwrap(), &mut out).unwrap();
    assert_eq!(condense(&out.code().listing(&dex).to_string()), expected);
}

fn verify(dex: &DexFile<'_>) -> Result<(), String> {
    let mut classes = Classes { tolerates_missing: true, ..Classes::default() };
    verify_dex_class(dex, &dex.class(0).unwrap(), &mut classes).map_err(|error| error.to_string())
}

/// An empty `error` means that the method is legal.
#[track_caller]
fn check_verdict(header: &str, source: &str, error: &str) {
    let found = verify(&DexFile::parse(&assemble(header, source)).unwrap()).err().unwrap_or_default();
    assert!(found.contains(error) && found.is_empty() == error.is_empty(), "{source}: {found}");
}

#[test]
fn a_constant_is_made_once_for_each_type_that_reads_it() {
    check(
        "static f()V",
        "const/4 v0 0, move v1 v0, invoke-static v0 v1 v1 A.g:(IFLA;)V, return-void",
        "const.int r0, #0; const.float r1, #0.0; const.ref r2, #null; move.float r3, r1; move.ref r4, r2; \
         invoke-static (r0, r3, r4), LA;->g(IFLA;)V; return",
    );
}

#[test]
fn parameters_come_first_and_arrays_give_their_types() {
    check(
        "static f(J[D)D",
        "long-to-int v0 v4, rsub-int/lit8 v0 v0 9, aget-wide v2 v6 v0, return-wide v2",
        "to-int.long r2, r0; const.int r3, #9; sub.int r2, r3, r2; array-load.double r4, r1, r2; return.double r4",
    );
}

const BRANCHING: &str = "const/4 v0 0, if-eqz v0 4, goto -2, nop, invoke-static A.g:()[S, move-result-object v0
                         fill-array-data v0 5, return-object v0, return-object v0, data 768 2 3 0 1 2 3, catch 5 8 13";

#[test]
fn loops_handlers_and_dead_code() {
    check(
        "static f()[S",
        BRANCHING,
        "const.int r0, #0; const.ref r1, #null; loop-header; if-eq.int r0, #0, @5; goto @2; \
         invoke-static.ref r1, (), LA;->g()[S; fill-array.short r1, 3 elements; return.ref r1; catch.ref r2; \
         return.ref r1; catch any in @5..@6 at @8",
    );
}

#[test]
fn registers_are_read_as_what_they_hold() {
    for (source, error) in [
        ("return-void, invoke-static v0 A.g:()V, move-result v0", ""),
        ("invoke-static v0 A.g:()V, return-void", "do not match the prototype"),
        ("neg-int v0 v1, return-void", "read as a type"),
        ("const/4 v0 1, throw v0", "read as a type"),
        ("const/4 v5 0, neg-long v0 v4, return-void", "read as a type"),
        ("const-wide/16 v6 0, return-void", "wide register index out of range"),
        ("const/4 v7 0, return-void", "register index out of range"),
        ("const/4 v0 0, aget-boolean v0 v6 v0, return-void", "used as an array"),
        ("const/4 v0 0, aget v0 v0 v0, neg-float v0 v0, return-void", ""),
        ("sget v0 A.f:J, return-void", "does not suit the field's type"),
        ("move-exception v0, return-void", "without an exception"),
        ("nop", "walk off the end"),
    ] {
        check_verdict("static f(J[B)V", source, error);
    }
}

#[test]
fn references_are_of_the_right_classes() {
    for (source, error) in [
        ("iget v0 v4 Other.f:I, return-void", "Type 'p/Base' is not assignable to 'Other'"),
        // A missing class may be defined later, so no object of a known class passes for it.
        ("iget v0 v4 Missing.f:I, return-void", "Type 'p/Base' is not assignable to 'Missing'"),
        ("check-cast v4 LMissing;, iget v0 v4 Missing.f:I, iget v0 v4 Other.f:I, return-void", ""),
        ("check-cast v4 LOther;, iget v0 v4 Other.f:I, return-void", ""),
        ("instance-of v0 v4 LSibling;, if-eqz v0 4, iget v0 v4 Sibling.f:I, return-void", ""),
        ("instance-of v0 v4 LSibling;, if-nez v0 4, iget v0 v4 Sibling.f:I, return-void", "not assignable"),
        ("filled-new-array v4 [LOther;, return-void", "not assignable to 'Other'"),
        ("new-instance v0 LOther;, iget v0 v0 Other.f:I, return-void", "Type uninitialized"),
        (
            "new-instance v0 LOther;, move-object v1 v0, invoke-direct v0 Other.<init>:()V, iget v0 v1 Other.f:I, return-void",
            "",
        ),
    ] {
        check_verdict("static f(Lp/Base;)V", source, error);
    }
    check_verdict("<init>()V", "invoke-direct v4 p/Base.<init>:()V, return-void", "");
    check_verdict("<init>()V", "if-eqz v4 5, invoke-direct v4 p/Base.<init>:()V, return-void", "must call super()");
}

#[test]
fn the_disassembly_shows_addresses_and_names() {
    let bytes = assemble("f()V", "iget v0 v4 A.f:I, if-eqz v0 -2, invoke-static v0 v4 A.g:(ILA;)V, catch 0 2 4");
    let dex = DexFile::parse(&bytes).unwrap();
    let code = dex.code(only_method(&dex).unwrap().code_offset.unwrap()).unwrap();
    assert_eq!(
        disassemble_dex(&dex, &code).unwrap(),
        "0000: iget v0, v4, LA;->f:I\n0002: if-eqz v0, 0000\n0004: invoke-static {v0, v4}, LA;->g(ILA;)V\n      \
         .catch any in 0000..0002 at 0004\n"
    );
}

#[test]
fn damaged_code_that_decodes_reads_only_what_it_wrote() {
    let (original, mut random, mut accepted) = (assemble("static f(J)[S", BRANCHING), Random(3), 0);
    let (mut decoder, mut out) = (DexDecoder::default(), CodeBuf::default());
    for _ in 0..30_000 {
        let bytes = random.mutate(&original);
        let Some((dex, method)) = DexFile::parse(&bytes).ok().and_then(|dex| Some((dex, only_method(&dex)?))) else {
            continue;
        };
        if decoder.decode(&dex, &method, &mut out).is_ok() {
            let liveness = Liveness::new(&out.code());
            assert!(liveness.live_in(0).iter().all(|(register, ty)| out.parameters[register as usize] == ty));
            accepted += usize::from(verify(&dex).is_ok());
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
