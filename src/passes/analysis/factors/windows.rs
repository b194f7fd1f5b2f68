//! The factors of ops that slide a window over an array. A slice and a padding have windows of one.

use itertools::{Itertools, izip};

use super::{Kind, Rule, dims};
use crate::codegen::graph::index::gcd;
use crate::ir::Op;
use crate::ir::ops::{Convolution, OpKind, WindowAxis};
use crate::types::Reduction;

/// Along one dimension: step `i` reads `extent` places from `i * stride - low` on, where the
/// operand's elements lie `dilation` apart.
#[derive(Clone, Copy)]
pub struct Window {
    pub steps: i64,
    pub stride: i64,
    pub low: i64,
    pub extent: i64,
    pub dilation: i64,
}

impl Window {
    fn new(axis: &WindowAxis, steps: i64) -> Self {
        let extent = (axis.size - 1) * axis.window_dilation + 1;
        Self { steps, stride: axis.stride, low: axis.low, extent, dilation: axis.base_dilation }
    }

    /// Those of a slice, a padding or a `reduce_window` whose result has these dimensions.
    pub fn all(kind: &OpKind, result: &[i64]) -> Vec<Self> {
        let point = |steps, stride, low, dilation| Self { steps, stride, low, extent: 1, dilation };
        let window = |(dim, &steps): (usize, &i64)| match kind {
            OpKind::Slice(axes) => point(steps, axes[dim].stride, -axes[dim].start, 1),
            OpKind::Pad(axes) => point(steps, 1, axes[dim].low, axes[dim].interior + 1),
            OpKind::ReduceWindow(axes) => Self::new(&axes[dim], steps),
            _ => unreachable!("the op has no window"),
        };
        result.iter().enumerate().map(window).collect()
    }

    /// That of a convolution with so many `outputs`, and whether its steps are those of the kernel.
    /// They are if that is the longer, as in the gradient of a filter.
    pub fn of_convolution(axis: &WindowAxis, outputs: i64) -> (Self, bool) {
        if axis.size <= outputs || axis.reversed {
            return (Self::new(axis, outputs), false);
        }
        let (stride, window_dilation) = (axis.window_dilation, axis.stride);
        (
            Self::new(&WindowAxis { size: outputs, stride, window_dilation, ..*axis }, axis.size),
            true,
        )
    }

    /// Whether each step reads just its own element of an operand of this size.
    pub fn is_pointwise(self, size: i64) -> bool {
        (self.steps, self.stride, self.low, self.extent, self.dilation) == (size, 1, 0, 1, 1)
    }

    /// After so many steps the window meets the holes of the operand as it did before.
    fn period(self) -> i64 {
        self.dilation / gcd(self.stride, self.dilation)
    }
}

pub fn sliding(rule: &mut Rule, op: Op, kind: &OpKind) {
    let windows = Window::all(kind, &dims(op.result(0)));
    for (dim, window, size) in izip!(0.., windows, dims(op.operand(0))) {
        let kind = if window.is_pointwise(size) { Kind::Free } else { Kind::Shifted };
        if size > 0 {
            rule.share(dim, window.steps, kind).granule = window.period();
        }
    }
}

pub fn convolution(rule: &mut Rule, op: Op, convolution: &Convolution) {
    let Convolution { input, kernel, output, window, feature_groups, batch_groups, .. } =
        convolution;
    let [image, weights, result] = [op.operand(0), op.operand(1), op.result(0)].map(dims);
    if [&image, &weights, &result].iter().any(|dims| dims.contains(&0)) {
        return;
    }
    let (groups, summed) = (feature_groups * batch_groups, Kind::Summed(Reduction::Sum));
    let grouped = if *batch_groups > 1 { input.batch } else { input.feature };
    let (outputs, features) = ((1, kernel.output_feature), [(0, output.feature)]);
    let factors = [
        (groups, Kind::Free, vec![(0, grouped), outputs], &features[..]),
        (result[output.feature] / groups, Kind::Free, vec![outputs], &features),
        (result[output.batch], Kind::Free, vec![(0, input.batch)], &[(0, output.batch)]),
        (
            weights[kernel.input_feature],
            summed,
            vec![(0, input.feature), (1, kernel.input_feature)],
            &[],
        ),
    ];
    for (size, kind, operands, results) in factors.into_iter().filter(|it| it.0 > 1).collect_vec() {
        rule.add(size, kind, &operands, results).is_even = groups > 1;
    }
    for (axis, &from, &taps, &to) in izip!(window, &input.spatial, &kernel.spatial, &output.spatial)
    {
        let (window, is_summed) = Window::of_convolution(axis, result[to]);
        let factor = match is_summed {
            true => rule.add(window.steps, summed, &[(0, from), (1, taps)], &[]),
            false => rule.add(window.steps, Kind::Shifted, &[(0, from)], &[(0, to)]),
        };
        (factor.granule, factor.is_even) = (window.period(), is_summed);
    }
}
