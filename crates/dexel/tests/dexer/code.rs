//! The instructions, debug information and annotations that `tests/dexer/Shapes.java` becomes.

use crate::Folder;
use dexel_dexfile::model::*;
use dexel_dexfile::{CodeUnits, Decoded, Opcode};

struct Dexed {
    items: Items,
    classes: Vec<Class>,
}

impl Dexed {
    fn new(flags: &str) -> Dexed {
        let (folder, items) = (Folder::new(), Items::default());

        folder.dex(&format!("{flags} in"));
        Dexed { classes: folder.classes(&items, "classes.dex"), items }
    }

    fn class(&self, name: &str) -> &Class {
        self.classes.iter().find(|class| self.items.show_class(class.ty) == name).unwrap()
    }

    fn method(&self, class: &str, name: &str) -> Option<&Method> {
        self.class(class)
            .methods
            .iter()
            .find(|method| self.items.show_string(self.items.method(method.id).name) == name)
    }

    fn code(&self, name: &str) -> &Code {
        self.method("Shapes", name).unwrap().code.as_ref().unwrap()
    }

    /// Without the padding before a payload.
    fn mnemonics(&self, name: &str) -> String {
        let bytes: Vec<_> = self.code(name).units.iter().map(|unit| unit.to_le_bytes()).collect();
        let opcode =
            |decoded| if let Ok((_, Decoded::Instruction(found))) = decoded { Some(found.opcode) } else { None };
        let mut opcodes: Vec<_> = CodeUnits(&bytes).iter().filter_map(opcode).collect();
        opcodes.pop_if(|last| *last == Opcode::NOP);
        opcodes.iter().map(|opcode| opcode.mnemonic()).collect::<Vec<_>>().join(" ")
    }

    fn annotations(&self, annotations: &[Annotation]) -> String {
        annotations.iter().map(|annotation| self.annotation(annotation)).collect::<Vec<_>>().join(" ")
    }

    fn annotation(&self, annotation: &Annotation) -> String {
        let values: Vec<_> = annotation.elements.iter().map(|element| self.value(&element.1)).collect();
        format!(
            "{}({})",
            self.items.show_class(annotation.ty).trim_start_matches("dalvik.annotation."),
            values.join(",")
        )
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::String(text) => self.items.show_string(*text).into(),
            Value::Type(ty) => self.items.show_class(*ty),
            Value::Method(method) => self.items.show_method(*method),
            Value::Enum(field) => self.items.show_string(self.items.field(*field).name).into(),
            Value::Array(values) => values.iter().map(|value| self.value(value)).collect(),
            Value::Annotation(nested) => self.annotation(nested),
            other => format!("{other:?}"),
        }
    }

    /// Reports all the differences at once.
    #[track_caller]
    fn expect(&self, expected: &[(&str, &str)]) {
        let found = expected.iter().map(|&(name, wanted)| (name, wanted, self.mnemonics(name)));
        let wrong: Vec<_> = found.filter(|(_, wanted, actual)| wanted != actual).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
fn release_code_takes_its_shortest_form() {
    let dexed = Dexed::new("--release --min-api 30");
    dexed.expect(&[
        ("literals", "rsub-int/lit8 mul-int/lit16 add-int/lit8 add-int/2addr not-int add-int/2addr return"),
        ("constantFolding", "const/16 return"),
        ("commonSubexpression", "add-int/2addr mul-int/2addr return"),
        ("nullFlow", "invoke-virtual move-result return"),
        ("redundantLoad", "iget add-int/2addr return"),
        ("sharedConstant", "const invoke-static const/4 aput return-void"),
        ("choice", "const/4 if-ge const/4 invoke-static move-result return"),
        ("negation", "xor-int/lit8 return"),
        ("table", "const/16 new-array fill-array-data return-object"),
        ("list", "const-string filled-new-array move-result-object return-object"),
        (
            "builder",
            "new-instance const-string invoke-direct invoke-virtual invoke-virtual move-result-object return-object",
        ),
        ("repeatedCast", "check-cast invoke-virtual move-result invoke-virtual move-result add-int/2addr return"),
        ("finalStatic", "sget-object invoke-virtual return-object"),
        ("range", "invoke-static/range return-void"),
        ("fewCases", "if-eqz const/16 if-ne const/4 return const/4 return"),
        ("manyCases", "packed-switch const if-ne const/4 return const/4 return const/4 return"),
        ("multiply", "mul-int/2addr int-to-long return-wide"),
        ("spin", "nop goto"),
        ("coldThrow", "if-eqz invoke-static return-void throw"),
        ("catches", "invoke-static return-void move-exception invoke-virtual return-void"),
    ]);
    let values: Vec<_> =
        dexed.class("Shapes$Constants").fields.iter().map(|field| dexed.value(field.value.as_ref().unwrap())).collect();
    assert_eq!(values, ["Int(3)", "t"]);
    assert!(dexed.method("Shapes$Constants", "<clinit>").is_none());
}

#[test]
fn old_devices_get_what_they_can_run() {
    Dexed::new("--release --min-api 21").expect(&[
        ("multiply", "mul-int int-to-long return-wide"),
        ("list", "const/4 new-array const/4 aput-object const-string const/4 aput-object return-object"),
        ("catches", "invoke-static return-void move-exception goto move-exception invoke-virtual return-void"),
    ]);
}

#[test]
fn release_keeps_only_the_lines_that_can_throw() {
    let dexed = Dexed::new("--release --min-api 26");
    let code = dexed.code("variables");
    assert_eq!(code.lines.iter().map(|line| line.1).collect::<Vec<_>>(), [12, 13]);
    assert!(code.locals.is_none());
    assert_eq!(dexed.code("redundantLoad").lines[..], [(0, 23)]);
}

#[test]
fn debug_keeps_every_line_and_variable() {
    let dexed = Dexed::new("--debug --min-api 26");
    let (code, name) = (dexed.code("variables"), |name: Option<StringId>| dexed.items.show_string(name.unwrap()));
    assert_eq!(code.lines.iter().map(|line| line.1).collect::<Vec<_>>(), [11, 12, 13, 14, 15, 16]);
    let locals = code.locals.as_ref().unwrap();
    assert_eq!(locals.parameter_names.iter().copied().map(name).collect::<Vec<_>>(), ["given", "names"]);
    let line_at = |address: u32| code.lines.iter().rfind(|line| line.0 <= address).unwrap().1;
    let starts = locals.events.iter().filter_map(|&(address, event)| match event {
        LocalEvent::Start { name: given, signature, .. } => {
            Some(format!("{}@{}{}", name(given), line_at(address), signature.map_or("", |_| "<>")))
        }
        _ => None,
    });
    assert_eq!(starts.collect::<Vec<_>>(), ["names@11<>", "wide@12", "name@13", "unused@16"]);
    assert!(dexed.mnemonics("constantFolding").contains("invoke-static"), "a debugger may change `a`");
    assert!(dexed.mnemonics("spin").ends_with("nop goto"), "a goto to itself would block collections");
}

#[test]
fn attributes_become_annotations() {
    let dexed = Dexed::new("--min-api 26");
    let of_class = |name| dexed.annotations(&dexed.class(name).annotations);
    assert_eq!(
        of_class("Shapes$Generic"),
        "EnclosingClass(Shapes) InnerClass(Int(8),Generic) Signature(<T:Ljava/lang/Object;>Ljava/lang/Object;)"
    );
    assert_eq!(
        of_class("Shapes$Generic$1"),
        "EnclosingMethod(make(Ljava/lang/Object;)Ljava/lang/Object;) InnerClass(Int(0),Null)"
    );
    assert!(of_class("Shapes$Note").starts_with("AnnotationDefault(Shapes$Note(Int(1)))"));
    assert!(of_class("Shapes$Note").ends_with("java.lang.annotation.Retention(RUNTIME)"));
    assert!(of_class("Shapes").starts_with("MemberClasses(Shapes$"));
    let make = dexed.method("Shapes$Generic", "make").unwrap();
    assert_eq!(
        dexed.annotations(&make.annotations),
        "Shapes$Note(Int(2)) Signature((TT;)Ljava/lang/Object;) Throws(java.io.IOException)"
    );
    assert_eq!(dexed.annotations(&make.parameter_annotations[0]), "Shapes$Note()");
}
