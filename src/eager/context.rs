//! A set of named devices, and what they share.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use itertools::Itertools;

use super::device::Backend;
use super::dispatch::Wish;
use super::physical::{Compiled, Physical};
use super::{CustomDevice, Device, DeviceName, Function, Op, Tensor, Variable};
use crate::client::Client;
use crate::frontend::Module;
use crate::frontend::builder::{Builder, Value};
use crate::runtime::{Buffer, CacheCounters, CodeCache, Platform, lock};
use crate::types::{Error, ErrorKind, HostArray, Result, invalid};

/// What happens to an input that does not lie on the device where its op runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyPolicy {
    /// It is copied there.
    #[default]
    Implicit,
    /// The op fails, so that only [`Tensor::copy_to`] moves tensors.
    Explicit,
}

/// How to make a [`Context`].
#[derive(Clone, Debug)]
pub struct ContextOptions {
    clients: Vec<Client>,
    copy_policy: CopyPolicy,
    cache_capacity: usize,
}

impl Default for ContextOptions {
    fn default() -> Self {
        // An op takes a few memory mappings, of which Linux gives a process 65,530.
        Self { clients: Vec::new(), copy_policy: CopyPolicy::default(), cache_capacity: 4096 }
    }
}

impl ContextOptions {
    /// Adds the devices of a client. The first device that is added is the default one.
    pub fn client(mut self, client: &Client) -> Self {
        self.clients.push(client.clone());
        self
    }

    /// Whether inputs move to their op by themselves. By default they do.
    pub fn copy_policy(self, copy_policy: CopyPolicy) -> Self {
        Self { copy_policy, ..self }
    }

    /// How many compiled ops are kept; those that were used last stay. The default is 4096.
    pub fn cache_capacity(self, cache_capacity: usize) -> Self {
        Self { cache_capacity, ..self }
    }
}

/// Named devices that run ops at once. Clones are the same context, and threads can share it.
///
/// Its devices and tensors stay usable after it is dropped.
#[derive(Clone)]
pub struct Context {
    default: Device,
    devices: Arc<Mutex<Vec<Device>>>,
}

/// What the devices of one context share. It holds none of them, so there is no cycle.
pub(super) struct Shared {
    pub copy_policy: CopyPolicy,
    pub cache: CodeCache<Arc<Compiled>>,
    pub copies: AtomicU64,
}

impl Context {
    /// A context whose one device is `CPU:0`.
    pub fn cpu() -> Result<Self> {
        Self::new(ContextOptions::default())
    }

    /// A context with the devices of some clients, as `CPU:0`, `CPU:1`, … and `GPU:0`, `GPU:1`, ….
    /// If no client is the CPU's, one is added.
    pub fn new(options: ContextOptions) -> Result<Self> {
        let ContextOptions { mut clients, copy_policy, cache_capacity } = options;
        if !clients.iter().map(Client::device).tuple_combinations().all(|(a, b)| a != b) {
            return Err(invalid!("a client is given twice"));
        }
        if clients.iter().all(|client| client.platform() != Platform::Cpu) {
            clients.push(Client::cpu()?);
        }
        let (cache, copies) = (CodeCache::new(cache_capacity), AtomicU64::new(0));
        let shared = Arc::new(Shared { copy_policy, cache, copies });
        let (cpus, gpus): (Vec<_>, Vec<_>) =
            clients.iter().flat_map(Physical::all_of).partition(Physical::is_cpu);
        let mut devices = Vec::<Device>::new();
        for (device_type, all) in [("CPU", cpus), ("GPU", gpus)] {
            for (id, physical) in (0..).zip(all) {
                let (name, host) = (DeviceName::local(device_type, id), devices.first().cloned());
                devices.push(Device::new(name, Backend::Physical(physical), shared.clone(), host));
            }
        }
        let default = devices.iter().find(|device| device.physical() == Some(clients[0].device()));
        let default = default.unwrap_or(&devices[0]).clone();
        Ok(Self { default, devices: Arc::new(Mutex::new(devices)) })
    }

    /// Where tensors are made, and where an op runs if nothing else decides.
    pub fn default_device(&self) -> &Device {
        &self.default
    }

    /// All devices: CPUs, GPUs, and then the custom ones.
    pub fn devices(&self) -> Vec<Device> {
        lock(&self.devices).clone()
    }

    /// The device of this name, in any form that [`DeviceName`] parses.
    pub fn device(&self, name: &str) -> Result<Device> {
        let (name, devices) = (name.parse::<DeviceName>()?, self.devices());
        devices.iter().find(|device| *device.name() == name).cloned().ok_or_else(|| {
            let all = devices.iter().format(", ");
            Error::new(ErrorKind::NotFound, format!("there is no device {name}, but only {all}"))
        })
    }

    /// Adds a custom device under a name that no device has yet.
    pub fn register(&self, name: &str, custom: impl CustomDevice) -> Result<Device> {
        let (shared, host) = (self.default.shared().clone(), self.default.host().clone());
        let backend = Backend::Custom(Box::new(custom));
        let device = Device::new(name.parse()?, backend, shared, Some(host));
        let mut devices = lock(&self.devices);
        if devices.iter().any(|other| other.name() == device.name()) {
            let message = format!("there is a device {device} already");
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        devices.push(device.clone());
        Ok(device)
    }

    /// A copy of `array` on the default device.
    pub fn tensor(&self, array: &HostArray) -> Result<Tensor> {
        self.default.tensor(array)
    }

    /// A tensor that shares the memory of a buffer of one of the context's clients.
    pub fn adopt(&self, buffer: Buffer) -> Result<Tensor> {
        let place = Some(buffer.device());
        let device = self.devices().into_iter().find(|device| device.physical() == place);
        let device = device.ok_or_else(|| invalid!("{buffer:?} is of no client of the context"))?;
        Ok(Tensor::dense(&device, buffer, None))
    }

    /// A new variable on the device of its first value.
    #[track_caller]
    pub fn variable(&self, initial: &Tensor) -> Result<Variable> {
        initial.device().variable(initial)
    }

    /// Compiles a module, so that it can be called as one op.
    pub fn function(&self, name: &str, module: &Module) -> Result<Function> {
        Function::new(name, module, &self.default)
    }

    /// Runs an op where its inputs say: see [`Device::execute`] for the rules.
    #[track_caller]
    pub fn execute<'a>(&self, op: impl Into<Op<'a>>, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        Wish::Default(&self.default).execute(op.into(), inputs)
    }

    /// Runs all that `build` builds as one op, which can have loops, custom calls and whatever else
    /// a [`Builder`] has.
    ///
    /// A closure that captures nothing is called once for each signature, and must build the same
    /// each time. One that captures is called every time, and compiled if it builds something new.
    #[track_caller]
    pub fn trace<const N: usize, const M: usize>(
        &self,
        inputs: [&Tensor; N],
        build: impl for<'r> Fn(&'r Builder, [Value<'r>; N]) -> [Value<'r>; M],
    ) -> Result<[Tensor; M]> {
        Wish::Default(&self.default).trace(inputs, build)
    }

    /// The counters of the cache of ops.
    pub fn cache(&self) -> CacheCounters {
        self.default.shared().cache.counters()
    }

    /// How many tensors have been copied from one physical device to another.
    pub fn copies(&self) -> u64 {
        self.default.shared().copies.load(Relaxed)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.devices()).finish()
    }
}
