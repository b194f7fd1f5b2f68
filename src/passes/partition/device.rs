//! What the program of one device can do: learn where it is, and talk to the others along axes.

use itertools::{Itertools, iproduct};

use super::Layout;
use crate::ir::grid::Grid;
use crate::ir::ops::{Channel, Groups, OpKind};
use crate::ir::{Block, Cursor, Type};
use crate::passes::analysis::factors::{combiner, identity};
use crate::passes::rewrite::array::Array;
use crate::types::ElementType::{self, I32, I64};
use crate::types::{Axis, Reduction, Shape};

#[derive(Clone, Copy)]
pub struct Device {
    pub cursor: Cursor,
    pub grid: Grid,
}

impl Device {
    /// This device's part along `axes`, as a scalar of this type.
    pub fn part(self, axes: &[Axis], ty: ElementType) -> Array {
        let id = self.cursor.wrap(self.cursor.apply(OpKind::PartitionId, &[]));
        let parts = Axis::merged(axes).map(|axis| (id / axis.stride % axis.size, axis.size));
        let part = parts.reduce(|(major, _), (minor, size)| (major * size + minor, size));
        part.map_or(id.scalar(0), |it| it.0).convert(ty)
    }

    /// `first + i + step * part` for each `i` below `length`, where the part is that along `axes`.
    pub fn positions(self, axes: &[Axis], first: i64, step: i64, length: i64) -> Array {
        let reach = first.abs() + length + step.abs() * Axis::count(axes);
        let ty = if reach < 1 << 30 { I32 } else { I64 };
        self.cursor.positions(&Shape::new(ty, [length])) + (self.part(axes, ty) * step + first)
    }

    /// The scalar that changes nothing. A float of 8 bits may have none, and then gets zero.
    pub fn identity(self, reduction: Reduction, element: ElementType) -> Array {
        let bytes = identity(reduction, element).unwrap_or(vec![0; element.bytes()]);
        self.cursor.wrap(self.cursor.constant(&Shape::scalar(element), &bytes))
    }

    /// `array` as the sum of terms along `axes`. A maximum or a minimum can take copies as they are.
    pub fn as_terms(self, array: Array, axes: &[Axis], reduction: Reduction) -> Array {
        if axes.is_empty() || reduction != Reduction::Sum {
            return array;
        }
        self.part(axes, I32).equals(0).select(array, self.identity(reduction, array.element()))
    }

    /// The groups along `axes`, by the numbers of partitions or else by those of all processes.
    fn groups(self, axes: &[Axis], use_global_device_ids: bool) -> Groups {
        let Grid { replicas, partitions } = self.grid;
        let firsts =
            (0..if use_global_device_ids { replicas } else { 1 }).map(|it| it * partitions);
        let groups = iproduct!(firsts, Axis::groups(axes, partitions));
        let ids =
            groups.map(|(first, group)| group.iter().map(|id| first + id).collect()).collect();
        Groups { ids, channel: Some(Channel::OF_PARTITIONS), use_global_device_ids }
    }

    fn collective(self, kind: OpKind, array: Array, dims: &[i64], regions: &[Block]) -> Array {
        let ty = Type::tensor(self.cursor.context(), &array.shape().with_dims(dims));
        self.cursor.wrap(self.cursor.op_typed(kind, &[array.value], &[ty], regions).result(0))
    }

    pub fn gather(self, array: Array, axis: usize, axes: &[Axis]) -> Array {
        let mut dims = array.dims();
        dims[axis] *= Axis::count(axes);
        self.collective(
            OpKind::AllGather { axis, groups: self.groups(axes, true) },
            array,
            &dims,
            &[],
        )
    }

    /// Joins the parts along one dimension, and cuts another.
    pub fn exchange(
        self,
        array: Array,
        concat_axis: usize,
        split_axis: usize,
        axes: &[Axis],
    ) -> Array {
        let (mut dims, split_count, groups) =
            (array.dims(), Axis::count(axes), self.groups(axes, false));
        dims[concat_axis] *= split_count;
        dims[split_axis] /= split_count;
        self.collective(
            OpKind::AllToAll { split_axis, concat_axis, split_count, groups },
            array,
            &dims,
            &[],
        )
    }

    /// Combines terms, and with `axis` keeps this device's part along that.
    pub fn reduce(
        self,
        array: Array,
        axis: Option<usize>,
        axes: &[Axis],
        reduction: Reduction,
    ) -> Array {
        let (mut dims, groups) = (array.dims(), self.groups(axes, true));
        let kind = match axis {
            Some(axis) => {
                dims[axis] /= Axis::count(axes);
                OpKind::ReduceScatter { axis, groups }
            }
            None => OpKind::AllReduce(groups),
        };
        self.collective(
            kind,
            array,
            &dims,
            &[self.cursor.combiner(combiner(reduction), array.element())],
        )
    }

    /// Each pair is a source and a target. Any other device gets zeros.
    pub fn permute(self, array: Array, pairs: Vec<[i64; 2]>) -> Array {
        let kind = OpKind::CollectivePermute { pairs, channel: Some(Channel::OF_PARTITIONS) };
        self.collective(kind, array, &array.dims(), &[])
    }

    /// Likewise, with pairs of parts along `axes`.
    pub fn permute_along(self, array: Array, axes: &[Axis], pairs: &[[i64; 2]]) -> Array {
        let groups = Axis::groups(axes, self.grid.partitions);
        let pairs =
            iproduct!(&groups, pairs).map(|(group, pair)| pair.map(|part| group[part as usize]));
        self.permute(array, pairs.collect())
    }
}

/// A device's part of an array.
#[derive(Clone, Copy)]
pub struct Shard<'a> {
    pub device: Device,
    pub array: Array,
    pub layout: &'a Layout,
}

impl<'a> Shard<'a> {
    pub fn axes(self, dim: usize) -> &'a [Axis] {
        &self.layout.sharding.dims[dim]
    }

    pub fn is_cut(self, dim: usize) -> bool {
        !self.axes(dim).is_empty()
    }

    pub fn cut_dims(self) -> Vec<usize> {
        self.layout.sharding.dims.iter().positions(|axes| !axes.is_empty()).collect()
    }

    /// The size of the whole array along `dim`.
    pub fn whole(self, dim: usize) -> i64 {
        self.layout.whole.dims()[dim]
    }

    /// That of the shard.
    pub fn own(self, dim: usize) -> i64 {
        self.array.dims()[dim]
    }

    /// Where in the whole array the shard starts along `dim`, as an `i64`.
    pub fn offset(self, dim: usize) -> Array {
        self.device.part(self.axes(dim), I64) * self.own(dim)
    }

    /// Where in the whole array each of its places along `dim` is.
    pub fn positions(self, dim: usize) -> Array {
        self.device.positions(self.axes(dim), 0, self.own(dim), self.own(dim))
    }

    pub fn is_padded(self) -> bool {
        self.cut_dims().into_iter().any(|dim| self.whole(dim) % Axis::count(self.axes(dim)) != 0)
    }

    /// The shard with `fill` as its padding along `dims`.
    pub fn masked(self, dims: &[usize], fill: Array) -> Self {
        let padded = dims.iter().filter(|&&dim| self.whole(dim) % Axis::count(self.axes(dim)) != 0);
        let mask = |array: Array, &dim: &usize| {
            self.positions(dim)
                .below(self.whole(dim))
                .broadcast(&array.dims(), &[dim])
                .select(array, fill)
        };
        Self { array: padded.fold(self.array, mask), ..self }
    }
}

/// So many elements of `array` along `dim`, from the scalar `start` on.
pub fn window(array: Array, dim: usize, start: Array, length: i64) -> Array {
    let (mut starts, mut sizes) = (vec![start.scalar(0); array.dims().len()], array.dims());
    (starts[dim], sizes[dim]) = (start, length);
    array.dynamic_slice(&starts, &sizes)
}

/// `array` with so many of `fill` before it along `dim`, and then padded or cropped to `size`.
pub fn placed(array: Array, fill: Array, dim: usize, low: i64, size: i64) -> Array {
    let (mut lows, mut dims) = (vec![0; array.dims().len()], array.dims());
    (lows[dim], dims[dim]) = (low, size);
    array.place(fill, &lows, &dims)
}
