//! From the region of a fusion to loops and vectors.
//!
//! `graph` says what a fusion computes, and `schedule` decides how. The emitters of `cpu` and `gpu`
//! follow that, and `evaluate` the graph's nodes through `element`, `math` and `emit`.

pub mod cpu;
pub mod element;
pub mod emit;
mod evaluate;
pub mod gpu;
pub mod graph;
mod math;
pub mod schedule;
