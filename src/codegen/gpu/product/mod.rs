//! The kernel for matrix products and convolutions.
//!
//! Both are a sum of `left(m, k) * right(n, k)`, whatever the two factors compute. A convolution's
//! windows are only the indices of its left factor, and are never written out.
//!
//! ```text
//! for each block: a tile of m and n
//!   for each step of k
//!     store the step's part of both factors from registers into shared memory
//!     start to fetch the next step's part, which arrives while this one is multiplied
//!     each warp adds the products of its fragments to its sums
//!   pass the sums through shared memory, and compute the results from them in vectors
//! ```
//!
//! Where there are too few tiles for the GPU, several blocks share the sum of each, and a second
//! kernel adds their parts in order.

mod block;
mod factor;
mod shape;
mod tiling;
mod unit;

use self::block::Kernel;
use self::factor::Factor;
use self::shape::Product;
use self::tiling::Tiling;
use self::unit::Unit;
use super::kernels::{Geometry, Kernels};
use super::stages;
use super::thread::Evaluator;
use crate::codegen::Usage;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::scalarize::fold_length;
use crate::codegen::graph::{Fold, Nest};
use crate::codegen::schedule::target::{GpuTarget, Vendor};
use crate::ir::ops::{OpKind, Precision};
use crate::ir::{Attr, Block, Op};

/// Launches the kernels for `nest`, which is made from `fusion`, and tells whether it is a product.
pub fn emit(kernels: &mut Kernels, nest: &Nest, fusion: Block, usage: Usage) -> bool {
    let Some(mut product) = Product::find(&kernels.graph, nest).filter(|_| kernels.optimize) else {
        return false;
    };
    let (graph, gpu, sum) = (&mut kernels.graph, kernels.gpu, product.sum);
    // The graph does not say which op its fold came from, so all that it can be must agree.
    let may_be_sum = |&op: &Op| {
        OpKind::of(op).is_ok_and(|kind| fold_length(op, &kind) == Some(product.k.extent()))
    };
    let sums = fusion.ops().into_iter().filter(may_be_sum);
    let may_round = sums.map(|op| allows_tf32(op, gpu)).min().unwrap_or(false);
    let unit = Unit::choose(graph, &product, gpu, may_round);
    let factors = [0, 1].map(|side| Factor::new(graph, &product, side, unit));
    let sum_bytes = graph.ty(sum).bytes() as i64;
    let tiling = Tiling::choose(&product, &factors, sum_bytes, gpu, !usage.is_for_library);
    let part = graph.var(tiling.parts);

    let mut partial_sums = None;
    if tiling.parts > 1 {
        let (stores, loads) =
            stages::through_scratch(kernels, &[&[part], &nest.vars[..]].concat(), &[sum]);
        (product.roots, partial_sums) = (stores, Some(loads));
    }
    let geometry =
        Geometry { blocks: tiling.tile_count(&product) * tiling.parts, threads: tiling.threads };
    kernels.launch(geometry, |evaluator| {
        lift_register_limit(evaluator);
        Kernel::new(evaluator, &product, factors, (unit, tiling), part).emit(evaluator);
    });
    if let Some(inputs) = partial_sums {
        let graph = &mut kernels.graph;
        let fold = graph.expr(sum).as_fold().expect("a product's sum is a fold").clone();
        let total = graph.fold(Fold { vars: vec![part], inputs, ..fold })[0];
        let roots = graph.replace(&nest.roots, sum, total);
        stages::emit(kernels, Nest { vars: nest.vars.clone(), roots });
    }
    true
}

/// Left to itself, ptxas spills a few registers to fit one more block on a multiprocessor.
fn lift_register_limit(evaluator: &Evaluator) {
    let kernel = evaluator.entry().parent().expect("a kernel is being defined");
    if evaluator.machine.gpu.vendor == Vendor::Nvidia {
        kernel.set_attribute("nvvm.minctasm", Attr::i32(kernel.context(), 1));
    }
}

/// Whether `op` is a product that may round f32 factors to TF32.
///
/// As with XLA, the default precision is the fastest that a device has. For the emulator, whose
/// results are compared with the CPU's, that is f32.
pub fn allows_tf32(op: Op, gpu: GpuTarget) -> bool {
    let precision = match OpKind::of(op) {
        Ok(OpKind::DotGeneral(dot)) => dot.precision,
        Ok(OpKind::Convolution(convolution)) => convolution.precision,
        _ => return false,
    };
    precision.iter().all(|precision| match precision {
        Precision::Default => gpu.vendor == Vendor::Nvidia,
        Precision::High => true,
        Precision::Highest => false,
    })
}

/// Runs `body` with an index that counts `width` lanes.
fn in_lanes<'e, T>(
    evaluator: &mut Evaluator<'e>,
    width: i64,
    body: impl FnOnce(&mut Evaluator<'e>, Index) -> T,
) -> T {
    evaluator.bind(&[], |evaluator| {
        let lane = evaluator.take_lanes(width);
        body(evaluator, lane.map_or(0.into(), Index::from))
    })
}
