//! Arrays on a device.
//!
//! Invariant: a buffer's memory is written only before the buffer is ready, or by an execution to
//! which it was donated while it had no other owner. So no one ever sees a buffer change.

use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use crate::runtime::gpu::Gpu;
use crate::runtime::{Device, Event, Memory};
use crate::types::{AlignedBytes, Element, HostArray, Result, Shape, internal, native};

/// An upload of at most this size keeps its bytes on the host, where a shape or the like is read.
const KEPT_BYTES: usize = 512;

/// An array on a device. Its contents never change, and a clone shares its memory.
#[derive(Clone)]
pub struct Buffer {
    device: Device,
    shape: Arc<Shape>,
    storage: Storage,
}

enum Storage {
    Ready(Memory),
    /// Memory whose contents are on their way on a GPU's stream.
    Arriving(Memory, Arc<Arrival>),
    /// The result of an execution, which fills the slot and lets go of it before it is issued.
    Pending(Arc<OnceLock<Memory>>, Progress),
}

struct Arrival {
    ready: Event,
    contents: Option<AlignedBytes>,
}

/// The two steps of work on a [`Stream`](super::Stream), which on the CPU happen together.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    /// The host has done its part, so that other work on the device can follow.
    pub issued: Event,
    pub done: Event,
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
pub(crate) struct Promise(Weak<OnceLock<Memory>>);

impl Buffer {
    pub(crate) fn new(device: Device, shape: Arc<Shape>, memory: Memory) -> Self {
        Self { device, shape, storage: Storage::Ready(memory) }
    }

    /// A buffer that a GPU's stream fills, perhaps from the host's `contents`.
    pub(crate) fn arriving(
        device: Device,
        shape: Arc<Shape>,
        memory: Memory,
        ready: Event,
        contents: Option<&[u8]>,
    ) -> Result<Self> {
        let contents =
            contents.filter(|bytes| bytes.len() <= KEPT_BYTES).map(AlignedBytes::copy_of);
        let arrival = Arc::new(Arrival { ready, contents: contents.transpose()? });
        Ok(Self { device, shape, storage: Storage::Arriving(memory, arrival) })
    }

    pub(crate) fn pending(
        device: Device,
        shape: Arc<Shape>,
        progress: Progress,
    ) -> (Self, Promise) {
        let slot = Arc::new(OnceLock::new());
        let promise = Promise(Arc::downgrade(&slot));
        (Self { device, shape, storage: Storage::Pending(slot, progress) }, promise)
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
            Storage::Arriving(_, arrival) => arrival.ready.clone(),
            Storage::Pending(_, progress) => progress.done.clone(),
        }
    }

    /// Whether the contents are there, or their failure is known.
    pub fn is_ready(&self) -> bool {
        matches!(self.storage, Storage::Ready(_)) || self.ready().is_ready()
    }

    /// Waits until the buffer is ready, and gives its address on its device.
    pub fn address(&self) -> Result<*const u8> {
        if !matches!(self.storage, Storage::Ready(_)) {
            self.ready().wait()?;
        }
        Ok(self.memory()?.as_ptr())
    }

    /// Waits until the buffer is ready, and copies it to the host.
    pub fn to_host(&self) -> Result<HostArray> {
        match self.device.gpu() {
            Some(gpu) => HostArray::from_owned(self.shape().clone(), self.download(gpu)?),
            None => self.read(|bytes| HostArray::from_bytes(self.shape().clone(), bytes)),
        }
    }

    /// Waits until the buffer is ready, and copies its elements, if they are of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.read(|bytes| Ok(native::elements(self.shape(), bytes)?.to_vec()))
    }

    /// Copies the buffer to a device, which may be its own. The copy may not be ready at once.
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        let Some(gpu) = device.gpu().filter(|_| *device == self.device) else {
            return self.read(|bytes| device.upload_normalized(self.shape().clone(), bytes));
        };
        let copy = Memory::allocate(device.own_allocator(), self.shape.bytes())?;
        // SAFETY: both hold the array, and the new memory is no one else's.
        unsafe { gpu.copy(copy.as_ptr(), self.memory()?.as_ptr(), self.shape.bytes()) }?;
        Self::arriving(device.clone(), self.shape.clone(), copy, gpu.record(None)?, None)
    }

    /// Waits until the buffer is ready, and lends its bytes in host memory.
    pub(crate) fn read<T>(&self, reader: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        if let Some(gpu) = self.device.gpu() {
            return reader(&self.download(gpu)?);
        }
        // SAFETY: the memory is the host's and holds the array. It is not written while this
        // buffer is an owner.
        reader(unsafe { std::slice::from_raw_parts(self.address()?, self.shape.bytes()) })
    }

    fn download(&self, gpu: &Gpu) -> Result<AlignedBytes> {
        if let Storage::Arriving(_, arrival) = &self.storage
            && let Some(contents) = &arrival.contents
        {
            return AlignedBytes::copy_of(contents);
        }
        let mut bytes = AlignedBytes::zeroed(self.shape.bytes())?;
        // SAFETY: the memory holds the array, and is not written again once it is ready.
        unsafe { gpu.download_finished(&mut bytes, self.address()?) }?;
        Ok(bytes)
    }

    /// Waits until work on the buffer's device can use it: on a GPU, in the order of the stream.
    pub(crate) fn memory(&self) -> Result<&Memory> {
        match &self.storage {
            Storage::Ready(memory) | Storage::Arriving(memory, _) => Ok(memory),
            Storage::Pending(slot, progress) => {
                progress.issued.wait()?;
                slot.get().ok_or_else(|| internal!("a result was never produced"))
            }
        }
    }

    /// Waits as [`Self::memory`] does, and says whether the buffer is its memory's only owner.
    pub(crate) fn is_unique(&mut self) -> Result<bool> {
        if let Storage::Pending(_, progress) = &self.storage {
            let (memory, ready) = (self.memory()?.share(), progress.done.clone());
            self.storage = match self.device.gpu() {
                Some(_) => Storage::Arriving(memory, Arc::new(Arrival { ready, contents: None })),
                None => Storage::Ready(memory),
            };
        }
        Ok(match &mut self.storage {
            Storage::Ready(memory) | Storage::Arriving(memory, _) => memory.is_unique(),
            Storage::Pending(..) => false,
        })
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
            Self::Arriving(memory, arrival) => Self::Arriving(memory.share(), arrival.clone()),
            Self::Pending(slot, progress) => Self::Pending(slot.clone(), progress.clone()),
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} on {})", self.shape, self.device)
    }
}
