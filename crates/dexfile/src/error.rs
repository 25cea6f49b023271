//! Why a DEX file cannot be read or written.

/// A fault in a DEX file, or a limit of the format.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum Error {
    #[error("not a DEX file")]
    NotDex,
    #[error("DEX version {0:03} is not supported (035 to 040 are)")]
    Version(u32),
    #[error("the DEX file is cut short")]
    Truncated,
    #[error("the DEX file's checksum does not match its contents")]
    Checksum,
    #[error("{table} index {index} is out of range")]
    Index { table: &'static str, index: u32 },
    #[error("{0}")]
    Malformed(&'static str),
    #[error("DEX does not allow the name `{name}`{}", api.map(|api| format!(" below API level {api}")).unwrap_or_default())]
    Name { name: String, api: Option<u32> },
    #[error("{count} {what} do not fit in one DEX file, which holds at most {limit}")]
    Overflow { what: &'static str, count: usize, limit: usize },
}

pub type Result<T> = std::result::Result<T, Error>;
