//! The allocator that keeps freed memory for the next execution: fresh pages cost 1 ms for each MB.
//!
//! Invariant: the memory in use and in the cache together never exceed the most that was ever in
//! use by more than [`slack`]. Room is made by freeing the blocks that have been idle longest.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use crate::runtime::sync::lock;
use crate::runtime::{Allocator, Memory, Platform};
use crate::types::{ALIGNMENT, Result, out_of_memory};

/// Each power of two has `1 << CLASS_BITS` sizes of block, so at most an eighth is wasted.
const CLASS_BITS: u32 = 3;

fn slack(peak: usize) -> usize {
    peak.clamp(64 << 20, 1 << 30)
}

/// What a device's own allocator holds. The CPU's devices share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// The bytes of buffers and of running executions.
    pub in_use: usize,
    /// The most of those that there have been at once.
    pub peak: usize,
    /// Those in use, and those that are kept to be used again.
    pub reserved: usize,
}

pub(crate) struct CachingAllocator {
    this: Weak<Self>,
    source: Arc<dyn Allocator>,
    platform: Platform,
    /// The bytes held from the source, in use or idle.
    reserved: Arc<AtomicUsize>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// For each class of size, the blocks and the times at which they came back, oldest first.
    classes: Vec<VecDeque<(u64, Memory)>>,
    bytes: usize,
    clock: u64,
    peak_in_use: usize,
}

/// Counts a block among the reserved bytes until it is freed.
struct Reservation(Arc<AtomicUsize>, usize);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

/// The number and the size of the smallest class that holds `bytes`.
fn class_of(bytes: usize) -> Option<(usize, usize)> {
    let shift = bytes.max(ALIGNMENT << CLASS_BITS).ilog2() - CLASS_BITS;
    let size = bytes.max(1).checked_next_multiple_of(1 << shift)?;
    Some((((shift as usize) << CLASS_BITS) + (size >> shift), size))
}

impl CachingAllocator {
    pub fn new(source: Arc<dyn Allocator>, platform: Platform) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            source,
            platform,
            reserved: Arc::default(),
            idle: Mutex::default(),
        })
    }

    pub fn stats(&self) -> MemoryStats {
        let (idle, reserved) = (lock(&self.idle), self.reserved.load(Relaxed));
        MemoryStats {
            in_use: reserved.saturating_sub(idle.bytes),
            peak: idle.peak_in_use,
            reserved,
        }
    }

    /// Takes back a block that came from here.
    pub fn keep(&self, memory: Memory) {
        let class = class_of(memory.size()).map_or(0, |(class, _)| class);
        let idle = &mut *lock(&self.idle);
        if idle.classes.len() <= class {
            idle.classes.resize_with(class + 1, VecDeque::new);
        }
        idle.bytes += memory.size();
        idle.clock += 1;
        idle.classes[class].push_back((idle.clock, memory));
    }

    /// Frees idle blocks until at most `limit` bytes are reserved, or none is left.
    pub fn trim(&self, limit: usize) {
        while self.reserved.load(Relaxed) > limit {
            let Some(mut oldest) = lock(&self.idle).take_oldest() else { return };
            oldest.set_home(Weak::new());
        }
    }

    fn reserve(&self, size: usize) -> Result<Memory> {
        let fresh = Memory::allocate(&*self.source, size).or_else(|_| {
            self.trim(0);
            Memory::allocate(&*self.source, size)
        })?;
        let fresh = fresh.admit(self.platform)?;
        self.reserved.fetch_add(size, Relaxed);
        let start = std::ptr::NonNull::new(fresh.as_ptr()).ok_or_else(|| out_of_memory(size))?;
        let owner = (fresh, Reservation(self.reserved.clone(), size));
        // SAFETY: the owner holds the source's block, which has at least `size` bytes.
        let mut memory = unsafe { Memory::from_raw(start, size, owner) };
        memory.set_home(self.this.clone());
        memory.set_platform(Some(self.platform));
        Ok(memory)
    }
}

impl Idle {
    fn take_newest(&mut self, class: usize) -> Option<Memory> {
        let (_, memory) = self.classes.get_mut(class)?.pop_back()?;
        self.bytes -= memory.size();
        Some(memory)
    }

    fn take_oldest(&mut self) -> Option<Memory> {
        let since =
            |class: &&mut VecDeque<(u64, _)>| class.front().map_or(u64::MAX, |block| block.0);
        let (_, memory) = self.classes.iter_mut().min_by_key(since)?.pop_front()?;
        self.bytes -= memory.size();
        Some(memory)
    }
}

impl Allocator for CachingAllocator {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        let (class, size) = class_of(bytes).ok_or_else(|| out_of_memory(bytes))?;
        let mut idle = lock(&self.idle);
        let in_use = self.reserved.load(Relaxed).saturating_sub(idle.bytes);
        let peak = idle.peak_in_use.max(in_use.saturating_add(size));
        if let Some(memory) = idle.take_newest(class) {
            idle.peak_in_use = peak;
            return Ok(memory);
        }
        drop(idle);
        self.trim(peak.saturating_add(slack(peak)) - size);
        let memory = self.reserve(size)?;
        lock(&self.idle).peak_in_use = peak;
        Ok(memory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::cpu::HostAllocator;

    #[test]
    fn a_class_is_its_own_class_and_no_other_size_has_its_number() {
        let mut sizes = std::collections::BTreeMap::new();
        for bytes in (0..20_000).chain([1 << 30, (1 << 30) + 1]) {
            let (class, size) = class_of(bytes).unwrap();
            assert!(size >= bytes && size <= (bytes + bytes / 8).max(bytes + ALIGNMENT));
            assert_eq!(class_of(size), Some((class, size)));
            assert_eq!(*sizes.entry(class).or_insert(size), size);
        }
    }

    #[test]
    fn a_block_is_used_again_once_its_last_owner_is_gone() {
        let cache = CachingAllocator::new(Arc::new(HostAllocator), Platform::Cpu);
        let first = cache.allocate(1000).unwrap();
        let (address, second_owner) = (first.as_ptr(), first.share());
        drop(first);
        assert_ne!(cache.allocate(1000).unwrap().as_ptr(), address);
        drop(second_owner);
        assert_eq!(cache.allocate(1001).unwrap().as_ptr(), address);
    }

    #[test]
    fn ever_new_sizes_do_not_pile_up() {
        let cache = CachingAllocator::new(Arc::new(HostAllocator), Platform::Cpu);
        for megabytes in 1..=32 {
            cache.allocate(megabytes << 20).unwrap();
        }
        assert!(cache.reserved.load(Relaxed) <= (32 + 64) << 20);
        cache.trim(0);
        assert_eq!(cache.reserved.load(Relaxed), 0);
    }
}
