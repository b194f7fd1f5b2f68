//! The CPU platform: its memory, its threads, and the loading and running of its code.

mod allocator;
mod copy;
mod loader;
mod pool;
mod subnormals;

pub(super) use allocator::HostAllocator;
pub(super) use copy::{Shared, copy};
pub(super) use loader::{LoadedCode, SharedObject};
pub(super) use pool::{SCRATCH_HEADER, ThreadPool};
pub(super) use subnormals::with_mode;
