//! Verification by type checking: one pass, against the frames of the `StackMapTable`.

use dexel_classfile::attribute::name;
use dexel_classfile::stack_map::{Locals, StackMapFrame, VerificationType, VerificationTypes};
use dexel_classfile::{CodeAttribute, Entry, Reader};

use super::Verifier;
use super::frame::{Run, SavedFrame, declare};
use crate::jvm::{Form, mark};
use crate::verify::types::{Kind, Ty};
use crate::verify::{Cause, Checked, rejected, rejected_because, require};

#[inline]
fn well_formed(condition: bool, message: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(Box::new(Cause::Malformed(message))) }
}

impl<'a> Verifier<'a> {
    pub(super) fn check_against_stack_map(&mut self, code: &CodeAttribute<'a>) -> Checked {
        require(!self.code.has_subroutines(), "Bad instruction")?;
        for attribute in code.attributes {
            match attribute.name(self.pool) {
                name::STACK_MAP_TABLE if !attribute.data.is_empty() => self.read_frames(attribute.data)?,
                name::LOCAL_VARIABLE_TABLE => {
                    for variable in attribute.local_variables() {
                        let edges = [0, variable.length].map(|length| u32::from(variable.start) + u32::from(length));
                        let is_legal = edges.iter().all(|&edge| self.code.index_at(edge).is_some());
                        well_formed(is_legal, "Illegal local variable table range")?;
                    }
                }
                _ => {}
            }
        }
        let frame_position = |verifier: &Self, index: usize| verifier.saved.frames.get(index).map(|frame| frame.at);
        let (mut next_frame, mut next_frame_at, mut falls_in) = (0, frame_position(self, 0), true);
        for at in 0..self.code.instructions.len() - 1 {
            let instruction = self.code.instructions[at];
            self.at = at as u32;
            if next_frame_at == Some(self.at) {
                if falls_in {
                    self.match_declared(self.at, None)?;
                }
                self.restore(self.saved.frames[next_frame]);
                next_frame += 1;
                next_frame_at = frame_position(self, next_frame);
            } else {
                require(falls_in, "Expecting a stack map frame")?;
            }
            if instruction.marks & mark::RANGE_EDGE != 0 {
                self.find_active_handlers()?;
            }
            falls_in = self.execute(instruction)?;
        }
        require(!falls_in, "Control flow falls through code end")
    }

    pub(super) fn match_declared(&mut self, target: u32, exception: Option<Ty>) -> Checked {
        let (missing, mismatch) = match exception {
            Some(_) => (
                "Expecting a stackmap frame at exception handler",
                "Stack map does not match the one at exception handler",
            ),
            None => ("Expecting a stackmap frame at branch target", "Inconsistent stackmap frames at branch target"),
        };
        let declared = self.saved.frames[self.saved.index_at(target).ok_or_else(|| rejected(missing))?];
        let stack = if exception.is_some() { exception.as_slice() } else { &self.frame.stack };
        let declared_stack = &self.saved.types[declared.stack.range()];
        if stack.len() != declared_stack.len() {
            return Err(rejected_because(mismatch, "Current frame's stack size doesn't match stackmap.".into()));
        }
        for (slot, &wanted) in self.saved.types[declared.locals.range()].iter().enumerate() {
            let found = self.frame.local(slot);
            if (found != wanted) & (wanted != Ty::TOP) {
                self.relations.expect(found, wanted, mismatch)?;
            }
        }
        for (&found, &wanted) in stack.iter().zip(declared_stack) {
            if wanted != Ty::TOP || found.is_wide() {
                self.relations.expect(found, wanted, mismatch)?;
            }
        }
        if self.frame.is_this_uninitialized && !declared.is_this_uninitialized {
            let reason = "Current frame's flags are not assignable to stack map frame's.";
            return Err(rejected_because(mismatch, reason.into()));
        }
        Ok(())
    }

    fn read_frames(&mut self, table: &[u8]) -> Checked {
        let mut reader = Reader::new(table);
        let (mut locals, mut next_offset) = (self.saved.store(&self.frame.locals), 0);
        let mut is_this_uninitialized = self.frame.is_this_uninitialized;
        for _ in 0..reader.u16() {
            let frame = StackMapFrame::read(&mut reader);
            well_formed(!reader.is_overrun(), "StackMapTable format error: access beyond the end of attribute")?;
            if !matches!(frame.locals, Locals::Same) {
                locals = self.change_locals(locals, frame.locals)?;
                is_this_uninitialized = self.saved.types[locals.range()].contains(&Ty::UNINITIALIZED_THIS);
            }
            let (start, mut slots) = (self.saved.types.len(), 0);
            for declared in frame.stack {
                let ty = self.declared_type(declared)?;
                slots += ty.slots();
                self.saved.types.push(ty);
            }
            let fits = slots <= self.frame.max_stack && locals.length as usize <= self.frame.max_locals;
            well_formed(fits, "StackMapTable format error: bad type array size")?;
            let stack = self.saved.run_from(start);
            let is_this_uninitialized =
                is_this_uninitialized || self.saved.types[start..].contains(&Ty::UNINITIALIZED_THIS);
            let (offset, count) = (next_offset + u32::from(frame.offset_delta), self.code.instructions.len());
            let at = self.code.index_at(offset).filter(|&at| at as usize + 1 < count);
            let at = at.ok_or_else(|| rejected("StackMapTable error: bad offset"))?;
            self.saved.add(SavedFrame { at, locals, stack, is_this_uninitialized, is_pending: false }, count)?;
            next_offset = offset + 1;
        }
        well_formed(reader.is_at_end(), "StackMapTable format error: wrong attribute size")
    }

    fn change_locals(&mut self, mut locals: Run, change: Locals<'_>) -> Checked<Run> {
        match change {
            Locals::Same => Ok(locals),
            Locals::Chop(count) => {
                for _ in 0..count {
                    let kept = &self.saved.types[locals.range()];
                    well_formed(!kept.is_empty(), "StackMapTable format error: bad chop")?;
                    locals.length -= if matches!(kept, [.., last, _] if last.is_wide()) { 2 } else { 1 };
                }
                Ok(locals)
            }
            Locals::Append(added) => self.append_locals(locals, added),
            Locals::Full(all) => self.append_locals(Run::default(), all),
            Locals::Invalid => Err(Box::new(Cause::Malformed("StackMapTable format error: reserved frame type"))),
        }
    }

    fn append_locals(&mut self, kept: Run, added: VerificationTypes<'_>) -> Checked<Run> {
        let start = self.saved.types.len();
        self.saved.types.extend_from_within(kept.range());
        for declared in added {
            let ty = self.declared_type(declared)?;
            declare(&mut self.saved.types, ty);
        }
        Ok(self.saved.run_from(start))
    }

    #[inline]
    fn declared_type(&mut self, declared: VerificationType) -> Checked<Ty> {
        let malformed = |message| Box::new(Cause::Malformed(message));
        Ok(match declared {
            VerificationType::Top => Ty::TOP,
            VerificationType::Int => Ty::INT,
            VerificationType::Float => Ty::FLOAT,
            VerificationType::Double => Ty::DOUBLE,
            VerificationType::Long => Ty::LONG,
            VerificationType::Null => Ty::NULL,
            VerificationType::UninitializedThis => Ty::UNINITIALIZED_THIS,
            VerificationType::Object(class) => {
                self.class_type(class.into()).map_err(|_| malformed("StackMapTable format error: bad class index"))?
            }
            VerificationType::Uninitialized(offset) => match self.code.index_at(offset.into()) {
                Some(at) if self.code.instructions[at as usize].form == Form::New => Ty::new(Kind::Uninitialized, at),
                _ => return Err(malformed("StackMapTable format error: bad offset for Uninitialized")),
            },
            VerificationType::Invalid => return Err(malformed("StackMapTable format error: bad verification type")),
        })
    }
}
