//! Cuts host arrays into shards, and puts them together again.

use itertools::{Itertools, izip};

use super::{HostArray, Reduction, Result, Scalar, Shape, Sharding};

impl Sharding {
    /// What a device has of `whole`. Padding is zero, and so are all terms of a sum but the first.
    pub(crate) fn shard_of(&self, whole: &HostArray, device: usize) -> Result<HostArray> {
        let mut shard = HostArray::zeros(self.shard_shape(whole.shape()))?;
        if self.part_of(device).1 == 0 || self.reduction != Reduction::Sum {
            for (there, here, bytes) in self.runs(whole.shape(), device) {
                shard.as_mut_bytes()[here..][..bytes]
                    .copy_from_slice(&whole.as_bytes()[there..][..bytes]);
            }
        }
        Ok(shard)
    }

    /// The array of this shape, from each of its parts and terms, with a device that has that.
    pub(crate) fn join(&self, shape: &Shape, shards: &[(usize, HostArray)]) -> Result<HostArray> {
        let term = |number| -> Result<HostArray> {
            let mut whole = HostArray::zeros(shape.clone())?;
            for (device, shard) in
                shards.iter().filter(|(device, _)| self.part_of(*device).1 == number)
            {
                for (there, here, bytes) in self.runs(shape, *device) {
                    whole.as_mut_bytes()[there..][..bytes]
                        .copy_from_slice(&shard.as_bytes()[here..][..bytes]);
                }
            }
            Ok(whole)
        };
        (1..self.terms()).try_fold(term(0)?, |total, number| {
            let next = term(number)?;
            let combined =
                izip!(total.values(), next.values()).map(|(a, b)| combine(self.reduction, a, b));
            HostArray::from_bytes(
                shape.clone(),
                &combined.flat_map(|it| it.encode(shape.element())).collect_vec(),
            )
        })
    }

    /// The stretches of a device's shard, in bytes: where each is in the whole and in the shard, and
    /// its length.
    fn runs(&self, whole: &Shape, device: usize) -> Vec<(usize, usize, usize)> {
        let (shard, (parts, _)) = (self.shard_shape(whole), self.part_of(device));
        // From the last dimension that is cut on, a stretch holds all.
        let cut = self.dims.iter().rposition(|axes| !axes.is_empty()).map_or(0, |dim| dim + 1);
        let unit = whole.dims()[cut..].iter().product::<i64>() * whole.element().bytes() as i64;
        let mut runs = vec![(0, 0, 1)];
        for (dim, &size, &own, part) in izip!(1..=cut, whole.dims(), shard.dims(), parts) {
            let length = (size - part * own).clamp(0, own);
            let starts = if dim == cut { length.min(1) } else { length };
            let each = runs.into_iter().cartesian_product(0..starts);
            runs = each
                .map(|((there, here, _), at)| {
                    (there * size + part * own + at, here * own + at, length)
                })
                .collect();
        }
        runs.into_iter()
            .map(|(there, here, length)| {
                ((there * unit) as usize, (here * unit) as usize, (length * unit) as usize)
            })
            .collect()
    }
}

fn combine(reduction: Reduction, a: Scalar, b: Scalar) -> Scalar {
    use Scalar::*;
    match (reduction, a, b) {
        (Reduction::Sum, Integer(a), Integer(b)) => Integer(a + b),
        (Reduction::Sum, Float(a), Float(b)) => Float(a + b),
        (Reduction::Sum, Complex(a), Complex(b)) => Complex(a + b),
        (Reduction::Min, Bool(a), Bool(b)) => Bool(a & b),
        (_, Bool(a), Bool(b)) => Bool(a | b),
        (_, Integer(x), Integer(y)) if (y > x) == (reduction == Reduction::Max) => b,
        (_, Float(x), Float(y))
            if y.is_nan() || !x.is_nan() && (y > x) == (reduction == Reduction::Max) =>
        {
            b
        }
        _ => a,
    }
}
