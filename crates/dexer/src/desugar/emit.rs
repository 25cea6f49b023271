//! Writes register bytecode: whole methods, and replacements for single instructions of existing ones.

use crate::Result;
use crate::program::NO_LINE;
use dexel_bytecode::{Argument, CodeBuf, Handler, Insn, NO_REGISTER, Op, Operand, Type};
use dexel_dexfile::access;
use dexel_dexfile::model::{FieldId, Items, Method, MethodId, StringId, TypeId};
use smallvec::SmallVec;
use std::mem::take;

pub type Registers = SmallVec<[u32; 8]>;

/// A place in the code. While a method is edited, each of its old instructions has the label of its index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub u32);

/// A register, and the type that the verifier knows it to have.
#[derive(Clone, Copy)]
pub struct Typed {
    pub register: u32,
    pub ty: TypeId,
}

pub struct Emitter<'a> {
    pub items: &'a Items,
    /// Until `finish`, its branches, handlers and locals hold labels.
    code: CodeBuf,
    labels: Vec<u32>,
    next_register: u32,
    line: u32,
}

pub fn kind_of(items: &Items, ty: TypeId) -> Type {
    Type::of_descriptor(items.descriptor(ty)[0])
}

/// A new method. `body` gets its arguments, the receiver first.
pub fn method(
    items: &Items,
    id: MethodId,
    flags: u32,
    body: impl FnOnce(&mut Emitter<'_>, &[Typed]),
) -> Method<CodeBuf> {
    let (mut out, arguments) = Emitter::for_method(items, id, flags);
    body(&mut out, &arguments);
    Method::new(id, flags, Some(out.finish()))
}

/// A new method that passes its arguments on to `target`, and returns the result.
pub fn forwarder(items: &Items, id: MethodId, flags: u32, op: Op, target: MethodId) -> Method<CodeBuf> {
    method(items, id, flags, |out, arguments| {
        let result = out.call(op, target, &registers(arguments));
        out.return_value(result);
    })
}

pub fn registers(values: &[Typed]) -> Registers {
    values.iter().map(|value| value.register).collect()
}

impl<'a> Emitter<'a> {
    pub fn for_method(items: &'a Items, id: MethodId, flags: u32) -> (Emitter<'a>, SmallVec<[Typed; 6]>) {
        let member = items.method(id);
        let receiver = (flags & access::STATIC == 0).then_some(member.class);
        let types = receiver.iter().chain(&items.proto(member.proto).parameters);
        let arguments: SmallVec<[Typed; 6]> = types.zip(0..).map(|(&ty, register)| Typed { register, ty }).collect();
        let count = arguments.len() as u32;
        let code = CodeBuf {
            parameters: arguments.iter().map(|argument| kind_of(items, argument.ty).widened()).collect(),
            register_count: count,
            variable_count: count,
            insns: Vec::with_capacity(16),
            offsets: Vec::with_capacity(16),
            ..CodeBuf::default()
        };
        (Emitter { items, code, labels: Vec::new(), next_register: count, line: NO_LINE }, arguments)
    }

    pub fn finish(self) -> CodeBuf {
        let Emitter { mut code, labels, .. } = self;
        let resolve = |label: &mut u32| *label = labels[*label as usize];
        for insn in code.insns.iter_mut().filter(|insn| insn.op.operands()[2] == Operand::Target) {
            resolve(&mut insn.c);
            if insn.op == Op::Switch {
                let count = code.extra[insn.b as usize] as usize;
                code.extra[insn.b as usize + 1 + count..][..count].iter_mut().for_each(resolve);
            }
        }
        for handler in &mut code.handlers {
            [&mut handler.start, &mut handler.end, &mut handler.target].into_iter().for_each(resolve);
        }
        for local in &mut code.locals {
            [&mut local.start, &mut local.end].into_iter().for_each(resolve);
        }
        code
    }

    pub fn kind(&self, ty: TypeId) -> Type {
        kind_of(self.items, ty)
    }

    pub fn register(&mut self) -> u32 {
        self.next_register += 1;
        self.code.register_count = self.code.register_count.max(self.next_register);
        self.next_register - 1
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(u32::MAX);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.code.insns.len() as u32;
    }

    /// A label for the next instruction.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn emit(&mut self, op: Op, ty: Type, a: u32, b: u32, c: u32) {
        self.code.insns.push(Insn::new(op, ty, a, b, c));
        self.code.offsets.push(self.line);
    }

    /// Emits an instruction that writes a new register, and gives that.
    pub fn compute(&mut self, op: Op, ty: Type, b: u32, c: u32) -> u32 {
        let result = self.register();
        self.emit(op, ty, result, b, c);
        result
    }

    /// Does nothing if `to` is `NO_REGISTER`.
    pub fn copy(&mut self, ty: Type, to: u32, from: u32) {
        if to != NO_REGISTER {
            self.emit(Op::Move, ty.widened(), to, from, 0);
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> u32 {
        self.compute(Op::Const, ty.widened(), bits as u32, if ty.is_wide() { (bits >> 32) as u32 } else { 0 })
    }

    pub fn int(&mut self, value: i32) -> u32 {
        self.constant(Type::Int, value as u64)
    }

    pub fn string(&mut self, text: StringId) -> u32 {
        self.compute(Op::ConstString, Type::Ref, 0, text.0)
    }

    pub fn goto(&mut self, target: Label) {
        self.emit(Op::Goto, Type::Void, 0, 0, target.0);
    }

    /// Goes to `target` if the `Int` is zero.
    pub fn unless(&mut self, condition: u32, target: Label) {
        self.emit(Op::IfEqLit, Type::Int, condition, 0, target.0);
    }

    /// Goes to the label at the position `key`, or else to `default`.
    pub fn switch(&mut self, key: u32, cases: &[Label], default: Label) {
        let (table, count) = (self.code.extra.len() as u32, cases.len() as u32);
        self.code.extra.extend([count].into_iter().chain(0..count).chain(cases.iter().map(|case| case.0)));
        self.emit(Op::Switch, Type::Int, key, table, default.0);
    }

    /// Starts a handler for `start..end`, and gives the exception. Nothing may fall into it.
    pub fn catch(&mut self, start: Label, end: Label, class: TypeId) -> u32 {
        let target = self.here().0;
        self.code.handlers.push(Handler { start: start.0, end: end.0, target, class: class.0 });
        self.compute(Op::Catch, Type::Ref, 0, 0)
    }

    pub fn return_value(&mut self, value: Typed) {
        match self.kind(value.ty) {
            Type::Void => self.return_void(),
            kind => self.emit(Op::Return, kind, value.register, 0, 0),
        }
    }

    pub fn return_void(&mut self) {
        self.emit(Op::Return, Type::Void, 0, 0, 0);
    }

    pub fn throw(&mut self, exception: u32) {
        self.emit(Op::Throw, Type::Ref, exception, 0, 0);
    }

    /// Throws a new instance of a class that has a constructor without parameters.
    pub fn throw_new(&mut self, class: &str) {
        let exception = self.construct(self.items.method_named(class, "<init>", "()V"), &[]);
        self.throw(exception.register);
    }

    /// `result` may be `NO_REGISTER`.
    pub fn call_into(&mut self, result: u32, op: Op, method: MethodId, arguments: &[u32]) {
        let items = self.items;
        let proto = items.proto(items.method(method).proto);
        let (&returned, parameters) = items.string(proto.shorty).split_first().expect("a shorty has a return type");
        let receiver = (op != Op::InvokeStatic).then_some(&b'L');
        let kinds = receiver.into_iter().chain(parameters).map(|&letter| Type::of_descriptor(letter).widened());
        let list = self.code.extra.len() as u32;
        self.code.extra.push(arguments.len() as u32);
        self.code.extra.extend(arguments.iter().zip(kinds).map(|(&register, kind)| Argument::new(register, kind).0));
        self.emit(op, Type::of_descriptor(returned), result, list, method.0);
    }

    pub fn call(&mut self, op: Op, method: MethodId, arguments: &[u32]) -> Typed {
        let ty = self.items.proto(self.items.method(method).proto).return_type;
        let register = if self.kind(ty) == Type::Void { NO_REGISTER } else { self.register() };
        self.call_into(register, op, method, arguments);
        Typed { register, ty }
    }

    /// Calls a method that is spelled out as a class, a name and a descriptor.
    pub fn call_named(&mut self, op: Op, [class, name, descriptor]: [&str; 3], arguments: &[u32]) -> Typed {
        self.call(op, self.items.method_named(class, name, descriptor), arguments)
    }

    pub fn construct(&mut self, constructor: MethodId, arguments: &[u32]) -> Typed {
        let ty = self.items.method(constructor).class;
        let register = self.compute(Op::New, Type::Ref, 0, ty.0);
        let all: Registers = [register].iter().chain(arguments).copied().collect();
        self.call(Op::InvokeDirect, constructor, &all);
        Typed { register, ty }
    }

    /// Reads a field of `object`, or a static one.
    pub fn get(&mut self, field: FieldId, object: Option<u32>) -> Typed {
        let (ty, op) = (self.items.field(field).ty, if object.is_some() { Op::GetField } else { Op::GetStatic });
        Typed { register: self.compute(op, self.kind(ty), object.unwrap_or(0), field.0), ty }
    }

    pub fn put(&mut self, field: FieldId, object: Option<u32>, value: u32) {
        let op = if object.is_some() { Op::PutField } else { Op::PutStatic };
        self.emit(op, self.kind(self.items.field(field).ty), value, object.unwrap_or(0), field.0);
    }

    pub fn instance_of(&mut self, object: u32, class: TypeId) -> u32 {
        self.compute(Op::InstanceOf, Type::Ref, object, class.0)
    }

    /// A copy of a reference, cast unless it is known to be a `ty`.
    pub fn cast(&mut self, value: Typed, ty: TypeId) -> Typed {
        if value.ty == ty || self.items.descriptor(ty) == b"Ljava/lang/Object;" {
            return value;
        }
        let register = self.compute(Op::Move, Type::Ref, value.register, 0);
        self.emit(Op::CheckCast, Type::Ref, 0, register, ty.0);
        Typed { register, ty }
    }

    pub fn array_of(&mut self, element: TypeId, values: &[u32]) -> Typed {
        let (kind, length) = (self.kind(element), self.int(values.len() as i32));
        let register = self.compute(Op::NewArray, kind, length, if kind == Type::Ref { element.0 } else { 0 });
        for (&value, index) in values.iter().zip(0..) {
            let index = self.int(index);
            self.emit(Op::ArrayStore, kind, value, register, index);
        }
        Typed { register, ty: self.items.intern_array_of(element) }
    }
}

/// Goes through a method's instructions. The method is copied only if one of them is replaced.
pub struct Editor<'a> {
    out: Emitter<'a>,
    old: Vec<Insn>,
    old_lines: Vec<u32>,
    old_register_count: u32,
    /// Old instructions before this one have been copied or replaced.
    done: usize,
    current: usize,
}

impl<'a> Editor<'a> {
    /// Shows `visit` each instruction that `is_candidate` picks.
    #[inline]
    pub fn edit(
        items: &'a Items,
        code: &mut CodeBuf,
        is_candidate: impl Fn(&Insn) -> bool,
        mut visit: impl FnMut(&mut Editor<'a>, Insn) -> Result<()>,
    ) -> Result<()> {
        let Some(first) = code.insns.iter().position(&is_candidate) else { return Ok(()) };
        let (old, old_lines, old_register_count) =
            (take(&mut code.insns), take(&mut code.offsets), code.register_count);
        let out = Emitter { items, code: take(code), labels: Vec::new(), next_register: 0, line: NO_LINE };
        let mut editor = Editor { out, old, old_lines, old_register_count, done: 0, current: 0 };
        for index in first..editor.old.len() {
            let insn = editor.old[index];
            if is_candidate(&insn) {
                editor.current = index;
                visit(&mut editor, insn)?;
            }
        }
        *code = if editor.done == 0 {
            CodeBuf { insns: editor.old, offsets: editor.old_lines, ..editor.out.code }
        } else {
            editor.copy_up_to(editor.old.len());
            editor.out.finish()
        };
        Ok(())
    }

    pub fn index(&self) -> usize {
        self.current
    }

    /// Those of the current instruction, which is a call.
    pub fn arguments(&self) -> Registers {
        self.out.code.code().arguments(self.old[self.current].b).map(Argument::register).collect()
    }

    /// Makes the current instruction call another method with the same arguments.
    pub fn redirect(&mut self, op: Op, method: MethodId) {
        let insn = &mut self.old[self.current];
        (insn.op, insn.c) = (op, method.0);
    }

    /// Drops the current instruction. What is emitted takes its place, and its line.
    pub fn replace(&mut self) -> &mut Emitter<'a> {
        if self.done == 0 {
            self.out.labels.resize(self.old.len() + 1, 0);
            self.out.code.insns.reserve(self.old.len() + 16);
            self.out.code.offsets.reserve(self.old.len() + 16);
        }
        self.copy_up_to(self.current);
        self.done += 1;
        (self.out.line, self.out.next_register) = (self.old_lines[self.current], self.old_register_count);
        &mut self.out
    }

    fn copy_up_to(&mut self, end: usize) {
        let code = &mut self.out.code;
        let labels = self.out.labels[self.done..=end].iter_mut();
        labels.zip(code.insns.len() as u32..).for_each(|(label, position)| *label = position);
        code.insns.extend_from_slice(&self.old[self.done..end]);
        code.offsets.extend_from_slice(&self.old_lines[self.done..end]);
        self.done = end;
    }
}
