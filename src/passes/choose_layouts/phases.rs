//! Takes a convolution of a dilated input apart, so that it multiplies no holes.
//!
//! With a hole between every two inputs, the even outputs meet only every other tap of the kernel,
//! and the odd outputs meet the rest. Each such phase is an ordinary convolution. These are the
//! transposed convolutions of decoders, and the gradients of strided ones.
//!
//! A hole times an infinite weight is NaN. So each phase also adds zero times the taps that it skips.

use itertools::{Itertools, izip};

use crate::ir::ops::{Convolution, Elementwise, OpKind, PadAxis, SliceAxis, WindowAxis};
use crate::ir::{Cursor, Type, Value};
use crate::passes::rewrite::array::Array;
use crate::types::ElementType::I32;
use crate::types::Shape;

/// Each phase is a kernel of its own.
const MOST_PHASES: i64 = 16;

/// Along one axis, what the outputs `phase`, `phase + dilation`, … read.
#[derive(Clone, Copy)]
struct Phase {
    taps: SliceAxis,
    tap_count: i64,
    /// The input under the first tap of the first output. It may lie in the padding.
    first_input: i64,
}

impl Phase {
    fn new(axis: &WindowAxis, phase: i64) -> Self {
        let step = axis.base_dilation;
        let start = (axis.low - phase).rem_euclid(step);
        let taps = SliceAxis { start: start.min(axis.size), limit: axis.size, stride: step };
        Self {
            taps,
            tap_count: (axis.size - start + step - 1) / step,
            first_input: (phase + start - axis.low) / step,
        }
    }
}

/// The convolution of `image` with `weights` as `result`, by phases if it has any.
pub fn by_phases(
    cursor: Cursor,
    convolution: &Convolution,
    [image, weights]: [Value; 2],
    result: &Shape,
) -> Option<Value> {
    let Convolution { input, kernel, output, window, .. } = convolution;
    let steps = window.iter().map(|axis| axis.base_dilation).collect_vec();
    let is_plain =
        window.iter().all(|axis| axis.stride == 1 && axis.window_dilation == 1 && !axis.reversed);
    if !is_plain
        || !(2..=MOST_PHASES)
            .contains(&steps.iter().fold(1, |all: i64, &step| all.saturating_mul(step)))
    {
        return None;
    }

    let mut dims = result.dims().to_vec();
    let mut padding = vec![PadAxis::default(); dims.len()];
    let mut phases = Vec::new();
    for (axis, &from, &to) in izip!(window, &input.spatial, &output.spatial) {
        dims[to] = (dims[to] + axis.base_dilation - 1) / axis.base_dilation;
        let all = (0..axis.base_dilation).map(|phase| Phase::new(axis, phase)).collect_vec();
        let end =
            all.iter().map(|phase| phase.first_input + dims[to] + phase.tap_count - 1).max()?;
        padding[from].low = all.iter().map(|phase| -phase.first_input).max()?.max(0);
        padding[from].high = (end - image.shape().dims()[from]).max(0);
        phases.push(all);
    }
    let image = cursor.pad(image, cursor.scalar(image.shape().element(), 0), &padding);
    let part = result.with_dims(&dims);

    let convolve = |phase: &[Phase]| {
        if phase.iter().any(|axis| axis.tap_count == 0) {
            return cursor.splat(&part, 0);
        }
        let whole = |value: Value| {
            value.shape().dims().iter().map(|&dim| SliceAxis::range(0, dim)).collect_vec()
        };
        let (mut inputs, mut taps) = (whole(image), whole(weights));
        for (axis, &from, &by, &to) in
            izip!(phase, &input.spatial, &kernel.spatial, &output.spatial)
        {
            let start = axis.first_input + padding[from].low;
            (inputs[from], taps[by]) =
                (SliceAxis::range(start, start + dims[to] + axis.tap_count - 1), axis.taps);
        }
        let window = phase.iter().map(|axis| WindowAxis::of_size(axis.tap_count)).collect();
        let kind = OpKind::Convolution(Convolution { window, ..convolution.clone() });
        let operands = [cursor.slice(image, &inputs), cursor.slice(weights, &taps)];
        cursor.op_typed(kind, &operands, &[Type::tensor(cursor.context(), &part)], &[]).result(0)
    };
    let phases = phases.into_iter().multi_cartesian_product().collect_vec();
    let mut parts = phases.iter().map(|phase| convolve(phase)).collect_vec();
    if weights.shape().element().real().is_float() {
        let skipped = skipped_products(cursor, convolution, cursor.wrap(weights));
        for (phase, sum) in izip!(0.., &mut parts) {
            let term = skipped.at(0, phase).convert(part.element());
            *sum = cursor.add(*sum, term.broadcast(&dims, &[output.feature]).value);
        }
    }
    for (&step, &axis) in izip!(&steps, &output.spatial).rev() {
        let join = |phases: &[Value]| {
            cursor.slice_along(interleave(cursor, phases, axis), axis, 0, result.dims()[axis])
        };
        parts = parts.chunks(step as usize).map(join).collect();
    }
    Some(parts[0])
}

/// For each phase and output feature, the sum of zero times the weights that meet holes.
fn skipped_products(cursor: Cursor, convolution: &Convolution, weights: Array) -> Array {
    let Convolution { kernel, window, .. } = convolution;
    let order = [&[kernel.input_feature], &kernel.spatial[..], &[kernel.output_feature]].concat();
    let of_taps = weights.transpose(&order).binary(Elementwise::Multiply, 0).sum(&[0]);

    let steps = window.iter().map(|axis| axis.base_dilation).collect_vec();
    let all = of_taps.broadcast_to(&[&steps[..], &of_taps.dims()].concat());
    let position = |axis| cursor.wrap(cursor.iota(&all.shape().with_element(I32), axis));
    let meets_input = |(at, axis): (usize, &WindowAxis)| {
        let shift = (-axis.low).rem_euclid(axis.base_dilation);
        ((position(at) + position(steps.len() + at) + shift) % axis.base_dilation).equals(0)
    };
    let meets_input = window.iter().enumerate().map(meets_input).reduce(|a, b| a & b);
    let skipped = (!meets_input.expect("some axis is dilated")).select(all, 0);
    let sums = skipped.sum(&(steps.len()..2 * steps.len()).collect_vec());
    sums.reshape(&[steps.iter().product(), weights.dims()[kernel.output_feature]])
}

/// The array that takes each position along `axis` from the next of `parts` in turn.
fn interleave(cursor: Cursor, parts: &[Value], axis: usize) -> Value {
    let mut dims = parts[0].shape().dims().to_vec();
    let apart = [&dims[..=axis], &[1], &dims[axis + 1..]].concat();
    let stacked = cursor.concatenate(
        &parts.iter().map(|&part| cursor.reshape(part, &apart)).collect_vec(),
        axis + 1,
    );
    dims[axis] *= parts.len() as i64;
    cursor.reshape(stacked, &dims)
}
