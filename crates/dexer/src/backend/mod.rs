//! Compiles methods.

use crate::job::Job;
use crate::{Error, Result};
use dexel_bytecode::CodeBuf;
use dexel_dexfile::model::{Class, Code, MethodId};

#[derive(Default)]
pub(crate) struct Compiler {}

impl Compiler {
    pub fn enter_class(&mut self, _class: &Class<CodeBuf>) {}

    pub fn compile(&mut self, _job: &Job<'_>, _id: MethodId, _access: u32, _body: &mut CodeBuf) -> Result<Code> {
        Err(Error::new("the back end is not there yet"))
    }
}
