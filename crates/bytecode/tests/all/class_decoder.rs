use dexel_bytecode::{DecodeOptions, Op, Type};

use crate::assembler::{assemble, decode, decode_first};
use crate::builder::Builder;

#[track_caller]
fn check(header: &str, source: &str, expected: &str) {
    assert_eq!(decode(header, source).1, expected);
}

#[test]
fn loads_constants_and_stores_cost_nothing() {
    check(
        "static f(JI)I",
        "iload_2, iconst_3, isub, istore_3, iconst_2, iload_3, imul, ireturn",
        "add.int r2, r1, #-3; mul.int r3, r2, #2; return.int r3",
    );
}

#[test]
fn a_loaded_variable_is_saved_before_it_changes() {
    check("static f(I)I", "iload_0, iinc 0 1, ireturn", "move.int r1, r0; add.int r0, r0, #1; return.int r1");
}

#[test]
fn a_loop_entered_at_its_end_keeps_its_order() {
    check(
        "static f(I)V",
        "goto test, body:, iinc 0 -1, test:, iconst_5, iload_0, if_icmplt body, return, nop, return",
        "goto @3; loop-header; add.int r0, r0, #-1; if-gt.int r0, #5, @1; return",
    );
}

#[test]
fn a_handler_that_is_also_fallen_into_gets_its_own_catch() {
    check(
        "static f()V",
        "a:, getstatic A.e:LE;, b:, athrow, catch any a b b",
        "get-static.ref r0, A.e:LE;; goto @3; catch.ref r0; throw.ref r0; catch any in @0..@2 at @2",
    );
}

#[test]
fn a_handler_that_nothing_can_reach_is_dropped() {
    check("static f(I)V", "a:, iinc 0 1, b:, return, h:, athrow, catch any a b h", "add.int r0, r0, #1; return");
}

#[test]
fn a_synchronized_method_unlocks_its_own_copy_of_the_receiver() {
    check(
        "synchronized f()V",
        "aconst_null, astore_0, invokestatic A.g:()I, pop, return",
        "move.ref r1, r0; monitor-enter.ref r1; const.ref r0, #null; invoke-static.int (), A.g:()I; \
         monitor-exit.ref r1; return; catch.ref r2; monitor-exit.ref r1; throw.ref r2; catch any in @2..@4 at @6",
    );
}

#[test]
fn calls_that_share_an_opcode_are_told_apart() {
    let source = "aload_0, invokespecial Test.g:()V, aload_0, invokespecial A.g:()V, \
                  aconst_null, invokevirtual java/lang/invoke/VarHandle.getAcquire:()V, \
                  aconst_null, invokevirtual java/lang/invoke/VarHandle.getClass:()V, return";
    let ops: Vec<Op> =
        decode("f()V", source).0.insns.iter().map(|insn| insn.op).filter(|&op| op != Op::Const).collect();
    assert_eq!(
        ops,
        [Op::InvokeDirect, Op::InvokeSuper, Op::NullCheck, Op::InvokePolymorphic, Op::InvokeVirtual, Op::Return]
    );
}

#[test]
fn boolean_arrays_are_followed_through_joins_nesting_and_casts() {
    let source = "aconst_null, astore_3, iconst_0, ifeq join, aload_0, iconst_0, aaload, astore_3, join:
                  aload_3, iconst_0, baload, aload_1, iconst_0, baload
                  aload_1, checkcast [Z, iconst_0, baload, aload_1, iconst_0, baload
                  aload_2, checkcast [Z, iconst_0, iconst_0, bastore, return";
    let code = decode("static f([[Z[BLjava/lang/Object;)V", source).0;
    let accesses = code.insns.iter().filter(|insn| matches!(insn.op, Op::ArrayLoad | Op::ArrayStore));
    let types: Vec<Type> = accesses.map(|insn| insn.ty).collect();
    assert_eq!(types, [Type::Ref, Type::Boolean, Type::Byte, Type::Boolean, Type::Byte, Type::Boolean]);
}

#[test]
fn debug_code_has_every_line_and_variable() {
    let source = "line 1, iconst_1, istore_1, a:, line 2, aload_0, line 3, checkcast A, areturn, b:, var 1 a b";
    let options = DecodeOptions { debug: true, isolate_casts: true };
    let (code, listing) = decode_first(&assemble(Builder::new(49), "f()LA;", source), options).unwrap();
    assert_eq!(listing, "const.int r1, #1; nop; move.ref r2, r0; check-cast.ref r2, A; return.ref r2");
    assert_eq!(code.offsets, [1, 2, 3, 3, 6]);
    assert_eq!(code.locals.iter().map(|it| (it.register, it.start..it.end)).collect::<Vec<_>>(), [(1, 1..5)]);
}

#[test]
fn bad_code_is_an_error() {
    for (source, message) in [
        ("pop, return", "Operand stack underflow at offset 0"),
        ("fconst_0, ineg, return", "Bad type on operand stack at offset 1"),
        ("nop", "Control flow falls through code end at offset 1"),
        ("goto end, end:", "Illegal target of jump or branch at offset 0"),
        ("return, bipush", "Code stops in the middle of an instruction at offset 1"),
        ("a:, iconst_0, goto a", "Inconsistent stack height at offset 1"),
    ] {
        let bytes = assemble(Builder::new(49), "static f()V", source);
        assert_eq!(decode_first(&bytes, DecodeOptions::default()).unwrap_err().to_string(), message);
    }
}
