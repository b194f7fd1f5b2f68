//! The integration tests. They share one binary, because each links all of MLIR.

mod passes;
mod support;
mod syntax;
