//! The part of a compiled program that runs on a GPU.

use serde::{Deserialize, Serialize};

use super::routine::Routine;
use crate::types::{Error, ErrorKind, Result};

/// The kernels of a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct DeviceCode {
    /// What they were compiled for, such as `cuda:sm_90` or `gpu-emu:64`.
    pub target: String,
    /// PTX text, an HSACO, or the emulator's shared object. Empty if there is no kernel.
    #[serde(skip)]
    pub image: Vec<u8>,
}

impl DeviceCode {
    /// Refuses kernels that a `card` of their platform cannot run. PTX also runs on later cards,
    /// and the emulator has every width of warp.
    pub fn admit(&self, card: &str) -> Result<()> {
        let target = &self.target;
        let runs = match compute_capability(target).zip(compute_capability(card)) {
            Some((needed, own)) => needed <= own,
            None => target == card || target.starts_with("gpu-emu"),
        };
        let refusal = || {
            let message = format!("the program is compiled for {target}, but the GPU is {card}");
            Error::new(ErrorKind::FailedPrecondition, message)
        };
        runs.then_some(()).ok_or_else(refusal)
    }
}

/// The 90 of `cuda:sm_90`.
pub(crate) fn compute_capability(target: &str) -> Option<u32> {
    target.strip_prefix("cuda:sm_")?.parse().ok()
}

/// How a kernel is launched on a GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DeviceLaunch {
    /// The number of blocks along x, y and z.
    pub grid: [u32; 3],
    /// The number of threads in a block along x, y and z.
    pub block: [u32; 3],
    /// The size of each of the kernel's parameters, which is at most 8.
    pub parameter_bytes: Vec<u8>,
    /// The shared memory that a block is given when it is launched, and not by its kernel's code.
    #[serde(default)]
    pub shared_bytes: u32,
    /// What a vendor's library may do in place of the kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine: Option<Routine>,
}
