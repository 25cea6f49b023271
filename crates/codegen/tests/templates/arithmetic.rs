//! Arithmetic, conversions and comparisons, against Rust's, on values at the edges.

use std::cmp::Ordering;

use dexel_abi::calls::Service;
use dexel_bytecode::Op::{self, *};
use dexel_bytecode::Type::{self, Double, Float, Int, Long};

use crate::machine::*;

pub const INTS: [i32; 12] = [0, 1, -1, 2, -7, 31, 32, 65, 0x80, 0x1234_8765, i32::MAX, i32::MIN];

/// Register words that hold a `ty`.
pub fn samples(ty: Type) -> Vec<u64> {
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    let reals = [
        0.0,
        -0.0,
        1.5,
        -2.75,
        0.1,
        3e9,
        -3e9,
        -2147483648.0,
        1e19,
        -1e30,
        1e300,
        1e-40,
        infinity,
        -infinity,
        nan,
        -nan,
    ];
    match ty {
        Int => INTS.map(int).to_vec(),
        Long => [0, 1, -1, -7, 63, 1 << 32, 0x1234_5678_9abc_def1, i64::MAX, i64::MIN].map(|n| n as u64).to_vec(),
        _ => reals.map(|value| from_real(ty, value)).to_vec(),
    }
}

fn int(value: i32) -> u64 {
    u64::from(value as u32)
}

fn integer(ty: Type, word: u64) -> i64 {
    if ty == Long { word as i64 } else { i64::from(word as i32) }
}

fn from_integer(ty: Type, value: i64) -> u64 {
    if ty == Long { value as u64 } else { int(value as i32) }
}

fn real(ty: Type, word: u64) -> f64 {
    if ty == Double { f64::from_bits(word) } else { f32::from_bits(word as u32).into() }
}

fn from_real(ty: Type, value: f64) -> u64 {
    if ty == Double { value.to_bits() } else { (value as f32).to_bits().into() }
}

/// The word, with any NaN replaced by the one NaN.
fn canonical(ty: Type, word: u64) -> u64 {
    let is_nan = (ty == Double || ty == Float && word >> 32 == 0) && real(ty, word).is_nan();
    if is_nan { from_real(ty, f64::NAN) } else { word }
}

/// `None` for a division by zero.
fn integer_result(op: Op, ty: Type, left: u64, right: i64) -> Option<u64> {
    let (signed, count) = (integer(ty, left), right as u32 & if ty == Long { 63 } else { 31 });
    let value = match op {
        Add | AddLit => signed.wrapping_add(right),
        Sub => signed.wrapping_sub(right),
        Mul | MulLit => signed.wrapping_mul(right),
        Div | Rem if right == 0 => return None,
        Div => signed.wrapping_div(right),
        Rem => signed.wrapping_rem(right),
        And | AndLit => signed & right,
        Or => signed | right,
        Xor => signed ^ right,
        Shl | ShlLit => signed << count,
        Shr | ShrLit => signed >> count,
        _ => (left >> count) as i64,
    };
    Some(from_integer(ty, value))
}

pub fn pairs(left: Type, right: Type) -> impl Iterator<Item = (u64, u64)> {
    samples(left).into_iter().flat_map(move |left| samples(right).into_iter().map(move |right| (left, right)))
}

/// Methods that give the whole word of `0 op 1`, with the result in each operand's register and in a third.
fn binary(machine: &Machine, op: Op, types: [Type; 2]) -> [u32; 3] {
    [0, 1, 2].map(|result| machine.method(&types, &[insn(op, types[0], result, 0, 1), ret(Long, result)]))
}

#[test]
fn integer_operations() {
    on_every_tier(|machine| {
        for (op, ty) in
            [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr].into_iter().flat_map(|op| [(op, Int), (op, Long)])
        {
            let right_type = if matches!(op, Shl | Shr | Ushr) { Int } else { ty };
            let methods = binary(machine, op, [ty, right_type]);
            for (left, right) in pairs(ty, right_type) {
                let expected = integer_result(op, ty, left, integer(right_type, right));
                let expected = expected.map_or(threw(Service::ThrowDivideByZero, [0, 0], 0), Ok);
                assert_eq!(
                    methods.map(|it| machine.call(it, &[left, right])),
                    [expected; 3],
                    "{op:?} {left:x} {right:x}"
                );
            }
        }
    });
}

#[test]
fn operations_with_a_literal() {
    on_every_tier(|machine| {
        for (op, literal) in
            [AddLit, MulLit, AndLit, ShlLit, ShrLit, UshrLit].into_iter().flat_map(|op| INTS.map(|it| (op, it)))
        {
            let method = machine.method(&[Int], &[insn(op, Int, 1, 0, literal as u32), ret(Long, 1)]);
            for value in samples(Int) {
                let expected = integer_result(op, Int, value, literal.into());
                assert_eq!(machine.call(method, &[value]).ok(), expected, "{op:?} {value:x} {literal}");
            }
        }
    });
}

#[test]
fn floating_point_operations() {
    on_every_tier(|machine| {
        for (op, ty) in [Add, Sub, Mul, Div, Rem].into_iter().flat_map(|op| [(op, Float), (op, Double)]) {
            let methods = binary(machine, op, [ty, ty]);
            for (left, right) in pairs(ty, ty) {
                // A double has enough digits that rounding its result again gives the float's.
                let (x, y) = (real(ty, left), real(ty, right));
                let expected = [(Add, x + y), (Sub, x - y), (Mul, x * y), (Div, x / y), (Rem, x % y)];
                let expected = from_real(ty, expected.into_iter().find(|it| it.0 == op).unwrap().1);
                let results = methods.map(|method| canonical(ty, machine.call(method, &[left, right]).unwrap()));
                assert_eq!(results, [canonical(ty, expected); 3], "{op:?} {ty:?} {x} {y}");
            }
        }
    });
}

#[test]
fn negations_and_conversions() {
    fn expected(op: Op, from: Type, word: u64) -> (Type, u64) {
        let (n, x, is_real) = (integer(from, word), real(from, word), matches!(from, Float | Double));
        match op {
            Neg if is_real => (from, from_real(from, -x)),
            Neg => (from, from_integer(from, n.wrapping_neg())),
            ToInt => (Int, int(if is_real { x as i32 } else { n as i32 })),
            ToLong => (Long, if is_real { x as i64 } else { n } as u64),
            ToFloat => (Float, if is_real { x as f32 } else { n as f32 }.to_bits().into()),
            ToDouble => (Double, if is_real { x } else { n as f64 }.to_bits()),
            ToByte => (Int, int((n as i8).into())),
            ToChar => (Int, int((n as u16).into())),
            _ => (Int, int((n as i16).into())),
        }
    }
    on_every_tier(|machine| {
        let general = [Neg, ToInt, ToLong, ToFloat, ToDouble]
            .into_iter()
            .flat_map(|op| [Int, Long, Float, Double].map(|ty| (op, ty)));
        for (op, from) in general.chain([ToByte, ToChar, ToShort].map(|op| (op, Int))) {
            let method = machine.method(&[from], &[insn(op, from, 0, 0, 0), ret(Long, 0)]);
            for word in samples(from) {
                let (to, expected) = expected(op, from, word);
                let result = machine.call(method, &[word]).unwrap();
                assert_eq!(canonical(to, result), canonical(to, expected), "{op:?} {from:?} {word:x}");
            }
        }
    });
}

pub fn order(op: Op, ty: Type, left: u64, right: u64) -> Ordering {
    let unordered = if op == CompareHigh { Ordering::Greater } else { Ordering::Less };
    match ty {
        Float | Double => real(ty, left).partial_cmp(&real(ty, right)).unwrap_or(unordered),
        _ => integer(ty, left).cmp(&integer(ty, right)),
    }
}

pub const COMPARISONS: [(Op, Type); 5] =
    [(CompareLow, Long), (CompareLow, Float), (CompareHigh, Float), (CompareLow, Double), (CompareHigh, Double)];

#[test]
fn three_way_comparisons() {
    on_every_tier(|machine| {
        for (op, ty) in COMPARISONS {
            let methods = binary(machine, op, [ty, ty]);
            for (left, right) in pairs(ty, ty) {
                let expected = Ok(int(order(op, ty, left, right) as i32));
                assert_eq!(
                    methods.map(|it| machine.call(it, &[left, right])),
                    [expected; 3],
                    "{op:?} {left:x} {right:x}"
                );
            }
        }
    });
}

#[test]
fn constants_moves_and_narrowed_returns() {
    use Type::{Boolean, Byte, Char, Ref, Short};
    on_every_tier(|machine| {
        for word in samples(Long) {
            let constant = insn(Const, Long, 0, word as u32, (word >> 32) as u32);
            let insns = [constant, insn(Nop, Type::Void, 0, 0, 0), insn(Move, Long, 3, 0, 0), ret(Long, 3)];
            assert_eq!(machine.call(machine.method(&[], &insns), &[]), Ok(word));
        }
        let word = 0x1234_8782;
        let narrowed = [(Boolean, 0), (Byte, int(-0x7e)), (Char, 0x8782), (Short, int(-0x787e))];
        for (ty, expected) in narrowed.into_iter().chain([Int, Float, Ref, Double].map(|ty| (ty, word))) {
            assert_eq!(machine.call(machine.method(&[ty.widened()], &[ret(ty, 0)]), &[word]), Ok(expected), "{ty:?}");
        }
    });
}

/// Long runs over more registers than the machine has exercise the baseline compiler's copies of them.
#[test]
fn random_straight_line_code() {
    const REGISTERS: u32 = 24;
    on_every_tier(|machine| {
        let mut seed = 0x2545_f491_4f6c_dd1du64;
        let mut below = |limit: u32| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as u32 % limit
        };
        for _ in 0..200 {
            let arguments: Vec<u64> = (0..REGISTERS).map(|_| int(below(u32::MAX) as i32 - i32::MAX / 2)).collect();
            let (mut values, mut insns) = (arguments.clone(), Vec::new());
            let spread = 2 + below(REGISTERS - 1);
            for _ in 0..60 {
                let op = [Add, Sub, Mul, Div, Rem, Xor, Shl, Ushr, AddLit, Move][below(10) as usize];
                let [a, b, c] = [(); 3].map(|()| REGISTERS - 1 - below(spread));
                let right = if op == AddLit { c.into() } else { integer(Int, values[c as usize]) };
                let left = values[b as usize];
                if let Some(value) = if op == Move { Some(left) } else { integer_result(op, Int, left, right) } {
                    values[a as usize] = value;
                    insns.push(insn(op, Int, a, b, c));
                }
            }
            insns.extend([insn(InvokeStatic, Int, 0, 0, machine.native(values.len())), ret(Int, 0)]);
            let mut code = code(&[Int; REGISTERS as usize], &insns, &list(Int, 0..REGISTERS));
            code.variable_count = REGISTERS - spread / 2;
            machine.call(machine.install(code), &arguments).unwrap();
            assert_eq!(machine.runtime.native_calls.take(), [values], "{insns:?}");
        }
    });
}
