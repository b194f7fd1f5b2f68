//! What one execution of an artifact costs, by the compiler's estimates.

use std::time::Duration;

use super::{Artifact, CallSite, KernelInfo, Slot};

/// What a custom call is taken to need for each byte of its arrays: that of a small factorisation.
const CALL_NANOS_PER_BYTE: u64 = 8;

/// The work of one execution on one device. A loop whose trips are not known counts once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The operations of the kernels.
    pub flops: u64,
    /// What kernels and custom calls read and write.
    pub bytes: u64,
    /// An estimate for one thread, unless it has such a loop.
    pub time: Option<Duration>,
}

impl Artifact {
    /// The work of one execution.
    pub fn cost(&self) -> Cost {
        let kernel = |it: &KernelInfo| (it.trips, [it.flops, it.bytes, it.nanos]);
        let call = |it: &CallSite| {
            let bytes =
                it.operands.iter().chain(&it.results).map(Slot::bytes).sum::<usize>() as u64;
            (it.trips, [0, bytes, bytes.saturating_mul(CALL_NANOS_PER_BYTE)])
        };
        let parts = self.kernels.iter().map(kernel).chain(self.call_sites.iter().map(call));
        let [flops, bytes, nanos] = parts.fold([0u64; 3], |totals, (trips, own)| {
            std::array::from_fn(|at| {
                totals[at].saturating_add(own[at].saturating_mul(trips.unwrap_or(1)))
            })
        });
        Cost { flops, bytes, time: (!self.has_open_loop).then(|| Duration::from_nanos(nanos)) }
    }
}
