//! Arrays on a device.
//!
//! Invariant: a buffer's memory is written only before the buffer is ready, or by an execution to
//! which it was donated while it had no other owner. So no one ever sees a buffer change.

use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use super::{Device, Event, Memory};
use crate::types::{Element, HostArray, Result, Shape, internal, native};

/// An array on a device. Its contents never change, and a clone shares its memory.
#[derive(Clone)]
pub struct Buffer {
    device: Device,
    shape: Arc<Shape>,
    storage: Storage,
}

enum Storage {
    Ready(Memory),
    /// The result of queued work, which fills the slot and lets go of it before it sets the event.
    Pending(Arc<OnceLock<Memory>>, Event),
}

/// A buffer as the argument of an execution.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The execution leaves the buffer as it is.
    Lent(&'a Buffer),
    /// The execution may put a result in the buffer's memory.
    Donated(Buffer),
}

/// The producer's end of a buffer that is not ready.
pub(super) struct Promise(Weak<OnceLock<Memory>>);

impl Buffer {
    pub(super) fn new(device: Device, shape: Arc<Shape>, memory: Memory) -> Self {
        Self { device, shape, storage: Storage::Ready(memory) }
    }

    pub(super) fn pending(device: Device, shape: Arc<Shape>, ready: Event) -> (Self, Promise) {
        let slot = Arc::new(OnceLock::new());
        let promise = Promise(Arc::downgrade(&slot));
        (Self { device, shape, storage: Storage::Pending(slot, ready) }, promise)
    }

    /// The element type and dimensions.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The device on which the buffer lies.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The buffer as an argument that the execution leaves unchanged.
    pub fn lend(&self) -> Argument<'_> {
        Argument::Lent(self)
    }

    /// The buffer as an argument whose memory the execution may use for a result.
    pub fn donate<'a>(self) -> Argument<'a> {
        Argument::Donated(self)
    }

    /// The event of the buffer's contents being there.
    pub fn ready(&self) -> Event {
        match &self.storage {
            Storage::Ready(_) => Event::completed(),
            Storage::Pending(_, ready) => ready.clone(),
        }
    }

    /// Waits until the buffer is ready, and gives its address on its device.
    pub fn address(&self) -> Result<*const u8> {
        Ok(self.memory()?.as_ptr())
    }

    /// Waits until the buffer is ready, and copies it to the host.
    pub fn to_host(&self) -> Result<HostArray> {
        HostArray::from_bytes(self.shape().clone(), self.bytes()?)
    }

    /// Waits until the buffer is ready, and copies its elements, if they are of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        Ok(native::elements(self.shape(), self.bytes()?)?.to_vec())
    }

    /// Waits until the buffer is ready, and copies it to a device, which may be its own.
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        device.upload_bytes(self.shape().clone(), self.bytes()?)
    }

    fn bytes(&self) -> Result<&[u8]> {
        // SAFETY: the memory is the host's and holds the array. It is not written while this
        // buffer is an owner.
        Ok(unsafe { std::slice::from_raw_parts(self.address()?, self.shape.bytes()) })
    }

    /// Waits until the buffer is ready.
    pub(super) fn memory(&self) -> Result<&Memory> {
        match &self.storage {
            Storage::Ready(memory) => Ok(memory),
            Storage::Pending(slot, ready) => {
                ready.wait()?;
                slot.get().ok_or_else(|| internal!("a result was never produced"))
            }
        }
    }

    /// Waits until the buffer is ready, and says whether it is the only owner of its memory.
    pub(super) fn is_unique(&mut self) -> Result<bool> {
        if let Storage::Pending(..) = self.storage {
            self.storage = Storage::Ready(self.memory()?.share());
        }
        let Storage::Ready(memory) = &mut self.storage else { return Ok(false) };
        Ok(memory.is_unique())
    }
}

impl Promise {
    /// Makes the pending buffer, if anyone still has it, another owner of `result`'s memory.
    pub fn keep(self, result: &Buffer) -> Result<()> {
        let memory = result.memory()?;
        self.0.upgrade().inspect(|slot| _ = slot.get_or_init(|| memory.share()));
        Ok(())
    }
}

impl Argument<'_> {
    pub(crate) fn buffer(&self) -> &Buffer {
        match self {
            Self::Lent(buffer) => buffer,
            Self::Donated(buffer) => buffer,
        }
    }
}

impl Clone for Storage {
    fn clone(&self) -> Self {
        match self {
            Self::Ready(memory) => Self::Ready(memory.share()),
            Self::Pending(slot, ready) => Self::Pending(slot.clone(), ready.clone()),
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} on {})", self.shape, self.device)
    }
}
