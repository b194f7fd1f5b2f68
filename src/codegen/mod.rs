//! From the region of a fusion to loops and vectors.
//!
//! `scalarize` composes the ops into an element `graph` over symbolic `index`es. A target's kernels
//! choose loops for that graph, and `evaluate` its nodes through `element`, `math` and `emit`.

pub mod cpu;
pub mod element;
pub mod emit;
mod evaluate;
pub mod gpu;
pub mod graph;
pub mod index;
mod keys;
mod math;
pub mod scalarize;
pub mod target;

use crate::ir::buffers::Buffers;
use crate::ir::{Attr, Op};

/// How the host program uses a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Usage {
    /// Whether the results already hold the arrays that the kernel updates.
    pub is_in_place: bool,
    pub is_in_loop: bool,
    /// Whether the innermost loop tests floats, so that their last bits decide how often it runs.
    pub steers_loop: bool,
    /// Whether a library should be able to take its place, for which it has to be one launch.
    pub is_for_library: bool,
    /// Whether the program is to be compiled frugally, and has no other kernel.
    pub may_be_frugal: bool,
}

impl Usage {
    /// That of a `loom.kernel`.
    pub fn of(kernel: Op) -> Self {
        let updates = kernel.attribute("updates").and_then(Attr::as_i64s).unwrap_or_default();
        let around = kernel.ancestors().find(|outer| outer.is("loom.loop"));
        Self {
            is_in_place: updates.iter().any(|&operand| operand >= 0),
            is_in_loop: around.is_some(),
            steers_loop: around.is_some_and(tests_floats),
            is_for_library: false,
            may_be_frugal: false,
        }
    }

    /// Whether fused multiply-adds gain so little that each op is better rounded as it is written.
    fn is_negligible(self, work: i64) -> bool {
        if self.is_in_loop { self.steers_loop && work <= 1000 } else { work <= 20_000 }
    }

    /// Whether the whole program takes so little time that short code matters more than fast code.
    fn is_frugal(self, work: i64) -> bool {
        self.may_be_frugal && !self.is_in_loop && self.is_negligible(work)
    }
}

/// Whether the condition of a loop reads floats.
fn tests_floats(looped: Op) -> bool {
    let kernels = looped
        .region(0)
        .ops()
        .into_iter()
        .filter(|op| op.is("loom.kernel") || op.is("loom.launch"));
    kernels.flat_map(|op| Buffers::of(op).ins).any(|buffer| buffer.shape().element().is_float())
}
