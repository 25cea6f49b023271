//! Finds the items that a set of classes refers to.

use crate::model::*;
use crate::{Error, IndexKind, Result};
use rayon::prelude::*;

const UNUSED: u32 = u32::MAX;

/// Each part of the classes needs tables of its own, so parts are few and large.
const MAX_PARTS: usize = 4;
const SMALLEST_PART: usize = 128;

/// Tables whose indexes have 16 bits somewhere in the format.
const LIMITS: [(IndexKind, &str, usize); 6] = [
    (IndexKind::Method, "methods", 0x1_0000),
    (IndexKind::Field, "fields", 0x1_0000),
    (IndexKind::Type, "types", 0xffff),
    (IndexKind::Proto, "prototypes", 0xffff),
    (IndexKind::CallSite, "call sites", 0x1_0000),
    (IndexKind::MethodHandle, "method handles", 0x1_0000),
];

pub struct Table {
    /// For each id of the job: its position in `ids`.
    pub positions: Vec<u32>,
    pub ids: Vec<u32>,
}

impl Table {
    fn push(&mut self, id: u32) {
        self.positions[id as usize] = self.ids.len() as u32;
        self.ids.push(id);
    }
}

pub struct Usage<'a> {
    pub items: &'a Items,
    pub tables: [Table; IndexKind::ALL.len()],
}

impl<'a> Usage<'a> {
    pub fn new(items: &'a Items) -> Usage<'a> {
        Usage {
            items,
            tables: IndexKind::ALL.map(|kind| Table { positions: vec![UNUSED; items.count(kind)], ids: Vec::new() }),
        }
    }

    pub fn clear(&mut self) {
        for table in &mut self.tables {
            table.ids.drain(..).for_each(|id| table.positions[id as usize] = UNUSED);
        }
    }

    pub fn ids(&self, kind: IndexKind) -> &[u32] {
        &self.tables[kind as usize].ids
    }

    /// Whether all the job's items together fit in one file.
    pub fn cannot_overflow(&self) -> bool {
        LIMITS.iter().all(|&(kind, _, limit)| self.items.count(kind) <= limit)
    }

    pub fn check_limits(&self) -> Result<()> {
        match LIMITS.iter().find(|&&(kind, _, limit)| self.ids(kind).len() > limit) {
            Some(&(kind, what, limit)) => Err(Error::Overflow { what, count: self.ids(kind).len(), limit }),
            None => Ok(()),
        }
    }

    /// As [`Usage::add_class`] for each in turn, but on all threads.
    pub fn add_classes(&mut self, classes: &[&Class]) {
        let share = classes.len().div_ceil(rayon::current_num_threads().min(MAX_PARTS)).max(SMALLEST_PART);
        let (own, rest) = classes.split_at(share.min(classes.len()));
        if rest.is_empty() {
            return own.iter().for_each(|class| self.add_class(class));
        }
        let items = self.items;
        let survey = |part: &[&Class]| {
            let mut usage = Usage::new(items);
            part.iter().for_each(|class| usage.add_class(class));
            usage
        };
        let ((), parts): (_, Vec<_>) = rayon::join(
            || own.iter().for_each(|class| self.add_class(class)),
            || rest.par_chunks(share).map(survey).collect(),
        );
        for part in parts {
            for (table, found) in self.tables.iter_mut().zip(part.tables) {
                for id in found.ids {
                    if table.positions[id as usize] == UNUSED {
                        table.push(id);
                    }
                }
            }
        }
    }

    pub fn add_class(&mut self, class: &Class) {
        [class.ty].iter().chain(&class.superclass).chain(&class.interfaces).for_each(|&ty| self.add_type(ty));
        self.add_optional_string(class.source_file);
        self.add_annotations(&class.annotations);
        for field in &class.fields {
            self.add(IndexKind::Field, field.id.0);
            field.value.iter().for_each(|value| self.add_value(value));
            self.add_annotations(&field.annotations);
        }
        for method in &class.methods {
            self.add(IndexKind::Method, method.id.0);
            self.add_annotations(&method.annotations);
            method.parameter_annotations.iter().for_each(|set| self.add_annotations(set));
            method.code.iter().for_each(|code| self.add_code(code));
        }
    }

    fn add_code(&mut self, code: &Code) {
        code.references.iter().for_each(|reference| self.add(reference.kind, reference.id));
        code.tries.iter().flat_map(|item| &item.catches).filter_map(|catch| catch.ty).for_each(|ty| self.add_type(ty));
        let Some(locals) = &code.locals else { return };
        locals.parameter_names.iter().for_each(|&name| self.add_optional_string(name));
        for (_, event) in &locals.events {
            match *event {
                LocalEvent::Start { name, ty, signature, .. } => {
                    self.add_optional_string(name);
                    self.add_optional_string(signature);
                    ty.into_iter().for_each(|ty| self.add_type(ty));
                }
                LocalEvent::File(name) => self.add_optional_string(name),
                _ => {}
            }
        }
    }

    fn add_annotations(&mut self, annotations: &[Annotation]) {
        for annotation in annotations {
            self.add_type(annotation.ty);
            for (name, value) in &annotation.elements {
                self.add(IndexKind::String, name.0);
                self.add_value(value);
            }
        }
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::MethodType(id) => self.add(IndexKind::Proto, id.0),
            Value::MethodHandle(id) => self.add(IndexKind::MethodHandle, id.0),
            Value::String(id) => self.add(IndexKind::String, id.0),
            Value::Type(id) => self.add_type(*id),
            Value::Field(id) | Value::Enum(id) => self.add(IndexKind::Field, id.0),
            Value::Method(id) => self.add(IndexKind::Method, id.0),
            Value::Array(values) => values.iter().for_each(|value| self.add_value(value)),
            Value::Annotation(nested) => self.add_annotations(std::slice::from_ref(nested)),
            _ => {}
        }
    }

    fn add_optional_string(&mut self, id: Option<StringId>) {
        id.into_iter().for_each(|id| self.add(IndexKind::String, id.0));
    }

    fn add_type(&mut self, id: TypeId) {
        self.add(IndexKind::Type, id.0);
    }

    #[inline]
    fn add(&mut self, kind: IndexKind, id: u32) {
        if self.tables[kind as usize].positions[id as usize] == UNUSED {
            self.add_new(kind, id);
        }
    }

    fn add_new(&mut self, kind: IndexKind, id: u32) {
        let items = self.items;
        self.tables[kind as usize].push(id);
        match kind {
            IndexKind::None | IndexKind::String => {}
            IndexKind::Type => self.add(IndexKind::String, id),
            IndexKind::Proto => {
                let proto = items.proto(ProtoId(id));
                self.add(IndexKind::String, proto.shorty.0);
                proto.parameters.iter().chain([&proto.return_type]).for_each(|&ty| self.add_type(ty));
            }
            IndexKind::Field => {
                let field = items.field(FieldId(id));
                self.add_type(field.class);
                self.add_type(field.ty);
                self.add(IndexKind::String, field.name.0);
            }
            IndexKind::Method => {
                let method = items.method(MethodId(id));
                self.add_type(method.class);
                self.add(IndexKind::Proto, method.proto.0);
                self.add(IndexKind::String, method.name.0);
            }
            IndexKind::MethodHandle => match items.handle(HandleId(id)).member {
                Member::Field(field) => self.add(IndexKind::Field, field.0),
                Member::Method(method) => self.add(IndexKind::Method, method.0),
            },
            IndexKind::CallSite => {
                let site = items.call_site(CallSiteId(id));
                self.add(IndexKind::MethodHandle, site.bootstrap.0);
                self.add(IndexKind::String, site.name.0);
                self.add(IndexKind::Proto, site.proto.0);
                site.arguments.iter().for_each(|value| self.add_value(value));
            }
        }
    }
}
