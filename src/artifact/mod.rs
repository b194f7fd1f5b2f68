//! What the compiler hands to the runtime: the only place where the two meet.
//!
//! An artifact holds no address and no handle, so it means the same in any process. Arguments and
//! results are numbered as flat leaves, tokens included.

pub(crate) mod abi;
mod attribute;
mod call_site;
mod cost;
mod device;
pub(crate) mod emulation;
mod file;
mod manifest;
mod partitioning;
mod processor;
mod report;
pub(crate) mod routine;
mod signature;

pub use attribute::{Attribute, Attributes};
pub use call_site::ApiVersion;
pub(crate) use call_site::{BUILTIN_PREFIX, CallSite, Slot};
pub use cost::Cost;
#[cfg(feature = "compiler")]
pub(crate) use device::compute_capability;
pub(crate) use device::{DeviceCode, DeviceLaunch};
#[cfg(feature = "compiler")]
pub(crate) use partitioning::{CONCLUSION, MOVEMENTS};
pub(crate) use partitioning::{Partitioning, TICKET, WAIT};
pub(crate) use processor::Processor;
pub use signature::{Alias, AliasKind, Aliasing, Label, Signature, UnusedDonation};

use serde::{Deserialize, Serialize};

use crate::types::{Shape, SharedBytes, SourceLocation};

/// What is known of a program that cannot be compiled until it meets its arguments.
#[derive(Debug)]
pub(crate) struct Unspecialized {
    pub signature: Signature,
    pub replicas: usize,
    pub partitions: usize,
}

/// A compiled program that is not loaded. It can be saved, and run where there is no compiler.
///
/// It is native code: [load](crate::Client::load) only one that you would trust as a program.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// The [`abi::VERSION`] that the code was compiled against.
    pub(crate) abi_version: u32,
    pub(crate) processor: Processor,
    pub(crate) signature: Signature,
    pub(crate) aliasing: Aliasing,
    /// The bytes that each of the signature's host inputs must hold. The code never reads those.
    pub(crate) host_values: Vec<Vec<u8>>,
    /// A linked shared object that exports [`abi::ENTRY_SYMBOL`].
    pub(crate) object: Vec<u8>,
    /// The kernels, if the program is for a GPU. `object` is then its host side.
    pub(crate) device: Option<DeviceCode>,
    /// The large constants, which the code only reads.
    pub(crate) constants: SharedBytes,
    /// The checksum of constants that are mapped from a file and have not been read yet.
    pub(crate) unchecked_constants: Option<u32>,
    /// The size of the memory for temporaries that each execution needs.
    pub(crate) arena_bytes: usize,
    /// The offset and the shape of the temporaries, for people to read.
    pub(crate) arena: Vec<(usize, Shape)>,
    /// The most scratch memory that any kernel needs in one thread, or on a GPU in all.
    pub(crate) scratch_bytes: usize,
    /// The custom calls, which the code names by their position here.
    pub(crate) call_sites: Vec<CallSite>,
    /// The launches, which the code names by their position here.
    pub(crate) kernels: Vec<KernelInfo>,
    /// Whether a loop's number of trips depends on the arguments.
    pub(crate) has_open_loop: bool,
    pub(crate) replicas: usize,
    pub(crate) partitions: usize,
    /// If the program is sharded.
    pub(crate) partitioning: Option<Partitioning>,
    /// If it has collectives: a hash of it that does not depend on the machine.
    pub(crate) digest: Option<u64>,
}

impl Artifact {
    /// The types of the parameters and results.
    pub fn signature(&self) -> &Signature {
        self.partitioning.as_ref().map_or(&self.signature, |it| &it.signature)
    }

    /// How many devices it is sharded over, or else 1.
    pub fn devices(&self) -> usize {
        self.partitioning.as_ref().map_or(1, |_| self.replicas.saturating_mul(self.partitions))
    }

    /// The target of each custom call, those of hloom's own too.
    pub fn call_targets(&self) -> impl Iterator<Item = &str> {
        self.call_sites.iter().map(|site| site.target.as_str())
    }

    /// The same program, with another position in the source for each.
    #[cfg(feature = "compiler")]
    pub(crate) fn relocated(
        mut self,
        change: impl Fn(&SourceLocation) -> Option<SourceLocation>,
    ) -> Self {
        let calls = self.call_sites.iter_mut().map(|site| &mut site.location);
        for location in self.kernels.iter_mut().map(|kernel| &mut kernel.location).chain(calls) {
            *location = location.as_ref().and_then(&change);
        }
        self
    }

    /// The GPU that the program is compiled for, such as `cuda:sm_90`, or else `cpu`.
    pub fn target(&self) -> &str {
        self.device.as_ref().map_or("cpu", |code| &code.target)
    }
}

/// One launch in the program, and what a profile says about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    #[serde(default)]
    pub schedule: String,
    /// An estimate of its time on one thread, or on a whole GPU.
    #[serde(default)]
    pub nanos: u64,
    /// How often the loops around it repeat it, as far as that is known.
    #[serde(default)]
    pub trips: Option<u64>,
}

/// The part of a launch's work that the busiest of so many threads does.
pub(crate) fn busiest_share(tasks: u64, threads: usize) -> f64 {
    tasks.max(1).div_ceil(threads.max(1) as u64) as f64 / tasks.max(1) as f64
}
