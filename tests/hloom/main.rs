//! The integration tests. They share one binary, because each links all of MLIR.

mod backend;
mod builder;
mod check;
mod conformance;
mod eager;
mod emulator;
mod examples;
mod files;
mod findings;
mod gpu_kernels;
mod gpu_products;
mod hlo;
mod math;
mod passes;
mod random;
mod replicas;
mod rounding;
mod runtime;
mod soak;
mod sort;
mod sums;
mod support;
mod syntax;
mod unusual;
mod verify;
mod workspace;
