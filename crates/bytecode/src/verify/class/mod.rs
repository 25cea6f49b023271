//! The verifier of class files (JVMS 4.10).
//!
//! One abstract interpreter ([`execute`], [`members`]) has two drivers: [`stack_map`] checks the code against its
//! declared frames in one pass, and [`inference`] computes the frames of older code.

mod execute;
mod frame;
mod inference;
mod members;
mod stack_map;

use dexel_classfile::{ClassFile, CodeAttribute, ConstantPool, Member, access, mutf8, tag};

use super::relations::Relations;
use super::types::{Ty, Types};
use super::{Cause, Checked, Hierarchy, VerifyError, rejected, require};
use crate::jvm::{BAD_HANDLER, StackCode, opcode};
use crate::{CATCH_ANY, Handler};
use frame::{Frame, SavedFrames};
use members::Signatures;

/// The first version with stack maps. A class of just this version may still be verified by inference.
const STACK_MAP_VERSION: u16 = 50;

/// Verifies every method of a class that has passed [`ClassFile::check_format`].
pub fn verify_class(class: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<(), VerifyError> {
    let pool = class.pool();
    let types = Types::with_capacity(pool.count() as usize / 8);
    let mut verifier = Verifier {
        class,
        pool,
        relations: Relations::new(types, class.name(), hierarchy),
        signatures: Signatures::new(pool),
        infers: class.version.major < STACK_MAP_VERSION,
        code: StackCode::default(),
        frame: Frame::default(),
        saved: SavedFrames::default(),
        active_handlers: Vec::new(),
        handlers_are_stale: false,
        result: Ty::TOP,
        at: 0,
    };
    match verifier.verify_methods() {
        Err(VerifyError::Rejected(_) | VerifyError::Malformed(_)) if class.version.major == STACK_MAP_VERSION => {
            verifier.infers = true;
            verifier.verify_methods()
        }
        outcome => outcome,
    }
}

struct Verifier<'a> {
    class: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
    relations: Relations<'a>,
    signatures: Signatures,
    infers: bool,

    // The rest is about the current method.
    code: StackCode,
    frame: Frame,
    saved: SavedFrames,
    /// The target and the exception type of each handler that covers the current instruction.
    active_handlers: Vec<(u32, Ty)>,
    /// Whether the locals have changed since the active handlers last saw them.
    handlers_are_stale: bool,
    /// `Top` for void.
    result: Ty,
    /// The current instruction.
    at: u32,
}

impl<'a> Verifier<'a> {
    fn verify_methods(&mut self) -> Result<(), VerifyError> {
        for method in self.class.methods() {
            let Some(code) = method.code(self.pool) else { continue };
            if let Err(error) = self.code.unpack(&code) {
                let cause = match error.message {
                    BAD_HANDLER => Cause::Malformed(BAD_HANDLER),
                    message => *rejected(message),
                };
                return Err(self.locate(cause, &method, &code, error.offset as usize));
            }
            if let Err(cause) = self.verify_method(&method, &code) {
                let offset = self.code.instructions[self.at as usize].offset;
                return Err(self.locate(*cause, &method, &code, offset.into()));
            }
        }
        Ok(())
    }

    #[cold]
    fn locate(&self, cause: Cause, method: &Member<'_>, code: &CodeAttribute<'_>, offset: usize) -> VerifyError {
        let [class, name, descriptor] =
            [self.class.name(), method.name(self.pool), method.descriptor(self.pool)].map(mutf8::to_string);
        match cause {
            Cause::Rejected { message, .. } if self.infers => {
                VerifyError::Rejected(format!("(class: {class}, method: {name} signature: {descriptor}) {message}"))
            }
            _ => {
                let opcode = code.bytecode.get(offset).and_then(|&opcode| opcode::name(opcode)).unwrap_or("<illegal>");
                cause.at(format!("{class}.{name}{descriptor} @{offset}: {opcode}"))
            }
        }
    }

    fn verify_method(&mut self, method: &Member<'_>, code: &CodeAttribute<'a>) -> Checked {
        self.at = 0;
        self.saved.clear();
        self.active_handlers.clear();
        self.enter(method, code)?;
        for index in 0..self.code.handlers.len() {
            let class = self.exception_type(self.code.handlers[index])?;
            self.relations.expect(class, Ty::THROWABLE, "Catch type is not a subclass of Throwable")?;
        }
        if self.infers { self.infer() } else { self.check_against_stack_map(code) }
    }

    /// Sets up the first frame.
    fn enter(&mut self, method: &Member<'_>, code: &CodeAttribute<'_>) -> Checked {
        self.frame.reset(code.max_locals.into(), code.max_stack.into());
        if method.method_access(self.pool) & access::STATIC == 0 {
            let is_unconstructed = method.name(self.pool) == b"<init>" && self.relations.current != Ty::OBJECT;
            self.frame.is_this_uninitialized = is_unconstructed;
            self.frame.locals.push(if is_unconstructed { Ty::UNINITIALIZED_THIS } else { self.relations.current });
        }
        let signature = self.signature(method.descriptor_index);
        self.signatures.parameters(signature).iter().for_each(|&ty| frame::declare(&mut self.frame.locals, ty));
        self.result = self.signatures.result(signature);
        require(self.frame.locals.len() <= self.frame.max_locals, "Arguments can't fit into locals")
    }

    fn exception_type(&mut self, handler: Handler) -> Checked<Ty> {
        if handler.class == CATCH_ANY { Ok(Ty::THROWABLE) } else { self.class_type(handler.class) }
    }

    fn find_active_handlers(&mut self) -> Checked {
        self.active_handlers.clear();
        for index in 0..self.code.handlers.len() {
            let handler = self.code.handlers[index];
            if (handler.start..handler.end).contains(&self.at) {
                let exception = self.exception_type(handler)?;
                self.active_handlers.push((handler.target, exception));
            }
        }
        self.handlers_are_stale = true;
        Ok(())
    }

    /// Lets the current locals flow to the active handlers.
    #[inline]
    fn flow_to_handlers(&mut self) -> Checked {
        self.handlers_are_stale = false;
        for index in 0..self.active_handlers.len() {
            let (target, exception) = self.active_handlers[index];
            require(self.frame.max_stack > 0, frame::OVERFLOW)?;
            self.flow_to(target, Some(exception))?;
        }
        Ok(())
    }

    /// Lets the current frame flow to an instruction; with an exception, that alone is on the stack.
    fn flow_to(&mut self, target: u32, exception: Option<Ty>) -> Checked {
        if self.infers { self.merge_into(target, exception) } else { self.match_declared(target, exception) }
    }

    #[inline]
    fn expect_tag(&self, index: u32, wanted: u8) -> Checked {
        require(self.pool.tag(index) == wanted, BAD_CONSTANT)
    }

    #[inline]
    fn class_type(&mut self, index: u32) -> Checked<Ty> {
        self.expect_tag(index, tag::CLASS)?;
        Ok(self.signatures.cached(index, || self.relations.types.named(self.pool.class_name(index))))
    }
}

const BAD_CONSTANT: &str = "Illegal type at constant pool entry";
