//! Buffers as the caller holds them: an array that it may delete or donate, and still ask about.

use std::ffi::c_int;
use std::sync::Mutex;

use hloom::{Platform, Result, Shape};

use crate::abi::Span;
use crate::device::Device;
use crate::error::invalid;
use crate::event::Event;
use crate::{element, lock};

/// What C knows as `PJRT_Buffer`.
pub struct Buffer {
    pub shape: Shape,
    device: &'static Device,
    is_on_cpu: bool,
    contents: Mutex<Option<hloom::Buffer>>,
    /// One for each reader of the memory in place, which therefore is not freed or overwritten.
    readers: Mutex<Vec<hloom::Buffer>>,
}

impl Buffer {
    pub fn new(contents: hloom::Buffer, device: &'static Device) -> Box<Self> {
        Box::new(Self {
            shape: contents.shape().clone(),
            device,
            is_on_cpu: contents.device().platform() == Platform::Cpu,
            contents: Mutex::new(Some(contents)),
            readers: Mutex::default(),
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

    fn copy_to(&self, device: &'static Device) -> Result<Box<Self>> {
        Ok(Self::new(self.contents()?.copy_to(&device.inner()?)?, device))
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
        buffer.device
    }

    fn Buffer_Memory(buffer: &'static Buffer) -> (memory: &'static Device) {
        buffer.device
    }

    fn Buffer_IsOnCpu(buffer: &'static Buffer) -> (is_on_cpu: bool) {
        buffer.is_on_cpu
    }

    fn Buffer_ReadyEvent(buffer: &'static Buffer) -> (event: Box<Event>) {
        Event::ready()
    }

    fn Buffer_CopyToDevice(buffer: &'static Buffer, dst_device: &'static Device)
        -> (dst_buffer: Box<Buffer>)
    {
        buffer.copy_to(dst_device)?
    }

    fn Buffer_CopyToMemory(buffer: &'static Buffer, dst_memory: &'static Device)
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
