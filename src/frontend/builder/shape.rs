//! The methods for ops that move elements.

use std::borrow::Borrow;

use itertools::{Itertools, chain};

use super::receiver::{Declared, Receiver, Request, apply};
use super::{Gather, Operand, PadAxis, SliceAxis};
use crate::ir::ops::OpKind;

fn shaped(kind: OpKind, dims: impl AsRef<[i64]>) -> Request<'static> {
    Request::new(kind).declaring(Declared::Dims(dims.as_ref().into()))
}

/// Ops that rearrange, repeat or pick elements.
pub trait ShapeOps: Receiver {
    /// The same elements, in row-major order, in other dimensions.
    #[track_caller]
    fn reshape(&self, dims: impl AsRef<[i64]>) -> Self {
        shaped(OpKind::Reshape, dims).one(&[self])
    }

    /// Repeats the array along new axes of these sizes, in front of its own.
    #[track_caller]
    fn broadcast(&self, sizes: impl AsRef<[i64]>) -> Self {
        apply(OpKind::Broadcast { sizes: sizes.as_ref().into() }, &[self])
    }

    /// Repeats the array to fill `dims`. Its axis `i` becomes axis `axes[i]`, and may grow from 1.
    #[track_caller]
    fn broadcast_in_dim(&self, dims: impl AsRef<[i64]>, axes: impl AsRef<[usize]>) -> Self {
        shaped(OpKind::BroadcastInDim { axes: axes.as_ref().into() }, dims).one(&[self])
    }

    /// Reorders the axes: axis `i` of the result is axis `permutation[i]`.
    #[track_caller]
    fn transpose(&self, permutation: impl AsRef<[usize]>) -> Self {
        apply(OpKind::Transpose { permutation: permutation.as_ref().into() }, &[self])
    }

    /// Reverses the order along these axes.
    #[track_caller]
    fn reverse(&self, axes: impl AsRef<[usize]>) -> Self {
        apply(OpKind::Reverse { axes: axes.as_ref().into() }, &[self])
    }

    /// The part that a range or a [`SliceAxis`] for each axis picks: `x.slice([0..2, 1..4])`.
    #[track_caller]
    fn slice(&self, axes: impl IntoIterator<Item: Into<SliceAxis>>) -> Self {
        apply(OpKind::Slice(axes.into_iter().map_into().collect()), &[self])
    }

    /// Adds `fill` as a `(low, high)` or a [`PadAxis`] for each axis says.
    #[track_caller]
    fn pad(&self, fill: impl Operand<Self>, axes: impl IntoIterator<Item: Into<PadAxis>>) -> Self {
        apply(OpKind::Pad(axes.into_iter().map_into().collect()), &[self, &fill.beside(self)])
    }

    /// This array and then `others`, joined along `axis`.
    #[track_caller]
    fn concatenate(&self, others: &[Self], axis: usize) -> Self {
        apply(OpKind::Concatenate { axis }, &chain!([self], others).collect_vec())
    }

    /// The part of these sizes at a scalar start for each axis. A start is clamped so that it fits.
    #[track_caller]
    fn dynamic_slice(&self, starts: &[Self], sizes: impl AsRef<[i64]>) -> Self {
        apply(
            OpKind::DynamicSlice { sizes: sizes.as_ref().into() },
            &chain!([self], starts).collect_vec(),
        )
    }

    /// The array with `update` at a scalar start for each axis. A start is clamped so that it fits.
    #[track_caller]
    fn dynamic_update_slice(&self, update: impl Borrow<Self>, starts: &[Self]) -> Self {
        apply(OpKind::DynamicUpdateSlice, &chain!([self, update.borrow()], starts).collect_vec())
    }

    /// Slices at the starts in `indices`. A start is clamped so that its slice fits.
    #[track_caller]
    fn gather(&self, indices: impl Borrow<Self>, gather: &Gather) -> Self {
        apply(OpKind::Gather(gather.clone()), &[self, indices.borrow()])
    }

    /// The size along `axis`, as an `i32` scalar.
    #[track_caller]
    fn get_dimension_size(&self, axis: usize) -> Self {
        apply(OpKind::GetDimensionSize { axis }, &[self])
    }

    /// The array, with only the first `size` positions along `axis` in use.
    #[track_caller]
    fn set_dimension_size(&self, axis: usize, size: impl Borrow<Self>) -> Self {
        apply(OpKind::SetDimensionSize { axis }, &[self, size.borrow()])
    }

    /// [`Self::reshape`], with `dims` also in the vector `shape`.
    #[track_caller]
    fn dynamic_reshape(&self, shape: impl Borrow<Self>, dims: impl AsRef<[i64]>) -> Self {
        shaped(OpKind::DynamicReshape, dims).one(&[self, shape.borrow()])
    }

    /// [`Self::broadcast_in_dim`], with `dims` also in the vector `shape`.
    #[track_caller]
    fn dynamic_broadcast_in_dim(
        &self,
        shape: impl Borrow<Self>,
        dims: impl AsRef<[i64]>,
        axes: impl AsRef<[usize]>,
    ) -> Self {
        let kind = OpKind::DynamicBroadcastInDim {
            axes: axes.as_ref().into(),
            expanding: Vec::new(),
            nonexpanding: Vec::new(),
        };
        shaped(kind, dims).one(&[self, shape.borrow()])
    }

    /// [`Self::transpose`], with the permutation in a vector. The op is hloom's own.
    #[track_caller]
    fn dynamic_transpose(&self, permutation: impl Borrow<Self>) -> Self {
        apply(OpKind::DynamicTranspose, &[self, permutation.borrow()])
    }

    /// [`Self::pad`], with the amounts in vectors.
    #[track_caller]
    fn dynamic_pad(
        &self,
        fill: impl Operand<Self>,
        low: impl Borrow<Self>,
        high: impl Borrow<Self>,
        interior: impl Borrow<Self>,
    ) -> Self {
        apply(
            OpKind::DynamicPad,
            &[self, &fill.beside(self), low.borrow(), high.borrow(), interior.borrow()],
        )
    }

    /// [`Self::slice`], with the bounds in vectors.
    #[track_caller]
    fn real_dynamic_slice(
        &self,
        starts: impl Borrow<Self>,
        limits: impl Borrow<Self>,
        strides: impl Borrow<Self>,
    ) -> Self {
        apply(OpKind::RealDynamicSlice, &[self, starts.borrow(), limits.borrow(), strides.borrow()])
    }

    /// [`Self::gather`], with the slice sizes in a vector in place of those of `gather`.
    #[track_caller]
    fn dynamic_gather(
        &self,
        indices: impl Borrow<Self>,
        slice_sizes: impl Borrow<Self>,
        gather: &Gather,
    ) -> Self {
        apply(
            OpKind::DynamicGather(gather.clone()),
            &[self, indices.borrow(), slice_sizes.borrow()],
        )
    }
}

impl<R: Receiver> ShapeOps for R {}
