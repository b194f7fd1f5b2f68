//! The passes, and the order in which they run.
//!
//! Each pass takes valid IR to valid IR that prints and parses. Nothing travels beside the IR.

mod verify;

pub use crate::ir::Pass;

/// Every pass.
pub const ALL: &[Pass] = &[Pass {
    name: "verify-stablehlo",
    summary: "Check the constraints of the specification",
    run: verify::run,
}];

/// Passes that run one after the other, which `hloom-opt` runs under the flag `--NAME`.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub name: &'static str,
    pub summary: &'static str,
    stages: &'static [&'static [&'static str]],
}

/// From any StableHLO to fusions of tensors.
const TO_FUSIONS: &[&str] = &[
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
const TO_BUFFERS: &[&str] = &[
    // Which values can share storage depends on the order in which they live.
    "schedule",
    "alias",
    // Only now is it known which buffers there are.
    "assign-buffers",
];

/// From kernels on placed buffers to loops and a host program.
const TO_CPU: &[&str] = &[
    "emit-kernels",
    // Needs each launch's number of tasks.
    "lower-to-runtime",
];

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
    stages: &[TO_FUSIONS, TO_BUFFERS, TO_CPU],
};

pub const PIPELINES: &[Pipeline] = &[OPTIMIZE, BUFFERIZE, CPU];

impl Pipeline {
    pub fn passes(self) -> impl Iterator<Item = &'static Pass> {
        let names = self.stages.iter().copied().flatten();
        names.filter_map(|&name| ALL.iter().find(|pass| pass.name == name))
    }
}
