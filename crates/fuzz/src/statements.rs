//! Random Java methods. They favour what breaks compilers: loops with early exits, stores and throws inside, arrays
//! that alias, limits near overflow, and objects that sometimes escape.

use super::expressions::{ARRAYS, Generator};

const HELPERS: usize = 4;
const DEEPEST_LOOPS: usize = 2;
const PARAMETERS: &str = "(int a, int b, int n, long c, int[] p, int[] q, Node o)";
const LOCALS: &str =
    "int i0 = a, i1 = b, i2 = 3, i3 = n, fuel = 150; long l0 = c, l1 = a; float f0 = b; double d0 = 0.25;
Node n0 = new Node(b), n1 = new Node(7); int[] t = new int[4]; Pair pair = new Pair(a, c); Integer boxed = b;
Long wide = 5L; Object any = null; String s = \"fuzz\"; Op f = OPS[0];\n";

const SIMPLE: &[&str] = &[
    "{i} = {int};",
    "{i} = {int};",
    "{i} {op}= {int};",
    "{i} {op}= {int};",
    "{i}++;",
    "{l} = {long};",
    "{l} {op}= {long};",
    "d0 = {double};",
    "f0 += {double};",
    "count += {int};",
    "{array}[{index}] = {int};",
    "{array}[{index}] {op}= {int};",
    "bytes[{index}] = (byte) {int};",
    "chars[{index}] += {int};",
    "longs[{index}] ^= {long};",
    "doubles[{index}] = {double};",
    "t[{small}] = {int};",
    "{node}.x = {int};",
    "{node}.x += {int};",
    "{node}.y = {long};",
    "{node}.small += {int};",
    "{node}.real = {double};",
    "{node}.shared = {int};",
    "{node}.next = {node};",
    "{local} = new Node({int});",
    "{local} = {test} ? new Node({int}) : new Node({int});",
    "if ({test}) {local} = new Doubler({int});",
    "if ({test}) {local} = {node};",
    "if (n0.next != null) n1 = n0.next;",
    "pair = new Pair({int}, pair.second() + {long});",
    "boxed += {int};",
    "if ({test}) boxed = (int) {int};",
    "if ({test}) t = new int[4];",
    "if (({int} & 31) == 5) escaped = {local};",
    "if (a == 17) escaped = pair;",
    "if (a < 5) escaped = t;",
    "if (b > 8) objects[1] = boxed;",
    "if ({test}) {i} += ((Node) objects[2]).x;",
    "if (b < 0) throw new IllegalStateException();",
    "if (({int} & 255) == 77) throw new IllegalStateException();",
    "if (({int} & 63) == 9) return {int};",
    "System.arraycopy({array}, {index}, {array}, {small}, b);",
    "System.arraycopy(bytes, {index}, bytes, {index}, {int} & 31);",
    "System.arraycopy({array}, {index}, t, 0, {small});",
    "System.arraycopy(objects, 0, objects, 1, b & 3);",
    "Arrays.fill({array}, {small}, n, {int});",
    "Arrays.fill(shorts, b, n, (short) {int});",
    "t = t.clone();",
    "t = Arrays.copyOf({array}, 4 + (b & 7));",
    "t = new int[] { {int}, {int}, 3, {i} };",
    "t[{int} & 3]++;",
    "if ({test}) t = {array};",
    "{i} += new int[b % 9][2].length + new long[{int} & 7].length;",
    "{ int swap = i0; i0 = i1; i1 = i2; i2 = swap; }",
    "{ long swap = l0; l0 = l1; l1 = swap; }",
    "{ Node swap = n0; n0 = n1; n1 = swap; }",
    "{i} {shift}= {int};",
    "{l} {divide}= {big};",
    "{i} += {double};",
    "f0 = {float};",
    "floats[{index}] {arithmetic}= {float};",
    "shorts[{index}] {shift}= {small};",
    "bytes[{index}]++;",
    "flags[{index}] ^= {test};",
    "grid[{small}][{index}] {op}= {int};",
    "grid[{int} & 3] = {array};",
    "{node}.letter -= {int};",
    "{node}.flag = {test};",
    "{node}.part = {float};",
    "{local}.next = new Node({int});",
    "wide += {long};",
    "any = {test} ? {local} : {test} ? boxed : null;",
    "any = {test} ? (Object) wide : pair;",
    "if (any instanceof Node) n0 = (Node) any;",
    "if (any instanceof Integer) boxed = (Integer) any;",
    "if ({test}) escaped = any;",
    "if (a == 64) objects[{small}] = {local};",
    "s = {string}; if (s.length() > 99) s = \"\";",
    "f = {function};",
    "if (({int} & 31) == 7) throw new Failure({local});",
    "if (b > 60) throw new Failure(boxed);",
    "{i} += Thread.holdsLock({node}) ? 1 : 0;",
];

/// With `#` for the counter. Those that could run away burn fuel.
const LOOPS: &[&str] = &[
    "int # = 0; # < n; #++",
    "int # = 0; # < n; #++",
    "int # = 0; # < {array}.length; #++",
    "int # = {small}; # <= n; #++",
    "int # = {small}; # < n; # += 2",
    "int # = {small}; # < n; # += 3",
    "int # = n - 1; # >= 0; #--",
    "int # = n; # > {small}; # -= 2",
    "int # = 0; # < 4; #++",
    "int # = {counter} & 63; # < n; #++",
    "int # = 0; # != n && fuel-- > 0; #++",
    "int # = 1; # < n && fuel-- > 0; # += b",
    "int # = b; # <= a && fuel-- > 0; #++",
    "int # = 0x7ffffff0; # <= 0x7fffffff - b && fuel-- > 0; # += 4",
    "int # = {int}; # < {int} && fuel-- > 0; #++",
    "int # = a - 5; # < a && fuel-- > 0; # += 2",
    "int # = Math.max(a, -9) >> 1; # < Math.min(a, 80); #++",
    "int # = n; #-- > 0 && fuel-- > 0;",
    "int # = 64; # > 0; # >>= 1",
    "int # = 0; # < (n & 63); # += 5",
    "int # = 0; # < (long) n; #++",
    "int # = 0; # + 1 < n; #++",
    "short # = 0; # < n; #++",
    "byte # = 120; # > 0; #++",
    "int # = 0x80000010; # >= 0x80000000 + b && fuel-- > 0; # -= 3",
];

impl Generator {
    /// The class `Fuzz`, with this many methods to test.
    pub fn program(&mut self, subjects: usize) -> String {
        let mut text = "import java.util.*;\n\nclass Fuzz extends Driver {\n".to_owned();
        for number in 0..HELPERS {
            // Inside a loop already, so that it adds no deep nest to its caller's.
            self.counters = vec!["b".to_owned(); DEEPEST_LOOPS];
            self.start_method();
            let (body, result) = (self.statements(2, 1), self.int(2));
            text += &format!("static int helper{number}{PARAMETERS} {{\n{LOCALS}{body}return {result};\n}}\n\n");
            self.helpers += 1;
        }
        self.counters.clear();
        for number in 0..subjects {
            self.start_method();
            let (count, depth) = (1 + self.below(5), 1 + self.below(3));
            let body = self.crowded(|this| this.statements(count, depth));
            let objects = self.fill(
                &[
                    "n0.x + n1.y + t[1]",
                    "hash(n0) + pair.first()",
                    "hash(t) + boxed",
                    "hash(pair) + n1.small",
                    "hash(any) + wide + hash(s)",
                    "hash(n1) + f.apply(1)",
                    "0",
                ],
                0,
            );
            let result = format!(
                "i0 + 3L * i1 + 5L * i2 + 7L * i3 + l0 + 11 * l1 + Double.doubleToLongBits(d0 + f0) + {objects}"
            );
            text += &format!("static long subject{number}_{PARAMETERS} {{\n{LOCALS}{body}return {result};\n}}\n\n");
        }
        let list: Vec<String> = (0..subjects).map(|number| format!("Fuzz::subject{number}_")).collect();
        text + &format!("static final Subject[] SUBJECTS = {{{}}};\n}}\n", list.join(", "))
    }

    /// At times, keeps more values alive across the code than there are registers.
    fn crowded(&mut self, write: impl FnOnce(&mut Generator) -> String) -> String {
        let (mut before, mut after) = (String::new(), String::new());
        for number in 0..if self.below(5) == 0 { self.below(24) } else { 0 } {
            let kinds = [
                ("int", "a * {number} + q.length", "#"),
                ("long", "c * {big}", "#"),
                ("float", "floats[{distance}]", "Float.floatToIntBits(#)"),
                ("double", "doubles[{distance}] + b", "Double.doubleToLongBits(#)"),
                ("Node", "new Node({int})", "hash(#)"),
            ];
            let (ty, value, hash) = kinds[self.below(kinds.len())];
            before += &format!("{ty} v{number} = {};\n", self.fill(&[value], 0));
            after += &format!("l1 = l1 * 31 + {};\n", hash.replace('#', &format!("v{number}")));
        }
        before + &write(self) + &after
    }

    fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    fn block(&mut self, depth: usize) -> String {
        let count = 1 + self.below(3);
        format!("{{\n{}}}", self.statements(count, depth - 1))
    }

    fn statement(&mut self, depth: usize) -> String {
        let may_loop = self.counters.len() < DEEPEST_LOOPS;
        let name = self.below(1 << 30);
        match if depth == 0 { usize::MAX } else { self.choose(25) } {
            0..4 if may_loop => self.in_loop(|this, counter| {
                let head = this.fill(LOOPS, 1);
                format!(
                    "{counter}_loop: for ({}) {}",
                    head.replace('#', counter),
                    this.within(counter, |this| this.block(depth))
                )
            }),
            4..7 if may_loop => self.in_loop(Generator::array_loop),
            7 if may_loop => self.in_loop(|this, counter| {
                let (body, step) = (this.within(counter, |this| this.block(depth)), this.word("1 1 2"));
                format!("{{ int {counter} = 0; {counter}_loop: do {body} while (({counter} += {step}) < n); }}")
            }),
            8 | 9 => format!("if {} {}", self.test(2), self.block(depth)),
            10 | 11 => format!("if {} {} else {}", self.test(2), self.block(depth), self.block(depth)),
            12 => {
                let (value, spacing) = (self.fill(&["{int} & 7", "b", "{counter}"], 2), self.word("1 1 50"));
                let case = |number| {
                    format!("case {number} * {spacing}: {} {}\n", self.block(depth), self.word("break; break; ;"))
                };
                let cases: String = (0..4).map(case).collect();
                format!("switch ((int) ({value})) {{\n{cases}default: {}\n}}", self.block(depth))
            }
            13 => {
                let class = self.word(
                    "RuntimeException ArithmeticException IndexOutOfBoundsException NullPointerException Failure",
                );
                format!("try {} catch ({class} e{name}) {}", self.block(depth), self.block(depth))
            }
            14 => format!("try {} finally {}", self.block(depth), self.block(1)),
            15 => format!("synchronized ({}) {}", self.word("n0 n1 o"), self.block(depth)),
            16 | 17 if self.counters.last().is_some_and(|counter| counter != "b") => {
                let jump = self.fill(&["break {counter}_loop;", "continue {counter}_loop;"], 0);
                format!("if {} {jump}", self.test(1))
            }
            18 => format!("try (Resource r{name} = new Resource({})) {}", self.word("n0 n1 o"), self.block(depth)),
            19 => {
                format!("try {} catch (RuntimeException e{name}) {{ l1 += hashThrown(e{name}); }}", self.block(depth))
            }
            20 if may_loop => self.in_loop(|this, counter| {
                let heads = [
                    "long #_ = 0; #_ < n; #_++",
                    "long #_ = c; #_ < c + n; #_ += 3",
                    "int #_ : t",
                    "int #_ : {array}",
                    "byte #_ : bytes",
                ];
                let head = this.fill(&heads, 0).replace('#', counter);
                let body = this.within(counter, |this| this.block(depth));
                format!("{counter}_loop: for ({head}) {{ int {counter} = (int) {counter}_; {body} }}")
            }),
            _ => {
                let depth = 1 + self.below(3);
                self.fill(SIMPLE, depth)
            }
        }
    }

    fn in_loop(&mut self, write: impl FnOnce(&mut Generator, &str) -> String) -> String {
        write(self, &format!("k{}", self.counters.len()))
    }

    /// A loop that could be done with vectors, if its arrays do not overlap.
    fn array_loop(&mut self, counter: &str) -> String {
        let head = self.fill(&LOOPS[..8], 1);
        let family = self.below(ARRAYS.len());
        let statements = (0..1 + self.below(2)).map(|_| {
            let (value, (array, element)) = (self.lanes(family, 2), ARRAYS[family]);
            match self.below(7) {
                3 => {
                    let guarded = self.fill(&["if (flags[#]) ", "if (p[#] {compare} a) ", "i1++; ", "i3 += 2; "], 0);
                    format!("{guarded}{array}[{}] {}= {value};", self.offset(), self.word("+ - *"))
                }
                0 => {
                    self.fill(
                        &[
                            "{i} += (int) ",
                            "{i} {op}= (int) ",
                            "{l} {op}= (long) ",
                            "d0 += ",
                            "i0 = 31 * i0 + (int) ",
                            "{l} += (long) ",
                            "{i} ^= (int) ",
                            "i0 = i1 + (int) ",
                        ],
                        0,
                    ) + &value
                        + ";"
                }
                1 => format!("i2 = Math.{}(i2, (int) {value});", self.word("min max")),
                2 if self.below(2) == 0 => format!("if ({value} > b) i3++;"),
                _ => format!("{array}[{}] = ({element}) {value};", self.offset()),
            }
        });
        let body: Vec<String> = statements.collect();
        format!("for ({head}) {{ {} }}", body.join(" ")).replace('#', counter)
    }

    fn offset(&mut self) -> String {
        self.fill(&["#", "#", "#", "# + {small}", "# + b", "# + 8", "# + (a & 7)", "i1 & 63", "b"], 0)
    }

    /// An expression over elements, mostly of one array's type.
    fn lanes(&mut self, family: usize, depth: usize) -> String {
        let is_real = matches!(ARRAYS[family].1, "float" | "double");
        if depth == 0 || self.below(4) == 0 {
            let other = self.below(if is_real { ARRAYS.len() } else { ARRAYS.len() - 2 });
            return match self.below(8) {
                0 => self.word("a b # # 3 255 (-129) 65536 i0 i1").to_owned(),
                1 | 2 => format!("{}[{}]", ARRAYS[other].0, self.offset()),
                _ => format!("{}[{}]", ARRAYS[if family < 4 { self.below(4) } else { family }].0, self.offset()),
            };
        }
        let (left, right) = (self.lanes(family, depth - 1), self.lanes(family, depth - 1));
        match self.below(12) {
            0 => format!("Math.abs(-{left})"),
            1 if is_real => format!("((float) Math.sqrt({left}))"),
            2 => format!("Math.{}({left}, {right})", self.word("min max")),
            3 if is_real => format!("({left} {} (double) {right})", self.word("+ - * /")),
            _ if is_real => format!("((float) {left} {} {right})", self.word("+ - * /")),
            1 | 5 => format!("({left} {} {})", self.word("<< >> >>>"), self.word("1 3 8 15 16 31 33 b")),
            6 => format!("(({}) {left})", self.word("byte char short int long")),
            3 => format!("(({}) {left} * {right})", self.word("byte char short long")),
            4 => format!("({left} {} {right} ? {})", self.word("< <= > >= == !="), self.word("a:b 1:0 #:-1")),
            _ => format!("({left} {} {right})", self.word("+ - * & | ^")),
        }
    }
}
