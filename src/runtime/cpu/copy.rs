//! Copies on the thread pool.

use std::ops::Range;
use std::ptr;

use super::ThreadPool;
use crate::types::Result;

/// A pointer that the threads of one launch share. Its tasks keep out of each other's way.
#[derive(Clone, Copy)]
pub(crate) struct Shared<P>(pub P);

// SAFETY: it is only an address; each use of it has its own reason.
unsafe impl<P> Sync for Shared<P> {}

impl<P: Copy> Shared<P> {
    pub fn get(&self) -> P {
        self.0
    }
}

/// Copies memory, on several threads if there is enough of it.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
pub(crate) unsafe fn copy(
    pool: &ThreadPool,
    to: *mut u8,
    from: *const u8,
    bytes: usize,
) -> Result<()> {
    const TASK_BYTES: usize = 64 << 10;
    let (to, from) = (Shared(to), Shared(from));
    let work = move |tasks: Range<usize>, _| {
        let (start, end) = (tasks.start * TASK_BYTES, bytes.min(tasks.end * TASK_BYTES));
        // SAFETY: each task copies its own part of the caller's ranges.
        unsafe {
            ptr::copy_nonoverlapping(from.get().add(start), to.get().add(start), end - start)
        };
    };
    pool.run(bytes.div_ceil(TASK_BYTES), ptr::null_mut(), 0, &work)
}
