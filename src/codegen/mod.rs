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
    /// Whether the program [is adaptive](is_adaptive).
    pub is_adaptive: bool,
    /// Whether a library should be able to take its place, for which it has to be one launch.
    pub is_for_library: bool,
    /// Whether the program is to be compiled frugally, and has no other kernel.
    pub may_be_frugal: bool,
}

impl Usage {
    /// That of a `loom.kernel`.
    pub fn of(kernel: Op) -> Self {
        let updates = kernel.attribute("updates").and_then(Attr::as_i64s).unwrap_or_default();
        Self {
            is_in_place: updates.iter().any(|&operand| operand >= 0),
            is_in_loop: kernel.ancestors().any(|outer| outer.is("loom.loop")),
            is_adaptive: false,
            is_for_library: false,
            may_be_frugal: false,
        }
    }

    /// Whether fused multiply-adds gain so little that each op is better rounded as it is written.
    fn is_negligible(self, work: i64) -> bool {
        (self.is_adaptive || !self.is_in_loop) && work <= 20_000
    }

    /// Whether the whole program takes so little time that short code matters more than fast code.
    fn is_frugal(self, work: i64) -> bool {
        self.may_be_frugal && !self.is_in_loop && self.is_negligible(work)
    }
}

/// Whether the last bits of floats may decide how often some loop of `function` runs.
///
/// The gradient of such a loop takes its steps again in other loops, and is wrong unless they
/// round alike. So this holds for the whole program, and not for one loop.
pub fn is_adaptive(function: Op) -> bool {
    function.nested().into_iter().any(|op| op.is("loom.loop") && !tests_only_integers(op))
}

fn tests_only_integers(looped: Op) -> bool {
    let kernels = looped.region(0).ops().into_iter().filter(|op| op.is("loom.kernel"));
    let mut read = kernels.flat_map(|op| Buffers::of(op).ins).peekable();
    read.peek().is_some() && read.all(|buffer| buffer.shape().element().is_integer())
}
