//! Reads the small language that backports are written in. `library/README.md` describes it.
//!
//! The text is part of the program, and a test compiles all of it, so a mistake in it is a panic.

/// Pairs of a placeholder and the token that stands for it.
pub type Bindings = Vec<(&'static str, &'static str)>;

const LONG_OPERATORS: [&str; 13] = ["...", "<=>", ">>>", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "[]"];

/// From the loosest to the tightest.
const BINARY_OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">=", "<=>"],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Copy)]
pub struct TypeName {
    pub element: &'static str,
    pub is_array: bool,
}

pub enum Expression {
    /// A number, a string with its quotes, `true`, `false`, `null`, a variable, or a class before a dot.
    Token(&'static str),
    Unary(&'static str, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
    Assign(&'static str, Box<Expression>),
    Cast(Box<Expression>, TypeName),
    IsInstance(Box<Expression>, TypeName),
    Element(Box<[Expression; 2]>),
    Length(Box<Expression>),
    Class(&'static str),
    /// The first expression is what stands before the dot.
    Call(&'static str, Vec<Expression>),
    New(&'static str, Vec<Expression>),
    Array(&'static str, Vec<Expression>),
}

pub struct Parser<'a> {
    pub rest: &'static str,
    pub bindings: &'a [(&'static str, &'static str)],
}

impl Parser<'_> {
    /// The next token, empty at the end, and what follows it.
    fn split(&self) -> (&'static str, &'static str) {
        let mut text = self.rest.trim_ascii_start();
        while let Some(comment) = text.strip_prefix("//") {
            text = comment.split_once('\n').map_or("", |(_, rest)| rest).trim_ascii_start();
        }
        let word = text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'$').count();
        let (token, rest) = text.split_at(match text.bytes().next() {
            None => 0,
            Some(b'"') => text[1..].find('"').expect("the string ends") + 2,
            Some(_) if word > 0 => word,
            Some(_) => {
                LONG_OPERATORS.iter().find(|operator| text.starts_with(**operator)).map_or(1, |operator| operator.len())
            }
        });
        (self.bindings.iter().find(|binding| binding.0 == token).map_or(token, |binding| binding.1), rest)
    }

    pub fn peek(&self) -> &'static str {
        self.split().0
    }

    pub fn token(&mut self) -> &'static str {
        let token;
        (token, self.rest) = self.split();
        token
    }

    pub fn accept(&mut self, wanted: &str) -> bool {
        let (token, rest) = self.split();
        if token == wanted {
            self.rest = rest;
        }
        token == wanted
    }

    pub fn expect(&mut self, wanted: &str) {
        assert!(self.accept(wanted), "expected `{wanted}` at: {:.60}", self.rest);
    }

    pub fn type_name(&mut self) -> TypeName {
        TypeName { element: self.token(), is_array: self.accept("[]") }
    }

    /// Items with commas between them, up to and including `end`.
    pub fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() {
                self.expect(",");
            }
            items.push(item(self));
        }
        items
    }

    /// An expression, and the token that must end it.
    pub fn expression_before(&mut self, end: &str) -> Expression {
        let expression = self.expression();
        self.expect(end);
        expression
    }

    pub fn expression(&mut self) -> Expression {
        match (self.binary(0), self.peek()) {
            (Expression::Token(name), operator @ ("=" | "+=")) => {
                self.token();
                let value = self.expression();
                let value = if operator == "=" {
                    value
                } else {
                    Expression::Binary("+", Box::new([Expression::Token(name), value]))
                };
                Expression::Assign(name, Box::new(value))
            }
            (condition, "?") => {
                self.token();
                Expression::Choice(Box::new([condition, self.expression_before(":"), self.expression()]))
            }
            (other, _) => other,
        }
    }

    fn binary(&mut self, level: usize) -> Expression {
        let Some(operators) = BINARY_OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while operators.contains(&self.peek()) {
            left = Expression::Binary(self.token(), Box::new([left, self.binary(level + 1)]));
        }
        left
    }

    fn unary(&mut self) -> Expression {
        let mut value = match self.token() {
            operator @ ("-" | "!") => return Expression::Unary(operator, Box::new(self.unary())),
            "(" => self.expression_before(")"),
            "new" => match (self.type_name(), self.token()) {
                (TypeName { element, is_array: true }, _) => {
                    Expression::Array(element, self.list("}", Self::expression))
                }
                (TypeName { element, .. }, _) => Expression::New(element, self.list(")", Self::expression)),
            },
            token => Expression::Token(token),
        };
        while let suffix @ ("." | "[" | "as" | "instanceof") = self.peek() {
            self.token();
            value = match suffix {
                "[" => Expression::Element(Box::new([value, self.expression_before("]")])),
                "as" => Expression::Cast(Box::new(value), self.type_name()),
                "instanceof" => Expression::IsInstance(Box::new(value), self.type_name()),
                _ => match (self.token(), self.accept("("), value) {
                    (name, true, value) => {
                        Expression::Call(name, [value].into_iter().chain(self.list(")", Self::expression)).collect())
                    }
                    ("length", _, array) => Expression::Length(Box::new(array)),
                    ("class", _, Expression::Token(class)) => Expression::Class(class),
                    (name, ..) => panic!("`.{name}` is not a call"),
                },
            };
        }
        value
    }
}
