//! Element types, shapes, host arrays and errors: what every other module shares.

pub mod arrays;
mod budget;
mod bytes;
mod element;
mod encode;
mod error;
mod file;
mod host_array;
pub(crate) mod native;
#[cfg(feature = "ndarray")]
mod ndarray;
mod print;
mod scalar;
mod shape;
mod sharding;
mod shards;
mod shared;
mod value_type;

#[cfg(feature = "compiler")]
pub(crate) use budget::bytes_in_variable;
pub(crate) use bytes::{ALIGNMENT, AlignedBytes, out_of_memory};
pub(crate) use element::ElementClass;
pub use element::ElementType;
pub use error::{Error, ErrorKind, Result, SourceLocation};
pub(crate) use error::{internal, invalid, unsupported};
pub(crate) use file::replace as replace_file;
pub(crate) use file::write_file;
pub use host_array::HostArray;
pub use native::Element;
pub use scalar::Scalar;
pub(crate) use scalar::decode_float;
pub use shape::Shape;
#[cfg(feature = "compiler")]
pub(crate) use sharding::Axis;
pub(crate) use sharding::Reduction;
pub use sharding::Sharding;
pub(crate) use shared::SharedBytes;
pub use value_type::ValueType;
