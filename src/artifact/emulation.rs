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

/// By the symbol of each kernel's [`Start`].
pub type Descriptions = BTreeMap<String, Description>;

/// What a kernel was compiled for.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Description {
    pub warp: usize,
    pub block: [u32; 3],
    pub shared_bytes: usize,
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
}

/// What the threads of a block share.
#[repr(C)]
pub struct Block {
    pub index: [u64; 3],
    pub shared: *mut u8,
    pub parameters: *const Parameter,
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
