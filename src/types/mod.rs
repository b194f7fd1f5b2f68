//! Element types, shapes, host arrays and errors: what every other module shares.

mod element;
mod error;
mod shape;

pub(crate) use element::ElementClass;
pub use element::ElementType;
pub use error::{Error, ErrorKind, Result, SourceLocation};
pub(crate) use error::{internal, invalid, unsupported};
pub use shape::Shape;
