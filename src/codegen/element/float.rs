//! Elementwise ops on real floating-point numbers.

use super::narrow::{Format, Specials, round_off};
use super::{Element, is_callable};
use crate::codegen::emit::Lanes;
use crate::codegen::math::{self, Precision};
use crate::ir::ops::{Elementwise, MathFunction};
use crate::types::ElementType::{U32, U64};

pub(super) fn apply<'e>(op: Elementwise, operands: &[Element<'e>]) -> Element<'e> {
    use Elementwise::*;
    use MathFunction::{IsInf, IsNegInf, IsPosInf, NextAfter};
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    let (ty, x, y) = (first.ty, first.part(), last.part());
    let (result, is_exact) = match op {
        IsFinite => return x.abs().lt(f64::INFINITY).into(),
        Math(IsInf) => return x.abs().eq(f64::INFINITY).into(),
        Math(IsPosInf) => return x.eq(f64::INFINITY).into(),
        Math(IsNegInf) => return x.eq(f64::NEG_INFINITY).into(),
        Math(NextAfter) => return next_after(first, last),
        ReducePrecision { exponent_bits, mantissa_bits } => {
            return reduce_precision(first, exponent_bits.into(), mantissa_bits.into());
        }
        Abs | Negate if x.emitter().features().alters_nans && ty.bits() >= 16 => {
            return change_sign_bit(first, op);
        }
        Abs => (x.abs(), true),
        Negate => (-x, true),
        Sign => (x.unless(x.abs().gt(0), x.constant(1).copysign(x)), true),
        Maximum => (x.maximum(y), true),
        Minimum => (x.minimum(y), true),
        Floor => (x.floor(), true),
        Ceil => (x.ceil(), true),
        RoundNearestEven => (x.round_even(), true),
        RoundNearestAfz => (round_away(x), true),
        Add => (x + y, false),
        Subtract => (x - y, false),
        Multiply => (x * y, false),
        Divide => (x / y, false),
        Sqrt => (x.sqrt(), false),
        _ if is_callable(op, ty) => {
            let name = op.name().rsplit('.').next().unwrap_or_default().to_owned();
            (
                x.emitter().outlined(&name, &[x, y][..operands.len()], |all| {
                    math::apply(op, all[0], all[all.len() - 1])
                }),
                false,
            )
        }
        _ => (math::apply(op, x, y), false),
    };
    match Format::of(ty) {
        // The smallest formats lack some of the results that are exact in the others, such as -0.
        Some(format) if !is_exact || ty.bits() < 16 => format.round(result),
        _ => Element::from_parts(ty, [result]),
    }
}

/// Clears or flips it by a mask that LLVM cannot see, or it would go back to the instruction for floats.
fn change_sign_bit(x: Element, op: Elementwise) -> Element {
    let (bits, word) = (x.encode()[0].unsigned(), if x.ty.bits() == 64 { U64 } else { U32 });
    let sign = bits.emitter().int(word, 1 << (x.ty.bits() - 1)).opaque().cast(bits.ty());
    Element::decode(x.ty, [if op == Elementwise::Abs { bits & !sign } else { bits ^ sign }])
}

/// An integer that is ordered as `x` is in IEEE 754's total order.
pub(super) fn rank(x: Lanes) -> Lanes {
    let bits = x.signed();
    let sign_everywhere = bits >> i64::from(x.ty().bits() - 1);
    bits ^ (sign_everywhere.unsigned() >> 1).signed()
}

/// The nearest whole number; a tie goes away from zero.
fn round_away(x: Lanes) -> Lanes {
    // One half would carry the float just below one half up to one.
    let nearly_half = 0.5 - Precision::of(x).epsilon() / 4.0;
    (x + x.constant(nearly_half).copysign(x)).trunc()
}

/// The neighbour of `from` on the side of `to`.
fn next_after<'e>(from: Element<'e>, to: Element<'e>) -> Element<'e> {
    let (x, y) = (from.part(), to.part());
    let bits = from.encode()[0].unsigned();
    let sign = 1 << (from.ty.bits() - 1);
    let moves_outward = x.lt(y).eq(x.gt(0));
    let neighbour = moves_outward.select(bits + 1, bits - 1);
    let neighbour = neighbour.unless(x.eq(0), (to.encode()[0].unsigned() & sign) | 1);
    let neighbour = match Format::of(from.ty).map(|format| format.specials) {
        Some(Specials::NanAtNegativeZero) => neighbour.unless(neighbour.eq(sign), 0),
        _ => neighbour,
    };
    let unmoved = Element::select(x.is_nan(), from, to);
    Element::select(x.lt(y) | x.gt(y), Element::decode(from.ty, [neighbour]), unmoved)
}

/// Rounds to `mantissa_bits`, then takes what `exponent_bits` cannot hold to zero or infinity.
fn reduce_precision(x: Element, exponent_bits: i64, mantissa_bits: i64) -> Element {
    let (own_exponent_bits, own_mantissa_bits) = match Format::of(x.ty) {
        Some(format) if format.specials != Specials::Ieee => {
            let reduced = reduce_precision(x.part().into(), exponent_bits, mantissa_bits);
            return format.round(reduced.part());
        }
        Some(format) => (format.exponent_bits, format.mantissa_bits),
        None => (Precision::of(x.part()).exponent_bits, Precision::of(x.part()).mantissa_bits),
    };
    let mut bits = x.encode()[0].unsigned();
    if mantissa_bits < own_mantissa_bits {
        bits = round_off(bits, own_mantissa_bits - mantissa_bits);
    }
    if exponent_bits < own_exponent_bits {
        let bias = |exponent_bits: i64| (1 << (exponent_bits - 1)) - 1;
        let (own_bias, bias) = (bias(own_exponent_bits), bias(exponent_bits));
        let infinity = (2 * own_bias + 1) << own_mantissa_bits;
        let (exponent, zero) = (bits & infinity, bits & (1 << (x.ty.bits() - 1)));
        bits = bits
            .unless(exponent.gt((own_bias + bias) << own_mantissa_bits), zero | infinity)
            .unless(exponent.le((own_bias - bias) << own_mantissa_bits), zero);
    }
    // A format with no mantissa has no NaN.
    let nan = match mantissa_bits {
        0 => x.map_parts(|part| part.constant(f64::INFINITY)),
        _ => x,
    };
    Element::select(x.part().is_nan(), nan, Element::decode(x.ty, [bits]))
}
