//! Powers and cube roots.

use super::double::Double;
use super::exp::{Scaled, exp};
use super::log::{Factored, log, log_extended};
use super::precision::{by_precision, is_infinite, is_odd, is_whole, two_to};
use crate::codegen::emit::Lanes;
use crate::types::ElementType::{F32, F64, I32};

/// The bound on the exponents of [`by_halves`].
const HALVES_BELOW: f64 = 8.0;

/// C's `pow`, with all its special cases.
///
/// Some exponents have a shorter form that is no less accurate. They get it whether or not they are
/// constants, so that a result does not depend on what a kernel knows.
pub(super) fn pow<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    // The products of an f32 are taken in f64, and those of an f64 must be exact or the last.
    let (least, most): (i64, i64) = by_precision(x, (-31, 31), (-1, 2));
    let is_moderate = || x.abs().gt(two_to(-100)) & x.abs().lt(two_to(100));
    match y.as_float() {
        Some(0.5) => square_root(x),
        Some(y) if y.fract() == 0.0 && (least..=most).contains(&(y as i64)) => {
            by_squaring(x, x.constant(y), y.abs() as i64)
        }
        Some(halves) if (2.0 * halves).fract() == 0.0 && halves.abs() < HALVES_BELOW => {
            let usual = by_halves(x, x.constant(halves));
            (!is_moderate()).rarely([usual], || [by_logarithm(x, x.constant(halves))])[0]
        }
        Some(_) => by_logarithm(x, y),
        None => {
            let is_short = is_whole(y) & y.ge(least) & y.le(most);
            let power = by_squaring(x, is_short.select(y, 0), most);
            let is_halves = is_whole(y * 2) & y.abs().lt(HALVES_BELOW);
            let [other] = (is_halves & !is_short & is_moderate())
                .rarely([by_logarithm(x, y)], || [by_halves(x, is_halves.select(y, 0))]);
            other.unless(y.eq(0.5), square_root(x)).unless(is_short, power)
        }
    }
}

fn by_logarithm<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    // The error of the logarithm is multiplied by y, so it needs more precision than the result.
    let base = x.abs();
    let magnitude = match x.ty() {
        F32 => exp(log(base.cast(F64)) * y.cast(F64)).cast(F32),
        _ => Scaled::exp(log_extended(base) * y).value(),
    };
    let magnitude = magnitude.unless(base.eq(1), 1);
    let is_complex = x.lt(0) & !is_infinite(x) & !is_whole(y);
    magnitude.unless(is_odd(y), magnitude.copysign(x)).unless(is_complex, f64::NAN)
}

fn square_root(x: Lanes) -> Lanes {
    // Adding zero turns -0 into +0.
    (x.sqrt() + 0).unless(is_infinite(x), f64::INFINITY)
}

/// `x` to a whole power `y`, whose magnitude is at most `most`.
fn by_squaring<'e>(x: Lanes<'e>, y: Lanes<'e>, most: i64) -> Lanes<'e> {
    let (mut square, count) = (x.cast(F64), y.abs().cast(I32));
    let mut power = square.constant(1);
    for bit in (0..).map(|place| 1 << place).take_while(|&bit| bit <= most) {
        power = power.unless((count & bit).ne(0), power * square);
        square = square * square;
    }
    power.unless(y.lt(0), 1.0 / power).cast(x.ty())
}

/// `x` to a multiple of one half, in twice the precision. No step may leave the range of an f64.
fn by_halves<'e>(x: Lanes<'e>, y: Lanes<'e>) -> Lanes<'e> {
    let (base, halves) = (Double::from(x.cast(F64)), (y.abs() * 2).cast(I32));
    let one = Double::from(base.hi.constant(1));
    let (mut square, mut power) = (base, one.unless((halves & 1).ne(0), base.sqrt()));
    for bit in (1..=HALVES_BELOW.log2() as i64).map(|place| 1 << place) {
        power = power.unless((halves & bit).ne(0), power * square);
        square = square * square;
    }
    let power = power.unless(y.lt(0), one / power);
    by_precision(x, power.hi.cast(F32), power.value())
}

pub(super) fn cbrt(x: Lanes) -> Lanes {
    let guess = exp(Factored::of(x.abs()).log() * (1.0 / 3.0)).copysign(x);
    // One step of Newton's method.
    let root = (x / (guess * guess) - guess).fma(1.0 / 3.0, guess);
    root.unless(x.eq(0) | is_infinite(x), x)
}
