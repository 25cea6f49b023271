//! Access to the private members of nest mates, through accessors in the class of the member.
//!
//! An accessor follows from its member alone. So the class that needs it and the class that holds it can be dexed
//! apart, each with the other on the classpath.

use super::emit::{self, Editor, Registers};
use super::{Rewriter, is_in_program, shared_classes};
use crate::hierarchy::Place;
use crate::job::Job;
use crate::program::{BootstrapArgument, ProgramClass};
use crate::{Error, Result};
use dexel_bytecode::{Insn, NO_REGISTER, Op, PoolKind, Type};
use dexel_dexfile::model::*;
use dexel_dexfile::{HandleKind, access};
use hashbrown::{HashMap, HashSet};
use std::sync::Arc;

/// One way to use a member.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    Get(FieldId),
    Put(FieldId),
    Call(MethodId),
}

impl Use {
    pub fn of(insn: &Insn) -> Option<Use> {
        match insn.op {
            Op::GetField | Op::GetStatic => Some(Use::Get(FieldId(insn.c))),
            Op::PutField | Op::PutStatic => Some(Use::Put(FieldId(insn.c))),
            _ => (insn.pool_kind() == Some(PoolKind::Method)).then_some(Use::Call(MethodId(insn.c))),
        }
    }

    fn of_handle(handle: MethodHandle) -> Use {
        match (handle.member, handle.kind) {
            (Member::Method(method), _) => Use::Call(method),
            (Member::Field(field), HandleKind::StaticGet | HandleKind::InstanceGet) => Use::Get(field),
            (Member::Field(field), _) => Use::Put(field),
        }
    }

    pub fn class(self, items: &Items) -> TypeId {
        match self {
            Use::Get(field) | Use::Put(field) => items.field(field).class,
            Use::Call(method) => items.method(method).class,
        }
    }

    /// The member's flags, if the class that is named declares it as private.
    fn private_flags(self, job: &Job<'_>) -> Option<u32> {
        let class = job.class_info(self.class(job.items))?;
        let flags = match self {
            Use::Get(id) | Use::Put(id) => class.fields.iter().find(|field| field.0 == id)?.1,
            Use::Call(id) => class.methods.iter().find(|method| method.id == id)?.access,
        };
        (flags & access::PRIVATE != 0).then_some(flags)
    }
}

pub struct Nest {
    pub mates: HashSet<TypeId>,
    /// What the mates on the classpath use of each mate in the program.
    outside_uses: HashMap<TypeId, Vec<Use>>,
}

impl Nest {
    fn read(job: &Job<'_>, host: TypeId) -> Result<Nest> {
        let find = |ty| {
            job.class_info(ty).filter(|class| class.place != Place::Dexed).ok_or_else(|| {
                let (role, name) = (if ty == host { "host" } else { "mate" }, job.items.show_class(ty));
                Error::new(format_args!(
                    "the class file of its nest {role} {name} must be an input, or on the classpath"
                ))
            })
        };
        let members = &find(host)?.nest_members;
        let mut nest = Nest { mates: members.iter().copied().chain([host]).collect(), outside_uses: HashMap::new() };
        for &mate in members.iter().chain([&host]) {
            if find(mate)?.place != Place::Program
                && let Some(class) = job.load_class(mate)?
            {
                for used in uses(job, &class) {
                    let holder = used.class(job.items);
                    if holder != mate && nest.mates.contains(&holder) {
                        nest.outside_uses.entry(holder).or_default().push(used);
                    }
                }
            }
        }
        Ok(nest)
    }
}

/// Every use of a member in a class's code, also through the handles of call sites and constants.
fn uses(job: &Job<'_>, class: &ProgramClass) -> Vec<Use> {
    let (mut uses, mut bootstraps, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for insn in class.class.methods.iter().flat_map(|method| &method.code).flat_map(|code| &code.insns) {
        uses.extend(Use::of(insn));
        bootstraps.extend(matches!(insn.op, Op::InvokeDynamic | Op::ConstDynamic).then_some(insn.c));
    }
    while let Some(number) = bootstraps.pop() {
        let bootstrap = job.bootstrap(number);
        uses.push(Use::of_handle(bootstrap.method));
        for argument in &bootstrap.arguments {
            match *argument {
                BootstrapArgument::Value(Value::MethodHandle(id)) => uses.push(Use::of_handle(job.items.handle(id))),
                BootstrapArgument::Dynamic(inner) if seen.insert(inner) => bootstraps.push(inner),
                _ => {}
            }
        }
    }
    uses
}

impl Rewriter<'_, '_> {
    /// Finds the class's nest, and adds the accessors that mates outside the program will call.
    pub(super) fn join_nest(&mut self, class: &ProgramClass) -> Result<()> {
        let Some(host) = class.nest_host.or((!class.nest_members.is_empty()).then_some(self.ty)) else { return Ok(()) };
        let cell = Arc::clone(self.common.nests.lock().entry(host).or_default());
        let nest = cell.get_or_init(|| Nest::read(self.job, host).map(Arc::new)).clone()?;
        for &used in nest.outside_uses.get(&self.ty).into_iter().flatten() {
            if let Some(flags) = used.private_flags(self.job).filter(|_| !self.has_companion()) {
                self.accessor(used, flags);
            }
        }
        self.nest = nest.mates.contains(&self.ty).then_some(nest);
        Ok(())
    }

    /// Rewrites a use of a member of this class or a mate by another class. False if the member is not private.
    pub(super) fn reach_private(&mut self, editor: &mut Editor<'_>, insn: Insn, used: Use) -> bool {
        // A use that is wrong about being static stays as it is, and fails to link as it would on a JVM.
        let is_static = matches!(insn.op, Op::GetStatic | Op::PutStatic | Op::InvokeStatic);
        let flags = used.private_flags(self.job).filter(|flags| (flags & access::STATIC != 0) == is_static);
        let Some(flags) = flags else { return false };
        if insn.op.is_invoke()
            && self.moves_interface_methods
            && self.job.class_info(used.class(self.items)).is_some_and(|class| class.is_interface())
        {
            self.call_interface_private(editor, insn, flags);
            return true;
        }
        let accessor = self.accessor(used, flags);
        let object = matches!(insn.op, Op::GetField | Op::PutField).then_some(insn.b);
        match used {
            Use::Get(_) => editor.replace().call_into(insn.a, Op::InvokeStatic, accessor, object.as_slice()),
            Use::Put(_) => {
                let arguments: Registers = object.into_iter().chain([insn.a]).collect();
                editor.replace().call_into(NO_REGISTER, Op::InvokeStatic, accessor, &arguments);
            }
            Use::Call(_) if self.items.method(accessor).name == self.job.names.constructor => {
                let (mut arguments, out) = (editor.arguments(), editor.replace());
                arguments.push(out.constant(Type::Ref, 0));
                out.call(Op::InvokeDirect, accessor, &arguments);
            }
            Use::Call(_) => editor.redirect(Op::InvokeStatic, accessor),
        }
        true
    }

    /// Names an accessor, and defines it if its class is being dexed.
    fn accessor(&mut self, used: Use, member_flags: u32) -> MethodId {
        if let Some(&accessor) = self.accessors.get(&used) {
            return accessor;
        }
        let (items, class, void) = (self.items, used.class(self.items), self.common.void);
        let is_static = member_flags & access::STATIC != 0;
        let named = |verb: &str, member, result, parameters: &[TypeId]| {
            let name = [b"-$$Nest$", &b"s"[..usize::from(is_static)], verb.as_bytes(), items.string(member)].concat();
            let parameters = (!is_static).then_some(&class).into_iter().chain(parameters).copied();
            items.intern_method(class, items.intern_string(name), items.intern_proto(result, parameters))
        };
        let in_interface = self.job.class_info(class).is_some_and(|class| class.is_interface());
        let flags = access::STATIC | access::SYNTHETIC | if in_interface { access::PUBLIC } else { 0 };
        let object = (!is_static).then_some(0);
        let method = match used {
            Use::Get(id) => {
                emit::method(items, named("fget", items.field(id).name, items.field(id).ty, &[]), flags, |out, _| {
                    let value = out.get(id, object);
                    out.return_value(value);
                })
            }
            Use::Put(id) => emit::method(
                items,
                named("fput", items.field(id).name, void, &[items.field(id).ty]),
                flags,
                |out, _| {
                    out.put(id, object, u32::from(!is_static));
                    out.return_void();
                },
            ),
            Use::Call(id) => {
                let (name, proto) = (items.method(id).name, items.proto(items.method(id).proto));
                if name == self.job.names.constructor {
                    let marker = self.share(&shared_classes::NEST_MARKER);
                    let proto = items.intern_proto(void, proto.parameters.iter().copied().chain([marker]));
                    emit::method(
                        items,
                        items.intern_method(class, name, proto),
                        access::SYNTHETIC | access::CONSTRUCTOR,
                        |out, given| {
                            out.call(Op::InvokeDirect, id, &emit::registers(&given[..given.len() - 1]));
                            out.return_void();
                        },
                    )
                } else {
                    let op = if is_static { Op::InvokeStatic } else { Op::InvokeDirect };
                    emit::forwarder(items, named("m", name, proto.return_type, &proto.parameters), flags, op, id)
                }
            }
        };
        let id = method.id;
        self.accessors.insert(used, id);
        if is_in_program(self.job, class) {
            self.additions.methods.push(method);
        }
        id
    }
}
