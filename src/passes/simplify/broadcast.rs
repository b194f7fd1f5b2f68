//! Arrays that repeat a smaller one along some axes: the work on them is done on the smaller.

use itertools::{Itertools, izip};

use super::Site;
use crate::ir::ops::{Elementwise, OpKind, SliceAxis};
use crate::ir::{Cursor, Value};
use crate::passes::analysis::constant::Constant;
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::{pick, producer};
use crate::types::{ElementType, Shape};

/// An array as a broadcast of `source`.
pub struct Broadcast {
    source: Source,
    /// The axes along which the array varies, in the order in which the source has them.
    pub axes: Vec<usize>,
}

enum Source {
    /// Its axes of size 1 are to be ignored.
    Array(Value),
    Iota(ElementType),
    Splat(Constant),
}

/// The axes whose size is not 1.
pub fn long_axes(dims: &[i64]) -> Vec<usize> {
    dims.iter().positions(|&dim| dim != 1).collect()
}

/// The sizes that are not 1.
fn squeezed(dims: &[i64]) -> Vec<i64> {
    pick(dims, &long_axes(dims))
}

impl Broadcast {
    /// Sees through a splat, an iota, a broadcast, and a reshape that only adds or drops axes of size 1.
    pub fn of(value: Value) -> Option<Self> {
        let (kind, op) = producer(value)?;
        let shape = value.shape();
        let (source, axes) = match kind {
            OpKind::Constant(_) if value.as_splat().is_some() => {
                (Source::Splat(Constant::of(value)?), vec![])
            }
            OpKind::Iota { axis } if shape.dims()[axis] > 1 => {
                (Source::Iota(shape.element()), vec![axis])
            }
            OpKind::BroadcastInDim { axes } => {
                let source = op.operand(0);
                (Source::Array(source), pick(&axes, &long_axes(source.shape().dims())))
            }
            OpKind::Reshape if squeezed(op.operand(0).shape().dims()) == squeezed(shape.dims()) => {
                (Source::Array(op.operand(0)), long_axes(shape.dims()))
            }
            _ => return None,
        };
        Some(Self { source, axes })
    }

    /// The source, broadcast to `dims` along `axes`.
    pub fn over(&self, cursor: Cursor, dims: &[i64], axes: &[usize]) -> Array {
        cursor.wrap(match self.source {
            Source::Array(source) => {
                cursor.broadcast(cursor.reshape(source, &pick(dims, axes)), dims, axes)
            }
            Source::Iota(element) => cursor.iota(&Shape::new(element, dims), axes[0]),
            Source::Splat(ref splat) => splat.resized(dims).build(cursor),
        })
    }
}

pub fn compose(site: Site, axes: &[usize]) -> Option<Array> {
    let (x, shape) = (site.operand(0), site.shape());
    if x.shape().count() == shape.count() && pick(axes, &long_axes(&x.dims())).is_sorted() {
        return Some(x.reshape(shape.dims()));
    }
    // A source that has just been rid of its axes of size 1 is as simple as it gets.
    let is_iota = |inner: &Broadcast| matches!(inner.source, Source::Iota(_));
    let inner =
        Broadcast::of(x.value).filter(|inner| inner.axes.len() < axes.len() || is_iota(inner))?;
    Some(inner.over(site.cursor, shape.dims(), &pick(axes, &inner.axes)))
}

/// An elementwise op on broadcasts is a broadcast of the op on their sources.
pub fn compute_before(site: Site, function: Elementwise) -> Option<Array> {
    let operands: Vec<Broadcast> =
        site.op.operands().into_iter().map(Broadcast::of).collect::<Option<_>>()?;
    let varying =
        operands.iter().flat_map(|broadcast| broadcast.axes.clone()).sorted().dedup().collect_vec();
    let shape = site.shape();
    if varying.len() == shape.rank() {
        return None;
    }
    let small = shape.with_dims(pick(shape.dims(), &varying));
    let sources = values(operands.iter().map(|broadcast| {
        let axes = broadcast.axes.iter().map(|axis| varying.partition_point(|other| other < axis));
        broadcast.over(site.cursor, small.dims(), &axes.collect_vec())
    }));
    let result = site.cursor.apply_as(OpKind::Elementwise(function), &sources, &small);
    Some(site.cursor.wrap(result).broadcast(shape.dims(), &varying))
}

/// A slice of a broadcast is a broadcast of a slice.
pub fn slice_before(site: Site, axes: &[SliceAxis]) -> Option<Array> {
    let (whole, shape) = (site.operand(0).dims(), site.shape());
    let broadcast = Broadcast::of(site.op.operand(0))?;
    let taken = pick(axes, &broadcast.axes);
    if izip!(&taken, &broadcast.axes)
        .all(|(taken, &axis)| taken.start == 0 && shape.dims()[axis] == whole[axis])
    {
        return Some(broadcast.over(site.cursor, shape.dims(), &broadcast.axes));
    }
    if broadcast.axes.len() == whole.len() {
        return None;
    }
    let own = (0..broadcast.axes.len()).collect_vec();
    let source = broadcast.over(site.cursor, &pick(&whole, &broadcast.axes), &own);
    Some(source.slice(&taken).broadcast(shape.dims(), &broadcast.axes))
}
