//! Reductions and windows that are really something cheaper.

use itertools::{Itertools, izip};

use super::Site;
use super::algebra::is_right_identity;
use super::common::commutes;
use crate::ir::ops::{Elementwise, OpKind, WindowAxis};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{apply_elementwise, elementwise_producer, pick, producer};
use crate::types::Scalar;

/// A reduction of no elements, or of one.
pub fn reduce(site: Site, axes: &[usize]) -> Option<Vec<Array>> {
    let (operands, shape) = (site.operands(), site.shape());
    let (inputs, initial) = operands.split_at(site.op.result_count());
    let count: i64 = pick(&inputs[0].dims(), axes).iter().product();
    let initial = initial.iter().map(|initial| initial.broadcast_to(shape.dims()));
    match count {
        0 => Some(initial.collect()),
        1 => {
            let arguments = initial.chain(inputs.iter().map(|input| input.reshape(shape.dims())));
            Some(apply_elementwise(site.cursor, site.op.region(0), &arguments.collect_vec()))
        }
        _ => None,
    }
}

pub fn window(site: Site, window: &[WindowAxis]) -> Option<Vec<Array>> {
    let dims = site.operand(0).dims();
    let sliding = window.iter().positions(|&axis| axis != WindowAxis::of_size(1)).collect_vec();
    let is_whole =
        |&axis: &usize| WindowAxis { stride: 1, ..window[axis] } == WindowAxis::of_size(dims[axis]);
    if sliding.iter().all(is_whole) {
        let (shape, kind) = (site.shape(), OpKind::Reduce { axes: sliding });
        let totals = site.cursor.values(kind, &site.op.operands(), &site.op.regions());
        return Some(
            site.cursor.wrap_all(&totals).iter().map(|total| total.reshape(shape.dims())).collect(),
        );
    }
    let result = match sliding[..] {
        [axis] => scan(site, axis, window[axis]),
        _ => None,
    };
    Some(vec![result.or_else(|| upsample(site, window))?])
}

/// A window that covers each prefix of an axis, or each suffix.
fn scan(site: Site, axis: usize, window: WindowAxis) -> Option<Array> {
    let whole = WindowAxis::of_size(site.operand(0).dims()[axis]);
    let overhang = whole.size - 1;
    let directions =
        [WindowAxis { low: overhang, ..whole }, WindowAxis { high: overhang, ..whole }];
    let reverse = directions.iter().position(|&direction| direction == window)? == 1;
    let input = absorb_initial(site, site.operand(0))?.value;
    let kind = OpKind::Scan { axis, reverse };
    Some(
        site.cursor.wrap(
            site.cursor.op_typed(kind, &[input], &[input.ty()], &site.op.regions()).result(0),
        ),
    )
}

/// A window that always covers one element of a dilated array and else only padding, as in the
/// gradient of average pooling.
fn upsample(site: Site, window: &[WindowAxis]) -> Option<Array> {
    let (OpKind::Pad(padding), pad) = producer(site.op.operand(0))? else { return None };
    let is_one_each =
        izip!(window, &padding).all(|(&axis, pad)| axis == WindowAxis::of_size(pad.interior + 1));
    if !is_one_each || pad.operand(1) != site.op.operand(1) {
        return None;
    }
    let elements = absorb_initial(site, site.cursor.wrap(pad.operand(0)))?;
    let (counts, lows): (Vec<_>, Vec<_>) =
        padding.iter().map(|pad| (pad.interior + 1, pad.low - pad.interior)).unzip();
    Some(elements.repeat(&counts).place(site.operand(1), &lows, site.shape().dims()))
}

/// `x` combined with the window's initial value, if doing so again would change nothing.
fn absorb_initial(site: Site, x: Array) -> Option<Array> {
    let [_, initial] = site.operands()[..] else { return None };
    let (fill, body) = (initial.value.as_splat()?, site.op.region(0));
    let (function, operands) = elementwise_producer(body.yielded()[0])?;
    if !body.arguments().iter().all(|argument| operands.contains(argument)) {
        // As in a cumulative log-sum-exp. The specification asks that the two form a monoid.
        return matches!(fill, Scalar::Float(fill) if fill.is_infinite()).then_some(x);
    }
    match (function, fill) {
        _ if commutes(function, x.element()) && is_right_identity(function, fill, x.element()) => {
            Some(x)
        }
        (Elementwise::Add, Scalar::Float(0.0)) => Some(x + initial),
        (Elementwise::Add, Scalar::Complex(z)) if z == 0.0.into() => Some(x + initial),
        (Elementwise::Maximum | Elementwise::Minimum, _) => Some(x.binary(function, initial)),
        _ => None,
    }
}
