//! The ways to build and change IR that several passes share.

pub mod array;
pub mod edit;
pub mod functions;
pub mod llvm;
pub mod loops;
pub mod scatter_sum;
pub mod stacks;
pub mod sweep;
