use crate::MAX_ENTRY_SIZE;

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong inside an archive. The caller knows the archive's path, and adds it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("not a valid zip file: {0}")]
    Zip(#[from] rawzip::Error),
    #[error("entry {name} is damaged: {cause}")]
    DamagedEntry { name: String, cause: String },
    #[error("entry {name} is {size} bytes long, over the limit of {MAX_ENTRY_SIZE}")]
    EntryTooLarge { name: String, size: u64 },
    #[error("entry {name} uses {feature}, which is not supported")]
    Unsupported { name: String, feature: String },
    #[error("line {line} of the manifest is not of the form `Name: value`")]
    Manifest { line: usize },
    #[error("not a valid module image: {0}")]
    ModuleImage(&'static str),
}

impl Error {
    pub(crate) fn damaged(name: impl ToString, cause: impl ToString) -> Error {
        Error::DamagedEntry { name: name.to_string(), cause: cause.to_string() }
    }
}
