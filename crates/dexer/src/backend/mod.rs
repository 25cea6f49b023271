//! Compiles one method: the shared optimizer, instruction selection, register allocation, and the last passes.
//!
//! Nothing here looks at another class, so a method's code depends only on its own class file.

mod allocate;
mod lir;
mod machine;
mod quirks;
mod select;

use crate::job::Job;
use crate::program::NO_LINE;
use crate::{Error, Result};
use dexel_bytecode::{CodeBuf, Insn, Op};
use dexel_dexfile::access;
use dexel_dexfile::model::{Class, Code, FieldId, MethodId};
use dexel_ir::{Access, Body, Context, Debugging, Environment, Field, Site};
use hashbrown::HashMap;
use quirks::Quirks;

/// Keep one for each thread: compiling then allocates little but its result.
#[derive(Default)]
pub(crate) struct Compiler {
    /// The access flags of the fields of the class being compiled.
    fields: HashMap<FieldId, u32>,
    pinned: Vec<bool>,
    stops: Vec<bool>,
    optimizer: Context,
    tables: select::Tables,
    lir: lir::Lir,
    allocator: allocate::Allocator,
    machine: machine::Machine,
}

/// The method being compiled.
struct Subject<'a> {
    method: MethodId,
    body: &'a CodeBuf,
    has_receiver: bool,
    has_monitors: bool,
    /// Static final fields keep their values while it runs.
    trusts_statics: bool,
    is_debug: bool,
    quirks: Quirks,
    fields: &'a HashMap<FieldId, u32>,
    /// In a debug build: for each register, whether a variable lives in it; for each instruction, whether it starts a line.
    pinned: &'a [bool],
    stops: &'a [bool],
}

impl Subject<'_> {
    fn line(&self, source: u32) -> u32 {
        self.body.offsets[source as usize]
    }
}

impl Environment for Subject<'_> {
    fn field(&self, _: Site, insn: &Insn) -> Option<Field> {
        let flags = *self.fields.get(&FieldId(insn.c))?;
        let immutable =
            self.trusts_statics && flags & (access::STATIC | access::FINAL) == access::STATIC | access::FINAL;
        Some(Field::plain(Access {
            field: insn.c,
            offset: 0,
            ty: insn.ty,
            volatile: flags & access::VOLATILE != 0,
            immutable,
        }))
    }

    fn debugging(&self) -> Option<Debugging<'_>> {
        self.is_debug.then_some(Debugging { pinned: self.pinned, stops: self.stops })
    }
}

impl Compiler {
    /// Call it before compiling a class's methods.
    pub fn enter_class(&mut self, class: &Class<CodeBuf>) {
        self.fields.clear();
        self.fields.extend(class.fields.iter().map(|field| (field.id, field.access)));
    }

    pub fn compile(&mut self, job: &Job<'_>, method: MethodId, flags: u32, body: &CodeBuf) -> Result<Code> {
        let is_debug = !job.options.is_release();
        if is_debug {
            self.prepare_debugging(body);
        }
        let (mut has_monitors, mut writes_statics) = (false, false);
        for insn in &body.insns {
            has_monitors |= insn.op == Op::MonitorEnter;
            writes_statics |= insn.op == Op::PutStatic;
        }
        let subject = Subject {
            method,
            body,
            has_receiver: flags & access::STATIC == 0,
            has_monitors,
            trusts_statics: !writes_statics,
            is_debug,
            quirks: Quirks::below(job.options.min_api),
            fields: &self.fields,
            pinned: &self.pinned,
            stops: &self.stops,
        };
        let graph_body = Body { id: 0, method: method.0, code: body.code(), has_receiver: subject.has_receiver };
        let options = dexel_ir::Options::new(dexel_ir::Mode::Dexer);
        self.optimizer.compile(&subject, &options, graph_body, None).map_err(|_| Error::new("it is too large"))?;
        select::select(job, &subject, &self.optimizer.graph, &mut self.tables, &mut self.lir)?;
        let keeps_receiver = subject.has_receiver && (is_debug || subject.quirks.reads_this_late);
        self.allocator.allocate(&self.lir, subject.quirks, keeps_receiver)?;
        Ok(self.machine.compile(job, &subject, &mut self.lir, &self.allocator))
    }

    fn prepare_debugging(&mut self, body: &CodeBuf) {
        self.pinned.clear();
        self.pinned.resize(body.register_count as usize, false);
        for local in &body.locals {
            self.pinned.get_mut(local.register as usize).into_iter().for_each(|pinned| *pinned = true);
        }
        let mut previous = NO_LINE;
        self.stops.clear();
        self.stops
            .extend(body.offsets.iter().map(|&line| std::mem::replace(&mut previous, line) != line && line != NO_LINE));
    }
}
