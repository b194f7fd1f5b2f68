//! Buffers made of host memory that belongs to someone else.

use std::ptr::NonNull;
use std::sync::Arc;

use crate::runtime::{Buffer, Device, Memory, Platform};
use crate::types::arrays::StoredArray;
use crate::types::{ALIGNMENT, ElementType, HostArray, Result, Shape, unsupported};

impl Device {
    /// A buffer of the row-major array at `start`, which is only ever read: an execution to which
    /// it is donated works on a copy. `owner` is dropped when the memory is no longer used.
    ///
    /// The CPU uses the memory where it is, if it is aligned for its elements and those fill whole
    /// bytes. Otherwise the array is copied at once.
    ///
    /// # Safety
    ///
    /// `start` must point to `shape.bytes()` initialised bytes on the host, which stay valid and
    /// unchanged until `owner` is dropped.
    pub unsafe fn view(
        &self,
        shape: Shape,
        start: NonNull<u8>,
        owner: impl Send + Sync + 'static,
    ) -> Result<Buffer> {
        shape.check()?;
        let (element, size) = (shape.element(), shape.bytes());
        let is_aligned = start.addr().get().is_multiple_of(element.bytes());
        if self.platform() != Platform::Cpu || !is_aligned || element.bits() < 8 {
            // SAFETY: the caller vouches for the bytes.
            let bytes = unsafe { std::slice::from_raw_parts(start.as_ptr(), size) };
            return self.upload_bytes(shape, bytes);
        }
        // SAFETY: as the caller says.
        unsafe { self.view_own(shape, start, owner) }
    }

    /// As [`Self::view`], for memory of this device, whatever that is.
    ///
    /// # Safety
    ///
    /// As there.
    pub(super) unsafe fn view_own(
        &self,
        shape: Shape,
        start: NonNull<u8>,
        owner: impl Send + Sync + 'static,
    ) -> Result<Buffer> {
        let size = shape.bytes();
        // A GPU's kernels reach narrow elements through whole words, and load several at once.
        let alignment = if self.gpu().is_some() { ALIGNMENT } else { shape.element().bytes() };
        if !start.addr().get().is_multiple_of(alignment) {
            return Err(unsupported!("{shape} is not aligned to {alignment} bytes; copy it first"));
        }
        // SAFETY: the caller vouches for the bytes, and others may read what is never written.
        let memory = unsafe { Memory::from_raw(start, size, owner) }.read_only();
        Ok(Buffer::new(self.clone(), Arc::new(shape), memory))
    }
}

impl StoredArray {
    /// A buffer of the array, if it [holds](Self::holds) elements of this type. On the CPU, an
    /// array of a `.safetensors` file stays where it is mapped.
    pub fn upload(self, device: &Device, element: ElementType) -> Result<Buffer> {
        let (shape, bytes) = self.into_parts(element)?;
        if !bytes.is_mapped() {
            return device.upload(&HostArray::from_owned(shape, bytes.into_owned()?)?);
        }
        // SAFETY: the bytes fill the shape, and their owner keeps them mapped and never writes.
        unsafe { device.view(shape, NonNull::from(&*bytes).cast(), bytes) }
    }
}
