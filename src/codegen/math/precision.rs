//! What tells f32 from f64, and the ways to move between a float and its exponent.

use crate::codegen::emit::Lanes;
use crate::types::ElementType;

#[derive(Clone, Copy)]
pub struct Precision {
    pub exponent_bits: i64,
    pub mantissa_bits: i64,
}

impl Precision {
    pub fn of(x: Lanes) -> Self {
        let (exponent_bits, mantissa_bits) = by_precision(x, (8, 23), (11, 52));
        Self { exponent_bits, mantissa_bits }
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        two_to(-self.mantissa_bits)
    }

    /// The exponent of the largest float.
    pub(super) fn bias(self) -> f64 {
        two_to(self.exponent_bits - 1) - 1.0
    }

    pub(super) fn least_normal(self) -> f64 {
        two_to(1 - self.bias() as i64)
    }

    /// Adding this to a small number rounds it to a whole one, which the sum's low bits then hold.
    pub(super) fn rounder(self) -> f64 {
        1.5 / self.epsilon()
    }
}

pub(super) fn by_precision<T>(x: Lanes, single: T, double: T) -> T {
    if x.ty() == ElementType::F32 { single } else { double }
}

/// A power of two that is a normal f64.
pub(super) const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Numbers that depend on the precision. A function that has no f32 form has none for f32.
pub(super) struct Table {
    pub f32: &'static [f32],
    pub f64: &'static [f64],
}

impl Table {
    /// The numbers for the precision of `x`.
    pub fn numbers(&self, x: Lanes) -> Vec<f64> {
        by_precision(x, self.f32.iter().map(|&number| number.into()).collect(), self.f64.to_vec())
    }

    /// The value at `x` of the polynomial that has these coefficients.
    pub fn at<'e>(&self, x: Lanes<'e>) -> Lanes<'e> {
        let coefficients = self.numbers(x).into_iter().rev().map(|number| x.constant(number));
        let value = coefficients.reduce(|higher, coefficient| higher.fma(x, coefficient));
        value.expect("the polynomial is fitted for this precision")
    }
}

/// The whole number nearest to `x * factor`, which must be small.
pub(super) fn nearest_multiple(x: Lanes, factor: f64) -> Lanes {
    let rounder = Precision::of(x).rounder();
    x.fma(factor, rounder) - rounder
}

/// 2 to the whole power `n`, which must be a normal number.
pub(super) fn power_of_two(n: Lanes) -> Lanes {
    let precision = Precision::of(n);
    let biased = n + (precision.rounder() + precision.bias());
    (biased.signed() << precision.mantissa_bits).bitcast(n.ty())
}

/// [`nearest_multiple`] and its [`power_of_two`], in one step less.
pub(super) fn nearest_power_of_two(x: Lanes, factor: f64) -> (Lanes, Lanes) {
    let precision = Precision::of(x);
    let offset = precision.rounder() + precision.bias();
    let biased = x.fma(factor, offset);
    (biased - offset, (biased.signed() << precision.mantissa_bits).bitcast(x.ty()))
}

/// `x` times 2 to the whole power `n`, which is at most twice the bias in magnitude.
pub(super) fn scale<'e>(x: Lanes<'e>, n: Lanes<'e>) -> Lanes<'e> {
    let precision = Precision::of(n);
    let biased = (n + (precision.rounder() + 2.0 * precision.bias())).unsigned();
    let first = (biased >> 1) << precision.mantissa_bits;
    let second = (biased << precision.mantissa_bits) - first;
    x * first.bitcast(x.ty()) * second.bitcast(x.ty())
}

/// [`scale`] for an `x` not far from 1, where one step gives the same bits as two.
pub(super) fn scale_mantissa<'e>(x: Lanes<'e>, n: Lanes<'e>) -> Lanes<'e> {
    x.native_scale(n).unwrap_or_else(|| scale(x, n))
}

/// `x`, with its sign reversed where the highest bit of `sign` is set.
pub(super) fn flip_sign<'e>(x: Lanes<'e>, sign: Lanes<'e>) -> Lanes<'e> {
    (x.signed() ^ (sign.signed() & (1 << (x.ty().bits() - 1)))).bitcast(x.ty())
}

/// Whether `x` is a whole number. An infinity is.
pub(super) fn is_whole(x: Lanes) -> Lanes {
    x.round_even().eq(x)
}

pub(super) fn is_odd(x: Lanes) -> Lanes {
    is_whole(x) & !is_whole(x * 0.5)
}

pub(super) fn is_infinite(x: Lanes) -> Lanes {
    x.abs().eq(f64::INFINITY)
}
