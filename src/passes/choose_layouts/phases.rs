//! Takes a convolution of a dilated input apart, so that it multiplies no holes.
//!
//! With a hole between every two inputs, the even outputs meet only every other tap of the kernel,
//! and the odd outputs meet the rest. Each such *phase* is an ordinary convolution. Those with equally
//! many taps are one, with a phase's features beside the next's. These are the transposed convolutions
//! of decoders, and the gradients of strided ones.
//!
//! A hole times an infinite weight is NaN. So each phase also adds zero times the taps that it skips.

use std::ops::Range;

use itertools::{Itertools, izip};

use crate::codegen::graph::index::ceil_div;
use crate::codegen::graph::{Contraction, widened};
use crate::ir::ops::{Convolution, Elementwise, ImageAxes, KernelAxes, OpKind, WindowAxis};
use crate::ir::{Cursor, Op, Type, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::inverse;
use crate::types::ElementType::I32;

/// The most kernels for a convolution whose groups are too narrow to take several phases each.
const MOST_PHASES: i64 = 16;

/// One axis, with its kernel in the order in which input `i` and tap `t` add to output
/// `i * step + t - crop`. Output `q * step + p - crop` is then in phase `p`.
#[derive(Clone, Copy)]
struct Axis {
    size: i64,
    step: i64,
    crop: i64,
    /// The first `q` that the result has, and how many.
    first: i64,
    count: i64,
}

impl Axis {
    fn new(&WindowAxis { size, base_dilation: step, low, .. }: &WindowAxis, length: i64) -> Self {
        let crop = size - 1 - low;
        let first = crop.div_euclid(step);
        Self { size, step, crop, first, count: (crop + length - 1).div_euclid(step) + 1 - first }
    }

    fn taps(self, phase: i64) -> i64 {
        ceil_div(self.size - phase, self.step)
    }

    /// The runs of phases that go into one convolution.
    fn runs(self, is_joined: bool) -> Vec<Range<i64>> {
        let starts =
            (0..self.step).filter(|&it| !is_joined || it == 0 || it == self.size % self.step);
        starts.chain([self.step]).tuple_windows().map(|(start, end)| start..end).collect()
    }
}

/// The result of the convolution `op`, by phases if it has any.
pub fn by_phases(op: Op, convolution: &Convolution) -> Option<Value> {
    let Convolution { input, kernel, output, window, feature_groups: groups, .. } = convolution;
    let (cursor, result) = (Cursor::before(op), op.result(0).shape());
    let phases = window.iter().fold(1, |all: i64, axis| all.saturating_mul(axis.base_dilation));
    let is_joined = *groups == 1 || Contraction::of(op)?.is_matrix_product();
    let is_plain = window.iter().all(|axis| axis.stride == 1 && axis.window_dilation == 1)
        && convolution.batch_groups == 1
        && op.operands().iter().all(|operand| operand.shape().count() > 0);
    if !is_plain || phases < 2 || phases > if is_joined { result.count() } else { MOST_PHASES } {
        return None;
    }
    let lengths = output.spatial.iter().map(|&axis| result.dims()[axis]).collect_vec();
    let axes = izip!(window, &lengths).map(|(axis, &length)| Axis::new(axis, length)).collect_vec();

    // From here on the weights are [taps…, input feature, output feature], and so are the results.
    let order = [&kernel.spatial[..], &[kernel.input_feature, kernel.output_feature]].concat();
    let forward = window.iter().positions(|axis| !axis.reversed).collect_vec();
    let weights = reverse(cursor, cursor.wrap(op.operand(1)).transpose(&order), forward);
    let (batch, features) = (result.dims()[output.batch], result.dims()[output.feature]);
    let convolve = |runs: Vec<Range<i64>>| {
        let taps = izip!(&axes, &runs).map(|(axis, run)| axis.taps(run.start)).collect_vec();
        let widths = runs.iter().map(|run| run.end - run.start).collect_vec();
        let places = [batch].into_iter().chain(axes.iter().map(|axis| axis.count)).collect_vec();
        let dims = [&places[..], &[*groups], &widths, &[features / groups]].concat();
        if taps.contains(&0) {
            return cursor.full(&result.with_dims(&dims), 0);
        }
        let sliding = |(axis, &taps, &from): (&Axis, &i64, &usize)| {
            let (low, inputs) = (taps - 1 - axis.first, op.operand(0).shape().dims()[from]);
            WindowAxis { low, high: axis.first + axis.count - inputs, ..WindowAxis::of_size(taps) }
        };
        let rank = axes.len();
        let kind = OpKind::Convolution(Convolution {
            kernel: KernelAxes {
                spatial: (0..rank).collect(),
                input_feature: rank,
                output_feature: rank + 1,
            },
            output: ImageAxes { batch: 0, spatial: (1..=rank).collect(), feature: rank + 1 },
            window: izip!(&axes, &taps, &input.spatial).map(sliding).collect(),
            ..convolution.clone()
        });
        let shape =
            result.with_dims([&places[..], &[features * widths.iter().product::<i64>()]].concat());
        let operands = [op.operand(0), taps_of(cursor, weights, &axes, &runs, *groups).value];
        let sum = cursor.op_typed(kind, &operands, &[Type::tensor(cursor.context(), &shape)], &[]);
        cursor.wrap(sum.result(0)).reshape(&dims)
    };
    let runs = axes.iter().map(|axis| axis.runs(is_joined)).collect_vec();
    let mut parts = runs.iter().cloned().multi_cartesian_product().map(convolve).collect_vec();
    let rank = axes.len();
    for (axis, runs) in runs.iter().enumerate().rev() {
        let join = |parts: &[Array]| {
            cursor.wrap(cursor.concatenate(&values(parts.to_vec()), rank + 2 + axis))
        };
        parts = parts.chunks(runs.len()).map(join).collect();
    }
    // It is [batch, q…, group, p…, feature].
    let mut all = parts[0];
    if result.element().real().is_float() {
        let skipped = skipped_products(cursor, weights, &axes).convert(result.element());
        let dims = [&skipped.dims()[..rank], &[*groups, features / groups]].concat();
        let places = (rank + 2..2 * rank + 2).chain([rank + 1, 2 * rank + 2]).collect_vec();
        all = all + skipped.reshape(&dims).broadcast(&all.dims(), &places);
    }
    let spatial = (1..=rank).interleave(rank + 2..2 * rank + 2);
    let order = [0].into_iter().chain(spatial).chain([rank + 1, 2 * rank + 2]).collect_vec();
    let dims = axes.iter().map(|axis| axis.count * axis.step);
    let mut all = all
        .transpose(&order)
        .reshape(&[batch].into_iter().chain(dims).chain([features]).collect_vec());
    for (at, axis, length) in izip!(1.., &axes, lengths) {
        let start = axis.crop - axis.first * axis.step;
        all = all.narrow(at, start, start + length);
    }
    Some(
        all.transpose(&inverse(
            &[&[output.batch], &output.spatial[..], &[output.feature]].concat(),
        ))
        .value,
    )
}

fn reverse(cursor: Cursor, array: Array, axes: Vec<usize>) -> Array {
    cursor.wrap(cursor.apply(OpKind::Reverse { axes }, &[array.value]))
}

/// `weights` as [tap, phase, tap, phase, …, features], with zeros for the taps that a phase lacks.
fn by_taps(weights: Array, axes: &[Axis]) -> Array {
    let features = &weights.dims()[axes.len()..];
    let split = axes.iter().flat_map(|axis| [axis.taps(0), axis.step]).collect_vec();
    let whole = split.chunks(2).map(|pair| pair[0] * pair[1]).collect_vec();
    let padded = [&whole, features].concat();
    weights
        .place(weights.scalar(0), &vec![0; padded.len()], &padded)
        .reshape(&[&split, features].concat())
}

/// The kernel for these `runs` of phases, whose output features are [group, phases…, feature].
fn taps_of(
    cursor: Cursor,
    weights: Array,
    axes: &[Axis],
    runs: &[Range<i64>],
    groups: i64,
) -> Array {
    let (mut taken, rank) = (by_taps(weights, axes), axes.len());
    for (at, axis, run) in izip!((0..).step_by(2), axes, runs) {
        taken = taken.narrow(at, 0, axis.taps(run.start)).narrow(at + 1, run.start, run.end);
    }
    let (mut dims, taps) = (taken.dims(), (0..2 * rank).step_by(2).collect_vec());
    dims.splice(2 * rank + 1.., [groups, weights.dims()[rank + 1] / groups]);
    let phases = taps.iter().map(|tap| tap + 1).collect_vec();
    let order = [&taps[..], &[2 * rank, 2 * rank + 1], &phases, &[2 * rank + 2]].concat();
    let kernel = reverse(cursor, taken.reshape(&dims), taps).transpose(&order);
    let dims = kernel.dims();
    let kernel = kernel.reshape(&[&dims[..=rank], &[dims[rank + 1..].iter().product()]].concat());
    cursor.wrap(cursor.apply(OpKind::Pack, &[kernel.value]))
}

/// For each phase and output feature, zero, or NaN if a weight that is not finite meets a hole.
fn skipped_products(cursor: Cursor, weights: Array, axes: &[Axis]) -> Array {
    let (rank, ty) = (axes.len(), weights.element());
    let is_nan = !weights.binary(Elementwise::Multiply, 0).equals(0);
    let of_taps = by_taps(is_nan.convert(I32).sum(&[rank]), axes);
    let own = of_taps.sum(&(0..2 * rank).step_by(2).collect_vec());
    let others = own.sum(&(0..rank).collect_vec()).broadcast_to(&own.dims()) - own;
    let zeros = cursor.full(&own.shape().with_element(widened(ty)), 0);
    others.equals(0).select(zeros, zeros * f64::INFINITY)
}
