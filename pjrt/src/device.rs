//! Devices. Each has one memory, so one object is the device, its description and its memory.

use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::{Arc, OnceLock, Weak};

use hloom::Result;

use crate::abi::Span;
use crate::client::PLATFORM;
use crate::error::invalid;
use crate::named_value::NamedValue;

pub const MEMORY_KIND: &str = "device";

/// What C knows as `PJRT_Device`, `PJRT_DeviceDescription` and `PJRT_Memory`.
#[repr(C)]
pub struct Device {
    /// A memory starts with a table of functions that may be left out.
    vtable: Option<&'static ()>,
    /// Among the devices of all processes.
    pub id: usize,
    process: usize,
    /// Among those of this process, if it is one of them.
    pub local_id: Option<usize>,
    client: Weak<hloom::Client>,
    kind: String,
    name: String,
    description: String,
    itself: OnceLock<&'static Device>,
}

impl Device {
    /// The few bytes are never freed, so that no buffer or executable can outlive its device.
    pub fn new(client: &Arc<hloom::Client>, id: usize, process: usize) -> &'static Self {
        let platform = client.platform();
        let local_id = client.devices().iter().position(|it| it.global_id() == id);
        Box::leak(Box::new(Self {
            vtable: None,
            id,
            process,
            local_id,
            client: Arc::downgrade(client),
            kind: format!("{PLATFORM} {}", client.devices()[local_id.unwrap_or(0)].name()),
            name: format!("{PLATFORM}:{id}"),
            description: format!("HloomDevice({platform}:{id})"),
            itself: OnceLock::new(),
        }))
    }

    pub fn inner(&self) -> Result<hloom::Device> {
        let client = self.client.upgrade().ok_or_else(|| invalid("the client was destroyed"))?;
        let elsewhere = || invalid(format!("{} belongs to process {}", self.name, self.process));
        Ok(client.devices()[self.local_id.ok_or_else(elsewhere)?].clone())
    }

    fn alone(&'static self) -> Span<&'static Self> {
        Span::new(std::slice::from_ref(self.itself.get_or_init(|| self)))
    }
}

/// The deleter of what the plugin keeps for itself.
pub extern "C" fn keep(_: *const c_void) {}

pub type Deleter = extern "C" fn(*const c_void);

functions! {
    fn DeviceDescription_Id(device_description: &'static Device) -> (id: c_int) {
        device_description.id as c_int
    }

    fn DeviceDescription_ProcessIndex(device_description: &'static Device)
        -> (process_index: c_int)
    {
        device_description.process as c_int
    }

    fn DeviceDescription_Attributes(device_description: &'static Device)
        -> (num_attributes: usize, attributes: *const NamedValue)
    {
        (0, null())
    }

    fn DeviceDescription_Kind(device_description: &'static Device) -> (device_kind: Span<u8>) {
        Span::text(&device_description.kind)
    }

    fn DeviceDescription_DebugString(device_description: &'static Device)
        -> (debug_string: Span<u8>)
    {
        Span::text(&device_description.name)
    }

    fn DeviceDescription_ToString(device_description: &'static Device) -> (to_string: Span<u8>) {
        Span::text(&device_description.description)
    }

    fn Device_GetDescription(device: &'static Device) -> (device_description: &'static Device) {
        *device
    }

    fn Device_GetAttributes(device: &'static Device) -> (
        attributes: Span<NamedValue>,
        device_attributes: *const c_void,
        attributes_deleter: Deleter,
    ) {
        (Span::new(&[]), null(), keep)
    }

    fn Device_IsAddressable(device: &'static Device) -> (is_addressable: bool) {
        device.local_id.is_some()
    }

    fn Device_LocalHardwareId(device: &'static Device) -> (local_hardware_id: c_int) {
        device.local_id.map_or(-1, |id| id as c_int)
    }

    fn Device_AddressableMemories(device: &'static Device) -> (memories: Span<&'static Device>) {
        device.alone()
    }

    fn Device_DefaultMemory(device: &'static Device) -> (memory: &'static Device) {
        *device
    }

    fn Memory_Id(memory: &'static Device) -> (id: c_int) {
        memory.id as c_int
    }

    fn Memory_Kind(memory: &'static Device) -> (kind: Span<u8>) {
        Span::text(MEMORY_KIND)
    }

    fn Memory_Kind_Id(memory: &'static Device) -> (kind_id: c_int) {
        0
    }

    fn Memory_DebugString(memory: &'static Device) -> (debug_string: Span<u8>) {
        Span::text(&memory.name)
    }

    fn Memory_ToString(memory: &'static Device) -> (to_string: Span<u8>) {
        Span::text(&memory.name)
    }

    fn Memory_AddressableByDevices(memory: &'static Device) -> (devices: Span<&'static Device>) {
        memory.alone()
    }
}
