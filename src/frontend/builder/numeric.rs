//! The methods for products, factorisations, transforms and normalisations.

use std::borrow::Borrow;

use super::receiver::{Declared, Receiver, Request, apply};
use super::{Convolution, Dot, FftKind, RngAlgorithm, TriangularSolve};
use crate::ir::ops::{BatchNorm, OpKind, RaggedDot};
use crate::types::{ElementType, Shape};

fn product(kind: OpKind, element: impl Into<Option<ElementType>>) -> Request<'static> {
    Request::new(kind).declaring(element.into().map_or(Declared::Nothing, Declared::Element))
}

/// Linear algebra and its kin.
///
/// Where a product takes an `element`, that is the result's element type; with `None` it is this
/// array's.
pub trait NumericOps: Receiver {
    /// The product of vectors or matrices.
    #[track_caller]
    fn dot(&self, rhs: impl Borrow<Self>) -> Self {
        apply(OpKind::Dot { precision: Default::default() }, &[self, rhs.borrow()])
    }

    /// A product over any axes.
    #[track_caller]
    fn dot_general(
        &self,
        rhs: impl Borrow<Self>,
        dot: &Dot,
        element: impl Into<Option<ElementType>>,
    ) -> Self {
        product(OpKind::DotGeneral(dot.clone()), element).one(&[self, rhs.borrow()])
    }

    /// A product that an equation such as `bij,bjk->bik` describes.
    #[track_caller]
    fn einsum(&self, rhs: impl Borrow<Self>, equation: &str) -> Self {
        apply(OpKind::Einsum { config: equation.into() }, &[self, rhs.borrow()])
    }

    /// A product in which `ragged_axis` is cut into groups of `group_sizes`. If that axis is free,
    /// each group meets its own slice of `rhs` along `group_axis`.
    #[track_caller]
    fn ragged_dot(
        &self,
        rhs: impl Borrow<Self>,
        group_sizes: impl Borrow<Self>,
        dot: &Dot,
        ragged_axis: usize,
        group_axis: Option<usize>,
    ) -> Self {
        let ragged = RaggedDot { dot: dot.clone(), lhs_ragged: ragged_axis, rhs_group: group_axis };
        apply(OpKind::RaggedDot(ragged), &[self, rhs.borrow(), group_sizes.borrow()])
    }

    /// The products of `kernel` with each place of its window.
    #[track_caller]
    fn convolution(
        &self,
        kernel: impl Borrow<Self>,
        convolution: &Convolution,
        element: impl Into<Option<ElementType>>,
    ) -> Self {
        product(OpKind::Convolution(convolution.clone()), element).one(&[self, kernel.borrow()])
    }

    /// [`Self::convolution`], with a row of low and high padding for each spatial axis in place of
    /// the window's own.
    #[track_caller]
    fn dynamic_conv(
        &self,
        kernel: impl Borrow<Self>,
        padding: impl Borrow<Self>,
        convolution: &Convolution,
        element: impl Into<Option<ElementType>>,
    ) -> Self {
        let mut unpadded = convolution.clone();
        unpadded.window.iter_mut().for_each(|axis| *axis = axis.with_padding(0, 0));
        product(OpKind::DynamicConv(unpadded), element).one(&[
            self,
            kernel.borrow(),
            padding.borrow(),
        ])
    }

    /// The lower or upper Cholesky factor of each matrix in the last two axes.
    #[track_caller]
    fn cholesky(&self, lower: bool) -> Self {
        apply(OpKind::Cholesky { lower }, &[self])
    }

    /// Solves a system with this triangular matrix, and `b` as its right-hand side.
    #[track_caller]
    fn triangular_solve(&self, b: impl Borrow<Self>, solve: TriangularSolve) -> Self {
        apply(OpKind::TriangularSolve(solve), &[self, b.borrow()])
    }

    /// The Fourier transform along the last axes, one for each of the signal's `lengths`.
    #[track_caller]
    fn fft(&self, kind: FftKind, lengths: impl AsRef<[i64]>) -> Self {
        apply(OpKind::Fft { kind, lengths: lengths.as_ref().into() }, &[self])
    }

    /// Normalises each feature by the given mean and variance, then scales and offsets it.
    #[track_caller]
    fn batch_norm_inference(
        &self,
        [scale, offset]: [Self; 2],
        [mean, variance]: [Self; 2],
        feature_axis: usize,
        epsilon: f32,
    ) -> Self {
        apply(
            OpKind::BatchNormInference(BatchNorm::new(feature_axis, epsilon)),
            &[self, &scale, &offset, &mean, &variance],
        )
    }

    /// Likewise by each feature's own mean and variance, which follow the result.
    #[track_caller]
    fn batch_norm_training(
        &self,
        [scale, offset]: [Self; 2],
        feature_axis: usize,
        epsilon: f32,
    ) -> [Self; 3] {
        Request::new(OpKind::BatchNormTraining(BatchNorm::new(feature_axis, epsilon)))
            .many(&[self, &scale, &offset])
    }

    /// The gradients of [`Self::batch_norm_training`] for this array, the scale and the offset.
    #[track_caller]
    fn batch_norm_grad(
        &self,
        scale: impl Borrow<Self>,
        [mean, variance]: [Self; 2],
        gradient: impl Borrow<Self>,
        feature_axis: usize,
        epsilon: f32,
    ) -> [Self; 3] {
        Request::new(OpKind::BatchNormGrad(BatchNorm::new(feature_axis, epsilon))).many(&[
            self,
            scale.borrow(),
            &mean,
            &variance,
            gradient.borrow(),
        ])
    }

    /// From this state of a generator, the next state and an array of random bits.
    #[track_caller]
    fn rng_bit_generator(&self, algorithm: RngAlgorithm, shape: Shape) -> [Self; 2] {
        Request::new(OpKind::RngBitGenerator(algorithm))
            .declaring(Declared::Second(shape))
            .many(&[self])
    }
}

impl<R: Receiver> NumericOps for R {}
