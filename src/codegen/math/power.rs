//! Powers and cube roots.

use super::exp::{Scaled, exp};
use super::log::{Factored, log, log_extended};
use super::precision::{is_infinite, is_odd, is_whole};
use crate::codegen::emit::Lanes;
use crate::types::ElementType::{F32, F64};

/// C's `pow`, with all its special cases.
pub(super) fn pow<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    if let Some(result) = y.as_float().and_then(|exponent| pow_constant(x, exponent)) {
        return result;
    }
    // The error of the logarithm is multiplied by y, so it needs more precision than the result.
    let base = x.abs();
    let magnitude = match x.ty() {
        F32 => exp(log(base.cast(F64)) * y.cast(F64)).cast(F32),
        _ => Scaled::exp(log_extended(base) * y).value(),
    };
    let magnitude = magnitude.unless(base.eq(1) | y.eq(0), 1);
    let is_complex = x.lt(0) & !is_infinite(x) & !is_whole(y);
    magnitude.unless(is_odd(y), magnitude.copysign(x)).unless(is_complex, f64::NAN)
}

/// `x` to a power that has a shorter form which is no less accurate.
fn pow_constant(x: Lanes, exponent: f64) -> Option<Lanes> {
    let is_small_and_whole = exponent.fract() == 0.0 && exponent.abs() <= 32.0;
    match exponent {
        -1.0 => Some(1.0 / x),
        // Adding zero turns -0 into +0.
        0.5 => Some((x.sqrt() + 0).unless(is_infinite(x), f64::INFINITY)),
        1.0 => Some(x),
        2.0 => Some(x * x),
        _ if is_small_and_whole && x.ty() == F32 => {
            let power = pow_natural(x.cast(F64), exponent.abs() as u32);
            Some(if exponent < 0.0 { 1.0 / power } else { power }.cast(F32))
        }
        _ => None,
    }
}

fn pow_natural(x: Lanes, exponent: u32) -> Lanes {
    match exponent {
        0 => x.constant(1),
        _ if exponent % 2 == 1 => pow_natural(x, exponent - 1) * x,
        _ => pow_natural(x * x, exponent / 2),
    }
}

pub(super) fn cbrt(x: Lanes) -> Lanes {
    let guess = exp(Factored::of(x.abs()).log() * (1.0 / 3.0)).copysign(x);
    // One step of Newton's method.
    let root = (x / (guess * guess) - guess).fma(1.0 / 3.0, guess);
    root.unless(x.eq(0) | is_infinite(x), x)
}
