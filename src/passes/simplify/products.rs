//! Folds transposes into the dimension numbers of dots and convolutions.

use itertools::Itertools;

use super::{Site, has_one_use};
use crate::ir::ops::{Convolution, Dot, ImageAxes, OpKind, other_axes};
use crate::ir::{Op, Value};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{inverse, pick, producer};

/// The array that `value` is a transpose of, and the axis of it that each axis of `value` is.
fn untransposed(value: Value) -> Option<(Value, Vec<usize>)> {
    match producer(value)? {
        (OpKind::Transpose { permutation }, op) => Some((op.operand(0), permutation)),
        _ => None,
    }
}

fn build(site: Site, kind: OpKind, operands: &[Value]) -> Array {
    site.cursor.wrap(site.cursor.apply_as(kind, operands, &site.shape()))
}

/// A sum of no terms.
fn empty_sum(site: Site) -> Option<Array> {
    let is_empty = site.operands().iter().any(|factor| factor.shape().count() == 0);
    is_empty.then(|| site.cursor.full(&site.shape(), 0))
}

pub fn dot(site: Site, dot: &Dot) -> Option<Array> {
    let absorbing = |side: usize| {
        let (mut dot, mut operands) = (dot.clone(), site.op.operands());
        let (source, axes) = untransposed(operands[side])?;
        let [batch, contracting] = dot.axes_mut(side);
        let free = other_axes(axes.len(), &[batch, contracting]);
        (*batch, *contracting, operands[side]) =
            (pick(&axes, batch), pick(&axes, contracting), source);
        // The result takes the free axes in the operand's order, which must not change.
        pick(&axes, &free).is_sorted().then(|| build(site, OpKind::DotGeneral(dot), &operands))
    };
    empty_sum(site).or_else(|| absorbing(0)).or_else(|| absorbing(1))
}

fn moved(image: &ImageAxes, axes: &[usize]) -> ImageAxes {
    let spatial = pick(axes, &image.spatial);
    ImageAxes { batch: axes[image.batch], feature: axes[image.feature], spatial }
}

/// Whether a move brings the features to the last axis, where kernels want them. No other transpose
/// is folded, so that one which was put there for a kernel's sake stays.
fn brings_last(feature: usize, axes: &[usize]) -> bool {
    feature != axes.len() - 1 && axes[feature] == axes.len() - 1
}

pub fn convolution(site: Site, convolution: &Convolution) -> Option<Array> {
    let (mut folded, mut operands) = (convolution.clone(), site.op.operands());
    let folding =
        |value, feature| untransposed(value).filter(|(_, axes)| brings_last(feature, axes));
    if let Some((source, axes)) = folding(operands[0], folded.input.feature) {
        (operands[0], folded.input) = (source, moved(&folded.input, &axes));
    }
    if let Some((source, axes)) = folding(operands[1], folded.kernel.output_feature) {
        let kernel = &mut folded.kernel;
        (operands[1], kernel.spatial) = (source, pick(&axes, &kernel.spatial));
        kernel.input_feature = axes[kernel.input_feature];
        kernel.output_feature = axes[kernel.output_feature];
    }
    let is_folded = folded != *convolution;
    is_folded.then(|| build(site, OpKind::Convolution(folded), &operands))
}

/// A transpose of a product, as a product that gives the transpose.
pub fn transposed(site: Site, permutation: &[usize]) -> Option<Array> {
    let (kind, product) =
        producer(site.op.operand(0)).filter(|_| has_one_use(site.op.operand(0)))?;
    match kind {
        OpKind::DotGeneral(dot) => swapped(site, product, dot, permutation),
        OpKind::Convolution(mut convolution) => {
            let axes = inverse(permutation);
            brings_last(convolution.output.feature, &axes).then(|| {
                convolution.output = moved(&convolution.output, &axes);
                build(site, OpKind::Convolution(convolution), &product.operands())
            })
        }
        _ => None,
    }
}

/// Swaps the factors if the transpose's rows come from lhs. What is then left of the transpose, if
/// anything, moves whole rows.
fn swapped(site: Site, product: Op, dot: Dot, permutation: &[usize]) -> Option<Array> {
    let (dims, batch) = (site.operand(0).dims(), dot.lhs_batch.len());
    let rhs_start = batch + dot.lhs_free(product.operand(0).shape().rank()).len();
    let row = permutation.iter().rfind(|&&axis| dims[axis] != 1)?;
    if !(batch..rhs_start).contains(row) || dims[rhs_start..].iter().all(|&dim| dim == 1) {
        return None;
    }
    let swapped = Dot {
        lhs_batch: dot.rhs_batch,
        rhs_batch: dot.lhs_batch,
        lhs_contracting: dot.rhs_contracting,
        rhs_contracting: dot.lhs_contracting,
        precision: [dot.precision[1], dot.precision[0]],
        algorithm: None,
    };
    let factors = [product.operand(1), product.operand(0)];
    let order = (0..batch).chain(rhs_start..dims.len()).chain(batch..rhs_start).collect_vec();
    let shape = site.shape().with_dims(pick(&dims, &order));
    let product = site.cursor.apply_as(OpKind::DotGeneral(swapped), &factors, &shape);
    Some(site.cursor.wrap(product).transpose(&pick(&inverse(&order), permutation)))
}
