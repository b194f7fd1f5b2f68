//! The inverses of sine, cosine and tangent. Each is a multiple of π/4 plus a small angle.

use super::double::Double;
use super::precision::{flip_sign, is_infinite};
use super::tables::{ASIN, ATAN, HALF_PI_PARTS};
use crate::codegen::emit::Lanes;

pub(super) fn asin(x: Lanes) -> Lanes {
    let (is_outer, angle) = small_arcsine(x.abs());
    let angle = angle.unless(is_outer, angle.scaled(-2));
    turn(is_outer.select(x.constant(1), 0), angle).copysign(x)
}

pub(super) fn acos(x: Lanes) -> Lanes {
    let (is_outer, angle) = small_arcsine(x.abs());
    let factor = flip_sign(is_outer.select(x.constant(2), -1), x);
    let quarters = is_outer.select(x.lt(0).select(x.constant(2), 0), 1);
    turn(quarters, angle.scaled(factor))
}

/// Whether `x` is above ½, and then half its arccosine, or else its arcsine.
fn small_arcsine(x: Lanes) -> (Lanes, Double) {
    let is_outer = x.gt(0.5);
    let square = is_outer.select(x.fma(-0.5, 0.5), x * x);
    let Double { hi, lo } = Double::from(x).unless(is_outer, Double::from(square).sqrt());
    (is_outer, Double { hi, lo: (hi * square).fma(ASIN.at(square), lo) })
}

pub(super) fn atan(x: Lanes) -> Lanes {
    let (quarters, angle) = first_quadrant(x.abs(), x.constant(1));
    turn(quarters, angle).copysign(x)
}

pub(super) fn atan2<'e>(y: Lanes<'e>, x: Lanes<'e>) -> Lanes<'e> {
    let are_infinite = is_infinite(x) & is_infinite(y);
    let rise = y.abs().unless(are_infinite, 1);
    let run = x.abs().unless(are_infinite | (x.eq(0) & y.eq(0)), 1);
    let (quarters, angle) = first_quadrant(rise, run);
    let is_left = x.signed().lt(0);
    turn(quarters.unless(is_left, 2 - quarters), angle.unless(is_left, -angle)).copysign(y)
}

/// The angle whose tangent is `rise / run`, as 0, ½ or 1 quarter turns and a small rest.
fn first_quadrant<'e>(rise: Lanes<'e>, run: Lanes<'e>) -> (Lanes<'e>, Double<'e>) {
    let is_steep = rise.gt(run);
    let (across, along) = (rise.unless(is_steep, -run), run.unless(is_steep, rise));
    let is_diagonal = (across.abs() * 2).gt(along);
    // Halving keeps the sum finite, but would cost a subnormal number its last bit.
    let half = along.gt(1).select(run.constant(0.5), 1);
    let (rise, run) = (rise * half, run * half);
    let hi = across.unless(is_diagonal, rise - run) / along.unless(is_diagonal, rise + run);
    let square = hi * hi;
    let quarters = is_steep.select(run.constant(1), 0).unless(is_diagonal, 0.5);
    (quarters, Double { hi, lo: hi * square * ATAN.at(square) })
}

/// `quarters` times π/2, plus `angle`.
fn turn<'e>(quarters: Lanes<'e>, angle: Double<'e>) -> Lanes<'e> {
    let half_pi = HALF_PI_PARTS.numbers(quarters);
    let Double { hi, lo } = Double::ordered_sum(quarters * half_pi[0], angle.hi);
    hi + (lo + quarters.fma(half_pi[1], angle.lo))
}
