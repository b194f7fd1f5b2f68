//! The complex exponential, and the functions that are made of it.

use super::Complex;
use crate::codegen::emit::Lanes;
use crate::codegen::math::double::Double;
use crate::codegen::math::exp::{Scaled, expm1, within_reach};
use crate::codegen::math::hyperbolic::sinh_cosh;
use crate::codegen::math::precision::{is_infinite, power_of_two, scale};
use crate::codegen::math::trig::sin_cos;

impl<'e> Complex<'e> {
    pub(super) fn exp(self) -> Self {
        let (radius, (sin, cos)) = (Scaled::exp(self.re.into()), sin_cos(self.im));
        Self { re: radius.times(cos), im: self.keeping_real(radius.times(sin)) }
    }

    /// The angle is im log 2 in twice the precision, so it is accurate while `im` is below 2⁵⁰.
    pub(super) fn exp2(self) -> Self {
        let Double { hi, lo } = Double::ln_2(self.im) * self.im;
        // Splitting a factor near the largest float overflows.
        let lo = lo.abs().lt(f64::INFINITY).select(lo, 0);
        let [head, tail] = [hi, lo].map(sin_cos).map(|(im, re)| Self { re, im });
        let (radius, turn) = (Scaled::exp2(self.re), (head * tail).unless(lo.eq(0), head));
        Self { re: radius.times(turn.re), im: self.keeping_real(radius.times(turn.im)) }
    }

    /// The imaginary part `im` of a function that is real on the real axis, even at a NaN.
    fn keeping_real(self, im: Lanes<'e>) -> Lanes<'e> {
        im.unless(self.im.eq(0) & im.is_nan(), self.im)
    }

    pub(super) fn expm1(self) -> Self {
        let (radius, (sin, cos)) = (Scaled::exp(self.re.into()), sin_cos(self.im));
        // 1 - cos, without the cancellation.
        let versine = cos.gt(0.5).select(sin * sin / (cos + 1), 1 - cos);
        let near = expm1(self.re).fma(cos, -versine);
        let re = near.unless(self.re.abs().gt(1), radius.times(cos) - 1);
        Self { re, im: self.keeping_real(radius.times(sin)) }
    }

    /// ½ + ½ tanh(z/2), but for the real part on the left, where that sum cancels.
    pub(super) fn logistic(self) -> Self {
        let tanh = self.map(|part| part * 0.5).tanh();
        let small = self.exp();
        let left = small.divide(small + self.constant(1, 0)).re;
        Self { re: tanh.re.fma(0.5, 0.5).unless(self.re.lt(-1), left), im: tanh.im * 0.5 }
    }

    pub(super) fn pow(self, exponent: Self) -> Self {
        // A factor that is exactly zero hides an infinite one.
        let times = |a: Lanes<'e>, b: Lanes<'e>| (a * b).unless(a.eq(0) | b.eq(0), 0);
        let log = self.log();
        let re = times(exponent.re, log.re) - times(exponent.im, log.im);
        let im = times(exponent.re, log.im) + times(exponent.im, log.re);
        Self { re, im }.exp().unless(re.eq(f64::NEG_INFINITY), self.constant(0, 0))
    }

    pub(super) fn sinh(self) -> Self {
        let ((sinh, cosh), (sin, cos)) = (sinh_cosh(self.re), sin_cos(self.im));
        Self { re: sinh.times(cos), im: self.keeping_real(cosh.times(sin)) }
    }

    pub(super) fn cosh(self) -> Self {
        let ((sinh, cosh), (sin, cos)) = (sinh_cosh(self.re), sin_cos(self.im));
        Self { re: cosh.times(cos), im: self.keeping_real(sinh.times(sin)) }
    }

    /// (sinh x cosh x + i sin y cos y) / (sinh² x + cos² y), in which nothing cancels.
    pub(super) fn tanh(self) -> Self {
        let (sinh, cosh) = sinh_cosh(self.re);
        let (sin, cos) = sin_cos(self.im.unless(is_infinite(self.re), 0));
        let shrink = sinh.exponent * -2;
        let cos_squared = Double::product(cos, cos).scaled(power_of_two(shrink.max(-200)));
        let denominator = sinh.mantissa * sinh.mantissa + cos_squared;
        let re = (sinh.mantissa * cosh.mantissa / denominator).value().copysign(self.re);
        let im = Double::product(scale(sin, within_reach(shrink)), cos) / denominator;
        Self { re, im: self.keeping_real(im.value().copysign(im.hi)) }
    }
}
