//! What the emulator does for a thread that goes on: asynchronous copies, atomic sums, and counting.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::POISON;
use super::counter::Access;
use crate::artifact::emulation::{Service, Thread};

/// The state of one thread.
#[derive(Default)]
pub struct Services {
    /// The addresses of the block's shared memory.
    pub shared: Range<u64>,
    /// The copies that are not done, in their groups, and then those that are in none yet.
    groups: VecDeque<Vec<Copy>>,
    started: Vec<Copy>,
    /// Since they were last taken.
    pub accesses: Vec<Access>,
    pub matrix_instructions: u64,
}

/// It spoils its target when it is started, and is done as late as may be: when it is waited for.
struct Copy {
    to: *mut u8,
    /// Null for zeros.
    from: *const u8,
    bytes: usize,
}

impl Services {
    pub fn forget_copies(&mut self) {
        self.groups.clear();
        self.started.clear();
    }
}

/// A [`Request`](crate::artifact::emulation::Request).
///
/// # Safety
///
/// The thread must have its [`Services`], and the addresses must be ones that the kernel has checked.
pub unsafe extern "C" fn serve(thread: *mut Thread, service: Service, a: u64, b: u64, c: u64) {
    // SAFETY: as the caller promises, and nothing else uses them while their thread runs.
    let services = unsafe { &mut *(*thread).services.cast::<Services>() };
    match service {
        Service::StartCopy => {
            let copy = Copy { to: a as _, from: b as _, bytes: c as usize };
            // SAFETY: as the caller promises.
            unsafe { copy.to.write_bytes(POISON, copy.bytes) };
            services.started.push(copy);
        }
        Service::CommitCopies => services.groups.push_back(std::mem::take(&mut services.started)),
        Service::WaitForCopies => {
            let due = services.groups.len().saturating_sub(a as usize);
            for Copy { to, from, bytes } in services.groups.drain(..due).flatten() {
                // SAFETY: both were checked when the copy was started, in this block and launch.
                unsafe {
                    if from.is_null() {
                        to.write_bytes(0, bytes)
                    } else {
                        to.copy_from(from, bytes)
                    }
                }
            }
        }
        Service::AddFlushed => {
            // Shared memory has sums of its own, which keep such numbers.
            let is_global = !services.shared.contains(&a);
            let flush = |x: f32| if is_global && x.is_subnormal() { 0f32.copysign(x) } else { x };
            let add = |old| {
                Some(flush(flush(f32::from_bits(old)) + flush(f32::from_bits(b as u32))).to_bits())
            };
            // SAFETY: as the caller promises.
            _ = unsafe { AtomicU32::from_ptr(a as _) }.fetch_update(Relaxed, Relaxed, add);
        }
        Service::CountLoad | Service::CountStore => {
            let (is_store, is_shared) =
                (service == Service::CountStore, services.shared.contains(&a));
            services.accesses.push(Access { address: a, bytes: b, site: c, is_store, is_shared });
        }
        Service::CountMatrixInstruction => services.matrix_instructions += 1,
    }
}
