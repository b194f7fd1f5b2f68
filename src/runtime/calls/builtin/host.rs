//! A device's threads and memory, as the numerical routines ask for them.

use std::ops::{Deref, DerefMut};
use std::slice;

use hloom_numerics::{Block, Error, Host};

use crate::runtime::cpu::HostAllocator;
use crate::runtime::{Allocator, Device, Memory};
use crate::types::{self, internal, out_of_memory};

/// Runs numerical routines on the host's side of `device`.
pub(super) fn with_host(
    device: &Device,
    run: impl FnOnce(&dyn Host) -> hloom_numerics::Result,
) -> types::Result<()> {
    run(&DeviceHost(device)).map_err(|error| match error {
        Error::OutOfMemory(bytes) => out_of_memory(bytes),
        Error::Host(error) => error.downcast().map_or_else(|it| internal!("{it}"), |own| *own),
    })
}

struct DeviceHost<'a>(&'a Device);

impl Host for DeviceHost<'_> {
    fn parallel(&self, tasks: usize, task: &(dyn Fn() + Sync)) -> hloom_numerics::Result {
        let done = self
            .0
            .pool()
            .run(tasks, std::ptr::null_mut(), 0, &|chunk, _| chunk.for_each(|_| task()));
        done.map_err(|error| Error::Host(error.into()))
    }

    fn allocate(&self, bytes: usize) -> hloom_numerics::Result<Block> {
        let allocator: &dyn Allocator = match self.0.gpu() {
            None => self.0.own_allocator(),
            Some(_) => &HostAllocator,
        };
        let memory =
            Memory::allocate(allocator, bytes).map_err(|error| Error::Host(error.into()))?;
        Ok(Box::new(HostMemory(memory)))
    }
}

/// Invariant: the memory is the host's, and has no other owner.
struct HostMemory(Memory);

impl Deref for HostMemory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: a `Memory` holds initialised bytes, and by the invariant only `self` reaches them.
        unsafe { slice::from_raw_parts(self.0.as_ptr(), self.0.size()) }
    }
}

impl DerefMut for HostMemory {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`.
        unsafe { slice::from_raw_parts_mut(self.0.as_ptr(), self.0.size()) }
    }
}
