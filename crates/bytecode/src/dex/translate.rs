//! One DEX instruction at a time, into a [`Draft`].

use std::collections::HashMap;

use dexel_dexfile::read::{CodeItem, EncodedMethod};
use dexel_dexfile::{Decoded, DexFile, Flow, IndexKind, Instruction, Opcode};

use super::layout::{Layout, switch_payload, target};
use super::{Draft, Flaw, Note, Step, require};
use crate::Type::{Double, Float, Int, Long, Ref, Void};
use crate::shape::Shape;
use crate::{CATCH_ANY, CodeError, Handler, Insn, Op, Operand, Type};

/// The registers after the method's own: a gap that no wide value may reach into, a wide temporary, and an object.
const SCRATCH: u32 = 1;
const OBJECT: u32 = 3;
const EXTRA_REGISTERS: u32 = 4;

/// The types of the seven forms of each field and array instruction.
const ACCESSES: [Type; 7] = [Int, Long, Ref, Type::Boolean, Type::Byte, Type::Char, Type::Short];

pub(super) struct Translator<'a> {
    pub dex: &'a DexFile<'a>,
    code: CodeItem<'a>,
    pub draft: &'a mut Draft,
    return_type: Type,
    address: u32,
    /// The `move-result` after the current instruction, until that takes it.
    pub next_move: Option<Instruction>,
    /// Where each array payload is in `extra`.
    arrays: HashMap<u32, u32>,
}

pub(super) fn translate(
    dex: &DexFile<'_>,
    method: &EncodedMethod,
    layout: &mut Layout,
    draft: &mut Draft,
) -> Result<(), CodeError> {
    let at_start = |Flaw(message)| CodeError { offset: 0, message };
    let offset = method.code_offset.ok_or(Flaw("the method has no code")).map_err(at_start)?;
    let code = dex.code(offset).map_err(Flaw::from).map_err(at_start)?;
    layout.read(&code)?;
    let arrays = HashMap::new();
    let mut translator = Translator { dex, code, draft, return_type: Void, address: 0, next_move: None, arrays };
    let outcome = translator.start(method).and_then(|()| translator.translate_items(layout));
    outcome.map_err(|Flaw(message)| CodeError { offset: translator.address, message })
}

impl Translator<'_> {
    fn start(&mut self, method: &EncodedMethod) -> Step {
        let Draft { code: out, notes, parameters, traps } = &mut *self.draft;
        out.insns.clear();
        out.offsets.clear();
        out.extra.clear();
        out.handlers.clear();
        notes.clear();
        traps.clear();
        parameters.clear();
        out.variable_count = self.code.registers.into();
        out.register_count = out.variable_count + EXTRA_REGISTERS;
        let proto = self.dex.proto(self.dex.method(method.method)?.proto)?;
        let mut register = out.variable_count.checked_sub(self.code.ins.into()).ok_or(Flaw("bad register counts"))?;
        if method.access & u32::from(dexel_classfile::access::STATIC) == 0 {
            parameters.push((register, Shape::OBJECT));
            register += 1;
        }
        for ty in proto.parameters.iter() {
            let shape = Shape::described(self.dex.type_descriptor(ty)?);
            require(shape.ty().is_some_and(|ty| ty != Void), "a parameter has an illegal type")?;
            parameters.push((register, shape));
            register += 1 + u32::from(shape.fits(Long) || shape.fits(Double));
        }
        require(register == out.variable_count, "the argument registers do not match the prototype")?;
        self.return_type = self.type_of(proto.return_type)?;
        Ok(())
    }

    fn translate_items(&mut self, layout: &mut Layout) -> Step {
        let mut is_taken = false;
        for (index, &(address, instruction)) in layout.items.iter().enumerate() {
            self.address = address;
            let is_move_exception = instruction.is_some_and(|it| it.opcode == Opcode::MOVE_EXCEPTION);
            if let Some(instruction) = instruction {
                self.check_operands(&instruction)?;
            }
            let place = &mut layout.places[address as usize];
            (place.first, place.label) = (self.position(), self.position());
            if is_move_exception {
                self.trap("move-exception is reached without an exception");
            } else if place.is_handler {
                self.emit(Op::Goto, Void, 0, 0, address);
            }
            place.catch = self.position();
            if place.is_handler {
                let named = instruction.filter(|_| is_move_exception).map(|it| it.registers[0].into());
                self.emit(Op::Catch, Ref, named.unwrap_or(self.object_temporary()), 0, 0);
            }
            if is_move_exception || std::mem::take(&mut is_taken) {
                continue;
            }
            place.label = self.position();
            if place.is_loop {
                self.emit(Op::LoopHeader, Void, 0, 0, 0);
            }
            let Some(instruction) = instruction else {
                self.trap("execution can walk off the end of the code");
                continue;
            };
            let (next_address, next) = layout.items[index + 1];
            let next_place = layout.places[next_address as usize];
            let is_joined = next_place.is_target || next_place.is_handler;
            let next_move =
                next.filter(|it| it.opcode.within(Opcode::MOVE_RESULT, Opcode::MOVE_RESULT_OBJECT) && !is_joined);
            self.next_move = next_move;
            if let Err(Flaw(message)) = self.translate(&instruction, next_address) {
                self.trap(message);
            }
            is_taken = next_move.is_some() && self.next_move.is_none();
        }
        self.link(layout)
    }

    /// Turns addresses into instruction indexes.
    fn link(&mut self, layout: &Layout) -> Step {
        let (out, place) = (&mut self.draft.code, |address: u32| layout.places[address as usize]);
        for insn in out.insns.iter_mut().filter(|insn| insn.op.operands()[2] == Operand::Target) {
            insn.retarget(&mut out.extra, |address| place(address).label);
        }
        for &Handler { start, end, target, class } in &layout.handlers {
            require(class == CATCH_ANY || self.dex.type_descriptor(class)?[0] == b'L', "a handler catches no class")?;
            out.handlers.push(Handler {
                start: place(start).first,
                end: place(end).first,
                target: place(target).catch,
                class,
            });
        }
        Ok(())
    }

    #[inline]
    fn check_operands(&self, instruction: &Instruction) -> Step {
        let registers = u32::from(self.code.registers);
        require(instruction.operands().all(|register| register < registers), "register index out of range")?;
        let table = instruction.opcode.index_kind();
        require(table == IndexKind::None || instruction.index < self.dex.count(table), "an index is out of range")?;
        require(instruction.opcode.flow() != Flow::Unused, "unexpected opcode")
    }

    #[inline]
    fn position(&self) -> u32 {
        self.draft.code.insns.len() as u32
    }

    pub fn object_temporary(&self) -> u32 {
        self.draft.code.variable_count + OBJECT
    }

    /// Loads a literal into the scratch register, and gives that.
    pub fn literal(&mut self, ty: Type, value: i64) -> u32 {
        let register = self.draft.code.variable_count + SCRATCH;
        self.emit(Op::Const, ty, register, value as u32, if ty == Long { (value >> 32) as u32 } else { 0 });
        register
    }

    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, a: u32, b: u32, c: u32) {
        self.emit_noted(Note::Typed, Insn::new(op, ty, a, b, c));
    }

    #[inline]
    pub fn emit_noted(&mut self, note: Note, insn: Insn) {
        self.draft.code.insns.push(insn);
        self.draft.code.offsets.push(self.address);
        self.draft.notes.push(note);
    }

    fn emit_open(&mut self, op: Op, ty: Type, a: u32, b: u32, c: u32) {
        self.emit_noted(Note::Open, Insn::new(op, ty, a, b, c));
    }

    fn trap(&mut self, message: &'static str) {
        self.emit_noted(Note::Trap(self.draft.traps.len() as u32), Insn::new(Op::Return, Void, 0, 0, 0));
        self.draft.traps.push(message);
    }

    #[inline]
    pub fn type_of(&self, ty: u32) -> Step<Type> {
        Ok(Type::of_descriptor(self.dex.type_descriptor(ty)?[0]))
    }

    #[inline]
    pub fn shape_of(&self, ty: u32) -> Step<Shape> {
        Ok(Shape::described(self.dex.type_descriptor(ty)?))
    }

    fn translate(&mut self, instruction: &Instruction, next_address: u32) -> Step {
        let Instruction { opcode, index, literal, .. } = *instruction;
        let [a, b, c, ..] = instruction.registers;
        let (a, b, c) = (u32::from(a), u32::from(b), u32::from(c));
        let from = |first: Opcode| usize::from(opcode.0 - first.0);
        let is = |first, last| opcode.within(first, last);
        let branch = target(self.address, literal);
        match opcode {
            Opcode::NOP => {}
            _ if is(Opcode::MOVE, Opcode::MOVE_OBJECT_16) => {
                self.emit_open(Op::Move, ACCESSES[from(Opcode::MOVE) / 3], a, b, 0);
            }
            _ if is(Opcode::MOVE_RESULT, Opcode::MOVE_RESULT_OBJECT) => {
                return Err(Flaw("move-result has no such result"));
            }
            _ if is(Opcode::RETURN_VOID, Opcode::RETURN_OBJECT) => {
                let is_suitable = [Void, Int, Long, Ref][from(Opcode::RETURN_VOID)] == width(self.return_type);
                require(is_suitable, "the return instruction does not suit the return type")?;
                self.emit(Op::Return, self.return_type, a, 0, 0);
            }
            _ if is(Opcode::CONST_4, Opcode::CONST_HIGH16) => {
                let shape = if literal == 0 { Shape::Zero } else { Shape::Narrow };
                self.emit_noted(Note::Constant(shape, 0), Insn::new(Op::Const, Int, a, literal as u32, 0));
            }
            _ if is(Opcode::CONST_WIDE_16, Opcode::CONST_WIDE_HIGH16) => {
                let insn = Insn::new(Op::Const, Long, a, literal as u32, (literal >> 32) as u32);
                self.emit_noted(Note::Constant(Shape::Wide, 0), insn);
            }
            Opcode::CONST_STRING | Opcode::CONST_STRING_JUMBO => self.emit(Op::ConstString, Ref, a, 0, index),
            Opcode::CONST_CLASS => self.emit(Op::ConstClass, Ref, a, 0, index),
            Opcode::CONST_METHOD_HANDLE => self.emit(Op::ConstMethodHandle, Ref, a, 0, index),
            Opcode::CONST_METHOD_TYPE => self.emit(Op::ConstMethodType, Ref, a, 0, index),
            Opcode::MONITOR_ENTER => self.emit(Op::MonitorEnter, Ref, a, 0, 0),
            Opcode::MONITOR_EXIT => self.emit(Op::MonitorExit, Ref, a, 0, 0),
            Opcode::CHECK_CAST => self.test_class(Insn::new(Op::CheckCast, Ref, 0, a, index))?,
            Opcode::INSTANCE_OF => self.test_class(Insn::new(Op::InstanceOf, Ref, a, b, index))?,
            Opcode::ARRAY_LENGTH => self.emit_open(Op::ArrayLength, Ref, a, b, 0),
            Opcode::NEW_INSTANCE => {
                require(self.shape_of(index)? == Shape::OBJECT, "new-instance of an array or primitive type")?;
                self.emit(Op::New, Ref, a, 0, index);
            }
            Opcode::NEW_ARRAY => drop(self.new_array(a, b, index)?),
            Opcode::FILLED_NEW_ARRAY | Opcode::FILLED_NEW_ARRAY_RANGE => self.filled_new_array(instruction)?,
            Opcode::FILL_ARRAY_DATA => self.fill_array(a, branch)?,
            Opcode::THROW => self.emit(Op::Throw, Ref, a, 0, 0),
            _ if is(Opcode::GOTO, Opcode::GOTO_32) => self.emit(Op::Goto, Void, 0, 0, branch),
            Opcode::PACKED_SWITCH | Opcode::SPARSE_SWITCH => self.switch(instruction, next_address)?,
            _ if is(Opcode::CMPL_FLOAT, Opcode::CMP_LONG) => {
                let form = from(Opcode::CMPL_FLOAT);
                self.emit([Op::CompareLow, Op::CompareHigh][form % 2], [Float, Double, Long][form / 2], a, b, c);
            }
            _ if is(Opcode::IF_EQ, Opcode::IF_LEZ) => {
                let op = Op::ALL[Op::IfEq as usize + from(Opcode::IF_EQ)];
                let may_be_objects = matches!(op, Op::IfEq | Op::IfNe | Op::IfEqLit | Op::IfNeLit);
                self.emit_noted(
                    if may_be_objects { Note::Open } else { Note::Typed },
                    Insn::new(op, Int, a, b, branch),
                );
            }
            _ if is(Opcode::AGET, Opcode::APUT_SHORT) => {
                let form = from(Opcode::AGET);
                self.emit_open([Op::ArrayLoad, Op::ArrayStore][form / 7], ACCESSES[form % 7], a, b, c);
            }
            _ if is(Opcode::IGET, Opcode::SPUT_SHORT) => {
                let form = from(Opcode::IGET);
                let op = [Op::GetField, Op::PutField, Op::GetStatic, Op::PutStatic][form / 7];
                self.access_field(Insn::new(op, ACCESSES[form % 7], a, b, index))?;
            }
            _ if is(Opcode::NEG_INT, Opcode::INT_TO_SHORT) => self.unary(from(Opcode::NEG_INT), a, b),
            _ if is(Opcode::ADD_INT, Opcode::REM_DOUBLE) => self.binary(from(Opcode::ADD_INT), a, b, c),
            _ if is(Opcode::ADD_INT_2ADDR, Opcode::REM_DOUBLE_2ADDR) => {
                self.binary(from(Opcode::ADD_INT_2ADDR), a, a, b)
            }
            _ if is(Opcode::ADD_INT_LIT16, Opcode::XOR_INT_LIT16) => {
                self.with_literal(from(Opcode::ADD_INT_LIT16), a, b, literal);
            }
            _ if is(Opcode::ADD_INT_LIT8, Opcode::USHR_INT_LIT8) => {
                self.with_literal(from(Opcode::ADD_INT_LIT8), a, b, literal);
            }
            _ => self.invoke(instruction)?,
        }
        Ok(())
    }

    fn test_class(&mut self, insn: Insn) -> Step {
        let shape = self.shape_of(insn.c)?;
        require(shape.fits(Ref), "a cast or type test names a primitive type")?;
        self.emit_noted(Note::Declares(shape), insn);
        Ok(())
    }

    /// Gives the type of the components.
    pub fn new_array(&mut self, array: u32, length: u32, ty: u32) -> Step<Type> {
        let shape = self.shape_of(ty)?;
        let component = shape.component_type().filter(|&ty| ty != Void).ok_or(Flaw("new-array on non-array class"))?;
        let class = if component == Ref { ty } else { 0 };
        self.emit_noted(Note::Declares(shape), Insn::new(Op::NewArray, component, array, length, class));
        Ok(component)
    }

    fn fill_array(&mut self, array: u32, payload_address: u32) -> Step {
        let Decoded::Array(payload) = self.code.units.decode(payload_address as usize)?.0 else {
            return Err(Flaw("invalid magic for array-data"));
        };
        let ty = match payload.element_size {
            1 => Type::Byte,
            2 => Type::Short,
            4 => Int,
            8 => Long,
            _ => return Err(Flaw("array-data has an invalid element size")),
        };
        let extra = &mut self.draft.code.extra;
        let data = *self.arrays.entry(payload_address).or_insert_with(|| {
            let start = extra.len() as u32;
            extra.push(payload.count);
            extra.extend(payload.bytes.chunks(4).map(|word| word.iter().rfold(0, |all, &it| all << 8 | u32::from(it))));
            start
        });
        self.emit_open(Op::FillArray, ty, array, data, 0);
        Ok(())
    }

    fn switch(&mut self, instruction: &Instruction, next_address: u32) -> Step {
        let (cases, key) = (switch_payload(&self.code, self.address, instruction)?.cases(), instruction.registers[0]);
        if cases.len() == 0 {
            self.emit(Op::IfLtLit, Int, key.into(), 0, next_address);
            return Ok(());
        }
        let extra = &mut self.draft.code.extra;
        let table = extra.len() as u32;
        extra.push(cases.len() as u32);
        extra.extend(cases.clone().map(|(key, _)| key as u32));
        extra.extend(cases.map(|(_, distance)| target(self.address, distance.into())));
        self.emit(Op::Switch, Int, key.into(), table, next_address);
        Ok(())
    }

    /// The instruction comes with the type that its opcode has.
    fn access_field(&mut self, insn: Insn) -> Step {
        let descriptor = self.dex.type_descriptor(self.dex.field(insn.c)?.ty)?;
        let ty = Type::of_descriptor(descriptor[0]);
        require(suits(insn.ty, ty), "the instruction does not suit the field's type")?;
        self.emit_noted(Note::Declares(Shape::described(descriptor)), Insn { ty, ..insn });
        Ok(())
    }

    fn unary(&mut self, form: usize, a: u32, b: u32) {
        use Op::*;
        #[rustfmt::skip]
        const FORMS: [(Op, Type); 21] = [
            (Neg, Int), (Xor, Int), (Neg, Long), (Xor, Long), (Neg, Float), (Neg, Double),
            (ToLong, Int), (ToFloat, Int), (ToDouble, Int), (ToInt, Long), (ToFloat, Long), (ToDouble, Long),
            (ToInt, Float), (ToLong, Float), (ToDouble, Float), (ToInt, Double), (ToLong, Double), (ToFloat, Double),
            (ToByte, Int), (ToChar, Int), (ToShort, Int),
        ];
        let (op, ty) = FORMS[form];
        let c = if op == Xor { self.literal(ty, -1) } else { 0 };
        self.emit(op, ty, a, b, c);
    }

    /// DEX has its eleven operations in the order of [`Op`], for `int` and `long`; then the first five for the rest.
    fn binary(&mut self, form: usize, a: u32, b: u32, c: u32) {
        let (operation, ty) = match form.checked_sub(22) {
            None => (form % 11, [Int, Long][form / 11]),
            Some(form) => (form % 5, [Float, Double][form / 5]),
        };
        self.emit(Op::ALL[Op::Add as usize + operation], ty, a, b, c);
    }

    fn with_literal(&mut self, form: usize, a: u32, b: u32, literal: i64) {
        let (op, b, c) = match Op::ALL[Op::Add as usize + form] {
            Op::Add => (Op::AddLit, b, literal as u32),
            Op::Mul => (Op::MulLit, b, literal as u32),
            Op::And => (Op::AndLit, b, literal as u32),
            Op::Shl => (Op::ShlLit, b, literal as u32 & 31),
            Op::Shr => (Op::ShrLit, b, literal as u32 & 31),
            Op::Ushr => (Op::UshrLit, b, literal as u32 & 31),
            Op::Sub => (Op::Sub, self.literal(Int, literal), b),
            op => (op, b, self.literal(Int, literal)),
        };
        self.emit(op, Int, a, b, c);
    }
}

/// `Int`, `Long` or `Ref`, as moves and returns tell types apart; or `Void`.
#[inline]
pub(super) fn width(ty: Type) -> Type {
    match ty.widened() {
        Float => Int,
        Double => Long,
        other => other,
    }
}

/// Whether a field or array instruction for `access` may be used on a value of type `actual`.
#[inline]
pub(super) fn suits(access: Type, actual: Type) -> bool {
    access == actual || matches!((access, actual), (Int, Float) | (Long, Double))
}
