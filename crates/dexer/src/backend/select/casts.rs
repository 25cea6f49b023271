//! Casts and type tests.
//!
//! `check-cast` gives its register the new type and makes the verifier forget the old one. So a cast works on a copy,
//! unless nothing needs the old type; the allocator removes the copy if the original is dead.

use super::Selector;
use crate::backend::lir::{Kind, NONE, Origin, Var};
use dexel_bytecode::Type;
use dexel_dexfile::Opcode;
use dexel_dexfile::model::{FieldId, MethodId, TypeId};
use dexel_ir::{BlockId, CallKind, NodeId, Op, PoolKind};

/// What is decided about the type of one variable's register.
#[derive(Clone, Copy, Default)]
pub struct Claim {
    /// It is cast in place to this type, or other values rely on it keeping this one.
    ty: Option<TypeId>,
    /// Its latest cast: the type, the result, and the block from which on that is valid.
    latest: Option<(TypeId, Var, BlockId)>,
}

impl Selector<'_, '_> {
    /// The type that the verifier gives a value where it is made, if that is plain.
    pub(super) fn declared_type(&self, node: NodeId) -> Option<TypeId> {
        let (items, names) = (self.job.items, &self.job.names);
        match self.graph[node].op {
            _ if self.subject.is_template => None,
            Op::Parameter(number) => {
                let method = items.method(self.subject.method);
                match number.checked_sub(self.subject.has_receiver.into()) {
                    Some(position) => items.proto(method.proto).parameters.get(position as usize).copied(),
                    None => Some(method.class),
                }
            }
            Op::Call { kind: CallKind::Dynamic, .. } => None,
            Op::Call { method, .. } => Some(items.proto(items.method(MethodId(method)).proto).return_type),
            Op::GetField(access) | Op::GetStatic(access) => Some(items.field(FieldId(access.field)).ty),
            Op::New(class) | Op::NewMultiArray(class) | Op::CheckCast(class) => Some(TypeId(class)),
            Op::NewArray { class, element } => Some(self.array_type(class, element)),
            Op::Pool(PoolKind::String, _) => Some(names.string),
            Op::Pool(PoolKind::Class, _) => Some(names.class),
            _ => None,
        }
    }

    pub(super) fn find_typed_uses(&mut self) {
        let (graph, items, object) = (self.graph, self.job.items, self.job.names.object);
        for &node in graph.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
            for (position, &input) in
                graph.inputs(node).iter().enumerate().filter(|&(_, &input)| graph[input].ty == Type::Ref)
            {
                let takes_any = match graph[node].op {
                    Op::CheckCast(_) | Op::InstanceOf(_) | Op::If(_) | Op::NullCheck => true,
                    Op::Call { .. } if self.subject.is_template => false,
                    Op::Call {
                        kind: kind @ (CallKind::Static | CallKind::Virtual | CallKind::Interface),
                        method,
                        ..
                    } => {
                        let method = items.method(MethodId(method));
                        match position.checked_sub((kind != CallKind::Static).into()) {
                            Some(parameter) => items.proto(method.proto).parameters.get(parameter) == Some(&object),
                            None => kind == CallKind::Interface,
                        }
                    }
                    _ => false,
                };
                self.fact(input).needs_type |= !takes_any;
            }
        }
    }

    /// Makes `node` stand for the same register as `original`, whose type must then stay as it is.
    pub(super) fn alias(&mut self, node: NodeId, original: NodeId) -> bool {
        let (Some(ty), false) = (self.declared_type(original), self.subject.is_debug) else { return false };
        let var = self.var(original);
        let is_kept = *self.tables.casts.entry(var).or_default().ty.get_or_insert(ty) == ty;
        if is_kept {
            self.fact(node).var = var;
        }
        is_kept
    }

    pub(super) fn select_cast(&mut self, node: NodeId, ty: TypeId) {
        let input = self.graph.input(node, 0);
        let source = self.copied(input);
        let is_null = self.lir.variable(source).constant().is_some();
        if is_null && !self.quirks.needs_typed_null {
            return self.fold(node, 0);
        }
        let (declared, object) = (self.declared_type(input), self.job.names.object);
        if (declared == Some(ty) || ty == object) && self.alias(node, input) {
            return;
        }
        let (mut result, completion) = (NONE, self.completion(node));
        if !self.subject.is_debug && !is_null {
            let needs_type = self.fact(input).needs_type && declared != Some(object);
            let claim = self.tables.casts.entry(source).or_default();
            if let Some((_, earlier, _)) =
                claim.latest.filter(|latest| latest.0 == ty && self.graph.dominates(latest.2, self.block))
            {
                self.fact(node).var = earlier;
                return;
            }
            if !needs_type && *claim.ty.get_or_insert(ty) == ty {
                result = source;
            }
        }
        if result == NONE {
            result = self.lir.add_variable(Kind::Object, Origin::Single);
            self.emit(Opcode::MOVE, result, [source]);
        }
        self.emit(Opcode::CHECK_CAST, NONE, [result]).index = ty.0;
        self.fact(node).var = result;
        if !self.subject.is_debug {
            self.tables.casts.entry(source).or_default().latest = Some((ty, result, completion));
            self.tables.casts.entry(result).or_default().ty = Some(ty);
        }
    }

    /// The verifier would narrow the null constant to the tested type.
    pub(super) fn select_type_test(&mut self, node: NodeId, class: u32) {
        let input = self.graph.input(node, 0);
        let source = self.copied(input);
        if self.lir.variable(source).constant().is_some() {
            return self.fold(node, 0);
        }
        self.compute(Opcode::INSTANCE_OF, node, [input]).index = class;
    }

    /// The type to cast a returned value to, if it may be of a platform class that the device lacks.
    pub(super) fn cast_before_return(&self, value: NodeId) -> Option<TypeId> {
        if !self.subject.casts_result {
            return None;
        }
        let items = self.job.items;
        let wanted = items.proto(items.method(self.subject.method).proto).return_type;
        let is_newer = |node: &NodeId| {
            self.declared_type(*node).is_some_and(|ty| ty != wanted && items.descriptor(ty).starts_with(b"Landroid/"))
        };
        let sources =
            if self.graph[value].op == Op::Phi { self.graph.inputs(value) } else { std::slice::from_ref(&value) };
        (sources.iter().any(is_newer) && !self.subject.has_monitors()).then_some(wanted)
    }
}
