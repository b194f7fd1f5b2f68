//! A reshard, as the steps of its plan.

use super::device::{Shard, placed, window};
use crate::passes::analysis::reshard::{Step, plan};
use crate::passes::rewrite::array::Array;
use crate::types::Axis;
use crate::types::ElementType::I64;

pub fn reshard(from: Shard, to: Shard) -> Array {
    let (device, [old, new]) = (from.device, [from, to].map(|it| &it.layout.sharding));
    if from.layout.whole.count() == 0 {
        return device.cursor.full(&to.array.shape(), 0);
    }
    let take = |array: Array, step| match step {
        Step::Resize { dim, size } => placed(array, array.scalar(0), dim, 0, size),
        Step::Slice { dim, axes } => {
            let length = array.dims()[dim] / Axis::count(&axes);
            window(array, dim, device.part(&axes, I64) * length, length)
        }
        Step::Gather { dim, axes } => device.gather(array, dim, &axes),
        Step::Exchange { from, to, axes } => device.exchange(array, from, to, &axes),
        Step::Permute(pairs) => {
            let source = |target: i64| {
                let part = |axis: &Axis| Axis::part(&[*axis], target);
                target
                    + pairs
                        .iter()
                        .map(|(at, like)| (part(like) - part(at)) * at.stride)
                        .sum::<i64>()
            };
            device.permute(array, (0..device.grid.partitions).map(|it| [source(it), it]).collect())
        }
        Step::Reorder { order, back } => {
            let pairs =
                (0..).zip(order).map(|(place, id)| if back { [place, id] } else { [id, place] });
            device.permute(array, pairs.collect())
        }
        Step::Reduce { dim, axes } => device.reduce(array, dim, &axes, old.reduction),
        Step::Unreduce { dim: None, axes } => device.as_terms(array, &axes, new.reduction),
        Step::Unreduce { dim: Some(dim), axes } => {
            let (mut dims, start) = (array.dims(), device.part(&axes, I64));
            let mut starts = vec![start.scalar(0); dims.len()];
            (starts[dim], dims[dim]) = (start * dims[dim], dims[dim] * Axis::count(&axes));
            device
                .identity(new.reduction, array.element())
                .broadcast_to(&dims)
                .dynamic_update(array, &starts)
        }
    };
    plan(&from.layout.whole, old, new).steps.into_iter().fold(from.array, take)
}
