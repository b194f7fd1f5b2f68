//! How much faster several threads can make a program, going by its tasks.

use crate::artifact::{Artifact, busiest_share};
use crate::runtime::calls::builtin;

/// The arithmetic that a core does in a nanosecond where no estimate of its time is at hand.
const FLOPS_PER_NANOSECOND: f64 = 50.0;

impl Artifact {
    /// The most by which so many `threads` can speed the program up: its work, over that of the
    /// busiest thread in each launch and each built-in call.
    ///
    /// Work is weighed by its estimated time, and by the trips of the loops whose length is known.
    /// This is a bound, in which memory is never a bottleneck and a fork and join is free.
    pub fn speedup_bound(&self, threads: usize) -> f64 {
        let times = |trips: Option<u64>| trips.unwrap_or(1) as f64;
        let kernels = self.kernels.iter().filter(|kernel| kernel.device.is_none()).map(|kernel| {
            let nanos = if kernel.nanos > 0 {
                kernel.nanos as f64
            } else {
                kernel.flops as f64 / FLOPS_PER_NANOSECOND
            };
            (nanos * times(kernel.trips), kernel.tasks)
        });
        let calls = self.call_sites.iter().flat_map(|site| {
            let phases = builtin::phases(site).into_iter();
            phases.map(|it| (it.flops / FLOPS_PER_NANOSECOND * times(site.trips), it.tasks as u64))
        });
        let (all, busiest) =
            kernels.chain(calls).fold((0.0, 0.0), |(all, busiest), (nanos, tasks)| {
                (all + nanos, busiest + nanos * busiest_share(tasks, threads))
            });
        if busiest > 0.0 { all / busiest } else { 1.0 }
    }
}
