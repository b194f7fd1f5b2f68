//! MLIR as the rest of the compiler sees it. This is the only module that uses `mlir-sys`.

pub mod buffers;
mod checked;
pub mod checks;
mod context;
mod cursor;
mod dense;
mod diagnostics;
mod dialect;
mod dump;
mod entry;
mod glue;
pub mod grid;
mod handle;
mod llvm;
mod module;
mod opcode;
pub mod ops;
pub mod opt;
mod pass;
mod prelude;
mod signature;

pub use cursor::{Cursor, Mapping};
pub use dense::{Elements, pack_booleans};
pub use dialect::Quantization;
pub use entry::Entry;
pub use handle::{Attr, Block, Context, Location, Op, Type, Use, Value};
pub use llvm::{fix_llvm_option, link, translate};
pub use module::OwnedModule;
pub use opcode::Opcode;
pub use pass::{Pass, run_mlir_passes};
pub use prelude::Prelude;
