//! The operands of dots and convolutions.

use itertools::izip;

use super::reductions;
use crate::codegen::scalarize::{accumulator, is_matrix_product, reuse};
use crate::ir::ops::{Convolution, Dot, Elementwise, OpKind, PadAxis};
use crate::ir::{Cursor, Op, Value};
use crate::types::ElementType::{I8, I16, I32, U8};
use crate::types::Result;

pub fn dot(op: Op, mut dot: Dot) -> Result<()> {
    let cursor = Cursor::before(op);
    let (lhs, rhs) = (op.operand(0).shape(), op.operand(1).shape());
    let [columns, rows] = reuse(op)?;
    if lhs.rank() == 1 && op.result(0).shape().rank() == 0 {
        return inner_product(op);
    }
    let mut operands = op.operands();
    if is_matrix_product(op)? {
        operands = widened(op);
    }
    // A loop should not transpose the same weights on each of its trips.
    let is_transposed =
        dot.rhs_contracting.contains(&rhs.rank().wrapping_sub(1)) && rows > 1 && columns >= 8;
    if is_transposed && is_invariant(op, op.operand(1)) {
        let order = [&dot.rhs_batch[..], &dot.rhs_contracting, &dot.rhs_free(rhs.rank())].concat();
        operands[1] = cursor.apply(OpKind::Pack, &[cursor.transpose(operands[1], &order)]);
        let batch = dot.rhs_batch.len();
        dot.rhs_batch = (0..batch).collect();
        dot.rhs_contracting = (batch..batch + dot.rhs_contracting.len()).collect();
    }
    op.replace_with(
        &cursor.op_typed(OpKind::DotGeneral(dot), &operands, &op.result_types(), &[]).results(),
    );
    Ok(())
}

/// Whether `op` is directly in a loop, and `value` comes from outside it.
fn is_invariant(op: Op, value: Value) -> bool {
    op.parent().is_some_and(|parent| parent.is("stablehlo.while")) && value.block() != op.block()
}

/// The operands of a product in the type in which it sums, or as the 16-bit integers that it can
/// multiply in pairs.
fn widened(op: Op) -> Vec<Value> {
    let is_narrow = |operand: &Value| matches!(operand.shape().element(), I8 | U8 | I16);
    let ty = match accumulator(op) {
        I32 if op.operands().iter().all(is_narrow) => I16,
        ty => ty,
    };
    op.operands().into_iter().map(|operand| Cursor::before(op).convert(operand, ty)).collect()
}

/// Makes a dot of two vectors a reduction, which can be shared among threads.
fn inner_product(op: Op) -> Result<()> {
    let cursor = Cursor::before(op);
    let operands = [0, 1].map(|side| cursor.convert(op.operand(side), accumulator(op)));
    let zero = cursor.scalar(accumulator(op), 0);
    let sum = cursor.reduce(cursor.mul(operands[0], operands[1]), zero, &[0], Elementwise::Add);
    op.replace_with(&[cursor.convert(sum, op.result(0).shape().element())]);
    sum.producer().map_or(Ok(()), |reduce| reductions::split(reduce, &[0]))
}

/// Pads the input beforehand, so that the innermost loop tests no bounds.
pub fn convolution(op: Op, mut convolution: Convolution) {
    let (cursor, result) = (Cursor::before(op), op.result(0).shape());
    let groups = convolution.feature_groups * convolution.batch_groups;
    if result.count() == 0
        || op.operand(0).shape().count() == 0
        || result.dims()[convolution.output.feature] < 4 * groups
    {
        return;
    }
    let mut padding = vec![PadAxis::default(); result.rank()];
    for (axis, &spatial) in izip!(&mut convolution.window, &convolution.input.spatial) {
        padding[spatial] =
            PadAxis { low: axis.low, high: axis.high, interior: axis.base_dilation - 1 };
        (axis.low, axis.high, axis.base_dilation) = (0, 0, 1);
    }
    let mut operands = widened(op);
    operands[0] =
        cursor.pad(operands[0], cursor.scalar(operands[0].shape().element(), 0), &padding);
    let padded =
        cursor.op_typed(OpKind::Convolution(convolution), &operands, &op.result_types(), &[]);
    op.replace_with(&padded.results());
}
