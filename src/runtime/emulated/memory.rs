//! The emulated device's memory.
//!
//! Invariant: the host can neither read nor write at a device address. The bytes are elsewhere,
//! and a copy or a launch finds them by looking the address up when it runs.

use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::POISON;
use crate::runtime::Memory;
use crate::runtime::sync::lock;
use crate::types::{AlignedBytes, Result, internal, out_of_memory};

/// How much memory a device has.
const CAPACITY: usize = 8 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Device,
    Pinned,
}

/// All the memory that one device can reach.
#[derive(Default)]
pub struct AddressSpace {
    /// By the addresses that their users know.
    allocations: Mutex<BTreeMap<usize, Arc<Allocation>>>,
    used: AtomicUsize,
}

pub struct Allocation {
    side: Side,
    /// Where the bytes really are.
    pub contents: *mut u8,
    pub bytes: usize,
    _storage: AlignedBytes,
}

// SAFETY: `contents` points into the storage, and each use of it has its own reason.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

/// Keeps an allocation in its address space.
struct Owner {
    space: Arc<AddressSpace>,
    address: usize,
    _reservation: Option<Reservation>,
}

/// Addresses that belong to nothing else, and that fault when they are touched.
struct Reservation {
    address: usize,
    bytes: usize,
}

impl AddressSpace {
    pub fn allocate(self: &Arc<Self>, side: Side, bytes: usize) -> Result<Memory> {
        if bytes > CAPACITY.saturating_sub(self.used.load(Relaxed)) {
            return Err(out_of_memory(bytes));
        }
        let mut storage = AlignedBytes::zeroed(bytes)?;
        let contents = storage.as_mut_ptr();
        // SAFETY: the storage has so many bytes.
        unsafe { contents.write_bytes(POISON, bytes) };
        // One byte more, so that the end of an allocation is not the start of the next.
        let reservation =
            (side == Side::Device).then(|| Reservation::new(bytes + 1)).transpose()?;
        let start = reservation.as_ref().map_or(contents, |it| it.address as *mut u8);
        let allocation = Allocation { side, contents, bytes, _storage: storage };
        lock(&self.allocations).insert(start.addr(), Arc::new(allocation));
        self.used.fetch_add(bytes, Relaxed);
        let owner = Owner { space: self.clone(), address: start.addr(), _reservation: reservation };
        let start = NonNull::new(start).ok_or_else(|| out_of_memory(bytes))?;
        // SAFETY: to this device the address has these bytes, until the owner is dropped.
        Ok(unsafe { Memory::from_raw(start, bytes, owner) })
    }

    /// The allocation that has `bytes` bytes at `address`, and where those really are.
    pub fn find(
        &self,
        side: Side,
        address: usize,
        bytes: usize,
    ) -> Result<(Arc<Allocation>, *mut u8)> {
        match lock(&self.allocations).range(..=address).next_back() {
            Some((start, it))
                if it.side == side && (address - start).saturating_add(bytes) <= it.bytes =>
            {
                Ok((it.clone(), it.contents.wrapping_add(address - start)))
            }
            _ => Err(internal!("{address:#x} is not in {side} memory, or too close to its end")),
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let allocation = lock(&self.space.allocations).remove(&self.address);
        self.space.used.fetch_sub(allocation.map_or(0, |it| it.bytes), Relaxed);
    }
}

impl Reservation {
    fn new(bytes: usize) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: this asks for new addresses, and so disturbs nothing.
        match unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(out_of_memory(bytes)),
            start => Ok(Self { address: start as usize, bytes }),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing can have been stored in it.
        unsafe { libc::munmap(self.address as *mut _, self.bytes) };
    }
}
