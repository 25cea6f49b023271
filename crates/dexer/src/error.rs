//! Errors and warnings, with the place that they are about.

use std::fmt;

/// Why dexing failed or, as a warning, what may go wrong on a device.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
struct Details {
    origin: Option<String>,
    class: Option<String>,
    method: Option<String>,
    message: String,
}

/// The result of anything that dexes.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Error {
        Error(Box::new(Details { origin: None, class: None, method: None, message: message.to_string() }))
    }

    /// This and the next two keep a place that is known already, as it is the more exact.
    pub(crate) fn in_origin(mut self, origin: impl fmt::Display) -> Error {
        self.0.origin.get_or_insert_with(|| origin.to_string());
        self
    }

    pub(crate) fn in_class(mut self, class: String) -> Error {
        self.0.class.get_or_insert(class);
        self
    }

    pub(crate) fn in_method(mut self, method: String) -> Error {
        self.0.method.get_or_insert(method);
        self
    }

    /// The file, and after a colon the entry if the file is an archive.
    pub fn origin(&self) -> Option<&str> {
        self.0.origin.as_deref()
    }

    /// Such as `java.lang.Object`.
    pub fn class(&self) -> Option<&str> {
        self.0.class.as_deref()
    }

    /// Its name and descriptor.
    pub fn method(&self) -> Option<&str> {
        self.0.method.as_deref()
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (label, place) in [("", self.origin()), ("class ", self.class()), ("method ", self.method())] {
            if let Some(place) = place {
                write!(f, "{label}{place}: ")?;
            }
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// All the values, or else the first error: the same one however the work was spread over threads.
pub(crate) fn first_error<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    results.into_iter().collect()
}
