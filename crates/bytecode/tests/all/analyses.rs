use dexel_bytecode::{LiveBuf, Liveness, Point, ReferenceMaps, Type};

use crate::assembler::decode;

#[test]
fn a_handler_keeps_a_register_live_only_where_it_can_be_reached() {
    let source = "a:, fconst_1, fstore_0, invokestatic A.g:()V, fconst_2, fstore_0, lload_1, lreturn
                  h:, fload_0, f2l, lreturn, catch any a h h";
    let buffer = decode("static f(FJ)J", source).0;
    let (code, liveness) = (buffer.code(), Liveness::new(&buffer.code()));
    let live = |insn, point| liveness.live_at(&code, insn, point, &mut LiveBuf::default()).iter().collect::<Vec<_>>();
    assert_eq!(live(0, Point::Before), [(1, Type::Long)]);
    assert_eq!(live(1, Point::During), [(0, Type::Float), (1, Type::Long)]);
    assert_eq!(live(1, Point::After), [(1, Type::Long)]);
}

#[test]
fn liveness_goes_round_nested_loops() {
    let source = "outer:, iload_0, ifeq end, inner:, iload_1, ifeq outer, goto inner, end:, return";
    let liveness = Liveness::new(&decode("static f(II)V", source).0.code());
    let counts: Vec<usize> = (0..4).map(|block| liveness.live_in(block).iter().count()).collect();
    assert_eq!(counts, [2, 2, 2, 0]);
}

#[test]
fn the_collector_sees_variables_but_not_spent_arguments() {
    let source = "getstatic A.a:LA;, invokestatic A.g:(LA;)V, iload_2, ifeq join, iconst_0, istore_1, join:
                  invokestatic A.h:()V, return";
    let maps = ReferenceMaps::new(&decode("static f(LA;LA;I)V", source).0.code());
    let scanned = |insn, in_callee| maps.at(insn, in_callee).collect::<Vec<_>>();
    assert_eq!(scanned(0, false), [0, 1]);
    assert_eq!(scanned(1, false), [0, 1, 3]);
    assert_eq!(scanned(1, true), [0, 1]);
    assert_eq!(scanned(4, true), [0]);
}
