//! Messages between the memories of GPUs, in the order of their streams, by NCCL or by RCCL, which
//! has its interface. The types are those of `nccl.h`.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::{Message, Peer};
use crate::runtime::library::{functions, open, open_nvidia};
use crate::runtime::sync::lock;
use crate::types::{Error, ErrorKind, Result, internal};

/// Names the library. Empty, it has collectives go through the host.
const LIBRARY: &str = "HLOOM_NCCL_LIBRARY";

/// `ncclUint8`.
pub const BYTE: c_int = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct UniqueId(pub [u8; 128]);

impl Default for UniqueId {
    fn default() -> Self {
        Self([0; _])
    }
}

pub type Handle = *mut c_void;

functions! {
    pub struct Nccl {
        ncclGetErrorString(c_int) -> *const c_char;
        ncclGetUniqueId(*mut UniqueId);
        ncclCommInitRank(*mut Handle, c_int, UniqueId, c_int);
        ncclCommDestroy(Handle);
        ncclCommAbort(Handle);
        ncclGroupStart();
        ncclGroupEnd();
        ncclSend(*const c_void, usize, c_int, c_int, Handle, Handle);
        ncclRecv(*mut c_void, usize, c_int, c_int, Handle, Handle);
    }
}

impl Nccl {
    /// The library of this `name`, if the system has it, or else the one that the user names.
    pub fn load(name: &str) -> Result<Option<Self>> {
        match env::var_os(LIBRARY) {
            None => Ok(open_nvidia(name).and_then(Self::find).ok()),
            Some(named) if named.is_empty() => Ok(None),
            Some(named) => open(named)
                .and_then(Self::find)
                .map(Some)
                .map_err(|error| Error::new(ErrorKind::Unavailable, format!("{LIBRARY}: {error}"))),
        }
    }

    fn check(&self, status: c_int) -> Result<()> {
        // SAFETY: it gives a constant string for any status.
        let text =
            || unsafe { CStr::from_ptr((self.ncclGetErrorString)(status)) }.to_string_lossy();
        if status == 0 { Ok(()) } else { Err(internal!("NCCL has failed: {}", text())) }
    }
}

/// One member's communicator, in which each member has its number as its rank.
pub struct Link {
    nccl: &'static Nccl,
    /// Null until it is open, and once it is aborted.
    handle: Mutex<Handle>,
}

// SAFETY: NCCL lets any thread use a communicator, one at a time.
unsafe impl Send for Link {}
// SAFETY: likewise.
unsafe impl Sync for Link {}

impl Link {
    pub(super) fn new(nccl: &'static Nccl) -> Self {
        Self { nccl, handle: Mutex::new(null_mut()) }
    }

    pub(super) fn is_open(&self) -> bool {
        !lock(&self.handle).is_null()
    }

    pub(super) fn unique_id(&self) -> Result<UniqueId> {
        let mut id = UniqueId::default();
        // SAFETY: it has room for an id.
        self.nccl.check(unsafe { (self.nccl.ncclGetUniqueId)(&mut id) }).map(|()| id)
    }

    /// Waits for all `members` to do the same, each on a thread whose current device is its own.
    pub(super) fn open(&self, id: UniqueId, member: usize, members: usize) -> Result<()> {
        let mut handle = null_mut();
        // SAFETY: it has room for a handle.
        self.nccl.check(unsafe {
            (self.nccl.ncclCommInitRank)(&mut handle, members as c_int, id, member as c_int)
        })?;
        *lock(&self.handle) = handle;
        Ok(())
    }

    /// Queues messages on `stream`, as one group, so that none waits for another.
    ///
    /// # Safety
    ///
    /// Their memory must be the device's, and stay valid until the stream has passed them.
    pub unsafe fn queue(
        &self,
        stream: Handle,
        sends: &[Message],
        receives: &[Message],
    ) -> Result<()> {
        let (nccl, handle) = (self.nccl, lock(&self.handle));
        if handle.is_null() {
            return Err(Error::new(ErrorKind::Aborted, "another device has failed"));
        }
        let rank = |peer| if let Peer::Member(member) = peer { member as c_int } else { -1 };
        // SAFETY: the communicator is open, and the caller vouches for the memory.
        unsafe {
            nccl.check((nccl.ncclGroupStart)())?;
            let sends = sends.iter().map(|it| {
                (nccl.ncclSend)(it.data.cast(), it.bytes, BYTE, rank(it.peer), *handle, stream)
            });
            let receives = receives.iter().map(|it| {
                (nccl.ncclRecv)(it.data.cast(), it.bytes, BYTE, rank(it.peer), *handle, stream)
            });
            let queued = sends.chain(receives).try_for_each(|status| nccl.check(status));
            queued.and(nccl.check((nccl.ncclGroupEnd)()))
        }
    }

    /// Ends what is queued, which would otherwise wait for ever for a member that has failed.
    pub(super) fn abort(&self) {
        self.close(self.nccl.ncclCommAbort);
    }

    fn close(&self, function: unsafe extern "C" fn(Handle) -> c_int) {
        let handle = std::mem::replace(&mut *lock(&self.handle), null_mut());
        if !handle.is_null() {
            // SAFETY: the communicator is open, and nothing else has it now.
            unsafe { function(handle) };
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close(self.nccl.ncclCommDestroy);
    }
}
