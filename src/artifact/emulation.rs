//! The binary interface between kernels that are compiled for `gpu-emu` and the emulator.
//!
//! A kernel is a function that runs one [`Thread`] until it ends or must meet others. All that it
//! needs to go on from there is in the thread's frame.

use std::collections::BTreeMap;

/// The symbol of a C string: the [`Descriptions`] as JSON.
pub const DESCRIPTIONS_SYMBOL: &str = "hloom_kernels";
/// The symbol of [`Resume`].
pub const RESUME_SYMBOL: &str = "hloom_resume";

/// What each lane may offer in one exchange within its warp.
pub const OFFER_BYTES: usize = 64;

/// Starts a thread. If that has no frame, it only sets `frame_bytes`.
pub type Start = unsafe extern "C" fn(thread: *mut Thread);
/// Goes on with a thread that has stopped to meet others.
pub type Resume = unsafe extern "C" fn(frame: *mut u8);

/// Has the emulator do or count something for a thread, which goes on afterwards.
pub type Request =
    unsafe extern "C" fn(thread: *mut Thread, service: Service, a: u64, b: u64, c: u64);

/// By the symbol of each kernel's [`Start`].
pub type Descriptions = BTreeMap<String, Description>;

/// What a kernel was compiled for.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Description {
    pub warp: usize,
    pub block: [u32; 3],
    pub shared_bytes: usize,
    /// Whether its launch must ask for those.
    #[serde(default)]
    pub has_dynamic_shared: bool,
    /// Whether it reports each access and matrix instruction.
    #[serde(default)]
    pub is_counted: bool,
    /// For each parameter.
    pub is_pointer: Vec<bool>,
}

/// Every field is made of 64-bit words.
#[repr(C)]
pub struct Thread {
    pub index: [u64; 3],
    pub lane: u64,
    pub block: *const Block,
    /// Two halves, each with [`OFFER_BYTES`] for every lane of the warp. Exchanges use them in
    /// turn, so a lane may make its next offer while others still read its last.
    pub offers: *mut u8,
    /// How many exchanges the thread has been in.
    pub exchanges: u64,
    pub frame: *mut u8,
    pub frame_bytes: usize,
    /// Why the thread has stopped, and a number whose meaning depends on that.
    pub stop: Stop,
    pub detail: u64,
    /// Where a bad access went.
    pub address: u64,
    /// The emulator's own state for the thread.
    pub services: *mut std::ffi::c_void,
}

/// What the threads of a block share.
#[repr(C)]
pub struct Block {
    pub index: [u64; 3],
    pub shared: *mut u8,
    pub parameters: *const Parameter,
    pub request: Request,
}

/// What a [`Request`] is for, and what its numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u64)]
#[cfg_attr(not(feature = "compiler"), expect(dead_code, reason = "compiled code makes these"))]
pub enum Service {
    /// The target, the source or null for zeros, and the bytes.
    StartCopy,
    CommitCopies,
    /// How many of the latest groups may stay pending.
    WaitForCopies,
    /// The address of an f32, and the bits of another to add to it atomically, without subnormal numbers.
    AddFlushed,
    /// The address, the bytes, and a number that tells the instructions of the kernel apart. It is odd
    /// in a main loop, which is one that has a barrier and carries values.
    CountLoad,
    CountStore,
    CountMatrixInstruction,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Parameter {
    /// A pointer is given as the host sees it.
    pub value: u64,
    /// The allocation that a pointer is in.
    pub start: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
#[cfg_attr(not(feature = "compiler"), expect(dead_code, reason = "compiled code makes these"))]
pub enum Stop {
    Ended,
    /// To meet its block. The detail tells the kernel's sync points apart.
    Barrier,
    /// To meet its warp, with the same detail.
    Exchange,
    /// The detail is the alignment that the access needs.
    BadGlobalAccess,
    BadSharedAccess,
}
