//! Ops that read or write at computed places, of which a device has only some.

use std::ops::BitAnd;

use itertools::Itertools;

use super::Site;
use super::device::{Shard, placed, window};
use super::halo::{Halos, Stretch};
use crate::ir::ops::{Gather, Indexing, OpKind, other_axes};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{as_position, window_starts};
use crate::types::Reduction;

fn is_within(places: Array, size: i64) -> Array {
    places.at_least(0) & places.below(size)
}

/// So many places of `array` along `dim` from `start` on, and which of them it has.
fn overhanging(array: Array, dim: usize, start: Array, length: i64) -> (Array, Array) {
    let (size, margin) = (array.dims()[dim], length - 1);
    let taken = window(
        placed(array, array.scalar(0), dim, margin, size + 2 * margin),
        dim,
        start + margin,
        length,
    );
    let places = start.cursor().positions(&start.shape().with_dims([length])) + start;
    (taken, is_within(places, size))
}

/// Where in `shard` a window of this length starts along `dim`, if the whole op starts at `start`.
fn own_start(shard: Shard, dim: usize, start: Array, length: i64) -> Array {
    start.max(0).min(shard.whole(dim) - length) - shard.offset(dim)
}

/// `found` where all `masks` hold, each of which runs along some of its dimensions.
fn only_where(
    masks: Vec<(Array, Vec<usize>)>,
    found: Array,
    other: impl FnOnce() -> Array,
) -> Array {
    let masks = masks.into_iter().map(|(mask, dims)| mask.broadcast(&found.dims(), &dims));
    masks.reduce(BitAnd::bitand).map_or(found, |mask| mask.select(found, other()))
}

pub fn dynamic_slice(site: &Site) -> Array {
    let (mut operand, result, mut masks) = (site.operand(0), site.result(), Vec::new());
    let mut starts = site.arrays()[1..].iter().copied().map(as_position).collect_vec();
    for dim in operand.cut_dims().into_iter().filter(|&dim| !result.is_cut(dim)) {
        let start = own_start(operand, dim, starts[dim], result.own(dim));
        let (taken, mask) = overhanging(operand.array, dim, start, result.own(dim));
        operand.array = taken;
        starts[dim] = start.scalar(0);
        masks.push((mask, vec![dim]));
    }
    let found = operand.array.dynamic_slice(&starts, &result.array.dims());
    only_where(masks, found, || site.device().identity(Reduction::Sum, found.element()))
}

/// Each device updates a window of its shard, with its own elements where the update is not.
pub fn dynamic_update(site: &Site, halos: &mut Halos) -> Array {
    let (operand, mut update, mut masks) = (site.operand(0), site.operand(1), Vec::new());
    let mut starts = site.arrays()[2..].iter().copied().map(as_position).collect_vec();
    for dim in operand
        .cut_dims()
        .into_iter()
        .filter(|&dim| operand.whole(dim) != site.operand(1).whole(dim))
    {
        let (own, length) = (operand.own(dim), update.whole(dim));
        let mask;
        if let Some(start) = site.known_starts[dim].filter(|_| update.is_cut(dim)) {
            let stretch = Stretch {
                dim,
                first: -start,
                step: own,
                length: own,
                valid: 0..length,
                fill: None,
            };
            (update.array, mask) =
                (halos.fetch(update, &stretch), is_within(operand.positions(dim) - start, length));
        } else if length > 0 {
            let start = own_start(operand, dim, starts[dim], length);
            starts[dim] = start.max(0).min(own - length.min(own));
            (update.array, mask) =
                overhanging(update.array, dim, starts[dim] - start, length.min(own));
        } else {
            return operand.array;
        }
        masks.push((mask, vec![dim]));
    }
    let new = only_where(masks, update.array, || {
        operand.array.dynamic_slice(&starts, &update.array.dims())
    });
    operand.array.dynamic_update(new, &starts)
}

/// The components of the indices that run along a dimension that is cut, and that `slices` do not
/// hold all of, each with that dimension.
fn indexed(operand: Shard, slices: Shard, indexing: &Indexing) -> Vec<(usize, usize)> {
    let windows = indexing.operand_window_axes(operand.layout.whole.rank());
    let is_held = |dim| {
        windows
            .iter()
            .position(|&it| it == dim)
            .is_some_and(|at| slices.is_cut(indexing.window_axes[at]))
    };
    indexing
        .start_axes
        .iter()
        .copied()
        .enumerate()
        .filter(|&(_, dim)| operand.is_cut(dim) && !is_held(dim))
        .collect()
}

pub fn gather(site: &Site, mut gather: Gather) -> Array {
    let (operand, result, mut operands) = (site.operand(0), site.result(), site.arrays());
    let (indexing, mut masks) = (&gather.indexing, Vec::new());
    let picked = indexed(operand, result, indexing);
    if !picked.is_empty() {
        let mut starts = window_starts(operands[1], indexing);
        let batch = other_axes(result.layout.whole.rank(), &[&indexing.window_axes]);
        for (component, dim) in picked {
            starts[component] = own_start(operand, dim, starts[component], 1);
            masks.push((is_within(starts[component], operand.own(dim)), batch.clone()));
        }
        operands[1] = Array::stack(&starts, indexing.index_vector_axis);
    }
    gather
        .slice_sizes
        .iter_mut()
        .enumerate()
        .for_each(|(dim, size)| *size = operand.own(dim).min(*size));
    let found = site.rebuilt(OpKind::Gather(gather), &operands)[0];
    only_where(masks, found, || site.device().identity(Reduction::Sum, found.element()))
}

/// An index that lies in another shard is out of bounds here, and so its update is dropped.
pub fn scatter(site: &Site, indexing: &Indexing) -> Vec<Array> {
    let (count, device, mut operands) = (site.op.result_count(), site.device(), site.arrays());
    let (operand, updates, terms) =
        (site.operand(0), site.operand(count + 1), &site.result().layout.sharding);
    let shifted = indexed(operand, updates, indexing);
    if !shifted.is_empty() {
        let mut starts = window_starts(operands[count], indexing);
        shifted.into_iter().for_each(|(at, dim)| starts[at] = starts[at] - operand.offset(dim));
        operands[count] = Array::stack(&starts, indexing.index_vector_axis);
    }
    if !terms.unreduced.is_empty() {
        let entries = other_axes(updates.layout.whole.rank(), &[&indexing.window_axes]);
        operands[0] = device.as_terms(operands[0], &terms.unreduced, terms.reduction);
        operands[2] = updates
            .masked(&entries, device.identity(terms.reduction, operand.array.element()))
            .array;
    }
    // The indices in padding keep no promise.
    let mut kind = site.kind.clone();
    if let OpKind::Scatter(scatter) = &mut kind
        && site.operand(count).is_padded()
    {
        (scatter.indices_are_sorted, scatter.unique_indices) = (false, false);
    }
    site.rebuilt(kind, &operands)
}
