//! What can be wrong with a class file.

/// Which of Java's errors a [`FormatError`] stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FormatErrorKind {
    /// `ClassFormatError`
    Format,
    /// `UnsupportedClassVersionError`
    UnsupportedVersion,
    /// `NoClassDefFoundError`: the file describes a module.
    NotAClass,
}

/// A damaged class file. The message is worded as `java` words it.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{message}")]
pub struct FormatError {
    pub kind: FormatErrorKind,
    pub message: Box<str>,
}

impl FormatError {
    #[cold]
    pub(crate) fn new(message: impl Into<Box<str>>) -> FormatError {
        FormatError { kind: FormatErrorKind::Format, message: message.into() }
    }

    #[cold]
    pub(crate) fn truncated() -> FormatError {
        FormatError::new("Truncated class file")
    }
}
