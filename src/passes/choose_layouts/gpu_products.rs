//! The operands of dots and convolutions on a GPU.
//!
//! Its kernel reads any layout and any padding itself. What remains is to keep the largest products
//! apart from their neighbours, since a library computes nothing but the product.

use super::products;
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::target::GpuTarget;
use crate::ir::ops::{Convolution, KernelAxes, OpKind};
use crate::ir::{Cursor, Op, Value};
use crate::passes::analysis::routines;

pub fn dot(op: Op, kind: OpKind, gpu: GpuTarget, machine: &Machine) {
    if routines::is_large(op, machine) {
        isolate(op, kind, &op.operands(), gpu);
    }
}

pub fn convolution(op: Op, mut convolution: Convolution, gpu: GpuTarget, machine: &Machine) {
    let (cursor, [image, weights]) = (Cursor::before(op), [0, 1].map(|side| op.operand(side)));
    if !products::has_many_features(op, &convolution) || !routines::is_large(op, machine) {
        return;
    }
    // cuDNN takes the weights with their axes in the order of the input's.
    let Convolution { input, kernel, .. } = &convolution;
    let mut order = vec![kernel.output_feature; weights.shape().rank()];
    order[input.feature] = kernel.input_feature;
    input.spatial.iter().zip(&kernel.spatial).for_each(|(&to, &from)| order[to] = from);
    convolution.kernel = KernelAxes {
        output_feature: input.batch,
        input_feature: input.feature,
        spatial: input.spatial.clone(),
    };
    let operands = [image, cursor.transpose(weights, &order)];
    isolate(op, OpKind::Convolution(convolution), &operands, gpu);
}

/// Replaces `op` by this product with nothing fused into it, if a library has a routine for that.
fn isolate(op: Op, kind: OpKind, operands: &[Value], gpu: GpuTarget) {
    let cursor = Cursor::before(op);
    let barrier = |values: &[Value]| cursor.values(OpKind::OptimizationBarrier, values, &[]);
    let operands = barrier(operands);
    let product = cursor.op_typed(kind, &operands, &op.result_types(), &[]);
    match routines::of_op(product, gpu) {
        Some(_) => op.replace_with(&barrier(&product.results())),
        None => [Some(product), operands[0].producer()].into_iter().flatten().for_each(Op::erase),
    }
}
