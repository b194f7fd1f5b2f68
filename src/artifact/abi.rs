//! The binary interface between compiled code and the runtime.
//!
//! Saved artifacts depend on every layout here: [`Context`] and [`Table`] only ever grow at their
//! ends. Compiled code imports no symbol of the runtime; it reaches everything through its context.
//!
//! The entry's `buffers` are, in order: the arguments, the results, the arena and the constants.
//! A token is a null pointer, and all else is not null, even if empty. It is aligned to 64 bytes,
//! except that on the CPU an argument that is only read may be aligned just for its elements.
//!
//! A result with an [`Alias`](super::Alias) has the same pointer as its argument; the runtime has
//! made the copy that protects a lent one. The code writes no other argument, and does not write a
//! pass-through result. Lent arguments may be the same memory.
//!
//! On a GPU all of these are device pointers, and one more follows: the constants in host memory.
//! The table's functions then only queue their work, in order, unless they say that they wait.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;

/// The symbol of the [`Entry`].
pub const ENTRY_SYMBOL: &str = "hloom_entry";

/// Raised whenever [`Context`], [`Table`] or what a [`Kernel`] is told grows.
pub const VERSION: u64 = 3;

/// What the entry and the table's functions return. When a function gives anything but [`OK`],
/// the entry returns that at once; the runtime holds the error itself.
pub type Status = i32;
pub const OK: Status = 0;
/// What the entry returns when it finds the cancel flag set.
pub const CANCELLED: Status = 1;
pub const FAILED: Status = 2;

/// The whole program.
pub type Entry = unsafe extern "C" fn(context: *const Context, buffers: *const *mut u8) -> Status;

/// Does the tasks `begin..end` of a launch. The first 8 bytes of `scratch` are zero at a thread's
/// first call in each launch, and the next 8 hold the number of the device's threads.
pub type Kernel =
    unsafe extern "C" fn(buffers: *const *mut u8, scratch: *mut u8, begin: i64, end: i64);

pub type Transfer = unsafe extern "C" fn(
    context: *const Context,
    destination: *mut u8,
    source: *const u8,
    bytes: i64,
) -> Status;

/// The state of one execution. It does not change while the entry runs.
#[repr(C)]
pub struct Context {
    pub table: *const Table,
    /// A byte that loops poll with a relaxed atomic load. Never null.
    pub cancel: *const AtomicBool,
    /// The calling thread's scratch, of the artifact's `scratch_bytes`, for kernels that the code
    /// calls directly. The code zeroes its first 8 bytes before each such call. On a GPU it is
    /// device memory, which the launches of one execution share and the host must not touch.
    pub scratch: *mut u8,
    /// The platform's stream; null on the CPU.
    pub stream: *mut c_void,
    pub replica: u32,
    pub partition: u32,
}

/// The functions of the runtime.
#[repr(C)]
pub struct Table {
    pub version: u64,
    /// Runs the tasks `0..tasks` of a kernel on the thread pool, and waits for them.
    pub parallel: unsafe extern "C" fn(
        context: *const Context,
        kernel: Kernel,
        buffers: *const *mut u8,
        tasks: i64,
        scratch_bytes: i64,
    ) -> Status,
    /// Makes the custom call at this position of the artifact's list. `buffers` has the leaves of
    /// its operands, then those of its results.
    pub call:
        unsafe extern "C" fn(context: *const Context, site: i64, buffers: *const *mut u8) -> Status,
    /// Copies between buffers that do not overlap, on several threads if they are large.
    /// On a GPU both are on the device.
    pub copy: Transfer,
    /// Code compiled for profiling calls this before each launch on the host.
    pub begin_launch: unsafe extern "C" fn(context: *const Context) -> Status,
    /// And this after it, with the launch's position in the artifact's list of kernels.
    pub end_launch: unsafe extern "C" fn(context: *const Context, kernel: i64) -> Status,
    /// On a GPU, makes the launch at this position of the artifact's list of kernels, and times it
    /// for a profile. `parameters` points to each parameter's value, and is read before it returns.
    pub launch: unsafe extern "C" fn(
        context: *const Context,
        kernel: i64,
        parameters: *const *const u8,
    ) -> Status,
    /// On a GPU, copies from the host to the device. The source is read before it returns.
    pub upload: Transfer,
    /// On a GPU, copies from the device to the host, and waits.
    pub download: Transfer,
}

/// Where compiled code finds the fields, in bytes.
#[cfg(feature = "compiler")]
pub mod offset {
    use std::mem::offset_of;

    use super::{Context, Table};

    pub const TABLE: usize = offset_of!(Context, table);
    pub const CANCEL: usize = offset_of!(Context, cancel);
    pub const SCRATCH: usize = offset_of!(Context, scratch);

    pub const PARALLEL: usize = offset_of!(Table, parallel);
    pub const CALL: usize = offset_of!(Table, call);
    pub const COPY: usize = offset_of!(Table, copy);
    pub const BEGIN_LAUNCH: usize = offset_of!(Table, begin_launch);
    pub const END_LAUNCH: usize = offset_of!(Table, end_launch);
    pub const LAUNCH: usize = offset_of!(Table, launch);
    pub const UPLOAD: usize = offset_of!(Table, upload);
    pub const DOWNLOAD: usize = offset_of!(Table, download);
}

#[cfg(all(test, feature = "compiler"))]
mod tests {
    use super::offset::*;

    #[test]
    fn offsets_never_move() {
        assert_eq!([TABLE, CANCEL, SCRATCH], [0, 8, 16]);
        assert_eq!([PARALLEL, CALL, COPY, BEGIN_LAUNCH, END_LAUNCH], [8, 16, 24, 32, 40]);
        assert_eq!([LAUNCH, UPLOAD, DOWNLOAD], [48, 56, 64]);
    }
}
