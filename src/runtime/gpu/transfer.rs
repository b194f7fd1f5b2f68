//! Copies between ordinary host memory and a device.
//!
//! They go in chunks through pinned memory, so that the host's copy of one chunk overlaps the
//! transfer of its neighbour.

use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use super::Gpu;
use super::driver::{Direction, Queue};
use crate::runtime::Event;
use crate::types::Result;

const CHUNK_BYTES: usize = 4 << 20;

impl Gpu {
    /// Queues a copy of `bytes`, and gives the event of its end.
    ///
    /// # Safety
    ///
    /// `to` must be memory of this device with room for them, which is the caller's to write.
    pub unsafe fn upload(&self, to: *mut u8, bytes: &[u8]) -> Result<Event> {
        let (mut earlier, mut latest) = (Event::completed(), Event::completed());
        for (index, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
            earlier.wait()?;
            let pinned = self.pin(chunk)?;
            let to = to.wrapping_add(index * CHUNK_BYTES);
            // SAFETY: the chunk is part of the caller's range, and `record` keeps its source.
            unsafe { self.compute.copy(Direction::ToDevice, to, pinned.as_ptr(), chunk.len()) }?;
            earlier = std::mem::replace(&mut latest, self.record(Some(pinned))?);
        }
        Ok(latest)
    }

    /// Reads memory that queued work may still be writing.
    ///
    /// # Safety
    ///
    /// `from` must be memory of this device with that many bytes.
    pub unsafe fn download(&self, to: &mut [u8], from: *const u8) -> Result<()> {
        self.waits.fetch_add(u64::from(!to.is_empty()), Relaxed);
        // SAFETY: as the caller says.
        unsafe { self.download_on(self.compute(), to, from) }
    }

    /// As [`Self::download`], without waiting for queued work.
    ///
    /// # Safety
    ///
    /// Also, no queued work may write the memory.
    pub unsafe fn download_finished(&self, to: &mut [u8], from: *const u8) -> Result<()> {
        // SAFETY: as the caller says.
        unsafe { self.download_on(&*self.downloads, to, from) }
    }

    /// Queues a copy within the device.
    ///
    /// # Safety
    ///
    /// The ranges must be distinct memory of this device, and `to` the caller's to write.
    pub unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: as the caller says; device memory is released in the stream's order.
        unsafe { self.compute.copy(Direction::OnDevice, to, from, bytes) }
    }

    /// A copy of `bytes` in pinned memory.
    pub(super) fn pin(&self, bytes: &[u8]) -> Result<super::Memory> {
        let pinned = self.allocate_pinned(bytes.len())?;
        // SAFETY: the new memory is the host's, has room, and is no one else's.
        unsafe { pinned.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(pinned)
    }

    unsafe fn download_on(&self, queue: &dyn Queue, to: &mut [u8], from: *const u8) -> Result<()> {
        // All pinned memory is taken first, so that no failure drops what a copy is writing.
        let (chunks, chunk_bytes) = (to.len().div_ceil(CHUNK_BYTES), to.len().min(CHUNK_BYTES));
        let (total, pinned) = (to.len(), self.allocate_pinned(chunks.min(2) * chunk_bytes)?);
        let half = |index: usize| pinned.as_ptr().wrapping_add(index % 2 * chunk_bytes);
        let fetch = |index: usize| {
            let start = index * CHUNK_BYTES;
            let (from, bytes) = (from.wrapping_add(start), chunk_bytes.min(total - start));
            // SAFETY: the chunk is part of the caller's range, and this half has been emptied.
            unsafe { queue.copy(Direction::ToHost, half(index), from, bytes) }?;
            queue.fence()
        };
        let mut next = None;
        for (index, chunk) in to.chunks_mut(CHUNK_BYTES).enumerate() {
            let arrived = next.take().map_or_else(|| fetch(index), Ok)?;
            let following = (index + 1 < chunks).then(|| fetch(index + 1)).transpose();
            arrived.wait()?;
            next = following?;
            // SAFETY: the copy into this half has ended.
            chunk.copy_from_slice(unsafe { slice::from_raw_parts(half(index), chunk.len()) });
        }
        Ok(())
    }
}
