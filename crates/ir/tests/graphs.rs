//! The optimizer without a VM, on bytecode that javac would not write. Every graph is verified after each pass.

use dexel_bytecode::Op::*;
use dexel_bytecode::{CATCH_ANY, CodeBuf, Handler, Insn, NO_REGISTER};
use dexel_ir::{
    Access, Binary, Body, Context, Environment, Field, Graph, Mode, Op, Options, Reason, Site, Type, Unary,
};

/// Knows every field, and that the given checks have failed everywhere.
struct Mock(&'static [Reason]);

impl Environment for Mock {
    fn field(&self, _: Site, insn: &Insn) -> Option<Field> {
        Some(Field::plain(Access { field: insn.c, offset: 8 * insn.c, ty: insn.ty, volatile: false, immutable: false }))
    }

    fn has_failed(&self, _: Site, reason: Reason) -> bool {
        self.0.contains(&reason)
    }
}

fn int(op: dexel_bytecode::Op, a: u32, b: u32, c: u32) -> Insn {
    Insn::new(op, Type::Int, a, b, c)
}

fn plain(op: dexel_bytecode::Op, target: u32) -> Insn {
    Insn::new(op, Type::Void, NO_REGISTER, 0, target)
}

fn method(parameters: &[Type], insns: &[Insn]) -> CodeBuf {
    let (insns, offsets, parameters) = (insns.to_vec(), (0..insns.len() as u32).collect(), parameters.to_vec());
    CodeBuf { insns, offsets, parameters, register_count: 8, variable_count: 8, ..CodeBuf::default() }
}

fn compile(code: &CodeBuf, mode: Mode, failed: &'static [Reason], osr: Option<u32>) -> Graph {
    let (mut context, body) = (Context::default(), Body { id: 1, method: 1, code: code.code(), has_receiver: false });
    context.compile(&Mock(failed), &Options { verify: true, ..Options::new(mode) }, body, osr).unwrap();
    context.graph
}

#[track_caller]
fn shows(graph: &Graph, text: &str, times: usize) {
    assert_eq!(graph.to_string().matches(text).count(), times, "`{text}` in:\n{graph}");
}

/// Runs a graph of one block of integer arithmetic on one argument.
fn evaluate(graph: &Graph, argument: i64) -> i64 {
    let mut values = vec![0; graph.node_count()];
    for &node in &graph[Graph::ENTRY].nodes {
        let operand = |index| {
            graph.inputs(node).get(index).map_or(0, |&input| graph.as_const(input).unwrap_or(values[input.index()]))
        };
        let (a, b, is_int) = (operand(0), operand(1), graph[node].ty == Type::Int);
        let value: i64 = match graph[node].op {
            Op::Parameter(_) => argument,
            Op::Return(_) => return a,
            Op::Unary(Unary::Convert) => a,
            Op::Unary(Unary::Neg) => a.wrapping_neg(),
            Op::Binary(Binary::Add) => a.wrapping_add(b),
            Op::Binary(Binary::Sub) => a.wrapping_sub(b),
            Op::Binary(Binary::Mul) => a.wrapping_mul(b),
            Op::Binary(Binary::MulHigh) => ((i128::from(a) * i128::from(b)) >> 64) as i64,
            Op::Binary(Binary::Shl) => a << b,
            Op::Binary(Binary::Shr) => a >> b,
            Op::Binary(Binary::Ushr) => (if is_int { u64::from(a as u32) } else { a as u64 } >> b) as i64,
            op => panic!("{op:?} is left"),
        };
        values[node.index()] = if is_int { (value as i32).into() } else { value };
    }
    panic!("it does not return");
}

#[test]
fn division_by_a_constant_is_exact_without_dividing() {
    for (ty, width) in [(Type::Int, 32), (Type::Long, 64)] {
        let (most, narrow) = (i64::MAX >> (64 - width), |value: i64| value << (64 - width) >> (64 - width));
        let near_powers = (2..width - 1).flat_map(|power| [-1, 0, 1].map(|offset| (1i64 << power) + offset));
        for divisor in (1..200).chain(near_powers).chain([1_000_000_007, most]).flat_map(|size| [size, -size]) {
            let constant =
                Insn::new(Const, ty, 1, divisor as u32, if width == 64 { (divisor >> 32) as u32 } else { 0 });
            for op in [Div, Rem] {
                let code = method(&[ty], &[constant, Insn::new(op, ty, 0, 0, 1), Insn::new(Return, ty, 0, 0, 0)]);
                let graph = compile(&code, Mode::Jit, &[], None);
                let multiples =
                    [0, divisor, most / divisor * divisor, most].into_iter().flat_map(|value| [value, -value]);
                for dividend in multiples.flat_map(|value| [-1, 0, 1].map(|offset| narrow(value.wrapping_add(offset))))
                {
                    let exact = if op == Div { dividend.wrapping_div(divisor) } else { dividend.wrapping_rem(divisor) };
                    assert_eq!(evaluate(&graph, dividend), narrow(exact), "{dividend} {op:?} {divisor}");
                }
            }
        }
    }
}

#[test]
fn a_cycle_with_two_entries_is_built_in_both_modes() {
    let insns = [
        int(IfEqLit, 0, 0, 3),
        plain(LoopHeader, 0),
        int(AddLit, 1, 1, 1),
        int(MulLit, 1, 1, 3),
        int(IfLtLit, 1, 1000, 1),
        int(Return, 1, 0, 0),
    ];
    for (mode, polls) in [(Mode::Jit, 1), (Mode::Dexer, 0)] {
        let graph = compile(&method(&[Type::Int, Type::Int], &insns), mode, &[], None);
        assert!(graph.irreducible);
        shows(&graph, "Poll", polls);
    }
}

#[test]
fn entering_an_inner_loop_keeps_the_nest() {
    let insns = [
        plain(LoopHeader, 0),
        int(Const, 2, 0, 0),
        plain(LoopHeader, 0),
        int(AddLit, 2, 2, 1),
        int(IfLt, 2, 1, 2),
        int(Sub, 0, 0, 2),
        int(IfGtLit, 0, 0, 0),
        int(Return, 0, 0, 0),
    ];
    let graph = compile(&method(&[Type::Int, Type::Int], &insns), Mode::Jit, &[], Some(2));
    let depths: Vec<u32> = graph.loops.iter().map(|found| graph[found.header].loop_depth).collect();
    assert_eq!(depths, [1, 1, 2], "{graph}");
    shows(&graph, "OsrValue", 3);
}

fn guarded_loads() -> CodeBuf {
    let insns = [
        int(GetField, 1, 0, 5),
        int(GetField, 2, 0, 5),
        int(Div, 1, 1, 2),
        int(Return, 1, 0, 0),
        Insn::new(Catch, Type::Ref, 3, 0, 0),
        int(Const, 1, 9, 0),
        int(Return, 1, 0, 0),
    ];
    CodeBuf {
        handlers: vec![Handler { start: 0, end: 3, target: 4, class: CATCH_ANY }],
        ..method(&[Type::Ref], &insns)
    }
}

#[test]
fn a_check_is_a_guard_until_it_has_failed() {
    let hopeful = compile(&guarded_loads(), Mode::Jit, &[], None);
    shows(&hopeful, "Guard(NullCheck)", 1);
    shows(&hopeful, "GetField", 1);
    shows(&hopeful, "Catch", 0);
    let taught = compile(&guarded_loads(), Mode::Jit, &[Reason::NullCheck], None);
    shows(&taught, "Raise(NullPointer)", 1);
    shows(&taught, "Guard(DivideByZero)", 1);
    shows(&taught, "Return(Int) 9", 1);
}

#[test]
fn the_dexer_keeps_an_edge_for_each_operation_that_may_throw() {
    let graph = compile(&guarded_loads(), Mode::Dexer, &[], None);
    shows(&graph, "Guard", 0);
    shows(&graph, "GetField", 1);
    shows(&graph, "Try", 2);
    shows(&graph, "Catch", 2);
}

#[test]
fn the_graph_of_a_huge_method_grows_in_proportion() {
    let size = |diamonds: u32| {
        let diamond = |number: u32| [int(IfLt, 0, 1, 3 * number + 2), int(MulLit, 1, 1, number | 3), int(Xor, 0, 0, 1)];
        let insns: Vec<Insn> = (0..diamonds).flat_map(diamond).chain([int(Return, 0, 0, 0)]).collect();
        compile(&method(&[Type::Int, Type::Int], &insns), Mode::Jit, &[], None).node_count()
    };
    assert!(size(5000) < 11 * size(500));
}
