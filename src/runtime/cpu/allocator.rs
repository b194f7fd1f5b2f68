//! Fresh memory from the operating system.

use std::ptr::NonNull;

use crate::runtime::{Allocator, Memory};
use crate::types::{AlignedBytes, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Gives large blocks on huge pages, which are faulted in faster and spare the TLB.
pub(crate) struct HostAllocator;

impl Allocator for HostAllocator {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        let padding = if bytes >= HUGE_PAGE { HUGE_PAGE } else { 0 };
        let mut owner = Box::new(AlignedBytes::zeroed(bytes.saturating_add(padding))?);
        let skipped = owner.as_ptr().addr().wrapping_neg() % padding.max(1);
        let start = NonNull::from(&mut owner[skipped..]).cast::<u8>();
        if padding > 0 {
            // SAFETY: the range is ours and starts on a page, and the advice changes no contents.
            // It is only advice, so a refusal does not matter.
            unsafe { libc::madvise(start.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
        }
        // SAFETY: `owner` holds `bytes` zeroed bytes from `start`, and nothing else has them.
        Ok(unsafe { Memory::from_raw(start, bytes, owner) })
    }
}
