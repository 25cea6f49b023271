//! The verifier of DEX classes, after Android's rules.
//!
//! Decoding a method has already checked its primitives and arrays. What is left is checked on a sketch of the code: the
//! classes of references, and that objects are constructed before they are used. Access to members is left to linking.

use std::cell::Cell;

use dexel_classfile::{access, descriptor};
use dexel_dexfile::DexFile;
use dexel_dexfile::read::{ClassDef, EncodedMethod};
use hashbrown::HashMap;

use super::relations::Relations;
use super::types::{Kind, Ty, Types};
use super::{Cause, Checked, Fault, Hierarchy, VerifyError, rejected, require};
use crate::forward::{Forward, Transfer};
use crate::{CATCH_ANY, Code, CodeError, DexConstant, DexDecoder, Insn, Op, Type};

const BAD_REGISTER: &str = "Bad type in register";

type Scratch = (DexDecoder, Forward<Ty>);

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// Verifies every method of a class. As on Android, `hierarchy` should answer `None` for a class that cannot be
/// loaded: the code then fails only if it comes to use that class.
pub fn verify_dex_class(
    dex: &DexFile<'_>,
    class: &ClassDef<'_>,
    hierarchy: &mut dyn Hierarchy,
) -> Result<(), VerifyError> {
    let malformed = |error: dexel_dexfile::Error| VerifyError::Malformed(error.to_string());
    let name = descriptor::class_name(dex.type_descriptor(class.ty).map_err(malformed)?).unwrap_or_default();
    let data = dex.class_data(class).map_err(malformed)?;
    let relations = Relations::new(Types::with_capacity(32), name, hierarchy);
    let mut classes = Classes { dex, relations, by_index: HashMap::new() };
    // Loading a class may verify another, so the scratch is taken and not borrowed.
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let (decoder, flow) = &mut *scratch;
    for method in data.direct_methods.iter().chain(&data.virtual_methods).filter(|it| it.code_offset.is_some()) {
        let outcome = match decoder.sketch(dex, method) {
            Ok((code, parameters)) => {
                let mut verifier = Verifier { classes: &mut classes, code, result: Ty::TOP, narrows: false, at: 0 };
                verifier.verify(method, parameters, flow).map_err(|cause| (cause, code.offsets[verifier.at]))
            }
            Err(error) => Err((error.into(), error.offset)),
        };
        if let Err((cause, offset)) = outcome {
            let method = DexConstant::Method(method.method).describe(dex).map_err(malformed)?;
            return Err(cause.at(format!("{method} @{offset:04x}")));
        }
    }
    SCRATCH.set(Some(scratch));
    Ok(())
}

impl From<CodeError> for Fault {
    fn from(error: CodeError) -> Fault {
        rejected(error.message)
    }
}

impl From<dexel_dexfile::Error> for Fault {
    fn from(error: dexel_dexfile::Error) -> Fault {
        Box::new(Cause::Rejected { message: "Damaged DEX file", reason: error.to_string() })
    }
}

struct Classes<'a> {
    dex: &'a DexFile<'a>,
    relations: Relations<'a>,
    by_index: HashMap<u32, Ty>,
}

impl Classes<'_> {
    fn get(&mut self, index: u32) -> Checked<Ty> {
        if let Some(&known) = self.by_index.get(&index) {
            return Ok(known);
        }
        let ty = self.relations.types.described(self.dex.type_descriptor(index)?);
        self.by_index.insert(index, ty);
        Ok(ty)
    }

    /// Checks that a value may be used as the type with this index.
    fn expect(&mut self, value: Ty, index: u32) -> Checked {
        let wanted = self.get(index)?;
        self.relations.expect(value, wanted, BAD_REGISTER)
    }
}

/// After the code's registers comes one more, which holds `UNINITIALIZED_THIS` until a constructor has called another.
/// Registers that hold no reference are `Top`.
struct Verifier<'a, 'b> {
    classes: &'b mut Classes<'a>,
    code: Code<'b>,
    result: Ty,
    /// Whether to learn from type tests. That loads classes and is seldom needed, so it is tried second.
    narrows: bool,
    at: usize,
}

impl Verifier<'_, '_> {
    fn verify(
        &mut self,
        method: &EncodedMethod,
        parameters: impl Iterator<Item = u32> + Clone,
        flow: &mut Forward<Ty>,
    ) -> Checked {
        let (dex, code) = (self.classes.dex, self.code);
        for handler in code.handlers.iter().filter(|handler| handler.class != CATCH_ANY) {
            let class = self.classes.get(handler.class)?;
            self.classes.relations.expect(class, Ty::THROWABLE, "Catch type is not a subclass of Throwable")?;
        }
        let item = dex.method(method.method)?;
        let (proto, current) = (dex.proto(item.proto)?, self.classes.relations.current);
        self.result = self.classes.get(proto.return_type)?;
        let has_receiver = method.access & u32::from(access::STATIC) == 0;
        let is_unconstructed = has_receiver && current != Ty::OBJECT && dex.string(item.name)? == b"<init>";
        let this = if is_unconstructed { Ty::UNINITIALIZED_THIS } else { current };
        loop {
            flow.registers.clear();
            flow.registers.resize(code.register_count as usize, Ty::TOP);
            let mut places = parameters.clone();
            if has_receiver && let Some(place) = places.next() {
                flow.registers[place as usize] = this;
            }
            for (parameter, place) in proto.parameters.iter().zip(places) {
                flow.registers[place as usize] =
                    Some(self.classes.get(parameter)?).filter(|ty| ty.is_reference()).unwrap_or(Ty::TOP);
            }
            flow.registers.push(if is_unconstructed { this } else { Ty::NULL });
            match flow.solve(&code, self) {
                Err(cause) if !self.narrows && matches!(*cause, Cause::Rejected { .. }) => self.narrows = true,
                outcome => return outcome,
            }
        }
    }

    fn expect(&mut self, value: Ty, wanted: Ty) -> Checked {
        self.classes.relations.expect(value, wanted, BAD_REGISTER)
    }

    /// Checks the instruction's operands. Gives its result, if that is a reference.
    fn execute(&mut self, insn: &Insn, registers: &mut [Ty]) -> Checked<Ty> {
        let (classes, is_reference) = (&mut *self.classes, insn.ty == Type::Ref);
        let read = |register: u32| registers[register as usize];
        match insn.op {
            Op::Move => return Ok(read(insn.b)),
            Op::Const => return Ok(Ty::NULL),
            Op::ConstString => return Ok(Ty::STRING),
            Op::ConstClass => return Ok(Ty::CLASS),
            Op::ConstMethodType => return Ok(Ty::METHOD_TYPE),
            Op::ConstMethodHandle => return Ok(Ty::METHOD_HANDLE),
            Op::Catch => return self.caught(),
            Op::Return => {
                require(registers.last() == Some(&Ty::NULL), "Constructor must call super() or this() before return")?;
                if is_reference {
                    classes.relations.expect(read(insn.a), self.result, "Bad return type")?;
                }
            }
            Op::Throw => self.expect(read(insn.a), Ty::THROWABLE)?,
            Op::GetField | Op::PutField | Op::GetStatic | Op::PutStatic => return self.access_field(insn, registers),
            Op::ArrayLoad if is_reference => {
                let component = classes.relations.types.reference_component(read(insn.b));
                return component.ok_or_else(|| classes.relations.unsuitable(read(insn.b), "an array", BAD_REGISTER));
            }
            Op::ArrayStore if is_reference => {
                // The stores of a `filled-new-array` are checked here, and the others when they run.
                let previous = self.at - usize::from(self.at > 0);
                let is_filling = self.code.insns[previous].op == Op::Const
                    && self.code.offsets[previous] == self.code.offsets[self.at];
                let component = read(insn.b).reference_component().filter(|_| is_filling);
                self.expect(read(insn.a), component.unwrap_or(Ty::OBJECT))?;
            }
            Op::New => {
                let object = Ty::new(Kind::Uninitialized, self.at as u32);
                replace(registers, object, Ty::TOP);
                return Ok(object);
            }
            Op::NewArray => return if is_reference { classes.get(insn.c) } else { Ok(Ty::primitive_array(insn.ty)) },
            Op::InstanceOf => self.expect(read(insn.b), Ty::OBJECT)?,
            Op::CheckCast => {
                self.expect(read(insn.b), Ty::OBJECT)?;
                registers[insn.b as usize] = self.classes.get(insn.c)?;
            }
            op if op.is_invoke() => return self.invoke(insn, registers),
            _ => {}
        }
        Ok(Ty::TOP)
    }

    fn caught(&mut self) -> Checked<Ty> {
        let mut caught = Ty::NULL;
        for handler in self.code.handlers.iter().filter(|handler| handler.target as usize == self.at) {
            let class = if handler.class == CATCH_ANY { Ty::THROWABLE } else { self.classes.get(handler.class)? };
            caught = self.classes.relations.types.join(caught, class);
        }
        Ok(caught)
    }

    fn access_field(&mut self, insn: &Insn, registers: &[Ty]) -> Checked<Ty> {
        let classes = &mut *self.classes;
        let field = classes.dex.field(insn.c)?;
        if matches!(insn.op, Op::GetField | Op::PutField) {
            let object = registers[insn.b as usize];
            if object != Ty::UNINITIALIZED_THIS || classes.get(field.class)? != classes.relations.current {
                classes.expect(object, field.class)?;
            }
        }
        if insn.ty != Type::Ref {
            return Ok(Ty::TOP);
        }
        if matches!(insn.op, Op::PutField | Op::PutStatic) {
            classes.expect(registers[insn.a as usize], field.ty)?;
        }
        classes.get(field.ty)
    }

    fn invoke(&mut self, insn: &Insn, registers: &mut [Ty]) -> Checked<Ty> {
        let dex = self.classes.dex;
        let (method, proto) = match DexConstant::of(insn) {
            Some(DexConstant::Polymorphic { method, proto }) => (Some(dex.method(method)?), proto),
            Some(DexConstant::CallSite(site)) => (None, dex.call_site(site)?.proto),
            _ => dex.method(insn.c).map(|method| (Some(method), method.proto))?,
        };
        let (proto, mut arguments) = (dex.proto(proto)?, self.code.arguments(insn.b));
        let has_receiver = arguments.len() > proto.parameters.iter().len();
        let receiver = if has_receiver { arguments.next().map(|it| registers[it.register() as usize]) } else { None };
        for (argument, parameter) in arguments.zip(proto.parameters.iter()).filter(|(it, _)| it.ty() == Type::Ref) {
            self.classes.expect(registers[argument.register() as usize], parameter)?;
        }
        if let Some(method) = method {
            match (dex.string(method.name)?, insn.op, receiver) {
                (b"<init>", Op::InvokeDirect, Some(object)) => self.construct(object, method.class, registers)?,
                ([b'<', ..], ..) => return Err(rejected("Illegal call to internal method")),
                (_, _, None) => {}
                (_, Op::InvokeInterface, Some(object)) => self.expect(object, Ty::OBJECT)?,
                (_, op, Some(object)) => {
                    self.classes.expect(object, method.class)?;
                    // A call that names no supertype fails when it is linked.
                    let (current, named) = (self.classes.relations.current, self.classes.get(method.class)?);
                    if op == Op::InvokeSuper && self.classes.relations.is_assignable(current, named)? {
                        self.expect(object, current)?;
                    }
                }
            }
        }
        if insn.ty == Type::Ref { self.classes.get(proto.return_type) } else { Ok(Ty::TOP) }
    }

    /// Unlike a class file, DEX may call a superclass's constructor on a new object.
    fn construct(&mut self, object: Ty, class: u32, registers: &mut [Ty]) -> Checked {
        let constructed = if object == Ty::UNINITIALIZED_THIS {
            registers[self.code.register_count as usize] = Ty::NULL;
            self.classes.relations.current
        } else if object.is(Kind::Uninitialized) {
            self.classes.get(self.code.insns[object.number() as usize].c)?
        } else {
            return Err(self.classes.relations.unsuitable(
                object,
                "uninitialized",
                "Bad operand type when invoking <init>",
            ));
        };
        replace(registers, object, constructed);
        self.classes.expect(constructed, class)?;
        let named = self.classes.get(class)?;
        let is_skipping = self.classes.relations.has_platform_class_below(constructed, named)?;
        require(!is_skipping, "The constructor of a class of the platform may not be skipped")
    }
}

fn replace(registers: &mut [Ty], old: Ty, new: Ty) {
    registers.iter_mut().filter(|ty| **ty == old).for_each(|ty| *ty = new);
}

impl Transfer for Verifier<'_, '_> {
    type Value = Ty;
    type Error = Fault;

    fn step(&mut self, index: usize, registers: &mut [Ty]) -> Checked {
        self.at = index;
        let insn = self.code.insns[index];
        let result = self.execute(&insn, registers)?;
        if let Some((register, ty)) = insn.defined() {
            registers[register as usize] = if ty == Type::Ref { result } else { Ty::TOP };
        }
        Ok(())
    }

    fn join(&mut self, known: Ty, incoming: Ty) -> Ty {
        self.classes.relations.types.join(known, incoming)
    }

    fn narrow(&mut self, index: usize, value: Ty) -> Checked<Ty> {
        if !self.narrows || !value.is_initialized() {
            return Ok(value);
        }
        let tested = self.classes.get(self.code.insns[index].c)?;
        Ok(if self.classes.relations.is_assignable(value, tested)? { value } else { tested })
    }
}
