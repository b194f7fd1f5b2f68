//! The host's side of a GPU, which all GPU platforms share.
//!
//! Invariant: whatever writes a device's memory is queued on its one compute stream. So memory can
//! be used again as soon as its last use has been *queued*, and work needs no events between.

mod batch;
mod code;
pub(super) mod driver;
mod replay;
mod session;
mod staging;
mod transfer;
pub(super) mod vendor;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(super) use code::LoadedKernels;
pub(super) use session::Session;
pub(super) use staging::Staging;

use super::execute::worker::Worker;
use super::memory::cache::CachingAllocator;
use super::{Allocator, Event, Memory, Platform};
use crate::types::Result;
use driver::{Driver, Queue};

/// An open device.
pub(crate) struct Gpu {
    /// Waits for fences and calls their listeners. A driver's own host functions would stall the
    /// stream, and may not call the driver.
    watcher: Worker,
    driver: Arc<dyn Driver>,
    compute: Arc<dyn Queue>,
    /// Reads finished buffers, so that they do not wait for later work.
    downloads: Box<dyn Queue>,
    memory: Arc<CachingAllocator>,
    pinned: Arc<CachingAllocator>,
    constants: code::Uploads,
    /// How often the host has waited for all the work that was queued.
    waits: Arc<AtomicU64>,
}

impl Gpu {
    /// Puts a cache in front of `source`, or of the driver's memory.
    pub fn new(
        driver: Box<dyn Driver>,
        platform: Platform,
        source: Option<Arc<dyn Allocator>>,
    ) -> Result<Self> {
        let driver: Arc<dyn Driver> = driver.into();
        let compute: Arc<dyn Queue> = driver.queue()?.into();
        let source = source.unwrap_or_else(|| Arc::new(DeviceMemory(driver.clone())));
        let waits = Arc::<AtomicU64>::default();
        let ordered = Ordered { source, compute: compute.clone(), waits: waits.clone() };
        Ok(Self {
            watcher: Worker::start("hloom-watcher")?,
            downloads: driver.queue()?,
            memory: CachingAllocator::new(Arc::new(ordered), platform),
            pinned: CachingAllocator::new(Arc::new(PinnedMemory(driver.clone())), Platform::Cpu),
            constants: code::Uploads::default(),
            driver,
            compute,
            waits,
        })
    }

    pub fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    pub fn compute(&self) -> &dyn Queue {
        &*self.compute
    }

    pub(super) fn allocator(&self) -> &Arc<CachingAllocator> {
        &self.memory
    }

    pub fn release_pinned_memory(&self) {
        self.pinned.trim(0);
    }

    /// Waits for the work queued so far.
    pub fn synchronize(&self) -> Result<()> {
        self.waits.fetch_add(1, Relaxed);
        self.compute.fence()?.wait()
    }

    pub fn waits(&self) -> u64 {
        self.waits.load(Relaxed)
    }

    /// Calls `listener` when the work queued so far has ended, and after earlier listeners.
    pub fn when_done(&self, listener: impl FnOnce(Result<()>) + Send + 'static) {
        let fence = self.compute.fence();
        self.watcher.run(move || listener(fence.and_then(|fence| fence.wait())));
    }

    /// Waits until the listeners so far have been called.
    pub fn settle(&self) {
        self.watcher.settle();
    }

    /// The event of the work queued so far, until which `pinned` is kept.
    pub fn record(&self, pinned: Option<Memory>) -> Result<Event> {
        let fence: Arc<dyn driver::Fence> = self.compute.fence()?.into();
        let event = Event::at_fence(fence.clone());
        let done = event.clone();
        self.watcher.run(move || {
            let outcome = fence.wait();
            drop(pinned);
            done.complete(outcome);
        });
        Ok(event)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Memory> {
        Memory::allocate(&*self.pinned, bytes).map_err(|error| error.context("pinned host memory"))
    }
}

struct DeviceMemory(Arc<dyn Driver>);

impl Allocator for DeviceMemory {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        self.0.allocate(bytes)
    }
}

struct PinnedMemory(Arc<dyn Driver>);

impl Allocator for PinnedMemory {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        self.0.allocate_pinned(bytes)
    }
}

/// Gives blocks that go back to their source only when queued work no longer uses them.
struct Ordered {
    source: Arc<dyn Allocator>,
    compute: Arc<dyn Queue>,
    waits: Arc<AtomicU64>,
}

impl Allocator for Ordered {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        Ok(Memory::allocate(&*self.source, bytes)?
            .between(Drain(self.compute.clone(), self.waits.clone()), ()))
    }
}

/// Waits for a stream when it is dropped, and so protects the fields that follow it.
struct Drain(Arc<dyn Queue>, Arc<AtomicU64>);

impl Drop for Drain {
    fn drop(&mut self) {
        self.1.fetch_add(1, Relaxed);
        // After a fault nothing runs any more, which is as good.
        let _ = self.0.fence().and_then(|fence| fence.wait());
    }
}
