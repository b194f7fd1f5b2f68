//! Devices. One object is both a device and its description.

use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::{Arc, OnceLock, Weak};

use hloom::{MemoryStats, Platform, Result};

use crate::abi::Span;
use crate::client::PLATFORM;
use crate::error::invalid;
use crate::memory::{KINDS, Memory};
use crate::named_value::NamedValue;

/// What C knows as `PJRT_Device` and `PJRT_DeviceDescription`.
pub struct Device {
    /// Among the devices of all processes.
    pub id: usize,
    process: usize,
    /// Among those of this process, if it is one of them.
    pub local_id: Option<usize>,
    client: Weak<hloom::Client>,
    kind: String,
    name: String,
    description: String,
    memories: OnceLock<Vec<&'static Memory>>,
}

impl Device {
    /// The few bytes are never freed, so that no buffer or executable can outlive its device.
    pub fn new(client: &Arc<hloom::Client>, id: usize, process: usize) -> &'static Self {
        let platform = client.platform();
        let local_id = client.devices().iter().position(|it| it.global_id() == id);
        let device: &Self = Box::leak(Box::new(Self {
            id,
            process,
            local_id,
            client: Arc::downgrade(client),
            kind: format!("{PLATFORM} {}", client.devices()[local_id.unwrap_or(0)].name()),
            name: format!("{PLATFORM}:{id}"),
            description: format!("HloomDevice({platform}:{id})"),
            memories: OnceLock::new(),
        }));
        let kinds = if platform == Platform::Cpu { KINDS.len() } else { 1 };
        device.memories.get_or_init(|| (0..kinds).map(|kind| Memory::new(device, kind)).collect());
        device
    }

    pub fn inner(&self) -> Result<hloom::Device> {
        let client = self.client.upgrade().ok_or_else(|| invalid("the client was destroyed"))?;
        let elsewhere = || invalid(format!("{} belongs to process {}", self.name, self.process));
        Ok(client.devices()[self.local_id.ok_or_else(elsewhere)?].clone())
    }

    /// By their kinds.
    pub fn memories(&self) -> &[&'static Memory] {
        self.memories.get().map_or(&[], Vec::as_slice)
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

    fn Device_AddressableMemories(device: &'static Device) -> (memories: Span<&'static Memory>) {
        Span::new(device.memories())
    }

    fn Device_DefaultMemory(device: &'static Device) -> (memory: &'static Memory) {
        device.memories()[0]
    }

    fn Device_MemoryStats(device: &'static Device) -> (
        bytes_in_use: i64,
        peak_bytes_in_use: Optional,
        num_allocs: Optional,
        largest_alloc_size: Optional,
        bytes_limit: Optional,
        bytes_reserved: Optional,
        peak_bytes_reserved: Optional,
        bytes_reservable_limit: Optional,
        largest_free_block_bytes: Optional,
        pool_bytes: Optional,
        // The struct's stated size ends at the last flag, without its padding.
        peak_pool_bytes: i64,
        peak_pool_bytes_is_set: bool,
    ) {
        let MemoryStats { in_use, peak, reserved, .. } = device.inner()?.memory_stats();
        let (known, none) = (|bytes| Optional(bytes as i64, true), Optional(0, false));
        (in_use as i64, known(peak), none, none, none, none, none, none, none, known(reserved), 0, false)
    }
}

/// Two fields: a number, and whether it is known.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Optional(i64, bool);
