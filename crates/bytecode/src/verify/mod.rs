//! Verification: the proof that code uses every value as its type allows.

mod class;
mod dex;
mod relations;
mod types;

pub use class::verify_class;
pub use dex::verify_dex_class;

/// A loaded class, as the runtime names it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ClassId(pub u32);

/// A class could not be loaded. The [`Hierarchy`] keeps the reason.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LoadFailed;

/// What the verifier asks about classes other than the one it verifies.
pub trait Hierarchy {
    /// The class that is being verified.
    fn current(&self) -> ClassId;

    /// Loads a class, never an array or the current class, through the current class's loader. `None` says that
    /// the class is missing: it has no instances, so a value of its type may be used as any class, as on Android.
    fn load(&mut self, name: &[u8]) -> Result<Option<ClassId>, LoadFailed>;

    fn name(&self, class: ClassId) -> &[u8];

    fn superclass(&self, class: ClassId) -> Option<ClassId>;

    fn is_interface(&self, class: ClassId) -> bool;

    /// Whether the field or method that `class` declares or inherits is protected, and declared in another run-time
    /// package than the current class's. A method's descriptor starts with a parenthesis.
    fn is_protected_elsewhere(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> bool;
}

#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum VerifyError {
    /// Java's `VerifyError`.
    #[error("{0}")]
    Rejected(String),
    /// Java's `ClassFormatError`: a table that only the verifier reads is damaged.
    #[error("{0}")]
    Malformed(String),
    #[error("a class that verification needs could not be loaded")]
    LoadFailed,
}

/// Why a method failed, before its location is added.
#[derive(Debug)]
enum Cause {
    Rejected { message: &'static str, reason: String },
    Malformed(&'static str),
    LoadFailed,
}

type Fault = Box<Cause>;
type Checked<T = ()> = Result<T, Fault>;

impl From<LoadFailed> for Fault {
    #[cold]
    fn from(_: LoadFailed) -> Fault {
        Box::new(Cause::LoadFailed)
    }
}

#[cold]
fn rejected(message: &'static str) -> Fault {
    rejected_because(message, String::new())
}

#[cold]
fn rejected_because(message: &'static str, reason: String) -> Fault {
    Box::new(Cause::Rejected { message, reason })
}

#[inline]
fn require(condition: bool, message: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(rejected(message)) }
}

impl Cause {
    /// `location` names the method and the instruction.
    fn at(self, location: String) -> VerifyError {
        match self {
            Cause::Rejected { message, reason } => {
                let reason = if reason.is_empty() { reason } else { format!("  Reason:\n    {reason}\n") };
                VerifyError::Rejected(format!("{message}\nException Details:\n  Location:\n    {location}\n{reason}"))
            }
            Cause::Malformed(message) => VerifyError::Malformed(format!("{message} in method {location}")),
            Cause::LoadFailed => VerifyError::LoadFailed,
        }
    }
}
