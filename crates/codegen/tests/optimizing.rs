//! Runs the back end's code for seeded random expressions, and compares it with Rust's arithmetic.
#![cfg(target_arch = "x86_64")]

use dexel_codegen::optimizing::{Backend, Binder, Bound, ClassBinding, Entry, MethodBinding};
use dexel_codegen::x64::asm::{Assembler, R12, R13, R14, RBX};
use dexel_codegen::{CpuFeatures, Stubs, disassemble};
use dexel_ir::{Access, Binary, Cond, Graph, NodeId, Op, Routine, Site, Test, Type, Unary};
use memmap2::MmapMut;

const TYPES: [Type; 4] = [Type::Int, Type::Long, Type::Float, Type::Double];
const PARAMETERS: [Type; 6] = [Type::Int, Type::Long, Type::Float, Type::Double, Type::Int, Type::Long];
const EDGES: [i64; 16] =
    [0, 1, -1, 2, 3, 7, -7, 9, 10, 64, 255, 0xffff, 0xffff_ffff, i32::MIN as i64, i32::MAX as i64, i64::MIN];
const FLOAT_EDGES: [f64; 8] = [0.0, -0.0, 1.5, -2.25, f64::NAN, f64::INFINITY, 3e9, -1e19];
const CONDITIONS: [Cond; 10] = {
    use Cond::*;
    [Eq, Ne, Lt, Ge, Gt, Le, Below, AboveEq, Above, BelowEq]
};

struct NothingToBind;

impl Binder for NothingToBind {
    fn class(&self, _: u32) -> ClassBinding {
        unreachable!()
    }
    fn method(&self, _: u32) -> MethodBinding {
        unreachable!()
    }
    fn object(&self, _: u32) -> Bound {
        unreachable!()
    }
    fn static_address(&self, _: &Access) -> Bound {
        unreachable!()
    }
    fn routine(&self, _: Routine) -> usize {
        unreachable!()
    }
}

/// A node with the value that it must have. An `Int` is sign-extended, and a `Float` is held as a `f64`'s bits.
#[derive(Clone, Copy)]
struct Known {
    node: NodeId,
    ty: Type,
    value: i64,
}

impl Known {
    fn float(self) -> f64 {
        f64::from_bits(self.value as u64)
    }
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

fn from_float(ty: Type, value: f64) -> i64 {
    (if ty == Type::Float { f64::from(value as f32) } else { value }).to_bits() as i64
}

fn word(ty: Type, value: i64) -> u64 {
    match ty {
        Type::Int => (value as u32).into(),
        Type::Float => (f64::from_bits(value as u64) as f32).to_bits().into(),
        _ => value as u64,
    }
}

fn holds(cond: Cond, a: Known, b: Known) -> bool {
    use std::cmp::Ordering::*;
    let unsigned = matches!(cond, Cond::Below | Cond::AboveEq | Cond::Above | Cond::BelowEq);
    let order = match () {
        _ if is_float(a.ty) => a.float().partial_cmp(&b.float()),
        _ if unsigned => (a.value as u64).partial_cmp(&(b.value as u64)),
        _ => a.value.partial_cmp(&b.value),
    };
    order.map_or(unsigned || cond == Cond::Ne, |order| match cond {
        Cond::Eq => order == Equal,
        Cond::Ne => order != Equal,
        Cond::Lt | Cond::Below => order == Less,
        Cond::Ge | Cond::AboveEq => order != Less,
        Cond::Gt | Cond::Above => order == Greater,
        Cond::Le | Cond::BelowEq => order != Greater,
    })
}

struct Program {
    seed: u64,
    graph: Graph,
    values: Vec<Known>,
}

impl Program {
    fn next(&mut self) -> u64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.seed ^ self.seed >> 29
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[(self.next() >> 32) as usize % items.len()]
    }

    fn random(&mut self, ty: Type) -> i64 {
        let choices = [self.one_of(&EDGES), self.next() as i64, self.next() as i64 >> 50];
        let floats = [self.one_of(&FLOAT_EDGES), choices[2] as f64 / 8.0];
        match ty {
            Type::Int => i64::from(self.one_of(&choices) as i32),
            Type::Long => self.one_of(&choices),
            _ => from_float(ty, self.one_of(&floats)),
        }
    }

    fn operand(&mut self, ty: Type) -> Known {
        if self.next().is_multiple_of(4) {
            let value = self.random(ty);
            return Known { node: self.graph.constant(ty, word(ty, value) as i64), ty, value };
        }
        let window = self.one_of(&[1, 3, 40]);
        let recent: Vec<Known> =
            self.values.iter().rev().filter(|known| known.ty == ty).take(window).copied().collect();
        self.one_of(&recent)
    }

    fn add(&mut self, op: Op, ty: Type, inputs: &[Known], value: i64) -> Known {
        let inputs: Vec<NodeId> = inputs.iter().map(|known| known.node).collect();
        let node = self.graph.append(Graph::ENTRY, op, ty, &inputs, Site::default());
        self.values.push(Known { node, ty, value: if ty == Type::Int { (value as i32).into() } else { value } });
        self.values[self.values.len() - 1]
    }

    fn convert(&mut self, a: Known, to: Type) -> Known {
        let value = match (is_float(a.ty), to) {
            (true, Type::Int) => (a.float() as i32).into(),
            (true, Type::Long) => a.float() as i64,
            (true, _) => from_float(to, a.float()),
            (false, Type::Float) => from_float(to, (a.value as f32).into()),
            (false, Type::Double) => from_float(to, a.value as f64),
            (false, _) => a.value,
        };
        self.add(Op::Unary(Unary::Convert), to, &[a], value)
    }

    fn integer_step(&mut self, a: Known, b: Known) -> Known {
        use Binary::*;
        let (ty, count) = (a.ty, self.operand(Type::Int));
        let (x, y, by) = (a.value, b.value, count.value as u32 % if ty == Type::Int { 32 } else { 64 });
        let rotated = if ty == Type::Int { (x as i32).rotate_left(by).into() } else { x.rotate_left(by) };
        let (op, right, value) = match self
            .one_of(&[Add, Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr, Min, Max, RotateLeft, MulHigh])
        {
            Add => (Add, b, x.wrapping_add(y)),
            Mul => (Mul, b, x.wrapping_mul(y)),
            Div if y != 0 => (Div, b, x.wrapping_div(y)),
            Rem if y != 0 => (Rem, b, x.wrapping_rem(y)),
            And => (And, b, x & y),
            Or => (Or, b, x | y),
            Xor => (Xor, b, x ^ y),
            Shl => (Shl, count, x << by),
            Shr => (Shr, count, x >> by),
            Ushr => (Ushr, count, (word(ty, x) >> by) as i64),
            Min => (Min, b, x.min(y)),
            Max => (Max, b, x.max(y)),
            RotateLeft => (RotateLeft, count, rotated),
            MulHigh if ty == Type::Long => (MulHigh, b, ((i128::from(x) * i128::from(y)) >> 64) as i64),
            _ => (Sub, b, x.wrapping_sub(y)),
        };
        self.add(Op::Binary(op), ty, &[a, right], value)
    }

    fn float_step(&mut self, a: Known, b: Known) -> Known {
        let (x, y) = (a.float(), b.float());
        let (low, high) = if x.total_cmp(&y).is_le() { (x, y) } else { (y, x) };
        let (low, high) = if x.is_nan() || y.is_nan() { (f64::NAN, f64::NAN) } else { (low, high) };
        let choices = [
            (Binary::Add, x + y),
            (Binary::Sub, x - y),
            (Binary::Mul, x * y),
            (Binary::Div, x / y),
            (Binary::Min, low),
            (Binary::Max, high),
        ];
        let (op, value) = self.one_of(&choices);
        self.add(Op::Binary(op), a.ty, &[a, b], from_float(a.ty, value))
    }

    fn step(&mut self) {
        let (ty, other, cond) = (self.one_of(&TYPES), self.one_of(&TYPES), self.one_of(&CONDITIONS));
        let (a, b) = (self.operand(ty), self.operand(ty));
        let signed = |on_float: f64, on_integer: i64| if is_float(ty) { from_float(ty, on_float) } else { on_integer };
        match self.next() % 12 {
            0 if other != ty => self.convert(a, other),
            1 => self.add(Op::Bool(Test::Compare(cond)), Type::Int, &[a, b], holds(cond, a, b).into()),
            2 if !is_float(other) => {
                let (yes, no) = (self.operand(other), self.operand(other));
                self.add(
                    Op::Select(cond),
                    other,
                    &[a, b, yes, no],
                    if holds(cond, a, b) { yes.value } else { no.value },
                )
            }
            3 => self.add(Op::Unary(Unary::Neg), ty, &[a], signed(-a.float(), a.value.wrapping_neg())),
            4 => self.add(Op::Unary(Unary::Abs), ty, &[a], signed(a.float().abs(), a.value.wrapping_abs())),
            5 if ty != Type::Int => {
                let order = if holds(Cond::Gt, a, b) { 1 } else { i64::from(holds(Cond::Eq, a, b)) - 1 };
                self.add(Op::Binary(Binary::CompareLow), Type::Int, &[a, b], order)
            }
            _ if is_float(ty) => self.float_step(a, b),
            _ => self.integer_step(a, b),
        };
    }
}

/// A graph, its arguments, and its result: a checksum of many of its values.
fn generate(seed: u64) -> (Graph, [u64; 6], u64) {
    let mut program = Program { seed, graph: Graph::default(), values: Vec::new() };
    program.graph.add_block();
    program.graph.order.push(Graph::ENTRY);
    let arguments = std::array::from_fn(|index| {
        let (ty, value) = (PARAMETERS[index], program.random(PARAMETERS[index]));
        word(ty, program.add(Op::Parameter(index as u32), ty, &[], value).value)
    });
    (0..seed % 90).for_each(|_| program.step());
    let mut sum = program.operand(Type::Long);
    for known in program.values.clone().into_iter().rev().step_by(2) {
        let wide = if known.ty == Type::Long { known } else { program.convert(known, Type::Long) };
        sum = program.add(Op::Binary(Binary::Sub), Type::Long, &[wide, sum], wide.value.wrapping_sub(sum.value));
    }
    program.add(Op::Return(Type::Long), Type::Void, &[sum], 0);
    (program.graph, arguments, sum.value as u64)
}

fn run(code: &[u8], [a, b, c, d, e, f]: [u64; 6]) -> u64 {
    let mut asm = Assembler::default();
    let (body, kept_by_c) = (asm.new_label(), [RBX, R12, R13, R14]);
    kept_by_c.into_iter().for_each(|register| asm.push(register));
    asm.call(body);
    kept_by_c.into_iter().rev().for_each(|register| asm.pop(register));
    asm.ret();
    asm.bind(body);
    asm.bytes(code);
    asm.finish();
    let mut memory = MmapMut::map_anon(asm.code().len()).unwrap();
    memory.copy_from_slice(asm.code());
    let memory = memory.make_exec().unwrap();
    // SAFETY: the code only computes, in its own frame, and its first instructions adapt it to C's convention.
    let function: extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64 = unsafe { std::mem::transmute(memory.as_ptr()) };
    function(a, b, c, d, e, f)
}

#[test]
fn expressions_compute_what_rust_does_with_and_without_extensions() {
    for features in [CpuFeatures::host(), CpuFeatures::default()] {
        let mut backend = Backend::new(features);
        for seed in 0..4000 {
            let (graph, arguments, expected) = generate(seed);
            let code = backend.compile(&graph, Entry::Loop, &NothingToBind, &Stubs::default()).code;
            assert!(run(code, arguments) == expected, "seed {seed}, {arguments:x?}\n{graph}\n{}", disassemble(code, 0));
        }
    }
}
