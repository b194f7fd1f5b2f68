//! The operands of dots and convolutions.

use itertools::{Itertools, izip};

use super::phases;
use crate::codegen::graph::{Contraction, SHORTEST_REORDERED_FOLD};
use crate::codegen::schedule::Machine;
use crate::ir::ops::{Convolution, Dot, Elementwise, OpKind, PadAxis, other_axes};
use crate::ir::{Cursor, Op, Opcode, Value};
use crate::passes::rewrite::edit::inverse;
use crate::types::ElementType::{self, I8, I16, I32, U8};

/// Whether so many columns would leave most lanes idle, so that the sum is better there.
fn are_few(columns: i64, machine: &Machine) -> bool {
    (2..=machine.registers / 4).contains(&columns)
}

pub fn dot(op: Op, mut dot: Dot, machine: &Machine) {
    let (cursor, Some(contraction)) = (Cursor::before(op), Contraction::of(op)) else { return };
    let (lhs, rhs) = (op.operand(0).shape(), op.operand(1).shape());
    let Contraction { m: rows, n: columns, .. } = contraction;
    if lhs.rank() == 1 && op.result(0).shape().rank() == 0 {
        inner_product(op, contraction.accumulator);
        return;
    }
    let mut operands = op.operands();
    if contraction.is_matrix_product() {
        operands = widened(op, contraction.accumulator);
    } else if let Some(aligned) = aligned(op, dot.clone(), contraction) {
        op.replace_with(&[aligned]);
        return;
    }
    let is_along_sum = |axes: &[usize], rank: usize| axes.contains(&rank.wrapping_sub(1));
    let is_transposed = is_along_sum(&dot.rhs_contracting, rhs.rank());
    // A loop should not transpose the same weights on each of its trips.
    if is_transposed
        && rows > 1
        && columns > 1
        && !are_few(columns, machine)
        && is_invariant(op, op.operand(1))
    {
        let order = [&dot.rhs_batch[..], &dot.rhs_contracting, &dot.rhs_free(rhs.rank())].concat();
        operands[1] = reordered(cursor, operands[1], &order, dot.axes_mut(1));
    }
    // A few columns cannot fill the lanes, so the sum goes there, and they must lie along it.
    let is_long = machine.arithmetic(lhs.count().saturating_mul(columns)) > machine.barrier_nanos;
    let has_few_columns = are_few(columns, machine) && rows >= 8 * columns && is_long;
    if has_few_columns && is_along_sum(&dot.lhs_contracting, lhs.rank()) && !is_transposed {
        let order = [&dot.rhs_batch[..], &dot.rhs_free(rhs.rank()), &dot.rhs_contracting].concat();
        operands[1] = reordered(cursor, operands[1], &order, dot.axes_mut(1));
    }
    op.replace_with(
        &cursor.op_typed(OpKind::DotGeneral(dot), &operands, &op.result_types(), &[]).results(),
    );
}

/// The result of a dot whose operands hold the summed axes in different orders, from a copy of the
/// smaller one in the order of the larger. The copy gathers it once, and not at each use.
fn aligned(op: Op, mut dot: Dot, contraction: Contraction) -> Option<Value> {
    let reuse = contraction.reuse();
    let (cursor, mut operands) = (Cursor::before(op), op.operands());
    let (small, large) = if reuse[0] > reuse[1] { (0, 1) } else { (1, 0) };
    let pairs = izip!(&dot.lhs_contracting, &dot.rhs_contracting).map(|(&lhs, &rhs)| (lhs, rhs));
    (dot.lhs_contracting, dot.rhs_contracting) =
        pairs.sorted_by_key(|&(lhs, rhs)| [lhs, rhs][large]).unzip();
    let summed = [&dot.lhs_contracting, &dot.rhs_contracting];
    let is_worthwhile = !summed[small].is_sorted()
        && summed[large].contains(&(operands[large].shape().rank() - 1))
        && reuse[small] > 2
        && contraction.k >= SHORTEST_REORDERED_FOLD;
    if !is_worthwhile {
        return None;
    }
    let kept = other_axes(operands[small].shape().rank(), &[summed[small]]);
    let order = [&kept[..], summed[small]].concat();
    operands[small] = reordered(cursor, operands[small], &order, dot.axes_mut(small));
    Some(cursor.op_typed(OpKind::DotGeneral(dot), &operands, &op.result_types(), &[]).result(0))
}

/// A copy of `operand` with its axes in `order`, to which `axes` are adjusted.
fn reordered(cursor: Cursor, operand: Value, order: &[usize], axes: [&mut Vec<usize>; 2]) -> Value {
    let places = inverse(order);
    axes.into_iter().flatten().for_each(|axis| *axis = places[*axis]);
    cursor.apply(OpKind::Pack, &[cursor.transpose(operand, order)])
}

/// Whether `op` is directly in a loop, and `value` comes from outside it.
fn is_invariant(op: Op, value: Value) -> bool {
    op.parent().is_some_and(|parent| parent.is(Opcode::While)) && value.block() != op.block()
}

/// The operands of a product in the type in which it sums, or as the 16-bit integers that it can
/// multiply in pairs.
fn widened(op: Op, accumulator: ElementType) -> Vec<Value> {
    let is_narrow = |operand: &Value| matches!(operand.shape().element(), I8 | U8 | I16);
    let ty = match accumulator {
        I32 if op.operands().iter().all(is_narrow) => I16,
        ty => ty,
    };
    op.operands().into_iter().map(|operand| Cursor::before(op).convert(operand, ty)).collect()
}

/// Makes a dot of two vectors a reduction, which fuses with more of its neighbours.
fn inner_product(op: Op, accumulator: ElementType) {
    let cursor = Cursor::before(op);
    let operands = [0, 1].map(|side| cursor.convert(op.operand(side), accumulator));
    let zero = cursor.scalar(accumulator, 0);
    let sum = cursor.reduce(cursor.mul(operands[0], operands[1]), zero, &[0], Elementwise::Add);
    op.replace_with(&[cursor.convert(sum, op.result(0).shape().element())]);
}

/// Whether a convolution is not empty, and is a matrix product within each of its groups.
pub fn has_many_features(op: Op, convolution: &Convolution) -> bool {
    let result = op.result(0).shape();
    let groups = convolution.feature_groups * convolution.batch_groups;
    result.count() > 0
        && op.operand(0).shape().count() > 0
        && result.dims()[convolution.output.feature] >= 4 * groups
}

/// Pads the input beforehand, so that the innermost loop tests no bounds.
pub fn convolution(op: Op, mut convolution: Convolution, machine: &Machine) {
    let (cursor, result) = (Cursor::before(op), op.result(0).shape());
    let Some(contraction) = Contraction::of(op).filter(|_| has_many_features(op, &convolution))
    else {
        return with_few_features(op, convolution, machine);
    };
    let mut operands = widened(op, contraction.accumulator);
    if let Some(sum) = phases::by_phases(cursor, &convolution, [operands[0], operands[1]], &result)
    {
        return op.replace_with(&[sum]);
    }
    let mut padding = vec![PadAxis::default(); result.rank()];
    for (axis, &spatial) in izip!(&mut convolution.window, &convolution.input.spatial) {
        padding[spatial] =
            PadAxis { low: axis.low, high: axis.high, interior: axis.base_dilation - 1 };
        (axis.low, axis.high, axis.base_dilation) = (0, 0, 1);
    }
    operands[0] =
        cursor.pad(operands[0], cursor.scalar(operands[0].shape().element(), 0), &padding);
    let padded =
        cursor.op_typed(OpKind::Convolution(convolution), &operands, &op.result_types(), &[]);
    op.replace_with(&padded.results());
}

/// A few output features cannot fill the lanes. If the input's lie together, the sum over them goes
/// there instead, and the kernel must lie along it too.
fn with_few_features(op: Op, mut convolution: Convolution, machine: &Machine) {
    let (cursor, rank) = (Cursor::before(op), op.operand(0).shape().rank());
    let (weights, axes) = (op.operand(1).shape(), &mut convolution.kernel);
    let is_worthwhile = convolution.feature_groups * convolution.batch_groups == 1
        && convolution.input.feature == rank - 1
        && axes.input_feature != rank - 1
        && weights.dims()[axes.input_feature] > machine.registers / 4
        && weights.dims()[axes.output_feature] > 1;
    if !is_worthwhile {
        return;
    }
    let order = [&[axes.output_feature], &axes.spatial[..], &[axes.input_feature]].concat();
    (axes.output_feature, axes.spatial, axes.input_feature) =
        (0, (1..rank - 1).collect(), rank - 1);
    let operands =
        [op.operand(0), cursor.apply(OpKind::Pack, &[cursor.transpose(op.operand(1), &order)])];
    let kind = OpKind::Convolution(convolution);
    op.replace_with(&cursor.op_typed(kind, &operands, &op.result_types(), &[]).results());
}
