//! Batch normalisation and its gradient, as reductions and elementwise ops.
//!
//! Statistics are taken in `f32` at least: the size of an ordinary batch is beyond `f16`.

use crate::ir::ops::{BatchNorm, Elementwise, other_axes};
use crate::ir::{Cursor, Op, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::types::ElementType;

pub fn inference(cursor: Cursor, op: Op, norm: BatchNorm) -> Vec<Value> {
    let [x, scale, offset, mean, variance] = operands(cursor, op);
    let batch = Batch::of(x, norm);
    values([batch.normalize(x - batch.broadcast(mean), variance, scale, offset)])
}

pub fn training(cursor: Cursor, op: Op, norm: BatchNorm) -> Vec<Value> {
    let [x, scale, offset] = operands(cursor, op).map(widened);
    let batch = Batch::of(x, norm);
    let mean = batch.sum(x) / batch.size();
    let centered = x - batch.broadcast(mean);
    let variance = batch.sum(centered * centered) / batch.size();
    results(op, [batch.normalize(centered, variance, scale, offset), mean, variance])
}

pub fn gradient(cursor: Cursor, op: Op, norm: BatchNorm) -> Vec<Value> {
    let [x, scale, mean, variance, dy] = operands(cursor, op).map(widened);
    let batch = Batch::of(x, norm);
    let inverse_deviation = batch.inverse_deviation(variance);
    let normalized = (x - batch.broadcast(mean)) * batch.broadcast(inverse_deviation);
    let (d_scale, d_offset) = (batch.sum(dy * normalized), batch.sum(dy));
    let through_statistics = batch.broadcast(d_offset / batch.size())
        + normalized * batch.broadcast(d_scale / batch.size());
    let dx = (dy - through_statistics) * batch.broadcast(scale * inverse_deviation);
    results(op, [dx, d_scale, d_offset])
}

fn operands<const N: usize>(cursor: Cursor, op: Op) -> [Array; N] {
    std::array::from_fn(|position| cursor.wrap(op.operand(position)))
}

fn widened(x: Array) -> Array {
    if x.element().bits() < 32 { x.convert(ElementType::F32) } else { x }
}

fn results(op: Op, wide: [Array; 3]) -> Vec<Value> {
    values(wide.map(|result| result.convert(op.result(0).shape().element())))
}

/// The elements that share a feature.
struct Batch {
    dims: Vec<i64>,
    axes: Vec<usize>,
    norm: BatchNorm,
}

impl Batch {
    fn of(x: Array, norm: BatchNorm) -> Self {
        Self { dims: x.dims(), axes: other_axes(x.dims().len(), &[&[norm.feature_axis]]), norm }
    }

    fn size(&self) -> f64 {
        self.axes.iter().map(|&axis| self.dims[axis] as f64).product()
    }

    fn sum(&self, x: Array) -> Array {
        x.sum(&self.axes)
    }

    fn broadcast(&self, per_feature: Array) -> Array {
        per_feature.broadcast(&self.dims, &[self.norm.feature_axis])
    }

    fn inverse_deviation(&self, variance: Array) -> Array {
        (variance + f64::from(self.norm.epsilon())).unary(Elementwise::Rsqrt)
    }

    fn normalize(&self, centered: Array, variance: Array, scale: Array, offset: Array) -> Array {
        centered * self.broadcast(scale * self.inverse_deviation(variance)) + self.broadcast(offset)
    }
}
