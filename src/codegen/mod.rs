//! The codegen.
pub mod emit;
