//! The codegen.
pub mod emit;
pub mod target;
