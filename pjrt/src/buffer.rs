//! Buffers as the caller holds them: an array that it may delete or donate, and still ask about.

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hloom::{Platform, Result, Shape};

use crate::abi::Span;
use crate::device::Device;
use crate::dispatch::Queue;
use crate::error::invalid;
use crate::event::{Event, wait_unless_signalled};
use crate::memory::Memory;
use crate::{element, lock, python};

/// What C knows as `PJRT_Buffer`.
pub struct Buffer {
    pub shape: Shape,
    memory: &'static Memory,
    is_on_cpu: bool,
    contents: Mutex<Option<hloom::Buffer>>,
    /// One for each reader of the memory in place, which therefore is not freed or overwritten.
    readers: Mutex<Vec<hloom::Buffer>>,
    /// Whether a signal has ended a wait for it.
    was_interrupted: AtomicBool,
}

impl Buffer {
    pub fn new(contents: hloom::Buffer, memory: &'static Memory) -> Box<Self> {
        Box::new(Self {
            shape: contents.shape().clone(),
            memory,
            is_on_cpu: contents.device().platform() == Platform::Cpu,
            contents: Mutex::new(Some(contents)),
            readers: Mutex::default(),
            was_interrupted: false.into(),
        })
    }

    pub fn contents(&self) -> Result<hloom::Buffer> {
        let contents = lock(&self.contents).clone();
        contents.ok_or_else(|| invalid("the buffer has been deleted or donated"))
    }

    /// Deletes the buffer with `None`, or undoes that.
    pub fn set_contents(&self, contents: Option<hloom::Buffer>) {
        // Dropping the old ones may call the caller, so it comes after the lock is released.
        let _old = std::mem::replace(&mut *lock(&self.contents), contents);
    }

    fn ready(&self) -> Box<Event> {
        self.contents().map_or_else(Event::failed, |contents| Event::of(contents.ready()))
    }

    fn copy_to(&self, memory: &'static Memory) -> Result<Box<Self>> {
        let contents = self.contents()?;
        let copy = match contents.is_ready() {
            true => contents.copy_to(&memory.device.inner()?)?,
            false => Queue::of(memory.device, false)?.stream.copy(&contents),
        };
        Ok(Self::new(copy, memory))
    }

    /// Whether the caller may read the memory in place. It then waits where Ctrl-C cannot reach it, so
    /// the wait is done here. After a signal it copies instead, and waits for that in a way that ends.
    fn is_readable(&self) -> bool {
        let is_there = |it: hloom::Buffer| {
            // It may ask again before it looks for signals.
            if !it.is_ready() && !self.was_interrupted.load(Relaxed) {
                let has_ended = python::unlocked(|| wait_unless_signalled(&it.ready()));
                self.was_interrupted.store(!has_ended, Relaxed);
            }
            it.is_ready()
        };
        self.is_on_cpu && self.contents().map_or(true, is_there)
    }
}

functions! {
    fn Buffer_Destroy(buffer: Option<Box<Buffer>>) {
        *buffer = None;
    }

    fn Buffer_Delete(buffer: &'static Buffer) {
        buffer.set_contents(None);
    }

    fn Buffer_IsDeleted(buffer: &'static Buffer) -> (is_deleted: bool) {
        lock(&buffer.contents).is_none()
    }

    fn Buffer_ElementType(buffer: &'static Buffer) -> (r#type: c_int) {
        element::to_code(buffer.shape.element())
    }

    fn Buffer_Dimensions(buffer: &'static Buffer) -> (dims: Span<i64>) {
        Span::new(buffer.shape.dims())
    }

    fn Buffer_UnpaddedDimensions(buffer: &'static Buffer) -> (unpadded_dims: Span<i64>) {
        Span::new(buffer.shape.dims())
    }

    fn Buffer_DynamicDimensionIndices(buffer: &'static Buffer)
        -> (dynamic_dim_indices: Span<usize>)
    {
        Span::new(&[])
    }

    fn Buffer_OnDeviceSizeInBytes(buffer: &'static Buffer) -> (on_device_size_in_bytes: usize) {
        buffer.shape.bytes()
    }

    fn Buffer_Device(buffer: &'static Buffer) -> (device: &'static Device) {
        buffer.memory.device
    }

    fn Buffer_Memory(buffer: &'static Buffer) -> (memory: &'static Memory) {
        buffer.memory
    }

    fn Buffer_IsOnCpu(buffer: &'static Buffer) -> (is_on_cpu: bool) {
        buffer.is_readable()
    }

    fn Buffer_ReadyEvent(buffer: &'static Buffer) -> (event: Box<Event>) {
        buffer.ready()
    }

    fn Buffer_CopyToDevice(buffer: &'static Buffer, dst_device: &'static Device)
        -> (dst_buffer: Box<Buffer>)
    {
        buffer.copy_to(dst_device.memories()[0])?
    }

    fn Buffer_CopyToMemory(buffer: &'static Buffer, dst_memory: &'static Memory)
        -> (dst_buffer: Box<Buffer>)
    {
        buffer.copy_to(dst_memory)?
    }

    fn Buffer_UnsafePointer(buffer: &'static Buffer) -> (buffer_pointer: *const u8) {
        buffer.contents()?.address()?
    }

    fn Buffer_OpaqueDeviceMemoryDataPointer(buffer: &'static Buffer)
        -> (device_memory_ptr: *const u8)
    {
        buffer.contents()?.address()?
    }

    fn Buffer_IncreaseExternalReferenceCount(buffer: &'static Buffer) {
        let reader = buffer.contents()?;
        lock(&buffer.readers).push(reader);
    }

    fn Buffer_DecreaseExternalReferenceCount(buffer: &'static Buffer) {
        let reader = lock(&buffer.readers).pop();
        reader.ok_or_else(|| invalid("the buffer has no external reference"))?;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn the_event_of_a_deleted_buffer_is_an_error() {
        let client = Arc::new(hloom::Client::cpu().unwrap());
        let contents = client.device().upload_slice([], &[1f32]).unwrap();
        let buffer = Buffer::new(contents, Device::new(&client, 0, 0).memories()[0]);
        assert!(buffer.ready().wait().is_ok());
        lock(&buffer.contents).take();
        assert!(buffer.ready().wait().unwrap_err().message().contains("deleted"));
    }
}
