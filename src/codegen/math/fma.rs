//! `a * b + c` with one rounding, also on a target that has no such instruction.
//!
//! An inexact sum is *rounded to odd*: its last bit is set. That keeps it off every tie of a format
//! with two bits fewer, so that rounding it again does no harm. The method is Boldo and Melquiond's.

use super::double::Double;
use super::exp::within_reach;
use super::log::Factored;
use super::precision::{Precision, power_of_two, scale};
use crate::codegen::emit::Lanes;
use crate::types::ElementType::{F32, F64, U64};

/// A term so many binades below another can only break a tie, and does so alike if it is smaller.
const NEGLIGIBLE: i64 = 200;

pub fn fma<'e>(a: Lanes<'e>, b: Lanes<'e>, c: Lanes<'e>) -> Lanes<'e> {
    match a.ty() {
        _ if a.emitter().features().fma => a.fma(b, c),
        F32 => fma_to_odd(a, b, c).cast(F32),
        _ => fma_of_f64(a, b, c),
    }
}

/// `a * b + c` of f32s, as an f64 that can be rounded to any narrower type. The product is exact.
pub fn fma_to_odd<'e>(a: Lanes<'e>, b: Lanes<'e>, c: Lanes<'e>) -> Lanes<'e> {
    sum_to_odd(a.cast(F64) * b.cast(F64), c.cast(F64))
}

/// Works on mantissas, whose error terms neither overflow nor underflow, and scales at the end.
fn fma_of_f64<'e>(a: Lanes<'e>, b: Lanes<'e>, c: Lanes<'e>) -> Lanes<'e> {
    let [(ma, ea), (mb, eb), (mc, ec)] = [a, b, c].map(|x| {
        let Factored { e, f } = Factored::of(x.abs());
        ((f + 1).copysign(x), e)
    });
    let exponent = (ea + eb).max(ec);
    let weight = |own: Lanes<'e>| power_of_two((own - exponent).max(-NEGLIGIBLE));
    let sum = add(Double::product(ma * weight(ea + eb), mb), mc * weight(ec));

    // Adding the least normal number rounds a subnormal result at its own last place.
    let least_exponent = 1.0 - Precision::of(a).bias();
    let least_normal = power_of_two((least_exponent - exponent).max(-NEGLIGIBLE).min(NEGLIGIBLE));
    let rounder = least_normal.copysign(sum.hi).unless(sum.hi.abs().ge(least_normal), 0);
    let rounded = (add(sum, rounder).hi - rounder).copysign(sum.hi);
    let result = scale(rounded, within_reach(exponent));

    let is_ordinary = |x: Lanes<'e>| x.abs().gt(0) & x.abs().lt(f64::INFINITY);
    let result = is_ordinary(c).select(result, c.unless(c.eq(0), a * b));
    (is_ordinary(a) & is_ordinary(b)).select(result, a * b + c)
}

/// `x + y`, whose `hi` is the nearest float to the exact sum.
fn add<'e>(x: Double<'e>, y: Lanes<'e>) -> Double<'e> {
    let head = Double::sum(x.hi, y);
    Double::sum(head.hi, sum_to_odd(head.lo, x.lo))
}

fn sum_to_odd<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    let Double { hi, lo } = Double::sum(x, y);
    // The error of a sum that is not finite is NaN, and counts as none.
    let is_inexact = lo.abs().gt(0);
    let overshoots = is_inexact & lo.lt(0).ne(hi.lt(0));
    ((hi.unsigned() - overshoots.cast(U64)) | is_inexact.cast(U64)).bitcast(F64)
}
