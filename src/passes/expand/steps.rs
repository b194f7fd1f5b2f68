//! Strides, dilations and paddings can be vast in an op whose arrays are small.
//!
//! Invariant: afterwards a step times the stride of an array is far from overflowing.

use itertools::izip;

use crate::ir::ops::{OpKind, SliceAxis, WindowAxis};
use crate::ir::{Cursor, Op, Value};
use crate::types::{Error, ErrorKind, Result, unsupported};

const MOST_PLACES_LOG2: u32 = 56;

/// Refuses an op that reaches over more places than an index can count.
pub fn check_reach(op: Op, kind: &OpKind) -> Result<()> {
    if op.results().iter().chain(&op.operands()).any(|value| is_vast(*value)) {
        let message =
            format!("an array of `{}` has more than 2^{MOST_PLACES_LOG2} elements", op.name());
        return Err(Error::new(ErrorKind::ResourceExhausted, message));
    }
    let dims = || op.operand(0).shape().dims().to_vec();
    let windows = match kind {
        OpKind::ReduceWindow(window) | OpKind::SelectAndScatter(window) => window.clone(),
        OpKind::Pad(axes) => Vec::from_iter(axes.iter().map(|axis| WindowAxis {
            low: axis.low,
            high: axis.high,
            base_dilation: axis.interior.saturating_add(1),
            ..WindowAxis::of_size(1)
        })),
        OpKind::Convolution(convolution) => {
            let mut all = vec![WindowAxis::of_size(1); dims().len()];
            izip!(&convolution.input.spatial, &convolution.window)
                .for_each(|(&axis, &window)| all[axis] = window);
            all
        }
        _ => return Ok(()),
    };
    let places: f64 = izip!(dims(), windows).map(|(dim, window)| reach(dim, window)).product();
    if places.log2() > MOST_PLACES_LOG2.into() {
        return Err(unsupported!(
            "with its strides, dilations and padding, `{}` spans more than 2^{MOST_PLACES_LOG2} elements",
            op.name()
        ));
    }
    Ok(())
}

fn is_vast(value: Value) -> bool {
    let count = |dims: Vec<i64>| dims.into_iter().fold(1, i64::saturating_mul);
    value.ty().dims().is_some_and(|dims| count(dims) > 1 << MOST_PLACES_LOG2)
}

fn reach(dim: i64, window: WindowAxis) -> f64 {
    let WindowAxis { size, stride, low, high, base_dilation, window_dilation, .. } = window;
    let padded = dim as f64 * base_dilation as f64 + (low as f64).abs() + (high as f64).abs();
    padded.max(size as f64 * window_dilation as f64).max(stride as f64)
}

/// A slice whose strides are no longer than its axes, if they were.
pub fn shorten_strides(cursor: Cursor, op: Op, axes: &[SliceAxis]) -> Option<Vec<Value>> {
    let shape = op.operand(0).shape();
    let shorten = |(&axis, &dim): (&SliceAxis, &i64)| SliceAxis {
        stride: axis.stride.min(dim.max(1)),
        ..axis
    };
    let short: Vec<_> = izip!(axes, shape.dims()).map(shorten).collect();
    (short != axes).then(|| super::respell(cursor, op, OpKind::Slice(short)))
}
