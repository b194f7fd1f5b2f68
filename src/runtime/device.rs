//! The devices of a client.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use super::collective::{Grids, Topology};
use super::cpu::{self, HostAllocator, ThreadPool};
use super::gpu::Gpu;
use super::memory::cache::{CachingAllocator, MemoryStats};
use super::{Allocator, Buffer, Memory, OptionalLibrary, Platform, Registry, Stream};
use crate::types::{Element, ElementType, HostArray, Result, Shape, invalid};

/// A place where buffers lie and programs run. Clones are the same device.
#[derive(Clone)]
pub struct Device {
    id: usize,
    shared: Arc<Resources>,
}

/// What the devices of one client share.
struct Resources {
    /// First, since its links are to the GPUs.
    grids: Grids,
    topology: Topology,
    platform: Platform,
    pool: ThreadPool,
    memory: Memories,
    registry: Registry,
}

enum Memories {
    /// The CPU's devices share one allocator.
    Host(Arc<CachingAllocator>),
    /// One for each device, and the target that programs are compiled for.
    Gpus(Vec<Gpu>, String),
}

/// What a client's devices are to be.
#[derive(Clone, Default)]
pub(crate) struct DeviceOptions {
    pub platform: Platform,
    /// The target to compile for, if not that of the first GPU.
    pub target: Option<String>,
    pub count: Option<usize>,
    /// What the cache draws on, if not the platform's memory.
    pub source: Option<Arc<dyn Allocator>>,
    /// Whether they join those of other processes, and then this one's index, if not its rank.
    pub cluster: Option<Option<usize>>,
}

impl Device {
    /// The devices of a new client.
    pub(crate) fn create(options: DeviceOptions, threads: usize) -> Result<Vec<Self>> {
        let DeviceOptions { platform, target, count, source, cluster } = options;
        let drivers = platform.open(count, threads)?;
        if source.is_some() && drivers.len() > 1 {
            return Err(invalid!("an allocator can serve one GPU, not {}", drivers.len()));
        }
        let count = count.unwrap_or(drivers.len().max(1));
        let memory = match drivers.first() {
            Some(first) => {
                let target = target.unwrap_or_else(|| first.target());
                let gpus =
                    drivers.into_iter().map(|driver| Gpu::new(driver, platform, source.clone()));
                Memories::Gpus(gpus.collect::<Result<_>>()?, target)
            }
            None => {
                let source = source.unwrap_or_else(|| Arc::new(HostAllocator));
                Memories::Host(CachingAllocator::new(source, platform))
            }
        };
        let (pool, registry) = (ThreadPool::new(threads)?, Registry::default());
        let topology =
            cluster.map_or(Ok(Topology::alone(count)), |index| Topology::join(index, count))?;
        let shared = Arc::new(Resources {
            grids: Grids::default(),
            topology,
            platform,
            pool,
            memory,
            registry,
        });
        Ok((0..count).map(|id| Self { id, shared: shared.clone() }).collect())
    }

    /// The device's position among those of its client.
    pub fn id(&self) -> usize {
        self.id
    }

    /// Its position among the devices of all processes of a [cluster](crate::ClientOptions::cluster).
    pub fn global_id(&self) -> usize {
        self.topology().own().start + self.id
    }

    /// The kind of device.
    pub fn platform(&self) -> Platform {
        self.shared.platform
    }

    /// The name of the product, such as `NVIDIA H100 80GB HBM3`, or `cpu`.
    pub fn name(&self) -> String {
        self.gpu().map_or_else(|| self.platform().to_string(), |gpu| gpu.driver().name())
    }

    /// What a GPU's programs are compiled for, such as `cuda:sm_90`; `None` on the CPU.
    pub fn target(&self) -> Option<&str> {
        match &self.shared.memory {
            Memories::Host(_) => None,
            Memories::Gpus(_, target) => Some(target),
        }
    }

    /// The `CUstream` or `hipStream_t` on which all of a GPU's programs run; null on the CPU. This
    /// also makes the device the calling thread's current one.
    ///
    /// Memory is released as soon as its last use has been queued there. So whoever gets it back
    /// may use it on that stream, and must otherwise wait for the stream first.
    pub fn raw_stream(&self) -> Result<*mut c_void> {
        self.gpu().map_or(Ok(std::ptr::null_mut()), |gpu| gpu.compute().handle())
    }

    /// The libraries of a GPU's maker that hloom uses if they load, and whether they have.
    pub fn libraries(&self) -> Vec<OptionalLibrary> {
        self.gpu().map_or(Vec::new(), |gpu| gpu.driver().libraries())
    }

    /// How often hloom has let a GPU run dry, by waiting for all its work: for a value that a program
    /// needs on the host, at the end of a blocking execution, or to give memory back to the driver.
    pub fn waits(&self) -> u64 {
        self.gpu().map_or(0, Gpu::waits)
    }

    /// The device's own allocator, which keeps freed memory to use it again.
    pub fn allocator(&self) -> Arc<dyn Allocator> {
        self.cache().clone()
    }

    /// How much memory that allocator holds.
    pub fn memory_stats(&self) -> MemoryStats {
        self.cache().stats()
    }

    /// Frees the memory that the device's allocator is keeping.
    pub fn release_cached_memory(&self) {
        self.cache().trim(0);
        self.gpu().inspect(|gpu| gpu.release_pinned_memory());
    }

    /// A buffer that holds a copy of `array`.
    pub fn upload(&self, array: &HostArray) -> Result<Buffer> {
        self.upload_normalized(array.shape().clone(), array.as_bytes())
    }

    /// A buffer with these dimensions that holds a copy of `values`.
    pub fn upload_slice<T: Element>(
        &self,
        dims: impl AsRef<[i64]>,
        values: &[T],
    ) -> Result<Buffer> {
        self.upload_normalized(Shape::new(T::TYPE, dims), bytemuck::cast_slice(values))
    }

    /// A buffer that holds a copy of `bytes`, which are laid out as for [`HostArray::from_bytes`].
    pub fn upload_bytes(&self, shape: Shape, bytes: &[u8]) -> Result<Buffer> {
        match shape.element().bits() {
            // A host array clears the bits that carry no value.
            ..8 => self.upload(&HostArray::from_bytes(shape, bytes)?),
            _ => self.upload_normalized(shape, bytes),
        }
    }

    /// The argument for a parameter that is a token. As in JAX, it is an empty array of booleans.
    pub fn token(&self) -> Result<Buffer> {
        self.upload_normalized(token_shape(), &[])
    }

    /// A new queue of work on this device.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self.clone())
    }

    /// Kernels count on each boolean being 0 or 1, and on the spare bits of narrow elements being 0.
    pub(super) fn upload_normalized(&self, shape: Shape, bytes: &[u8]) -> Result<Buffer> {
        shape.check_bytes(bytes.len())?;
        let memory = Memory::allocate(self.own_allocator(), bytes.len())?;
        if let Some(gpu) = self.gpu() {
            // SAFETY: the new memory has room for the bytes, and is no one else's.
            let ready = unsafe { gpu.upload(memory.as_ptr(), bytes) }?;
            return Buffer::arriving(self.clone(), Arc::new(shape), memory, ready, Some(bytes));
        }
        // SAFETY: the new memory has room for the bytes, and is no one else's.
        unsafe { cpu::copy(self.pool(), memory.as_ptr(), bytes.as_ptr(), bytes.len()) }?;
        Ok(Buffer::new(self.clone(), Arc::new(shape), memory))
    }

    /// Copies within the device; on a GPU, in the order of its stream.
    ///
    /// # Safety
    ///
    /// The ranges must be distinct memory of this device, and `to` the caller's to write.
    pub(super) unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: as the caller says.
        unsafe {
            match self.gpu() {
                Some(gpu) => gpu.copy(to, from, bytes),
                None => cpu::copy(self.pool(), to, from, bytes),
            }
        }
    }

    pub(super) fn gpu(&self) -> Option<&Gpu> {
        match &self.shared.memory {
            Memories::Host(_) => None,
            Memories::Gpus(gpus, _) => Some(&gpus[self.id]),
        }
    }

    /// Whether `target` is what the GPU calls itself.
    #[cfg(feature = "compiler")]
    pub(crate) fn is_own_target(&self, target: &str) -> bool {
        self.gpu().is_some_and(|gpu| gpu.driver().target() == target)
    }

    #[cfg(feature = "compiler")]
    pub(crate) fn has_product_library(&self) -> bool {
        self.gpu().is_some_and(|gpu| gpu.driver().has_product_library())
    }

    /// How many GPUs the client has.
    pub(super) fn gpu_count(&self) -> usize {
        match &self.shared.memory {
            Memories::Host(_) => 0,
            Memories::Gpus(gpus, _) => gpus.len(),
        }
    }

    pub(super) fn own_allocator(&self) -> &dyn Allocator {
        &**self.cache()
    }

    fn cache(&self) -> &Arc<CachingAllocator> {
        match &self.shared.memory {
            Memories::Host(cache) => cache,
            Memories::Gpus(gpus, _) => gpus[self.id].allocator(),
        }
    }

    /// Another device of the same client.
    pub(super) fn sibling(&self, id: usize) -> Self {
        Self { id, shared: self.shared.clone() }
    }

    pub(crate) fn topology(&self) -> &Topology {
        &self.shared.topology
    }

    pub(super) fn grids(&self) -> &Grids {
        &self.shared.grids
    }

    pub(super) fn pool(&self) -> &ThreadPool {
        &self.shared.pool
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool().threads()
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.shared.registry
    }

    pub(super) fn has_client_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

/// The shape of the buffer that stands for a token.
pub(super) fn token_shape() -> Shape {
    Shape::new(ElementType::Bool, [0])
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.has_client_of(other)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.platform(), self.id)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
