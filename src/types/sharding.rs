//! How an array lies on several devices.

use std::fmt;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::Shape;

/// A way through the devices: `size` of them, whose numbers are `stride` apart.
///
/// An axis of a mesh is the list of its prime factors, each of them one of these. So sub-axes, and
/// meshes of different shapes, need nothing of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "(i64, i64)", into = "(i64, i64)")]
pub(crate) struct Axis {
    pub size: i64,
    pub stride: i64,
}

impl From<(i64, i64)> for Axis {
    fn from((size, stride): (i64, i64)) -> Self {
        Self { size, stride }
    }
}

impl From<Axis> for (i64, i64) {
    fn from(axis: Axis) -> Self {
        (axis.size, axis.stride)
    }
}

impl Axis {
    /// The number of parts that `axes` make.
    pub fn count(axes: &[Self]) -> i64 {
        axes.iter().map(|axis| axis.size).product()
    }

    /// The part that a device has along `axes`, the first of which is the major one.
    pub fn part(axes: &[Self], device: i64) -> i64 {
        axes.iter().fold(0, |part, axis| part * axis.size + device / axis.stride % axis.size)
    }
}

#[cfg(feature = "compiler")]
impl Axis {
    /// The devices that differ only along `axes`, each group in the order of its parts.
    pub fn groups(axes: &[Self], devices: i64) -> Vec<Vec<i64>> {
        let offsets = axes.iter().fold(vec![0], |outer, axis| {
            let steps = outer.into_iter().cartesian_product(0..axis.size);
            steps.map(|(offset, step)| offset + step * axis.stride).collect()
        });
        let firsts = (0..devices).filter(|&device| Self::part(axes, device) == 0);
        firsts.map(|first| offsets.iter().map(|offset| first + offset).collect()).collect()
    }

    /// Whether a device's place along one of the two says something of that along the other.
    pub fn overlaps(self, other: Self) -> bool {
        let is_within = |inner: Self, outer: Self| outer.stride % (inner.stride * inner.size) == 0;
        !is_within(self, other) && !is_within(other, self)
    }

    pub fn is_free_of<'a>(self, others: impl IntoIterator<Item = &'a Self>) -> bool {
        others.into_iter().all(|&other| !self.overlaps(other))
    }

    /// The same devices, by axes whose sizes are prime.
    pub fn primes(mut self) -> Vec<Self> {
        let mut primes = Vec::new();
        while let Some(size) = (2..=self.size).find(|size| self.size % size == 0) {
            self.size /= size;
            primes.push(Self { size, stride: self.stride * self.size });
        }
        primes
    }

    /// The inverse of [`Self::primes`], for any neighbours.
    pub fn merged(axes: &[Self]) -> impl Iterator<Item = Self> {
        axes.iter().copied().coalesce(|major, minor| {
            match major.stride == minor.stride * minor.size {
                true => Ok(Self { size: major.size * minor.size, ..minor }),
                false => Err((major, minor)),
            }
        })
    }
}

/// What makes an array of the partial ones that devices hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Reduction {
    #[default]
    Sum,
    Max,
    Min,
}

/// Which part of an array each device of a program holds. It prints as the number of parts along each
/// dimension, such as `[4,1]`.
///
/// All shards have one shape. Where a dimension does not divide, the last ones end in padding, whose
/// values mean nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sharding {
    /// The axes that cut each dimension, the major one first.
    pub(crate) dims: Vec<Vec<Axis>>,
    /// The axes along which devices hold terms of the array, and not copies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unreduced: Vec<Axis>,
    #[serde(skip_serializing_if = "is_sum")]
    pub(crate) reduction: Reduction,
    /// The device at each place along the axes, unless they are in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) order: Vec<i64>,
}

fn is_sum(reduction: &Reduction) -> bool {
    *reduction == Reduction::Sum
}

impl Sharding {
    /// That of an array of which each device has all.
    pub fn replicated(rank: usize) -> Self {
        Self { dims: vec![Vec::new(); rank], ..Self::default() }
    }

    /// The number of parts along each dimension.
    pub fn parts(&self) -> Vec<i64> {
        self.dims.iter().map(|axes| Axis::count(axes)).collect()
    }

    /// How many devices hold a term of each element, which is the sum of those. It is 1 unless the
    /// program states unreduced axes.
    pub fn terms(&self) -> i64 {
        Axis::count(&self.unreduced)
    }

    /// The shape of each device's part of an array.
    pub fn shard_shape(&self, whole: &Shape) -> Shape {
        let dims = izip!(whole.dims(), self.parts()).map(|(dim, parts)| (dim + parts - 1) / parts);
        Shape::new(whole.element(), dims.collect_vec())
    }

    /// Which part a device has along each dimension, and which term.
    pub fn part_of(&self, device: usize) -> (Vec<i64>, i64) {
        let place = self.order.iter().position(|&id| id == device as i64).unwrap_or(device) as i64;
        let part = |axes: &Vec<Axis>| Axis::part(axes, place);
        (self.dims.iter().map(part).collect(), part(&self.unreduced))
    }
}

#[cfg(feature = "compiler")]
impl Sharding {
    /// The axes along which devices hold different values.
    pub(crate) fn axes(&self) -> impl Iterator<Item = &Axis> {
        self.dims.iter().flatten().chain(&self.unreduced)
    }

    /// The same, without what makes no difference, so that equal layouts compare equal.
    pub(crate) fn normalized(mut self) -> Self {
        self.unreduced.sort_by_key(|axis| -axis.stride);
        if self.unreduced.is_empty() {
            self.reduction = Reduction::Sum;
        }
        if self.axes().next().is_none() {
            self.order.clear();
        }
        self
    }
}

impl fmt::Display for Sharding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.parts().iter().format(","))?;
        match self.terms() {
            1 => Ok(()),
            terms => write!(f, " of {terms} terms"),
        }
    }
}

#[cfg(all(test, feature = "compiler"))]
mod tests {
    use super::*;

    #[test]
    fn an_axis_is_its_prime_factors() {
        let whole = Axis { size: 12, stride: 5 };
        assert_eq!(whole.primes(), [(2, 30), (2, 15), (3, 5)].map(Axis::from));
        assert!(Axis::merged(&whole.primes()).eq([whole]));
        assert_eq!(Axis::groups(&[(2, 1).into(), (2, 4).into()], 8), [[0, 4, 1, 5], [2, 6, 3, 7]]);
    }

    #[test]
    fn axes_of_meshes_that_do_not_nest_overlap() {
        let [rows, columns, pairs] = [(2, 3), (3, 1), (2, 1)].map(Axis::from);
        assert!(!rows.overlaps(columns) && rows.overlaps(rows) && rows.overlaps(pairs));
    }
}
