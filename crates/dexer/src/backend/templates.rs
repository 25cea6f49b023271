//! Most methods are a few instructions in a row, and differ from some other only in the items that they name. Such a
//! shape is compiled once, without a look at those items, and its code is then copied with new items and lines.

use crate::job::Job;
use crate::program::NO_LINE;
use dexel_bytecode::{CodeBuf, Op, Operand, PoolKind};
use dexel_dexfile::IndexKind;
use dexel_dexfile::model::{Code, MethodId, Reference};
use hashbrown::HashMap;
use smallvec::SmallVec;

/// Longer shapes are seldom seen twice.
const MAX_INSNS: usize = 12;

/// Keep one for each thread.
#[derive(Default)]
pub struct Templates {
    /// In the code, an id is a position in `operands`, and a line is the number of an instruction.
    known: HashMap<Box<[u32]>, Code>,
    /// Of the method last seen: all that its code depends on, and the items that it names.
    shape: Vec<u32>,
    operands: Vec<(IndexKind, u32)>,
}

impl Templates {
    /// Finds the method's shape, unless it is no simple one, or its code would be better for knowing its items.
    pub fn examine(&mut self, job: &Job<'_>, has_receiver: bool, body: &CodeBuf) -> Option<()> {
        if body.insns.len() > MAX_INSNS || !body.handlers.is_empty() {
            return None;
        }
        self.shape.clear();
        self.operands.clear();
        self.shape.extend([has_receiver.into(), body.parameters.len() as u32]);
        self.shape.extend(body.parameters.iter().map(|&ty| ty as u32));
        for insn in &body.insns {
            let is_straight = !insn.op.is_conditional() && !matches!(insn.op, Op::Goto | Op::Switch);
            if !is_straight
                || matches!(insn.op, Op::NewArray | Op::NewMultiArray | Op::NullCheck | Op::InvokePolymorphic)
            {
                return None;
            }
            let operand = match insn.pool_kind() {
                Some(kind) => self.operand(job, kind, insn.op, insn.c)?,
                None => insn.c,
            };
            self.shape.extend([insn.op as u32 | (insn.ty as u32) << 8, insn.a, insn.b, operand]);
            if insn.op.operands()[1] == Operand::Arguments {
                self.shape.extend_from_slice(&body.extra[insn.b as usize..][..=body.extra[insn.b as usize] as usize]);
            }
        }
        Some(())
    }

    fn operand(&mut self, job: &Job<'_>, kind: PoolKind, op: Op, id: u32) -> Option<u32> {
        let names = &job.names;
        let kind = match kind {
            PoolKind::String => IndexKind::String,
            PoolKind::Class if op == Op::New && id == names.string.0 || op == Op::CheckCast && id == names.object.0 => {
                return None;
            }
            PoolKind::Class => IndexKind::Type,
            PoolKind::Field if self.operands.contains(&(IndexKind::Field, id)) => return None,
            PoolKind::Field => IndexKind::Field,
            PoolKind::Method
                if [names.append, names.require_non_null].contains(&job.items.method(MethodId(id)).name) =>
            {
                return None;
            }
            PoolKind::Method => IndexKind::Method,
            _ => return None,
        };
        let position = self.operands.iter().position(|&known| known == (kind, id)).unwrap_or(self.operands.len());
        if position == self.operands.len() {
            self.operands.push((kind, id));
        }
        Some(position as u32)
    }

    /// The code of the method last examined, if its shape is known.
    pub fn instantiate(&self, body: &CodeBuf) -> Option<Code> {
        let template = self.known.get(&self.shape[..])?;
        let references = template
            .references
            .iter()
            .map(|&reference| Reference { id: self.operands[reference.id as usize].1, ..reference });
        let mut previous = NO_LINE;
        let lines = template.lines.iter().map(|&(address, insn)| (address, body.offsets[insn as usize]));
        let lines: SmallVec<[_; MAX_INSNS]> =
            lines.filter(|&(_, line)| line != NO_LINE && std::mem::replace(&mut previous, line) != line).collect();
        let (units, references, lines) = (template.units.clone(), references.collect(), lines[..].into());
        Some(Code { units, references, lines, tries: Box::default(), locals: None, ..*template })
    }

    /// Keeps the code of the method last examined.
    pub fn remember(&mut self, mut template: Code) {
        for Reference { kind, id, .. } in &mut template.references {
            *id = self
                .operands
                .iter()
                .position(|&known| known == (*kind, *id))
                .expect("its code names only its own items") as u32;
        }

        self.known.insert(self.shape[..].into(), template);
    }
}
