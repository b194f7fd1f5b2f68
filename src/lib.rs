//! A compiler and runtime for StableHLO.

#![allow(dead_code, unused_imports, unused_macros)]

mod artifact;
#[cfg(feature = "compiler")]
mod backend;
mod client;
#[cfg(feature = "compiler")]
mod codegen;
#[cfg(feature = "compiler")]
mod frontend;
#[cfg(feature = "compiler")]
mod ir;
#[cfg(feature = "compiler")]
mod passes;
mod runtime;
mod types;

pub use types::{ElementType, Error, ErrorKind, Result, Shape, SourceLocation};
