//! Sine, cosine and tangent, by way of |x| = n π/2 + r, where r is at most about π/4.

use std::f64::consts::FRAC_2_PI;

use super::double::{Double, residual};
use super::precision::{Precision, by_precision, flip_sign, is_infinite, two_to};
use super::tables::{COS, HALF_PI_PARTS, SIN, TWO_OVER_PI_DIGITS};
use crate::codegen::emit::Lanes;
use crate::types::ElementType::{F32, F64, I32};

pub(super) fn sin_cos(x: Lanes) -> (Lanes, Lanes) {
    let (n, r) = reduce(x.abs(), x.ty() == F32 && x.emitter().features().fma);
    let (sin, cos) = near_zero(r);
    let (sin, cos, is_odd) = (sin.value(), cos.value(), (n & 1).ne(0));
    let to_sign = i64::from(x.ty().bits() - 2);
    (
        flip_sign(is_odd.select(cos, sin), (n << to_sign) ^ x.signed()),
        flip_sign(is_odd.select(sin, cos), (n + 1) << to_sign),
    )
}

pub(super) fn tan(x: Lanes) -> Lanes {
    let (n, r) = reduce(x.abs(), false);
    let (sin, cos) = near_zero(r);
    let (sin, cos, is_odd) = (sin.normalized(), cos.normalized(), (n & 1).ne(0));
    flip_sign((sin.unless(is_odd, -cos) / cos.unless(is_odd, sin)).value(), x)
}

/// [`sin_cos`] of an `x` that is at most π/4 in magnitude.
pub(super) fn sin_cos_near_zero(x: Lanes) -> (Lanes, Lanes) {
    let (sin, cos) = near_zero(x.into());
    (sin.value(), cos.value())
}

/// The sine and the cosine of a reduced argument.
fn near_zero(r: Double) -> (Double, Double) {
    let square = r.hi * r.hi;
    let sin = Double { hi: r.hi, lo: (square * r.hi).fma(SIN.at(square), r.lo) };
    let hi = square.fma(-0.5, 1);
    let lost = r.low_product(-r.hi, square.fma(-0.5, 1 - hi));
    (sin, Double { hi, lo: (square * square).fma(COS.at(square), lost) })
}

/// An integer that ends in the last two bits of n, and r. A `hasty` r is a single float, which
/// takes a third of the work and costs most of an ULP.
fn reduce(x: Lanes, hasty: bool) -> (Lanes, Double) {
    let (rounder, half_pi) = (Precision::of(x).rounder(), HALF_PI_PARTS.numbers(x));
    let rounded = x.fma(FRAC_2_PI, rounder);
    let n = rounded - rounder;
    let head = residual(x, n, half_pi[0]);
    let r = if hasty {
        n.fma(-half_pi[2], n.fma(-half_pi[1], head)).into()
    } else {
        let middle = Double::product(n, -half_pi[1]);
        let Double { hi, lo } = Double::ordered_sum(head, middle.hi);
        Double::ordered_sum(hi, n.fma(-half_pi[2], lo + middle.lo))
    };
    let is_huge = x.gt(by_precision(x, two_to(16), two_to(30)));
    let [rounded, hi, lo] = is_huge.rarely([rounded, r.hi, r.lo], || {
        let (n, r) = reduce_huge(x.unless(!is_huge | is_infinite(x), 0).cast(F64));
        let hi = r.hi.cast(x.ty());
        let lo = (r.hi - hi.cast(F64) + r.lo).cast(x.ty());
        [n.cast(x.ty()) + rounder, hi.unless(is_infinite(x), f64::NAN), lo]
    });
    (rounded.signed(), if hasty { hi.into() } else { Double { hi, lo } })
}

/// n, less a multiple of 4, and r, for any finite f64.
///
/// This is Payne and Hanek's method. The product of half of x and a digit of 2/π is exact, and so
/// is its remainder by 4. Those remainders are added up in three bins of 40 bits, which is exact
/// as well, until the digits no longer matter.
fn reduce_huge<'e>(x: Lanes<'e>) -> (Lanes<'e>, Double<'e>) {
    let emitter = x.emitter();
    let high = (x.signed() & (-1 << 27)).bitcast(F64);
    let zero = x.constant(0);
    let step = |[place, high, low, mut first, mut second, mut third]: [Lanes<'e>; 6]| {
        let digit = emitter.ints(I32, &TWO_OVER_PI_DIGITS).extract_at(place).cast(F64);
        let matters = high.gt(two_to(-126));
        let [high, low] = [high, low].map(|half| matters.select(half * two_to(-24), 0));
        for half in [high, low] {
            let product = half * digit;
            let mut rest = product - (product * 0.25).round_even() * 4;
            for (bin, last_place) in [(&mut first, -40), (&mut second, -80)] {
                let rounder = 1.5 * two_to(52 + last_place);
                let share = rest + rounder - rounder;
                (*bin, rest) = (*bin + share, rest - share);
            }
            third = third + rest;
        }
        [place + 1, high, low, first, second, third]
    };
    let start = [emitter.int(I32, 0), high, x - high, zero, zero, zero];
    let [.., first, second, third] = Lanes::repeat(start, |[_, high, ..]| high.gt(0), step);
    let n = first.round_even();
    let half_pi = HALF_PI_PARTS.numbers(x);
    let half_pi = Double { hi: x.constant(half_pi[0]), lo: x.constant(half_pi[1]) };
    (n, ((Double::sum(first - n, second) + third) * half_pi).normalized())
}
