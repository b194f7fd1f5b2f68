//! Hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::double::Double;
use super::exp::Scaled;
use super::log::{log_scaled, with_edges};
use super::precision::{Precision, by_precision, flip_sign, nearest_power_of_two, power_of_two};
use super::tables::TANH;
use crate::codegen::emit::Lanes;

pub(super) fn sinh(x: Lanes) -> Lanes {
    sinh_cosh(x).0.value().copysign(x)
}

pub(super) fn cosh(x: Lanes) -> Lanes {
    sinh_cosh(x).1.value()
}

/// sinh and cosh, with one exponent.
pub(super) fn sinh_cosh(x: Lanes) -> (Scaled, Scaled) {
    let Scaled { mantissa: rising, exponent } = Scaled::exp(x.abs().into());
    let falling = Double::from(power_of_two(exponent.min(40) * -2)) / rising;
    // Halving a subnormal sinh twice over would round it.
    let difference = (rising - falling).unless(is_tiny(x), x.abs() * 2);
    let sinh = Double { hi: flip_sign(difference.hi, x), lo: flip_sign(difference.lo, x) };
    let halved = |mantissa| Scaled { mantissa, exponent: exponent - 1 };
    (halved(sinh), halved(rising + falling))
}

/// With |x| = n ½ log 2 + r, s = 2ⁿ and t = tanh r, this is 1 - 2 (1 - t) / (s + 1 + (s - 1) t).
/// That cancels for a small x, whose tanh the same polynomial gives directly.
pub(super) fn tanh(x: Lanes) -> Lanes {
    let magnitude = x.abs().min(by_precision(x, 10, 20));
    let is_far = magnitude.gt(0.625);
    let (n, s) = nearest_power_of_two(magnitude, 2.0 * LOG2_E);
    let r = is_far.select(n, 0).fma(-LN_2 / 2.0, magnitude);
    let square = r * r;
    let t = (square * r).fma(TANH.at(square), r);
    flip_sign(t.unless(is_far, 1 + t.fma(2, -2) / (s - 1).fma(t, s + 1)), x)
}

pub(super) fn asinh(x: Lanes) -> Lanes {
    let magnitude = x.abs();
    let result = log_with_root(magnitude, 1.0).unless(is_tiny(x), magnitude);
    magnitude.lt(f64::INFINITY).select(result.copysign(x), x)
}

pub(super) fn acosh(x: Lanes) -> Lanes {
    x.lt(f64::INFINITY).select(log_with_root(x, -1.0), x).unless(x.lt(1), f64::NAN)
}

/// log(x + √(x² + offset))
fn log_with_root(x: Lanes, offset: f64) -> Lanes {
    let is_large = x.gt(1.0 / Precision::of(x).epsilon());
    let sum = (Double::product(x, x) + x.constant(offset)).sqrt() + x;
    log_scaled(sum.unless(is_large, x), is_large.select(x.constant(1), 0))
}

pub(super) fn atanh(x: Lanes) -> Lanes {
    let magnitude = x.abs();
    let below = Double::one_plus(-magnitude);
    let ratio = (Double::one_plus(magnitude) / below).normalized();
    let result = log_scaled(ratio, x.constant(0)) * 0.5;
    let result = below.hi.gt(0).select(result, -with_edges(below.hi, below.hi));
    result.unless(is_tiny(x), x).copysign(x)
}

/// Whether x³ is lost beside x, so that an odd function with slope 1 is x.
fn is_tiny(x: Lanes) -> Lanes {
    x.abs().lt(Precision::of(x).epsilon().sqrt() / 4.0)
}
