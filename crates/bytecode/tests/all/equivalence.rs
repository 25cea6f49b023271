//! Random stack code must compute the same in registers as it does on a plain stack machine.

use std::collections::HashMap;

use dexel_bytecode::{Code, DecodeOptions, Op, verify_class};
use dexel_classfile::ClassFile;

use crate::assembler::{assemble, decode_first};
use crate::builder::{Builder, Random};
use crate::hierarchy::Classes;

/// Locals 0 to 3 hold numbers, and the next ones return addresses. All values are `int`s; only `idiv` throws.
struct Generator {
    random: Random,
    lines: Vec<String>,
    labels: usize,
}

const MAX_DEPTH: usize = 12;

impl Generator {
    fn add(&mut self, source: String) {
        self.lines.extend(source.split(", ").map(str::to_owned));
    }

    /// Brings the stack from one depth to another, keeping a trace of every value.
    fn adjust(&mut self, from: usize, to: usize) {
        (to..from).for_each(|_| self.add("iload 3, bipush 31, imul, iadd, istore 3".to_owned()));
        (from..to).for_each(|_| self.add("iload 0".to_owned()));
    }

    fn balanced(&mut self, from: usize, to: usize, nesting: usize) {
        let depth = (0..self.random.below(10)).fold(from, |depth, _| self.step(depth, nesting));
        self.adjust(depth, to);
    }

    /// Gives the new depth.
    fn step(&mut self, depth: usize, nesting: usize) -> usize {
        let (local, number) = (self.random.below(4), self.random.below(7) as i32 - 2);
        if nesting < 3 && depth >= 2 && self.random.below(6) == 0 {
            return self.structure(depth, nesting + 1);
        }
        let choices = [
            (format!("iload {local}"), 0, 1),
            (format!("iload {local}"), 0, 1),
            (format!("bipush {number}"), 0, 1),
            (format!("istore {local}"), 1, 0),
            (format!("iinc {local} {number}"), 0, 0),
            (["iadd", "isub", "imul", "idiv"][local].to_owned(), 2, 1),
            (["pop2, iload 1", "ixor", "iadd", "pop"][local].to_owned(), 2, 1),
            ("swap".to_owned(), 2, 2),
            ("dup".to_owned(), 1, 2),
            ("dup_x1".to_owned(), 2, 3),
            ("dup_x2".to_owned(), 3, 4),
            ("dup2".to_owned(), 2, 4),
            ("dup2_x1".to_owned(), 3, 5),
            ("dup2_x2".to_owned(), 4, 6),
        ];
        let (source, pops, pushes) = choices[self.random.below(choices.len())].clone();
        if depth < pops || depth + pushes > MAX_DEPTH + pops {
            return depth;
        }
        self.add(source);
        depth + pushes - pops
    }

    fn structure(&mut self, depth: usize, nesting: usize) -> usize {
        self.labels += 3;
        let [a, b, end] = [1, 2, 3].map(|back| format!("L{}", self.labels - back));
        let (after, slot) = (self.random.below(5), 3 + nesting);
        match self.random.below(4) {
            0 => {
                self.add(format!("if_icmplt {a}"));
                self.balanced(depth - 2, after, nesting);
                self.add(format!("goto {end}, {a}:"));
                self.balanced(depth - 2, after, nesting);
            }
            1 => {
                self.add(format!("goto {b}, {a}:"));
                self.balanced(3, after, nesting);
                self.add(format!("goto {end}, {b}:"));
                self.balanced(depth, 3, nesting);
                self.add(format!("goto {a}"));
            }
            2 => {
                self.add(format!("{a}:"));
                self.balanced(depth, after, nesting);
                self.add(format!("goto {end}, {b}:, catch any {a} {b} {b}, pop"));
                self.balanced(0, after, nesting);
            }
            _ => {
                self.adjust(depth, after);
                self.add(format!("jsr {a}, iinc 0 1, jsr {a}, goto {end}, {a}:, astore {slot}"));
                self.balanced(after, after + 1, nesting);
                self.add(format!("ifeq {end}, ret {slot}"));
            }
        }
        self.add(format!("{end}:"));
        after
    }
}

/// Gives `None` if the code throws.
fn run_on_stack(lines: &[String], arguments: [i32; 4]) -> Option<i32> {
    let lines: Vec<Vec<&str>> = lines.iter().map(|line| line.split(' ').collect()).collect();
    let labels: HashMap<&str, usize> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((line[0].strip_suffix(':')?, at))).collect();
    let (mut locals, mut stack, mut next) = ([arguments, [0; 4]].concat(), Vec::<i32>::new(), 0);
    loop {
        let (line, depth) = (&lines[next], stack.len());
        let number = |position: usize| line[position].parse::<i32>().unwrap();
        next += 1;
        match line[0] {
            "iload" => stack.push(locals[number(1) as usize]),
            "bipush" => stack.push(number(1)),
            "istore" | "astore" => locals[number(1) as usize] = stack.pop().unwrap(),
            "iinc" => locals[number(1) as usize] = locals[number(1) as usize].wrapping_add(number(2)),
            "pop" | "pop2" => stack.truncate(depth + 2 - line[0].len()),
            "swap" => stack.swap(depth - 1, depth - 2),
            dup if dup.starts_with("dup") => {
                let count = 1 + usize::from(dup.starts_with("dup2"));
                let below = dup.split_once("_x").map_or(0, |(_, below)| below.parse().unwrap());
                stack.splice(depth - count - below..depth - count - below, stack[depth - count..].to_vec());
            }
            "goto" => next = labels[line[1]],
            "jsr" => stack.push(std::mem::replace(&mut next, labels[line[1]]) as i32),
            "ret" => next = locals[number(1) as usize] as usize,
            "ifeq" => next = if stack.pop() == Some(0) { labels[line[1]] } else { next },
            "if_icmplt" => next = if stack.pop() > stack.pop() { labels[line[1]] } else { next },
            "ireturn" => return stack.pop(),
            "idiv" if stack[depth - 1] == 0 => {
                let covers = |it: &&Vec<&str>| it[0] == "catch" && (labels[it[2]]..labels[it[3]]).contains(&(next - 1));
                (next, stack) = (labels[lines.iter().find(covers)?[4]], vec![0]);
            }
            name @ ("iadd" | "isub" | "imul" | "idiv" | "ixor") => {
                let (right, left) = (stack.pop().unwrap(), stack.pop().unwrap());
                stack.push(compute(&name[1..], left, right));
            }
            other => assert!(other == "catch" || other.ends_with(':'), "{other}"),
        }
    }
}

fn compute(name: &str, left: i32, right: i32) -> i32 {
    match name {
        "add" => left.wrapping_add(right),
        "sub" => left.wrapping_sub(right),
        "mul" => left.wrapping_mul(right),
        "div" => left.wrapping_div(right),
        "xor" => left ^ right,
        "if-eq" => (left == right).into(),
        "if-lt" => (left < right).into(),
        "if-gt" => (left > right).into(),
        other => panic!("{other}"),
    }
}

fn run_in_registers(code: &Code<'_>, arguments: [i32; 4]) -> Option<i32> {
    let (mut registers, mut next) = (arguments.to_vec(), 0);
    registers.resize(code.register_count as usize, 0x5555);
    loop {
        let (insn, read) = (code.insns[next as usize], |register: u32| registers[register as usize]);
        next += 1;
        registers[insn.a as usize] = match insn.op {
            Op::Return => return Some(read(insn.a)),
            Op::Move => read(insn.b),
            Op::Const | Op::Catch => insn.b as i32,
            Op::Div if read(insn.c) == 0 => {
                next = code.handlers.iter().find(|handler| (handler.start..handler.end).contains(&(next - 1)))?.target;
                continue;
            }
            Op::AddLit | Op::MulLit => compute(insn.op.name(), read(insn.b), insn.c as i32),
            op if insn.defined().is_some() => compute(op.name(), read(insn.b), read(insn.c)),
            op => {
                let is_taken = |right| compute(op.name(), read(insn.a), right) != 0;
                let jumps = match op {
                    Op::LoopHeader => false,
                    Op::Goto => true,
                    Op::IfLt => is_taken(read(insn.b)),
                    _ => is_taken(insn.b as i32),
                };
                next = if jumps { insn.c } else { next };
                continue;
            }
        };
    }
}

#[test]
fn registers_compute_what_the_stack_does() {
    for seed in 0..500 {
        let mut generator = Generator { random: Random(seed), lines: Vec::new(), labels: 0 };
        let depth = (0..40).fold(0, |depth, _| generator.step(depth, 0));
        generator.add("iload 0, iload 1, iload 2".to_owned());
        generator.adjust(depth + 3, 0);
        generator.add("iload 3, ireturn".to_owned());
        let source = generator.lines.join("\n");
        let bytes = assemble(Builder::new(49), "static f(IIII)I", &source);
        assert_eq!(verify_class(&ClassFile::parse(&bytes).unwrap(), &mut Classes::default()), Ok(()), "{source}");
        let (code, listing) = decode_first(&bytes, DecodeOptions::default()).unwrap();
        for arguments in [[0, 1, 2, 3], [7, -3, 0, 11], [101, 53, -17, 5]] {
            let expected = run_on_stack(&generator.lines, arguments);
            assert_eq!(run_in_registers(&code.code(), arguments), expected, "{source}\n{listing}");
        }
    }
}
