//! Compiles one method: the shared optimizer, instruction selection, register allocation, and the last passes.
//!
//! Nothing here looks at another class, so a method's code depends only on its own class file.

mod allocate;
mod lir;
mod machine;
mod quirks;
mod select;
mod templates;

use crate::job::Job;
use crate::program::NO_LINE;
use crate::{Error, Result};
use dexel_bytecode::{CodeBuf, Insn, Op};
use dexel_dexfile::access;
use dexel_dexfile::model::{Class, Code, FieldId, MethodId};
use dexel_ir::{Access, Body, Context, Debugging, Environment, Field, Site};
use hashbrown::HashMap;
use quirks::Quirks;

/// The flags that only `<clinit>` has together.
pub(crate) const CLASS_INITIALIZER: u32 = access::STATIC | access::CONSTRUCTOR;

/// Keep one for each thread: compiling then allocates little but its result.
#[derive(Default)]
pub(crate) struct Compiler {
    fields: HashMap<FieldId, OwnField>,
    pinned: Vec<bool>,
    stops: Vec<bool>,
    templates: templates::Templates,
    optimizer: Context,
    tables: select::Tables,
    lir: lir::Lir,
    allocator: allocate::Allocator,
    machine: machine::Machine,
}

/// A field of the class being compiled.
struct OwnField {
    access: u32,
    /// The last method seen to store into it.
    setter: Option<MethodId>,
    /// Some initializer stores into it twice, or another method at all.
    is_reassigned: bool,
}

impl OwnField {
    fn is_set_once(&self) -> bool {
        self.access & access::FINAL != 0 && !self.is_reassigned
    }
}

/// The method being compiled.
struct Subject<'a> {
    method: MethodId,
    body: &'a CodeBuf,
    has_receiver: bool,
    /// A constructor, or the class's initializer.
    is_initializer: bool,
    /// It returns a platform class, and a subclass of that may be missing on an old device.
    casts_result: bool,
    is_debug: bool,
    /// Its code must suit any method of the same shape, so nothing may be made of the items that it names.
    is_template: bool,
    quirks: Quirks,
    fields: &'a HashMap<FieldId, OwnField>,
    /// In a debug build: for each register, whether a variable lives in it; for each instruction, whether it starts a line.
    pinned: &'a [bool],
    stops: &'a [bool],
}

impl Subject<'_> {
    /// While a lock is held, the verifier wants a handler on all that can throw, so nothing of that kind can be added.
    fn has_monitors(&self) -> bool {
        self.body.insns.iter().any(|insn| insn.op == Op::MonitorEnter)
    }

    fn line(&self, source: u32) -> u32 {
        if self.is_template { source } else { self.body.offsets[source as usize] }
    }
}

impl Environment for Subject<'_> {
    fn field(&self, _: Site, insn: &Insn) -> Option<Field> {
        let volatile = self.fields.get(&FieldId(insn.c)).filter(|_| !self.is_template)?.access & access::VOLATILE != 0;
        Some(Field::plain(Access { field: insn.c, offset: 0, ty: insn.ty, volatile, immutable: false }))
    }

    fn debugging(&self) -> Option<Debugging<'_>> {
        self.is_debug.then_some(Debugging { pinned: self.pinned, stops: self.stops })
    }
}

fn returns_platform_class(job: &Job<'_>, method: MethodId) -> bool {
    let proto = job.items.proto(job.items.method(method).proto);
    job.items.descriptor(proto.return_type).starts_with(b"Landroid/")
}

impl Compiler {
    /// Call it before compiling a class's methods.
    pub fn enter_class(&mut self, job: &Job<'_>, class: &Class<CodeBuf>) {
        // `System.setOut` changes a final field.
        let is_reassigned = class.ty == job.names.system;
        self.fields.clear();
        self.fields.extend(
            class.fields.iter().map(|field| (field.id, OwnField { access: field.access, setter: None, is_reassigned })),
        );
        for method in &class.methods {
            for insn in method
                .code
                .iter()
                .flat_map(|code| &code.insns)
                .filter(|insn| matches!(insn.op, Op::PutStatic | Op::PutField))
            {
                if let Some(field) = self.fields.get_mut(&FieldId(insn.c)) {
                    let is_its_initializer =
                        method.access & CLASS_INITIALIZER == field.access & access::STATIC | access::CONSTRUCTOR;
                    field.is_reassigned |= field.setter.replace(method.id) == Some(method.id) || !is_its_initializer;
                }
            }
        }
    }

    pub fn compile(&mut self, job: &Job<'_>, method: MethodId, flags: u32, body: &CodeBuf) -> Result<Code> {
        let (is_debug, has_receiver) = (!job.options.is_release(), flags & access::STATIC == 0);
        let quirks = Quirks::below(job.options.min_api);
        let casts_result = quirks.faulty_unresolved_return && returns_platform_class(job, method);
        let is_template = !is_debug && !casts_result && self.templates.examine(job, has_receiver, body).is_some();
        if is_template && let Some(code) = self.templates.instantiate(body) {
            return Ok(code);
        }
        if is_debug {
            self.prepare_debugging(body);
        }

        let subject = Subject {
            method,
            body,
            has_receiver,
            is_template,
            is_initializer: flags & access::CONSTRUCTOR != 0,
            is_debug,
            quirks,
            casts_result,
            fields: &self.fields,
            pinned: &self.pinned,
            stops: &self.stops,
        };
        let graph_body = Body { id: 0, method: method.0, code: body.code(), has_receiver };
        let options = dexel_ir::Options::new(dexel_ir::Mode::Dexer);
        self.optimizer.compile(&subject, &options, graph_body, None).map_err(|_| Error::new("it is too large"))?;
        select::select(job, &subject, &self.optimizer.graph, &mut self.tables, &mut self.lir)?;
        let keeps_receiver = has_receiver && (is_debug || subject.quirks.reads_this_late);
        self.allocator.allocate(&self.lir, subject.quirks, keeps_receiver)?;
        let code = self.machine.compile(job, &subject, &mut self.lir, &self.allocator);
        if !is_template {
            return Ok(code);
        }
        self.templates.remember(code);
        Ok(self.templates.instantiate(body).expect("its shape is known now"))
    }

    fn prepare_debugging(&mut self, body: &CodeBuf) {
        self.pinned.clear();
        self.pinned.resize(body.register_count as usize, false);
        for local in &body.locals {
            self.pinned.get_mut(local.register as usize).into_iter().for_each(|pinned| *pinned = true);
        }
        // The verifier follows a lock by its register, and scalac unlocks a parameter after locking a copy of it. So the
        // copies of a locked parameter that never changes stay in its register.
        for pair in body.insns.windows(2).filter(|pair| pair[1].op == Op::MonitorEnter && pair[0].op == Op::Move) {
            let locked = pair[0].b;
            let is_written = |insn: &Insn| insn.defined().is_some_and(|written| written.0 == locked);
            if (locked as usize) < body.parameters.len() && !body.insns.iter().any(is_written) {
                self.pinned[locked as usize] = false;
            }
        }
        let mut previous = NO_LINE;
        self.stops.clear();
        self.stops
            .extend(body.offsets.iter().map(|&line| std::mem::replace(&mut previous, line) != line && line != NO_LINE));
    }
}
