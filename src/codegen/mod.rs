//! The codegen.
pub mod element;
pub mod emit;
mod math;
pub mod target;
