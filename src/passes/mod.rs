//! The passes, and the order in which they run.
//!
//! Each pass takes valid IR to valid IR that prints and parses. Nothing travels beside the IR.

mod alias;
mod array;
mod assign_buffers;
mod choose_layouts;
mod constant;
pub mod donation;
mod edit;
mod emit_kernels;
mod expand;
mod fuse;
mod lower_to_runtime;
mod schedule;
mod simplify;
pub mod storage;
mod sweep;
mod verify;

pub use crate::ir::Pass;

/// Every pass.
#[rustfmt::skip]
pub const ALL: &[Pass] = &[
    Pass { name: "choose-layouts", summary: "Prepare the operands of products and long reductions", run: choose_layouts::run },
    Pass { name: "fuse", summary: "Gather ops into fusions, each to become one kernel", run: fuse::run },
    Pass { name: "emit-kernels", summary: "Turn each kernel into loops and vectors", run: emit_kernels::run },

    Pass { name: "verify-stablehlo", run: verify::run, summary: "Check the specification's constraints" },
    Pass { name: "expand", run: expand::run, summary: "Reduce the program to a small core of ops" },
    Pass { name: "simplify", run: simplify::run, summary: "Remove work by exact rewrites" },

    Pass { name: "schedule", run: schedule::run, summary: "Order the ops of each block" },
    Pass { name: "alias", run: alias::run, summary: "Decide which values share a buffer" },
    Pass { name: "assign-buffers", run: assign_buffers::run, summary: "Give each buffer its place" },

    Pass { name: "lower-to-runtime", run: lower_to_runtime::run, summary: "Write the host program" },
];

/// Passes that run one after the other, which `hloom-opt` runs under the flag `--NAME`.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub name: &'static str,
    pub summary: &'static str,
    stages: &'static [&'static [&'static str]],
}

/// From any StableHLO to fusions of tensors.
pub const TO_FUSIONS: &[&str] = &[
    // First, so that no later pass has to doubt its input.
    "verify-stablehlo",
    // Everything below knows only the small core that this leaves.
    "expand",
    // Folds transposes into products before their layouts are chosen.
    "simplify",
    "choose-layouts",
    // Again, to share the new packs and hoist them out of loops.
    "simplify",
    // Last, because nothing can be rewritten across the edge of a fusion.
    "fuse",
];

/// From fusions of tensors to kernels on placed buffers.
pub const TO_BUFFERS: &[&str] = &[
    // Which values can share storage depends on the order in which they live.
    "schedule",
    "alias",
    // Only now is it known which buffers there are.
    "assign-buffers",
];

/// From kernels to their loops, and to launches, which know their numbers of tasks.
pub const TO_KERNELS: &[&str] = &["emit-kernels"];

/// From launches to a host program. Last, since an artifact's lists are read from what it replaces.
pub const TO_HOST: &[&str] = &["lower-to-runtime"];

pub const OPTIMIZE: Pipeline = Pipeline {
    name: "hloom-optimize",
    summary: "From StableHLO to fusions",
    stages: &[TO_FUSIONS],
};

pub const BUFFERIZE: Pipeline = Pipeline {
    name: "hloom-bufferize",
    summary: "From StableHLO to kernels on placed buffers",
    stages: &[TO_FUSIONS, TO_BUFFERS],
};

pub const CPU: Pipeline = Pipeline {
    name: "hloom-cpu",
    summary: "From StableHLO to CPU kernels and their host program",
    stages: &[TO_FUSIONS, TO_BUFFERS, TO_KERNELS, TO_HOST],
};

pub const PIPELINES: &[Pipeline] = &[OPTIMIZE, BUFFERIZE, CPU];

impl Pipeline {
    pub fn passes(self) -> impl Iterator<Item = &'static Pass> {
        of(self.stages)
    }
}

/// The passes of some stages, in order.
pub fn of(stages: &[&[&str]]) -> impl Iterator<Item = &'static Pass> {
    let names = stages.iter().copied().flatten();
    names.filter_map(|&name| ALL.iter().find(|pass| pass.name == name))
}
