//! Rewrites what the oldest supported device lacks, before SSA.

use crate::Result;
use crate::job::Job;
use crate::program::{Additions, ProgramClass};

/// One for each run, shared by its threads.
pub(crate) struct Desugarer {}

impl Desugarer {
    pub fn new(_job: &Job<'_>) -> Result<Desugarer> {
        Ok(Desugarer {})
    }

    /// Called once for each class file of the program, in any order, also when `Options::desugar` is off.
    pub fn rewrite(&self, _job: &Job<'_>, _class: &mut ProgramClass, _additions: &mut Additions) -> Result<()> {
        Ok(())
    }
}
