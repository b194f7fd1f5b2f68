//! Ops whose elements come from other places along a dimension that is cut.

use itertools::{Itertools, izip};

use super::Site;
use super::device::Shard;
use super::halo::{Halos, Stretch};
use crate::ir::ops::{Convolution, OpKind, SliceAxis};
use crate::passes::analysis::factors::Window;
use crate::passes::rewrite::array::Array;
use crate::types::Axis;

/// `shard` with all that this device's steps of `window` read along `dim`, and the padding that it
/// then needs at its two ends.
fn with_halo<'a>(
    shard: Shard<'a>,
    dim: usize,
    window: Window,
    fill: Option<Array>,
    halos: &mut Halos,
) -> (Shard<'a>, [i64; 2]) {
    let Window { steps, stride, low, extent, dilation } = window;
    let own = (steps + Axis::count(shard.axes(dim)) - 1) / Axis::count(shard.axes(dim));
    let (first, span) = (-low.div_euclid(dilation), (own - 1) * stride + extent);
    let last = ((steps - 1) * stride + extent - 1 - low).div_euclid(dilation);
    let before = low.rem_euclid(dilation);
    let length = ((span - before + dilation - 1) / dilation).max(1);
    let valid = 0..shard.whole(dim).min(last + 1);
    let stretch = Stretch { dim, first, step: own * stride / dilation, length, valid, fill };
    let after = span - before - (length - 1) * dilation - 1;
    (Shard { array: halos.fetch(shard, &stretch), ..shard }, [before, after])
}

/// A slice, a padding or a `reduce_window`.
pub fn sliding(site: &Site, halos: &mut Halos) -> Vec<Array> {
    let (mut kind, mut operands, count) =
        (site.kind.clone(), site.arrays(), site.op.result_count());
    let (source, windows) =
        (site.operand(0), Window::all(&site.kind, site.result().layout.whole.dims()));
    for dim in source.cut_dims() {
        let mut edges = [0, 0];
        for at in (0..count).filter(|_| !windows[dim].is_pointwise(source.whole(dim))) {
            let (shard, fill) = (
                Shard { array: operands[at], ..site.operand(at) },
                operands.get(count + at).copied(),
            );
            (Shard { array: operands[at], .. }, edges) =
                with_halo(shard, dim, windows[dim], fill, halos);
        }
        match &mut kind {
            OpKind::Slice(axes) => {
                axes[dim] = SliceAxis { start: 0, limit: operands[0].dims()[dim], ..axes[dim] }
            }
            OpKind::Pad(axes) => [axes[dim].low, axes[dim].high] = edges,
            OpKind::ReduceWindow(axes) => [axes[dim].low, axes[dim].high] = edges,
            _ => unreachable!("the op has no window"),
        }
    }
    let is_slice = matches!(kind, OpKind::Slice(_));
    let results = site.rebuilt(kind, &operands);
    let moved = izip!(0.., &windows).filter(|(dim, it)| !it.is_pointwise(source.whole(*dim)));
    if let Ok((dim, Window { stride: 1, low, .. })) = moved.exactly_one()
        && is_slice
    {
        halos
            .slices
            .insert(results[0].value, (source.array.value, source.layout.clone(), dim, -low));
    }
    results
}

pub fn convolution(site: &Site, mut convolution: Convolution, halos: &mut Halos) -> Vec<Array> {
    let (Convolution { input, kernel, output, window, .. }, result) =
        (&mut convolution, site.result());
    let [zero, kernel_zero] = [0, 1].map(|at| site.operand(at).array.scalar(0));
    let mut image = site.operand(0).masked(&[input.feature], zero);
    let weights = site.operand(1).masked(&[kernel.input_feature], kernel_zero);
    for (axis, &from, &taps, &to) in izip!(window, &input.spatial, &kernel.spatial, &output.spatial)
    {
        if image.is_cut(from) {
            let (window, _) = Window::of_convolution(axis, result.whole(to));
            (image, [axis.low, axis.high]) = with_halo(image, from, window, Some(zero), halos);
            axis.size = weights.own(taps);
        }
    }
    let groups = [
        image.own(input.feature) / weights.own(kernel.input_feature).max(1),
        image.own(input.batch) / result.own(output.batch).max(1),
    ];
    [convolution.feature_groups, convolution.batch_groups] = groups;
    site.rebuilt(OpKind::Convolution(convolution), &[image.array, weights.array])
}

/// Each operand is fetched to where it lies in the result. One that is a slice comes straight from
/// the array that it is of, so that a roll moves only what crosses a border.
pub fn concatenate(site: &Site, dim: usize, halos: &mut Halos) -> Array {
    let (result, mut start) = (site.result(), 0);
    let mut joined = result.array.scalar(0).broadcast_to(&result.array.dims());
    for operand in
        (0..site.op.operand_count()).map(|at| site.operand(at)).filter(|it| it.whole(dim) > 0)
    {
        let slice = halos.slices.get(&operand.array.value).filter(|it| it.2 == dim).cloned();
        let (source, skipped) = match &slice {
            Some((value, layout, _, skipped)) => {
                (Shard { array: result.device.cursor.wrap(*value), layout, ..operand }, *skipped)
            }
            None => (operand, 0),
        };
        let (own, valid) = (result.own(dim), skipped..skipped + operand.whole(dim));
        let part = halos.fetch_as(
            source,
            &Stretch { dim, first: skipped - start, step: own, length: own, valid, fill: None },
            slice.is_some(),
        );
        joined = result
            .positions(dim)
            .at_least(start)
            .broadcast(&part.dims(), &[dim])
            .select(part, joined);
        start += operand.whole(dim);
    }
    joined
}

/// The shards change places and are reversed, which leaves their padding in front.
pub fn reverse(site: &Site, dims: &[usize], halos: &mut Halos) -> Array {
    let mut shard =
        Shard { array: site.rebuilt(site.kind.clone(), &site.arrays())[0], ..site.result() };
    for &dim in dims.iter().filter(|&&dim| site.result().is_cut(dim)) {
        let (parts, own) = (Axis::count(shard.axes(dim)), shard.own(dim));
        let pairs = (0..parts).map(|part| [part, parts - 1 - part]).collect_vec();
        shard.array = shard.device.permute_along(shard.array, shard.axes(dim), &pairs);
        let valid = parts * own - shard.whole(dim)..parts * own;
        shard.array = halos.fetch(
            shard,
            &Stretch { dim, first: valid.start, step: own, length: own, valid, fill: None },
        );
    }
    shard.array
}
