//! From the region of a fusion to loops and vectors.
//!
//! `scalarize` composes the ops into an element `graph` over symbolic `index`es. A target's kernels
//! choose loops for that graph, and emit its nodes through `element`, `math` and `emit`.

pub mod cpu;
pub mod element;
pub mod emit;
pub mod graph;
pub mod index;
mod math;
pub mod scalarize;
pub mod target;
