//! The ops whose elements are folds: reductions, windows, products and convolutions.

use itertools::{Itertools, izip};

use super::{Source, each, padded};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{
    Combiner, Contraction, Fold, Graph, LONGEST_UNROLLED_FOLD, Node, volume,
};
use crate::ir::ops::{Convolution, Dot, Elementwise, OpKind, PadAxis, WindowAxis, other_axes};
use crate::ir::{Op, Value};
use crate::types::Result;

/// A matrix product of fewer steps is written out, like any other short fold.
const SHORTEST_LOOPED_PRODUCT: i64 = 4;

/// The number of steps in the fold for one element of `op`, if it is a fold.
pub fn fold_length(op: Op, kind: &OpKind) -> Option<i64> {
    Some(match kind {
        OpKind::Reduce { axes } => dims_at(op.operand(0), axes).iter().product(),
        OpKind::ReduceWindow(window) => window.iter().map(|axis| axis.size).product(),
        OpKind::DotGeneral(_) | OpKind::Convolution(_) => Contraction::of(op)?.k,
        _ => return None,
    })
}

/// Whether a reduction over `axes` takes in its operand's innermost axis.
pub fn is_along_rows(op: Op, axes: &[usize]) -> bool {
    is_innermost(op.operand(0), axes)
}

fn is_innermost(array: Value, axes: &[usize]) -> bool {
    let innermost = array.shape().dims().iter().rposition(|&dim| dim != 1);
    innermost.is_some_and(|axis| axes.contains(&axis))
}

/// Whether `op` folds many rows, each too long for neighbouring ones to share a vector.
pub fn is_many_rows(op: Op, kind: &OpKind) -> bool {
    let is_along = match kind {
        OpKind::Reduce { axes } => is_along_rows(op, axes),
        OpKind::DotGeneral(dot) => {
            is_along_rows(op, &dot.lhs_contracting)
                && is_innermost(op.operand(1), &dot.rhs_contracting)
                && Contraction::of(op).is_some_and(|it| it.reuse().contains(&1))
        }
        _ => false,
    };
    is_along && fold_length(op, kind) > Some(8) && op.result(0).shape().count() >= 64
}

fn dims_at(value: Value, axes: &[usize]) -> Vec<i64> {
    let shape = value.shape();
    axes.iter().map(|&axis| shape.dims()[axis]).collect()
}

/// The index that has each of the given positions on its axis.
fn assemble(parts: &[(&[usize], &[Index])]) -> Vec<Index> {
    let placed = parts.iter().flat_map(|&(axes, positions)| izip!(axes, positions));
    placed.sorted_by_key(|&(axis, _)| axis).map(|(_, position)| position.clone()).collect()
}

/// The members of the result of a fold. Unless it is to stay a loop, a short one is left for `fuse`
/// to copy wherever it is read, and so has to keep its order.
fn fold(graph: &mut Graph, mut fold: Fold, is_looped: bool) -> Vec<Node> {
    let is_short = !is_looped && fold.length() <= LONGEST_UNROLLED_FOLD;
    fold.is_ordered = is_short && fold.combiner.rounds(&graph.types(&fold.inputs));
    if is_looped { graph.looped_fold(fold) } else { graph.fold(fold) }
}

/// The results of `op`, whose region folds what `input` gives for each input and initial value.
fn fold_inputs(
    source: &mut dyn Source,
    op: Op,
    vars: Vec<Var>,
    mut input: impl FnMut(&mut dyn Source, Value, Node) -> Result<Node>,
) -> Result<Vec<Node>> {
    let operands = op.operands();
    let (arrays, initial) = operands.split_at(op.result_count());
    let mut initial = each(source, initial, &[])?;
    if volume(&vars) == 0 {
        return Ok(initial);
    }
    let mut inputs: Vec<_> =
        izip!(arrays, &initial).map(|(&a, &i)| input(source, a, i)).try_collect()?;
    let (graph, mut combiner) = (source.graph(), Combiner::read(op.region(0))?);
    if let Some(wide) = combiner.widened(&graph.types(&inputs), volume(&vars)) {
        graph.widen(&mut inputs);
        graph.widen(&mut initial);
        combiner = wide;
    }
    let is_looped = is_many_rows(op, &OpKind::of(op)?);
    let totals = fold(graph, Fold::new(vars, inputs, initial, combiner), is_looped);
    Ok(izip!(totals, arrays)
        .map(|(total, array)| graph.convert(total, array.shape().element()))
        .collect())
}

pub fn reduce(
    source: &mut dyn Source,
    op: Op,
    axes: &[usize],
    index: &[Index],
) -> Result<Vec<Node>> {
    let axes = axes.iter().copied().sorted().collect_vec();
    let (vars, positions) = source.graph().sweep(&dims_at(op.operand(0), &axes));
    let kept = other_axes(op.operand(0).shape().rank(), &[&axes]);
    let at = assemble(&[(&kept, index), (&axes, &positions)]);
    fold_inputs(source, op, vars, |source, array, _| source.element(array, &at))
}

/// The position under `tap` of the window at `place`, and the padding that it is relative to.
fn under_window(axis: &WindowAxis, place: &Index, tap: &Index) -> (Index, PadAxis) {
    let tap = if axis.reversed { tap.clone() * -1 + (axis.size - 1) } else { tap.clone() };
    let padding = PadAxis { low: axis.low, high: axis.high, interior: axis.base_dilation - 1 };
    (place.clone() * axis.stride + tap * axis.window_dilation, padding)
}

pub fn window(
    source: &mut dyn Source,
    op: Op,
    window: &[WindowAxis],
    index: &[Index],
) -> Result<Vec<Node>> {
    let (vars, taps) = source.graph().sweep(&window.iter().map(|axis| axis.size).collect_vec());
    let (at, padding): (Vec<_>, Vec<_>) = izip!(window, index, &taps)
        .map(|(axis, place, tap)| under_window(axis, place, tap))
        .unzip();
    fold_inputs(source, op, vars, |source, array, fill| padded(source, array, &at, &padding, fill))
}

/// The sum over `vars` of the products of what `factors` gives, as an element of `op`.
fn sum_of_products(
    source: &mut dyn Source,
    op: Op,
    vars: Vec<Var>,
    factors: impl FnOnce(&mut dyn Source) -> Result<[Node; 2]>,
) -> Result<Node> {
    let contraction = Contraction::of(op).expect("it is a dot or a convolution");
    let (result, ty) = (op.result(0).shape().element(), contraction.accumulator);
    let zero = source.graph().constant(ty, 0);
    if volume(&vars) == 0 {
        return Ok(source.graph().convert(zero, result));
    }
    let factors = factors(source)?;
    let graph = source.graph();
    let factors = factors.map(|factor| graph.convert(factor, ty));
    let inputs = vec![graph.apply(Elementwise::Multiply, &factors, ty)];
    let is_looped = volume(&vars) >= SHORTEST_LOOPED_PRODUCT && contraction.is_matrix_product()
        || is_many_rows(op, &OpKind::of(op)?);
    let sum = Fold::new(vars, inputs, vec![zero], Combiner::sum());
    let sum = fold(graph, Fold { precision: Some(contraction.precision), ..sum }, is_looped);
    Ok(graph.convert(sum[0], result))
}

pub fn dot(source: &mut dyn Source, op: Op, dot: &Dot, index: &[Index]) -> Result<Node> {
    let (lhs, rhs) = (op.operand(0), op.operand(1));
    let (lhs_free, rhs_free) = (dot.lhs_free(lhs.shape().rank()), dot.rhs_free(rhs.shape().rank()));
    let (batch, free) = index.split_at(dot.lhs_batch.len());
    let (rows, columns) = free.split_at(lhs_free.len());
    let (vars, sum) = source.graph().sweep(&dims_at(lhs, &dot.lhs_contracting));
    let left =
        assemble(&[(&dot.lhs_batch, batch), (&lhs_free, rows), (&dot.lhs_contracting, &sum)]);
    let right =
        assemble(&[(&dot.rhs_batch, batch), (&rhs_free, columns), (&dot.rhs_contracting, &sum)]);
    sum_of_products(source, op, vars, |source| {
        Ok([source.element(lhs, &left)?, source.element(rhs, &right)?])
    })
}

/// The kernel's axes that are summed over, in the order in which the input holds them.
fn kernel_sum_axes(Convolution { input, kernel, .. }: &Convolution) -> Vec<usize> {
    let pairs =
        izip!(&input.spatial, &kernel.spatial).chain([(&input.feature, &kernel.input_feature)]);
    pairs.sorted().map(|(_, &axis)| axis).collect()
}

pub fn convolution(
    source: &mut dyn Source,
    op: Op,
    convolution: &Convolution,
    index: &[Index],
) -> Result<Node> {
    let Convolution { input, kernel, output, window, .. } = convolution;
    let (image, weights, result) = (op.operand(0), op.operand(1), op.result(0).shape());
    let sum_axes = kernel_sum_axes(convolution);
    let (vars, sum) = source.graph().sweep(&dims_at(weights, &sum_axes));
    let feature = &index[output.feature];
    let tap =
        assemble(&[(&sum_axes, &sum), (&[kernel.output_feature], std::slice::from_ref(feature))]);

    // An output feature reads only its own group's share of the input's features and batch.
    let share = |groups: i64, size: i64| match groups {
        1 => 0.into(),
        _ => feature.clone() / (result.dims()[output.feature] / groups) * size,
    };
    let mut at = vec![Index::from(0); index.len()];
    let mut padding = vec![PadAxis::default(); index.len()];
    at[input.batch] =
        share(convolution.batch_groups, result.dims()[output.batch]) + index[output.batch].clone();
    at[input.feature] =
        share(convolution.feature_groups, weights.shape().dims()[kernel.input_feature])
            + tap[kernel.input_feature].clone();
    for (axis, &from, &by, &to) in izip!(window, &input.spatial, &kernel.spatial, &output.spatial) {
        (at[from], padding[from]) = under_window(axis, &index[to], &tap[by]);
    }
    sum_of_products(source, op, vars, |source| {
        let zero = source.graph().constant(image.shape().element(), 0);
        Ok([padded(source, image, &at, &padding, zero)?, source.element(weights, &tap)?])
    })
}
