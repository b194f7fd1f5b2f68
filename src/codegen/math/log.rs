//! Logarithms, by way of log(2ᵉ (1 + f)) = e log 2 + 2 atanh(f / (2 + f)).

use std::f64::consts::FRAC_1_SQRT_2;

use super::double::Double;
use super::precision::Precision;
use super::tables::{LN_2_PARTS, LOG, LOG_EXTENDED};
use crate::codegen::emit::Lanes;
use crate::types::ElementType::I32;

/// A positive, finite number as 2ᵉ (1 + f), where 1 + f lies between √½ and √2.
#[derive(Clone, Copy)]
pub(super) struct Factored<'e> {
    pub e: Lanes<'e>,
    pub f: Lanes<'e>,
}

impl<'e> Factored<'e> {
    pub fn of(x: Lanes<'e>) -> Self {
        let precision = Precision::of(x);
        let is_subnormal = x.lt(precision.least_normal());
        let Self { e, f } = Self::of_normal(x.unless(is_subnormal, x / precision.epsilon()));
        Self { e: e.unless(is_subnormal, e - precision.mantissa_bits), f }
    }

    pub fn of_normal(x: Lanes<'e>) -> Self {
        let (e, shift) = exponent(x);
        Self { e, f: (x.signed() - shift).bitcast(x.ty()) - 1 }
    }

    pub fn log(self) -> Lanes<'e> {
        self.log_plus(self.f.constant(-0.0))
    }

    /// The logarithm, with a tiny `correction` added before it is rounded.
    fn log_plus(self, correction: Lanes<'e>) -> Lanes<'e> {
        let Self { e, f } = self;
        let ln_2 = LN_2_PARTS.numbers(f);
        e.fma(ln_2[0], f + self.tail(e.fma(ln_2[1], correction)))
    }

    /// The logarithm to base 2, where the tiny `correction` is one to the natural logarithm.
    fn log2_plus(self, correction: Lanes<'e>) -> Lanes<'e> {
        let Self { e, f } = self;
        let fraction = Double { hi: f, lo: self.tail(correction) } * Double::log2_e(f);
        let head = Double::ordered_sum(e, fraction.hi);
        head.hi + (head.lo + fraction.lo)
    }

    /// log(1 + f) - f + `addend`.
    fn tail(self, addend: Lanes<'e>) -> Lanes<'e> {
        let s = self.f / (self.f + 2);
        let square = s * s;
        // 2s is f - sf, so that the rounding of s does not reach the leading term.
        s.fma(square.fma(LOG.at(square), -self.f), addend)
    }
}

/// The exponent of [`Factored`] as a float, and as what it adds to the bits of a float.
fn exponent(x: Lanes) -> (Lanes, Lanes) {
    let mantissa_bits = Precision::of(x).mantissa_bits;
    let offset = x.signed() - x.constant(FRAC_1_SQRT_2).signed();
    // Few processors can shift or convert signed 64-bit lanes.
    let below = i64::from(x.ty().bits() - 32);
    let e = (offset.unsigned() >> below).cast(I32) >> (mantissa_bits - below);
    (e.cast(x.ty()), offset & (-1 << mantissa_bits))
}

pub(super) fn log(x: Lanes) -> Lanes {
    with_edges(Factored::of(x).log(), x)
}

pub(super) fn log2(x: Lanes) -> Lanes {
    with_edges(Factored::of(x).log2_plus(x.constant(-0.0)), x)
}

pub(super) fn log1p(x: Lanes) -> Lanes {
    let sum = x + 1;
    let (e, shift) = exponent(sum);
    // f is worked out from x, whose low bits the sum has lost.
    let one = (x.constant(1).signed() - shift).max(0).bitcast(x.ty());
    let f = (x.signed() - shift).bitcast(x.ty()) + (one - 1);
    with_edges(Factored { e, f }.log().copysign(x), sum)
}

/// log(2ⁿ x), for a positive and normal `x`.
pub(super) fn log_scaled<'e>(x: Double<'e>, n: Lanes<'e>) -> Lanes<'e> {
    let Factored { e, f } = Factored::of_normal(x.hi);
    Factored { e: e + n, f }.log_plus(x.lo / x.hi)
}

/// [`log_scaled`] to base 2.
pub(super) fn log2_scaled<'e>(x: Double<'e>, n: Lanes<'e>) -> Lanes<'e> {
    let Factored { e, f } = Factored::of_normal(x.hi);
    Factored { e: e + n, f }.log2_plus(x.lo / x.hi)
}

/// The logarithm of an f64, with a dozen bits more than an f64 has.
pub(super) fn log_extended(x: Lanes) -> Double {
    let Factored { e, f } = Factored::of(x);
    let ln_2 = LN_2_PARTS.numbers(x);
    let s = Double::from(f) / Double::ordered_sum(x.constant(2), f);
    let square = s * s;
    let two_thirds = Double::from(x.constant(2)) / x.constant(3);
    let series = two_thirds + square.hi * LOG_EXTENDED.at(square.hi);
    let sum = Double::ordered_sum(e * ln_2[0], e * ln_2[1]) + (s.scaled(2) + square * s * series);
    Double { hi: with_edges(sum.hi, x), ..sum }
}

/// The `logarithm` of `x`, put right where `x` is not positive and finite.
pub(super) fn with_edges<'e>(logarithm: Lanes<'e>, x: Lanes<'e>) -> Lanes<'e> {
    let finite = x.lt(f64::INFINITY).select(logarithm, x);
    finite.unless(x.eq(0), f64::NEG_INFINITY).unless(x.lt(0), f64::NAN)
}
