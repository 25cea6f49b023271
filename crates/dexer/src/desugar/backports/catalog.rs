//! The methods that the library's text names. Only their headers are read here; a body is read when it is used.

use super::syntax::{Bindings, Parser, TypeName};
use crate::desugar::adapt::PRIMITIVES;
use dexel_bytecode::Op;
use dexel_dexfile::model::{Items, MethodId, TypeId};
use hashbrown::HashMap;
use std::sync::Arc;

const CLASSES: &str = include_str!("library/classes.txt");
const PLATFORM: &str = include_str!("library/platform.txt");
const BACKPORTS: [&str; 6] = [
    include_str!("library/numbers.txt"),
    include_str!("library/math.txt"),
    include_str!("library/text.txt"),
    include_str!("library/objects.txt"),
    include_str!("library/collections.txt"),
    include_str!("library/repairs.txt"),
];

/// `Object... name` stands for methods with up to this many such groups of parameters.
const MAX_GROUPS: usize = 10;

pub struct Function {
    pub id: MethodId,
    /// How the platform's method is called.
    pub op: Op,
    /// The receiver's first.
    pub parameter_names: Vec<&'static str>,
    /// All its arguments reach the body as one array.
    pub gathers_arguments: bool,
    /// Starts with `=` if it replaces the call, and with `{` if it is a method of its own.
    pub body: &'static str,
    pub bindings: Arc<Bindings>,
}

impl Function {
    pub fn is_static(&self) -> bool {
        self.op == Op::InvokeStatic
    }

    /// The receiver's first.
    pub fn argument_types(&self, items: &Items) -> Vec<TypeId> {
        let method = items.method(self.id);
        (!self.is_static())
            .then_some(&method.class)
            .into_iter()
            .chain(&items.proto(method.proto).parameters)
            .copied()
            .collect()
    }
}

pub struct Catalog {
    /// By simple name: the type, and whether it is an interface.
    types: HashMap<&'static str, (TypeId, bool)>,
}

impl Catalog {
    pub fn new(items: &Items) -> Catalog {
        let primitives =
            PRIMITIVES.iter().map(|primitive| (primitive.keyword, primitive.descriptor)).chain([("void", "V")]);
        let mut types: HashMap<_, _> =
            primitives.map(|(keyword, descriptor)| (keyword, (items.intern_type(descriptor), false))).collect();
        for mut words in CLASSES.lines().map(str::split_ascii_whitespace) {
            let (is_interface, package) = (words.next() == Some("interface"), words.next().unwrap_or_default());
            types.extend(words.map(|name| (name, (items.intern_class([package, "/", name].concat()), is_interface))));
        }
        Catalog { types }
    }

    pub fn find_type(&self, name: &str) -> Option<TypeId> {
        self.types.get(name).map(|found| found.0)
    }

    pub fn named(&self, name: &str) -> TypeId {
        self.find_type(name).unwrap_or_else(|| panic!("`{name}` is not a type"))
    }

    pub fn resolve(&self, items: &Items, name: TypeName) -> TypeId {
        if name.is_array { items.intern_array_of(self.named(name.element)) } else { self.named(name.element) }
    }

    /// The backports whose levels are wanted.
    pub fn backports(&self, items: &Items, wants: impl Fn(u32) -> bool) -> Vec<Function> {
        let mut functions = Vec::new();
        BACKPORTS.iter().for_each(|text| self.read(items, text, &wants, &mut functions));
        functions
    }

    /// The methods that bodies call and every device has.
    pub fn platform(&self, items: &Items) -> Vec<Function> {
        let mut functions = Vec::new();
        self.read(items, PLATFORM, &|_| true, &mut functions);
        functions
    }

    fn read(&self, items: &Items, text: &'static str, wants: &dyn Fn(u32) -> bool, functions: &mut Vec<Function>) {
        for paragraph in text.split("\n\n") {
            let (mut variants, mut level, mut start) = (vec![Arc::new(Bindings::new())], "0", 0);
            for line in paragraph.split_inclusive('\n') {
                if let Some(choices) = line.strip_prefix("for ") {
                    variants = multiplied(&variants, choices);
                } else if let Some(number) = line.strip_prefix("below ") {
                    level = number;
                } else if line.starts_with(|first: char| first.is_ascii_alphabetic()) {
                    for bindings in &variants {
                        let level = Parser { rest: level, bindings }.token().parse().expect("a level is a number");
                        if wants(level) {
                            self.read_header(items, &paragraph[start..], bindings, functions);
                        }
                    }
                }
                start += line.len();
            }
        }
    }

    fn read_header(&self, items: &Items, text: &'static str, bindings: &Arc<Bindings>, functions: &mut Vec<Function>) {
        let mut parser = Parser { rest: text, bindings };
        let (is_static, result) = (parser.accept("static"), self.resolve(items, parser.type_name()));
        let (class, is_interface) =
            *self.types.get(parser.token()).unwrap_or_else(|| panic!("unknown class: {text:.60}"));
        parser.expect(".");
        let (name, op) = match parser.token() {
            "new" => ("<init>", Op::InvokeDirect),
            name if is_static => (name, Op::InvokeStatic),
            name => (name, if is_interface { Op::InvokeInterface } else { Op::InvokeVirtual }),
        };
        parser.expect("(");
        let (mut parameter_names, mut gathers_arguments) = (Vec::from_iter((!is_static).then_some("this")), false);
        let types = parser.list(")", |parser| {
            let ty = self.resolve(items, parser.type_name());
            gathers_arguments |= parser.accept("...");
            parameter_names.extend((!matches!(parser.peek(), "," | ")")).then(|| parser.token()));
            ty
        });
        let (name, body) = (items.intern_string(name), parser.rest.trim_ascii_start());
        for groups in if gathers_arguments { 0..=MAX_GROUPS } else { 1..=1 } {
            let proto = items.intern_proto(result, types.iter().copied().cycle().take(groups * types.len()));
            let (id, parameter_names, bindings) =
                (items.intern_method(class, name, proto), parameter_names.clone(), Arc::clone(bindings));
            functions.push(Function { id, op, parameter_names, gathers_arguments, body, bindings });
        }
    }
}

/// Each variant with each of the choices in `A B = a1 b1 | a2 b2`.
fn multiplied(variants: &[Arc<Bindings>], line: &'static str) -> Vec<Arc<Bindings>> {
    let (names, choices) = line.split_once('=').expect("`for` has a `=`");
    let extended = |variant: &Bindings, choice: &'static str| {
        Arc::new(
            variant
                .iter()
                .copied()
                .chain(names.split_ascii_whitespace().zip(choice.split_ascii_whitespace()))
                .collect(),
        )
    };
    variants.iter().flat_map(|variant| choices.split('|').map(move |choice| extended(variant, choice))).collect()
}
