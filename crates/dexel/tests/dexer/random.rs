//! Random methods, with more variables than registers, must compute from DEX what the JDK computes from class files.
//!
//! `DEXEL_TEST_SEED` chooses other methods.

use crate::{Folder, support};
use fastrand::Rng;

const METHODS: usize = 40;
const TYPES: [&str; 5] = ["int", "long", "double", "Object", "boolean"];

const SUPPORT: &str = r#"
    static long h = 1;
    static int[] array = new int[8];
    static void use(long x) { h = h * 31 + x; }
    static void use(double x) { use(Double.doubleToLongBits(x)); }
    static void use(boolean x) { use(x ? 1 : 2); }
    static void use(Object x) { use(x == null ? 5 : x.hashCode()); }
    static int range(int a, long b, Object c, double d) { use(a); use(b); use(c); use(d); return (int) h; }
    static int list(int a, long b, Object c) { use(a); use(b); use(c); return (int) (h >> 9); }
    static int all(Object[] a, int[] b) { for (Object x : a) use(x); for (int x : b) use(x); return (int) h; }
    static void risk(int x) { use(x); if ((h >> 4 & 3) == 0) throw new IllegalStateException(); }
"#;

/// `$0` to `$4` stand for expressions of the types, `$S` for a block, and `$N` for a new name.
const EXPRESSIONS: [&[&str]; 5] = [
    &[
        "$0 + $0",
        "$0 - $0",
        "$0 * $0",
        "$0 ^ $0",
        "$0 << $0",
        "~$0",
        "(int) $1",
        "(byte) $0",
        "$4 ? $0 : $0",
        "$4 ? 1 : 0",
        "array[$0 & 7]",
        "range($0, $1, $3, $2)",
        "list($0, $1, $3)",
        "all(new Object[] {$3, $3, $3, $3, $3, $3}, new int[] {$0, $0})",
    ],
    &["$1 + $1", "$1 - $1", "$1 * $1", "$1 >>> $0", "-$1", "(long) $0", "(long) $2", "$4 ? $1 : $1"],
    &["$2 + $2", "$2 - $2", "(double) $1", "(double) (float) $0", "$4 ? $2 : $2"],
    &["(Object) (String) $3", "$4 ? $3 : $3", "(Object) new StringBuilder().append(\"x\").append($0).toString()"],
    &["$0 < $0", "$1 == $1", "$2 >= $2", "$3 == null", "$3 instanceof String", "!$4", "$4 && $4", "$4 || $4"],
];
const LITERALS: [&[&str]; 5] = [
    &["0", "1", "(-1)", "8", "300", "65536", "70001"],
    &["0L", "1L", "100000L", "(1L << 48)", "123456789012L"],
    &["0.0", "1.0", "0.1"],
    &["((Object) null)", "((Object) \"a\")"],
    &["true", "false"],
];
const STATEMENTS: &[&str] = &[
    "if ($4) $S",
    "if ($4) $S else $S",
    "for (int $N = 0; $N < 3; $N++) { $S if ($4) break; $S }",
    "try { $S risk($0); $S risk($0); } catch (IllegalStateException | ArithmeticException $N) { $S }",
    "try { risk($0); $S } catch (RuntimeException $N) { } finally { use($1); }",
    "switch ($0 & 15) { case 0: $S case 1: case 2: case 3: $S break; case 5: case 6: case 7: case 9: $S }",
    "synchronized (array) $S",
    "if ($4 && (h & 7) == 1) return $1;",
    "array[$0 & 7] = $0;",
];

struct Generator {
    random: Rng,
    /// For each type, the names of its variables.
    variables: [Vec<String>; 5],
    names: u32,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn variable(&mut self, ty: usize) -> Option<String> {
        self.random.choice(&self.variables[ty]).cloned()
    }

    fn expand(&mut self, pattern: &str, depth: u32) -> String {
        let (name, mut pieces) = (self.name(), pattern.split('$'));
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            text += &match piece.as_bytes()[0] {
                b'N' => name.clone(),
                b'S' => format!("{{ {} {} }}", self.statement(depth), self.statement(depth)),
                ty => self.expression(usize::from(ty - b'0'), depth),
            };
            text += &piece[1..];
        }
        text
    }

    fn expression(&mut self, ty: usize, depth: u32) -> String {
        if depth > 0 && self.random.u32(..4) != 0 {
            let pattern = self.pick(EXPRESSIONS[ty]);
            return format!("({})", self.expand(pattern, depth - 1));
        }
        self.variable(ty).filter(|_| self.random.u32(..6) != 0).unwrap_or_else(|| self.pick(LITERALS[ty]).to_owned())
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.random.usize(..TYPES.len());
        match (self.random.u32(..4), self.variable(ty), self.variable(ty), self.name()) {
            (2.., ..) if depth > 0 => {
                let pattern = self.pick(STATEMENTS);
                self.expand(pattern, depth - 1)
            }
            (0, Some(a), Some(b), saved) => format!("{{ {} {saved} = {a}; {a} = {b}; {b} = {saved}; }}", TYPES[ty]),
            (_, Some(target), ..) => format!("{target} = {};\n", self.expression(ty, 2)),
            _ => format!("use({});\n", self.expression(ty, 2)),
        }
    }

    /// A method, and a statement that calls it.
    fn method(&mut self) -> (String, String) {
        self.variables = Default::default();
        let (parameter_count, local_count) =
            (self.random.choice([0, 2, 5, 14]).unwrap(), self.random.choice([2, 6, 9, 14, 30, 220]).unwrap());
        let (mut parameters, mut arguments, mut body) = (Vec::new(), Vec::new(), String::new());
        for position in 0..parameter_count + local_count {
            let (ty, name) = (self.random.usize(..TYPES.len()), self.name());
            if position < parameter_count {
                parameters.push(format!("{} {name}", TYPES[ty]));
                arguments.push(self.pick(LITERALS[ty]));
            } else {
                body += &format!("{} {name} = {};\n", TYPES[ty], self.expression(ty, 1));
            }
            self.variables[ty].push(name);
        }
        (0..6).for_each(|_| body += &self.statement(3));
        self.variables.iter().flatten().for_each(|name| body += &format!("use({name});"));
        let name = self.name();
        let call = format!(
            "for (int i = 0; i < 3; i++) System.out.println(\"{name} \" + {name}({}));\n",
            arguments.join(", ")
        );
        (format!("static long {name}({}) {{ {body} return h; }}\n", parameters.join(", ")), call)
    }
}

#[test]
fn random_methods_keep_their_results() {
    let seed = std::env::var("DEXEL_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut generator = Generator { random: Rng::with_seed(seed), variables: Default::default(), names: 0 };
    let (methods, calls): (String, String) = (0..METHODS).map(|_| generator.method()).unzip();
    let folder = Folder::new();
    folder.write(
        "Main.java",
        format!("public class Main {{ {SUPPORT} {methods} public static void main(String[] a) {{ {calls} }} }}"),
    );
    let classes = support::compiled(&[folder.path("Main.java")]);
    let expected = support::isolated(support::jdk_tool("java")).arg("-cp").arg(&classes).arg("Main").assert().success();
    for flags in ["--release --min-api 30", "--release --min-api 21", "--debug"] {
        folder.command(&format!("dex {flags}")).arg(&classes).assert().success();
        assert_eq!(
            folder.run("classes.dex", "Main"),
            String::from_utf8_lossy(&expected.get_output().stdout),
            "{flags}"
        );
    }
}
