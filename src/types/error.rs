//! The one error type.

use std::path::Path;
use std::{fmt, io};

/// The result of anything in hloom that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and, if a program is at fault, where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", .location.as_ref().map(|at| format!("{at}: ")).unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    message: String,
    location: Option<Box<SourceLocation>>,
}

/// The kinds of error, which are XLA's status codes with their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::FromRepr)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the status code of that name")]
pub enum ErrorKind {
    Cancelled = 1,
    Unknown,
    InvalidArgument,
    DeadlineExceeded,
    NotFound,
    AlreadyExists,
    PermissionDenied,
    ResourceExhausted,
    FailedPrecondition,
    Aborted,
    OutOfRange,
    Unimplemented,
    Internal,
    Unavailable,
    DataLoss,
    Unauthenticated,
}

/// A place in a program's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The file's name, as it was given.
    pub file: String,
    /// The line, counted from 1; or 0 for the file as a whole.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
}

impl Error {
    /// An error with no location.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None }
    }

    /// The kind of error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The message, without the location.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The place in the program that caused the error, if one did.
    pub fn location(&self) -> Option<&SourceLocation> {
        self.location.as_deref()
    }

    /// Gives the error a location, unless it has a more precise one already.
    pub(crate) fn at(mut self, location: Option<SourceLocation>) -> Self {
        self.location = self.location.or(location.map(Box::new));
        self
    }

    /// Places the error at a line of Rust, in place of any location that it has.
    #[cfg(feature = "compiler")]
    pub(crate) fn at_caller(self, caller: &std::panic::Location) -> Self {
        let (file, line, column) = (caller.file().into(), caller.line(), caller.column());
        Self { location: Some(Box::new(SourceLocation { file, line, column })), ..self }
    }

    /// Puts what was being done in front of the message.
    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// Puts the name of the file that was being read or written in front of the message.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.context(path.display())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            io::ErrorKind::StorageFull | io::ErrorKind::OutOfMemory => ErrorKind::ResourceExhausted,
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => ErrorKind::DataLoss,
            _ => ErrorKind::Unknown,
        };
        Self::new(kind, error.to_string())
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}:{}", self.file, self.column),
        }
    }
}

/// An error for input that is wrong.
macro_rules! invalid {
    ($($format:tt)*) => {
        $crate::types::Error::new($crate::types::ErrorKind::InvalidArgument, format!($($format)*))
    };
}

/// An error for input that is valid, but that hloom cannot handle.
macro_rules! unsupported {
    ($($format:tt)*) => {
        $crate::types::Error::new($crate::types::ErrorKind::Unimplemented, format!($($format)*))
    };
}

/// An error for a broken invariant.
macro_rules! internal {
    ($($format:tt)*) => {
        $crate::types::Error::new($crate::types::ErrorKind::Internal, format!($($format)*))
    };
}

pub(crate) use {internal, invalid, unsupported};
