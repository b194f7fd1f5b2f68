//! The estimator: from work to time on a [`Machine`], and which of two times is the better.
//!
//! Every pass and target prices its choices here, in nanoseconds.

use std::iter::Sum;
use std::ops::Add;

use super::machine::{LINE_BYTES, Machine};
use crate::codegen::graph::index::ceil_div;
use crate::types::ElementType::F32;

/// A task should take this long, to hide the decoding of its number.
const TASK_NANOS: f64 = 300.0;

/// So many tasks for each core let the others make up for one that is late.
const TASKS_PER_CORE: i64 = 16;

/// To halve its time on the most cores, a kernel may be slower by this factor on the fewest: if it
/// is short, and if it takes over `LONG_KERNEL_NANOS`, when it would hold up a whole program.
const PRICE_OF_HALVING: [f64; 2] = [1.05, 1.2];
const LONG_KERNEL_NANOS: f64 = 1e6;

/// What an instruction of code costs to compile: as a share of the kernel's time, and in
/// nanoseconds for each run.
const PRICE_OF_CODE: [f64; 2] = [4e-5, 0.02];

/// What one launch costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Its time on one core.
    pub nanos: f64,
    /// The pieces of that work which cores can share.
    pub tasks: i64,
    /// What each core spends again on work that another has done too, such as packing.
    pub repeated_nanos: f64,
    /// The size of its code.
    pub instructions: f64,
}

/// What a series of launches costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// The time on one core, on the machine's fewest, and on its most.
    pub nanos: [f64; 3],
    pub instructions: f64,
}

/// Memory that a kernel goes through once.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub bytes: f64,
    /// The length of the runs in which those lie together.
    pub run_bytes: f64,
    /// The runs that are in progress side by side.
    pub streams: f64,
}

impl Traffic {
    pub fn in_order(bytes: f64) -> Self {
        Self { bytes, run_bytes: bytes, streams: 1.0 }
    }
}

impl Machine {
    pub fn nanos(&self, cycles: f64) -> f64 {
        cycles / self.gigahertz
    }

    /// A core's time for so many operations on one element each, done in vectors.
    pub fn arithmetic(&self, operations: i64) -> f64 {
        self.nanos(operations as f64 / self.lanes(F32) as f64 / self.issue_width)
    }

    /// A core's time for `traffic`, in a kernel that touches `footprint` bytes in all.
    pub fn transfer(&self, traffic: Traffic, footprint: f64) -> f64 {
        let level = self.level(footprint);
        let runs = traffic.bytes / traffic.run_bytes.max(LINE_BYTES as f64);
        let starting = runs * level.latency_cycles / self.overlapped_misses;
        // A prefetcher that follows many runs needs several to fill the memory's bus.
        let slowdown = match self.prefetched_streams as f64 {
            _ if footprint <= self.l2_bytes() as f64 => 1.0,
            followed if traffic.streams > followed => 1.3,
            _ if level != self.memory() => 1.0,
            followed => 1.0 + 0.25 * (1.0 / traffic.streams - 1.0 / followed),
        };
        self.nanos(traffic.bytes / level.bytes_per_cycle * slowdown + starting)
    }

    /// A core's time to store an array of so many bytes, and to load it again in a later kernel.
    pub fn round_trip(&self, bytes: f64) -> f64 {
        let beyond_l1 = self.level(bytes.max(self.l2_bytes() as f64));
        self.nanos(2.0 * bytes / beyond_l1.bytes_per_cycle)
    }

    /// The time for arithmetic, and for a wait that goes on beside it, but never perfectly.
    pub fn overlapped(&self, arithmetic: f64, waiting: f64) -> f64 {
        arithmetic.max(waiting) + 0.25 * arithmetic.min(waiting)
    }

    /// Into how many tasks to cut so much work: one, unless a second core repays the fork and join.
    pub fn tasks_for(&self, nanos: f64) -> i64 {
        if nanos <= 2.0 * self.barrier_nanos {
            return 1;
        }
        let task_nanos = TASK_NANOS.min(self.barrier_nanos / 4.0);
        ((nanos / task_nanos) as i64).min(self.cores[1] * TASKS_PER_CORE)
    }

    /// Whether work in so many `tasks` would leave cores idle that it has enough work for.
    pub fn wants_more_tasks(&self, nanos: f64, tasks: i64) -> bool {
        tasks < 2 * self.cores[1] && nanos / tasks as f64 > 4.0 * self.barrier_nanos
    }

    pub fn estimate(&self, cost: Cost) -> Estimate {
        let tasks = cost.tasks.max(1);
        let on = |cores: i64| {
            let share = ceil_div(tasks, cores) as f64 / tasks as f64;
            let sharing = self.barrier_nanos + cost.repeated_nanos;
            self.launch_nanos + cost.nanos * share + if share < 1.0 { sharing } else { 0.0 }
        };
        Estimate {
            nanos: [1, self.cores[0], self.cores[1]].map(on),
            instructions: cost.instructions,
        }
    }
}

impl Estimate {
    /// Sorts ways to do the same work, the best first.
    pub fn rank<T>(candidates: &mut [(T, Self)]) {
        let least = candidates.iter().map(|(_, it)| it.nanos[0]).fold(f64::INFINITY, f64::min);
        let weight = PRICE_OF_HALVING[usize::from(least > LONG_KERNEL_NANOS)].log2();
        let score = |&Self { nanos: [_, few, many], instructions }: &Self| {
            let [share, nanos] = PRICE_OF_CODE.map(|price| price * instructions);
            (few * (1.0 + share) + nanos) * many.powf(weight)
        };
        candidates.sort_by(|a, b| score(&a.1).total_cmp(&score(&b.1)));
    }

    pub fn is_better_than(self, other: Self) -> bool {
        let mut both = [(true, self), (false, other)];
        Self::rank(&mut both);
        both[0].0
    }
}

impl Add for Estimate {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let nanos = [0, 1, 2].map(|at| self.nanos[at] + other.nanos[at]);
        Self { nanos, instructions: self.instructions + other.instructions }
    }
}

impl Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate(nanos: f64, tasks: i64) -> Estimate {
        Machine::CPU.estimate(Cost { nanos, tasks, ..Cost::default() })
    }

    #[test]
    fn a_long_kernel_pays_more_for_tasks_than_a_short_one() {
        assert!(estimate(1.2e7, 256).is_better_than(estimate(1e7, 8)));
        assert!(estimate(1e5, 8).is_better_than(estimate(1.2e5, 256)));
    }

    #[test]
    fn little_work_is_not_shared() {
        assert_eq!(Machine::CPU.tasks_for(1000.0), 1);
        assert!(estimate(1000.0, 1).is_better_than(estimate(1000.0, 8)));
    }
}
