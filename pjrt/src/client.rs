//! The plugin and its clients.

use std::ffi::{c_int, c_void};
use std::iter::repeat_n;
use std::sync::Arc;

use hloom::{ClientOptions, Result};

use crate::abi::Span;
use crate::device::Device;
use crate::error::invalid;
use crate::ffi;
use crate::memory::Memory;
use crate::named_value::NamedValue;

pub const PLATFORM: &str = "hloom";

/// The caller writes each program in the newest version that both sides know. Stating just what
/// hloom has makes a newer JAX fall back on older ops, and on older versions of them.
static ATTRIBUTES: [NamedValue; 2] = [
    NamedValue::integers("stablehlo_minimum_version", &[1, 0, 0]),
    NamedValue::integers("stablehlo_current_version", &CURRENT_VERSION),
];

const CURRENT_VERSION: [i64; 3] = {
    let [major, minor, patch] = hloom::STABLEHLO_VERSION;
    [major as i64, minor as i64, patch as i64]
};

/// What C knows as `PJRT_Client`.
pub struct Client {
    pub inner: Arc<hloom::Client>,
    /// What the caller takes the platform for.
    name: String,
    devices: Vec<&'static Device>,
    memories: Vec<&'static Memory>,
}

impl Client {
    /// `device` is as the command line's `--device`, and `devices` and `threads` are counts. With a
    /// `platform_name`, the client goes by that. JAX adds `num_nodes` and `node_id` if it has several
    /// processes.
    fn new(given: &[NamedValue]) -> Result<Self> {
        let named = |name| given.iter().find(|option| option.name() == name);
        let device = named("device").map(|device| device.text()?.parse::<ClientOptions>());
        let mut options = device.transpose()?.unwrap_or_default();
        if let Some(devices) = named("devices") {
            options = options.devices(devices.count()?);
        }
        if let Some(threads) = named("threads") {
            options = options.threads(threads.count()?);
        }
        let count = |name| named(name).map(NamedValue::count).transpose();
        let processes = count("num_nodes")?.unwrap_or(1);
        if processes > 1 {
            options = options.cluster(count("node_id")?);
        }
        let inner = Arc::new(hloom::Client::new(options)?);
        ffi::serve(&inner)?;
        let counts = inner.devices_by_process();
        if counts.len() != processes {
            return Err(invalid(format!(
                "JAX has {processes} processes, but their launcher has started {}",
                counts.len()
            )));
        }
        let owners =
            counts.into_iter().enumerate().flat_map(|(process, count)| repeat_n(process, count));
        let devices = Vec::from_iter(
            owners.enumerate().map(|(id, process)| Device::new(&inner, id, process)),
        );
        let own = devices.iter().filter(|device| device.local_id.is_some());
        let memories = own.flat_map(|device| device.memories()).copied().collect();
        let name = named("platform_name").map_or(Ok(PLATFORM.into()), NamedValue::text)?;
        Ok(Self { inner, name, devices, memories })
    }

    /// Those of this process.
    pub fn own_devices(&self) -> &[&'static Device] {
        &self.devices[self.inner.device().global_id()..][..self.inner.devices().len()]
    }

    pub fn device(&self, id: i64) -> Result<&'static Device> {
        let count = self.devices.len();
        let found = usize::try_from(id).ok().and_then(|id| self.devices.get(id).copied());
        found.ok_or_else(|| invalid(format!("there is no device {id}: the client has {count}")))
    }
}

functions! {
    fn Plugin_Initialize() {}

    fn Plugin_Attributes() -> (attributes: Span<NamedValue>) {
        Span::new(&ATTRIBUTES)
    }

    fn Client_Create(
        create_options: Span<NamedValue>,
        kv_get_callback: *const c_void,
        kv_get_user_arg: *const c_void,
        kv_put_callback: *const c_void,
        kv_put_user_arg: *const c_void,
    ) -> (client: Box<Client>) {
        Box::new(Client::new(create_options)?)
    }

    fn Client_Destroy(client: Option<Box<Client>>) {
        *client = None;
    }

    fn Client_PlatformName(client: &'static Client) -> (platform_name: Span<u8>) {
        Span::text(&client.name)
    }

    fn Client_PlatformVersion(client: &'static Client) -> (platform_version: Span<u8>) {
        Span::text(concat!("hloom ", env!("CARGO_PKG_VERSION")))
    }

    fn Client_ProcessIndex(client: &'static Client) -> (process_index: c_int) {
        client.inner.process() as c_int
    }

    /// MPI tells of a process that has gone.
    fn Client_UpdateGlobalProcessInfo() {}

    fn Client_Devices(client: &'static Client) -> (devices: Span<&'static Device>) {
        Span::new(&client.devices)
    }

    fn Client_AddressableDevices(client: &'static Client)
        -> (addressable_devices: Span<&'static Device>)
    {
        Span::new(client.own_devices())
    }

    fn Client_AddressableMemories(client: &'static Client)
        -> (addressable_memories: Span<&'static Memory>)
    {
        Span::new(&client.memories)
    }

    fn Client_LookupDevice(client: &'static Client, id: c_int) -> (device: &'static Device) {
        client.device((*id).into())?
    }

    fn Client_LookupAddressableDevice(client: &'static Client, local_hardware_id: c_int)
        -> (addressable_device: &'static Device)
    {
        client.device(client.own_devices()[0].id as i64 + i64::from(*local_hardware_id))?
    }

    fn Client_DefaultDeviceAssignment(
        client: &'static Client,
        num_replicas: c_int,
        num_partitions: c_int,
        default_assignment_size: usize,
        default_assignment: *mut c_int,
    ) {
        let count = i64::from(*num_replicas) * i64::from(*num_partitions);
        client.device(count - 1)?;
        if *default_assignment_size < count as usize {
            return Err(invalid(format!("the assignment has no room for {count} devices")));
        }
        for id in 0..count as usize {
            // SAFETY: the caller's array has room for this many.
            unsafe { default_assignment.add(id).write(id as c_int) };
        }
    }
}
