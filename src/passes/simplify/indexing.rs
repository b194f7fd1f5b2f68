//! Ops that read or write at computed positions, in the simplest form that their indices allow.

use itertools::{Itertools, izip};

use super::Site;
use super::broadcast::Broadcast;
use super::ranges::Range;
use crate::ir::ops::{Gather, Indexing, SliceAxis};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{apply_elementwise, window_sizes, window_starts};
use crate::types::{ElementType, Shape};

pub fn dynamic_slice(site: Site, sizes: &[i64]) -> Option<Array> {
    let operands = site.operands();
    let (x, starts) = operands.split_first()?;
    let varying = Broadcast::of(x.value).map(|broadcast| broadcast.axes);
    let axes = izip!(0.., starts, sizes, x.dims()).map(|(axis, start, &size, dim)| {
        let range = site.ranges.of(start.value)?;
        let clamped = [range.least, range.most].map(|end| end.clamp(0, (dim - size).into()));
        let matters = varying.as_ref().is_none_or(|varying| varying.contains(&axis));
        let start = if matters { Range::covering(clamped)?.point()? as i64 } else { 0 };
        Some(SliceAxis::range(start, start + size))
    });
    Some(x.slice(&axes.collect::<Option<Vec<_>>>()?))
}

pub fn dynamic_update(site: Site) -> Option<Array> {
    let (x, update) = (site.operand(0), site.operand(1));
    match update.shape() {
        shape if shape.count() == 0 => Some(x),
        shape => (shape == x.shape()).then_some(update),
    }
}

/// The start along each axis of the operand, if the indices name just one window.
fn sole_start(site: Site, indices: Array, indexing: &Indexing) -> Option<Vec<Array>> {
    let mut dims = indices.dims().into_iter().enumerate();
    if !dims.all(|(axis, dim)| dim == 1 || axis == indexing.index_vector_axis) {
        return None;
    }
    let zero = site.cursor.full(&Shape::scalar(ElementType::I64), 0);
    let mut starts = vec![zero; site.operand(0).dims().len()];
    for (start, &axis) in izip!(window_starts(indices, indexing), &indexing.start_axes) {
        starts[axis] = start.reshape(&[]);
    }
    Some(starts)
}

pub fn gather(site: Site, gather: &Gather) -> Option<Array> {
    let (x, shape) = (site.operand(0), site.shape());
    if gather.slice_sizes.contains(&0) {
        return None;
    }
    if let Some(uniform) = Broadcast::of(x.value).filter(|broadcast| broadcast.axes.is_empty()) {
        return Some(uniform.over(site.cursor, shape.dims(), &[]));
    }
    let starts = sole_start(site, site.operand(1), &gather.indexing)?;
    Some(x.dynamic_slice(&starts, &gather.slice_sizes).reshape(shape.dims()))
}

pub fn scatter(site: Site, indexing: &Indexing) -> Option<Vec<Array>> {
    let (operands, count) = (site.operands(), site.op.result_count());
    let (inputs, indices, updates) = (&operands[..count], operands[count], &operands[count + 1..]);
    if updates[0].shape().count() == 0 {
        return Some(inputs.to_vec());
    }
    let starts = sole_start(site, indices, indexing)?;
    let sizes = window_sizes(&inputs[0].dims(), &updates[0].dims(), indexing);
    let old = inputs.iter().map(|input| input.dynamic_slice(&starts, &sizes)).collect_vec();
    let arguments = old.iter().copied().chain(updates.iter().map(|update| update.reshape(&sizes)));
    let new = apply_elementwise(site.cursor, site.op.region(0), &arguments.collect_vec());

    // A scatter drops a window that does not fit, while an update would move it until it does.
    let always = site.cursor.full(&Shape::scalar(ElementType::Bool), 1);
    let fits = izip!(&starts, &sizes, inputs[0].dims()).fold(always, |fits, (start, size, dim)| {
        fits & start.at_least(0) & start.at_most(dim - size)
    });
    let updated = izip!(inputs, new, old)
        .map(|(input, new, old)| input.dynamic_update(fits.select(new, old), &starts));
    Some(updated.collect())
}
