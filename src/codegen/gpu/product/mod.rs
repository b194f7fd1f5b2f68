//! The kernel for matrix products and convolutions.
//!
//! Both are a sum of `left(m, k) * right(n, k)`, whatever the two factors compute. A convolution's
//! windows are only the indices of its left factor, and are never written out.
//!
//! A block takes a `tile` of m and n through a `pipeline` of steps of k. The factors of a step lie in
//! a `stage` of shared memory, from which the warps read the fragments for their `unit`.

mod chain;
mod pipeline;
mod stage;
mod tile;
mod unit;

use itertools::izip;

use self::pipeline::{Pipeline, Sums};
use self::tile::Tile;
use super::kernels::Kernels;
use super::thread::Evaluator;
use crate::codegen::element::{self, Element};
use crate::codegen::evaluate::PRODUCT_BLOCK;
use crate::codegen::graph::Memory;
use crate::codegen::graph::index::Index;
use crate::codegen::schedule::gpu::{Chain, Gemm, Tiled};
use crate::codegen::schedule::target::InstructionSet;
use crate::ir::Attr;
use crate::ir::ops::Elementwise;

pub fn emit(kernels: &mut Kernels, Gemm { tiled, part, geometry }: &Gemm) {
    let Tiled { product, factors, tiling, .. } = tiled;
    kernels.launch(*geometry, |evaluator| {
        lift_register_limit(evaluator);
        let (ty, [rows, columns]) = (evaluator.graph.ty(product.sum), tiling.tiles(product));
        // The sums take the place of the stages in the end.
        evaluator.reserve(tiling.stage_bytes(factors).max(tiling.band_bytes(ty.bytes() as i64)) as usize);
        let place = Index::from(evaluator.processor.block).unravel(&[part.extent, product.batch.extent(), rows, columns]);
        let tile = Tile::new(evaluator, tiled, place[1].clone(), [place[2].clone(), place[3].clone()]);

        let [step, stage] = [tiling.steps(product.k.extent()), tiling.stages].map(|it| evaluator.graph.var(it));
        let k = (place[0].clone() * step.extent + step) * tiling.depth;
        let feeds = [0, 1].map(|side| tile.feed(side, stage.into(), k.clone())).into();
        let block_steps = (tiling.has_room_for_blocks && ty.real().is_float()).then(|| PRODUCT_BLOCK / tiling.depth);
        let (pipeline, zeros) = (Pipeline { feeds, step, stage, block_steps }, tile.zeros(evaluator));
        let sums = pipeline.run(evaluator, zeros, |a, b| add(&a, &b), |evaluator, sums| {
            tile.multiply(evaluator, [stage.into(), stage.into()], sums)
        });
        tile.finish(evaluator, &sums, Memory::Shared(0), &[(*part, place[0].clone())]);
    });
}

pub fn emit_chain(kernels: &mut Kernels, plan: &Chain) {
    kernels.launch(plan.geometry, |evaluator| {
        lift_register_limit(evaluator);
        chain::emit(evaluator, plan);
    });
}

fn add<'e>(a: &[Element<'e>], b: &[Element<'e>]) -> Sums<'e> {
    izip!(a, b).map(|(&a, &b)| element::apply(Elementwise::Add, &[a, b], a.ty())).collect()
}

/// Left to itself, ptxas spills a few registers to fit one more block on a multiprocessor.
fn lift_register_limit(evaluator: &Evaluator) {
    let kernel = evaluator.entry().parent().expect("a kernel is being defined");
    if evaluator.processor.gpu.instructions == InstructionSet::Ptx {
        kernel.set_attribute("nvvm.minctasm", Attr::i32(kernel.context(), 1));
    }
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
