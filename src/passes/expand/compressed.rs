//! A dot with block scaling or structured sparsity, as a plain one of the restored factors.

use crate::ir::ops::{BlockScaling, CompressedDot, OpKind, Sparsity};
use crate::ir::{Cursor, Op, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::types::ElementType::{F32, F64, I64};
use crate::types::Shape;

pub fn dot(cursor: Cursor, op: Op, product: CompressedDot) -> Vec<Value> {
    let CompressedDot { dot, scaling, sparsity } = product;
    let (operands, result) = (cursor.wrap_all(&op.operands()), op.result(0).shape());
    if operands[..2].iter().any(|factor| factor.shape().count() == 0) {
        return values([cursor.full(&result, 0)]);
    }
    // A narrow factor times its scale may be far outside the range of either.
    let elements = operands.iter().map(|operand| operand.element()).chain([result.element()]);
    let floats = elements.filter(|element| element.is_float());
    let wide = floats.map(|element| if element == F64 { F64 } else { F32 }).max();
    let wide = wide.unwrap_or(result.element());

    let factors = [0, 1].map(|side| {
        let mut factor = operands[side].convert(wide);
        if let Some(scaling) = &scaling[side] {
            let dims = factor.dims();
            let broadcast = |at: usize| per_element(operands[at].convert(wide), &dims, scaling);
            let centred = scaling.zero_points.map_or(factor, |at| factor - broadcast(at));
            factor = centred * broadcast(scaling.scales);
        }
        sparsity[side].map_or(factor, |it| dense(cursor, factor, operands[it.indices], it))
    });
    let sum = cursor.apply_as(OpKind::DotGeneral(dot), &values(factors), &Shape::scalar(wide));
    values([cursor.wrap(sum).convert(result.element())])
}

/// For each element of an array with `dims`, the entry of its block.
fn per_element(per_block: Array, dims: &[i64], scaling: &BlockScaling) -> Array {
    dims.iter().enumerate().fold(per_block, |array, (axis, &size)| {
        let stated = scaling.block_sizes.get(axis);
        let block = stated.map_or_else(|| size / array.dims()[axis], |&block| block.min(size));
        let (step, interleaved) = match scaling.strides.get(axis) {
            Some(&stride) if stride != 0 => (scaling.steps[axis], stride / scaling.steps[axis]),
            _ => (block, 1),
        };
        let count = (size - 1) / block + 1;
        let array = array.narrow(axis, 0, count);
        let split = |parts: &[i64]| with_axis(&array.dims(), axis, parts);
        let once = vec![1; dims.len()];
        array
            .reshape(&split(&[count / interleaved, 1, interleaved]))
            .repeat(&with_axis(&once, axis, &[1, block / step, step]))
            .reshape(&split(&[count * block]))
            .narrow(axis, 0, size)
    })
}

/// Each stored element at the place in its group that `indices` gives, among zeros.
fn dense(cursor: Cursor, stored: Array, indices: Array, sparsity: Sparsity) -> Array {
    let Sparsity { group_size, axis, stride, .. } = sparsity;
    let (dims, size) = (stored.dims(), stored.dims()[axis]);
    let grouped = |places| with_axis(&dims, axis, &[size / stride, places, stride]);
    let broadcast = |array: Array| array.reshape(&grouped(1)).broadcast_to(&grouped(group_size));
    let places = cursor.wrap(cursor.iota(&Shape::new(I64, grouped(group_size)), axis + 1));
    let dense = places.equals(broadcast(indices.convert(I64))).select(broadcast(stored), 0);
    dense.reshape(&with_axis(&dims, axis, &[size * group_size]))
}

/// `dims`, with `parts` in the place of one axis.
fn with_axis(dims: &[i64], axis: usize, parts: &[i64]) -> Vec<i64> {
    [&dims[..axis], parts, &dims[axis + 1..]].concat()
}
