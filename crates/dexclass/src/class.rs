//! What an outline leaves in the DEX file: code, line tables, strings and the initial values of static fields.

use std::sync::Arc;

use dexel_bytecode::{CATCH_ANY, CodeBuf, CodeError, DexConstant, DexDecoder, Hierarchy, Insn, Op, Type, VerifyError};
use dexel_classfile::mutf8;
use dexel_dexfile::DexFile;
use dexel_dexfile::read::{CodeItem, DebugEvent, DebugItem, EncodedMethod};
use hashbrown::HashMap;

use crate::constants::Operand;
use crate::{Container, Place, Result, require};

/// Methods are named by their positions in the outline.
pub struct DexClass {
    pub(crate) container: Arc<Container>,
    pub(crate) place: Place,
    pub(crate) methods: Box<[EncodedMethod]>,
    pub(crate) operands: HashMap<Operand, u16>,
    pub(crate) pool_count: u16,
    /// Sorted string indexes. They are numbered as constants from the end of the pool on.
    pub(crate) strings: Box<[u32]>,
    /// For the outline's first fields.
    pub initial_values: Box<[InitialValue]>,
}

#[derive(Clone, Copy, Debug)]
pub enum InitialValue {
    Null,
    Bits(u64),
    /// For [`DexClass::string`].
    String(u32),
    /// In the outline's pool.
    Constant(u16),
}

impl DexClass {
    fn file(&self) -> DexFile<'_> {
        self.container.file(self.place)
    }

    /// The path of its DEX file or archive, if it came from one.
    pub fn container_name(&self) -> &str {
        &self.container.name
    }

    /// Tells its DEX file from any other.
    pub fn file_digest(&self) -> u64 {
        self.container.digest(self.place)
    }

    /// One more than the highest index that decoded code can have for an operand.
    pub fn constant_count(&self) -> usize {
        usize::from(self.pool_count) + self.strings.len()
    }

    /// The string index of an operand that is past the outline's pool.
    pub fn string_constant(&self, constant: u32) -> Option<u32> {
        self.strings.get(constant.checked_sub(self.pool_count.into())? as usize).copied()
    }

    /// Valid modified UTF-8.
    pub fn string(&self, index: u32) -> Result<&[u8]> {
        let text = self.file().string(index)?;
        require(mutf8::is_valid(text, false), "a string is not in modified UTF-8").map(|()| text)
    }

    pub fn verify(&self, hierarchy: &mut dyn Hierarchy) -> std::result::Result<(), VerifyError> {
        let dex = self.file();
        let class = dex.class(self.place.class).map_err(|error| VerifyError::Malformed(error.to_string()))?;
        dexel_bytecode::verify_dex_class(&dex, &class, hierarchy)
    }

    /// Replaces `out` with a method's code, whose operands are the outline's constants.
    pub fn decode(
        &self,
        method: usize,
        decoder: &mut DexDecoder,
        out: &mut CodeBuf,
    ) -> std::result::Result<(), CodeError> {
        decoder.decode(&self.file(), &self.methods[method], out)?;
        let damaged = |offset| CodeError { offset, message: "a reference is damaged" };
        for (insn, &offset) in out.insns.iter_mut().zip(&out.offsets) {
            if let Some(constant) = DexConstant::of(insn) {
                self.renumber(insn, constant).ok_or(damaged(offset))?;
            }
        }
        for handler in out.handlers.iter_mut().filter(|handler| handler.class != CATCH_ANY) {
            let class = self.constant(Operand::Plain(DexConstant::Type(handler.class)));
            handler.class = class.ok_or(damaged(out.offsets[handler.target as usize]))?;
        }
        Ok(())
    }

    fn constant(&self, operand: Operand) -> Option<u32> {
        self.operands.get(&operand).map(|&index| index.into())
    }

    fn renumber(&self, insn: &mut Insn, constant: DexConstant) -> Option<()> {
        insn.c = match insn.op {
            Op::ConstString => u32::from(self.pool_count) + self.strings.binary_search(&insn.c).ok()? as u32,
            Op::InvokeInterface => self.constant(Operand::InterfaceMethod(insn.c))?,
            Op::InvokeSuper => self.constant(Operand::SuperMethod(insn.c))?,
            Op::ConstClass if self.operands.contains_key(&Operand::PrimitiveClass(insn.c)) => {
                (insn.op, insn.ty) = (Op::GetStatic, Type::Ref);
                self.constant(Operand::PrimitiveClass(insn.c))?
            }
            _ => self.constant(Operand::Plain(constant))?,
        };
        Some(())
    }

    fn code(&self, method: usize) -> Option<CodeItem<'_>> {
        self.file().code(self.methods[method].code_offset?).ok()
    }

    /// In bytes.
    pub fn code_size(&self, method: usize) -> u32 {
        self.code(method).map_or(0, |code| 2 * code.units.len() as u32)
    }

    fn debug_info(&self, method: usize) -> Option<DebugItem> {
        self.file().debug_info(&self.code(method)?).ok()?
    }

    /// The source line of an offset in code units.
    pub fn line_at(&self, method: usize, offset: u32) -> Option<u32> {
        self.debug_info(method)?.events.iter().rev().find_map(|&(address, event)| match event {
            DebugEvent::Line(line) if address <= offset => Some(line),
            _ => None,
        })
    }

    pub fn variables(&self, method: usize) -> Variables<'_> {
        Variables { dex: self.file(), debug: self.debug_info(method).unwrap_or_default() }
    }
}

/// The names that a method's debug information gives.
pub struct Variables<'a> {
    dex: DexFile<'a>,
    debug: DebugItem,
}

impl<'a> Variables<'a> {
    /// The variable in a DEX register at an offset. `parameter` is the one that arrived there, not counting `this`.
    pub fn name(&self, register: u32, parameter: Option<usize>, offset: u32) -> Option<&'a [u8]> {
        let mut name = parameter.and_then(|position| *self.debug.parameter_names.get(position)?);
        let mut is_live = true;
        for &(_, event) in self.debug.events.iter().take_while(|(address, _)| *address <= offset) {
            match event {
                DebugEvent::StartLocal { register: it, name: new, .. } if it == register => {
                    (name, is_live) = (new, true)
                }
                DebugEvent::EndLocal(it) if it == register => is_live = false,
                DebugEvent::RestartLocal(it) if it == register => is_live = true,
                _ => {}
            }
        }
        self.dex.string(name.filter(|_| is_live)?).ok()
    }
}
