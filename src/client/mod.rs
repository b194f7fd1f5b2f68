//! What a user holds: devices, handlers for custom calls, and the way from a module to an executable.

#[cfg(feature = "compiler")]
mod compile;
#[cfg(feature = "compiler")]
mod disk_cache;
#[cfg(feature = "compiler")]
mod precompute;
#[cfg(feature = "compiler")]
mod specialize;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

#[cfg(feature = "compiler")]
pub use compile::{CompileOptions, Listing, OptimizedModule};
#[cfg(feature = "compiler")]
pub use disk_cache::DiskCache;

use crate::artifact::Artifact;
use crate::runtime::collective::launched_processes;
use crate::runtime::{
    Allocator, CustomCall, Device, DeviceOptions, Executable, ForeignHandler, HandlerLibrary,
    Platform, Target,
};
use crate::types::{Error, Result, invalid};

/// More threads or devices than any machine has, and few enough that asking for them is harmless.
const MAX_COUNT: usize = 4096;

/// How to make a [`Client`].
#[derive(Clone, Default)]
pub struct ClientOptions {
    devices: DeviceOptions,
    threads: Option<usize>,
    #[cfg(feature = "compiler")]
    disk_cache: Option<DiskCache>,
}

impl ClientOptions {
    /// The kind of the client's devices. The default is the CPU.
    pub fn platform(mut self, platform: Platform) -> Self {
        (self.devices.platform, self.devices.target) = (platform, None);
        self
    }

    /// How many threads share a kernel, the caller's included, so that 1 starts no thread. The
    /// default is the process's CPU quota.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// How many devices the client has. The default is all real GPUs, and otherwise 1. The CPU
    /// appears as any number, which share the threads.
    pub fn devices(mut self, devices: usize) -> Self {
        self.devices.count = Some(devices);
        self
    }

    /// Joins the clients of all processes that an MPI launcher has started with this one, each of
    /// which must make its client so. A process has this `index` among them, or else its rank.
    pub fn cluster(mut self, index: Option<usize>) -> Self {
        self.devices.cluster = Some(index);
        self
    }

    /// How many processes an MPI launcher has started with this one, if one has.
    pub fn launched_processes() -> Option<usize> {
        launched_processes()
    }

    /// Where the client gets fresh memory. It still keeps what is freed, to use it again. A client
    /// with GPUs can then have only one.
    pub fn allocator(mut self, allocator: Arc<dyn Allocator>) -> Self {
        self.devices.source = Some(allocator);
        self
    }

    /// Where the client looks for a program before compiling it, and keeps it afterwards. The default
    /// is nowhere.
    #[cfg(feature = "compiler")]
    pub fn disk_cache(self, cache: DiskCache) -> Self {
        Self { disk_cache: Some(cache), ..self }
    }
}

/// As the command line's `--device`: a platform, or a GPU target such as `cuda:sm_80` or
/// `gpu-emu:64` to compile for in place of the device's own.
impl FromStr for ClientOptions {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (platform, target) =
            (Platform::of_target(name)?, name.contains(':').then(|| name.into()));
        if platform == Platform::Cpu && target.is_some() {
            return Err(invalid!("there is no device `{name}`; the CPU is `cpu`"));
        }
        Ok(Self {
            devices: DeviceOptions { platform, target, ..Default::default() },
            ..Self::default()
        })
    }
}

impl fmt::Debug for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DeviceOptions { platform, target, count, .. } = &self.devices;
        let mut fields = f.debug_struct("ClientOptions");
        fields.field("platform", platform).field("target", target).field("threads", &self.threads);
        fields.field("devices", count).finish_non_exhaustive()
    }
}

/// The devices of one platform, with their threads, memory and custom-call handlers.
///
/// Clones are the same client. Its executables and buffers stay usable after it is dropped.
#[derive(Clone, Debug)]
pub struct Client {
    devices: Arc<[Device]>,
    #[cfg(feature = "compiler")]
    disk_cache: Option<DiskCache>,
}

impl Client {
    /// A client with one CPU device, which uses all of the process's CPU quota.
    pub fn cpu() -> Result<Self> {
        Self::new(ClientOptions::default())
    }

    /// A client with these options. Without a driver or a device, the error is `Unavailable`.
    pub fn new(options: ClientOptions) -> Result<Self> {
        let quota = || std::thread::available_parallelism().map_or(1, usize::from);
        let (threads, devices) =
            (options.threads.unwrap_or_else(quota), options.devices.count.unwrap_or(1));
        for (count, what) in [(threads, "threads"), (devices, "devices")] {
            if !(1..=MAX_COUNT).contains(&count) {
                return Err(invalid!(
                    "the number of {what} must be from 1 to {MAX_COUNT}, not {count}"
                ));
            }
        }
        Ok(Self {
            devices: Device::create(options.devices, threads)?.into(),
            #[cfg(feature = "compiler")]
            disk_cache: options.disk_cache,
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

    /// The index of this process in its cluster, or else 0.
    pub fn process(&self) -> usize {
        self.device().topology().process
    }

    /// How many devices each process has. Their [global ids](Device::global_id) go in this order.
    pub fn devices_by_process(&self) -> Vec<usize> {
        self.device().topology().counts().collect()
    }

    /// How many threads share a kernel.
    pub fn threads(&self) -> usize {
        self.device().threads()
    }

    /// Makes an executable of a compiled program, unless it is for another processor or platform.
    ///
    /// # Safety
    ///
    /// An artifact is native code, and must be trusted like a program. Its checksums tell of damage,
    /// not of malice.
    pub unsafe fn load(&self, artifact: Artifact) -> Result<Executable> {
        Executable::load(artifact, self.device().clone())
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
