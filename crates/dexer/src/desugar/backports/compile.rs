//! Turns a backport's body into register bytecode.

use super::Backports;
use super::catalog::Function;
use super::syntax::{Expression, Parser};
use crate::desugar::emit::{Emitter, Label, Registers, Typed};
use dexel_bytecode::{NO_REGISTER, Op, Type};
use dexel_dexfile::model::{MethodId, TypeId};

/// Each comparison, with the branches that are taken if it holds and if it fails.
const COMPARISONS: [(&str, Op, Op); 6] = [
    ("==", Op::IfEq, Op::IfNe),
    ("!=", Op::IfNe, Op::IfEq),
    ("<", Op::IfLt, Op::IfGe),
    ("<=", Op::IfLe, Op::IfGt),
    (">", Op::IfGt, Op::IfLe),
    (">=", Op::IfGe, Op::IfLt),
];

const ARITHMETIC: [(&str, Op); 12] = [
    ("+", Op::Add),
    ("-", Op::Sub),
    ("*", Op::Mul),
    ("/", Op::Div),
    ("%", Op::Rem),
    ("&", Op::And),
    ("|", Op::Or),
    ("^", Op::Xor),
    ("<<", Op::Shl),
    (">>", Op::Shr),
    (">>>", Op::Ushr),
    ("<=>", Op::CompareLow),
];

struct Compiler<'a, 'e> {
    backports: &'a Backports,
    function: &'a Function,
    out: &'a mut Emitter<'e>,
    helpers: &'a mut Vec<MethodId>,
    parser: Parser<'a>,
    variables: Vec<(&'static str, Typed)>,
}

/// Emits the function's body, and gives its value if it is an expression. `helpers` gets the backports that it calls.
pub fn compile(
    backports: &Backports,
    function: &Function,
    arguments: &[u32],
    out: &mut Emitter<'_>,
    helpers: &mut Vec<MethodId>,
) -> Option<Typed> {
    let types = function.argument_types(out.items);
    let mut values: Vec<Typed> = arguments.iter().zip(types).map(|(&register, ty)| Typed { register, ty }).collect();
    if function.gathers_arguments {
        values = vec![out.array_of(backports.catalog.named("Object"), arguments)];
    }
    let variables = function.parameter_names.iter().copied().zip(values).collect();
    let parser = Parser { rest: function.body, bindings: &function.bindings };
    let mut compiler = Compiler { backports, function, out, helpers, parser, variables };
    if compiler.parser.accept("=") {
        let value = compiler.parser.list(";", Parser::expression).iter().map(|step| compiler.value(step)).last()?;
        return Some(compiler.converted(value, compiler.result_type()));
    }
    if compiler.statement() {
        compiler.out.return_void();
    }
    None
}

impl Compiler<'_, '_> {
    fn named(&self, name: &str) -> TypeId {
        self.backports.catalog.named(name)
    }

    fn result_type(&self) -> TypeId {
        self.out.items.proto(self.out.items.method(self.function.id).proto).return_type
    }

    /// References are taken on trust: the language knows no subtypes.
    fn converted(&mut self, value: Typed, ty: TypeId) -> Typed {
        if matches!(self.out.kind(ty), Type::Ref | Type::Void) {
            Typed { ty, ..value }
        } else {
            self.out.convert_primitive(value, ty)
        }
    }

    /// Gives whether control can reach its end.
    fn statement(&mut self) -> bool {
        if self.parser.accept("{") {
            let mut continues = true;
            while !self.parser.accept("}") {
                continues = self.statement();
            }
            return continues;
        } else if self.parser.accept("var") {
            let name = self.parser.token();
            self.parser.expect("=");
            let value = self.value_before(";");
            let register = self.out.compute(Op::Move, self.out.kind(value.ty).widened(), value.register, 0);
            self.variables.push((name, Typed { register, ..value }));
        } else if self.parser.accept("return") {
            let value = self.value_before(";");
            let value = self.converted(value, self.result_type());
            self.out.return_value(value);
            return false;
        } else if self.parser.accept("throw") {
            let exception = self.value_before(";");
            self.out.throw(exception.register);
            return false;
        } else if self.parser.accept("if") {
            self.parser.expect("(");
            let (condition, otherwise) = (self.parser.expression_before(")"), self.out.label());
            self.branch(&condition, false, otherwise);
            return self.alternatives(|compiler| {
                compiler.out.bind(otherwise);
                !compiler.parser.accept("else") || compiler.statement()
            });
        } else if self.parser.accept("try") {
            let start = self.out.here();
            return self.alternatives(|compiler| {
                ["catch", "("].into_iter().for_each(|token| compiler.parser.expect(token));
                let (class, name, end) = (compiler.parser.token(), compiler.parser.token(), compiler.out.here());
                compiler.parser.expect(")");
                let ty = compiler.named(class);
                compiler.variables.push((name, Typed { register: compiler.out.catch(start, end, ty), ty }));
                compiler.statement()
            });
        } else if matches!(self.parser.peek(), "for" | "while") {
            self.repetition();
        } else {
            self.value_before(";");
        }
        true
    }

    /// A statement, and then what `other` emits, which the statement jumps over.
    fn alternatives(&mut self, other: impl FnOnce(&mut Self) -> bool) -> bool {
        let (continues, end) = (self.statement(), self.out.label());
        if continues {
            self.out.goto(end);
        }
        let other_continues = other(self);
        self.out.bind(end);
        continues || other_continues
    }

    fn repetition(&mut self) {
        let counts = self.parser.token() == "for";
        self.parser.expect("(");
        if counts {
            self.statement();
        }
        let condition = self.parser.expression_before(if counts { ";" } else { ")" });
        let (step, top, end) = (counts.then(|| self.parser.expression_before(")")), self.out.here(), self.out.label());
        self.out.emit(Op::LoopHeader, Type::Void, 0, 0, 0);
        self.branch(&condition, false, end);
        self.statement();
        step.iter().for_each(|step| _ = self.value(step));
        self.out.goto(top);
        self.out.bind(end);
    }

    fn value_before(&mut self, end: &str) -> Typed {
        let expression = self.parser.expression_before(end);
        self.value(&expression)
    }

    /// Goes to `target` if the condition is `sense`.
    fn branch(&mut self, condition: &Expression, sense: bool, target: Label) {
        match condition {
            Expression::Unary("!", inner) => return self.branch(inner, !sense, target),
            Expression::Binary(operator @ ("&&" | "||"), operands) => {
                let (decisive, end) = (*operator == "||", self.out.label());
                self.branch(&operands[0], decisive, if decisive == sense { target } else { end });
                self.branch(&operands[1], sense, target);
                return self.out.bind(end);
            }
            Expression::Binary(operator, operands) => {
                if let Some(&(_, holds, fails)) = COMPARISONS.iter().find(|row| row.0 == *operator) {
                    let [left, right] = operands.each_ref().map(|operand| self.value(operand));
                    let (mut kind, _, [mut left, mut right]) = self.promoted(left, right);
                    if !matches!(kind, Type::Int | Type::Ref) {
                        let nan_is_high = operator.starts_with('<') && kind != Type::Long;
                        left = self.out.compute(
                            if nan_is_high { Op::CompareHigh } else { Op::CompareLow },
                            kind,
                            left,
                            right,
                        );
                        (kind, right) = (Type::Int, self.out.int(0));
                    }
                    return self.out.emit(if sense { holds } else { fails }, kind, left, right, target.0);
                }
            }
            _ => {}
        }
        let value = self.value(condition);
        self.out.emit(if sense { Op::IfNeLit } else { Op::IfEqLit }, Type::Int, value.register, 0, target.0);
    }

    /// Both operands as values of the wider one's type.
    fn promoted(&mut self, left: Typed, right: Typed) -> (Type, TypeId, [u32; 2]) {
        let rank = |ty: &TypeId| self.out.kind(*ty).widened() as u8;
        let ty = [left.ty, right.ty, self.named("int")].into_iter().max_by_key(rank).unwrap_or(left.ty);
        (self.out.kind(ty), ty, [left, right].map(|value| self.converted(value, ty).register))
    }

    fn choose(&mut self, [condition, first, second]: [&Expression; 3]) -> Typed {
        let (register, otherwise, end) = (self.out.register(), self.out.label(), self.out.label());
        self.branch(condition, false, otherwise);
        let Typed { register: value, ty } = self.value(first);
        self.out.copy(self.out.kind(ty), register, value);
        self.out.goto(end);
        self.out.bind(otherwise);
        let value = self.value(second);
        let value = self.converted(value, ty);
        self.out.copy(self.out.kind(ty), register, value.register);
        self.out.bind(end);
        Typed { register, ty }
    }

    fn value(&mut self, expression: &Expression) -> Typed {
        let (items, catalog) = (self.out.items, &self.backports.catalog);
        let typed = |register, name| Typed { register, ty: catalog.named(name) };
        match expression {
            Expression::Token(token) => self.token(token),
            Expression::Unary("-", operand) => {
                let Typed { register, ty } = self.value(operand);
                Typed { register: self.out.compute(Op::Neg, self.out.kind(ty).widened(), register, 0), ty }
            }
            Expression::Binary(operator, operands) if ARITHMETIC.iter().any(|row| row.0 == *operator) => {
                self.arithmetic(operator, operands)
            }
            Expression::Unary(..) | Expression::Binary(..) => {
                self.choose([expression, &Expression::Token("true"), &Expression::Token("false")])
            }
            Expression::Choice(parts) => self.choose(parts.each_ref()),
            Expression::Assign(name, value) => {
                let (variable, value) = (self.token(name), self.value(value));
                let value = self.converted(value, variable.ty);
                self.out.copy(self.out.kind(variable.ty), variable.register, value.register);
                variable
            }
            Expression::Cast(value, ty) => {
                let value = self.value(value);
                self.out.adapt(value, catalog.resolve(items, *ty))
            }
            Expression::IsInstance(value, ty) => {
                let value = self.value(value);
                typed(self.out.instance_of(value.register, catalog.resolve(items, *ty)), "boolean")
            }
            Expression::Element(parts) => {
                let [array, index] = parts.each_ref().map(|part| self.value(part));
                let ty = items.intern_type(&items.descriptor(array.ty)[1..]);
                Typed {
                    register: self.out.compute(Op::ArrayLoad, self.out.kind(ty), array.register, index.register),
                    ty,
                }
            }
            Expression::Length(array) => {
                let array = self.value(array);
                typed(self.out.compute(Op::ArrayLength, Type::Ref, array.register, 0), "int")
            }
            Expression::Class(name) => {
                typed(self.out.compute(Op::ConstClass, Type::Ref, 0, catalog.named(name).0), "Class")
            }
            Expression::Array(element, elements) => {
                let elements: Registers = elements.iter().map(|element| self.value(element).register).collect();
                self.out.array_of(catalog.named(element), &elements)
            }
            Expression::New(class, arguments) => {
                let mut values = vec![typed(NO_REGISTER, class)];
                values.extend(arguments.iter().map(|argument| self.value(argument)));
                values[0].register = self.out.compute(Op::New, Type::Ref, 0, values[0].ty.0);
                self.call(Some(values[0].ty), "<init>", &values);
                values[0]
            }
            Expression::Call(name, parts) => {
                let class = if let Expression::Token(token) = parts[0] { catalog.find_type(token) } else { None };
                let values: Vec<Typed> =
                    parts[usize::from(class.is_some())..].iter().map(|part| self.value(part)).collect();
                self.call(class, name, &values)
            }
        }
    }

    fn token(&mut self, token: &str) -> Typed {
        if let Some(variable) = self.variables.iter().rfind(|variable| variable.0 == token) {
            return variable.1;
        }
        let (name, bits) = match token {
            "null" => ("Object", 0),
            "true" | "false" => ("boolean", (token == "true").into()),
            _ if token.starts_with('"') => {
                let register = self.out.string(self.out.items.intern_string(token.trim_matches('"')));
                return Typed { register, ty: self.named("String") };
            }
            _ => {
                let (name, number) = token.strip_suffix('L').map_or(("int", token), |number| ("long", number));
                let (digits, radix) = number.strip_prefix("0x").map_or((number, 10), |digits| (digits, 16));
                (name, u64::from_str_radix(digits, radix).unwrap_or_else(|_| panic!("`{token}` is not a value")))
            }
        };
        let ty = self.named(name);
        Typed { register: self.out.constant(self.out.kind(ty), bits), ty }
    }

    fn arithmetic(&mut self, operator: &str, operands: &[Expression; 2]) -> Typed {
        let [left, right] = operands.each_ref().map(|operand| self.value(operand));
        if left.ty == self.named("String") {
            let text = if right.ty == left.ty { right } else { self.call(Some(left.ty), "valueOf", &[right]) };
            return self.call(None, "concat", &[left, text]);
        }
        let op = ARITHMETIC.iter().find(|row| row.0 == operator).expect("the caller checked").1;
        let (kind, ty, [first, second]) = self.promoted(left, right);
        let second = if matches!(op, Op::Shl | Op::Shr | Op::Ushr) { right.register } else { second };
        Typed {
            register: self.out.compute(op, kind, first, second),
            ty: if op == Op::CompareLow { self.named("int") } else { ty },
        }
    }

    /// Calls the method whose parameters most often have exactly the values' types. Without a class it is any
    /// instance method of the name.
    fn call(&mut self, class: Option<TypeId>, name: &str, values: &[Typed]) -> Typed {
        let (items, out) = (self.out.items, &*self.out);
        let fit = |function: &Function| {
            let (method, types) = (items.method(function.id), function.argument_types(items));
            let accepts = |(value, &ty): (&Typed, &TypeId)| match (out.kind(value.ty), out.kind(ty)) {
                (from, Type::Ref) => from == Type::Ref,
                (from, to) => {
                    from == to
                        || to == Type::Long && from == Type::Int
                        || to == Type::Int && from.widened() == Type::Int
                }
            };
            let is_candidate =
                class.map_or(!function.is_static(), |class| class == method.class) && types.len() == values.len();
            (is_candidate && values.iter().zip(&types).all(accepts))
                .then(|| values.iter().zip(&types).filter(|(value, ty)| value.ty == **ty).count())
        };
        let fitting =
            self.backports.functions_named(items, name).filter_map(|function| Some((fit(function)?, function)));
        let (_, callee) = fitting
            .min_by_key(|found| std::cmp::Reverse(found.0))
            .unwrap_or_else(|| panic!("no `{name}` fits in {:.60}", self.function.body));
        let arguments: Registers = values
            .iter()
            .zip(callee.argument_types(items))
            .map(|(&value, ty)| self.converted(value, ty).register)
            .collect();
        if callee.id == self.function.id || !self.backports.active.contains_key(&callee.id) {
            return self.out.call(callee.op, callee.id, &arguments);
        }
        self.backports.emit_call(callee, &arguments, self.out, self.helpers)
    }
}
