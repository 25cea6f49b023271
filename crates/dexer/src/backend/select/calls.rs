//! Calls, and what is known of `StringBuilder` and `Objects.requireNonNull`.

use super::Selector;
use crate::backend::lir::{Kind, NONE, Op as LirOp, Origin, Var, range_form};
use crate::program::BootstrapArgument;
use crate::{Error, Result};
use dexel_dexfile::Opcode;
use dexel_dexfile::model::{CallSite, MethodId, StringId};
use dexel_ir::{CallKind, NodeId, Op, PoolKind};

impl Selector<'_, '_> {
    /// Adds an operation with an argument list, in its range form if it needs more than five registers.
    pub(super) fn call(&mut self, opcode: Opcode, result: Var, arguments: &[NodeId]) -> &mut LirOp {
        let is_range =
            arguments.iter().map(|&argument| 1 + usize::from(self.graph[argument].ty.is_wide())).sum::<usize>() > 5;
        let first_operand = self.lir.operands.len();
        for &argument in arguments {
            let var = if is_range { self.copied(argument) } else { self.operand(argument) };
            self.lir.operands.push(var);
        }
        self.finish_op(if is_range { range_form(opcode) } else { opcode }, result, first_operand)
    }

    pub(super) fn select_call(&mut self, node: NodeId, kind: CallKind, method: u32) -> Result<()> {
        let arguments = self.graph.inputs(node);
        if arguments.len() > 127
            && arguments.iter().map(|&argument| 1 + usize::from(self.graph[argument].ty.is_wide())).sum::<usize>() > 255
        {
            return Err(Error::new("a call has more than 255 words of arguments"));
        }
        let (mut index, mut proto) = (method, 0);
        let opcode = match kind {
            CallKind::Static => Opcode::INVOKE_STATIC,
            CallKind::Direct => Opcode::INVOKE_DIRECT,
            CallKind::Super => Opcode::INVOKE_SUPER,
            CallKind::Virtual => Opcode::INVOKE_VIRTUAL,
            CallKind::Interface => Opcode::INVOKE_INTERFACE,
            CallKind::Polymorphic if self.throws_below(26, "a call through a method or variable handle", node) => {
                return Ok(());
            }
            CallKind::Dynamic if self.throws_below(26, "invokedynamic", node) => return Ok(()),
            CallKind::Polymorphic => {
                (index, proto) = self.polymorphic_method(MethodId(method));
                Opcode::INVOKE_POLYMORPHIC
            }
            CallKind::Dynamic => {
                index = self.call_site(method)?;
                Opcode::INVOKE_CUSTOM
            }
        };
        let is_plain = !matches!(kind, CallKind::Polymorphic | CallKind::Dynamic) && !self.subject.is_debug;
        if is_plain && self.fold_builder(node, MethodId(method)) {
            return Ok(());
        }
        let is_known = is_plain
            && self.uses(node) > 0
            && self.returns_first_argument(MethodId(method))
            && self.alias(node, arguments[0]);
        let result = if self.uses(node) == 0 || is_known { NONE } else { self.var(node) };
        let op = self.call(opcode, result, arguments);
        (op.index, op.literal) = (index, proto.into());
        Ok(())
    }

    fn returns_first_argument(&self, id: MethodId) -> bool {
        let (method, names) = (self.job.items.method(id), &self.job.names);
        if method.name == names.append {
            return [names.string_builder, names.string_buffer].contains(&method.class)
                && self.job.items.proto(method.proto).return_type == method.class;
        }
        method.name == names.require_non_null && method.class == names.objects
    }

    /// The method as `MethodHandle` or `VarHandle` declares it, and the call's own prototype.
    fn polymorphic_method(&self, id: MethodId) -> (u32, u32) {
        let (items, method) = (self.job.items, self.job.items.method(id));
        let declared = match items.string(method.name) {
            name if name.starts_with(b"set") => "([Ljava/lang/Object;)V",
            name if name.starts_with(b"weakCompareAndSet") || name == b"compareAndSet" => "([Ljava/lang/Object;)Z",
            _ => "([Ljava/lang/Object;)Ljava/lang/Object;",
        };
        (
            items.intern_method(method.class, method.name, items.parse_proto(declared).expect("it is well-formed")).0,
            method.proto.0,
        )
    }

    fn call_site(&self, number: u32) -> Result<u32> {
        let (items, site) = (self.job.items, self.job.bootstrap(number));
        let arguments = site.arguments.iter().map(|argument| match argument {
            BootstrapArgument::Value(value) => Ok(value.clone()),
            BootstrapArgument::Dynamic(_) => Err(Error::new("DEX has no dynamic constants, and a call site takes one")),
        });
        let (bootstrap, arguments) =
            (items.intern_handle(site.method.kind, site.method.member), arguments.collect::<Result<_>>()?);
        Ok(items.add_call_site(CallSite { bootstrap, name: site.name, proto: site.proto, arguments }).0)
    }

    /// The constant that `node` appends to `builder`, and its text.
    fn appended_text(&self, node: NodeId, builder: NodeId) -> Option<(NodeId, StringId)> {
        let (Op::Call { kind: CallKind::Virtual, method, .. }, &[receiver, text]) =
            (self.graph[node].op, self.graph.inputs(node))
        else {
            return None;
        };
        let Op::Pool(PoolKind::String, id) = self.graph[text].op else { return None };
        (method == self.job.names.append_string.0 && receiver == builder).then_some((text, StringId(id)))
    }

    /// Joins a builder's construction, or its appending of a constant, with the constants that it appends next.
    fn fold_builder(&mut self, node: NodeId, method: MethodId) -> bool {
        let (graph, names) = (self.graph, &self.job.names);
        if method != names.new_builder && method != names.append_string {
            return false;
        }
        let builder = graph.input(node, 0);
        let first = self.appended_text(node, builder);
        if method == names.append_string && first.is_none()
            || !matches!(graph[builder].op, Op::New(_) | Op::Call { .. })
        {
            return false;
        }
        let (mut parts, mut folded) = (Vec::from_iter(first), Vec::new());
        for later in self.following().filter(|&later| !matches!(graph[later].op, Op::Pool(PoolKind::String, _))) {
            let receivers = [builder, *folded.last().unwrap_or(&node)];
            let Some(part) = receivers.into_iter().find_map(|receiver| self.appended_text(later, receiver)) else {
                break;
            };
            parts.push(part);
            folded.push(later);
        }
        if folded.is_empty() || !self.alias(folded[0], builder) {
            return false;
        }
        for &later in folded.iter().chain(first.is_some().then_some(&node)) {
            self.alias(later, builder);
            self.fact(later).absorbed = true;
        }
        let (text, receiver) = (self.joined_text(&parts), self.var(builder));
        let (opcode, callee) = if first.is_some() {
            (Opcode::INVOKE_VIRTUAL, method)
        } else {
            (Opcode::INVOKE_DIRECT, names.new_builder_with_string)
        };
        self.emit(opcode, NONE, [receiver, text]).index = callee.0;
        true
    }

    fn joined_text(&mut self, parts: &[(NodeId, StringId)]) -> Var {
        let items = self.job.items;
        if let [(node, id)] = *parts {
            // The constant may be loaded only after this point; then it is loaded here instead.
            if self.fact(node).var == NONE {
                self.compute(Opcode::CONST_STRING, node, []).index = id.0;
                self.fact(node).absorbed = true;
            }
            return self.var(node);
        }
        parts.iter().for_each(|part| self.fact(part.0).uses -= 1);
        let joined =
            items.intern_string(parts.iter().flat_map(|part| items.string(part.1)).copied().collect::<Vec<u8>>());
        let first = *self.fact(parts[0].0);
        if let Some(load) =
            self.lir.ops.last_mut().filter(|last| first.uses == 0 && first.var != NONE && last.result == first.var)
        {
            load.index = joined.0;
            return first.var;
        }
        let var = self.lir.add_variable(Kind::Object, Origin::Single);
        self.emit(Opcode::CONST_STRING, var, []).index = joined.0;
        var
    }
}
