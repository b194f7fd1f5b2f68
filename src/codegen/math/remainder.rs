//! The exact remainder of floats, by long division.

use super::double::residual;
use super::log::Factored;
use super::precision::{Precision, is_infinite, two_to};
use crate::codegen::emit::Lanes;

/// C's `fmod`. A step removes nearly as many bits of the quotient as a float has.
pub(super) fn remainder<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    let precision = Precision::of(x);
    let divisor = y.abs();
    let dividend = x.abs().unless(is_infinite(x) | !divisor.gt(0), f64::NAN);
    let stride = (Factored::of(divisor).f + 1) * two_to(3 - precision.mantissa_bits);
    let step = |[rest]: [Lanes<'e>; 1]| {
        let leading_bit = (rest.signed() & (-1 << precision.mantissa_bits)).bitcast(x.ty());
        let multiple = divisor.max(stride * leading_bit);
        // The product of the rounded quotient could overflow at full size.
        let shrink = rest.gt(two_to(60)).select(rest.constant(0.5), 1);
        let quotient = (rest / multiple).round_even();
        let reduced = residual(rest * shrink, quotient, multiple * shrink) / shrink;
        [rest.unless(rest.ge(divisor), reduced.unless(reduced.lt(0), reduced + multiple))]
    };
    let [rest] = Lanes::repeat([dividend], |[rest]| rest.ge(divisor), step);
    rest.copysign(x)
}
