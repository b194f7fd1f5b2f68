//! Identities of the ops that move elements by fixed amounts.

use itertools::{Itertools, izip};

use super::Site;
use super::broadcast::{Broadcast, long_axes, slice_before};
use crate::ir::ops::{OpKind, PadAxis, SliceAxis};
use crate::ir::{Op, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::{inverse, pick, producer};

/// The elementwise ops through which a stack is looked for. Each takes a round to get past.
const DEEPEST_STACK: usize = 6;

/// What gives the first operand, and that op's own operands.
fn source(site: Site) -> Option<(OpKind, Vec<Array>)> {
    let (kind, op) = producer(site.op.operand(0))?;
    Some((kind, site.cursor.wrap_all(&op.operands())))
}

pub fn reshape(site: Site) -> Option<Array> {
    let (x, shape) = (site.operand(0), site.shape());
    let (from, to) = (x.dims(), shape.dims());
    if from == to {
        return Some(x);
    }
    if let (OpKind::Reshape, operands) = source(site)? {
        return Some(operands[0].reshape(to));
    }
    // An axis that the reshape leaves whole has the same size, and as many elements before it.
    let before = |dims: &[i64], axis| dims[..axis].iter().product::<i64>();
    let kept = |&axis: &usize| {
        (0..to.len()).find(|&at| to[at] == from[axis] && before(to, at) == before(&from, axis))
    };
    let broadcast = Broadcast::of(x.value).filter(|broadcast| broadcast.axes.len() < from.len())?;
    let axes: Vec<usize> = broadcast.axes.iter().map(kept).collect::<Option<_>>()?;
    Some(broadcast.over(site.cursor, to, &axes))
}

pub fn transpose(site: Site, permutation: &[usize]) -> Option<Array> {
    let (x, shape) = (site.operand(0), site.shape());
    if pick(permutation, &long_axes(shape.dims())).is_sorted() {
        return Some(x.reshape(shape.dims()));
    }
    if let (OpKind::Transpose { permutation: first }, operands) = source(site)? {
        return Some(operands[0].transpose(&pick(&first, permutation)));
    }
    let broadcast = Broadcast::of(x.value)?;
    let axes = pick(&inverse(permutation), &broadcast.axes);
    axes.is_sorted().then(|| broadcast.over(site.cursor, shape.dims(), &axes))
}

pub fn slice(site: Site, axes: &[SliceAxis]) -> Option<Array> {
    let (x, shape) = (site.operand(0), site.shape());
    if x.dims() == shape.dims() {
        return Some(x);
    }
    // The slice that starts at `start` and takes as many elements as this one along `axis`.
    let taking = |axis: usize, start: i64, stride: i64| {
        let stride = if shape.dims()[axis] == 1 { 1 } else { stride };
        SliceAxis { start, limit: start + (shape.dims()[axis] - 1) * stride + 1, stride }
    };
    let shifted = |axis: usize, by: i64| taking(axis, axes[axis].start - by, axes[axis].stride);
    let (kind, operands) = source(site)?;
    match kind {
        OpKind::Slice(first) => {
            let both = izip!(0.., first, axes).map(|(axis, first, then)| {
                taking(
                    axis,
                    first.start + then.start * first.stride,
                    first.stride.saturating_mul(then.stride),
                )
            });
            Some(operands[0].slice(&both.collect_vec()))
        }
        OpKind::Concatenate { axis } => {
            let SliceAxis { start, limit, .. } = shifted(axis, 0);
            let ends = operands.iter().scan(0, |end, part| {
                *end += part.dims()[axis];
                Some(*end)
            });
            let ends = ends.collect_vec();
            let first = ends.partition_point(|&end| end <= start);
            let touched = &operands[first..=ends.partition_point(|&end| end < limit)];
            let mut within = axes.to_vec();
            within[axis] = shifted(axis, ends[first] - touched[0].dims()[axis]);
            (touched.len() < operands.len()).then(|| {
                let joined = site.cursor.concatenate(&values(touched.to_vec()), axis);
                site.cursor.wrap(joined).slice(&within)
            })
        }
        OpKind::Pad(padding) if padding.iter().all(|axis| axis.interior == 0) => {
            let within =
                izip!(0.., padding).map(|(axis, pad)| shifted(axis, pad.low)).collect_vec();
            let ends = || izip!(&within, operands[0].dims());
            if ends().any(|(taken, dim)| taken.limit <= 0 || taken.start >= dim) {
                return Some(operands[1].broadcast_to(shape.dims()));
            }
            ends()
                .all(|(taken, dim)| taken.start >= 0 && taken.limit <= dim)
                .then(|| operands[0].slice(&within))
        }
        kind @ OpKind::Elementwise(_) if is_unstacked(x.value, axes) => {
            let parts = values(operands.iter().map(|operand| operand.slice(axes)));
            Some(site.cursor.wrap(site.cursor.apply_as(kind, &parts, &shape)))
        }
        _ => slice_before(site, axes),
    }
}

/// Whether `whole` is computed elementwise on a stack, only to be taken apart again by such slices.
fn is_unstacked(whole: Value, axes: &[SliceAxis]) -> bool {
    let (shape, users) = (whole.shape(), whole.uses().into_iter().map(|used| used.op));
    let is_cut = |axis: usize| axes[axis] != SliceAxis::range(0, shape.dims()[axis]);
    let mut sources = vec![whole];
    let is_stack = (0..DEEPEST_STACK).any(|_| {
        let producers = sources.drain(..).filter_map(producer).collect_vec();
        let operands = producers.iter().filter(|it| matches!(it.0, OpKind::Elementwise(_)));
        sources.extend(operands.flat_map(|it| it.1.operands()).unique());
        producers.iter().any(|it| matches!(it.0, OpKind::Concatenate { axis } if is_cut(axis)))
    });
    let part = |user: Op| match OpKind::of(user).ok()? {
        OpKind::Slice(axes) => Some((axes, user.result(0).shape().count())),
        _ => None,
    };
    let parts = || users.map(part).collect::<Option<Vec<_>>>();
    is_stack
        && parts()
            .is_some_and(|all| all.iter().unique().map(|it| it.1).sum::<i64>() <= shape.count())
}

pub fn pad(site: Site, axes: &[PadAxis]) -> Option<Array> {
    let (x, fill) = (site.operand(0), site.operand(1));
    if x.shape().count() == 0 {
        return Some(fill.broadcast_to(site.shape().dims()));
    }
    let cropped = izip!(axes, x.dims()).map(|(axis, dim)| {
        let only_crops = axis.low <= 0 && axis.high <= 0 && (axis.interior == 0 || dim == 1);
        only_crops.then(|| SliceAxis::range(-axis.low, dim + axis.high))
    });
    Some(x.slice(&cropped.collect::<Option<Vec<_>>>()?))
}

pub fn reverse(site: Site, axes: &[usize]) -> Option<Array> {
    let x = site.operand(0);
    let varying =
        Broadcast::of(x.value).map_or_else(|| long_axes(&x.dims()), |broadcast| broadcast.axes);
    if !axes.iter().any(|axis| varying.contains(axis)) {
        return Some(x);
    }
    match source(site)? {
        (OpKind::Reverse { axes: first }, operands) if first == axes => Some(operands[0]),
        _ => None,
    }
}

pub fn concatenate(site: Site, axis: usize) -> Option<Array> {
    let parts = values(site.operands().into_iter().filter(|part| part.dims()[axis] > 0));
    (parts.len() == 1 || parts.len() < site.op.operand_count())
        .then(|| site.cursor.wrap(site.cursor.concatenate(&parts, axis)))
}
