//! The operands of dots and convolutions.

use itertools::{Itertools, izip};

use crate::codegen::graph::{Contraction, SHORTEST_REORDERED_FOLD, widened};
use crate::codegen::schedule::Machine;
use crate::codegen::schedule::cpu::Unit;
use crate::ir::ops::{Convolution, Dot, Elementwise, OpKind, PadAxis, other_axes};
use crate::ir::{Cursor, Op, Opcode, Value};
use crate::passes::rewrite::edit::{elementwise_producer, inverse, pick};
use crate::types::ElementType::{self, BF16, F32, I8, I32, U8};

/// The multiplications in a row that hide the test of whether a pixel is padding.
const SHORTEST_GUARDED_RUN: i64 = 32;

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
        if let Some(corrected) = with_unsigned_left(op, contraction, machine) {
            return op.replace_with(&[corrected]);
        }
        operands = for_unit(op, contraction, machine);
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

/// The operands of a product in the types in which a matrix unit takes them, or else in that of the
/// sum. A program that widens them itself loses no unit by that.
fn for_unit(op: Op, contraction: Contraction, machine: &Machine) -> Vec<Value> {
    let Contraction { accumulator, precision, .. } = contraction;
    let narrow = [0, 1].map(|side| unwidened(op.operand(side), accumulator));
    let types =
        Unit::narrow_types(machine, narrow.map(|it| it.shape().element()), accumulator, precision);
    let fills_words = |types: &[ElementType; 2]| {
        summed_dims(op).iter().any(|dim| dim * types[0].bytes() as i64 % 4 == 0)
    };
    let (cursor, is_exact) = (Cursor::before(op), op.result(0).shape().element() == accumulator);
    match types.filter(fills_words).filter(|_| is_exact || narrow[..] == op.operands()) {
        Some(types) => izip!(narrow, types).map(|(it, ty)| cursor.convert(it, ty)).collect(),
        None => op.operands().into_iter().map(|it| cursor.convert(it, accumulator)).collect(),
    }
}

/// What `value` is an exact conversion of to the type `sum`, or else itself.
fn unwidened(value: Value, sum: ElementType) -> Value {
    match elementwise_producer(value).filter(|_| value.shape().element() == sum) {
        Some((Elementwise::Convert, from))
            if matches!((from[0].shape().element(), sum), (BF16, F32) | (I8 | U8, I32)) =>
        {
            from[0]
        }
        _ => value,
    }
}

/// The axes of a product's second operand that it sums over.
fn summed_axes(op: Op) -> Vec<usize> {
    match OpKind::of(op) {
        Ok(OpKind::DotGeneral(dot)) => dot.rhs_contracting,
        Ok(OpKind::Convolution(it)) => [it.kernel.spatial, vec![it.kernel.input_feature]].concat(),
        _ => Vec::new(),
    }
}

fn summed_dims(op: Op) -> Vec<i64> {
    pick(op.operand(1).shape().dims(), &summed_axes(op))
}

/// A product of signed bytes for a unit that wants one factor unsigned: `(a + 128) b - 128 Σb`.
fn with_unsigned_left(op: Op, contraction: Contraction, machine: &Machine) -> Option<Value> {
    let (cursor, result, units) = (Cursor::before(op), op.result(0).shape(), machine.units);
    let [left, right] = [0, 1].map(|side| cursor.wrap(unwidened(op.operand(side), I32)));
    let is_wanted = units.mixed_bytes
        && !units.like_bytes
        && !units.tiles
        && [left.element(), right.element(), result.element(), contraction.accumulator]
            == [I8, I8, I32, I32]
        && summed_dims(op).iter().any(|dim| dim % 4 == 0);
    let mut left = is_wanted.then_some(left)?;
    let (mut kind, rank) = (OpKind::of(op).ok()?, result.rank());
    let mut totals = right.convert(I32).sum(&summed_axes(op)) * 128;
    match &mut kind {
        OpKind::DotGeneral(dot) => {
            let kept = other_axes(right.dims().len(), &[&dot.rhs_contracting]);
            let (batch, free) = (dot.rhs_batch.len(), dot.rhs_free(right.dims().len()));
            let place = |axis| match dot.rhs_batch.iter().position(|it| it == axis) {
                Some(at) => at,
                None => rank - (kept.len() - batch) + free.partition_point(|it| it < axis),
            };
            totals = totals.broadcast(result.dims(), &kept.iter().map(place).collect_vec());
        }
        OpKind::Convolution(convolution) => {
            left = cursor.wrap(padded(cursor, left.value, convolution));
            totals = totals.broadcast(result.dims(), &[convolution.output.feature]);
        }
        _ => return None,
    }
    let operands = [(left ^ -128).bitcast(U8).value, right.value];
    let biased = cursor.op_typed(kind, &operands, &op.result_types(), &[]).result(0);
    Some((cursor.wrap(biased) - totals).value)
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

/// The kernel reads an image's padding from a row of zeros, with one test for all features of a
/// pixel. An image that has few of those, or not side by side, is padded beforehand.
pub fn convolution(op: Op, mut convolution: Convolution, machine: &Machine) {
    let (cursor, rank) = (Cursor::before(op), op.result(0).shape().rank());
    let Some(contraction) = Contraction::of(op).filter(|_| has_many_features(op, &convolution))
    else {
        return with_few_features(op, convolution, machine);
    };
    if let Some(corrected) = with_unsigned_left(op, contraction, machine) {
        return op.replace_with(&[corrected]);
    }
    let mut operands = for_unit(op, contraction, machine);
    let Convolution { input, kernel, output, window, .. } = &convolution;
    let has_long_runs = [input.feature, output.feature] == [rank - 1; 2]
        && op.operand(1).shape().dims()[kernel.input_feature] >= SHORTEST_GUARDED_RUN
        && window.iter().all(|axis| axis.base_dilation == 1)
        && !contraction.accumulator.is_complex();
    if !has_long_runs {
        operands[0] = padded(cursor, operands[0], &mut convolution);
    }
    let new = cursor.op_typed(OpKind::Convolution(convolution), &operands, &op.result_types(), &[]);
    op.replace_with(&new.results());
}

/// `image` with the padding and the holes that `convolution` then no longer has.
fn padded(cursor: Cursor, image: Value, convolution: &mut Convolution) -> Value {
    let mut padding = vec![PadAxis::default(); image.shape().rank()];
    for (axis, &spatial) in izip!(&mut convolution.window, &convolution.input.spatial) {
        padding[spatial] =
            PadAxis { low: axis.low, high: axis.high, interior: axis.base_dilation - 1 };
        (axis.low, axis.high, axis.base_dilation) = (0, 0, 1);
    }
    cursor.pad(image, cursor.scalar(image.shape().element(), 0), &padding)
}

/// A few output features cannot fill the lanes. If the input's lie together, the sum over them goes
/// there instead, and the kernel must lie along it too.
fn with_few_features(op: Op, mut convolution: Convolution, machine: &Machine) {
    let (cursor, rank) = (Cursor::before(op), op.operand(0).shape().rank());
    let (weights, axes) = (op.operand(1).shape(), &mut convolution.kernel);
    let is_ungrouped = convolution.feature_groups * convolution.batch_groups == 1;
    // Each element is read many times, mostly one by one, and is better widened once.
    let wide = |operand: Value| match operand.shape().element() {
        ty if is_ungrouped && ty.is_float() => cursor.convert(operand, widened(ty)),
        _ => operand,
    };
    let mut operands = [0, 1].map(|side| wide(op.operand(side)));
    let is_worthwhile = is_ungrouped
        && convolution.input.feature == rank - 1
        && axes.input_feature != rank - 1
        && weights.dims()[axes.input_feature] > machine.registers / 4
        && weights.dims()[axes.output_feature] > 1;
    if is_worthwhile {
        let order = [&[axes.output_feature], &axes.spatial[..], &[axes.input_feature]].concat();
        (axes.output_feature, axes.spatial, axes.input_feature) =
            (0, (1..rank - 1).collect(), rank - 1);
        operands[1] = cursor.apply(OpKind::Pack, &[cursor.transpose(operands[1], &order)]);
    }
    let kind = OpKind::Convolution(convolution);
    op.replace_with(&cursor.op_typed(kind, &operands, &op.result_types(), &[]).results());
}
