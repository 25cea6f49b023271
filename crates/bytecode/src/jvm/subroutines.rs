//! Inlines `jsr` and `ret`.
//!
//! Each `jsr` is followed by its own copy of the subroutine. An instruction that both a subroutine and its caller
//! can reach belongs to the caller, so a subroutine that is left by a jump or an exception joins its caller's code.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Form, Instruction, StackCode, mark_target, switch_targets};
use crate::{CodeError, Handler};

const MAX_NESTING: usize = 64;
/// Bounds the instructions copied or visited, times the handlers that each is compared with.
const MAX_WORK: usize = 1 << 26;
const MAX_INSTRUCTIONS: usize = 1 << 20;

/// One copy of a subroutine, or the method's main code.
struct Call {
    caller: Option<usize>,
    entry: u32,
    /// The original instructions that it can reach, sorted.
    reach: Rc<[u32]>,
    /// The index of the instruction after the copy.
    return_point: u32,
}

struct Inliner<'a> {
    original: &'a StackCode,
    reach_from: HashMap<u32, Rc<[u32]>>,
    calls: Vec<Call>,
    /// The new index of each call's copy of an original instruction.
    placed: HashMap<(usize, u32), u32>,
    out: Vec<Instruction>,
    /// For each new instruction, its call and the index of its original.
    origins: Vec<(usize, u32)>,
    work: usize,
}

pub(super) fn inline(code: &mut StackCode) -> Result<(), CodeError> {
    let mut inliner = Inliner {
        original: code,
        reach_from: HashMap::new(),
        calls: Vec::new(),
        placed: HashMap::new(),
        out: Vec::new(),
        origins: Vec::new(),
        work: 0,
    };
    inliner.copy(None, 0, 0)?;
    let handlers = inliner.handlers();
    let switches = inliner.link();
    let mut instructions = inliner.out;
    instructions.push(Instruction { marks: 0, ..code.instructions[code.instructions.len() - 1] });
    (code.instructions, code.handlers, code.switches) = (instructions, handlers, switches);
    Ok(())
}

impl Inliner<'_> {
    fn spend(&mut self, index: u32) -> Result<(), CodeError> {
        self.work += 1 + self.original.handlers.len();
        if self.work > MAX_WORK || self.out.len() > MAX_INSTRUCTIONS {
            return Err(self.too_complex(index));
        }
        Ok(())
    }

    fn too_complex(&self, index: u32) -> CodeError {
        let offset = self.original.instructions[index as usize].offset.into();
        CodeError { offset, message: "Subroutines are too large or too deeply nested" }
    }

    /// What can be reached from `entry` without entering a subroutine.
    fn reach(&mut self, entry: u32) -> Result<Rc<[u32]>, CodeError> {
        if let Some(known) = self.reach_from.get(&entry) {
            return Ok(known.clone());
        }
        let code = self.original;
        let (mut seen, mut pending, mut reach) = (vec![false; code.instructions.len()], vec![entry], Vec::new());
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut seen[index as usize], true) {
                continue;
            }
            self.spend(index)?;
            reach.push(index);
            let instruction = &code.instructions[index as usize];
            let handlers = code.handlers.iter().filter(|handler| (handler.start..handler.end).contains(&index));
            pending.extend(handlers.map(|handler| handler.target).filter(|&target| !seen[target as usize]));
            pending.extend(code.targets(instruction));
            pending.extend(instruction.form.falls_through().then_some(index + 1));
        }
        reach.sort_unstable();
        Ok(self.reach_from.entry(entry).or_insert(reach.into()).clone())
    }

    fn chain(&self, call: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(call), |&call| self.calls[call].caller)
    }

    /// The outermost of `call` and its callers that reaches an original instruction.
    fn owner(&self, call: usize, index: u32) -> usize {
        self.chain(call).filter(|&call| self.calls[call].reach.binary_search(&index).is_ok()).last().unwrap_or(call)
    }

    fn resolve(&self, call: usize, index: u32) -> u32 {
        self.placed[&(self.owner(call, index), index)]
    }

    fn push(&mut self, call: usize, index: u32, instruction: Instruction) {
        self.out.push(Instruction { marks: 0, ..instruction });
        self.origins.push((call, index));
    }

    /// Adds a jump to `target`, as part of the original instruction `index`.
    fn push_goto(&mut self, call: usize, index: u32, target: u32) {
        let original = self.original.instructions[index as usize];
        self.push(call, index, Instruction { form: Form::Goto, operand: target, ..original });
    }

    /// Appends a copy of the code at `entry`. Its targets stay original indexes until [`Inliner::link`].
    fn copy(&mut self, caller: Option<usize>, entry: u32, depth: usize) -> Result<(), CodeError> {
        if depth > MAX_NESTING {
            return Err(self.too_complex(entry));
        }
        let (call, reach) = (self.calls.len(), self.reach(entry)?);
        self.calls.push(Call { caller, entry, reach: reach.clone(), return_point: 0 });
        let mut owned = Vec::new();
        for &index in &*reach {
            self.spend(index)?;
            owned.extend((self.owner(call, index) == call).then_some(index));
        }
        if owned.first() != Some(&entry) {
            self.push_goto(call, entry, entry);
        }
        for (position, &index) in owned.iter().enumerate() {
            let (instruction, new_index) = (self.original.instructions[index as usize], self.out.len());
            self.placed.insert((call, index), new_index as u32);
            self.push(call, index, instruction);
            if instruction.form == Form::Jsr {
                self.copy(Some(call), instruction.operand, depth + 1)?;
                self.out[new_index].operand = self.out.len() as u32;
            }
            if instruction.form.falls_through() && owned.get(position + 1) != Some(&(index + 1)) {
                self.push_goto(call, index, index + 1);
            }
        }
        self.calls[call].return_point = self.out.len() as u32;
        Ok(())
    }

    /// The call that a `ret` ends. It may end several at once, by using an outer subroutine's address.
    fn returning_call(&self, call: usize, slot: u32) -> &Call {
        let stores_address = |&call: &usize| {
            let first = self.original.instructions[self.calls[call].entry as usize];
            call != 0 && matches!(first.form, Form::Store(_)) && first.operand == slot
        };
        &self.calls[self.chain(call).find(stores_address).unwrap_or(call)]
    }

    /// Points every jump at the right copy. Gives the new switch tables.
    fn link(&mut self) -> Vec<u32> {
        let mut switches = Vec::new();
        for source in 0..self.out.len() {
            let (Instruction { form, operand, .. }, (call, _)) = (self.out[source], self.origins[source]);
            let target = match form {
                Form::Switch => {
                    let (keys, targets) = self.original.switch(operand);
                    self.out[source].operand = switches.len() as u32;
                    switches.push(keys.len() as u32);
                    switches.extend(keys.iter().chain(targets));
                    for target in switch_targets(&mut switches, self.out[source].operand) {
                        *target = self.resolve(call, *target);
                        mark_target(&mut self.out, source as u32, *target);
                    }
                    continue;
                }
                Form::Ret if call == 0 => {
                    self.out[source].form = Form::StrayRet;
                    continue;
                }
                Form::Ret => {
                    self.out[source].second = operand as u16;
                    self.returning_call(call, operand).return_point
                }
                _ if form.branches() => self.resolve(call, operand),
                _ => continue,
            };
            self.out[source].operand = target;
            mark_target(&mut self.out, source as u32, target);
        }
        switches
    }

    fn handlers(&self) -> Vec<Handler> {
        let mut handlers = Vec::new();
        for original in &self.original.handlers {
            let covering_call =
                |&(call, index): &(usize, u32)| (original.start..original.end).contains(&index).then_some(call);
            let mut start = 0;
            for run in self.origins.chunk_by(|a, b| covering_call(a) == covering_call(b)) {
                let end = start + run.len() as u32;
                if let Some(call) = covering_call(&run[0]) {
                    let target = self.resolve(call, original.target);
                    handlers.push(Handler { start, end, target, class: original.class });
                }
                start = end;
            }
        }
        handlers
    }
}
