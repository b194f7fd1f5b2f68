//! MLIR as the rest of the compiler sees it. This is the only module that uses `mlir-sys`.

pub mod buffers;
mod cursor;
mod handle;
pub mod ops;

pub use cursor::{Cursor, Mapping};
pub use handle::{Attr, Block, Context, Location, Op, Type, Use, Value};
