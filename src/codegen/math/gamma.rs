//! The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function, in f64.
//!
//! From [`FAR`] up, asymptotic series apply. Below it, Γ(x + 1) = x Γ(x) leads to an interval
//! where a polynomial has the function's roots as factors. Negative arguments are reflected.

use std::f64::consts::{PI, TAU};

use super::log::log;
use super::power::pow;
use super::precision::{is_infinite, is_odd, is_whole};
use super::tables::{
    BERNOULLI, DIGAMMA_FAR, DIGAMMA_NEAR, DIGAMMA_ROOT_PARTS, LGAMMA_FAR, LGAMMA_NEAR,
};
use super::trig::sin_cos_near_zero;
use crate::codegen::emit::Lanes;

const FAR: i64 = 10;

/// log |Γ(x)|
pub(super) fn lgamma(x: Lanes) -> Lanes {
    let magnitude = x.abs();
    let (mut near, mut product) = (magnitude, x.constant(1));
    for _ in 3..FAR {
        let is_above = near.ge(3);
        near = near.unless(is_above, near - 1);
        product = product.unless(is_above, product * near);
    }
    let (is_below, is_far) = (magnitude.lt(1), magnitude.ge(FAR));
    let logarithm = log(product.unless(is_below | is_far, magnitude));
    let [from_one, from_two] = [1, 2].map(|root| is_below.select(near - (root - 1), near - root));
    let near =
        (from_one * from_two).fma(LGAMMA_NEAR.at(from_two), logarithm.unless(is_below, -logarithm));
    let inverse = 1 / magnitude;
    let series = inverse.fma(LGAMMA_FAR.at(inverse * inverse), (TAU.ln() - 1.0) / 2.0);
    let positive = near.unless(is_far, (magnitude - 0.5).fma(logarithm - 1, series));
    // So near to zero the reflection changes nothing, and its product could underflow.
    let [result] =
        x.lt(-1e-20).rarely([positive], || [-log((x * sin_cos_pi(x).0).abs() / PI) - positive]);
    result.unless(is_infinite(x), f64::INFINITY)
}

/// ψ(x), the derivative of log Γ. It is NaN at the poles.
pub(super) fn digamma(x: Lanes) -> Lanes {
    let magnitude = x.unless(x.lt(0), 1 - x);
    let inverse = 1 / magnitude;
    // The terms are added as a fraction, which saves the divisions.
    let (mut near, mut numerator, mut denominator) = (magnitude, x.constant(0), x.constant(1));
    for _ in 2..FAR {
        let is_above = near.ge(2);
        near = near.unless(is_above, near - 1);
        numerator = numerator.unless(is_above, numerator.fma(near, denominator));
        denominator = denominator.unless(is_above, denominator * near);
    }
    let is_below = magnitude.lt(1);
    let from_one = near.unless(!is_below, near - 1);
    let root = DIGAMMA_ROOT_PARTS.numbers(x);
    let near = (from_one - (root[0] - 1.0) - root[1])
        .fma(DIGAMMA_NEAR.at(from_one - 0.5), is_below.select(-inverse, numerator / denominator));
    let far = log(magnitude) + inverse * inverse.fma(DIGAMMA_FAR.at(inverse * inverse), -0.5);
    let positive = near.unless(magnitude.ge(FAR), far);
    let [result] = x.le(0).rarely([positive], || {
        let (sin, cos) = sin_cos_pi(x);
        [(positive - PI * cos / sin).unless(is_whole(x), f64::NAN)]
    });
    result
}

/// The sine and the cosine of π x, up to a sign that they share.
fn sin_cos_pi(x: Lanes) -> (Lanes, Lanes) {
    let fraction = x - x.round_even();
    let is_outer = fraction.abs().gt(0.25);
    let (sin, cos) = sin_cos_near_zero(fraction.unless(is_outer, 0.5 - fraction.abs()) * PI);
    (sin.unless(is_outer, cos.copysign(fraction)), cos.unless(is_outer, sin))
}

/// The `n`-th derivative of ψ.
pub(super) fn polygamma<'e>(n: Lanes<'e>, x: Lanes<'e>) -> Lanes<'e> {
    // 171! is infinite.
    let [_, factorial] = Lanes::repeat(
        [n.min(171), n.constant(1)],
        |[factor, _]| factor.gt(1),
        |[factor, product]| [factor - 1, product * factor.max(1)],
    );
    let derivative = factorial.unless(!is_odd(n), -factorial) * zeta(n + 1, x);
    let [result] = n.eq(0).rarely([derivative], || [digamma(x)]);
    result.unless(n.lt(0) | !is_whole(n), f64::NAN)
}

/// The sum of (q + k)⁻ˢ over k = 0, 1, 2…
pub(super) fn zeta<'e>(s: Lanes<'e>, q: Lanes<'e>) -> Lanes<'e> {
    let is_left = q.le(0);
    let fraction = q - q.floor();
    let right = zeta_of_positive(s, q.unless(is_left, fraction));
    let [result] = is_left.rarely([right], || {
        // The terms whose base is negative, as the difference of two tails.
        let left = zeta_of_positive(s, q.ceil() - q) - zeta_of_positive(s, 1 - q);
        let sum = right + left.unless(is_odd(s), -left);
        let pole = is_odd(s).select(s.constant(f64::NAN), f64::INFINITY);
        [sum.unless(is_whole(q), pole).unless(!is_whole(s), f64::NAN)]
    });
    result.unless(s.eq(1), f64::INFINITY).unless(s.lt(1), f64::NAN)
}

/// The first terms one by one, and the rest by the formula of Euler and Maclaurin.
fn zeta_of_positive<'e>(s: Lanes<'e>, q: Lanes<'e>) -> Lanes<'e> {
    let zero = q.constant(0);
    let [_, head, last] = Lanes::repeat(
        [q.emitter().float(q.ty(), 0.0), zero, zero],
        |[k, ..]| k.le(FAR),
        |[k, sum, term]| [k + 1, sum + term, pow(q + k, -s)],
    );
    let base = q + FAR;
    let inverse_square = 1 / (base * base);
    let mut series = zero;
    for (k, coefficient) in BERNOULLI.numbers(q).into_iter().enumerate().rev() {
        let rise = s + (2 * k + 1) as i64;
        series = (rise * (rise + 1) * inverse_square).fma(series, coefficient);
    }
    let rest = last * (series.fma(s / base, 0.5) + base / (s - 1));
    head + rest.unless(last.eq(0) | is_infinite(s), 0)
}
