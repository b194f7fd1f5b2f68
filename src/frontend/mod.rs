//! The ways in: MLIR text and bytecode, portable artifacts, HLO text, and the builder.

pub mod attributes;
pub mod builder;
mod hlo;
mod mesh;
mod mhlo;
mod module;
mod parse;
mod scanner;
pub mod sharding;
mod text;
mod vhlo;

pub use mesh::LIST_GROUPS;
pub use module::Module;
pub use parse::{parse, to_mlir};
pub use vhlo::{STABLEHLO_VERSION, exported_platforms};
