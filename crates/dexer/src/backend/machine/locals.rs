//! Tells a debugger which register holds which variable.

use crate::backend::Subject;
use crate::backend::allocate::Allocator;
use crate::backend::lir::{Lir, Scope};
use crate::job::Job;
use dexel_dexfile::model::{self, LocalEvent, StringId, TypeId};
use hashbrown::HashMap;

pub struct Locals<'a> {
    scopes: &'a [Scope],
    allocator: &'a Allocator,
    table: model::Locals,
    /// For each scope: whether the debugger takes it to be open.
    open: Vec<bool>,
    /// What each register held last, as the event that said so.
    last_held: HashMap<u32, LocalEvent>,
    source: Option<u32>,
}

impl<'a> Locals<'a> {
    /// The receiver and the named parameters are in scope from the start, in the registers that they arrive in.
    pub fn new(job: &Job<'_>, subject: &Subject<'_>, lir: &'a Lir, allocator: &'a Allocator) -> Locals<'a> {
        let (scopes, open) = (&lir.scopes[..], vec![false; lir.scopes.len()]);
        let mut locals =
            Locals { scopes, allocator, table: Default::default(), open, last_held: HashMap::new(), source: None };
        let mut arrival = u32::from(allocator.register_count()) - lir.ins();
        for var in 0..lir.parameter_count as u32 {
            let scope = scopes.iter().position(|scope| scope.var == var && scope.local.start == 0);
            let (is_receiver, local) = (var == 0 && subject.has_receiver, scope.map(|scope| scopes[scope].local));
            let is_implied = local
                .is_some_and(|local| local.signature.is_none() && (!is_receiver || local.name == job.names.this.0));
            if !is_receiver {
                locals.table.parameter_names.push(local.map(|local| StringId(local.name)));
            }
            match scope {
                Some(_) if locals.register(var) != arrival => locals.table.events.push((0, LocalEvent::End(arrival))),
                Some(scope) => locals.open[scope] = is_implied,
                None => {}
            }
            arrival += lir.words(var);
        }
        locals
    }

    fn register(&self, var: u32) -> u32 {
        self.allocator.register(var).map_or(0, u32::from)
    }

    /// Notes that the instruction at `position` comes from the bytecode instruction `source`.
    pub fn advance(&mut self, position: u32, source: u32) {
        if self.source.replace(source) == Some(source) {
            return;
        }
        for opening in [false, true] {
            for (number, &Scope { var, local }) in self.scopes.iter().enumerate() {
                if self.open[number] == opening || (local.start..local.end).contains(&source) != opening {
                    continue;
                }
                self.open[number] = opening;
                let (register, signature) = (self.register(var), local.signature.map(StringId));
                let start = LocalEvent::Start {
                    register,
                    name: Some(StringId(local.name)),
                    ty: Some(TypeId(local.descriptor)),
                    signature,
                };
                let event = match opening {
                    false => LocalEvent::End(register),
                    true if self.last_held.insert(register, start) == Some(start) => LocalEvent::Restart(register),
                    true => start,
                };
                self.table.events.push((position, event));
            }
        }
    }

    pub fn finish(self) -> Option<Box<model::Locals>> {
        let is_empty = self.table.events.is_empty() && self.table.parameter_names.iter().all(Option::is_none);
        (!is_empty).then(|| Box::new(self.table))
    }
}
