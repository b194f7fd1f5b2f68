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

mod block;
mod factor;
mod unit;

use self::block::GemmEmitter;
use super::kernels::Kernels;
use super::thread::Evaluator;
use crate::codegen::graph::index::Index;
use crate::codegen::schedule::gpu::Gemm;
use crate::codegen::schedule::target::InstructionSet;
use crate::ir::Attr;

pub fn emit(kernels: &mut Kernels, gemm: &Gemm) {
    kernels.launch(gemm.geometry, |evaluator| {
        lift_register_limit(evaluator);
        GemmEmitter::new(evaluator, gemm).emit(evaluator);
    });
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
