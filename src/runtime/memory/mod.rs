//! Device memory, and the interface of the allocators that give it.

pub mod buffer;
pub mod cache;
mod dlpack;
mod view;

use std::fmt;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use self::cache::CachingAllocator;
use super::Platform;
use super::sync::catching;
use crate::types::{ALIGNMENT, Result, invalid};

/// A source of device memory for results and temporaries.
///
/// One that counts, limits or logs needs no `unsafe`: it forwards to [`Device::allocator`], and
/// learns of each release through [`Memory::with_guard`]. Memory that it has from a device of another
/// platform is refused.
///
/// [`Device::allocator`]: super::Device::allocator
pub trait Allocator: Send + Sync {
    /// At least `bytes` bytes, at an address that is a multiple of 64.
    fn allocate(&self, bytes: usize) -> Result<Memory>;
}

/// A block of device memory, which is released when it is dropped.
pub struct Memory {
    /// `None` only while it is dropped. Buffers share a block; a user never holds a shared one.
    block: Option<Arc<Block>>,
    start: NonNull<u8>,
    size: usize,
}

/// What keeps memory alive.
struct Block {
    _owner: Box<dyn Send + Sync>,
    /// The cache that takes the block back.
    home: Weak<CachingAllocator>,
    read_only: bool,
    /// Known for the memory of a device's allocator, which safe code can pass on to any other.
    platform: Option<Platform>,
}

// SAFETY: the pointer is only an address, which the block keeps valid on any thread.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Memory {
    /// Memory from elsewhere. `owner` is dropped when the memory is no longer used.
    ///
    /// # Safety
    ///
    /// `start` must point to `size` initialised bytes on the device that will use them. They must
    /// stay valid, and nothing else may use them, until `owner` is dropped.
    pub unsafe fn from_raw(
        start: NonNull<u8>,
        size: usize,
        owner: impl Send + Sync + 'static,
    ) -> Self {
        let block =
            Block { _owner: Box::new(owner), home: Weak::new(), read_only: false, platform: None };
        Self { block: Some(Arc::new(block)), start, size }
    }

    /// The same memory, holding `guard` until it is released.
    pub fn with_guard(self, guard: impl Send + Sync + 'static) -> Self {
        self.between((), guard)
    }

    /// The same memory, which is released after `before` is dropped and before `after` is.
    pub(crate) fn between(
        self,
        before: impl Send + Sync + 'static,
        after: impl Send + Sync + 'static,
    ) -> Self {
        let platform = self.platform();
        // SAFETY: the new owner holds `self`, which keeps the bytes valid and to itself.
        let mut memory = unsafe { Self::from_raw(self.start, self.size, (before, self, after)) };
        memory.set_platform(platform);
        memory
    }

    /// The address of the first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The number of bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Asks an allocator, which may be a user's, and checks what it gives.
    pub(crate) fn allocate(allocator: &dyn Allocator, bytes: usize) -> Result<Self> {
        let memory = catching(|| allocator.allocate(bytes))?;
        if memory.size < bytes || !memory.as_ptr().addr().is_multiple_of(ALIGNMENT) {
            return Err(invalid!(
                "the allocator was asked for {bytes} bytes aligned to {ALIGNMENT}, and gave {memory:?}"
            ));
        }
        Ok(memory)
    }

    /// Refuses memory that is known to be another platform's.
    pub(crate) fn admit(self, platform: Platform) -> Result<Self> {
        match self.platform() {
            Some(own) if own != platform => {
                Err(invalid!("the allocator gave memory of {own}, which {platform} cannot use"))
            }
            _ => Ok(self),
        }
    }

    /// Another owner of the same bytes.
    pub(crate) fn share(&self) -> Self {
        Self { block: self.block.clone(), ..*self }
    }

    /// New memory, marked as having an owner elsewhere for good.
    pub(crate) fn read_only(mut self) -> Self {
        if let Some(block) = self.unshared_block() {
            block.read_only = true;
        }
        self
    }

    /// Whether there is no other owner.
    pub(crate) fn is_unique(&mut self) -> bool {
        self.unshared_block().is_some_and(|block| !block.read_only)
    }

    /// Sets the cache, if any, to which the memory goes when its only owner drops it.
    pub(crate) fn set_home(&mut self, home: Weak<CachingAllocator>) {
        if let Some(block) = self.unshared_block() {
            block.home = home;
        }
    }

    pub(crate) fn set_platform(&mut self, platform: Option<Platform>) {
        if let Some(block) = self.unshared_block() {
            block.platform = platform;
        }
    }

    fn platform(&self) -> Option<Platform> {
        self.block.as_ref()?.platform
    }

    fn unshared_block(&mut self) -> Option<&mut Block> {
        self.block.as_mut().and_then(Arc::get_mut)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // The block goes back with its reference count, so that using it again allocates nothing.
        // If the last two owners drop it at the same moment, it is freed instead.
        if let Some(cache) = self.unshared_block().and_then(|block| block.home.upgrade()) {
            cache.keep(Self { block: self.block.take(), ..*self });
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:p}", self.size, self.start)
    }
}
