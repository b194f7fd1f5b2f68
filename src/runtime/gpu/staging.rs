//! Host copies of a custom call's buffers, for a handler that asks for slices on a GPU.
//!
//! Only what it asks for is copied, so a handler that works on the stream pays nothing.

use std::cell::RefCell;

use super::Gpu;
use super::driver::Direction;
use crate::runtime::Memory;
use crate::types::Result;

pub(crate) struct Staging<'a> {
    gpu: &'a Gpu,
    copies: RefCell<Vec<HostCopy>>,
}

struct HostCopy {
    device: *mut u8,
    bytes: usize,
    pinned: Memory,
    is_result: bool,
}

impl<'a> Staging<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, copies: RefCell::default() }
    }

    pub fn gpu(&self) -> &'a Gpu {
        self.gpu
    }

    /// Host memory with the contents of an operand, which lasts as long as `self`.
    ///
    /// # Safety
    ///
    /// `device` must point to that many bytes on the device.
    pub unsafe fn operand(&self, device: *mut u8, bytes: usize) -> Result<*mut u8> {
        let is_it = |copy: &&HostCopy| (copy.device, copy.bytes) == (device, bytes);
        if let Some(copy) = self.copies.borrow().iter().find(is_it) {
            return Ok(copy.pinned.as_ptr());
        }
        // SAFETY: as the caller says.
        Ok(self.keep(HostCopy { is_result: false, ..unsafe { self.stage(device, bytes, true) }? }))
    }

    /// Host memory that [`Self::finish`] copies to a result. If `filled`, it starts with the
    /// result's present contents.
    ///
    /// # Safety
    ///
    /// As for [`Self::operand`], and the bytes must be the handler's to write.
    pub unsafe fn result(&self, device: *mut u8, bytes: usize, filled: bool) -> Result<*mut u8> {
        // SAFETY: as the caller says.
        Ok(self.keep(unsafe { self.stage(device, bytes, filled) }?))
    }

    /// Queues the copies of the results to the device.
    pub fn finish(self) -> Result<()> {
        let mut results = self.copies.into_inner();
        results.retain(|copy| copy.is_result && copy.bytes > 0);
        let queued = results.iter().try_for_each(|HostCopy { device, bytes, pinned, .. }| {
            // SAFETY: the result is the handler's, and its source is kept below.
            unsafe {
                self.gpu.compute().copy(Direction::ToDevice, *device, pinned.as_ptr(), *bytes)
            }
        });
        if !results.is_empty() {
            let pinned: Vec<_> = results.into_iter().map(|copy| copy.pinned).collect();
            self.gpu.when_done(|_| drop(pinned));
        }
        queued
    }

    unsafe fn stage(&self, device: *mut u8, bytes: usize, filled: bool) -> Result<HostCopy> {
        let pinned = self.gpu.allocate_pinned(bytes)?;
        if filled && bytes > 0 {
            // SAFETY: the caller vouches for the source, and the copy ends before this returns.
            unsafe { self.gpu.compute().copy(Direction::ToHost, pinned.as_ptr(), device, bytes) }?;
            self.gpu.synchronize()?;
        }
        Ok(HostCopy { device, bytes, pinned, is_result: true })
    }

    fn keep(&self, copy: HostCopy) -> *mut u8 {
        let host = copy.pinned.as_ptr();
        self.copies.borrow_mut().push(copy);
        host
    }
}
