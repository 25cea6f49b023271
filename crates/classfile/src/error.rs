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
    /// Adds the name that the class was asked for by, to an error from [`ClassFile::parse`](crate::ClassFile::parse).
    pub fn naming(self, class: &str) -> FormatError {
        let wants_name = self.message.ends_with(" in class file") || self.message.ends_with(" of class file");
        if wants_name { FormatError::new(format!("{} {class}", self.message)) } else { self }
    }

    #[cold]
    pub(crate) fn new(message: impl Into<Box<str>>) -> FormatError {
        FormatError { kind: FormatErrorKind::Format, message: message.into() }
    }

    #[cold]
    pub(crate) fn truncated() -> FormatError {
        FormatError::new("Truncated class file")
    }
}
