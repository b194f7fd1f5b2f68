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
mod math;
pub mod schedule;

use crate::ir::{Attr, Op};

/// How the host program uses a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Usage {
    /// Whether the results already hold the arrays that the kernel updates.
    pub is_in_place: bool,
    /// Whether a library should be able to take its place, for which it has to be one launch.
    pub is_for_library: bool,
    /// Whether the program is to be compiled frugally, and runs this kernel once and no other.
    pub may_be_frugal: bool,
}

impl Usage {
    /// That of a `loom.kernel`.
    pub fn of(kernel: Op) -> Self {
        let updates = kernel.attribute("updates").and_then(Attr::as_i64s).unwrap_or_default();
        Self {
            is_in_place: updates.iter().any(|&operand| operand >= 0),
            is_for_library: false,
            may_be_frugal: false,
        }
    }
}
