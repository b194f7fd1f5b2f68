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

/// How the host program uses a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Usage {
    /// Whether the results already hold the arrays that the kernel updates.
    pub is_in_place: bool,
    pub is_in_loop: bool,
}

impl Usage {
    /// Whether the kernel runs once and does so little that it may round each op as it is written.
    fn is_negligible(self, work: i64) -> bool {
        !self.is_in_loop && work <= 20_000
    }
}
