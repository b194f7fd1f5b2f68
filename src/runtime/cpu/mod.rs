//! The CPU platform: its memory, its threads, and the loading and running of its code.

mod allocator;
mod invocation;
mod loader;
mod pool;
mod subnormals;

pub(super) use allocator::HostAllocator;
pub(super) use invocation::{Invocation, copy};
pub(super) use loader::LoadedCode;
pub(super) use pool::{SCRATCH_HEADER, ThreadPool};
