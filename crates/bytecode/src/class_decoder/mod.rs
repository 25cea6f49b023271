//! Turns a class file's stack bytecode into register bytecode.
//!
//! The operand stack is simulated ([`stack`]), so loads and constants cost no instruction. One sweep in code order
//! ([`flow`]) is enough unless some code is reached only from later code, or a handler is never reached.
//!
//! The decoder checks what it needs in order to give well-formed code: the kinds of stack operands and constants. It
//! checks no class, and what the locals hold only [on request](ClassDecoder::check_reads).

mod byte_arrays;
mod calls;
mod flow;
mod reads;
mod stack;
mod tables;
mod translate;

use dexel_classfile::{ConstantPool, Member, access, descriptor};

use crate::forward::Forward;
use crate::jvm::StackCode;
use crate::jvm::opcode::feature;
use crate::shape::Shape;
use crate::{CodeBuf, CodeError, Insn, NO_REGISTER, Op, Type};
use flow::Labels;
use stack::Value;

#[derive(Clone, Copy, Default, Debug)]
pub struct DecodeOptions {
    /// Fill [`CodeBuf::locals`], and give every source line an instruction.
    pub debug: bool,
    /// Make each `CheckCast` act on a register that holds only the cast's result, as in DEX it changes that
    /// register's type.
    pub isolate_casts: bool,
}

/// Reuse one to decode many methods without allocating.
#[derive(Default, Debug)]
pub struct ClassDecoder {
    source: StackCode,
    work: Work,
    byte_arrays: Forward<Shape>,
    reads: Forward<Type>,
}

/// A translator's buffers.
#[derive(Default, Debug)]
struct Work {
    stack: Vec<Value>,
    /// By slot; [`NO_REGISTER`] for one that is never written.
    variables: Vec<u32>,
    labels: Labels,
    /// The branches and switches whose targets are still source indexes.
    jumps: Vec<u32>,
    /// In a synchronized method, the `MonitorExit` before each `Return`.
    exits: Vec<u32>,
}

/// The message of a [`CodeError`] at the current instruction.
type Step<T = ()> = Result<T, &'static str>;

/// The state of decoding one method. Until the end, `out.offsets` holds indexes of source instructions.
struct Translator<'a> {
    pool: ConstantPool<'a>,
    this_class: u16,
    options: DecodeOptions,
    source: &'a StackCode,
    work: &'a mut Work,
    out: &'a mut CodeBuf,
    return_type: Type,
    is_static: bool,
    /// In a synchronized method, the register with the locked object.
    lock: Option<u32>,
    first_temporary: u32,
    /// The source instruction that is being translated.
    at: u32,
    /// Instructions before this one may not be rewritten, because control can enter after them.
    settled: usize,
    /// See [`stack`].
    tangled: bool,
    /// The source instruction that starts the current line, if that has no code yet, and the code's length then.
    line_start: Option<(u32, usize)>,
}

impl ClassDecoder {
    /// The local variable slot that a register of the last decoded method stands for.
    pub fn slot_of(&self, register: u32) -> Option<u16> {
        self.work.variables.iter().position(|&variable| variable == register).map(|slot| slot as u16)
    }

    /// Replaces `out` with the code of `method`. Pool operands are indexes in `pool`.
    pub fn decode(
        &mut self,
        pool: ConstantPool<'_>,
        this_class: u16,
        method: &Member<'_>,
        options: DecodeOptions,
        out: &mut CodeBuf,
    ) -> Result<(), CodeError> {
        let code = method.code(pool).ok_or(CodeError { offset: 0, message: "Absent Code attribute" })?;
        self.source.unpack(&code)?;
        if options.debug {
            tables::mark_lines(&mut self.source, &code, pool);
        }
        let method = &mut { *method };
        method.access = method.method_access(pool);
        let return_type = self.number_variables(method, method.descriptor(pool), code.max_locals, out);
        let is_synchronized = method.access & access::SYNCHRONIZED != 0;
        let lock = is_synchronized.then_some(out.variable_count);
        let mut translator = Translator {
            pool,
            this_class,
            options,
            source: &self.source,
            work: &mut self.work,
            return_type,
            is_static: method.is_static(),
            lock,
            first_temporary: out.variable_count + u32::from(is_synchronized),
            out,
            at: 0,
            settled: 0,
            tangled: false,
            line_start: None,
        };
        if let Err(message) = translator.translate_method() {
            return Err(CodeError { offset: self.source.instructions[translator.at as usize].offset.into(), message });
        }
        translator.out.locals.clear();
        if options.debug {
            translator.add_local_ranges(&code);
        }
        translator.finish();
        if self.source.features & feature::BYTE_ARRAY != 0 {
            byte_arrays::find_boolean_accesses(pool, method, &mut self.byte_arrays, out)?;
        }
        Ok(())
    }

    /// Checks, in decoded code that no verifier has seen, that each register is read as what it holds.
    pub fn check_reads(&mut self, code: &CodeBuf) -> Result<(), CodeError> {
        reads::check(&mut self.reads, code)
    }

    /// Gives registers to the parameters and then to the slots that are stored to. Returns the result's type.
    fn number_variables(&mut self, method: &Member<'_>, descriptor: &[u8], max_locals: u16, out: &mut CodeBuf) -> Type {
        let variables = &mut self.work.variables;
        variables.clear();
        out.parameters.clear();
        if !method.is_static() {
            variables.push(0);
            out.parameters.push(Type::Ref);
        }
        let mut parameters = descriptor::parameters(descriptor);
        for parameter in &mut parameters {
            let ty = Type::of_descriptor(parameter[0]).widened();
            variables.push(out.parameters.len() as u32);
            if ty.is_wide() {
                variables.push(NO_REGISTER);
            }
            out.parameters.push(ty);
        }
        out.variable_count = out.parameters.len() as u32;
        let stored = self.source.stored_slots;
        let used_slots = if stored >> 63 == 0 { (u64::BITS - stored.leading_zeros()) as u16 } else { u16::MAX };
        variables.resize(variables.len().max(max_locals.min(used_slots).into()), NO_REGISTER);
        for (slot, register) in variables.iter_mut().enumerate() {
            if *register == NO_REGISTER && stored >> slot.min(63) & 1 != 0 {
                *register = out.variable_count;
                out.variable_count += 1;
            }
        }
        first_type(parameters.return_type())
    }
}

/// The type of a field or return descriptor.
#[inline]
fn first_type(descriptor: &[u8]) -> Type {
    Type::of_descriptor(descriptor.first().copied().unwrap_or(b'V'))
}

impl Translator<'_> {
    #[inline(always)]
    fn emit(&mut self, op: Op, ty: Type, a: u32, b: u32, c: u32) {
        self.out.insns.push(Insn::new(op, ty, a, b, c));
        self.out.offsets.push(self.at);
    }
}
