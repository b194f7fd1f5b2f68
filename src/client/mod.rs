//! What a user holds: devices, handlers for custom calls, and the way from a module to an executable.

#[cfg(feature = "compiler")]
mod compile;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "compiler")]
pub use compile::{CompileOptions, Listing, OptimizedModule};

use crate::runtime::{
    Allocator, CustomCall, Device, ForeignHandler, HandlerLibrary, Platform, Target,
};
use crate::types::{Result, invalid};

/// More threads or devices than any machine has, and few enough that asking for them is harmless.
const MAX_COUNT: usize = 4096;

/// How to make a [`Client`].
#[derive(Clone, Default)]
pub struct ClientOptions {
    platform: Platform,
    threads: Option<usize>,
    devices: Option<usize>,
    allocator: Option<Arc<dyn Allocator>>,
}

impl ClientOptions {
    /// The kind of the client's devices. The default is the CPU.
    pub fn platform(self, platform: Platform) -> Self {
        Self { platform, ..self }
    }

    /// How many threads share a kernel, the caller's included, so that 1 starts no thread. The
    /// default is the process's CPU quota.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// How many devices the CPU appears as. They share the threads. The default is 1.
    pub fn devices(self, devices: usize) -> Self {
        Self { devices: Some(devices), ..self }
    }

    /// Where the client gets fresh memory. It still keeps what is freed, to use it again.
    pub fn allocator(self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), ..self }
    }
}

impl fmt::Debug for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ClientOptions");
        fields.field("platform", &self.platform).field("threads", &self.threads);
        fields.field("devices", &self.devices).finish_non_exhaustive()
    }
}

/// The devices of one platform, with their threads, memory and custom-call handlers.
///
/// Clones are the same client. Its executables and buffers stay usable after it is dropped.
#[derive(Clone, Debug)]
pub struct Client {
    devices: Arc<[Device]>,
}

impl Client {
    /// A client with one CPU device, which uses all of the process's CPU quota.
    pub fn cpu() -> Result<Self> {
        Self::new(ClientOptions::default())
    }

    /// A client with these options.
    pub fn new(options: ClientOptions) -> Result<Self> {
        let quota = || std::thread::available_parallelism().map_or(1, usize::from);
        let (threads, devices) =
            (options.threads.unwrap_or_else(quota), options.devices.unwrap_or(1));
        for (count, what) in [(threads, "threads"), (devices, "devices")] {
            if !(1..=MAX_COUNT).contains(&count) {
                return Err(invalid!(
                    "the number of {what} must be from 1 to {MAX_COUNT}, not {count}"
                ));
            }
        }
        Ok(Self {
            devices: Device::create(options.platform, devices, threads, options.allocator)?.into(),
        })
    }

    /// The kind of the devices.
    pub fn platform(&self) -> Platform {
        self.device().platform()
    }

    /// The devices, in the order of their ids.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The first device, where programs run unless they are told otherwise.
    pub fn device(&self) -> &Device {
        &self.devices[0]
    }

    /// How many threads share a kernel.
    pub fn threads(&self) -> usize {
        self.device().threads()
    }

    /// Makes `handler` the code behind the custom calls to `target` on `platform`.
    ///
    /// An executable looks up its targets when it first runs. If the handler fails or panics, the
    /// execution ends with its error. A target can be registered once, and overrides a built-in one.
    pub fn register_custom_call(
        &self,
        target: &str,
        platform: Platform,
        handler: impl Fn(&CustomCall<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        self.device().registry().register(target, platform, Target::Rust(Arc::new(handler)))
    }

    /// As [`Self::register_custom_call`], for a handler in one of XLA's C conventions.
    pub fn register_foreign(
        &self,
        target: &str,
        platform: Platform,
        handler: ForeignHandler,
    ) -> Result<()> {
        self.device().registry().register(target, platform, Target::Foreign(handler))
    }

    /// Loads a shared library. Each function that it exports becomes the handler for the target of
    /// that name, unless one is registered.
    ///
    /// # Safety
    ///
    /// The library's initialisers run, and its functions must be as [`ForeignHandler::new`] says.
    pub unsafe fn load_handlers(&self, path: impl AsRef<Path>) -> Result<()> {
        // SAFETY: the caller vouches for the library.
        self.device().registry().add_library(unsafe { HandlerLibrary::open(path.as_ref()) }?);
        Ok(())
    }
}
