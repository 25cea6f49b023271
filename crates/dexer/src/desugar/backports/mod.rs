//! Library methods that old devices lack.

use super::Rewriter;
use super::emit::Editor;
use crate::job::Job;
use dexel_bytecode::Insn;

pub struct Backports {}

impl Backports {
    pub fn new(_job: &Job<'_>) -> Backports {
        Backports {}
    }
}

impl Rewriter<'_, '_> {
    pub(super) fn backport(&mut self, _editor: &mut Editor<'_>, _insn: Insn) -> bool {
        false
    }
}
