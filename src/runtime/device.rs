//! Platforms and their devices.

use std::fmt;
use std::sync::Arc;

use super::cache::CachingAllocator;
use super::cpu::{self, HostAllocator, ThreadPool};
use super::{Allocator, Buffer, Memory, Registry, Stream};
use crate::types::{Element, ElementType, HostArray, Result, Shape, invalid};

/// A kind of device. It prints and parses as the command line's `--device` spells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Platform {
    /// The host's processors.
    #[default]
    Cpu,
}

impl std::str::FromStr for Platform {
    type Err = crate::types::Error;

    fn from_str(name: &str) -> Result<Self> {
        use itertools::Itertools;
        use strum::IntoEnumIterator;
        Self::iter().find(|platform| platform.to_string() == name).ok_or_else(|| {
            invalid!(
                "there is no platform `{name}`; the platforms are: {}",
                Self::iter().format(", ")
            )
        })
    }
}

/// A place where buffers lie and programs run. Clones are the same device.
#[derive(Clone)]
pub struct Device {
    id: usize,
    shared: Arc<Resources>,
}

/// What the devices of one client share.
struct Resources {
    platform: Platform,
    pool: ThreadPool,
    allocator: Arc<CachingAllocator>,
    registry: Registry,
}

impl Device {
    /// The devices of a new client, with a cache in front of `source` or the platform's memory.
    pub(crate) fn create(
        platform: Platform,
        count: usize,
        threads: usize,
        source: Option<Arc<dyn Allocator>>,
    ) -> Result<Vec<Self>> {
        let allocator = CachingAllocator::new(source.unwrap_or_else(|| Arc::new(HostAllocator)));
        let (pool, registry) = (ThreadPool::new(threads)?, Registry::default());
        let shared = Arc::new(Resources { platform, pool, allocator, registry });
        Ok((0..count).map(|id| Self { id, shared: shared.clone() }).collect())
    }

    /// The device's position among those of its client.
    pub fn id(&self) -> usize {
        self.id
    }

    /// The kind of device.
    pub fn platform(&self) -> Platform {
        self.shared.platform
    }

    /// The device's own allocator, which keeps freed memory to use it again.
    pub fn allocator(&self) -> Arc<dyn Allocator> {
        self.shared.allocator.clone()
    }

    /// Frees the memory that the device's allocator is keeping.
    pub fn release_cached_memory(&self) {
        self.shared.allocator.trim(0);
    }

    /// A buffer that holds a copy of `array`.
    pub fn upload(&self, array: &HostArray) -> Result<Buffer> {
        self.upload_bytes(array.shape().clone(), array.as_bytes())
    }

    /// A buffer with these dimensions that holds a copy of `values`.
    pub fn upload_slice<T: Element>(
        &self,
        dims: impl AsRef<[i64]>,
        values: &[T],
    ) -> Result<Buffer> {
        self.upload_bytes(Shape::new(T::TYPE, dims), bytemuck::cast_slice(values))
    }

    /// The argument for a parameter that is a token. As in JAX, it is an empty array of booleans.
    pub fn token(&self) -> Result<Buffer> {
        self.upload_bytes(token_shape(), &[])
    }

    /// A new queue of work on this device.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self.clone())
    }

    pub(super) fn upload_bytes(&self, shape: Shape, bytes: &[u8]) -> Result<Buffer> {
        shape.check_bytes(bytes.len())?;
        let memory = Memory::allocate(self.own_allocator(), bytes.len())?;
        // SAFETY: the new memory has room for the bytes, and is no one else's.
        unsafe { cpu::copy(self.pool(), memory.as_ptr(), bytes.as_ptr(), bytes.len()) }?;
        Ok(Buffer::new(self.clone(), Arc::new(shape), memory))
    }

    pub(super) fn own_allocator(&self) -> &dyn Allocator {
        &*self.shared.allocator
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
