//! The error function, its complement and its inverse.

use super::double::Double;
use super::exp::{Scaled, exp};
use super::log::Factored;
use super::precision::{by_precision, scale_mantissa};
use super::tables::{ERF_FAR, ERF_INV_FAR, ERF_INV_NEAR, ERF_NEAR, ERFC};
use crate::codegen::emit::Lanes;

pub(super) fn erf(x: Lanes) -> Lanes {
    let magnitude = x.abs().min(by_precision(x, 4, 6));
    let near = magnitude.fma(ERF_NEAR.at(x * x), magnitude);
    near.unless(magnitude.gt(1), 1 - exp(ERF_FAR.at(magnitude - 1))).copysign(x)
}

pub(super) fn erfc(x: Lanes) -> Lanes {
    let magnitude = x.abs().min(by_precision(x, 10.125, 27.5));
    let t = magnitude / (magnitude + 3);
    let excess = t * ERFC.at(t - 0.5);
    let Scaled { mantissa, exponent } =
        Scaled::exp_of_bounded(-Double::product(magnitude, magnitude));
    let numerator = Double::ordered_sum(mantissa.hi, mantissa.hi.fma(excess, mantissa.lo));
    let mantissa = numerator / Double::sum(magnitude * 2, 1);
    let tail = scale_mantissa(mantissa.value(), exponent);
    tail.unless(x.lt(0), 2 - tail)
}

pub(super) fn erf_inv(x: Lanes) -> Lanes {
    let room = match x.emitter().features().fma {
        true => (-x).fma(x, 1),
        false => (1 - x) * (1 + x),
    };
    let w = -Factored::of_normal(room).log();
    // One in a thousand uniform samples lies in the tails.
    let is_far = room.lt((-6.25f64).exp());
    let [result] = is_far.rarely([x.fma(ERF_INV_NEAR.at(w), x)], || {
        let root = w.sqrt();
        let far = x.fma(root, x * ERF_INV_FAR.at(root - 4));
        [far.unless(room.eq(0), x * f64::INFINITY).unless(room.lt(0), f64::NAN)]
    });
    result.copysign(x)
}
