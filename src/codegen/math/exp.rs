//! Exponentials, by way of exp(x) = 2ⁿ exp(r), where r = x - n log 2 is at most ½ log 2.

use std::f64::consts::{LN_2, LOG2_E};

use super::double::Double;
use super::precision::{Precision, nearest_multiple, power_of_two, scale, scale_mantissa};
use super::tables::{EXP, EXPM1, LN_2_PARTS};
use crate::codegen::emit::Lanes;

pub(super) fn exp(x: Lanes) -> Lanes {
    // At the lower limit the scale is exactly zero, so that the masked scores of a softmax do not
    // take the slow path that some processors have for underflow.
    let limit = 2.0 * Precision::of(x).bias() * LN_2;
    let x = x.max(-limit).min(limit);
    let (n, ln_2) = (nearest_multiple(x, LOG2_E), LN_2_PARTS.numbers(x));
    let r = n.fma(-ln_2[1], n.fma(-ln_2[0], x));
    scale_mantissa(EXP.at(r).fma(r, 1).fma(r, 1), n)
}

pub(super) fn exp2(x: Lanes) -> Lanes {
    let x = within_reach(x);
    let (n, ln_2) = (nearest_multiple(x, 1.0), LN_2_PARTS.numbers(x));
    let fraction = x - n;
    let r = fraction * LN_2;
    let tail = (r * r).fma(EXP.at(r), fraction * ln_2[1]);
    scale_mantissa(fraction.fma(ln_2[0], tail) + 1, n)
}

pub(super) fn expm1(x: Lanes) -> Lanes {
    let precision = Precision::of(x);
    let bounded = x.max(-60.0 * LN_2).min((precision.bias() + 1.25) * LN_2);
    let (n, Double { hi, lo }) = reduce(bounded.into());
    // Half of 2ⁿ does not overflow before the result does.
    let half = power_of_two(n - 1);
    let head = Double::ordered_sum(half - 0.5, half * hi);
    let result = (head.hi + half.fma(lo, head.lo)) * 2;
    result.unless(x.abs().lt(precision.epsilon() / 4.0), x)
}

pub(super) fn logistic(x: Lanes) -> Lanes {
    let small = exp(-x.abs());
    (Double::from(small.unless(x.ge(0), 1)) / Double::one_plus(small)).value()
}

/// n and exp(r) - 1.
fn reduce(x: Double) -> (Lanes, Double) {
    let (n, ln_2) = (nearest_multiple(x.hi, LOG2_E), LN_2_PARTS.numbers(x.hi));
    let (hi, lo) = (n.fma(-ln_2[0], x.hi), n.fma(-ln_2[1], x.lo));
    let r = hi + lo;
    (n, Double { hi, lo: (r * r).fma(EXPM1.at(r), lo) })
}

/// The number `mantissa` times 2 to the whole power `exponent`, which may be beyond any float.
#[derive(Clone, Copy)]
pub(super) struct Scaled<'e> {
    pub mantissa: Double<'e>,
    pub exponent: Lanes<'e>,
}

impl<'e> Scaled<'e> {
    /// exp(x), with some bits more than a float has.
    pub fn exp(x: Double<'e>) -> Self {
        // Beyond this, even the product with the least or the largest float is out of range.
        let limit = 2.2 * Precision::of(x.hi).bias() * LN_2;
        Self::exp_of_bounded(x.unless(x.hi.abs().gt(limit), x.hi.constant(limit).copysign(x.hi)))
    }

    /// 2ˣ, likewise.
    pub fn exp2(x: Lanes<'e>) -> Self {
        let limit = 2.2 * Precision::of(x).bias();
        let x = x.max(-limit).min(limit);
        let n = nearest_multiple(x, 1.0);
        let Self { mantissa, exponent } = Self::exp_of_bounded(Double::ln_2(x) * (x - n));
        Self { mantissa, exponent: exponent + n }
    }

    /// [`Scaled::exp`] of an `x` that is known to be within its limit.
    pub fn exp_of_bounded(x: Double<'e>) -> Self {
        let (exponent, excess) = reduce(x);
        let Double { hi, lo } = Double::one_plus(excess.hi);
        Self { mantissa: Double::ordered_sum(hi, lo + excess.lo), exponent }
    }

    /// The nearest float.
    pub fn value(self) -> Lanes<'e> {
        scale_mantissa(self.mantissa.value(), within_reach(self.exponent))
    }

    /// The product with a `factor` that is at most 1 in magnitude, and may be subnormal.
    pub fn times(self, factor: Lanes<'e>) -> Lanes<'e> {
        let early = self.exponent.max(0).min(Precision::of(factor).bias() - 4.0);
        let product = self.mantissa.scaled(power_of_two(early)) * factor;
        let product = product.value().copysign(product.hi);
        scale(product, within_reach(self.exponent - early))
    }
}

/// The nearest exponent that [`scale`] can take.
pub(super) fn within_reach(exponent: Lanes) -> Lanes {
    let limit = 2.0 * Precision::of(exponent).bias();
    exponent.max(-limit).min(limit)
}
