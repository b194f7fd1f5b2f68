//! The passes, and the order in which they run.
//!
//! Each pass takes valid IR to valid IR that prints and parses. Nothing travels beside the IR.

mod alias;
pub mod analysis;
mod assign_buffers;
mod choose_layouts;
mod combine_collectives;
mod emit_kernels;
mod expand;
mod freeze;
mod fuse;
mod fuse_chains;
mod generate_numerics;
mod import_shardings;
mod insert_reshards;
mod lower_collectives;
pub mod lower_to_device;
mod lower_to_runtime;
mod mark_read_only;
mod merge_launches;
mod merge_loops;
mod order_ops;
mod overlap_collectives;
mod pack_weights;
mod partition;
mod place_on_host;
mod precompute;
mod propagate_shardings;
mod refine_shapes;
mod request_aliases;
mod rewrite;
mod schedule;
mod settle_aliases;
mod simplify;
mod verify;
mod widen_scatters;

use itertools::Itertools;

pub use crate::ir::Pass;
pub use rewrite::functions::Functions;

pub const VERIFY: Pass = Pass {
    name: "verify-stablehlo",
    summary: "Check the specification's constraints",
    run: verify::run,
};
const PLACE_ON_HOST: Pass = Pass {
    name: "place-on-host",
    summary: "Keep on the host what compiling needs, and on buffers what steers a GPU",
    run: place_on_host::run,
};
const SIMPLIFY: Pass =
    Pass { name: "simplify", summary: "Remove work by exact rewrites", run: simplify::run };
const SCHEDULE: Pass =
    Pass { name: "schedule", summary: "Decide how each fusion runs", run: schedule::run };

/// All that can be done to any StableHLO before its arguments are known.
pub const TO_VERIFIED: &[Pass] = &[
    // First, so that no later pass has to doubt its input.
    VERIFY,
    // While annotations are still where the program has them.
    Pass {
        name: "import-shardings",
        summary: "Read the annotations of Shardy and GSPMD, or drop them for one device",
        run: import_shardings::run,
    },
    // Before host inputs are found, which a frozen argument is not.
    Pass { name: "freeze", summary: "Make constants of frozen arguments", run: freeze::run },
    // While there are still calls to mark.
    PLACE_ON_HOST,
];

/// From there to fusions of tensors.
pub const TO_FUSIONS: &[Pass] = &[
    // Everything below knows only static shapes.
    Pass {
        name: "refine-shapes",
        summary: "Make every shape static, given the arguments",
        run: refine_shapes::run,
    },
    // Everything below knows only the small core that this leaves.
    Pass { name: "expand", summary: "Reduce the program to a small core of ops", run: expand::run },
    // After `expand`, which gives the ops and LAPACK's calls one form.
    Pass {
        name: "generate-numerics",
        summary: "Write small factorisations and FFTs as array ops, for a GPU",
        run: generate_numerics::run,
    },
    // After `expand`, so that only the core needs rules for sharding.
    Pass {
        name: "propagate-shardings",
        summary: "Give every array a sharding",
        run: propagate_shardings::run,
    },
    Pass {
        name: "insert-reshards",
        summary: "Make the operands of each op agree in their shardings",
        run: insert_reshards::run,
    },
    Pass {
        name: "partition",
        summary: "Make the program that each device runs",
        run: partition::run,
    },
    Pass {
        name: "combine-collectives",
        summary: "Make one collective of small ones that are independent",
        run: combine_collectives::run,
    },
    Pass {
        name: "lower-collectives",
        summary: "Split collectives into movements of data and plain ops",
        run: lower_collectives::run,
    },
    // Folds transposes into products before their layouts are chosen.
    SIMPLIFY,
    // After `simplify`, which looks for scatters as they were written.
    Pass {
        name: "widen-scatters",
        summary: "Carry the long sums of scatters in a wider type",
        run: widen_scatters::run,
    },
    Pass {
        name: "choose-layouts",
        summary: "Prepare the operands of products and long reductions",
        run: choose_layouts::run,
    },
    // Again, to share the new packs and hoist them out of loops.
    SIMPLIFY,
    // After `choose-layouts`, whose work on constants it also takes.
    Pass {
        name: "precompute",
        summary: "Move the work on large constants into a prelude, which runs when compiling",
        run: precompute::run,
    },
    // Before `fuse`, which would store what lies between the products.
    Pass {
        name: "fuse-chains",
        summary: "Fuse products with the large arrays between them, as in attention",
        run: fuse_chains::run,
    },
    // After all rewriting, because nothing can be rewritten across the edge of a fusion.
    Pass {
        name: "fuse",
        summary: "Gather ops into fusions, each to become one kernel",
        run: fuse::run,
    },
    // On fusions, which tell how a product reads its weights.
    Pass {
        name: "pack-weights",
        summary: "Lay weights out in panels, when compiling or before a loop",
        run: pack_weights::run,
    },
    // Before buffers are planned, since a schedule may need one.
    SCHEDULE,
    // After `expand`, since aliases number the leaves of tuples.
    Pass {
        name: "request-aliases",
        summary: "Add a caller's aliases to those that the program states",
        run: request_aliases::run,
    },
    // On fusions, which tell what is computed in place.
    Pass {
        name: "settle-aliases",
        summary: "Decide which results live in donated arguments",
        run: settle_aliases::run,
    },
];

/// From fusions of tensors to kernels on placed buffers.
pub const TO_BUFFERS: &[Pass] = &[
    // Which values can share storage depends on the order in which they live.
    Pass { name: "order-ops", summary: "Order the ops of each block", run: order_ops::run },
    Pass { name: "alias", summary: "Decide which values share a buffer", run: alias::run },
    // Before the host is given any counter, since such a loop counts for itself.
    Pass {
        name: "merge-loops",
        summary: "Make one GPU kernel of each loop of small ones",
        run: merge_loops::run,
    },
    // Again, for counters: on buffers a carry is one thing, and no longer a chain of values.
    PLACE_ON_HOST,
    // Again, for the kernels that those three have made or moved.
    SCHEDULE,
    // Before buffers get their places, since it makes them live longer.
    Pass {
        name: "overlap-collectives",
        summary: "Do other work between the start and the end of a collective",
        run: overlap_collectives::run,
    },
    // Only now is it known which buffers there are.
    Pass {
        name: "assign-buffers",
        summary: "Give each buffer its place",
        run: assign_buffers::run,
    },
];

/// From kernels to their loops, and to launches, which know their numbers of tasks.
pub const TO_KERNELS: &[Pass] = &[
    Pass {
        name: "emit-kernels",
        summary: "Turn each kernel into loops and vectors",
        run: emit_kernels::run,
    },
    // On kernels, since only they tell how many blocks and registers a launch takes.
    Pass {
        name: "merge-launches",
        summary: "Join small launches that do not depend on each other",
        run: merge_launches::run,
    },
    // Only now is it known which buffers each kernel gets together.
    Pass {
        name: "mark-read-only",
        summary: "Mark what a GPU's kernels only read",
        run: mark_read_only::run,
    },
    Pass {
        name: "pass-by-value",
        summary: "Hand the host's scalars to GPU kernels as parameters",
        run: place_on_host::by_value::run,
    },
];

/// From the `gpu` dialect to that of the GPU's maker.
pub const TO_DEVICE: &[Pass] = &[Pass {
    name: "lower-to-device",
    summary: "Lower a GPU's kernels to NVVM, ROCDL or the emulator's code",
    run: lower_to_device::run,
}];

/// From launches to a host program. Last, since an artifact's lists are read from what it replaces.
pub const TO_HOST: &[Pass] = &[Pass {
    name: "lower-to-runtime",
    summary: "Write the host program",
    run: lower_to_runtime::run,
}];

/// Passes that run one after the other, which `hloom-opt` runs under the flag `--NAME`.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub name: &'static str,
    pub summary: &'static str,
    stages: &'static [&'static [Pass]],
}

pub const PIPELINES: &[Pipeline] = &[
    Pipeline {
        name: "hloom-optimize",
        summary: "From StableHLO to fusions",
        stages: &[TO_VERIFIED, TO_FUSIONS],
    },
    Pipeline {
        name: "hloom-bufferize",
        summary: "From StableHLO to kernels on placed buffers",
        stages: &[TO_VERIFIED, TO_FUSIONS, TO_BUFFERS],
    },
    Pipeline {
        name: "hloom-cpu",
        summary: "From StableHLO to CPU kernels and their host program",
        stages: &[TO_VERIFIED, TO_FUSIONS, TO_BUFFERS, TO_KERNELS, TO_HOST],
    },
    Pipeline {
        name: "hloom-gpu",
        summary: "From StableHLO to the kernels of the GPU that --target names, and their host program",
        stages: &[TO_VERIFIED, TO_FUSIONS, TO_BUFFERS, TO_KERNELS, TO_DEVICE, TO_HOST],
    },
];

impl Pipeline {
    pub fn passes(self) -> impl Iterator<Item = &'static Pass> {
        self.stages.iter().copied().flatten()
    }
}

/// Every pass, once.
pub fn all() -> impl Iterator<Item = &'static Pass> {
    PIPELINES.iter().flat_map(|pipeline| pipeline.passes()).unique_by(|pass| pass.name)
}
