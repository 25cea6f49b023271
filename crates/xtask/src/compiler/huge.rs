//! Methods near the limit of 64 KiB, each beside one of the same shape and a tenth of the size.

use std::fs;

use anyhow::Result;

use super::{Bench, Statistics};

/// Each method is compiled this often, so that first touching the compiler's memory hardly counts.
const SMALL_COPIES: usize = 20;
const LARGE_COPIES: usize = 6;
const ROUNDS: usize = 3;

/// Each part is repeated with `#` counting up: first all the openings, then all the closings.
struct Shape {
    name: &'static str,
    count: usize,
    around: [&'static str; 2],
    parts: [&'static str; 2],
}

const fn shape(name: &'static str, count: usize, opening: &'static str, closing: &'static str) -> Shape {
    Shape { name, count, around: ["", ""], parts: [opening, closing] }
}

const SHAPES: [Shape; 11] = [
    shape("straight code", 4000, "s = s * 31 + v[a + #];", ""),
    shape("blocks", 3000, "if (v[#] > s) s = g(s);", ""),
    shape("early returns", 4000, "if (v[#] == a) return #;", ""),
    Shape { around: ["switch (a) {", "}"], ..shape("switch cases", 3000, "case #: s = g(s + #); break;", "") },
    shape("handlers", 2500, "try { s += g(#); } catch (ArithmeticException e) { s--; }", ""),
    shape("live values", 2500, "int x# = v[#] * a;", "s ^= x#;"),
    shape("live values and calls", 2500, "int x# = g(#);", "s ^= x#;"),
    shape("live values and blocks", 1500, "int x# = v[#];", "if (x# > s) s = g(s);"),
    shape("loops", 1500, "for (int i = #; i < a; i++) s += v[i] * s;", ""),
    shape("nested loops", 400, "for (int i# = 0; i# < a; i#++) { s += v[i#] * s;", "}"),
    shape("objects", 2000, "{ int[] pair = {s, #}; s += pair[0] * pair[1]; }", ""),
];

pub(super) fn main(bench: &Bench) -> Result<()> {
    println!("{:<24}{:>10}{:>8}{:>10}{:>8}  slowest pass", "shape", "ms", "ratio", "KiB", "ratio");
    let mut sources = Vec::new();
    for (index, shape) in SHAPES.iter().enumerate() {
        for (size, count, copies) in [("Small", shape.count / 10, SMALL_COPIES), ("Large", shape.count, LARGE_COPIES)] {
            let (class, path) = (format!("{size}{index}"), bench.work.join(format!("{size}{index}.java")));
            fs::write(&path, source(&class, shape, count, copies))?;
            sources.push(path);
        }
    }
    bench.setup.compile(&sources, "", &bench.work.join("classes"))?;
    for (index, shape) in SHAPES.iter().enumerate() {
        let [small, large] = ["Small", "Large"].map(|size| cost(bench, &format!("{size}{index}")));
        let (Some((small, _)), Some((large, pass))) = (small?, large?) else {
            println!("{:<24}left to the baseline compiler", shape.name);
            continue;
        };
        let cells = [0, 1].map(|at| format!("{:10.1}{:8.1}", large[at], large[at] / small[at]));
        println!("{:<24}{}  {pass}", shape.name, cells.concat());
    }
    Ok(())
}

fn source(class: &str, shape: &Shape, count: usize, copies: usize) -> String {
    let repeated =
        shape.parts.map(|part| (0..count).map(|number| part.replace('#', &number.to_string())).collect::<String>());
    let body = [shape.around[0], &repeated.concat(), shape.around[1]].concat();
    let method = |copy| {
        format!("static int huge{copy}(int a, int[] v) {{ int s = a; if (v == null) return 0; {body} return s; }}\n")
    };
    let (methods, calls): (String, String) =
        (0..copies).map(|copy| (method(copy), format!("huge{copy}(1, null);"))).unzip();
    format!(
        "class {class} {{ static native int g(int a);\n{methods} public static void main(String[] a) {{ {calls} }} }}"
    )
}

/// For one method: the least milliseconds, and the KiB. Also the name of the slowest pass. `None` if
/// it is refused.
fn cost(bench: &Bench, class: &str) -> Result<Option<([f64; 2], String)>> {
    let (mut least, mut slowest, file) = ([f64::MAX; 2], String::new(), bench.work.join("statistics.json"));
    for _ in 0..ROUNDS {
        let mut command = bench.command(&bench.dexel.words)?;
        command.args([
            "-Xcomp",
            &format!("-XX:OptimizeOnly={class}.huge"),
            &format!("-XX:CITimeFile={}", file.display()),
        ]);
        crate::jvm::output_of(command.arg("-cp").arg(bench.work.join("classes")).arg(class))?;
        let statistics = Statistics::read(&file)?;
        let (Some(optimizer), passes) = (statistics.tiers.get(&4), statistics.passes.iter()) else { return Ok(None) };
        let peak = passes.clone().map(|pass| pass.peak_bytes).fold(0.0, f64::max);
        least = [least[0].min(optimizer.cpu_seconds * 1e3 / optimizer.methods), peak / 1024.0];
        slowest =
            passes.max_by(|a, b| a.seconds.total_cmp(&b.seconds)).map(|pass| pass.name.clone()).unwrap_or_default();
    }
    Ok(Some((least, slowest)))
}
