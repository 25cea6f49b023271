//! Random Java expressions over the variables that every generated method has.

/// Writes one program. The same seed always gives the same text.
pub struct Generator {
    state: u64,
    /// The counters of the enclosing loops.
    pub counters: Vec<String>,
    /// How many small methods there are to call so far.
    pub helpers: usize,
    /// Picks the templates that this method keeps to. With few of them, each meets itself and the others often.
    taste: u64,
    /// This method's recent expressions, each with its kind. Repeats give the optimizer something to prove.
    recent: Vec<(String, String)>,
}

/// The arrays, each with its element type.
pub const ARRAYS: [(&str, &str); 10] = [
    ("p", "int"),
    ("q", "int"),
    ("p", "int"),
    ("q", "int"),
    ("bytes", "byte"),
    ("chars", "char"),
    ("shorts", "short"),
    ("longs", "long"),
    ("floats", "float"),
    ("doubles", "double"),
];

const INTS: &str =
    "0 1 2 3 5 7 8 10 16 24 31 32 100 127 128 255 1000 65535 (-1) (-2) (-7) (-128) 0x7fffffff 0x80000000 0x7ffffff0";
const LONGS: &str =
    "0L 1L 3L 7L 10L 64L (-1L) (-10L) 0xffffffffL 1000000007L 0x100000000L 0x7fffffffffffffffL 0x8000000000000000L";
const DOUBLES: &str = "0.0 (-0.0) 1.0 0.5 2.0 3.0 (-1.5) 0.1 1e10 1e300 Double.NaN";

const STRINGS: &[&str] = &[
    "s",
    "WORDS[b & 3]",
    "WORDS[({i} >>> 1) % 6]",
    "(\"x\" + {int})",
    "({string} + {long} + (char) {int})",
    "({test} + {string} + {node}.small)",
    "new StringBuilder().append({int}).append({string}).toString()",
    "new StringBuffer({string}).append({test}).reverse().toString()",
    "({test} ? {string} : {string})",
    "{string}.substring({small})",
    "new String(chars, {index}, b & 15)",
];

const FUNCTIONS: &[&str] = &[
    "f",
    "f",
    "((Op) {node})",
    "OPS[b >> 4 & 3]",
    "OPS[{int} & 3]",
    "Op.adding({int})",
    "((Op) x -> x {op} a {op} (int) c)",
    "((Op) x -> {array}[x & 63] += b)",
    "((Op) {node}::step)",
    "OPS[{small}].then({node})",
];

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { state: seed, counters: Vec::new(), helpers: 0, taste: u64::MAX, recent: Vec::new() }
    }

    pub fn start_method(&mut self) {
        self.taste = (0..self.below(4)).fold(u64::MAX, |taste, _| taste & self.below(usize::MAX) as u64);
        self.recent.clear();
    }

    /// As `below`, but mostly to the method's taste.
    pub fn choose(&mut self, bound: usize) -> usize {
        let mut choice = self.below(bound);
        for _ in 0..if bound > 8 { 8 } else { 0 } {
            if self.taste.rotate_right((choice + bound) as u32) & 1 == 0 {
                choice = self.below(bound);
            }
        }
        choice
    }

    /// SplitMix64.
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    /// One of the words.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        words.split(' ').nth(self.choose(words.split(' ').count())).expect("it is among them")
    }

    /// One of the templates, with each `{kind}` replaced by something random of that kind. Java's own braces
    /// have a space after them.
    pub fn fill(&mut self, templates: &[&str], depth: usize) -> String {
        let mut rest = templates[self.choose(templates.len())];
        let mut text = String::new();
        while let Some((before, (kind, after))) =
            rest.split_once('{').and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            text += before;
            if kind.starts_with(' ') {
                text.push('{');
                rest = &rest[before.len() + 1..];
            } else {
                text += &self.part(kind, depth.saturating_sub(1));
                rest = after;
            }
        }
        text + rest
    }

    fn new_or_repeated(&mut self, kind: &str, depth: usize, write: fn(&mut Generator, usize) -> String) -> String {
        let back = self.below(12);
        if let Some((_, text)) = self.recent.iter().rev().filter(|known| known.0 == kind).take(3).nth(back) {
            return text.clone();
        }
        let text = write(self, depth);
        if text.len() < 60 {
            self.recent.push((kind.to_owned(), text.clone()));
        }
        text
    }

    /// Runs `write` where `counter` is in scope.
    pub fn within(&mut self, counter: &str, write: impl FnOnce(&mut Generator) -> String) -> String {
        let known = self.recent.len();
        self.counters.push(counter.to_owned());
        let text = write(self);
        self.counters.pop();
        self.recent.truncate(known);
        text
    }

    /// Of any magnitude that fits `bits`, and often next to a power of two.
    fn number(&mut self, bits: usize) -> i64 {
        let power = 1i64 << self.below(bits - 1);
        let size =
            power + if self.below(2) == 0 { self.below(3) as i64 - 1 } else { self.below(power as usize) as i64 };
        size.max(1) * if self.below(4) == 0 { -1 } else { 1 }
    }

    fn part(&mut self, kind: &str, depth: usize) -> String {
        match kind {
            "int" => self.new_or_repeated(kind, depth, Generator::int),
            "long" => self.new_or_repeated(kind, depth, Generator::long),
            "float" => self.new_or_repeated(kind, depth, Generator::float),
            "double" => self.new_or_repeated(kind, depth, Generator::double),
            "test" => self.new_or_repeated(kind, depth, Generator::test),
            "index" => self.new_or_repeated(kind, depth, Generator::index),
            "string" => self.fill(&STRINGS[..if depth == 0 { 3 } else { STRINGS.len() }], depth),
            "function" => self.fill(FUNCTIONS, depth),
            "number" => format!("({})", self.number(32)),
            "big" => format!("({}L)", self.number(64)),
            "distance" => self.below(66).to_string(),
            "counter" => match self.counters.len() {
                0 => "b".to_owned(),
                count => {
                    let which = self.below(count).max(self.below(count));
                    self.counters[which].clone()
                }
            },
            "call" if self.helpers > 0 => {
                let number = self.below(self.helpers);
                format!("helper{number}{}", self.fill(&["({int}, b, 5, {long}, p, q, {node})"], depth))
            }
            _ => self
                .word(match kind {
                    "i" | "call" => "i0 i1 i2 i3",
                    "l" => "l0 l1",
                    "node" => "o n0 n0 n1 n1",
                    "local" => "n0 n1",
                    "array" => "p q",
                    "constant" => INTS,
                    "wide" => LONGS,
                    "real" => DOUBLES,
                    "small" => "0 1 2 3",
                    "op" => "+ - * & | ^ + -",
                    "shift" => "<< >> >>>",
                    "divide" => "/ %",
                    "arithmetic" => "+ - * /",
                    "compare" => "< <= > >= == !=",
                    "narrow" => "byte char short",
                    "extreme" => "min max",
                    "round" => "floor ceil rint abs signum",
                    "exact" => "addExact subtractExact multiplyExact floorDiv floorMod",
                    "bits" => "bitCount numberOfLeadingZeros numberOfTrailingZeros signum",
                    "shuffle" => "reverse reverseBytes highestOneBit lowestOneBit",
                    "unsigned" => "divideUnsigned remainderUnsigned",
                    _ => unreachable!("no template has {{{kind}}}"),
                })
                .to_owned(),
        }
    }

    pub fn int(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.fill(
                &["{i}", "{i}", "{i}", "a", "b", "n", "{constant}", "{constant}", "{counter}", "{counter}", "count"],
                0,
            );
        }
        let templates = [
            "{int}",
            "({int} {op} {int})",
            "({int} {op} {int})",
            "({int} {op} {constant})",
            "({int} {shift} {int})",
            "({int} {shift} {constant})",
            "({int} {divide} ({int} | 1))",
            "({int} {divide} ({constant} | 2))",
            "({int} {divide} b)",
            "(-{int})",
            "(~{int})",
            "(({narrow}) {int})",
            "((int) {long})",
            "((int) {double})",
            "({test} ? {int} : {int})",
            "({test} ? 1 : 0)",
            "{array}[{index}]",
            "{array}[{index}]",
            "{array}.length",
            "bytes[{index}]",
            "chars[{index}]",
            "t[{small}]",
            "{node}.x",
            "{node}.small",
            "{node}.shared",
            "{node}.step({int})",
            "{node}.locked({int})",
            "pair.first()",
            "(boxed + 0)",
            "Math.{extreme}({int}, {int})",
            "Math.abs({int})",
            "Integer.rotateLeft({int}, {int})",
            "Integer.bitCount({int})",
            "Integer.numberOfLeadingZeros({int})",
            "Long.numberOfTrailingZeros({long})",
            "Integer.reverseBytes({int})",
            "Long.compare({long}, {long})",
            "Integer.compareUnsigned({int}, {int})",
            "{call}",
            "{call}",
            "({int} {op} {number})",
            "({int} {divide} {number})",
            "({int} {divide} {number})",
            "({int} {shift} {distance})",
            "({int} << {distance} >> {distance})",
            "({i} << b | {i} >>> -b)",
            "({int} & {number})",
            "({constant} - {int})",
            "((int) ({long} >> {distance}))",
            "((int) {float})",
            "(({narrow}) {float})",
            "((int) shorts[{index}])",
            "grid[{small}][{index}]",
            "((int) {node}.letter)",
            "Math.{exact}({int}, {int})",
            "Math.round({float})",
            "Integer.{bits}({int})",
            "Long.{bits}({long})",
            "Integer.{shuffle}({int})",
            "Integer.{unsigned}({int}, {int} | 1)",
            "Float.floatToIntBits({float})",
            "Double.compare({double}, {double})",
            "Objects.checkIndex({index}, n + 20)",
            "{function}.apply({int})",
            "{string}.length()",
            "{string}.hashCode()",
            "{string}.indexOf({int} & 127)",
            "{string}.compareTo({string})",
            "((int) ({string} + \"abc\").charAt({small}))",
            "Arrays.mismatch(p, q)",
            "({i}++)",
            "({i} = {int})",
            "(switch ({int} & 7) { case 0, 5 -> {int}; case 1 -> {constant}; case 2 -> 7; default -> {int}; })",
            "(switch (Color.values()[({int} >>> 1) % 3]) { case RED -> {int}; case GREEN -> 1; case BLUE -> b; })",
            "(switch ({string}) { case \"Aa\" -> 1; case \"BB\" -> {int}; default -> 3; })",
        ];
        self.fill(&templates, depth)
    }

    fn long(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.fill(&["{l}", "{l}", "c", "{wide}", "((long) {int})"], 0);
        }
        let templates = [
            "{long}",
            "((long) {int})",
            "({int} & 0xffffffffL)",
            "({long} {op} {long})",
            "({long} {op} {wide})",
            "({long} {shift} {int})",
            "({long} {divide} ({long} | 1))",
            "({long} {divide} ({wide} | 2))",
            "((long) {double})",
            "({test} ? {long} : {long})",
            "longs[{index}]",
            "{node}.y",
            "pair.second()",
            "Math.{extreme}({long}, {long})",
            "Math.multiplyHigh({long}, {long})",
            "Long.rotateRight({long}, {int})",
            "({long} {op} {big})",
            "({long} {divide} {big})",
            "({long} {divide} {big})",
            "({long} {shift} {distance})",
            "({long} {op} {int})",
            "((long) {int} * {int})",
            "(-{long})",
            "(~{long})",
            "((long) {float})",
            "({l}--)",
            "(wide + 0)",
            "Math.abs({long})",
            "Math.{exact}({long}, {long})",
            "Math.round({double})",
            "Long.{shuffle}({long})",
            "Long.{unsigned}({long}, {long} | 1)",
            "Double.doubleToLongBits({double})",
        ];
        self.fill(&templates, depth)
    }

    fn float(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.fill(&["f0", "f0", "((float) {real})", "((float) {int})", "REALS[{i} & 7]"], 0);
        }
        let templates = [
            "({float} {arithmetic} {float})",
            "({float} {arithmetic} (float) {real})",
            "({float} % {float})",
            "((float) {double})",
            "((float) {long})",
            "(-{float})",
            "({test} ? {float} : {float})",
            "floats[{index}]",
            "{node}.part",
            "Math.abs({float})",
            "Math.{extreme}({float}, {float})",
            "((float) Math.sqrt({float}))",
        ];
        self.fill(&templates, depth)
    }

    fn double(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.fill(&["d0", "f0", "{real}", "((double) {int})"], 0);
        }
        let templates = [
            "({double} {arithmetic} {double})",
            "({double} {arithmetic} {real})",
            "((float) {double} {arithmetic} floats[{index}])",
            "({double} % 7)",
            "((float) {long})",
            "((double) {long})",
            "(-{double})",
            "doubles[{index}]",
            "{node}.real",
            "Math.sqrt({double})",
            "Math.abs({double})",
            "Math.{round}((double) {double})",
            "((double) {float})",
            "({test} ? {double} : {double})",
            "Math.fma((double) {double}, {double}, {double})",
            "Double.valueOf({double}).doubleValue()",
            "Math.{extreme}({double}, {double})",
        ];
        self.fill(&templates, depth)
    }

    pub fn test(&mut self, depth: usize) -> String {
        let templates = [
            "({int} {compare} {int})",
            "({int} {compare} {int})",
            "({i} {compare} {constant})",
            "({counter} {compare} {int})",
            "({long} {compare} {long})",
            "({double} {compare} {double})",
            "(({int} & 15) == 3)",
            "(a {compare} {constant})",
            "(b > 0)",
            "({node} == {node})",
            "({node}.next != null)",
            "(q != null)",
            "({node} instanceof Doubler)",
            "(objects[{small}] instanceof Node)",
            "({float} {compare} {float})",
            "({int} {compare} {number})",
            "({long} {compare} {wide})",
            "({i} + {constant} {compare} {i})",
            "({i} - {i} {compare} 0)",
            "({i} >= 0 && {i} < n)",
            "({int} % {number} == 0)",
            "({int} % 4 {compare} {small})",
            "(({long} & {big}) == 0)",
            "(Integer.compareUnsigned({int}, {int}) {compare} 0)",
            "(Long.compare({long}, {long}) {compare} 0)",
            "(p == q)",
            "({node}.flag)",
            "(flags[{index}])",
            "(boxed == Integer.valueOf({int} & 127))",
            "(any instanceof Integer)",
            "(any instanceof Op)",
            "(any == {node})",
            "({node}.getClass() == Node.class)",
            "({string}.equals({string}))",
            "(!{test})",
            "({test} && {test})",
            "({test} || {test})",
        ];
        self.fill(&templates[..templates.len() - if depth == 0 { 3 } else { 0 }], depth)
    }

    fn index(&mut self, depth: usize) -> String {
        let templates = [
            "{int} & 63",
            "{int} & 63",
            "{small}",
            "b",
            "{counter}",
            "{counter}",
            "{counter}",
            "{counter} + {small}",
            "{counter} + b",
            "n - {counter}",
            "79 - {counter}",
            "({counter} >> 1) * 2",
            "({int} >>> 1) % n",
            "{counter} - 1",
            "{counter} * b",
            "2 * {counter} + 1",
            "{counter} + {counter}",
            "{int} & p.length - 1",
            "Math.min({counter}, 70)",
            "Math.abs({int} % 80)",
        ];
        self.fill(&templates, depth)
    }
}
