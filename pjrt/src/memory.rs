//! The kinds of memory of a device. On the CPU they are all one, and only their names differ.

use std::ffi::c_int;

use crate::abi::Span;
use crate::device::Device;

/// The first is the default, and a GPU's only one.
pub const KINDS: [&str; 3] = ["device", "pinned_host", "unpinned_host"];

/// What C knows as `PJRT_Memory`.
#[repr(C)]
pub struct Memory {
    /// It starts with a table of functions that may be left out.
    vtable: Option<&'static ()>,
    pub device: &'static Device,
    /// Its position among [`KINDS`].
    pub kind: usize,
    name: String,
}

impl Memory {
    pub fn new(device: &'static Device, kind: usize) -> &'static Self {
        let name = format!("HloomMemory({}, {})", device.id, KINDS[kind]);
        Box::leak(Box::new(Self { vtable: None, device, kind, name }))
    }
}

functions! {
    fn Memory_Id(memory: &'static Memory) -> (id: c_int) {
        (memory.device.id * KINDS.len() + memory.kind) as c_int
    }

    fn Memory_Kind(memory: &'static Memory) -> (kind: Span<u8>) {
        Span::text(KINDS[memory.kind])
    }

    fn Memory_Kind_Id(memory: &'static Memory) -> (kind_id: c_int) {
        memory.kind as c_int
    }

    fn Memory_DebugString(memory: &'static Memory) -> (debug_string: Span<u8>) {
        Span::text(&memory.name)
    }

    fn Memory_ToString(memory: &'static Memory) -> (to_string: Span<u8>) {
        Span::text(&memory.name)
    }

    fn Memory_AddressableByDevices(memory: &'static Memory) -> (devices: Span<&'static Device>) {
        Span::new(std::slice::from_ref(&memory.device))
    }
}
