//! Numbers of twice the precision, each held as the unevaluated sum of two floats.
//!
//! The error terms are right only while nothing overflows, and only because no op here may be
//! contracted or reassociated.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::precision::{Precision, by_precision};
use crate::codegen::emit::{Lanes, Operand};

/// The number `hi + lo`, where `lo` is much the smaller.
#[derive(Clone, Copy)]
pub(super) struct Double<'e> {
    pub hi: Lanes<'e>,
    pub lo: Lanes<'e>,
}

impl<'e> Double<'e> {
    /// log 2, with the type and the lane count of `model`.
    pub fn ln_2(model: Lanes<'e>) -> Self {
        Self::constant(model, LN_2, 2.3190468138462996e-17)
    }

    /// 1 / log 2, likewise.
    pub fn log2_e(model: Lanes<'e>) -> Self {
        Self::constant(model, LOG2_E, 2.0355273740931033e-17)
    }

    fn constant(model: Lanes<'e>, hi: f64, lo: f64) -> Self {
        let lo = by_precision(model, hi - f64::from(hi as f32), lo);
        Self { hi: model.constant(hi), lo: model.constant(lo) }
    }

    /// The exact sum.
    pub fn sum(a: Lanes<'e>, b: impl Operand<'e>) -> Self {
        let hi = a + b;
        let share_of_b = hi - a;
        Self { hi, lo: (a - (hi - share_of_b)) + (a.constant(b) - share_of_b) }
    }

    /// The exact sum, if `large` is zero or has an exponent no less than that of `small`.
    pub fn ordered_sum(large: Lanes<'e>, small: Lanes<'e>) -> Self {
        let hi = large + small;
        Self { hi, lo: (large - hi) + small }
    }

    /// The exact `1 + x`, for an `x` less than 2 in magnitude.
    pub fn one_plus(x: Lanes<'e>) -> Self {
        Self::ordered_sum(x.constant(1), x)
    }

    /// The sum of `terms`, as accurate as if they were added in three times the precision.
    pub fn total<const N: usize>(mut terms: [Lanes<'e>; N]) -> Self {
        for _ in 0..2 {
            for at in 1..N {
                Self { hi: terms[at], lo: terms[at - 1] } = Self::sum(terms[at - 1], terms[at]);
            }
        }
        Self {
            hi: terms[N - 1],
            lo: terms[1..N - 1].iter().fold(terms[0], |sum, &term| sum + term),
        }
    }

    /// The exact product.
    pub fn product(a: Lanes<'e>, b: impl Operand<'e>) -> Self {
        let hi = a * b;
        if a.emitter().features().fma {
            return Self { hi, lo: a.fma(b, -hi) };
        }
        let (a, b) = (Self::halves(a), Self::halves(a.constant(b)));
        Self { hi, lo: a.hi * b.hi - hi + a.hi * b.lo + a.lo * b.hi + a.lo * b.lo }
    }

    /// `x` in two parts of half its precision, so that their products are exact.
    pub fn halves(x: Lanes<'e>) -> Self {
        let dropped = Precision::of(x).mantissa_bits / 2 + 1;
        let hi = ((x.signed() + (1 << (dropped - 1))) & (-1 << dropped)).bitcast(x.ty());
        Self { hi, lo: x - hi }
    }

    /// The nearest float.
    pub fn value(self) -> Lanes<'e> {
        self.hi + self.lo
    }

    /// The same number, with the nearest float as `hi`.
    pub fn normalized(self) -> Self {
        Self::ordered_sum(self.hi, self.lo)
    }

    /// The product with a power of two.
    pub fn scaled(self, power: impl Operand<'e>) -> Self {
        Self { hi: self.hi * power, lo: self.lo * power }
    }

    pub fn unless(self, condition: Lanes<'e>, replacement: impl Into<Self>) -> Self {
        let Self { hi, lo } = replacement.into();
        Self { hi: self.hi.unless(condition, hi), lo: self.lo.unless(condition, lo) }
    }

    pub fn sqrt(self) -> Self {
        let hi = self.hi.sqrt();
        let lo = (residual(self.hi, hi, hi) + self.lo) / (hi + hi);
        Self { hi, lo: lo.unless(hi.eq(0), 0) }
    }

    /// `lo * factor + addend`, which takes no code if the number came from a single float.
    pub fn low_product(self, factor: Lanes<'e>, addend: Lanes<'e>) -> Lanes<'e> {
        if self.lo.as_float() == Some(0.0) { addend } else { self.lo.fma(factor, addend) }
    }
}

/// `target - a * b`, exactly, where the two nearly cancel.
pub(super) fn residual<'e>(target: Lanes<'e>, a: Lanes<'e>, b: impl Operand<'e>) -> Lanes<'e> {
    if a.emitter().features().fma {
        return (-a).fma(b, target);
    }
    let product = Double::product(a, b);
    target - product.hi - product.lo
}

impl<'e> From<Lanes<'e>> for Double<'e> {
    fn from(hi: Lanes<'e>) -> Self {
        // It is -0, not +0, whose addition changes nothing and so is optimised away.
        Self { hi, lo: hi.constant(-0.0) }
    }
}

impl Neg for Double<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

impl<Rhs: Into<Self>> Add<Rhs> for Double<'_> {
    type Output = Self;
    fn add(self, rhs: Rhs) -> Self {
        let rhs = rhs.into();
        let sum = Self::sum(self.hi, rhs.hi);
        Self::ordered_sum(sum.hi, sum.lo + (self.lo + rhs.lo))
    }
}

impl<Rhs: Into<Self>> Sub<Rhs> for Double<'_> {
    type Output = Self;
    fn sub(self, rhs: Rhs) -> Self {
        self + -rhs.into()
    }
}

impl<Rhs: Into<Self>> Mul<Rhs> for Double<'_> {
    type Output = Self;
    fn mul(self, rhs: Rhs) -> Self {
        let rhs = rhs.into();
        let Self { hi, lo } = Self::product(self.hi, rhs.hi);
        Self { hi, lo: self.low_product(rhs.hi, rhs.low_product(self.hi, lo)) }
    }
}

impl<Rhs: Into<Self>> Div<Rhs> for Double<'_> {
    type Output = Self;
    fn div(self, rhs: Rhs) -> Self {
        let rhs = rhs.into();
        let hi = self.hi / rhs.hi;
        Self { hi, lo: rhs.low_product(-hi, residual(self.hi, hi, rhs.hi) + self.lo) / rhs.hi }
    }
}
