//! The methods for ops that apply a closure to elements.

use std::borrow::Borrow;

use itertools::{Itertools, chain};

use super::receiver::{Receiver, Request, every};
use super::{Operand, Scatter, Value, WindowAxis};
use crate::ir::ops::OpKind;

/// Ops that combine, compare or map elements with a closure.
///
/// The closure is called with scalars, to build the op's region. It can use no value from
/// outside; it gets constants from Rust numbers, or from [`Value::builder`].
pub trait ReductionOps: Receiver {
    /// The sums along `axes`.
    #[track_caller]
    fn sum(&self, axes: impl AsRef<[usize]>) -> Self {
        self.reduce(0, axes, |a, b| a + b)
    }

    /// Combines the elements along `axes`, in any order, starting from the scalar `initial`.
    #[track_caller]
    fn reduce(
        &self,
        initial: impl Operand<Self>,
        axes: impl AsRef<[usize]>,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::Reduce { axes: axes.as_ref().into() })
            .pairwise(combine)
            .one(&[self, &initial.beside(self)])
    }

    /// [`Self::reduce`] of several arrays together, such as values and their positions.
    #[track_caller]
    fn reduce_many<const N: usize>(
        inputs: [Self; N],
        initial: [Self; N],
        axes: impl AsRef<[usize]>,
        combine: impl for<'r> Fn([Value<'r>; N], [Value<'r>; N]) -> [Value<'r>; N],
    ) -> [Self; N] {
        Request::new(OpKind::Reduce { axes: axes.as_ref().into() })
            .combining(combine)
            .many(&chain!(&inputs, &initial).collect_vec())
    }

    /// Combines the elements under each place of a window: a size or a [`WindowAxis`] for each axis.
    #[track_caller]
    fn reduce_window(
        &self,
        initial: impl Operand<Self>,
        window: impl IntoIterator<Item: Into<WindowAxis>>,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::ReduceWindow(window.into_iter().map_into().collect()))
            .pairwise(combine)
            .one(&[self, &initial.beside(self)])
    }

    /// [`Self::reduce_window`] of several arrays together.
    #[track_caller]
    fn reduce_window_many<const N: usize>(
        inputs: [Self; N],
        initial: [Self; N],
        window: impl IntoIterator<Item: Into<WindowAxis>>,
        combine: impl for<'r> Fn([Value<'r>; N], [Value<'r>; N]) -> [Value<'r>; N],
    ) -> [Self; N] {
        Request::new(OpKind::ReduceWindow(window.into_iter().map_into().collect()))
            .combining(combine)
            .many(&chain!(&inputs, &initial).collect_vec())
    }

    /// The gradient of pooling. In each place of the window one element is selected, by whether
    /// `keeps_first` of two; the element of `source` for that place is combined into its position.
    #[track_caller]
    fn select_and_scatter(
        &self,
        source: impl Borrow<Self>,
        initial: impl Operand<Self>,
        window: impl IntoIterator<Item: Into<WindowAxis>>,
        keeps_first: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::SelectAndScatter(window.into_iter().map_into().collect()))
            .pairwise(keeps_first)
            .pairwise(combine)
            .one(&[self, source.borrow(), &initial.beside(self)])
    }

    /// The array with `updates` combined into it at `indices`. `combine` takes the old element and
    /// the update. A window that does not fit is dropped.
    #[track_caller]
    fn scatter(
        &self,
        indices: impl Borrow<Self>,
        updates: impl Borrow<Self>,
        scatter: &Scatter,
        combine: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::Scatter(scatter.clone())).pairwise(combine).one(&[
            self,
            indices.borrow(),
            updates.borrow(),
        ])
    }

    /// [`Self::scatter`] into several arrays together.
    #[track_caller]
    fn scatter_many<const N: usize>(
        inputs: [Self; N],
        indices: impl Borrow<Self>,
        updates: [Self; N],
        scatter: &Scatter,
        combine: impl for<'r> Fn([Value<'r>; N], [Value<'r>; N]) -> [Value<'r>; N],
    ) -> [Self; N] {
        Request::new(OpKind::Scatter(scatter.clone()))
            .combining(combine)
            .many(&chain!(&inputs, [indices.borrow()], &updates).collect_vec())
    }

    /// Sorts stably along `axis`, by whether one element `precedes` another.
    #[track_caller]
    fn sort(
        &self,
        axis: usize,
        precedes: impl for<'r> Fn(Value<'r>, Value<'r>) -> Value<'r>,
    ) -> Self {
        Request::new(OpKind::Sort { axis, is_stable: true }).pairwise(precedes).one(&[self])
    }

    /// [`Self::sort`] of several arrays together, such as keys and their values.
    #[track_caller]
    fn sort_many<const N: usize>(
        inputs: [Self; N],
        axis: usize,
        precedes: impl for<'r> Fn([Value<'r>; N], [Value<'r>; N]) -> Value<'r>,
    ) -> [Self; N] {
        Request::new(OpKind::Sort { axis, is_stable: true })
            .body((0..2 * N).map(|argument| argument / 2), move |pairs| {
                vec![precedes(every(pairs, 0, 2), every(pairs, 1, 2))]
            })
            .many(&inputs.each_ref())
    }

    /// The `k` greatest elements along the last axis, greatest first, and their `i32` positions.
    #[track_caller]
    fn top_k(&self, k: i64) -> [Self; 2] {
        Request::new(OpKind::TopK { k }).many(&[self])
    }

    /// Applies `function` at each position of arrays that have the same dimensions.
    #[track_caller]
    fn map<const N: usize>(
        inputs: [Self; N],
        function: impl for<'r> Fn([Value<'r>; N]) -> Value<'r>,
    ) -> Self {
        const { assert!(N > 0, "an op needs at least one input") };
        Request::new(OpKind::Map { axes: (0..inputs[0].rank()).collect() })
            .body(0..N, move |elements| vec![function(every(elements, 0, 1))])
            .one(&inputs.each_ref())
    }
}

impl<R: Receiver> ReductionOps for R {}
