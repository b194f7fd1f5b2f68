//! How kernels are to run.

pub mod target;
