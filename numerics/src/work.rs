//! How much a routine computes, and in how many tasks, from sizes alone.
//!
//! Beside each routine is a method of [`Work`] that takes the same steps and only counts them. It
//! leaves out copying, and assumes a typical matrix where the routine iterates.

use std::collections::BTreeMap;

use crate::host::task_count;

/// Arithmetic that is shared evenly among tasks, which may all run at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phase {
    /// The number of real additions and multiplications.
    pub flops: f64,
    /// The number of tasks. It is 1 for what only one thread can do.
    pub tasks: usize,
}

/// A tally of the steps of routines.
#[derive(Default)]
pub struct Work {
    multiply_adds_by_tasks: BTreeMap<usize, f64>,
}

impl Work {
    /// The steps so far, with those that have as many tasks taken together.
    pub fn phases(&self, is_complex: bool) -> Vec<Phase> {
        let flops = if is_complex { 8.0 } else { 2.0 };
        let steps = self.multiply_adds_by_tasks.iter().filter(|step| *step.1 > 0.0);
        steps.map(|(&tasks, count)| Phase { flops: flops * count, tasks }).collect()
    }

    /// A call of [`for_each`](crate::for_each) on problems that each take this work. Each task may
    /// start tasks of its own.
    pub fn repeated(&self, count: usize, work: usize) -> Self {
        let (mut all, outer) = (Self::default(), task_count(count, work));
        for (&tasks, each) in &self.multiply_adds_by_tasks {
            all.add(outer.saturating_mul(tasks), each * count as f64);
        }
        all
    }

    /// So many multiply-adds on one thread.
    pub(crate) fn serial(&mut self, multiply_adds: f64) {
        self.add(1, multiply_adds);
    }

    /// A call of [`for_each`](crate::for_each), with so many multiply-adds in all.
    pub(crate) fn for_each(&mut self, count: usize, work: usize, multiply_adds: f64) {
        self.add(task_count(count, work), multiply_adds);
    }

    fn add(&mut self, tasks: usize, multiply_adds: f64) {
        *self.multiply_adds_by_tasks.entry(tasks).or_default() += multiply_adds;
    }
}

/// The product of some sizes, however large.
pub fn volume<const N: usize>(sizes: [usize; N]) -> f64 {
    sizes.iter().map(|&size| size as f64).product()
}
