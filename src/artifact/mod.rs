//! What the compiler hands to the runtime: the only place where the two meet.
//!
//! An artifact holds no address and no handle, so it means the same in any process. Arguments and
//! results are numbered as flat leaves, tokens included.

pub(crate) mod abi;
mod attribute;
mod call_site;
mod device;
pub(crate) mod emulation;
mod signature;

pub use attribute::{Attribute, Attributes};
pub use call_site::ApiVersion;
pub(crate) use call_site::{BUILTIN_PREFIX, CallSite, Slot};
pub(crate) use device::{DeviceCode, DeviceLaunch};
pub use signature::{Alias, AliasKind, Aliasing, Signature, UnusedDonation};

use crate::types::{AlignedBytes, SourceLocation};

/// What is known of a program that cannot be compiled until it meets its arguments.
#[derive(Debug)]
pub(crate) struct Outline {
    pub signature: Signature,
    pub replicas: usize,
    pub partitions: usize,
}

/// A compiled program.
#[derive(Debug)]
pub(crate) struct Artifact {
    pub signature: Signature,
    pub aliasing: Aliasing,
    /// The bytes that each of the signature's host inputs must hold. The code never reads those.
    pub host_values: Vec<Vec<u8>>,
    /// A linked shared object that exports [`abi::ENTRY_SYMBOL`].
    pub object: Vec<u8>,
    /// The kernels, if the program is for a GPU. `object` is then its host side.
    pub device: Option<DeviceCode>,
    /// The large constants, which the code only reads.
    pub constants: AlignedBytes,
    /// The size of the memory for temporaries that each execution needs.
    pub arena_bytes: usize,
    /// The most scratch memory that any kernel needs in one thread, or on a GPU in all.
    pub scratch_bytes: usize,
    /// The custom calls, which the code names by their position here.
    pub call_sites: Vec<CallSite>,
    /// The launches, which the code names by their position here.
    pub kernels: Vec<KernelInfo>,
    pub replicas: usize,
    pub partitions: usize,
}

/// One launch in the program, and what a profile says about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct KernelInfo {
    /// The kernel's symbol.
    pub name: String,
    /// `None` for a kernel that runs on the host.
    pub device: Option<DeviceLaunch>,
    /// What it computes, in a few words, such as `dot_general f32[64,128]`.
    pub summary: String,
    pub location: Option<SourceLocation>,
    pub tasks: u64,
    pub flops: u64,
    /// The bytes that it reads and writes.
    pub bytes: u64,
}
