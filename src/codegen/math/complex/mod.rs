//! Complex arithmetic and functions.
//!
//! All but sums and products are worked out in f64, so that those of `complex<f32>` are rounded
//! once. Each part of a result is accurate on its own, however much smaller than the other it is,
//! except in products, quotients and the functions that are made of them.

mod algebraic;
mod exponential;
mod inverse;

use std::ops::{Add, Mul, Neg, Sub};

use crate::codegen::emit::{Lanes, Operand};
use crate::ir::ops::{Elementwise, MathFunction};
use crate::types::ElementType::{self, F64};

#[derive(Clone, Copy)]
pub struct Complex<'e> {
    pub re: Lanes<'e>,
    pub im: Lanes<'e>,
}

/// Emits the function `op` of `z`, or of `z` and `w`, where its result is complex.
pub fn apply<'e>(op: Elementwise, z: Complex<'e>, w: Complex<'e>) -> Complex<'e> {
    use Elementwise::*;
    use MathFunction::*;
    match op {
        Add => z + w,
        Subtract => z - w,
        Multiply => z * w,
        Negate => -z,
        Math(Conj) => z.conj(),
        _ => {
            let lanes = z.re.lanes().max(w.re.lanes());
            let widened = |z: self::Complex<'e>| z.cast(F64).map(|part| part.splat(lanes));
            apply_in_f64(op, widened(z), widened(w)).cast(z.re.ty())
        }
    }
}

fn apply_in_f64<'e>(op: Elementwise, z: Complex<'e>, w: Complex<'e>) -> Complex<'e> {
    use Elementwise::*;
    use MathFunction::*;
    match op {
        Divide => z.divide(w),
        Remainder => z - z.divide(w).map(Lanes::trunc) * w,
        Sign => z.sign(),
        Math(Square) => z.square(),
        Sqrt => z.sqrt(),
        Rsqrt => z.rsqrt(),
        Cbrt => z.cbrt(),
        Power => z.pow(w),
        Exponential => z.exp(),
        Exp2 => z.exp2(),
        ExponentialMinusOne => z.expm1(),
        Logistic => z.logistic(),
        Log => z.log(),
        Log2 => z.log2(),
        LogPlusOne => z.log1p(),
        Math(Sinh) => z.sinh(),
        Math(Cosh) => z.cosh(),
        Tanh => z.tanh(),
        Sine => z.times_i().sinh().over_i(),
        Cosine => z.times_i().cosh(),
        Tan => z.times_i().tanh().over_i(),
        Math(Asin) => z.asin(),
        Math(Acos) => z.acos(),
        Math(Atan) => z.times_i().atanh().over_i(),
        Math(Asinh) => z.times_i().asin().over_i(),
        Math(Acosh) => z.acosh(),
        Math(Atanh) => z.atanh(),
        Atan2 => z.atan2(w),
        _ => unreachable!("the verifier refuses {} on complex numbers", op.name()),
    }
}

impl<'e> Complex<'e> {
    /// The number `re + i im`, with the type and the lane count of `self`.
    fn constant(self, re: impl Operand<'e>, im: impl Operand<'e>) -> Self {
        Self { re: self.re.constant(re), im: self.re.constant(im) }
    }

    fn map(self, map: impl Fn(Lanes<'e>) -> Lanes<'e>) -> Self {
        Self { re: map(self.re), im: map(self.im) }
    }

    fn cast(self, part: ElementType) -> Self {
        self.map(|value| value.cast(part))
    }

    fn unless(self, condition: Lanes<'e>, other: Self) -> Self {
        Self { re: self.re.unless(condition, other.re), im: self.im.unless(condition, other.im) }
    }

    fn conj(self) -> Self {
        Self { im: -self.im, ..self }
    }

    fn times_i(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    fn over_i(self) -> Self {
        Self { re: self.im, im: -self.re }
    }

    fn is_zero(self) -> Lanes<'e> {
        self.re.eq(0) & self.im.eq(0)
    }

    /// Whether either part is infinite, even if the other is NaN.
    fn is_infinite(self) -> Lanes<'e> {
        self.re.abs().eq(f64::INFINITY) | self.im.abs().eq(f64::INFINITY)
    }

    fn is_finite(self) -> Lanes<'e> {
        self.re.abs().lt(f64::INFINITY) & self.im.abs().lt(f64::INFINITY)
    }

    /// The magnitude of the larger part.
    fn extent(self) -> Lanes<'e> {
        self.re.abs().max(self.im.abs())
    }
}

impl Neg for Complex<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.map(Neg::neg)
    }
}

impl Add for Complex<'_> {
    type Output = Self;
    fn add(self, rhs: Self) -> Self {
        Self { re: self.re + rhs.re, im: self.im + rhs.im }
    }
}

impl Sub for Complex<'_> {
    type Output = Self;
    fn sub(self, rhs: Self) -> Self {
        Self { re: self.re - rhs.re, im: self.im - rhs.im }
    }
}

impl Mul for Complex<'_> {
    type Output = Self;
    fn mul(self, rhs: Self) -> Self {
        Self {
            re: self.re.fma(rhs.re, -(self.im * rhs.im)),
            im: self.im.fma(rhs.re, self.re * rhs.im),
        }
    }
}
