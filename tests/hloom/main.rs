//! The integration tests. They share one binary, because each links all of MLIR.

mod passes;
mod runtime;
mod support;
mod syntax;
