//! `gpu-emu`: a GPU in software, on which mistakes that a real one might forgive are seen.
//!
//! Wherever a GPU's rules leave freedom, it takes the choice that is worst for a wrong program:
//! fresh memory is poisoned, queued work runs late, and each warp runs as far ahead as it can.

mod block;
mod counter;
mod kernel;
mod memory;
mod nccl;
mod services;
mod stream;
#[cfg(all(test, feature = "compiler"))]
mod tests;
mod worker;

use std::sync::Arc;

use self::kernel::Image;
use self::memory::{AddressSpace, Side};
use self::stream::Stream;
use super::collective::nccl::Nccl;
use super::cpu::ThreadPool;
use super::gpu::driver::{Driver, Kernel, Module, Queue};
use super::{Counts, Memory};
use crate::types::Result;

/// What fresh memory is filled with: a NaN in most float types, and -1 as an integer.
const POISON: u8 = 0xff;

/// What the streams of one device share.
struct Hardware {
    memory: Arc<AddressSpace>,
    processors: ThreadPool,
}

struct Emulator(Arc<Hardware>);

/// A new device, which runs up to `threads` blocks at once.
pub(super) fn open(threads: usize) -> Result<Box<dyn Driver>> {
    let hardware = Hardware { memory: Arc::default(), processors: ThreadPool::new(threads)? };
    Ok(Box::new(Emulator(Arc::new(hardware))))
}

impl Driver for Emulator {
    fn name(&self) -> String {
        "Emulated GPU".into()
    }

    fn target(&self) -> String {
        "gpu-emu".into()
    }

    fn allocate(&self, bytes: usize) -> Result<Memory> {
        self.0.memory.allocate(Side::Device, bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Memory> {
        self.0.memory.allocate(Side::Pinned, bytes)
    }

    fn load(&self, image: &[u8]) -> Result<Box<dyn Module>> {
        Ok(Box::new(Image::load(image)?))
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Stream::new(self.0.clone())?))
    }

    unsafe fn counts(&self, kernel: Kernel) -> Option<Counts> {
        // SAFETY: the handle points to a kernel of a module that is loaded.
        unsafe { &*(kernel.0 as *const kernel::Kernel) }.counts.get().copied()
    }

    fn nccl(&self, between_processes: bool) -> Result<Option<&'static Nccl>> {
        Ok((!between_processes).then_some(&nccl::STAND_IN))
    }
}
